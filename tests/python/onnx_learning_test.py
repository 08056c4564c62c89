"""Fine-tuning an `onnx` node, and exporting what it has learned."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from onnx_graphs import (
    BFLOAT16,
    CORPUS,
    REFUSED,
    Graph,
    Reference,
    assert_agree,
    mlp,
    np,
    numpy_helper,
    onnx,
    recurrent,
    save,
)
from onnx_support import REFUSALS
from scratch import ScratchTest
from support import main, open_engine

# Files of the corpus whose cell takes several steps in a tick, so that it cannot be trained.
UNROLLED = ("_sequence", "_both_ways")

# Those whose first output is a choice, or whose weights are too coarse to nudge.
NOT_SMOOTH = ("_discrete", "16_weights", "16_sums")


def normed(spelt_out=False):
    graph = Graph()
    x = graph.linear(graph.input("obs", [1, 4]), "body", 4, 12)
    gain, shift = graph.weight([12], "norm.weight"), graph.weight([12], "norm.bias")
    if spelt_out:
        x = graph.add("Sub", x, graph.add("ReduceMean", x, axes=[-1]))
        variance = graph.add("ReduceMean", graph.add("Pow", x, np.float32(2)), axes=[-1])
        x = graph.add("Div", x, graph.add("Sqrt", graph.add("Add", variance, np.float32(1e-5))))
        x = graph.add("Add", graph.add("Mul", x, gain), shift)
    else:
        x = graph.add("LayerNormalization", x, gain, shift)
    x = graph.add("Mul", x, graph.add("Sigmoid", x))
    return graph.model(graph.linear(x, "head", 12, 2, outputs=["actions"]))


def convolving():
    graph = Graph()
    x = graph.add("Transpose", graph.input("history", [1, 8, 2]), perm=[0, 2, 1])
    weights = graph.weight([4, 2, 3], "conv.0.weight"), graph.weight([4], "conv.0.bias")
    x = graph.add("Tanh", graph.add("Conv", x, *weights, strides=[2], pads=[1, 1]))
    x = graph.add("Conv", x, graph.weight([4, 2, 2], "conv.1.weight"), dilations=[2], group=2)
    return graph.model(graph.linear(graph.add("Flatten", x), "head", 8, 2, outputs=["actions"]))


def rearranged():
    """Weights that are scaled, transposed or broadcast on their way into a layer."""
    graph = Graph()
    x = graph.add("Mul", graph.input("obs", [1, 4]), graph.weight([4], "gain"))
    weights = graph.weight([4, 5], "first.weight"), graph.weight([1, 5], "first.bias")
    x = graph.add("Tanh", graph.add("Gemm", x, *weights, alpha=0.5))
    x = graph.add("MatMul", x, graph.add("Transpose", graph.weight([3, 5], "second.weight")))
    x = graph.add("Softmax", graph.add("Add", graph.weight([3], "second.bias"), x))
    x = graph.add("MatMul", x, graph.weight([3, 2], "third.weight"))
    return graph.model(graph.add("Mul", x, np.float32([2, -3]), outputs=["actions"]))


def tied():
    graph = Graph()
    weight = graph.weight([4, 4], "tied.weight")
    x = graph.add("Tanh", graph.add("MatMul", graph.input("obs", [1, 4]), weight))
    x = graph.add("Tanh", graph.add("MatMul", x, weight))
    return graph.model(graph.linear(x, "head", 4, 2, outputs=["actions"]))


def branching():
    """An encoder's latent is cut, scaled to unit length, and joined to the observation."""
    graph = Graph()
    obs = graph.input("obs", [1, 4])
    code = graph.linear(obs, "encoder", 4, 6)
    latent = graph.add("Slice", code, [5], [1], [1], [-1])
    latent = graph.add("Div", latent, graph.add("ReduceL2", latent, axes=[1]))
    x = graph.add("Concat", graph.add("Gather", code, [0, 0, 1], axis=1), latent, obs, axis=1)
    return graph.model(graph.linear(x, "head", 11, 2, outputs=["actions"]))


def weights_of(path):
    return {w.name: numpy_helper.to_array(w) for w in onnx.load(path).graph.initializer}


def changed_weights(before, after):
    return {name for name in before if before[name].tobytes() != after[name].tobytes()}


def learning(reference, train, source="target", **keys):
    """The model in which the input `source` teaches the first output."""
    model = reference.model(**{"train": train} if train else {})
    size = reference.run(reference.draw(1))["out0"].size
    model["inputs"][source] = {"size": size, "kind": "target"}
    return model | {"learn": {"output": "policy", source: source} | keys}


class LearningTest(ScratchTest):
    def export(self, model, engine, path="new.onnx"):
        engine.save("learned.safetensors")
        Path("m.yaml").write_text(json.dumps(model))
        line = ["export", "m.yaml", "--load", "learned.safetensors", "--output", path]
        done = subprocess.run([os.environ["NEUROTICK"], *line], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        os.remove("learned.safetensors")
        onnx.checker.check_model(path)
        return path

    def fine_tune(self, path, train, ticks=2000, new="new.onnx", **keys):
        """Returns the weights that changed, and the share of the error that is left."""
        reference, before = Reference(path), weights_of(path)
        model = learning(reference, train, **{"learning_rate": 0.003} | keys)

        def target(inputs):
            return 0.3 - 0.7 * reference.run(inputs)["out0"]

        inputs, unseen = reference.draw(ticks), reference.draw(50, seed=1)
        with open_engine(model) as engine:
            engine.run(inputs | {"target": target(inputs)})
            self.export(model, engine, new)
            engine.set_learning(False)
            engine.reset()
            ours = engine.run(unseen).outputs
        assert_agree(ours, Reference(new).run(unseen))

        old_graph, new_graph = (onnx.load(file).graph for file in (path, new))
        for part in ("input", "output"):
            self.assertEqual(getattr(new_graph, part), getattr(old_graph, part))
        self.assertEqual(*([node.op_type for node in g.node] for g in (old_graph, new_graph)))
        for entry in onnx.load(path).metadata_props:
            self.assertIn(entry, onnx.load(new).metadata_props)
        after = weights_of(new)
        self.assertEqual(*({k: w.shape for k, w in ws.items()} for ws in (before, after)))
        errors = [np.mean((y["out0"] - target(unseen)) ** 2) for y in (ours, reference.run(unseen))]
        return changed_weights(before, after), errors[0] / errors[1]

    def assert_learns(self, path, train, names, **keys):
        changed, error = self.fine_tune(path, train, **keys)
        self.assertEqual(changed, set(names.split()))
        self.assertLess(error, 0.1)


class FineTuningTest(LearningTest):
    def test_the_last_layer(self):
        self.assert_learns(save(mlp()), ["actor.2.*"], "actor.2.weight actor.2.bias")

    def test_a_first_layer_through_a_frozen_one(self):
        self.assert_learns(save(mlp()), ["*.0.*"], "actor.0.weight actor.0.bias", ticks=4000)

    def test_a_weight_without_its_bias(self):
        self.assert_learns(save(mlp()), ["*.weight"], "actor.0.weight actor.2.weight")

    def test_a_bias_without_its_weight(self):
        changed, error = self.fine_tune(save(mlp()), ["actor.2.bias"])
        self.assertEqual(changed, {"actor.2.bias"})
        self.assertLess(error, 1)

    def test_a_layer_norm(self):
        names = "norm.weight norm.bias head.weight head.bias"
        for spelt_out in (False, True):
            with self.subTest(spelt_out=spelt_out):
                path, new = save(normed(spelt_out)), f"{spelt_out}.onnx"
                self.assert_learns(path, ["norm.*", "head.*"], names, new=new)

    def test_convolutions(self):
        names = "conv.0.weight conv.0.bias conv.1.weight head.weight"
        self.assert_learns(save(convolving()), ["conv.*", "head.weight"], names)

    def test_an_lstm(self):
        names = "rnn.W rnn.R rnn.B head.weight head.bias"
        self.assert_learns(save(recurrent()), ["rnn.*", "head.*"], names, window="4ticks")

    def test_a_gru_from_replay(self):
        path, names = save(recurrent("GRU", linear_before_reset=1)), "rnn.W head.weight head.bias"
        keys = {"window": "4ticks", "replay": {"length": "2s", "windows": 4}}
        self.assert_learns(path, ["rnn.W", "head.*"], names, **keys)

    def test_with_the_default_step_and_an_update_beside_the_ticks(self):
        keys = {"learning_rate": None, "every": "2ticks", "delay": "2ticks", "ticks": 6000}
        self.assert_learns(save(mlp()), ["actor.2.*"], "actor.2.weight actor.2.bias", **keys)

    def test_weights_in_other_types(self):
        for dtype in map(np.dtype, (np.float16, BFLOAT16, np.float64)):
            with self.subTest(dtype.name):
                path, new = save(mlp(dtype=dtype)), f"{dtype.name}.onnx"
                self.assert_learns(path, ["actor.2.*"], "actor.2.weight actor.2.bias", new=new)

    def test_external_data_stays_and_the_export_does_not_need_it(self):
        os.mkdir("old")
        os.mkdir("new")
        path = save(mlp(), "old/policy.onnx", "weights.data")
        files = {file: file.read_bytes() for file in Path("old").iterdir()}
        names = "actor.2.weight actor.2.bias"
        for new in ("old/tuned.onnx", "new/policy.onnx"):
            self.assert_learns(path, ["actor.2.*"], names, new=new)
        self.assertEqual({file: file.read_bytes() for file in files}, files)
        tuned = Reference("old/tuned.onnx")
        expected = tuned.run(tuned.draw(3))
        shutil.rmtree("old")
        assert_agree(Reference("new/policy.onnx").run(tuned.draw(3)), expected)

    def test_what_each_exporter_writes(self):
        trained = {
            "torch_mlp": ["actor.*"],
            "torch_mlp_listed": ["actor.*"],
            "torch_mlp_functions": ["actor.*"],
            "torch_vector": ["*MatMul*", "*.bias"],
            "torch_lstm_two": ["*LSTM*"],
            "torch_gru": ["*GRU*"],
            "torch_tracking": ["actor.*"],
            "torch_estimator": ["encoder.*"],
            "torch_adaptation": ["convolutions.*"],
            "torch_squashed": ["body.*"],
            "dynamo_mlp_external": ["actor.*"],
            "dynamo_mlp_unfolded": ["actor.*"],
            "dynamo_cells": ["lstm.*", "gru.*"],
            "tf_playground": ["*ReadVariableOp*"],
        }
        for name, train in trained.items():
            with self.subTest(name):
                changed, error = self.fine_tune(CORPUS / f"{name}.onnx", train, 400, f"{name}.onnx")
                self.assertTrue(changed)
                self.assertLess(error, 1)

    def test_a_policy_with_no_train_stays_as_it_is_under_a_head_that_learns(self):
        reference = Reference(save(mlp()))
        model = learning(reference, None, output="head", learning_rate=0.01)
        model["nodes"]["head"] = {"op": "dense", "from": "policy", "units": 2}
        model["outputs"]["head"] = "head"
        inputs = reference.draw(500)
        expected = reference.run(inputs)
        with open_engine(model) as engine:
            ours = engine.run(inputs | {"target": -expected["out0"]}).outputs
            self.export(model, engine)
        assert_agree(ours, expected)
        np.testing.assert_allclose(ours["head"][-20:], -expected["out0"][-20:], atol=0.2)
        self.assertEqual(onnx.load("new.onnx").graph, onnx.load("policy.onnx").graph)

    def test_what_a_batch_learned_survives_edits_and_starts_one_stream(self):
        reference = Reference(save(recurrent()))
        model = learning(reference, "*", learning_rate=0.01, window="3ticks")
        inputs = reference.draw(200)
        pairs = {"in0": inputs["in0"].reshape(100, 2, 4), "target": np.ones((100, 2, 2))}
        with open_engine(model | {"batch": 2}) as engine:
            engine.run(pairs)
            engine.save_onnx("learned.onnx")
            engine.set("taps", ["policy.h_out"])
            engine.set("nodes.policy.train", ["head.*"])
            engine.save("learned.safetensors")
        expected = Reference("learned.onnx").run(inputs)
        self.assertLess(np.abs(expected["out0"][10:] - 1).mean(), 0.2)
        with open_engine(reference.model() | {"weights": "learned.safetensors"}) as engine:
            assert_agree(engine.run(inputs).outputs, expected)

    def test_train_with_no_learn_section_changes_nothing(self):
        reference = Reference(save(recurrent()))
        model, inputs = reference.model(train=["rnn.*", "head.*"]), reference.draw(50)
        with open_engine(model) as engine:
            assert_agree(engine.run(inputs).outputs, reference.run(inputs))
            self.export(model, engine)
        self.assertEqual(onnx.load("new.onnx").graph, onnx.load("policy.onnx").graph)

    def test_learn_with_nothing_to_train_is_refused(self):
        with self.assertRaisesRegex(REFUSALS, "train"):
            open_engine(learning(Reference(save(mlp())), None))

    def test_a_weight_that_two_layers_share_is_refused(self):
        with self.assertRaisesRegex(REFUSALS, "tied.weight.* several places"):
            open_engine(learning(Reference(save(tied())), ["tied.weight"]))

    def test_behind_a_cell_that_is_unrolled_only_the_head_is_trained(self):
        path = CORPUS / "torch_lstm_sequence.onnx"
        with self.assertRaisesRegex(REFUSALS, "LSTM.* cannot be trained"):
            open_engine(learning(Reference(path), ["*LSTM*"]))
        changed, error = self.fine_tune(path, ["head.*"])
        self.assertEqual(changed, {"head.weight", "head.bias"})
        self.assertLess(error, 0.1)

    def test_a_star_leaves_the_normaliser_alone(self):
        names = "actor.0.weight actor.0.bias actor.2.weight actor.2.bias"
        self.assert_learns(save(mlp()), "*", names)

    def test_a_pattern_that_matches_no_weight_is_refused(self):
        with self.assertRaisesRegex(REFUSALS, r"actor\.3\.\*"):
            open_engine(learning(Reference(save(mlp())), ["actor.2.*", "actor.3.*"]))


class GradientTest(LearningTest):
    """One step of plain descent moves each weight by what ONNX Runtime's differences say."""

    RATE = 0.01

    def assert_descends(self, graph, train, ticks=4):
        """Checks the weights that `train` names in full, and any other that moved."""
        reference = Reference(save(graph))
        inputs = reference.draw(ticks)
        slopes = np.random.default_rng(1).normal(0, 0.3, reference.run(inputs)["out0"].shape)
        keys = {"optimizer": "sgd", "learning_rate": self.RATE, "every": f"{ticks}ticks"}
        model = learning(reference, train, "gradient", reduction="sum", **keys)
        with open_engine(model) as engine:
            engine.run(inputs | {"gradient": slopes})
            before, after = weights_of("policy.onnx"), weights_of(self.export(model, engine))

        def loss(name, values):
            nudged = onnx.load("policy.onnx")
            [weight] = [w for w in nudged.graph.initializer if w.name == name]
            weight.CopyFrom(numpy_helper.from_array(values.astype(before[name].dtype), name))
            return np.sum(slopes * Reference(save(nudged, "nudged.onnx")).run(inputs)["out0"])

        def slope(name, way, nudge):
            up, down = (loss(name, before[name] + sign * nudge * way) for sign in (1, -1))
            return (up - down) / (2 * nudge)

        moved = changed_weights(before, after) | (set(train) & set(before))
        for name in sorted(moved):
            gradient = (before[name] - after[name]) / self.RATE
            way = np.random.default_rng(2).choice([-1, 1], gradient.shape)
            # A long nudge may cross a kink, and a short one is rounded more.
            errors = (abs(slope(name, way, n) - np.sum(gradient * way)) for n in (4e-3, 1e-3, 2e-4))
            bound = 0.01 * np.linalg.norm(gradient) + 2e-4
            self.assertTrue(any(error < bound for error in errors), name)
        return moved

    def assert_named_descend(self, graph):
        """Trains all the weights that have a name of their own."""
        names = [weight.name for weight in graph.graph.initializer]
        self.assert_descends(graph, [name for name in names if "." in name])

    def test_layers(self):
        self.assert_named_descend(mlp())

    def test_a_normaliser(self):
        self.assert_descends(mlp(), ["mean", "std"])

    def test_a_layer_norm(self):
        self.assert_named_descend(normed())

    def test_a_layer_norm_that_is_spelt_out(self):
        self.assert_named_descend(normed(spelt_out=True))

    def test_convolutions(self):
        self.assert_named_descend(convolving())

    def test_an_lstm_through_time(self):
        self.assert_named_descend(recurrent())

    def test_a_gru_that_resets_before_its_product(self):
        """Its state is data to the gradients, so here the host feeds it."""
        graph = recurrent("GRU")
        [state] = [port for port in graph.graph.output if port.name == "h_out"]
        graph.graph.output.remove(state)
        self.assert_descends(graph, ["rnn.W", "rnn.R", "rnn.B"])

    def test_a_gru_that_resets_after_it(self):
        self.assert_named_descend(recurrent("GRU", linear_before_reset=1))

    def test_rearranged_weights(self):
        self.assert_named_descend(rearranged())

    def test_branches(self):
        self.assert_named_descend(branching())

    def test_the_layers_of_what_each_exporter_writes(self):
        for path in sorted(CORPUS.glob("*.onnx")):
            if not path.stem.endswith((*REFUSED, *UNROLLED, *NOT_SMOOTH)):
                with self.subTest(path.stem):
                    self.assertTrue(self.assert_descends(onnx.load(path), ["*"], ticks=1))


if __name__ == "__main__":
    main()
