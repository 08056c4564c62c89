/* op: history. Chosen lags of a signal. */
#include "kernels/glue/history.h"

#include "graphs/plan/declare.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, lags;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal."},
    {NT_KEY(config, lags, NT_KEY_TICKS), .flags = NT_KEY_REQUIRED | NT_KEY_LIST, .max = 3600,
     .help = "How far back each copy is. `0s` is the present."},
};

typedef struct history_node {
    const nt_signal *x;
    const nt_past *past;
    const uint32_t *lags;
} history_node;

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    history_node *history = node->data;
    const nt_signal *x = history->x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    if (!c->lags.count || c->lags.count * x->size > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &c->lags.place,
                             "%zu lags of %u channels must come to between 1 and 2^24",
                             c->lags.count, x->size);
    uint32_t *lags = NT_ARENA_ADD(&node->arena, history->lags, c->lags.count);
    uint32_t longest = 0;
    for (size_t i = 0; lags && i < c->lags.count; ++i) {
        if (!nt_check_past_ticks(&c->lags.items[i], failure))
            return false;
        lags[i] = (uint32_t)c->lags.items[i].integer;
        longest = lags[i] > longest ? lags[i] : longest;
    }
    const uint32_t size = (uint32_t)c->lags.count * x->size;
    nt_node_output(node, "y", size,
                   nt_hash(x->fingerprint, lags, lags ? c->lags.count * sizeof *lags : 0));
    history->past = nt_node_past(node, "past", x, longest ? longest : 1);
    node->traits.lags = &c->lags;
    node->cost.tick_ns = size;
    nt_node_summarise(node, "%zu lags of %u channels, up to %u ticks", c->lags.count, x->size,
                      longest);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const history_node *history = node->data;
    nt_history_arguments a = {.steps = node->pass->steps,
                              .streams = node->pass->streams,
                              .size = history->x->size,
                              .lag_count = node->main_port->size / history->x->size,
                              .lags = history->lags,
                              .clock = nt_emit_clock(emitter),
                              .past = history->past->ring,
                              .x = nt_emit_address(emitter, history->x),
                              .y = nt_emit_address(emitter, node->main_port),
                              .gradient = node->main_port->gradient,
                              .x_gradient = nt_node_sink(node, 0)};
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_history_kernel, &a);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        nt_emit(emitter, &nt_history_back_kernel, &a);
}

const nt_op nt_history_op = {
    .name = "history",
    .help = "Earlier values of a signal, lag after lag. Before a stream's start, its first value "
            "stands in.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(history_node),
    .can = NT_OP_LAYER | NT_OP_RELAYS,
    .describe = describe,
    .emit = emit,
};
