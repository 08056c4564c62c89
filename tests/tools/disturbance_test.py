"""Recordings, terminals and signals: none destroys a file, or disturbs the loop."""

import fcntl
import json
import os
import random
import re
import resource
import signal
import subprocess
import termios
import time
import unittest
from pathlib import Path

from running import NEUROTICK, PATIENCE, RunningTest, rows

MODEL = """version: 1
period: 1ms
inputs: {x: 1}
nodes:
  gain: {op: scale, from: x, offset: 1}
  wide: {op: dense, from: gain, units: 100}
  net: {op: lif, generate: {neurons: 20}, threshold: 0}
outputs: {y: gain, wide: wide}
"""
FLAGS = ("--output", "--spikes", "--rates")


def full_pipe():
    """Both ends of one that has no room left."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    return reader, writer


class DisturbanceTest(RunningTest):
    def setUp(self):
        super().setUp()
        Path("m.yaml").write_text(MODEL)

    def launch(self, *words, **options):
        """Returns once it ticks."""
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen([NEUROTICK, "run", "m.yaml", *words], **quiet | options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        line = [NEUROTICK, "ctl", "stats"]
        self.wait_for(lambda: subprocess.run(line, capture_output=True).returncode == 0)
        self.wait_for(lambda: self.stats()["ticks"])
        return process

    def assert_ticks_on(self, count):
        ticks = self.stats()["ticks"]
        self.wait_for(lambda: self.stats()["ticks"] > ticks + count)

    def saved_tick(self, path="c"):
        return int(re.search(r"at tick (\d+),", self.call("inspect", path))[1])

    def test_a_recording_takes_the_place_of_no_other_kind_of_file(self):
        self.call("run", "m.yaml", "--ticks=3", "--save=c")
        chance = random.Random(1)
        Path("noise.bin").write_bytes(chance.randbytes(chance.randrange(1, 9999)))
        Path("other.yaml").write_text(MODEL)
        os.symlink("c", "link.csv")
        for name in ("c", "noise.bin", "other.yaml", "link.csv"):
            before = Path(name).read_bytes()
            for flag in FLAGS:
                told = self.call("run", "m.yaml", "--ticks=3", flag, name, status=1)
                self.assertIn(f"{name}: that file is no recording", told)
            self.assertEqual(Path(name).read_bytes(), before)

    def test_another_table_is_kept_and_a_recording_like_it_is_replaced(self):
        chance = random.Random(2)
        for flag in FLAGS:
            name = f"{flag[2:]}.csv"
            log = "tick,x\n" + "".join(f"{i},{chance.random()}\n" for i in range(99))
            Path(name).write_text(log)
            for ticks in chance.sample(range(1, 50), 3):
                self.call("run", "m.yaml", "--free-run", f"--ticks={ticks}", flag, name)
            self.assertEqual([path.read_text() for path in Path().glob(f"{name}.*")], [log])
            self.assertNotEqual(Path(name).read_text(), log)

    def test_a_second_run_cannot_record_to_the_same_file(self):
        self.launch("--output=o.csv")
        self.assertIn("another run", self.call("run", "m.yaml", "--output=o.csv", status=1))

    def test_a_redirected_stdout_is_added_to(self):
        Path("all").write_text("earlier\n")
        with open("all", "a") as file:
            line = [NEUROTICK, "run", "m.yaml", "--ticks=2", "--output=/dev/stdout"]
            subprocess.run(line, stdout=file, stderr=subprocess.DEVNULL, check=True)
        starts = [row.split(",")[0] for row in Path("all").read_text().splitlines()]
        self.assertEqual(starts, ["earlier", "tick", "0", "1"])

    def test_a_recording_that_runs_out_of_room_keeps_whole_rows_and_stops_nothing(self):
        chance = random.Random(3)
        for pace in (["--free-run"], [], ["--free-run"]):
            limit = chance.randrange(100_000, 200_000)
            line = ["--ticks=400", "--output=o.csv", "--spikes=s.csv", "--save=c", "--json", *pace]
            done = subprocess.run(
                [NEUROTICK, "run", "m.yaml", *line],
                capture_output=True,
                text=True,
                preexec_fn=lambda most=limit: resource.setrlimit(
                    resource.RLIMIT_FSIZE, (most, most)
                ),
            )
            self.assertIn("o.csv: cannot be written: File too large", done.stderr)
            self.assertEqual((done.returncode, json.loads(done.stdout)["ticks"]), (1, 400))
            self.assertEqual({len(row) for row in rows("o.csv")}, {102})
            self.assertTrue(Path("o.csv").read_text().endswith("\n"))
            self.assertGreater(int(rows("s.csv")[-1][0]), 390)
            self.assertEqual(self.saved_tick(), 400)

    def test_a_pipe_that_closes_or_stalls_does_not_keep_the_checkpoint_from_being_saved(self):
        for closes, pace in ((True, []), (False, []), (False, ["--free-run"])):
            reader, writer = full_pipe()
            process = self.launch("--output=/dev/stdout", "--save=c", *pace, stdout=writer)
            os.close(writer)
            if closes:
                os.close(reader)
            if not pace:
                self.assert_ticks_on(100)
            ticks = self.stats()["ticks"]
            process.terminate()
            self.assertEqual(process.wait(PATIENCE), 1)
            self.assertGreaterEqual(self.saved_tick(), ticks)
            os.remove("c")
            if not closes:
                os.close(reader)

    def test_a_stderr_that_nobody_reads_holds_up_no_edit_and_no_save(self):
        reader, writer = full_pipe()
        self.addCleanup(os.close, reader)
        process = self.launch("--save=c", stderr=writer)
        os.close(writer)
        for threshold in (2, 3):
            self.call("ctl", "set", f"nodes.net.threshold={threshold}")
        ticks = self.stats()["ticks"]
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertGreaterEqual(self.saved_tick(), ticks)

    def test_messages_for_a_closed_stream_do_not_land_in_a_recording(self):
        line = [NEUROTICK, "run", "m.yaml", "--ticks=5", "--output=o.csv", "--publish=ipc://s"]
        subprocess.run(line, preexec_fn=lambda: os.closerange(0, 3), check=True)
        self.assertEqual([row[0] for row in rows("o.csv")], list("01234"))

    def test_a_closed_terminal_applies_no_edit_and_a_later_sighup_does(self):
        """A shell passes the hang-up on, before the terminal has gone or after."""
        for shell in ("none", "before", "after"):
            Path("m.yaml").write_text(MODEL)
            ours, theirs = os.openpty()
            process = self.launch(
                **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
                start_new_session=True,
                preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            )
            os.close(theirs)
            Path("m.yaml").write_text(MODEL.replace("threshold: 0", "threshold: 5"))
            if shell == "before":
                process.send_signal(signal.SIGHUP)
            os.close(ours)
            if shell == "after":
                process.send_signal(signal.SIGHUP)
            self.assert_ticks_on(400)
            self.assertEqual(self.stats()["reloads"], 0, shell)
            if shell == "after":
                self.wait_for(
                    lambda run=process: run.send_signal(signal.SIGHUP) or self.stats()["reloads"]
                )
            process.terminate()
            self.assertEqual(process.wait(PATIENCE), 0)

    def test_sighup_reloads_a_run_whose_terminal_stays(self):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        self.launch(stdin=theirs).send_signal(signal.SIGHUP)
        self.wait_for(lambda: self.stats()["reloads"])

    def test_ctrl_z_is_ignored_and_a_signal_that_comes_twice_counts_once(self):
        process = self.launch("--save=c", preexec_fn=os.setpgrp)
        process.send_signal(signal.SIGTSTP)
        self.assert_ticks_on(50)
        process.terminate()
        time.sleep(0.001)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertGreater(self.saved_tick(), 50)

    def test_a_last_save_that_fails_goes_to_a_temporary_folder(self):
        os.mkdir("disk")
        run = self.start("--save=disk/c", env=os.environ | {"TMPDIR": os.getcwd()})
        os.rmdir("disk")
        ticks = run.stop()["ticks"]
        path = re.search(r"it is saved as (\S+)", run.expect("disk/c: cannot be saved"))[1]
        self.assertEqual((run.process.wait(), self.saved_tick(path)), (1, ticks))


if __name__ == "__main__":
    unittest.main()
