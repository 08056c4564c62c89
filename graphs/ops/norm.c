/* op: layer_norm, and op: rms_norm. */
#include "kernels/norm/norm.h"

#include "graphs/ops/axes.h"
#include "graphs/plan/rollout/rollout.h"

extern const nt_op nt_layer_norm_op;

typedef struct config {
    nt_value from, epsilon, positions;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "What is normalised."},
    {NT_KEY(config, epsilon, NT_KEY_NUMBER), .default_text = "1e-5", .min = 1e-30, .max = 1e30,
     .help = "Added under the square root."},
    {NT_POSITIONS_KEY(config)},
};

typedef struct norm_node {
    const nt_signal *x;
    uint32_t rows; /* each position is one */
    uint32_t width;
    const nt_tensor *gain;
    const nt_tensor *bias;
    const nt_partials *gain_gradients;
    const nt_partials *bias_gradients;
    nt_row_statistics *statistics;
} norm_node;

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    norm_node *norm = node->data;
    const nt_signal *x = norm->x = nt_node_source(node, &c->from, failure);
    norm->width = x ? nt_inner_size(x, "positions", &c->positions, failure) : 0;
    if (!norm->width)
        return false;
    const uint32_t positions = (uint32_t)c->positions.integer;
    norm->rows = nt_node_rows(node) * positions;
    nt_node_output_like(node, x, x->fingerprint);
    norm->gain = nt_node_weights(node, "gain", norm->width, 0, x->fingerprint);
    if (node->op == &nt_layer_norm_op)
        norm->bias = nt_node_weights(node, "bias", norm->width, 0, x->fingerprint);
    float *gain = nt_node_initial_values(node, norm->gain);
    for (size_t i = 0; gain && i < norm->width; ++i)
        gain[i] = 1;
    NT_ARENA_SCRATCH(&node->arena, norm->statistics, norm->rows);
    node->cost.tick_ns = 0.5 * x->size;
    nt_node_summarise(node, "%u wide", norm->width);
    nt_summarise_positions(node, positions);
    return true;
}

static bool lay_out(nt_node *node) {
    norm_node *norm = node->data;
    if (nt_node_goes_backward(node)) {
        uint32_t parts = nt_norm_parts(norm->rows, norm->width, &node->plan->target);
        norm->gain_gradients = nt_node_partials(node, norm->gain, parts);
        norm->bias_gradients = nt_node_partials(node, norm->bias, parts);
    }
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const norm_node *norm = node->data;
    nt_norm_arguments a = {.rows = norm->rows,
                           .width = norm->width,
                           .epsilon = (float)((const config *)node->config)->epsilon.number,
                           .x = nt_emit_address(emitter, norm->x),
                           .gain = nt_tensor_data(norm->gain),
                           .bias = nt_tensor_data(norm->bias),
                           .y = nt_emit_address(emitter, node->main_port),
                           .statistics = norm->statistics};
    if (emitter->phase == NT_PHASE_ACT) {
        nt_emit(emitter, &nt_norm_kernel, &a);
    } else if (emitter->phase == NT_PHASE_BACKWARD) {
        a.parts = norm->gain_gradients->parts;
        a.gradient = node->main_port->gradient;
        a.x_gradient = nt_node_sink(node, 0);
        a.gain_gradients = nt_partials_data(norm->gain_gradients);
        a.bias_gradients = nt_partials_data(norm->bias_gradients);
        nt_emit(emitter, &nt_norm_back_kernel, &a);
    }
}

static nt_slots lower_mean(nt_rollout *r, nt_slots x) {
    const nt_slots sum = nt_rollout_fold(r, NT_ADD, x, 1);
    return nt_rollout_binary(r, NT_MUL, sum, nt_rollout_number(r, 1 / (float)x.size));
}

static void lower(const nt_node *node, nt_rollout *r) {
    const config *c = node->config;
    const norm_node *norm = node->data;
    if (c->positions.integer > 1)
        nt_rollout_refuse(r, "it has several 'positions'");
    nt_slots y = nt_rollout_source(r, norm->x);
    if (norm->bias)
        y = nt_rollout_binary(r, NT_SUB, y, lower_mean(r, y));
    nt_slots spread = lower_mean(r, nt_rollout_unary(r, NT_SQUARE, y));
    spread = nt_rollout_binary(r, NT_ADD, spread, nt_rollout_number(r, (float)c->epsilon.number));
    spread = nt_rollout_unary(r, NT_SQRT, spread);
    y = nt_rollout_binary(r, NT_MUL, y, nt_rollout_unary(r, NT_RECIPROCAL, spread));
    y = nt_rollout_binary(r, NT_MUL, y, nt_rollout_tensor(r, norm->gain));
    if (norm->bias)
        y = nt_rollout_binary(r, NT_ADD, y, nt_rollout_tensor(r, norm->bias));
    nt_rollout_set_port(r, node->main_port, y);
}

const nt_op nt_layer_norm_op = {
    .name = "layer_norm",
    .help = "Takes the channels to mean 0 and variance 1, then applies a gain and a bias.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(norm_node),
    .can = NT_OP_LAYER,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};

const nt_op nt_rms_norm_op = {
    .name = "rms_norm",
    .help = "Divides the channels by their root mean square, then applies a gain.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(norm_node),
    .can = NT_OP_LAYER,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
