/* Counts down to the start and the landing of each update. */
#include "runtime/engine/updates.h"

void nt_updates_reset(nt_updates *updates, const nt_plan *plan) {
    updates->state = (nt_update_state){.until_start = plan->update_every};
}

bool nt_updates_resume(nt_updates *updates, const nt_plan *plan) {
    const nt_update_state saved = updates->state;
    updates->state =
        (nt_update_state){(uint32_t)nt_min_size(saved.until_start, plan->update_every),
                          (uint32_t)nt_min_size(saved.until_due, plan->update_delay),
                          saved.in_flight && plan->update_delay, saved.late && plan->update_delay};
    return !saved.in_flight || updates->state.in_flight;
}

nt_routine nt_updates_choose_settle(nt_updates *updates, const nt_instance *instance,
                                    const nt_clock *clock, bool may_wait,
                                    nt_statistics *statistics) {
    const nt_plan *plan = &instance->plan;
    nt_update_state *state = &updates->state;
    if (!plan->update_every || !clock->learning ||
        !nt_beat_is_due(plan->updater->beat, instance->backend->due))
        return NT_ROUTINE_SETTLE;
    bool applies = false;
    state->until_start -= state->until_start > 0;
    state->until_due -= state->until_due > 0;
    if (state->in_flight && !state->until_due) {
        applies =
            !updates->held && (may_wait || instance->backend->calls->job_done(instance->backend));
        nt_counter_add(&statistics->late_updates, !applies && !state->late);
        state->in_flight = state->late = !applies;
    }
    const bool may_start = !state->in_flight && !state->until_start;
    const bool starts = may_start && !updates->held;
    if (may_start && !starts) {
        nt_counter_add(&statistics->late_updates, !state->late);
        state->late = true;
    }
    if (starts)
        *state = (nt_update_state){plan->update_every, plan->update_delay, plan->update_delay > 0,
                                   false};
    return nt_settle_routine(applies, starts);
}

size_t nt_updates_landing(const nt_plan *plan, nt_routine routine, nt_due due) {
    const bool scheduled =
        plan->update_delay ? nt_routine_applies(routine) : nt_routine_starts(routine);
    size_t count = 0;
    for (const nt_learner *l = plan->learners; l < plan->learners + plan->learner_count; ++l)
        count += l->every && (l->beat ? nt_beat_is_due(l->beat, due) : scheduled);
    return count;
}
