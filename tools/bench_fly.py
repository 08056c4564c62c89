#!/usr/bin/env python3
"""Times configs/flywire.yaml, quiet and busy, with rates written and spikes read at every tick.

Other options go to `neurotick bench`.
"""

import argparse
import csv
import gzip
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FLYWIRE = ROOT / "configs/flywire.yaml"
Rows = list[dict[str, str]]


def read_rows(path: Path) -> Rows:
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def read_neurons(data: Path) -> Rows:
    return sorted(read_rows(data / "classification.csv.gz"), key=lambda row: int(row["root_id"]))


def read_edges(data: Path, neurons: Rows) -> list[tuple[int, int, int]]:
    index = {row["root_id"]: i for i, row in enumerate(neurons)}
    sign = {"GABA": -1, "GLUT": -1}
    return [
        (
            index[row["pre_root_id"]],
            index[row["post_root_id"]],
            int(row["syn_count"]) * sign.get(row["nt_type"], 1),
        )
        for row in read_rows(data / "connections.csv.gz")
    ]


def members(neurons: Rows, name: str) -> list[int]:
    return [i for i, row in enumerate(neurons) if row["class"] == name]


def bench(data: Path, ids: list[str], options: list[str]) -> list[dict[str, Any]]:
    """A result for each way to launch."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as rates:
        csv.writer(rates).writerows([[f"hertz.{k}" for k in range(len(ids))], [150] * len(ids)])
        rates.flush()
        line = [
            ROOT / "build/bin/neurotick",
            "bench",
            FLYWIRE,
            "--data",
            data,
            "--input",
            rates.name,
        ]
        line += ["--set", f"inputs={{hertz: {len(ids)}}}", "--ticks", "1000", "--json"]
        line += ["--set", f"nodes.brain.groups.activated=[{', '.join(ids)}]"]
        line += ["--set", "nodes.brain.activate={group: activated, from: hertz}"]
        return [*map(json.loads, subprocess.check_output([*map(str, line), *options]).splitlines())]


def time_brian2(data: Path, neurons: Rows, activated: list[int]) -> None:
    import numpy as np
    from peers.brian2_fly import simulate

    edges = np.array(read_edges(data, neurons))
    spikes, seconds = simulate(len(neurons), edges, np.array(activated), None, 10000)
    print(f"  Brian2: {seconds * 1000:.0f} us a millisecond, {len(spikes)} spikes a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder with the two Codex files")
    parser.add_argument("--brian2", action="store_true", help="time Brian2's C++ standalone too")
    arguments, options = parser.parse_known_args()
    neurons = read_neurons(arguments.data)
    cases = {"quiet": members(neurons, "gustatory")[:20], "busy": members(neurons, "olfactory")}
    for name, activated in cases.items():
        print(name)
        if arguments.brian2:
            time_brian2(arguments.data, neurons, activated)
        for result in bench(arguments.data, [neurons[i]["root_id"] for i in activated], options):
            print(
                f"  {result['device']}: {result['closed_tick_us']:.1f} us a closed-loop tick,",
                f"{result['open_tick_us']:.1f} in an open loop,",
                f"act p50 {result['response_us']['p50']:.1f},",
                f"{result['spikes']} spikes in {result['ticks']} ticks",
            )


if __name__ == "__main__":
    main()
