#!/usr/bin/env python3
"""Makes the policy.onnx that lies beside this file. It needs numpy and onnx.

The policy maps a wanted motion of the `arm` plugin to the torque for it, with no payload.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

UNITS = 128
CENTRE = np.array([0.3, 0.9, 0, 0, 0, 0])
REACH = np.array([0.7, 0.8, 1.8, 3.3, 4.8, 15])


def torques(motion: NDArray[np.float64]) -> NDArray[np.float64]:
    """The inverse of `accelerate` in plugins/arm.c."""
    shoulder, elbow, speed0, speed1, gain0, gain1 = motion.T
    outer, coupling = 0.8 * 0.3**2, 0.8 * 0.35 * 0.3
    m01 = outer + coupling * np.cos(elbow)
    m00 = 2 * 0.35**2 + 2 * m01 - outer
    swing = coupling * np.sin(elbow)
    weight = 0.8 * 9.81 * 0.3 * np.cos(shoulder + elbow)
    first = m00 * gain0 + m01 * gain1 - swing * speed1 * (2 * speed0 + speed1)
    first += weight + 2 * 9.81 * 0.35 * np.cos(shoulder) + 0.3 * speed0
    second = m01 * gain0 + outer * gain1 + swing * speed0**2 + weight + 0.3 * speed1
    return np.stack([first, second], axis=1)


def main() -> None:
    draw = np.random.default_rng(0)
    motion = CENTRE + REACH * draw.uniform(-1, 1, (20000, 6))
    hidden = draw.normal(0, 0.4, (6, UNITS)) / REACH[:, None]
    bias = draw.normal(0, 0.5, UNITS) - CENTRE @ hidden
    features = np.c_[np.tanh(motion @ hidden + bias), np.ones(len(motion))]
    ridged = features.T @ features + 0.01 * np.eye(UNITS + 1)
    head = np.linalg.solve(ridged, features.T @ torques(motion))
    weights = {
        "hidden.weight": hidden,
        "hidden.bias": bias,
        "head.weight": head[:-1],
        "head.bias": head[-1],
    }
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["desired", "hidden.weight", "hidden.bias"], ["sums"]),
            helper.make_node("Tanh", ["sums"], ["features"]),
            helper.make_node("Gemm", ["features", "head.weight", "head.bias"], ["torque"]),
        ],
        "arm",
        [helper.make_tensor_value_info("desired", onnx.TensorProto.FLOAT, [1, 6])],
        [helper.make_tensor_value_info("torque", onnx.TensorProto.FLOAT, [1, 2])],
        [numpy_helper.from_array(w.astype(np.float32), name) for name, w in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, Path(__file__).with_name("policy.onnx"))


if __name__ == "__main__":
    main()
