/* The host's side of learning: when updates start and land, the switch, streams and losses. */
#include <string.h>

#include "graphs/learner/learner.h"
#include "runtime/engine/engine.h"

#define RECENT_TICKS 1000

bool nt_engine_start_learning(nt_engine *engine) {
    const nt_plan *plan = &engine->plan;
    nt_engine_clock(engine)->learning = true;
    for (size_t stream = 0; stream < plan->model->batch; ++stream)
        nt_clock_streams(nt_engine_clock(engine))[stream].clean = NT_OLDEST;

    engine->update.until_start = plan->update_every;
    for (const nt_report *report = plan->reports; report; report = report->next)
        ++engine->loss_count;
    nt_engine_loss *loss = engine->losses =
        nt_pool_take(&engine->pool, engine->loss_count, sizeof *loss);
    for (const nt_report *report = plan->reports; loss && report; report = report->next)
        (loss++)->report = report;
    return loss || nt_fail_memory(&engine->failure);
}

bool nt_engine_resume_updates(nt_engine *engine, nt_update_state saved) {
    const nt_plan *plan = &engine->plan;
    engine->update =
        (nt_update_state){(uint32_t)nt_min_size(saved.until_start, plan->update_every),
                          (uint32_t)nt_min_size(saved.until_due, plan->update_delay),
                          saved.in_flight && plan->update_delay, saved.late && plan->update_delay};
    if (saved.in_flight == engine->update.in_flight || !plan->update_every)
        return true;
    /* No settle could apply its gradients, so they must not count as labelled. */
    nt_backend *backend = engine->backend;
    return nt_engine_checked(
        engine, backend->calls->write(backend, nt_learner_of(plan)->optimizer.labelled,
                                      &(uint32_t){0}, sizeof(uint32_t), &engine->failure));
}

static bool may_wait(const nt_engine *engine) {
    return engine->driver == NT_DRIVEN_BY_HOST ? engine->waits_for_updates
                                               : engine->driver != NT_DRIVEN_IN_REAL_TIME;
}

nt_routine nt_engine_choose_settle(nt_engine *engine, nt_frame frame) {
    const nt_plan *plan = &engine->plan;
    nt_update_state *state = &engine->update;
    if (!plan->update_every || !((const nt_clock *)frame.inputs)->learning)
        return NT_ROUTINE_SETTLE;
    bool applies = false;
    state->until_start -= state->until_start > 0;
    state->until_due -= state->until_due > 0;
    if (state->in_flight && !state->until_due) {
        applies = may_wait(engine) || engine->backend->calls->job_done(engine->backend);
        nt_counter_add(&engine->statistics.late_updates, !applies && !state->late);
        state->in_flight = state->late = !applies;
    }
    const bool starts = !state->in_flight && !state->until_start;
    if (starts)
        *state = (nt_update_state){plan->update_every, plan->update_delay, plan->update_delay > 0,
                                   false};
    nt_counter_add(&engine->statistics.updates, plan->update_delay ? applies : starts);
    return nt_settle_routine(applies, starts);
}

void nt_set_learning(nt_engine *engine, bool on) {
    nt_engine_clock(engine)->learning = on;
}

nt_status nt_reset_stream(nt_engine *engine, size_t stream) {
    const nt_plan *plan = &engine->plan;
    if (stream >= plan->model->batch)
        return nt_engine_status(
            engine,
            nt_engine_refuse(engine, "there is no stream %zu: the model has %u, counted from 0",
                             stream, plan->model->batch));
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (!node->op->replayable)
            return nt_engine_status(
                engine, nt_engine_refuse(engine, "node '%s' (op: %s) can only be reset by nt_reset",
                                         node->name, node->op->name));
    }
    nt_clock_streams(nt_engine_clock(engine))[stream].age = 0;
    return NT_OK;
}

static void move_towards(_Atomic double *mean, double value, uint64_t samples) {
    double old = atomic_load_explicit(mean, memory_order_relaxed);
    atomic_store_explicit(mean, samples == 1 ? value : old + (value - old) / (double)samples,
                          memory_order_relaxed);
}

void nt_engine_score(nt_engine *engine, const char *outputs) {
    for (size_t i = 0; outputs && i < engine->loss_count; ++i) {
        nt_engine_loss *loss = &engine->losses[i];
        const nt_loss_sum *scores = (const nt_loss_sum *)(outputs + loss->report->offset);
        double sum = 0;
        double terms = 0;
        for (size_t stream = 0; stream < engine->info.batch; ++stream) {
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

bool nt_loss_at(const nt_engine *engine, size_t index, nt_loss *loss, size_t size) {
    if (index >= engine->loss_count)
        return false;
    const nt_engine_loss *kept = &engine->losses[index];
    nt_loss ours = {kept->report->name, nt_counter_get(&kept->ticks), kept->latest, kept->recent,
                    kept->mean};
    if (!ours.ticks)
        ours.latest = ours.recent = ours.mean = NAN;
    nt_write_sized(loss, size, &ours, sizeof ours);
    return true;
}
