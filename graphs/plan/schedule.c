/* Hands out beats, and picks the learner whose updates the host schedules. */
#include "graphs/plan/schedule.h"

static nt_beat *add_beat(nt_plan *plan, nt_beat wanted, const nt_place *place,
                         nt_failure *failure) {
    nt_beat *beat = nt_beats_add(&plan->beats, wanted);
    if (!beat)
        nt_failure_set(failure, NT_FAILED_MODEL, place,
                       "a model can have at most %d different 'every', over its nodes and its "
                       "further learners",
                       NT_MAX_BEATS);
    return beat;
}

bool nt_plan_schedule_node(nt_node *node, nt_failure *failure) {
    nt_plan *plan = node->plan;
    const nt_value *every = nt_node_in_model(node, plan->model)->every;
    if (!every)
        return true;
    if (node->op->can & (NT_OP_OWN_CHANNELS | NT_OP_ACTS_IN_PLACE))
        return nt_fail_model(
            failure, &every->place,
            "node '%s' (op: %s) must run at every tick, since spikes cannot be held", node->name,
            node->op->name);
    nt_beat *beat =
        add_beat(plan, (nt_beat){.every = (uint64_t)every->integer}, &every->place, failure);
    if (beat && !beat->clock_offset)
        beat->clock_offset = nt_plan_input_space(plan, nt_clock_bytes(plan->model->batch));
    node->beat = beat;
    return beat;
}

/* The first with a delay, or else the first with updates. */
static const nt_learner *choose_updater(const nt_plan *plan) {
    const nt_learner *chosen = NULL;
    for (const nt_learner *l = plan->learners; l < plan->learners + plan->learner_count; ++l) {
        if (l->every && (!chosen || (l->delay && !chosen->delay)))
            chosen = l;
    }
    return chosen;
}

/* Its first update comes at its last run within `every`, as the updater's does. */
static bool schedule_further(nt_learner *learner, const nt_learner *updater, nt_failure *failure) {
    nt_node *node = learner->node;
    if (node->beat == updater->node->beat && learner->every == updater->every &&
        learner->delay == updater->delay)
        return true;
    if (learner->delay)
        return nt_fail_model(failure, &node->place,
                             "'%s' and '%s' both have a 'delay', so they need the same one, the "
                             "same 'every', and outputs that run at the same ticks",
                             updater->node->name, node->name);
    const uint64_t run = nt_beat_every(node->beat);
    const nt_beat wanted = {
        .every = run * learner->every, .phase = run * (learner->every - 1), .updates = true};
    learner->beat = add_beat(node->plan, wanted, &node->place, failure);
    return learner->beat;
}

bool nt_plan_schedule_updates(nt_plan *plan, nt_failure *failure) {
    const nt_learner *updater = choose_updater(plan);
    if (!updater)
        return true;
    plan->updater = updater->node;
    plan->update_every = updater->every;
    plan->update_delay = updater->delay;
    plan->update_status_offset = nt_plan_frame_space(plan, plan->learner_count * sizeof(uint32_t));
    for (nt_learner *l = plan->learners; l < plan->learners + plan->learner_count; ++l) {
        if (l->every && !schedule_further(l, updater, failure))
            return false;
    }
    return true;
}
