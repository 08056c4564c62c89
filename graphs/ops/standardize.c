/* op: standardize. Brings each channel to about unit size, by a declared range or a warm-up. */
#include <float.h>

#include "graphs/ops/columns.h"
#include "graphs/plan/rollout/rollout.h"
#include "graphs/plan/scoring.h"
#include "kernels/glue/moments.h"
#include "kernels/support/random.h"

/* Fewer samples than this give no useful spread, however long they take. */
#define MIN_WARM_UP_TICKS 50

typedef struct config {
    nt_value from, low, high, warm_up, when, floor, clip;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal."},
    {NT_KEY(config, low, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .min = -1e30, .max = 1e30,
     .help = "What becomes -1: one value, or one for each channel."},
    {NT_KEY(config, high, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .min = -1e30, .max = 1e30,
     .help = "What becomes 1. With these two there is no warm-up."},
    {NT_KEY(config, warm_up, NT_KEY_TICKS), .flags = NT_KEY_ABOVE_MIN, .default_text = "5s",
     .max = 1e6,
     .help = "How long the mean and spread follow the signal, before they stay. By default also 50 "
             "ticks or more."},
    {NT_KEY(config, when, NT_KEY_SOURCE),
     .help = "Only ticks at which this is above 0 count for the warm-up."},
    {NT_KEY(config, floor, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .min = 1e-30, .max = 1e30,
     .help =
         "The least spread, in the signal's units: one, or one for each channel. By default none."},
    {NT_KEY(config, clip, NT_KEY_NUMBER), .default_text = "10", .min = 1e-30, .max = FLT_MAX,
     .help = "The greatest size of an output."},
};

typedef struct standardize_node {
    const nt_signal *x;
    const nt_signal *when;
    const nt_tensor *mean;
    const nt_tensor *spread;
    const nt_tensor *running;
    const nt_tensor *watches;
    const nt_tensor *drift;
    const float *floor;
    const nt_tally *clipped;
} standardize_node;

static bool read_range(nt_node *node, uint64_t *fingerprint, nt_failure *failure) {
    const config *c = node->config;
    const standardize_node *s = node->data;
    const nt_value *stray = c->when.given ? &c->when : c->floor.given ? &c->floor : &c->warm_up;
    if (!c->low.count || !c->high.count)
        return nt_fail_model(failure, c->low.given ? &c->low.place : &c->high.place,
                             "a range needs both 'low' and 'high'");
    if (stray->given)
        return nt_fail_model(failure, &stray->place,
                             "this key is for a warm-up, and with 'low' and 'high' there is none");
    if (!nt_read_per_channel(&c->low, s->x->size, NULL, failure) ||
        !nt_read_per_channel(&c->high, s->x->size, NULL, failure))
        return false;
    float *mean = nt_node_initial_values(node, s->mean);
    float *spread = nt_node_initial_values(node, s->spread);
    for (size_t i = 0; i < s->x->size; ++i) {
        const nt_value *high = &c->high.items[i % c->high.count];
        const double range[] = {c->low.items[i % c->low.count].number, high->number};
        if (range[1] - range[0] < 1e-30)
            return nt_fail_model(failure, &high->place,
                                 "'high' must be above 'low', and for channel %zu it is not", i);
        *fingerprint = nt_hash(*fingerprint, range, sizeof range);
        if (mean && spread) {
            mean[i] = (float)((range[1] + range[0]) / 2);
            spread[i] = (float)((range[1] - range[0]) / 2);
        }
    }
    return true;
}

static const nt_tensor *declare_optional(nt_node *node, const char *name, size_t rows,
                                         size_t columns) {
    const standardize_node *s = node->data;
    nt_tensor *tensor = nt_node_declare(node, (nt_tensor_spec){.name = name,
                                                               .element = NT_ELEMENT_F64,
                                                               .role = NT_TENSOR_LEARNING,
                                                               .shape = {rows, columns},
                                                               .fingerprint = s->x->fingerprint});
    if (tensor)
        tensor->flags |= NT_TENSOR_OPTIONAL;
    return tensor;
}

static bool start_warm_up(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    standardize_node *s = node->data;
    const uint32_t size = s->x->size;
    float *spread = nt_node_initial_values(node, s->spread);
    for (size_t i = 0; spread && i < size; ++i)
        spread[i] = 1;
    node->traits.adapts = true;
    s->running = nt_node_declare(
        node, (nt_tensor_spec){.name = "running",
                               .element = NT_ELEMENT_F64,
                               .role = NT_TENSOR_PARAMETER,
                               .shape = {size, sizeof(nt_running_moments) / sizeof(double)},
                               .fingerprint = s->x->fingerprint});
    s->watches = declare_optional(node, "watch", size, sizeof(nt_scale_tracker) / sizeof(double));
    s->drift = declare_optional(node, "drift", nt_moments_parts(size), 0);
    if (c->floor.given &&
        !nt_read_per_channel(&c->floor, size, NT_ARENA_ADD(&node->arena, s->floor, size), failure))
        return false;
    if (!c->when.given || node->pass->replays)
        return true;
    s->when = nt_node_data(node, &c->when, 1, failure);
    return s->when;
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    standardize_node *s = node->data;
    const nt_signal *x = s->x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    const bool ranged = c->low.given || c->high.given;
    nt_tensor_spec spec = {.name = "mean",
                           .element = NT_ELEMENT_F32,
                           .role = ranged ? NT_TENSOR_CONSTANT : NT_TENSOR_PARAMETER,
                           .shape = {x->size},
                           .fingerprint = x->fingerprint};
    nt_tensor *mean = nt_node_declare(node, spec);
    s->mean = nt_node_steady(node, mean);
    spec.name = "spread";
    nt_tensor *spread = nt_node_declare(node, spec);
    s->spread = nt_node_steady(node, spread);
    uint64_t fingerprint = x->fingerprint;
    if (ranged ? !read_range(node, &fingerprint, failure) : !start_warm_up(node, failure))
        return false;
    nt_signal *y = nt_node_output_like(node, x, fingerprint);
    if (y) {
        y->inverse.gain = spread;
        y->inverse.offset = mean;
        y->drift = s->drift;
        y->consumed = true;
    }
    node->cost.tick_ns = x->size;
    nt_node_summarise(node, "%u wide, %s", x->size, ranged ? "by its range" : "by a warm-up");
    return true;
}

static bool lay_out(nt_node *node) {
    standardize_node *s = node->data;
    if (node == node->live)
        s->clipped = nt_tally_declare(node, NT_TALLY_CLIPPED,
                                      nt_count_parts((size_t)nt_node_rows(node) * s->x->size));
    return true;
}

static void emit_moments(const nt_node *node, nt_emitter *emitter) {
    const config *c = node->config;
    const standardize_node *s = node->data;
    const size_t ticks =
        nt_max_size((size_t)c->warm_up.integer, c->warm_up.given ? 0 : MIN_WARM_UP_TICKS);
    nt_emit(emitter, &nt_moments_kernel,
            &(nt_moments_arguments){.streams = node->pass->streams,
                                    .size = s->x->size,
                                    .stray = (float)fmin(fmax(c->clip.number, 4), 10),
                                    .ticks = (double)ticks,
                                    .clock = nt_emit_clock(emitter),
                                    .x = nt_emit_address(emitter, s->x),
                                    .when = nt_emit_address(emitter, s->when),
                                    .floor = s->floor,
                                    .running = nt_tensor_data(s->running),
                                    .trackers = nt_tensor_data(s->watches),
                                    .drift = nt_tensor_data(s->drift),
                                    .mean = nt_tensor_data(s->mean),
                                    .spread = nt_tensor_data(s->spread)});
}

/* Clipping is not counted in the first ticks of a warm-up, where it is expected. */
static void emit_settle(const nt_node *node, nt_emitter *emitter) {
    const config *c = node->config;
    const standardize_node *s = node->data;
    const size_t first = emitter->steps->count;
    nt_emit_count(emitter, s->clipped, node->main_port,
                  (nt_count_arguments){NT_COUNT_CLIPPED, .limit = (float)c->clip.number,
                                       .first_tick = node->traits.adapts ? MIN_WARM_UP_TICKS : 0});
    if (node->traits.adapts && nt_node_adapts_here(node))
        emit_moments(node, emitter);
    nt_emit_side_by_side(emitter, first);
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const config *c = node->config;
    const standardize_node *s = node->data;
    nt_map_arguments map = nt_columns_map(emitter, (nt_columns){.width = s->x->size});
    map.spread = nt_tensor_data(s->spread);
    map.clip = (float)c->clip.number;
    if (emitter->phase == NT_PHASE_ACT)
        map.centre = nt_tensor_data(s->mean);
    else
        map.clipped = nt_emit_address(emitter, node->main_port);
    nt_columns_emit(emitter, map);
    if (emitter->phase == NT_PHASE_SETTLE)
        emit_settle(node, emitter);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const standardize_node *s = node->data;
    const float clip = (float)((const config *)node->config)->clip.number;
    nt_slots y = nt_rollout_source(r, s->x);
    y = nt_rollout_binary(r, NT_SUB, y, nt_rollout_tensor(r, s->mean));
    y = nt_rollout_binary(r, NT_DIV, y, nt_rollout_tensor(r, s->spread));
    if (clip > 0) {
        y = nt_rollout_binary(r, NT_MAX, y, nt_rollout_number(r, -clip));
        y = nt_rollout_binary(r, NT_MIN, y, nt_rollout_number(r, clip));
    }
    nt_rollout_set_port(r, node->main_port, y);
}

const nt_op nt_standardize_op = {
    .name = "standardize",
    .help = "y = (x - mean) / spread, channel by channel, and clipped.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(standardize_node),
    .can = NT_OP_LAYER | NT_OP_RELAYS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
