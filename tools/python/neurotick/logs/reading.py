"""Tells a log's format, and has it read."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..engine import File
from ..errors import ArgumentError
from .durations import UNITS_NS, Duration, nanoseconds
from .streams import Patterns, Request, require

if TYPE_CHECKING:
    import pandas as pd

    from .table import Table

STAMPS = ("header", "receive")
Names = str | Iterable[str]


class Format(NamedTuple):
    name: str
    extra: str
    """Also the name of its reader's module."""
    library: str
    magics: tuple[bytes, ...]
    in_folder: tuple[str, ...]
    arguments: tuple[str, ...]


BAG_MAGICS = (b"#ROSBAG", b"\x89MCAP", b"SQLite format 3", b"\x28\xb5\x2f\xfd")
BAG_FILES = ("*.mcap", "*.db3", "*.mcap.zstd", "*.db3.zstd", "*.bag", "*.bag.active")
PARQUET_FILES = ("**/*.parquet", "**/*.parq", "**/*.pq")
FORMATS = (
    Format("a bag", "ros", "rosbags", BAG_MAGICS, BAG_FILES, ("topics", "stamps", "definitions")),
    Format("ULog", "ulog", "pyulog", (b"ULog",), (), ("topics",)),
    Format("Parquet", "parquet", "pyarrow", (b"PAR1",), PARQUET_FILES, ("time", "time_unit")),
)


def _format_of(request: Request) -> Format:
    if request.path.is_dir():
        for known in FORMATS:
            if any(any(request.path.glob(pattern)) for pattern in known.in_folder):
                return known
        raise request.error("this folder has no .mcap, .db3, .bag or .parquet file")
    if request.path.exists() and not request.path.is_file():
        raise request.error("a log must be a file or a folder, and not a pipe or a device")
    with request.path.open("rb") as file:
        start = file.read(16)
    for known in FORMATS:
        if start.startswith(known.magics):
            return known
    raise request.error("this is no ROS bag, ULog or Parquet file" if start else "it is empty")


def _patterns(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


def make_request(
    path: File,
    period: Duration,
    *,
    topics: Names | None,
    columns: Names | None,
    start: Duration | None,
    end: Duration | None,
    stamps: str | None,
    definitions: File | None,
    time: str | None,
    time_unit: str | None,
    is_command: bool,
) -> Request:
    if stamps not in (None, *STAMPS):
        raise ArgumentError(f"stamps must be 'header' or 'receive', not {stamps!r}")
    if time_unit not in (None, *UNITS_NS):
        raise ArgumentError(f"the time unit must be s, ms, us or ns, not {time_unit!r}")
    path = Path(path)
    return Request(
        path=path.parent if path.name == "metadata.yaml" and os.path.isfile(path) else path,
        period_ns=nanoseconds(period, "the period", least_ns=1),
        topics=[topic.lstrip("/") for topic in _patterns(topics)],
        columns=Patterns(column for column in _patterns(columns) if column != "time"),
        start_ns=None if start is None else nanoseconds(start, "the start"),
        end_ns=None if end is None else nanoseconds(end, "the end"),
        stamps=stamps,
        definitions=None if definitions is None else Path(definitions),
        time=time,
        time_unit=time_unit,
        is_command=is_command,
    )


def read_table(request: Request) -> Table:
    try:
        known = _format_of(request)
        for name in {name for other in FORMATS for name in other.arguments} - {*known.arguments}:
            if getattr(request, name):
                raise ArgumentError(f"{request.argument(name)} is not for {known.name}")
        if "topics" in known.arguments:
            request.columns = Patterns(column.lstrip("/") for column in request.columns.ranks)
        require(request.path, known.extra, known.library, "pandas")
        streams = importlib.import_module(f".{known.extra}", __package__).read(request)
    except OSError as error:
        raise request.error(error.strerror or str(error)) from error
    from .table import tabulate

    return tabulate(streams, request, is_table="topics" not in known.arguments)


def read_log(
    path: File,
    period: Duration,
    *,
    topics: Names | None = None,
    columns: Names | None = None,
    start: Duration | None = None,
    end: Duration | None = None,
    stamps: str | None = None,
    definitions: File | None = None,
    time: str | None = None,
    time_unit: str | None = None,
) -> pd.DataFrame:
    """Reads a ROS bag, a PX4 ULog or Parquet into a DataFrame with a row for each tick.

    `period` is like "2ms", "500Hz" or "1/60s", or else a number of seconds. The first column is
    `time`, and NaN means that there is no new sample at that tick. What is left out, or in doubt,
    is told in warnings.

    `topics` and `columns` take names or wildcards. `start` and `end` count from the first sample.
    For a bag, `stamps` is "header" or "receive", and `definitions` a folder with the .msg files
    that it lacks. For Parquet, `time` is a name or "none", and `time_unit` is "s", "ms",
    "us" or "ns".
    """
    request = make_request(
        path,
        period,
        topics=topics,
        columns=columns,
        start=start,
        end=end,
        stamps=stamps,
        definitions=definitions,
        time=time,
        time_unit=time_unit,
        is_command=False,
    )
    table = read_table(request)
    from .table import as_frame

    frame = as_frame(table, request)
    for remark in request.remarks():
        warnings.warn(remark, stacklevel=2)
    return frame
