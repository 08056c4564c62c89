"""What the package's tests share."""

import importlib
import os
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def peer(name):
    """Imports a package of tests/requirements-peers.txt, or ends the test as skipped."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        print(f"skipped: {error}; tests/requirements-peers.txt has it")
        sys.exit(77)


def as_array(values):
    return np.asarray(values.detach() if hasattr(values, "detach") else values, dtype=np.float64)


class FolderTest(unittest.TestCase):
    """Each case runs in an empty folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        self.addCleanup(os.chdir, ROOT)
        os.environ["XDG_RUNTIME_DIR"] = folder.name

    def assert_close(self, ours, theirs, share, what=""):
        """Within a share of their norm."""
        ours, theirs = as_array(ours), as_array(theirs)
        self.assertEqual(ours.shape, theirs.shape, what)
        self.assertLessEqual(np.linalg.norm(ours - theirs), share * np.linalg.norm(theirs), what)
