"""Runs some trials of one model in one process, and counts their spikes."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .engine import Engine, File
from .errors import ArgumentError, DeviceError, ModelError, OutOfMemoryError
from .logs.durations import in_words

if TYPE_CHECKING:
    import pandas as pd

Array = NDArray[Any]

# A GPU's batch has at most so many neurons in all, unless the caller chooses it.
_BATCH_NEURONS = 1 << 23
# A piece of a run is sized to hold about so many spikes, and at most so many values of ports.
_PIECE_SPIKES = 1 << 20
_PIECE_VALUES = 1 << 24
_FIRST_PIECE_TICKS = 32
_MAX_PIECE_TICKS = 1024


@dataclass(frozen=True)
class Setup:
    """What all jobs of one call share."""

    model: File | Mapping[str, object]
    data: File | None
    backend: str | None
    node: str | None
    group: str | None
    inputs: Mapping[str, Array]
    warm_up_ns: float
    duration_ns: float
    batch: int | None


@dataclass(frozen=True)
class Counts:
    """What one job found. Most neurons may be silent, so only the others are listed."""

    trial: Array
    neuron: Array
    spikes: Array
    first_trial: int
    """The model's own `trial`."""
    neurons: pd.DataFrame | None
    """Those that were asked for, from the job that has trial 0."""


def _ticks(engine: Engine, length_ns: float, what: str) -> int:
    ticks = length_ns / (engine.period * 1e9)
    if not math.isclose(ticks, round(ticks), rel_tol=1e-6):
        period = in_words(engine.period * 1e9)
        raise ArgumentError(
            f"{what} is {in_words(length_ns)}, which is no whole number of ticks of {period}"
        )
    return round(ticks)


def _find_network(engine: Engine, node: str | None) -> tuple[str, int]:
    """Its name, and the number of its neurons."""
    sizes = engine._networks()
    if node is None and len(sizes) == 1:
        [node] = sizes
    if node is None or node not in sizes:
        known = ", ".join(sizes) or "none"
        raise ArgumentError(f"`node` must name a spiking node; the model has {known}")
    return node, sizes[node]


def _rows_of(engine: Engine, inputs: Mapping[str, Array], ticks: int) -> dict[str, Array]:
    """A row for each tick. One that is held takes no more memory for that."""
    rows = {}
    for name, values in inputs.items():
        if name not in engine.inputs:
            known = ", ".join(engine.inputs) or "none"
            raise ArgumentError(f"the model has no input '{name}'; it has {known}")
        shape = (ticks, engine.inputs[name])
        try:
            rows[name] = np.broadcast_to(
                values[:, None] if values.shape == (ticks,) and shape[1] == 1 else values, shape
            )
        except ValueError:
            raise ArgumentError(
                f"input '{name}' needs {shape[1]} values, or a row of them for each of the "
                f"{ticks} ticks, and has the shape {values.shape}"
            ) from None
    return rows


def _streams_are_trials(engine: Engine) -> bool:
    """Learners share their weights over a batch, and other nodes may round differently in one."""
    return set(engine._ops().values()) == {"lif_exp"} and not engine._has_plugins()


def _widen(engine: Engine, trials: int, asked: int | None) -> int:
    """Gives the engine the batch that is quickest and fits, and returns that."""
    if asked and asked > 1 and not _streams_are_trials(engine):
        raise ArgumentError("`batch` needs a model of `lif_exp` nodes alone, with no plugins")
    most = asked or 1
    if not asked and engine.backend == "cuda" and _streams_are_trials(engine):
        most = max(1, _BATCH_NEURONS // sum(engine._networks().values()))
    while (batch := math.ceil(trials / math.ceil(trials / most))) > 1:
        try:
            engine.set("batch", batch)
            break
        except (ModelError, DeviceError, OutOfMemoryError):
            if asked:
                raise
            most = batch // 2
    return batch


def _begin(engine: Engine, trial: int, batch: int) -> None:
    """Makes the engine as just opened, but with the noise of that trial and those that follow."""
    engine.reset(learned=True)
    if not trial:
        return
    # First voltages are drawn by a reset, so that must be what reaches the trial.
    for node, op in engine._ops().items():
        if op == "lif_exp":
            engine[f"{node}.past_trials"] = np.array([trial - batch])
    engine.reset(next_trials=True)
    for node, op in engine._ops().items():
        if op == "lif":
            key = f"{engine[f'{node}.random'][0]} {trial}".encode()
            drawn = int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), "little")
            engine[f"{node}.random"] = np.array([1 + drawn % (2**32 - 1)], np.uint32)


def _count(
    engine: Engine, node: str, rows: Mapping[str, Array], ticks: range, counts: Array
) -> None:
    """Runs until `ticks` end, and adds the spikes within them to `counts`, by stream and neuron."""
    batch = len(counts)
    values = batch * sum([1, *engine.inputs.values(), *engine.outputs.values()])
    longest = max(1, min(_MAX_PIECE_TICKS, _PIECE_VALUES // values))
    length = min(_FIRST_PIECE_TICKS, longest)
    while (start := engine.tick) < ticks.stop:
        counted = start >= ticks.start
        end = min(start + length, ticks.stop if counted else ticks.start)
        inputs = {name: np.repeat(row[start:end, None], batch, 1) for name, row in rows.items()}
        recording = engine.run(dict(inputs), ticks=end - start, spikes=counted)
        if counted:
            spikes = recording.spikes[node]
            starts = spikes[:, -1] * counts.shape[1] if batch > 1 else 0
            np.add.at(counts.reshape(-1), starts + spikes[:, 1], 1)
            held = 1 + sum(map(len, recording.spikes.values()))
            length = max(1, min(longest, 4 * length, _PIECE_SPIKES * (end - start) // held))


def _list_neurons(engine: Engine, node: str, group: str | None) -> pd.DataFrame:
    table = engine.neuron_table(node)
    return table if group is None else table.iloc[np.unique(engine.group(group, node))]


def run_job(setup: Setup, overrides: Mapping[str, object], trials: range) -> Counts:
    alone = {"batch": 1, "stream": None, "taps": None}
    with Engine(
        setup.model, data=setup.data, backend=setup.backend, overrides={**overrides, **alone}
    ) as engine:
        node, neurons = _find_network(engine, setup.node)
        warm_up = _ticks(engine, setup.warm_up_ns, "`warm_up`")
        ticks = range(warm_up, warm_up + _ticks(engine, setup.duration_ns, "`duration`"))
        rows = _rows_of(engine, setup.inputs, ticks.stop)
        batch = _widen(engine, len(trials), setup.batch)
        table = _list_neurons(engine, node, setup.group) if 0 in trials else None
        places, spikes = [], []
        for first in range(0, len(trials), batch):
            counts = np.zeros((batch, neurons), np.int64)
            _begin(engine, trials[first], batch)
            _count(engine, node, rows, ticks, counts)
            fired = np.flatnonzero(counts[: len(trials) - first])
            places.append(first * neurons + fired)
            spikes.append(counts.ravel()[fired])
        numbered = engine._ops()[node] == "lif_exp"
        first_trial = int(float(engine._get(f"nodes.{node}.trial"))) if numbered else 0
    trial, neuron = np.divmod(np.concatenate(places), neurons)
    return Counts(trials.start + trial, neuron, np.concatenate(spikes), first_trial, table)
