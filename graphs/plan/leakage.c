/* Traces each channel back through the ops that only relay it. */
#include "graphs/plan/leakage.h"

#include <stdlib.h>

#include "graphs/plan/op.h"

typedef struct origin {
    const nt_signal *signal;
    uint32_t channel;
    uint64_t lag;
} origin;

static origin trace(origin o) {
    while (o.signal->node && o.signal->node->op->can & NT_OP_RELAYS && !o.signal->node->beat) {
        const nt_node *node = o.signal->node;
        if (node->traits.picks) {
            const nt_source_channel pick = node->traits.picks[o.channel];
            o = (origin){pick.signal, pick.channel, o.lag + pick.lag};
            continue;
        }
        const nt_edge *edge = node->edges;
        if (node->traits.lags) {
            o.lag += (uint64_t)node->traits.lags->items[o.channel / edge->signal->size].integer;
            o.channel %= edge->signal->size;
        }
        o.channel += node->traits.first_channel ? (uint32_t)node->traits.first_channel->integer : 0;
        for (; o.channel >= edge->signal->size; edge = edge->next)
            o.channel -= edge->signal->size;
        o.signal = edge->signal;
    }
    return o;
}

static int compare_origins(const void *left, const void *right) {
    const origin *a = left;
    const origin *b = right;
    if (a->signal != b->signal)
        return (uintptr_t)a->signal < (uintptr_t)b->signal ? -1 : 1;
    if (a->channel != b->channel)
        return a->channel < b->channel ? -1 : 1;
    return (a->lag > b->lag) - (a->lag < b->lag);
}

bool nt_plan_check_leakage(nt_plan *plan, nt_leakage_check check) {
    origin *labels = nt_allocate(check.labels->size, sizeof *labels);
    if (!labels)
        return false;
    for (uint32_t i = 0; i < check.labels->size; ++i)
        labels[i] = trace((origin){check.labels, i, 0});
    qsort(labels, check.labels->size, sizeof *labels, compare_origins);
    uint32_t leaks = 0;
    uint32_t first = 0;
    for (uint32_t i = check.features->size; i--;) {
        const origin feature = trace((origin){check.features, i, check.horizon});
        if (bsearch(&feature, labels, check.labels->size, sizeof *labels, compare_origins)) {
            first = i;
            ++leaks;
        }
    }
    free(labels);
    if (!leaks || (check.may_autoencode && leaks == check.features->size))
        return true;
    plan->warnings = nt_pool_format(
        &plan->pool,
        "%s'%s' has its own label among its features, as channel %u of '%s', so it will learn to "
        "copy that; leave the channel out, or give it a 'horizon'\n",
        plan->warnings ? plan->warnings : "", check.learner, first, check.features->live->name);
    return plan->warnings;
}
