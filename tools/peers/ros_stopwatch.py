"""The robot's side of tools/bench_ros2.py: an rclpy node that publishes joint states at a steady
rate, checks each command against ONNX Runtime's, and prints how long they took, as JSON.

Its arguments are the ONNX file, the number of joints, the period in seconds and the number of
states. Each state has two times, which both start just before it is published. `received` ends when
this node's DDS has the command, by DDS's own stamp, and `handled` when rclpy has called back.
"""

import json
import sys
import time

import numpy as np
import onnxruntime
import rclpy
from numpy.typing import NDArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

WARM_UP = 100
PATIENCE_S = 30
LOST_AFTER_S = 0.5

Case = tuple[JointState, NDArray[np.float32]]


def make_cases(path: str, joints: int, count: int) -> list[Case]:
    """Random states, with their joints listed backwards, and the command that each should get."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    (observed,) = session.get_inputs()
    cases = []
    for values in np.random.default_rng(0).normal(0, 0.2, (count, 2, joints)).astype(np.float32):
        observation = np.zeros((1, observed.shape[-1]), np.float32)
        observation[0, : 2 * joints] = values.ravel()
        state = JointState(
            name=[f"joint_{i}" for i in reversed(range(joints))],
            position=values[0, ::-1].tolist(),
            velocity=values[1, ::-1].tolist(),
        )
        cases.append((state, session.run(None, {observed.name: observation})[0].ravel()))
    return cases


class Stopwatch:
    def __init__(self) -> None:
        node = rclpy.create_node("robot", enable_rosout=False, start_parameter_services=False)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(node)
        self.publisher = node.create_publisher(JointState, "joint_states", 1)
        node.create_subscription(Float64MultiArray, "commands", self.note, 10)
        self.answers: list[tuple[int, int, Float64MultiArray]] = []

    def note(self, command: Float64MultiArray, info: dict[str, int]) -> None:
        self.answers.append((info["received_timestamp"], time.time_ns(), command))

    def time(self, case: Case) -> tuple[float, float] | None:
        """In microseconds, or None if the right command did not come."""
        state, expected = case
        self.answers.clear()
        end = time.monotonic() + LOST_AFTER_S
        start = time.time_ns()
        self.publisher.publish(state)
        while time.monotonic() < end:
            self.executor.spin_once(timeout_sec=LOST_AFTER_S)
            for received, handled, command in self.answers:
                if np.allclose(command.data, expected, rtol=1e-3, atol=1e-4):
                    return (received - start) / 1000, (handled - start) / 1000
        return None


def main() -> None:
    path, joints, period, count = sys.argv[1:]
    cases = make_cases(path, int(joints), WARM_UP + int(count))
    rclpy.init()
    stopwatch = Stopwatch()
    end = time.monotonic() + PATIENCE_S
    while not stopwatch.time(cases[-1]):
        if time.monotonic() > end:
            sys.exit("no command came that agrees with ONNX Runtime's")
    times = []
    due = time.monotonic()
    for case in cases:
        due = max(due + float(period), time.monotonic())
        time.sleep(max(0, due - time.monotonic()))
        times.append(stopwatch.time(case))
    print(json.dumps(times[WARM_UP:]))


if __name__ == "__main__":
    main()
