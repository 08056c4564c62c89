/* op: history. Chosen lags of some signals. */
#include "kernels/glue/history.h"

#include "graphs/plan/declare.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, lags, length, start, layout;
} config;

static const char *const starts[] = {"first", "zeros", NULL};
static const char *const layouts[] = {"by_step", "by_term", NULL};

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LIST,
     .help = "The signals, or terms."},
    {NT_KEY(config, lags, NT_KEY_TICKS), .flags = NT_KEY_LIST, .max = 3600,
     .help = "How far back each copy is. `0s` is the present."},
    {NT_KEY(config, length, NT_KEY_INTEGER), .min = 1, .max = 65536,
     .help = "In place of `lags`: the latest so many samples, with the oldest first."},
    {NT_KEY(config, start, NT_KEY_CHOICE), .default_text = "first", .choices = starts,
     .help = "What stands in before a stream's start: its first sample, or zeros."},
    {NT_KEY(config, layout, NT_KEY_CHOICE), .default_text = "by_step", .choices = layouts,
     .help = "`by_step` has every term of one lag together, and `by_term` every lag of one term."},
};

typedef struct term {
    const nt_signal *x;
    const nt_past *past;
    uint32_t first; /* its place in the port, at the first lag */
    uint32_t lag_stride;
} term;

typedef struct history_node {
    term *terms;
    nt_value lags;
    const uint32_t *lag_table;
} history_node;

static bool list_lags(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    history_node *history = node->data;
    if (c->lags.given == c->length.given)
        return nt_fail_model(failure, &node->place,
                             "node '%s' needs the key 'lags', or else 'length'", node->name);
    history->lags = c->lags;
    if (c->lags.given)
        return true;
    const size_t count = (size_t)c->length.integer;
    nt_value *items = nt_pool_take(&node->plan->pool, count, sizeof *items);
    for (size_t i = 0; items && i < count; ++i)
        items[i].integer = (int64_t)(count - 1 - i);
    history->lags = (nt_value){.place = c->length.place, .items = items, .count = count};
    return items || nt_fail_memory(failure);
}

/* Returns the channels of one step, or 0. */
static size_t connect_terms(nt_node *node, uint64_t *fingerprint, nt_failure *failure) {
    const nt_value *from = &((const config *)node->config)->from;
    history_node *history = node->data;
    if (!from->count)
        return nt_fail_model(failure, &from->place, "'from' must list at least one source");
    history->terms = nt_pool_take(&node->plan->pool, from->count, sizeof *history->terms);
    if (!history->terms)
        return nt_fail_memory(failure);
    size_t width = 0;
    for (size_t i = 0; i < from->count; ++i) {
        const nt_signal *x = history->terms[i].x = nt_node_source(node, &from->items[i], failure);
        if (!x)
            return 0;
        width += x->size;
        *fingerprint = i ? nt_mix(*fingerprint) + x->fingerprint : x->fingerprint;
    }
    return width;
}

static void place_terms(nt_node *node, uint32_t width, uint32_t longest) {
    const config *c = node->config;
    history_node *history = node->data;
    uint32_t first = 0;
    for (size_t i = 0; i < c->from.count; ++i) {
        term *t = &history->terms[i];
        const char *name = i ? nt_pool_format(&node->plan->pool, "past%zu", i + 1) : "past";
        t->past = name ? nt_node_past(node, name, t->x, longest ? longest : 1) : NULL;
        node->arena.exhausted |= !t->past;
        t->first = first;
        t->lag_stride = c->layout.integer ? t->x->size : width;
        first += t->x->size * (c->layout.integer ? (uint32_t)history->lags.count : 1);
    }
}

/* One term's channels can be followed by its `lags` alone. */
static void trace_channels(nt_node *node, uint32_t size) {
    const size_t terms = ((const config *)node->config)->from.count;
    const history_node *history = node->data;
    if (terms == 1 && size > NT_MAX_MADE_NAMES)
        return;
    nt_source_channel *picks = nt_pool_take(&node->plan->pool, size, sizeof *picks);
    node->arena.exhausted |= !picks;
    if (!picks)
        return;
    for (const term *t = history->terms; t < history->terms + terms; ++t) {
        for (size_t k = 0; k < history->lags.count; ++k) {
            for (uint32_t i = 0; i < t->x->size; ++i)
                picks[t->first + k * t->lag_stride + i] =
                    (nt_source_channel){t->x, i, (uint32_t)history->lags.items[k].integer};
        }
    }
    nt_node_name_picks(node, picks);
    node->traits.picks = terms > 1 ? picks : NULL;
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    history_node *history = node->data;
    uint64_t fingerprint = 0;
    const size_t width = list_lags(node, failure) ? connect_terms(node, &fingerprint, failure) : 0;
    if (!width)
        return false;
    const nt_value *lags = &history->lags;
    if (!lags->count || lags->count * width > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &lags->place,
                             "%zu lags of %zu channels must come to between 1 and 2^24",
                             lags->count, width);
    uint32_t *table = NT_ARENA_ADD(&node->arena, history->lag_table, lags->count);
    uint32_t longest = 0;
    for (size_t i = 0; table && i < lags->count; ++i) {
        if (!nt_check_past_ticks(&lags->items[i], failure))
            return false;
        table[i] = (uint32_t)lags->items[i].integer;
        longest = table[i] > longest ? table[i] : longest;
    }
    const uint32_t size = (uint32_t)(lags->count * width);
    fingerprint += c->from.count > 1 && c->layout.integer;
    nt_node_output(node, "y", size,
                   nt_hash(fingerprint, table, table ? lags->count * sizeof *table : 0));
    place_terms(node, (uint32_t)width, longest);
    trace_channels(node, size);
    node->traits.lags = lags;
    node->cost.tick_ns = size;
    nt_node_summarise(node, "%zu lags of %zu channels, up to %u ticks", lags->count, width,
                      longest);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const config *c = node->config;
    const history_node *history = node->data;
    const nt_signal *y = node->main_port;
    const size_t first = emitter->steps->count;
    const term *t = history->terms;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next, ++t) {
        const nt_history_arguments a = {.steps = node->pass->steps,
                                        .streams = node->pass->streams,
                                        .size = t->x->size,
                                        .lag_count = (uint32_t)history->lags.count,
                                        .lag_stride = t->lag_stride,
                                        .row_stride = y->size,
                                        .from_zeros = c->start.integer,
                                        .lags = history->lag_table,
                                        .clock = nt_emit_clock(emitter),
                                        .past = t->past->ring,
                                        .x = nt_emit_address(emitter, t->x),
                                        .y = (float *)nt_emit_address(emitter, y) + t->first,
                                        .gradient = y->gradient ? y->gradient + t->first : NULL,
                                        .x_gradient = {t->x->gradient, edge->adds}};
        if (emitter->phase == NT_PHASE_ACT)
            nt_emit(emitter, &nt_history_kernel, &a);
        else if (emitter->phase == NT_PHASE_BACKWARD && t->x->gradient)
            nt_emit(emitter, &nt_history_back_kernel, &a);
    }
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit_side_by_side(emitter, first);
}

const nt_op nt_history_op = {
    .name = "history",
    .help = "Earlier values of some signals, side by side.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(history_node),
    .can = NT_OP_LAYER | NT_OP_RELAYS,
    .describe = describe,
    .emit = emit,
};
