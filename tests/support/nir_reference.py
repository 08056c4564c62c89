"""NIR's rules in f64, written for plainness, and random graphs to hold the importer against."""

import itertools

import nir
import numpy as np


def windows(x, kernel, stride, dilation, padding):
    """Yields each tap, and what it reads of x at every position."""
    axes = x.ndim - 1
    kernel, stride, dilation = (np.broadcast_to(v, axes) for v in (kernel, stride, dilation))
    reach = dilation * (kernel - 1)
    if isinstance(padding, str):
        pads = [(r // 2, r - r // 2) if padding == "same" else (0, 0) for r in reach]
    else:
        pads = [(p, p) for p in np.broadcast_to(padding, axes)]
    x = np.pad(x, [(0, 0), *pads])
    for tap in itertools.product(*map(range, kernel)):
        starts = dilation * tap
        ends = x.shape[1:] - reach + starts
        yield tap, x[(slice(None), *map(slice, starts, ends, stride))]


def convolve(node, x):
    filters, channels, *kernel = node.weight.shape
    groups = np.arange(filters) // (filters // node.groups)
    y = 0
    for tap, read in windows(x, kernel, node.stride, node.dilation, node.padding):
        own = read.reshape(node.groups, channels, *read.shape[1:])[groups]
        y = y + np.einsum("fc,fc...->f...", node.weight[(..., *tap)], own)
    return (y.T + node.bias).T


def pool(node, x):
    read = [read for _, read in windows(x, node.kernel_size, node.stride, 1, node.padding)]
    return np.sum(read, 0) if isinstance(node, nir.SumPool2d) else np.mean(read, 0)


class Reference:
    """Runs `steps`, a list of (name, node, sources) in running order. A source that comes later in
    the list gives its value of the step before, and so does a Delay's, as part of that delay."""

    def __init__(self, steps, shapes, dt, subtracts=False):
        self.steps, self.dt, self.subtracts = steps, dt, subtracts
        self.values = {name: np.zeros(shape) for name, shape in shapes.items()}
        self.v, self.i, self.pasts = {}, {}, {}
        self.margin = np.inf
        """The nearest that anything has come to its threshold, without being equal."""

    def above(self, value, threshold):
        self.margin = min(self.margin, np.abs(value - threshold).min())
        return value > threshold

    def neuron(self, name, node, x):
        v = self.v.get(name, np.zeros(x.shape))
        if hasattr(node, "tau_syn"):
            i = self.i.get(name, 0)
            x = self.i[name] = i + self.dt / node.tau_syn * (node.w_in * x - i)
        if hasattr(node, "v_leak"):
            tau = node.tau if hasattr(node, "tau") else node.tau_mem
            v = v + self.dt / tau * (node.v_leak - v + node.r * x)
        else:
            v = v + self.dt * node.r * x
        self.v[name] = v
        if not hasattr(node, "v_threshold"):
            return v
        fired = self.above(v, node.v_threshold)
        self.v[name] = np.where(fired, v - node.v_threshold if self.subtracts else node.v_reset, v)
        return fired * 1.0

    def delay(self, name, node, x, has_waited):
        past = self.pasts.setdefault(name, [])
        past.append(x)
        lags = np.broadcast_to(np.rint(node.delay / self.dt).astype(int) - has_waited, x.shape)
        y = np.zeros(x.shape)
        for at in np.ndindex(x.shape):
            y[at] = past[-1 - lags[at]][at] if lags[at] < len(past) else 0
        return y

    def apply(self, name, node, x, has_waited=False):
        match node:
            case nir.Linear() | nir.Affine():
                return np.einsum("...oi,...i->...o", node.weight, x) + getattr(node, "bias", 0)
            case nir.Conv1d() | nir.Conv2d():
                return convolve(node, x)
            case nir.SumPool2d() | nir.AvgPool2d():
                return pool(node, x)
            case nir.Flatten():
                return x.reshape(*x.shape[: node.start_dim], -1)
            case nir.Scale():
                return x * node.scale
            case nir.Threshold():
                return self.above(x, node.threshold) * 1.0
            case nir.Delay():
                return self.delay(name, node, x, has_waited)
            case nir.Input() | nir.Output():
                return x
        return self.neuron(name, node, x)

    def step(self, inputs):
        done = set()
        for name, node, sources in self.steps:
            x = sum(self.values[source] for source in sources) if sources else inputs[name]
            self.values[name] = self.apply(name, node, x, not done.issuperset(sources))
            done.add(name)
        return dict(self.values)


class RandomGraph:
    """Blocks of every type, with loops, skips and nested graphs. `steps` is the same network for
    `Reference`, in an order that follows from how it was built."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dt = self.pick(1e-4, 1e-3, 0.5, 1.0)
        self.steps, self.shapes = [], {}
        self.numbers = iter(self.random.permutation(1000))
        first = self.pick((7,), (40,), (3, 5), (4, 13), (2, 9, 8), (4, 7, 10))
        inputs = [self.add(nir.Input(np.array(first)), [], first) for _ in range(self.pick(1, 2))]
        self.nested = []
        last = inputs
        for _ in range(self.pick(2, 3, 4)):
            last = [self.block(last)]
            if self.pick(True, False):
                self.output(last)
        self.output(last)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def add(self, node, sources, shape=None):
        name = f"{self.pick('', 'n', 'n-')}{next(self.numbers)}"
        if shape is None:
            shape = (
                Reference([], {}, self.dt)
                .apply(name, node, np.zeros(self.shapes[sources[0]]))
                .shape
            )
        self.steps.append((name, node, list(sources)))
        self.shapes[name] = shape
        return name

    def output(self, sources):
        return self.add(nir.Output(np.array(self.shapes[sources[0]])), sources)

    def values(self, shape, low, high):
        """Of a type and a shape that are themselves random."""
        return self.random.uniform(low, high, shape).astype(self.pick(np.float32, np.float64))

    def broadcast(self, shape):
        return self.pick(
            shape, shape, shape, shape[-1:], (shape[0],) + (1,) * (len(shape) - 1), (1,)
        )

    def weights(self, *shape):
        return self.values(shape, -1.2, 2) / np.sqrt(shape[-1])

    def dense(self, shape, units):
        weight = self.weights(*self.pick((), shape[:-1]), units, shape[-1])
        bias = self.values(weight.shape[:-1], -0.2, 0.4)
        return self.pick(nir.Linear(weight), nir.Affine(weight, bias))

    def convolution(self, shape):
        channels, *lengths = shape
        axes = len(lengths)
        groups = self.pick(*(g for g in (1, 2, 3, channels) if channels % g == 0))
        filters = groups * self.pick(1, 2, 3)
        kernel, stride, dilation = (self.random.integers(1, top, axes) for top in (5, 3, 3))
        padding = self.pick("same", "valid", self.random.integers(0, 3, axes), 1)
        if (dilation * (kernel - 1) >= lengths).any():
            padding = "same"
        stride = 1 if isinstance(padding, str) and padding == "same" else stride
        weight = self.weights(filters, channels // groups, *kernel) / channels
        bias = self.values(filters, -0.2, 0.4)
        stated = self.pick(None, lengths[0] if axes == 1 else tuple(lengths))
        kind = nir.Conv1d if axes == 1 else nir.Conv2d
        return kind(stated, weight, stride, padding, dilation, groups, bias)

    def pooling(self, shape):
        kernel = np.minimum(self.random.integers(1, 4, 2), shape[1:])
        kind = self.pick(nir.SumPool2d, nir.AvgPool2d)
        return kind(kernel, self.random.integers(1, 3, 2), self.pick(0, 1) * (kernel // 2))

    def delay(self, shape, least):
        steps = self.random.integers(least, 4, self.broadcast(shape))
        return nir.Delay((steps * self.dt).astype(self.pick(np.float32, np.float64)))

    def layer(self, shape):
        choices = [
            lambda: self.dense(shape, self.pick(3, 8, 17)),
            lambda: nir.Scale(self.values(self.broadcast(shape), 0.5, 2)),
            lambda: self.delay(shape, 0),
        ]
        if len(shape) > 1:
            choices += [lambda: self.convolution(shape)] * 3
            choices += [lambda: nir.Flatten(np.array(shape), self.pick(0, 1))]
        if len(shape) > 2:
            choices += [lambda: self.pooling(shape)] * 3
        return self.pick(*choices)()

    def neurons(self, shape, must_spike):
        shape = self.broadcast(shape)
        tau, tau_syn = (self.values(shape, 1.5, 6) * self.dt for _ in range(2))
        r, w_in, threshold = (self.values(shape, 0.5, 2) for _ in range(3))
        leak, reset = (self.values(shape, -0.3, 0.3) for _ in range(2))
        spiking = (
            nir.IF(r / self.dt / 2, threshold, reset),
            nir.LIF(tau, 3 * r, leak, threshold, reset),
            nir.CubaLIF(tau_syn, tau, 3 * r, leak, threshold, reset, w_in),
        )
        others = (
            nir.I(r / self.dt / 20),
            nir.LI(tau, r, leak),
            nir.CubaLI(tau_syn, tau, r, leak, w_in),
            nir.Threshold(threshold / 4),
        )
        return self.pick(*spiking, *(() if must_spike else others))

    def close_loop(self, first, last):
        """Weights lead from `last` back to `first`. They run before `first`, on old spikes."""
        at = [name for name, *_ in self.steps].index(first)
        count = len(self.steps)
        if self.pick(True, False, False):
            last = self.add(self.delay(self.shapes[last], 1), [last])
        back = self.add(self.dense(self.shapes[last], self.shapes[first][-1]), [last])
        self.steps[at][2].append(back)
        self.steps[at:] = self.steps[count:] + self.steps[at:count]

    def block(self, sources):
        start = len(self.steps)
        is_nested = self.pick(True, False, False)
        if is_nested:
            sources = [self.add(nir.Input(np.array(self.shapes[sources[0]])), sources)]
        shape = self.shapes[sources[0]]
        fed = [self.add(self.layer(shape), sources)]
        fed += sources if self.shapes[fed[0]] == shape and self.pick(True, False) else []
        shape = self.shapes[fed[0]]
        layers = self.pick(0, 0, 1, 2)
        first = last = self.add(self.neurons(shape, layers > 0), fed)
        if layers == 2:
            between = self.add(self.dense(shape, 5), [first])
            last = self.add(self.neurons(self.shapes[between], True), [between])
        if layers:
            self.close_loop(first, last)
        if is_nested:
            last = self.output([last])
            self.nested.append([name for name, *_ in self.steps[start:]])
        return last

    def graph(self):
        """Returns it, and each node's name in a model."""
        nodes = {name: node for name, node, _ in self.steps}
        names = {name: name for name in nodes}
        edges = [(source, name) for name, _, sources in self.steps for source in sources]
        edges = [edges[k] for k in self.random.permutation(len(edges))]
        for number, members in enumerate(self.nested):
            inner = [edge for edge in edges if set(edge) <= set(members)]
            outer = f"sub{number}"
            nodes[outer] = nir.NIRGraph({m: nodes.pop(m) for m in members}, inner, {}, False)
            names |= {member: f"{outer}_{member}" for member in members}
            ends = {member: self.pick(outer, f"{outer}.{member}") for member in members}
            edges = [
                tuple(ends.get(end, end) for end in edge) for edge in edges if edge not in inner
            ]
        return nir.NIRGraph(nodes, edges, type_check=False), names
