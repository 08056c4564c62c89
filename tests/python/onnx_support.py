"""What the tests that compare an engine with ONNX Runtime share."""

from onnx_graphs import Reference, assert_agree, np
from scratch import ScratchTest
from support import open_engine

import neurotick

REFUSALS = (neurotick.ModelError, neurotick.DataError)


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
