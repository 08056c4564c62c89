/* op: slice. Some neighbouring channels of a signal. */
#include "graphs/ops/columns.h"
#include "graphs/plan/rollout/rollout.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, start, size;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal."},
    {NT_KEY(config, start, NT_KEY_INTEGER), .default_text = "0", .max = NT_MAX_CHANNELS,
     .help = "The first channel, counted from 0."},
    {NT_KEY(config, size, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_CHANNELS,
     .help = "How many. By default, all the rest."},
};

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_signal *x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    nt_columns *columns = node->data;
    const uint32_t start = (uint32_t)c->start.integer;
    if (start >= x->size || start + c->size.integer > x->size)
        return nt_fail_model(failure, start >= x->size ? &c->start.place : &c->size.place,
                             "this slice runs past the end of '%s', which has %u channels",
                             c->from.text, x->size);
    *columns = (nt_columns){.source_start = start,
                            .width = c->size.given ? (uint32_t)c->size.integer : x->size - start};
    nt_signal *y = nt_node_output(node, "y", columns->width, nt_mix(x->fingerprint + start));
    if (y && x->names)
        y->names = x->names + start;
    node->traits.first_channel = &c->start;
    nt_node_summarise(node, "%u of %u channels, from %u", columns->width, x->size, start);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    nt_map_arguments map = nt_columns_map(emitter, *(const nt_columns *)node->data);
    /* The other channels' gradient is 0, unless an earlier reader has left one. */
    if (emitter->phase == NT_PHASE_BACKWARD && !map.to.adds)
        nt_columns_emit(emitter, (nt_map_arguments){.rows = map.rows,
                                                    .width = map.to_stride,
                                                    .to_stride = map.to_stride,
                                                    .to = nt_node_sink(node, 0)});
    nt_columns_emit(emitter, map);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const nt_columns *columns = node->data;
    nt_rollout_set_port(r, node->main_port,
                        nt_slots_part(nt_rollout_source(r, node->edges->signal),
                                      columns->source_start, columns->width));
}

const nt_op nt_slice_op = {
    .name = "slice",
    .help = "Some neighbouring channels of a signal.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(nt_columns),
    .can = NT_OP_LAYER | NT_OP_RELAYS,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};
