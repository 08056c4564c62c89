/* Walks back from a node, against the running order. */
#include "graphs/plan/upstream.h"

#include <stdlib.h>

/* In ticks, with those for which it holds its value. */
static uint64_t longest_lag_of(const nt_node *node) {
    uint32_t longest = 0;
    for (size_t i = 0; node->traits.lags && i < node->traits.lags->count; ++i)
        longest = (uint32_t)nt_max_size(longest, (size_t)node->traits.lags->items[i].integer);
    return (longest + UINT64_C(1)) * nt_beat_every(node->beat) - 1;
}

static size_t index_of(const nt_node *node) {
    return (size_t)(node->live - node->plan->nodes);
}

bool nt_upstream_survey(nt_upstream *upstream, const nt_node *node) {
    nt_plan *plan = node->plan;
    /* For each live node: 0 unless it feeds `node`, and else 1 more than its longest lag to it. */
    uint64_t *lags = nt_allocate(plan->node_count, sizeof *lags);
    *upstream = (nt_upstream){
        .drifts = (const nt_tensor **)nt_pool_take(&plan->pool, plan->node_count, sizeof(void *))};
    const bool allocated = lags && upstream->drifts;
    for (const nt_node *each = node->live; allocated && each; each = each->previous) {
        const uint64_t so_far = each == node->live ? 1 : lags[index_of(each)];
        if (!so_far)
            continue;
        const uint64_t lag = so_far + longest_lag_of(each);
        const uint64_t runs = (lag - 1) / nt_beat_every(node->beat);
        upstream->longest_lag =
            (uint32_t)nt_min_size(nt_max_size(upstream->longest_lag, runs), INT32_MAX);
        if (each->main_port->drift)
            upstream->drifts[upstream->drift_count++] = each->main_port->drift;
        for (const nt_edge *edge = each->edges; edge; edge = edge->next) {
            const nt_node *source = edge->signal->node;
            if (source)
                lags[index_of(source)] = nt_max_size(lags[index_of(source)], lag);
        }
    }
    free(lags);
    return allocated;
}
