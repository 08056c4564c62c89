"""Chooses between a bag's header stamps and its receive times, and puts all on one clock."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from .cadence import WINDOW, running_median
from .durations import in_words
from .streams import Request, counted

OTHER_CLOCK_NS = 10**9
"""A stamp this far from its receive time is taken to come from another clock."""
DOUBTFUL_NS = 10**8
STEP_NS = 2 * 10**7
"""A smaller step back is taken for messages that overtook each other."""


class Times(NamedTuple):
    """Of one stream, in order of receipt. A message without a header has the stamp 0."""

    name: str
    received_ns: Array
    stamps_ns: Array

    def has_clock(self) -> bool:
        stamps = self.stamps_ns[self.stamps_ns != 0]
        changes = int(np.count_nonzero(np.diff(stamps)))
        return len(stamps) > 0 and 2 * changes >= len(self.stamps_ns) - 1

    def delays_ns(self) -> tuple[Array, Array]:
        """The receive time of each stamped message, and how long after its stamp that is."""
        is_set = self.stamps_ns != 0
        return self.received_ns[is_set], (self.received_ns - self.stamps_ns)[is_set]

    def is_on_other_clock(self) -> bool:
        return bool(abs(np.median(self.delays_ns()[1])) > OTHER_CLOCK_NS)


def _simulated_clock(streams: list[Times], request: Request) -> Callable[[Array], Array] | None:
    """Turns receive times into the headers' time, if that is what the robot ran on."""
    stamped = [s for s in streams if len(s.stamps_ns) >= 2 * WINDOW and s.has_clock()]
    leader = max(stamped, key=lambda stream: len(stream.stamps_ns), default=None)
    if leader is None or not leader.is_on_other_clock():
        return None
    received, delays = leader.delays_ns()
    origin, usual = received[0], int(np.median(delays))
    knots, drift = (received - origin).astype(np.float64), running_median(delays - usual)
    # Where the clocks run at different speeds, the median lags at each end.
    knots, drift = (values[WINDOW // 2 : -(WINDOW // 2)] for values in (knots, drift))
    steps = np.diff(knots - drift)
    if (steps < -DOUBTFUL_NS).any() or (np.diff(drift) < -OTHER_CLOCK_NS).any():
        return None
    speed = steps.sum() / max(knots[-1] - knots[0], 1)
    if abs(speed - 1) < 0.02 and not all(stream.is_on_other_clock() for stream in stamped):
        return None
    request.note(
        f"time follows the header stamps of {leader.name}, which are on another clock than the "
        f"recorder's, such as a simulator's, at {speed:.3g} times its speed; "
        f"{request.argument('stamps', 'receive')} follows the recorder"
    )

    def slope(part: slice) -> float:
        return float((drift[part][-1] - drift[part][0]) / max(np.ptp(knots[part]), 1))

    def convert(times_ns: Array) -> Array:
        since = times_ns - origin
        lag = np.interp(since, knots, drift)
        lag += np.minimum(since - knots[0], 0) * slope(slice(8 * WINDOW))
        lag += np.maximum(since - knots[-1], 0) * slope(slice(-8 * WINDOW, None))
        return np.asarray(times_ns - usual - np.rint(lag).astype(np.int64))

    return convert


def _stretches(stamps_ns: Array, received_ns: Array) -> Array:
    """Numbers the runs of messages within which the stamps' clock does not jump."""
    steps = np.diff(stamps_ns)
    is_back = steps < -STEP_NS
    # A small step forward may be a delay that ended, unless a step back undoes it.
    is_undone = np.r_[is_back, False][1:] | np.r_[False, is_back][:-1]
    is_forward = steps - np.diff(received_ns) > np.where(is_undone, STEP_NS, OTHER_CLOCK_NS)
    return np.asarray(np.r_[0, np.cumsum(is_back | is_forward)])


def _repaired(stream: Times, received_ns: Array, request: Request) -> Array:
    """The stamps, with each stretch that is on another clock moved to where it was received."""
    # A clock may well start at 0.
    is_set = stream.stamps_ns != 0
    is_set[0] |= 0 < stream.stamps_ns[1:2].sum() < OTHER_CLOCK_NS
    stamps, received = stream.stamps_ns[is_set], received_ns[is_set]
    stretch = _stretches(stamps, received)
    delays = pd.Series(received - stamps).groupby(stretch)
    typical = np.asarray(delays.transform("median"))

    is_near = np.abs(typical) <= OTHER_CLOCK_NS
    latency = float(np.quantile(typical[is_near], 0.5, method="lower")) if is_near.any() else 0.0
    is_moved = np.abs(typical - latency) > STEP_NS
    forced = request.argument("stamps", "header")
    if is_moved.any():
        # Two clocks drift apart, so the offset between them is followed.
        offsets = np.asarray(delays.rolling(8 * WINDOW, center=True, min_periods=1).median())
        stamps = stamps + np.where(is_moved, np.rint(offsets - latency), 0).astype(np.int64)
    if is_moved.any() and len(stamps) > 1:
        request.note(
            "moved header stamps that jump, or are on another clock, to where they were "
            f"received; {forced} keeps them",
            f"{stream.name} ({is_moved.sum():,} of {len(is_set):,})",
        )
    if abs(latency) > DOUBTFUL_NS and len(stamps) > 1:
        request.note(
            "kept header stamps that are far from their receive times; if that is a clock's "
            f"error and no delay, use {request.argument('stamps', 'receive')}",
            f"{stream.name} ({in_words(latency)})",
        )
    if not is_set.all():
        request.note(
            "took receive times where header stamps are 0",
            f"{stream.name} ({(~is_set).sum():,} of {len(is_set):,})",
        )
    times = received_ns - round(latency)
    times[is_set] = stamps
    return times


def choose_times(streams: list[Times], with_header: set[str], request: Request) -> list[Array]:
    """The time of each message. `with_header` names the streams whose type has a header."""
    if request.stamps == "receive":
        return [stream.received_ns for stream in streams]
    if request.stamps == "header":
        for stream in streams:
            if not stream.stamps_ns.any():
                raise request.error(
                    f"{stream.name} has no header stamps; leave it out with "
                    f"{request.argument('topics')}, or do without {request.argument('stamps')}"
                )
        return [stream.stamps_ns for stream in streams]

    convert = _simulated_clock(streams, request)
    chosen = []
    for stream in streams:
        received = convert(stream.received_ns) if convert else stream.received_ns
        if stream.has_clock():
            chosen.append(_repaired(stream, received, request))
            continue
        if stream.name in with_header and len(received) > 1:
            request.note(
                "took receive times, since the header stamps are 0 or stand still",
                f"{stream.name} ({counted(len(received), 'message')})",
            )
        chosen.append(received)
    return chosen
