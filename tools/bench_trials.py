#!/usr/bin/env python3
"""Times a batch of trials of the quiet whole-fly model against one, with every spike read.

It first checks that each trial of the batch has the spikes of its single run on a CPU. Other
options go to `neurotick bench`.
"""

import argparse
import csv
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench_fly import FLYWIRE, ROOT, members, read_neurons

WAYS = {"open loop": "open_tick_us", "closed loop": "closed_tick_us"}


def neurotick(command: str, *words: object) -> str:
    line = [ROOT / "build/bin/neurotick", command, FLYWIRE, "--json", *words]
    return subprocess.check_output([*map(str, line)], text=True)


def record(*words: object) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        spikes = Path(folder, "spikes.csv")
        neurotick("run", "--free-run", "--spikes", spikes, *words)
        return list(csv.reader(spikes.read_text().splitlines()))[1:]


def check(model: list[object], trials: int, backend: str) -> None:
    def single(trial: int) -> list[list[str]]:
        return record(*model, "--backend", "cpu", "--set", f"nodes.brain.trial={trial}")

    batch: list[list[list[str]]] = [[] for _ in range(trials)]
    for tick, trial, neuron, step in record(
        *model, "--backend", backend, "--set", f"batch={trials}"
    ):
        batch[int(trial)].append([tick, neuron, step])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for number, spikes in enumerate(pool.map(single, range(trials))):
            if not spikes or spikes != batch[number]:
                raise SystemExit(f"trial {number} is silent, or differs from its single run")
    print(
        f"each of {trials} trials equals its single run, with {sum(map(len, batch))} spikes in all"
    )


def bench(*words: object) -> list[dict[str, Any]]:
    """A result for each way to launch."""
    return [*map(json.loads, neurotick("bench", *words).splitlines())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder with the two Codex files")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--ticks", type=int, default=1000)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--busy", action="store_true", help="activate all olfactory neurons")
    parser.add_argument("--no-check", action="store_true")
    arguments, options = parser.parse_known_args()
    if arguments.trials < 2:
        parser.error("--trials must be at least 2")
    neurons = read_neurons(arguments.data)
    chosen = members(neurons, "olfactory") if arguments.busy else members(neurons, "gustatory")[:20]
    ids = ", ".join(neurons[i]["root_id"] for i in chosen)
    model = ["--data", arguments.data, "--ticks", arguments.ticks]
    model += ["--set", f"nodes.brain.groups.activated=[{ids}]"]
    if not arguments.no_check:
        check(model, arguments.trials, arguments.backend)
    model += ["--backend", arguments.backend, *options]
    for one, all_ in zip(
        bench(*model), bench(*model, "--set", f"batch={arguments.trials}"), strict=True
    ):
        print(one["device"])
        for way, field in WAYS.items():
            print(
                f"  {way}: {one[field]:.1f} us a tick for one trial, {all_[field]:.1f} for",
                f"{arguments.trials}, which is {all_[field] / one[field]:.2f} times",
            )


if __name__ == "__main__":
    main()
