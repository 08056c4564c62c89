"""The fly of docs/performance.md: its model, and the tools that write its inputs and copies."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from running import NEUROTICK, rows, write_small_fly
from scratch import ROOT, ScratchTest

MODEL = ROOT / "tools/fly.yaml"


def tool(name, *words):
    return subprocess.check_output([sys.executable, ROOT / "tools" / name, *words], text=True)


class FlyTest(ScratchTest):
    def test_the_seed_decides_the_inputs(self):
        inputs = tool("fly_inputs.py")
        self.assertEqual(tool("fly_inputs.py", "--seed", "1"), inputs)
        self.assertNotEqual(tool("fly_inputs.py", "--seed", "2"), inputs)

    def test_copies_share_no_neuron_and_no_edge(self):
        write_small_fly()
        tool("fly_copies.py", ".", "three", "--copies", "3")
        line = [NEUROTICK, "check", ROOT / "configs/flywire.yaml", "--data", "three"]
        self.assertIn("90 neurons, 93 edges", subprocess.check_output(line, text=True))

    @unittest.skipUnless(
        os.environ["TEST_DATA"] and not os.environ["SANITIZED"], "no data, or slow"
    )
    def test_it_fires_about_1500_spikes_a_tick(self):
        Path("fly.csv").write_text(tool("fly_inputs.py"))
        data = Path(os.environ["TEST_DATA"], "data/flywire")
        words = ["--backend", "cpu", "--free-run", "--input", "fly.csv", "--rates", "rates.csv"]
        subprocess.check_call([NEUROTICK, "run", MODEL, "--data", data, *words])
        spikes = sum(int(row[1]) for row in rows("rates.csv"))
        self.assertAlmostEqual(spikes / 1000, 1500, delta=150)


if __name__ == "__main__":
    unittest.main()
