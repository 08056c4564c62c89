"""The base of the Python tests."""

import os
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class ScratchTest(unittest.TestCase):
    """Each case runs in an empty folder, which also takes its sockets."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        self.addCleanup(os.chdir, ROOT)
        os.environ["XDG_RUNTIME_DIR"] = folder.name
