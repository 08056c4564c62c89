"""A log at a period. Only cells with a sample are held, so blanks cost nothing."""

from __future__ import annotations

import os
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from .durations import in_words
from .placing import keeps_period, place
from .streams import Request, Stream
from .timeline import tidy

MOST_ROWS = 10**9


class Cells(NamedTuple):
    rows: Array
    values: Array


class Table(NamedTuple):
    rows: int
    period_ns: float
    columns: dict[str, Cells]
    own_rows: Array | None = None
    """Of a table that is already at the period. Its CSV has no rows for the gaps between these."""

    def seconds(self, first: int, end: int) -> Array:
        return np.asarray(np.rint(np.arange(first, end) * self.period_ns) / 1e9)


def _latest(rows: Array) -> Array | slice:
    """Picks the last sample of each row."""
    is_last = np.r_[rows[1:] != rows[:-1], True]
    return slice(None) if is_last.all() else is_last


def _cells(stream: Stream, rows: Array, request: Request) -> dict[str, Cells]:
    latest = _latest(rows)
    shared_rows = rows[latest]
    columns, passed_over = {}, 0
    for name, (values, present) in stream.columns.items():
        if present is None:
            columns[name] = Cells(shared_rows, values[latest])
        else:
            values = values[present]
            own = _latest(rows[present])
            columns[name] = Cells(rows[present][own], values[own])
        passed_over = max(passed_over, len(values) - len(columns[name].rows))
    if passed_over:
        request.note(
            "left out samples that a later one in the same period replaced",
            f"{stream.name} ({passed_over:,} of {len(rows):,})",
        )
    return columns


def _note_failed_readings(columns: dict[str, Cells], request: Request) -> None:
    remark = "readings of NaN look like blanks in a DataFrame, though not in `convert`'s CSV"
    if request.is_command:
        remark = "readings of NaN are written as nan, and will play as failed readings"
    for name, cells in columns.items():
        if failed := np.count_nonzero(np.isnan(cells.values)):
            request.note(remark, f"{name} ({failed:,})")


def tabulate(streams: list[Stream], request: Request, is_table: bool) -> Table:
    streams = [stream for stream in streams if stream.columns and len(stream.times_ns)]
    names = [name for stream in streams for name in stream.columns]
    ordered = request.order_columns(names)
    if not names:
        reasons = [remark.removeprefix(f"{request.path}: ") for remark in request.remarks()]
        raise request.error("; ".join(["there are no numbers to read", *reasons]))
    if len(ordered) < len(names):
        twice = pd.Index(names)[pd.Index(names).duplicated()][0]
        raise request.error(f"two columns would be named '{twice}'")

    streams = tidy(streams, request)
    span_ns = max(int(s.times_ns[-1]) for s in streams) - min(int(s.times_ns[0]) for s in streams)
    if span_ns / request.period_ns > MOST_ROWS:
        raise request.error(
            f"it lasts {in_words(span_ns)}, which is over {MOST_ROWS:,} periods of "
            f"{in_words(request.period_ns)}; {_ways_to_shrink(request)}"
        )
    placed = place(streams, request)
    columns = dict.fromkeys(ordered, Cells(np.zeros(0, np.int64), np.zeros(0)))
    for stream, rows in zip(streams, placed, strict=True):
        columns |= _cells(stream, rows, request)
    _note_failed_readings(columns, request)
    own_rows = np.unique(placed[0]) if is_table and keeps_period(streams[0], request) else None
    return Table(max(int(rows[-1]) for rows in placed) + 1, request.period_ns, columns, own_rows)


def _ways_to_shrink(request: Request) -> str:
    columns, start, end = map(request.argument, ("columns", "start", "end"))
    return f"take a longer period, or a part of it with {columns}, {start} or {end}"


def as_frame(table: Table, request: Request) -> pd.DataFrame:
    shape = (1 + len(table.columns), table.rows)
    size = 8 * shape[0] * shape[1]
    if size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2:
        raise request.error(
            f"{table.rows:,} rows of {shape[0]:,} columns would take {size / 1e9:,.1f} GB, over "
            f"half of the memory; {_ways_to_shrink(request)}"
        )
    numbers = np.full(shape, np.nan)
    numbers[0] = table.seconds(0, table.rows)
    for column, (rows, values) in zip(numbers[1:], table.columns.values(), strict=True):
        column[rows] = values
    return pd.DataFrame(numbers.T, columns=["time", *table.columns], copy=False)
