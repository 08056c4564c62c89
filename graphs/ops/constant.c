/* op: constant. A parameter as a signal, which is the same in every stream. */
#include "graphs/plan/declare.h"
#include "kernels/glue/map.h"
#include "kernels/reduce/reduce.h"

typedef struct config {
    nt_value size, values;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, size, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_CHANNELS,
     .help = "The number of channels. By default, that of `values`."},
    {NT_KEY(config, values, NT_KEY_NUMBER), .flags = NT_KEY_LIST | NT_KEY_INITIAL,
     .default_text = "0", .help = "The first values: one, or one for each channel."},
};

typedef struct constant_node {
    const nt_tensor *value;
} constant_node;

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    constant_node *constant = node->data;
    const uint32_t size =
        (uint32_t)(c->size.given ? (size_t)c->size.integer : nt_max_size(c->values.count, 1));
    nt_signal *y = nt_node_output(node, "y", size, 0);
    /* The port lasts from tick to tick, so it cannot live in a frame. */
    if (y)
        y->consumed = true;
    constant->value = nt_node_weights(node, "value", size, 0, 0);
    nt_node_summarise(node, "%u wide", size);
    return nt_read_per_channel(&c->values, size, nt_node_initial_values(node, constant->value),
                               failure);
}

/* The port is filled only where it may be out of date. A copy has no phase but act for that, and a
 * learner that bounds the port overwrites it in each act. */
static nt_phase filling_phase(const nt_node *node, const nt_tensor *value) {
    if (node != node->live || node->main_port->bounded_by)
        return NT_PHASE_ACT;
    return value->claim ? NT_PHASE_PREPARE : NT_PHASE_REFRESH;
}

static void emit_backward(const nt_node *node, nt_emitter *emitter, const nt_tensor *gradient) {
    const nt_reduce_job sum = {nt_node_rows(node), node->main_port->size, node->main_port->gradient,
                               nt_tensor_data(gradient)};
    if (sum.parts == 1)
        nt_emit_copy(emitter, sum.to, sum.from, gradient->bytes);
    else
        nt_emit(emitter, &nt_reduce_axis0_kernel, &(nt_reduce_axis0_arguments){1, {sum}});
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const nt_tensor *value = ((const constant_node *)node->data)->value;
    const nt_signal *y = node->main_port;
    if (emitter->phase == filling_phase(node, value))
        nt_emit(emitter, &nt_map_kernel,
                &(nt_map_arguments){.rows = nt_node_rows(node),
                                    .width = y->size,
                                    .from_stride = 0,
                                    .to_stride = y->size,
                                    .from = nt_tensor_data(value),
                                    .to = {nt_emit_address(emitter, y)}});
    else if (emitter->phase == NT_PHASE_BACKWARD && nt_tensor_gradient(value))
        emit_backward(node, emitter, nt_tensor_gradient(value));
}

const nt_op nt_constant_op = {
    .name = "constant",
    .help = "Values with no source. Gradients train them, unless they are frozen.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(constant_node),
    .can = NT_OP_LAYER,
    .describe = describe,
    .emit = emit,
};
