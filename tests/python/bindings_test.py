"""The Python package, as far as it needs only NumPy."""

import os
import signal
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from support import FolderTest

import neurotick
from neurotick import CONFIGS, Engine

LINE = {
    "version": 1,
    "period": "1ms",
    "inputs": {"x": 3, "label": {"size": 2, "kind": "target"}},
    "nodes": {"head": {"op": "dense", "from": "x", "units": 2}},
    "outputs": {"y": "head"},
    "learn": {"output": "head", "target": "label", "learning_rate": 0.02},
}
X = np.random.default_rng(0).standard_normal((600, 3)).astype(np.float32)
ROWS = {"x": X, "label": X[:, :2] - X[:, 1:]}


class EngineTest(FolderTest):
    def test_a_step_takes_any_array_and_gives_a_new_one(self):
        engine = Engine(LINE)
        engine["head.weight"], engine["head.bias"] = [[1, 2, 3], [0, 0, -1]], [0.5, 0]
        forms = (
            [1, 2, 4],
            np.array([1, 2, 4]),
            np.float32([1, 0, 2, 0, 4])[::2],
            np.array([1, 2, 4], ">f4"),
        )
        answers = [engine.step(form) for form in forms] + [
            engine.step(),
            engine.step({"x": [0, 0, 0]}),
        ]
        np.testing.assert_array_equal(answers, [[17.5, -4]] * 5 + [[0.5, 0]])
        self.assertEqual((engine.tick, engine.period, engine.stats()["ticks"]), (6, 0.001, 6))
        self.assertEqual((engine.inputs, engine.outputs), ({"x": 3, "label": 2}, {"y": 2}))

    def test_input_stats_say_what_went_wrong_and_where(self):
        engine = Engine(LINE, overrides={"inputs.x": {"size": 3, "min": -9, "max": 9}})
        x = X[:50].copy()
        x[[7, 8], 2], x[20, 1] = 10, np.nan
        engine.run({"x": x, "label": X[:50, :2]})
        stats = engine.input_stats()
        self.assertEqual(
            {name: count for name, count in stats["x"].items() if count},
            {
                "saturated_values": 2,
                "saturated_channel": 2,
                "refused_values": 1,
                "refused_channel": 1,
                "unlearned_ticks": 3,
            },
        )
        self.assertEqual(stats["label"], dict.fromkeys(stats["x"], 0))

    def test_labels_that_span_skipped_periods_are_not_learned(self):
        engine = Engine(LINE, overrides={"learn.horizon": "5ms"})
        engine.run(ROWS)
        engine.skip_periods(3)
        engine.run(ROWS)
        stats = engine.stats()
        self.assertEqual((stats["skipped_periods"], stats["unlearned_after_skips"]), (3, 5))

    def test_warming_the_caches_changes_no_answer(self):
        warmed, plain = Engine(LINE), Engine(LINE)
        for x, label in zip(ROWS["x"][:20], ROWS["label"], strict=False):
            warmed.warm_caches()
            row = {"x": x, "label": label}
            np.testing.assert_array_equal(warmed.step(row), plain.step(row))

    def test_nodes_that_the_weights_leave_out_are_named(self):
        self.assertEqual(Engine(LINE).fresh_nodes, [])
        Engine(LINE).save("line.safetensors")
        more = {"op": "dense", "from": "head", "units": 1}
        edits = {"weights": "line.safetensors", "nodes.one": more, "nodes.two": more}
        with self.assertWarnsRegex(UserWarning, "starting fresh: one, two"):
            self.assertEqual(Engine(LINE, overrides=edits).fresh_nodes, ["one", "two"])

    def test_a_run_equals_its_steps_and_learns(self):
        stepped, run = Engine(LINE), Engine(LINE).run(ROWS)
        np.testing.assert_array_equal(
            run["y"],
            [stepped.step({"x": x, "label": y}) for x, y in zip(*ROWS.values(), strict=True)],
        )
        self.assert_close(stepped.parameters()["head.weight"], [[1, -1, 0], [0, 1, -1]], 0.01)
        self.assertLess(
            np.nanmean(run.losses["learn"][-50:]), 1e-3 * np.nanmean(run.losses["learn"][:50])
        )
        self.assertEqual(stepped.run(X[:0])["y"].shape, (0, 2))

    def test_each_loss_is_in_the_row_of_its_label(self):
        for real_time in (False, True):
            engine = Engine(LINE)
            labels = np.full((4, 2), np.nan)
            labels[[0, 3]] = [[1, 2], [5, 6]]
            for _ in range(2):
                run = engine.run({"x": X[:4], "label": labels}, real_time=real_time)
                errors = ((run["y"] - labels) ** 2).mean(axis=1)
                np.testing.assert_allclose(run.losses["learn"], errors, rtol=1e-5)

    def test_streams_lie_along_the_first_axis_of_a_tick(self):
        alone = Engine(LINE).run(X[:8])["y"]
        engine = Engine(LINE | {"batch": 4})
        self.assert_close(engine.run(X[:8].reshape(2, 4, 3))["y"], alone.reshape(2, 4, 2), 1e-6)
        self.assert_close(engine.step(X[:4]), alone[:4], 1e-6)
        with self.assertRaisesRegex(neurotick.ArgumentError, "first axis"):
            engine.step(X[:4].T)

    def test_spikes_and_state(self):
        stepped, run = (
            Engine(CONFIGS / "stimuli.yaml"),
            Engine(CONFIGS / "stimuli.yaml").run(ticks=60),
        )
        pairs = []
        for tick in range(60):
            stepped.step()
            pairs += [(tick, neuron) for neuron in stepped.spikes()]
        self.assertGreater(len(pairs), 100)
        np.testing.assert_array_equal(run.spikes["brain"], pairs)
        np.testing.assert_array_equal(
            np.flatnonzero(stepped.state()["brain.last_spike"] == 59), stepped.spikes()
        )
        self.assertEqual((len(stepped.group("sensory")), len(stepped.neuron_ids())), (400, 3000))

    def test_a_checkpoint_resumes(self):
        first, second = Engine(LINE), Engine(LINE)
        first.run({name: rows[:20] for name, rows in ROWS.items()})
        first.save(Path("saved.safetensors"))
        second.load("saved.safetensors")
        np.testing.assert_array_equal(first.run(ROWS)["y"], second.run(ROWS)["y"])

    def test_edits(self):
        engine = Engine(LINE, overrides={"learn.learning_rate": 0})
        before = engine["head.weight"]
        engine.run(ROWS)
        np.testing.assert_array_equal(engine["head.weight"], before)
        engine.set("learn.learning_rate", 1e-2)
        engine.run(ROWS)
        learned = engine["head.weight"]
        self.assertGreater(np.abs(learned - before).max(), 0.1)
        engine.reload(LINE | {"outputs": {"y": "head", "echo": "x"}})
        np.testing.assert_array_equal(engine.step(X[0])["echo"], X[0])
        np.testing.assert_array_equal(engine["head.weight"], learned)
        engine.revert()
        self.assertEqual(engine.outputs, {"y": 2})

    def test_errors_have_the_librarys_message(self):
        engine = Engine(LINE)
        mistakes = [
            (neurotick.ModelError, "did you mean 'period'", lambda: Engine(LINE | {"perod": 1})),
            (neurotick.Error, "absent.yaml", lambda: Engine("absent.yaml")),
            (neurotick.Error, "absent.safetensors", lambda: engine.load("absent.safetensors")),
            (neurotick.ModelError, "learning_rate", lambda: engine.set("learn.learning_rate", -1)),
            (neurotick.ArgumentError, "'x'.*3", lambda: engine.step([1, 2])),
            (neurotick.ArgumentError, "did you mean 'label'", lambda: engine.step({"lable": 1})),
            (neurotick.ArgumentError, r"shape \(3, 3\)", lambda: engine.run(X.T)),
            (neurotick.ArgumentError, "head.wieght", lambda: engine["head.wieght"]),
            (
                neurotick.ArgumentError,
                r"\(2, 3\)",
                lambda: engine.__setitem__("head.weight", X[:2].T),
            ),
            (neurotick.ArgumentError, "spik", engine.spikes),
            (neurotick.ArgumentError, "closed", lambda: (engine.close(), engine.step())),
        ]
        for error, message, call in mistakes:
            with self.assertRaisesRegex(error, message):
                call()

    def test_other_threads_go_on_during_a_run_and_ctrl_c_ends_it(self):
        engine = Engine(LINE)
        refusals = []

        def meddle():
            while not refusals:
                try:
                    engine.stats()
                    time.sleep(0.01)
                except neurotick.ArgumentError as error:
                    refusals.append(str(error))
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=meddle, daemon=True).start()
        with self.assertRaises(KeyboardInterrupt):
            engine.run(ticks=600_000, real_time=True)
        self.assertIn("another thread", refusals[0])
        self.assertLess(engine.tick, 600_000)
        self.assertEqual(len(engine.run(X)["y"]), len(X))

    def test_ctrl_c_as_its_thread_starts_leaves_no_run_behind(self):
        engine, start = Engine(LINE), threading.Thread.start

        def interrupted(thread):
            start(thread)
            time.sleep(0.05)
            raise KeyboardInterrupt

        with (
            mock.patch.object(threading.Thread, "start", interrupted),
            self.assertRaises(KeyboardInterrupt),
        ):
            engine.run(ticks=600_000, real_time=True)
        self.assertEqual(engine.tick, 0)

    def test_a_subscriber_gets_the_outputs(self):
        model = LINE | {"stream": {}}
        with (
            Engine(model) as engine,
            neurotick.Subscriber(engine.stream_address, "output") as reader,
        ):
            sent = []
            while not (record := reader.next(0.01)):
                sent.append(engine.step(X[len(sent)]))
            np.testing.assert_array_equal(record.data, sent[record.tick])
        with self.assertRaisesRegex(neurotick.ArgumentError, "closed"):
            reader.next()

    def test_the_plots_show_the_recording(self):
        os.environ["MPLBACKEND"] = "agg"
        try:
            from neurotick import plot
        except ModuleNotFoundError as error:
            self.skipTest(str(error))
        run = Engine(CONFIGS / "stimuli.yaml").run(ticks=300)
        np.testing.assert_array_equal(
            plot.raster(run).lines[0].get_ydata(), run.spikes["brain"][:, 1]
        )
        means = plot.loss(run, points=1).lines[0].get_ydata()
        self.assert_close(means, [np.nanmean(run.losses["learn"])], 1e-9)

    def test_importing_it_does_not_import_pytorch(self):
        script = "import sys, neurotick; print({'torch', 'matplotlib'} & {*sys.modules})"
        self.assertEqual(
            subprocess.check_output([sys.executable, "-B", "-c", script], text=True), "set()\n"
        )


class StimuliTest(unittest.TestCase):
    """configs/stimuli.yaml. An output is scored before anything is learned from its label."""

    def accuracy(self, shuffled):
        random = np.random.default_rng(0)
        shown = np.repeat(random.permutation(np.arange(100) % 4), 100)
        labels = random.permutation(shown) if shuffled else shown
        overrides = {
            "plugins.stimulus": None,
            "inputs": {"stimulus": 1, "label": 1},
            "learn.target": "label",
        }
        engine = Engine(CONFIGS / "stimuli.yaml", overrides=overrides, backend="cpu")
        scores = engine.run({"stimulus": shown, "label": labels}, spikes=False)["scores"]
        right = np.mean(scores.argmax(1)[5000:] == shown[5000:])
        print(f"{right:.1%} right, with {'shuffled' if shuffled else 'true'} labels")
        return right

    def test_it_tells_four_stimuli_apart(self):
        self.assertGreaterEqual(self.accuracy(False), 0.9)

    def test_with_shuffled_labels_it_stays_at_chance(self):
        self.assertAlmostEqual(self.accuracy(True), 0.25, delta=0.07)


if __name__ == "__main__":
    unittest.main()
