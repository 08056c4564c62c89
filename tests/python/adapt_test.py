"""examples/adapt, from training to importing back."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from scratch import ROOT
from support import FolderTest, peer

peer("ncps.torch")
HOST = Path(os.environ["NEUROTICK"]).parent / "example_adapt"
PYTHON = sys.executable, "-B"


def errors(*words):
    return [
        float(line.split()[-1]) for line in subprocess.check_output(words, text=True).splitlines()
    ]


class AdaptTest(FolderTest):
    @unittest.skipUnless(HOST.exists(), "the examples were not built")
    def test_it_adapts_to_the_heavy_pendulum_and_pytorch_agrees(self):
        subprocess.check_call([*PYTHON, ROOT / "examples/adapt/train.py", "out"])
        light, heavy, *_, adapted = errors(HOST, "out/model.yaml", "adapted.safetensors")
        self.assertGreater(heavy, 10 * max(light, adapted))
        files = "out/weights.safetensors", "adapted.safetensors"
        before, after = errors(*PYTHON, ROOT / "examples/adapt/compare.py", *files)
        self.assertGreater(before, 10 * after)


if __name__ == "__main__":
    unittest.main()
