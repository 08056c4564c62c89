"""Which row a sample gets, whatever the format."""

import unittest
from datetime import timedelta

import numpy as np
from log_files import MS, LogTest

import neurotick
from neurotick.logs.reading import make_request
from neurotick.logs.streams import Column, Stream
from neurotick.logs.table import as_frame, tabulate

UNSET = "topics", "columns", "start", "end", "stamps", "definitions", "time", "time_unit"


def request(period="1ms", **options):
    return make_request("log", period, is_command=False, **dict.fromkeys(UNSET) | options)


def placed(asked=None, **times_ms):
    """For each stream, the number of the sample in each row that has one."""
    streams = [
        Stream(name, np.rint(t * MS).astype(np.int64), {name: Column(np.arange(len(t)))})
        for name, t in times_ms.items()
    ]
    asked = asked or request()
    frame = as_frame(tabulate(streams, asked, is_table=False), asked)
    return [frame[name].dropna().astype(int) for name in times_ms]


def jitters(random, count):
    return {
        "none": np.zeros(count),
        "uniform": random.uniform(-0.4, 0.4, count),
        "normal": random.normal(0, 0.12, count),
        "late": random.exponential(0.15, count),
        "wandering": np.cumsum(random.normal(0, 0.06, count)),
    }


class PlacingTest(LogTest):
    def test_a_stream_near_the_period_has_one_sample_in_each_row(self):
        for seed, step in enumerate([1, 0.991, 0.983, 1.017, 1.0001]):
            for name, jitter in jitters(np.random.default_rng(seed), 5000).items():
                with self.subTest(name, step=step):
                    (x,) = placed(x=np.sort(step * np.arange(5000) + jitter))
                    self.assert_same(x.index, np.arange(5000))

    def test_lost_samples_and_gaps_leave_their_rows_blank(self):
        for seed, share in enumerate([0.002, 0.02, 0.2]):
            random = np.random.default_rng(seed)
            ticks = np.r_[0:2000, 2700:5000]
            ticks = ticks[(random.random(len(ticks)) > share) | (ticks == 0)]
            (x,) = placed(x=0.995 * ticks + random.uniform(-0.2, 0.2, len(ticks)))
            self.assert_same(x.index, ticks)

    def test_samples_that_are_held_up_and_then_come_at_once_keep_their_rows(self):
        times = np.arange(2000.0)
        for first, count in (100, 1), (500, 4), (1200, 12):
            times[first : first + count] = first + count - 0.1 + 0.001 * np.arange(count)
        self.assert_same(placed(x=times)[0].index, np.arange(2000))

    def test_streams_stay_together_for_an_hour(self):
        random, asked = np.random.default_rng(0), request("10ms")
        true = {
            "fast": np.r_[0:1.0e6:9.91, 1.1e6:3.6e6:9.93],
            "twin": np.arange(3, 3.6e6, 10.01),
            "slow": np.arange(0, 3.6e6, 47),
        }
        times = {name: t + random.uniform(-2, 2, len(t)) for name, t in true.items()}
        twin, *others = placed(asked, twin=times.pop("twin"), **times)
        self.assert_same(twin.index - twin.index[0], np.arange(len(true["twin"])))
        for (name, t), samples in zip(list(true.items())[::2], others, strict=True):
            row_times = np.interp(samples.index, twin.index, true["twin"])
            self.assertLess(np.abs(row_times - t[samples])[2:-2].max(), 11, name)
        self.assertEqual(len(others[1]), len(true["slow"]))
        surplus = len(true["fast"]) - 3.5e6 / 10.01
        self.assertAlmostEqual(len(true["fast"]) - len(others[0]), surplus, delta=3)
        self.assertRegex(asked.remarks()[0], r"a later one.*: fast \([\d,]+ of")

    def test_a_stream_that_changes_its_rate_keeps_its_time(self):
        times = np.r_[0:3000, 3000:4000:0.5, 4000:6000:2, 6000:9000]
        (x,) = placed(x=times)
        self.assertLessEqual(np.abs(x.index - times[x]).max(), 2)

    def test_a_stream_sets_the_pace_only_while_it_lasts(self):
        slow = np.arange(0, 50000, 10.0)
        for brief in np.array([0, 1.09]), np.arange(50) * 1.019:
            self.assertLessEqual(np.abs(placed(x=brief, slow=slow)[1].index - slow).max(), 1)

    def test_a_row_has_the_latest_sample_at_its_tick(self):
        random = np.random.default_rng(3)
        fast, slow = np.arange(3001) * 0.25, np.arange(300) * 2.5
        jittered = [t + random.uniform(-0.08, 0.08, len(t)) for t in (fast, slow)]
        fast, slow = placed(fast=jittered[0], slow=jittered[1])
        self.assert_same(fast, np.arange(0, 3001, 4))
        self.assert_same(slow.index, np.ceil(np.arange(300) * 2.5))

    def test_events_keep_their_own_times(self):
        times = np.cumsum(np.random.default_rng(4).integers(1, 400, 300)).astype(float)
        self.assert_same(placed(x=times)[0].index, times - times[0])
        self.assert_same(placed(x=np.array([0, 5, 9e4]))[0].index, [0, 5, 9e4])

    def test_a_stray_stamp_is_left_out_and_a_clock_that_is_set_is_refused(self):
        asked = request()
        (x,) = placed(asked, x=np.r_[-1.7e12, 0:500, 9e11])
        self.assert_same(x, np.arange(1, 501))
        self.assertRegex(asked.remarks()[0], r"far from the others: x \(2\)")
        times = np.r_[0:500, 1e9 : 1e9 + 300]
        with self.assertRaisesRegex(neurotick.DataError, "0.499s to 1000000.000s.*`start`"):
            placed(x=times)
        self.assert_same(placed(request(start="1s"), x=times)[0], np.arange(500, 800))
        self.assert_same(placed(request(start=0.1, end="0.2s"), x=times)[0], np.arange(100, 200))
        with self.assertRaisesRegex(neurotick.DataError, "longer period"):
            placed(request("1ns"), x=np.arange(5000.0))

    def test_periods(self):
        for period in "2ms", "500Hz", "0.5kHz", "1/500s", "2e3 us", 0.002, timedelta(0, 0, 2000):
            self.assertEqual(request(period).period_ns, 2e6)
        for period in "2", "0ms", "0Hz", "1/0s", "-1ms", "fast", np.nan, None:
            self.assertRaisesRegex(neurotick.ArgumentError, "like 2ms", request, period)


if __name__ == "__main__":
    unittest.main()
