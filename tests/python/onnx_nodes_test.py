"""ONNX's own tests, from Debian's libonnx-testdata. Each passes, or is refused by name."""

import re
import sys
from pathlib import Path

from onnx_graphs import (
    BFLOAT16,
    CORPUS,
    REFUSED,
    helper,
    model_for,
    named_in,
    np,
    numpy_helper,
    onnx,
    ops_of,
)
from onnx_random import RARE_STEPS, draw_model, seeds_for
from onnx_support import REFUSALS
from scratch import ROOT, ScratchTest
from support import main, open_engine

DATA = Path("/usr/share/libonnx-testdata/data")
SUITES = ("node", "pytorch-converted", "pytorch-operator", "simple")

# How many of version 1.12's must pass: as they are, and with all inputs but the first as weights.
FLOORS = {"inputs": 620, "weights": 690}

# The output guard puts this in place of a value that is not finite.
FALLBACK = -54321.0


def code_of(port):
    return port.type.tensor_type.elem_type


def read_array(path, port):
    """None for a sequence, an optional or text."""
    code = code_of(port)
    if code in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
        return None
    array = numpy_helper.to_array(onnx.load_tensor(path))
    # Older tests store bf16 as its bits.
    return array.view(BFLOAT16) if code == onnx.TensorProto.BFLOAT16 else array


def is_signal(array):
    return array is not None and array.size > 0


def passes_guard(array):
    return np.all(np.abs(array.astype(float)) <= 1e12)


class Case:
    def __init__(self, folder):
        self.model = onnx.load(folder / "model.onnx")
        graph = self.model.graph
        weights = {weight.name for weight in graph.initializer}
        inputs = [port for port in graph.input if port.name not in weights]
        self.inputs, self.outputs = (
            {
                port.name: read_array(folder / f"test_data_set_0/{kind}_{index}.pb", port)
                for index, port in enumerate(ports)
            }
            for kind, ports in (("input", inputs), ("output", graph.output))
        )
        for port in inputs:
            if self.inputs[port.name] is not None:
                sizes = self.inputs[port.name].shape
                port.type.CopyFrom(helper.make_tensor_type_proto(code_of(port), sizes))

    def keep_first_input(self):
        """Makes weights of the others."""
        graph = self.model.graph
        for port in list(graph.input):
            if port.name in list(self.inputs)[1:] and self.inputs[port.name] is not None:
                weight = numpy_helper.from_array(self.inputs.pop(port.name), port.name)
                graph.initializer.append(weight)
                graph.input.remove(port)

    def reasons(self):
        """What a refusal may name: an op, a port that no signal can be, or an old opset."""
        ports = self.inputs | self.outputs
        names = ops_of(self.model) | {f"'{n}'" for n, x in ports.items() if not is_signal(x)}
        is_old = any(not entry.domain and entry.version < 9 for entry in self.model.opset_import)
        return names | {"opset"} if is_old else names


class NodeTest(ScratchTest):
    def passes(self, case):
        """False if it is refused, or if signals cannot carry its values. Wrong answers raise."""
        inputs = {name: x for name, x in case.inputs.items() if is_signal(x)}
        outputs = {name: y for name, y in case.outputs.items() if is_signal(y)}
        onnx.save(case.model, "case.onnx")
        model = model_for("case.onnx", {name: x.size for name, x in inputs.items()}, outputs)
        for output in model["outputs"].values():
            output["fallback"] = FALLBACK
        try:
            engine = open_engine(model)
        except REFUSALS as error:
            self.assertTrue(named_in(str(error), case.reasons()), f"it names no op: {error}")
            return False
        with engine:
            if not outputs or not all(map(passes_guard, inputs.values())):
                return False
            rows = {f"in{i}": x.astype("f").reshape(1, -1) for i, x in enumerate(inputs.values())}
            ours = engine.run(rows, ticks=1)
        for index, (name, expected) in enumerate(outputs.items()):
            # Older tests cut bf16 short, where the standard now rounds it.
            share = 1e-2 if expected.dtype == BFLOAT16 else 1e-3
            expected = expected.astype("f").reshape(1, -1)
            expected = np.where(np.isfinite(expected), expected, FALLBACK)
            np.testing.assert_allclose(ours[f"out{index}"], expected, share, 1e-5, err_msg=name)
        return True

    def test_none_is_wrong_and_each_documented_op_passes(self):
        counts, passed = dict.fromkeys(FLOORS, 0), set()
        for folder in sorted(path for suite in SUITES for path in (DATA / suite).iterdir()):
            case = Case(folder)
            for form in FLOORS:
                with self.subTest(folder.name, form=form):
                    if form == "weights":
                        case.keep_first_input()
                    if self.passes(case):
                        counts[form] += 1
                        passed |= ops_of(case.model)
        print(f"passed: {counts}")
        for form, floor in FLOORS.items():
            self.assertGreaterEqual(counts[form], floor, form)

        # The corpus and the random graphs have tests of their own.
        for step in RARE_STEPS:
            for seed in seeds_for(step.__name__, 16):
                passed |= ops_of(draw_model(seed, [step], 1))
        for path in CORPUS.glob("*.onnx"):
            passed |= set() if path.stem in REFUSED else ops_of(onnx.load(path))
        self.assertGreater(len(documented_ops()), 50)
        self.assertEqual(documented_ops() - passed, set())


def documented_ops():
    section = (ROOT / "docs/keys.md").read_text().partition("## ONNX operators")[2]
    return set(re.findall(r"`(\w+)`", section.partition("\n#")[0]))


if __name__ == "__main__":
    if not DATA.is_dir():
        print("skipped: libonnx-testdata is not installed")
        sys.exit(77)
    main()
