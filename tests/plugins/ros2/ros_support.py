"""The base of the `ros2` plugin's tests. Whatever speaks DDS runs in namespaces that they made."""

import json
import os
import queue
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from peers.private_network import Network, Unavailable, environment
from running import NEUROTICK, PATIENCE, Run
from scratch import ScratchTest

HERE = Path(__file__).resolve().parent
ROS_PYTHON = os.environ["ROS_PYTHON"]
PLUGIN = Path(os.environ["NEUROTICK_LIBRARY"]).parent / "neurotick/ros2.so"
SKIPPED = 77
JOINTS = "sensor_msgs/JointState"
ARRAY = "std_msgs/Float64MultiArray"
NUMBER = "std_msgs/Float64"


def model(plugin, inputs=None, outputs=None, period="10ms", **sections):
    """With a node that does nothing, for a model that only echoes its inputs."""
    return {
        "version": 1,
        "period": period,
        "inputs": inputs or {},
        "plugins": {"robot": {"use": "ros2", **plugin}},
        "nodes": {"idle": {"op": "phase", "period": "1s"}},
        "outputs": outputs or {"idle_phase": "idle"},
        **sections,
    }


class Peer:
    """Has the methods of the class in peer.py, which runs in another process."""

    def __init__(self, host, **variables):
        self.process = subprocess.Popen(
            host.line(ROS_PYTHON, "-B", HERE / "peer.py"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment(**variables),
        )

    def __getattr__(self, method):
        def call(*arguments, **options):
            print(json.dumps([method, arguments, options]), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())

        return call

    def close(self):
        self.process.kill()
        self.process.communicate()


class ModelRun(Run):
    def __init__(self, line, **options):
        super().__init__(line, **options)
        self.said = []

    def expect(self, part):
        """The first line of stderr that has `part` in it, and that no earlier call gave."""
        while not (found := [line for line in self.said if part in line]):
            try:
                self.said.append(self.lines.get(timeout=PATIENCE))
            except queue.Empty:
                raise AssertionError(f"it never said '{part}', but {self.said}") from None
        self.said.remove(found[0])
        return found[0]

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        report = self.process.stdout.read()
        status = self.process.wait(PATIENCE)
        self.reader.join()
        assert status == 0, [*self.said, *self.lines.queue]
        return json.loads(report)


class RosTest(ScratchTest):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.network = Network()
        self.addCleanup(self.network.close)

    def peer(self, host=None, **variables):
        peer = Peer(host or self.network.robot, **variables)
        self.addCleanup(peer.close)
        return peer

    def write(self, described):
        text = described if isinstance(described, str) else json.dumps(described, indent=1)
        Path("m.yaml").write_text(text)

    def start(self, described, *words, **variables):
        self.write(described)
        line = [NEUROTICK, "run", "m.yaml", "--json", "--socket", "m.ctl", *words]
        run = ModelRun(self.network.controller.line(*line), env=environment(**variables))
        self.addCleanup(run.kill)
        return run

    def call(self, *words, status=0, **variables):
        done = subprocess.run(
            self.network.controller.line(NEUROTICK, *words),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            env=environment(**variables),
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def stats(self):
        return json.loads(self.call("ctl", "stats", "--socket", "m.ctl"))

    def wait_for(self, find):
        """Returns the first true result."""
        deadline = time.monotonic() + PATIENCE
        while not (found := find()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        return found

    def messages(self, peer, topic, until):
        """All that come on the topic, from those that wait until `until` holds for them."""
        seen = []
        self.wait_for(lambda: seen.extend(peer.take(topic)) or (seen and until(seen)))
        return seen

    def next_message(self, peer, topic):
        return self.messages(peer, topic, bool)[-1]

    def wait_for_data(self, peer, topic, data):
        return [m["data"] for m in self.messages(peer, topic, lambda s: s[-1]["data"] == data)]

    def assert_silent(self, peer, topic):
        """Whatever was on its way is let through first."""

        def was_silent():
            peer.take(topic)
            time.sleep(0.3)
            return not peer.take(topic)

        self.assertTrue(any(was_silent() for _ in range(3)), topic)


def main(*modules):
    """Runs the tests, if the plugin, namespaces and those Python modules are there."""
    lacking = None if PLUGIN.exists() else "the ros2 plugin was not built"
    importing = [ROS_PYTHON, "-c", f"import {','.join(modules)}"]
    if modules and (not Path(ROS_PYTHON).exists() or subprocess.run(importing).returncode):
        lacking = f"{ROS_PYTHON} lacks {' or '.join(modules)}; tools/install-ros installs them"
    try:
        Network().close()
    except Unavailable as why:
        lacking = f"network namespaces cannot be made: {why}"
    if lacking:
        print(f"skipped, since {lacking}")
        sys.exit(SKIPPED)
    unittest.main()
