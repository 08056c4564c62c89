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
            self.assertEqual((json.loads(counters)["unlearned_ticks"], said), (0, ""))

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
