"""Follows each tutorial as a reader would, and holds what it shows against what happens."""

import math
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from running import NEUROTICK
from scratch import ROOT, ScratchTest

NUMBER = r"\d+(?:\.\d+)?"

# A learner's figures differ by rounding from one instruction set to another.
TOLERANCE = 0.25


def shows(line, output):
    """Whether some line of the output starts as that one does, with numbers that are close."""
    pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, line)))
    wanted = [float(number) for number in re.findall(NUMBER, line)]
    return any(
        all(
            math.isclose(float(a), b, rel_tol=TOLERANCE)
            for a, b in zip(found.groups(), wanted, strict=True)
        )
        for found in re.finditer(f"^{pattern}", output, re.MULTILINE)
    )


class TutorialsTest(ScratchTest):
    def follow(self, name):
        """Runs the page's commands in one shell, in a stand-in for a built checkout."""
        Path("build/bin").mkdir(parents=True)
        os.symlink(NEUROTICK, "build/bin/neurotick")
        os.symlink(os.path.realpath(sys.executable), "build/bin/python3")
        os.symlink(ROOT / "examples", "examples")
        page = (ROOT / "docs/tutorials" / name).read_text()
        blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
        script = "".join(f"echo @@@\n{text}" for kind, text in blocks if kind == "sh")
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stdout)
        outputs = iter(done.stdout.split("@@@\n")[1:])
        models = [path.read_text() for path in Path("build/tutorial").glob("*.yaml")]
        for kind, text in blocks:
            if kind == "sh":
                output = next(outputs)
            elif kind == "yaml":
                self.assertTrue(any(text in model for model in models), text)
            else:
                for line in text.splitlines():
                    self.assertTrue(shows(line, output), f"{line}\nis not in\n{output}")
        for named in re.findall(r"`(\w+\.(?:html|csv|yaml))`", page):
            self.assertTrue(Path("build/tutorial", named).stat().st_size, named)

    def test_a_shown_line_must_be_near_the_output(self):
        self.assertTrue(shows("off by 1.0 mrad", "first\noff by 1.1 mrad; more"))
        self.assertFalse(shows("off by 1.0 mrad", "off by 2 mrad"))
        self.assertFalse(shows("motor_0,0,0", "premotor_0,0,0\nmotor_0,70,70"))

    def test_forecast(self):
        self.follow("forecast.md")

    def test_policy(self):
        self.follow("policy.md")

    def test_connectome(self):
        self.follow("connectome.md")


if __name__ == "__main__":
    unittest.main()
