"""From PyTorch modules to a model and back. PyTorch is imported only by these calls."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from . import _core
from .engine import Arrays, Engine, File
from .errors import DataError, ModelError
from .model_text import model_text

if TYPE_CHECKING:
    from torch import nn

    from .lowering import Lowered

TRACE_TICKS = 32
TOLERANCE = 1e-4


def _frozen(lowered: Lowered, asked: object) -> list[str]:
    """What the `learn` keys ask to freeze, and what PyTorch would not train."""
    frozen = (
        [*map(str, asked)] if isinstance(asked, list | tuple) else [str(asked)] if asked else []
    )
    for name, parameter in lowered.parameters.items():
        trained = {part.requires_grad for part in parameter.parts}
        if len(trained) > 1:
            raise ModelError(f"the heads in '{name}' must all have requires_grad, or none of them")
        if True not in trained and not name.endswith(".mask") and name not in frozen:
            frozen.append(name)
    return frozen


def _model(
    lowered: Lowered, period: str, timespans: bool, learn: Mapping[str, object] | None
) -> dict[str, object]:
    from .export_files import TRACE, WEIGHTS
    from .fidelity import check_untied

    inputs: dict[str, object] = {"x": lowered.inputs}
    for node in lowered.nodes.values():
        if timespans and node["op"] == "cfc_gated":
            node["timespan"] = "timespan"
            inputs["timespan"] = 1
    if timespans and "timespan" not in inputs:
        raise ModelError("`timespans` is set, but there is no CfC to take them")
    model = {"version": 1, "period": period, "weights": WEIGHTS, "trace": TRACE}
    model |= {"inputs": inputs, "nodes": lowered.nodes, "outputs": {"y": lowered.last}}
    if learn is not None:
        inputs["target"] = {"size": lowered.width, "kind": "target"}
        frozen = _frozen(lowered, learn.get("frozen"))
        check_untied(lowered, frozen)
        model["learn"] = {
            "output": lowered.last,
            "target": "target",
            **learn,
            **({"frozen": frozen} if frozen else {}),
        }
    return model


def _replay(path: Path, inputs: Arrays, expected: Arrays) -> None:
    with Engine(path, backend="cpu") as engine:
        engine.set_learning(False)
        error = np.linalg.norm(engine.run({**inputs})["y"] - expected["y"])
    if not error <= TOLERANCE * np.linalg.norm(expected["y"]):
        raise ModelError(
            f"the model differs from the modules by {error / np.linalg.norm(expected['y']):.2g} "
            "of their outputs; they may have been altered, or run with less precision than f32"
        )


def export(
    modules: nn.Module | Sequence[nn.Module],
    directory: File,
    *,
    period: str = "1ms",
    timespans: bool = False,
    learn: Mapping[str, object] | None = None,
) -> Path:
    """Writes the modules, in their order, as a model from `x` to `y`. Returns its path.

    `timespans` adds the input `timespan`. `learn` adds the input `target`, and a `learn` section
    with these keys. An earlier export is replaced only once the new one has been checked. Files
    that no export wrote, or that have changed since, are kept in a folder `previousN`.
    """
    import torch

    from .export_files import write_export
    from .fidelity import check_modules
    from .lowering import evaluate, lower

    check_modules(modules, learn is not None)
    lowered = lower(modules)
    text = model_text(_model(lowered, period, timespans, learn))
    weights = {name: parameter.values().numpy() for name, parameter in lowered.parameters.items()}
    random = np.random.default_rng(0)
    inputs = {"x": random.standard_normal((TRACE_TICKS, lowered.inputs)).astype(np.float32)}
    if timespans:
        inputs["timespan"] = random.uniform(0.5, 2, (TRACE_TICKS, 1)).astype(np.float32)
    with torch.no_grad():
        spans = torch.tensor(inputs["timespan"][:, 0]) if timespans else None
        outputs = {"y": evaluate(modules, torch.tensor(inputs["x"]), spans).numpy()}
    trace = {f"input:{name}": rows for name, rows in inputs.items()} | {"output:y": outputs["y"]}
    return write_export(
        Path(directory), text, weights, trace, lambda draft: _replay(draft, inputs, outputs)
    )


def _read_parameters(path: File) -> Arrays:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            notes = file.metadata() or {}
            names = file.keys()
            if "neurotick.checkpoint" in notes:
                _core.check_checkpoint(os.fspath(path))
                names = [name for name in names if notes.get(f"role:{name}") == "parameter"]
            return {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError) as error:
        raise DataError(f"{path}: {error}") from None


def import_weights(source: Engine | File, modules: nn.Module | Sequence[nn.Module]) -> None:
    """Copies the parameters of an engine or a checkpoint into the modules that it came from.

    If anything does not fit, the modules stay as they were.
    """
    import torch

    from .lowering import lower

    ours = source.parameters() if isinstance(source, Engine) else _read_parameters(source)
    where = "the engine" if isinstance(source, Engine) else source
    parameters = lower(modules).parameters
    for name in sorted(ours.keys() - parameters.keys()):
        raise DataError(f"{where} has '{name}', which is in none of the modules")
    for name, parameter in parameters.items():
        if name not in ours:
            raise DataError(f"{where} has no tensor '{name}'")
        if ours[name].shape != parameter.shape:
            raise DataError(
                f"{where} has '{name}' as {list(ours[name].shape)}, not {list(parameter.shape)}"
            )
        if not parameter.parts and (ours[name] != parameter.filling).any():
            raise DataError(f"{where} has trained '{name}', for which the modules have no tensor")
    copies = [
        (name, part, values.view(part.shape).to(part))
        for name, parameter in parameters.items()
        for part, values in zip(
            parameter.parts,
            torch.tensor(ours[name]).view(max(len(parameter.parts), 1), -1),
            strict=False,
        )
    ]
    with torch.no_grad():
        before = [(part, part.clone()) for _, part, _ in copies]
        for _, part, values in copies:
            part.copy_(values)
        # Where tensors share memory, a later copy may have overwritten an earlier one.
        lost = [name for name, part, values in copies if not part.allclose(values, 0, 0, True)]
        if lost:
            for part, values in before:
                part.copy_(values)
            raise DataError(
                f"the modules have '{lost[0]}' tied to another tensor, and {where} has trained "
                "them apart"
            )
