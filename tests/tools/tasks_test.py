"""The shipped learners on real robot logs: how well they do, and that they never look ahead."""

import csv
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from statistics import fmean

from scratch import ROOT

CONFIGS = ROOT / "configs"
DATA = Path(os.environ["TEST_DATA"]) / "data"
GYRO = ["gyro_x", "gyro_y", "gyro_z"]


def read(path):
    with open(path, newline="") as file:
        return [{key: float(text) for key, text in row.items()} for row in csv.DictReader(file)]


def predict(config, rows):
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/in.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        line = f"--backend cpu --free-run --input {folder}/in.csv --output {folder}/out.csv"
        command = [os.environ["NEUROTICK"], "run", CONFIGS / f"{config}.yaml", *line.split()]
        subprocess.run(command, check=True, capture_output=True)
        return [list(row.values())[1:] for row in read(f"{folder}/out.csv")]


def second_half_error(answers, truths):
    pairs = list(zip(answers, truths, strict=False))[len(truths) // 2 :]
    return sum((a - t) ** 2 for answer, truth in pairs for a, t in zip(answer, truth, strict=False))


def flight_score(config, rows):
    gyro = [[row[name] for name in GYRO] for row in rows]
    return second_half_error(predict(config, rows), gyro[50:]) / second_half_error(gyro, gyro[50:])


def joint_score(rows):
    force = [[row["force"]] for row in rows]
    mean = [[fmean(value for (value,) in force[len(force) // 2 :])]] * len(force)
    return second_half_error(predict("joint", rows), force) / second_half_error(mean, force)


def spoil(rows, first, names):
    return rows[:first] + [
        {**row, **{name: row[name] + 1 for name in names}} for row in rows[first:]
    ]


class TasksTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.flight = read(DATA / "crazyflie/flight.csv")
        cls.joint = read(DATA / "emps/joint.csv")

    def first_change(self, config, rows, spoiled):
        pairs = zip(predict(config, rows), predict(config, spoiled), strict=False)
        return next(tick for tick, (a, b) in enumerate(pairs) if a != b)

    def test_the_quadrotor_by_least_squares(self):
        self.assertLessEqual(flight_score("quadrotor", self.flight), 0.050)

    @unittest.skipIf(os.environ["SANITIZED"], "slow; its first 1,500 rows run below")
    def test_the_quadrotor_by_gradients(self):
        self.assertLessEqual(flight_score("quadrotor-gradient", self.flight), 0.11)

    def test_the_joint(self):
        self.assertLessEqual(joint_score(self.joint), 0.0055)

    def test_the_joint_when_it_starts_parked(self):
        parked = [{**self.joint[0], "force": 0}] * 6000
        self.assertLessEqual(joint_score(parked + self.joint), 0.02)

    def test_no_output_depends_on_a_later_row(self):
        logs = {"quadrotor": self.flight, "quadrotor-gradient": self.flight, "joint": self.joint}
        for config, log in logs.items():
            rows = log[:1500]
            self.assertEqual(self.first_change(config, rows, spoil(rows, 1000, rows[0])), 1000)

    def test_the_joint_does_not_see_the_last_100_rows_of_force(self):
        rows = self.joint[:1500]
        # The first two labels only calibrate the screen for outliers.
        for first, seen in (0, 103), (1000, 1101):
            self.assertEqual(self.first_change("joint", rows, spoil(rows, first, ["force"])), seen)


if __name__ == "__main__":
    if not os.environ["TEST_DATA"]:
        print("skipped: configure with -DNEUROTICK_TEST_DATA=DIR to test on real data")
        sys.exit(77)
    unittest.main()
