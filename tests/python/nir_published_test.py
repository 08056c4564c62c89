"""The graphs of the NIR paper give their expected spikes. The argument is the back end."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from support import BACKEND, FolderTest, main, open_engine

import neurotick

DATA = Path(os.environ.get("TEST_DATA", ""), "data/nir")


def table(name):
    return np.loadtxt(DATA / name, delimiter=",", skiprows=1, ndmin=2)


def expected_spikes(name):
    with (DATA / name).open() as file:
        rows = csv.DictReader(file)
        return {
            (row["node"].replace(".", "_"), int(row["step"]), int(row["index"])) for row in rows
        }


def run(graph, inputs, **options):
    path = neurotick.import_nir(DATA / graph, "model", **options)
    with open_engine(path) as engine:
        return engine.run(inputs)


def spikes_of(recording):
    return {(name, *row) for name, rows in recording.spikes.items() for row in rows.tolist()}


class PublishedTest(FolderTest):
    def test_one_neuron_in_an_old_and_a_new_file(self):
        _, v, fired = table("lif.expected.csv").T
        for graph in ("lif_norse.nir", "lif_rewritten.nir"):
            ours = run(graph, table("lif.inputs.csv")[:, 1:], dt=1e-4, voltages=True)
            np.testing.assert_array_equal(ours["output"][:, 0], fired)
            np.testing.assert_array_equal(ours.spikes["1"][:, 0], np.flatnonzero(fired))
            np.testing.assert_allclose(ours["1.v"][:, 0], v, 0, 1e-6)

    def test_the_braille_networks(self):
        for graph, reset, expected in (
            ("bias_zero", "value", "bias_zero"),
            ("noBias_subtract", "value", "subtract"),
            ("noBias_subtract", "subtract", "subtract.by_subtraction"),
        ):
            inputs = table("braille.inputs.csv")[:, 1:]
            ours = run(f"braille_noDelay_{graph}.nir", inputs, dt=1e-4, reset=reset)
            self.assertEqual(spikes_of(ours), expected_spikes(f"braille_{expected}.expected.csv"))

    def test_the_convolutional_network(self):
        inputs = np.zeros((60, 2, 34, 34))
        inputs[tuple(table("cnn.inputs.csv").astype(int).T)] = 1
        ours = run("cnn_sinabs.nir", inputs.reshape(60, -1), dt=1)
        self.assertEqual(spikes_of(ours), expected_spikes("cnn.expected.csv"))

    def test_the_command_runs_one_alone(self):
        path = neurotick.import_nir(DATA / "braille_noDelay_bias_zero.nir", "model", dt=1e-4)
        header = ",".join(f"input.{channel}" for channel in range(12))
        np.savetxt(
            "in.csv", table("braille.inputs.csv")[:, 1:], "%g", ",", header=header, comments=""
        )
        ours = set()
        for node in ("lif1_lif", "lif2"):
            words = ["--input", "in.csv", "--spikes", f"{node}.csv", "--spikes-from", node]
            command = [os.environ["NEUROTICK"], "run", path, "--free-run", "--backend", BACKEND]
            subprocess.run([*command, *words], check=True, capture_output=True)
            rows = np.loadtxt(f"{node}.csv", int, delimiter=",", skiprows=1)
            ours |= {(node, *row) for row in rows.tolist()}
        self.assertEqual(ours, expected_spikes("braille_bias_zero.expected.csv"))


if __name__ == "__main__":
    if not os.environ.get("TEST_DATA") or not DATA.is_dir():
        print("skipped: NEUROTICK_TEST_DATA names no folder with data/nir")
        sys.exit(77)
    main()
