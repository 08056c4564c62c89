/* The schedule of a learner's updates: the ticks at which one starts, and at which it lands. */
#ifndef NT_RUNTIME_ENGINE_UPDATES_H
#define NT_RUNTIME_ENGINE_UPDATES_H

#include "runtime/instance/instance.h"
#include "runtime/stats/counters.h"

/* Where updates stand. The first two count down, in runs of the updater that learn. Checkpoints
 * hold the struct as it is. */
typedef struct nt_update_state {
    uint32_t until_start;
    uint32_t until_due;
    uint32_t in_flight;
    uint32_t late;
} nt_update_state;

typedef struct nt_updates {
    nt_update_state state;
    bool held;       /* none starts or lands, since a change is copying what they write */
    bool host_waits; /* a host that drives the ticks would rather wait than have one land late */
} nt_updates;

/* As before the first tick. */
void nt_updates_reset(nt_updates *updates, const nt_plan *plan);

/* Fits a state that may come from another `every` or `delay` to the plan. False if that drops the
 * update in flight. */
bool nt_updates_resume(nt_updates *updates, const nt_plan *plan);

/* Decides which settle the tick with this `clock` gets, and counts its part of an update as done.
 * Unless it `may_wait`, an update whose job is not done is postponed. */
nt_routine nt_updates_choose_settle(nt_updates *updates, const nt_instance *instance,
                                    const nt_clock *clock, bool may_wait,
                                    nt_statistics *statistics);

/* How many learners change their parameters in that settle. */
size_t nt_updates_landing(const nt_plan *plan, nt_routine routine, nt_due due);

#endif
