/* op: reduce. One value for all of a signal's channels, or for each group of neighbouring ones. */
#include "graphs/plan/rollout/rollout.h"
#include "kernels/reduce/rows.h"

typedef struct config {
    nt_value from, function, positions;
} config;

/* In the order of nt_reduce_function. */
static const char *const function_names[] = {"sum", "mean", "max", "min", "product", NULL};

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal."},
    {NT_KEY(config, function, NT_KEY_CHOICE), .flags = NT_KEY_REQUIRED, .choices = function_names,
     .help = "What is made of each position's channels."},
    {NT_KEY(config, positions, NT_KEY_INTEGER), .default_text = "1", .min = 1,
     .max = NT_MAX_CHANNELS, .help = "The signal is [positions, n], and the port [positions]."},
};

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_signal *x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    const uint32_t positions = (uint32_t)c->positions.integer;
    if (x->size % positions)
        return nt_fail_model(failure, &c->positions.place,
                             "'%s' has %u channels, which do not divide into %u positions",
                             c->from.text, x->size, positions);
    nt_node_output(node, "y", positions, x->fingerprint);
    node->cost.tick_ns = 0.2 * x->size + 3.0 * positions;
    nt_node_summarise(node, "%u -> %u, %s", x->size, positions, c->function.text);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const nt_signal *x = nt_node_edge(node, 0)->signal;
    const nt_signal *y = node->main_port;
    const nt_reduce_rows_arguments a = {
        .rows = nt_node_rows(node) * y->size,
        .width = x->size / y->size,
        .function = (nt_reduce_function)((const config *)node->config)->function.integer,
        .x = nt_emit_address(emitter, x),
        .y = nt_emit_address(emitter, y),
        .gradient = y->gradient,
        .x_gradient = nt_node_sink(node, 0)};
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_reduce_rows_kernel, &a);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        nt_emit(emitter, &nt_reduce_rows_back_kernel, &a);
}

static void lower(const nt_node *node, nt_rollout *r) {
    static const nt_binary_function pairs[] = {NT_ADD, NT_ADD, NT_MAX, NT_MIN, NT_MUL};
    const int64_t function = ((const config *)node->config)->function.integer;
    const nt_slots x = nt_rollout_source(r, node->edges->signal);
    const uint32_t width = x.size / node->main_port->size;
    nt_slots y = nt_rollout_fold(r, pairs[function], x, node->main_port->size);
    if (function == NT_REDUCE_MEAN)
        y = nt_rollout_binary(r, NT_DIV, y, nt_rollout_number(r, (float)width));
    nt_rollout_set_port(r, node->main_port, y);
}

const nt_op nt_reduce_op = {
    .name = "reduce",
    .help = "The sum, mean, greatest, least or product of neighbouring channels.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .can = NT_OP_LAYER,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};
