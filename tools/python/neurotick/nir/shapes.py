"""Follows shapes along a graph's edges, and checks each node against what it is given."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from .node import ELEMENTWISE, Node, Shape

# How many axes the windows of each type have.
WINDOW_AXES = {"Conv1d": 1, "Conv2d": 2, "SumPool2d": 2, "AvgPool2d": 2}


@dataclass(frozen=True)
class Window:
    """Of a convolution or a pool. Each has a value for each axis."""

    kernel: Shape
    stride: Shape
    dilation: Shape
    before: Shape
    after: Shape


def _weight_shape(node: Node) -> Shape:
    shape: Shape = node.array("weight").shape
    axes = WINDOW_AXES.get(node.kind)
    if 0 in shape or (len(shape) != axes + 2 if axes else len(shape) < 2):
        needed = "[out, in / groups, kernel...]" if axes else "[out, in]"
        raise node.error(f"has 'weight' of shape {list(shape)}, where {needed} is needed")
    return shape


def window_of(node: Node) -> Window:
    axes = WINDOW_AXES[node.kind]
    is_pool = "Pool" in node.kind
    kernel = node.integers("kernel_size", axes) if is_pool else _weight_shape(node)[2:]
    stride = node.integers("stride", axes)
    dilation = (1,) * axes if is_pool else node.integers("dilation", axes)
    padding = node.fields.get("padding")
    if not isinstance(padding, str):
        before = after = node.integers("padding", axes, least=0)
    elif padding == "valid":
        before = after = (0,) * axes
    elif padding != "same":
        raise node.error(f"has the padding {padding!r}, which is neither 'same' nor 'valid'")
    elif max(stride) > 1:
        raise node.error(f"has the padding 'same', which needs a stride of 1, not {list(stride)}")
    else:
        totals = [apart * (taps - 1) for apart, taps in zip(dilation, kernel, strict=True)]
        before = tuple(total // 2 for total in totals)
        after = tuple(total - total // 2 for total in totals)
    return Window(kernel, stride, dilation, before, after)


def stated_input(node: Node) -> Shape | None:
    """The shape of a node's input by its own fields, if they tell."""
    if node.kind in ELEMENTWISE:
        arrays = [node.array(name) for name in ELEMENTWISE[node.kind]]
        return tuple(max(arrays, key=lambda values: (values.size, values.ndim)).shape)
    if node.kind in ("Linear", "Affine"):
        weight = _weight_shape(node)
        return (*weight[:-2], weight[-1])
    if node.has("input_shape"):
        channels = _weight_shape(node)[1] * node.integers("groups", 1)[0]
        return (channels, *node.integers("input_shape", WINDOW_AXES[node.kind]))
    name = "input_type" if node.kind == "Flatten" else "shape"
    return node.integers(name) if node.has(name) else None


def _misfit(node: Node, needed: object) -> Exception:
    source = f" from {node.sources[0].name!r}" if len(node.sources) == 1 else ""
    return node.error(f"takes the shape {needed}, and is given {list(node.takes)}{source}")


def _after_weights(node: Node) -> Shape:
    """One matrix applies to each row of the input. A stack of them has one for each row."""
    *stack, outputs, inputs = _weight_shape(node)
    if node.takes[-1:] != (inputs,) or (stack and list(node.takes[:-1]) != stack):
        raise _misfit(node, [*stack, inputs])
    return (*node.takes[:-1], outputs)


def _after_windows(node: Node) -> Shape:
    window = window_of(node)
    axes = "length" if len(window.kernel) == 1 else "height, width"
    if len(node.takes) != len(window.kernel) + 1:
        raise _misfit(node, f"[channels, {axes}]")
    filters = node.takes[0]
    if "Conv" in node.kind:
        filters, channels, *_ = _weight_shape(node)
        (groups,) = node.integers("groups", 1)
        if filters % groups:
            raise node.error(f"has {filters} filters, which its {groups} groups do not divide")
        if node.takes[0] != channels * groups:
            raise _misfit(node, f"[{channels * groups}, {axes}]")
    shape = [filters]
    for axis, length in enumerate(node.takes[1:]):
        padded = window.before[axis] + length + window.after[axis]
        span = window.dilation[axis] * (window.kernel[axis] - 1) + 1
        if span > padded:
            raise node.error(f"has a kernel that spans {span} values of a padded input of {padded}")
        shape.append((padded - span) // window.stride[axis] + 1)
    return tuple(shape)


def _flattened(node: Node) -> Shape:
    shape = node.takes
    stated = [node.integers(name, 1, least=None)[0] for name in ("start_dim", "end_dim")]
    start, end = (axis + len(shape) if axis < 0 else axis for axis in stated)
    if not 0 <= start <= min(end, len(shape) - 1):
        raise node.error(f"cannot flatten the axes {stated[0]} to {stated[1]} of {list(shape)}")
    return (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :])


def _output_shape(node: Node) -> Shape:
    if node.kind in ELEMENTWISE:
        for name in ELEMENTWISE[node.kind]:
            node.array(name, node.takes)
        return node.takes
    if node.kind in ("Linear", "Affine"):
        return _after_weights(node)
    stated = stated_input(node)
    if stated is not None and stated != node.takes:
        raise _misfit(node, list(stated))
    if node.kind in WINDOW_AXES:
        return _after_windows(node)
    return _flattened(node) if node.kind == "Flatten" else node.takes


def _spread(first: Node, shape: Shape, known: set[Node]) -> None:
    waiting = deque([(first, shape)])
    while waiting:
        node, shape = waiting.popleft()
        if node in known:
            continue
        known.add(node)
        node.takes = shape
        node.gives = _output_shape(node)
        waiting.extend((target, node.gives) for target in node.targets)


def find_shapes(nodes: Sequence[Node]) -> None:
    """Sets each node's `takes` and `gives`."""
    known: set[Node] = set()
    # The Inputs come first. What they do not reach is a loop that runs by itself.
    for node in sorted(nodes, key=lambda node: (bool(node.sources), node.kind in ELEMENTWISE)):
        shape = None if node in known else stated_input(node)
        if shape is not None:
            _spread(node, shape, known)
        elif not node.sources:
            raise node.error("has no 'shape'")
    for node in nodes:
        if node not in known:
            raise node.error("is reached by no Input, so its shape is not known")
        for source in node.sources:
            if source in known and source.gives != node.takes:
                raise node.error(
                    f"adds up the shapes {list(node.takes)} and, from {source.name!r}, "
                    f"{list(source.gives)}"
                )
