/* Walks back from each learner to the inputs, and adds up the delays on the way. A node's reach is
 * kept with its main port. */
#include "graphs/plan/reach.h"

#include <stdlib.h>

#include "graphs/plan/declare.h"

/* The ticking thread looks at each delay, so more than these become one span. */
#define MAX_DELAYS 256

/* After so many, less than 1 % is left. */
#define TIME_CONSTANTS 5

static uint32_t capped(uint64_t ticks) {
    return (uint32_t)nt_min_size(ticks, NT_MAX_PAST_TICKS * UINT64_C(16));
}

uint32_t nt_fading_ticks(const nt_plan *plan, double tau_seconds) {
    const double ticks = TIME_CONSTANTS * tau_seconds * 1e9 / (double)plan->model->period_ns;
    return (uint32_t)fmin(ceil(fmax(ticks, 0)), NT_MAX_PAST_TICKS);
}

static int compare_delays(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void make_one_span(nt_reach *reach) {
    static const uint32_t at_once = 0;
    reach->span = capped((uint64_t)reach->span + reach->delays[reach->delay_count - 1]);
    reach->delays = &at_once;
    reach->delay_count = 1;
}

static void set_delays(nt_reach *reach, uint32_t *delays, size_t count) {
    qsort(delays, count, sizeof *delays, compare_delays);
    reach->delays = delays;
    reach->delay_count = 1;
    for (size_t i = 1; i < count; ++i) {
        if (delays[i] != delays[reach->delay_count - 1])
            delays[reach->delay_count++] = delays[i];
    }
    if (reach->delay_count > MAX_DELAYS)
        make_one_span(reach);
}

static bool mark_channels(nt_plan *plan, nt_signal *input, const nt_node *reader) {
    nt_reach *reach = input->reach;
    if (!reach->channels)
        reach->channels = nt_pool_take(&plan->pool, input->size, sizeof(bool));
    if (reader && reader->traits.picks)
        return reach->channels; /* mark_picks marks them, for all the sources at once */
    const bool sliced = reader && reader->traits.first_channel;
    const size_t first = sliced ? (size_t)reader->traits.first_channel->integer : 0;
    const size_t count = sliced ? reader->main_port->size : input->size;
    for (size_t i = first; reach->channels && i < first + count; ++i)
        reach->channels[i] = true;
    return reach->channels;
}

/* `reader` is the node that `more` goes through, or NULL. */
static bool extend(nt_plan *plan, const nt_signal *source, const nt_reach *more,
                   const nt_node *reader) {
    nt_signal *signal = source->node ? source->node->main_port : source->live;
    if (!signal->reach)
        signal->reach = nt_pool_take(&plan->pool, 1, sizeof(nt_reach));
    nt_reach *reach = signal->reach;
    const size_t count = reach ? reach->delay_count + more->delay_count : 0;
    uint32_t *delays = reach ? nt_pool_take(&plan->pool, count, sizeof *delays) : NULL;
    if (!delays)
        return false;
    for (size_t i = 0; i < count; ++i)
        delays[i] = i < more->delay_count ? more->delays[i] : reach->delays[i - more->delay_count];
    reach->span = (uint32_t)nt_max_size(reach->span, more->span);
    reach->fading = (uint32_t)nt_max_size(reach->fading, more->fading);
    reach->lasts |= more->lasts;
    set_delays(reach, delays, count);
    return source->node || mark_channels(plan, signal, reader);
}

/* A learner sees a signal as it comes, and again when the label for it does. */
static bool add_fading_learner(nt_plan *plan, const nt_signal *signal, uint32_t horizon, bool lasts,
                               uint32_t fading) {
    plan->longest_horizon = (uint32_t)nt_max_size(plan->longest_horizon, horizon);
    if (horizon && (!plan->shortest_horizon || horizon < plan->shortest_horizon))
        plan->shortest_horizon = horizon;
    plan->learns = true;
    return extend(
        plan, signal,
        &(nt_reach){(uint32_t[]){0, horizon}, .delay_count = 2, .lasts = lasts, .fading = fading},
        NULL);
}

static bool add_learner(nt_plan *plan, const nt_signal *signal, uint32_t horizon, bool lasts) {
    return add_fading_learner(plan, signal, horizon, lasts, 0);
}

/* A node that adapts sees its sources now, and its features again at each of its horizons. */
static bool add_adapting(nt_plan *plan, const nt_node *node, const nt_edge *edge) {
    const nt_value *horizons = NULL;
    for (size_t i = 0; i < node->op->keys.count; ++i) {
        const nt_key *key = &node->op->keys.keys[i];
        if (key->flags & NT_KEY_HORIZON && edge == node->edges)
            horizons = (const nt_value *)((const char *)node->config + key->offset);
    }
    const uint32_t fading = horizons ? node->traits.fading_ticks : 0;
    if (!horizons || !horizons->items)
        return add_fading_learner(plan, edge->signal, horizons ? (uint32_t)horizons->integer : 0,
                                  true, fading);
    bool good = true;
    for (size_t i = 0; good && i < horizons->count; ++i)
        good = add_fading_learner(plan, edge->signal, (uint32_t)horizons->items[i].integer, true,
                                  fading);
    return good;
}

static bool add_lags(nt_plan *plan, nt_reach *reach, const nt_value *lags) {
    if (reach->delay_count * lags->count > (size_t)MAX_DELAYS * MAX_DELAYS)
        make_one_span(reach);
    const size_t count = reach->delay_count * lags->count;
    uint32_t *delays = nt_pool_take(&plan->pool, count, sizeof *delays);
    if (!delays)
        return false;
    for (size_t i = 0; i < count; ++i)
        delays[i] =
            capped(reach->delays[i / lags->count] + (uint64_t)lags->items[i % lags->count].integer);
    set_delays(reach, delays, count);
    return true;
}

static void mark_picks(const nt_node *node) {
    for (uint32_t i = 0; i < node->main_port->size; ++i) {
        const nt_source_channel pick = node->traits.picks[i];
        if (!pick.signal->node)
            pick.signal->live->reach->channels[pick.channel] = true;
    }
}

static bool pass_back(nt_plan *plan, const nt_node *node) {
    nt_reach reach = *node->main_port->reach;
    reach.fading = capped((uint64_t)reach.fading + node->traits.fading_ticks);
    bool good = !node->traits.lags || add_lags(plan, &reach, node->traits.lags);
    for (const nt_edge *edge = node->edges; good && edge; edge = edge->next)
        good = extend(plan, edge->signal, &reach, node);
    if (good && node->traits.picks)
        mark_picks(node);
    return good;
}

/* One with no labels is taken to see its own sources, and the nodes whose parameters it has
 * claimed.
 */
static bool add_section(nt_plan *plan, const nt_learner *learner) {
    if (learner->labels)
        return add_learner(plan, learner->output, learner->horizon, false) &&
               add_learner(plan, learner->labels, 0, false);
    bool good = true;
    for (const nt_edge *edge = learner->node->edges; good && edge; edge = edge->next)
        good = add_learner(plan, edge->signal, 0, true);
    for (const nt_tensor *tensor = plan->tensors; good && tensor; tensor = tensor->next) {
        if (tensor->claim && tensor->claim->learner == learner->node)
            good = add_learner(plan, tensor->node->main_port, 0, true);
    }
    return good;
}

bool nt_plan_find_reach(nt_plan *plan) {
    bool good = true;
    for (size_t i = 0; good && i < plan->learner_count; ++i)
        good = add_section(plan, &plan->learners[i]);
    for (const nt_node *node = plan->last; good && node; node = node->previous) {
        if (nt_node_is_learner(node) || node->pass->replays)
            continue;
        const bool learns = node->traits.adapts && nt_node_adapts_here(node);
        for (const nt_edge *edge = node->edges; good && learns && edge; edge = edge->next)
            good = add_adapting(plan, node, edge);
        good = good && (!node->main_port->reach || pass_back(plan, node));
    }
    return good;
}
