"""Reads a Parquet file, or a dataset in a folder, into streams."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from ..arrays import Array
from ..errors import Error
from .cadence import step_over
from .parquet_time import find_time_column, read_times
from .placing import TOLERANCE
from .progress import Progress
from .reading import PARQUET_FILES
from .streams import LONGEST_ARRAY, Column, Patterns, Request, Stream, counted, in_natural_order
from .timeline import without_spikes

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_SCANS = 8


class _Leaf(NamedTuple):
    path: tuple[str, ...]
    type: pa.DataType


def _open(request: Request) -> ds.Dataset:
    folder = request.path.absolute()
    if not folder.is_dir():
        return ds.dataset(str(folder), format="parquet")
    found = (path for pattern in PARQUET_FILES for path in folder.glob(pattern) if path.is_file())
    files = [
        str(path)
        for path in in_natural_order(found)
        if not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(folder)}
    schemas = [*map(pq.read_schema, files), ds.dataset(files, **options).schema]
    return ds.dataset(files, pa.unify_schemas(schemas, promote_options="permissive"), **options)


def _load(dataset: ds.Dataset, names: list[str]) -> dict[str, pa.Array]:
    table = dataset.to_table({name: ds.field(name) for name in names})
    return {name: _plain(table[index].combine_chunks()) for index, name in enumerate(names)}


def _leaves(fields: Iterable[pa.Field], at: tuple[str, ...] = ()) -> Iterator[_Leaf]:
    for field in fields:
        if isinstance(field.type, pa.StructType):
            yield from _leaves(field.type, (*at, field.name))
        elif not pa.types.is_nested(field.type):
            yield _Leaf((*at, field.name), field.type)


def _time(dataset: ds.Dataset, request: Request) -> tuple[list[str], pa.Array | None]:
    """The columns that hold the time, and its values."""
    index = _range_index(dataset)
    leaves = {".".join(leaf.path): leaf for leaf in _leaves(dataset.schema)}
    kinds = {name: part.type for name, part in (index | leaves).items()}
    if (name := find_time_column(kinds, request)) is None:
        return [], None
    if name not in leaves:
        return [name], index[name]
    # ROS splits a stamp into two columns.
    fractions = (re.sub("sec(s?)$", rf"{prefix}sec\1", name) for prefix in ("nano", "n"))
    names = [name, *(other for other in fractions if other != name and other in leaves)][:2]
    table = dataset.to_table({each: ds.field(*leaves[each].path) for each in names})
    parts = [_plain(column.combine_chunks()) for column in table.columns]
    if len(parts) == 1:
        return names, parts[0]
    seconds, nanoseconds = (part.cast(pa.int64()) for part in parts)
    return names, pc.add(pc.multiply(seconds, 10**9), nanoseconds).cast(pa.duration("ns"))


def _plain(column: pa.Array) -> pa.Array:
    if isinstance(column, pa.ExtensionArray):
        return column.storage
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _range_index(dataset: ds.Dataset) -> dict[str, pa.Array]:
    """Pandas keeps an index that rises evenly in the metadata alone."""
    for index in (dataset.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("name"):
            values = np.arange(index["start"], index["stop"], index["step"])
            if len(values) == dataset.count_rows():
                return {str(index["name"]): pa.array(values)}
    return {}


def _may_hold_numbers(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.StructType):
        return any(_may_hold_numbers(field.type) for field in kind)
    if isinstance(kind, (*_LISTS, pa.DictionaryType)):
        return _may_hold_numbers(kind.value_type)
    return not ("binary" in str(kind) or pa.types.is_temporal(kind) or pa.types.is_map(kind))


def _is_too_long(name: str, column: pa.Array, request: Request) -> bool:
    if not isinstance(column.type, _LISTS) or request.names(name):
        return False
    size = 1
    while isinstance(column.type, _LISTS):
        size *= pc.max(pc.list_value_length(column)).as_py() or 0
        column = column.flatten()
    if size > LONGEST_ARRAY:
        request.note_long_array(name)
    return size > LONGEST_ARRAY


def _as_numbers(column: pa.Array) -> Column | None:
    if not _may_hold_numbers(column.type):
        return None
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.uint8())
    elif not pa.types.is_integer(column.type) and column.type != pa.float32():
        try:
            column = column.cast(pa.float64())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
    present = np.asarray(pc.is_valid(column)) if column.null_count else None
    return Column(column.fill_null(0).to_numpy(), present)


def _flatten(
    name: str, column: pa.Array, used: list[str], request: Request
) -> Iterator[tuple[str, Column]]:
    column = _plain(column)
    if name in used or not request.wants_part_of(name) or _is_too_long(name, column, request):
        return
    if isinstance(column.type, pa.StructType):
        for field, part in zip(column.type, column.flatten(), strict=True):
            yield from _flatten(f"{name}.{field.name}", part, used, request)
    elif isinstance(column.type, _LISTS) and _may_hold_numbers(column.type):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        items, starts = column.flatten(), np.cumsum(lengths) - lengths
        for index in range(lengths.max(initial=0)):
            places = pa.array(starts + index, mask=lengths <= index)
            yield from _flatten(f"{name}.{index}", items.take(places), used, request)
    elif request.wants_column(name):
        if numbers := _as_numbers(column):
            yield name, numbers
        else:
            request.note("left out columns that are not numbers", name)


def _is_wanted(dataset: ds.Dataset, field: pa.Field, request: Request) -> bool:
    name = field.name
    if name.startswith("__index_level_") or not request.wants_part_of(name):
        return False
    if name.strip().lower() in ("time", "tick"):
        request.note("left out columns that would be taken for the table's time", name)
        return False
    if not _may_hold_numbers(field.type):
        request.note("left out columns that are not numbers", name)
        return False
    if not isinstance(field.type, _LISTS):
        return True
    # The first rows tell of images, before all are in memory.
    head = dataset.head(8, {name: ds.field(name)}, batch_size=8, batch_readahead=0)
    return not _is_too_long(name, head[0].combine_chunks(), request)


def _columns(dataset: ds.Dataset, used: list[str], request: Request) -> dict[str, Column]:
    fields = (field for field in dataset.schema if field.name not in used)
    names = [field.name for field in fields if _is_wanted(dataset, field, request)]
    columns: dict[str, Column] = {}
    # Each scan parses the metadata of all columns, so there are only a few.
    width = len(names) // _SCANS + 1
    with Progress(f"reading {request.path}") as progress:
        for first in range(0, len(names), width):
            progress.show(first / len(names))
            for name, whole in _load(dataset, names[first : first + width]).items():
                for leaf, column in _flatten(name, whole, used, request):
                    if columns.setdefault(leaf, column) is not column:
                        raise request.error(f"two columns would be named '{leaf}'")
    return columns


def _first_restart(times_ns: Array) -> int | None:
    """Where time goes back over rows that came before. Rows in no order at all do not count."""
    steps = np.diff(times_ns)
    if not len(steps) or np.count_nonzero(steps < 0) > max(1, len(steps) // 10):
        return None
    starts = np.r_[0, np.flatnonzero(steps < -8 * np.median(np.abs(steps))) + 1]
    firsts, lasts = np.minimum.reduceat(times_ns, starts), np.maximum.reduceat(times_ns, starts)
    order = np.argsort(firsts, kind="stable")
    # Rows that merely came late fill holes, and so leave the usual step as it is.
    is_crowded = (
        np.quantile(np.diff(np.sort(times_ns)), 0.1) < np.quantile(np.abs(steps), 0.1) * 0.9
    )
    overlaps = np.flatnonzero(firsts[order][1:] < lasts[order][:-1])
    if not len(overlaps) or not is_crowded:
        return None
    return int(starts[order[overlaps[0] : overlaps[0] + 2].max()])


def _by_sensor(table: Stream) -> list[Stream]:
    """Splits a table in which each sensor has rows of its own, with nulls for the others."""
    groups: dict[bytes, dict[str, Column]] = defaultdict(dict)
    for name, column in table.columns.items():
        pattern = b"" if column.present is None else np.packbits(column.present).tobytes()
        groups[pattern][name] = column
    streams = []
    for columns in groups.values():
        name, (_, present) = next(iter(columns.items()))
        stream = Stream(name if len(groups) > 1 else table.name, table.times_ns, columns)
        streams.append(stream if present is None or not present.any() else stream.take(present))
    return streams


def _streams(dataset: ds.Dataset, request: Request) -> list[Stream]:
    if not (count := dataset.count_rows()):
        raise request.error("it has no rows")
    if twice := [name for name, uses in Counter(dataset.schema.names).items() if uses > 1]:
        raise request.error(f"two columns are named '{twice[0]}'")
    used, stamps = _time(dataset, request)
    request.columns = Patterns(name for name in request.columns.ranks if name not in used)
    table = Stream("the table", np.arange(count), _columns(dataset, used, request))
    lengths = {len(column.values) for column in table.columns.values()}
    if (lengths | {count if stamps is None else len(stamps)}) != {count}:
        raise request.error(f"it is damaged: not every column has its {counted(count, 'row')}")
    if stamps is None:
        if not request.time:
            request.note(
                "no column looks like time, so each row is one tick; "
                f"{request.argument('time')} names one, or none"
            )
        table.times_ns = np.rint(table.times_ns * request.period_ns).astype(np.int64)
        return [table]

    time = used[0]
    rows, times_ns = read_times(time, stamps, request)
    if len(rows) < count:
        request.note(f"left out {counted(count - len(rows), 'row')} with no '{time}'")
        table = table.take(rows)
    table.times_ns = times_ns
    step_ns = step_over(np.sort(times_ns), 64)
    is_dense = step_ns < (1 - TOLERANCE) * request.period_ns or (np.diff(times_ns) <= 0).any()
    streams = [without_spikes(s, request) for s in (_by_sensor(table) if is_dense else [table])]
    for stream in streams:
        if (row := _first_restart(stream.times_ns)) is not None:
            raise request.error(
                f"'{time}' starts again after {counted(row, 'row')} of {stream.name}, as in a file "
                f"of several runs; with {request.argument('time', 'none')} a row is a tick"
            )
    return streams


def read(request: Request) -> list[Stream]:
    try:
        return _streams(_open(request), request)
    except (Error, MemoryError):
        raise
    # Damaged names and pandas' metadata fail as text, and not in Arrow.
    except (pa.ArrowException, ValueError, KeyError) as error:
        raise request.error(f"this Parquet cannot be read: {error}") from error
