"""A `neurotick run` in the background, in a folder of its own, for tests to reach into."""

import csv
import gzip
import itertools
import json
import os
import queue
import signal
import subprocess
import threading
import time
from pathlib import Path

from scratch import ROOT, ScratchTest

NEUROTICK = os.environ["NEUROTICK"]
CONTROL = (ROOT / "configs/control.yaml").read_text()
PATIENCE = 60


def write_small_fly():
    """Files for configs/flywire.yaml, in the working folder: a ring of 30 neurons."""
    kinds = itertools.cycle(
        [
            "gustatory,sensory,",
            "MBON,motor,",
            "Kenyon_Cell,descending,",
            "gustatory,,L1",
            "MBON,motor,",
            "olfactory,,",
        ]
    )
    tables = {
        "classification": [
            "root_id,class,super_class,cell_type",
            *(f"{i},{next(kinds)}" for i in range(30)),
        ],
        "connections": [
            "pre_root_id,post_root_id,neuropil,syn_count,nt_type",
            *(f"{i},{(i + 1) % 30},GNG,400,ACH" for i in range(30)),
            "2,1,MB,5,ACH",
        ],
    }
    for name, lines in tables.items():
        Path(f"{name}.csv.gz").write_bytes(gzip.compress("\r\n".join(lines).encode()))


def rows(path):
    """Those of a CSV file, after its header."""
    with open(path, newline="") as file:
        return list(csv.reader(file))[1:]


class Run:
    def __init__(self, line, **options):
        self.process = subprocess.Popen(
            line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, errors="replace", **options
        )
        self.lines = queue.Queue()
        self.reader = threading.Thread(target=lambda: [*map(self.lines.put, self.process.stderr)])
        self.reader.start()

    def expect(self, part):
        """The next line of stderr that has `part` in it."""
        while part not in (line := self.lines.get(timeout=PATIENCE)):
            pass
        return line

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return json.load(self.process.stdout)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.reader.join()
        self.process.stdout.close()
        self.process.stderr.close()


class RunningTest(ScratchTest):
    def setUp(self):
        super().setUp()
        Path("m.yaml").write_text(CONTROL)

    def call(self, *words, status=0):
        done = subprocess.run([NEUROTICK, *words], capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    def start(self, *words, **options):
        """Returns once it answers."""
        run = Run([NEUROTICK, "run", "m.yaml", "--json", *words], **options)
        self.addCleanup(run.kill)
        named = "--socket" in words and words[words.index("--socket") + 1]
        path = named or f"neurotick/{run.process.pid}-m.ctl"
        line = [NEUROTICK, "ctl", "stats", "--socket", path]
        self.wait_for(lambda: subprocess.run(line, capture_output=True).returncode == 0)
        return run

    def stats(self, *words):
        return json.loads(self.call("ctl", "stats", *words))
