"""Reads what an engine publishes, from any process."""

from __future__ import annotations

import json
import math
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from . import _core

_SLICE = 0.05  # How long Ctrl-C, or `close` from another thread, may have to wait.


class Record(NamedTuple):
    topic: str
    tick: int
    time_ns: int
    data: Any
    """An array of values or of the neurons that fired, or parsed JSON."""


class Subscriber:
    """Gets the topics that start with `prefix`. Iterating over it waits for each record."""

    def __init__(self, address: str, prefix: str = "") -> None:
        self._core = _core.Subscriber(address, prefix)
        self._lock = threading.Lock()

    def _turn(self) -> AbstractContextManager[object]:
        """After a fork, the lock may be held by a thread that the child lacks."""
        return nullcontext() if self._core.inherited() else self._lock

    def __enter__(self) -> Subscriber:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Record]:
        while record := self.next():
            yield record

    def next(self, timeout: float = math.inf) -> Record | None:
        """None if nothing came for so many seconds."""
        deadline = time.monotonic() + timeout
        while True:
            left = max(deadline - time.monotonic(), 0)
            with self._turn():
                got = self._core.next(int(min(left, _SLICE) * 1e9))
            if got:
                topic, tick, time_ns, data = got
                return Record(
                    topic, tick, time_ns, json.loads(data) if isinstance(data, bytes) else data
                )
            if left == 0:
                return None

    @property
    def lost_messages(self) -> int:
        with self._turn():
            return self._core.lost()

    def close(self) -> None:
        with self._turn():
            self._core.close()
