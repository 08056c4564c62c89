"""Forecasts a whole DataFrame, each row from what was known before it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .engine import Explanation
from .errors import ArgumentError
from .forecast_model import (
    GREATEST_VALUE,
    NO_SPREAD,
    Names,
    Settings,
    explain_by_name,
    list_names,
    too_large,
)

if TYPE_CHECKING:
    import pandas as pd

Array = NDArray[Any]
_REAL_KINDS = "fiub"


@dataclass(frozen=True)
class Forecast:
    """What `forecast` found. Each value is in the row whose target it is for.

    The three tables are Series for one target's name, and DataFrames for a list.
    """

    prediction: pd.Series | pd.DataFrame
    spread: pd.Series | pd.DataFrame
    surprise: pd.Series | pd.DataFrame
    explanations: dict[Hashable, Explanation]
    """For each target, as of the last row."""

    def __str__(self) -> str:
        return "\n".join(f"{name}: {each}" for name, each in self.explanations.items())


def _read(frame: pd.DataFrame, names: Sequence[Hashable]) -> Array:
    """A column for each name, with NaN for what is missing or not finite."""
    labels = list(frame.columns)
    columns = []
    for name in names:
        if labels.count(name) != 1:
            raise ArgumentError(
                f"there must be one column {name!r}, and there are {labels.count(name)} among "
                f"{', '.join(map(repr, labels)):.300}"
            )
        if frame[name].dtype.kind not in _REAL_KINDS:
            raise ArgumentError(
                f"column {name!r} has {frame[name].dtype}, not numbers; encode it, or leave it out"
            )
        column = frame[name].to_numpy(np.float64, na_value=np.nan)
        column = np.where(np.isfinite(column), column, np.nan)
        if np.isnan(column).all():
            raise ArgumentError(f"column {name!r} has no value")
        if (greatest := np.nanmax(np.abs(column))) > GREATEST_VALUE:
            raise too_large(f"a value of column {name!r}", greatest)
        columns.append(column)
    return np.column_stack(columns)


def _later(rows: Array, count: int) -> Array:
    return np.vstack([np.full((count, rows.shape[1]), np.nan), rows[: len(rows) - count]])


def _held(rows: Array) -> Array:
    """Each missing value is the last one before it."""
    present = np.where(np.isnan(rows), 0, np.arange(len(rows))[:, None])
    return np.take_along_axis(rows, np.maximum.accumulate(present), 0)


def _check_leakage(x: Array, y: Array, inputs: list[Hashable], targets: list[Hashable]) -> None:
    for target, truth in zip(targets, y.T, strict=True):
        known = ~np.isnan(truth)
        for name, column in zip(inputs, x.T, strict=True):
            is_copy = np.array_equal(column[known], truth[known]) and np.ptp(truth[known]) > 0
            if name == target or is_copy:
                raise ArgumentError(
                    f"input {name!r} holds the target {target!r}, so each prediction would see its "
                    "own label; give a `horizon`, or leave it out of `inputs`"
                )


def forecast(
    frame: pd.DataFrame,
    target: Names,
    inputs: Names | None = None,
    horizon: int = 0,
    *,
    delay: int = 0,
    memory: int | None = None,
    budget: str | None = None,
) -> Forecast:
    """Runs a new forecaster down the rows, which are evenly spaced in time and the oldest first.

    target: a column's name, or a list of them.
    inputs: by default every column of numbers, though the targets only if there is a horizon.
    horizon: each row's target is predicted from the inputs up to so many rows before it.
    delay: each row's target is predicted from the inputs up to that row, and told so many later.
    memory: the op's key of that name, in rows.
    budget: the op's key of that name, such as "20us".
    """
    import pandas as pd

    settings = Settings(horizon, delay, memory, budget)
    if not isinstance(frame, pd.DataFrame):
        raise ArgumentError(f"`frame` must be a pandas DataFrame, not a {type(frame).__name__}")
    if len(frame) <= horizon + delay:
        raise ArgumentError(f"no label would come within the frame's {len(frame)} rows")
    is_timed = isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex)
    if is_timed and not frame.index.is_monotonic_increasing:
        raise ArgumentError("the rows must be in the order of time; call sort_index() first")
    targets = list_names(target, "target")
    y = _read(frame, targets)
    if inputs is None:
        numeric = [name for name, dtype in frame.dtypes.items() if dtype.kind in _REAL_KINDS]
        inputs = [name for name in numeric if horizon or name not in targets]
    names = list_names(inputs, "inputs")
    x = _read(frame, names)
    if not horizon:
        _check_leakage(x, y, names, targets)

    with settings.open(len(names), len(targets)) as engine:
        answers = engine.run({"x": _held(x), "y": _later(y, delay)})["answer"]
        explanations = {name: explain_by_name(engine, names, i) for i, name in enumerate(targets)}
    answers = _later(np.where(answers > NO_SPREAD, np.inf, answers), horizon)
    prediction, spread, surprise = (
        pd.DataFrame(port, frame.index, targets) for port in np.hsplit(answers, 3)
    )
    if isinstance(target, str) or not isinstance(target, Iterable):
        return Forecast(prediction[target], spread[target], surprise[target], explanations)
    return Forecast(prediction, spread, surprise, explanations)
