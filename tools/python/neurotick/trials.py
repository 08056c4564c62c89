"""Trials and sweeps of a spiking model, as one table of rates."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .engine import File, as_yaml
from .errors import ArgumentError
from .logs.durations import Duration, nanoseconds
from .trial_jobs import Counts, Setup, run_job

if TYPE_CHECKING:
    import pandas as pd

Point = dict[str, object]


def _check_count(value: object, what: str) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ArgumentError(f"`{what}` must be a whole number from 1, not {value!r}")


def _list_points(sweep: Mapping[str, Iterable[object]]) -> list[Point]:
    axes = []
    for key, values in sweep.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        axes.append(list(values) if is_list else [])
        if not axes[-1]:
            raise ArgumentError(f"the sweep of '{key}' needs a list of values, not {values!r}")
    return [dict(zip(sweep, values, strict=True)) for values in itertools.product(*axes)]


def _split(trials: int, parts: int) -> list[range]:
    return [range(trials * k // parts, trials * (k + 1) // parts) for k in range(parts)]


def _as_cell(value: object) -> object:
    """A list or a mapping becomes its text, so that rows can be grouped by it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, str | Real | np.generic) else as_yaml(value)


def _tabulate(
    point: Point, jobs: Sequence[Counts], trials: int, seconds: float, silent: bool
) -> pd.DataFrame:
    import pandas as pd

    neurons = jobs[0].neurons
    assert neurons is not None
    trial = np.concatenate([job.trial for job in jobs])
    neuron = np.concatenate([job.neuron for job in jobs])
    spikes = np.concatenate([job.spikes for job in jobs])
    if not silent:
        neurons = neurons[neurons.index.isin(neuron)]
    places = neurons.index.get_indexer(neuron)
    listed = places >= 0
    counts = np.zeros((trials, len(neurons)), np.int64)
    counts[trial[listed], places[listed]] = spikes[listed]
    rows = neurons.take(np.tile(np.arange(len(neurons)), trials)).reset_index(drop=True)
    own = {
        **{key: _as_cell(value) for key, value in point.items()},
        "trial": jobs[0].first_trial + np.repeat(np.arange(trials), len(neurons)),
        "neuron": rows.pop("neuron"),
        "spikes": counts.ravel(),
        "rate_hz": counts.ravel() / seconds,
    }
    return pd.DataFrame(own | {f"{name}_" if name in own else name: rows[name] for name in rows})


def run_trials(
    model: File | Mapping[str, object],
    *,
    duration: Duration,
    trials: int = 1,
    sweep: Mapping[str, Iterable[object]] | None = None,
    warm_up: Duration = 0,
    inputs: Mapping[str, ArrayLike] | None = None,
    node: str | None = None,
    group: str | None = None,
    silent: bool = True,
    data: File | None = None,
    backend: str | None = None,
    overrides: Mapping[str, object] | None = None,
    batch: int | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Runs each trial at each combination of the values in `sweep`, whose keys are dotted paths.

    The table has a row for each of those and each neuron of `node`, or of its `group`. Its columns
    are the swept keys, `trial`, `neuron`, `spikes`, `rate_hz`, and those of `Engine.neuron_table`.
    Spikes are counted for `duration`, after `warm_up`. Without `silent`, a neuron that fires in no
    trial of a combination has no rows there.

    Each of `inputs` is held, or has a row for each tick. `n_jobs` is joblib's, and `batch` the most
    trials that one engine runs at once. Neither changes the result.
    """
    try:
        import joblib
        import pandas as pd
    except ImportError as error:
        raise ImportError(f'{error}: pip install "neurotick[trials]"') from error

    _check_count(trials, "trials")
    _check_count(1 if batch is None else batch, "batch")
    points = _list_points(sweep or {})
    if "batch" in {*points[0], *(overrides or {})}:
        raise ArgumentError("the key 'batch' is not for a sweep or an override; give `trials`")
    # A worker may have another working folder.
    is_file = not isinstance(model, Mapping)
    setup = Setup(
        model=model if isinstance(model, Mapping) else os.path.abspath(model),
        data=None if data is None and is_file else os.path.abspath(data or "."),
        backend=backend,
        node=node,
        group=group,
        inputs={name: np.asarray(values, np.float32) for name, values in (inputs or {}).items()},
        warm_up_ns=nanoseconds(warm_up, "`warm_up`"),
        duration_ns=nanoseconds(duration, "`duration`", 1),
        batch=batch,
    )
    parts = _split(trials, min(trials, math.ceil(joblib.effective_n_jobs(n_jobs) / len(points))))
    found = joblib.Parallel(n_jobs)(
        joblib.delayed(run_job)(setup, {**(overrides or {}), **point}, part)
        for point in points
        for part in parts
    )
    seconds = setup.duration_ns / 1e9
    tables = [
        _tabulate(point, found[k * len(parts) : (k + 1) * len(parts)], trials, seconds, silent)
        for k, point in enumerate(points)
    ]
    return pd.concat(tables, ignore_index=True)
