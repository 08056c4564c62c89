/* op: combine. Applies a function of two operands to each channel of two signals. */
#include "kernels/elementwise/combine.h"

#include "graphs/plan/rollout/rollout.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, function;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LIST,
     .help = "The two operands. Their sizes are equal, or one has size 1 and is broadcast."},
    {NT_KEY(config, function, NT_KEY_CHOICE), .flags = NT_KEY_REQUIRED, .choices = nt_binary_names,
     .help = "What is made of each pair."},
};

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    if (c->from.count != 2)
        return nt_fail_model(failure, &c->from.place,
                             "'from' must list the two operands of '%s', and this lists %zu",
                             c->function.text, c->from.count);
    const nt_value *sources = c->from.items;
    const nt_signal *x = nt_node_source(node, &sources[0], failure);
    const nt_signal *y = x ? nt_node_source(node, &sources[1], failure) : NULL;
    if (!y)
        return false;
    if (x->size != y->size && x->size != 1 && y->size != 1)
        return nt_fail_model(
            failure, &sources[1].place,
            "'%s' has size %u, and '%s' has size %u; they must be equal, or one must be 1",
            sources[1].text, y->size, sources[0].text, x->size);
    const uint32_t size = (uint32_t)nt_max_size(x->size, y->size);
    if (!nt_signals_check_order(x, y, &sources[1].place, failure))
        return false;
    const bool like_x = x->size == size && (x->names || y->size < size);
    nt_node_output_like(node, like_x ? x : y, nt_mix(nt_mix(x->fingerprint) + y->fingerprint));
    node->cost.tick_ns = 0.5 * size;
    nt_node_summarise(node, "%u wide, %s", size, c->function.text);
    return true;
}

static nt_operand operand(const nt_emitter *emitter, size_t index) {
    const nt_signal *signal = nt_node_edge(emitter->node, index)->signal;
    return (nt_operand){nt_emit_address(emitter, signal),
                        signal->size != emitter->node->main_port->size};
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    nt_combine_arguments a = {
        .rows = nt_node_rows(node),
        .width = node->main_port->size,
        .function = (nt_binary_function)((const config *)node->config)->function.integer,
        .x = operand(emitter, 0),
        .y = operand(emitter, 1),
        .gradient = node->main_port->gradient};
    /* One long row fills vectors and warps better than many short ones. */
    if (!a.x.broadcast && !a.y.broadcast) {
        a.width *= a.rows;
        a.rows = 1;
    }
    if (emitter->phase == NT_PHASE_ACT) {
        a.to.values = nt_emit_address(emitter, node->main_port);
        nt_emit(emitter, &nt_combine_kernel, &a);
    }
    for (size_t i = 0; emitter->phase == NT_PHASE_BACKWARD && i < 2; ++i) {
        a.to_y = i == 1;
        a.to = nt_node_sink(node, i);
        if (a.to.values)
            nt_emit(emitter, &nt_combine_back_kernel, &a);
    }
}

static void lower(const nt_node *node, nt_rollout *r) {
    const config *c = node->config;
    const nt_slots x = nt_rollout_source(r, node->edges->signal);
    const nt_slots y = nt_rollout_source(r, node->edges->next->signal);
    nt_rollout_set_port(r, node->main_port,
                        nt_rollout_binary(r, (nt_binary_function)c->function.integer, x, y));
}

const nt_op nt_combine_op = {
    .name = "combine",
    .help = "One function of two signals, channel by channel.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .can = NT_OP_LAYER,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};
