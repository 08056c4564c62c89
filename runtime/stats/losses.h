/* The running losses: the latest value and the means of each, which any thread can read. */
#ifndef NT_RUNTIME_STATS_LOSSES_H
#define NT_RUNTIME_STATS_LOSSES_H

#include <neurotick/neurotick.h>

#include "graphs/plan/plan.h"
#include "kernels/support/counter.h"
#include "runtime/stats/named_list.h"

typedef struct nt_running_loss {
    nt_named_entry entry;
    nt_counter ticks;
    nt_counter latest_tick;
    _Atomic double latest;
    _Atomic double recent;
    _Atomic double mean;
} nt_running_loss;

/* The loss of each of the plan's loss slots, in an array from `pool`. NULL when out of memory. */
nt_running_loss **nt_losses_find(nt_named_list *list, const nt_plan *plan, nt_pool *pool);

/* Lists the losses of a plan, and no others. */
void nt_losses_show(nt_named_list *list, const nt_plan *plan, nt_running_loss *const *losses);

/* Adds the losses among a settled frame's outputs. */
void nt_losses_score(const nt_plan *plan, nt_running_loss *const *losses, const char *outputs,
                     uint64_t tick);

void nt_losses_clear(nt_named_list *list);

/* False past the last that is listed. */
bool nt_losses_read(const nt_named_list *list, size_t index, nt_loss *loss);

#endif
