/* The running losses. They belong to the engine, so that any thread can read them through edits. */
#ifndef NT_RUNTIME_ENGINE_LOSSES_H
#define NT_RUNTIME_ENGINE_LOSSES_H

#include <neurotick/neurotick.h>

#include "graphs/plan.h"
#include "kernels/support/counter.h"

typedef struct nt_engine_loss nt_engine_loss;
struct nt_engine_loss {
    _Atomic(nt_engine_loss *) next;
    const char *name;
    atomic_bool listed; /* the model has it now */
    nt_counter ticks;
    _Atomic double latest;
    _Atomic double recent;
    _Atomic double mean;
};

/* One for each name that there has been. A zeroed list is empty and ready. */
typedef struct nt_loss_list {
    _Atomic(nt_engine_loss *) first;
    nt_pool pool;
} nt_loss_list;

/* The loss of each of the plan's reports, in an array from `pool`. NULL when out of memory. */
nt_engine_loss **nt_losses_find(nt_loss_list *list, const nt_plan *plan, nt_pool *pool);

/* Lists those of a plan, and no others. */
void nt_losses_show(nt_loss_list *list, const nt_plan *plan, nt_engine_loss *const *losses);

/* Adds the losses among a settled frame's outputs. */
void nt_losses_score(const nt_plan *plan, nt_engine_loss *const *losses, const char *outputs);

void nt_losses_clear(nt_loss_list *list);

/* False past the last that is listed. */
bool nt_losses_read(const nt_loss_list *list, size_t index, nt_loss *loss);

#endif
