"""Runs that end early, and what a forked child may do."""

import gc
import os
import resource
import signal
import subprocess
import sys
import threading
import time
import unittest
import warnings
from pathlib import Path

import numpy as np
from support import FolderTest

import neurotick
from neurotick import Engine, Subscriber

MODEL = {
    "version": 1,
    "period": "1ms",
    "inputs": {"x": 2, "label": {"size": 2, "kind": "target"}},
    "nodes": {
        "net": {"op": "lif", "generate": {"neurons": 50}, "baseline_max": 0.2, "synapse_scale": 0},
        "head": {"op": "dense", "from": "x", "units": 2},
    },
    "outputs": {"y": "head"},
    "learn": {"output": "head", "target": "label"},
}
BUSY = MODEL | {"stream": {}, "learn": MODEL["learn"] | {"every": "4ms", "delay": "4ms"}}
X = np.random.default_rng(0).standard_normal((600_000, 2)).astype(np.float32)
PATIENCE = 60
warnings.filterwarnings("ignore", "This process .* is multi-threaded")


class EarlyEndTest(FolderTest):
    def cut_short(self, kind, ticks, **options):
        """Raises `kind` from a signal handler once a subscriber has seen so many ticks."""

        def handle(*_):
            raise kind

        def interrupt():
            while reader.next().tick < ticks:
                pass
            os.kill(os.getpid(), signal.SIGUSR1)

        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, handle))
        with (
            Engine(MODEL | {"stream": {}}) as engine,
            Subscriber(engine.stream_address, "output") as reader,
        ):
            engine.run(ticks=3)
            self.assertIsNone(engine.partial_recording)
            thread = threading.Thread(target=interrupt)
            thread.start()
            with self.assertRaises(kind) as caught:
                engine.run({"x": X, "label": -X}, **options)
            thread.join()
            self.assertEqual(caught.exception.recording.ticks, range(3, engine.tick))
        self.assertIs(caught.exception.recording, engine.partial_recording)
        return engine.partial_recording

    def test_each_exception_carries_the_rows_of_an_unbroken_run(self):
        random = np.random.default_rng(1)
        for kind in (KeyboardInterrupt, SystemExit, TimeoutError):
            kept = self.cut_short(kind, random.integers(5, 100), real_time=True)
            rows = len(kept.ticks)
            whole = Engine(MODEL)
            whole.run(ticks=3)
            right = whole.run({"x": X[:rows], "label": -X[:rows]})
            self.assertTrue(0 < rows < len(X))
            np.testing.assert_array_equal(kept["y"], right["y"])
            np.testing.assert_array_equal(kept.spikes["net"], right.spikes["net"])
            np.testing.assert_array_equal(kept.losses["learn"], right.losses["learn"])

    def test_so_does_a_failure_of_the_run_itself(self):
        storm = {"op": "lif", "generate": {"neurons": 20_000, "degree": 0}, "threshold": 0}
        model = MODEL | {"backend": "cpu", "nodes": MODEL["nodes"] | {"net": storm}}

        def run_out_of_memory():
            engine = Engine(model)
            right = Engine(model).run(X[:50_000], spikes=False)["y"]
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            resource.setrlimit(
                resource.RLIMIT_AS, (pages * resource.getpagesize() + (200 << 20),) * 2
            )
            with self.assertRaises(neurotick.OutOfMemoryError) as caught:
                engine.run(X[:50_000])
            kept = caught.exception.recording["y"]
            self.assertGreater(len(kept), 100)
            np.testing.assert_array_equal(kept, right[: len(kept)])

        self.assertEqual(in_child(run_out_of_memory), 0)


def in_child(work):
    """The exit status of a fork that does the work, or that a signal ends if it hangs."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    signal.alarm(PATIENCE)
    try:
        work()
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


class ForkTest(FolderTest):
    def assert_streams(self, engine, reader):
        first, end = engine.tick, time.monotonic() + PATIENCE
        while not ((record := reader.next(0.01)) and record.tick >= first):
            self.assertLess(time.monotonic(), end)
            engine.step()

    def test_a_child_is_refused_what_it_inherited_and_harms_none_of_it(self):
        held = {"engine": Engine(BUSY, threads=2)}
        address = held["engine"].stream_address
        held["reader"] = Subscriber(address, "output")
        self.assert_streams(**held)
        calls = [
            lambda: held["engine"].step(),
            lambda: held["engine"].run(X[:9]),
            lambda: held["engine"].save("child.safetensors"),
            lambda: held["engine"].reload(MODEL),
            lambda: held["engine"]["head.weight"],
            lambda: held["engine"].stats(),
            lambda: held["reader"].next(),
            lambda: held["reader"].lost_messages,
            lambda: Subscriber(address),
        ]

        def meddle(closes):
            for index in np.random.default_rng(closes).permutation(len(calls)):
                with self.assertRaisesRegex(neurotick.Error, "forked"):
                    calls[index]()
            self.assertEqual(len(Engine(BUSY).run(X[:20])["y"]), 20)
            for handle in held.values() if closes else ():
                handle.close()
            held.clear()
            gc.collect()

        for closes in (0, 1):
            with held["reader"]._lock:
                self.assertEqual(in_child(lambda closes=closes: meddle(closes)), 0)
            self.assert_streams(**held)
        with Subscriber(address, "output") as newcomer:
            self.assert_streams(held["engine"], newcomer)
        self.assertFalse(Path("child.safetensors").exists())
        for handle in held.values():
            handle.close()

    def test_a_child_subscribes_if_its_parent_no_longer_does(self):
        parent = Engine(BUSY)
        Subscriber(parent.stream_address).close()

        def stream():
            with Engine(BUSY) as engine, Subscriber(engine.stream_address, "output") as reader:
                self.assert_streams(engine, reader)

        self.assertEqual(in_child(stream), 0)
        with parent, Subscriber(parent.stream_address, "output") as reader:
            self.assert_streams(parent, reader)

    def test_a_child_that_exits_through_the_interpreter_leaves_the_socket(self):
        script = (
            f"import os, sys, neurotick\nengine = neurotick.Engine({BUSY})\n"
            "if not os.fork(): sys.exit()\n"
            "print(os.wait()[1], os.path.exists(engine.stream_address.removeprefix('ipc://')))"
        )
        line = [sys.executable, "-B", "-c", script]
        self.assertEqual(subprocess.check_output(line, text=True, timeout=PATIENCE), "0 True\n")


if __name__ == "__main__":
    unittest.main()
