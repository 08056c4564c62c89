"""`neurotick compare`, and the records of `bench --json` that it reads."""

import json
import re
import subprocess
import unittest
from pathlib import Path

from running import NEUROTICK
from scratch import ScratchTest

MODEL = """\
version: 1
period: 1ms
inputs: {x: 2}
nodes: {y: {op: dense, from: x, units: 2}}
outputs: {y: y}
"""
HEAD = {"case": "arm", "backend": "cpu", "device": "avx2, 1 thread"}
TITLE = "arm on cpu (avx2, 1 thread)"


def write(path, records):
    Path(path).write_text("".join(json.dumps(HEAD | record) + "\n\n" for record in records))


def figures(shown):
    """The cells of each line of a row's table."""
    lines = (re.split(" {2,}", line.strip()) for line in shown.splitlines() if line[:2] == "  ")
    return {cells[0]: cells[1:] for cells in lines}


class CompareTest(ScratchTest):
    def call(self, *words, status=0):
        done = subprocess.run([NEUROTICK, *words], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        if status:
            self.assertEqual(done.stdout, "")
        return done.stderr if status else done.stdout

    def compare(self, before, after):
        write("a", before)
        write("b", after)
        return self.call("compare", "a", "b")

    def test_each_figure_is_shown_with_its_ratio(self):
        shown = self.compare(
            [{"act_us": {"p50": 8, "max": 20.5}, "spikes": 1234567, "overruns": 0, "gone": 1}],
            [{"act_us": {"p50": 6, "max": 41}, "spikes": 1234567, "overruns": 3, "new": -0.5}],
        )
        cells = figures(shown)
        self.assertEqual(cells["act_us.p50"], ["8", "6", "0.750"])
        self.assertEqual(cells["act_us.max"], ["20.5", "41", "2.000"])
        self.assertEqual(cells["spikes"], ["1234567", "1234567", "1.000"])
        self.assertEqual(cells["overruns"], ["0", "3", "-"])
        self.assertEqual(cells["gone"], ["1", "-", "-"])
        self.assertEqual(cells["new"], ["-", "-0.5", "-"])
        self.assertIn("Too few runs", shown)

    def test_repeated_runs_tell_a_change_from_noise(self):
        def runs(**values):
            return [
                dict(zip(values, run, strict=True)) for run in zip(*values.values(), strict=True)
            ]

        old = [12, 10, 90, 11, 13]
        shown = self.compare(
            runs(a=old, b=old, c=old),
            runs(a=[9, 5, 6, 8, 7], b=[14, 9, 12.5, 10.5, 15], c=[91, 92, 93, 94, 96]),
        )
        cells = figures(shown)
        self.assertEqual(cells["a"], ["12 (10 to 90)", "7 (5 to 9)", "0.583", "lower"])
        self.assertEqual(cells["b"][1:], ["12.5 (9 to 15)", "1.042", "within noise"])
        self.assertEqual(cells["c"][-1], "higher")
        self.assertNotIn("Too few runs", shown)
        few = self.compare(runs(a=old[:4]), runs(a=[1, 2, 3, 4]))
        self.assertEqual(figures(few)["a"], ["11.5 (10 to 90)", "2.5 (1 to 4)", "0.217"])
        self.assertIn("Too few runs", few)
        outlier = self.compare(runs(a=range(10, 20)), runs(a=[*range(9), 500]))
        self.assertEqual(figures(outlier)["a"][-1], "lower")

    def test_rows_go_by_all_that_identifies_them(self):
        others = {"case": "leg", "backend": "cuda", "device": "neon", "overrides": ["batch=2"]}
        others |= {"launch": "armed", "graphs": False, "threads": 2, "learning": False}
        others |= {
            "input": "in.csv",
            "node": "op: cfc",
            "windows": 2,
            "steps": 2,
            "width": 2,
            "batch": 2,
        }
        usual = {"overrides": [], "launch": None, "threads": 1, "learning": True, "input": None}
        shown = self.compare(
            [{"us": 2}, {"case": "old", "us": 1}],
            [*({name: value, "us": 9} for name, value in others.items()), usual | {"us": 3}],
        )
        self.assertEqual(figures(shown)["us"], ["2", "3", "1.500"])
        self.assertIn("only in a: old on cpu", shown)
        self.assertIn(f'only in b: {TITLE}, overrides ["batch=2"]\n', shown)
        self.assertEqual(shown.count("only in b"), len(others))

    def test_it_reads_what_bench_prints(self):
        Path("m.yaml").write_text(MODEL)
        plain = ["bench", "m.yaml", "--json", "--ticks=5", "--backend=cpu"]
        other = self.call(
            *plain, "--threads=2", "--no-learning", "--set", 'nodes.y.activation="relu"'
        )
        wanted = {"case": "m.yaml", "overrides": ['nodes.y.activation="relu"'], "backend": "cpu"}
        wanted |= {"launch": None, "graphs": None, "threads": 2, "learning": False, "input": None}
        self.assertEqual({name: json.loads(other)[name] for name in wanted}, wanted)
        Path("a").write_text(self.call(*plain) + other + self.call(*plain))
        Path("b").write_text(self.call(*plain))
        shown = self.call("compare", "a", "b")
        self.assertRegex(shown, "before, 2 runs +after, 1 run ")
        self.assertEqual(figures(shown)["ticks"], ["5", "5", "1.000"])
        self.assertIn("response_us.p99", figures(shown))
        self.assertRegex(shown, "only in a: m.yaml .*, threads 2, learning false\n$")

    def test_bad_files_and_calls_are_explained(self):
        write("good", [{"us": 1}])
        good = Path("good").read_text()
        for text, part in [
            ("\n", "'bad' is empty"),
            (good + "arm on cpu\n", "bad:3: this is not JSON"),
            (good[:30], "bad:1: this is not JSON"),
            ("\0\0\n", "bad:1: this is not JSON"),
            ("[1]\n", "bad:1: this has no text in 'case'"),
            ('{"case": "a", "backend": 1}\n', "bad:1: this has no text in 'backend'"),
        ]:
            Path("bad").write_text(text)
            self.assertIn(part, self.call("compare", "good", "bad", status=1))
            self.assertIn(part, self.call("compare", "bad", "good", status=1))
        self.assertIn("cannot read 'none': No such", self.call("compare", "good", "none", status=1))
        self.assertIn("cannot read '.': Is a dir", self.call("compare", ".", "good", status=1))
        self.assertIn("name a file", self.call("compare", status=2))
        self.assertIn("name two files", self.call("compare", "good", status=2))
        self.assertIn("too many", self.call("compare", "good", "good", "good", status=2))


if __name__ == "__main__":
    unittest.main()
