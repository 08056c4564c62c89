/* Reads the sums in each forecast's tensor `monitors`, and takes one reading from another. */
#include "tools/neurotick/forecast_scores.h"

#include <math.h>
#include <string.h>

#include "graphs/plan/declare.h"
#include "kernels/forecast/layout.h"
#include "runtime/engine/engine.h"

#define LEAST_PART 1e-12 /* of a sum; a smaller one is lost in its rounding */

typedef struct channel_sums {
    nt_forecast_score score;
    uint64_t horizon;  /* in ticks */
    uint64_t due_tick; /* before which `score` is to be read again, or 0 */
} channel_sums;

typedef struct node_sums {
    struct node_sums *next;
    const char *name;
    const char *path; /* of the tensor */
    uint64_t fingerprint;
    size_t bytes;
    nt_forecast_monitor *monitors; /* room for the tensor */
    size_t channel_count;
    channel_sums *channels;
} node_sums;

static uint64_t horizon_of(const nt_node *node, size_t channel) {
    const nt_value *key = nt_flagged_value(&node->op->keys, node->config, NT_KEY_HORIZON);
    const size_t targets = node->main_port->size / key->count;
    return (uint64_t)key->items[channel / targets].integer * nt_beat_every(node->beat);
}

static bool read_node(forecast_scores *scores, nt_engine *engine, const nt_node *node,
                      nt_failure *failure) {
    nt_pool *pool = &scores->pool;
    const char *path = nt_pool_format(pool, "%s.monitors", node->name);
    node_sums *own = nt_pool_take(pool, 1, sizeof *own);
    if (!path || !own)
        return nt_fail_memory(failure);
    const nt_tensor *tensor = nt_plan_find_tensor(node->plan, path);
    *own = (node_sums){.next = scores->nodes,
                       .name = nt_pool_format(pool, "%s", node->name),
                       .path = path,
                       .fingerprint = tensor->fingerprint,
                       .bytes = tensor->bytes,
                       .monitors = nt_pool_take(pool, tensor->count, sizeof(double)),
                       .channel_count = node->main_port->size,
                       .channels = nt_pool_take(pool, node->main_port->size, sizeof(channel_sums))};
    if (!own->name || !own->monitors || !own->channels)
        return nt_fail_memory(failure);
    if (!passed(engine, nt_tensor_read(engine, path, own->monitors, own->bytes), failure))
        return false;
    for (size_t i = 0; i < own->channel_count; ++i)
        own->channels[i] = (channel_sums){own->monitors[i].score, horizon_of(node, i), 0};
    scores->nodes = own;
    return true;
}

bool forecast_scores_read(forecast_scores *scores, nt_engine *engine, nt_failure *failure) {
    const nt_plan *plan = &engine->instance->plan;
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (node->op->explain && !read_node(scores, engine, node, failure))
            return false;
    }
    return true;
}

bool forecast_scores_read_without_waiting(const nt_engine *engine) {
    return strcmp(nt_describe(engine)->backend, "cpu") == 0 &&
           !engine->instance->plan.learner_count;
}

void forecast_scores_await_own_answers(forecast_scores *scores, uint64_t first_tick) {
    for (node_sums *node = scores->nodes; node && first_tick; node = node->next) {
        for (channel_sums *c = node->channels; c < node->channels + node->channel_count; ++c) {
            c->due_tick = c->horizon ? first_tick + c->horizon : 0;
            if (c->due_tick && c->due_tick >= scores->due_until)
                scores->due_until = c->due_tick + 1;
        }
    }
}

/* False if an edit has removed the node, or started it afresh. */
static bool read_again(node_sums *node, nt_engine *engine) {
    const nt_tensor *tensor = nt_plan_find_tensor(&engine->instance->plan, node->path);
    return tensor && tensor->fingerprint == node->fingerprint && tensor->bytes == node->bytes &&
           nt_tensor_read(engine, node->path, node->monitors, node->bytes) == NT_OK;
}

void forecast_scores_note(forecast_scores *scores, nt_engine *engine, uint64_t tick) {
    for (node_sums *node = scores->nodes; node && tick < scores->due_until; node = node->next) {
        bool read = false;
        for (size_t i = 0; i < node->channel_count; ++i) {
            if (node->channels[i].due_tick != tick)
                continue;
            read = read || read_again(node, engine);
            node->channels[i].score = read ? node->monitors[i].score : (nt_forecast_score){0};
            node->channels[i].due_tick = 0;
        }
    }
}

static const node_sums *find_node(const forecast_scores *scores, const char *name) {
    const node_sums *node = scores->nodes;
    while (node && strcmp(node->name, name) != 0)
        node = node->next;
    return node;
}

/* What `end` has from before the run: nothing, if an edit has started the node afresh. */
static nt_forecast_score inherited(const node_sums *start, const node_sums *end, size_t channel) {
    if (!start || start->fingerprint != end->fingerprint || start->bytes != end->bytes)
        return (nt_forecast_score){0};
    const nt_forecast_score before = start->channels[channel].score;
    const nt_forecast_score now = end->channels[channel].score;
    if (start->channels[channel].due_tick)
        return now;
    const bool grew = now.labels >= before.labels && now.covered >= before.covered &&
                      now.error >= before.error && now.unchanged >= before.unchanged;
    return grew ? before : (nt_forecast_score){0};
}

static double part_added(double before, double now) {
    return now - before >= LEAST_PART * before ? now - before : NAN;
}

forecast_score forecast_score_between(const forecast_scores *start, const forecast_scores *end,
                                      const char *node, size_t channel) {
    const node_sums *last = find_node(end, node);
    const nt_forecast_score now = last->channels[channel].score;
    const nt_forecast_score before = inherited(find_node(start, node), last, channel);
    const double labels = now.labels - before.labels;
    if (!(labels >= 1 && labels < 0x1p63))
        return (forecast_score){0, NAN, NAN, NAN, NAN};
    /* The scatter of two parts together includes that of their means (Chan et al.). */
    const double shift = now.mean - before.mean;
    const double between = shift * shift * before.labels * now.labels / labels;
    return (forecast_score){
        .labels = (uint64_t)labels,
        .error = part_added(before.error, now.error) / labels,
        .last_label_error = part_added(before.unchanged, now.unchanged) / labels,
        .label_variance = part_added(before.scatter + between, now.scatter) / labels,
        .coverage = (now.covered - before.covered) / labels};
}

void forecast_scores_release(forecast_scores *scores) {
    nt_pool_release(&scores->pool);
}
