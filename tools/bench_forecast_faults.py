#!/usr/bin/env python3
"""Puts a fault into the middle of each log, and shows what that costs a `forecast` node.

It needs the neurotick package and pandas. docs/forecast-results.md has the method, and the keys of
TASKS.json.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import neurotick

Array = NDArray[np.float64]

PAUSE_TICKS = 60_000
GAIN = 1.5


@dataclass(frozen=True)
class Log:
    x: Array
    y: Array
    horizon: int
    own: list[int]  # the inputs that are the targets, if they are predicted ahead
    middle: int
    paused: int = 0
    wrong_label: float | None = None

    @property
    def faulty(self) -> int:
        """The last input that is no target."""
        return max(set(range(self.x.shape[1])) - set(self.own))


def run(log: Log) -> tuple[Array, Array, Array]:
    """The errors, spreads and surprises from the middle on, without a pause."""
    late = 0 if log.own else log.horizon
    labels = np.vstack([np.full((late, log.y.shape[1]), np.nan), log.y[: len(log.y) - late]])
    if log.wrong_label is not None:
        labels[log.middle, 0] = log.wrong_label
    model = {
        "version": 1,
        "period": "1ms",
        "inputs": {"x": log.x.shape[1], "y": {"size": log.y.shape[1], "kind": "target"}},
        "nodes": {
            "f": {"op": "forecast", "from": "x", "target": "y", "horizon": f"{log.horizon}ms"}
        },
        "outputs": {"answer": "f", "spread": "f.spread", "surprise": "f.surprise"},
    }
    with neurotick.Engine(model, backend="cpu") as engine:
        seen = engine.run({"x": log.x, "y": labels})
    truth = log.y[log.horizon - late :]
    later = slice(log.middle + log.paused, len(truth))
    return seen["answer"][later] - truth[later], seen["spread"][later], seen["surprise"][later]


def pause(log: Log, noise: float) -> Log:
    def still(rows: Array, seed: int) -> Array:
        draws = np.random.default_rng(seed).standard_normal((PAUSE_TICKS, rows.shape[1]))
        return np.insert(rows, log.middle, rows[log.middle] + noise * rows.std(0) * draws, axis=0)

    x = still(log.x, 1)
    return replace(log, x=x, y=x[:, log.own] if log.own else still(log.y, 2), paused=PAUSE_TICKS)


def wild_value(column: Array, row: int, ranges: float) -> float:
    """So many ranges off, or with 0 at the far end of the range."""
    low, high = float(column.min()), float(column.max())
    far = low if column[row] > (low + high) / 2 else high
    return float(column[row] + ranges * (high - low)) if ranges else far


def glitch_input(log: Log, ranges: float) -> Log:
    x = log.x.copy()
    x[log.middle, log.faulty] = wild_value(x[:, log.faulty], log.middle, ranges)
    return replace(log, x=x)


def glitch_label(log: Log, ranges: float) -> Log:
    return replace(log, wrong_label=wild_value(log.y[:, 0], log.middle, ranges))


def change_unit(log: Log, factor: float, always: bool = False) -> Log:
    x = log.x.copy()
    x[0 if always else log.middle :, log.faulty] *= factor
    return replace(log, x=x)


def change_gain(log: Log) -> Log:
    x, y = log.x.copy(), log.y.copy()
    x[log.middle :, log.own] *= GAIN
    y[log.middle :] *= GAIN
    return replace(log, x=x, y=y)


PASSING: dict[str, Callable[[Log], Log]] = {
    "a pause": partial(pause, noise=0),
    "a pause with 1 % noise": partial(pause, noise=0.01),
    "an input at the far end": partial(glitch_input, ranges=0),
    "an input 50 ranges off": partial(glitch_input, ranges=50),
    "a label at the far end": partial(glitch_label, ranges=0),
    "a label 50 ranges off": partial(glitch_label, ranges=50),
    "a column x 1000 throughout": partial(change_unit, factor=1000, always=True),
}
LASTING: dict[str, Callable[[Log], Log]] = {
    "a column x 1000 from then on": partial(change_unit, factor=1000),
    "a column / 1000 from then on": partial(change_unit, factor=0.001),
}


def measure(log: Log) -> dict[str, float]:
    clean, spread, surprise = run(log)

    def ratio(errors: Array, first: int) -> float:
        return float(np.sum(errors[first:] ** 2) / np.sum(clean[first:] ** 2))

    last_quarter = len(clean) // 2
    figures = {name: ratio(run(fault(log))[0], 0) for name, fault in PASSING.items()}
    figures |= {name: ratio(run(fault(log))[0], last_quarter) for name, fault in LASTING.items()}
    errors, _, changed = run(change_gain(log))
    covered = np.array_split(np.abs(clean) <= 2 * spread, 10)
    return figures | {
        f"the target x {GAIN}": ratio(errors / GAIN, last_quarter),
        "surprise within 1,000 rows of that": float(changed[:1000].max()),
        "greatest surprise with no fault": float(surprise.max()),
        "least coverage of a tenth": min(float(tenth.mean()) for tenth in covered),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, metavar="TASKS.json")
    tasks = parser.parse_args().tasks
    figures = {}
    for name, keys in json.loads(tasks.read_text()).items():
        table = pd.read_csv(tasks.parent / keys["file"], dtype=float)
        x, y = (np.asarray(table[keys[side]]) for side in ("inputs", "targets"))
        own = [keys["inputs"].index(t) for t in keys["targets"]] if keys["past_targets"] else []
        figures[name] = measure(Log(x, y, keys["horizon"], own, len(x) // 2))
    print(pd.DataFrame(figures).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
