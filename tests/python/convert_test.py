"""`neurotick convert`, and the runs that its tables give."""

import gzip
import os
import pty
import resource
import sys
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from log_files import ARM_COLUMNS, EPOCH, MS, LogTest, arm, call, convert, play, write_bag

import neurotick
from neurotick.logs import progress

SMALL = "time,x\n0.0,1\n0.002,2\n"


def small(**columns):
    pq.write_table(pa.table({"time_ms": [0, 2], **(columns or {"x": [1, 2]})}), "a.parquet")
    return "a.parquet", "--period", "2ms", "--output"


class ConvertTest(LogTest):
    def fails(self, pattern, *words, status=1, **options):
        done = convert(*words, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertRegex(done.stderr, f"^neurotick: .*{pattern}.*\n$")

    def test_a_bag_and_a_parquet_file_give_the_run_of_their_clean_csv(self):
        messages, clean = arm(1000)
        clean.to_csv("clean.csv", index=False)
        right = play("clean.csv", ARM_COLUMNS)
        outputs = np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1)[:, 1:]
        self.assertEqual(len(np.unique(outputs, axis=0)), 1000)
        jitter = np.random.default_rng(0).integers(-MS // 3, MS // 3, 1000)
        dates = pd.to_datetime(EPOCH + 2 * MS * np.arange(1000) + jitter)
        clean.assign(time=dates).to_parquet("arm.parquet")
        bags = write_bag("mcap", messages), write_bag("sql", messages, "SQLITE3")
        for path in *bags, write_bag("arm.bag", messages), "arm.parquet":
            with self.subTest(path):
                done = convert(path, "--model", "model.yaml", "--output", f"{path}.csv")
                self.assertRegex(done.stderr, r"^neurotick: wrote 1,000 rows .* every 2 ms.*\n$")
                self.assertEqual(play(f"{path}.csv", ARM_COLUMNS), right)
                frame = self.read(path)
                self.assert_same(np.genfromtxt(f"{path}.csv", delimiter=",")[1:], frame)
                with neurotick.Engine("model.yaml") as engine:
                    self.assert_same(engine.run(frame)["y"], outputs)

    def test_a_parquet_file_at_another_rate_gives_the_run_of_its_csv(self):
        random = np.random.default_rng(1)
        for step_us in 1000, 1700, 1990, 3334, 10000:
            with self.subTest(step_us):
                table = pd.DataFrame({"t_us": step_us * np.arange(201), "a": random.random(201)})
                table.to_csv("a.csv", index=False)
                table.to_parquet("a.parquet")
                convert("a.parquet", "--period", "500Hz", "--output", f"{step_us}.csv")
                self.assertEqual(play(f"{step_us}.csv", ["a"]), play("a.csv", ["a"]))

    def test_so_does_one_at_the_period_with_gaps(self):
        rows = np.arange(300)
        stamps = 1985 * (rows + (rows > 99) + 40 * (rows > 199))
        table = pd.DataFrame({"t_us": stamps, "a": np.sin(rows)})
        table.to_csv("a.csv", index=False)
        table.to_parquet("a.parquet")
        done = convert("a.parquet", "--period", "500Hz", "--output", "b.csv")
        self.assertIn("wrote 300 rows", done.stderr)
        self.assertEqual(play("b.csv", ["a"]), play("a.csv", ["a"]))

    def test_a_model_gives_its_period_while_it_runs(self):
        model = neurotick.CONFIGS / "network.yaml"
        Path("m.yaml").write_text(
            f"{model.read_text()}\nstream: {{address: ipc://{Path.cwd()}/s}}\n"
        )
        with neurotick.Engine("m.yaml") as engine:
            done = convert(small()[0], "--model", "m.yaml", "--output", "-")
            self.assertIn(f"\n{engine.period},", done.stdout, done.stderr)
            self.assertTrue(Path("s").is_socket())

    def test_cells_and_names(self):
        columns = {
            "=SUM(A1)": [0.1 + 0.2, 5e-324],
            'a,"b"': [np.nan, None],
            "-1": [2**63 - 1, None],
            "f32": pa.array([0.1, -np.inf], pa.float32()),
        }
        self.assertEqual(
            convert(*small(**columns), "-").stdout,
            'time,"\'=SUM(A1)","a,""b""",-1,f32\n'
            "0.0,0.30000000000000004,nan,9223372036854775807,0.10000000149011612\n"
            "0.002,5e-324,,,-inf\n",
        )
        self.read("a.parquet", says=r'readings of NaN.*a,"b" \(1\)')
        convert(*small(x=[1, 2], y=[3, 4]), "a.csv.gz", "--columns", "x,time")
        self.assertEqual(gzip.decompress(Path("a.csv.gz").read_bytes()).decode(), SMALL)

    def test_no_file_is_lost(self):
        for number in 1, 2:
            Path("log.csv").write_text(f"time,x\n0,{number}\n")
            self.assertIn(f"kept as log.csv.kept-{number}", convert(*small(), "log.csv").stderr)
            self.assertEqual(Path(f"log.csv.kept-{number}").read_text(), f"time,x\n0,{number}\n")
        self.assertNotIn("kept", convert(*small(), "log.csv").stderr)
        self.assertEqual(Path("log.csv").read_text(), SMALL)
        Path("model.yaml").write_text("version: 1\n")
        os.symlink("a.parquet", "link.csv")
        self.fails("no table", *small(), "model.yaml")
        self.fails("the log itself", *small(), "link.csv")
        self.fails("a folder", *small(), ".")
        self.fails("no folder", *small(), "absent/log.csv")
        self.assertEqual(Path("model.yaml").read_text(), "version: 1\n")

    def test_a_write_that_fails_leaves_all_as_it_was(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

        Path("log.csv").write_text("old\n")
        self.fails("log.csv: File too large", *small(), "log.csv", preexec_fn=limit)
        self.assertEqual(sorted(os.listdir()), ["a.parquet", "log.csv"])
        self.assertEqual(Path("log.csv").read_text(), "old\n")

    def test_errors_are_one_line_that_names_the_flag(self):
        self.fails("b.bag: No such file", "b.bag", *small()[1:], "o.csv")
        self.fails("like 2ms", *small(), "o.csv", "--period", "2", status=2)
        self.fails("--stamps is not for Parquet", *small(), "o.csv", "--stamps", "header", status=2)
        self.fails("between --start and --end", *small(), "o.csv", "--start", "5s")
        self.assertEqual(os.listdir(), ["a.parquet"])

    def test_the_package_needs_no_extra_and_names_the_one_that_is_missing(self):
        script = (
            "import sys\n"
            "sys.modules |= dict.fromkeys(['pandas', 'pyarrow', 'rosbags', 'pyulog', 'mcap'])\n"
            "from neurotick.__main__ import main; main()"
        )
        for extra, start in ("ros", b"#ROSBAG V2.0\n"), ("ulog", b"ULog"), ("parquet", b"PAR1"):
            Path("log").write_bytes(start)
            done = call(sys.executable, "-Bc", script, "convert", "log", *small()[1:], "o.csv")
            self.assertRegex(done.stderr, rf'^neurotick: log: .*install "neurotick\[{extra}\]"\n$')

    def test_progress_shows_on_a_terminal_and_is_cleared(self):
        write_bag("bag", arm(50)[0])
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        with (
            open(terminal, "w") as stderr,
            mock.patch("sys.stderr", stderr),
            mock.patch.object(progress, "QUIET_S", 0),
        ):
            self.read("bag")
            stderr.write("end\n")
            stderr.flush()
            shown = b""
            while b"end" not in shown:
                shown += os.read(screen, 4096)
        self.assertRegex(shown, rb"(?s)^\rreading bag: \d+%.*\r\x1b\[Kend")


if __name__ == "__main__":
    unittest.main()
