"""tools/soak.py is too long for each change, so this keeps its model and its verdict in order."""

import re
import runpy
import shutil
import subprocess
import unittest
from pathlib import Path
from types import SimpleNamespace

from running import NEUROTICK
from scratch import ROOT, ScratchTest

soak = SimpleNamespace(**runpy.run_path(str(ROOT / "tools/soak.py")))
SOUND = {"reload_errors": 0, "save_errors": 0, "updates": 9, "reloads": 9, "saves": 9}


class SoakTest(ScratchTest):
    def test_its_model_has_every_op(self):
        keys = subprocess.check_output([NEUROTICK, "keys"], text=True)
        ops = set(re.findall(r"^## `op: (\w+)`", keys, re.MULTILINE))
        self.assertEqual(set(re.findall(r"\bop: (\w+)", soak.MODEL.read_text())), ops)

    def test_each_edit_leaves_a_model_that_opens(self):
        for name in "policy.onnx", "other.onnx":
            shutil.copy(soak.POLICY, name)
        for version in set(soak.versions(soak.MODEL.read_text())):
            Path("m.yaml").write_text(version)
            done = subprocess.run([NEUROTICK, "check", "m.yaml"], capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_it_finds_a_slow_leak_and_not_a_passing_peak(self):
        edits = range(720)
        peaks, leak = [60 + 5 * (k % 7 == 0) for k in edits], [60 + 0.01 * k for k in edits]
        files = [20] * len(edits)
        self.assertEqual(soak.faults(SOUND, peaks, files), [])
        self.assertRegex(*soak.faults(SOUND, leak, files), "memory grew")
        self.assertRegex(*soak.faults(SOUND, peaks, [k // 100 for k in edits]), "open files")
        self.assertEqual(soak.faults(SOUND | {"save_errors": 2}, peaks, files), ["2 save_errors"])


if __name__ == "__main__":
    unittest.main()
