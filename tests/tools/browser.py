"""A headless Chromium, driven over its DevTools pipe."""

import json
import os
import select
import shutil
import signal
import subprocess
import tempfile

from running import PATIENCE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Browser:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        its_input, self.requests = os.pipe()
        self.answers, its_output = os.pipe()
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            "--remote-debugging-pipe",
            f"--user-data-dir={self.profile.name}",
        ]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *flags],
            stdin=its_input,
            stdout=its_output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        os.close(its_input)
        os.close(its_output)
        self.unread = b""
        self.calls = 0
        self.session = {}
        self.errors = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Runtime", "Log":
            self.call(f"{domain}.enable")
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=1500,
            height=1100,
            deviceScaleFactor=1,
            mobile=False,
        )

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.requests)
        os.close(self.answers)
        self.profile.cleanup()

    def read(self):
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], PATIENCE)[0], "Chromium does not answer"
            more = os.read(self.answers, 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **parameters):
        """Meanwhile, `errors` gets what the page throws, and what its policy blocks."""
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.requests, json.dumps(request).encode() + b"\0")
        while (message := self.read()).get("id") != self.calls:
            blocked = message.get("params", {}).get("entry", {}).get("source") == "security"
            if blocked or message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, code):
        answer = self.call(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r})?.textContent ?? ''")

    def texts(self, selector):
        every = f"[...document.querySelectorAll({selector!r})]"
        return self.evaluate(f"{every}.map((found) => found.textContent)")

    def reveal(self, selector):
        """Scrolls to it, if it is there and out of view. Only what is in view is drawn."""
        self.evaluate(f"""{{
            const found = document.querySelector({selector!r});
            const box = found?.getBoundingClientRect();
            const fixed = found?.closest("header, #banner, #tip") || found?.matches("main");
            if (box && !fixed && (box.top < 80 || box.bottom > innerHeight))
              found.scrollIntoView({{block: "center"}});
        }}""")

    def await_drawing(self):
        """The page draws at the next frame after a change."""
        self.evaluate("""new Promise((done) => {
            dispatchEvent(new Event("change"));
            requestAnimationFrame(() => requestAnimationFrame(done));
        })""")

    def cpu_seconds(self):
        """Of the page's thread, once Performance is enabled."""
        metrics = self.call("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    def choose(self, selector, text):
        chosen = self.evaluate(f"""{{
            const menu = document.querySelector({selector!r});
            menu.selectedIndex = [...menu.options].findIndex((option) => option.text === {text!r});
            menu.dispatchEvent(new Event("change", {{bubbles: true}}));
            menu.selectedIndex;
        }}""")
        assert chosen >= 0, f"{selector} has no {text}"

    def type(self, selector, text):
        """In place of what is there."""
        self.click(selector)
        self.evaluate(f"document.querySelector({selector!r}).select()")
        for key in text or " ":
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key)

    def number(self, selector):
        """NaN while it shows none."""
        text = self.text(selector).replace(",", "")
        return float(text if text[-1:].isdigit() else "nan")

    def mouse(self, kinds, selector, across=0.5, down=0.5, **more):
        self.reveal(selector)
        box = self.evaluate(
            f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()"
        )
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        for kind in kinds:
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def click(self, selector, *place):
        self.mouse(["Pressed", "Released"], selector, *place, button="left", clickCount=1)
