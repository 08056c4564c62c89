"""A node of a NIR graph, and checked access to its fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ModelError

Shape = tuple[int, ...]

_LEAK = ("r", "tau", "v_leak")
_CURRENT = ("r", "tau_mem", "v_leak", "tau_syn", "w_in")
_FIRING = ("v_threshold", "v_reset")
_CONVOLUTION = ("weight", "bias", "stride", "padding", "dilation", "groups", "input_shape")
_POOL = ("kernel_size", "stride", "padding")

# Each type that can be run, with its fields.
NEURONS = {
    "I": ("r",),
    "LI": _LEAK,
    "CubaLI": _CURRENT,
    "IF": ("r", *_FIRING),
    "LIF": (*_LEAK, *_FIRING),
    "CubaLIF": (*_CURRENT, *_FIRING),
}
ELEMENTWISE = {**NEURONS, "Scale": ("scale",), "Threshold": ("threshold",), "Delay": ("delay",)}
WEIGHTED = {
    "Linear": ("weight",),
    "Affine": ("weight", "bias"),
    "Conv1d": _CONVOLUTION,
    "Conv2d": _CONVOLUTION,
}
FIELDS: dict[str, tuple[str, ...]] = {
    **ELEMENTWISE,
    **WEIGHTED,
    "SumPool2d": _POOL,
    "AvgPool2d": _POOL,
    "Flatten": ("start_dim", "end_dim", "input_type"),
    "Input": ("shape",),
    "Output": ("shape",),
}

# What the `nir` package takes for a field that a file lacks.
_DEFAULTS = {"v_reset": 0, "w_in": 1, "start_dim": 1, "end_dim": -1}
_LARGEST = float(np.finfo(np.float32).max)
# A delay that was stored as an f32 is off by far less than this share.
_ROUNDING = 1e-6
_MAX_STEPS = 2**24


@dataclass(eq=False)
class Node:
    name: str
    """With those of the graphs that it is nested in before it, and dots between."""
    kind: str
    fields: Mapping[str, Any]
    is_inner: bool = False
    """An Input or Output that the host does not see, and which only passes its input on."""
    sources: list[Node] = field(default_factory=list, repr=False)
    targets: list[Node] = field(default_factory=list, repr=False)
    takes: Shape = ()
    gives: Shape = ()

    def __str__(self) -> str:
        return f"node {self.name!r} ({self.kind})"

    def error(self, cause: str) -> ModelError:
        return ModelError(f"{self} {cause}")

    def feed(self, target: Node) -> None:
        self.targets.append(target)
        target.sources.append(self)

    def has(self, name: str) -> bool:
        return self.fields.get(name) is not None

    def array(self, name: str, shape: Shape | None = None) -> NDArray[np.float64]:
        """A field whose values fit in an f32, broadcast to `shape` if that is given."""
        if not self.has(name) and name not in _DEFAULTS:
            raise self.error(f"has no '{name}'")
        values = np.asarray(self.fields[name] if self.has(name) else _DEFAULTS[name])
        if values.dtype.kind not in "biuf":
            raise self.error(f"has a '{name}' that is not real numbers")
        values = values.astype(np.float64)
        if name.endswith("threshold"):
            # Exporters write infinity for a neuron that must never spike.
            values = values.clip(-_LARGEST, _LARGEST)
        if not (abs(values) <= _LARGEST).all():
            raise self.error(f"has a value in '{name}' that is not finite as an f32")
        try:
            return np.asarray(values) if shape is None else np.broadcast_to(values, shape)
        except ValueError:
            raise self.error(
                f"has '{name}' of shape {list(values.shape)}, where {list(shape or ())} is needed"
            ) from None

    def integers(self, name: str, count: int | None = None, least: int | None = 1) -> Shape:
        """A field of whole numbers. A lone one stands for all `count` of them."""
        values = self.array(name, None if count is None else (count,)).ravel()
        if (values % 1).any() or (least is not None and (values < least).any()):
            bound = "" if least is None else f" from {least} up"
            raise self.error(f"has {values.tolist()} as '{name}', which needs whole numbers{bound}")
        return tuple(map(int, values))

    def delay_steps(self, dt: float) -> NDArray[np.int64]:
        """For each channel of a Delay."""
        delays = self.array("delay", self.takes).ravel()
        steps = np.rint(delays / dt)
        wrong = abs(delays / dt - steps) > _ROUNDING * np.maximum(steps, 1)
        for delay in delays[wrong | (steps < 0) | (steps > _MAX_STEPS)]:
            raise self.error(
                f"has a delay of {delay:g}, which is {delay / dt:.7g} steps of dt = {dt:g}; "
                "it must be a whole number of steps, from 0 to 2^24"
            )
        return np.asarray(steps, np.int64)
