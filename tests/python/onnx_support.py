"""What the tests that compare an engine with ONNX Runtime share."""

import sys
import unittest

from onnx_graphs import Reference, assert_agree, np
from scratch import ScratchTest

import neurotick

# A test's first argument may name the back end. The others are unittest's.
BACKEND = sys.argv.pop(1) if sys.argv[1:2] in (["cpu"], ["cuda"]) else "cpu"
REFUSALS = (neurotick.ModelError, neurotick.DataError)


def open_engine(model):
    return neurotick.Engine(model, backend=BACKEND)


def main():
    try:
        open_engine(neurotick.CONFIGS / "control.yaml").close()
    except neurotick.DeviceError as error:
        print(f"skipped: {error}")
        sys.exit(77)
    unittest.main()


class AgreementTest(ScratchTest):
    def assert_runs(self, path, ticks, batch=1, tolerance=1e-4):
        """Every output of every stream is what ONNX Runtime gives for that stream alone."""
        reference = Reference(path)
        streams = [reference.draw(ticks, seed) for seed in range(batch)]
        inputs = {name: np.stack([stream[name] for stream in streams], 1) for name in streams[0]}
        with open_engine(reference.model() | {"batch": batch}) as engine:
            outputs = engine.run(inputs if batch > 1 else streams[0]).outputs
            self.assertEqual(engine.stats()["replaced_outputs"], 0)
        for index, stream in enumerate(streams):
            ours = {name: y.reshape(ticks, batch, -1)[:, index] for name, y in outputs.items()}
            assert_agree(ours, reference.run(stream), tolerance)
