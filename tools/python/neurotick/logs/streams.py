"""What a format's reader is asked for, and what it gives back."""

from __future__ import annotations

import difflib
import importlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from ..arrays import Array
from ..errors import DataError

LONGEST_ARRAY = 256
"""An array with more numbers than this is read only if `columns` names it."""


class Column(NamedTuple):
    values: Array
    present: Array | None = None
    """Which samples have a value, unless all do."""


@dataclass
class Stream:
    """Columns that were sampled together."""

    name: str
    times_ns: Array
    columns: dict[str, Column]

    def take(self, samples: Array | slice) -> Stream:
        columns = {
            name: Column(values[samples], None if present is None else present[samples])
            for name, (values, present) in self.columns.items()
        }
        return Stream(self.name, self.times_ns[samples], columns)


def listing(names: Iterable[str], most: int = 12) -> str:
    unique = list(dict.fromkeys(names))
    rest = f" and {len(unique) - most:,} more" if len(unique) > most else ""
    return ", ".join(unique[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Puts `part_2` before `part_10`."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), str(path)))


def require(path: Path, extra: str, *modules: str) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise DataError(
                f'{path}: reading it needs {module} ({error}): pip install "neurotick[{extra}]"'
            ) from None


def _lineage(name: str) -> list[str]:
    """`a.b.c` gives `a`, `a.b` and `a.b.c`."""
    return list(accumulate(name.split("."), "{}.{}".format))


class Patterns:
    """The columns that were asked for. A name stands for all within it, and may have wildcards."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.ranks = {pattern: rank for rank, pattern in enumerate(dict.fromkeys(patterns))}
        self.wild = [pattern for pattern in self.ranks if "*" in pattern or "?" in pattern]
        self.spelt_out = {name for pattern in self.ranks for name in _lineage(pattern)}

    def covering(self, column: str) -> list[str]:
        names = _lineage(column)
        wild = [p for p in self.wild if any(fnmatchcase(name, p) for name in names)]
        return [name for name in names if name in self.ranks] + wild

    def may_reach_into(self, name: str) -> bool:
        starts = (re.split(r"[*?]", pattern)[0] for pattern in self.wild)
        return name in self.spelt_out or any(map(name.startswith, starts))


@dataclass
class Request:
    """One call's arguments, and what it has to tell the user. Topics have no leading slash."""

    path: Path
    period_ns: float
    topics: list[str]
    columns: Patterns
    stamps: str | None
    time: str | None
    time_unit: str | None
    definitions: Path | None
    start_ns: float | None
    end_ns: float | None
    is_command: bool
    notes: dict[str, list[str]] = field(default_factory=dict)
    """For each remark, what it is about."""
    offered: set[str] = field(default_factory=set)
    """The names that a misspelt column may have meant."""

    def argument(self, name: str, value: str | None = None) -> str:
        """An argument as this caller writes it."""
        if self.is_command:
            return f"--{name.replace('_', '-')} {value or ''}".strip()
        return f'{name}="{value}"' if value else f"`{name}`"

    def error(self, cause: str) -> DataError:
        return DataError(f"{self.path}: {cause}")

    def note(self, remark: str, subject: str = "") -> None:
        self.notes.setdefault(remark, []).append(subject)

    def remarks(self) -> list[str]:
        return [
            f"{self.path}: {remark}: {listing(subjects, 40)}".removesuffix(": ")
            for remark, subjects in self.notes.items()
        ]

    def note_long_array(self, name: str) -> None:
        self.note(
            f"left out arrays of over {LONGEST_ARRAY} numbers, "
            f"which are read if {self.argument('columns')} names them",
            name,
        )

    def wants_topic(self, topic: str) -> bool:
        if self.topics and not any(fnmatchcase(topic, pattern) for pattern in self.topics):
            return False
        return self.wants_part_of(topic)

    def wants_part_of(self, name: str) -> bool:
        """Whether a column that is `name`, or lies within it, may be wanted."""
        return self.wants_column(name) or self.columns.may_reach_into(name)

    def wants_column(self, name: str) -> bool:
        self.offered.add(name)
        return not self.columns.ranks or bool(self.columns.covering(name))

    def names(self, name: str) -> bool:
        """Whether a topic or an array was asked for by its own name, and not by a wildcard."""
        return name in self.topics or name in self.columns.spelt_out

    def unknown(self, kind: str, name: str, known: Collection[str]) -> DataError:
        if close := difflib.get_close_matches(name, known, 1):
            return self.error(f"there is no {kind} '{name}' (did you mean '{close[0]}'?)")
        return self.error(f"there is no {kind} '{name}', among {listing(sorted(known), 40)}")

    def check_topics(self, known: Collection[str]) -> None:
        for pattern in self.topics:
            if not any(fnmatchcase(topic, pattern) for topic in known):
                raise self.unknown("topic", pattern, known)

    def order_columns(self, found: list[str]) -> list[str]:
        """The columns in the order in which they were asked for."""
        covering = {name: self.columns.covering(name) for name in found}
        used = {pattern for patterns in covering.values() for pattern in patterns}
        ranks = self.columns.ranks
        for pattern in ranks:
            if pattern not in used and pattern in self.offered:
                raise self.error("; ".join([f"'{pattern}' has no numbers", *self.notes]))
            if pattern not in used:
                raise self.unknown("column", pattern, self.offered)
        return sorted(covering, key=lambda name: min((ranks[p] for p in covering[name]), default=0))
