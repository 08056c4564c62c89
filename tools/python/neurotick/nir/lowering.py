"""Writes each node of a graph as nodes of a model, and their parameters."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Arrays
from .loops import delayed_edges, takes_a_step
from .names import Names
from .node import NEURONS, Node, Shape
from .shapes import window_of

Keys = dict[str, object]

_MODELS = {"CubaLI": "cuba_li", "CubaLIF": "cuba_lif"}


class Lowered:
    """The parts of a graph's model."""

    def __init__(self, nodes: Sequence[Node], dt: float, reset: str) -> None:
        self.dt = dt
        self.reset = reset
        self.names = Names(nodes)
        self.delayed = delayed_edges(nodes, dt)
        self.inputs: dict[str, int] = {}
        self.nodes: dict[str, Keys] = {}
        self.outputs: dict[str, str] = {}
        self.weights: Arrays = {}
        self.comments: dict[str, str] = {}
        self._previous: dict[Node, str] = {}
        self._signals: dict[Node, str] = {}
        at_once = {n: [s for s in n.sources if (s, n) not in self.delayed] for n in nodes}
        for node in TopologicalSorter(at_once).static_order():
            self._signals[node] = _LOWERINGS[node.kind](self, node, self._input_of(node))
            self._comment_on(node)
        for source, name in self._previous.items():
            self.nodes[name]["from"] = self._signals[source]

    def add(self, name: str, keys: Keys, **parameters: ArrayLike) -> str:
        self.nodes[name] = keys
        for parameter, values in parameters.items():
            self.weights[f"{name}.{parameter}"] = np.ascontiguousarray(values, np.float32)
        return name

    def part_name(self, node: Node, part: str) -> str:
        return self.names.new(f"{self.names[node]}_{part}")

    def _step_before(self, source: Node) -> str:
        if source not in self._previous:
            keys: Keys = {"op": "previous", "from": None, "size": math.prod(source.gives)}
            self._previous[source] = self.add(self.part_name(source, "before"), keys)
        return self._previous[source]

    def _input_of(self, node: Node) -> str:
        terms = [
            self._step_before(source) if (source, node) in self.delayed else self._signals[source]
            for source in node.sources
        ]
        if len(terms) > 1:
            return self.add(self.part_name(node, "sum"), {"op": "add", "from": terms})
        return terms[0] if terms else ""

    def _comment_on(self, node: Node) -> None:
        name = self.names[node]
        notes = [json.dumps(node.name)] if node.name != name else []
        notes += [node.kind] if "Pool" in node.kind else []
        notes += [" x ".join(map(str, node.gives))] if len(node.gives) > 1 else []
        if notes:
            self.comments[name] = ", ".join(notes)


def _input(model: Lowered, node: Node, x: str) -> str:
    if node.is_inner:
        return x
    model.inputs[model.names[node]] = math.prod(node.gives)
    return model.names[node]


def _output(model: Lowered, node: Node, x: str) -> str:
    if node.is_inner:
        return x
    if x in model.inputs:
        # A model needs a node, which a graph that only reshapes would not give it.
        x = model.add(model.part_name(node, "copy"), {"op": "concat", "from": x})
    model.outputs[model.names[node]] = x
    return x


def _neurons(model: Lowered, node: Node, x: str) -> str:
    parameters = {}
    for name in NEURONS[node.kind]:
        values = node.array(name, node.takes).ravel()
        if name.startswith("tau") and not np.float32(values.min()) > 0:
            raise node.error(f"has {values.min():g} in '{name}', which must be above 0")
        parameters["tau_mem" if name == "tau" else name] = values
    spikes = "v_threshold" in parameters
    keys: Keys = {"op": "spiking_layer" if spikes else "voltage_layer", "from": x}
    keys |= {"model": _MODELS.get(node.kind, node.kind.lower()), "dt": model.dt}
    if spikes:
        keys |= {"size": math.prod(node.takes), "reset": model.reset}
    return model.add(model.names[node], keys, **parameters)


def _add_layer(
    model: Lowered, name: str, keys: Keys, weight: ArrayLike, bias: ArrayLike | None
) -> str:
    if bias is None:
        return model.add(name, keys | {"bias": False}, weight=weight)
    return model.add(name, keys, weight=weight, bias=bias)


def _dense(model: Lowered, node: Node, x: str) -> str:
    weight = node.array("weight")
    units, inputs = weight.shape[-2:]
    rows = math.prod(node.takes[:-1])
    bias = node.array("bias", weight.shape[:-1]).ravel() if node.kind == "Affine" else None
    if weight.size == units * inputs:
        keys: Keys = {"op": "dense", "from": x, "units": units}
        keys |= {"positions": rows} if rows > 1 else {}
        return _add_layer(model, model.names[node], keys, weight.reshape(units, inputs), bias)
    # A stack of matrices is a convolution with a group for each, and one position.
    keys = {"op": "conv1d", "from": x, "channels": rows, "filters": rows * units}
    keys |= {"kernel": inputs, "groups": rows}
    return _add_layer(model, model.names[node], keys, weight.reshape(-1, 1, inputs), bias)


def _shortest(values: Shape) -> int | list[int]:
    return values[0] if len(set(values)) == 1 else list(values)


def _window_keys(node: Node, x: str, groups: int) -> Keys:
    window = window_of(node)
    keys: Keys = {"op": f"conv{len(window.kernel)}d", "from": x, "channels": node.takes[0]}
    keys |= {"height": node.takes[1]} if len(window.kernel) == 2 else {}
    keys |= {"filters": node.gives[0], "kernel": _shortest(window.kernel)}
    edges = sum(zip(window.before, window.after, strict=True), ())
    for name, values, default in (
        ("stride", window.stride, 1),
        ("dilation", window.dilation, 1),
        ("padding", window.before if window.before == window.after else edges, 0),
        ("groups", (groups,), 1),
    ):
        if _shortest(values) != default:
            keys[name] = _shortest(values)
    return keys


def _convolution(model: Lowered, node: Node, x: str) -> str:
    keys = _window_keys(node, x, node.integers("groups", 1)[0])
    bias = node.array("bias", node.gives[:1]) if node.has("bias") else None
    return _add_layer(model, model.names[node], keys, node.array("weight"), bias)


def _pool(model: Lowered, node: Node, x: str) -> str:
    channels, kernel = node.takes[0], window_of(node).kernel
    keys = _window_keys(node, x, channels)
    ones = np.ones((channels, 1, *kernel))
    if node.kind == "SumPool2d":
        return _add_layer(model, model.names[node], keys, ones, None)
    # Weights of a ninth would not add up to 1.
    sums = _add_layer(model, model.part_name(node, "windows"), keys, ones, None)
    return model.add(model.names[node], {"op": "scale", "from": sums, "spread": math.prod(kernel)})


def _constant(model: Lowered, node: Node, field: str) -> str:
    values = node.array(field, node.takes).ravel()
    keys: Keys = {"op": "constant", "size": values.size}
    return model.add(model.part_name(node, field), keys, value=values)


def _scale(model: Lowered, node: Node, x: str) -> str:
    operands = [x, _constant(model, node, "scale")]
    return model.add(model.names[node], {"op": "combine", "from": operands, "function": "mul"})


def _threshold(model: Lowered, node: Node, x: str) -> str:
    operands = [_constant(model, node, "threshold"), x]
    return model.add(model.names[node], {"op": "combine", "from": operands, "function": "less"})


def _delay(model: Lowered, node: Node, x: str) -> str:
    has_waited = takes_a_step(node, model.dt) and (node.sources[0], node) in model.delayed
    lags, choices = np.unique(node.delay_steps(model.dt) - has_waited, return_inverse=True)
    ticks = [f"{lag}ticks" for lag in lags]
    keys: Keys = {"op": "history", "from": x, "lags": ticks, "start": "zeros"}
    if len(lags) == 1:
        return model.add(model.names[node], keys)
    history = model.add(model.part_name(node, "lags"), keys)
    channels = (choices * choices.size + np.arange(choices.size)).tolist()
    return model.add(model.names[node], {"op": "gather", "from": history, "channels": channels})


# Each is given the name of the node's input, and returns that of its output.
_LOWERINGS: dict[str, Callable[[Lowered, Node, str], str]] = {
    **dict.fromkeys(NEURONS, _neurons),
    "Input": _input,
    "Output": _output,
    "Linear": _dense,
    "Affine": _dense,
    "Conv1d": _convolution,
    "Conv2d": _convolution,
    "SumPool2d": _pool,
    "AvgPool2d": _pool,
    "Flatten": lambda _model, _node, x: x,
    "Scale": _scale,
    "Threshold": _threshold,
    "Delay": _delay,
}
