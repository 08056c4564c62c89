"""Parquet files and datasets, through `read_log`."""

import unittest
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from log_files import EPOCH, MS, LogTest, stamped

import neurotick

NAN = np.nan
TICKS = np.r_[0:200, 230:400]
TIMES_NS = 2 * MS * TICKS + np.random.default_rng(0).integers(0, 400_000, len(TICKS))


def write(columns, path="a.parquet"):
    if isinstance(columns, pd.DataFrame):
        columns.to_parquet(path)
    else:
        pq.write_table(pa.table(columns), path, row_group_size=64)
    return path


class ParquetTest(LogTest):
    def check(self, path, **options):
        """The column `x` holds the tick of each row."""
        x = self.read(path, **options)["x"].dropna()
        self.assert_same(x.index, TICKS)
        self.assert_same(x, TICKS)

    def test_each_kind_of_time(self):
        dates = pd.to_datetime(EPOCH + TIMES_NS, utc=True)
        kinds = [
            ("when", dates.tz_convert("Asia/Tokyo")),
            ("when", pa.array((EPOCH + TIMES_NS) // 1000, pa.timestamp("us"))),
            ("since", pd.to_timedelta(TIMES_NS)),
            ("of_day", pa.array(TIMES_NS // 1000, pa.time64("us"))),
            ("Timestamp", [date.isoformat() for date in dates]),
            ("Time (ms)", TIMES_NS / MS),
            ("TimeUS", (TIMES_NS // 1000 + 2**32 - 99_000).astype(np.uint32)),
            ("tick", TICKS + 7),
            ("host_time_utc", TIMES_NS / 1e9),
            ("millis", TIMES_NS // MS),
            ("header", [{"stamp": stamped(EPOCH + t - MS)["header"]["stamp"]} for t in TIMES_NS]),
        ]
        for origin in 0, 1700 * 10**9, EPOCH:
            kinds += [("t", (origin + TIMES_NS) // unit) for unit in (1, 1000, MS)]
            kinds += [("time", (origin + TIMES_NS) / 1e9)]
        for name, times in kinds:
            with self.subTest(name, first=times[0]):
                self.check(write({"x": TICKS, name: times}))

    def test_a_pandas_index(self):
        frame = pd.DataFrame({"x": TICKS})
        for index in pd.to_datetime(TIMES_NS), pd.Index(TIMES_NS, name="stamp"), TIMES_NS / 1e9:
            self.check(write(frame.set_axis(index)))
        even = frame[:3].set_axis(pd.RangeIndex(0, 12, 4, name="time_ms"))
        self.assert_same(self.read(write(even))["x"], [0, NAN, 1, NAN, 2])
        rows = self.read(write(frame.iloc[[5, 1, 9]]), says="each row is one tick; `time`")
        self.assertEqual(rows.to_dict("list"), {"time": [0, 0.002, 0.004], "x": [5, 1, 9]})

    def test_time_that_is_in_doubt(self):
        write({"t": np.arange(5) * 10, "x": np.arange(5)})
        self.assertEqual(len(self.read("a.parquet", says="to be in ms.*`time_unit`")), 21)
        self.assertEqual(len(self.read("a.parquet", time_unit="s")), 20001)
        write({"t": np.arange(5) * 60, "x": np.arange(5)})
        self.refuses("rises by 60 .* in doubt; `time_unit`", "a.parquet")
        self.refuses("'T' may be the time", write({"T": [21.5, 21.4, 21.6, 21.2], "x": [1] * 4}))
        write({"t": EPOCH // 10**9 + np.arange(3), "x": np.arange(3)})
        self.assertEqual(len(self.read("a.parquet")), 1001)
        write({"rtc": TIMES_NS, "stamp": TIMES_NS * 0, "t": TIMES_NS * 0, "x": TICKS})
        self.check("a.parquet", time="rtc")
        self.refuses("'stamp' stands still.*`time`", "a.parquet")
        self.refuses("mean 'rtc'", "a.parquet", time="rtcc")
        write({"time": TIMES_NS, "stamp": TIMES_NS * 0, "x": TICKS})
        self.check("a.parquet", says="from 'time', and not from stamp")
        with self.assertRaisesRegex(neurotick.ArgumentError, "`topics` is not for Parquet"):
            self.read("a.parquet", topics="x")

    def test_rows_out_of_order(self):
        late = np.r_[0:50, 51:80, 50, 80 : len(TICKS)]
        for order in np.random.default_rng(1).permutation(len(TICKS)), np.r_[90:370, 0:90], late:
            self.check(write({"time": TIMES_NS[order], "x": TICKS[order]}), says="sorted")
        for shift in 0, MS:
            write({"t_ns": np.r_[TIMES_NS, TIMES_NS + shift], "x": np.r_[TICKS, TICKS]})
            self.refuses('again after 370 rows.*time="none"', "a.parquet")
        self.assertEqual(len(self.read("a.parquet", time="none")), 740)
        for place in 0, 100, 370:
            for stray in -5 * 10**9, 5 * 10**9, EPOCH:
                if (place, stray) not in ((0, -5 * 10**9), (370, 5 * 10**9)):
                    write(
                        {"t": np.insert(TIMES_NS, place, stray), "x": np.insert(TICKS, place, -1)}
                    )
                    self.check("a.parquet", says=r"far from the others: .*\(1\)")

    def test_lists_structs_nulls_and_other_types(self):
        columns = {
            "time": [0, 0.002, None, 0.004],
            "q": [[1, 2], None, [0], [3, None, 5]],
            "pair": pa.array([[1, 2], [3, 4], [0, 0], [5, 6]], pa.list_(pa.float32(), 2)),
            "imu": [{"a": {"x": 1}, "id": "k"}, None, None, {"a": {"x": 3}, "id": "k"}],
            "on": [True, None, True, False],
            "volts": [Decimal("1.5"), None, None, Decimal("2.25")],
            "gear": pa.array([3, 4, 3, 3]).dictionary_encode(),
            "never": [None] * 4,
            "jpeg": [b"\xff"] * 4,
            "pixels": [[0] * 300] * 4,
        }
        says = "not numbers: jpeg, imu.id", "over 256.*pixels", "1 row with no 'time'"
        frame = self.read(write(columns), says=says)
        expected = {
            "time": [0, 0.002, 0.004],
            "q.0": [1, NAN, 3],
            "q.1": [2, NAN, NAN],
            "q.2": [NAN, NAN, 5],
            "pair.0": [1, 3, 5],
            "pair.1": [2, 4, 6],
            "imu.a.x": [1, NAN, 3],
            "on": [1, NAN, 0],
            "volts": [1.5, NAN, 2.25],
            "gear": [3, 4, 3],
            "never": [NAN] * 3,
        }
        pd.testing.assert_frame_equal(frame, pd.DataFrame(expected, dtype=float))
        frame = self.read("a.parquet", columns=["pixels", "time", "q.2"], says="1 row")
        self.assertEqual([*frame][-2:], ["pixels.299", "q.2"])
        self.refuses("mean 'volts'", "a.parquet", columns="volt")
        self.refuses("'jpeg' has no numbers", "a.parquet", columns="jpeg")

    def test_sensors_with_rows_of_their_own(self):
        fast = pd.DataFrame({"t_ns": TIMES_NS, "x": TICKS})
        slow = pd.DataFrame({"t_ns": 10 * MS * np.arange(80) + 100_000, "y": np.arange(80)})
        for table in pd.concat([fast, slow]), pd.concat([fast, slow]).sort_values("t_ns"):
            self.check(write(table))
            self.assert_same(self.read("a.parquet")["y"].dropna().index, 5 * np.arange(80))

    def test_a_dataset_in_a_folder(self):
        for part, rows in enumerate(np.array_split(np.arange(len(TICKS)), 12)):
            Path(f"set/lap={part // 6}").mkdir(parents=True, exist_ok=True)
            columns = {"t": TIMES_NS[rows], "x": TICKS[rows]} | ({"y": rows} if part > 10 else {})
            write(columns, f"set/lap={part // 6}/part-{part}.parquet")
        Path("set/_SUCCESS").touch()
        self.check("set")
        frame = self.read("set", time="none")
        self.assert_same(frame["x"], TICKS)
        self.assertEqual((frame["y"].count(), [*frame["lap"].unique()]), (30, [0, 1]))

    def test_files_with_nothing_to_read(self):
        self.refuses("no rows", write({"x": pa.array([], pa.float32())}))
        self.refuses("no numbers.*: x", write({"t": [0, 2], "x": ["a", "b"]}))
        self.refuses("neither numbers nor ISO dates", write({"t": ["a", "b"], "x": [1, 2]}))
        Path("a.parquet").write_bytes(Path("a.parquet").read_bytes()[:-20])
        self.refuses("cannot be read", "a.parquet")


if __name__ == "__main__":
    unittest.main()
