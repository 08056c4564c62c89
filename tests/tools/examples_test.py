"""Runs each example, and holds it to what the manual says of it."""

import json
import os
import re
import subprocess
import tempfile
import unittest
import xml.etree.ElementTree as tree
from pathlib import Path

from scratch import ROOT

BIN = Path(os.environ["NEUROTICK"]).parent
POLICIES = Path(os.environ.get("TEST_DATA", "")) / "data/policies"
POLICY_ALONE = ["--set", "nodes.aim.of=angle + wanted"]


def numbers(line):
    return [float(number) for number in re.findall(r"\d+\.?\d*", line)]


class ExamplesTest(unittest.TestCase):
    def example(self, name, *words):
        program = BIN / f"example_{name}"
        if not program.exists():
            self.skipTest(f"{program.name} was not built")
        return subprocess.check_output([program, *words], text=True).splitlines()

    def test_the_least_host_runs_the_demo(self):
        self.assertEqual(self.example("least", ROOT / "configs/demo.yaml"), ["ran to tick 1000"])

    def test_the_cpp_host_learns_its_wave(self):
        self.assertLess(numbers(self.example("own_clock")[-1])[1], 0.05)

    def test_reward_teaches_two_choices_and_only_with_plasticity(self):
        rows = [numbers(line)[1:] for line in self.example("two_choice") if "seed" in line]
        self.assertEqual(len(rows), 10)
        for learning in rows[:5]:
            self.assertGreaterEqual(learning[-1], 80)
        self.assertAlmostEqual(sum(row[-1] for row in rows[5:]) / 5, 50, delta=7)
        for fixed in rows[5:]:
            self.assertAlmostEqual(sum(fixed) / len(fixed), 50, delta=10)

    @unittest.skipIf(os.environ["SANITIZED"], "slow")
    def test_the_clamp_holds_the_microcircuit_at_each_rate(self):
        rows = [numbers(line) for line in self.example("rate_clamp")[1:]]
        self.assertEqual(len({row[0] for row in rows}), 5)
        for target, rate, _ in rows:
            self.assertAlmostEqual(rate, target, delta=0.6)

    @unittest.skipIf(os.environ["SANITIZED"], "slow")
    def test_the_cart_pole_swings_up_and_only_if_it_can_push(self):
        def seconds(*words):
            return json.loads(self.example("cartpole", "--json", *words)[0])["seconds"]

        trials = sorted(seconds("--seed", str(seed)) for seed in range(1, 8))
        self.assertLessEqual(trials[3], 15)
        self.assertLessEqual(trials[-1], 40)
        # A shorter horizon fails to hold some of these.
        limited = ["outputs.force.min=-6", "outputs.force.max=6"]
        self.assertNotIn(None, [seconds(f"--seed={seed}", *limited) for seed in range(1, 6)])
        weak = ["outputs.force.min=-0.1", "outputs.force.max=0.1", "nodes.plan.rollouts=2"]
        self.assertIsNone(seconds(*weak))

    @unittest.skipIf(os.environ["SANITIZED"], "slow")
    def test_the_cart_pole_swings_up_behind_a_guard(self):
        slow = ["outputs.force.max_rate=50", "outputs.force.fallback=0"]
        weak = ["outputs.force.min=-4", "outputs.force.max=4"]
        for guard in slow, weak:
            shown = [
                self.example("cartpole", "--json", f"--seed={n}", *guard)[0] for n in (2, 3, 4)
            ]
            trials = sorted(json.loads(text)["seconds"] or 60 for text in shown)
            self.assertLessEqual(trials[1], 25, guard)

    @unittest.skipIf(os.environ["SANITIZED"], "slow")
    def test_the_reacher_recovers_and_only_by_learning(self):
        before, learning, frozen = numbers(self.example("reacher", "1")[-1])[1:]
        self.assertLess(before, 10)
        self.assertLess(learning, 1.5 * before)
        self.assertGreater(frozen, 10 * before)

    def bars(self, *words):
        return numbers(self.example("bars", *words)[0])[1]

    def test_the_bar_is_found_and_only_through_the_retina(self):
        self.assertGreaterEqual(self.bars(), 90)
        self.assertLess(
            self.bars(ROOT / "examples/bars/model.yaml", ".", "plugins.camera.gain=0"), 65
        )

    @unittest.skipUnless(
        os.environ["TEST_DATA"] and not os.environ["SANITIZED"], "no data, or slow"
    )
    def test_so_it_is_by_the_fly(self):
        data = Path(os.environ["TEST_DATA"], "data/flywire")
        self.assertGreaterEqual(self.bars(ROOT / "examples/bars/fly.yaml", data), 90)

    def test_the_mujoco_arm_tracks_far_better_and_never_worse(self):
        with tempfile.NamedTemporaryFile(suffix=".svg") as plot:
            rows = [numbers(line) for line in self.example("mujoco_arm", plot.name)[3:-1]]
            self.assertEqual(len(tree.parse(plot.name).findall("{*}polyline")), 10)
        self.assertEqual(len(rows), 5)
        for _, *stretches, worst in rows:
            (alone, settled_alone, loaded_alone), learned = stretches[::3], stretches[1::3]
            self.assertGreater(alone, 40 * learned[0])
            self.assertGreater(settled_alone, 100 * learned[1])
            self.assertGreater(loaded_alone, max(25 * learned[2], 2 * alone))
            self.assertLess(worst, 0.4)

    def walk(self, *words):
        policy = POLICIES / "go1_joystick.onnx"
        if not os.environ.get("TEST_DATA"):
            self.skipTest("there is no test data")
        return json.loads(self.example("quadruped", policy, "--json", *words)[0])

    def test_the_quadruped_walks_on_weak_motors_where_its_policy_falls(self):
        for fault in (["--strength", "0.3"], ["--strength", "0.3", "--motors", "FR_calf"]):
            trial = self.walk(*fault, "--seed", "7")
            self.assertFalse(trial["fell"])
            self.assertLess(trial["mean"], 0.025)
            self.assertLess(trial["instantaneous"], 0.055)
        self.assertTrue(self.walk("--strength", "0.3", *POLICY_ALONE)["fell"])

    def test_our_robot_walks_as_the_published_one(self):
        for fault in ([], ["--strength", "0.2", "--motors", "F?_calf"]):
            ours = self.walk(*fault, *POLICY_ALONE)
            theirs = self.walk(*fault, *POLICY_ALONE, "--robot", POLICIES / "go1.xml")
            self.assertAlmostEqual(ours["instantaneous"] / theirs["instantaneous"], 1, delta=0.1)

    def test_the_quadrupeds_model_is_short(self):
        lines = (ROOT / "examples/quadruped/model.yaml").read_text().splitlines()
        self.assertLessEqual(len(lines), 50)


if __name__ == "__main__":
    unittest.main()
