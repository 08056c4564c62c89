"""What the viewer's page tells of a network's neurons, in a headless Chromium."""

import base64
import collections
import csv
import struct
from pathlib import Path

from running import rows
from streaming import URL
from viewing import HOSTILE, RASTER, ViewingTest, main

NEURONS = 9000  # more than a page of a column
SPAN = 4000
FOLLOWER = 7001
KINDS = {101: "sugar", 5003: "Bitter", 8999: "sugar", FOLLOWER: "relay"}
FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1", 'say "hi", =1', "-7.5"]
MODEL = """version: 1
period: 1ms
nodes:
  net:
    op: lif_exp
    edges: e.csv
    neurons: n.csv
    groups: {taste: {kind: [sugar, Bitter]}, relays: {kind: relay}}
    activate: [{ids: [n0101], rate: 300}, {ids: [n5003], rate: 120}, {ids: [n8999], rate: 40}]
    rates: {groups: [relays, taste]}
outputs:
  rates: {from: net.rates, columns: [a, b]}
"""


def name(neuron):
    return f"n{neuron:04}"


def write_table(header, lines):
    with open("n.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([header, *lines])


class NeuronsTest(ViewingTest):
    def setUp(self):
        super().setUp()
        Path("m.yaml").write_text(MODEL)
        Path("e.csv").write_text(f"pre,post,weight\nn0101,{name(FOLLOWER)},60\n")
        write_table(
            ["id", "kind", "depth", "position"],
            (
                [
                    name(i),
                    KINDS.get(i, f"T{i % 12}"),
                    NEURONS - i,
                    f"[{i % 100} {i // 100} {i % 7}]",
                ]
                for i in range(NEURONS)
            ),
        )

    def watch(self, *words):
        """Returns a run once the page has its table, and each neuron that will fire has."""
        self.open(URL)
        self.note_canvas_texts()
        run = self.publish("--backend=cpu", "--spikes=s.csv", *words)
        self.await_equal(lambda: self.page.texts(".group option")[-1:], ["position"])
        self.await_text(".toolbar .note", "4 of 9,000 neurons fired")
        return run

    def watch_to_the_end(self, *words):
        """Returns the spikes that are in view, as pairs of a tick and an id, and their seconds."""
        ticks = self.finish(self.watch(*words))["ticks"]
        with open("s.csv", newline="") as file:
            spikes = {(int(row["tick"]), row["neuron"]) for row in csv.DictReader(file)}
        # A paused page counts at once.
        self.page.click("#pause")
        self.page.await_drawing()
        return {spike for spike in spikes if spike[0] >= ticks - SPAN}, min(ticks, SPAN) / 1000

    def listed(self, column=1):
        self.page.reveal(".responders")
        return self.page.texts(f".responders td:nth-child({column})")

    def bands(self):
        """The names in the raster, from the top, with their colours."""
        return {text: ink for text, x, _, ink in self.canvas_texts(RASTER) if x == -10}

    def neuron_at(self, down):
        return self.point_until(RASTER, "neuron", [(0.5, down)]).split()[1]

    def legend(self, card):
        self.page.reveal(card)
        self.page.await_drawing()
        return self.page.evaluate(f"""Object.fromEntries(
            [...document.querySelectorAll("{card} .legend span")].map(
                (entry) => [entry.childNodes[1].data, entry.firstChild.style.background]))""")

    def test_the_active_come_first_in_the_chosen_order(self):
        self.watch_to_the_end()
        self.await_text(".raster .note", "rows for 4 of the 4 that fired")
        self.page.click(".active-first")
        self.page.choose(".group", "depth")
        self.await_text(".raster .note", "rows for 0 of the 4 that fired")
        self.assertEqual(list(self.bands())[:2], ["under 1000", "1000 to 2000"])
        self.page.click(".active-first")
        self.await_text(".raster .note", "rows for 4 of the 4 that fired")

        self.page.choose(".group", "the model's groups")
        self.page.type(".search", "group=taste")
        self.await_equal(lambda: list(self.bands()), ["taste"])
        for by, order in ("kind", [5003, 101, 8999]), ("depth", [8999, 5003, 101]):
            self.page.choose(".sort", by)
            self.assertEqual([self.neuron_at(y) for y in (0.1, 0.5, 0.9)], [*map(name, order)])

        self.page.type(".search", "")
        self.await_text(".toolbar .note", "9,000")
        self.page.choose(".sort", "rate")
        self.page.choose(".group", "kind")
        self.await_equal(lambda: list(self.bands())[:5], ["Bitter", "relay", "sugar", "T0", "T1"])
        self.assertEqual(list(self.bands())[-1], "T11")
        self.assertLessEqual({"Bitter", "relay", "sugar"}, set(self.legend(".rates")))

    def test_an_opened_group_scrolls_from_its_active_neurons(self):
        self.watch_to_the_end()
        self.page.choose(".group", "depth")
        self.page.type(".search", "n5")
        self.await_text(".toolbar .note", "1 of 1,000 matching")
        self.page.click(RASTER, 0.05, 0.5)
        self.await_text(".raster .note", "from 1 of")
        self.assertEqual(self.neuron_at(0.017), "n5003")
        self.page.mouse(["Wheel"], RASTER, deltaX=0, deltaY=200)
        self.await_text(".raster .note", "from 101 of")

    def test_a_search_finds_ids_and_types(self):
        self.watch_to_the_end()
        for query, count in (
            ("SUG", "2 of 2"),
            ("t1", "0 of 2,248"),
            ("kind = t1", "0 of 750"),
            ("bitter, n7001", "2 of 2"),
            ("-taste", "1 of 8,997"),
            ("n010, -sugar", "0 of 9"),
            ("no such thing", "0 of 0"),
            ("n8999", "1 of 1"),
        ):
            self.page.type(".search", query)
            self.await_text(".toolbar .note", f"{count} matching neurons fired")
        self.await_equal(self.listed, ["n8999"])
        self.await_text(".neuron h2", "neuron n8999")
        self.await_text(".neuron .facts", "kind sugar")
        self.assertEqual({row["id"] for row in self.table(".raster")}, {"n8999"})
        # Its spaces and minuses were not taken for the keys that pause and zoom.
        self.assertEqual(self.page.texts("#pause, #span"), ["Resume", "4 s"])

    def test_the_responders_and_the_files_have_the_engines_spikes(self):
        spikes, seconds = self.watch_to_the_end()
        counts = collections.Counter(neuron for _, neuron in spikes)
        ranked = sorted(counts, key=lambda neuron: (-counts[neuron], neuron))
        self.await_equal(self.listed, ranked)
        self.assertEqual(self.listed(3), [f"{counts[neuron]:,}" for neuron in ranked])
        self.page.click(".responders th:nth-child(6)")
        self.await_equal(self.listed, ["n8999", "n7001", "n5003", "n0101"])
        self.page.click(".responders th:nth-child(6)")
        self.await_equal(self.listed, ["n0101", "n5003", "n7001", "n8999"])

        table = self.table(".responders")
        self.assertEqual([row["id"] for row in table[:4]], ranked)
        self.assertEqual(len(table), NEURONS)
        for row in table:
            self.assertAlmostEqual(float(row["rate_hz"]), counts[row["id"]] / seconds)
            self.assertEqual(int(row["depth"]), NEURONS - int(row["id"][1:]))
        self.assertEqual({(int(row["tick"]), row["id"]) for row in self.table(".raster")}, spikes)

        self.page.choose(".group", "kind")
        self.page.choose(".responders .of", "groups")
        self.await_equal(lambda: sorted(self.listed()), ["Bitter", "relay", "sugar"])
        sugar = next(row for row in self.table(".responders") if row["kind"] == "sugar")
        mean = (counts["n0101"] + counts["n8999"]) / 2 / seconds
        self.assertAlmostEqual(float(sugar["rate_hz"]), mean)

    def test_rates_are_logarithmic_until_that_is_switched_off(self):
        self.watch_to_the_end()

        def marks():
            texts = self.canvas_texts(".rates canvas")
            return [float(text) for text, x, _, _ in texts if x == -6]

        self.wait_for(marks)
        low, middle, high = marks()[:3]
        self.assertAlmostEqual(middle / low, high / middle)
        self.page.click(".rates .log")
        self.wait_for(lambda: marks()[0] == 0)
        self.assertAlmostEqual(2 * marks()[1], marks()[2])
        self.assertEqual({row["others"] for row in self.table(".rates")}, {"0"})

    def test_a_colour_stays_with_its_group(self):
        self.watch()
        inks, bands = self.legend(".rates"), self.bands()
        self.assertEqual(len(set(inks.values())), 3)
        output = self.legend("section:has([aria-label=rates])")
        self.assertEqual(output, {"a": inks["relays"], "b": inks["taste"]})
        self.page.type(".search", "relay")
        self.await_equal(lambda: self.legend(".rates"), {"relays": inks["relays"]})
        self.assertEqual(self.bands(), {"relays": bands["relays"]})
        Path("m.yaml").write_text(MODEL.replace("groups: {", "groups: {new: {kind: T1}, "))
        self.call("ctl", "reload")
        self.wait_for(lambda: "new" in self.legend(".rates"))
        after = self.legend(".rates")
        self.assertNotIn(after.pop("new"), inks.values())
        self.assertEqual(after, inks)

    def test_it_says_how_to_get_a_voltage_and_then_draws_it(self):
        run = self.watch()
        self.page.type(".search", "n7001")
        self.await_text(".advice", "does not send this neuron's voltage")
        node, stream, command = [
            line.strip() for line in self.page.text(".advice").split("\n") if line[0] == " "
        ]
        self.call(*command.split()[1:])
        self.await_text(".neuron .legend", "voltage above rest, every 10 ms")
        self.wait_for(lambda: self.dots(".neuron canvas", "b > r + 80", left=50))
        self.assertTrue(self.page.evaluate("document.querySelector('.advice').hidden"))
        self.page.type(".search", "n0002")
        self.await_text(".neuron h2", "n0002")
        self.assertEqual({row["voltage_above_rest"] for row in self.table(".neuron")}, {"0"})
        self.finish(run)

        model = MODEL.replace("outputs:", f"    {node}\noutputs:\n  v: net.voltages")
        Path("m.yaml").write_text(f"{model}{stream}\n")
        spikes, _ = self.watch_to_the_end("--output=o.csv")
        self.await_equal(lambda: "n7001" in self.listed(), True)
        self.page.click(f".responders tbody tr:nth-child({self.listed().index('n7001') + 1})", 0.1)
        self.await_text(".neuron .legend", "voltage, every 1 ms")
        recorded = {row[0]: float(row[1]) for row in rows("o.csv")}
        table = self.table(".neuron")
        self.assertGreater(len({row["voltage"] for row in table}), 10)
        for row in table:
            self.assertAlmostEqual(float(row["voltage"]), recorded[row["tick"]], delta=1e-5)
        fired = {(int(row["tick"]), row["id"]) for row in table if row["spike"] == "1"}
        self.assertEqual(fired, {spike for spike in spikes if spike[1] == "n7001"})

    def test_the_map_places_neurons_by_any_two_coordinates(self):
        self.watch_to_the_end()
        self.await_text(".anatomy .note", "by position.x and position.y")
        self.page.type(".search", "sugar")
        self.await_text(".toolbar .note", "2 of 2")
        self.page.await_drawing()
        teal = self.dots(".anatomy canvas", "g > r + 80", left=0, solid=99)
        width, height = self.page.evaluate(
            "(({width, height}) => [width, height])(document.querySelector('.anatomy canvas'))"
        )
        x, y = teal[-1] // 4 % width, teal[-1] // 4 // width
        self.assertTrue(x > 0.8 * width and y > 0.9 * height, (x, y))
        self.page.click(".anatomy canvas", x / width, y / height)
        self.await_text(".neuron h2", "n8999")
        self.page.choose(".anatomy .down", "position.z")
        self.await_text(".anatomy .note", "by position.x and position.z")
        places = [
            (row["id"], row["position.x"], row["position.z"]) for row in self.table(".anatomy")
        ]
        self.assertEqual(places, [("n0101", "1", "3"), ("n8999", "99", "4")])

    def test_each_view_is_saved_as_a_picture(self):
        self.watch_to_the_end()
        self.page.click(RASTER, 0.5, 0.02)
        self.await_text(".neuron h2", "n0101")
        for card, file in (
            ("raster", "net-spikes"),
            ("anatomy", "net-map"),
            ("responders", "net-top-responders"),
            ("rates", "net-group-rates-Hz"),
            ("neuron", "neuron-n0101"),
            ("diagram", "model"),
        ):
            self.page.reveal(f".{card}")
            self.page.await_drawing()
            saved, picture = self.download(f".{card} .png")
            self.assertEqual((saved, picture[:4]), (f"{file}.png", b"\x89PNG"))
            self.assertGreater(struct.unpack(">I", picture[16:20])[0], 800)
            # Colours or bright marks are there, on an opaque ground.
            marks, clear = self.page.evaluate(f"""(async () => {{
                const text = atob("{base64.b64encode(picture).decode()}");
                const bytes = Uint8Array.from(text, (c) => c.charCodeAt());
                const image = await createImageBitmap(new Blob([bytes]));
                const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
                pen.drawImage(image, 0, 0);
                const {{data}} = pen.getImageData(0, 0, image.width, image.height);
                let [marks, clear] = [0, 0];
                for (let i = 0; i < data.length; i += 4) {{
                  marks += data[i + 1] > data[i] + 60 || data[i] > 200;
                  clear += data[i + 3] < 255;
                }}
                return [marks, clear];
            }})()""")
            self.assertTrue(marks > 100 and not clear, card)

    def test_a_tables_text_stays_text_in_the_page_and_in_files(self):
        cells = [HOSTILE, "<img src=x>", *FORMULAS]
        write_table(["id", "=kind", "<b>"], ([f"@{i}", cell, cell] for i, cell in enumerate(cells)))
        Path("e.csv").write_text("pre,post,weight\n@0,@1,1\n")
        Path("m.yaml").write_text(
            "version: 1\nperiod: 1ms\nnodes:\n  net: {op: lif_exp, edges: e.csv, neurons: n.csv,\n"
            "    groups: {-on: {ids: ['@0', '@2']}}, activate: {group: -on, rate: 300}}\n"
        )
        self.open(URL)
        run = self.publish("--backend=cpu")
        self.await_equal(lambda: self.page.texts(".group option")[1:], ["=kind", "<b>"])
        self.await_text(".toolbar .note", "2 of 11")
        self.finish(run)
        self.page.choose(".group", "=kind")
        self.page.type(".search", "@0")
        for selector in ".responders tbody", ".neuron .facts", ".rates .legend":
            self.await_text(selector, HOSTILE)
        self.page.type(".search", "")
        self.await_text(".toolbar .note", "2 of 11")
        made = "document.querySelectorAll('main script, main img, th b').length"
        self.assertEqual(self.page.evaluate(f"[window.ran ?? 0, {made}]"), [0, 0])

        saved = {row["id"]: row["'=kind"] for row in self.table(".responders")}
        safe = ["'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "' =1", "'\t'=1", "a;'=1", *FORMULAS[-2:]]
        self.assertEqual([saved[f"'@{i}"] for i in range(len(cells))], [*cells[:2], *safe])
        for card in ".raster", ".anatomy", ".rates", ".neuron", ".responders":
            table = self.table(card)
            for cell in [*table[0], *(cell for row in table for cell in row.values())]:
                self.assertRegex(cell, r"^(?!\s*[=+@-])|^-[\d.]+$", card)

    def test_it_says_when_the_table_cannot_be_read(self):
        self.start("--backend=cpu")
        Path("n.csv").rename("moved.csv")
        self.open(URL)
        self.call("ctl", "set", f"stream.address={URL}")
        self.await_text(".toolbar .note", "the table's columns are missing")
        self.await_text(".toolbar .note", "n.csv")
        self.await_text(".toolbar .note", "4 of 9,000")


if __name__ == "__main__":
    main()
