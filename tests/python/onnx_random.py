"""Draws small ONNX graphs. A step adds one kind of op behind a value, and returns its result."""

import math
import zlib

from onnx_graphs import BFLOAT16, FLOAT, Graph, helper, np, onnx, open_session, zeros_for

INT64 = onnx.TensorProto.INT64
FAR = 2**63 - 1
NAME_FORMS = ("/actor/{}/Gemm_output_0", "{}", "onnx::Add_{}", "a b:{}", "('next', '{}')")


class RandomGraph(Graph):
    def __init__(self, seed):
        super().__init__(9 + seed % 16, seed)
        self.name_form = self.pick(*NAME_FORMS, "x" * 40 + "{}")

    def new_name(self):
        self.count += 1
        return self.name_form.format(self.count)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def sometimes(self, share=0.5):
        return bool(self.random.random() < share)

    def some(self, **attributes):
        """Leaves some to their defaults."""
        return {name: value for name, value in attributes.items() if self.sometimes(0.6)}

    def axes(self, rank, count=None):
        chosen = self.random.permutation(rank)[: count or self.between(1, rank)]
        return [self.spell_axis(int(axis), rank) for axis in chosen]

    def spell_axis(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.sometimes() else axis

    def shape(self, value):
        session = open_session(self.model(value))
        feed = {port.name: zeros_for(port) for port in session.get_inputs()}
        return list(session.run(None, feed)[0].shape)

    def new_input(self, shape, dtype=np.float32):
        declared = [self.pick(1, "batch", None) if size == 1 else size for size in shape]
        return self.input(self.new_name(), declared, dtype)

    def constant(self, values, name=None):
        """In any of the ways in which a file can hold it."""
        values, name = np.asarray(values), name or self.new_name()
        tensor = onnx.numpy_helper.from_array(values, name)
        if self.sometimes(0.3):
            tensor = helper.make_tensor(name, tensor.data_type, values.shape, values.ravel())
        if self.sometimes(0.7):
            self.weights.append(tensor)
            return name
        form = {"value": tensor}
        kind = {"float32": "float", "int64": "int"}.get(values.dtype.name)
        if kind and self.opset >= 12 and values.ndim < 2 and values.size and self.sometimes():
            form = {f"value_{kind}{'s' * values.ndim}": values.tolist()}
        return self.add("Constant", outputs=[name], **form)

    def stored(self, shape):
        types = [np.float16, np.float64] + [BFLOAT16] * (self.opset >= 13)
        return self.weight(shape, dtype=self.pick(*types) if self.sometimes(0.2) else np.float32)

    def operand(self, shape):
        return self.new_input(shape) if self.sometimes(0.3) else self.stored(shape)

    def moved(self, op, since, *inputs, outputs=1, attributes=None, **values):
        """Adds an op whose attributes `values` became inputs at an opset."""
        if self.opset >= since:
            inputs, values = (*inputs, *map(np.int64, values.values())), {}
        return self.add(op, *inputs, outputs=outputs, **values, **attributes or {})

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        return [self.pick(size, size, 1) for size in shape[self.between(0, len(shape)) :]]

    def widened(self, shape):
        """A shape that broadcasts with this one, and may make it larger."""
        sizes = [self.between(1, 3) if size == 1 else size for size in shape]
        return self.narrowed([2, *sizes] if len(shape) < 4 else sizes)

    def with_rank(self, x, rank):
        """Reshapes to a random shape of that rank."""
        shape = [1] * rank
        left = math.prod(self.shape(x))
        while left > 1:
            factor = next(k for k in range(2, left + 1) if left % k == 0)
            shape[self.between(0, rank - 1)] *= factor
            left //= factor
        return self.add("Reshape", x, shape), shape

    def positive(self, x):
        return self.add("Add", self.add("Abs", x), np.float32(0.5))


def activation(g, x, shape):
    choices = {name: {} for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")}
    choices |= {"Elu": g.some(alpha=0.6), "LeakyRelu": g.some(alpha=0.3)}
    choices |= {"Selu": g.some(alpha=1.2, gamma=0.8), "HardSigmoid": g.some(alpha=0.4, beta=0.3)}
    later = [(12, "Celu", g.some(alpha=1.7)), (14, "HardSwish", {}), (18, "Mish", {})]
    later += [(20, "Gelu", g.some(approximate="tanh"))]
    choices |= {name: attributes for since, name, attributes in later if g.opset >= since}
    op = g.pick(*choices, "PRelu")
    if op == "PRelu":
        return g.add(op, x, g.stored(g.narrowed(shape)))
    return g.add(op, x, **choices[op])


def function(g, x, shape):
    if g.sometimes(0.3):
        return g.add(g.pick("Sqrt", "Log", "Reciprocal"), g.positive(x))
    if g.sometimes(0.2):
        return g.add("Exp", g.add("Tanh", x))
    return g.add(g.pick("Abs", "Neg", "Sin", "Cos", "Erf", "Atan", "Identity"), x)


def arithmetic(g, x, shape):
    op = g.pick("Add", "Sub", "Mul", "Div", "Min", "Max", "Pow", "Sum", "Mean")
    if op == "Pow" and g.sometimes():
        return g.add(op, x, g.pick(np.float32, np.int64 if g.opset >= 12 else np.float32)(2))
    first, second = g.pick((x, x), *[(x, g.operand(g.widened(shape)))] * 4)[:: g.pick(1, -1)]
    if op == "Pow":
        return g.add(op, g.positive(first), g.add("Tanh", second))
    if op == "Div":
        return g.add(op, first, g.positive(second))
    more = [g.operand(g.narrowed(shape))] * (op in ("Min", "Max", "Sum", "Mean") and g.sometimes())
    return g.add(op, first, second, *more)


def clip(g, x, shape):
    bounds = g.some(min=-0.4, max=0.7)
    if g.opset < 11:
        return g.add("Clip", x, **bounds)
    return g.add("Clip", x, *(np.float32(bounds[k]) if k in bounds else "" for k in ("min", "max")))


def where(g, x, shape):
    """It compares new inputs, since rounding could tip a comparison of results."""

    def condition():
        if g.sometimes(0.2):
            return g.new_input(g.narrowed(shape), bool)
        if g.sometimes(0.2):
            return g.add("Equal", g.new_input(g.narrowed(shape), np.int64), np.int64(1))
        ops = ["Less", "Greater"] + ["LessOrEqual", "GreaterOrEqual"] * (g.opset >= 12)
        return g.add(g.pick(*ops), g.new_input(g.narrowed(shape)), g.operand(g.narrowed(shape)))

    mask = g.add("Not", condition()) if g.sometimes() else condition()
    if g.sometimes():
        mask = g.add(g.pick("And", "Or", "Xor"), mask, condition())
    if g.sometimes(0.3):
        return g.add("Mul", x, g.add("Cast", mask, to=FLOAT))
    return g.add("Where", mask, *[x, g.operand(g.widened(shape))][:: g.pick(1, -1)])


def rounding(g, x, shape):
    other = g.add("Mul", g.new_input(g.narrowed(shape)), np.float32(4))
    op = g.pick("Floor", "Ceil", "Sign", "Cast", "Round" if g.opset >= 11 else "Cast")
    if op != "Cast":
        return g.add("Add", x, g.add(op, other))
    whole = g.add("Cast", other, to=g.pick(INT64, onnx.TensorProto.BOOL))
    if g.sometimes():
        whole = g.add(g.pick("Div", "Mul", "Sub"), g.add("Cast", whole, to=INT64), np.int64(3))
    return g.add("Add", x, g.add("Cast", whole, to=FLOAT))


def reshape(g, x, shape):
    x, sizes = g.with_rank(x, g.between(1, 5))
    if g.sometimes():
        return g.add("Flatten", x, **g.some(axis=g.axes(len(sizes), 1)[0]))
    return g.add("Reshape", x, g.pick([0, -1], [-1], [1, -1, sizes[-1]], [-1, *sizes[1:]]))


def computed_shape(g, x, shape):
    """As an exporter spells `x.view(x.size(k), -1)` and `ones_like`."""
    sizes = g.add("Shape", x)
    if g.sometimes(0.3):
        value = onnx.numpy_helper.from_array(np.float32([0.75]))
        return g.add("Sub", g.add("ConstantOfShape", sizes, **g.some(value=value)), x)
    size = g.add("Gather", sizes, np.int64(g.axes(len(shape), 1)[0]))
    if g.sometimes(0.3):
        return g.add("Div", x, g.add("Sqrt", g.add("Cast", size, to=FLOAT)))
    size = g.moved("Unsqueeze", 13, size, axes=[0])
    return g.add("Reshape", x, g.add("Concat", *[size, [-1]][:: g.pick(1, -1)], axis=0))


def transpose(g, x, shape):
    return g.add("Transpose", x, **g.some(perm=g.random.permutation(len(shape)).tolist()))


def squeeze(g, x, shape):
    ones = [g.spell_axis(axis, len(shape)) for axis, size in enumerate(shape) if size == 1]
    if ones and g.sometimes():
        return g.moved("Squeeze", 13, x, axes=ones[: g.between(1, len(ones))])
    count = g.between(1, 2)
    return g.moved("Unsqueeze", 13, x, axes=g.axes(len(shape) + count, count))


def expand(g, x, shape):
    if g.sometimes():
        return g.add("Tile", x, [g.pick(1, 1, 2, 3) for _ in shape])
    return g.add("Expand", x, g.widened(shape) or [1])


def concat(g, x, shape):
    [axis] = g.axes(len(shape), 1)
    parts = [x] * g.between(1, 2)
    for _ in range(g.between(0, 3)):
        sizes = list(shape)
        sizes[axis] = g.between(1, 3)
        parts.insert(g.between(0, len(parts)), g.operand(sizes))
    return g.add("Concat", *parts, axis=axis)


def split(g, x, shape):
    [axis] = g.axes(len(shape), 1)
    size = shape[axis]
    if size == 1:
        return g.add("Identity", x)
    if g.opset >= 18 and g.sometimes():
        parts = g.add("Split", x, outputs=2, axis=axis, num_outputs=2)
    elif g.opset < 18 and size % 2 == 0 and g.sometimes():
        parts = g.add("Split", x, outputs=2, axis=axis)
    else:
        cut = g.between(1, size - 1)
        parts = g.moved(
            "Split", 13, x, outputs=2, attributes={"axis": axis}, split=[cut, size - cut]
        )
    return g.pick(*parts) if g.sometimes() else g.add("Concat", *parts[::-1], axis=axis)


def slices(g, x, shape):
    axes = g.axes(len(shape))
    starts, ends, steps = [], [], []
    for size in (shape[axis] for axis in axes):
        step = g.pick(1, 1, 2, 3, -1, -2) if g.opset >= 10 else 1
        start, last = sorted(g.between(0, size - 1) for _ in range(2))[:: 1 if step > 0 else -1]
        end = last + (1 if step > 0 else -1)
        beyond = g.pick(size, 99, FAR) if step > 0 else g.pick(-size - 1, -FAR)
        starts.append(g.pick(start, start - size, -99 if step > 0 else 99))
        ends.append(g.pick(end, end - size) if 0 <= end < size else beyond)
        steps.append(step)
    stepped = {"steps": steps} if set(steps) != {1} else {}
    return g.moved("Slice", 10, x, starts=starts, ends=ends, axes=axes, **stepped)


def gather(g, x, shape):
    [axis] = g.axes(len(shape), 1)
    low = -shape[axis] if g.opset >= 11 else 0
    indices = g.random.integers(low, shape[axis], g.pick((), (1,), (4,), (2, 2)))
    return g.add("Gather", x, np.asarray(indices, g.pick(np.int32, np.int64)), axis=axis)


def lookup(g, x, shape):
    """Indices that are only known at run time pick from a table."""
    indices = g.new_input(g.pick([], [1]), g.pick(np.int32, np.int64))
    if g.opset >= 11 and g.sometimes():
        indices = g.add("Sub", g.add("Cast", indices, to=INT64), np.int64(2))
    return g.add("Add", x, g.add("Gather", g.operand([3, *shape[-1:]]), indices))


def pad(g, x, shape):
    mode = g.pick("constant", "reflect", "edge", "wrap" if g.opset >= 19 else "constant")
    axes = g.axes(len(shape)) if g.opset >= 18 and g.sometimes() else None
    sizes = [shape[axis] for axis in axes] if axes else shape
    pads = [g.between(0, 2 if mode in ("constant", "edge") else min(2, n - 1)) for n in sizes * 2]
    if mode == "constant" and sizes[0] > 1 and g.sometimes(0.3):
        pads[0] = -1
    if g.opset < 11:
        return g.add("Pad", x, mode=mode, pads=pads, **g.some(value=0.25))
    return g.add("Pad", x, pads, g.pick("", np.float32(0.25)), *[axes] * bool(axes), mode=mode)


def reduction(g, x, shape):
    kind = g.pick(
        "Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp", "LogSum"
    )
    x = {"Prod": lambda: g.add("Tanh", x), "LogSum": lambda: g.positive(x)}.get(kind, lambda: x)()
    axes, attributes = g.some(axes=g.axes(len(shape))), g.some(keepdims=0)
    return g.moved(f"Reduce{kind}", 13 if kind == "Sum" else 18, x, attributes=attributes, **axes)


def softmax(g, x, shape):
    """Before opset 13 it takes in all the axes from `axis` on."""
    axis = {"axis": g.axes(len(shape), 1)[0]}
    return g.add(g.pick("Softmax", "LogSoftmax"), x, **g.some(**axis) if len(shape) > 1 else axis)


def layer_norm(g, x, shape):
    first = g.between(0, len(shape) - 1)
    sizes = shape[first:]
    if g.opset >= 17 and g.sometimes():
        weights = [g.stored(sizes) for _ in range(g.between(1, 2))]
        axis = g.spell_axis(first, len(shape))
        return g.add("LayerNormalization", x, *weights, axis=axis, epsilon=0.02)
    # Spelt out, and at times over other axes, which only looks like a layer norm.
    axes = g.axes(len(shape)) if g.sometimes(0.3) else list(range(first, len(shape)))
    centred = g.add("Sub", x, g.moved("ReduceMean", 18, x, axes=axes))
    squares = g.add("Pow", centred, np.float32(g.pick(2, 2, 2, 4)))
    variance = g.moved("ReduceMean", 18, squares, axes=axes if g.sometimes(0.8) else [0])
    x = g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, np.float32(0.02))))
    x = g.add("Add", g.add("Mul", x, g.stored(g.pick(sizes, g.narrowed(shape)))), g.stored(sizes))
    return g.add("Add", x, centred) if g.sometimes(0.3) else x


def batch_norm(g, x, shape):
    x, shape = g.with_rank(x, g.between(2, 4))
    scale, bias, mean, variance = (g.stored([shape[1]]) for _ in range(4))
    weights = scale, bias, mean, g.positive(variance)
    return g.add("BatchNormalization", x, *weights, **g.some(epsilon=0.1))


def gemm(g, x, shape):
    x, sizes = g.with_rank(x, 2)
    flags = g.some(transA=1, transB=1, alpha=0.7, beta=-1.5)
    order_a, order_b = (-1 if flag in flags else 1 for flag in ("transA", "transB"))
    if g.sometimes(0.8):
        (rows, inner), columns = sizes[::order_a], g.pick(1, 3, 8, 17)
        pair = x, g.operand([inner, columns][::order_b])
    else:
        rows, (inner, columns) = g.between(1, 3), sizes[::order_b]
        pair = g.operand([rows, inner][::order_a]), x
    has_bias = g.opset < 11 or g.sometimes(0.8)
    return g.add("Gemm", *pair, *[g.operand(g.narrowed([rows, columns]))] * has_bias, **flags)


def matmul(g, x, shape):
    stack = g.widened(shape[:-2]) if g.sometimes(0.3) else []
    if g.sometimes(0.7):
        sizes = g.pick([shape[-1]], *[[*stack, shape[-1], g.pick(1, 4, 9)]] * 3)
        return g.add("MatMul", x, g.operand(sizes))
    inner = shape[-2:][0]
    return g.add("MatMul", g.operand(g.pick([inner], [*stack, g.between(1, 4), inner])), x)


def layer(g, x, shape):
    """What an importer would join into one layer, though a value inside may have other readers."""
    values = [g.add("Div", g.add("Sub", x, g.stored(shape[-1:])), g.positive(g.stored(shape[-1:])))]
    values.append(g.add("MatMul", values[-1], g.stored([shape[-1], shape[-1]])))
    values.append(g.add("Add", *[values[-1], g.stored(g.narrowed(shape))][:: g.pick(1, -1)]))
    values.append(g.add("Sigmoid", values[-1]))
    x = g.add("Mul", *[values[-1], g.pick(values[-2], *values)][:: g.pick(1, -1)])
    return g.add("Add", x, g.pick(*values)) if g.sometimes() else x


def shared_weight(g, x, shape):
    weight = g.stored([shape[-1], 3])
    hidden = g.add("Tanh", g.add("MatMul", g.add("Mul", x, g.stored(shape[-1:])), weight))
    x = g.add("MatMul", hidden, g.add("Transpose", weight))
    return g.add("MatMul", x, weight) if g.sometimes() else x


def conv(g, x, shape):
    x, (_, channels, length) = g.with_rank(x, 3)
    groups = g.pick(1, *(k for k in range(1, channels + 1) if channels % k == 0))
    attributes = g.some(strides=[g.between(1, 3)])
    taps = g.between(1, 4)
    if g.sometimes(0.3):
        attributes["auto_pad"] = g.pick("SAME_UPPER", "SAME_LOWER", "VALID")
        taps = min(taps, length) if attributes["auto_pad"] == "VALID" else taps
    else:
        attributes |= g.some(dilations=[2], pads=[g.between(0, 3), g.between(0, 2)])
        padded = length + sum(attributes.get("pads", []))
        taps = min(taps, (padded - 1) // attributes.get("dilations", [1])[0] + 1)
    filters = groups * g.between(1, 3)
    weights = [g.stored([filters, channels // groups, taps]), g.stored([filters])]
    attributes |= g.some(kernel_shape=[taps])
    return g.add("Conv", x, *weights[: g.between(1, 2)], group=groups, **attributes)


def recurrence(g, x, shape, unusual=False):
    x, (steps, rows, width) = g.with_rank(x, 3)
    op, gates, states = g.pick(*[("LSTM", 4, 2), ("GRU", 3, 1)] * 2, ("RNN", 1, 1))
    direction = g.pick("forward", "forward", "reverse", "bidirectional")
    ways, units = 1 + (direction == "bidirectional"), g.pick(1, 3, 4, 9)
    attributes = {"hidden_size": units, "direction": direction}
    attributes |= g.some(linear_before_reset=1) if op == "GRU" else {}
    functions = ["Tanh"] if op == "RNN" else ["Sigmoid", "Tanh", "Tanh"][: states + 1]
    weights = [g.stored([ways, gates * units, size]) for size in (width, units)]
    rest = [g.stored([ways, 2 * gates * units]), np.full(rows, steps, np.int32)]
    rest += [g.operand([ways, rows, units]) for _ in range(states)]
    rest = [value if g.sometimes(0.7) else "" for value in rest]
    oddity = g.pick("clip", "functions", "lengths", "peepholes", "coupled") if unusual else None
    if oddity == "clip":
        attributes["clip"] = 0.5
    if oddity == "functions":
        functions[g.between(0, len(functions) - 1)] = "Softsign"
    if oddity == "lengths":
        rest[1] = g.random.integers(1, steps + 1, rows, np.int32)
    if oddity == "peepholes" and op == "LSTM":
        rest.append(g.stored([ways, 3 * units]))
    if oddity == "coupled" and op == "LSTM":
        attributes["input_forget"] = 1
    if oddity == "functions" or g.sometimes():
        attributes["activations"] = functions * ways
    return g.pick(*g.add(op, x, *weights, *rest, outputs=1 + states, **attributes))


def local_function(g, x, shape):
    """Two calls of one that calls another, and hands an attribute on to it."""
    opsets = [helper.make_opsetid("", g.opset), helper.make_opsetid("local", 1)]
    inner, outer = (f"{name}{len(g.functions)}" for name in ("Inner", "Outer"))
    leak = helper.make_node("LeakyRelu", ["x"], ["y"])
    leak.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    call = helper.make_node(inner, ["t"], ["y"], domain="local")
    call.attribute.add(name="slope", ref_attr_name="leak", type=onnx.AttributeProto.FLOAT)
    body = [helper.make_node("Sub", ["x", "w"], ["t"]), call]
    g.functions += [
        helper.make_function("local", inner, ["x"], ["y"], [leak], opsets, ["slope"]),
        helper.make_function("local", outer, ["x", "w"], ["y"], body, opsets, ["leak"]),
    ]
    for leak in (0.3, 0.6):
        x = g.add(outer, x, g.operand(g.narrowed(shape)), domain="local", **g.some(leak=leak))
    return x


def unusual_recurrence(g, x, shape):
    return recurrence(g, x, shape, unusual=True)


def pool(g, x, shape):
    x, (_, _, length) = g.with_rank(x, 3)
    if g.sometimes(0.2):
        return g.add(g.pick("GlobalAveragePool", "GlobalMaxPool"), x)
    op, taps = g.pick("MaxPool", "AveragePool"), g.between(1, min(3, length))
    attributes = g.some(strides=[2], pads=[g.between(0, taps - 1), g.between(0, taps - 1)])
    # Before opset 22, ONNX's shapes count a last window that starts beyond the values.
    if g.opset >= 22 or (g.opset >= 10 and taps > 1 and "pads" not in attributes):
        attributes |= g.some(ceil_mode=1)
    if g.sometimes(0.2):
        attributes = {"strides": [min(2, taps)], "auto_pad": g.pick("SAME_UPPER", "SAME_LOWER")}
    attributes |= g.some(count_include_pad=1) if op == "AveragePool" else {}
    return g.add(op, x, kernel_shape=[taps], **attributes)


def conv_2d(g, x, shape):
    x, (_, channels, height, width) = g.with_rank(x, 4)
    weight = g.stored([2, channels, g.between(1, min(2, height)), g.between(1, min(3, width))])
    pads = [g.pick(0, 0, 1) for _ in range(4)]
    return g.add("Conv", x, weight, **g.some(strides=[g.between(1, 2), 2], pads=pads))


def arg_extreme(g, x, shape):
    """Its inputs are small integers, so that they tie."""
    sizes = [*shape, 4]
    attributes = g.some(select_last_index=1) if g.opset >= 12 else {}
    scores = g.add("Cast", g.new_input(sizes, np.int32), to=FLOAT)
    index = g.add(g.pick("ArgMax", "ArgMin"), scores, axis=len(shape), keepdims=0, **attributes)
    return g.add("Add", x, g.add("Cast", index, to=FLOAT))


def running_sum(g, x, shape):
    if g.opset < 11:
        return g.add("Identity", x)
    axis = np.int64(g.axes(len(shape), 1)[0])
    return g.add("CumSum", x, axis, **g.some(exclusive=1, reverse=1))


def other_norms(g, x, shape):
    x, shape = g.with_rank(x, 3)
    if g.opset >= 23:
        axis = g.between(0, 2)
        return g.add("RMSNormalization", x, g.stored(shape[axis:]), axis=axis, epsilon=0.02)
    weights = g.stored([shape[1]]), g.stored([shape[1]])
    if g.opset >= 21:
        groups = g.pick(*(k for k in range(1, shape[1] + 1) if shape[1] % k == 0))
        return g.add("GroupNormalization", x, *weights, num_groups=groups, epsilon=0.02)
    if g.opset % 2:
        return g.add("InstanceNormalization", x, *weights, epsilon=0.02)
    return g.add("LpNormalization", g.positive(x), **g.some(axis=g.between(-1, 2), p=1))


def branch(g, x, shape):
    """As TorchScript spells a squeeze: the condition follows from a shape."""

    def body(op):
        node = helper.make_node(op, [x], [g.new_name()])
        return helper.make_graph([node], op, [], [onnx.ValueInfoProto(name=node.output[0])])

    is_one = g.add("Equal", g.add("Gather", g.add("Shape", x), [0]), [1])
    return g.add("If", is_one, then_branch=body("Tanh"), else_branch=body("Neg"))


def not_finite(g, x, shape):
    """`nan_to_num` of 1/0, 0/0 and -1/0."""
    numbers = (g.add("Cast", g.new_input(shape, np.int32), to=FLOAT) for _ in range(2))
    ratio = g.add("Div", g.add("Sub", next(numbers), np.float32(1)), next(numbers))
    if g.opset >= 10:
        is_infinite = g.add("IsInf", ratio, **g.some(detect_negative=0))
        ratio = g.add("Where", is_infinite, np.float32(0.5), ratio)
    return g.add("Where", g.add("IsNaN", ratio), x, g.add("Tanh", ratio))


def einsum(g, x, shape):
    if g.opset < 12:
        return matmul(g, x, shape)
    x, shape = g.with_rank(x, 3)
    sizes = dict(zip("abcde", [*shape, 2, 3], strict=True))
    second = g.random.permutation(list(sizes))[: g.between(1, 3)]
    result = g.random.permutation(sorted({*"abc", *second}))[: g.between(1, 3)]
    equation = f"abc,{''.join(second)}->{''.join(result)}"
    return g.add("Einsum", x, g.operand([sizes[letter] for letter in second]), equation=equation)


def indexed(g, x, shape):
    """Reads or writes at indices that are weights, or that come from an input."""
    if g.opset < 11:
        return gather(g, x, shape)

    def indices(size, sizes):
        if g.sometimes():
            return g.random.integers(-size, size, sizes)
        return g.add("Mod", g.add("Neg", g.new_input(sizes, np.int64)), np.int64(size))

    axis = g.between(0, len(shape) - 1)
    sizes = [1 if k == axis else size for k, size in enumerate(shape)]
    op = g.pick("GatherElements", "GatherND", "ScatterElements", "ScatterND")
    reduce = g.some(reduction=g.pick("add", "mul")) if g.opset >= 16 else {}
    if op == "GatherElements":
        return g.add(op, x, indices(shape[axis], sizes), axis=axis)
    if op == "GatherND":
        return g.add(op, x, indices(min(shape), [2, axis + 1]))
    if op == "ScatterElements":
        return g.add(op, x, indices(shape[axis], sizes), g.operand(sizes), axis=axis, **reduce)
    updates = g.operand([1, *shape[axis + 1 :]])
    return g.add(op, x, indices(min(shape), [1, axis + 1]), updates, **reduce)


def best(g, x, shape):
    """The greatest or least of small integers, which tie, pick from x."""
    if g.opset < 11:
        return gather(g, x, shape)
    [axis] = g.axes(len(shape), 1)
    scores = g.add("Cast", g.new_input(shape, np.int32), to=FLOAT)
    count = [g.between(1, shape[axis])]
    values, places = g.add("TopK", scores, count, axis=axis, outputs=2, **g.some(largest=0))
    return g.add("Add", values, g.add("GatherElements", x, places, axis=axis))


ELEMENTWISE = [activation, function, arithmetic, clip, where, rounding]
MOVES = [reshape, computed_shape, transpose, squeeze, expand, concat, split, slices, gather, pad]
LAYERS = [gemm, matmul, layer, shared_weight, conv, recurrence, layer_norm, batch_norm]
RARE_STEPS = [pool, conv_2d, arg_extreme, running_sum, other_norms, branch, not_finite, einsum]
RARE_STEPS += [indexed, best]
STEPS = [*ELEMENTWISE, *MOVES, *LAYERS, *RARE_STEPS, lookup, reduction, softmax, local_function]


def seeds_for(name, count):
    """Sixteen in a row have each opset from 9 to 24."""
    first = zlib.crc32(name.encode()) % 1000 * 1000
    return range(first, first + count)


def draw_model(seed, steps, count):
    """A chain of `count` of these steps. Its outputs are the last result, and some before it."""
    g = RandomGraph(seed)
    x = g.new_input([g.pick(1, 1, 2, 3, 4, 6) for _ in range(g.between(1, 3))])
    outputs = []
    for index in range(count):
        shape = g.shape(x)
        if math.prod(shape) > 300:
            break
        if not shape:
            x, shape = g.with_rank(x, 1)
        if index and g.sometimes(0.25):
            outputs.append(x)
        x = g.pick(*steps)(g, x, shape)
    return g.model(*dict.fromkeys([x, *outputs]))
