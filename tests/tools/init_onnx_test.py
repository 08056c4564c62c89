"""`neurotick init` on ONNX files."""

import os
import shutil
import unittest
from pathlib import Path

from running import rows
from scratch import ROOT
from starting import StartingTest

FILES = ROOT / "tests/files/onnx"
POLICIES = Path(os.environ.get("TEST_DATA", ""), "data/policies")


class PolicyTest(StartingTest):
    def outputs(self, model):
        self.call("run", model, "--free-run", "--ticks", "5", "--output", "out.csv")
        return rows("out.csv")

    def assert_runs_as_the_file_does(self, path):
        with self.subTest(path.name):
            self.init(path, "--period", "100Hz")
            self.assertEqual(self.run_suggested("--free-run --ticks 5")["period_ns"], 10_000_000)
            self.assertEqual(self.outputs("model.yaml"), self.outputs(path))

    def test_each_exporter_s_files(self):
        for name in "torch_lstm", "torch_tensordict", "dynamo_mlp_external", "tf_agents", "jax_gru":
            self.assert_runs_as_the_file_does(FILES / f"{name}.onnx")

    @unittest.skipUnless(POLICIES.is_dir(), "there is no real data")
    def test_the_published_policies(self):
        for path in POLICIES.glob("*.onnx"):
            self.assert_runs_as_the_file_does(path)

    def test_state_with_other_names_is_pointed_out_and_can_be_given(self):
        graph = (FILES / "torch_gru.onnx").read_bytes()
        Path("gru.onnx").write_bytes(graph.replace(b"h_in", b"mem0").replace(b"h_out", b"out:1"))
        self.init("gru.onnx")
        self.assertRegex(self.said, "(?s)20ms is assumed.*'mem0'.*'out_1'.*--state")
        self.init("gru.onnx", "--state", "mem0=out:1")
        self.assertNotIn("--state", self.said)
        outputs = self.outputs("model.yaml")
        self.assertEqual(outputs, self.outputs(FILES / "torch_gru.onnx"))
        self.assertNotEqual(outputs[0][1:], outputs[1][1:])
        self.assertIn("did you mean 'mem0'", self.refusal("gru.onnx", "--state", "mem=out:1"))
        self.assertRegex(self.refusal("gru.onnx", "--state", "mem0=h"), "gru.onnx: .*'h'")

    def test_a_file_of_any_name_in_another_folder(self):
        os.mkdir("runs")
        path = shutil.copy(FILES / "torch_mlp.onnx", "runs/it's: #1\n.bin")
        self.init(path)
        self.assertEqual(self.outputs("model.yaml"), self.outputs(FILES / "torch_mlp.onnx"))

    def test_a_bad_file_or_option_is_refused(self):
        Path("cut.onnx").write_bytes((FILES / "torch_mlp.onnx").read_bytes()[:500])
        self.assertIn("cut.onnx: ", self.refusal("cut.onnx"))
        shutil.copy(FILES / "torch_mlp_external.onnx", ".")
        self.assertIn("torch_mlp_external.onnx.data", self.refusal("torch_mlp_external.onnx"))
        self.assertIn("--target is for a log", self.refusal("cut.onnx", "--target", "x", status=2))


if __name__ == "__main__":
    unittest.main()
