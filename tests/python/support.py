"""What the package's tests share."""

import importlib
import sys
import unittest

import numpy as np
from scratch import ScratchTest

import neurotick

# A test's first argument may name the back end. The others are unittest's.
BACKEND = sys.argv.pop(1) if sys.argv[1:2] in (["cpu"], ["cuda"]) else "cpu"


def open_engine(model):
    return neurotick.Engine(model, backend=BACKEND)


def main():
    try:
        open_engine(neurotick.CONFIGS / "control.yaml").close()
    except neurotick.DeviceError as error:
        print(f"skipped: {error}")
        sys.exit(77)
    unittest.main()


def peer(name):
    """Imports a package of tests/requirements-peers.txt, or ends the test as skipped."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        print(f"skipped: {error}; tests/requirements-peers.txt has it")
        sys.exit(77)


def as_array(values):
    return np.asarray(values.detach() if hasattr(values, "detach") else values, dtype=np.float64)


class FolderTest(ScratchTest):
    def assert_close(self, ours, theirs, share, what=""):
        """Within a share of their norm."""
        ours, theirs = as_array(ours), as_array(theirs)
        self.assertEqual(ours.shape, theirs.shape, what)
        self.assertLessEqual(np.linalg.norm(ours - theirs), share * np.linalg.norm(theirs), what)
