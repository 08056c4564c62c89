/* op: scale. A fixed gain and offset, or the inverse of a standardize node. */

#include "graphs/ops/columns.h"
#include "kernels/support/random.h"

extern const nt_op nt_standardize_op;

typedef struct config {
    nt_value from, by, offset, undo;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal."},
    {NT_KEY(config, by, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .fallback = "1",
     .help = "The gain: one, or one for each channel."},
    {NT_KEY(config, offset, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .fallback = "0",
     .help = "Added after it."},
    {NT_KEY(config, undo, NT_KEY_SOURCE),
     .help = "In place of those two: a `standardize` node, whose units to go back to."},
};

typedef struct scale_node {
    const nt_tensor *gain;
    const nt_tensor *offset;
} scale_node;

static bool declare(nt_node *node, const char *name, const nt_value *list, uint32_t size,
                    const nt_tensor **tensor, uint64_t *meaning, nt_failure *failure) {
    for (size_t i = 0; i < list->count; ++i)
        *meaning = nt_hash(*meaning, &list->items[i].number, sizeof(double));
    *tensor = nt_node_declare(
        node, (nt_tensor_spec){name, NT_ELEMENT_F32, NT_TENSOR_CONSTANT, {size}, 0, NULL});
    return nt_read_per_channel(list, size, nt_node_image(node, *tensor), failure);
}

static const nt_tensor *borrow(nt_node *node, const nt_node *owner, const char *part) {
    const char *name = nt_pool_format(&node->plan->pool, "%s.%s", owner->name, part);
    node->arena.exhausted |= !name;
    return name ? nt_node_steady(node, nt_plan_find_tensor(node->plan, name)) : NULL;
}

/* It reads the other node's tensors and not its port, so it is no source. */
static bool undo(nt_node *node, uint32_t size, uint64_t *meaning, nt_failure *failure) {
    const config *c = node->config;
    scale_node *scale = node->data;
    if (c->by.given || c->offset.given)
        return nt_fail_model(failure, &c->undo.place, "'undo' cannot go with 'by' or 'offset'");
    const nt_signal *other = nt_plan_source(node->plan, &c->undo, failure);
    if (!other)
        return false;
    if (!other->node || other->node->op != &nt_standardize_op || other->size != size)
        return nt_fail_model(failure, &c->undo.place, "'%s' must be a standardize node of size %u",
                             c->undo.text, size);
    scale->gain = borrow(node, other->node, "spread");
    scale->offset = borrow(node, other->node, "mean");
    *meaning = nt_mix(*meaning + other->meaning);
    return true;
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    scale_node *scale = node->data;
    const nt_signal *x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    uint64_t meaning = x->meaning;
    if (c->undo.given
            ? !undo(node, x->size, &meaning, failure)
            : !declare(node, "by", &c->by, x->size, &scale->gain, &meaning, failure) ||
                  !declare(node, "offset", &c->offset, x->size, &scale->offset, &meaning, failure))
        return false;
    nt_node_output(node, "y", x->size, meaning);
    nt_node_summarise(node, "%u wide", x->size);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const scale_node *scale = node->data;
    nt_map_arguments map = nt_columns_map(emitter, (nt_columns){.width = node->main_port->size});
    map.gain = nt_tensor_data(scale->gain);
    map.offset = emitter->phase == NT_PHASE_ACT ? nt_tensor_data(scale->offset) : NULL;
    nt_columns_emit(emitter, map);
}

const nt_op nt_scale_op = {
    .name = "scale",
    .help = "y = by x + offset, channel by channel.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(scale_node),
    .replayable = true,
    .describe = describe,
    .emit = emit,
};
