"""Rules about the source tree and the built library."""

import itertools
import os
import re
import subprocess
import unittest
from pathlib import Path

import structure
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


def planted(*pairs):
    """Sources in which the first file of each pair includes the second."""
    sources = {path: "" for pair in pairs for path in pair}
    for path, header in pairs:
        sources[path] += f'#include "{header}"\n'
    return sources


class StructureTest(unittest.TestCase):
    """Each rule is first shown to fail on a planted case."""

    maxDiff = None

    @classmethod
    def setUpClass(cls):
        paths = [p for folder in structure.LIBRARY for p in (ROOT / folder).rglob("*")]
        cls.library = {
            str(p.relative_to(ROOT)): p.read_text() for p in sorted(paths) if p.suffix in SOURCES
        }

    def assert_finds(self, check, *pairs):
        self.assertEqual(len(check(planted(*pairs))), 1, pairs)

    def test_a_layer_includes_only_those_before_it(self):
        check = structure.check_layers
        for earlier, later in itertools.pairwise(structure.LAYERS):
            self.assert_finds(check, (f"{earlier}/a.c", f"{later}/b.h"))
            self.assertEqual(check(planted((f"{later}/a.c", f"{earlier}/b.h"))), [])
        self.assert_finds(check, ("runtime/api/a.c", "runtime/unlisted/b.h"))
        self.assertEqual(check(self.library), [])

    def test_learners_and_the_engine_are_private(self):
        check = structure.check_private
        self.assert_finds(check, ("runtime/api/a.c", "graphs/learning/gradient/b.h"))
        self.assert_finds(check, ("graphs/ops/a.c", "graphs/learning/b.h"))
        self.assert_finds(check, ("runtime/stream/a.c", "runtime/engine/engine.h"))
        self.assertEqual(check(self.library), [])

    def test_no_cycle_between_folders(self):
        check = structure.check_folder_cycles
        self.assert_finds(
            check, ("graphs/ops/a.c", "graphs/ops/x/b.h"), ("graphs/ops/x/c.c", "graphs/ops/d.h")
        )
        chain = ("kernels/chain/chain.h", "kernels/x/x.h")
        self.assert_finds(check, chain, ("kernels/x/x.c", structure.CHAIN_LINK))
        self.assert_finds(check, chain, ("kernels/x/x.cu", "kernels/chain/chain.h"))
        self.assertEqual(check(planted(chain, ("kernels/x/x.cu", structure.CHAIN_LINK))), [])
        self.assertEqual(check(self.library), [])

    def test_no_cycle_between_modules(self):
        check = structure.check_module_cycles
        for folder in ("graphs/plan", "runtime/engine"):
            ring = [("a.c", "b.h"), ("b.c", "c.h"), ("c.h", "a.h")]
            self.assert_finds(check, *((f"{folder}/{a}", f"{folder}/{b}") for a, b in ring))
        self.assertEqual(check(self.library), [])

    def test_the_main_structs_have_few_fields(self):
        eight = """int a, *b; /* c; d; */ void (*e)(int, int); enum { F, G } h;
                   struct { int i, j; } k; union { int l; float m; }; char n[sizeof(o)];"""

        def with_fields(count):
            body = eight + "int more;" * (count - 8)
            return {f"{name}.h": f"struct {name} {{{body}}};" for name in structure.BOUNDED_STRUCTS}

        check = structure.check_fields
        self.assertEqual(check(with_fields(20)), [])
        self.assertEqual(len(check(with_fields(21))), 4)
        self.assertEqual(len(check({})), 4)
        self.assertEqual(check(self.library), [])


if __name__ == "__main__":
    unittest.main()
