"""Writes a table as CSV, whole or not at all, and keeps whatever else had its name."""

from __future__ import annotations

import filecmp
import gzip
import itertools
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import RefusedError
from .progress import Progress

if TYPE_CHECKING:
    from .table import Table

CELLS_AT_ONCE = 1 << 18
_TABLES = (".csv", ".csv.gz", ".tsv", ".txt")


def _heading(name: str) -> str:
    """As the recorder writes it: a name that a spreadsheet would run gets an apostrophe."""
    start = name.lstrip(" ")
    is_integer = start[:1] == "-" and start[1:].isdigit()
    if start.startswith(tuple("=+-@\t\r")) and not is_integer:
        name = f"'{name}"
    elif name == name.strip() and not any(mark in name for mark in ',;\t"\r\n'):
        return name
    return '"' + name.replace('"', '""') + '"'


def _text(table: Table, progress: Progress) -> Iterator[bytes]:
    yield (",".join(map(_heading, ["time", *table.columns])) + "\n").encode()
    height = max(256, CELLS_AT_ONCE // len(table.columns))
    for first in range(0, table.rows, height):
        progress.show(first / table.rows)
        end = min(first + height, table.rows)
        cells = np.full((end - first, 1 + len(table.columns)), "", object)
        cells[:, 0] = [*map(repr, table.seconds(first, end).tolist())]
        for index, (rows, values) in enumerate(table.columns.values(), 1):
            low, high = rows.searchsorted((first, end))
            cells[rows[low:high] - first, index] = [*map(repr, values[low:high].tolist())]
        if table.own_rows is not None:
            low, high = table.own_rows.searchsorted((first, end))
            cells = cells[table.own_rows[low:high] - first]
        yield "".join(",".join(row) + "\n" for row in cells.tolist()).encode()


def _is_stream(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout") or path.is_fifo() or path.is_char_device()


def check_output(path: Path, source: Path) -> None:
    """Refuses, before the log is read, a place that cannot or must not be written."""
    if _is_stream(path):
        return
    if path.is_dir():
        raise RefusedError(f"{path}: this is a folder, and the output must be a file")
    if path.exists() and source.exists() and path.samefile(source):
        raise RefusedError(f"{path}: this is the log itself")
    if path.exists() and path.stat().st_size and not path.name.lower().endswith(_TABLES):
        with path.open("rb") as file:
            if file.read(5) != b"time,":
                raise RefusedError(f"{path}: this file is no table, so it is not replaced")
    folder = path.resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise RefusedError(f"{path}: {folder} is no folder that can be written to")


def _keep_other(path: Path, draft: Path) -> Path | None:
    if not path.exists() or not path.stat().st_size or filecmp.cmp(path, draft, shallow=False):
        return None
    places = (Path(f"{path}.kept-{number}") for number in itertools.count(1))
    return path.rename(next(place for place in places if not os.path.lexists(place)))


def write_csv(table: Table, path: Path) -> Path | None:
    """Returns where another file of that name is now kept."""
    with Progress(f"writing {path}") as progress:
        blocks = _text(table, progress)
        if path.suffix == ".gz":
            blocks = (gzip.compress(block, 6, mtime=0) for block in blocks)
        if _is_stream(path):
            is_stdout = str(path) in ("-", "/dev/stdout")
            with open(os.dup(sys.stdout.fileno()) if is_stdout else path, "wb") as stream:
                stream.writelines(blocks)
            return None
        path = path.resolve()
        draft = path.with_name(f".convert-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as file:
                file.writelines(blocks)
                file.flush()
                os.fsync(file.fileno())
            kept = _keep_other(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return kept
