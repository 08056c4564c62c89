"""What the tests of `init` and `--report` share."""

import json
import re
import subprocess
from pathlib import Path

from running import NEUROTICK, PATIENCE
from scratch import ScratchTest

# Each would do harm in YAML, a shell or a page, if it were not kept as text.
ODD_NAMES = [
    "a: b #c",
    "null",
    "*star",
    "[x], {y}",
    'it\'s "so" \\',
    "$(touch owned) `touch owned`",
    "</script><img src=x onerror=window.owned=1>",
    "two\nlines: 1",
    "größe\u2028\u0085\x1b[2J",
    "<!--",
]


def report_data(path="report.html"):
    page = Path(path).read_text(errors="replace")
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1])


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class StartingTest(ScratchTest):
    def call(self, *words, status=0):
        done = subprocess.run(
            [NEUROTICK, *words], capture_output=True, errors="replace", timeout=5 * PATIENCE
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
        return done

    def refusal(self, *words, status=1):
        done = self.call("init", *words, status=status)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def init(self, *words, to="model.yaml"):
        """Redirects it as a user would. Returns the model, and keeps what was said."""
        with open(to, "w") as file:
            done = subprocess.run(
                [NEUROTICK, "init", *words], stdout=file, stderr=subprocess.PIPE, text=True
            )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.said = done.stderr
        return Path(to).read_text()

    def run_suggested(self, more=""):
        """Gives a shell the command that `init` ended with. Returns the data of its report."""
        command = self.said.splitlines()[-1].removeprefix("neurotick: next: neurotick ")
        done = subprocess.run(
            ["bash", "-c", f'"$0" {command} {more}', NEUROTICK],
            capture_output=True,
            errors="replace",
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertFalse(Path("owned").exists())
        return report_data()
