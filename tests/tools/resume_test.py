"""`--save`, `--load` and `inspect`, as a user would run them."""

import csv
import json
import os
import shutil
import signal
import subprocess
import time
import unittest
import zlib
from pathlib import Path

from running import NEUROTICK, rows, write_small_fly
from scratch import ROOT, ScratchTest

FILES = ROOT / "tests/files"


class ResumeTest(ScratchTest):
    def call(self, *words, status=0):
        done = subprocess.run([NEUROTICK, *map(str, words)], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def run_model(self, model, line, *more):
        return self.call("run", model, "--free-run", *line.split(), *more)

    def write_log(self, model):
        """Every column that the model asks for, found by asking until it has them all."""
        columns = ["tick"]
        while True:
            with open("in.csv", "w", newline="") as file:
                values = (
                    [t, *((t * k) % 7 / 7 for k in range(1, len(columns)))] for t in range(300)
                )
                csv.writer(file).writerows([columns, *values])
            line = [NEUROTICK, "run", model, "--input", "in.csv", "--ticks", "0"]
            done = subprocess.run(line, capture_output=True, text=True)
            if done.returncode == 0:
                return
            missing = done.stderr.split("'")[1]
            self.assertNotIn(missing, columns, done.stderr)
            numbered = missing.endswith(".0")
            columns += [f"{missing[:-1]}{k}" for k in range(2000)] if numbered else [missing]

    def test_each_shipped_config_goes_on_as_if_unbroken(self):
        write_small_fly()
        for config in sorted((ROOT / "configs").glob("*.yaml")):
            with self.subTest(config.name):
                config = shutil.copy(config, ".")
                self.write_log(config)
                self.run_model(config, "--input in.csv --output whole.csv --save whole")
                self.run_model(config, "--input in.csv --ticks 170 --save c")
                self.run_model(config, "--input in.csv --load c --save c --output rest.csv")
                self.assertEqual(rows("rest.csv"), rows("whole.csv")[170:])
                self.assertEqual(Path("c").read_bytes(), Path("whole").read_bytes())

    def test_a_version_1_file_still_opens_and_goes_on(self):
        # That release held a row's reward and label until the next row.
        header, *sparse = (FILES / "version1.csv").read_text().splitlines()
        cells = {int(row.split(",")[0]): row.partition(",")[2] for row in sparse}
        held = [f"{tick},{cells[tick - tick % 5]}" for tick in range(max(cells) + 1)]
        Path("held.csv").write_text("\n".join([header, *held, ""]))
        model, log = FILES / "version1.yaml", ["--input", "held.csv"]
        self.run_model(model, "--output rest.csv --load", FILES / "version1.safetensors", *log)
        released = rows(FILES / "version1.outputs.csv")
        ours = rows("rest.csv")
        self.assertEqual([row[-2:] for row in ours], [row[-2:] for row in released])
        for a, b in zip(ours[0], released[0], strict=True):
            self.assertAlmostEqual(float(a), float(b), delta=1e-5)

    def test_the_file_is_as_the_manual_says(self):
        self.run_model(FILES / "version1.yaml", "--ticks 7 --save c")
        data = Path("c").read_bytes()
        length = int.from_bytes(data[:8], "little")
        header = json.loads(data[8 : 8 + length])
        notes = header.pop("__metadata__")
        self.assertEqual((notes["neurotick.checkpoint"], notes["tick"]), ("2", "7"))
        crc = notes["neurotick.crc32"]
        self.assertEqual(zlib.crc32(data.replace(crc.encode(), b"00000000", 1)), int(crc, 16))
        end = 0
        for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
            self.assertEqual(entry["data_offsets"][0], end, name)
            self.assertEqual((8 + length + end) % (int(entry["dtype"][1:]) // 8), 0, name)
            end = entry["data_offsets"][1]
        self.assertEqual(8 + length + end, len(data))

    def test_inspect_lists_a_file_or_says_what_is_wrong(self):
        shown = self.call("inspect", FILES / "version1.safetensors").stdout
        self.assertIn("is a checkpoint at tick 42, and its checksum is right", shown)
        self.assertRegex(shown, r"core\.w_rec +F32 \[3, 3\], parameter")
        refused = self.call("inspect", FILES / "version1.yaml", status=1)
        self.assertIn("is not a safetensors file", refused.stderr)
        self.call("inspect", status=2)

    def test_a_place_that_cannot_be_saved_to_is_found_before_the_run(self):
        done = self.call("run", FILES / "version1.yaml", "--save", "nowhere/c", status=1)
        self.assertIn("nowhere/c: cannot be saved: No such file or directory", done.stderr)

    def test_a_run_overwrites_nothing_that_it_uses(self):
        Path("edges.csv").write_text("pre,post,weight\na,b,1\n")
        Path("in.csv").write_text("x\n1\n")
        Path("m").write_text(
            "version: 1\nperiod: 1ms\ninputs: {x: 1}\noutputs: {y: y}\n"
            "nodes: {y: {op: dense, from: x, units: 1}, net: {op: lif, edges: edges.csv}}"
        )
        self.run_model("m", "--input in.csv --save c")
        self.run_model("m", "--input in.csv --save c --set weights=c")
        before = {name: Path(name).read_bytes() for name in ("edges.csv", "in.csv", "m", "c")}
        lines = [f"--{flag} ./{name}" for flag in ("output", "save") for name in list(before)[:3]]
        lines += ["--load c --output c", "--set weights=c --spikes c", "--output z --save z"]
        for line in lines:
            done = self.call("run", "m", "--input", "in.csv", *line.split(), status=1)
            self.assertIn("this run already uses that file", done.stderr)
        self.assertEqual({name: Path(name).read_bytes() for name in before}, before)

    def test_a_log_that_ends_before_the_checkpoint_is_an_error(self):
        line = [FILES / "version1.yaml", "--input", FILES / "version1.csv", "--free-run"]
        self.call("run", *line, "--save", "c")
        self.assertIn(
            "ends before tick 76", self.call("run", *line, "--load", "c", status=1).stderr
        )

    def test_what_a_crash_left_stays_and_a_dangling_link_is_refused(self):
        model = FILES / "version1.yaml"
        self.run_model(model, "--ticks 1 --save c.partial")
        self.call("run", model, "--save", "c", "--output", "nowhere/o", status=1)
        self.call("inspect", "c.partial")
        os.symlink("disk/c", "link")
        self.assertIn("symbolic link", self.call("run", model, "--save", "link", status=1).stderr)

    def test_check_and_run_name_the_nodes_that_weights_leave_out(self):
        Path("m").write_text(
            "version: 1\nperiod: 1ms\ninputs: {x: 1}\noutputs: {y: y}\n"
            "nodes: {y: {op: dense, from: x, units: 1}}"
        )
        self.run_model("m", "--ticks 1 --save c")
        more = [f"--set=nodes.{name}={{op: dense, from: y, units: 2}}" for name in "ab"]
        self.assertNotIn("fresh", self.call("check", "m", "--set=weights=c").stdout)
        self.assertIn("fresh: a, b\n", self.call("check", "m", "--set=weights=c", *more).stdout)
        self.assertIn(
            "fresh: a, b\n", self.run_model("m", "--ticks 1 --set=weights=c", *more).stderr
        )

    def test_sigterm_saves(self):
        line = [NEUROTICK, "run", FILES / "version1.yaml", "--json", "--save", "c", "--output", "o"]
        with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
            while process.poll() is None and not (
                os.path.exists("o") and os.path.getsize("o") > 99
            ):
                time.sleep(0.01)
            process.send_signal(signal.SIGTERM)
            ticks = json.load(process.stdout)["ticks"]
        self.assertEqual(process.returncode, 0)
        self.assertIn(f"at tick {ticks},", self.call("inspect", "c").stdout)


if __name__ == "__main__":
    unittest.main()
