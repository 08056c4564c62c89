/* Each op's equations, written for plainness and in f64. */
#include "tests/support/op_table.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; ++i)
        sum += a[i] * b[i];
    return sum;
}

static size_t dense(const op_tick *t, const void *activation, double *y) {
    for (size_t i = 0; i < t->units; ++i)
        y[i] = op_function(activation, dot(t->p[0] + i * t->inputs, t->x, t->inputs) +
                                           (t->p[1] ? t->p[1][i] : 0));
    return t->units;
}

/* What rounding adds to a weight. A finite difference leaves this as it is, which is what passing
 * the gradient straight through means. */
static double rounding(double unmoved, float scale) {
    return scale != 0 ? roundf((float)unmoved * scale) / (double)scale - unmoved : 0;
}

typedef struct quantized {
    float scale;
    bool varies; /* it has variants, or a factorizer */
} quantized;

static size_t dense_in_variants(const op_tick *t, const void *argument, double *y) {
    const quantized *q = argument;
    const size_t variant = q->varies ? (size_t)t->pick : 0;
    for (size_t i = 0, row = variant * t->units; i < t->units; ++i, ++row) {
        y[i] = variant < 4 ? t->p[1][row] : 0;
        for (size_t k = 0, at = row * t->inputs; variant < 4 && k < t->inputs; ++k, ++at)
            y[i] += t->x[k] * (t->p[0][at] + rounding(t->unmoved[0][at], q->scale));
        y[i] = tanh(y[i]);
    }
    return t->units;
}

#define FACTORS 4

/* `p` is table, bias and shared. */
static double sparse_sum(const op_tick *t, const quantized *q, size_t view, size_t width,
                         size_t column) {
    double sum = t->p[1][column];
    for (const float *f = t->lists + view * OP_PLACES; f < t->lists + (view + 1) * OP_PLACES; ++f) {
        if (*f < 0 || *f >= OP_FEATURES)
            continue;
        const size_t own = (size_t)*f * width + column;
        const size_t shared = (size_t)*f % FACTORS * width + column;
        sum += t->p[0][own] + (q->varies ? t->p[2][shared] : 0) +
               rounding(t->unmoved[0][own] + (q->varies ? t->unmoved[2][shared] : 0), q->scale);
    }
    return sum;
}

static size_t sparse(const op_tick *t, const void *argument, double *y) {
    for (size_t i = 0; i < t->units; ++i)
        y[i] = sparse_sum(t, argument, 0, t->units, i);
    memcpy(y + t->units, t->x, t->inputs * sizeof *y);
    return t->units + t->inputs;
}

static size_t pairwise(const op_tick *t, const void *argument, double *y) {
    const size_t half = t->units;
    for (size_t i = 0; i < 2 * half; ++i)
        y[i] = op_function("crelu", sparse_sum(t, argument, i / half, 2 * half, i % half)) *
               op_function("crelu", sparse_sum(t, argument, i / half, 2 * half, half + i % half));
    memcpy(y + 2 * half, t->x, t->inputs * sizeof *y);
    return 2 * half + t->inputs;
}

/* `p` is w_in, bias, w_rec and tau. */
static void cell(double *const *p, const double *x, size_t inputs, size_t units, double dt,
                 double *h, double *y) {
    for (size_t i = 0; i < units; ++i) {
        double decay = exp(-dt / fmax(p[3][i], 1e-6));
        y[i] = h[i] * decay + (1 - decay) * tanh(dot(p[0] + i * inputs, x, inputs) + p[1][i] +
                                                 dot(p[2] + i * units, h, units));
    }
    memcpy(h, y, units * sizeof *h);
}

static size_t cfc(const op_tick *t, const void *varying_dt, double *y) {
    cell(t->p, t->x, t->inputs, t->units, varying_dt ? t->dt : 1e-3, t->state, y);
    return t->units;
}

static size_t stacked(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    cell(t->p, t->x, t->inputs, t->units, 1e-3, t->state, y);
    cell(t->p + 4, t->state, t->units, t->units, 1e-3, t->state + t->units, y);
    for (size_t i = 0; i < t->units; ++i)
        y[i] += t->state[i];
    return t->units;
}

typedef struct gated_cell {
    const char *mode;
    size_t layers; /* each BACKBONE wide, with silu */
    bool timed;
} gated_cell;

#define BACKBONE 9

static double gate(const gated_cell *c, const double *heads, size_t units, double span,
                   double w_tau, double level) {
    if (strcmp(c->mode, "pure") == 0)
        return level - level * heads[0] * exp(-span * (fabs(w_tau) + fabs(heads[0])));
    const double s = op_function("sigmoid", heads[2 * units] * span + heads[3 * units]);
    return tanh(heads[0]) * (strcmp(c->mode, "default") == 0 ? 1 - s : 1) + s * tanh(heads[units]);
}

/* `p` is each layer's weight and bias, the heads' last, and then w_tau and A. */
static size_t gated(const op_tick *t, const void *argument, double *y) {
    const gated_cell *c = argument;
    const bool pure = strcmp(c->mode, "pure") == 0;
    const size_t room = t->inputs + 4 * t->units + BACKBONE;
    double *z = calloc(2 * room, sizeof *z);
    if (!z)
        return 0;
    memcpy(z, t->x, t->inputs * sizeof *z);
    memcpy(z + t->inputs, t->state, t->units * sizeof *z);
    double *const *p = t->p;
    for (size_t layer = 0, inputs = t->inputs + t->units; layer <= c->layers; ++layer, p += 2) {
        const size_t outputs = layer < c->layers ? BACKBONE : t->units * (pure ? 1 : 4);
        for (size_t i = 0; i < outputs; ++i)
            z[room + i] = op_function(layer < c->layers ? "silu" : "linear",
                                      dot(p[0] + i * inputs, z, inputs) + p[1][i]);
        memcpy(z, z + room, outputs * sizeof *z);
        inputs = outputs;
    }
    for (size_t i = 0; i < t->units; ++i)
        y[i] = t->state[i] = gate(c, z + i, t->units, c->timed ? t->dt / 2e-3 : 1,
                                  pure ? p[0][i] : 0, pure ? p[1][i] : 0);
    free(z);
    return t->units;
}

static size_t lone_activation(const op_tick *t, const void *function, double *y) {
    for (size_t i = 0; i < t->inputs; ++i)
        y[i] = op_function(function, t->x[i]);
    return t->inputs;
}

/* Its other operand is a constant, `p[0]`, and it may have either first. */
typedef struct pairing {
    const char *function;
    bool constant_first;
} pairing;

static double paired(const pairing *p, double x, double constant) {
    return p->constant_first ? op_binary_function(p->function, constant, x)
                             : op_binary_function(p->function, x, constant);
}

static size_t broadcast_constant(const op_tick *t, const void *argument, double *y) {
    for (size_t i = 0; i < t->inputs; ++i)
        y[i] = paired(argument, t->x[i], t->p[0][0]);
    return t->inputs;
}

static size_t broadcast_channel(const op_tick *t, const void *argument, double *y) {
    for (size_t i = 0; i < t->units; ++i)
        y[i] = paired(argument, t->x[0], t->p[0][i]);
    return t->units;
}

static size_t with_own_cosine(const op_tick *t, const void *function, double *y) {
    for (size_t i = 0; i < t->inputs; ++i)
        y[i] = op_binary_function(function, t->x[i], cos(t->x[i]));
    return t->inputs;
}

static size_t with_itself(const op_tick *t, const void *function, double *y) {
    for (size_t i = 0; i < t->inputs; ++i)
        y[i] = op_binary_function(function, t->x[i], t->x[i]);
    return t->inputs;
}

/* Channels of (x, -2 x, x). */
static size_t gathered(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    static const size_t channels[] = {2, 0, 1, 0, 0, 2};
    for (size_t i = 0; i < 6; ++i)
        y[i] = t->x[channels[i] % t->inputs] * (channels[i] / t->inputs == 1 ? -2 : 1);
    return 6;
}

typedef struct reduction {
    const char *pair; /* a function of two operands */
    bool averages;
} reduction;

/* Its two positions are 1 + x / 32 and 1 - x / 16, whose products stay in range. */
static size_t reduced(const op_tick *t, const void *argument, double *y) {
    const reduction *r = argument;
    for (size_t position = 0; position < 2; ++position) {
        const double gain = position ? -0.0625 : 0.03125;
        y[position] = 1 + gain * t->x[0];
        for (size_t i = 1; i < t->inputs; ++i)
            y[position] = op_binary_function(r->pair, y[position], 1 + gain * t->x[i]);
        y[position] /= r->averages ? (double)t->inputs : 1;
    }
    return 2;
}

static size_t norm(const op_tick *t, const void *epsilon, double *y) {
    const double *bias = t->p[1];
    double mean = 0;
    for (size_t i = 0; bias && i < t->inputs; ++i)
        mean += t->x[i] / (double)t->inputs;
    double variance = 0;
    for (size_t i = 0; i < t->inputs; ++i)
        variance += pow(t->x[i] - mean, 2) / (double)t->inputs;
    for (size_t i = 0; i < t->inputs; ++i)
        y[i] = t->p[0][i] * (t->x[i] - mean) / sqrt(variance + strtod(epsilon, NULL)) +
               (bias ? bias[i] : 0);
    return t->inputs;
}

static size_t rls(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    for (size_t i = 0; i < t->units; ++i) {
        const double *weights = t->p[0] + i * (t->inputs + 1);
        y[i] = dot(weights, t->x, t->inputs) + weights[t->inputs];
    }
    return t->units;
}

static size_t history(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    static const size_t lags[] = {2, 0, 5};
    for (size_t k = 0; k < 3; ++k)
        memcpy(y + k * t->inputs, t->x - (lags[k] < t->age ? lags[k] : t->age) * t->inputs,
               t->inputs * sizeof *y);
    return 3 * t->inputs;
}

/* The terms are x and -2 x, the lags 2, 1 and 0, and zeros stand in before the start. */
static size_t history_of_terms(const op_tick *t, const void *by_term, double *y) {
    for (size_t k = 0; k < 6; ++k) {
        const size_t term = by_term ? k / 3 : k % 2;
        const size_t lag = 2 - (by_term ? k % 3 : k / 2);
        for (size_t i = 0; i < t->inputs; ++i)
            y[k * t->inputs + i] = lag > t->age ? 0 : (term ? -2 : 1) * (t->x - lag * t->inputs)[i];
    }
    return 6 * t->inputs;
}

/* The period is 1 ms. */
static size_t filtered(const op_tick *t, const void *op, double *y) {
    for (size_t i = 0; i < t->inputs; ++i) {
        const double *x = t->x - t->age * t->inputs + i;
        double smooth = *x;
        double sum = 0;
        for (size_t step = 0; step <= t->age; ++step) {
            smooth += -expm1(-1 / 3.0) * (x[step * t->inputs] - smooth);
            sum = fmin(fmax(sum + 0.25 * x[step * t->inputs], -0.5), 0.75);
        }
        const double slope = t->age ? 1000 * (t->x[i] - (t->x - t->inputs)[i]) : 0;
        y[i] = strcmp(op, "low_pass") == 0     ? smooth
               : strcmp(op, "integrator") == 0 ? sum
                                               : slope / 512;
    }
    return t->inputs;
}

#define FORMULA "k * pre - tanh(pre[0] + half) / (2 + pre^2) + where(pre < 9, sin(k), log(-1))"

static size_t formula(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    const double k = t->p[0][0];
    for (size_t i = 0; i < t->inputs; ++i)
        y[i] = k * t->x[i] - tanh(t->x[0] + 0.5) / (2 + t->x[i] * t->x[i]) + sin(k);
    return t->inputs;
}

/* Each member's two features are x[0] times its own constant, and the tanh of that. */
static size_t rls_bank(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    for (size_t i = 0; i < t->units; ++i) {
        const double first = t->x[0] * t->p[1][i];
        y[i] = dot(t->p[0] + 3 * i, (const double[]){first, tanh(first), 1}, 3);
    }
    return t->units;
}

/* Gain, offset and clip. */
static size_t affine(const op_tick *t, const void *argument, double *y) {
    const double *k = argument;
    for (size_t i = 0; i < t->inputs; ++i)
        y[i] = fmin(fmax(t->x[i] * k[0] + k[1], -k[2]), k[2]);
    return t->inputs;
}

/* The slice of (x, -2 x) from its second channel. */
static size_t concat_and_slice(const op_tick *t, const void *unused, double *y) {
    (void)unused;
    for (size_t i = 1; i < 2 * t->inputs; ++i)
        y[i - 1] = i < t->inputs ? t->x[i] : -2 * t->x[i - t->inputs];
    return 2 * t->inputs - 1;
}

#define DENSE(activation)                                                                          \
    {                                                                                              \
        "dense " activation,                                                                       \
            "it: {op: dense, from: pre, units: UNITS, activation: " activation "}", dense,         \
            activation, {                                                                          \
            "it.weight", "it.bias"                                                                 \
        }                                                                                          \
    }
#define WITH_CONSTANT(function, from)                                                              \
    "k: {op: constant, size: 1, values: 1.5}, it: {op: combine, function: " function               \
    ", from: " from "}"
#define WITH_COSINE(function)                                                                      \
    "c: {op: activation, from: pre, function: cos}, it: {op: combine, from: [pre, c], "            \
    "function: " function "}"
#define REDUCE(function)                                                                           \
    "a: {op: scale, from: pre, by: 0.03125, offset: 1}, b: {op: scale, from: pre, by: -0.0625, "   \
    "offset: 1}, "                                                                                 \
    "c: {op: concat, from: [a, b]}, it: {op: reduce, from: c, positions: 2, function: " function   \
    "}"
#define TERMS(layout)                                                                              \
    "s: {op: scale, from: pre, by: -2}, "                                                          \
    "it: {op: history, from: [pre, s], length: 3, start: zeros, layout: " layout "}"
#define VARIANTS(keys) "it: {op: dense, from: pre, units: UNITS, activation: tanh, " keys "}"
#define SPARSE(keys) "s: {op: sparse, " keys "}, it: {op: concat, from: [s, pre]}"
#define PAIRWISE(keys) SPARSE("from: [left, right], units: TWICE, activation: pairwise" keys)
#define GATED(keys)                                                                                \
    "it: {op: cfc_gated, from: pre, units: UNITS, backbone_units: 9, activation: silu, " keys "}"
#define TIMED ", timespan: dt, time_unit: 2ms"
#define LAYER(name) "it." name "_weight", "it." name "_bias"
#define CELL_OF(node) node ".w_in", node ".bias", node ".w_rec", node ".tau"

const op_row op_table[] = {
    {"dense",
     "it: {op: dense, from: pre, units: UNITS, bias: false}",
     dense,
     "linear",
     {"it.weight"}},
    DENSE("relu"),
    DENSE("crelu"),
    DENSE("tanh"),
    DENSE("sigmoid"),
    DENSE("silu"),
    DENSE("gelu"),
    DENSE("lecun_tanh"),
    DENSE("elu"),
    DENSE("leaky_relu"),
    DENSE("selu"),
    DENSE("softplus"),
    DENSE("softsign"),
    DENSE("mish"),
    DENSE("gelu_tanh"),
    DENSE("hard_sigmoid"),
    DENSE("hard_swish"),
    {"activation",
     "it: {op: activation, from: pre, function: silu}",
     lone_activation,
     "silu",
     {NULL}},
    {"erf", "it: {op: activation, from: pre, function: erf}", lone_activation, "erf", {NULL}},
    {"combine", WITH_COSINE("mul"), with_own_cosine, "mul", {NULL}},
    {"combine with itself",
     "it: {op: combine, from: [pre, pre], function: prelu}",
     with_itself,
     "prelu",
     {NULL}},
    {"combine with a broadcast y",
     WITH_CONSTANT("div", "[pre, k]"),
     broadcast_constant,
     &(const pairing){"div", false},
     {"k.value"}},
    {"combine with a broadcast x",
     WITH_CONSTANT("pow", "[k, pre]"),
     broadcast_constant,
     &(const pairing){"pow", true},
     {"k.value"}},
    {"constant",
     "k: {op: constant, size: UNITS}, s: {op: slice, from: pre, size: 1}, it: {op: combine, from: "
     "[s, k], function: sub}",
     broadcast_channel,
     &(const pairing){"sub", false},
     {"k.value"}},
    {"gather",
     "s: {op: scale, from: pre, by: -2}, it: {op: gather, from: [pre, s, pre], channels: [2, 0, 1, "
     "0, 0, 2]}",
     gathered,
     NULL,
     {NULL}},
    {"sum", REDUCE("sum"), reduced, &(const reduction){"add", false}, {NULL}},
    {"mean", REDUCE("mean"), reduced, &(const reduction){"add", true}, {NULL}},
    {"max", REDUCE("max"), reduced, &(const reduction){"max", false}, {NULL}},
    {"min", REDUCE("min"), reduced, &(const reduction){"min", false}, {NULL}},
    {"product", REDUCE("product"), reduced, &(const reduction){"mul", false}, {NULL}},
    {"gated",
     GATED("mode: default" TIMED),
     gated,
     &(const gated_cell){"default", 1, true},
     {LAYER("backbone0"), LAYER("heads")}},
    {"no_gate",
     GATED("mode: no_gate, backbone_layers: 2"),
     gated,
     &(const gated_cell){"no_gate", 2, false},
     {LAYER("backbone0"), LAYER("backbone1"), LAYER("heads")}},
    {"pure",
     GATED("mode: pure, backbone_layers: 0, masked: true" TIMED),
     gated,
     &(const gated_cell){"pure", 0, true},
     {LAYER("heads"), "it.w_tau", "it.A"}},
    {"variants",
     VARIANTS("variants: 4, variant: pick"),
     dense_in_variants,
     &(const quantized){0, true},
     {"it.weight", "it.bias"}},
    {"quantised variants",
     VARIANTS("variants: 4, variant: pick, quantize: 64"),
     dense_in_variants,
     &(const quantized){64, true},
     {"it.weight", "it.bias"}},
    {"quantised",
     VARIANTS("quantize: 127"),
     dense_in_variants,
     &(const quantized){127, false},
     {"it.weight", "it.bias"}},
    {"sparse",
     SPARSE("from: left, units: UNITS"),
     sparse,
     &(const quantized){0, false},
     {"s.table", "s.bias"}},
    {"sparse with factors",
     SPARSE("from: left, units: UNITS, factors: 4, lazy: false"),
     sparse,
     &(const quantized){0, true},
     {"s.table", "s.bias", "s.shared"}},
    {"quantised pairwise",
     PAIRWISE(", quantize: 127"),
     pairwise,
     &(const quantized){127, false},
     {"s.table", "s.bias"}},
    {"quantised pairwise with factors",
     PAIRWISE(", quantize: 127, factors: 4"),
     pairwise,
     &(const quantized){127, true},
     {"s.table", "s.bias", "s.shared"}},
    {"cfc", "it: {op: cfc, from: pre, units: UNITS, tau_max: 20ms}", cfc, NULL, {CELL_OF("it")}},
    {"cfc with dt", "it: {op: cfc, from: pre, units: UNITS, dt: dt}", cfc, "", {CELL_OF("it")}},
    {"stacked cells",
     "a: {op: cfc, from: pre, units: UNITS}, b: {op: cfc, from: a, units: UNITS}, it: {op: add, "
     "from: [a, b]}",
     stacked,
     NULL,
     {CELL_OF("a"), CELL_OF("b")}},
    {"layer_norm", "it: {op: layer_norm, from: pre}", norm, "1e-5", {"it.gain", "it.bias"}},
    /* One channel's gradient is all rounding unless epsilon counts. */
    {"rms_norm", "it: {op: rms_norm, from: pre, epsilon: 0.1}", norm, "0.1", {"it.gain"}},
    {"rls", "it: {op: rls, from: pre, target: unlabelled}", rls, NULL, {"it.weight"}},
    {"history", "it: {op: history, from: pre, lags: [2ms, 0ms, 5ms]}", history, NULL, {NULL}},
    {"history by step", TERMS("by_step"), history_of_terms, NULL, {NULL}},
    {"history by term", TERMS("by_term"), history_of_terms, "by term", {NULL}},
    {"low_pass", "it: {op: low_pass, from: pre, tau: 3ms}", filtered, "low_pass", {NULL}},
    {"integrator",
     "it: {op: integrator, from: pre, gain: 250, min: -0.5, max: 0.75}",
     filtered,
     "integrator",
     {NULL}},
    {"derivative",
     "d: {op: derivative, from: pre}, it: {op: formula, of: d / 512}",
     filtered,
     "derivative",
     {NULL}},
    {"formula",
     "k: {op: constant, values: 1.5}, it: {op: formula, of: '" FORMULA "', constants: {half: 0.5}}",
     formula,
     NULL,
     {"k.value"}},
    {"a bank of rls",
     "k: {op: constant, size: UNITS}, a: {op: formula, of: 'pre[0] * k'}, "
     "b: {op: formula, of: tanh(a)}, c: {op: concat, from: [a, b]}, "
     "it: {op: rls, from: c, target: unlabelled, per_channel: true}",
     rls_bank,
     NULL,
     {"it.weight", "k.value"}},
    {"standardize",
     "it: {op: standardize, from: pre, low: -0.25, high: 0.75, clip: 1.5}",
     affine,
     (const double[]){2, -0.5, 1.5},
     {NULL}},
    {"scale",
     "it: {op: scale, from: pre, by: -3, offset: 0.5}",
     affine,
     (const double[]){-3, 0.5, INFINITY},
     {NULL}},
    {"scale with centre and spread",
     "it: {op: scale, from: pre, centre: 0.25, spread: 4, by: -3, offset: 0.5}",
     affine,
     (const double[]){-0.75, 0.6875, INFINITY},
     {NULL}},
    {"scale that undoes",
     "s: {op: standardize, from: pre, low: 1, high: 9}, it: {op: scale, from: pre, undo: s}",
     affine,
     (const double[]){4, 5, INFINITY},
     {NULL}},
    {"add",
     "it: {op: add, from: [pre, pre, pre]}",
     affine,
     (const double[]){3, 0, INFINITY},
     {NULL}},
    {"concat and slice",
     "s: {op: scale, from: pre, by: -2}, c: {op: concat, from: [pre, s]}, it: {op: slice, from: c, "
     "start: 1}",
     concat_and_slice,
     NULL,
     {NULL}},
    {0},
};
