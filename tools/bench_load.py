#!/usr/bin/env python3
"""Times loads: jobs of one size and of ten times that, and on the fly beside zcat."""

import argparse
import os
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

NEUROTICK = Path(__file__).resolve().parents[1] / "build/bin/neurotick"
FIRST_ID = 720575940600000000
TRANSMITTERS = ("ACH", "ACH", "ACH", "GABA", "GLUT")

Arguments = Sequence[str | Path]


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float


def run(command: Arguments) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start)


def compare(name: str, base: Arguments, other: Arguments, repeats: int) -> None:
    """They take turns, so that a busy spell hits both. The least of each figure counts."""
    rounds = [(run(base), run(other)) for _ in range(repeats)]
    line = f"{name:<44}"
    for figure in range(len(Cost._fields)):
        first, second = (min(pair[side][figure] for pair in rounds) for side in (0, 1))
        line += f" {first:>8.3f} {second:>8.3f} {second / first:>6.1f}"
    print(line, flush=True)


def write_table(path: Path, header: str, rows: Iterable[str]) -> None:
    with path.open("w") as file:
        file.write(header + "\n")
        file.writelines(row + "\n" for row in rows)


def check_network(folder: Path, keys: str) -> Arguments:
    model = folder / "model.yaml"
    model.write_text(f"version: 1\nperiod: 1ms\nbackend: cpu\nnodes:\n  net: {{op: lif, {keys}}}\n")
    return ["check", model]


def write_network(folder: Path, neurons: int, edges: int, types: int = 10, name: str = "") -> str:
    """As Codex has them, but in no order at all. Returns the keys that name the files."""
    draw = random.Random(1)
    ids = [f"{name}{FIRST_ID + i}" for i in draw.sample(range(100 * neurons), neurons)]
    write_table(
        folder / "neurons.csv",
        "root_id,cell_type",
        (f"{neuron},type{i % types}" for i, neuron in enumerate(ids)),
    )
    columns = (draw.choices(values, k=edges) for values in (ids, ids, "56789", TRANSMITTERS))
    write_table(
        folder / "edges.csv",
        "pre_root_id,post_root_id,syn_count,nt_type",
        map(",".join, zip(*columns, strict=True)),
    )
    return "edges: edges.csv, neurons: neurons.csv"


def neurons_job(folder: Path, size: int) -> Arguments:
    return check_network(folder, write_network(folder, size, size))


def named_neurons_job(folder: Path, size: int) -> Arguments:
    return check_network(folder, write_network(folder, size, size, name="cell"))


def edges_job(folder: Path, size: int) -> Arguments:
    return check_network(folder, write_network(folder, 20_000, size))


def network_job(folder: Path, size: int) -> Arguments:
    return check_network(folder, write_network(folder, size // 16, size))


def groups_job(folder: Path, size: int) -> Arguments:
    files = write_network(folder, 20 * size, 20 * size, types=size)
    groups = ", ".join(f"g{i}: {{cell_type: type{i}}}" for i in range(size))
    return check_network(folder, f"{files}, groups: {{{groups}}}")


def matrix_job(folder: Path, size: int) -> Arguments:
    draw = random.Random(1)
    ids = [f"n{i}" for i in range(round(size**0.5))]
    rows = (",".join([source, *draw.choices("0000000012", k=len(ids))]) for source in ids)
    write_table(folder / "matrix.csv", ",".join(["", *ids]), rows)
    return check_network(folder, "edges: matrix.csv")


def generated_job(folder: Path, size: int) -> Arguments:
    return check_network(folder, f"generate: {{neurons: {size}}}")


def read_log(folder: Path, columns: int, rows: int) -> Arguments:
    """At 1 kHz, with a time column, and a sample in every fifth row of its last column."""
    draw = random.Random(1)
    names = [f"joint{i}" for i in range(columns)]
    fast = [",".join(f"{draw.gauss(0, 1):.6f}" for _ in names[1:]) for _ in range(min(rows, 97))]
    lines = (f"{i / 1000:.3f},{fast[i % 97]},{'' if i % 5 else i % 7}" for i in range(rows))
    write_table(folder / "log.csv", ",".join(["time", *names]), lines)
    model = folder / "model.yaml"
    model.write_text(
        f"version: 1\nperiod: 1ms\nbackend: cpu\ninputs: {{x: {{columns: [{', '.join(names)}]}}}}\n"
        "nodes: {y: {op: scale, from: x}}\n"
    )
    return ["run", model, "--input", folder / "log.csv", "--ticks=0", "--no-socket", "--json"]


def columns_job(folder: Path, size: int) -> Arguments:
    return read_log(folder, size, 20)


def rows_job(folder: Path, size: int) -> Arguments:
    return read_log(folder, 12, size)


def check_nodes(folder: Path, nodes: Iterable[str], rest: str) -> Arguments:
    model = folder / "model.yaml"
    listed = "".join(f"  n{i}: {{{keys}}}\n" for i, keys in enumerate(nodes, 1))
    model.write_text(f"version: 1\nperiod: 1ms\nbackend: cpu\nnodes:\n{listed}{rest}\n")
    return ["check", model]


def layers_job(folder: Path, size: int) -> Arguments:
    layers = (f"op: dense, from: n{i}, units: 4" for i in range(size))
    inputs = "inputs: {n0: 4, label: {size: 4, kind: target}}"
    return check_nodes(folder, layers, f"{inputs}\nlearn: {{output: n{size}, target: label}}")


def readouts_job(folder: Path, size: int) -> Arguments:
    readouts = (f"op: rls, from: x{i}, target: x{i}, horizon: 1ms" for i in range(size))
    inputs = ", ".join(f"x{i}: 2" for i in range(size))
    outputs = ", ".join(f"y{i}: n{i + 1}" for i in range(size))
    return check_nodes(folder, readouts, f"inputs: {{{inputs}}}\noutputs: {{{outputs}}}")


# Each writes its files into a folder, and returns the command's arguments. With its smaller size.
JOBS: dict[str, tuple[Callable[[Path, int], Arguments], int]] = {
    "neurons": (neurons_job, 100_000),
    "named_neurons": (named_neurons_job, 100_000),
    "edges": (edges_job, 300_000),
    "edges_and_neurons": (network_job, 300_000),
    "groups": (groups_job, 2_000),
    "matrix_cells": (matrix_job, 1_000_000),
    "generated_neurons": (generated_job, 100_000),
    "log_columns": (columns_job, 10_000),
    "log_rows": (rows_job, 360_000),
    "trained_layers": (layers_job, 100),
    "rls_nodes": (readouts_job, 100),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument("--fly", type=Path, help="a model that reads gzipped tables")
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of those tables")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--neurotick", type=Path, default=NEUROTICK)
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {', '.join(sorted(unknown))}")

    print(f"{'':<44} {'CPU, s':>17} {'ratio':>6} {'wall, s':>17} {'ratio':>6}")
    if options.fly:
        names = set(re.findall(r"[\w.-]+\.gz", options.fly.read_text()))
        unpack: Arguments = ["zcat", *(options.data / name for name in names)]
        load = [options.neurotick, "check", options.fly, "--data", options.data]
        compare("zcat, and the fly", unpack, load, options.repeats)
    for name in options.jobs or JOBS:
        job, size = JOBS[name]
        size = round(size * options.scale)
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            base = [options.neurotick, *job(Path(small), size)]
            tenfold = [options.neurotick, *job(Path(large), 10 * size)]
            compare(f"{size:,} {name}, and 10 times", base, tenfold, options.repeats)


if __name__ == "__main__":
    main()
