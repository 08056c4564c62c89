"""Reads the topics of a PX4 ULog into streams."""

from __future__ import annotations

import io
import os
import re
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pyulog import ULog

from .durations import in_words
from .progress import Progress
from .streams import LONGEST_ARRAY, Column, Request, Stream, counted
from .timeline import without_spikes

_STALE_NS = 10**8


class _WatchedFile(io.FileIO):
    """Shows how far pyulog has read."""

    progress: Progress

    def readinto(self, buffer: Any) -> int | None:  # noqa: ANN401
        self.progress.show(self.tell() / os.fstat(self.fileno()).st_size)
        return super().readinto(buffer)


def _parse(request: Request, **options: object) -> ULog:
    with Progress(f"reading {request.path}") as progress, _WatchedFile(request.path) as file:
        file.progress = progress
        try:
            # pyulog prints its complaints, and also keeps a flag of them.
            with redirect_stdout(io.StringIO()):
                return ULog(io.BufferedReader(file, 1 << 18), **options)
        except MemoryError:
            raise
        except Exception as error:
            raise request.error(f"this ULog cannot be read: {error}") from error


def _columns(name: str, data: ULog.Data, request: Request) -> dict[str, Column]:
    columns = {}
    for field in data.field_data:
        path = field.field_name
        if path == "timestamp" or "_padding" in path:
            continue
        column = name + "." + re.sub(r"\[(\d+)\]", r".\1", path)
        array = path.partition("[")[0]
        if not request.wants_column(column):
            continue
        if field.type_str == "char":
            request.note("left out text", re.sub(r"\.\d+$", "", column))
        elif f"{array}[{LONGEST_ARRAY}]" in data.data and not request.names(f"{name}.{array}"):
            request.note_long_array(f"{name}.{array}")
        else:
            columns[column] = Column(data.data[path])
    return columns


def _stream(name: str, data: ULog.Data, request: Request) -> Stream:
    stamps_us = data.data.get("timestamp", np.zeros(len(next(iter(data.data.values()))), np.uint64))
    is_set = stamps_us < 2**62 // 1000
    # Only a log that starts at boot can have a real stamp of 0, and only at first.
    is_set[1:] &= stamps_us[1:] != 0
    stream = Stream(name, stamps_us.astype(np.int64) * 1000, _columns(name, data, request))
    if not is_set.all():
        request.note("left out samples that have no time", f"{name} ({(~is_set).sum():,})")
        stream = stream.take(is_set)
    return stream


def _start_together(streams: list[Stream], start_ns: int) -> None:
    """The logger first writes each topic's latest sample, which may be as old as the boot."""
    fresh = [times.min() for s in streams if len(times := s.times_ns[s.times_ns >= start_ns])]
    for times in (stream.times_ns for stream in streams if fresh and len(stream.times_ns)):
        if times[0] < start_ns - _STALE_NS and (times[1:2] >= start_ns).all():
            times[0] = min(fresh)


def read(request: Request) -> list[Stream]:
    formats = _parse(request, parse_header_only=True).message_formats
    wanted = [
        name
        for name in formats
        if any(request.wants_topic(own) for own in (name, *(f"{name}/{n}" for n in range(1, 16))))
    ]
    request.offered &= {*formats}
    log = _parse(request, message_name_filter_list=wanted)
    found = {
        f"{data.name}/{data.multi_id}" if data.multi_id else data.name: data
        for data in log.data_list
    }
    request.check_topics({*found} | {*formats} - {*wanted})
    if log.file_corruption:
        request.note("parts of it are damaged, and were passed over")
    if log.dropouts:
        lost_ns = sum(dropout.duration for dropout in log.dropouts) * 1e6
        request.note(f"the logger had {counted(len(log.dropouts), 'dropout')}, {in_words(lost_ns)}")
    streams = [_stream(name, found[name], request) for name in filter(request.wants_topic, found)]
    streams = [stream for stream in streams if stream.columns]
    _start_together(streams, log.start_timestamp * 1000)
    return [without_spikes(stream, request) for stream in streams]
