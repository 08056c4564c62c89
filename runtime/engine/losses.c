/* Keeps each loss's latest value and its means. */
#include "runtime/engine/losses.h"

#include <string.h>

#include "kernels/loss/loss.h"

#define RECENT_TICKS 1000

static nt_engine_loss *find(nt_loss_list *list, const char *name) {
    _Atomic(nt_engine_loss *) *link = &list->first;
    for (nt_engine_loss *loss = *link; loss; link = &loss->next, loss = *link) {
        if (strcmp(loss->name, name) == 0)
            return loss;
    }
    nt_engine_loss *loss = nt_pool_take(&list->pool, 1, sizeof *loss);
    const char *own_name = nt_pool_format(&list->pool, "%s", name);
    if (!loss || !own_name)
        return NULL;
    loss->name = own_name;
    *link = loss;
    return loss;
}

nt_engine_loss **nt_losses_find(nt_loss_list *list, const nt_plan *plan, nt_pool *pool) {
    size_t count = 0;
    for (const nt_report *report = plan->reports; report; report = report->next)
        ++count;
    nt_engine_loss **losses = nt_pool_take(pool, count, sizeof(nt_engine_loss *));
    count = 0;
    for (const nt_report *report = plan->reports; losses && report; report = report->next) {
        losses[count] = find(list, report->name);
        if (!losses[count++])
            return NULL;
    }
    return losses;
}

void nt_losses_show(nt_loss_list *list, const nt_plan *plan, nt_engine_loss *const *losses) {
    for (nt_engine_loss *loss = list->first; loss; loss = loss->next) {
        bool listed = false;
        size_t i = 0;
        for (const nt_report *report = plan->reports; report; report = report->next)
            listed |= losses[i++] == loss;
        loss->listed = listed;
    }
}

static void move_towards(_Atomic double *mean, double value, uint64_t samples) {
    double old = atomic_load_explicit(mean, memory_order_relaxed);
    atomic_store_explicit(mean, samples == 1 ? value : old + (value - old) / (double)samples,
                          memory_order_relaxed);
}

void nt_losses_score(const nt_plan *plan, nt_engine_loss *const *losses, const char *outputs) {
    for (const nt_report *report = plan->reports; report; report = report->next) {
        nt_engine_loss *loss = *losses++;
        const nt_loss_sum *scores = (const nt_loss_sum *)(outputs + report->offset);
        double sum = 0;
        double terms = 0;
        for (size_t stream = 0; stream < plan->model->batch; ++stream) {
            sum += scores[stream].sum;
            terms += scores[stream].terms;
        }
        if (terms == 0)
            continue;
        move_towards(&loss->latest, sum / terms, 1);
        /* One output that was not finite would otherwise spoil the means for good. */
        if (!isfinite(sum))
            continue;
        uint64_t ticks = nt_counter_get(&loss->ticks) + 1;
        move_towards(&loss->recent, sum / terms, ticks < RECENT_TICKS ? ticks : RECENT_TICKS);
        move_towards(&loss->mean, sum / terms, ticks);
        nt_counter_set(&loss->ticks, ticks);
    }
}

void nt_losses_clear(nt_loss_list *list) {
    for (nt_engine_loss *loss = list->first; loss; loss = loss->next)
        nt_counter_set(&loss->ticks, 0);
}

bool nt_losses_read(const nt_loss_list *list, size_t index, nt_loss *loss) {
    const nt_engine_loss *kept = list->first;
    while (kept && (!kept->listed || index--))
        kept = kept->next;
    if (!kept)
        return false;
    *loss =
        (nt_loss){kept->name, nt_counter_get(&kept->ticks), kept->latest, kept->recent, kept->mean};
    if (!loss->ticks)
        loss->latest = loss->recent = loss->mean = NAN;
    return true;
}
