/* op: dense. A fully connected layer. */
#include "graphs/ops/layer.h"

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
    {NT_KEY(config, init, NT_KEY_CHOICE), .flags = NT_KEY_INITIAL, .fallback = "uniform",
     .choices = inits,
     .help =
         "First weights: within 1/sqrt(inputs) of 0, or 0 so that a fresh model commands nothing."},
};

typedef struct dense_node {
    const nt_signal *x;
    nt_layer layer;
    float *linear; /* before the activation, if there is one to go back through */
} dense_node;

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    dense_node *dense = node->data;
    const nt_signal *x = dense->x = nt_node_source(node, &c->from, failure);
    uint64_t seed = nt_node_seed(node);
    if (!x || !nt_layer_describe(
                  &dense->layer, node,
                  (nt_layer_spec){"weight", c->bias.integer ? "bias" : NULL, x->size, &c->units,
                                  x->meaning, c->init.integer == INIT_ZERO ? 0 : 1 / sqrt(x->size),
                                  &seed},
                  failure))
        return false;
    nt_node_output(node, "y", dense->layer.outputs, x->meaning);
    nt_node_summarise(node, "%u -> %u, %s", x->size, dense->layer.outputs, c->activation.text);
    return true;
}

static bool lay_out(nt_node *node) {
    const config *c = node->config;
    dense_node *dense = node->data;
    nt_layer_lay_out(&dense->layer, node);
    const nt_product_arguments shape = {
        .rows = nt_node_rows(node), .columns = dense->layer.outputs, .depth = dense->layer.inputs};
    node->main_port->echoed = node->plan->target.cuda && !nt_product_is_tiled(&shape);
    if (node->backward && c->activation.integer != NT_LINEAR)
        nt_arena_scratch(&node->arena, &dense->linear, node->main_port->bytes, 1);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const dense_node *dense = node->data;
    const nt_activation activation =
        (nt_activation)((const config *)node->config)->activation.integer;
    const uint32_t rows = nt_node_rows(node);
    const float *x = nt_emit_address(emitter, dense->x);
    if (emitter->phase == NT_PHASE_ACT) {
        nt_product_arguments a =
            nt_layer_forward(&dense->layer, rows, x, nt_emit_address(emitter, node->main_port));
        a.activation = activation;
        a.linear = dense->linear;
        a.echo = nt_emit_echo(emitter, node->main_port);
        nt_emit(emitter, &nt_product_kernel, &a);
    } else if (emitter->phase == NT_PHASE_BACKWARD) {
        if (dense->linear)
            nt_emit(emitter, &nt_slope_kernel,
                    &(nt_slope_arguments){rows * dense->layer.outputs, activation, node->gradient,
                                          dense->linear});
        const float *gradient = dense->linear ? dense->linear : node->gradient;
        nt_layer_emit_backward(
            emitter, (nt_products_arguments){
                         2,
                         {nt_layer_back(&dense->layer, rows, gradient, nt_node_sink(node, 0)),
                          nt_layer_gradients(&dense->layer, rows, x, gradient)}});
    }
}

const nt_op nt_dense_op = {
    .name = "dense",
    .help = "A fully connected layer, y = activation(weight x + bias).",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(dense_node),
    .replayable = true,
    .mixes = true,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
};
