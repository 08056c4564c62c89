"""The viewer's page, in a headless Chromium."""

import json
import sys
import unittest
from pathlib import Path

from browser import CHROMIUM, Browser
from running import CONTROL, rows
from streaming import TEST_DATA, URL, StreamingTest

RASTER = ".raster canvas"
HOSTILE = "<script>window.ran = 1</script>"


class PageTest(StreamingTest):
    @classmethod
    def setUpClass(cls):
        cls.page = Browser()
        cls.addClassCleanup(cls.page.close)

    def tearDown(self):
        self.page.call("Page.navigate", url="about:blank")
        errors, self.page.errors = self.page.errors, []
        self.assertEqual(errors, [])

    def open(self, *words):
        viewer, port = self.view(*words)
        self.page.call("Page.navigate", url=f"http://127.0.0.1:{port}/")
        self.wait_for(lambda: self.page.text("#span"))
        return viewer, port

    def await_text(self, selector, part):
        self.wait_for(lambda: part in self.page.text(selector))

    def await_tick(self, tick):
        self.wait_for(lambda: self.page.number("#tick") >= tick)

    def dots(self, selector=RASTER, hue="g > r + 80 && g > b"):
        """Where the solid pixels of a hue are, right of the labels."""
        return self.page.evaluate(f"""(() => {{
            const canvas = document.querySelector({selector!r});
            const {{ width, height }} = canvas;
            const pixels = canvas.getContext("2d").getImageData(90, 0, width - 90, height).data;
            const dots = [];
            for (let i = 0; i < pixels.length; i += 4) {{
              const [r, g, b, a] = pixels.subarray(i, i + 4);
              if (a > 200 && {hue}) dots.push(i);
            }}
            return dots;
        }})()""")

    def test_a_batch_counts_every_spike_and_plots_its_first_trial(self):
        node = {"op": "lif_exp", "generate": {"neurons": 300, "groups": {"in": 2, "rest": 200}}}
        node["activate"] = {"group": "rest", "rate": 100}
        model = {"version": 1, "period": "10ms", "batch": 3, "nodes": {"net": node}}
        Path("m.yaml").write_text(json.dumps(model))
        self.open(URL)
        run = self.publish("--spikes=s.csv", "--set=stream.steps=10ms")
        self.await_tick(50)
        self.wait_for(self.dots)
        run.stop()
        self.await_text("#status", "not streaming")
        fired = {tuple(row[:3]) for row in rows("s.csv")}
        self.assertEqual(self.page.number("#spikes"), len(fired))

    def test_the_raster_moves_and_the_numbers_are_the_engines(self):
        self.open(URL)
        run = self.publish("--output=o.csv", "--spikes=s.csv")
        self.await_tick(200)
        self.wait_for(self.dots)
        before = self.dots()
        self.await_tick(self.page.number("#tick") + 100)
        self.assertNotEqual(self.dots(), before)
        result = run.stop()
        self.await_text("#status", "not streaming")
        shown = [self.page.number(f"#{name}") for name in ("tick", "spikes", "overruns", "lost")]
        self.assertEqual(shown, [result["ticks"] - 1, len(rows("s.csv")), result["overruns"], 0])
        for name in "p50", "p99":
            self.assertAlmostEqual(
                self.page.number(f"#{name}"), result["act_us"][name], delta=0.051
            )
        rates = self.page.evaluate(
            "[...document.querySelectorAll('.lines b')].map((b) => Number(b.textContent))"
        )
        last = float(rows("o.csv")[-1][2])
        self.assertAlmostEqual(rates[-1], last, delta=0.006 * last)
        recent = [r for r in rows("s.csv") if int(r[0]) >= result["ticks"] - 50]
        hertz = sum(2 <= int(neuron) < 202 for _, neuron in recent) / 200 / 0.1
        self.assertAlmostEqual(rates[1], hertz, delta=0.25 * hertz)
        self.assertTrue(self.dots(".latency canvas", "b > r + 80"))

    def test_pause_zoom_and_pan(self):
        self.open(URL)
        self.publish()
        self.await_tick(300)
        self.page.click("#pause")
        self.await_text("#status", "paused")
        frozen = self.dots()
        self.await_tick(self.page.number("#tick") + 100)
        self.assertTrue(frozen and self.dots() == frozen)
        self.page.click("#closer")
        self.await_text("#span", "4 s")
        zoomed = self.dots()
        self.assertNotEqual(zoomed, frozen)
        self.page.mouse(["Moved", "Pressed"], RASTER, 0.5, button="left")
        self.page.mouse(["Moved", "Released"], RASTER, 0.53, button="left")
        self.wait_for(lambda: self.dots() != zoomed)
        for key, selector, text in ("-", "#span", "8 s"), (" ", "#status", "live"):
            self.page.call("Input.dispatchKeyEvent", type="keyDown", key=key)
            self.await_text(selector, text)

    def test_every_group_can_be_reached(self):
        groups = ", ".join(f"g{i}: 5" for i in range(30))
        Path("m.yaml").write_text(
            "version: 1\nperiod: 2ms\n"
            f"nodes: {{net: {{op: lif, generate: {{neurons: 150, groups: {{{groups}}}}}}}}}"
        )
        self.open(URL)
        self.publish()
        self.await_text(".lines .pager", "1 to 8 of 30")
        self.page.click(".lines .pager")
        self.await_text(".lines .legend", "g15")
        self.page.click(".raster .pager")
        self.await_text(".raster .pager", "to 30 of 30")
        self.page.click(RASTER, 0.5, 0.9)
        self.await_text(".raster .note", "5 from 1 of 5")
        self.page.mouse(["Moved"], RASTER, 0.5, 0.9)
        self.await_text("#tip", "neuron 149\ng29")

    def test_names_are_text_and_a_neuron_tells_its_id(self):
        Path("n.csv").write_text(f"id,x,y\n<img src=x>,0,0\nright,9,9\n{HOSTILE},5,\n")
        Path("e.csv").write_text("pre,post,weight\nright,<img src=x>,1\n")
        Path("m.yaml").write_text(
            "version: 1\nperiod: 2ms\nnodes:\n"
            "  net: {op: lif, edges: e.csv, neurons: n.csv, groups: {<script>: {x: 0}},\n"
            "        rates: {groups: [<script>]}}\n"
            f"outputs: {{y: {{from: net.rates, columns: ['{HOSTILE}']}}}}\n"
        )
        self.open(URL)
        self.publish()
        self.await_text(".lines .legend", "<script>")
        self.await_text("main", HOSTILE)
        self.await_text(".activity .note", "by position")
        self.page.mouse(["Moved"], RASTER, 0.5, 0.1)
        self.await_text("#tip", "neuron <img src=x>\n<script>")
        self.call("ctl", "set", f"nodes.net.threshold={HOSTILE}", status=1)
        self.await_text("#banner.bad", HOSTILE)
        self.await_text(".events li", HOSTILE)
        self.wait_for(lambda: self.dots(hue="r > g + 100"))
        made = "document.body.querySelectorAll('script, img').length"
        self.assertEqual(self.page.evaluate(f"[window.ran ?? 0, {made}]"), [0, 1])

    def test_it_draws_a_planners_path(self):
        Path("m.yaml").write_text(
            "version: 1\nperiod: 10ms\ninputs: {x: {columns: [up, down]}}\nnodes:\n"
            "  plan: {op: mppi, from: x, next: next, cost: next, horizon: 2s,\n"
            "         min: [1, -2], max: [1, -2]}\n"
            "  next: {op: formula, of: x + plan}\n"
            "outputs: {path: plan.path, samples: plan.samples}\n"
        )
        self.open(URL)
        self.publish()
        self.await_text(".path .note", "200 steps")
        self.wait_for(lambda: "400" in self.page.text(".path .legend"))
        self.assertRegex(self.page.text(".path .legend"), r"up\s*200\s*down\s*.400")
        self.assertTrue(self.dots(".path canvas"))
        self.await_text("main", "samples")

    def test_it_follows_an_edit_a_new_model_and_a_new_viewer(self):
        viewer, port = self.open()
        self.await_text("#status", "--publish auto")
        first = self.start("--publish", "auto")
        self.await_text("main", "net: spikes")
        self.call("ctl", "set", "stream.topics.net.v=10ms")
        self.await_text(".heat .note", "256 of 300 values")
        self.wait_for(lambda: self.dots(".heat canvas", "r > b + 100"))
        self.await_tick(500)
        first.stop()
        Path("m.yaml").write_text(CONTROL)
        self.start("--publish", "auto", "--set", "period=10ms")
        self.await_text("main", "its target")
        self.assertEqual(self.page.text(".raster"), "")
        self.assertLessEqual(self.page.number("#tick"), self.stats()["ticks"])
        viewer.kill()
        self.await_text("#status", "reconnecting")
        self.view("--port", str(port))
        self.await_text("#status", "live")

    def test_its_decoder_joins_parts_and_rejects_wrong_messages(self):
        self.open(URL)
        counts = self.page.evaluate("""import("/wire.js").then(({ Decoder }) => {
            const message = (kind, data, { total = data.length, offset = 0, version = 1 } = {}) => {
              const bytes = new Uint8Array(54 + data.length);
              bytes.set([116, 0, version, 0, kind]);
              bytes.set(new Uint8Array(Uint32Array.of(total, offset, data.length).buffer), 42);
              bytes.set(data, 54);
              return bytes.buffer;
            };
            const good = message(1, [3, 0, 200, 1]);
            const wrong = [
              ...Array.from({ length: 58 }, (_, length) => good.slice(0, length)),
              message(1, [3], { version: 2 }), message(1, new Uint8Array(2 ** 20)), message(3, []),
              message(1, [128]), message(0, [1, 2, 3]), message(2, [123]),
              message(0, [0, 0, 0, 0], { total: 2 ** 31 }),
            ];
            const parts = [
              message(1, [3, 0], { total: 4 }), message(1, [200, 1], { total: 4, offset: 2 }),
            ];
            const decoder = new Decoder();
            const records = [...wrong, parts[1], good, ...parts].flatMap((m) => decoder.decode(m));
            return [decoder.rejected, records.map(({ data }) => [...data])];
        })""")
        self.assertEqual(counts, [65, [[3, 4, 205], [3, 4, 205]]])

    @unittest.skipUnless(TEST_DATA, "it needs the fly")
    def test_it_gets_every_spike_of_the_fly(self):
        contract = Path(TEST_DATA, "contract")
        Path("m.yaml").write_text((contract / "fly.yaml").read_text())
        self.open(URL)
        data = ["--data", f"{TEST_DATA}/data/flywire", "--input", f"{contract}/fly.inputs.csv"]
        run = self.publish(*data, "--ticks=2000", "--backend=cpu", "--spikes=s.csv")
        ticks = json.load(run.process.stdout)["ticks"]
        self.await_tick(ticks - 1)
        self.await_text(".raster .note", "139,255 neurons")
        self.assertEqual(self.page.number("#spikes"), Path("s.csv").read_bytes().count(b"\n") - 1)


if __name__ == "__main__":
    if not CHROMIUM:
        print("Chromium is not installed")
        sys.exit(77)
    unittest.main()
