"""Trials and sweeps as a table of rates, and the neurons' own table."""

import os
import subprocess
import unittest
from pathlib import Path

import numpy as np
from support import FolderTest, peer

import neurotick
from neurotick import ArgumentError, Engine, run_trials

pd = peer("pandas")
joblib = peer("joblib")
FIRST_ID = 720575940600000001


def network(**keys):
    node = {
        "op": "lif_exp",
        "generate": {"neurons": 300, "weight": 40, "groups": {"driven": 30, "rest": 270}},
        "groups": {"few": [0, 1, 299]},
        "activate": {"group": "driven", "rate": 150},
    }
    return {"version": 1, "period": "1ms", "nodes": {"net": node | keys}}


def counted(model, ticks, skipped=0, inputs=None, **overrides):
    """The spikes of each neuron in a single run."""
    with Engine(model, overrides=overrides) as engine:
        spikes = engine.run(inputs, ticks=ticks).spikes["net"]
        return np.bincount(spikes[spikes[:, 0] >= skipped, 1], minlength=len(engine.neuron_ids()))


def write_tables():
    """Three neurons, out of order, in two tables that disagree."""
    a, b, c = range(FIRST_ID, FIRST_ID + 3)
    Path("edges.csv").write_text(f"pre,post,weight\n{a},{b},300\n{b},{c},1\n")
    Path("types.csv").write_text(f'root_id,cell_type,trial\n{c},,x\n{a},"L1, left",y\n{b},T4,z\n')
    Path("more.csv").write_text(f",side,cell_type\n{b},left,T5\n{c},right,Mi1\n{a},,\n")
    node = {"op": "lif_exp", "edges": "edges.csv", "neurons": ["types.csv", "more.csv"]}
    node["activate"] = {"ids": [str(a)], "rate": 300}
    return {"version": 1, "period": "1ms", "nodes": {"net": node}}


class TrialsTest(FolderTest):
    def test_each_trial_of_each_point_is_its_single_run(self):
        sweep = {"nodes.net.activate.rate": [50, 200], "nodes.net.silence": [[], ["few"]]}
        table = run_trials(network(trial=4), duration="150ms", warm_up=0.05, trials=2, sweep=sweep)
        self.assertEqual(list(table), [*sweep, "trial", "neuron", "spikes", "rate_hz", "groups"])
        runs = table.groupby([*sweep, "trial"])
        self.assertEqual(len({tuple(rows.spikes) for _, rows in runs}), 8)
        for (rate, silence, trial), rows in runs:
            activate = {"group": "driven", "rate": int(rate)}
            model = network(
                activate=activate, silence=["few"] * (silence != "[]"), trial=int(trial)
            )
            np.testing.assert_array_equal(rows.spikes, counted(model, 200, 50))
            np.testing.assert_allclose(rows.rate_hz, rows.spikes / 0.15)

    def test_the_split_changes_nothing(self):
        asked = {"duration": "60ms", "trials": 5, "sweep": {"seed": np.arange(1, 3)}}
        table = run_trials(network(), **asked)
        for way in {"batch": 2}, {"batch": 8}, {"n_jobs": 3, "batch": 2}:
            pd.testing.assert_frame_equal(run_trials(network(), **asked, **way), table)

    def test_each_trial_has_its_own_first_voltages(self):
        node = {"op": "lif_exp", "populations": {"all": 200}, "current": 8}
        node["first_voltage"] = {"min": -52, "max": -45}
        model = {"version": 1, "period": "1ms", "nodes": {"net": node}}
        singles = [counted(model, 20, **{"nodes.net.trial": trial}) for trial in range(5)]
        self.assertEqual(len({tuple(spikes) for spikes in singles}), 5)
        for batch in (None, 2, 5):
            table = run_trials(model, duration="20ms", trials=5, batch=batch)
            np.testing.assert_array_equal(table.spikes.to_numpy().reshape(5, -1), singles)

    def test_a_lif_has_new_noise_and_starts_each_trial_unlearned(self):
        node = {"op": "lif", "generate": {"neurons": 200, "groups": {"a": 100, "b": 100}}}
        node["noise"] = {"kicks": 40, "amount": 0.6}
        node["plasticity"] = {"pre": "a", "post": "b", "reward": "reward", "learning_rate": 0.5}
        model = {"version": 1, "period": "1ms", "inputs": {"reward": 1}, "nodes": {"net": node}}
        asked = {"duration": "300ms", "trials": 3, "inputs": {"reward": 1}}
        table = run_trials(model, **asked)
        spikes = table.spikes.to_numpy().reshape(3, -1)
        self.assertEqual(len({tuple(trial) for trial in spikes}), 3)
        np.testing.assert_array_equal(spikes[0], counted(model, 300, inputs=np.ones((300, 1))))
        with joblib.parallel_config("threading"):
            pd.testing.assert_frame_equal(run_trials(model, **asked, n_jobs=3), table)
        with self.assertRaisesRegex(ArgumentError, "`lif_exp` nodes alone"):
            run_trials(model, **asked, batch=2)

    def test_an_input_is_held_or_has_a_row_for_each_tick(self):
        model = network(activate={"group": "driven", "from": "hertz"}) | {"inputs": {"hertz": 30}}
        for values in np.linspace(0, 300, 30), np.linspace(0, 300, 3000).reshape(100, 30):
            table = run_trials(model, duration=0.1, trials=2, batch=2, inputs={"hertz": values})
            rows = np.broadcast_to(values, (100, 30))
            single = counted(model, 100, inputs=rows, **{"nodes.net.trial": 1})
            self.assertGreater(single.sum(), 100)
            np.testing.assert_array_equal(table.spikes[300:], single)

    def test_rows_can_be_left_out(self):
        table = run_trials(network(), duration="20ms", trials=2)
        few = run_trials(network(), duration="20ms", trials=2, group="few")
        self.assertEqual(list(few.groups), ["driven, few", "driven, few", "rest, few"] * 2)
        self.assertEqual(list(few.spikes), list(table.spikes[[0, 1, 299, 300, 301, 599]]))
        active = table[table.groupby("neuron", observed=True).spikes.transform("sum") > 0]
        self.assertLess(len(active), len(table))
        found = run_trials(network(), duration="20ms", trials=2, silent=False)
        pd.testing.assert_frame_equal(found, active.reset_index(drop=True))

    def test_ids_stay_text_beside_the_columns_of_every_table(self):
        table = run_trials(write_tables(), duration=0.2)
        self.assertEqual(list(table.neuron), [str(FIRST_ID + k) for k in range(3)])
        self.assertEqual(list(table.cell_type), ["L1, left", "T4", "Mi1"])
        self.assertEqual(list(table.side.isna()), [True, False, False])
        self.assertEqual(list(table.trial_), ["y", "z", "x"])
        self.assertEqual(list(table.spikes > 0), [True, True, False])

    def test_a_table_that_has_changed_is_named(self):
        with Engine(write_tables()) as engine:
            Path("types.csv").write_text("a,b\n1,2\n")
            with self.assertRaisesRegex(neurotick.DataError, "types.csv has lost .* 'root_id'"):
                engine.neuron_table()

    def test_mistakes_are_named(self):
        for wrong, part in [
            ({"trials": 0}, "`trials` must be"),
            ({"duration": "1.5ms"}, "no whole number of ticks"),
            ({"sweep": {"seed": 3}}, "needs a list"),
            ({"sweep": {"batch": [2]}}, "give `trials`"),
            ({"sweep": {"nodes.net.kik": [2]}}, "did you mean 'kick'"),
            ({"node": "brain"}, "the model has net"),
            ({"group": "fwe"}, "unknown group"),
            ({"inputs": {"light": 1}}, "no input 'light'"),
        ]:
            with self.subTest(wrong), self.assertRaisesRegex(neurotick.Error, part):
                run_trials(network(), **{"duration": "2ms"} | wrong)


class BatchTest(FolderTest):
    def test_a_recording_has_the_stream_and_a_reset_the_next_trials(self):
        with Engine(network() | {"batch": 2}) as engine:
            engine.reset(next_trials=True)
            spikes = engine.run(ticks=30).spikes["net"]
        for stream in range(2):
            with Engine(network(trial=2 + stream)) as single:
                expected = single.run(ticks=30).spikes["net"]
            self.assertGreater(len(expected), 100)
            np.testing.assert_array_equal(spikes[spikes[:, 3] == stream, :3], expected)

    def test_the_commands_tables_have_each_trials_number_and_every_step(self):
        for period, ticks in ("1ms", 30), ("10ms", 3):
            model = network(trial=7) | {"period": period}
            Path("model.yaml").write_text(neurotick.engine.as_yaml(model))
            line = [os.environ["NEUROTICK"], "run", "model.yaml", "--free-run", "--ticks", ticks]
            line += ["--set", "batch=2", "--rates", "rates.csv", "--spikes", "spikes.csv"]
            subprocess.run([*map(str, line)], check=True, capture_output=True)
            table = run_trials("model.yaml", duration="30ms", trials=2)
            rates, spikes = pd.read_csv("rates.csv"), pd.read_csv("spikes.csv")
            self.assertEqual(list(rates), ["trial", "neuron", "spikes", "rate_hz"])
            np.testing.assert_allclose(rates, table[list(rates)].astype(float))
            self.assertEqual(spikes.step.max() + 1, 300 // ticks)
            with Engine(model, overrides={"nodes.net.trial": 8}) as single:
                np.testing.assert_array_equal(
                    spikes[spikes.trial == 8][["tick", "neuron", "step"]],
                    single.run(ticks=ticks).spikes["net"],
                )

    def test_spikes_with_no_steps_have_their_stream_too(self):
        layer = {"op": "spiking_layer", "from": "x", "size": 3, "model": "if", "r": 1000}
        model = {"version": 1, "period": "1ms", "batch": 2, "inputs": {"x": 3}}
        Path("model.yaml").write_text(neurotick.engine.as_yaml(model | {"nodes": {"net": layer}}))
        with Engine("model.yaml") as engine:
            spikes = engine.run(np.array([[[0, 0, 0], [0, 0, 9]]])).spikes["net"]
            self.assertEqual(spikes.tolist(), [[0, 2, 1]])
            self.assertTrue(engine.neuron_table().groups.isna().all())
        line = [os.environ["NEUROTICK"], "run", "model.yaml", "--ticks", "1", "--spikes", "s.csv"]
        subprocess.run(line, check=True, capture_output=True)
        self.assertEqual(Path("s.csv").read_text(), "tick,trial,neuron\n")


if __name__ == "__main__":
    unittest.main()
