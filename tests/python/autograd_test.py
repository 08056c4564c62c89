"""The sparse network against PyTorch's autograd, and its exported integers against itself."""

import itertools
import unittest

import numpy as np
from support import FolderTest, peer

import neurotick

torch = peer("torch")
safetensors = peer("safetensors.numpy")

FEATURES, FACTORS, UNITS, PLACES, STREAMS, VARIANTS = 60, 12, 48, 9, 24, 4
HEADS = {"first": 16, "second": 8, "last": 1}


def model(factors, quantize):
    wide = {
        "op": "sparse",
        "from": ["us", "them"],
        "units": UNITS,
        "activation": "pairwise",
        "spread": 0.4,
    }
    nodes = {
        "wide": wide
        | ({"factors": FACTORS} if factors else {})
        | ({"quantize": 127} if quantize else {})
    }
    for name, units in HEADS.items():
        head = {
            "op": "dense",
            "from": [*nodes][-1],
            "units": units,
            "variants": VARIANTS,
            "variant": "pick",
        }
        nodes[name] = (
            head
            | ({"activation": "crelu"} if units > 1 else {})
            | ({"quantize": 64} if quantize else {})
        )
    lists = {"size": PLACES, "indices": FEATURES}
    return {
        "version": 1,
        "period": "1ms",
        "batch": STREAMS,
        "inputs": {"us": lists, "them": lists, "pick": 1, "label": {"size": 1, "kind": "target"}},
        "nodes": nodes,
        "outputs": {"score": "last"},
        "learn": {"output": "last", "target": "label", "loss": "sigmoid_mse", "reduction": "sum"},
    }


def batch(random):
    """With a repeated feature, one out of range, an empty list, and no use of the last variant."""
    us, them = random.integers(-1, FEATURES, (2, STREAMS, PLACES))
    us[0, :3], us[1, 4], us[2], them[2] = 7, FEATURES + 5, -1, -1
    pick = random.integers(0, VARIANTS - 1, (STREAMS, 1))
    return {"us": us, "them": them, "pick": pick, "label": random.uniform(0, 1, (STREAMS, 1))}


def rounded(weights, scale):
    steps = torch.floor(weights.abs() * scale + 0.5) * weights.sign()
    return weights + (steps / scale - weights).detach()


def forward(parameters, inputs, quantize):
    table = parameters["wide.table"]
    if "wide.shared" in parameters:
        table = table + parameters["wide.shared"][torch.arange(FEATURES) % FACTORS]
    table = rounded(table, 127) if quantize else table
    views = []
    for name in ("us", "them"):
        rows = [
            table[[index for index in row if 0 <= index < FEATURES]].sum(0) for row in inputs[name]
        ]
        left, right = (torch.stack(rows) + parameters["wide.bias"]).clamp(0, 1).chunk(2, 1)
        views.append(left * right)
    x, pick = torch.cat(views, 1), inputs["pick"][:, 0]
    for name, units in HEADS.items():
        weight = parameters[f"{name}.weight"]
        weight = rounded(weight, 64) if quantize else weight
        x = torch.einsum("boi,bi->bo", weight[pick], x) + parameters[f"{name}.bias"][pick]
        x = x.clamp(0, 1) if units > 1 else x
    return x


class AutogradTest(FolderTest):
    def opened(self, factors, quantize):
        random = np.random.default_rng(1)
        engine = neurotick.Engine(model(factors, quantize), backend="cpu")
        for name in {"wide.shared", "wide.bias"} & engine.parameters().keys():
            engine[name] = random.uniform(-0.1, 0.2, engine[name].shape)
        return engine, batch(random)

    def test_gradients(self):
        for factors, quantize in itertools.product((False, True), repeat=2):
            with self.subTest(factors=factors, quantize=quantize):
                engine, inputs = self.opened(factors, quantize)
                parameters = {
                    name: torch.tensor(values, dtype=torch.float64, requires_grad=True)
                    for name, values in engine.parameters().items()
                }
                self.assertEqual("wide.shared" in parameters, factors)
                score = forward(parameters, inputs, quantize)
                ((score.sigmoid() - torch.tensor(inputs["label"])) ** 2).sum().backward()
                self.assert_close(engine.step(inputs), score, 1e-5)
                for name, parameter in parameters.items():
                    self.assertTrue(parameter.grad.any(), name)
                    self.assert_close(engine[f"{name}.gradient"], parameter.grad, 1e-5, name)
                self.assertFalse(engine["first.weight.gradient"][-1].any())

    def test_the_exported_integers_give_the_outputs(self):
        engine, inputs = self.opened(True, True)
        for _ in range(20):
            engine.step(inputs)
        engine.save_integers("integers.safetensors")
        file = safetensors.load_file("integers.safetensors")
        whole = {name for name, values in file.items() if values.dtype == np.int16}
        self.assertEqual(whole, {"wide.table", *(f"{name}.weight" for name in HEADS)})
        parameters = {
            name: torch.tensor(values.astype(np.float64) / file.get(f"{name}.scale", 1))
            for name, values in file.items()
        }
        self.assert_close(engine.step(inputs), forward(parameters, inputs, False), 1e-5)


if __name__ == "__main__":
    unittest.main()
