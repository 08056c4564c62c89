"""Turns PyTorch modules into nodes, and says which of their tensors make each of ours."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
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
    "LeakyReLU": "leaky_relu",
    "SELU": "selu",
    "Softplus": "softplus",
    "Softsign": "softsign",
    "Mish": "mish",
    "Hardsigmoid": "hard_sigmoid",
    "Hardswish": "hard_swish",
}
# The only settings for which each of these is our function.
SETTINGS: dict[str, dict[str, float]] = {
    "ELU": {"alpha": 1},
    "Hardtanh": {"min_val": 0, "max_val": 1},
    "LeakyReLU": {"negative_slope": 0.01},
    "Softplus": {"beta": 1, "threshold": 20},
}
# Each one's op, and its number of gates.
RECURRENT = {"LSTM": ("lstm", 4), "LSTMCell": ("lstm", 4), "GRU": ("gru", 3), "GRUCell": ("gru", 3)}
SUPPORTED = (
    "ncps.torch.CfC, Linear, Conv1d, LayerNorm, RMSNorm, Flatten, Unflatten, Sequential, Dropout, "
    "Identity, " + ", ".join([*RECURRENT, *ACTIVATIONS])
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
    rows: int | None = None
    """Where a tick's `width` values are a matrix, its first axis."""
    last: str = "x"
    dtype: torch.dtype = torch.float32
    """That of the latest module with tensors."""

    def add(self, stem: str, keys: dict[str, object], parameters: dict[str, Parameter]) -> None:
        name = f"{stem}{sum(other.startswith(stem) for other in self.nodes)}"
        self.nodes[name] = {"op": keys["op"], "from": self.last} | keys
        self.parameters |= {f"{name}.{part}": value for part, value in parameters.items()}
        self.last = name

    def connect(self, label: str, inputs: int, outputs: int) -> None:
        """For a module that takes a vector."""
        if self.rows:
            raise ModelError(f"{label} takes a vector, and gets a matrix; put a Flatten before it")
        if self.width not in (0, inputs):
            raise ModelError(f"{label} takes {inputs} channels, and gets {self.width}")
        self.inputs = self.inputs or inputs
        self.width = outputs

    def connect_rows(self, label: str, inputs: int, outputs: int) -> dict[str, object]:
        """For a module that takes each row of a matrix alike. Returns the keys that say so."""
        if not self.rows:
            self.connect(label, inputs, outputs)
            return {}
        if self.width != self.rows * inputs:
            raise ModelError(f"{label} takes rows of {inputs}, and gets {self.width // self.rows}")
        self.width = self.rows * outputs
        return {"positions": self.rows}


def require(label: str, module: nn.Module, settings: Mapping[str, object]) -> None:
    for name, value in settings.items():
        if (given := getattr(module, name)) != value:
            raise ModelError(f"{label} has {name} {given!r}, and only {value!r} is supported")


def activation_of(label: str, module: nn.Module) -> str:
    if kind(module) == "GELU" and module.approximate == "tanh":
        return "gelu_tanh"
    require(label, module, SETTINGS.get(kind(module), {}))
    if kind(module) not in ACTIVATIONS:
        raise ModelError(
            f"{label} is not supported. These are, but not their subclasses: {SUPPORTED}"
        )
    return ACTIVATIONS[kind(module)]


def lower_activation(to: Lowered, label: str, module: nn.Module) -> None:
    function = activation_of(label, module)
    last = to.nodes.get(to.last, {})
    if last.get("op") in ("dense", "conv1d") and "activation" not in last:
        last["activation"] = function
    else:
        to.add("activation", {"op": "activation", "function": function}, {})


def lower_linear(to: Lowered, tensors: Tensors, module: nn.Linear, prefix: str = "") -> None:
    units = module.out_features
    positions = to.connect_rows(tensors.label, module.in_features, units)
    parameters = {"weight": tensors.whole(f"{prefix}weight", units, module.in_features)}
    keys: dict[str, object] = {"op": "dense", "units": units, **positions}
    if module.bias is None:
        keys["bias"] = False
    else:
        parameters["bias"] = tensors.whole(f"{prefix}bias", units)
    to.add("dense", keys, parameters)


def lower_norm(to: Lowered, tensors: Tensors, module: nn.Module) -> None:
    if len(module.normalized_shape) != 1:
        raise ModelError(f"{tensors.label} normalises over more than one axis")
    (width,) = module.normalized_shape
    positions = to.connect_rows(tensors.label, width, width)
    affine = module.elementwise_affine
    parameters = {"gain": tensors.whole("weight", width) if affine else Parameter((width,), [], 1)}
    centres = kind(module) == "LayerNorm"
    if centres:
        parameters["bias"] = (
            Parameter((width,), []) if module.bias is None else tensors.whole("bias", width)
        )
    epsilon = torch.finfo(to.dtype).eps if module.eps is None else module.eps
    op = "layer_norm" if centres else "rms_norm"
    to.add("norm", {"op": op, "epsilon": epsilon, **positions}, parameters)


def lower_unflatten(to: Lowered, tensors: Tensors, module: nn.Unflatten) -> None:
    if module.dim not in (1, -1) or len(module.unflattened_size) != 2:
        raise ModelError(f"{tensors.label} is supported only as Unflatten(1, (rows, columns))")
    rows, columns = module.unflattened_size
    if min(rows, columns) < 1:
        raise ModelError(f"{tensors.label} needs both of its sizes, and has {(rows, columns)}")
    to.connect(tensors.label, rows * columns, rows * columns)
    to.rows = rows


def lower_flatten(to: Lowered, tensors: Tensors, module: nn.Flatten) -> None:
    axes = 3 if to.rows else 2
    if module.start_dim not in (1, 1 - axes) or module.end_dim not in (-1, axes - 1):
        raise ModelError(f"{tensors.label} must flatten all axes but the first, which is the batch")
    to.rows = None


def padding_of(module: nn.Conv1d) -> list[int]:
    """The zeros before and after. PyTorch puts an odd one of `same` after."""
    if module.padding == "same":
        total = module.dilation[0] * (module.kernel_size[0] - 1)
        return [total // 2, total - total // 2]
    return [0, 0] if module.padding == "valid" else [module.padding[0]] * 2


def lower_conv(to: Lowered, tensors: Tensors, module: nn.Conv1d) -> None:
    label, channels, filters = tensors.label, module.in_channels, module.out_channels
    require(label, module, {"padding_mode": "zeros"})
    if not to.rows:
        raise ModelError(
            f"{label} needs to know its length; put Unflatten(1, ({channels}, LENGTH)) before it"
        )
    if to.rows != channels:
        raise ModelError(f"{label} takes {channels} channels, and gets {to.rows}")
    (kernel,), (stride,), (dilation,) = module.kernel_size, module.stride, module.dilation
    padding = padding_of(module)
    padded, span = to.width // channels + sum(padding), dilation * (kernel - 1) + 1
    if span > padded:
        raise ModelError(f"{label} spans {span} values, and gets {padded} with its padding")
    to.rows, to.width = filters, filters * ((padded - span) // stride + 1)
    keys = {"op": "conv1d", "channels": channels, "filters": filters, "kernel": kernel}
    keys |= {"stride": stride, "dilation": dilation, "padding": padding, "groups": module.groups}
    parameters = {"weight": tensors.whole("weight", filters, channels // module.groups, kernel)}
    if module.bias is None:
        keys["bias"] = False
    else:
        parameters["bias"] = tensors.whole("bias", filters)
    to.add("conv", keys, parameters)


def lower_recurrent(to: Lowered, tensors: Tensors, module: nn.Module) -> None:
    op, gates = RECURRENT[kind(module)]
    suffixes = [""]
    if not kind(module).endswith("Cell"):
        require(tensors.label, module, {"bidirectional": False, "proj_size": 0})
        suffixes = [f"_l{layer}" for layer in range(module.num_layers)]
    inputs, units = module.input_size, module.hidden_size
    to.connect(tensors.label, inputs, units)
    sums = gates * units
    for suffix in suffixes:
        parameters = {
            "w_in": tensors.whole(f"weight_ih{suffix}", sums, inputs),
            "w_rec": tensors.whole(f"weight_hh{suffix}", sums, units),
        }
        for ours, theirs in (("bias", f"bias_ih{suffix}"), ("bias_rec", f"bias_hh{suffix}")):
            parameters[ours] = (
                tensors.whole(theirs, sums) if module.bias else Parameter((sums,), [])
            )
        to.add(op, {"op": op, "units": units}, parameters)
        inputs = units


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
        "Conv1d": lower_conv,
        "Flatten": lower_flatten,
        "Unflatten": lower_unflatten,
        **dict.fromkeys(RECURRENT, lower_recurrent),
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
    if not lowered.parameters:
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
            x = _evaluate_module(module, x, timespans)
        finally:
            for part, training in modes.items():
                part.training = training
    return x.detach().cpu().float().flatten(1)


def _evaluate_module(
    module: nn.Module, x: torch.Tensor, timespans: torch.Tensor | None
) -> torch.Tensor:
    if kind(module) == "CfC":
        return _evaluate_cfc(module, x, timespans)
    if kind(module) in ("LSTMCell", "GRUCell"):
        return _evaluate_cell(module, x)
    return module(x)[0] if kind(module) in RECURRENT else module(x.clone())


def _evaluate_cell(cell: nn.Module, x: torch.Tensor) -> torch.Tensor:
    state = None
    outputs = []
    for row in x:
        state = cell(row, state)
        outputs.append(state[0] if kind(cell) == "LSTMCell" else state)
    return torch.stack(outputs)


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
