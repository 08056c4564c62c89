"""Plots of a recording. They need the extra `neurotick[plot]`."""

from __future__ import annotations

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from .engine import Recording
from .errors import ArgumentError


def _over_time(recording: Recording, axes: Axes | None, label: str) -> Axes:
    axes = axes or pyplot.subplots(layout="constrained")[1]
    span = recording.ticks.start * recording.period, recording.ticks.stop * recording.period
    axes.set(xlabel="time (s)", ylabel=label, xlim=span)
    return axes


def raster(recording: Recording, node: str | None = None, axes: Axes | None = None) -> Axes:
    """A dot for each spike. `node` may be left out if only one spikes."""
    names = [name for name in recording.spikes if node in (None, name)]
    if len(names) != 1:
        raise ArgumentError(
            f"name one of the spiking nodes that were recorded: {[*recording.spikes]}"
        )
    ticks, neurons = recording.spikes[names[0]].T[:2]
    axes = _over_time(recording, axes, f"neuron of {names[0]}")
    axes.plot(ticks * recording.period, neurons, ".", markersize=1, rasterized=True)
    return axes


def loss(recording: Recording, points: int = 200, axes: Axes | None = None) -> Axes:
    """Each loss, as the means of up to so many runs of its labelled ticks."""
    scored = {name: np.flatnonzero(~np.isnan(values)) for name, values in recording.losses.items()}
    if not any(map(len, scored.values())):
        raise ArgumentError("no loss was recorded: the model does not learn, or had no label")
    axes = _over_time(recording, axes, "loss")
    for name, rows in scored.items():
        runs = [run for run in np.array_split(rows, points) if len(run)]
        times = [(recording.ticks.start + run.mean()) * recording.period for run in runs]
        axes.semilogy(times, [recording.losses[name][run].mean() for run in runs], label=name)
    axes.legend()
    return axes
