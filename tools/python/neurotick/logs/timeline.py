"""Puts streams in order of time, and keeps wrong stamps from stretching the table."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .cadence import running_median
from .durations import in_words
from .streams import Request, Stream, counted

STRAY_SILENCE_NS = 10 * 10**9
JUMP_NS = 600 * 10**9
_STRAYS = "left out samples whose stamps are far from the others"


def find_spikes(times_ns: Array) -> Array:
    """Marks stamps that are far out of line, in a log that is otherwise in order."""
    times = times_ns.astype(np.float64)
    steps = np.diff(times)
    if not 0 < np.count_nonzero(steps < 0) <= max(1, len(times) // 10):
        return np.zeros(len(times), bool)
    middle = running_median(times, 7)
    before = np.r_[-np.inf, middle[:-1]]
    after = np.r_[middle[1:], np.inf]
    margin = 100 * float(np.median(np.abs(steps)))
    is_spike = times > np.maximum(before, after) + margin
    is_spike |= times < np.minimum(before, after) - margin
    # Near the ends the median is lopsided, so a real gap there would look like a spike.
    is_near_step_back = np.convolve(np.r_[False, steps < 0], np.ones(7))[3:-3] > 0
    return np.asarray(is_spike & is_near_step_back)


def without_spikes(stream: Stream, request: Request) -> Stream:
    spikes = find_spikes(stream.times_ns)
    if not spikes.any():
        return stream
    request.note(_STRAYS, f"{stream.name} ({spikes.sum():,})")
    return stream.take(~spikes)


def _in_order(stream: Stream, request: Request) -> Stream:
    if not (steps_back := int((stream.times_ns[1:] < stream.times_ns[:-1]).sum())):
        return stream
    request.note("sorted stamps that step back", f"{stream.name} ({counted(steps_back, 'time')})")
    return stream.take(np.argsort(stream.times_ns, kind="stable"))


def _between(stream: Stream, first_ns: int, last_ns: int) -> Stream:
    times = stream.times_ns
    return stream.take(slice(times.searchsorted(first_ns), times.searchsorted(last_ns, "right")))


def _long_silences(times_ns: Array, least_ns: int) -> Array:
    """The samples after which nothing is heard for far longer than the rest of the log lasts."""
    steps = np.diff(times_ns.astype(np.float64))
    if not (steps > least_ns).any():
        return np.zeros(0, int)
    is_long = steps > max(least_ns, 1000 * np.median(steps))
    return np.flatnonzero(is_long & (steps > 10 * steps[~is_long].sum()))


def _span_without_strays(times_ns: Array) -> tuple[int, int]:
    edges = np.r_[0, _long_silences(times_ns, STRAY_SILENCE_NS) + 1, len(times_ns)]
    sizes = np.diff(edges)
    real = np.flatnonzero((sizes > max(2, len(times_ns) // 100)) | (sizes == sizes.max()))
    return int(times_ns[edges[real[0]]]), int(times_ns[edges[real[-1] + 1] - 1])


def tidy(streams: list[Stream], request: Request) -> list[Stream]:
    """Sorted streams, none empty, within the request's start and end."""
    streams = [_in_order(stream, request) for stream in streams]
    times = np.sort(np.concatenate([stream.times_ns for stream in streams]), kind="stable")
    first, last = _span_without_strays(times)
    for stream in streams:
        if strays := len(stream.times_ns) - len(_between(stream, first, last).times_ns):
            request.note(_STRAYS, f"{stream.name} ({strays:,})")

    start = first + round(request.start_ns or 0)
    end = last if request.end_ns is None else min(last, first + round(request.end_ns) - 1)
    times = times[times.searchsorted(start) : times.searchsorted(end, "right")]
    bounds = f"{request.argument('start')} and {request.argument('end')}"
    if not len(times):
        raise request.error(f"nothing lies between {bounds}; it lasts {in_words(last - first)}")
    if len(jumps := _long_silences(times, JUMP_NS)):
        before, after = (int(time) - first for time in times[jumps[0] : jumps[0] + 2])
        raise request.error(
            f"time jumps from {before / 1e9:.3f}s to {after / 1e9:.3f}s, as when a clock is set; "
            f"choose one side with {bounds}"
        )
    streams = [_between(stream, start, end) for stream in streams]
    return [stream for stream in streams if len(stream.times_ns)]
