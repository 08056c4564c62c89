"""Turns PyTorch modules into nodes, and says which of their tensors make each of ours."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch
from torch import nn

from .errors import ModelError

Modules: TypeAlias = nn.Module | Iterable[nn.Module]

ACTIVATIONS = {
    "ReLU": "relu",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "SiLU": "silu",
    "GELU": "gelu",
    "ELU": "elu",
    "Hardtanh": "crelu",
    "LeCun": "lecun_tanh",
}
SUPPORTED = (
    "ncps.torch.CfC, Linear, LayerNorm, RMSNorm, Sequential, Dropout, Identity, "
    + ", ".join(ACTIVATIONS)
)


@dataclass
class Parameter:
    """One of ours. Its values are those of its parts, end to end, or with none all `filling`."""

    shape: tuple[int, ...]
    parts: list[torch.Tensor]
    filling: float = 0

    def values(self) -> torch.Tensor:
        if not self.parts:
            return torch.full(self.shape, self.filling, dtype=torch.float32)
        return torch.cat([part.detach().cpu().float().flatten() for part in self.parts]).view(
            self.shape
        )


def kind(module: object) -> str:
    """The name of a class of PyTorch or ncps. A subclass may compute anything, so it has none."""
    known = type(module).__module__.startswith(("torch.nn.modules.", "ncps.torch."))
    return type(module).__name__ if known else ""


def flatten(modules: Modules, label: str = "modules") -> Iterator[tuple[str, Any]]:
    """Each module that does something, with a label for messages."""
    if isinstance(modules, list | tuple) or kind(modules) in ("Sequential", "ModuleList"):
        for index, module in enumerate(modules):
            yield from flatten(module, f"{label}[{index}]")
    elif kind(modules) not in ("Identity", "Dropout"):
        yield f"{label} ({type(modules).__name__})", modules


class Tensors:
    """Hands out each of a module's tensors once."""

    def __init__(self, label: str, module: nn.Module) -> None:
        self.label = label
        self.left = dict(module.state_dict(keep_vars=True))

    def take(self, name: str, *shape: int) -> torch.Tensor:
        if name not in self.left:
            raise ModelError(f"{self.label} has no tensor '{name}'")
        tensor = self.left.pop(name)
        if tuple(tensor.shape) != shape:
            raise ModelError(
                f"{self.label} has '{name}' as {list(tensor.shape)}, not {list(shape)}"
            )
        return tensor

    def whole(self, name: str, *shape: int) -> Parameter:
        return Parameter(shape, [self.take(name, *shape)])

    def finish(self) -> None:
        if self.left:
            raise ModelError(
                f"{self.label} has the tensor '{next(iter(self.left))}', which nothing would use"
            )


@dataclass
class Lowered:
    nodes: dict[str, dict[str, object]] = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    inputs: int = 0
    width: int = 0
    last: str = "x"
    dtype: torch.dtype = torch.float32
    """That of the latest module with tensors."""

    def add(self, stem: str, keys: dict[str, object], parameters: dict[str, Parameter]) -> None:
        name = f"{stem}{sum(other.startswith(stem) for other in self.nodes)}"
        self.nodes[name] = {"op": keys["op"], "from": self.last} | keys
        self.parameters |= {f"{name}.{part}": value for part, value in parameters.items()}
        self.last = name

    def connect(self, label: str, inputs: int, outputs: int) -> None:
        if self.width not in (0, inputs):
            raise ModelError(f"{label} takes {inputs} channels, and gets {self.width}")
        self.inputs = self.inputs or inputs
        self.width = outputs


def activation_of(label: str, module: nn.Module) -> str:
    if kind(module) == "GELU" and module.approximate != "none":
        raise ModelError(f"{label} is approximate, and only the exact GELU is supported")
    if kind(module) == "ELU" and module.alpha != 1:
        raise ModelError(f"{label} has alpha {module.alpha}, and only an alpha of 1 is supported")
    if kind(module) == "Hardtanh" and (module.min_val, module.max_val) != (0, 1):
        raise ModelError(f"{label} is supported only from 0 to 1")
    if kind(module) not in ACTIVATIONS:
        raise ModelError(
            f"{label} is not supported. These are, but not their subclasses: {SUPPORTED}"
        )
    return ACTIVATIONS[kind(module)]


def lower_activation(to: Lowered, label: str, module: nn.Module) -> None:
    function = activation_of(label, module)
    last = to.nodes.get(to.last, {})
    if last.get("op") == "dense" and "activation" not in last:
        last["activation"] = function
    else:
        to.add("activation", {"op": "activation", "function": function}, {})


def lower_linear(to: Lowered, tensors: Tensors, module: nn.Linear, prefix: str = "") -> None:
    units = module.out_features
    to.connect(tensors.label, module.in_features, units)
    parameters = {"weight": tensors.whole(f"{prefix}weight", units, module.in_features)}
    keys: dict[str, object] = {"op": "dense", "units": units}
    if module.bias is None:
        keys["bias"] = False
    else:
        parameters["bias"] = tensors.whole(f"{prefix}bias", units)
    to.add("dense", keys, parameters)


def lower_norm(to: Lowered, tensors: Tensors, module: nn.Module) -> None:
    if len(module.normalized_shape) != 1:
        raise ModelError(f"{tensors.label} normalises over more than one axis")
    (width,) = module.normalized_shape
    to.connect(tensors.label, width, width)
    affine = module.elementwise_affine
    parameters = {"gain": tensors.whole("weight", width) if affine else Parameter((width,), [], 1)}
    centres = kind(module) == "LayerNorm"
    if centres:
        parameters["bias"] = (
            Parameter((width,), []) if module.bias is None else tensors.whole("bias", width)
        )
    epsilon = torch.finfo(to.dtype).eps if module.eps is None else module.eps
    to.add("norm", {"op": "layer_norm" if centres else "rms_norm", "epsilon": epsilon}, parameters)


def check_cell(label: str, cell: nn.Module) -> None:
    """Its parts must be those that ncps gave it."""
    layers = [kind(layer) for layer in cell.backbone or () if kind(layer) != "Dropout"]
    if layers != ["Linear", *layers[1:2]] * cell.backbone_layers:
        raise ModelError(
            f"{label} needs a backbone of Linear layers, each with the same activation"
        )
    if (kind(cell.tanh), kind(cell.sigmoid)) != ("Tanh", "Sigmoid"):
        raise ModelError(f"{label} has another module in place of its `tanh` or `sigmoid`")


def lower_cell(to: Lowered, tensors: Tensors, cell: nn.Module, prefix: str) -> None:
    check_cell(tensors.label, cell)
    units = cell.hidden_size
    to.connect(tensors.label, cell.input_size, units)
    keys = {
        "op": "cfc_gated",
        "units": units,
        "mode": cell.mode,
        "backbone_layers": cell.backbone_layers,
    }
    parameters: dict[str, Parameter] = {}
    width = cell.input_size + units
    for index, layer in enumerate(cell.backbone or ()):
        if kind(layer) == "Linear":
            ours, theirs = f"backbone{len(parameters) // 2}", f"{prefix}backbone.{index}"
            size = keys.setdefault("backbone_units", layer.out_features)
            parameters[f"{ours}_weight"] = tensors.whole(f"{theirs}.weight", size, width)
            parameters[f"{ours}_bias"] = tensors.whole(f"{theirs}.bias", size)
            width = size
        elif kind(layer) != "Dropout":
            keys["activation"] = activation_of(f"{tensors.label}'s {type(layer).__name__}", layer)
    heads = ["ff1"] if cell.mode == "pure" else ["ff1", "ff2", "time_a", "time_b"]
    for name, shape in (("weight", (units, width)), ("bias", (units,))):
        parts = [tensors.take(f"{prefix}{head}.{name}", *shape) for head in heads]
        parameters[f"heads_{name}"] = Parameter((len(heads), *shape), parts)
    for name in ("w_tau", "A") if cell.mode == "pure" else ():
        parameters[name] = Parameter((units,), [tensors.take(prefix + name, 1, units)])
    if cell.sparsity_mask is not None:
        keys["masked"] = True
        parameters["mask"] = tensors.whole(f"{prefix}sparsity_mask", units, width)
    to.add("cfc", keys, parameters)


def lower_cfc(to: Lowered, tensors: Tensors, module: nn.Module) -> None:
    if module.use_mixed:
        raise ModelError(f"{tensors.label} has mixed_memory, which is not supported")
    cell = module.rnn_cell
    if kind(cell) == "WiredCfCCell":
        for index in range(cell.num_layers):
            lower_cell(to, tensors, getattr(cell, f"layer_{index}"), f"rnn_cell.layer_{index}.")
    else:
        lower_cell(to, tensors, cell, "rnn_cell.")
    if module.proj_size is not None:
        lower_linear(to, tensors, module.fc, "fc.")
    elif kind(module.fc) != "Identity":
        raise ModelError(f"{tensors.label} has an `fc`, and no `proj_size`")


def lower(modules: Modules) -> Lowered:
    ways: dict[str, Callable[[Lowered, Tensors, Any], None]] = {
        "CfC": lower_cfc,
        "Linear": lower_linear,
        "LayerNorm": lower_norm,
        "RMSNorm": lower_norm,
    }
    lowered = Lowered()
    for label, module in flatten(modules):
        if kind(module) in ways:
            tensors = Tensors(label, module)
            lowered.dtype = next((part.dtype for part in module.parameters()), lowered.dtype)
            ways[kind(module)](lowered, tensors, module)
            tensors.finish()
        else:
            lower_activation(lowered, label, module)
    if not lowered.inputs:
        raise ModelError("there is no module with weights to export")
    return lowered


def evaluate(modules: Modules, x: torch.Tensor, timespans: torch.Tensor | None) -> torch.Tensor:
    """Runs the modules themselves over one sequence, without dropout."""
    for _, module in flatten(modules):
        modes = {part: part.training for part in module.modules()}
        like = next(module.parameters(), x)
        x = x.to(like)
        module.eval()
        try:
            x = _evaluate_cfc(module, x, timespans) if kind(module) == "CfC" else module(x.clone())
        finally:
            for part, training in modes.items():
                part.training = training
    return x.detach().cpu().float()


def _evaluate_cfc(
    module: nn.Module, x: torch.Tensor, timespans: torch.Tensor | None
) -> torch.Tensor:
    """Step by step, since it may return only its last output."""
    state = x.new_zeros(module.state_size)
    outputs = []
    for tick in range(len(x)):
        span = None if timespans is None else timespans[tick : tick + 1].to(x)
        y, state = module(x[tick : tick + 1], state, span)
        outputs.append(y.flatten())
    return torch.stack(outputs)
