/* op: concat, and op: add. Each joins several signals into one. */
#include "graphs/ops/columns.h"
#include "graphs/plan/rollout/rollout.h"
#include "kernels/support/random.h"

extern const nt_op nt_add_op;

typedef struct config {
    nt_value from;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LIST,
     .help = "The signals."},
};

static bool describe(nt_node *node, nt_failure *failure) {
    const nt_value *sources = &((const config *)node->config)->from;
    const bool adds = node->op == &nt_add_op;
    size_t size = 0;
    uint64_t fingerprint = adds;
    const nt_signal *named = NULL;
    for (size_t i = 0; i < sources->count; ++i) {
        const nt_value *source = &sources->items[i];
        const nt_signal *x = nt_node_source(node, source, failure);
        if (!x)
            return false;
        if (adds && i && x->size != size)
            return nt_fail_model(failure, &source->place,
                                 "'%s' has size %u, so it cannot be added to '%s' of size %zu",
                                 source->text, x->size, sources->items[0].text, size);
        if (adds && named && !nt_signals_check_order(named, x, &source->place, failure))
            return false;
        named = named || !x->names ? named : x;
        size = adds ? x->size : size + x->size;
        fingerprint = nt_mix(fingerprint + x->fingerprint);
    }
    if (!size || size > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &sources->place,
                             "these come to %zu channels, and a port has between 1 and 2^24", size);
    nt_signal *y = nt_node_output(node, "y", (uint32_t)size, fingerprint);
    /* A sum is read back as it grows, so it cannot live in the frame. */
    if (y && adds) {
        y->consumed = true;
        y->names = named ? named->names : NULL;
    } else {
        nt_node_name_as_sources(node);
    }
    node->cost.tick_ns = 0.2 * (double)size;
    nt_node_summarise(node, "%zu signals -> %zu", sources->count, size);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const bool adds = node->op == &nt_add_op;
    const size_t first = emitter->steps->count;
    nt_columns columns = {0};
    for (const nt_edge *edge = node->edges; edge; edge = edge->next, ++columns.source) {
        columns.width = edge->signal->size;
        nt_map_arguments map = nt_columns_map(emitter, columns);
        map.to.adds |= adds && columns.source && emitter->phase == NT_PHASE_ACT;
        nt_columns_emit(emitter, map);
        columns.start += adds ? 0 : columns.width;
    }
    if (!adds && emitter->phase == NT_PHASE_ACT)
        nt_emit_side_by_side(emitter, first);
}

/* All sources come first, so that what is being joined stays the newest. */
static void lower(const nt_node *node, nt_rollout *r) {
    for (const nt_edge *edge = node->edges; edge; edge = edge->next)
        nt_rollout_source(r, edge->signal);
    nt_slots y = {0};
    for (const nt_edge *edge = node->edges; edge; edge = edge->next) {
        const nt_slots x = nt_rollout_source(r, edge->signal);
        y = y.size && node->op == &nt_add_op ? nt_rollout_binary(r, NT_ADD, y, x)
                                             : nt_rollout_join(r, y, x);
    }
    nt_rollout_set_port(r, node->main_port, y);
}

const nt_op nt_concat_op = {
    .name = "concat",
    .help = "Signals side by side.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .can = NT_OP_LAYER | NT_OP_RELAYS,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};

const nt_op nt_add_op = {
    .name = "add",
    .help = "The sum of signals of one size.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .can = NT_OP_LAYER,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};
