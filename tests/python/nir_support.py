"""What the tests of NIR graphs share."""

import sys
import unittest
from types import SimpleNamespace

from support import peer

import neurotick

nir = peer("nir")

# A test's first argument may name the back end. The others are unittest's.
BACKEND = sys.argv.pop(1) if sys.argv[1:2] in (["cpu"], ["cuda"]) else "cpu"


def open_engine(model):
    return neurotick.Engine(model, backend=BACKEND)


def without_blanks(stored):
    if not isinstance(stored, dict):
        return stored
    return {name: without_blanks(item) for name, item in stored.items() if item is not None}


def write_file(stored):
    """Writes what `to_dict` gave, faulty or not. A field that is None is left out."""
    nir.write("graph.nir", SimpleNamespace(to_dict=lambda: without_blanks(stored)))
    return "graph.nir"


def main():
    try:
        open_engine(neurotick.CONFIGS / "control.yaml").close()
    except neurotick.DeviceError as error:
        print(f"skipped: {error}")
        sys.exit(77)
    unittest.main()
