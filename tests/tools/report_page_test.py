"""The report's page, in a real browser."""

import math
import sys
import time
import unittest
from pathlib import Path

from browser import CHROMIUM, Browser
from running import PATIENCE
from starting import ODD_NAMES, StartingTest, quoted

# For each canvas, how many pixels have the strong colours of data, and not the grey of its axes.
INKED = """[...document.querySelectorAll('canvas')].map(canvas => {
  const {data} = canvas.getContext('2d').getImageData(60, 0, canvas.width - 60, canvas.height - 24);
  return data.filter((green, i) => i % 4 === 1 && green < 120 && data[i + 2] > 100).length;
})"""


class PageTest(StartingTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def wait_for(self, code):
        deadline = time.monotonic() + PATIENCE
        while not self.browser.evaluate(code):
            self.assertLess(time.monotonic(), deadline, code)
            time.sleep(0.02)

    def show(self):
        address = Path("report.html").resolve().as_uri()
        self.browser.call("Page.navigate", url=address)
        self.wait_for(f"location.href === {address!r} && document.readyState === 'complete'")

    def texts(self, selector):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)"
        )

    def assert_drawn_and_harmless(self):
        self.wait_for(f"{INKED}.length > 2 && {INKED}.every(count => count > 0)")
        self.assertIsNone(self.browser.evaluate("window.owned ?? document.querySelector('img')"))
        self.assertEqual(self.browser.evaluate("performance.getEntriesByType('resource')"), [])
        self.assertEqual(self.browser.errors, [])

    def test_a_forecast(self):
        name, file = ODD_NAMES[6], "<img src=x onerror=window.owned=1>.csv"
        values = ("inf" if row == 700 else math.sin(row / 9) for row in range(1500))
        Path(file).write_text("".join(f"{line}\n" for line in (quoted(name), *values)))
        self.init(file)
        self.run_suggested()
        self.show()
        self.assertEqual(self.texts("h1"), [f"model.yaml on {file}"])
        self.assertEqual(
            self.texts("h2"),
            ["Predictions", "Outputs", "Losses", "Latency", "Guards", "Figures and troubles"],
        )
        self.assertEqual(self.texts("h3"), [f"{name}, 10 ms ahead, by model"])
        self.assertIn(f"for {name}: rms error", self.browser.text("pre"))
        self.assertIn("An input was replaced: 1 of 1,500 ticks", self.texts("#guards b"))
        self.assert_drawn_and_harmless()
        self.browser.click("#span")
        self.assertEqual(self.texts("#span"), ["Show the whole run"])
        self.wait_for(f"{INKED}[0] > 0")
        self.browser.mouse(["Moved"], "canvas")
        self.wait_for("document.querySelector('output').value")
        seconds, _, truth = self.browser.text("output").split(",")[0].partition(" s: truth ")
        self.assertAlmostEqual(float(truth), math.sin(1000 * float(seconds) / 9), 3)

    def test_only_a_run_that_learns_counts_the_ticks_not_learned_from(self):
        Path("log.csv").write_text("y\n" + "".join(f"{math.sin(row / 9)}\n" for row in range(300)))
        self.init("log.csv")
        for more in ("", "--no-learning"):
            self.run_suggested(more)
            self.show()
            self.assertEqual("Learning was off" in "".join(self.texts("p")), bool(more))
            self.assertEqual("ticks not learned from" in self.texts(".figures span"), not more)

    def test_a_network(self):
        names = [quoted(name) for name in ODD_NAMES]
        Path("e.csv").write_text("pre,post\n" + "".join(f"first,{name}\n" for name in names))
        Path("neurons.csv").write_text(
            f"id,{names[6]}\nfirst,x\n" + "".join(f"{name},{name}\n" for name in names)
        )
        self.init("e.csv")
        self.run_suggested()
        self.show()
        self.assert_drawn_and_harmless()
        ids = ".responders td:first-child"
        self.assertEqual(self.texts(ids)[0], "first")
        self.assertEqual(self.texts(".responders th")[-1], ODD_NAMES[6])
        self.browser.evaluate(
            "{ const s = document.querySelector('select');"
            "s.value = 'Not in stimulated'; s.dispatchEvent(new Event('change')); }"
        )
        self.assertCountEqual(self.texts(ids), ODD_NAMES)
        self.browser.evaluate("document.querySelector('input').focus()")
        self.browser.call("Input.insertText", text="STAR")
        self.assertEqual(self.texts(ids), ["*star"])

    def test_a_run_of_no_tick_or_one(self):
        Path("log.csv").write_text("x\n1\n2\n4\n")
        self.init("log.csv")
        for ticks in "0", "1":
            self.browser.call("Page.navigate", url="about:blank")
            self.wait_for("location.href === 'about:blank'")
            self.run_suggested(f"--ticks {ticks}")
            self.show()
            self.assertEqual(self.browser.text(".figures b"), ticks)
            self.assertEqual(self.browser.errors, [])


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit(77)
    unittest.main()
