#!/usr/bin/env python3
"""Fills a folder with the tutorials' inputs: a made-up log, a made-up connectome, and a policy.

Usage: make_inputs.py FOLDER. A file that is already there is left alone.
"""

import math
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

SHIPPED = ("policy.onnx", "arm.yaml", "adaptive.yaml")

# A class of neurons: how many there are, and their transmitter.
CLASSES = {
    "sugar": (20, "ACH"),
    "bitter": (20, "ACH"),
    "relay": (30, "ACH"),
    "blocker": (20, "GABA"),
    "premotor": (20, "ACH"),
    "motor": (6, "ACH"),
    "other": (284, "ACH"),
}

# Each neuron of the second class hears from so many of the first.
PATHWAYS = [
    ("sugar", "relay", 5),
    ("relay", "premotor", 7),
    ("premotor", "motor", 7),
    ("bitter", "blocker", 6),
    ("blocker", "premotor", 8),
]


def press_log() -> Iterator[str]:
    """A minute of a slow actuator that presses on a spring, which stiffens after 45 s."""
    draw = random.Random(1)
    yield "time,mode,command,position,force"
    yield "s,,V,mm,N"
    command = wander = valve = position = speed = 0.0
    for row in range(6000):
        time = row / 100
        wander += 0.01 * (draw.gauss(0, 12) - 2 * wander)
        command += 0.1 * (wander + math.sin(3.1 * time) - command)
        stiffness = 8 if time < 45 else 14
        for _ in range(10):
            valve += 0.001 * (command - valve) / 0.15
            force = stiffness * position + 0.1 * position**3
            speed += 0.001 * (400 * valve - 10 * force - 9 * speed)
            position += 0.001 * speed
        measured = f"{position + draw.gauss(0, 0.01):.3f},{force + draw.gauss(0, 0.2):.2f}"
        yield f"{time:.2f},auto,{command:.3f},{measured}"


def members(kind: str) -> list[str]:
    return [f"{kind}_{number}" for number in range(CLASSES[kind][0])]


def neuron_table() -> Iterator[str]:
    yield "id,class,nt_type"
    for kind, (_, transmitter) in CLASSES.items():
        yield from (f"{name},{kind},{transmitter}" for name in members(kind))


def edge_list() -> Iterator[str]:
    """Sugar drives the motor neurons and bitter blocks that, among weak random edges."""
    draw = random.Random(2)
    yield "pre,post,syn_count"
    for source, target, count in PATHWAYS:
        for post in members(target):
            for pre in draw.sample(members(source), count):
                yield f"{pre},{post},{draw.randint(10, 30)}"
    everyone = [name for kind in CLASSES for name in members(kind)]
    for post in everyone:
        for pre in draw.sample(everyone, 8):
            yield f"{pre},{post},{draw.randint(1, 12)}"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tables = {"log.csv": press_log, "neurons.csv": neuron_table, "edges.csv": edge_list}
    for name in (*tables, *SHIPPED):
        if (folder / name).exists():
            print(f"{folder / name} is already there, and stays as it is", file=sys.stderr)
        elif name in tables:
            (folder / name).write_text("".join(f"{line}\n" for line in tables[name]()))
        else:
            shutil.copy(Path(__file__).parent / name, folder)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
