"""`--watch`, SIGHUP and `neurotick ctl`, as a user would use them."""

import csv
import os
import random
import signal
import socket
import stat
import time
import unittest
from pathlib import Path

from running import CONTROL, RunningTest

NETWORK = "version: 1\nperiod: 1ms\nnodes: {net: {op: lif, edges: %s}}\n"


def ring(neurons):
    return "pre,post,weight\n" + "".join(f"{i},{(i + 1) % neurons},1\n" for i in range(neurons))


class CtlTest(RunningTest):
    def test_the_watch_reports_each_edit_and_a_bad_one_by_its_line(self):
        run = self.start("--watch")
        Path("m.yaml").write_text(CONTROL + "  learning_rate: 0.01\n")
        run.expect("learn.learning_rate: 0.001 -> 0.01")
        Path("m.yaml").write_text(CONTROL.replace("units: 128", "units: many"))
        run.expect("m.yaml:10:41: 'units' must be a whole number")
        run.expect("the model goes on as it was")
        Path("m.yaml").write_text(CONTROL.replace("7", "3"))
        run.expect("started fresh: head")
        result = run.stop()
        self.assertEqual((result["reloads"], result["reload_errors"]), (2, 1))
        self.assertGreater(result["boundary_us"]["max"], 0)

    def test_sighup_reloads_and_a_recording_keeps_its_columns(self):
        run = self.start("--output", "out.csv")
        Path("m.yaml").write_text(CONTROL.replace("7", "3"))
        run.process.send_signal(signal.SIGHUP)
        run.expect("output 'torque' is in use, and this edit would change its size from 7 to 3")
        Path("m.yaml").write_text(CONTROL.replace("outputs:", "outputs:\n  state: core"))
        run.process.send_signal(signal.SIGHUP)
        run.expect("outputs.state: added")
        ticks = self.stats()["ticks"]
        self.wait_for(lambda: self.stats()["ticks"] > ticks + 5)
        ticks = run.stop()["ticks"]
        self.assertEqual(run.process.wait(), 0)
        with open("out.csv", newline="") as file:
            self.assertEqual([len(row) for row in csv.reader(file)], [8] * (ticks + 1))

    def test_the_watch_waits_for_files_that_an_edit_lacks(self):
        Path("old.csv").write_text(ring(2))
        Path("m.yaml").write_text(NETWORK % "old.csv")
        run = self.start("--watch", "--data", "data")
        Path("m.yaml").write_text(NETWORK % "late/e.csv, neurons: n.csv")
        run.expect("cannot find")
        self.call("ctl", "set", "nodes.net.threshold=2")
        os.makedirs("data/late")
        Path("data/late/e.csv").write_text("pre,post,weight\n0,1,oops\n")
        Path("n.csv").write_text("id\n0\n1\n2\n")
        run.expect("oops")
        Path("data/late/e.csv").write_text(ring(3))
        run.expect("nodes.net.edges: old.csv -> late/e.csv")

    def test_the_watch_never_takes_half_of_a_file_that_is_being_copied(self):
        Path("old.csv").write_text(ring(2))
        Path("m.yaml").write_text(NETWORK % "old.csv")
        run = self.start("--watch")
        chance = random.Random(1)
        for round in range(2):
            lines = ring(chance.randrange(10, 99)).splitlines(keepends=True)
            cut = chance.randrange(2, len(lines))
            with open(f"{round}.csv", "w") as copy:
                copy.writelines(lines[:cut])
                copy.flush()
                time.sleep(0.1)
                Path("m.yaml").write_text(NETWORK % f"{round}.csv")
                time.sleep(0.7)
                self.assertEqual(self.stats()["reloads"], round)
                copy.writelines(lines[cut:])
            run.expect(f"-> {round}.csv")
        result = run.stop()
        self.assertEqual((result["reloads"], result["reload_errors"]), (2, 0))

    def test_the_watch_waits_for_weights_that_are_cut_short(self):
        self.call("run", "m.yaml", "--ticks=1", "--save=whole")
        whole = Path("whole").read_bytes()
        run = self.start("--watch")
        Path("w").write_bytes(whole[: random.Random(2).randrange(len(whole))])
        Path("m.yaml").write_text(CONTROL + "weights: w\n")
        run.expect("cut short")
        Path("w").write_bytes(whole)
        run.expect("weights: null -> w")

    def test_clients_that_connect_and_say_nothing_lock_nobody_out(self):
        self.start("--socket", "s", "--save", "c")
        for _ in range(200):
            idle = socket.socket(socket.AF_UNIX)
            self.addCleanup(idle.close)
            idle.connect("s")
        self.assertIn("saved", self.call("ctl", "save", "--socket", "s", "--timeout", "10s"))

    def test_each_request(self):
        run = self.start("--save", "c", "--set", "learn.learning_rate=0.5")
        self.assertEqual(self.call("ctl", "get", "learn.learning_rate"), "0.5\n")
        self.assertIn("0.5 -> 0.25", self.call("ctl", "set", "learn.learning_rate=0.25"))
        self.assertIn("nothing changed", self.call("ctl", "reload"))
        self.assertIn("0.25 -> 0.5", self.call("ctl", "revert"))
        self.assertIn("0.5 -> 0.001", self.call("ctl", "unset", "learn.learning_rate"))
        self.assertIn(
            "did you mean 'units'", self.call("ctl", "set", "nodes.core.unit=1", status=1)
        )
        self.assertIn("learning is off", self.call("ctl", "freeze"))
        frozen = self.stats()
        self.wait_for(lambda: self.stats()["ticks"] > frozen["ticks"] + 5)
        self.assertEqual(self.stats()["updates"], frozen["updates"])
        self.call("ctl", "unfreeze")
        self.wait_for(lambda: self.stats()["updates"] > frozen["updates"])
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        self.call("ctl", "save", "here")
        self.call("ctl", "save")
        self.assertIn("checksum is right", self.call("inspect", "here"))
        self.assertIn("checksum is right", self.call("inspect", "../c"))
        self.assertEqual(self.stats()["loss"]["learn"]["mean"], None)
        self.assertEqual(run.stop()["reloads"], 4)
        run.process.wait()
        self.assertEqual(os.listdir("../neurotick"), [])

    def test_wrong_calls(self):
        for line in ("ctl", "ctl sett", "ctl set", "ctl revert now", "ctl stats 1", "ctl get a b"):
            self.call(*line.split(), status=2)
        self.assertIn("needs --save", self.call("run", "m.yaml", "--autosave", "1s", status=2))
        self.assertIn("no model is running", self.call("ctl", "stats", status=1))

    def test_several_runs_are_listed_and_a_killed_one_is_forgotten(self):
        first, second = self.start(), self.start()
        self.assertIn(f"{second.process.pid}-m.ctl", self.call("ctl", "stats", status=1))
        first.kill()
        self.stats()
        self.assertEqual(os.listdir("neurotick"), [f"{second.process.pid}-m.ctl"])

    def test_the_socket_is_private_and_takes_the_place_of_no_file(self):
        self.start("--socket", "s").kill()
        self.assertEqual(stat.S_IMODE(os.stat("s").st_mode), 0o600)
        self.start("--socket", "ipc://s")
        self.assertIn("it is in use", self.call("run", "m.yaml", "--socket", "s", status=1))
        self.assertIn("not a socket", self.call("run", "m.yaml", "--socket", "m.yaml", status=1))
        self.assertEqual(Path("m.yaml").read_text(), CONTROL)
        os.mkdir("neurotick")
        os.chmod("neurotick", 0o755)
        self.assertIn("only you can open", self.call("ctl", "stats", status=1))
        self.call("run", "m.yaml", "--ticks", "1")

    def test_no_client_can_harm_the_run(self):
        run = self.start()
        (path,) = Path("neurotick").iterdir()
        for sent in (b"", b"\x00SP\x00\x000\x00\x00", b"set\n\xff\xfe=[", b"get\n", b"x" * 2**21):
            for listens in (True, False):
                with socket.socket(socket.AF_UNIX) as client:
                    client.connect(str(path))
                    try:
                        client.sendall(sent)
                        client.shutdown(socket.SHUT_WR)
                        self.assertRegex(client.recv(6) if listens else b"ok", b"^(ok|error)")
                    except ConnectionError:
                        self.assertGreater(len(sent), 2**20)
        with socket.socket(socket.AF_UNIX) as stalled:
            stalled.connect(str(path))
            self.assertEqual(self.stats()["reloads"], 0)
        run.stop()
        self.assertEqual(run.process.wait(), 0)


if __name__ == "__main__":
    unittest.main()
