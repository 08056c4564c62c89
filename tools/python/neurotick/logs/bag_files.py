"""Gets the raw messages out of a bag's files, also where a recorder did not close them."""

from __future__ import annotations

import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rosbags import rosbag1
from rosbags.rosbag1 import reader as records1
from rosbags.rosbag2.storage_mcap import McapReader
from ruamel.yaml import YAML, YAMLError

from ..errors import Error
from .progress import Progress
from .reading import BAG_FILES, BAG_MAGICS
from .streams import Request, counted, in_natural_order, require

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ROS1_MAGIC, MCAP_MAGIC, SQLITE_MAGIC, ZSTD_MAGIC = BAG_MAGICS


class Channel(NamedTuple):
    topic: str
    type: str
    encoding: str
    definition: str
    """Empty if the file has none."""
    is_idl: bool = False


Sink = Callable[[int, bytes], None]
"""Takes a message's receive time in nanoseconds, and its bytes."""
Subscribe = Callable[[Channel], Sink | None]
Messages = Iterator[tuple[Sink, int, bytes, float]]
"""The last of each is how much of the file has been read."""


def _indexed(reader: Any, subscribe: Subscribe) -> Messages:  # noqa: ANN401
    """Reads through one of rosbags' open readers, which passes over what is not wanted."""
    sinks = {}
    for connection in reader.connections:
        encoding = getattr(connection.ext, "serialization_format", "ros1")
        text, is_idl = connection.msgdef.data, connection.msgdef.format.name == "IDL"
        if sink := subscribe(Channel(connection.topic, connection.msgtype, encoding, text, is_idl)):
            sinks[connection.id] = sink
    wanted = [connection for connection in reader.connections if connection.id in sinks]
    total = max(1, sum(connection.msgcount for connection in wanted))
    for count, (connection, time_ns, data) in enumerate(reader.messages(wanted) if wanted else ()):
        yield sinks[connection.id], time_ns, data, count / total


def _mcap(path: Path, subscribe: Subscribe) -> Messages:
    reader = McapReader(path)
    try:
        reader.open()
    except Exception:
        yield from _scan_mcap(path, subscribe)
        return
    with closing(reader):
        # rosbags finds a chunk's messages only through its index, which a writer may leave out.
        if reader.chunks and all(chunk.message_index_offsets for chunk in reader.chunks):
            yield from _indexed(reader, subscribe)
        else:
            yield from _scan_mcap(path, subscribe)


def _scan_mcap(path: Path, subscribe: Subscribe) -> Messages:
    require(path, "ros", "mcap")
    from mcap import records
    from mcap.stream_reader import StreamReader

    schemas, sinks = {}, {}
    size = path.stat().st_size
    with path.open("rb") as file:
        for record in StreamReader(file, validate_crcs=True).records:
            if isinstance(record, records.Schema):
                schemas[record.id] = (record.name, record.data, record.encoding.endswith("idl"))
            elif isinstance(record, records.Channel):
                name, text, is_idl = schemas.get(record.schema_id, ("", b"", False))
                definition = text.decode(errors="replace")
                channel = Channel(record.topic, name, record.message_encoding, definition, is_idl)
                sinks[record.id] = subscribe(channel)
            elif isinstance(record, records.Message) and (sink := sinks[record.channel_id]):
                yield sink, record.log_time, record.data, file.tell() / size


def _ros1(path: Path, subscribe: Subscribe) -> Messages:
    reader = rosbag1.Reader(path)
    try:
        reader.open()
    except Exception:
        with path.open("rb") as file:
            file.readline()
            size = path.stat().st_size
            for sink, time_ns, data in _scan_ros1(file, size, subscribe, {}):
                yield sink, time_ns, data, file.tell() / size
        raise EOFError("it has no index") from None
    with closing(reader):
        yield from _indexed(reader, subscribe)


def _scan_ros1(
    file: BinaryIO, size: int, subscribe: Subscribe, sinks: dict[int, Sink | None]
) -> Iterator[tuple[Sink, int, bytes]]:
    while file.tell() < size:
        header = records1.Header.read(file)
        kind = header.get_uint8("op")
        if kind == records1.RecordType.CONNECTION:
            about = records1.Header.read(file)
            topic, name = header.get_string("topic"), about.get_string("type")
            channel = Channel(topic, name, "ros1", about.get_string("message_definition"))
            sinks[header.get_uint32("conn")] = subscribe(channel)
            continue
        length = records1.read_uint32(file)
        if kind != records1.RecordType.CHUNK:
            data = records1.read_bytes(file, length)
            if kind == records1.RecordType.MSGDATA and (sink := sinks[header.get_uint32("conn")]):
                yield sink, header.get_time("time"), data
        # The records of an uncompressed chunk simply follow, even if it was never finished.
        elif (compression := header.get_string("compression")) != "none":
            chunk = records1.decompressors[compression](records1.read_bytes(file, length))
            yield from _scan_ros1(BytesIO(chunk), len(chunk), subscribe, sinks)


def _sqlite(path: Path, subscribe: Subscribe) -> Messages:
    """rosbags would miss a killed recorder's write-ahead log, and refuse a cut file."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        # With this, SQLite opens a file that is shorter than its header says. It stays read-only.
        database.execute("PRAGMA writable_schema = ON")
        definitions, total = {}, float("inf")
        with suppress(sqlite3.DatabaseError):
            query = "SELECT topic_type, encoded_message_definition, encoding"
            for name, text, encoding in database.execute(f"{query} FROM message_definitions"):
                definitions[name] = (text, encoding == "ros2idl")
        with suppress(sqlite3.DatabaseError):
            total = database.execute("SELECT max(id) FROM messages").fetchone()[0] or 1
        sinks = {}
        query = "SELECT id, name, type, serialization_format FROM topics"
        for key, topic, name, encoding in database.execute(query).fetchall():
            if sink := subscribe(
                Channel(topic, name, encoding, *definitions.get(name, ("", False)))
            ):
                sinks[int(key)] = sink
        query = "SELECT id, topic_id, timestamp, data FROM messages WHERE topic_id IN"
        for count, key, time_ns, data in database.execute(f"{query} ({str([*sinks])[1:-1]})"):
            yield sinks[key], time_ns, data, count / total


def _compressed(path: Path, subscribe: Subscribe) -> Messages:
    with tempfile.NamedTemporaryFile() as plain:
        with zstd.open(path) as packed, suppress(EOFError):
            shutil.copyfileobj(packed, plain)
        plain.flush()
        yield from _messages(Path(plain.name), subscribe)


_READERS = {ROS1_MAGIC: _ros1, MCAP_MAGIC: _mcap, SQLITE_MAGIC: _sqlite, ZSTD_MAGIC: _compressed}


def _messages(path: Path, subscribe: Subscribe) -> Messages:
    with path.open("rb") as file:
        start = file.read(16)
    for magic, reader in _READERS.items():
        if start.startswith(magic):
            return reader(path, subscribe)
    raise ValueError("it does not start as a bag does")


def _files(request: Request) -> list[Path]:
    if not request.path.is_dir():
        return [request.path]
    found = {path for pattern in BAG_FILES for path in request.path.glob(pattern)}
    # Playing a compressed bag leaves a plain copy of each file beside it.
    found -= {path.with_suffix("") for path in found if path.suffix == ".zstd"}
    # So does `rosbag reindex`.
    found -= {path.with_suffix(".orig.bag") for path in found if path.suffix == ".bag"}
    with suppress(OSError, YAMLError, LookupError, TypeError, ValueError):
        metadata = YAML(typ="safe").load(request.path / "metadata.yaml")
        present = {path.name.removesuffix(".zstd") for path in found}
        for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]:
            if Path(name).name.removesuffix(".zstd") not in present:
                request.note("files that metadata.yaml lists are missing", name)
    return in_natural_order(path for path in found if not path.name.startswith("."))


def _until_damage(path: Path, subscribe: Subscribe, request: Request) -> Messages:
    count = 0
    try:
        for message in _messages(path, subscribe):
            count += 1
            yield message
    except (Error, PermissionError):
        raise
    # The libraries raise whatever their parsers and decompressors happen to, and a damaged length
    # can even make them ask for more memory than there is.
    except Exception as error:
        request.note(
            f"{path.name} is cut short or damaged ({str(error) or type(error).__name__}), "
            f"so it ends after {counted(count, 'message')}"
        )


def play(request: Request, subscribe: Subscribe) -> None:
    """Offers each channel to `subscribe`, perhaps repeatedly, and its messages to the sink."""
    files = _files(request)
    with Progress(f"reading {request.path}") as progress:
        for done, path in enumerate(files):
            for sink, time_ns, data, share in _until_damage(path, subscribe, request):
                sink(time_ns, data)
                progress.show((done + share) / len(files))


def unpacked(data: bytes) -> bytes:
    """A ROS 2 message, which the recorder may have compressed. CDR itself starts with a zero."""
    return zstd.decompress(data) if data.startswith(ZSTD_MAGIC) else data
