"""What the viewer's page tells of a controller, in a headless Chromium."""

import json
import math
from pathlib import Path

from running import rows
from streaming import URL
from viewing import HOSTILE, ViewingTest, main

DIAGRAM = ".diagram canvas"
WAVE = """version: 1
period: 2ms
plugins:
  wave: {use: signal, size: 2, shape: sine, frequency: [1, 3]}
"""
GUARDED = f"""{WAVE}
inputs:
  wave: {{columns: [hip, '{HOSTILE}']}}
  lidar: {{size: 1, timeout: never}}
nodes:
  both: {{op: concat, from: [wave, lidar]}}
  fit: {{op: rls, from: both, target: wave}}
  wrong: {{op: formula, of: log(lidar + 1)}}
outputs:
  torque: {{from: wave, columns: [hip, knee], max: 9}}
  other: wrong
stream: {{stats: 20ms}}
"""


class RobotTest(ViewingTest):
    def watch(self, model, *words):
        Path("m.yaml").write_text(model)
        self.open(URL)
        self.note_canvas_texts()
        return self.publish("--backend=cpu", *words)

    def point_at(self, box):
        """The pointer's text over a box of the diagram."""
        self.wait_for(lambda: self.canvas_texts(DIAGRAM))
        x, y = next((x, y) for text, x, y, _ in self.canvas_texts(DIAGRAM) if text == box)
        size = f"document.querySelector({DIAGRAM!r}).getBoundingClientRect().toJSON()"
        size = self.page.evaluate(size)
        return self.point_until(DIAGRAM, box, [((x + 9) / size["width"], y / size["height"])])

    def await_finding(self, level, *parts):
        def found():
            items = self.page.texts(f".guards li.{level}")
            return any(all(part in item for part in parts) for item in items)

        self.await_equal(lambda: found() or self.page.texts(".guards li"), True)

    def test_the_diagram_has_the_wiring_and_the_values(self):
        run = self.watch(
            f"""{WAVE}
nodes:
  twice: {{op: scale, from: wave, by: 2, names: ["=a", b]}}
  last: {{op: previous, output: y, size: 2}}
  sum: {{op: formula, of: twice + 0.5 * last}}
outputs: {{y: sum, w: wave}}
stream: {{preview: 10ms}}
""",
            "--output=o.csv",
        )

        def values():
            return [text for text, *_ in self.canvas_texts(DIAGRAM) if text[-1].isdigit()]

        self.await_tick(20)
        self.wait_for(lambda: len(values()) > 6)
        before = values()
        self.wait_for(lambda: values() != before)
        self.finish(run)
        across = {text: x for text, x, _, _ in self.canvas_texts(DIAGRAM)}
        self.assertTrue(across["wave"] < across["twice"] < across["sum"] < across["y"])
        self.await_text(".diagram .note", "closes a loop")

        recorded = [[*map(float, row[1:])] for row in rows("o.csv")]
        tick = (len(recorded) - 1) // 5 * 5
        y, wave, last = recorded[tick][:2], recorded[tick][2:], recorded[tick - 1][:2]
        table = self.table(".diagram")
        twice = [2 * value for value in wave]
        for name, expected in {
            "wave": wave,
            "twice": twice,
            "last": last,
            "sum": y,
            "y": y,
        }.items():
            shown = [float(row["value"]) for row in table if row["name"] == name]
            for got, wanted in zip(shown, expected, strict=True):
                self.assertAlmostEqual(got, wanted, delta=1e-6, msg=name)
        self.assertEqual([r["channel"] for r in table if r["name"] == "twice"], ["'=a", "b"])
        self.assertEqual({r["from"] for r in table if r["name"] == "sum"}, {"twice last"})
        tip = self.point_at("twice")
        self.assertAlmostEqual(float(tip.split("\nb ")[1].split()[0]), twice[1], delta=0.006)
        self.assertIn("stream.topics.twice=", tip)

    def test_a_prediction_has_its_spread_and_its_truth(self):
        for horizons in [5], [5, 20]:
            listed = json.dumps([f"{ticks}ticks" for ticks in horizons])
            run = self.watch(
                f"{WAVE}nodes:\n"
                f"  model: {{op: forecast, from: wave, target: wave, horizon: {listed}}}\n"
                "outputs: {y: model, w: wave, s: model.spread}\n",
                f"--output=o{len(horizons)}.csv",
            )
            self.await_tick(200)
            self.finish(run)
            self.page.click("#pause")
            recorded = [[*map(float, row[1:])] for row in rows(f"o{len(horizons)}.csv")]
            width = 2 * len(horizons)
            table = [[*row.values()] for row in self.table(".prediction")]
            self.assertGreater(len(table), 200)
            errors = []
            for tick, _, *cells in table:
                now = recorded[int(tick)]
                for channel in range(width):
                    value, spread, truth = cells[3 * channel : 3 * channel + 3]
                    self.assertTrue(math.isclose(float(value), now[channel], rel_tol=1e-6))
                    spread_then = now[width + 2 + channel]
                    self.assertTrue(math.isclose(float(spread), spread_then, rel_tol=1e-6))
                    later = int(tick) + horizons[channel // 2]
                    self.assertEqual(bool(truth), later < len(recorded))
                    if truth:
                        wanted = recorded[later][width + channel % 2]
                        self.assertAlmostEqual(float(truth), wanted, delta=1e-6)
                        errors += [(wanted - now[channel], spread_then)] * (channel == 0)

            self.page.click(".prediction .legend span")
            judged = [abs(error) <= 2 * spread for error, spread in errors if spread < 1e28]
            share = math.floor(100 * sum(judged) / len(judged) + 0.5)
            self.await_text(".prediction .note", f" {share} % within the band")
            self.page.await_drawing()
            rms = math.sqrt(sum(error**2 for error, _ in errors) / len(errors))
            shown = float(self.page.text(".prediction .note").split()[2].strip(";"))
            self.assertAlmostEqual(shown, rms, delta=0.05 * rms)
            self.assertFalse(self.dots(".prediction canvas", "b > g + 60", left=50))
            band = self.dots(".prediction canvas", "a > 53 && a < 59 && g > r + 80", 50, solid=0)
            self.assertGreater(len(band), 20)
        self.assertIn("wave.0 +40 ms", self.page.text(".prediction .legend"))

    def test_a_planners_path_goes_on_from_what_happened(self):
        self.watch(
            "version: 1\nperiod: 10ms\ninputs: {x: {columns: [up, down]}}\nnodes:\n"
            "  plan: {op: mppi, from: x, next: next, cost: next, horizon: 2s,\n"
            "         min: [1, -2], max: [1, -2]}\n"
            "  next: {op: formula, of: x + plan}\n"
            "outputs: {path: plan.path, samples: plan.samples}\n"
        )
        self.await_tick(5)
        self.await_text(".path .note", "200 steps")
        self.await_text(".path .legend", "400")
        self.assertRegex(self.page.text(".path .legend"), r"up\s*200\s*down\s*.400")
        self.assertTrue(self.dots(".path canvas"))
        table = [[*row.values()] for row in self.table(".path")]
        self.assertEqual(table[-202:-199], [["-0.01", *"000"], [*"0000"], ["0.01", *"11", "-2"]])
        self.assertEqual(table[-1], ["2", "1", "200", "-400"])
        self.page.choose(".path .across", "up")
        self.await_equal(lambda: self.page.text(".path .legend"), "down-400")
        self.assertIn("100", [text for text, *_ in self.canvas_texts(".path canvas")])
        self.assertIn("from next, x", self.point_at("plan").replace("x, next", "next, x"))

    def test_a_plan_that_arrives_before_its_state_waits_for_it(self):
        self.open(URL)
        table = self.page.evaluate("""(async () => {
            const {Path} = await import("/path.js"), {History} = await import("/history.js");
            const upTo = (last) => {
              const history = new History(1);
              for (let tick = 0; tick <= last; tick++) history.add(tick, Float32Array.of(tick));
              return history;
            };
            const topics = new Map([["x", {size: 1, channels: [0], history: upTo(4)}]]);
            const timeline = {model: {topics}, end: 5, seconds: (ticks) => ticks};
            const path = {channels: 1, step: 1, state: "x"};
            const topic = {name: "path", shape: [1], path, history: upTo(5)};
            const card = new Path(document.createElement("div"), timeline, topic);
            return [...card.rows()].slice(1).map(String);
        })()""")
        self.assertEqual(table, ["-1,0,3", "0,0,4", "1,1,4"])

    def test_a_stale_input_and_the_learning_that_it_stops(self):
        self.watch(GUARDED)
        self.await_finding("good", "learning is on")
        self.await_text("#health", "no guard is acting")
        self.call("ctl", "set", "inputs.lidar.timeout=10ms")
        self.await_finding("bad", "input lidar is stale", "sees its last value")
        self.await_finding("bad", "learning has stopped", "The cause: input lidar is stale.")
        self.await_text("#health.bad", "input lidar is stale")
        self.assertIn("input lidar is stale", self.point_at("lidar"))
        marks = {text for text, _, _, ink in self.canvas_texts(DIAGRAM) if ink == "#ff7085"}
        self.assertEqual(marks, {"stale", "stopped"})
        self.call("ctl", "set", "inputs.lidar.timeout=never")
        self.await_finding("past", "earlier: input lidar is stale", "ticks, last by")
        self.await_finding("good", "learning is on")
        stale = next(row for row in self.table(".guards") if "lidar" in row["finding"])
        self.assertEqual(
            (int(stale["count"]), stale["present"]), (self.stats()["stale_inputs"], "0")
        )
        self.call("ctl", "freeze")
        self.await_text("#health.warn", "learning is off")

    def test_each_guard_names_its_port_and_channel(self):
        self.watch(GUARDED)
        self.await_finding("good", "no guard is acting")
        for edit, level, *parts in (
            ("outputs.torque.max=[9, -2]", "warn", "torque is held at its min or max", "knee"),
            (
                "outputs.torque.max_rate=[0.01, 1e6]",
                "warn",
                "torque is held to its max_rate",
                "hip",
            ),
            ("nodes.wrong.of=log(lidar)", "bad", "output other is not finite", "fallback"),
            ("inputs.wave.max=[9, -2]", "warn", "input wave is beyond its min or max", HOSTILE),
        ):
            self.call("ctl", "set", edit)
            self.await_finding(level, *parts)
        self.await_finding("bad", "learning has stopped", "input wave is beyond")
        self.assertEqual(self.page.evaluate("window.ran ?? 0"), 0)

    def test_an_unsure_output_and_a_learner_with_no_labels(self):
        self.watch(
            WAVE.replace("2ms", "50ms") + "inputs: {force: {size: 1, kind: target}}\n"
            "nodes: {model: {op: forecast, from: wave, target: force}}\n"
            "outputs: {y: {from: model, max_spread: 1, fallback: 0}}\n"
        )
        self.await_finding("warn", "output y leans on its fallback", "max_spread")
        self.await_finding("warn", "learning has no labels", "model has had no label for")

    def test_the_rarer_causes_are_told_from_their_counts(self):
        self.open(URL)
        told = self.page.evaluate("""import("/health.js").then(({Health}) => {
            const graph = {inputs: [{name: "x", size: 1}], outputs: [], learns: true};
            const tell = (learning, x = {}) => {
              const health = new Health({schema: {graph}, periodSeconds: 0.001});
              for (const factor of [0, 1]) {
                const scale = (counts) => Object.fromEntries(
                    Object.entries(counts).map(([name, count]) => [name, factor * count]));
                health.take(100 * factor, {
                  inputs: {x: scale(x)}, outputs: {}, learning: {...scale(learning), on: true}});
              }
              const {title, cause} = health.worst ?? health.learning;
              return `${title}: ${cause}`;
            };
            return [
              tell({unlearned_ticks: 30, unlearned_after_skips: 30}),
              tell({unlearned_ticks: 100, unlearned_after_edits: 100}),
              tell({unlearned_ticks: 100, unlearned_after_guards: 100}),
              tell({unlearned_ticks: 100}, {unlearned_ticks: 100}),
              tell({unlearned_ticks: 100}, {unlearned_ticks: 100, awaited_ticks: 100}),
              tell({}, {refused_values: 1}), tell({rollbacks: 1}), tell({skipped_gradients: 1}),
              tell({resting_updates: 9})];
        })""")
        expected = [
            "skips 30 % of ticks.*skipped periods",
            "has stopped.*an edit",
            "has stopped.*guard changed a planner's action",
            "has stopped.*input x had a bad value",
            "has stopped.*input x has not been written",
            "input x is not finite",
            "diverged.*last good parameters",
            "skipped a step",
            "rests",
        ]
        for text, pattern in zip(told, expected, strict=True):
            self.assertRegex(text, pattern)


if __name__ == "__main__":
    main()
