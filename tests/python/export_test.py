"""What `export` refuses, and what it keeps."""

import functools
import random
import unittest
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from support import FolderTest, peer

import neurotick

torch = peer("torch")
ncps = peer("ncps.torch")
prune = peer("torch.nn.utils.prune")
nn = torch.nn
torch.set_num_threads(1)


def nested():
    inner = nn.Sequential(nn.Identity(), nn.Linear(3, 4), nn.Sequential(nn.Dropout(), nn.Tanh()))
    return nn.Sequential(inner, ncps.CfC(4, 5, 2, backbone_units=6, backbone_layers=2))


def files(folder="model"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


class RefusalTest(FolderTest):
    def assert_refused(self, modules, message, **options):
        with self.assertRaisesRegex(neurotick.ModelError, message):
            neurotick.export(modules, "model", **options)
        self.assertFalse(Path("model/model.yaml").exists())

    def test_a_change_that_no_trace_would_show_is_refused_at_any_depth(self):
        def subclass(module):
            module.__class__ = type("Mine", (type(module),), {})

        changes = [
            ("forward hooks", lambda m: m.register_forward_hook(lambda *_: None)),
            ("forward pre hooks", lambda m: m.register_forward_pre_hook(lambda *_: None)),
            ("backward hooks", lambda m: m.register_full_backward_hook(lambda *_: None)),
            ("backward pre hooks", lambda m: m.register_full_backward_pre_hook(lambda *_: None)),
            ("patched `forward`", lambda m: setattr(m, "forward", m.forward)),
            ("Mine", subclass),
        ]
        for place in range(len([*nested().modules()])):
            for message, change in changes:
                modules = nested()
                change([*modules.modules()][place])
                self.assert_refused(modules, message, learn={})
        neurotick.export(nested(), "model", learn={})

    def test_so_is_one_that_lies_outside_the_modules(self):
        for name in ("forward_hook", "forward_pre_hook"):
            with getattr(nn.modules.module, f"register_module_{name}")(lambda *_: None):
                self.assert_refused(nested(), "global forward")
        forward = nn.Linear.forward
        clamped = functools.wraps(forward)(lambda self, x: forward(self, x).clamp(-99, 99))
        with mock.patch.object(nn.Linear, "forward", clamped):
            self.assert_refused(nested(), "patched")

    def test_altered_tensors_and_parts_are_named(self):
        changes = [
            ("parametrized", lambda m: nn.utils.parametrizations.weight_norm(m[0][1])),
            ("pre hooks", lambda m: prune.l1_unstructured(m[1].rnn_cell.ff1, "weight", 0.5)),
            ("bfloat16", lambda m: m[0].bfloat16()),
            ("gradient of 'bias'", lambda m: m[1].fc.bias.register_hook(lambda grad: 0 * grad)),
            ("same activation", lambda m: m[1].rnn_cell.backbone.append(nn.Hardtanh(-9, 9))),
            ("`sigmoid`", lambda m: setattr(m[1].rnn_cell, "sigmoid", nn.Hardsigmoid())),
            ("BatchNorm1d", lambda m: m.append(nn.BatchNorm1d(2))),
        ]
        for message, change in changes:
            modules = nested()
            change(modules)
            self.assert_refused(modules, message, learn={})

    def test_elu_is_taken_only_with_an_alpha_of_1(self):
        self.assert_refused([nn.Linear(3, 4), nn.ELU(alpha=0.5)], "ELU.* has alpha 0.5")
        # The first is a node of its own, and the second joins the layer before it.
        modules = nn.Sequential(nn.ELU(), nn.Linear(3, 4), nn.ELU(inplace=True), nn.Linear(4, 2))
        x = 3 * torch.randn(50, 3)
        engine = neurotick.Engine(neurotick.export(modules, "model"))
        self.assert_close(engine.run(x)["y"], modules(x), 1e-5)

    def test_doubles_keep_their_epsilon(self):
        modules = nn.Sequential(nn.Linear(3, 4, bias=False), nn.RMSNorm(4)).double()
        x = 1e-5 * torch.randn(9, 3).double()
        engine = neurotick.Engine(neurotick.export(modules, "model"))
        self.assert_close(engine.run(x)["y"], modules(x), 1e-5)


class TiedTest(FolderTest):
    def tied(self, seed):
        """A stack in which two layers share memory, and their names."""
        layers = [nn.Linear(3, 3) for _ in range(5)]
        one, other = random.Random(seed).sample(range(5), 2)
        if seed % 3 == 0:
            layers[other] = layers[one]
        elif seed % 3 == 1:
            layers[other].weight = layers[one].weight
        else:
            layers[other].weight = nn.Parameter(layers[one].weight.detach().T)
        return nn.Sequential(*layers), [f"dense{one}", f"dense{other}"]

    def test_they_run_and_learn_only_while_frozen(self):
        x = torch.randn(50, 3)
        for seed in range(6):
            modules, names = self.tied(seed)
            with self.assertRaisesRegex(neurotick.ModelError, f"{names[0]}.*tied"):
                neurotick.export(modules, "model", learn={})
            path = neurotick.export(modules, "model", learn={"frozen": names})
            engine = neurotick.Engine(path)
            engine.run({"x": x, "target": -x})
            neurotick.import_weights(engine, modules)
            engine.set_learning(False)
            self.assert_close(engine.run(x)["y"], modules(x), 1e-5)

    def test_weights_that_were_trained_apart_are_not_imported(self):
        for seed in range(6):
            modules, names = self.tied(seed)
            before = [part.clone() for part in modules.parameters()]
            engine = neurotick.Engine(neurotick.export(modules, "model"))
            engine[f"{names[1]}.weight"] += 1
            with self.assertRaisesRegex(neurotick.DataError, "tied"):
                neurotick.import_weights(engine, modules)
            self.assertTrue(all(map(torch.equal, modules.parameters(), before)))

    def test_neighbours_in_one_buffer_are_not_tied_and_both_ways_to_freeze_count(self):
        modules = nn.Sequential(*(nn.Linear(2, 2) for _ in range(3)))
        nn.utils.vector_to_parameters(torch.randn(18), modules.parameters())
        modules[0].requires_grad_(False)
        engine = neurotick.Engine(neurotick.export(modules, "model", learn={"frozen": "dense1"}))
        before = engine.parameters()
        engine.run({"x": torch.randn(50, 2), "target": torch.randn(50, 2)})
        moved = {name for name in before if not np.array_equal(before[name], engine[name])}
        self.assertEqual(moved, {"dense2.weight", "dense2.bias"})


class KeepingTest(FolderTest):
    def test_an_untouched_export_is_replaced(self):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for _ in range(2):
                neurotick.export(nn.Linear(2, 2), "model")
        self.assertEqual(len([*Path("model").iterdir()]), 3)

    def test_all_other_work_is_kept(self):
        path = Path("model/model.yaml")
        path.parent.mkdir()
        changes = [
            lambda: path.write_text("# A model that someone wrote.\n"),
            lambda: path.write_text(path.read_text() + "# A guard.\n"),
            lambda: neurotick.Engine(path).save("trained")
            or Path("trained").replace("model/weights.safetensors"),
            lambda: Path("model/trace.safetensors").write_text("Something else."),
        ]
        kept = []
        for change in changes:
            change()
            kept.append(files())
            with self.assertWarnsRegex(UserWarning, f"previous{len(kept)}"):
                neurotick.Engine(neurotick.export(nn.Linear(2, 2), "model")).close()
        self.assertEqual([files(f"model/previous{n + 1}") for n in range(len(kept))], kept)


if __name__ == "__main__":
    unittest.main()
