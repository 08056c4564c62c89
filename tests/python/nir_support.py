"""What the tests of NIR graphs share."""

from types import SimpleNamespace

from support import peer

nir = peer("nir")


def without_blanks(stored):
    if not isinstance(stored, dict):
        return stored
    return {name: without_blanks(item) for name, item in stored.items() if item is not None}


def write_file(stored):
    """Writes what `to_dict` gave, faulty or not. A field that is None is left out."""
    nir.write("graph.nir", SimpleNamespace(to_dict=lambda: without_blanks(stored)))
    return "graph.nir"
