"""Input logs as people have them: their forms, blanks, clocks and gaps."""

import csv
import gzip
import json
import math
import os
import pty
import random
import shlex
import subprocess
import unittest
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from pathlib import Path

from released import read_tensors
from running import NEUROTICK
from scratch import ScratchTest

PAIR = {"x": {"columns": ["pitch", "load"]}}
LAG, HORIZON = 7, 4
AFTER_GAP = LAG + 2 * HORIZON
LEARNER = f"""version: 1
period: 1ms
inputs: {{x: {{columns: [pitch, load]}}}}
nodes:
  past: {{op: history, from: x, lags: [0, {LAG}ticks]}}
  fit: {{op: rls, from: past, target: x, horizon: {HORIZON}ticks}}
outputs: {{y: fit}}
"""


def echo(inputs=PAIR, period="1ms"):
    first = next(iter(inputs))
    nodes = {"unused": {"op": "scale", "from": first}}
    outputs = {f"{name}_seen": name for name in inputs}
    model = {"version": 1, "period": period, "inputs": inputs}
    return json.dumps(model | {"nodes": nodes, "outputs": outputs})


def table(header, rows, separator=","):
    return header + "\n" + "".join(separator.join(map(str, row)) + "\n" for row in rows)


def made_up(count, seed=0):
    """Eighths, which every spelling holds exactly."""
    draw = random.Random(seed)
    return [[draw.randint(-99, 99) / 8, draw.randint(1, 99) / 8] for _ in range(count)]


def stamped(name, stamps, rows, separator=","):
    header = separator.join([name, "pitch", "load"])
    return table(header, [[t, *row] for t, row in zip(stamps, rows, strict=True)], separator)


class LogTest(ScratchTest):
    def call(self, log, model, words):
        Path("m.yaml").write_text(model or echo())
        Path("in.csv").write_bytes(log if isinstance(log, bytes) else log.encode())
        Path("out.csv").unlink(missing_ok=True)
        line = "run m.yaml --input in.csv --output out.csv --free-run --no-socket --json"
        done = subprocess.run(
            [NEUROTICK, *line.split(), *words.split()], capture_output=True, text=True
        )
        self.said = done.stderr
        return done

    def play(self, log, model=None, words=""):
        done = self.call(log, model, words)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.result = json.loads(done.stdout)
        with open("out.csv", newline="") as file:
            return [[float(cell) for cell in row[1:]] for row in list(csv.reader(file))[1:]]

    def assert_quiet(self, log, rows, model=None, words=""):
        self.assertEqual(self.play(log, model, words), rows)
        self.assertEqual(self.said, "")

    def assert_told(self, log, rows, message, model=None, words=""):
        self.assertEqual(self.play(log, model, words), rows)
        self.assertIn(message, self.said)

    def assert_refused(self, log, message, model=None, words=""):
        self.assertEqual(self.call(log, model, words).returncode, 1)
        self.assertIn(message, self.said)

    def unlearned(self, log):
        self.play(log, LEARNER)
        return self.result["unlearned_ticks"]

    def assert_unlearned(self, log, first, end):
        """The weights stand still over those ticks, and move just before and after."""
        weights = []
        for ticks in (first - 1, first, end, end + 1):
            Path("c").unlink(missing_ok=True)
            self.play(log, LEARNER, f"--ticks {ticks} --save c")
            weights.append(read_tensors("c")[1]["fit.weight"])
        self.assertEqual([a == b for a, b in pairwise(weights)], [False, True, False])


class FormsTest(LogTest):
    def test_each_form_is_the_clean_log(self):
        for count in (1, 2, 90):
            rows = made_up(count, count)
            named = [[f'"r{i}"', *row] for i, row in enumerate(rows)]
            counted = [[i + 1, *row] for i, row in enumerate(rows)]
            commas = [[str(value).replace(".", ",") for value in row] for row in rows]
            forms = [
                table("pitch load", rows, " "),
                table("   pitch \t load  ", [[f"{v:12.3f}" for v in row] for row in rows], " "),
                table("# pitch load", rows, " "),
                table("# pitch,load", rows, " "),
                table("# pitch load", rows, ","),
                table("% pitch\tload", rows, "\t"),
                table("#pitch,load", rows),
                table('"pitch" "load"', named, " "),
                table('"pitch","load"', named),
                table("pitch\tload", counted, "\t"),
                table(",pitch,load", counted),
                table("pitch,load\n(deg),N m", rows),
                table('"pitch","load"\n"1/s",""\n"Smp","Avg"', rows),
                table("pitch;load\n[\u00b0];[-]", commas, ";"),
                table("Pitch (deg),Load [N]", rows),
                table("The pitch and load of rig 2\npitch,12:30\n\nrun,pitch,load", counted),
                table("Rig 2: pitch\n# units are SI\npitch load", rows, " "),
                table("pitch,load\n# motors on", rows) + "#stopped\n",
            ]
            for form in forms:
                with self.subTest(form[:40]):
                    self.assert_quiet(form, rows)
                    self.assert_quiet(form.replace("\n", "\r\n").encode("utf-16"), rows)
                    self.assert_quiet(gzip.compress(form.rstrip().encode("utf-8-sig")), rows)

    def test_truth_values_are_ones_and_zeros(self):
        words = [["True", "FALSE"], ["false", "TRUE"]]
        self.assert_quiet(table("pitch,load", words), [[1, 0], [0, 1]])

    def test_a_field_too_many_is_not_taken_for_row_names(self):
        self.assert_refused("pitch,load\n1,2,3\n2,5,6\n", "in.csv:2:1: this row has 3 fields")

    def test_a_log_with_no_header_is_read_in_order(self):
        rows = made_up(9)
        for separator in ", \t":
            numbers = table("", rows, separator)[1:]
            self.assert_told(numbers, rows, "in.csv:1: there is no header")
            self.assert_told("# from the rig\n" + numbers, rows, "no header")
        self.assert_told(table("0,1", rows), rows, "only numbers the columns")
        self.assert_refused("1,2,3\n4,5,6\n", "no header, and the 3 columns cannot be read")

    def test_a_missing_column_is_looked_for_in_the_header(self):
        for separator in ",; ":
            for title in ("", "Rig number 2\n", f"Rig{separator}\n\n"):
                log = title + table(f"pitch_deg{separator}load", made_up(5), separator)
                self.assert_refused(log, "did you mean 'pitch_deg'?")

    def test_a_log_that_was_cut_anywhere_plays_its_whole_rows(self):
        rows = made_up(12)
        whole = table("pitch,load", [[f"{value:.4f}" for value in row] for row in rows])
        last = "-3.1250,17.5000"
        for length in range(1, len(last)):
            self.assert_told(whole + last[:length], rows, "in.csv:14: the file is cut short")
        self.assert_quiet(whole + last, [*rows, [-3.125, 17.5]])
        self.assert_told(table("pitch,load", rows) + "1,2e", rows, "cut short")
        self.assert_told(whole + last[:-1] + "\0" * 300000, rows, "cut short")
        self.assert_refused(whole + "\0\0" + last, "NUL bytes")
        self.assert_refused(whole + "1\n", "in.csv:14:1: this row has 1 fields")

    def test_so_does_a_gzip_stream(self):
        rows = made_up(3000)
        played = self.play(gzip.compress(table("pitch,load", rows).encode())[:-900])
        self.assertIn("cut short", self.said)
        self.assertGreater(len(played), 2000)
        self.assertEqual(played, rows[: len(played)])

    def test_a_column_that_is_too_fine_for_an_f32_is_named(self):
        self.play(table("pitch,load", [[1, 47.3 + i * 1e-7] for i in range(99)]))
        self.assertIn("holds column 'load' only to 3.81e-06", self.said)

    def test_another_format_is_named_with_a_command_that_a_shell_takes(self):
        Path("m.yaml").write_text(echo(period="400Hz"))
        Path("bag").mkdir()
        starts = {
            "it's; a.mcap": b"\x89MCAP0\r\n\x01\0",
            "b.db3": b"SQLite format 3\0\x10",
            "c.bag": b"#ROSBAG V2.0\nE\0\0\0\x04",
            "d.ulg": b"ULog\x01\x12\x35\x01\0\x07",
            "e.parquet": b"PAR1\x15\0\x15",
            "bag/metadata.yaml": b"rosbag2_bagfile_information:\n  version: 8\n",
        }
        for name, start in starts.items():
            Path(name).write_bytes(start)
        for name in [*starts, "bag"]:
            line = [NEUROTICK, "run", "m.yaml", "--input", name]
            said = subprocess.run(line, capture_output=True, text=True).stderr
            words = shlex.split(said.partition("python3 -m neurotick ")[2])
            self.assertEqual(words[:4], ["convert", name, "--period", "2.5ms"], said)

    def test_a_terminal_shows_how_far_a_log_is_read(self):
        Path("m.yaml").write_text(echo())
        Path("long.csv").write_text(table("pitch,load", made_up(100000)))
        ours, theirs = pty.openpty()
        line = [NEUROTICK, "run", "m.yaml", "--input", "long.csv", "--ticks", "0"]
        subprocess.run(line, stderr=theirs, check=True)
        self.assertRegex(os.read(ours, 9999), rb"loading long.csv +[1-8]\d %")
        os.close(ours)
        os.close(theirs)


class BlanksTest(LogTest):
    def test_a_slower_sensor_holds_and_is_learned_from(self):
        for seed, blank in enumerate(["", "NA", "#N/A", "null", "nan"]):
            every = random.Random(seed).choice([2, 2.5, 5, 10])
            rows = made_up(400, seed)
            due = {int(k * every) for k in range(400)}
            sparse = [[a, b if i in due else blank] for i, (a, b) in enumerate(rows)]
            for i in range(1, 400):
                rows[i][1] = rows[i if i in due else i - 1][1]
            right = self.play(table("pitch,load", rows), LEARNER)
            self.assertEqual(self.play(table("pitch,load", sparse), LEARNER), right)
            self.assertEqual(self.result["unlearned_ticks"], 0)

    def test_one_that_stops_or_starts_late_is_not_learned_from(self):
        rows = made_up(600)
        for silent, lost in [(range(201, 300), 95), (range(505, 600), 95), (range(50), 50)]:
            sparse = [[a, "" if i % 5 or i in silent else b] for i, (a, b) in enumerate(rows)]
            missed = self.unlearned(table("pitch,load", sparse))
            self.assertTrue(lost <= missed <= lost + LAG + HORIZON, (silent, missed))
            self.assertIn("channel 'load'", self.said)

    def test_a_timeout_settles_what_has_stopped(self):
        log = table("pitch,load", [[i, "" if 9 < i < 40 else 1] for i in range(60)])
        for timeout, replaced in [("auto", 30), ("never", 0), ("20ms", 11), ("40ms", 0)]:
            self.play(log, words=f"--set inputs.x.timeout={timeout}")
            self.assertEqual(self.result["replaced_inputs"], replaced, timeout)

    def test_a_lone_nan_is_a_reading_that_failed(self):
        self.assertEqual(self.play("pitch,load\n1,2\nnan,3\n,4\n"), [[1, 2], [1, 3], [1, 4]])
        self.assertEqual(self.result["replaced_inputs"], 2)

    def test_events_and_labels_count_once(self):
        kinds = {name: {"size": 1, "kind": name} for name in ("level", "event", "target")}
        right = (
            "[[1.0, 1.0, 1.0], [1.0, 0.0, nan], [1.0, 0.0, nan], [2.0, 2.0, 2.0], [2.0, 0.0, nan]]"
        )
        for log in [
            "tick,level,event,target\n0,1,1,1\n3,2,2,2\n",
            "time_ms,level,event,target\n70,1,1,1\n73,2,2,2\n",
            "level,event,target\n1,1,1\n,,\n1,,\n2,2,2\n",
        ]:
            self.assertEqual(str(self.play(log, echo(kinds), "--ticks 5")), right)

    def test_an_empty_row_is_a_tick_or_is_named(self):
        one = echo({"x": 1})
        self.assertEqual(self.play('x\n1\n""\n""\n4\n', one), [[1], [1], [1], [4]])
        self.assert_told("x\n1\n\n4\n", [[1], [4]], "in.csv:3: this row is empty", one)
        self.assert_told("pitch,load\n1,2\n,\n3,4\n", [[1, 2], [3, 4]], "in.csv:3: this row")
        self.assert_quiet("pitch,load\n,\n1,2\n\n3,4\n,\n", [[1, 2], [3, 4]])
        labels = echo({"x": {"size": 1, "kind": "target"}})
        self.assert_refused("x\n1\n\n4\n", "a gap or a tick with no values", labels)


def dates(pattern, start=datetime(2024, 2, 29, 23, 59, 59, 900000)):
    return lambda seconds: (start + timedelta(seconds=seconds)).strftime(pattern)


CLOCKS = [
    ("time", lambda t: f"{t:.6f}"),
    ("t", lambda t: f"{t - 3.5:.6f}"),
    ("Time (ms)", lambda t: f"{1e3 * t + 81234:.3f}"),
    ("TimeUS", lambda t: round(1e6 * t) + 52000000),
    ("t_ns", lambda t: round(1e9 * t)),
    ("stamp", lambda t: f"{1.7e9 + t:.6f}"),
    ("timestamp", lambda t: round(1e6 * t) + 1700000000 * 10**6),
    ("%time", lambda t: round(1e9 * t) + 1700000000 * 10**9),
    (
        "header.stamp.sec,header.stamp.nanosec",
        lambda t: "{},{}".format(*divmod(round(1e9 * t + 9e8), 10**9)),
    ),
    ("", dates("%Y-%m-%d %H:%M:%S.%f")),
    ("when", dates("%Y-%m-%dT%H:%M:%S.%fZ")),
    ("Date,Time", dates("%d.%m.%Y,%H:%M:%S.%f")),
    ("Time", dates('"%m/%d/%Y %I:%M:%S,%f %p"')),
    ("elapsed", lambda t: f"0 days 00:00:{t:09.6f}"),
]


class TimeTest(LogTest):
    def test_a_log_at_the_period_is_played_row_for_row(self):
        for seed, (name, spell) in enumerate(CLOCKS):
            with self.subTest(name):
                draw = random.Random(seed)
                step, jitter = draw.uniform(0.985, 1.015), draw.uniform(0, 0.3)
                times = [(i + 1 + draw.uniform(-jitter, jitter)) * step / 1e3 for i in range(400)]
                rows = made_up(400, seed)
                self.assert_quiet(stamped(name, map(spell, times), rows), rows)

    def test_a_slower_one_is_placed_by_its_stamps(self):
        for seed, (name, spell) in enumerate(CLOCKS):
            with self.subTest(name):
                draw = random.Random(seed)
                every, rows = draw.choice([2, 5, 8]), made_up(60, seed)
                times = [(i * every + (i and draw.uniform(-0.4, 0.4))) / 1e3 for i in range(60)]
                right = [rows[tick // every] for tick in range(59 * every + 1)]
                self.assert_told(stamped(name, map(spell, times), rows), right, "by their time")
                self.assertNotIn("guess", self.said)
                self.assertNotIn("gap", self.said)

    def test_jitter_moves_no_row_that_lies_between_two_ticks(self):
        rows, draw = made_up(80), random.Random(1)
        stamps = [
            1700000000.25 + 0.005 * i + draw.uniform(-2e-4, 2e-4) * (i > 0) for i in range(80)
        ]
        right = [rows[2 * tick // 5] for tick in range(199)]
        self.assertEqual(self.play(stamped("time", stamps, rows), echo(period="2ms")), right)

    def test_a_faster_one_gives_each_tick_its_latest_row_and_all_its_events(self):
        rows = made_up(41)
        log = stamped("time", [i / 1000 for i in range(41)], rows)
        model = echo({"pitch": 1, "load": {"size": 1, "kind": "event"}}, "10ms")
        sums = [sum(row[1] for row in rows[max(i - 9, 0) : i + 1]) for i in range(0, 41, 10)]
        right = [[row[0], total] for row, total in zip(rows[::10], sums, strict=True)]
        self.assertEqual(self.play(log, model), right)

    def test_rows_of_several_sensors_join_at_their_tick(self):
        rows = made_up(50)
        apart = [cells for a, b in rows for cells in ([a, ""], ["", b])]
        self.assertEqual(self.play(stamped("t_ms", [i // 2 for i in range(100)], apart)), rows)

    def test_a_coarse_or_late_clock_is_no_gap(self):
        rows = made_up(900)
        for stamps in [
            [i // 16 * 16 for i in range(7, 907)],
            [max(i, 304) if i > 300 else i for i in range(900)],
        ]:
            self.assert_quiet(stamped("t_ms", stamps, rows), rows)
        sixty = [round(i * 1000 / 60) for i in range(900)]
        self.assert_quiet(stamped("time", sixty, rows), rows, echo(period="60Hz"))
        by_seconds = stamped("t_s", [i // 10 for i in range(900)], rows)
        self.assertEqual(self.play(by_seconds, echo(period="50ms"))[::2], rows)

    def test_offsets_from_utc_count(self):
        start = datetime(2024, 3, 31, 0, 59, 59, 950000, timezone.utc)
        moments = [start + timedelta(milliseconds=i) for i in range(100)]
        local = [m.astimezone(timezone(timedelta(hours=1 + m.hour))).isoformat() for m in moments]
        self.assert_quiet(stamped("time", local, made_up(100)), made_up(100))

    def test_nothing_is_learned_across_a_gap(self):
        for seed, jump in enumerate([9, 1000, 10**9, -5000]):
            at = random.Random(seed).randint(100, 400)
            log = stamped("t_ms", [i + jump * (i >= at) for i in range(500)], made_up(500, seed))
            self.assertEqual(self.unlearned(log), AFTER_GAP)
            way = "jumps" if jump > 0 else "goes back"
            self.assertIn(f"in.csv:{at + 2}: column 't_ms' {way}", self.said)
            self.assertEqual(self.result["ticks"], 500)
            self.assert_unlearned(log, at, at + AFTER_GAP)

    def test_nor_a_label_across_one_lost_row(self):
        log = stamped("t_ms", [i + (i >= 100) + (i >= 200) for i in range(300)], made_up(300))
        self.assert_unlearned(log, 200, 200 + HORIZON)
        self.assertIn("2 gaps", self.said)

    def test_nor_across_a_repeated_header(self):
        halves = "".join(table("pitch,load\ndeg,N", made_up(150, seed)) for seed in range(2))
        self.assert_unlearned(halves, 150, 150 + AFTER_GAP)

    def test_nor_in_a_gap_that_is_played(self):
        log = stamped("t_ms", [5 * i + 300 * (i >= 50) for i in range(100)], made_up(100))
        self.assert_unlearned(log, 250, 550 + AFTER_GAP)
        self.play(log, LEARNER)
        self.assertEqual((self.result["ticks"], self.result["stale_inputs"]), (796, 300))
        self.assertIn("in.csv:52: column 't_ms' jumps by 0.305 s", self.said)

    def test_a_stray_stamp_moves_no_row(self):
        rows = made_up(80)
        stamps = [
            0 if i == 30 else "" if i in (0, 40, 41, 79) else 10**6 + 2 * i for i in range(80)
        ]
        played = self.play(stamped("t_ms", stamps, rows))
        self.assertEqual(played[::2], rows)
        self.assertIn("5 stamps in column 't_ms' are missing or stray", self.said)
        stamps[0], stamps[79] = 0, 10**7
        self.assertEqual(self.play(stamped("t_ms", stamps, rows))[::2], rows)
        stamps[:3] = [-(10**9), 2 - 10**9, 10**6]
        self.assert_refused(stamped("t_ms", stamps, rows), "in.csv:4: column 't_ms' jumps")

    def test_a_spreadsheets_totals_are_left_out(self):
        rows = made_up(9)
        log = stamped("t_ms", range(9), rows) + "Total,99,99\nMean,11,11\n"
        self.assert_told(log, rows, "in.csv:11: this row has 'Total' for its time")

    def test_a_doubt_names_the_flag_that_settles_it(self):
        rows = made_up(30)
        twice = [row for row in rows for _ in range(2)][:-1]
        slow = echo(period="500ms")
        self.assert_told(stamped("time", range(30), rows), rows, "--time-unit", slow)
        self.assertEqual(self.play(stamped("time", range(30), rows), slow, "--time-unit s"), twice)
        self.assert_told(stamped("time", range(0, 60, 2), rows), twice, "--time-unit")
        self.assert_told(stamped("T", range(20, 80, 2), rows), rows, "give --time and")
        self.assert_quiet(stamped("time", range(0, 60, 2), rows), rows, words="--time none")
        odd = stamped("Zeit", range(0, 60, 2), rows)
        self.assert_quiet(odd, rows)
        self.assertEqual(self.play(odd, words="--time Zeit --time-unit ms"), twice)
        self.assert_refused(odd, "did you mean 'Zeit'?", words="--time Zeti")
        self.assert_refused(odd, "does not hold numbers or dates that rise", words="--time load")
        self.assert_told(stamped("time", [7] * 30, rows), rows, "--time names another")
        both = stamped("t_ms,sim_time", [f"{2 * i},{i / 10}" for i in range(30)], rows)
        self.assert_told(both, twice, "'sim_time' keeps another time than 't_ms'")

    def test_a_signal_is_not_taken_for_a_clock(self):
        rows = made_up(50)
        wobble = [20 + math.sin(i) for i in range(50)]
        self.assert_quiet(stamped("T", wobble, rows), rows)
        self.assert_quiet(stamped("cycle_time", wobble, rows), rows)
        for name in "Ts":
            steady = stamped(name, [20 + i / 100 for i in range(50)], rows)
            self.assert_told(steady, rows, f"column '{name}' may be the time")
        warming = [[20 + i / 100, *row] for i, row in enumerate(rows)]
        self.assert_quiet(table("T,pitch,load\ndegC,deg,N", warming), rows)

    def test_a_units_row_gives_the_unit(self):
        rows = made_up(3)
        log = table("time,pitch,load\n[s],deg,N", [[i, *row] for i, row in enumerate(rows)])
        self.assertEqual(self.play(log, echo(period="250ms"))[::4], rows)

    def test_a_devices_counter_starts_the_run_and_a_schedule_waits(self):
        rows = made_up(200)
        wraps = [(65500 + i) % 65536 for i in range(200)]
        for ticks, period in [
            (range(7000, 7200), "1ms"),
            (range(9000, 11000, 10), "10ms"),
            (wraps, "1ms"),
        ]:
            self.assert_told(stamped("tick", ticks, rows), rows, "device's", echo(period=period))
        late = [[0, 0]] * 3000
        dense = stamped("tick", range(3000, 3200), rows)
        self.assert_quiet(dense, late + rows, words="--ticks 3200")
        self.assertEqual(self.play(dense.replace("\n", "\n0,,\n", 1)), late + rows)
        self.assert_told(stamped("tick", [3000, 3001], rows[:2]), late + rows[:2], "3000 ticks")

    def test_a_loaded_run_goes_on_with_a_timed_log(self):
        rows = made_up(20)
        log = stamped("t_us", range(5000, 25000, 1000), rows)
        self.play(log, words="--save c")
        self.assert_quiet(log, rows, words="--load c")


if __name__ == "__main__":
    unittest.main()
