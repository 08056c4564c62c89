#!/usr/bin/env python3
"""Times a ROS 2 robot's state until its command, with neurotick and with rclpy and ONNX Runtime.

Both run the same ONNX policy on the same topics, in turns, and every command is checked. The robot
is an rclpy node in another network namespace. docs/ros2.md has the method.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from peers.private_network import Network, Unavailable, environment

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "tools/peers"
MEASURES = ("received", "handled")
SIZE_OF_INPUT = (
    "import onnxruntime, sys;"
    "print(onnxruntime.InferenceSession(sys.argv[1]).get_inputs()[0].shape[-1])"
)

Times = list[list[float] | None]


def write_model(policy: Path, observed: int, joints: int, rate: float, priority: int) -> None:
    """The observation is the angles, the speeds, and zeros."""
    state = {
        "topic": "joint_states",
        "type": "JointState",
        "field": ["position", "velocity"],
        "joints": [f"joint_{i}" for i in range(joints)],
    }
    robot = {
        "use": "ros2",
        "clock": "joint_states",
        "priority": priority,
        "subscribe": {"state": state},
        "publish": {"action": {"topic": "commands", "type": "Float64MultiArray"}},
    }
    model = {
        "version": 1,
        "period": f"{round(1e6 / rate)}us",
        "inputs": {"rest": observed - 2 * joints},
        "plugins": {"robot": robot},
        "nodes": {
            "observation": {"op": "concat", "from": ["state", "rest"]},
            "policy": {"op": "onnx", "file": str(policy), "from": "observation"},
        },
        "outputs": {"action": "policy"},
    }
    Path("model.yaml").write_text(json.dumps(model))


def time_one(controller: list[str], stopwatch: list[str]) -> Times:
    network = Network()
    try:
        with (
            open("controller.log", "w") as log,
            subprocess.Popen(
                network.controller.line(*controller), stdout=log, stderr=log, env=environment()
            ) as running,
        ):
            try:
                done = subprocess.run(
                    network.robot.line(*stopwatch), stdout=subprocess.PIPE, env=environment()
                )
            finally:
                running.kill()
    finally:
        network.close()
    if done.returncode:
        sys.exit(Path("controller.log").read_text())
    times: Times = json.loads(done.stdout)
    return times


def percentiles(times: Times) -> list[float]:
    """p50 and p99 of each measure. A command that never came counts as the slowest."""
    found = []
    for measure in range(len(MEASURES)):
        ordered = sorted(each[measure] if each else math.inf for each in times)
        found += [ordered[math.ceil(share * len(ordered)) - 1] for share in (0.5, 0.99)]
    return found


def print_row(name: str, figures: list[float], digits: int = 0, note: object = "") -> None:
    cells = "".join(f"{figure:14.{digits}f}" for figure in figures)
    print(f"{name:22}{cells}{note!s:>6}", flush=True)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path, help="an ONNX file with one input and one output")
    parser.add_argument("--joints", type=int, default=12)
    parser.add_argument("--rate", type=float, default=200, help="states a second")
    parser.add_argument("--states", type=int, default=1000, help="in each round")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--priority", type=int, default=0, help="SCHED_FIFO, for every thread")
    parser.add_argument("--neurotick", type=Path, default=ROOT / "build/bin/neurotick")
    parser.add_argument("--python", type=Path, default=ROOT / "build-ros/jazzy/bin/python")
    arguments = parser.parse_args()
    for path in (arguments.policy, arguments.neurotick, arguments.python):
        if not path.exists():
            parser.error(f"there is no {path}; tools/install-ros installs ROS")
    return arguments


def main() -> None:
    arguments = read_arguments()
    policy, python = arguments.policy.resolve(), str(arguments.python.absolute())
    observed = int(subprocess.check_output([python, "-c", SIZE_OF_INPUT, policy]))
    if observed <= 2 * arguments.joints:
        sys.exit(f"the policy observes {observed} values, which is too few for the joints")
    if arguments.priority:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(arguments.priority))
    shared = [str(policy), str(arguments.joints)]
    stopwatch = [python, str(PEERS / "ros_stopwatch.py"), *shared]
    stopwatch += [str(1 / arguments.rate), str(arguments.states)]
    controllers = {
        "neurotick": [str(arguments.neurotick.resolve()), "run", "model.yaml", "--no-socket"],
        "rclpy": [python, str(PEERS / "ros_policy.py"), *shared],
    }
    titles = "".join(f"{f'{measure} {p}':>14}" for measure in MEASURES for p in ("p50", "p99"))
    print(f"{'us':22}{titles}{'lost':>6}")
    pooled: dict[str, Times] = {name: [] for name in controllers}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_model(policy, observed, arguments.joints, arguments.rate, arguments.priority)
        for turn in range(1, arguments.rounds + 1):
            for name, controller in controllers.items():
                times = time_one(controller, stopwatch)
                print_row(f"{name}, round {turn}", percentiles(times), note=times.count(None))
                pooled[name] += times
    for name, times in pooled.items():
        print_row(name, percentiles(times), note=times.count(None))
    ours, theirs = map(percentiles, pooled.values())
    print_row("ratio", [a / b for a, b in zip(ours, theirs, strict=True)], digits=2)


if __name__ == "__main__":
    try:
        main()
    except Unavailable as why:
        sys.exit(f"network namespaces cannot be made: {why}")
