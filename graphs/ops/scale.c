/* op: scale. A fixed change of units, or the inverse of a standardize node. */
#include "graphs/ops/columns.h"
#include "graphs/plan/rollout/rollout.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, by, offset, centre, spread, undo;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal."},
    {NT_KEY(config, by, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .default_text = "1",
     .help = "The gain: one, or one for each channel."},
    {NT_KEY(config, offset, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .default_text = "0",
     .help = "Added after it."},
    {NT_KEY(config, centre, NT_KEY_NUMBER), .flags = NT_KEY_LIST,
     .help = "Taken from the signal first."},
    {NT_KEY(config, spread, NT_KEY_NUMBER), .flags = NT_KEY_LIST,
     .help = "Divides it next, before the gain."},
    {NT_KEY(config, undo, NT_KEY_SOURCE),
     .help = "In place of those four: a `standardize` node, whose units to go back to."},
};

typedef struct scale_node {
    const nt_tensor *gain;
    const nt_tensor *offset;
    const nt_tensor *centre; /* these two are NULL unless their keys are given */
    const nt_tensor *spread;
} scale_node;

/* Named as the key is. NULL with a failure. */
static const nt_tensor *declare(nt_node *node, const char *name, const nt_value *list,
                                uint32_t size, nt_failure *failure) {
    const nt_tensor *tensor = nt_node_declare(node, (nt_tensor_spec){.name = name,
                                                                     .element = NT_ELEMENT_F32,
                                                                     .role = NT_TENSOR_CONSTANT,
                                                                     .shape = {size}});
    if (!tensor)
        (void)nt_fail_memory(failure);
    return tensor && nt_read_per_channel(list, size, nt_node_initial_values(node, tensor), failure)
               ? tensor
               : NULL;
}

static uint64_t hash_list(uint64_t hash, const nt_value *list) {
    for (size_t i = 0; i < list->count; ++i)
        hash = nt_hash(hash, &list->items[i].number, sizeof(double));
    return hash;
}

/* A key that is not given has no tensor, and no part in the fingerprint. */
static bool declare_optional(nt_node *node, const char *name, const nt_value *list, uint32_t size,
                             const nt_tensor **tensor, uint64_t *fingerprint, nt_failure *failure) {
    if (!list->given)
        return true;
    *tensor = declare(node, name, list, size, failure);
    *fingerprint = hash_list(nt_hash_text(*fingerprint, name), list);
    return *tensor;
}

static bool check_spread(const nt_value *spread, nt_failure *failure) {
    for (size_t i = 0; i < spread->count; ++i) {
        if (!isnormal((float)spread->items[i].number))
            return nt_fail_model(failure, &spread->items[i].place,
                                 "'spread' divides, so its size must be at least 1.2e-38, not %g",
                                 spread->items[i].number);
    }
    return true;
}

static bool fix(nt_node *node, uint32_t size, uint64_t *fingerprint, nt_failure *failure) {
    const config *c = node->config;
    scale_node *scale = node->data;
    scale->gain = declare(node, "by", &c->by, size, failure);
    scale->offset = scale->gain ? declare(node, "offset", &c->offset, size, failure) : NULL;
    *fingerprint = hash_list(hash_list(*fingerprint, &c->by), &c->offset);
    if (!scale->offset || !check_spread(&c->spread, failure))
        return false;
    return declare_optional(node, "centre", &c->centre, size, &scale->centre, fingerprint,
                            failure) &&
           declare_optional(node, "spread", &c->spread, size, &scale->spread, fingerprint, failure);
}

/* It reads the other node's tensors and not its port, so it is no source. */
static bool undo(nt_node *node, uint32_t size, uint64_t *fingerprint, nt_failure *failure) {
    const config *c = node->config;
    scale_node *scale = node->data;
    if (c->by.given || c->offset.given)
        return nt_fail_model(failure, &c->undo.place, "'undo' cannot go with 'by' or 'offset'");
    if (c->centre.given || c->spread.given)
        return nt_fail_model(failure, &c->undo.place, "'undo' cannot go with 'centre' or 'spread'");
    const nt_signal *other = nt_plan_source(node->plan, &c->undo, failure);
    if (!other)
        return false;
    if (!other->inverse.gain || other->size != size)
        return nt_fail_model(failure, &c->undo.place, "'%s' must be a standardize node of size %u",
                             c->undo.text, size);
    scale->gain = nt_node_steady(node, other->inverse.gain);
    scale->offset = nt_node_steady(node, other->inverse.offset);
    *fingerprint = nt_mix(*fingerprint + other->fingerprint);
    return true;
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_signal *x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    uint64_t fingerprint = x->fingerprint;
    if (!(c->undo.given ? undo : fix)(node, x->size, &fingerprint, failure))
        return false;
    nt_node_output_like(node, x, fingerprint);
    nt_node_summarise(node, "%u wide", x->size);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const scale_node *scale = node->data;
    nt_map_arguments map = nt_columns_map(emitter, (nt_columns){.width = node->main_port->size});
    map.gain = nt_tensor_data(scale->gain);
    map.spread = nt_tensor_data(scale->spread);
    if (emitter->phase == NT_PHASE_ACT) {
        map.centre = nt_tensor_data(scale->centre);
        map.offset = nt_tensor_data(scale->offset);
    }
    nt_columns_emit(emitter, map);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const scale_node *scale = node->data;
    nt_slots y = nt_rollout_source(r, node->edges->signal);
    const nt_tensor *const tensors[] = {scale->centre, scale->spread, scale->gain, scale->offset};
    static const nt_binary_function functions[] = {NT_SUB, NT_DIV, NT_MUL, NT_ADD};
    for (size_t i = 0; i < NT_COUNT(tensors); ++i)
        y = tensors[i] ? nt_rollout_binary(r, functions[i], y, nt_rollout_tensor(r, tensors[i]))
                       : y;
    nt_rollout_set_port(r, node->main_port, y);
}

const nt_op nt_scale_op = {
    .name = "scale",
    .help = "y = (x - centre) / spread * by + offset, channel by channel.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(scale_node),
    .can = NT_OP_LAYER | NT_OP_RELAYS,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};
