"""Reads the topics of a ROS 1 or ROS 2 bag into streams."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from rosbags.typesys import TypesysError
from rosbags.typesys.store import Typestore

from .bag_files import Channel, Sink, play, unpacked
from .ros_clocks import STEP_NS, Times, choose_times
from .ros_fields import HEADER, Fields, Message, Name, Shape
from .ros_types import Definitions, full_name
from .streams import Column, Request, Stream

_TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_NOT_SIGNALS = {
    "diagnostic_msgs/msg/DiagnosticArray",
    "nav_msgs/msg/OccupancyGrid",
    "rcl_interfaces/msg/Log",
    "rcl_interfaces/msg/ParameterEvent",
    "rosbag2_interfaces/msg/WriteSplitEvent",
    "rosgraph_msgs/msg/Clock",
    "rosgraph_msgs/msg/Log",
    "sensor_msgs/msg/CameraInfo",
    "sensor_msgs/msg/CompressedImage",
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/PointCloud",
    "sensor_msgs/msg/PointCloud2",
    "visualization_msgs/msg/Marker",
    "visualization_msgs/msg/MarkerArray",
}


@dataclass
class _Layout:
    """The messages of a topic that have the same columns, and the wanted ones' numbers."""

    names: list[Name]
    kept: list[int]
    numbers: array[float] = field(default_factory=lambda: array("d"))
    messages: array[int] = field(default_factory=lambda: array("q"))


class _Topic:
    """Collects the messages of a topic, or the transforms between two frames."""

    def __init__(self, name: str, request: Request) -> None:
        self.name = name
        self.request = request
        self.received_ns, self.stamps_ns = array("q"), array("q")
        self.has_header = False
        self.layouts: dict[tuple[Fields, Shape], _Layout] = {}
        self.too_long: set[str] = set()

    def add(self, fields: Fields, message: Message, header: Message, received_ns: int) -> None:
        stamp_ns = header.stamp.sec * 10**9 + header.stamp.nanosec if header else 0
        if max(abs(stamp_ns), abs(received_ns)) >= 2**62:
            raise OverflowError("this is no time")
        numbers: list[float] = []
        shape = fields.read(message, numbers)
        if (layout := self.layouts.get((fields, shape))) is None:
            names = list(fields.names(self.name, shape, self.too_long))
            kept = [i for i, name in enumerate(names) if self.request.wants_column(name.column)]
            layout = self.layouts[fields, shape] = _Layout([names[i] for i in kept], kept)
        if len(layout.kept) < len(numbers):
            numbers = [numbers[index] for index in layout.kept]
        layout.numbers.fromlist(numbers)
        layout.messages.append(len(self.received_ns))
        self.received_ns.append(received_ns)
        self.stamps_ns.append(stamp_ns)
        self.has_header |= header is not None

    def streams(self) -> list[tuple[Times, Stream]]:
        """Joints that always come together share a stream, so each publisher has its own."""
        for name in sorted(filter(self.request.wants_part_of, self.too_long)):
            self.request.note_long_array(name)
        partial = tuple(f"{name}." for name in self.too_long)
        layouts = list(self.layouts.values())
        places: dict[str, set[int]] = defaultdict(set)
        for index, layout in enumerate(layouts):
            for column, joint in layout.names:
                if not column.startswith(partial):
                    places[joint].add(index)
        groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for joint, indices in places.items():
            groups[tuple(sorted(indices))].append(joint)
        return [
            self._stream(
                f"{self.name}.{joints[0]}" if len(groups) > 1 and joints[0] else self.name,
                [layouts[index] for index in indices],
                {*joints},
                partial,
            )
            for indices, joints in groups.items()
        ]

    def _stream(
        self, title: str, layouts: list[_Layout], joints: set[str], partial: tuple[str, ...]
    ) -> tuple[Times, Stream]:
        messages = np.sort(np.concatenate([layout.messages for layout in layouts]), kind="stable")
        columns: dict[str, Column] = {}
        for layout in layouts:
            numbers = np.frombuffer(layout.numbers).reshape(len(layout.messages), -1)
            samples = messages.searchsorted(layout.messages)
            for (name, joint), values in zip(layout.names, numbers.T, strict=True):
                if joint not in joints or name.startswith(partial):
                    continue
                if len(layouts) == 1:
                    columns[name] = Column(values)
                    continue
                if name not in columns:
                    columns[name] = Column(np.zeros(len(messages)), np.zeros(len(messages), bool))
                whole, present = columns[name]
                assert present is not None
                whole[samples], present[samples] = values, True
        received, stamps = (np.asarray(t)[messages] for t in (self.received_ns, self.stamps_ns))
        return Times(title, received, stamps), Stream(title, received, columns)


class _Bag:
    """Decides which channels are read, and decodes their messages."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.definitions = Definitions(request)
        self.known: set[str] = set()
        self.heard: dict[str, int] = {}
        self.undecoded: Counter[str] = Counter()
        self.topics: dict[str, _Topic] = {}

    def topic(self, name: str) -> _Topic:
        if name not in self.topics:
            self.topics[name] = _Topic(name, self.request)
        return self.topics[name]

    def _store(self, channel: Channel, subject: str) -> Typestore | None:
        if channel.encoding not in ("cdr", "ros1"):
            self.request.note(f"left out topics that are encoded as {channel.encoding}", subject)
            return None
        try:
            return self.definitions.store_for(channel)
        except KeyError:
            self.request.note(
                "left out topics whose types the bag does not define; "
                f"{self.request.argument('definitions')} takes a folder with their .msg files",
                subject,
            )
        except (TypesysError, SyntaxError):
            self.request.note("left out topics whose definitions cannot be parsed", subject)
        return None

    def subscribe(self, channel: Channel) -> Sink | None:
        name, kind = channel.topic.lstrip("/"), full_name(channel.type)
        subject = f"{name} ({kind.rpartition('/')[2]})"
        self.known.add(name)
        if not self.request.wants_topic(name):
            return None
        if kind in _NOT_SIGNALS and not self.request.names(name):
            self.request.note("left out topics that are no signals", subject)
            return None
        if (store := self._store(channel, subject)) is None:
            return None
        add = (
            self._transforms(name, store) if kind in _TRANSFORMS else self._plain(name, store, kind)
        )
        if add is None:
            self.request.note("left out topics that have no numbers", subject)
            return None
        self.heard.setdefault(name, 0)

        def sink(received_ns: int, data: bytes) -> None:
            self.heard[name] += 1
            try:
                if channel.encoding == "ros1":
                    message = store.deserialize_ros1(data, kind)
                else:
                    message = store.deserialize_cdr(unpacked(data), kind)
                add(message, received_ns)
            except MemoryError:
                raise
            # rosbags' generated decoders raise whatever bad bytes or definitions lead them to.
            except Exception:
                self.undecoded[name] += 1

        return sink

    def _plain(
        self, name: str, store: Typestore, kind: str
    ) -> Callable[[Message, int], None] | None:
        fields = Fields(store, kind, lambda path: self.request.names(f"{name}.{path}"))
        if not fields.scalars and not fields.arrays:
            return None
        for text in (f"{name}.{path}" for path in fields.texts if not path.endswith("frame_id")):
            if self.request.wants_column(text):
                self.request.note("left out text", text)
        topic = self.topic(name)
        header = next((field for field, (_, of) in store.fielddefs[kind][1] if of == HEADER), "")
        return lambda message, time_ns: topic.add(
            fields, message, getattr(message, header, None), time_ns
        )

    def _transforms(self, name: str, store: Typestore) -> Callable[[Message, int], None]:
        fields = Fields(store, "geometry_msgs/msg/Transform")

        def add(message: Message, time_ns: int) -> None:
            for each in message.transforms:
                parent, child = each.header.frame_id.lstrip("/"), each.child_frame_id.lstrip("/")
                topic = self.topic(f"{name}.{parent}.{child}")
                topic.add(fields, each.transform, each.header, time_ns)

        return add


def read(request: Request) -> list[Stream]:
    bag = _Bag(request)
    play(request, cache(bag.subscribe))
    if bag.known:
        request.check_topics(bag.known)
    for name, count in bag.heard.items():
        if not count:
            request.note("left out topics that have no messages", name)
        elif failed := bag.undecoded[name]:
            request.note(
                "left out messages that are damaged, or do not fit their type's definition",
                f"{name} ({failed:,} of {count:,})",
            )

    clocks, streams, with_header = [], [], set()
    for name in sorted(bag.topics):
        topic = bag.topics.pop(name)
        for times, stream in topic.streams():
            if (np.diff(times.received_ns) < 0).any():
                order = np.argsort(times.received_ns, kind="stable")
                stream = stream.take(order)
                times = Times(times.name, stream.times_ns, times.stamps_ns[order])
            clocks.append(times)
            streams.append(stream)
            with_header |= {times.name} if topic.has_header else set()
    for index, times_ns in enumerate(choose_times(clocks, with_header, request)):
        streams[index].times_ns = times_ns
        # It is no news that messages overtake each other.
        if -STEP_NS <= np.diff(times_ns).min(initial=0) < 0:
            streams[index] = streams[index].take(np.argsort(times_ns, kind="stable"))
    return streams
