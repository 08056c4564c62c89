"""What the tests of the viewer's page share: a browser, and ways to read what it shows."""

import csv
import io
import json
import sys
import tempfile
import time
import unittest
from pathlib import Path

from browser import CHROMIUM, Browser
from streaming import StreamingTest

RASTER = ".raster canvas"
HOSTILE = "<script>window.ran = 1</script>"


class ViewingTest(StreamingTest):
    @classmethod
    def setUpClass(cls):
        cls.page = Browser()
        cls.addClassCleanup(cls.page.close)

    def tearDown(self):
        self.page.call("Page.navigate", url="about:blank")
        errors, self.page.errors = self.page.errors, []
        self.assertEqual(errors, [])

    def wait_for(self, condition):
        """Each look takes the page's own time, so there is a rest after it."""
        super().wait_for(lambda: condition() or time.sleep(0.02))

    def open(self, *words):
        viewer, port = self.view(*words)
        self.page.call("Page.navigate", url=f"http://127.0.0.1:{port}/")
        self.wait_for(lambda: self.page.text("#span"))
        return viewer, port

    def await_text(self, selector, part):
        def has_it():
            self.page.reveal(selector)
            return part in self.page.text(selector)

        try:
            self.wait_for(has_it)
        except AssertionError:
            self.assertIn(part, self.page.text(selector))

    def await_tick(self, tick):
        self.wait_for(lambda: self.page.number("#tick") >= tick)

    def dots(self, selector=RASTER, hue="g > r + 80 && g > b", left=114, solid=200):
        """Where the solid pixels of a hue are, right of the labels."""
        self.page.reveal(selector)
        return self.page.evaluate(f"""(() => {{
            const canvas = document.querySelector({selector!r});
            const {{ width, height }} = canvas;
            const pen = canvas.getContext("2d");
            const pixels = pen.getImageData({left}, 0, width - {left}, height).data;
            const dots = [];
            for (let i = 0; i < pixels.length; i += 4) {{
              const [r, g, b, a] = pixels.subarray(i, i + 4);
              if (a > {solid} && {hue}) dots.push(i);
            }}
            return dots;
        }})()""")

    def await_equal(self, read, expected):
        try:
            self.wait_for(lambda: read() == expected)
        except AssertionError:
            self.assertEqual(read(), expected)

    def finish(self, run):
        """Ends a run, and returns its result once the page has all of it."""
        result = run.stop()
        self.await_tick(result["ticks"] - 1)
        self.await_text("#status", "not streaming")
        return result

    def download(self, button):
        """The name and the bytes of the file that a button saves."""
        folder = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.page.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.page.click(button)

        def whole():
            files = list(folder.iterdir())
            return (
                len(files) == 1 and files[0].suffix in (".csv", ".png") and files[0].stat().st_size
            )

        self.wait_for(whole)
        (file,) = folder.iterdir()
        return file.name, file.read_bytes()

    def table(self, card):
        """The rows of a card's CSV, as dictionaries."""
        text = self.download(f"{card} .csv")[1].decode()
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def point_until(self, selector, part, places):
        """Moves the pointer over the places, until its text has `part`. Returns that text."""
        for place in places:
            self.page.mouse(["Moved"], selector, *place)
            self.page.await_drawing()
            if self.page.evaluate("!tip.hidden") and part in (text := self.page.text("#tip")):
                return text
        self.fail(f"nothing tells of {part!r}")

    def note_canvas_texts(self):
        """From now on, `canvas_texts` gives what is written on canvases."""
        self.page.evaluate("""{
            const pens = CanvasRenderingContext2D.prototype, write = pens.fillText;
            pens.fillText = function(text, x, y, ...more) {
              (this.canvas.written ??= []).push([text, x, y, this.fillStyle]);
              write.call(this, text, x, y, ...more);
            };
            const clear = pens.clearRect;
            pens.clearRect = function(...box) {
              this.canvas.written = [];
              clear.apply(this, box);
            };
        }""")

    def canvas_texts(self, selector):
        """Those of its latest drawing, each with its x, y and colour."""
        self.page.reveal(selector)
        return self.page.evaluate(f"document.querySelector({json.dumps(selector)})?.written ?? []")


def main():
    if not CHROMIUM:
        print("Chromium is not installed")
        sys.exit(77)
    unittest.main()
