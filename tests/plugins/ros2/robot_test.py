"""The manual's model learns to control a MuJoCo arm that a real ROS node plays."""

import json
import math
import re
import subprocess
import threading

from peers.private_network import environment
from ros_support import HERE, ROS_PYTHON, RosTest, main
from scratch import ROOT

MODEL = re.search(r"```yaml\n(version.*?)```", (ROOT / "docs/ros2.md").read_text(), re.DOTALL)[1]
CYCLE = 500  # steps, in which the manual's path repeats
# Its offset, amplitude, and turns in a cycle.
PATH = {"turn": (0, 0.5, 1), "shoulder": (0.4, 0.3, 2), "elbow": (-0.8, 0.4, 1)}


def error_of(angles):
    """The rms distance from the path, in mrad, with the path started where that is least."""

    def square(start):
        return sum(
            (offset + size * math.sin(math.tau * turns * (start + i) / CYCLE) - row[name]) ** 2
            for name, (offset, size, turns) in PATH.items()
            for i, row in enumerate(angles)
        )

    return 1000 * math.sqrt(min(map(square, range(CYCLE))) / (len(PATH) * len(angles)))


class RobotTest(RosTest):
    def play(self, cycles):
        """Starts the robot, kills it after so many cycles, and returns the last one's error."""
        line = self.network.robot.line(
            ROS_PYTHON, "-B", HERE / "robot.py", ROOT / "examples/mujoco_arm/arm.xml"
        )
        with subprocess.Popen(line, stdout=subprocess.PIPE, env=environment()) as robot:
            watchdog = threading.Timer(180, robot.kill)
            watchdog.start()
            try:
                angles = [json.loads(robot.stdout.readline()) for _ in range(cycles * CYCLE)]
            finally:
                watchdog.cancel()
                robot.kill()
        return error_of(angles[-CYCLE:])

    def ask(self, request):
        self.call("ctl", request, "--socket", "m.ctl")

    def test_it_learns_and_goes_on_after_the_robot_is_killed(self):
        # A stall of the whole machine should not count as a lost robot.
        run = self.start(MODEL.replace("field: position", "field: position, timeout: 1s"))
        run.expect("joined domain 0")
        self.ask("freeze")
        unaided = self.play(2)
        run.expect("/joint_states has gone quiet")

        self.ask("unfreeze")
        learned = self.play(5)
        run.expect("/joint_states has gone quiet")

        self.ask("freeze")
        kept = self.play(2)
        print(f"rms error in mrad: {unaided:.1f} unaided, {learned:.1f} learned, {kept:.1f} kept")
        self.assertLess(learned, unaided / 5)
        self.assertLess(kept, unaided / 5)
        self.assertGreater(run.stop()["stale_inputs"], 0)


if __name__ == "__main__":
    main("rclpy", "mujoco")
