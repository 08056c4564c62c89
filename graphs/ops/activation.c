/* op: activation. Applies a row of kernels/elementwise/functions.h to each channel. */
#include "graphs/plan/rollout/rollout.h"
#include "kernels/elementwise/elementwise.h"

typedef struct config {
    nt_value from, function;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal."},
    {NT_KEY(config, function, NT_KEY_CHOICE), .flags = NT_KEY_REQUIRED,
     .choices = nt_function_names,
     .help = "A dense layer's `activation`, or another function of one value."},
};

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_signal *x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    nt_node_output_like(node, x, x->fingerprint);
    node->cost.tick_ns = 0.5 * x->size;
    nt_node_summarise(node, "%u wide, %s", x->size, c->function.text);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const bool back = emitter->phase == NT_PHASE_BACKWARD;
    if (!back && emitter->phase != NT_PHASE_ACT)
        return;
    const nt_signal *x = nt_node_edge(node, 0)->signal;
    const nt_elementwise_arguments a = {
        .count = nt_node_rows(node) * x->size,
        .function = (nt_function)((const config *)node->config)->function.integer,
        .x = nt_emit_address(emitter, x),
        .gradient = back ? node->main_port->gradient : NULL,
        .to = back ? nt_node_sink(node, 0)
                   : (nt_sink){nt_emit_address(emitter, node->main_port), false}};
    nt_emit(emitter, nt_elementwise_kernel_for(a.function), &a);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const nt_function function = (nt_function)((const config *)node->config)->function.integer;
    nt_rollout_set_port(r, node->main_port,
                        nt_rollout_unary(r, function, nt_rollout_source(r, node->edges->signal)));
}

const nt_op nt_activation_op = {
    .name = "activation",
    .help = "One function of each channel.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .can = NT_OP_LAYER,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};
