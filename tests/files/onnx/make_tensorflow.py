"""Writes tf_*.onnx with tf2onnx, from Keras models and from TensorFlow functions.

Each function here returns a model or a function, and the shapes of its inputs.
"""

import zlib

import numpy as np
import tensorflow as tf
import tf2onnx
import tf_keras as keras
from saving import is_wanted, save
from tf_keras import layers


def mlp(x, *sizes, activation="elu"):
    for size in sizes[:-1]:
        x = layers.Dense(size, activation)(x)
    return layers.Dense(sizes[-1])(x)


def functional(body, outputs=("actions",), batch=1, **shapes):
    """The function of a Keras model, whose weights are moved off their defaults."""
    inputs = [keras.Input(shape, batch, name) for name, shape in shapes.items()]
    model = keras.Model(inputs, body(*inputs))
    for weight in model.weights:
        noise = 0.15 * np.random.standard_normal(weight.shape)
        weight.assign_add(abs(noise) if "variance" in weight.name else noise)

    def call(*values):
        results = tf.nest.flatten(model(values))
        return dict(zip(outputs, results, strict=True))

    return call, {name: (batch, *shape) for name, shape in shapes.items()}


def playground(layer_norm=False):
    """MuJoCo Playground: Brax's weights in Keras layers, and the mode of a squashed normal."""
    mean, spread = np.random.randn(6).astype("f"), np.random.rand(6).astype("f") + 0.5

    def body(obs):
        x = (obs - mean) / spread
        for index, size in enumerate((9, 7)):
            x = layers.Dense(size, tf.nn.swish, name=f"hidden_{index}")(x)
            x = layers.LayerNormalization()(x) if layer_norm else x
        return tf.tanh(tf.split(layers.Dense(6)(x), 2, -1)[0])

    return functional(body, ["continuous_actions"], obs=(6,))


def normalized():
    def body(obs):
        x = layers.Normalization(mean=np.random.randn(6), variance=np.random.rand(6) + 0.5)(obs)
        x = layers.ReLU(6)(layers.BatchNormalization()(layers.Dense(7)(x)))
        x = layers.LayerNormalization(epsilon=1e-6)(layers.Dense(5)(layers.Dropout(0.1)(x)))
        return layers.Dense(3)(layers.UnitNormalization()(x))

    return functional(body, batch=None, obs=(6,))


def lstm(**options):
    def body(obs, h, c):
        x, h, c = layers.LSTM(4, return_state=True, **options)(obs[:, None], [h, c])
        return mlp(x, 5, 3), h, c

    return functional(body, ["actions", "h_out", "c_out"], obs=(6,), h_in=(4,), c_in=(4,))


def gru(**options):
    def body(obs, h):
        x, h = layers.GRU(4, return_state=True, **options)(obs[:, None], h)
        return mlp(x, 5, 3), h

    return functional(body, ["actions", "h_out"], obs=(6,), h_in=(4,))


def cells():
    def body(obs, h, c, g):
        x, (h, c) = layers.LSTMCell(4)(obs, [h, c])
        x, (g,) = layers.GRUCell(3)(x, [g])
        return layers.Dense(3)(x), h, c, g

    outputs = ["actions", "h_out", "c_out", "g_out"]
    return functional(body, outputs, obs=(6,), h_in=(4,), c_in=(4,), g_in=(3,))


def sequence(*stack, batch=None):
    return functional(keras.Sequential([*stack, layers.Dense(3)]), batch=batch, history=(8, 3))


def lstm_sequence():
    return sequence(layers.LSTM(4, return_sequences=True), layers.LSTM(3))


def gru_sequence():
    return sequence(layers.Dense(4, "relu"), layers.GRU(4))


def both_ways():
    return sequence(layers.Bidirectional(layers.LSTM(3)), batch=1)


def conv():
    first, second = layers.Conv1D(4, 3, 2, activation="relu"), layers.Conv1D(3, 2, activation="elu")
    return sequence(first, second, layers.Flatten())


def conv_causal():
    return sequence(
        layers.Conv1D(4, 2, padding="causal", activation="relu"),
        layers.Conv1D(4, 2, padding="causal", dilation_rate=2),
        layers.BatchNormalization(),
        layers.Conv1D(3, 4, 2, padding="same", activation="tanh"),
        layers.GlobalAveragePooling1D(),
        batch=1,
    )


def conv_pooled():
    return sequence(
        layers.SeparableConv1D(4, 3, padding="same"),
        layers.MaxPooling1D(),
        layers.Conv1D(3, 1),
        layers.AveragePooling1D(),
        layers.GlobalMaxPooling1D(),
        batch=1,
    )


def attention():
    def body(history):
        x = layers.Dense(4)(history)
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 2)(x, x))
        return layers.Dense(3)(x[:, -1])

    return functional(body, history=(3, 3))


def activations():
    def body(obs):
        x = 3 * layers.Dense(3)(obs)
        names = ["selu", "softplus", "softsign", "hard_sigmoid", "mish", "softmax"]
        functions = [*map(keras.activations.get, names), layers.LeakyReLU(), layers.PReLU()]
        functions += [tf.nn.log_softmax, lambda x: tf.nn.gelu(x, approximate=True)]
        return layers.Dense(2)(tf.concat([function(x) for function in functions], -1))

    return functional(body, obs=(6,))


def agents():
    """TF-Agents and RLlib: a clipped observation, a greedy choice and a value."""

    def body(obs, goal):
        x = tf.clip_by_value(tf.concat([obs, tf.where(goal > 0, goal, 0.1 * goal)], 1), -1.5, 1.5)
        logits = mlp(x, 6, 4, activation="tanh")
        choice = tf.argmax(logits, 1)
        value = tf.reduce_sum(tf.one_hot(choice, 4) * logits, 1)
        return tf.gather(logits, [2, 0, 3], axis=1), choice, tf.stack([value, -value], 1)

    return functional(body, ["actions", "choice", "value"], None, obs=(4,), goal=(2,))


# Each one's maker and opset.
GRAPHS = {
    "playground": (playground, 11),
    "playground_norm": (lambda: playground(layer_norm=True), 11),
    "playground_norm_new": (lambda: playground(layer_norm=True), 18),
    "normalized": (normalized, 13),
    "normalized_old": (normalized, 9),
    "lstm": (lstm, 13),
    "lstm_unrolled": (lambda: lstm(unroll=True), 11),
    "lstm_sequence": (lstm_sequence, 15),
    "lstm_both_ways": (both_ways, 12),
    "gru": (gru, 17),
    "gru_unrolled": (lambda: gru(reset_after=False, unroll=True), 11),
    "gru_loop": (lambda: gru(reset_after=False), 11),
    "gru_sequence": (gru_sequence, 10),
    "cells": (cells, 14),
    "conv": (conv, 11),
    "conv_causal": (conv_causal, 15),
    "conv_pooled": (conv_pooled, 13),
    "attention": (attention, 16),
    "activations": (activations, 18),
    "agents": (agents, 13),
}


def export(function, shapes, opset):
    signature = [tf.TensorSpec(shape, name=name) for name, shape in shapes.items()]
    return tf2onnx.convert.from_function(tf.function(function), signature, opset)[0]


if __name__ == "__main__":
    for name, (make, opset) in GRAPHS.items():
        if is_wanted(f"tf_{name}"):
            keras.backend.clear_session()
            keras.utils.set_random_seed(zlib.crc32(name.encode()))
            save(export(*make(), opset), f"tf_{name}")
