"""Periods and durations, as a model writes them."""

from __future__ import annotations

import math
import re
from datetime import timedelta

from ..errors import ArgumentError

UNITS_NS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
Duration = str | float | timedelta

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WRITTEN = re.compile(rf"({_NUMBER})(?:/({_NUMBER}))? *(s|ms|us|ns|Hz|kHz)")


def _parse_ns(text: str) -> float:
    if not (match := _WRITTEN.fullmatch(text.strip().replace("µ", "u"))):
        return math.nan
    above, below, unit = float(match[1]), float(match[2] or 1), match[3]
    if unit in UNITS_NS:
        return above * UNITS_NS[unit] / below if below else math.nan
    return below * (1e9 if unit == "Hz" else 1e6) / above if above else math.nan


def nanoseconds(duration: Duration, what: str, least_ns: int = 0) -> float:
    """A plain number is in seconds, like `Engine.period`."""
    if isinstance(duration, timedelta):
        duration = duration.total_seconds()
    try:
        length = _parse_ns(duration) if isinstance(duration, str) else float(duration) * 1e9
    except TypeError:
        length = math.nan
    if not least_ns <= length < 2**62:
        raise ArgumentError(f"{what} must be like 2ms, 500Hz or 1/60s, not {duration!r}")
    return round(length, 6)


def in_words(length_ns: float) -> str:
    unit = next((unit for unit, size in UNITS_NS.items() if abs(length_ns) >= size), "ns")
    length = length_ns / UNITS_NS[unit]
    return f"{length:,.0f} {unit}" if abs(length) >= 1000 else f"{length:.4g} {unit}"
