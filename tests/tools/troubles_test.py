"""`run` says why it did not learn, and says nothing of a sound log."""

import json
import math
import random
import subprocess
import unittest
from pathlib import Path

from released import read_tensors
from running import NEUROTICK
from scratch import ScratchTest

MODEL = """version: 1
period: 1ms
inputs:
  x: {columns: [a, b, c], min: -2, max: 2}
  label: {size: 1, kind: target, max: 9}
nodes:
  lags: {op: history, from: x, lags: [0ms, 10ms]}
  fit: {op: rls, from: lags, target: label}
"""


def sound_rows():
    return [[t, *(math.sin(k * t / 50) for k in (1, 2, 3)), math.cos(t / 50)] for t in range(900)]


class TroublesTest(ScratchTest):
    def play(self, rows, *words):
        """What it prints, on stdout and on stderr."""
        Path("m.yaml").write_text(MODEL)
        lines = (",".join(map(str, row)) + "\n" for row in rows)
        Path("in.csv").write_text("tick,a,b,c,label\n" + "".join(lines))
        line = [NEUROTICK, "run", "m.yaml", "--input=in.csv", "--free-run", *words]
        done = subprocess.run(line, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout, done.stderr

    def test_a_sound_log_and_a_sparse_one_are_no_trouble(self):
        for rows in sound_rows(), sound_rows()[::5], sound_rows()[::400]:
            counters, said = self.play(rows, "--json")
            self.assertEqual(json.loads(counters)["unlearned_ticks"], 0)
            # The sparsest one moves in steps, which are outliers until they have lasted.
            self.assertRegex(said, "^(node 'fit'.*\n)*$" if len(rows) == 3 else "^$")

    def test_it_names_the_node_that_clips_or_sets_samples_aside(self):
        rows = sound_rows()
        rows[random.Random(1).randrange(500, 900)][4] = -1e7
        _, said = self.play(rows, "--json")
        self.assertRegex(said, "^node 'fit': 1 samples were outliers")
        scaled = "nodes.scaled={op: standardize, from: x, low: -0.01, high: 0.01}"
        counters, said = self.play(sound_rows(), "--json", "--set", scaled)
        clipped = sum(abs(value) >= 0.1 for row in sound_rows() for value in row[1:4])
        self.assertEqual(json.loads(counters)["clipped_values"], clipped)
        self.assertIn(f"node 'scaled': {clipped} values lay far outside", said)

    def test_it_counts_labels_and_picks_that_name_nothing(self):
        draw = random.Random(2)
        rows = [[*row[:4], draw.choice([0, 1, 2, 3, -1, 0.5, math.nan])] for row in sound_rows()]
        wrong = sum(row[4] in (3, -1, 0.5) for row in rows)
        layer = "nodes.fit={op: dense, from: x, units: 3%s}"
        learn = "learn={output: fit, target: label, loss: cross_entropy}"
        counters, said = self.play(rows, "--json", "--set", layer % "", "--set", learn)
        self.assertEqual(json.loads(counters)["dropped_labels"], wrong)
        self.assertIn(f"{wrong} labels named no class", said)
        _, said = self.play(rows, "--set", layer % ", variants: 3, variant: label")
        self.assertIn(f"node 'fit': {wrong} picks named no variant", said)

    def test_it_warns_of_a_label_among_the_features_by_any_path(self):
        def warns(*edits):
            words = [word for edit in edits for word in ("--set", edit)]
            return "has its own label" in self.play(sound_rows()[:3], *words)[1]

        for channel in range(3):
            late = [
                f"nodes.one={{op: slice, from: x, start: {channel}, size: 1}}",
                "nodes.twice={op: scale, from: one, by: 2}",
                "nodes.late={op: history, from: twice, lags: 13ms}",
                "nodes.fit.target=late",
            ]
            for horizon in 0, 3, 4, 13:
                self.assertEqual(warns(*late, f"nodes.fit.horizon={horizon}ms"), horizon in (3, 13))
        layer = "nodes.fit={op: dense, from: %s, units: %d}"
        both = "nodes.both={op: concat, from: [x, label]}"
        self.assertTrue(warns(both, layer % ("both", 1), "learn={output: fit, target: label}"))
        self.assertFalse(warns(layer % ("x", 3), "learn={output: fit, target: x}"))

    def test_it_names_the_input_and_channel_of_a_bad_value(self):
        draw = random.Random(1)
        for value, words in ("nan", "not finite"), (2.5, "clipped"), (-1e20, "clipped"):
            rows, channel = sound_rows(), draw.randrange(3)
            rows[draw.randrange(20, 800)][1 + channel] = value
            for options in [], ["--json"]:
                said = self.play(rows, *options)[1]
                self.assertRegex(said, f"input 'x': 1 .*{words}.*channel '{'abc'[channel]}'")
                self.assertIn("input 'x': 2 ticks were not learned from", said)

    def test_it_tells_of_a_dropped_label(self):
        rows = sound_rows()
        rows[70][4] = 10
        self.assertRegex(self.play(rows, "--json")[1], "^input 'label': 1 labels .* dropped\n$")

    def test_a_gap_in_a_steady_log_is_a_sensor_that_stopped_also_across_a_load(self):
        rows = sound_rows()[:600] + sound_rows()[700:]
        counters, said = self.play(rows, "--json", "--save=whole")
        self.assertIn("input 'x': 97 ticks were stale", said)
        self.assertEqual(json.loads(counters)["unlearned_ticks"], 107)
        self.play(rows, "--ticks=650", "--save=part")
        self.assertIn("50 ticks were stale", self.play(rows, "--load=part", "--save=part")[1])
        self.assertEqual(read_tensors("part")[1], read_tensors("whole")[1])

    def test_a_log_that_starts_late_is_waited_for(self):
        said = self.play(sound_rows()[200:], "--json")[1]
        self.assertIn("input 'x': 200 ticks passed with no first value", said)
        self.assertIn("input 'x': 210 ticks were not learned from", said)


if __name__ == "__main__":
    unittest.main()
