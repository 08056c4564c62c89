"""Exported LSTMs, GRUs, convolutions and activations against PyTorch."""

import copy
import unittest

from support import FolderTest, peer

import neurotick

torch = peer("torch")
nn = torch.nn
torch.set_num_threads(1)

WINDOW = 6
LEARN = {"every": f"{WINDOW}ms", "optimizer": "sgd", "learning_rate": 0.1}


def unrolled(module, x):
    """What the module gives for one sequence, as a batch of 1."""
    if isinstance(module, nn.RNNBase):
        return module(x[None] if module.batch_first else x[:, None])[0].flatten(0, 1)
    if not isinstance(module, nn.RNNCellBase):
        return module(x)
    states = [None]
    for row in x:
        states.append(module(row[None], states[-1]))
    return torch.cat([s[0] if isinstance(module, nn.LSTMCell) else s for s in states[1:]])


def forward(modules, x):
    for module in modules:
        x = unrolled(module, x)
    return x.flatten(1)


class AgreementTest(FolderTest):
    def compare(self, inputs, *modules):
        """The outputs, and then one update over a window, brought back into a copy."""
        modules = nn.ModuleList(modules).eval()
        x = torch.randn(200, inputs)
        expected = forward(modules, x)
        with neurotick.Engine(neurotick.export(modules, "model", learn=LEARN)) as engine:
            engine.set_learning(False)
            self.assert_close(engine.run({"x": x})["y"], expected, 1e-5)
            engine.reset()
            engine.set_learning(True)
            target = torch.sin(x[:WINDOW, :1] + torch.arange(expected.shape[1]))
            engine.run({"x": x[:WINDOW], "target": target})
            trained = copy.deepcopy(modules)
            neurotick.import_weights(engine, trained)
        nn.functional.mse_loss(expected[:WINDOW], target).backward()
        for (name, before), after in zip(
            modules.named_parameters(), trained.parameters(), strict=True
        ):
            self.assert_close(before - after, LEARN["learning_rate"] * before.grad, 1e-3, name)

    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def test_cells_and_stacks_of_them(self):
        cells = [
            nn.LSTM(5, 19),
            nn.LSTM(5, 19, 3, batch_first=True, dropout=0.5),
            nn.LSTM(5, 19, bias=False),
            nn.LSTMCell(5, 19),
            nn.GRU(5, 19, 2),
            nn.GRUCell(5, 19),
            nn.GRUCell(5, 19, bias=False),
        ]
        for cell in cells:
            with self.subTest(cell):
                self.compare(5, cell, nn.Linear(19, 2))

    def test_convolutions(self):
        convolutions = [
            nn.Conv1d(6, 8, 3),
            nn.Conv1d(6, 8, 6, stride=3, padding="valid", bias=False),
            nn.Conv1d(6, 8, 4, padding="same"),
            nn.Conv1d(6, 9, 3, stride=2, padding=4, dilation=3, groups=3),
            nn.Conv1d(6, 6, 5, padding="same", dilation=2, groups=6),
        ]
        for convolution in convolutions:
            with self.subTest(convolution):
                self.compare(6 * 17, nn.Unflatten(1, (6, 17)), convolution)

    def test_layers_take_each_row_of_a_matrix(self):
        self.compare(
            12,
            nn.Unflatten(-1, (3, 4)),
            nn.Linear(4, 9),
            nn.LayerNorm(9),
            nn.Conv1d(3, 5, 3, stride=2),
            nn.ELU(),
            nn.RMSNorm(4),
            nn.Conv1d(5, 2, 2),
            nn.Flatten(),
            nn.Tanh(),
            nn.GRU(6, 4),
        )

    def test_activations_alone_and_within_a_layer(self):
        activations = [nn.LeakyReLU(), nn.SELU(), nn.Softplus(), nn.Softsign(), nn.Mish()]
        activations += [nn.GELU("tanh"), nn.Hardsigmoid(), nn.Hardswish()]
        x = 4 * torch.randn(200, 3)
        for activation in activations:
            with self.subTest(activation):
                modules = nn.Sequential(activation, nn.Linear(3, 20), activation)
                engine = neurotick.Engine(neurotick.export(modules, "model"))
                self.assert_close(engine.run(x)["y"], modules(x), 1e-6)
                self.compare(3, nn.Linear(3, 20), activation, nn.Linear(20, 2))


class RefusalTest(FolderTest):
    def test_what_we_would_compute_otherwise_is_named(self):
        matrix = nn.Unflatten(1, (2, 5))
        refusals = {
            "bidirectional True": nn.GRU(3, 4, bidirectional=True),
            "proj_size 2": nn.LSTM(3, 4, proj_size=2),
            r"\(RNN\) is not supported": nn.RNN(3, 4),
            "put a Flatten": [matrix, nn.LSTM(10, 4)],
            r"put Unflatten\(1, \(2, LENGTH\)\)": nn.Conv1d(2, 3, 1),
            "padding_mode 'circular'": [matrix, nn.Conv1d(2, 3, 1, padding_mode="circular")],
            "takes 5 channels, and gets 2": [matrix, nn.Conv1d(5, 3, 1)],
            "spans 7 values, and gets 5": [matrix, nn.Conv1d(2, 3, 3, dilation=3)],
            "takes rows of 10, and gets 5": [matrix, nn.Linear(10, 1)],
            "must flatten all axes but the first": [matrix, nn.Flatten(0, 1), nn.Linear(5, 1)],
            r"only as Unflatten\(1": [nn.Unflatten(0, (2, 5)), nn.Linear(5, 1)],
            "both of its sizes": [nn.Unflatten(1, (2, -1)), nn.Linear(5, 1)],
            "no module with weights": [matrix, nn.Flatten()],
            "negative_slope 0.2": [nn.Linear(3, 3), nn.LeakyReLU(0.2)],
            "beta 2": [nn.Linear(3, 3), nn.Softplus(2)],
            "threshold 1": [nn.Linear(3, 3), nn.Softplus(threshold=1)],
        }
        for message, modules in refusals.items():
            with self.subTest(message), self.assertRaisesRegex(neurotick.ModelError, message):
                neurotick.export(modules, "model")


if __name__ == "__main__":
    unittest.main()
