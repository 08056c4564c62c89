"""`--autosave`, through kills, full disks and read-only folders."""

import os
import random
import re
import resource
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from running import NEUROTICK, Run, RunningTest

NOBODY = 65534


class AutosaveTest(RunningTest):
    def saved_tick(self, path="c"):
        return int(re.search(r"at tick (\d+),", self.call("inspect", path))[1])

    def test_two_hundred_kills_each_leave_a_checkpoint_that_loads(self):
        self.call("run", "m.yaml", "--ticks", "1", "--save", "c")
        line = [NEUROTICK, "run", "m.yaml", "--load", "c", "--save", "c", "--autosave", "1ms"]
        chance = random.Random(1)
        for _ in range(200):
            before = os.stat("c").st_mtime_ns
            run = Run([*line, "--no-socket"])
            self.addCleanup(run.kill)
            self.wait_for(
                lambda run=run, before=before: (
                    run.process.poll() is not None or os.stat("c").st_mtime_ns != before
                )
            )
            time.sleep(chance.uniform(0, 0.01))
            self.assertIsNone(run.process.poll(), list(run.lines.queue))
            run.kill()
        self.assertGreater(self.saved_tick(), 200)

    @unittest.skipUnless(shutil.which("strace"), "strace is not installed")
    def test_the_file_and_then_its_folder_are_synced_off_the_ticking_thread(self):
        os.mkdir("disk")
        trace = [
            "strace",
            "-f",
            "-y",
            "-o",
            "trace",
            "-e",
            "trace=execve,fsync,rename,renameat,renameat2",
        ]
        line = [
            NEUROTICK,
            "run",
            "m.yaml",
            "--ticks",
            "1000",
            "--save",
            "disk/c",
            "--autosave",
            "20ms",
        ]
        # LeakSanitizer cannot run under ptrace.
        subprocess.run(
            trace + line,
            capture_output=True,
            env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
            check=True,
        )
        calls = Path("trace").read_text().splitlines()
        ticking = calls[0].split()[0]
        beside = "\n".join(call for call in calls if call.split()[0] != ticking)
        self.assertRegex(
            beside, r"fsync\(\d+<\S+/c\.partial>.*\n.*rename.*\n.*fsync\(\d+<\S+/disk>"
        )

    def assert_goes_on(self, run, reason):
        run.expect(f"c: cannot be saved: {reason}")
        stats = self.stats("--socket", "s")
        self.wait_for(lambda: self.stats("--socket", "s")["ticks"] > stats["ticks"] + 20)
        self.assertGreater(stats["save_errors"], 0)

    def test_a_full_disk_is_reported_and_the_old_file_stays(self):
        """A limit on the size of files stands in for the disk's."""
        self.call("run", "m.yaml", "--ticks", "3", "--save", "c")
        run = self.start(
            *["--socket", "s", "--save", "c", "--autosave", "10ms"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        )
        self.assert_goes_on(run, "File too large")
        run.stop()
        self.assertEqual(run.process.wait(), 1)
        self.assertEqual(self.saved_tick(), 3)

    def test_so_is_a_folder_that_turns_read_only(self):
        os.mkdir("disk")
        options = {}
        if os.geteuid() == 0:
            # Root can write anywhere, and nobody else may be able to reach the build.
            options = {"user": NOBODY, "executable": shutil.copy(NEUROTICK, "./program")}
            for path in (".", "disk"):
                os.chown(path, NOBODY, NOBODY)
        run = self.start(*["--socket", "s", "--save", "disk/c", "--autosave", "10ms"], **options)
        self.wait_for(lambda: os.path.exists("disk/c"))
        os.chmod("disk", 0o555)
        self.assert_goes_on(run, "Permission denied")
        tick = self.saved_tick("disk/c")
        os.chmod("disk", 0o755)
        self.wait_for(lambda: self.saved_tick("disk/c") > tick)

    def kept(self):
        return [path.read_bytes() for path in sorted(Path().glob("c.kept-*"))]

    def test_a_run_that_forgot_to_load_keeps_the_old_checkpoint_once(self):
        chance = random.Random(2)
        self.call("run", "m.yaml", "--ticks", str(chance.randrange(1, 50)), "--save", "real")
        trained = Path("real").read_bytes()
        os.rename("real", "c")
        os.symlink("c", "link")
        run = self.start("--save", "link", "--autosave", "2ms")
        run.expect("c held other work, which is kept as")
        self.wait_for(lambda: self.stats()["saves"] > 5)
        run.stop()
        run.process.wait()
        for _ in range(3):
            self.call("run", "m.yaml", "--ticks=9", "--load=c", "--save=link", "--autosave=2ms")
            self.call("run", "m.yaml", "--ticks=9", "--set=weights=c", "--save=c")
        self.assertEqual(self.kept(), [trained])

    def test_a_checkpoint_has_one_run_at_a_time_by_whatever_name(self):
        self.call("run", "m.yaml", "--ticks=1", "--save=c")
        os.symlink("c", "link")
        run = self.start("--load=c", "--save=c")
        for name in ("c", "link", f"{os.getcwd()}/./c"):
            told = self.call("run", "m.yaml", "--ticks=1", "--save", name, status=1)
            self.assertIn("the checkpoint of another run", told)
        self.call("run", "m.yaml", "--ticks=1", "--load=c", "--save=d")
        run.kill()
        self.call("run", "m.yaml", "--ticks=1", "--load=c", "--save=c")

    def test_weights_that_edits_lose_are_saved_first_and_kept(self):
        run = self.start("--save=c", "--autosave=1000s")
        answer = self.call("ctl", "set", "nodes.core.units=5")
        tick = re.search(r"before the edit, saved \S+ at tick (\d+)", answer)[1]
        self.call("ctl", "set", "nodes.core.units=6")
        for rate in (0.1, 0.2, 0.3):
            self.call("ctl", "set", f"learn.learning_rate={rate}")
            self.call("ctl", "save")
        run.stop()
        self.assertEqual((len(self.kept()), self.saved_tick("c.kept-1")), (2, int(tick)))
        self.call("run", "m.yaml", "--ticks=1", "--load=c.kept-1")


if __name__ == "__main__":
    unittest.main()
