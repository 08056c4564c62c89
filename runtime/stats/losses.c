/* Keeps each loss's latest value and its means. */
#include "runtime/stats/losses.h"

#include "kernels/loss/loss.h"

#define RECENT_TICKS 1000

nt_running_loss **nt_losses_find(nt_named_list *list, const nt_plan *plan, nt_pool *pool) {
    size_t count = 0;
    for (const nt_loss_slot *slot = plan->loss_slots; slot; slot = slot->next)
        ++count;
    nt_running_loss **losses = nt_pool_take(pool, count, sizeof(nt_running_loss *));
    count = 0;
    for (const nt_loss_slot *slot = plan->loss_slots; losses && slot; slot = slot->next) {
        losses[count] = nt_named_list_find(list, slot->name, sizeof(nt_running_loss));
        if (!losses[count++])
            return NULL;
    }
    return losses;
}

void nt_losses_show(nt_named_list *list, const nt_plan *plan, nt_running_loss *const *losses) {
    for (const nt_loss_slot *slot = plan->loss_slots; slot; slot = slot->next)
        (*losses++)->entry.chosen = true;
    nt_named_list_relist(list);
}

static void move_towards(_Atomic double *mean, double value, uint64_t samples) {
    double old = atomic_load_explicit(mean, memory_order_relaxed);
    atomic_store_explicit(mean, samples == 1 ? value : old + (value - old) / (double)samples,
                          memory_order_relaxed);
}

void nt_losses_score(const nt_plan *plan, nt_running_loss *const *losses, const char *outputs,
                     uint64_t tick) {
    for (const nt_loss_slot *slot = plan->loss_slots; slot; slot = slot->next) {
        nt_running_loss *loss = *losses++;
        if (tick % nt_beat_every(slot->beat))
            continue;
        const nt_loss_sum *scores = (const nt_loss_sum *)(outputs + slot->offset);
        double sum = 0;
        double terms = 0;
        for (size_t stream = 0; stream < plan->model->batch; ++stream) {
            sum += scores[stream].sum;
            terms += scores[stream].terms;
        }
        if (terms == 0)
            continue;
        move_towards(&loss->latest, sum / terms, 1);
        nt_counter_set(&loss->latest_tick, tick);
        /* One output that was not finite would otherwise spoil the means for good. */
        if (!isfinite(sum))
            continue;
        uint64_t ticks = nt_counter_get(&loss->ticks) + 1;
        move_towards(&loss->recent, sum / terms, ticks < RECENT_TICKS ? ticks : RECENT_TICKS);
        move_towards(&loss->mean, sum / terms, ticks);
        nt_counter_set(&loss->ticks, ticks);
    }
}

void nt_losses_clear(nt_named_list *list) {
    for (nt_named_entry *entry = list->first; entry; entry = entry->next)
        nt_counter_set(&((nt_running_loss *)entry)->ticks, 0);
}

bool nt_losses_read(const nt_named_list *list, size_t index, nt_loss *loss) {
    const nt_running_loss *kept = nt_named_list_at(list, index);
    if (!kept)
        return false;
    *loss =
        (nt_loss){kept->entry.name, nt_counter_get(&kept->ticks),      kept->latest, kept->recent,
                  kept->mean,       nt_counter_get(&kept->latest_tick)};
    if (!loss->ticks)
        loss->latest = loss->recent = loss->mean = NAN;
    return true;
}
