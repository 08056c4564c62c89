"""Exported modules against the installed ncps and PyTorch."""

import copy
import itertools
import os
import subprocess
import unittest
from pathlib import Path

import numpy as np
from support import FolderTest, peer

import neurotick

torch = peer("torch")
ncps = peer("ncps.torch")
wirings = peer("ncps.wirings")
safetensors = peer("safetensors.numpy")
lowering = peer("neurotick.lowering")
nn = torch.nn
torch.set_num_threads(1)

INPUTS = 5
WINDOW = 4
UPDATES = 100
LEARN = {"every": f"{WINDOW}ms", "learning_rate": 0.002, "weight_decay": 0.01}
MODES = ("default", "no_gate", "pure")
ACTIVATIONS = ("lecun_tanh", "tanh", "relu", "silu", "gelu")
EXTRAS = list(itertools.product((False, True), (None, 3)))  # timespans, and projection


def advance(module, x, spans, state=None):
    """ncps takes timespans rightly only for one stream."""
    y, state = module(x[None], state, None if spans is None else spans[None])
    return y[0], state.detach()


def in_our_layout(module, pick):
    """Each trained parameter, with 0 where it is masked."""
    parameters = lowering.lower(module).parameters
    found = {}
    for name, parameter in parameters.items():
        if name.endswith(".mask"):
            continue
        parts = [pick(part).detach().clone() for part in parameter.parts]
        mask = parameters.get(name.replace("heads_weight", "mask"))
        for part in parts[:2] if mask and name.endswith("heads_weight") else ():
            part *= mask.values()
        found[name] = torch.stack(parts).view(parameter.shape)
    return found


class AgreementTest(FolderTest):
    def compare(self, module, timespans):
        x = torch.randn(1000, INPUTS)
        spans = torch.rand(1000) * 2 if timespans else None
        with torch.no_grad():
            expected = advance(module, x, spans)[0]
        target = torch.sin(x[:, :1] + torch.arange(expected.shape[1]))
        rows = {"x": x, "target": target} | ({"timespan": spans} if timespans else {})
        rows = {name: values.numpy() for name, values in rows.items()}
        path = neurotick.export(module, "model", timespans=timespans, learn=LEARN)
        with neurotick.Engine(path, backend="cpu") as engine:
            engine.set_learning(False)
            np.testing.assert_allclose(engine.run(rows)["y"], expected, rtol=0, atol=1e-5)
            engine.reset()
            engine.set_learning(True)
            self.train_both(engine, module, rows, spans)

    def train_both(self, engine, module, rows, spans):
        optimizer = torch.optim.AdamW(module.parameters(), LEARN["learning_rate"])
        first = in_our_layout(module, lambda part: part)
        state = None
        for update in range(UPDATES):
            ticks = slice(update * WINDOW, (update + 1) * WINDOW)
            window = {name: values[ticks] for name, values in rows.items()}
            engine.run(window)
            optimizer.zero_grad()
            y, state = advance(
                module, torch.tensor(window["x"]), None if spans is None else spans[ticks], state
            )
            nn.functional.mse_loss(y, torch.tensor(window["target"])).backward()
            if update in (0, 1, UPDATES - 1):
                for name, gradient in in_our_layout(module, lambda part: part.grad).items():
                    self.assert_close(engine[f"{name}.gradient"], gradient, 1e-4, name)
            optimizer.step()
        for name, values in in_our_layout(module, lambda part: part).items():
            self.assert_close(engine[name], values, 1e-4, name)
            self.assertGreater(float((values - first[name]).norm() / values.norm()), 1e-3, name)
            self.assertFalse(engine[name][values == 0].any(), name)

    def test_every_mode_depth_and_activation(self):
        backbones = [(0, "tanh"), *itertools.product((1, 2), ACTIVATIONS)]
        cases = zip(itertools.product(MODES, backbones), itertools.cycle(EXTRAS), strict=False)
        for seed, ((mode, (layers, activation)), (timespans, projection)) in enumerate(cases):
            with self.subTest(mode, layers=layers, activation=activation, timespans=timespans):
                torch.manual_seed(seed)
                backbone = {
                    "backbone_layers": layers,
                    "backbone_units": 20,
                    "activation": activation,
                }
                self.compare(ncps.CfC(INPUTS, 12, projection, mode=mode, **backbone), timespans)

    def test_wired_cells_whose_masked_weights_stay_masked(self):
        for seed, (mode, (timespans, projection)) in enumerate(itertools.product(MODES, EXTRAS)):
            with self.subTest(mode, timespans=timespans, projection=projection):
                torch.manual_seed(seed)
                module = ncps.CfC(INPUTS, wirings.AutoNCP(19, 4), projection, mode=mode)
                self.assertFalse(module.rnn_cell.layer_0.sparsity_mask.all())
                self.compare(module, timespans)

    def test_a_stack_of_all_the_other_modules(self):
        torch.manual_seed(0)
        before = nn.Sequential(
            nn.Linear(INPUTS, 8, bias=False), nn.GELU(), nn.Tanh(), nn.LayerNorm(8)
        )
        cell = ncps.CfC(8, 16, backbone_layers=3, backbone_dropout=0.5)
        after = nn.Sequential(
            nn.RMSNorm(16),
            nn.SiLU(),
            nn.Dropout(),
            nn.Linear(16, 6),
            nn.ReLU(),
            nn.LayerNorm(6, elementwise_affine=False),
            nn.Sigmoid(),
        )
        path = neurotick.export([before, cell, after], "model")
        self.assertTrue(cell.training)
        x = torch.randn(200, INPUTS)
        expected = after.eval()(advance(cell.eval(), before(x), None)[0])
        self.assert_close(neurotick.Engine(path).run(x.numpy())["y"], expected, 1e-5)


class RoundTripTest(FolderTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.modules = [ncps.CfC(INPUTS, wirings.AutoNCP(14, 3)), nn.Linear(3, 2)]
        self.modules[1].bias.requires_grad = False
        self.path = neurotick.export(self.modules, "model", learn=LEARN)

    def check(self, status):
        done = subprocess.run(
            [os.environ["NEUROTICK"], "check", self.path], capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def test_what_was_learned_comes_back_from_an_engine_or_a_checkpoint(self):
        x = torch.randn(400, INPUTS)
        engine = neurotick.Engine(self.path)
        engine.run({"x": x.numpy(), "target": x[:, :2].numpy()})
        engine.save("learned.safetensors")
        engine.reset()
        engine.set_learning(False)
        ours = engine.run(x.numpy())["y"]
        for source in (engine, "learned.safetensors"):
            cell, head = copy.deepcopy(self.modules)
            self.assertGreater(
                np.abs(ours - head(advance(cell, x, None)[0]).detach().numpy()).max(), 0.1
            )
            neurotick.import_weights(source, [cell, head])
            self.assert_close(ours, head(advance(cell, x, None)[0]), 1e-5)
            self.assertTrue(torch.equal(head.bias, self.modules[1].bias))

    def test_check_replays_the_trace(self):
        self.assertIn("32 ticks", self.check(0))
        weights = safetensors.load_file("model/weights.safetensors")
        weights["dense0.bias"] += 0.01
        safetensors.save_file(weights, "model/weights.safetensors")
        self.assertRegex(self.check(1), "trace.*'output:y'")

    def test_a_missing_unused_or_misshapen_tensor_is_named(self):
        good = safetensors.load_file("model/weights.safetensors")
        files = {
            "cfc1.heads_bias": {name: good[name] for name in good.keys() - {"cfc1.heads_bias"}},
            "cfc9.A": good | {"cfc9.A": good["dense0.bias"]},
            "dense0.weight": good | {"dense0.weight": good["dense0.weight"].reshape(3, 2)},
        }
        before = self.modules[1].bias.clone()
        for name, tensors in files.items():
            safetensors.save_file(
                tensors | {"dense0.bias": good["dense0.bias"] + 1}, "model/weights.safetensors"
            )
            with self.assertRaisesRegex(neurotick.DataError, name):
                neurotick.Engine(self.path)
            with self.assertRaisesRegex(neurotick.DataError, name):
                neurotick.import_weights("model/weights.safetensors", self.modules)
        self.assertTrue(torch.equal(self.modules[1].bias, before))

    def test_what_cannot_be_exported_is_named_and_the_last_export_stays(self):
        class Doubled(nn.Linear):
            pass

        extra, short, bare, hooked = (nn.Linear(3, 3) for _ in range(4))
        extra.register_buffer("offset", torch.zeros(3))
        short.bias = nn.Parameter(torch.zeros(2))
        bare.weight = None
        hooked.register_forward_hook(lambda _module, _x, y: 2 * y)
        refusals = {
            r"\(LTC\) is not supported": ncps.LTC(3, 4),
            "mixed_memory": ncps.CfC(3, 4, mixed_memory=True),
            r"modules\[1\] \(Conv2d\)": [nn.Linear(3, 3), nn.Conv2d(3, 3, 1)],
            "Doubled": Doubled(3, 3),
            "max_val 6": [nn.Linear(3, 3), nn.Hardtanh(0, 6)],
            "takes 4 channels, and gets 3": [nn.Linear(3, 3), ncps.CfC(4, 4)],
            "'offset', which nothing would use": extra,
            r"'bias' as \[2\]": short,
            "no tensor 'weight'": bare,
            "hooks": hooked,
            "no module": [],
        }
        before = {path: path.read_bytes() for path in Path("model").iterdir()}
        for message, modules in refusals.items():
            with self.assertRaisesRegex(neurotick.ModelError, message):
                neurotick.export(modules, "model")
        self.assertEqual({path: path.read_bytes() for path in Path("model").iterdir()}, before)


if __name__ == "__main__":
    unittest.main()
