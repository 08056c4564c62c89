"""The command on ONNX files: `check`, `bench`, `export`, the watch, and files that are bad."""

import json
import os
import random
import re
import subprocess
import textwrap
import time
import unittest
from pathlib import Path

from onnx_graphs import (
    CORPUS,
    Graph,
    Reference,
    helper,
    mlp,
    named_in,
    np,
    onnx,
    recurrent,
    save,
)
from running import NEUROTICK, PATIENCE, RunningTest, rows

IS_SLOW = os.environ.get("SANITIZED") or os.environ.get("EMULATED")


def write_model(reference, **keys):
    Path("m.yaml").write_text(json.dumps(reference.model(**keys)))


def answer_to_zeros(path):
    reference = Reference(path)
    return reference.run({"in0": np.zeros((1, 4))})["out0"][0]


def small_graph(body, opset=17):
    """From `obs` of 4, through `body(graph, x)`."""
    graph = Graph(opset)
    return graph.model(body(graph, graph.input("obs", [1, 4])))


class CheckTest(RunningTest):
    def starter(self, path):
        """The model that `check` prints."""
        printed = self.call("check", path)
        found = re.search(r"^( *)version: 1\n(\1.*\n|\n)+", printed, re.MULTILINE)
        self.assertTrue(found, printed)
        return textwrap.dedent(found[0])

    def test_the_printed_model_runs(self):
        names = ["torch_mlp_external", "torch_vector", "torch_tensordict", "torch_tracking"]
        for name in [*names, "torch_mlp_listed", "dynamo_lstm", "tf_playground", "jax_gru"]:
            with self.subTest(name):
                Path("m.yaml").write_text(self.starter(CORPUS / f"{name}.onnx"))
                words = ["--ticks=3", "--free-run", "--data", CORPUS, "--output", f"{name}.csv"]
                self.call("run", "m.yaml", *words)
                reference = Reference(CORPUS / f"{name}.onnx")
                expected = reference.session.run(None, reference.zeros)[0].ravel()
                ours = np.array(rows(f"{name}.csv"), float)[0, 1 : 1 + expected.size]
                np.testing.assert_allclose(ours, expected, atol=1e-5)

    def test_it_pairs_the_state(self):
        model = self.starter(save(recurrent()))
        self.assertRegex(model, r"h_in: h_out")
        self.assertRegex(model, r"c_in: c_out")

    def test_it_copes_with_odd_names(self):
        graph = Graph()
        names = ["input.1", "input:1", "tick", "policy", "a: {b} #c", "null", "7", "x" * 80]
        total = graph.add("Sum", *(graph.input(name, [1, 2]) for name in names), outputs=["23"])
        outputs = [graph.add("Neg", total, outputs=[name]) for name in ("a.b", "a/b", "y" * 80)]
        Path("m.yaml").write_text(self.starter(save(graph.model(total, *outputs), "a #1: b.onnx")))
        self.call("run", "m.yaml", "--ticks=3", "--free-run", "--output=out.csv")
        self.assertEqual(len(rows("out.csv")), 3)

    def test_bench_needs_no_model(self):
        for path in (save(mlp(), "mlp.onnx"), save(recurrent())):
            self.assertIn("p50", self.call("bench", path, "--ticks=5", "--backend=cpu", "--json"))

    def test_the_file_is_found_beside_the_model_or_in_the_data_folder(self):
        os.mkdir("robot")
        write_model(Reference(save(mlp(), "robot/policy.onnx", "weights")), file="policy.onnx")
        self.assertIn("policy.onnx", self.call("check", "m.yaml", status=1))
        self.call("check", "m.yaml", "--data=robot")
        os.rename("m.yaml", "robot/m.yaml")
        self.call("check", "robot/m.yaml")


class RefusalTest(RunningTest):
    def assert_refused(self, content, *parts):
        """`content` is a graph, a file's bytes, or a path."""
        if isinstance(content, onnx.ModelProto):
            content = content.SerializeToString()
        if isinstance(content, bytes):
            Path("bad.onnx").write_bytes(content)
            content = "bad.onnx"
        start = time.monotonic()
        message = self.call("check", content, status=1)
        self.assertLess(time.monotonic() - start, PATIENCE if IS_SLOW else 5)
        self.assertNotIn("Sanitizer", message)
        for part in parts or [Path(content).name]:
            self.assertIn(part, message)
        return message


class BadFileTest(RefusalTest):
    def test_files_that_are_not_onnx(self):
        self.assert_refused(b"", "empty")
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
        self.assert_refused(pointer.encode(), "LFS")
        for content in (b"<!DOCTYPE html>", b"PK\3\4" + bytes(60), bytes(999), b"\xff" * 999):
            self.assert_refused(content)
        self.assert_refused(onnx.ModelProto(ir_version=8))
        self.assert_refused("missing.onnx")
        os.mkdir("folder.onnx")
        self.assert_refused("folder.onnx")
        os.mkfifo("pipe.onnx")
        self.assert_refused("pipe.onnx")

    def test_a_file_that_is_cut_short(self):
        whole = recurrent().SerializeToString()
        for size in [*range(1, len(whole), 97), *range(len(whole) - 8, len(whole))]:
            with self.subTest(size=size):
                self.assert_refused(whole[:size])

    def test_a_damaged_file_loads_or_is_refused(self):
        chance = random.Random(1)
        statuses = set()
        for name in ("torch_lstm_two", "torch_adaptation", "tf_conv", "torch_mlp_functions"):
            for _ in range(25):
                content = bytearray((CORPUS / f"{name}.onnx").read_bytes())
                content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
                Path("bad.onnx").write_bytes(content)
                line = [NEUROTICK, "check", "bad.onnx", "--backend=cpu"]
                done = subprocess.run(line, capture_output=True, timeout=PATIENCE)
                self.assertNotIn(b"Sanitizer", done.stderr)
                statuses.add(done.returncode)
        self.assertEqual(statuses, {0, 1})

    def test_an_oversized_file(self):
        os.truncate(save(mlp(), "huge.onnx"), 100 << 30)
        self.assert_refused("huge.onnx")

    def test_a_weight_that_does_not_fit_its_shape(self):
        for dims in ([2, 17], [2, 15], [-2, -16], [1 << 20, 1 << 20], [1 << 32, 1 << 32]):
            model = mlp()
            [weight] = [w for w in model.graph.initializer if w.name == "actor.2.weight"]
            weight.dims[:] = dims
            with self.subTest(dims=dims):
                self.assert_refused(model, "actor.2.weight")

    def test_a_small_file_that_asks_for_too_much(self):
        vast = [1 << 20, 1 << 20, 4]
        bodies = {
            "Expand": lambda g, x: g.add("Expand", x, vast),
            "Tile": lambda g, x: g.add("Tile", x, [1 << 31, 1 << 33]),
            "Pad": lambda g, x: g.add("Pad", x, [0, 1 << 62, 0, 1 << 62]),
            "ConstantOfShape": lambda g, x: g.add("Add", x, g.add("ConstantOfShape", vast)),
            "Range": lambda g, x: g.add("Gather", x, g.add("Range", 0, 1 << 50, 1)),
            "input": lambda g, x: g.add("Add", x, g.input("vast", vast)),
        }
        for name, body in bodies.items():
            graph = Graph()
            model = mlp()
            last = body(graph, "actions")
            model.graph.MergeFrom(onnx.GraphProto(node=graph.nodes, initializer=graph.weights))
            model.graph.input.extend(graph.inputs)
            model.graph.output.add(name=last)
            with self.subTest(name):
                self.assert_refused(model)

    def test_functions_that_never_end(self):
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]

        def calling_twice(name, op, domain="local"):
            body = [helper.make_node(op, [a], [b], domain=domain) for a, b in ("xt", "ty")]
            return helper.make_function("local", name, ["x"], ["y"], body, opsets)

        doubling = [calling_twice(f"F{depth}", f"F{depth + 1}") for depth in range(30)]
        for functions in (
            [calling_twice("F0", "F0")],
            [*doubling, calling_twice("F30", "Neg", "")],
        ):
            model = small_graph(lambda g, x: g.add("F0", x, domain="local"))
            model.functions.extend(functions)
            self.assert_refused(model)

    def test_graphs_that_break_the_rules(self):
        def layer(g, x, *sizes):
            return g.add("MatMul", x, g.weight(sizes))

        bodies = [
            ("nowhere", lambda g, x: g.add("Add", x, "nowhere")),
            ("nowhere", lambda g, x: "nowhere"),
            ("loop", lambda g, x: g.add("Add", x, "loop", outputs=["loop"])),
            ("MatMul", lambda g, x: layer(g, x, 5, 2)),
            ("Add", lambda g, x: g.add("Add", x, g.weight([3]))),
            ("Add", lambda g, x: g.add("Add", x)),
            ("Reshape", lambda g, x: g.add("Reshape", x, [3, -1])),
            ("Transpose", lambda g, x: g.add("Transpose", x, perm=[1, 1])),
            ("Gather", lambda g, x: g.add("Gather", x, [4], axis=1)),
            ("Concat", lambda g, x: g.add("Concat", x, x, axis=2)),
            ("Slice", lambda g, x: g.add("Slice", x, [0], [4], [1], [0])),
            ("Split", lambda g, x: g.add("Split", x, [3, 3], axis=1, outputs=2)[1]),
        ]
        for part, body in bodies:
            with self.subTest(part):
                self.assert_refused(small_graph(body), part)


class MissingOpTest(RefusalTest):
    def test_all_are_named_at_once(self):
        def body(g, x):
            x = g.add("Det", g.add("Relu", g.add("Hardmax", g.add("Det", x))))
            return g.add("Inner", g.add("Gait", x, domain="robot"), domain="local")

        model = small_graph(body)
        nodes = [helper.make_node("RandomNormalLike", ["x"], ["y"])]
        inner = helper.make_function("local", "Inner", ["x"], ["y"], nodes, model.opset_import)
        model.functions.append(inner)
        message = self.assert_refused(model, "Det", "Hardmax", "Gait", "RandomNormalLike")
        self.assertEqual(message.count("Det"), 1)
        self.assertEqual(named_in(message, ["Relu"]), set())

    def test_an_op_of_another_domain_is_not_ours_of_that_name(self):
        self.assert_refused(small_graph(lambda g, x: g.add("Relu", x, domain="robot")), "Relu")

    def test_a_shape_that_is_only_known_at_run_time(self):
        for op in ("Reshape", "Expand"):
            model = small_graph(lambda g, x, op=op: g.add(op, x, g.input("shape", [2], np.int64)))
            self.assert_refused(model, op)

    def test_an_opset_from_the_future(self):
        model = mlp()
        model.opset_import[0].version = 99
        self.assert_refused(model, "opset", "99")


class ExternalDataTest(RefusalTest):
    def setUp(self):
        super().setUp()
        os.mkdir("robot")
        self.path = save(mlp(), "robot/policy.onnx", "weights.data")
        Path("outside.data").write_bytes(Path("robot/weights.data").read_bytes())

    def change(self, **values):
        model = onnx.load(self.path, load_external_data=False)
        for weight in model.graph.initializer:
            for entry in weight.external_data:
                entry.value = values.get(entry.key, entry.value)
        Path(self.path).write_bytes(model.SerializeToString())
        return self.path

    def test_it_may_be_in_a_folder_below(self):
        os.renames("robot/weights.data", "robot/parts/weights.data")
        write_model(Reference(self.change(location="parts/weights.data")))
        self.call("run", "m.yaml", "--ticks=1", "--free-run", "--output=out.csv")
        ours = np.array(rows("out.csv"), float)[0, 1:]
        np.testing.assert_allclose(ours, answer_to_zeros(self.path), atol=1e-5)

    def test_it_may_not_be_outside(self):
        os.mkdir("robot/parts")
        os.symlink("../outside.data", "robot/link.data")
        os.symlink("..", "robot/up")
        os.renames("robot/weights.data", "robot2/weights.data")
        locations = ["../outside.data", "parts/../../outside.data", os.path.abspath("outside.data")]
        for location in [*locations, "link.data", "up/outside.data", "../robot2/weights.data"]:
            with self.subTest(location):
                self.assert_refused(self.change(location=location), location)

    def test_it_is_not_looked_for_in_the_working_folder(self):
        os.rename("robot/weights.data", "weights.data")
        self.assert_refused(self.path, "weights.data")

    def test_it_is_too_short(self):
        for size in (os.path.getsize("robot/weights.data") - 1, 0):
            os.truncate("robot/weights.data", size)
            self.assert_refused(self.path, "weights.data")

    def test_it_is_not_an_ordinary_file(self):
        os.mkfifo("robot/pipe")
        for location in ("pipe", ".", ""):
            self.assert_refused(self.change(location=location), "robot")

    def test_bad_offsets_and_lengths(self):
        whole = Path(self.path).read_bytes()
        for key in ("offset", "length"):
            for value in ("-4", "many", "99999", str(2**64 - 4), str(2**64)):
                with self.subTest(key, value=value):
                    Path(self.path).write_bytes(whole)
                    self.assert_refused(self.change(**{key: value}))


class ExportTest(RunningTest):
    def setUp(self):
        super().setUp()
        write_model(Reference(save(mlp(), data="weights.data")), train=["actor.2.*"])
        self.call("run", "m.yaml", "--ticks=1", "--free-run", "--save=checkpoint")

    def export(self, output, status=0, checkpoint="checkpoint"):
        return self.call(
            "export", "m.yaml", "--load", checkpoint, "--output", output, status=status
        )

    def test_it_overwrites_neither_its_sources_nor_other_files(self):
        os.symlink("policy.onnx", "link.onnx")
        os.link("policy.onnx", "twin.onnx")
        os.symlink("weights.data", "data.onnx")
        Path("notes.onnx").write_text("notes")
        save(recurrent(), "other.onnx")
        save(mlp(1), "retrained.onnx")
        files = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
        for path in files:
            with self.subTest(path.name):
                self.assertIn(path.name, self.export(path, status=1))
        self.assertEqual({p: p.read_bytes() for p in Path().iterdir() if p.is_file()}, files)

    def test_it_replaces_an_earlier_export_unless_that_is_now_its_source(self):
        self.export("new.onnx")
        self.export("new.onnx")
        content = Path("new.onnx").read_bytes()
        write_model(Reference("new.onnx"), train=["actor.2.*"])
        os.symlink("new.onnx", "link.onnx")
        for model in ("m.yaml", "new.onnx"):
            for output in ("new.onnx", "./new.onnx", "link.onnx"):
                self.assertIn(output, self.call("export", model, "--output", output, status=1))
        self.assertEqual(Path("new.onnx").read_bytes(), content)
        self.call("export", "m.yaml", "--output=newer.onnx")
        onnx.checker.check_model("newer.onnx")

    def test_of_two_policies_one_must_be_picked(self):
        model = Reference("policy.onnx").model()
        model["nodes"]["other"] = {"op": "onnx", "file": save(mlp(1), "other.onnx"), "from": "in0"}
        Path("m.yaml").write_text(json.dumps(model))
        self.assertIn("other", self.call("export", "m.yaml", "--output=new.onnx", status=1))
        self.assertIn(
            "in0", self.call("export", "m.yaml", "--output=n.onnx", "--node=in0", status=1)
        )
        self.call("export", "m.yaml", "--output=new.onnx", "--node=other")
        self.assertEqual(onnx.load("new.onnx").graph, onnx.load("other.onnx").graph)

    def test_nor_a_file_that_has_the_name_of_its_external_data(self):
        Path("new.onnx.data").write_text("notes")
        line = [NEUROTICK, "export", "m.yaml", "--output=new.onnx"]
        self.assertIn(subprocess.run(line, capture_output=True).returncode, (0, 1))
        self.assertEqual(Path("new.onnx.data").read_text(), "notes")

    def test_with_no_checkpoint_it_writes_the_policy_as_it_is(self):
        self.call("export", "m.yaml", "--output=new.onnx")
        self.assertEqual(*(answer_to_zeros(f"{name}.onnx").tolist() for name in ("new", "policy")))

    def test_a_failure_leaves_no_file(self):
        Path("short").write_bytes(Path("checkpoint").read_bytes()[:-9])
        names = set(os.listdir())
        self.assertIn("short", self.export("new.onnx", 1, "short"))
        self.assertIn("nowhere", self.export("nowhere/new.onnx", 1))
        self.assertEqual(set(os.listdir()), names)


class WatchTest(RunningTest):
    def run_on(self, ticks):
        start = self.stats()["ticks"]
        self.wait_for(lambda: self.stats()["ticks"] > start + ticks)

    def test_a_new_file_fades_in_and_a_damaged_one_changes_nothing(self):
        write_model(Reference(save(mlp())))
        old, new = answer_to_zeros("policy.onnx"), answer_to_zeros(save(mlp(1), "new.onnx"))
        run = self.start("--watch", "--output=out.csv", "--set=fade=10ticks")
        Path("policy.onnx").write_bytes(Path("new.onnx").read_bytes()[:300])
        run.expect("the model goes on as it was")
        self.run_on(3)
        swapped = self.stats()["ticks"]
        os.rename("new.onnx", "policy.onnx")
        run.expect("fade")
        self.run_on(12)
        result = run.stop()
        self.assertEqual((run.process.wait(), result["reloads"]), (0, 1))
        shares = (np.array(rows("out.csv"), float)[:, 1:] - old) / (new - old)
        np.testing.assert_allclose(shares[:swapped], 0, atol=1e-4)
        np.testing.assert_allclose(shares[-1], 1, atol=1e-4)
        self.assertLess(np.abs(np.diff(shares, axis=0)).max(), 0.12)

    def test_external_data_is_watched_too(self):
        write_model(Reference(save(mlp(), data="weights.data")))
        save(mlp(1), "new.onnx", "new.data")
        run = self.start("--watch", "--output=out.csv", "--set=fade=2ticks")
        os.rename("new.data", "weights.data")
        run.expect("fade")
        self.run_on(4)
        run.stop()
        run.process.wait()
        ours = np.array(rows("out.csv"), float)[-1, 1:]
        np.testing.assert_allclose(ours, answer_to_zeros("policy.onnx"), atol=1e-5)


if __name__ == "__main__":
    unittest.main()
