"""ROS 1 and ROS 2 bags, through `read_log`."""

import shutil
import sqlite3
import tracemalloc
import unittest
from contextlib import closing, suppress
from pathlib import Path

import mcap.writer
import numpy as np
from log_files import (
    ARM_COLUMNS,
    EPOCH,
    FLOAT,
    IMU,
    JOINT_STATE,
    MS,
    ROS1,
    ROS2,
    LogTest,
    arm,
    build,
    stamped,
    write_bag,
)
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import neurotick

NAN = np.nan
LEG = "bool contact\nint16[2] ticks\nstring mode\n"
ROBOT = "std_msgs/Header header\nLeg[] legs\ngeometry_msgs/Vector3 force\n"
RAMP = "joint_states.a.position"


def each_tick(topic, kind, contents):
    return [(EPOCH + 2 * MS * tick, topic, kind, fields) for tick, fields in enumerate(contents)]


def ramp(received, stamps, topic="/joint_states"):
    """A joint whose position is the number of its message."""
    return [
        (time, topic, JOINT_STATE, stamped(stamp, name=["a"], position=[index]))
        for index, (time, stamp) in enumerate(zip(received, stamps, strict=True))
    ]


def write_mcap(path, messages, is_ros1=False, **options):
    """With the format's own writer, which unlike rosbags' can make small chunks."""
    store, version = (ROS1, 1) if is_ros1 else (ROS2, 2)
    with open(path, "wb") as file:
        writer, channels = mcap.writer.Writer(file, chunk_size=4096, **options), {}
        writer.start(f"ros{version}")
        for time, topic, kind, fields in sorted(messages, key=lambda message: message[0]):
            if topic not in channels:
                text = store.generate_msgdef(kind, ros_version=version)[0].encode()
                name = kind.replace("/msg", "") if is_ros1 else kind
                schema = writer.register_schema(name, f"ros{version}msg", text)
                channels[topic] = writer.register_channel(
                    topic, "ros1" if is_ros1 else "cdr", schema
                )
            serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
            data = bytes(serialize(build(store, kind, fields), kind))
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def robot_bag(path, storage="MCAP"):
    store = get_typestore(Stores.ROS1_NOETIC if path.endswith(".bag") else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(LEG, "dog/msg/Leg"))
    store.register(get_types_from_msg(ROBOT, "dog/msg/Robot"))
    legs = [{"contact": True, "ticks": [3, -4]}, {"ticks": [5, 6]}]
    states = [stamped(EPOCH + 2 * MS * i, legs=legs[: 2 - i], force={"y": i}) for i in range(2)]
    messages = each_tick("/dog", "dog/msg/Robot", states) + each_tick("/f", FLOAT, [{"data": 7}])
    return write_bag(path, messages, storage, store=store)


class FilesTest(LogTest):
    def test_each_storage_gives_the_clean_table(self):
        messages, clean = arm()
        paths = [
            write_bag(f"{storage} {compression}", messages, storage, compression)
            for storage in ("MCAP", "SQLITE3")
            for compression in (None, "FILE", "MESSAGE")
        ]
        paths += [shutil.copytree("SQLITE3 None", "why? 100% #1")]
        paths += [file for folder in paths for file in Path(folder).iterdir()]
        paths += [
            write_bag(f"{way}.bag", messages, compression=way) for way in (None, "LZ4", "BZ2")
        ]
        paths += [
            write_bag("chunks", messages, compression="STORAGE"),
            write_mcap("ros1.mcap", messages, is_ros1=True),
            write_mcap("unchunked.mcap", messages, use_chunking=False),
            write_mcap("unindexed.mcap", messages, index_types=mcap.writer.IndexType.CHUNK),
        ]
        for path in paths:
            with self.subTest(path):
                self.assert_holds(self.read(path), clean)

    def test_other_jitter_gives_the_clean_table(self):
        for seed in range(10):
            messages, clean = arm(300, seed, jitter_ms=0.05 * (seed + 1))
            self.assert_holds(self.read(write_bag(f"bag{seed}", messages)), clean)

    def test_a_split_bag_needs_no_metadata_and_a_missing_part_is_named(self):
        messages, clean = arm()
        messages.sort(key=lambda message: message[0])
        Path("split").mkdir()
        for part in range(12):
            write_mcap(f"split/arm_{part}.mcap", messages[part * 60 : part * 60 + 60])
        self.assert_holds(self.read("split"), clean)
        listed = "rosbag2_bagfile_information: {relative_file_paths: [arm_0.mcap, arm_12.mcap]}"
        Path("split/metadata.yaml").write_text(listed)
        self.read("split", says="missing: arm_12.mcap$")

    def test_a_file_that_is_cut_short_gives_what_it_has(self):
        messages, clean = arm(1000)
        write_bag("sql", messages, "SQLITE3")
        files = write_mcap("a.mcap", messages), "sql/sql.db3", write_bag("a.bag", messages)
        for path in map(Path, (*files, write_bag("b.bag", messages, compression="LZ4"))):
            with self.subTest(path):
                whole = path.read_bytes()
                path.write_bytes(whole[: len(whole) * 2 // 3])
                frame = self.read(path, says=r"cut short .* ends after [\d,]+ messages")
                self.assertTrue(500 < len(frame) < 900, len(frame))
                self.assert_holds(frame[:500], clean[:500])
                path.write_bytes(whole[:30])
                self.refuses("no numbers to read.*cut short", path)

    def test_the_write_ahead_log_of_a_killed_recorder_is_read(self):
        messages, clean = arm()
        write_bag("live", messages, "SQLITE3")
        with closing(sqlite3.connect("live/live.db3")) as database:
            database.executescript(
                "CREATE TABLE later AS SELECT * FROM messages; DELETE FROM messages;"
                "PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM later;"
            )
            shutil.copytree("live", "killed")
        self.assert_holds(self.read("killed"), clean)

    def test_damage_anywhere_gives_a_table_or_a_data_error(self):
        random, (messages, clean) = np.random.default_rng(0), arm(40)
        clean.to_parquet("a.parquet", compression=None)
        plain = write_mcap("a.mcap", messages, use_chunking=False, enable_crcs=False)
        for path in plain, write_bag("a.bag", messages), "a.parquet":
            for _ in range(30):
                damaged = np.fromfile(path, np.uint8)
                damaged[random.integers(0, len(damaged), 5)] = random.integers(0, 256, 5)
                damaged.tofile("damaged")
                with suppress(neurotick.DataError):
                    self.assertLess(len(self.read("damaged", says=None)), 10**5)

    def test_other_files_are_refused(self):
        Path("empty.mcap").touch()
        Path("log.csv").write_text("a,b\n1,2\n")
        Path("folder").mkdir()
        sqlite3.connect("other.db3").executescript("CREATE TABLE t (x)").connection.close()
        self.refuses("No such file", "absent.bag")
        self.refuses("empty", "empty.mcap")
        self.refuses("no ROS bag", "log.csv")
        self.refuses("has no .mcap", "folder")
        self.refuses("no such table: topics", "other.db3")


class MessagesTest(LogTest):
    def test_joints_go_by_name_from_several_publishers(self):
        random, messages = np.random.default_rng(1), []
        values = random.standard_normal((200, 4))
        for tick, row in enumerate(values):
            order, time = random.permutation(3), EPOCH + 2 * MS * tick
            joints = stamped(time, name=[*np.array(["a", "b", "c"])[order]], position=row[order])
            messages.append((time, "/js", JOINT_STATE, joints | {"effort": -row[order]}))
            time += round(random.uniform(-0.5, 0.9) * MS)
            hand = stamped(time, name=["hand"], velocity=row[3:])
            messages.append((time, "/js", JOINT_STATE, hand))
        frame = self.read(write_bag("bag", messages))
        self.assertEqual(frame.shape, (200, 8))
        self.assert_same(frame[[f"js.{joint}.position" for joint in "abc"]], values[:, :3])
        self.assert_same(frame[[f"js.{joint}.effort" for joint in "abc"]], -values[:, :3])
        self.assert_same(frame["js.hand.velocity"], values[:, 3])

    def test_arrays_booleans_and_transforms(self):
        layout = {"dim": [{"size": 2}]}
        arrays = [{"data": [1, 2], "layout": layout}, {"data": []}, {"data": [3, 4, 5]}]

        def transform(tick, child, x):
            moved = {"translation": {"x": x}}
            return stamped(EPOCH + 2 * MS * tick, "odom", child_frame_id=child, transform=moved)

        transforms = [[transform(0, "a", 1), transform(0, "b", 2)], [transform(1, "b", 3)], []]
        messages = each_tick("/cmd", "std_msgs/msg/Float32MultiArray", arrays)
        messages += each_tick("/on", "std_msgs/msg/Bool", [{"data": True}, {"data": False}])
        messages += each_tick(
            "/tf", "tf2_msgs/msg/TFMessage", [{"transforms": t} for t in transforms]
        )
        frame = self.read(write_bag("bag", messages))
        self.assert_same(frame.filter(like="cmd"), [[1, 2, NAN], [NAN] * 3, [3, 4, 5]])
        self.assert_same(frame["on.data"], [1, 0, NAN])
        moves = frame[["tf.odom.a.translation.x", "tf.odom.b.translation.x"]]
        self.assert_same(moves, [[1, 2], [NAN, 3], [NAN, NAN]])

    def test_types_come_from_the_bag_or_from_msg_files(self):
        def check(path, **options):
            frame = self.read(path, says=r"text: dog.legs.\*.mode", **options)
            names = [
                "dog.force.y",
                "dog.legs.0.contact",
                "dog.legs.0.ticks.1",
                "dog.legs.1.ticks.0",
            ]
            self.assert_same(frame[names], [[0, 1, -4, 5], [1, 1, -4, NAN]])

        for path in robot_bag("new"), robot_bag("a.bag"), robot_bag("old", "SQLITE3"):
            check(path)
        with closing(sqlite3.connect("old/old.db3")) as database:
            database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
        frame = self.read("old", says=r"does not define; `definitions`.*: dog \(Robot\)")
        self.assertEqual(frame.to_dict("list"), {"time": [0], "f.data": [7]})
        Path("src/dog/msg").mkdir(parents=True)
        Path("src/dog/msg/Leg.msg").write_text(LEG)
        Path("src/dog/msg/Robot.msg").write_text(ROBOT)
        check("old", definitions="src")

    def test_what_is_left_out_is_named_and_images_take_no_memory(self):
        image = {"data": np.zeros(1 << 20, np.uint8)}
        scans = [{"ranges": np.arange(size), "range_max": 9} for size in (3, 720)]
        messages = each_tick("/camera", "sensor_msgs/msg/Image", [image] * 40)
        messages += each_tick("/scan", "sensor_msgs/msg/LaserScan", scans)
        messages += each_tick("/mode", "std_msgs/msg/String", [{"data": "idle"}])
        messages += each_tick("/f", FLOAT, [{"data": 1}, b"\0\1\0\0\7", {"data": 3}])
        says = r"camera \(Image\)", "256 numbers.*scan.ranges$|scan.ranges\n", "mode", r"f \(1 of 3"
        for storage in "MCAP", "SQLITE3":
            write_bag(storage, messages, storage)
            self.read(storage, says=None)
            tracemalloc.start()
            frame = self.read(storage, says=[*says, "0 or stand still: scan"])
            self.assertLess(tracemalloc.get_traced_memory()[1], 12e6)
            tracemalloc.stop()
            self.assert_same(frame[["f.data", "scan.range_max"]], [[1, 9], [NAN, 9], [3, NAN]])
            self.assertNotIn("scan.ranges.0", frame)
        frame = self.read("MCAP", columns="scan.ranges", stamps="receive")
        self.assert_same(frame.iloc[1, 1:], np.arange(720))

    def test_topics_and_columns_are_chosen(self):
        messages, clean = arm(50)
        write_bag("bag", messages)
        self.assertEqual([*self.read("bag", topics="/joint*")], ["time", *ARM_COLUMNS[:2]])
        frame = self.read("bag", columns=["/imu/data.angular_velocity", "*.elbow.position"])
        self.assertEqual([*frame][3:], [ARM_COLUMNS[2], ARM_COLUMNS[1]])
        self.assert_same(self.read("bag", columns=[*clean]), clean)
        self.refuses("'joint_state' .did you mean 'joint_states'", "bag", topics=["joint_state"])
        self.refuses(f"mean '{ARM_COLUMNS[1]}'", "bag", columns="joint_states.elbw.position")
        self.refuses("mean 'joint_states'", "bag", columns="joint_state.elbow.position")
        self.refuses("among imu/data, joint_states", "bag", topics="gps")


class ClocksTest(LogTest):
    def setUp(self):
        super().setUp()
        self.true = EPOCH + 2 * MS * np.arange(600)
        self.received = self.true + np.random.default_rng(2).integers(MS // 10, MS // 2, 600)

    def check(self, stamps, says, name="bag"):
        """Beside a topic with sound stamps, the other's messages are in the same rows."""
        messages = ramp(self.received, stamps) + ramp(self.received, self.true, "/sound")
        frame = self.read(write_bag(name, messages), says=says)
        self.assert_same(frame[RAMP], np.arange(600))
        self.assert_same(frame["sound.a.position"], np.arange(600))

    def test_stamps_beat_receive_times_that_come_in_batches(self):
        self.received = self.true - self.true % (100 * MS) + 100 * MS + np.arange(600)
        self.check(self.true, ())
        frame = self.read("bag", stamps="receive", says="a later one")
        self.assertLess(frame[RAMP].count(), 30)

    def test_stamps_that_are_zero_or_stand_still(self):
        self.check(self.true * 0, "receive times, since.*joint_states", "zero")
        self.check(self.true * 0 + EPOCH, "receive times, since", "still")
        self.check(np.where(np.arange(600) % 50, self.true, 0), r"are 0: .*\(12 of 600", "some")
        self.refuses("joint_states has no header stamps", "zero", stamps="header")

    def test_stamps_from_another_clock(self):
        self.check(self.true - EPOCH + 5 * 10**9, 'another clock.*stamps="header"', "boot")
        self.check(self.true + 37 * 10**9, "600 of 600", "atomic")

    def test_stamps_that_stray_or_step(self):
        index = np.arange(600)
        self.check(self.true + (index == 77) * 10**17, r"\(1 of 600", "ahead")
        self.check(self.true + (index == 77) * 300 * MS, r"\(1 of 600", "a little ahead")
        self.check(np.where(index == 0, 5, self.true), r"\(1 of 600", "first")
        self.check(self.true - (index >= 400) * 300 * MS, r"\(200 of 600", "back")
        self.check(self.true - (index < 100) * (EPOCH - 10**9), r"\(100 of 600", "set")

    def test_a_delay_that_varies_moves_nothing(self):
        stamps = EPOCH + 500 * MS * np.arange(40)
        delays = np.random.default_rng(0).choice([5, 10, 20, 300], 40) * MS
        frame = self.read(write_bag("bag", ramp(stamps + delays, stamps)))
        self.assert_same(frame[RAMP].dropna().index, 250 * np.arange(40))

    def test_a_long_delay_is_in_doubt(self):
        write_bag("bag", ramp(self.received + 400 * MS, self.true))
        self.read("bag", says=r'stamps="receive": joint_states \(400')

    def test_a_slow_simulator_sets_the_time_of_all_topics(self):
        simulated = self.true - EPOCH
        received = EPOCH + np.cumsum(np.where(np.arange(600) < 300, 5 * MS, 8 * MS))
        messages = ramp(received, simulated)
        messages += [(received[i] + 1000, "/f", FLOAT, {"data": i}) for i in range(0, 600, 10)]
        frame = self.read(write_bag("bag", messages), says="simulator's, at 0.3")
        self.assert_same(frame[RAMP], np.arange(600))
        self.assert_same(frame["f.data"].dropna().index, range(0, 600, 10))

    def test_a_latched_message_does_not_stretch_the_table(self):
        old = (self.received[5], "/imu", IMU, stamped(EPOCH - 3600 * 10**9))
        frame = self.read(write_bag("bag", [*ramp(self.received, self.true), old]))
        self.assertEqual(len(frame), 600)
        self.assertEqual(frame["imu.orientation.x"].count(), 1)


if __name__ == "__main__":
    unittest.main()
