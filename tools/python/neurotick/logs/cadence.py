"""Finds the steady beat beneath stamps that jitter. Times are sorted floats, in any one unit."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..arrays import Array

WINDOW = 33
"""The samples over which jitter is taken to average out."""


def running_median(values: Array, window: int = WINDOW) -> Array:
    """Unlike a mean, it keeps the edge of a step and ignores a stray."""
    return np.asarray(pd.Series(values).rolling(window, center=True, min_periods=1).median())


def step_over(times: Array, lag: int) -> float:
    """The median step. A long lag sees through jitter, and a short one through lost samples."""
    lag = max(1, min(lag, len(times) // 3))
    return float(np.median(times[lag:] - times[:-lag])) / lag if len(times) > 1 else 0.0


def count_beats(times: Array, step: float) -> Array:
    """Numbers the samples from 0, and skips a number for each one that was lost.

    A late sample and a lost one both make a long step. Only after a loss do the following
    samples never catch up.
    """
    lateness = times / step - np.arange(len(times))
    steps = np.diff(times) / step
    least_ahead = np.asarray(pd.Series(lateness[::-1]).rolling(WINDOW, min_periods=1).min())[::-1]
    # Jitter shortens a step across a loss by no more than it shortens the others.
    shortest = min(0.5, float(np.quantile(steps, 0.001, method="lower")))
    most_lost = np.floor(steps - shortest)
    stays_late = least_ahead[1:] - lateness[:-1] > 0.1
    cuts = np.flatnonzero((most_lost >= 1) & stays_late) + 1

    skips = np.zeros(len(times), np.int64)
    if len(cuts):
        samples = np.arange(len(times))
        piece = np.searchsorted(cuts, samples, "right")
        heads = samples - np.r_[0, cuts][piece] < WINDOW
        tails = np.r_[cuts, len(times)][piece] - samples <= WINDOW
        after = np.asarray(pd.Series(lateness[heads]).groupby(piece[heads]).median())[1:]
        before = np.asarray(pd.Series(lateness[tails]).groupby(piece[tails]).median())[:-1]
        lost = np.minimum(after, least_ahead[cuts] + 0.5) - before
        skips[cuts] = np.clip(np.rint(lost), 0, most_lost[cuts - 1])
    return np.arange(len(times)) + np.cumsum(skips)


def find_beat(times: Array, guess: float) -> tuple[float, Array]:
    """The usual step, from a guess at it, and the beat of each sample."""
    beats = count_beats(times, guess)
    lag = max(1, min(8 * WINDOW, len(times) // 2))
    step = float(np.median((times[lag:] - times[:-lag]) / (beats[lag:] - beats[:-lag]))) or guess
    return step, count_beats(times, step)


def without_jitter(times: Array, most: float) -> Array:
    """Moves samples onto their beat, by at most `most`. Those with no beat stay as they are."""
    if len(times) < 8:
        return times
    for lag in (8, 1):
        if not (guess := step_over(times, lag)):
            continue
        step, beats = find_beat(times, guess)
        lateness = times - beats * step
        jitter = lateness - running_median(lateness)
        is_small = np.abs(jitter) <= min(most, step / 2)
        if is_small.mean() >= 0.9:
            return np.maximum.accumulate(np.where(is_small, times - jitter, times))
    return times
