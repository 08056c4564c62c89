"""An `onnx` node's keys, ports and state, and what becomes of it in checkpoints and edits."""

import json
from pathlib import Path

from onnx_graphs import (
    CORPUS,
    Graph,
    Reference,
    assert_agree,
    mlp,
    model_for,
    np,
    onnx,
    recurrent,
    save,
)
from onnx_support import REFUSALS, AgreementTest
from support import main, open_engine


def rows(values, start, stop=None):
    return {name: array[start:stop] for name, array in values.items()}


class KeysTest(AgreementTest):
    def assert_refused(self, model, *parts):
        with self.assertRaises(REFUSALS) as caught:
            open_engine(model)
        for part in parts:
            self.assertRegex(str(caught.exception), part)

    def test_one_input_takes_a_bare_source_and_the_bare_name_is_the_first_output(self):
        for graph in (mlp(), recurrent()):
            reference = Reference(save(graph))
            model, inputs = reference.model(**{"from": "in0"}), reference.draw(5)
            with open_engine(model | {"outputs": {"out0": "policy"}}) as engine:
                assert_agree(engine.run(inputs).outputs, {"out0": reference.run(inputs)["out0"]})

    def test_it_is_wired_to_other_nodes_and_to_a_second_policy(self):
        first, second = Reference(save(mlp(), "a.onnx")), Reference(save(mlp(1), "b.onnx"))
        model, inputs = first.model(), first.draw(5)
        model["nodes"] |= {
            "again": {"op": "onnx", "file": "b.onnx", "from": "twice"},
            "twice": {"op": "concat", "from": ["policy", "policy.actions"]},
        }
        with open_engine(model | {"outputs": {"out0": "again"}}) as engine:
            expected = second.run({"in0": np.tile(first.run(inputs)["out0"], 2)})
            assert_agree(engine.run(inputs).outputs, expected)

    def test_an_input_that_no_output_depends_on_needs_no_source(self):
        graph = Graph()
        graph.add("Tanh", graph.input("privileged", [1, 3]))
        graph.input("unread", [1, 2])
        path = save(graph.model(graph.add("Neg", graph.input("obs", [1, 2]), outputs=["y"])))
        with open_engine(model_for(path, {"obs": 2}, ["y"])) as engine:
            self.assertEqual(engine.step([1, 2]).tolist(), [-1, -2])

    def test_ports_are_named_as_the_outputs_are(self):
        graph = Graph()
        x = graph.input("serving_default/obs:0", [1])
        ports = {"Identity:0": "Identity_0", "17": "_17", "/a/b.c-d": "_a_b_c_d", "tick": "tick"}
        for index, name in enumerate(ports):
            graph.add("Add", x, np.float32(index), outputs=[name])
        model = model_for(save(graph.model(*ports)), {x: 1}, [])
        model["outputs"] = {f"y{i}": f"policy.{port}" for i, port in enumerate(ports.values())}
        with open_engine(model) as engine:
            self.assertEqual([y.item() for y in engine.step([10]).values()], [10, 11, 12, 13])

    def test_a_character_of_several_bytes_becomes_one_underscore(self):
        graph = Graph()
        path = save(graph.model(graph.add("Neg", graph.input("x", [1]), outputs=["durée"])))
        with open_engine(model_for(path, {"x": 1}, []) | {"outputs": {"y": "policy.dur_e"}}) as e:
            self.assertEqual(e.step([2]).tolist(), [-2])

    def test_outputs_may_be_inputs_weights_or_one_value_twice(self):
        graph = Graph()
        x, table = graph.input("x", [1, 3]), graph.weight([2, 2], "table")
        y = graph.add("Tanh", x)
        self.assert_runs(save(graph.model(y, graph.add("Identity", y), x, table)), 3, batch=2)

    def test_a_long_motion_table_is_read_at_any_step(self):
        graph = Graph()
        step = graph.add("Cast", graph.input("step", [1]), to=onnx.TensorProto.INT64)
        table = graph.random.standard_normal((20000, 14, 4), np.float32)
        path = save(graph.model(graph.add("Gather", table, step, outputs=["pose"])))
        with open_engine(model_for(path, {"step": 1}, ["pose"])) as engine:
            poses = engine.run(np.float32([[0], [7.9], [19999], [-1], [20000], [-1e12]]))["out0"]
        np.testing.assert_array_equal(poses[:4], table[[0, 7, 19999, -1]].reshape(4, -1))
        np.testing.assert_array_equal(poses[4:], 0)

    def test_a_source_of_the_wrong_size(self):
        path = save(mlp())
        for size in (1, 3, 8):
            model = model_for(path, {"obs": size}, ["actions"])
            self.assert_refused(model, "obs", r"\b4\b", rf"\b{size}\b")

    def test_wrong_names_in_from(self):
        reference = Reference(save(recurrent()))
        self.assert_refused(reference.model(**{"from": {"obz": "in0"}}), "obz", "obs")
        self.assert_refused(reference.model(**{"from": {"obs": "in7"}}), "in7")
        self.assert_refused(reference.model(**{"from": {}}), "obs")
        self.assert_refused(reference.model(**{"from": "in0", "state": {}}), "h_in")

    def test_wrong_state(self):
        reference = Reference(save(recurrent()))
        good = reference.state
        self.assert_refused(reference.model(state={"h_in": "h_out"}), "c_in")
        self.assert_refused(reference.model(state=good | {"g_in": "h_out"}), "g_in")
        self.assert_refused(reference.model(state=good | {"c_in": "c_otu"}), "c_otu", "c_out")
        sizes = r"\b6\b", r"\b2\b"
        self.assert_refused(reference.model(state=good | {"c_in": "actions"}), "c_in", *sizes)
        both = model_for(reference.path, {"obs": 4, "h_in": 6}, ["actions"], state=good)
        self.assert_refused(both, "h_in")

    def test_state_cannot_serve_the_inputs_of_learning_as_well(self):
        g = Graph()
        x, last = g.input("x", [1]), g.input("last", [1])
        g.add("Sub", x, last, outputs=["change"])
        g.add("Identity", x, outputs=["next"])
        file = str(save(g.model("change", "next")))
        model = {
            "version": 1,
            "period": "10ms",
            "inputs": {"wanted": 1, "measured": 1, "force": {"size": 1, "kind": "target"}},
            "nodes": {
                "policy": {"op": "onnx", "file": file, "from": "wanted", "state": {"last": "next"}},
                "head": {"op": "rls", "from": "policy", "target": "force"},
            },
            "outputs": {"y": "head"},
        }
        open_engine(model).close()
        self.assert_refused(
            model | {"learn": {"inputs": {"wanted": "measured"}}}, "has one 'state'"
        )

    def test_a_wrong_port(self):
        model = Reference(save(mlp())).model() | {"outputs": {"y": "policy.action"}}
        self.assert_refused(model, "action'", "actions")


class StateTest(AgreementTest):
    NAMES = ("torch_lstm_two", "torch_gru", "torch_buffer", "tf_lstm", "jax_gru")

    def references(self):
        return [Reference(CORPUS / f"{name}.onnx") for name in self.NAMES]

    def test_a_checkpoint_goes_on_bit_for_bit(self):
        for reference in self.references():
            inputs, checkpoint = reference.draw(20), reference.path.stem
            with open_engine(reference.model()) as first, open_engine(reference.model()) as second:
                first.run(rows(inputs, 0, 7))
                first.save(checkpoint)
                second.load(checkpoint)
                unbroken, resumed = (e.run(rows(inputs, 7)).outputs for e in (first, second))
            assert_agree(resumed, unbroken, 0)
            assert_agree(resumed, rows(reference.run(inputs), 7))

    def test_a_reset_starts_from_zeros(self):
        for reference in self.references():
            inputs = reference.draw(7)
            with open_engine(reference.model()) as engine:
                for learned in (False, True):
                    engine.run(inputs)
                    engine.reset(learned)
                    assert_agree(engine.run(inputs).outputs, reference.run(inputs))

    def test_one_stream_is_reset_and_the_other_goes_on(self):
        for reference in self.references():
            inputs = reference.draw(12)
            pairs = {name: np.stack([x, x], 1) for name, x in inputs.items()}
            with open_engine(reference.model() | {"batch": 2}) as engine:
                engine.run(rows(pairs, 0, 5))
                engine.reset_stream(1)
                outputs = engine.run(rows(pairs, 5)).outputs
            kept, fresh = ({name: y[:, k] for name, y in outputs.items()} for k in range(2))
            assert_agree(kept, rows(reference.run(inputs), 5))
            assert_agree(fresh, reference.run(rows(inputs, 5)))

    def test_states_that_swap_or_pass_an_input_on(self):
        graph = Graph()
        x, a, b, c = (graph.input(name, [2]) for name in ("x", "a_in", "b_in", "c_in"))
        graph.add("Identity", b, outputs=["a_out"])
        graph.add("Sub", a, c, outputs=["b_out"])
        graph.add("Identity", x, outputs=["c_out"])
        self.assert_runs(save(graph.model("a_out", "b_out", "c_out")), 9, batch=2)

    def test_the_host_may_keep_the_state(self):
        reference = Reference(save(recurrent()))
        reference.state, reference.fed = {}, [*reference.zeros]
        inputs = reference.draw(5)
        with open_engine(reference.model()) as engine:
            assert_agree(engine.run(inputs).outputs, reference.run(inputs))

    def test_state_recovers_from_a_value_that_is_not_finite(self):
        graph = Graph()
        root = graph.add("Sqrt", graph.input("x", [1]))
        graph.add("Add", root, graph.input("sum_in", [1]), outputs=["sum_out"])
        with open_engine(Reference(save(graph.model("sum_out"))).model()) as engine:
            engine.run([[4], [-1]])
            engine.reset()
            self.assertEqual(engine.run([[9], [1]])["out0"].tolist(), [[3], [4]])

    def test_a_checkpoint_of_another_policy_is_refused(self):
        for train in ({}, {"train": ["head.*"]}):
            old, new = (Reference(save(recurrent(seed=seed), f"{seed}.onnx")) for seed in range(2))
            inputs = old.draw(5)
            with open_engine(old.model(**train)) as engine:
                engine.run(inputs)
                engine.save("old.safetensors")
            with open_engine(new.model(**train)) as engine:
                self.assertRaises(REFUSALS, engine.load, "old.safetensors")
                assert_agree(engine.run(inputs).outputs, new.run(inputs))

    def test_so_are_its_weights_and_one_of_a_policy_with_another_normaliser(self):
        graph = mlp()
        with open_engine(Reference(save(graph)).model(train="*")) as engine:
            engine.save("old.safetensors")
        graph.graph.initializer[0].raw_data = np.ones(4, "f").tobytes()
        model = Reference(save(graph)).model(train="*")
        self.assertRaises(REFUSALS, open_engine, model | {"weights": "old.safetensors"})
        with open_engine(model) as engine:
            self.assertRaises(REFUSALS, engine.load, "old.safetensors")

    def test_a_checkpoint_follows_a_policy_that_was_moved(self):
        old, new = (Reference(save(recurrent(), name)) for name in ("old.onnx", "new.onnx"))
        inputs = old.draw(10)
        with open_engine(old.model()) as first, open_engine(new.model()) as second:
            first.run(rows(inputs, 0, 5))
            first.save("checkpoint")
            second.load("checkpoint")
            assert_agree(second.run(rows(inputs, 5)).outputs, rows(old.run(inputs), 5))


class EditTest(AgreementTest):
    def open(self, reference, **keys):
        Path("m.yaml").write_text(json.dumps(reference.model(**keys) | {"fade": "10ticks"}))
        engine = open_engine("m.yaml")
        self.addCleanup(engine.close)
        return engine

    def assert_fades(self, engine, old, new):
        inputs = {"in0": np.ones((15, 4))}
        start, end = (reference.run(inputs)["out0"][0] for reference in (old, new))
        shares = (engine.run(inputs)["out0"] - start) / (end - start)
        steps = np.diff(shares, axis=0, prepend=0)
        self.assertTrue(np.all((steps > -1e-3) & (steps < 0.12)), shares)
        np.testing.assert_allclose(shares[11:], 1, atol=1e-3)

    def test_a_new_file_fades_in_and_revert_goes_back(self):
        for keys in ({}, {"train": ["actor.2.*"]}):
            for hidden in (16, 9):
                with self.subTest(hidden=hidden, **keys):
                    old = Reference(save(mlp()))
                    engine = self.open(old, **keys)
                    engine.step(np.ones(4))
                    new = Reference(save(mlp(1, hidden=hidden)))
                    engine.reload()
                    self.assert_fades(engine, old, new)
                    engine.revert()
                    self.assert_fades(engine, new, old)

    def test_so_does_a_file_whose_weights_are_the_same(self):
        def gemm(**attributes):
            g = Graph()
            operands = g.input("x", [1, 4]), g.weight([4, 4], "w"), g.weight([4], "b")
            return g.model(g.add("Gemm", *operands, outputs=["y"], **attributes))

        for attributes in ({"transB": 1}, {"alpha": 2.0}, {"beta": 2.0}):
            with self.subTest(**attributes):
                old = Reference(save(gemm()))
                engine = self.open(old)
                engine.step(np.ones(4))
                new = Reference(save(gemm(**attributes)))
                engine.reload()
                self.assert_fades(engine, old, new)

    def test_so_does_new_external_data(self):
        old = Reference(save(mlp(), "old.onnx"))
        engine = self.open(Reference(save(mlp(), data="weights.data")))
        engine.step(np.ones(4))
        save(mlp(1), "other.onnx", "other.data")
        Path("other.data").replace("weights.data")
        engine.reload()
        self.assert_fades(engine, old, Reference("policy.onnx"))

    def test_a_new_policy_does_not_inherit_the_state(self):
        old = Reference(save(recurrent()))
        engine, inputs = self.open(old), old.draw(14)
        engine.run(inputs)
        new = Reference(save(recurrent(seed=1)))
        engine.reload()
        assert_agree(rows(engine.run(inputs).outputs, 11), rows(new.run(inputs), 11), 1e-5)

    def test_other_edits_and_bad_files_leave_the_policy_and_its_state(self):
        reference = Reference(save(recurrent()))
        engine, inputs = self.open(reference), reference.draw(12)
        expected = reference.run(inputs)
        engine.run(rows(inputs, 0, 4))
        save(recurrent())
        engine.reload()
        engine.set("taps", ["policy.h_out"])
        assert_agree(engine.run(rows(inputs, 4, 8)).outputs, rows(expected, 4, 8))
        for content in (b"", reference.path.read_bytes()[:500], mlp().SerializeToString()):
            reference.path.write_bytes(content)
            self.assertRaises(REFUSALS, engine.reload)
        assert_agree(engine.run(rows(inputs, 8)).outputs, rows(expected, 8))


if __name__ == "__main__":
    main()
