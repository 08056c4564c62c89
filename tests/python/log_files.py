"""Writes the logs that the tests of `read_log` and `convert` read."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from support import FolderTest

import neurotick

MS = 10**6
EPOCH = 1_700_000_000 * 10**9
JOINT_STATE, IMU, FLOAT = (
    "sensor_msgs/msg/JointState",
    "sensor_msgs/msg/Imu",
    "std_msgs/msg/Float64",
)
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ARM_COLUMNS = [
    "joint_states.shoulder.position",
    "joint_states.elbow.position",
    "imu/data.angular_velocity.z",
]


def build(store, name, given):
    """A message from a nested dict. What that leaves out is 0 or empty."""
    values = {}
    for field, (kind, detail) in store.fielddefs[name][1]:
        if kind == Nodetype.NAME:
            values[field] = build(store, detail, given.get(field, {}))
        elif kind == Nodetype.BASE:
            values[field] = given.get(field, "" if detail[0] == "string" else 0)
        else:
            (inner_kind, inner), size = detail
            items = given.get(field, [0] * size if kind == Nodetype.ARRAY else [])
            if inner_kind == Nodetype.NAME:
                values[field] = [build(store, inner, item) for item in items]
            else:
                values[field] = list(items) if inner[0] == "string" else np.array(items, inner[0])
    return store.types[name](**values)


def stamped(time_ns, frame="", **fields):
    stamp = dict(zip(("sec", "nanosec"), divmod(int(time_ns), 10**9), strict=True))
    return {"header": {"stamp": stamp, "frame_id": frame}, **fields}


def write_bag(path, messages, storage="MCAP", compression=None, store=None):
    """Each message is (receive time, topic, type, fields or bytes). ROS 1's path ends in .bag."""
    is_ros1 = path.endswith(".bag")
    store = store or (ROS1 if is_ros1 else ROS2)
    if is_ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 1 << 14
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    connections = {}
    with writer:
        for time_ns, topic, kind, data in sorted(messages, key=lambda message: message[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            if isinstance(data, dict):
                data = serialize(build(store, kind, data), kind)
            writer.write(connections[topic], int(time_ns), data)
    return path


def arm(ticks=500, seed=0, jitter_ms=0.3):
    """JointState at 500 Hz and Imu at 200 Hz, and the table that a loop at 2 ms sees of them."""
    random = np.random.default_rng(seed)
    clean = pd.DataFrame(np.nan, range(ticks), ["time", *ARM_COLUMNS])
    clean["time"] = np.arange(ticks) * 2 / 1000
    clean[ARM_COLUMNS[:2]] = angles = random.standard_normal((ticks, 2))
    messages = []

    def add(time_ms, topic, kind, **fields):
        stamp = EPOCH + round((time_ms + random.uniform(-jitter_ms, jitter_ms)) * MS)
        received = stamp + round(random.exponential(0.3) * MS)
        messages.append((received, topic, kind, stamped(stamp, **fields)))

    for tick, pair in enumerate(angles):
        add(2 * tick, "/joint_states", JOINT_STATE, name=["shoulder", "elbow"], position=pair)
    for time_ms in range(0, 2 * ticks - 2, 5):
        clean.iloc[-(-time_ms // 2), 3] = rate = random.standard_normal()
        add(time_ms, "/imu/data", IMU, angular_velocity={"z": rate})
    return messages, clean


def call(*words, **options):
    return subprocess.run([*map(str, words)], capture_output=True, text=True, **options)


def convert(*words, **options):
    return call(sys.executable, "-B", "-m", "neurotick", "convert", *words, **options)


def play(log, columns):
    """What `neurotick run` records of a model with a memory."""
    Path("model.yaml").write_text(
        f"version: 1\nperiod: 2ms\ninputs: {{x: {{columns: {columns}}}}}\n"
        "nodes: {core: {op: cfc, from: x, units: 3}}\noutputs: {y: core}\n"
    )
    words = "run", "model.yaml", "--input", log, "--output", "out.csv", "--free-run", "--no-socket"
    done = call(os.environ["NEUROTICK"], *words)
    assert done.returncode == 0, done.stderr
    return Path("out.csv").read_text()


class LogTest(FolderTest):
    def read(self, path, period="2ms", says=(), **options):
        """The warnings must match the patterns of `says`, and there may be no others."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            frame = neurotick.read_log(path, period, **options)
        said = [str(warning.message) for warning in caught]
        if says is not None:
            patterns = [says] if isinstance(says, str) else says
            self.assertEqual(len(said), len(patterns), said)
            for pattern in patterns:
                self.assertRegex("\n".join(said), pattern)
        return frame

    def refuses(self, pattern, path, period="2ms", **options):
        with self.assertRaisesRegex(neurotick.DataError, f"^{path}: .*{pattern}"):
            neurotick.read_log(path, period, **options)

    def assert_same(self, ours, theirs):
        np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs))

    def assert_holds(self, frame, clean):
        self.assert_same(frame[clean.columns], clean)
