"""Times a tick of a 64-unit ncps CfC on one core: eager, in ONNX Runtime, and in neurotick.

It needs the neurotick package, ncps, onnx and onnxruntime.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable

import numpy as np
import onnxruntime
import torch
from ncps.torch import CfC

import neurotick

INPUTS, UNITS, TICKS, ROUNDS = 21, 64, 2000, 9


def median_us(tick: Callable[[], object]) -> float:
    times = []
    for _ in range(TICKS):
        start = time.perf_counter_ns()
        tick()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def onnx_session(module: CfC, path: str) -> onnxruntime.InferenceSession:
    example = torch.zeros(1, 1, INPUTS), torch.zeros(1, UNITS)
    torch.onnx.export(module, example, path, input_names=["x", "h"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    module = CfC(INPUTS, UNITS).eval()
    with tempfile.TemporaryDirectory() as folder:
        engine = neurotick.Engine(neurotick.export(module, folder), backend="cpu")
        session = onnx_session(module, f"{folder}/cfc.onnx")
    x = torch.randn(1, 1, INPUTS)
    row, state = x.numpy().ravel(), torch.tensor(engine.step(x.numpy()))[None]
    feed = {"x": x.numpy(), "h": state.numpy()}
    for theirs in (module(x, state)[0].numpy(), session.run(None, feed)[0]):
        engine.reset()
        np.testing.assert_allclose(engine.run([row, row])["y"][1], theirs.ravel(), atol=1e-5)

    rows = np.tile(row, (10 * TICKS, 1))

    def in_c_us() -> float:
        start = time.perf_counter_ns()
        engine.run(rows)
        return (time.perf_counter_ns() - start) / len(rows) / 1000

    ways: dict[str, Callable[[], float]] = {
        "ncps, eager": lambda: median_us(lambda: module(x, state)),
        "ONNX Runtime": lambda: median_us(lambda: session.run(None, feed)),
        "Engine.step": lambda: median_us(lambda: engine.step(row)),
        "Engine.run": in_c_us,
    }
    rounds = [{name: way() for name, way in ways.items()} for _ in range(ROUNDS)]
    for name in ways:
        print(f"{name:13}{statistics.median(each[name] for each in rounds):7.2f} us a tick")


if __name__ == "__main__":
    main()
