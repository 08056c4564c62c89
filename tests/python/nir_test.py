"""What `import_nir` makes of loops, names and loose ends, what it refuses, and what it keeps."""

import itertools
import os
import subprocess
import unittest
import warnings
from pathlib import Path

import numpy as np
from nir_support import nir, write_file
from support import FolderTest, peer

import neurotick

yaml = peer("yaml")
h5py = peer("h5py")


def one(value=1.0):
    return np.array([value])


def relay():
    """A neuron that spikes in the step in which it is given 1."""
    return nir.IF(one(), one(0.5))


def graph_of(edges, **nodes):
    """`edges` is paths such as "x a y, a a". The Input `x` and the Output `y` have one value."""
    pairs = [pair for path in edges.split(",") for pair in itertools.pairwise(path.split())]
    ends = {"x": nir.Input(np.array([1])), "y": nir.Output(np.array([1]))}
    return nir.NIRGraph(ends | nodes, pairs, type_check=False)


def pulse(graph, steps=6, **options):
    """Gives `x` a 1 at the first step."""
    path = neurotick.import_nir(graph, "model", **{"dt": 1} | options)
    with neurotick.Engine(path) as engine:
        return engine.run({"x": np.eye(steps, 1)})


def trains(graph):
    return {name: rows[:, 0].tolist() for name, rows in pulse(graph).spikes.items()}


def linear(weight=1.0):
    return nir.Linear(np.array([[weight]]))


class LoopTest(FolderTest):
    def test_the_weights_see_the_old_spikes_and_add_their_bias_at_once(self):
        back = nir.Affine(np.array([[-2.0]]), one(0.25))
        ours = pulse(graph_of("x a y, a w a", a=relay(), w=back), 3, voltages=True)
        self.assertEqual(ours["y"].ravel().tolist(), [1, 0, 0])
        self.assertEqual(ours["a.v"].ravel().tolist(), [0, -1.75, -1.5])
        self.assertEqual(pulse(graph_of("x a y, a w a", a=nir.I(one()), w=back))["y"][0], 1.25)

    def test_only_the_way_back_waits_whatever_the_names(self):
        for a, b in itertools.permutations("ab"):
            nodes = {a: relay(), b: relay(), "f": linear(), "w": linear(-9)}
            ours = pulse(graph_of(f"{b} w {a}, x {a} f {b} y", **nodes), 2, voltages=True)
            self.assertEqual(ours["y"].ravel().tolist(), [1, 0])
            self.assertEqual(ours[f"{a}.v"].ravel().tolist(), [0, -9])

    def test_a_reader_outside_the_loop_does_not_wait(self):
        flat = nir.Flatten(np.array([1]), 0)
        graph = graph_of("x a f w a, f b y", a=relay(), f=flat, w=linear(0), b=relay())
        self.assertEqual(trains(graph), {"a": [0], "b": [0]})

    def test_an_input_that_joins_the_way_back_does_not_wait(self):
        graph = graph_of("x s a y, a s", a=relay(), s=nir.Scale(one()))
        self.assertEqual(trains(graph), {"a": [*range(6)]})

    def test_two_layers_as_near_to_the_input_both_wait(self):
        nodes = {"a": relay(), "b": relay(), "u": linear(-9), "w": linear(-9)}
        self.assertEqual(trains(graph_of("x a u b y, x b w a", **nodes)), {"a": [0], "b": [0]})

    def test_a_delay_in_a_loop_is_not_lengthened(self):
        for steps in (0, 1, 2):
            graph = graph_of("x a y, a d w a", a=relay(), d=nir.Delay(one(steps)), w=linear())
            self.assertEqual(trains(graph), {"a": [*range(0, 6, max(steps, 1))]})

    def test_a_loop_needs_neither_neurons_nor_an_input(self):
        ours = pulse(graph_of("x u y, u w u", u=linear(2), w=linear()), 3)
        self.assertEqual(ours["y"].ravel().tolist(), [2, 4, 8])
        drive = nir.Affine(np.array([[0.0]]), one(0.2))
        self.assertEqual(trains(graph_of("x y, a w a", a=relay(), w=drive)), {"a": [2, 5]})


class FormTest(FolderTest):
    def test_names_stay_text_and_stay_apart(self):
        names = {"null": "null", "007": "007", "1e3": "1e3", "a.b": "a_b_2", "a_b": "a_b"}
        names |= {"tick": "tick_2", "größe": "gr__e", "p/q": "p_q", "n" * 70: "n" * 64}
        names |= {"}\nbatch: 9 #": "__batch__9__", "-": "-", "type": "type"}
        graph = graph_of("", **{name: relay() for name in names})
        graph.edges = [*itertools.pairwise(["x", *names, "y"])]
        self.assertEqual(trains(write_file(graph.to_dict())), {n: [0] for n in names.values()})
        text = Path("model/model.yaml").read_text()
        self.assertEqual([*yaml.safe_load(text)["nodes"]], [*names.values()])
        self.assertIn('# "a.b"', text)

    def test_a_nested_graph_has_named_ports_at_any_depth(self):
        ports = {"x2": nir.Input(np.array([1])), "y2": nir.Output(np.array([1]))}
        inner = graph_of("x u y, x2 w y2", u=linear(2), w=linear(3), **ports)
        middle = graph_of("x in.x, in.y in.x2, in.y2 y", **{"in": inner})
        graph = graph_of("x mid mid.in y", mid=middle, **{"mid.in": linear(5)})
        self.assertEqual(pulse(write_file(graph.to_dict()))["y"][0], 30)

    def test_loose_ends_get_the_ports_that_nir_gives_them(self):
        nir.write("graph.nir", nir.NIRGraph({"w": linear(), "a": relay()}, [("w", "a")], {}, False))
        theirs = nir.read("graph.nir")
        with neurotick.Engine(neurotick.import_nir("graph.nir", "model", dt=1)) as engine:
            self.assertEqual([*engine.inputs, *engine.outputs], [*theirs.inputs, *theirs.outputs])
            self.assertEqual(engine.step([1]), 1)

    def test_a_graph_may_only_reshape(self):
        graph = graph_of("x f y", x=nir.Input(np.array([1, 1])), f=nir.Flatten(None, 0))
        self.assertEqual(pulse(graph, 2)["y"].ravel().tolist(), [1, 0])

    def test_an_input_adds_the_edges_that_lead_to_it(self):
        self.assertEqual(trains(graph_of("x a y, a x", a=relay())), {"a": [*range(6)]})

    def test_a_file_may_have_scalars_metadata_and_no_reset(self):
        stored = graph_of("x w a y", w=nir.Linear(np.array([[1], [2]])), a=relay()).to_dict()
        stored["nodes"]["a"] = {"type": "IF", "r": 1, "v_threshold": 1.5, "metadata": {"r": 9}}
        stored["nodes"]["y"]["shape"] = np.array([2])
        ours = pulse(write_file(stored), 1, voltages=True)
        self.assertEqual([*ours["y"][0], *ours["a.v"][0]], [0, 1, 1, 0])

    def test_an_infinite_threshold_is_never_reached(self):
        self.assertEqual(trains(graph_of("x a y", a=nir.IF(one(1e30), one(np.inf)))), {"a": []})

    def test_the_mean_of_a_window_of_spikes_is_exactly_one(self):
        pool = nir.AvgPool2d(np.array([7, 7]), np.array([1, 1]), np.array([0, 0]))
        shapes = {"x": nir.Input(np.array([1, 7, 7])), "y": nir.Output(np.array([1, 1, 1]))}
        path = neurotick.import_nir(graph_of("x p y", p=pool, **shapes), "model", dt=1)
        with neurotick.Engine(path) as engine:
            self.assertEqual(engine.step(np.ones(49)), 1)

    def test_the_period_follows_a_dt_in_seconds_and_changes_no_result(self):
        for dt, period, seconds in ((2.5e-4, None, 2.5e-4), (1, None, 1e-3), (1e-4, "5ms", 5e-3)):
            graph = graph_of("x d a y", d=nir.Delay(one(2 * dt)), a=nir.I(one(1 / dt)))
            ours = pulse(graph, 4, dt=dt, period=period)
            self.assertAlmostEqual(ours.period, seconds)
            np.testing.assert_allclose(ours["y"].ravel(), [0, 0, 1, 1], 1e-6)

    def test_a_dt_that_diverges_is_warned_of(self):
        with self.assertWarnsRegex(UserWarning, r"'a' \(LI\) has a 'tau' of 0.02"):
            pulse(graph_of("x a y", a=nir.LI(one(0.02), one(), one(0))))

    def test_the_stream_describes_a_layer_as_a_network(self):
        path = neurotick.import_nir(graph_of("x a y", a=relay()), "model", dt=1)
        address = f"ipc://{Path('socket').resolve()}"
        engine = neurotick.Engine(path, overrides={"stream": {"address": address}})
        with engine, neurotick.Subscriber(address) as records:
            wanted = {}
            for _ in range(200):
                engine.run({"x": np.ones((20, 1))}, real_time=True)
                wanted |= {r.topic: r for r in iter(lambda: records.next(0), None)}
                if {"spikes.a", "schema", "neurons.a"} <= wanted.keys():
                    break
        self.assertEqual(wanted["spikes.a"].data.tolist(), [0])
        self.assertEqual(wanted["schema"].data["networks"]["a"]["neurons"], 1)
        self.assertEqual(wanted["neurons.a"].data["ids"], ["0"])

    def test_a_readout_learns_behind_an_imported_layer(self):
        graph = graph_of("x a w y", a=relay(), w=linear(0))
        path = neurotick.import_nir(graph, "model", dt=1)
        x = np.random.default_rng(0).integers(0, 2, (1500, 1))
        for window in ("1ms", "4ms"):
            learn = {"output": "w", "target": "label", "learning_rate": 0.02, "window": window}
            overrides = {"inputs.label": {"size": 1, "kind": "target"}, "learn": learn}
            with neurotick.Engine(path, overrides=overrides) as engine:
                engine.run({"x": x, "label": 2 * x})
                self.assertAlmostEqual(engine["w.weight"].item(), 2, delta=0.05)


class RefusalTest(FolderTest):
    def assert_refused(self, graph, message, error=neurotick.ModelError, **options):
        with self.subTest(message), self.assertRaises(error) as caught:
            neurotick.import_nir(graph, "model", **{"dt": 1} | options)
        self.assertIn(message, str(caught.exception))
        self.assertFalse(Path("model/model.yaml").exists())

    def test_a_faulty_node_is_named_with_the_cause(self):
        lif = nir.LIF(one(), one(), one(), one()).to_dict()
        conv = nir.Conv2d(None, np.ones((2, 2, 3, 3)), 1, 0, 1, 1, np.ones(2)).to_dict()
        for node, cause in (
            ({"type": "Izhikevich"}, "(Izhikevich) is of a type that cannot be run"),
            ({"r": one()}, "has no 'type'"),
            (lif | {"refractory": 2}, "(LIF) has the unknown field 'refractory'"),
            (lif | {"tau": None}, "(LIF) has no 'tau'"),
            (lif | {"tau": one(0)}, "(LIF) has 0 in 'tau', which must be above 0"),
            (lif | {"r": one(np.nan)}, "(LIF) has a value in 'r' that is not finite"),
            (lif | {"r": one(1e39)}, "(LIF) has a value in 'r' that is not finite"),
            (lif | {"r": "one"}, "(LIF) has a 'r' that is not real numbers"),
            (lif | {"r": np.ones(3)}, "(LIF) has 'r' of shape [3], where [2, 4, 4] is needed"),
            ({"type": "Delay", "delay": 1.5}, "(Delay) has a delay of 1.5, which is 1.5 steps"),
            ({"type": "Delay", "delay": -1}, "(Delay) has a delay of -1"),
            ({"type": "Linear", "weight": one()}, "(Linear) has 'weight' of shape [1]"),
            (linear().to_dict(), "(Linear) takes the shape [1], and is given [2, 4, 4] from 'x'"),
            ({"type": "Flatten", "start_dim": 3}, "(Flatten) cannot flatten the axes 3 to -1"),
            (conv | {"groups": 2}, "(Conv2d) takes the shape [4, height, width]"),
            (conv | {"groups": 3}, "(Conv2d) has 2 filters, which its 3 groups do not divide"),
            (conv | {"input_shape": (5, 5)}, "(Conv2d) takes the shape [2, 5, 5]"),
            (conv | {"stride": 0}, "(Conv2d) has [0.0, 0.0] as 'stride'"),
            (conv | {"dilation": 2}, "(Conv2d) has a kernel that spans 5 values"),
            (conv | {"padding": "full"}, "(Conv2d) has the padding 'full'"),
            (conv | {"padding": "same", "stride": 2}, "(Conv2d) has the padding 'same', which"),
            (conv | {"type": "Conv1d"}, "(Conv1d) has 'weight' of shape [2, 2, 3, 3]"),
        ):
            stored = graph_of("x a y", x=nir.Input(np.array([2, 4, 4]))).to_dict()
            stored["nodes"] |= {"a": node, "y": {"type": "Output"}}
            self.assert_refused(write_file(stored), f"graph.nir: node 'a' {cause}")

    def test_faulty_wiring_is_named(self):
        two = graph_of("x y, x2 y", x2=nir.Input(np.array([1])))
        wide = nir.Linear(np.ones((2, 1)))
        for graph, message in (
            (graph_of("x a y"), "names 'a', and there is no such node"),
            (graph_of("x s y", s=graph_of("x b y")), "in the graph 's' names 'b'"),
            (graph_of("x s.in, s y", s=graph_of("x y")), "names 's.in'"),
            (graph_of("x s y", s=two), "must name a port of the graph 's'"),
            (graph_of("x a y, x a", a=relay()), "from 'x' to 'a' in the graph is there twice"),
            (graph_of("x a", a=relay()), "'y' (Output) has no edge that leads to it"),
            (
                graph_of("x y, x w y", w=wide),
                "'y' (Output) adds up the shapes [1] and, from 'w', [2]",
            ),
            (graph_of("x y", y=nir.Output(np.array([1, 1, 1]))), "takes the shape [1, 1, 1]"),
            (graph_of("x y", x=nir.Input(None)), "'x' (Input) has no 'shape'"),
            (nir.NIRGraph({}, []), "the graph has no nodes"),
        ):
            self.assert_refused(graph, message)

    def test_a_file_that_is_no_graph_is_named(self):
        whole = Path(write_file(graph_of("x a y", a=relay()).to_dict())).read_bytes()
        Path("cut.nir").write_bytes(whole[: len(whole) // 2])
        Path("text.nir").write_text("no graph")
        h5py.File("empty.nir", "w").close()
        for name, cause in (
            ("cut.nir", ": it cannot be read as HDF5"),
            ("text.nir", ": it cannot be read as HDF5"),
            ("empty.nir", " is no NIR graph"),
            ("missing.nir", ": No such file"),
        ):
            self.assert_refused(name, name + cause, neurotick.DataError)

    def test_wrong_arguments_are_named(self):
        graph = graph_of("x a y", a=relay())
        for dt in (0, -1, np.nan, np.inf, "1ms"):
            self.assert_refused(graph, "`dt` must be", neurotick.ArgumentError, dt=dt)
        self.assert_refused(graph, "`reset` must be", neurotick.ArgumentError, reset="zero")
        self.assert_refused({}, "not a dict", neurotick.ArgumentError)
        self.assert_refused(graph, "'batch'", batch=0)


class FilesTest(FolderTest):
    def test_an_import_replaces_an_import_and_keeps_an_edited_model(self):
        graph = graph_of("x a y", a=relay())
        path = neurotick.import_nir(graph, "model", dt=1)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            neurotick.import_nir(graph, "model", dt=2)
        edited = path.read_text() + "seed: 5\n"
        path.write_text(edited)
        with self.assertRaises(neurotick.ModelError):
            neurotick.import_nir(graph, "model", dt=1, period="soon")
        self.assertEqual(path.read_text(), edited)
        with self.assertWarnsRegex(UserWarning, "kept in model/previous1"):
            neurotick.import_nir(graph, "model", dt=1)
        self.assertEqual(Path("model/previous1/model.yaml").read_text(), edited)
        subprocess.run([os.environ["NEUROTICK"], "check", path], check=True, capture_output=True)


if __name__ == "__main__":
    unittest.main()
