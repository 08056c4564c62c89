#!/usr/bin/env python3
"""Scores and times the `forecast` op beside river's best regressor and a classical filter.

It needs the neurotick package, pandas and river. docs/forecast-results.md has the method, and the
keys of TASKS.json. The table goes to stdout, and each candidate's score to stderr.
"""

import argparse
import json
import math
import os
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

# Idle threads of BLAS spin, which would count as river's time.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from river import linear_model, optim, preprocessing, tree

import neurotick

Array = NDArray[np.float64]

LAGS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
CHUNK_ROWS = 500
TRIAL_ROWS = 3000
TREE = "HoeffdingTreeRegressor"
FEW_INPUTS = 2  # with more, a tree takes minutes on a whole log


@dataclass(frozen=True)
class Task:
    log: pd.DataFrame
    inputs: list[str]
    targets: list[str]
    horizon: int
    past_targets: bool

    @property
    def logged(self) -> Array:
        return np.asarray(self.log[self.targets], np.float64)

    @property
    def truth(self) -> Array:
        """For the answer of each row that has one."""
        return self.logged[self.horizon :] if self.past_targets else self.logged

    def score(self, answers: Array) -> float:
        """The squared error over the second half, over that of the trivial answer."""
        truth = self.truth
        half = slice(len(truth) // 2, len(truth))
        trivial = self.logged[half] if self.past_targets else truth[half].mean(0)
        score = np.sum((answers[half] - truth[half]) ** 2) / np.sum((trivial - truth[half]) ** 2)
        return float(score) if np.isfinite(score) else math.inf


class Result(NamedTuple):
    score: float
    sample_us: float


def microseconds_since(start: float, samples: int) -> float:
    return (time.process_time() - start) * 1e6 / samples


def run_frame(task: Task) -> Result:
    horizon, delay = (task.horizon, 0) if task.past_targets else (0, task.horizon)
    start = time.process_time()
    found = neurotick.forecast(task.log, task.targets, task.inputs, horizon, delay=delay)
    sample_us = microseconds_since(start, len(task.log))
    return Result(task.score(found.prediction.to_numpy()[horizon:]), sample_us)


def run_forecaster(task: Task) -> Result:
    horizon, delay = (task.horizon, 0) if task.past_targets else (0, task.horizon)
    model = neurotick.Forecaster(horizon, delay=delay, inputs=task.inputs, targets=task.targets)
    xs, ys = (task.log[names].to_dict("records") for names in (task.inputs, task.targets))
    answers = []
    start = time.process_time()
    for row, x in enumerate(xs):
        answers.append(model.predict_one(x))
        if row >= delay:
            model.learn_one(xs[row - delay], ys[row - delay])
    sample_us = microseconds_since(start, len(xs))
    return Result(task.score(pd.DataFrame(answers).to_numpy()), sample_us)


def time_rls(task: Task) -> float:
    """A sample of our `rls` on the lags, which stands for the classical filter."""
    model = {
        "version": 1,
        "period": "1ms",
        "inputs": {"x": len(task.inputs), "y": {"size": len(task.targets), "kind": "target"}},
        "nodes": {
            "lags": {"op": "history", "from": "x", "lags": [f"{lag}ms" for lag in LAGS]},
            "model": {"op": "rls", "from": "lags", "target": "y", "horizon": f"{task.horizon}ms"},
        },
        "outputs": {"answer": "model"},
    }
    labels = task.log[task.targets].shift(0 if task.past_targets else task.horizon)
    with neurotick.Engine(model, backend="cpu") as engine:
        start = time.process_time()
        engine.run({"x": task.log[task.inputs].to_numpy(), "y": labels.to_numpy()})
        return microseconds_since(start, len(task.log))


def scaled_linear(optimizer: Callable[[float], object], rate: float) -> object:
    return preprocessing.StandardScaler() | linear_model.LinearRegression(optimizer(rate))


def families() -> dict[str, list[partial[Any]]]:
    """river's candidates."""
    bayesian, passive = linear_model.BayesianLinearRegression, linear_model.PARegressor
    return {
        "LinearRegression": [
            partial(scaled_linear, optimizer=optimizer, rate=rate)
            for optimizer in (optim.SGD, optim.Adam)
            for rate in (1e-4, 1e-3, 1e-2)
        ],
        "BayesianLinearRegression": [partial(bayesian, beta=beta) for beta in (1e-2, 1, 1e2, 1e4)],
        "BayesianLinearRegression with smoothing": [
            partial(bayesian, smoothing=smoothing) for smoothing in (0.998, 0.9995)
        ],
        "PARegressor": [partial(passive, C=c, mode=2, eps=0.0) for c in (1e-4, 1e-3, 1e-2, 1)],
        TREE: [partial(tree.HoeffdingTreeRegressor)],
    }


def run_river(task: Task, make: Callable[[], Any]) -> Result:
    """One model for each target. Only river's own calls are timed."""
    x = task.log[task.inputs].to_numpy()
    x = (x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)
    truth = task.truth
    rows = np.arange(len(truth))
    base = task.logged[rows] if task.past_targets else truth.mean(0)
    scale = (truth - base).std(0)
    labels = ((truth - base) / scale).tolist()
    features = np.hstack([*(x[np.maximum(rows - lag, 0)] for lag in LAGS), np.ones((len(rows), 1))])
    models = [make() for _ in task.targets]
    waiting: deque[tuple[dict[int, float], list[float]]] = deque()
    answers = []
    seconds = 0.0
    for first in range(0, len(rows), CHUNK_ROWS):
        chunk = [dict(enumerate(row)) for row in features[first : first + CHUNK_ROWS].tolist()]
        start = time.process_time()
        try:
            for row, sample in enumerate(chunk, first):
                answers.append([model.predict_one(sample) for model in models])
                waiting.append((sample, labels[row]))
                if row >= task.horizon:
                    earlier, due = waiting.popleft()
                    for model, label in zip(models, due, strict=True):
                        model.learn_one(earlier, label)
        except (OverflowError, np.linalg.LinAlgError):
            return Result(math.inf, math.nan)
        seconds += time.process_time() - start
    return Result(task.score(base + scale * np.array(answers)), seconds * 1e6 / len(rows))


def try_candidate(task: Task, family: str, make: partial[Any]) -> tuple[Result, str]:
    settings = (f"{key}={getattr(each, '__name__', each)}" for key, each in make.keywords.items())
    name = f"{family.split()[0]}({', '.join(settings)})"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of a candidate that diverges
        result = run_river(task, make)
    print(f"{len(task.log):7} rows{result.score:11.4g}  {name}", file=sys.stderr, flush=True)
    return result, name


def best_of_river(task: Task) -> tuple[Result, str]:
    """A trial picks each family's settings, and the whole log then picks the family."""
    trial = replace(task, log=task.log[:TRIAL_ROWS], targets=task.targets[:1])
    scores, chosen = {}, {}
    for family, candidates in families().items():
        tried = [try_candidate(trial, family, make)[0].score for make in candidates]
        scores[family] = min(tried)
        chosen[family] = candidates[tried.index(min(tried))]
    if len(task.inputs) > FEW_INPUTS and scores[TREE] > min(scores.values()):
        del chosen[TREE]
    return min(try_candidate(task, family, make) for family, make in chosen.items())


def measure_ours(task: Task) -> dict[str, float | str]:
    whole, stepped = run_frame(task), run_forecaster(task)
    if not math.isclose(whole.score, stepped.score, rel_tol=1e-9):
        sys.exit(f"forecast scores {whole.score}, and Forecaster {stepped.score}")
    return {
        "forecast": whole.score,
        "forecast_us": whole.sample_us,
        "Forecaster_us": stepped.sample_us,
        "rls_us": time_rls(task),
    }


def measure_river(task: Task) -> dict[str, float | str]:
    result, name = best_of_river(task)
    return {"river": result.score, "river_us": result.sample_us, "river's best": name}


def main() -> None:
    sides = {"neurotick": measure_ours, "river": measure_river}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, metavar="TASKS.json")
    parser.add_argument("--only", choices=sides, help="measure just this side")
    arguments = parser.parse_args()
    rows = {}
    for name, keys in json.loads(arguments.tasks.read_text()).items():
        print(name, file=sys.stderr)
        log = pd.read_csv(arguments.tasks.parent / keys["file"], dtype=float)
        task = Task(log, keys["inputs"], keys["targets"], keys["horizon"], keys["past_targets"])
        rows[name] = {"classical": keys["classical"]}
        for side in [arguments.only] if arguments.only else sides:
            rows[name] |= sides[side](task)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string(float_format="{:.4g}".format))
    for column in table.columns.intersection(["forecast", "river"]):
        ratio = np.exp(np.log(table[column] / table["classical"]).mean())
        print(f"{column} over classical, geometric mean: {ratio:.3f}")
    print(f"{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main()
