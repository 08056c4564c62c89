"""Finds the time column of a Parquet table, and its unit."""

from __future__ import annotations

import math
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from .durations import UNITS_NS, in_words
from .streams import Request, listing

UNNAMED_INDEX = "__index_level_0__"
_SURE = "time|times|timestamp|timestamps|stamp|datetime|date|uptime|elapsed"
_LIKELY = "t|ts|clock|epoch"
_QUALIFIER = (
    "abs|absolute|boot|device|field|header|host|in|iso|local|log|rel|relative|ros|sim|since|start|"
    "sys|system|unix|utc|wall"
)
_SPELLINGS = {
    "s": "s|secs?|seconds",
    "ms": "ms|msecs?|millis|milliseconds",
    "us": "us|µs|usecs?|micros|microseconds",
    "ns": "ns|nsecs?|nanos|nanoseconds",
}


def _word_and_unit(name: str) -> tuple[str, str | None]:
    """Splits names like `time_ms`, `Time (s)` and `TimeUS`."""
    words = "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()))
    for unit, spellings in _SPELLINGS.items():
        if match := re.fullmatch(f"(?:(.+)_)?(?:{spellings})", words):
            return match[1] or "", unit
    return words, None


def _is_time_name(name: str) -> bool:
    """The names are those that `run --input` knows."""
    words, unit = _word_and_unit(name)
    if not words:
        return unit is not None and len(name) > 2
    rest = [word for word in words.split("_") if not re.fullmatch(_QUALIFIER, word)]
    return bool(rest) and all(re.fullmatch(f"{_SURE}|{_LIKELY}", word) for word in rest)


def _is_instant(kind: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(kind) and not pa.types.is_date(kind))


def find_time_column(kinds: dict[str, pa.DataType], request: Request) -> str | None:
    if request.time in kinds:
        return request.time
    if request.time == "none":
        return None
    if request.time:
        raise request.unknown("column", request.time, kinds)
    named = [name for name in kinds if _is_time_name(name) and not pa.types.is_date(kinds[name])]
    # The nanoseconds of a ROS stamp are no time of their own.
    named = [
        name for name in named if re.sub("(nano|n)(?=secs?$)", "", name) not in {*named} - {name}
    ]
    named.sort(key=lambda name: not re.search(_SURE, name.lower()))
    typed = [name for name, kind in kinds.items() if _is_instant(kind)]
    found = list(dict.fromkeys([*(name for name in named if name in typed), *named, *typed]))
    if len(found) > 1:
        request.note(
            f"time is taken from '{found[0]}', and not from {listing(found[1:])}; "
            f"{request.argument('time')} chooses"
        )
    if not found and pa.types.is_floating(kinds.get(UNNAMED_INDEX, pa.null())):
        return UNNAMED_INDEX
    return found[0] if found else "tick" if "tick" in kinds else None


def _guess_unit(name: str, stamps: Array, request: Request) -> str:
    """From the size of the stamps, if they are dates, and from how their step fits the period."""
    distinct = np.unique(stamps).astype(np.float64)
    if len(distinct) < 2:
        return "s"
    step, middle = float(np.median(np.diff(distinct))), float(np.median(distinct))
    misfits = {unit: abs(math.log(step * ns / request.period_ns)) for unit, ns in UNITS_NS.items()}
    nearest = min(misfits, key=misfits.__getitem__)
    # These are the years from 2001 to 2096.
    dated = [u for u, ns in UNITS_NS.items() if 1e18 < middle * ns < 4e18 and step * ns <= 60e9]
    if misfits[nearest] < 0.1 and dated in ([], [nearest]):
        return nearest
    if dated and (dated == [nearest] or misfits[nearest] >= 0.1):
        return dated[0]
    flag = request.argument("time_unit")
    likely = "s" if step < 1 and nearest != "ms" else nearest if misfits[nearest] < 2.4 else None
    if likely is None or dated:
        raise request.error(
            f"'{name}' rises by {step:g} a row, so its unit is in doubt; {flag} gives it"
        )
    request.note(
        f"'{name}' is taken to be in {likely}, which gives a row every "
        f"{in_words(step * UNITS_NS[likely])}; {flag} says otherwise"
    )
    return likely


def _numbers(name: str, column: pa.Array, request: Request) -> tuple[Array, float | None]:
    """The stamps that are not null, and their unit in nanoseconds if the type has one."""
    column = column.drop_null()
    if pa.types.is_temporal(column.type) and hasattr(column.type, "unit"):
        counts = column.view(pa.int64() if column.type.bit_width == 64 else pa.int32())
        return counts.to_numpy(), UNITS_NS[column.type.unit]
    if pa.types.is_integer(column.type):
        return column.to_numpy(), None
    try:
        return column.cast(pa.float64()).to_numpy(), None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pass
    try:
        dates = pd.to_datetime(column.to_pandas(), utc=True, format="ISO8601")
    except (ValueError, TypeError):
        raise request.error(
            f"'{name}' holds neither numbers nor ISO dates; "
            f"{request.argument('time')} names another column, or none"
        ) from None
    return _numbers(name, pa.array(dates), request)


def read_times(name: str, column: pa.Array, request: Request) -> tuple[Array, Array]:
    """Which rows have a time, and those times in nanoseconds from any origin."""
    stamps, unit_ns = _numbers(name, column, request)
    rows = np.flatnonzero(np.asarray(pc.is_valid(column)))
    if len(rows) != len(stamps):
        raise request.error(f"'{name}' has blank text where a date should be")
    rows, stamps = rows[np.isfinite(stamps)], stamps[np.isfinite(stamps)]
    if not len(rows):
        return rows, np.zeros(0, np.int64)
    if len(stamps) > 1 and stamps.min() == stamps.max():
        raise request.error(
            f"'{name}' stands still; {request.argument('time')} names another, or none"
        )
    if stamps.dtype.kind != "f":
        stamps = stamps.astype(np.int64)
        # A device's counter of 32 bits starts again when it is full.
        steps = np.diff(stamps)
        stamps = stamps + (np.r_[0, np.cumsum((steps < -0.99 * 2**32) & (steps > -(2**32)))] << 32)
    if unit_ns is None:
        unit = request.time_unit or _word_and_unit(name)[1]
        is_sure = unit or request.time or re.search(_SURE, name.lower())
        if not is_sure and np.count_nonzero(np.diff(stamps) <= 0) > max(1, len(stamps) // 3):
            raise request.error(
                f"'{name}' may be the time, but does not rise; {request.argument('time', name)} "
                f"sorts by it, and with {request.argument('time', 'none')} a row is a tick"
            )
        if unit is None and name == "tick":
            unit_ns = request.period_ns
        else:
            unit_ns = UNITS_NS[unit or _guess_unit(name, stamps, request)]
    middle = np.partition(stamps, len(stamps) // 2)[len(stamps) // 2]
    times_ns = np.clip((stamps - middle) * float(unit_ns), -(2.0**61), 2.0**61)
    return rows, np.rint(times_ns).astype(np.int64)
