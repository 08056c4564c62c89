"""`run --report`: its data, held against the run's own recordings, and the files that it keeps."""

import json
import math
import signal
import statistics
import unittest
from pathlib import Path

from running import RunningTest, rows
from scratch import ROOT
from starting import StartingTest, report_data

ECHO = """
version: 1
period: 1ms
inputs: {x: 1}
nodes: {same: {op: scale, from: x}}
outputs: {y: {from: same, max: 50}}
"""

LEARNERS = """
version: 1
period: 1ms
inputs: {x: 1, label: {columns: [x], kind: target}}
nodes:
  ahead: {op: forecast, from: x, target: label, horizon: [3ms, 7ms]}
  line: {op: rls, from: x, target: label, horizon: 2ms}
  layer: {op: dense, from: x, units: 1}
outputs: {ahead: ahead, line: line, layer: layer, spread: ahead.spread}
learn: {output: layer, target: label, horizon: 1ms}
"""

REPORT = ("--free-run", "--report", "report.html")


class ReportTest(StartingTest):
    def play(self, model, values, *words, status=0):
        Path("m.yaml").write_text(model)
        Path("in.csv").write_text("x\n" + "".join(f"{value}\n" for value in values))
        return self.call("run", "m.yaml", "--input", "in.csv", *words, status=status)

    def test_the_stretches_cover_a_run_of_any_length(self):
        for ticks in 1, 512, 513, 1025, 5000:
            values = [tick * 37 % 41 for tick in range(ticks)]
            self.play(ECHO, values, *REPORT)
            data = report_data()
            series = data["outputs"]["channels"][0]["values"]
            self.assertEqual(series["latest"], values[-1000:])
            self.assertEqual(len(data["stretches"]), min(ticks, 512))
            for i, length in enumerate(data["stretches"]):
                part, values = values[:length], values[length:]
                self.assertEqual(
                    (series["least"][i], series["greatest"][i]), (min(part), max(part))
                )
                self.assertAlmostEqual(series["mean"][i], statistics.mean(part), 4)
            self.assertEqual(values, [])

    def test_its_size_does_not_grow(self):
        sizes = []
        for ticks in "2000", "200000":
            self.play(ECHO, [1], *REPORT, "--ticks", ticks)
            sizes.append(Path("report.html").stat().st_size)
        self.assertEqual(sum(report_data()["stretches"]), 200000)
        self.assertLess(sizes[1], 1.5 * sizes[0])

    def test_wide_outputs_share_the_room(self):
        wide = "nodes: {same: {op: dense, from: x, units: 5000}}\noutputs: {wide: same, narrow: x}"
        self.play(ECHO.split("nodes")[0] + wide, [1], *REPORT)
        outputs = report_data()["outputs"]
        self.assertEqual([c["name"] for c in outputs["channels"][-2:]], ["wide.62", "narrow"])
        self.assertEqual(outputs["left_out"], 5000 - 63)

    def test_each_label_meets_the_answer_of_a_horizon_before(self):
        values = [round(math.sin(tick / 9) + tick * 37 % 41 / 400, 4) for tick in range(600)]
        self.play(LEARNERS, values, "--free-run", "--output", "alone.csv")
        done = self.play(LEARNERS, values, *REPORT, "--output", "out.csv", "--json")
        self.assertEqual(rows("out.csv"), rows("alone.csv"))
        recorded = [[float(cell) for cell in row[1:]] for row in rows("out.csv")]
        data, told = report_data(), json.loads(done.stdout)
        predictions = data["predictions"]["channels"]
        self.assertEqual(
            [(p["learner"], p["horizon"]) for p in predictions],
            [("ahead", 3), ("ahead", 7), ("line", 2), ("learn", 1)],
        )
        for column, p in enumerate(predictions):
            self.assertEqual(p["truth"]["latest"], values)
            for tick in range(50, 600):
                given = recorded[tick - p["horizon"]]
                self.assertAlmostEqual(p["answer"]["latest"][tick], given[column], 5)
                if column < 2:
                    self.assertAlmostEqual(p["spread"]["latest"][tick], given[4 + column], 5)
        for p, forecast in zip(predictions[:2], told["forecasts"], strict=True):
            self.assertAlmostEqual(p["rms_error"] ** 2 / forecast["error"], 1, delta=0.1)
            self.assertAlmostEqual(p["coverage"], forecast["coverage"], delta=0.02)
        self.assertEqual({loss["name"] for loss in data["losses"]}, {"line", "learn"})
        for loss in data["losses"]:
            mean = statistics.mean(v for v in loss["values"]["latest"] if v is not None)
            self.assertAlmostEqual(mean / told["loss"][loss["name"]]["mean"], 1, delta=0.05)

    def test_answers_to_other_inputs_are_marked_and_logits_left_out(self):
        def marks(*changes):
            self.play(LEARNERS, [0, 1], *REPORT, *(f"--set={change}" for change in changes))
            return [p["on_other_inputs"] for p in report_data()["predictions"]["channels"]]

        other = "nodes.twice={op: scale, from: label, by: 2}", "learn.inputs={x: twice}"
        self.assertEqual(marks(*other), [True] * 4)
        self.assertEqual(marks("learn.loss=sigmoid_mse"), [False] * 3)

    def test_the_spikes_are_those_that_were_recorded(self):
        model = ROOT / "configs/demo.yaml"
        self.call("run", model, *REPORT, "--ticks", "60", "--rates", "r.csv", "--spikes", "s.csv")
        (network,) = report_data()["networks"]
        counts = {row[0]: int(row[1]) for row in rows("r.csv")}
        spikes = [(int(tick), int(neuron)) for tick, neuron in rows("s.csv")]
        self.assertEqual(network["whole"]["spikes"], len(spikes))
        self.assertEqual(sum(group["spikes"] for group in network["groups"]), len(spikes))
        self.assertAlmostEqual(sum(network["whole"]["rate_hz"]["latest"]) * 20, len(spikes), 1)
        raster = network["raster"]
        self.assertEqual(
            list(zip(raster["ticks"], raster["neurons"], strict=True)), spikes[-32768:]
        )
        responders = network["responders"]["rows"]
        self.assertEqual(responders[0]["spikes"], max(counts.values()))
        firsts = {neuron: tick for tick, neuron in reversed(spikes)}
        for row in responders:
            self.assertEqual(row["spikes"], counts[row["id"]])
            self.assertEqual(row["first_tick"], firsts[int(row["id"])])

    def test_guards_and_troubles_are_there(self):
        self.play(ECHO, [1, 2, "inf", 60, 70, 3], *REPORT)
        events = {e["name"]: e["values"]["latest"] for e in report_data()["health"]["events"]}
        self.assertEqual(events["An input was replaced"], [0, 0, 1, 0, 0, 0])
        self.assertEqual(events["An output was limited"], [0, 0, 0, 1, 1, 0])
        self.assertNotIn("An output was replaced", events)
        self.assertIn("input 'x': 1 values were missing", Path("report.html").read_text())

    def test_it_goes_on_from_a_checkpoint(self):
        self.play(LEARNERS, range(30), "--free-run", "--save", "saved")
        self.play(LEARNERS, range(20), *REPORT, "--load", "saved")
        data = report_data()
        self.assertEqual((data["first_tick"], data["ticks"]), (30, 20))
        self.assertEqual(data["predictions"]["channels"][0]["labels"], 17)

    def test_it_replaces_only_a_report(self):
        Path("mine.html").write_text("<!doctype html>\n<p>Mine")
        for path in "mine.html", "m.yaml", "in.csv", "out.csv", "saved":
            words = "--report", path, "--output", "out.csv", "--save", "saved"
            self.assertIn("would overwrite it", self.play(ECHO, [1], *words, status=1).stderr)
        self.assertEqual({p.name for p in Path().glob("*.*")}, {"mine.html", "m.yaml", "in.csv"})
        self.assertEqual(Path("mine.html").read_text(), "<!doctype html>\n<p>Mine")
        self.assertEqual((Path("m.yaml").read_text(), rows("in.csv")), (ECHO, [["1"]]))
        Path("table.csv").write_text("a,b\n1,2\n")
        self.play(ECHO, [1], "--report", "table.csv")
        self.assertEqual(rows("table.csv.kept-1"), [["1", "2"]])
        self.play(ECHO, [1, 2], *REPORT)
        self.play(ECHO, [1], *REPORT, "--save", "absent/saved", status=1)
        self.play(ECHO, [1], *REPORT, "--save", "m.yaml", status=1)
        self.assertEqual(report_data()["ticks"], 2)

    def test_a_file_that_cannot_be_written_is_reported(self):
        said = self.play(ECHO, [1], "--report", "absent/report.html", status=1).stderr
        self.assertIn("absent/report.html: cannot be written", said)
        self.assertNotIn("ticks in", said)
        self.assertIn("No space", self.play(ECHO, [1], "--report", "/dev/full", status=1).stderr)


class LiveReportTest(RunningTest):
    def test_it_outlasts_edits_and_is_written_at_a_signal(self):
        Path("m.yaml").write_text(LEARNERS)
        run = self.start("--report", "report.html")
        self.wait_for(lambda: self.stats()["ticks"])
        self.call("ctl", "set", "nodes.more={op: dense, from: x, units: 3}")
        self.call("ctl", "set", "outputs.line=more")
        self.call("ctl", "set", "outputs.spread=null")
        edited = self.stats()["ticks"]
        self.wait_for(lambda: self.stats()["ticks"] > edited + 20)
        run.process.send_signal(signal.SIGTERM)
        self.assertEqual(run.process.wait(), 0)
        data = report_data()
        last = {c["output"]: c["values"]["latest"][-1] for c in data["outputs"]["channels"]}
        self.assertEqual(last, last | {"ahead": 0, "line": None, "spread": None})
        self.assertIsNotNone(last["layer"])
        self.assertEqual(data["predictions"]["channels"][-1]["answer"]["latest"][-1], last["layer"])
        self.assertIn("The model was edited", [e["name"] for e in data["health"]["events"]])


if __name__ == "__main__":
    unittest.main()
