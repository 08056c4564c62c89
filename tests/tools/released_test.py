"""What release 0.1.0 wrote still opens whole and means what it meant, and what it built runs."""

import csv
import json
import math
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

import released
from released import CHECKPOINTS, FOLDER, TICKS_AFTER, read_tensors, sample, write_log
from running import NEUROTICK
from scratch import ScratchTest

try:
    import numpy as np
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit(77)

LEARNED_OUTPUT = {"fit": "fit.{}", "gradient": "head.{}@0", "spiking": "head.{}"}
HOSTED = """version: 1
period: 1ms
inputs: {x: 1}
plugins: {smooth: {use: ./plugin.so, from: twice, size: 1, input: smoothed, rate: 0.5}}
nodes:
  twice: {op: scale, from: x, by: 2}
  copy: {op: scale, from: smoothed}
outputs: {y: {from: copy, max: 5}}
"""


def table(path):
    with open(path, newline="") as file:
        return [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


def doubles(tensor):
    _, shape, data = tensor
    return np.frombuffer(data, "<f8").reshape(shape)


def forecast_error(rows, column):
    """The root mean square error of outputs whose labels come five ticks later."""
    errors = [
        row[column.format(k)] - sample(int(row["tick"]) + 5)[f"label.{k}"]
        for row in rows
        for k in range(3)
    ]
    return math.sqrt(sum(error**2 for error in errors) / len(errors))


class ReleasedTest(ScratchTest):
    def call(self, *words):
        done = subprocess.run([NEUROTICK, *map(str, words)], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def resume(self, name, ticks):
        """The outputs of so many ticks after a checkpoint. It saves their end as `NAME.after`."""
        model, tick = CHECKPOINTS[name]
        write_log("in.csv", range(tick, tick + ticks))
        line = ["--load", FOLDER / f"{name}.safetensors", "--save", f"{name}.after", "--free-run"]
        self.call("run", FOLDER / f"{model}.yaml", *line, "--input=in.csv", f"--output={name}.csv")
        return table(f"{name}.csv")

    def assert_same_covariance(self, root, ours, node):
        """Theirs is R R^T with the constant last, and ours V D^-1 V^T with it first."""
        root = np.roll(doubles(root), 1, axis=0)
        packed, n = doubles(ours[f"{node}.factors"])[0], len(root)
        v, start = np.zeros((n, n)), 0
        for j in range(n):
            v[: j + 1, j] = packed[start : start + j + 1]
            start += (j // 8 + 1) * 8
        information = doubles(ours[f"{node}.directions"])[0, 0]
        # Whitened by theirs, so that the directions that are best known count too.
        white = np.linalg.solve(root, v / np.sqrt(information))
        np.testing.assert_allclose(white @ white.T, np.eye(n), atol=1e-8)

    def assert_holds(self, ours, theirs):
        """Our file has each tensor and note of theirs, and may have more."""
        our_notes, our_tensors = read_tensors(ours)
        their_notes, their_tensors = read_tensors(theirs)
        del their_notes["neurotick.crc32"], their_notes["neurotick.checkpoint"]
        for node in [
            name.removesuffix(".root") for name in their_tensors if name.endswith(".root")
        ]:
            self.assert_same_covariance(their_tensors.pop(f"{node}.root"), our_tensors, node)
            for key in "role", "meaning":
                note = their_notes.pop(f"{key}:{node}.root")
                self.assertEqual(our_notes[f"{key}:{node}.factors"], note)
        for name, tensor in their_tensors.items():
            self.assertEqual(our_tensors.get(name), tensor, name)
        for key, note in their_notes.items():
            self.assertEqual(our_notes.get(key), note, key)

    def test_a_checkpoint_that_is_loaded_and_saved_at_once_keeps_every_tensor(self):
        files = [
            (FOLDER / f"{m}.yaml", FOLDER / f"{c}.safetensors") for c, (m, _) in CHECKPOINTS.items()
        ]
        files.append((FOLDER.parent / "version1.yaml", FOLDER.parent / "version1.safetensors"))
        for model, checkpoint in files:
            with self.subTest(checkpoint.name):
                self.call(
                    "run", model, "--ticks=0", "--load", checkpoint, "--save", checkpoint.name
                )
                self.assert_holds(checkpoint.name, checkpoint)

    def test_the_first_outputs_after_a_load_are_the_releases(self):
        for name in CHECKPOINTS:
            with self.subTest(name):
                ours, theirs = self.resume(name, 1)[0], table(FOLDER / f"{name}.csv")[0]
                self.assertEqual(ours.keys(), theirs.keys())
                for column, value in theirs.items():
                    delta = 1e-5 * max(1, abs(value))
                    self.assertAlmostEqual(ours[column], value, delta=delta, msg=column)

    def test_the_networks_go_on_with_the_same_bits(self):
        ours = self.resume("spiking_trained", TICKS_AFTER)
        theirs = table(FOLDER / "spiking_trained.csv")
        for column in "net_rates.0", "net_rates.1", "fly_rates.0", "fly_rates.1":
            self.assertGreater(len({row[column] for row in theirs}), 5)
            self.assertEqual([row[column] for row in ours], [row[column] for row in theirs])

    def test_a_trained_model_goes_on_as_well_as_it_did(self):
        for name in "fit_trained", "gradient_trained":
            with self.subTest(name):
                column = LEARNED_OUTPUT[CHECKPOINTS[name][0]]
                theirs = forecast_error(table(FOLDER / f"{name}.csv"), column)
                ours = forecast_error(self.resume(name, TICKS_AFTER), column)
                self.assertLess(ours, 1.5 * theirs + 1e-3)

    def test_each_goes_on_learning(self):
        weights = {"fit": "fit.weight", "gradient": "head.weight", "spiking": "wide.table"}
        for name, (model, _) in CHECKPOINTS.items():
            with self.subTest(name):
                rows = self.resume(name, 1000)
                before = read_tensors(FOLDER / f"{name}.safetensors")[1][weights[model]]
                self.assertNotEqual(read_tensors(f"{name}.after")[1][weights[model]], before)
                if model != "spiking":
                    self.assertLess(forecast_error(rows[-200:], LEARNED_OUTPUT[model]), 0.2)

    def test_an_export_is_the_same(self):
        line = ["--load", FOLDER / "spiking_trained.safetensors", "--output", "export"]
        self.call("export", FOLDER / "spiking.yaml", *line)
        self.assertEqual(Path("export").read_bytes(), (FOLDER / "export.safetensors").read_bytes())

    @unittest.skipIf(os.environ["SANITIZED"] or os.environ["EMULATED"], "cc cannot link to it")
    def test_a_host_and_a_plugin_of_the_release_run(self):
        library = Path(os.environ["NEUROTICK_LIBRARY"]).with_name("libneurotick.so.0")
        compiler = "cc", "-std=c11", "-I", FOLDER / "include"
        subprocess.check_call([*compiler, FOLDER / "plugin.c", "-shared", "-fPIC", "-oplugin.so"])
        linking = library, f"-Wl,-rpath,{library.parent}"
        subprocess.check_call([*compiler, FOLDER / "host.c", *linking, "-ohost"])
        Path("model.yaml").write_text(HOSTED)
        self.assertEqual(
            subprocess.check_output("./host", text=True).splitlines(),
            ["y of 1, in a batch of 1", "0", "4", "5 at most", "8 ticks, 6 limited"],
        )

    def test_the_library_has_each_function_of_the_release(self):
        headers = "".join(path.read_text() for path in (FOLDER / "include/neurotick").iterdir())
        declared = set(re.findall(r"^NT_API[^(;]*?(nt_\w+)\(", headers, re.MULTILINE))
        line = ["nm", "-D", "--defined-only", os.environ["NEUROTICK_LIBRARY"]]
        defined = set(re.findall(r"nt_\w+", subprocess.check_output(line, text=True)))
        self.assertGreater(len(declared), 50)
        self.assertEqual(declared - defined, set())

    def heard(self, stream):
        count = released.count_records(stream)
        printed = released.listen_to(NEUROTICK, Path.cwd(), stream, count)
        return [json.loads(line) for line in printed.splitlines()]

    def test_the_releases_stream_is_read_as_it_was(self):
        theirs = [json.loads(line) for line in (FOLDER / "stream.jsonl").read_text().splitlines()]
        self.assertEqual(self.heard((FOLDER / "stream.bin").read_bytes()), theirs)

    def test_the_same_run_streams_the_same_spikes_and_rates(self):
        def exact(records):
            kept = (r for r in records if re.match("spikes|steps|output.*rates", r["topic"]))
            return sorted(json.dumps(r | {"time_ns": 0, "sequence": 0}) for r in kept)

        theirs = exact(self.heard((FOLDER / "stream.bin").read_bytes()))
        self.assertGreaterEqual(len(theirs), 4 * released.STREAMED_TICKS)
        self.assertEqual(exact(self.heard(released.capture_stream(NEUROTICK, Path.cwd()))), theirs)


if __name__ == "__main__":
    unittest.main()
