"""Runs examples/pendulum.py, which drives Gymnasium's pendulum through the package."""

import importlib.util
import subprocess
import sys
import unittest

from scratch import ROOT


class PendulumTest(unittest.TestCase):
    def test_it_learns_to_do_about_as_well_as_with_the_true_equations(self):
        line = [sys.executable, ROOT / "examples/pendulum.py", "--seeds", "2"]
        _, learned, true = subprocess.check_output(line, text=True).splitlines()[-1].split()
        self.assertGreater(float(true), -200)
        self.assertGreater(float(learned), 1.15 * float(true))


if __name__ == "__main__":
    if not importlib.util.find_spec("gymnasium"):
        sys.exit(77)
    unittest.main()
