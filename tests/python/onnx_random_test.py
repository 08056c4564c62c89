"""Random small graphs, against ONNX Runtime. ONNX_ROUNDS multiplies their number."""

import os

from onnx_graphs import named_in, onnx, save
from onnx_random import LAYERS, MOVES, STEPS, arithmetic, draw_model, seeds_for, unusual_recurrence
from onnx_support import REFUSALS, AgreementTest
from support import main

ROUNDS = int(os.environ.get("ONNX_ROUNDS", 1))


class RandomTest(AgreementTest):
    def assert_drawn_run(self, name, steps, length, count, may_refuse=()):
        for seed in seeds_for(name, count * ROUNDS):
            with self.subTest(name, seed=seed):
                model = draw_model(seed, steps, length)
                try:
                    self.assert_runs(save(model), 3, batch=(1, 1, 3)[seed % 3])
                except (AssertionError, *REFUSALS) as error:
                    if isinstance(error, AssertionError) or not named_in(str(error), may_refuse):
                        self.fail(f"{error}\n{onnx.printer.to_text(model)[:4000]}")

    def test_each_step_alone(self):
        for step in STEPS:
            self.assert_drawn_run(step.__name__, [step], 1, 32)

    def test_an_unusual_cell_is_right_or_is_refused_by_name(self):
        self.assert_drawn_run("unusual", [unusual_recurrence], 1, 64, ["LSTM", "GRU", "RNN"])

    def test_chains_of_shape_ops(self):
        self.assert_drawn_run("moves", MOVES, 5, 130)

    def test_layers_among_shape_ops(self):
        self.assert_drawn_run("layers", [*LAYERS, *MOVES, arithmetic], 4, 130)

    def test_chains_of_anything(self):
        self.assert_drawn_run("anything", STEPS, 6, 130)


if __name__ == "__main__":
    main()
