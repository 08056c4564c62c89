"""Gives each sample its row. Times here are floats, in periods from the first sample."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cadence import WINDOW, count_beats, find_beat, running_median, step_over, without_jitter
from .durations import in_words
from .streams import Request, Stream

TOLERANCE = 0.02
"""How far from the period a stream's step may be, for it to have one sample in each row."""

SLACKS = (0.5, 0.25, 0.375)
"""How much of a step after a tick a sample is still on time. The first is that of `run --input`.
The others are for round rates that put their samples just there, where jitter would decide."""

SLIP = 0.75
"""How many rows a stream may drift from its place before it slips by one."""


class Beat(NamedTuple):
    step: float
    numbers: Array


def _beat_at_period(times: Array) -> Beat | None:
    if all(abs(step_over(times, lag) - 1) > 5 * TOLERANCE for lag in (1, 8, 64)):
        return None
    beat = Beat(*find_beat(times, 1))
    # Jitter leaves the step of a short stream that uncertain.
    if abs(beat.step - 1) > TOLERANCE + 0.5 / len(times):
        return None
    return beat if len(times) >= WINDOW else Beat(1, count_beats(times, 1))


def keeps_period(stream: Stream, request: Request) -> bool:
    return _beat_at_period((stream.times_ns - stream.times_ns[0]) / request.period_ns) is not None


def _rows_paced_by(times: Array, beat: Beat) -> Callable[[Array], Array]:
    """Turns times into rows that keep step with one stream, wherever that keeps to the period."""
    lateness = times - beat.numbers * beat.step
    blocks = np.array_split(np.arange(len(times)), max(1, len(times) // WINDOW))
    numbers = np.array([beat.numbers[block[len(block) // 2]] for block in blocks])
    knots = numbers * beat.step + [np.median(lateness[block]) for block in blocks]
    knots = np.maximum.accumulate(knots)
    spans, counts = np.diff(knots), np.diff(numbers)
    errors = spans / counts - beat.step
    is_steady = np.abs(running_median(errors, 9)) <= 2 * TOLERANCE
    is_steady &= np.abs(errors) <= 5 * TOLERANCE
    rows = np.rint(np.r_[0, np.cumsum(np.where(is_steady, counts, spans / beat.step))])
    lead = numbers[0] + rows - knots / beat.step

    def to_rows(others: Array) -> Array:
        within = np.clip(others, times[0], times[-1])
        return np.asarray(within / beat.step + np.interp(within, knots, lead) + others - within)

    return to_rows


def _one_to_a_row(positions: Array, beat: Beat) -> Array:
    """Rows that follow the beats, and slip only to stay beside the other streams."""
    drift = running_median(positions - beat.numbers)
    starts = np.r_[0, np.flatnonzero(np.diff(np.floor(drift * 16))) + 1]
    offset = round(float(np.median(drift[: 4 * WINDOW])))
    offsets = []
    for wanted in drift[starts].tolist():
        if abs(wanted - offset) > SLIP:
            offset = round(wanted)
        offsets.append(offset)
    rows = beat.numbers + np.repeat(offsets, np.diff(np.r_[starts, len(drift)]))
    return np.maximum.accumulate(rows)


def _next_tick(positions: Array) -> Array:
    step = min(1, step_over(positions, 8) or 1)
    lateness = positions % 1 / step
    close_calls = [np.mean(np.abs(lateness - slack) < 1 / 16) for slack in SLACKS]
    is_crowded = close_calls[0] > 2 * min(close_calls) + 0.05 * step
    slack = SLACKS[np.argmin(close_calls) if is_crowded else 0]
    return np.asarray(np.ceil(positions - slack * step), np.int64)


def place(streams: list[Stream], request: Request) -> list[Array]:
    """The row of each sample, counted from 0. Each stream must be in order of time."""
    first_ns = min(stream.times_ns[0] for stream in streams)
    times = [(stream.times_ns - first_ns) / request.period_ns for stream in streams]
    beats = {index: beat for index, t in enumerate(times) if (beat := _beat_at_period(t))}
    times = [t if index in beats else without_jitter(t, 0.5) for index, t in enumerate(times)]
    if beats:
        pacer = max(beats, key=lambda index: len(times[index]))
        to_rows = _rows_paced_by(times[pacer], beats[pacer])
        positions = [to_rows(t) for t in times]
        if abs(beats[pacer].step - 1) > TOLERANCE / 4 and len(times[pacer]) > 4 * WINDOW:
            request.note(
                f"the rows follow {streams[pacer].name}, which has a sample every "
                f"{in_words(beats[pacer].step * request.period_ns)}, and count as one period each"
            )
    else:
        origin = min(t[0] for t in times)
        positions = [t - origin for t in times]
    rows = [
        _one_to_a_row(position, beats[index]) if index in beats else _next_tick(position)
        for index, position in enumerate(positions)
    ]
    first_row = min(own[0] for own in rows)
    return [own - first_row for own in rows]
