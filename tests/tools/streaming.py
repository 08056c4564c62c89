"""A small spiking model that streams, and the commands that read it, for tests."""

import os
import socket
from pathlib import Path

from running import NEUROTICK, Run, RunningTest

URL = "ipc://s"
TEST_DATA = os.environ.get("TEST_DATA")
MODEL = """version: 1
period: 2ms
plugins:
  wave: {use: signal, size: 2, shape: sine, frequency: [1, 3], offset: 0.2, amplitude: 0.2}
nodes:
  net:
    op: lif
    generate: {neurons: 300, groups: {in: 2, rest: 200}}
    baseline_max: 0.2
    synapse_scale: 0.005
    noise: {kicks: 5, amount: 0.4}
    drive: {from: wave, group: in}
    rates: {groups: [in, rest]}
outputs:
  rates: {from: net.rates, columns: [in, rest]}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class StreamingTest(RunningTest):
    def setUp(self):
        super().setUp()
        Path("m.yaml").write_text(MODEL)

    def spawn(self, *words):
        run = Run([NEUROTICK, *words])
        self.addCleanup(run.kill)
        return run

    def publish(self, *words, awaiting=1):
        line = ["--publish", URL, "--await-subscribers", str(awaiting), "--json"]
        run = self.spawn("run", "m.yaml", *line, *words)
        run.expect(f"streaming at {URL}")
        return run

    def view(self, *words):
        """The viewer, and its port."""
        viewer = self.spawn("view", "--port", "0", *words)
        return viewer, int(viewer.expect("http://127.0.0.1:").split(":")[-1].strip("/\n"))
