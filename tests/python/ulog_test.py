"""PX4's ULog, through `read_log`."""

import struct
import unittest
from pathlib import Path

import numpy as np
from log_files import LogTest

START_US = 90_000_000
FORMATS = [
    "gyro:uint64_t timestamp;float[2] rate;bool clipped;uint8_t[3] _padding0;",
    "motor:int16_t rpm;uint8_t[2] _padding0;",
    "escs:uint64_t timestamp;motor[2] esc;char[2] label;",
    "unused:uint64_t timestamp;float x;",
]
SUBSCRIPTIONS = [(0, b"gyro"), (1, b"gyro"), (0, b"escs")]


def record(kind, payload):
    return struct.pack("<Hc", len(payload), kind) + payload


def gyro(instance, time_us, value):
    return record(b"D", struct.pack("<HQ2f?", instance, time_us, value, -value, value > 2))


def escs(time_us, rpm):
    return record(b"D", struct.pack("<HQh2xh2x2s", 2, time_us, rpm, -rpm, b"ok"))


def write_ulog(records):
    parts = [b"ULog\x01\x12\x35\x01", struct.pack("<Q", START_US), record(b"B", bytes(40))]
    parts += [record(b"F", text.encode()) for text in FORMATS]
    for key, (instance, name) in enumerate(SUBSCRIPTIONS):
        parts.append(record(b"A", struct.pack("<BH", instance, key) + name))
    Path("a.ulg").write_bytes(b"".join([*parts, *records]))
    return "a.ulg"


def flight(ticks):
    jitter = np.random.default_rng(0).integers(-300, 300, len(ticks))
    times = START_US + 200_000 + 2000 * np.array(ticks) + jitter
    return [gyro(0, time, tick) for time, tick in zip(times, ticks, strict=True)]


class ULogTest(LogTest):
    def test_instances_arrays_and_nested_types_have_their_columns(self):
        records = []
        for tick in range(4):
            time = START_US + 2000 * tick
            records += [gyro(0, time, tick + 0.1), gyro(1, time + 20, 10 + tick)]
            records += [escs(time, 100 + tick)] * (tick % 2)
        frame = self.read(write_ulog(records), says="text: escs.label$")
        names = [f"{t}.{f}" for t in ("gyro", "gyro/1") for f in ("rate.0", "rate.1", "clipped")]
        self.assertEqual([*frame], ["time", "escs.esc.0.rpm", "escs.esc.1.rpm", *names])
        self.assert_same(frame["gyro.rate.0"], np.float32([0.1, 1.1, 2.1, 3.1]))
        self.assert_same(frame["gyro.clipped"], [0, 0, 1, 1])
        self.assert_same(frame["escs.esc.1.rpm"], [np.nan, -101, np.nan, -103])
        self.assertEqual([*self.read("a.ulg", topics="gyro/1")], ["time", *names[3:]])
        self.assert_same(self.read("a.ulg", columns="gyro/1.rate.1").iloc[:, 1], -np.r_[10:14])
        self.refuses("mean 'gyro'", "a.ulg", topics="giro")
        self.refuses("no topic 'unused'", "a.ulg", topics="unused")

    def test_a_dropout_is_a_gap(self):
        records = flight([*range(100), *range(150, 300)])
        records.insert(100, record(b"O", struct.pack("<H", 100)))
        rates = self.read(write_ulog(records), says="1 dropout, 100 ms")["gyro.rate.0"].dropna()
        self.assert_same(rates.index, np.r_[0:100, 150:300])
        self.assert_same(rates, rates.index)

    def test_old_and_stray_stamps_do_not_stretch_the_table(self):
        records = [escs(START_US - 3_000_000, 7), *flight(range(300))]
        records[50:50] = [gyro(0, 0, -1), gyro(0, 2**64 - 1, -1), gyro(0, START_US + 5_000_000, -1)]
        says = r"no time: gyro \(2\)", r"far from the others: gyro \(1\)"
        frame = self.read(write_ulog(records), columns=["gyro", "escs.esc"], says=says)
        self.assert_same(frame["gyro.rate.0"], np.arange(300))
        self.assertEqual(frame["escs.esc.0.rpm"].dropna().to_dict(), {0: 7})

    def test_cut_and_damaged_files(self):
        records = flight(range(100))
        self.assertEqual(len(self.read(write_ulog([*records[:-1], records[-1][:-4]]))), 99)
        records[40] = record(b"D", b"\x09\0junk")
        self.assertEqual(self.read(write_ulog(records), says="damaged")["gyro.rate.0"].count(), 99)
        self.refuses("no numbers", write_ulog([]))
        Path("a.ulg").write_bytes(b"ULog\x01")
        self.refuses("cannot be read", "a.ulg")


if __name__ == "__main__":
    unittest.main()
