#!/usr/bin/env python3
"""Runs every shipped model with two builds, and says where their outputs and checkpoints differ.

    tools/compare_builds.py OLD/bin/neurotick build/bin/neurotick [--ticks N] [OPTION]...

Other options go to `neurotick run`. A model that neither build can open, as for want of its data
files, is skipped. The exit status is 1 if anything differs.
"""

import argparse
import csv
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_CHANNELS = 2000


def write_log(path: Path, columns: list[str], ticks: int) -> None:
    with path.open("w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["tick", *columns])
        for tick in range(ticks):
            waves = (math.sin(0.01 * tick * (1 + k % 7) + k) for k in range(len(columns)))
            log.writerow([tick, *(f"{0.5 + 0.4 * wave:.4f}" for wave in waves)])


def find_columns(line: list[str], log: Path) -> list[str] | None:
    """Adds each column that the model misses until it runs. None if it fails for another reason."""
    columns: list[str] = []
    while True:
        write_log(log, columns, 1)
        done = subprocess.run([*line, "--input", log, "--ticks=0"], capture_output=True, text=True)
        if done.returncode == 0:
            return columns
        if log.name not in done.stderr or "'" not in done.stderr:
            return None
        missing = done.stderr.split("'")[1]
        if missing in columns:
            return None
        numbered = missing.endswith(".0")
        columns += [f"{missing[:-1]}{k}" for k in range(MOST_CHANNELS)] if numbered else [missing]


def read_tensors(path: Path) -> dict[str, object]:
    """Each tensor's type, shape, role, fingerprint and bytes."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    notes = header.pop("__metadata__")
    return {
        name: (
            entry["dtype"],
            entry["shape"],
            notes[f"role:{name}"],
            notes[f"meaning:{name}"],
            data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]],
        )
        for name, entry in header.items()
    }


def differences(line: list[str], commands: list[str], folder: Path) -> list[str]:
    outputs, tensors = [], []
    for number, command in enumerate(commands):
        recording, checkpoint = folder / f"{number}.csv", folder / f"{number}.safetensors"
        files = ["--input", folder / "in.csv", "--output", recording, "--save", checkpoint]
        done = subprocess.run([command, *line, *map(str, files)], capture_output=True, text=True)
        if done.returncode:
            return [f"{command} fails: {done.stderr.strip()}"]
        outputs.append(recording.read_text().splitlines())
        tensors.append(read_tensors(checkpoint))
    old, new = tensors
    found = [f"{name} is gone" for name in old if name not in new]
    found += [f"{name} is new" for name in new if name not in old]
    found += [f"{name} differs" for name in old if name in new and old[name] != new[name]]
    unequal = [row for row, (a, b) in enumerate(zip(*outputs, strict=True)) if a != b]
    return found + [f"outputs differ from tick {row - 1}" for row in unequal[:1]]


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("commands", nargs=2)
    parser.add_argument("--ticks", type=int, default=1000)
    arguments, options = parser.parse_known_args()
    status = 0
    for model in sorted([*ROOT.glob("configs/*.yaml"), *ROOT.glob("examples/*/*.yaml")]):
        line = ["run", str(model), "--free-run", "--no-socket", *options]
        with tempfile.TemporaryDirectory() as scratch:
            log = Path(scratch, "in.csv")
            tries = (find_columns([command, *line], log) for command in arguments.commands)
            columns = next((found for found in tries if found is not None), None)
            if columns is None:
                print(f"{model.relative_to(ROOT)}: skipped, since neither build opens it")
                continue
            write_log(log, columns, arguments.ticks)
            found = differences(line, arguments.commands, Path(scratch))
        print(f"{model.relative_to(ROOT)}: {'; '.join(found) or 'the same bits'}", flush=True)
        status |= bool(found)
    return status


if __name__ == "__main__":
    sys.exit(main())
