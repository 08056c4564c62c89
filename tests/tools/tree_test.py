"""Rules about the source tree and the built library."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = "neurotick"

# What each folder's includes may name, besides itself and system headers.
MAY_INCLUDE = {
    "kernels": set(),
    "graphs": {"kernels"},
    "runtime": {"kernels", "graphs", PUBLIC},
    "tools": {"kernels", "graphs", "runtime", PUBLIC},
    "examples": {PUBLIC},
}
OURS = {*MAY_INCLUDE, PUBLIC, "tests", ".."}


def wrong_includes(folder, text):
    named = set(re.findall(r'^\s*#\s*include\s*["<]([^/">]+)/', text, re.MULTILINE))
    return named & OURS - MAY_INCLUDE[folder] - {folder}


def symbols(*flags):
    listing = subprocess.check_output(
        ["nm", "-D", *flags, os.environ["NEUROTICK_LIBRARY"]], text=True
    )
    return {line.split()[-1].split("@")[0] for line in listing.splitlines()}


class TreeTest(unittest.TestCase):
    def test_includes_point_one_way(self):
        self.assertEqual(wrong_includes("kernels", '#include "graphs/plan.h"'), {"graphs"})
        for folder in MAY_INCLUDE:
            sources = [
                p for p in (ROOT / folder).rglob("*") if p.suffix in {".c", ".h", ".cu", ".cuh"}
            ]
            self.assertTrue(sources)
            for path in sources:
                self.assertEqual(wrong_includes(folder, path.read_text()), set(), path)

    def test_the_library_exports_the_header_and_nothing_else(self):
        header = (ROOT / "runtime/include/neurotick/neurotick.h").read_text()
        declared = set(re.findall(r"^NT_API[^(;]*?(nt_\w+)\(", header, re.MULTILINE))
        exported = {name for name in symbols("--defined-only") if not name.startswith("__")}
        self.assertEqual(exported, declared)


if __name__ == "__main__":
    unittest.main()
