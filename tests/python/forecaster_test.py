"""`Forecaster`, `forecast` and `Engine.explain`, against the op that they stand on."""

import copy
import importlib
import math
import pickle
import subprocess
import sys
import unittest
import warnings

import numpy as np
from numpy.testing import assert_array_equal

import neurotick
from neurotick import ArgumentError, Engine, Forecaster

INPUTS = ["drive", "load", "noise"]
PORTS = ["prediction", "spread", "surprise"]


def optional(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return None


pd = optional("pandas")
river = optional("river.evaluate") and sys.modules["river"]
if river:
    for part in ("checks", "compose", "metrics.multioutput", "preprocessing"):
        importlib.import_module(f"river.{part}")


def plant(rows=400):
    """The inputs, and two targets. It rests at first, so those samples are all alike."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, 3))
    x[:8] = 0
    response = np.convolve(x[:, 0], 0.8 ** np.arange(30))[:rows] + 0.5 * x[:, 1]
    return x, np.column_stack([response, 10 + x[:, 1]]) + 0.05 * random.standard_normal((rows, 2))


X, Y = plant()
XS = [dict(zip(INPUTS, row, strict=True)) for row in X.tolist()]
YS = Y[:, 0].tolist()


def open_op(inputs, targets, horizon=0, **keys):
    node = {"op": "forecast", "from": "x", "target": "y", "horizon": f"{horizon}ms"} | keys
    model = {
        "version": 1,
        "period": "1ms",
        "inputs": {"x": inputs, "y": {"size": targets, "kind": "target"}},
        "nodes": {"model": node},
        "outputs": dict(zip(PORTS, ["model", "model.spread", "model.surprise"], strict=True)),
    }
    return Engine(model, backend="cpu")


def of_op(x, y, horizon=0, **keys):
    """[tick, port, target]"""
    with open_op(x.shape[1], y.shape[1], horizon, **keys) as engine:
        recording = engine.run({"x": x, "y": y})
    ports = np.stack([recording[port] for port in PORTS], 1)
    return np.where(ports > 1e29, np.inf, ports)


def later(rows, count):
    return np.concatenate([np.full_like(rows[:count], np.nan), rows[: len(rows) - count]])


def ask(model, x):
    ports = [model.predict_one(x), model.spread, model.surprise]
    return [list(port.values()) if isinstance(port, dict) else [port] for port in ports]


def play(model, xs=XS, ys=YS, late=0):
    """[sample, port, target], with each label told after the prediction `late` samples on."""
    answers = []
    for row, x in enumerate(xs):
        answers.append(ask(model, x))
        if row >= late:
            model.learn_one(xs[row - late], ys[row - late])
    return np.array(answers)


class ForecasterTest(unittest.TestCase):
    def test_it_equals_the_op(self):
        for horizon in (0, 1, 7):
            assert_array_equal(play(Forecaster(horizon)), of_op(X, Y[:, :1], horizon))

    def test_it_learns(self):
        error = play(Forecaster())[200:, 0, 0] - Y[200:, 0]
        self.assertLess(np.mean(error**2), 0.02 * Y[:, 0].var())

    def test_memory_and_budget_reach_the_op(self):
        plain = of_op(X, Y[:, :1])
        for ours, keys in [({"memory": 60}, {"memory": "60ms"}), [{"budget": "3us"}] * 2]:
            answers = play(Forecaster(**ours))
            assert_array_equal(answers, of_op(X, Y[:, :1], **keys))
            self.assertFalse(np.array_equal(answers, plain), keys)

    def test_several_targets_go_by_name(self):
        ys = [{"b": b, "a": a} if row % 2 else {"a": a, "b": b} for row, (a, b) in enumerate(Y)]
        labels = Y.copy()
        del ys[50]["a"]
        ys[60] = None
        labels[50, 0] = labels[60] = np.nan
        assert_array_equal(play(Forecaster(targets=["a", "b"]), ys=ys), of_op(X, labels))
        model = Forecaster()
        model.learn_one(XS[0], ys[0])
        self.assertEqual(list(model.predict_one(XS[1])), ["a", "b"])

    def test_predictions_change_nothing(self):
        for horizon in (0, 3):
            right = of_op(X, Y[:, :1], horizon)
            curious, silent = Forecaster(horizon), Forecaster(horizon)
            for row, (x, y) in enumerate(zip(XS[:-1], YS[:-1], strict=True)):
                curious.predict_one(XS[-row - 1])
                for _ in range(2):
                    assert_array_equal(ask(curious, x), right[row])
                curious.learn_one(x, y)
                silent.learn_one(x, y)
            assert_array_equal(ask(silent, XS[-1]), right[-1])

    def test_no_prediction_sees_its_own_label(self):
        other = [*YS[:200], YS[200] + 0.5, *YS[201:]]
        for delay in (0, 4):
            first, second = (play(Forecaster(delay=delay), ys=ys) for ys in (YS, other))
            self.assertEqual(np.argmax((first != second).any((1, 2))), 201 + delay)

    def test_labels_may_come_at_any_time_within_the_delay(self):
        right = of_op(X, later(Y[:, :1], 5), 5)
        for late in range(6):
            assert_array_equal(play(Forecaster(delay=5), late=late), right)
        silent = Forecaster(delay=5)
        for x, y in zip(XS[:-1], YS[:-1], strict=True):
            silent.learn_one(x, y)
        assert_array_equal(ask(silent, XS[-1]), right[-1])

    def test_late_labels_may_be_left_out_or_swapped(self):
        labels = Y[:, :1].copy()
        labels[100:120] = np.nan
        order = [*range(100), *[None] * 20, *(row ^ 1 for row in range(120, len(XS)))]
        model, answers = Forecaster(delay=5), []
        for row, x in enumerate(XS):
            answers.append(ask(model, x))
            if row >= 2 and (told := order[row - 2]) is not None:
                model.learn_one(XS[told], YS[told])
        assert_array_equal(answers, of_op(X, later(labels, 5), 5))

    def test_labels_that_are_later_than_it_was_told_are_noticed(self):
        with self.assertRaisesRegex(ArgumentError, "greater `delay`"):
            play(Forecaster(delay=2), XS[8:], YS[8:], late=3)
        with self.assertWarnsRegex(UserWarning, "`delay`"):
            play(Forecaster(), XS[8:], YS[8:], late=3)

    def test_the_order_of_the_keys_does_not_matter(self):
        turned = [dict(reversed(x.items())) if row % 3 == 0 else x for row, x in enumerate(XS)]
        assert_array_equal(play(Forecaster(), turned), of_op(X, Y[:, :1]))
        assert_array_equal(play(Forecaster(inputs=INPUTS[::-1])), of_op(X[:, ::-1], Y[:, :1]))

    def test_a_missing_input_holds_its_last_value(self):
        xs, x = copy.deepcopy(XS), X.copy()
        del xs[100]["load"]
        xs[101]["load"], xs[102]["load"], xs[103]["load"] = None, math.nan, math.inf
        x[100:104, 1] = x[99, 1]
        for row in range(20):
            xs[row]["noise"], x[row, 2] = None, np.nan
        assert_array_equal(play(Forecaster(), xs), of_op(x, Y[:, :1]))

    def test_a_bad_sample_is_named_and_changes_nothing(self):
        mistakes = [
            (XS[0] | {"heat": 1}, 0, "input 'heat' is new"),
            (XS[0] | {"load": "1.5"}, 0, "input 'load' needs a number"),
            (XS[0] | {"load": [1, 2]}, 0, "input 'load' needs a number"),
            (XS[0] | {"load": 1e18}, 0, "input 'load' is 1e\\+18"),
            ([1, 2, 3], 0, "must be a dict"),
            (XS[0], "high", "target 'y' needs a number"),
            (XS[0], {"a": 1}, "must be a number"),
        ]
        model = Forecaster()
        first = play(model, XS[:100], YS[:100])
        for x, y, message in mistakes:
            with self.assertRaisesRegex(ArgumentError, message):
                model.learn_one(x, y)
        assert_array_equal([*first, *play(model, XS[100:], YS[100:])], of_op(X, Y[:, :1]))

    def test_bad_settings_are_refused(self):
        for keys in ({"horizon": -1}, {"horizon": "5ms"}, {"delay": 1.5}, {"memory": 0}):
            with self.assertRaisesRegex(ArgumentError, f"`{next(iter(keys))}` must be a whole"):
                Forecaster(**keys)
        with self.assertRaisesRegex(ArgumentError, "not both"):
            Forecaster(1, delay=1)
        with self.assertRaisesRegex(ArgumentError, "'a' twice"):
            Forecaster(inputs=["a", "a"])

    def test_a_target_among_the_inputs_needs_a_horizon(self):
        with self.assertRaisesRegex(ArgumentError, "its own label"):
            Forecaster().learn_one({"a": 1, "b": 2}, {"b": 2})
        model = Forecaster(1)
        model.learn_one({"a": 1, "b": 2}, {"b": 2})
        self.assertEqual(list(model.predict_one({"a": 1, "b": 2})), ["b"])

    def test_a_copy_goes_on_alone_and_exactly(self):
        for duplicate in (copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))):
            for keys, cut in [({}, 0), ({"horizon": 3}, 150), ({"delay": 3}, 150)]:
                right, model = play(Forecaster(**keys)), Forecaster(**keys)
                play(model, XS[:cut], YS[:cut])
                for each in (duplicate(model), model):
                    assert_array_equal(play(each, XS[cut:], YS[cut:]), right[cut:])

    def test_it_names_the_inputs_that_matter(self):
        model = Forecaster(targets=["a", "b"])
        with self.assertRaisesRegex(ArgumentError, "before the first label"):
            model.explain("a")
        play(model, ys=[{"a": a, "b": b} for a, b in Y])
        self.assertEqual(list(model.explain("a").shares), INPUTS)
        self.assertEqual(next(iter(model.explain("b").shares)), "load")
        with self.assertRaisesRegex(ArgumentError, "one of"):
            model.explain()

    def test_it_needs_neither_river_nor_pandas(self):
        script = """if True:
            import pickle, sys
            sys.modules["river"] = sys.modules["pandas"] = None
            model = pickle.load(sys.stdin.buffer)
            print(model.predict_one({"drive": 1}), model.clone())"""
        model = Forecaster(2)
        play(model)
        printed = subprocess.check_output(
            [sys.executable, "-B", "-c", script], input=pickle.dumps(model)
        )
        answer = model.predict_one({"drive": 1})
        self.assertEqual(printed.decode(), f"{answer} Forecaster(horizon=2)\n")


class ExplainTest(unittest.TestCase):
    def test_it_gives_the_figures_of_each_channel(self):
        x, y = plant(3000)
        with open_op(3, 2) as engine:
            engine.run({"x": x, "y": y})
            first, second = engine.explain("model"), engine.explain("model", 1)
        self.assertAlmostEqual(first.labels, len(x), delta=30)
        self.assertLess(second.score, 0.05)
        self.assertAlmostEqual(second.coverage, 0.95, delta=0.04)
        self.assertEqual(list(first.shares), [0, 1, 2])
        self.assertGreater(first.shares[0], 0.7)
        self.assertGreater(second.shares[1], 0.9)
        self.assertLess(max(first.shares[2], second.shares[0], second.shares[2]), 0.01)

    def test_what_is_not_there_is_refused(self):
        with open_op(3, 2) as engine:
            for node, channel, stream in [("x", 0, 0), ("model", 2, 0), ("model", 0, 1)]:
                with self.assertRaises(ArgumentError):
                    engine.explain(node, channel, stream=stream)


@unittest.skipUnless(river, "river is not installed")
class RiverTest(unittest.TestCase):
    def predictions(self, model, ys=YS, metric=None, delay=None):
        steps = river.evaluate.iter_progressive_val_score(
            zip(XS, ys, strict=True),
            model,
            metric or river.metrics.MSE(),
            delay=delay,
            yield_predictions=True,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return [step["Prediction"] for step in steps]

    def test_progressive_validation_equals_the_op(self):
        for delay in (0, 1, 6):
            right = of_op(X, later(Y[:, :1], delay), delay)[:, 0, 0]
            ours = self.predictions(Forecaster(delay=delay), delay=delay or None)
            assert_array_equal(ours, right)
            score = river.evaluate.progressive_val_score(
                zip(XS, YS, strict=True), Forecaster(delay=delay), river.metrics.MSE(), delay=delay
            )
            self.assertAlmostEqual(score.get(), np.mean((right - Y[:, 0]) ** 2))

    def test_several_targets_are_scored(self):
        ys = [{"a": a, "b": b} for a, b in Y]
        metric = river.metrics.multioutput.MicroAverage(river.metrics.MAE())
        ours = self.predictions(Forecaster(targets=["a", "b"]), ys, metric)
        assert_array_equal([[each["a"], each["b"]] for each in ours], of_op(X, Y)[:, 0])

    def test_it_ends_a_pipeline(self):
        for delay in (0, 4):
            model = river.compose.Select("load", "drive") | Forecaster(delay=delay)
            right = of_op(X[:, :2], later(Y[:, :1], delay), delay)[:, 0, 0]
            for each in (model, model.clone()):
                assert_array_equal(self.predictions(each, delay=delay or None), right)
            scaled = river.preprocessing.StandardScaler() | Forecaster(delay=delay)
            error = self.predictions(scaled, delay=delay or None) - Y[:, 0]
            self.assertLess(np.mean(error[200:] ** 2), 0.05 * Y[:, 0].var())

    def test_it_passes_the_checks_of_river(self):
        common = river.checks.common
        for check in (
            common.check_tags,
            common.check_clone_is_idempotent,
            common.check_clone_changes_memory_addresses,
            common.check_clone_with_new_params_applies,
            common.check_get_params_matches_signature,
            common.check_mutate_can_be_idempotent,
            common.check_repr_roundtrips_clone,
        ):
            check(Forecaster(memory=100))
        for check in (
            common.check_learn_one,
            common.check_pickling,
            common.check_shuffle_features_no_impact,
            common.check_radically_disappearing_features,
            common.check_predict_one_pure,
            common.check_predict_one_before_any_learn,
            common.check_no_state_aliasing_with_input,
            common.check_clone_is_independent,
            common.check_bounded_memory_growth,
        ):
            check(Forecaster(), list(zip(XS, YS, strict=True)))


@unittest.skipUnless(pd, "pandas is not installed")
class FrameTest(unittest.TestCase):
    def setUp(self):
        index = pd.date_range("2024-01-01", periods=len(X), freq="s")
        self.frame = pd.DataFrame(np.hstack([X, Y]), index, [*INPUTS, "a", "b"]).assign(note="ok")

    def assert_ports(self, found, right):
        for index, port in enumerate(PORTS):
            table = getattr(found, port)
            self.assertTrue(table.index.equals(self.frame.index))
            assert_array_equal(pd.DataFrame(table), right[:, index])

    def test_each_answer_is_in_the_row_that_it_is_for(self):
        found = neurotick.forecast(self.frame, "a", horizon=3)
        self.assert_ports(found, later(of_op(np.hstack([X, Y]), Y[:, :1], 3), 3))
        self.assertEqual(found.prediction.name, "a")
        found = neurotick.forecast(self.frame, ["a", "b"], delay=3)
        self.assert_ports(found, of_op(X, later(Y, 3), 3))
        self.assertEqual(list(found.spread.columns), ["a", "b"])

    def test_it_explains_each_target(self):
        found = neurotick.forecast(self.frame, ["a", "b"])
        with open_op(3, 2) as engine:
            engine.run({"x": X, "y": Y})
            right = engine.explain("model", 1)
        ours = found.explanations["b"]
        self.assertEqual((ours.error, ours.coverage), (right.error, right.coverage))
        self.assertEqual(ours.shares, dict(zip(INPUTS, right.shares.values(), strict=True)))
        self.assertRegex(str(found), r"a: .*shares: drive .*\nb: .*shares: load ")

    def test_missing_cells_are_taken_as_a_forecaster_takes_them(self):
        frame = self.frame.astype({"load": "Float64"})
        frame.iloc[[0, 1, 100, 101], 1] = pd.NA
        frame.iloc[150:160, 3] = np.nan
        xs = [dict(row) for _, row in frame[INPUTS].iterrows()]
        right = play(Forecaster(), xs, frame["a"].tolist())
        self.assert_ports(neurotick.forecast(frame, "a", INPUTS), right)

    def test_leaks_and_mistakes_are_refused(self):
        frame = self.frame
        mistakes = [
            (frame, {"inputs": ["drive", "a"]}, "its own label"),
            (frame, {"inputs": ["drive", "a"], "delay": 2}, "its own label"),
            (frame.assign(twin=frame["a"]), {}, "'twin' holds the target"),
            (frame[::-1], {}, "order of time"),
            (frame, {"inputs": ["drve"]}, "one column 'drve'"),
            (frame, {"inputs": ["note"]}, "not numbers"),
            (frame.assign(load=np.nan), {}, "'load' has no value"),
            (frame.assign(stamp=1.7e18), {}, "'stamp' is 1.7e"),
            (frame[["a"]], {}, "at least one name"),
            (frame[:5], {"horizon": 5}, "no label would come"),
            (X, {}, "must be a pandas DataFrame"),
        ]
        for table, keys, message in mistakes:
            with self.assertRaisesRegex(ArgumentError, message):
                neurotick.forecast(table, "a", **keys)


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
