"""Builds ONNX graphs, runs them in ONNX Runtime, and writes the models that name them."""

import json
import re
import sys
from pathlib import Path

from scratch import ROOT

try:
    import numpy as np
    import onnx
    import onnxruntime
    from onnx import helper, numpy_helper
except ModuleNotFoundError as error:
    print(f"skipped: {error}; tests/requirements.txt has it")
    sys.exit(77)

CORPUS = ROOT / "tests/files/onnx"
# The files there that do not load, and the op that is why.
REFUSED = {"tf_gru_loop": "Loop"}

FLOAT = onnx.TensorProto.FLOAT
BFLOAT16 = helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)


def type_code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """A graph that is being built. A value is its name."""

    def __init__(self, opset=17, seed=0):
        self.opset, self.random = opset, np.random.default_rng(seed)
        self.inputs, self.weights, self.nodes, self.functions = [], [], [], []
        self.count = 0

    def new_name(self):
        self.count += 1
        return f"v{self.count}"

    def input(self, name, shape, dtype=np.float32):
        self.inputs.append(helper.make_tensor_value_info(name, type_code(dtype), shape))
        return name

    def constant(self, values, name=None):
        self.weights.append(numpy_helper.from_array(np.asarray(values), name or self.new_name()))
        return self.weights[-1].name

    def weight(self, shape, name=None, dtype=np.float32):
        """Random values, which are cast to f32 if they are stored in another type."""
        stored = self.constant(np.asarray(self.random.normal(0, 0.5, shape)).astype(dtype), name)
        return stored if dtype == np.float32 else self.add("Cast", stored, to=FLOAT)

    def add(self, op, *inputs, outputs=1, **attributes):
        """An input may be an array. `outputs` is their number or their names."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        if isinstance(outputs, int):
            outputs = [self.new_name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, names, outputs, **attributes))
        return outputs[0] if len(outputs) == 1 else outputs

    def linear(self, x, name, before, after, dtype=np.float32, outputs=1):
        weight = self.weight([after, before], f"{name}.weight", dtype)
        bias = self.weight([after], f"{name}.bias", dtype)
        return self.add("Gemm", x, weight, bias, transB=1, outputs=outputs)

    def model(self, *outputs):
        ports = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", self.inputs, ports, self.weights)
        domains = sorted({node.domain for node in self.nodes} - {""})
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in domains]
        model = helper.make_model(
            graph, opset_imports=opsets, functions=self.functions, ir_version=10
        )
        return onnx.shape_inference.infer_shapes(model)


def mlp(seed=0, dtype=np.float32, hidden=16):
    """A normaliser and two layers, from `obs` of 4 to `actions` of 2."""
    graph = Graph(seed=seed)
    x = graph.add("Sub", graph.input("obs", [1, 4]), graph.weight([1, 4], "mean"))
    x = graph.add("Div", x, graph.constant(np.float32([0.8, 1.1, 1.3, 0.9]), "std"))
    x = graph.add("Elu", graph.linear(x, "actor.0", 4, hidden, dtype))
    return graph.model(graph.linear(x, "actor.2", hidden, 2, dtype, ["actions"]))


def recurrent(op="LSTM", seed=0, **attributes):
    """From `obs` of 4 to `actions` of 2, with `h_in` and an LSTM's `c_in` as state."""
    graph = Graph(seed=seed)
    rows, states = (4 * 6, "hc") if op == "LSTM" else (3 * 6, "h")
    x = graph.add("Unsqueeze", graph.input("obs", [1, 4]), [0])
    shapes = {"rnn.W": [1, rows, 4], "rnn.R": [1, rows, 6], "rnn.B": [1, 2 * rows]}
    weights = [graph.weight(shape, name) for name, shape in shapes.items()]
    before = [graph.input(f"{state}_in", [1, 1, 6]) for state in states]
    after = [f"{state}_out" for state in states]
    graph.add(op, x, *weights, "", *before, outputs=["y", *after], hidden_size=6, **attributes)
    x = graph.add("Squeeze", "y", [0, 1])
    return graph.model(graph.linear(x, "head", 6, 2, outputs=["actions"]), *after)


def save(model, path="policy.onnx", data=None):
    """`data` names a file beside it for the weights."""
    copy = onnx.load_from_string(model.SerializeToString())
    onnx.save(copy, path, save_as_external_data=bool(data), location=data, size_threshold=0)
    return path


def ops_of(model):
    """Those of its graph, branches and functions, but for the calls of those functions."""
    nodes = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    for node in nodes:
        nodes += [inner for attribute in node.attribute for inner in attribute.g.node]
    return {node.op_type for node in nodes} - {function.name for function in model.functions}


def named_in(message, names):
    return {name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", message)}


def port_name(output):
    return re.sub(r"^(?=\d)", "_", re.sub(r"\W", "_", output, flags=re.ASCII))


def model_for(path, sizes, outputs, **keys):
    """Feeds the graph's inputs of these sizes from in0, in1..., and sends out0, out1..."""
    sources = {name: f"in{index}" for index, name in enumerate(sizes)}
    return {
        "version": 1,
        "period": "10ms",
        "inputs": {sources[name]: int(size) for name, size in sizes.items()},
        "nodes": {"policy": {"op": "onnx", "file": str(path), "from": sources} | keys},
        "outputs": {
            f"out{index}": {"from": f"policy.{port_name(name)}"}
            for index, name in enumerate(outputs)
        },
    }


def open_session(model):
    """Its optimiser is off, so that the answers are those of the graph as it is written."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def zeros_for(port):
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    code = onnx.TensorProto.DataType.Value(port.type.removeprefix("tensor(")[:-1].upper())
    return np.zeros(shape, helper.tensor_dtype_to_np_dtype(code))


class Reference:
    """A file in ONNX Runtime. X_in is state if there is an X_out, or if state.json pairs it.

    Inputs and outputs are named as in `model`, and have a row for each tick.
    """

    def __init__(self, path):
        self.path, self.session = Path(path), open_session(path)
        self.outputs = [port.name for port in self.session.get_outputs()]
        self.zeros = {port.name: zeros_for(port) for port in self.session.get_inputs()}
        pairs = {name: name.removesuffix("_in") + "_out" for name in self.zeros}
        if (listing := self.path.with_name("state.json")).exists():
            pairs |= json.loads(listing.read_text()).get(self.path.name, {})
        self.state = {name: output for name, output in pairs.items() if output in self.outputs}
        self.fed = [name for name in self.zeros if name not in self.state]

    def model(self, **keys):
        sizes = {name: self.zeros[name].size for name in self.fed}
        state = {"state": self.state} if self.state else {}
        return model_for(self.path, sizes, self.outputs, **state | keys)

    def draw(self, ticks, seed=0):
        random = np.random.default_rng(seed)

        def rows(name):
            zero = self.zeros[name]
            values = random.standard_normal((ticks, zero.size))
            if name == "time_step":
                return np.arange(ticks)[:, None]
            if zero.dtype == bool:
                return values > 0.5
            return values if zero.dtype.kind == "f" else random.integers(0, 3, values.shape)

        return {f"in{index}": rows(name).astype("f") for index, name in enumerate(self.fed)}

    def run(self, inputs):
        """Starts from a state of zeros."""
        feed, ticks = dict(self.zeros), []
        for rows in zip(*inputs.values(), strict=True):
            for name, row in zip(self.fed, rows, strict=True):
                feed[name] = row.reshape(feed[name].shape).astype(feed[name].dtype)
            ticks.append(dict(zip(self.outputs, self.session.run(None, feed), strict=True)))
            feed |= {name: ticks[-1][output] for name, output in self.state.items()}
        return {
            f"out{index}": np.array([tick[name].ravel() for tick in ticks], float)
            for index, name in enumerate(self.outputs)
        }


def assert_agree(ours, theirs, tolerance=1e-4):
    """Each output is within a share of its largest value, or of 0.1 if that is more."""
    for name, expected in theirs.items():
        bound = tolerance * max(0.1, np.abs(expected).max())
        assert ours[name].shape == expected.shape, (name, ours[name].shape, expected.shape)
        np.testing.assert_allclose(ours[name], expected, 0, bound, False, name)
