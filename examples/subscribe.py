"""Prints a line for each record of a model's stream, as docs/wire-format.md describes it.

pip install pynng
neurotick run configs/demo.yaml --publish ipc:///tmp/demo.pub &
python examples/subscribe.py ipc:///tmp/demo.pub
"""

import contextlib
import json
import struct
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pynng

HEADER = struct.Struct("<HBBIQQ")
PART = struct.Struct("<QqIII")
VALUES, SPIKES, JSON = range(3)
TYPES = "fdIq"


class Record(NamedTuple):
    topic: str
    generation: int
    tick: int
    time_ns: int
    data: Any  # A flat list of values, a list of neurons' indices, or a dict.


def decode(kind: int, value_type: int, data: bytes) -> object:
    if kind == JSON:
        return json.loads(data)
    if kind == VALUES:
        return [value for (value,) in struct.iter_unpack("<" + TYPES[value_type], data)]
    neurons, index, shift = [], 0, 0
    for byte in data:
        index += (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            neurons.append(index)
            index, shift = index + 1, 0
    if shift:
        raise ValueError("truncated spikes")
    return neurons


def take(message: bytes, at: int, size: int) -> tuple[bytes, int]:
    """The `size` bytes from `at`, and where they end."""
    if at + size > len(message):
        raise ValueError("truncated message")
    return message[at : at + size], at + size


def records(messages: Iterable[bytes]) -> Iterator[Record]:
    """Yields whole records only. Raises ValueError at a message that is cut or not version 1."""
    pending, pending_key = bytearray(), None
    for message in messages:
        topic, _, body = message.partition(b"\0")
        header, at = take(body, 0, HEADER.size)
        version, kind, value_type, generation, _sequence, _dropped = HEADER.unpack(header)
        if version != 1:
            raise ValueError(f"unknown version {version}")
        if kind > JSON or value_type >= len(TYPES):
            continue
        while at < len(body) or at == HEADER.size:  # A message has at least one part.
            part, at = take(body, at, PART.size)
            tick, time_ns, total, offset, size = PART.unpack(part)
            piece, at = take(body, at, size)
            key = (topic, tick, time_ns, total)
            if offset == 0:
                pending, pending_key = bytearray(), key
            if key != pending_key or offset != len(pending):
                continue  # An earlier part of this record was lost.
            pending += piece
            if len(pending) == total:
                data = decode(kind, value_type, bytes(pending))
                yield Record(topic.decode(), generation, tick, time_ns, data)


def receive(url: str) -> Iterator[bytes]:
    """Yields every topic's messages. It waits for the model, and follows it through restarts."""
    # NNG drops messages when its queue is full, and sees Ctrl-C only between receives.
    with pynng.Sub0(topics="", recv_buffer_size=8192, recv_timeout=200) as socket:
        socket.dial(url, block=False)
        while True:
            with contextlib.suppress(pynng.Timeout):
                yield socket.recv()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} URL")
    with contextlib.suppress(KeyboardInterrupt):
        for record in records(receive(sys.argv[1])):
            print(f"{record.tick} {record.topic} {record.data!s:.100}", flush=True)


if __name__ == "__main__":
    main()
