"""Rules about the source tree and the built library."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from scratch import ROOT

PUBLIC = "neurotick"
SOURCES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}

# What each folder's includes may name, besides itself and system headers.
MAY_INCLUDE = {
    "kernels": set(),
    "graphs": {"kernels"},
    "runtime": {"kernels", "graphs", PUBLIC},
    "tools": {"kernels", "graphs", "runtime", PUBLIC},
    "examples": {PUBLIC},
    "plugins": {PUBLIC},
}
OURS = {*MAY_INCLUDE, PUBLIC, "tests", ".."}


def wrong_includes(folder, text):
    named = set(re.findall(r'^\s*#\s*include\s*["<]([^/">]+)/', text, re.MULTILINE))
    return named & OURS - MAY_INCLUDE[folder] - {folder}


def symbols(*flags, library=os.environ["NEUROTICK_LIBRARY"]):
    listing = subprocess.check_output(["nm", "-D", *flags, library], text=True)
    return {line.split()[-1].split("@")[0] for line in listing.splitlines()}


class TreeTest(unittest.TestCase):
    def test_includes_point_one_way(self):
        self.assertEqual(wrong_includes("kernels", '#include "graphs/plan/plan.h"'), {"graphs"})
        for folder in MAY_INCLUDE:
            sources = [p for p in (ROOT / folder).rglob("*") if p.suffix in SOURCES]
            self.assertTrue(sources)
            for path in sources:
                self.assertEqual(wrong_includes(folder, path.read_text()), set(), path)

    def test_the_library_exports_the_header_and_nothing_else(self):
        header = "".join(p.read_text() for p in (ROOT / "runtime/include/neurotick").iterdir())
        declared = set(re.findall(r"^NT_API[^(;]*?(nt_\w+)\(", header, re.MULTILINE))
        self.assertEqual(symbols("--defined-only"), declared)

    def test_a_shipped_plugin_exports_its_entry_and_needs_nothing_of_ours(self):
        plugins = list((Path(os.environ["NEUROTICK_LIBRARY"]).parent / "neurotick").iterdir())
        self.assertTrue(plugins)
        for plugin in plugins:
            ours = {name for name in symbols(library=plugin) if name.startswith(("nt_", "retina_"))}
            self.assertEqual(ours, {"nt_plugin_entry"})


if __name__ == "__main__":
    unittest.main()
