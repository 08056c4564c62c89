"""The `forecast` op as a regressor of river, a sample at a time."""

from __future__ import annotations

import copy
import math
import tempfile
import warnings
from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import is_missing
from .engine import Engine, Explanation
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

Features = Mapping[Any, Any]
Answer = Any
"""A number, or a dict with one for each target."""
Values = list[float | None]

_ARGUMENTS = ("horizon", "delay", "inputs", "targets", "memory", "budget")


class _Regressor:
    """Stands in for river's classes where that is not installed."""


if not TYPE_CHECKING:
    try:
        from river import base
    except ImportError:
        pass
    else:

        class _Regressor(base.Regressor, base.MultiTargetRegressor):
            """river's metrics and pipelines go by a model's class."""


def _number(value: Any, kind: str, name: Hashable) -> float | None:  # noqa: ANN401
    """None for a value that is missing or not finite."""
    if type(value) is not float:
        if is_missing(value):
            return None
        try:
            if isinstance(value, str | bytes | np.complexfloating | np.datetime64):
                raise TypeError
            value = float(value)
        except (TypeError, ValueError, OverflowError):
            raise ArgumentError(
                f"{kind} {name!r} needs a number, not {value!r:.60}; encode it, or leave it out"
            ) from None
    if abs(value) <= GREATEST_VALUE:
        return float(value)
    if math.isfinite(value):
        raise too_large(f"{kind} {name!r}", value)
    return None


def _numbers(given: Features, names: Sequence[Hashable], kind: str) -> Values:
    if new := given.keys() - names:
        raise ArgumentError(
            f"{kind} {min(new, key=repr)!r} is new, and a forecaster keeps to those that it began "
            f"with: {', '.join(map(repr, names)):.300}; name them all in `{kind}s`, or leave it out"
        )
    return [_number(given.get(name), kind, name) for name in names]


def _filled(values: Values, stand_ins: Sequence[float]) -> list[float]:
    return [old if new is None else new for new, old in zip(values, stand_ins, strict=True)]


@dataclass
class _Sample:
    """One whose label may still come."""

    values: Values
    label: Values | None = None
    is_waiting: bool = True


class Forecaster(_Regressor):
    """Learns a time series, one sample after another, and has nothing to tune.

    It keeps the past of its inputs, so it needs no lags, and the order of the samples matters.

    horizon: `predict_one` answers for so many samples after `x`. `learn_one` still takes the `x`
        and `y` of one moment.
    delay: each label comes up to so many samples after its `x`, as with river's `delay`. Each
        `predict_one` is then a new sample. Otherwise only `learn_one` is, and a prediction changes
        nothing.
    inputs: the keys of `x`. By default those of the first sample, sorted.
    targets: the keys of `y`, if that is a dict. By default those of the first label.
    memory: the op's key of that name, in samples.
    budget: the op's key of that name, such as "20us".
    """

    def __init__(
        self,
        horizon: int = 0,
        *,
        delay: int = 0,
        inputs: Names | None = None,
        targets: Names | None = None,
        memory: int | None = None,
        budget: str | None = None,
    ) -> None:
        self._settings = Settings(horizon, delay, memory, budget)
        # river reads the arguments back from attributes of their names.
        self.horizon, self.delay, self.memory, self.budget = horizon, delay, memory, budget
        self.inputs = None if inputs is None else list_names(inputs, "inputs")
        self.targets = None if targets is None else list_names(targets, "targets")
        self._inputs = self.inputs or []
        self._targets = self.targets or []  # none if `y` is a number
        self._engine: Engine | None = None  # the first label gives its size
        self._ticks: deque[tuple[Values, Values | None]] = deque()  # not run yet
        self._held: list[float] = []
        self._recent: deque[_Sample] = deque()  # with a delay; the newest has had no tick
        self._has_overdue = False
        self._first_asked: dict[Any, Any] | None = None
        self._has_asked_ahead = False
        self._answer: list[float] = []

    def __repr__(self) -> str:
        given = (f"{name}={getattr(self, name)!r}" for name in _ARGUMENTS if getattr(self, name))
        return f"{type(self).__name__}({', '.join(given)})"

    def predict_one(self, x: Features) -> Answer:
        """Before the first label it is 0."""
        inputs, values = self._read_inputs(x)
        if self.delay:
            self._inputs = inputs
            self._add_sample(values)
        if self._engine is None:
            self._note_early_question(x)
        else:
            # As in a tick, an input that has never had a value is 0.
            row = [0 if math.isnan(value) else value for value in _filled(values, self._held)]
            self._answer = self._engine._preview(row).tolist()
        return self._port(0, 0.0)

    def learn_one(self, x: Features, y: Answer) -> None:
        """A `y` of None or NaN is no label, though the sample still counts."""
        inputs, values = self._read_inputs(x)
        targets, label = self._read_label(y)
        if self._engine is None and label is not None:
            self._check_start(x, inputs, targets)
        sample = self._find_sample(values)
        if self._engine is None and label is not None:
            self._engine = self._settings.open(len(inputs), len(label))
            self._held = [math.nan] * len(inputs)
        self._inputs, self._targets = inputs, targets
        if self.delay:
            sample = sample or self._add_sample(values)
            sample.label, sample.is_waiting = label, False
        else:
            self._ticks.append((values, label))
        self._run_ticks()

    @property
    def spread(self) -> Answer:
        """Of the latest prediction. The truth is within two spreads about 95 % of the time."""
        return self._port(1, math.inf)

    @property
    def surprise(self) -> Answer:
        """As of the latest prediction. It rises when the plant has changed."""
        return self._port(2, 0.0)

    def explain(self, target: Hashable = None) -> Explanation:
        """What it has learned of `target`, which may be left out if there is only one."""
        if self._engine is None:
            raise ArgumentError("there is nothing to explain before the first label")
        if target is None and len(self._targets) <= 1:
            return explain_by_name(self._engine, self._inputs, 0)
        if target not in self._targets:
            raise ArgumentError(
                f"`target` must be one of {self._targets or [None]}, not {target!r}"
            )
        return explain_by_name(self._engine, self._inputs, self._targets.index(target))

    def __getstate__(self) -> dict[str, Any]:
        """The engine goes as its checkpoint."""
        if self._engine is None:
            return dict(vars(self))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "forecaster.safetensors")
            self._engine.save(path)
            return vars(self) | {"_engine": path.read_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_engine"] is None:
            return
        self._engine = self._settings.open(len(self._inputs), len(self._targets) or 1)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "forecaster.safetensors")
            path.write_bytes(state["_engine"])
            self._engine.load(path)

    def __copy__(self) -> Forecaster:
        """Two that shared a part of their state would spoil each other's series."""
        return copy.deepcopy(self)

    def clone(
        self, new_params: Mapping[str, Any] | None = None, include_attributes: bool = False
    ) -> Forecaster:
        """One that has learned nothing, or with `include_attributes` a copy."""
        if include_attributes and new_params:
            raise ArgumentError("what a forecaster has learned holds only for its own settings")
        if include_attributes:
            return copy.deepcopy(self)
        arguments = {name: getattr(self, name) for name in _ARGUMENTS}
        return type(self)(**{**arguments, **(new_params or {})})

    def _read_inputs(self, x: Features) -> tuple[list[Hashable], Values]:
        if not hasattr(x, "keys"):
            raise ArgumentError(f"`x` must be a dict of named inputs, not a {type(x).__name__}")
        inputs = self._inputs or list_names(sorted(x.keys(), key=str), "x")
        return inputs, _numbers(x if isinstance(x, dict) else dict(x), inputs, "input")

    def _read_label(self, y: Answer) -> tuple[list[Hashable], Values | None]:
        if is_missing(y):
            return self._targets, None
        if not hasattr(y, "keys"):
            if self._targets:
                raise ArgumentError(f"`y` must be a dict with the keys {self._targets}")
            return [], [_number(y, "target", "y")]
        if self._engine is not None and not self._targets:
            raise ArgumentError("`y` must be a number, as it was at first")
        targets = self._targets or list_names(y.keys(), "y")
        return targets, _numbers(dict(y), targets, "target")

    def _note_early_question(self, x: Features) -> None:
        if self._first_asked is None:
            self._first_asked = dict(x)
        self._has_asked_ahead = dict(x) != self._first_asked

    def _check_start(self, x: Features, inputs: list[Hashable], targets: list[Hashable]) -> None:
        if self.delay:
            return
        leaked = [name for name in targets if name in inputs]
        if leaked and not self.horizon:
            raise ArgumentError(
                f"target {leaked[0]!r} is among the inputs, so each prediction would see its own "
                "label; give a `horizon`, or take it out of `x`"
            )
        if self._has_asked_ahead and dict(x) == self._first_asked:
            warnings.warn(
                "the first label came after later samples were predicted; if labels come late, "
                "give the Forecaster that `delay`, or it will predict from a past that is too old",
                stacklevel=3,
            )

    def _find_sample(self, values: Values) -> _Sample | None:
        """The one that a late label is for, or None if none waits."""
        waiting = (sample for sample in self._recent if sample.is_waiting)
        oldest = next(waiting, None)
        for sample in chain([oldest], waiting) if oldest else ():
            if sample.values == values:
                self._has_overdue = False
                return sample
        if self._has_overdue:
            raise ArgumentError(
                f"this label is for none of the last {self.delay + 1} samples; give a greater "
                "`delay`, call predict_one once for each sample, and learn_one(x, None) for one "
                "that gets no label"
            )
        # A pipeline's scaler has learned since the prediction, so `x` may differ.
        return oldest

    def _add_sample(self, values: Values) -> _Sample:
        """The sample before it gets its tick, with the label that is due then."""
        if self._recent:
            newest = self._recent[-1]
            due = self._recent.popleft() if len(self._recent) > self.delay else None
            self._has_overdue |= due is not None and due.is_waiting
            self._ticks.append((newest.values, due.label if due else None))
            self._run_ticks()
        self._recent.append(_Sample(values))
        return self._recent[-1]

    def _run_ticks(self) -> None:
        no_label = [math.nan] * (len(self._targets) or 1)
        while self._engine is not None and self._ticks:
            values, label = self._ticks.popleft()
            self._held = _filled(values, self._held)
            labels = _filled(label, no_label) if label else no_label
            self._engine.step({"x": self._held, "y": labels})

    def _port(self, index: int, at_first: float) -> Answer:
        size = len(self._targets) or 1
        values = self._answer[index * size : (index + 1) * size] or [at_first] * size
        values = [math.inf if value > NO_SPREAD else value for value in values]
        return dict(zip(self._targets, values, strict=True)) if self._targets else values[0]
