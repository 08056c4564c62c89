"""A trained estimator on another log: its score, and a log without its labels."""

import json
import math
import random
import re
import statistics
import unittest
from itertools import pairwise
from pathlib import Path

from running import RunningTest, rows
from starting import StartingTest, report_data

MODEL = """version: 1
period: 1ms
inputs:
  truth: {kind: target, columns: [force, heat]}
  seen: {columns: [position]}
nodes:
  model: {op: forecast, from: seen, target: truth, horizon: 0s}
outputs: {expected: model}
"""
ROWS = 800
NOISE = """version: 1
period: 1ms
plugins: {wave: {use: signal, size: 1, shape: poisson, rate: 50000}}
nodes: {model: {op: forecast, from: wave, target: wave, horizon: 5ms}}
outputs: {y: model, wave: wave}
"""


def write_log(path, offset=0, noise=0.1, columns=("position", "force", "heat"), wild=None):
    """Returns the forces."""
    draw = random.Random(1)
    cells = [{"position": math.sin(row / 9), "heat": math.cos(row / 9)} for row in range(ROWS)]
    for row in cells:
        row["force"] = offset + 3 * row["position"] + draw.gauss(0, noise)
    if wild:
        cells[400]["force"] = wild
    lines = [columns, *([str(row[name]) for name in columns] for row in cells)]
    Path(path).write_text("".join(",".join(line) + "\n" for line in lines))
    return [row["force"] for row in cells]


class HeldOutTest(StartingTest):
    def setUp(self):
        super().setUp()
        Path("m.yaml").write_text(MODEL)
        write_log("first.csv", noise=1)
        self.run_model("--input first.csv --save c")

    def run_model(self, line, status=0):
        return self.call("run", "m.yaml", "--free-run", *line.split(), status=status)

    def score(self, line):
        return json.loads(self.run_model(line + " --json").stdout)["forecasts"][0]

    def test_the_score_is_of_this_run_alone(self):
        forces = write_log("next.csv", offset=2)
        for more in ("--load c", "--load c --no-learning"):
            with self.subTest(more):
                score = self.score(f"--input next.csv --output o.csv --report report.html {more}")
                answers = [float(row[1]) for row in rows("o.csv")]
                error = statistics.mean((a - f) ** 2 for a, f in zip(answers, forces, strict=True))
                steps = statistics.mean((a - b) ** 2 for a, b in pairwise(forces))
                shown = report_data()["predictions"]["channels"][0]
                self.assertEqual(score["labels"], ROWS)
                self.assertAlmostEqual(score["error"] / error, 1, 4)
                self.assertAlmostEqual(score["error"] / shown["rms_error"] ** 2, 1, 4)
                self.assertAlmostEqual(score["coverage"], shown["coverage"], 4)
                self.assertAlmostEqual(score["label_variance"], statistics.pvariance(forces), 4)
                self.assertAlmostEqual(score["last_label_error"], steps, delta=0.1)
                self.assertEqual(score["trivial_error"], score["last_label_error"])

    def test_weights_bring_no_errors(self):
        write_log("next.csv", offset=2)
        score = self.score("--input next.csv --set weights=c --no-learning --report report.html")
        shown = report_data()["predictions"]["channels"][0]
        self.assertAlmostEqual(score["labels"], ROWS, delta=3)
        self.assertAlmostEqual(score["error"] / shown["rms_error"] ** 2, 1, delta=0.02)

    def test_answers_from_before_the_checkpoint_do_not_count(self):
        Path("m.yaml").write_text(MODEL.replace("horizon: 0s", "horizon: [3ms, 20ms]"))
        self.run_model("--input first.csv --save ahead")
        write_log("next.csv", offset=2)
        line = "run m.yaml --input next.csv --load ahead --no-learning --report report.html --json"
        for more, ticks in (("--free-run", ROWS), ("--free-run", 21), ("--free-run", 9), ("", 99)):
            with self.subTest(more, ticks=ticks):
                told = json.loads(self.call(*f"{line} {more} --ticks {ticks}".split()).stdout)
                self.assertEqual(report_data()["ticks"], ticks)
                channels = report_data()["predictions"]["channels"]
                for score, shown in zip(told["forecasts"], channels, strict=True):
                    self.assertEqual(score["labels"], max(0, ticks - shown["horizon"]))
                    if score["labels"]:
                        self.assertAlmostEqual(score["error"] / shown["rms_error"] ** 2, 1, 3)

    def test_the_last_line_names_both_baselines(self):
        write_log("next.csv", offset=2)
        line = "--input next.csv --load c --no-learning"
        score = self.score(line)
        error, last, mean = (
            math.sqrt(score[key]) for key in ("error", "last_label_error", "label_variance")
        )
        self.assertIn(
            f"for force: rms error {error:.3g}, against {last:.3g} for repeating the last label "
            f"and {mean:.3g} for the labels' mean;",
            self.run_model(line).stderr,
        )

    def test_an_earlier_wild_label_does_not_hide_the_score(self):
        write_log("wild.csv", wild=1e8)
        self.run_model("--input wild.csv --save wild")
        score = self.score("--input first.csv --load wild --no-learning --report report.html")
        shown = report_data()["predictions"]["channels"][0]
        self.assertAlmostEqual(score["error"] / shown["rms_error"] ** 2, 1, 4)

    def test_a_frozen_run_needs_no_labels(self):
        line = "--input next.csv --load c --no-learning --output o.csv"
        write_log("next.csv")
        self.run_model(line)
        whole = rows("o.csv")
        for columns in (["position", "heat"], ["position"]):
            write_log("next.csv", columns=columns)
            said = self.run_model(line).stderr
            self.assertEqual(rows("o.csv"), whole)
            self.assertIn("no column 'force', so input 'truth' gets no label from it", said)
            self.assertNotIn("for force: rms", said)
            self.assertEqual("for heat: rms" in said, "heat" in columns)
            score = self.score(line)
            self.assertEqual((score["labels"], score["error"]), (0, None))

    def test_a_log_without_labels_may_have_a_title_and_units(self):
        Path("next.csv").write_text("Rig 4\ntime,position\nms,mm\n0,1\n1,2\n2,3\n")
        self.run_model("--input next.csv --load c --no-learning --output o.csv")
        self.assertEqual(len(rows("o.csv")), 3)

    def test_other_missing_columns_are_refused(self):
        write_log("next.csv", columns=["position", "heat"])
        said = self.run_model("--input next.csv --load c", status=1).stderr
        self.assertIn("; input 'truth' needs it, unless --no-learning is given", said)
        line = "--input next.csv --no-learning --set inputs.seen.columns=[force]"
        self.assertIn("; input 'seen' needs it\n", self.run_model(line, status=1).stderr)


class EditedRunTest(RunningTest):
    """Each run goes on in real time from tick 100."""

    def setUp(self):
        super().setUp()
        Path("m.yaml").write_text(NOISE)
        self.call("run", "m.yaml", "--free-run", "--ticks=100", "--save=c")

    def edit(self, *words):
        """Returns the first tick that it holds for, once 200 more have passed."""
        tick = int(re.search(r"tick (\d+)", self.call("ctl", *words))[1])
        self.wait_for(lambda: 100 + self.stats()["ticks"] > tick + 200)
        return tick

    def assert_scored_from(self, tick, told):
        """A node's first answers have no spread yet, and are not scored."""
        unscored = 100 + told["ticks"] - tick - told["forecasts"][0]["labels"]
        self.assertIn(unscored, range(5, 40))

    def test_a_node_that_is_restarted_to_the_same_shape_is_scored_from_then_on(self):
        run = self.start("--load=c")
        self.edit("set", "nodes.model.horizon=6ms")
        restart = self.edit("set", "nodes.model.horizon=5ms")
        self.assert_scored_from(restart, run.stop())

    def test_an_edit_that_keeps_the_node_keeps_its_score(self):
        run = self.start("--load=c")
        self.edit("set", "nodes.spare={op: scale, from: wave, by: 2}")
        told = run.stop()
        self.assertEqual(told["forecasts"][0]["labels"], told["ticks"] - 5)

    def test_a_revert_keeps_it_too(self):
        run = self.start("--load=c")
        self.edit("set", "nodes.spare={op: scale, from: wave, by: 2}")
        self.edit("revert")
        told = run.stop()
        self.assertEqual(told["forecasts"][0]["labels"], told["ticks"] - 5)

    def test_a_revert_that_brings_the_node_back_brings_no_errors(self):
        for more in ([], ["--save=later"]):
            with self.subTest(more):
                run = self.start("--load=c", *more)
                self.edit("set", "nodes.model.horizon=6ms")
                revert = self.edit("revert")
                self.assert_scored_from(revert, run.stop())

    def test_a_learner_beside_it_adds_no_answer_from_before_the_checkpoint(self):
        model = NOISE.replace("nodes: {", "nodes: {layer: {op: dense, from: wave, units: 1}, ")
        Path("m.yaml").write_text(model + "learn: {output: layer, target: wave, horizon: 5ms}\n")
        self.call("run", "m.yaml", "--free-run", "--ticks=100", "--save=both")
        told = json.loads(self.call("run", "m.yaml", "--load=both", "--ticks=30", "--json"))
        self.assertEqual(told["forecasts"][0]["labels"], 25)


if __name__ == "__main__":
    unittest.main()
