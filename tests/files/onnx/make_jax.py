"""Writes jax_*.onnx with jax2onnx, from JAX functions and from Flax and Equinox modules.

Each function here returns a function, the shapes of its inputs, and the names of its outputs.
"""

import zlib

import equinox
import jax
import jax.numpy as jnp
import numpy as np
from flax import linen, nnx
from jax2onnx import onnx_function, to_onnx
from saving import is_wanted, save


def draw(*shape):
    return (0.5 * np.random.standard_normal(shape)).astype(np.float32)


def perturb(tree):
    """Moves every weight off its default, at which a mistake could hide."""
    return jax.tree.map(lambda x: x + 0.3 * draw(*x.shape) if equinox.is_array(x) else x, tree)


def bind(module, shapes, outputs=("actions",)):
    zeros = [jnp.zeros([1 if size == "B" else size for size in s]) for s in shapes.values()]
    weights = perturb(module.init(jax.random.key(0), *zeros))
    return lambda *inputs: module.apply(weights, *inputs), shapes, outputs


class Brax(linen.Module):
    """Brax's policy: running statistics, swish layers, and the mode of a squashed normal."""

    layer_norm: bool = False

    @linen.compact
    def __call__(self, obs):
        mean = self.param("mean", linen.initializers.zeros, 6)
        x = jnp.clip((obs - mean) / np.linspace(0.5, 1.5, 6, dtype=np.float32), -5, 5)
        for size in (9, 7):
            x = linen.swish(linen.Dense(size)(x))
            x = linen.LayerNorm()(x) if self.layer_norm else x
        return jnp.tanh(jnp.split(linen.Dense(6)(x), 2, axis=-1)[0])


class Lstm(linen.Module):
    @linen.compact
    def __call__(self, obs, h, c):
        (c, h), x = linen.OptimizedLSTMCell(4)((c, h), obs)
        return linen.Dense(3)(x), h, c


class Gru(linen.Module):
    """PureJaxRL: the state is cleared where an episode has ended."""

    @linen.compact
    def __call__(self, obs, done, h):
        h = jnp.where(done > 1, jnp.zeros_like(h), h)
        h, x = linen.GRUCell(4)(h, linen.relu(linen.Dense(4)(obs)))
        return linen.Dense(3)(x), h


class Conv(linen.Module):
    @linen.compact
    def __call__(self, history):
        x = linen.elu(linen.Conv(4, (3,), 2, "VALID")(history))
        x = linen.gelu(linen.Conv(3, (2,))(x))
        return linen.Dense(3)(x.reshape(x.shape[0], -1))


class Attention(linen.Module):
    @linen.compact
    def __call__(self, history):
        x = linen.Dense(4)(history)
        x = linen.RMSNorm()(x + linen.MultiHeadDotProductAttention(2)(x))
        return linen.Dense(3)(x.mean(1))


def plain():
    """No library, and no batch."""
    weights = [(draw(6, 7), draw(7)), (draw(7, 5), draw(5)), (draw(5, 3), draw(3))]

    def call(obs):
        x = obs / jnp.maximum(jnp.linalg.norm(obs), 1.0)
        for weight, bias in weights[:-1]:
            x = jnp.dot(x, weight) + bias
            x = jax.nn.elu((x - x.mean()) * jax.lax.rsqrt(x.var() + 1e-5))
        mean = x @ weights[-1][0] + weights[-1][1]
        return jnp.tanh(mean), jax.nn.softplus(mean) + 1e-3

    return call, {"obs": (6,)}, ["actions", "std"]


def stacked():
    """The history is state, and the joints are put in the robot's order."""
    weight, table = draw(12, 4), draw(5, 4)

    def call(obs, step, history):
        history = jnp.roll(history, 3).at[:3].set(obs)
        action = jnp.tanh(jnp.einsum("i,ij->j", history, weight))[np.array([2, 0, 3, 1])]
        row = jnp.clip((2 * step[0]).astype(jnp.int32), 0, 4)
        return action + jnp.asarray(table)[row], history

    return call, {"obs": (3,), "step": (1,), "history_in": (12,)}, ["actions", "history_out"]


@onnx_function
class Block(nnx.Module):
    def __init__(self, rngs):
        self.linear, self.norm = nnx.Linear(6, 6, rngs=rngs), nnx.LayerNorm(6, rngs=rngs)

    def __call__(self, x):
        return x + nnx.silu(self.norm(self.linear(x)))


def from_nnx(*layers):
    model = nnx.Sequential(*layers)
    nnx.update(model, perturb(nnx.state(model, nnx.Param)))
    return model, {"obs": ("B", 6)}, ["actions"]


def nnx_mlp():
    rngs = nnx.Rngs(0)
    norm = nnx.BatchNorm(7, use_running_average=True, rngs=rngs)
    first, second = nnx.Linear(6, 7, rngs=rngs), nnx.Linear(7, 3, rngs=rngs)
    return from_nnx(first, norm, nnx.gelu, second, nnx.softmax)


def functions():
    rngs = nnx.Rngs(0)
    return from_nnx(Block(rngs), Block(rngs), nnx.Linear(6, 3, rngs=rngs))


def equinox_gru():
    """ksim: Equinox layers, with no batch and with the carry as one array."""
    keys = jax.random.split(jax.random.key(0), 3)
    cells = [perturb(equinox.nn.GRUCell(4, 4, key=key)) for key in keys[:2]]
    head = perturb(equinox.nn.MLP(4, 3, 5, 1, key=keys[2]))

    def call(joints, gyro, carry):
        x, states = jnp.concatenate([joints, gyro]), []
        for index, cell in enumerate(cells):
            x = cell(x, carry[index])
            states.append(x)
        return head(x), jnp.stack(states)

    return call, {"joints": (2,), "gyro": (2,), "carry_in": (2, 4)}, ["actions", "carry_out"]


LSTM_SHAPES = {"obs": (1, 6), "h_in": (1, 4), "c_in": (1, 4)}
GRU_SHAPES = {"obs": (1, 6), "done": (1, 1), "h_in": (1, 4)}

# Each one's maker and opset.
GRAPHS = {
    "brax": (lambda: bind(Brax(), {"obs": (1, 6)}), 21),
    "brax_norm": (lambda: bind(Brax(layer_norm=True), {"obs": ("B", 6)}), 21),
    "lstm": (lambda: bind(Lstm(), LSTM_SHAPES, ["actions", "h_out", "c_out"]), 21),
    "gru": (lambda: bind(Gru(), GRU_SHAPES, ["actions", "h_out"]), 20),
    "conv": (lambda: bind(Conv(), {"history": (1, 8, 3)}), 21),
    "attention": (lambda: bind(Attention(), {"history": (1, 3, 3)}), 21),
    "plain": (plain, 18),
    "stacked": (stacked, 21),
    "nnx": (nnx_mlp, 21),
    "functions": (functions, 21),
    "equinox_gru": (equinox_gru, 19),
}


def export(function, shapes, outputs, opset):
    names = {"input_names": [*shapes], "output_names": [*outputs]}
    return to_onnx(function, [*shapes.values()], opset=opset, **names)


if __name__ == "__main__":
    for name, (make, opset) in GRAPHS.items():
        if is_wanted(f"jax_{name}"):
            np.random.seed(zlib.crc32(name.encode()))
            save(export(*make(), opset), f"jax_{name}")
