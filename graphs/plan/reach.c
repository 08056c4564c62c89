/* Walks back from each learner to the inputs, and adds up the delays on the way. A node's reach is
 * kept with its main port. */
#include "graphs/plan/reach.h"

#include <stdlib.h>

#include "graphs/plan/declare.h"

/* The ticking thread looks at each delay, so more than these become one span. */
#define MAX_DELAYS 256

/* A value is followed so many times round a loop. */
#define LOOP_ROUNDS 8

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

/* A learner sees a signal as it comes, and again when the label for it does, `horizon` of its runs
 * later. `reach` has how long it remembers. */
static bool add_learner(const nt_node *learner, const nt_signal *signal, int64_t horizon,
                        nt_reach reach) {
    nt_plan *plan = learner->plan;
    const uint32_t ticks = capped((uint64_t)horizon * nt_beat_every(learner->beat));
    plan->longest_horizon = (uint32_t)nt_max_size(plan->longest_horizon, ticks);
    if (ticks && (!plan->shortest_horizon || ticks < plan->shortest_horizon))
        plan->shortest_horizon = ticks;
    plan->learns = true;
    reach.delays = (uint32_t[]){0, ticks};
    reach.delay_count = 2;
    return extend(plan, signal, &reach, NULL);
}

/* A node that adapts sees its sources now, and its features again at each of its horizons. */
static bool add_adapting(const nt_node *node, const nt_edge *edge) {
    const nt_value *horizons = nt_flagged_value(&node->op->keys, node->config, NT_KEY_HORIZON);
    if (!horizons || edge != node->edges)
        return add_learner(node, edge->signal, 0, (nt_reach){.lasts = true});
    const nt_reach reach = {.lasts = true, .fading = node->traits.fading_ticks};
    if (!horizons->items)
        return add_learner(node, edge->signal, horizons->integer, reach);
    bool good = true;
    for (size_t i = 0; good && i < horizons->count; ++i)
        good = add_learner(node, edge->signal, horizons->items[i].integer, reach);
    return good;
}

static bool add_lags(nt_plan *plan, nt_reach *reach, const nt_node *node) {
    const nt_value *lags = node->traits.lags;
    const uint64_t every = nt_beat_every(node->beat);
    if (reach->delay_count * lags->count > (size_t)MAX_DELAYS * MAX_DELAYS)
        make_one_span(reach);
    const size_t count = reach->delay_count * lags->count;
    uint32_t *delays = nt_pool_take(&plan->pool, count, sizeof *delays);
    if (!delays)
        return false;
    for (size_t i = 0; i < count; ++i)
        delays[i] = capped(reach->delays[i / lags->count] +
                           every * (uint64_t)lags->items[i % lags->count].integer);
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
    reach.span = capped((uint64_t)reach.span + nt_beat_every(node->beat) - 1);
    bool good = !node->traits.lags || add_lags(plan, &reach, node);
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
    const nt_node *node = learner->node;
    if (learner->labels)
        return add_learner(node, learner->output, learner->horizon, (nt_reach){0}) &&
               add_learner(node, learner->labels, 0, (nt_reach){0});
    bool good = true;
    for (const nt_edge *edge = node->edges; good && edge; edge = edge->next)
        good = add_learner(node, edge->signal, 0, (nt_reach){.lasts = true});
    for (const nt_tensor *tensor = plan->tensors; good && tensor; tensor = tensor->next) {
        if (tensor->claim && tensor->claim->learner == node)
            good = add_learner(node, tensor->node->main_port, 0, (nt_reach){.lasts = true});
    }
    return good;
}

static bool closes_a_loop(const nt_node *node) {
    const nt_node *source = node->traits.repeats && node->edges ? node->edges->signal->node : NULL;
    return source && source->position >= node->position;
}

/* Sets `*again` if it has reached a node that it had already passed. */
static bool walk_back(nt_plan *plan, bool *again) {
    bool good = true;
    *again = false;
    for (const nt_node *node = plan->last; good && node; node = node->previous) {
        if (nt_node_is_learner(node) || node->pass->replays)
            continue;
        const bool learns = node->traits.adapts && nt_node_adapts_here(node);
        for (const nt_edge *edge = node->edges; good && learns && edge; edge = edge->next)
            good = add_adapting(node, edge);
        if (!good || !node->main_port->reach)
            continue;
        good = pass_back(plan, node);
        *again |= closes_a_loop(node);
    }
    return good;
}

bool nt_plan_find_reach(nt_plan *plan) {
    bool good = true;
    for (size_t i = 0; good && i < plan->learner_count; ++i)
        good = add_section(plan, &plan->learners[i]);
    bool again = true;
    for (int round = 0; good && again && round < LOOP_ROUNDS; ++round)
        good = walk_back(plan, &again);
    return good;
}
