/* op: dense. A fully connected layer. */
#include "kernels/dense/dense.h"

#include "graphs/op.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, units, activation, bias, init;
} config;

/* In the order of nt_activation. */
static const char *const activations[] = {"linear",  "relu", "crelu", "tanh",
                                          "sigmoid", "silu", "gelu",  NULL};

enum {
    INIT_UNIFORM,
    INIT_ZERO
};
static const char *const inits[] = {"uniform", "zero", NULL};

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The layer's input."},
    {NT_KEY(config, units, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .least = 1,
     .most = NT_MOST_CHANNELS, .help = "The number of outputs."},
    {NT_KEY(config, activation, NT_KEY_CHOICE), .fallback = "linear", .choices = activations,
     .help = "Applied to each output. `crelu` clamps to [0, 1]."},
    {NT_KEY(config, bias, NT_KEY_FLAG), .fallback = "true", .help = "Whether there is a bias."},
    {NT_KEY(config, init, NT_KEY_CHOICE), .fallback = "uniform", .choices = inits,
     .help =
         "First weights: within 1/sqrt(inputs) of 0, or 0 so that a fresh model commands nothing."},
};

#define MOST_WEIGHTS (UINT64_C(1) << 31)

typedef struct dense_node {
    const nt_signal *x;
    const nt_signal *y;
    nt_dense_arguments arguments;
} dense_node;

static void fill_uniform(float *values, size_t count, double bound, uint64_t *seed) {
    for (size_t i = 0; values && i < count; ++i)
        values[i] = (float)((2 * nt_random_unit(seed) - 1) * bound);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    dense_node *dense = node->data;
    dense->x = nt_node_source(node, &c->from, failure);
    if (!dense->x)
        return false;
    nt_dense_arguments *a = &dense->arguments;
    *a = (nt_dense_arguments){.rows = 1,
                              .inputs = dense->x->size,
                              .outputs = (uint32_t)c->units.integer,
                              .activation = (nt_activation)c->activation.integer};
    size_t weights = (size_t)a->inputs * a->outputs;
    if (weights > MOST_WEIGHTS)
        return nt_fail_model(
            failure, &c->units.place,
            "%u units on %u inputs are more than the 2^31 weights that a layer can have",
            a->outputs, a->inputs);

    uint64_t meaning = dense->x->meaning;
    dense->y = nt_node_port(node, "y", NT_ELEMENT_F32, a->outputs, a->outputs, meaning);
    float *weight = nt_node_tensor(node, (nt_tensor_spec){"weight",
                                                          NT_ELEMENT_F32,
                                                          NT_TENSOR_PARAMETER,
                                                          {a->outputs, a->inputs},
                                                          meaning,
                                                          &a->weight});
    float *bias = NULL;
    if (c->bias.integer)
        bias = nt_node_tensor(
            node,
            (nt_tensor_spec){
                "bias", NT_ELEMENT_F32, NT_TENSOR_PARAMETER, {a->outputs}, meaning, &a->bias});
    if (c->init.integer == INIT_UNIFORM) {
        uint64_t seed = nt_node_seed(node);
        fill_uniform(weight, weights, 1 / sqrt(a->inputs), &seed);
        fill_uniform(bias, a->outputs, 1 / sqrt(a->inputs), &seed);
    }
    node->work_ns = 0.1 * (double)weights;
    nt_node_summarise(node, "%u -> %u, %s", a->inputs, a->outputs, c->activation.text);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    if (emitter->phase != NT_PHASE_ACT)
        return;
    const dense_node *dense = node->data;
    nt_dense_arguments a = dense->arguments;
    a.x = nt_emit_address(emitter, dense->x);
    a.y = nt_emit_address(emitter, dense->y);
    nt_emit(emitter, &nt_dense_kernel, &a);
}

const nt_op nt_dense_op = {
    .name = "dense",
    .help = "A fully connected layer, y = activation(weight x + bias).",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(dense_node),
    .describe = describe,
    .emit = emit,
};
