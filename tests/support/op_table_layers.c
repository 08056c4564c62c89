/* The equations of those layers, written for plainness and in f64. */
#include "tests/support/op_table_layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One row of weight x + bias. */
static double affine(const double *weight, const double *bias, size_t row, const double *x,
                     size_t inputs) {
    double sum = bias ? bias[row] : 0;
    for (size_t k = 0; k < inputs; ++k)
        sum += weight[row * inputs + k] * x[k];
    return sum;
}

static double sigmoid(double x) {
    return op_function("sigmoid", x);
}

/* `p` is w_in, bias, w_rec and bias_rec. */
static double from_input(const op_tick *t, size_t gate, size_t unit) {
    return affine(t->p[0], t->p[1], gate * t->units + unit, t->x, t->inputs);
}

static double from_state(const op_tick *t, size_t gate, size_t unit) {
    return affine(t->p[2], t->p[3], gate * t->units + unit, t->state, t->units);
}

/* `ports` is the letters of those that make the output. */
static size_t lstm(const op_tick *t, const void *ports, double *y) {
    double *c = t->state + t->units;
    for (size_t i = 0; i < t->units; ++i) {
        double sums[4];
        for (size_t gate = 0; gate < 4; ++gate)
            sums[gate] = from_input(t, gate, i) + from_state(t, gate, i);
        c[i] = sigmoid(sums[1]) * c[i] + sigmoid(sums[0]) * tanh(sums[2]);
        y[i] = sigmoid(sums[3]) * tanh(c[i]);
    }
    memcpy(t->state, y, t->units * sizeof *y);
    size_t size = 0;
    for (const char *port = ports; *port; ++port, size += t->units)
        memcpy(y + size, *port == 'h' ? t->state : c, t->units * sizeof *y);
    return size;
}

static size_t gru(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    for (size_t i = 0; i < t->units; ++i) {
        const double r = sigmoid(from_input(t, 0, i) + from_state(t, 0, i));
        const double z = sigmoid(from_input(t, 1, i) + from_state(t, 1, i));
        const double n = tanh(from_input(t, 2, i) + r * from_state(t, 2, i));
        y[i] = (1 - z) * n + z * t->state[i];
    }
    memcpy(t->state, y, t->units * sizeof *y);
    return t->units;
}

size_t op_convolve(const op_convolution *c, const double *x, const double *weight,
                   const double *bias, double *y) {
    const size_t padded = c->padding[0] + c->length + c->padding[1];
    const size_t channels = c->channels / c->groups;
    size_t size = 0;
    for (size_t filter = 0; filter < c->filters; ++filter) {
        const double *own = x + filter / (c->filters / c->groups) * channels * c->length;
        for (size_t start = 0; start + (c->kernel - 1) * c->dilation < padded; start += c->stride) {
            double sum = bias ? bias[filter] : 0;
            for (size_t k = 0; k < channels * c->kernel; ++k) {
                const size_t at = start + k % c->kernel * c->dilation;
                if (at >= c->padding[0] && at < c->padding[0] + c->length)
                    sum += weight[filter * channels * c->kernel + k] *
                           own[k / c->kernel * c->length + at - c->padding[0]];
            }
            y[size++] = op_function(c->activation, sum);
        }
    }
    return size;
}

static size_t last_start(const op_convolution *axis) {
    return axis->padding[0] + axis->length + axis->padding[1] - 1 -
           (axis->kernel - 1) * axis->dilation;
}

/* One filter on one channel, with its corner at `top` and `left` of the padded image. */
static double window_sum(const op_convolution axes[2], const double *image, const double *taps,
                         size_t top, size_t left) {
    double sum = 0;
    for (size_t k = 0; k < axes[0].kernel * axes[1].kernel; ++k) {
        const size_t line = top + k / axes[1].kernel * axes[0].dilation - axes[0].padding[0];
        const size_t column = left + k % axes[1].kernel * axes[1].dilation - axes[1].padding[0];
        if (line < axes[0].length && column < axes[1].length)
            sum += taps[k] * image[line * axes[1].length + column];
    }
    return sum;
}

size_t op_convolve_2d(const op_convolution *axes, const double *x, const double *weight,
                      const double *bias, double *y) {
    const size_t channels = axes->channels / axes->groups;
    const size_t area = axes[0].length * axes[1].length;
    const size_t taps = axes[0].kernel * axes[1].kernel;
    size_t size = 0;
    for (size_t filter = 0; filter < axes->filters; ++filter) {
        const double *own = x + filter / (axes->filters / axes->groups) * channels * area;
        for (size_t top = 0; top <= last_start(&axes[0]); top += axes[0].stride) {
            for (size_t left = 0; left <= last_start(&axes[1]); left += axes[1].stride) {
                double sum = bias ? bias[filter] : 0;
                for (size_t c = 0; c < channels; ++c)
                    sum += window_sum(axes, own + c * area, weight + (filter * channels + c) * taps,
                                      top, left);
                y[size++] = op_function(axes->activation, sum);
            }
        }
    }
    return size;
}

/* The output of the layer `wide`, whose tensors are the first two of `p`. The caller frees it. */
static double *widen(const op_tick *t, size_t size) {
    double *wide = calloc(size, sizeof *wide);
    for (size_t i = 0; wide && i < size; ++i)
        wide[i] = affine(t->p[0], t->p[1], i, t->x, t->inputs);
    return wide;
}

/* With no length, the convolution has `pre` as its one channel. Otherwise it reads `wide`. */
static size_t conv1d(const op_tick *t, const void *argument, double *y) {
    op_convolution c = *(const op_convolution *)argument;
    if (!c.length) {
        c.length = t->inputs;
        return op_convolve(&c, t->x, t->p[0], t->p[1], y);
    }
    double *x = widen(t, c.channels * c.length);
    const size_t size = x ? op_convolve(&c, x, t->p[2], t->p[3], y) : 0;
    free(x);
    return size;
}

static size_t conv2d(const op_tick *t, const void *argument, double *y) {
    const op_convolution *axes = argument;
    double *x = widen(t, axes->channels * axes[0].length * axes[1].length);
    const size_t size = x ? op_convolve_2d(axes, x, t->p[2], t->p[3], y) : 0;
    free(x);
    return size;
}

static size_t dense_at_positions(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    const size_t positions = 3;
    const size_t inputs = 5;
    double *x = widen(t, positions * inputs);
    for (size_t i = 0; x && i < positions * t->units; ++i)
        y[i] = tanh(affine(t->p[2], t->p[3], i % t->units, x + i / t->units * inputs, inputs));
    free(x);
    return positions * t->units;
}

/* It centres if it has a bias. */
static size_t norm_at_positions(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    const double *bias = t->p[3];
    const size_t width = t->units;
    for (size_t position = 0; position < 2; ++position, y += width) {
        double mean = 0;
        for (size_t i = 0; i < width; ++i) {
            y[i] = affine(t->p[0], t->p[1], position * width + i, t->x, t->inputs);
            mean += bias ? y[i] / (double)width : 0;
        }
        double variance = 0;
        for (size_t i = 0; i < width; ++i)
            variance += pow(y[i] - mean, 2) / (double)width;
        for (size_t i = 0; i < width; ++i)
            y[i] = t->p[2][i] * (y[i] - mean) / sqrt(variance + 0.1) + (bias ? bias[i] : 0);
    }
    return 2 * width;
}

#define CELL_OF(node) node ".w_in", node ".bias", node ".w_rec", node ".bias_rec"
#define LSTM_THEN(keys) "cell: {op: lstm, from: pre, units: UNITS}, it: {" keys "}"
#define WIDE(units, keys)                                                                          \
    "wide: {op: dense, from: pre, units: " #units "}, it: {" keys ", from: wide}"
#define WIDE_TENSORS "wide.weight", "wide.bias"

const op_row op_table_layers[] = {
    {"lstm", "it: {op: lstm, from: pre, units: UNITS}", lstm, "h", {CELL_OF("it")}},
    {"lstm's c", LSTM_THEN("op: scale, from: cell.c, by: 1"), lstm, "c", {CELL_OF("cell")}},
    {"lstm's c and h",
     LSTM_THEN("op: concat, from: [cell.c, cell.h]"),
     lstm,
     "ch",
     {CELL_OF("cell")}},
    {"gru", "it: {op: gru, from: pre, units: UNITS}", gru, NULL, {CELL_OF("it")}},
    {"conv1d of one channel",
     "it: {op: conv1d, from: pre, channels: 1, filters: 3, kernel: 3, padding: 1, bias: false}",
     conv1d,
     &(const op_convolution){1, 0, 3, 3, 1, 1, {1, 1}, 1, "linear"},
     {"it.weight"}},
    {"conv1d with a stride",
     WIDE(100, "op: conv1d, channels: 5, filters: 9, kernel: 4, stride: 3, activation: tanh"),
     conv1d,
     &(const op_convolution){5, 20, 9, 4, 3, 1, {0, 0}, 1, "tanh"},
     {WIDE_TENSORS, "it.weight", "it.bias"}},
    {"conv1d in groups",
     WIDE(66, "op: conv1d, channels: 6, filters: 15, kernel: 3, stride: 2, dilation: 3, padding: "
              "[5, 2], groups: 3, activation: silu"),
     conv1d,
     &(const op_convolution){6, 11, 15, 3, 2, 3, {5, 2}, 3, "silu"},
     {WIDE_TENSORS, "it.weight", "it.bias"}},
    {"conv2d",
     WIDE(80, "op: conv2d, channels: 4, height: 4, filters: 6, kernel: [2, 3], stride: [1, 2], "
              "dilation: [2, 1], padding: [1, 0, 2, 1], groups: 2, activation: tanh"),
     conv2d,
     (const op_convolution[]){{4, 4, 6, 2, 1, 2, {1, 0}, 2, "tanh"},
                              {4, 5, 6, 3, 2, 1, {2, 1}, 2, "tanh"}},
     {WIDE_TENSORS, "it.weight", "it.bias"}},
    {"dense at positions",
     WIDE(15, "op: dense, positions: 3, units: UNITS, activation: tanh"),
     dense_at_positions,
     NULL,
     {WIDE_TENSORS, "it.weight", "it.bias"}},
    {"layer_norm at positions",
     WIDE(TWICE, "op: layer_norm, positions: 2, epsilon: 0.1"),
     norm_at_positions,
     NULL,
     {WIDE_TENSORS, "it.gain", "it.bias"}},
    {"rms_norm at positions",
     WIDE(TWICE, "op: rms_norm, positions: 2, epsilon: 0.1"),
     norm_at_positions,
     NULL,
     {WIDE_TENSORS, "it.gain"}},
    {0},
};
