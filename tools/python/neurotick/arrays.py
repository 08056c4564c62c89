"""Turns tables, masked arrays and the like into plain arrays. Pandas is never imported."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._core import blank_bits
from .errors import ArgumentError

Array = NDArray[Any]
Values = Any
"""Whatever the user passed."""


class Input(NamedTuple):
    """One input of a model."""

    name: str
    channels: int
    streams: int
    columns: list[str]
    is_list: bool
    is_fed: bool

    @property
    def no_value(self) -> float:
        """What the engine takes as "not given"."""
        return -1 if self.is_list else math.nan

    def column_names(self, with_streams: bool) -> list[list[str]]:
        """The spellings of each column, as in a CSV file."""
        if self.is_list or (self.channels == 1 and not self.columns):
            names = [[self.name, f"{self.name}.0"]]
        else:
            usual = self.columns or [f"{self.name}.{index}" for index in range(self.channels)]
            names = [[name] for name in usual]
        if not with_streams:
            return names
        return [[f"{name[0]}@{stream}"] for stream in range(self.streams) for name in names]


def _is_pandas(values: Values, kind: str) -> bool:
    return isinstance(values, getattr(sys.modules.get("pandas"), kind, ()))


def is_missing(value: Values) -> bool:
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def _unmask(values: Values, what: str) -> tuple[Array, Array | None]:
    """The numbers, and where they are missing if any may be."""
    if isinstance(values, np.ma.MaskedArray):
        if values.dtype.kind == "O":
            return _unmask(values.tolist(), what)
        return _unmask(values.data, what)[0], np.broadcast_to(values.mask, values.shape)
    if _is_pandas(values, "Series") or _is_pandas(values, "DataFrame"):
        missing = np.asarray(values.isna())
        data = np.where(missing, 0, values.to_numpy(object)) if missing.any() else values.to_numpy()
        return _unmask(data, what)[0], missing
    if hasattr(values, "get_mask"):  # PyTorch's masks say what is there.
        return _unmask(values.get_data(), what)[0], ~np.asarray(values.get_mask())
    if is_missing(values):
        return np.array(0), np.array(True)
    if isinstance(values, list | tuple) and not {*map(type, values)} <= {int, float}:
        return _unmask_each(values, what)
    array = np.asarray(values)
    if array.dtype.kind == "O" and array.ndim:
        return _unmask(array.tolist(), what)
    if array.dtype.kind in "fiub":
        return array, None
    try:
        if array.dtype.kind in "OSUT":
            return array.astype(np.float64), None
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{what} needs numbers: {error}") from None
    raise ArgumentError(f"{what} needs real numbers, not {array.dtype}")


def _unmask_each(items: Iterable[Values], what: str) -> tuple[Array, Array]:
    """One missing value may stand for a whole row."""
    parts = [_unmask(item, what) for item in items]
    shapes = {data.shape for data, missing in parts if data.ndim or not missing}
    if len(shapes) > 1:
        raise ArgumentError(f"{what} has rows of unlike shapes: {sorted(shapes)}")
    shape = (len(parts), *next(iter(shapes), ()))
    numbers = np.empty(shape, np.result_type(*{data.dtype for data, _ in parts}, np.uint8))
    mask = np.zeros(shape, bool)
    for index, (data, missing) in enumerate(parts):
        numbers[index] = data
        mask[index] = False if missing is None else missing
    return numbers, mask


def _numbers(values: Values, port: Input) -> Array:
    data, missing = _unmask(values, f"input '{port.name}'")
    return data if missing is None else np.where(missing, np.float32(port.no_value), data)


def _indices(cell: Values, port: Input) -> Array:
    listed = _numbers(cell.split() if isinstance(cell, str) else cell, port).ravel()
    listed = listed[~np.isnan(listed)]
    if len(listed) > port.channels:
        raise ArgumentError(f"input '{port.name}' holds up to {port.channels} indices")
    return np.pad(listed.astype(np.float32), (0, port.channels - len(listed)), constant_values=-1)


def _with_blanks(rows: Array) -> Array:
    """A table's missing cells are ticks with no new sample, as a CSV file's blank ones are."""
    with np.errstate(over="ignore"):
        rows = rows.astype(np.float32, copy=False)
    rows.view(np.uint32)[np.isnan(rows)] = blank_bits
    return rows


class Table:
    """Columns with names. With `is_row`, each is a single cell."""

    def __init__(self, source: Values, labels: Iterable[object], is_row: bool) -> None:
        self.source = source
        self.is_row = is_row
        self.labels = list(labels)
        self.unused = set(self.labels)
        self.exact: dict[str, list[object]] = {}
        self.folded: dict[str, list[object]] = {}
        for label in self.labels:
            self.exact.setdefault(str(label).strip(), []).append(label)
            self.folded.setdefault(str(label).strip().lower(), []).append(label)

    @staticmethod
    def of(values: Values, is_tick: bool) -> Table | None:
        """None for values without names. A Series is a row for one tick, and otherwise a column."""
        if _is_pandas(values, "Series"):
            labels = values.index if is_tick else [] if values.name is None else [values.name]
            table = Table(values if is_tick else values.to_frame(), labels, is_tick)
        elif isinstance(values, Mapping):
            table = Table(values, values, is_tick)
        elif isinstance(values, tuple) and hasattr(values, "_asdict"):
            table = Table(values._asdict(), values._asdict(), is_tick)
        elif fields := getattr(getattr(values, "dtype", None), "names", None):
            table = Table(values, fields, not np.ndim(values))
        else:
            labels = getattr(values, "column_names", getattr(values, "columns", ()))
            table = Table(values, labels, False)
        return None if all(isinstance(label, int | np.integer) for label in table.labels) else table

    def find(self, spellings: list[str]) -> object:
        for name in spellings:
            found = self.exact.get(name) or self.folded.get(name.lower(), [])
            if len(found) > 1:
                raise ArgumentError(f"{len(found)} columns are named '{name}'")
            if found:
                return found[0]
        return None

    def names_for(self, port: Input) -> list[list[str]] | None:
        """None if it has no column of that input."""
        for with_streams in (True, False) if port.streams > 1 else (False,):
            names = port.column_names(with_streams)
            if any(self.find(spellings) is not None for spellings in names):
                return names
        return None

    def lacks(self, name: str, port: Input) -> ArgumentError:
        return ArgumentError(
            f"there is no column '{name}', which input '{port.name}' needs, among "
            f"{', '.join(map(str, self.labels)):.300}"
        )

    def read(self, label: object, port: Input) -> Array:
        cells = self.source[label]
        if port.is_list:
            lists = [_indices(cell, port) for cell in ([cells] if self.is_row else cells)]
            return np.reshape(lists, (-1, port.channels))
        column = np.atleast_1d(_numbers(cells, port))
        if column.size != len(column):
            raise ArgumentError(f"column '{label}' needs one number in each row")
        return column

    def take(self, port: Input, names: list[list[str]], is_tick: bool) -> Array:
        columns = []
        for spellings in names:
            if (label := self.find(spellings)) is None:
                raise self.lacks(spellings[0], port)
            self.unused.discard(label)
            columns.append(self.read(label, port))
        if len({len(column) for column in columns}) > 1:
            raise ArgumentError(f"the columns of input '{port.name}' differ in length")
        rows = np.column_stack(columns)
        if is_tick:
            return rows[0] if len(rows) == 1 else rows
        return _with_blanks(rows)

    def skip_ticks(self, is_tick: bool) -> None:
        """A CSV file's rows hold until the next one's `tick`, and a table's do not."""
        label = self.find(["tick"])
        if label not in self.unused:
            return
        self.unused.remove(label)
        if not is_tick and (np.diff(np.ravel(self.source[label])) != 1).any():
            raise ArgumentError("the column 'tick' must rise by 1, since each row is one tick")


def _has_named_rows(values: Values, port: Input, is_tick: bool) -> bool:
    """Whether it is a list of rows with names, one for each tick or stream."""
    if not isinstance(values, list | tuple) or (is_tick and port.streams == 1):
        return False
    return any(Table.of(row, True) for row in values if not isinstance(row, list | int | float))


def _one_input(values: Values, port: Input, is_tick: bool) -> Array:
    table = Table.of(values, is_tick)
    if table and (names := table.names_for(port)):
        return table.take(port, names, is_tick)
    is_column = table and not table.is_row and _is_pandas(values, "Series")
    # A table in which no name fits is taken in order, unless the model has named the channels.
    if table and (isinstance(values, Mapping) or (port.columns and not is_column)):
        raise table.lacks(port.column_names(False)[0][0], port)
    if table and getattr(getattr(values, "dtype", None), "names", None):
        return table.take(port, [[str(label)] for label in table.labels], is_tick)
    if is_tick and (values is np.ma.masked or is_missing(values)):
        return np.full(port.streams * port.channels, port.no_value, np.float32)
    if _has_named_rows(values, port, is_tick):
        values = [_one_input(row, port, True) for row in values]
    return _numbers(values, port)


def _all_inputs(values: Values, ports: list[Input], is_tick: bool) -> dict[str, Array]:
    if not is_tick and _has_named_rows(values, ports[0], False):
        rows = [_all_inputs(row, ports, True) for row in values]
        return {
            port.name: _numbers([row.get(port.name) for row in rows], port)
            for port in ports
            if any(port.name in row for row in rows)
        }
    table = Table.of(values, is_tick)
    found = {port.name: table.names_for(port) for port in ports} if table else {}
    if not table or not any(found.values()):
        return {ports[0].name: _one_input(values, ports[0], is_tick)}
    arrays = {
        port.name: table.take(port, names, is_tick) for port in ports if (names := found[port.name])
    }
    table.skip_ticks(is_tick)
    # A column that is left over may be that input's, misspelt.
    for port in ports:
        if table.unused and port.name not in arrays:
            raise table.lacks(port.column_names(port.streams > 1)[0][0], port)
    return arrays


def arrange(inputs: Values, described: list[Any], is_tick: bool) -> dict[str, Array]:
    """An array for each input that is given: for one tick, or with a row for each."""
    ports = {port.name: port for port in map(Input._make, described)}
    if isinstance(inputs, Mapping):
        # The engine has the message for an unknown name.
        return {
            name: _one_input(values, ports[name], is_tick) if name in ports else np.empty(0)
            for name, values in inputs.items()
        }
    writable = [port for port in ports.values() if not port.is_fed]
    if not writable:
        raise ArgumentError("the model has no input to write")
    return _all_inputs(inputs, writable, is_tick)


def doubt_of_time(inputs: Values, period: float) -> str | None:
    """Why a table's own time column says that its rows are not one a tick."""
    table = None if isinstance(inputs, Mapping) else Table.of(inputs, False)
    if not table or table.is_row:
        return None
    for name in ("time", "timestamp", "stamp"):
        labels = table.folded.get(name, [])
        times = np.asarray(inputs[labels[0]]) if len(labels) == 1 else np.empty(0)
        if times.ndim != 1 or len(times) < 4 or times.dtype.kind not in "fiumM":
            continue
        is_dated = times.dtype.kind in "mM"
        steps = (
            np.diff(times) / np.timedelta64(1, "s") if is_dated else np.diff(times.astype(float))
        )
        gaps = np.abs(steps) > 3.5 * np.quantile(steps, 0.9, method="lower")
        usual = steps[~gaps].mean() if not gaps.all() else math.nan
        if not any(abs(usual / 1000**power - period) <= 0.02 * period for power in range(4)):
            return f"column '{labels[0]}' does not step by the period of {period:g} s"
        if gaps.any():
            return f"column '{labels[0]}' has a gap after row {np.argmax(gaps)}"
    return None


def overlay(values: Values, name: str, present: Array) -> Array:
    """The values for a tensor, which keeps its `present` ones where they are missing."""
    data, missing = _unmask(values, f"tensor '{name}'")
    if missing is None or data.shape != present.shape:
        return data
    present[~missing] = data[~missing]
    return present
