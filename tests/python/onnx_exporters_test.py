"""The graphs that PyTorch, TensorFlow and JAX export, against ONNX Runtime."""

from onnx_graphs import CORPUS, REFUSED, Reference, onnx
from onnx_support import REFUSALS, AgreementTest
from support import main, open_engine

FILES = sorted(path for path in CORPUS.glob("*.onnx") if path.stem not in REFUSED)

# ONNX Runtime rounds the sums of these to f16.
TOLERANCES = {"torch_f16_sums": 3e-3}


class CorpusTest(AgreementTest):
    def assert_all_run(self, ticks, batch):
        for path in FILES:
            with self.subTest(path.stem):
                self.assert_runs(path, ticks, batch, TOLERANCES.get(path.stem, 1e-4))

    def test_one_stream(self):
        self.assert_all_run(40, 1)

    def test_a_batch(self):
        self.assert_all_run(10, 5)

    def test_the_others_are_refused_by_name(self):
        for name, op in REFUSED.items():
            with self.subTest(name), self.assertRaisesRegex(REFUSALS, op):
                open_engine(Reference(CORPUS / f"{name}.onnx").model())

    def test_it_has_each_exporter_and_opset(self):
        exporters = {path.stem.partition("_")[0] for path in FILES}
        self.assertEqual(exporters, {"torch", "dynamo", "tf", "jax"})
        imports = [entry for path in FILES for entry in onnx.load(path).opset_import]
        opsets = {entry.version for entry in imports if not entry.domain}
        self.assertEqual(opsets, set(range(9, 22)))


if __name__ == "__main__":
    main()
