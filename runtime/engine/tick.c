/* One tick, driven by the host, and the statistics of all of them. */

#include "kernels/support/processor.h"
#include "runtime/engine/engine.h"

bool nt_engine_checked(nt_engine *engine, bool succeeded) {
    if (!succeeded && engine->failure.kind == NT_FAILED_DEVICE && !engine->faulted) {
        engine->faulted = true;
        engine->fault = engine->failure;
    }
    return succeeded;
}

bool nt_engine_healthy(nt_engine *engine) {
    if (engine->faulted)
        engine->failure = engine->fault;
    return !engine->faulted;
}

bool nt_engine_outside_run(nt_engine *engine, const char *name) {
    return engine->driver == NT_DRIVEN_BY_HOST ||
           nt_engine_refuse(engine, "%s cannot be called from within nt_run", name);
}

/* A GPU has written a frame's losses only once it is done with the next act. */
static void note_settled(nt_engine *engine, int64_t duration_ns) {
    engine->unsettled = false;
    nt_engine_score(engine, engine->unscored);
    engine->unscored = engine->backend->target.cuda ? engine->outputs : NULL;
    if (!engine->unscored)
        nt_engine_score(engine, engine->outputs);
    nt_histogram_add(&engine->statistics.settle, duration_ns);
}

bool nt_engine_settle(nt_engine *engine) {
    if (!nt_engine_healthy(engine))
        return false;
    if (!engine->unsettled)
        return true;
    int64_t start = nt_now_ns();
    nt_backend *backend = engine->backend;
    nt_routine routine =
        nt_engine_choose_settle(engine, nt_frames_at(&backend->slots, engine->slot));
    if (!nt_engine_checked(
            engine, backend->calls->settle(backend, engine->slot, routine, &engine->failure)))
        return false;
    note_settled(engine, nt_now_ns() - start);
    return true;
}

static bool act(nt_engine *engine, bool settles) {
    if (!nt_engine_settle(engine))
        return false;
    int64_t start = nt_now_ns();
    nt_backend *backend = engine->backend;
    engine->slot = (engine->slot + 1) % NT_SLOTS;
    nt_frame frame = nt_frames_at(&backend->slots, engine->slot);
    nt_engine_fill_frame(engine, frame);
    if (!nt_engine_checked(engine,
                           settles ? backend->calls->step(backend, engine->slot,
                                                          nt_engine_choose_settle(engine, frame),
                                                          &engine->failure)
                                   : backend->calls->act(backend, engine->slot, &engine->failure)))
        return false;
    nt_engine_show_frame(engine, frame);
    engine->unsettled = true;
    nt_histogram_add(&engine->statistics.act, nt_now_ns() - start);
    if (settles)
        note_settled(engine, 0);
    return true;
}

bool nt_engine_act(nt_engine *engine) {
    return act(engine, false);
}

bool nt_engine_act_ahead(nt_engine *engine) {
    return act(engine, engine->backend->calls->step);
}

bool nt_engine_prepare(nt_engine *engine) {
    nt_backend *backend = engine->backend;
    bool arms = backend->arms &&
                (engine->driver == NT_DRIVEN_BY_HOST || engine->driver == NT_DRIVEN_IN_REAL_TIME);
    return nt_engine_settle(engine) &&
           (!arms ||
            nt_engine_checked(engine, backend->calls->arm(backend, (engine->slot + 1) % NT_SLOTS,
                                                          &engine->failure)));
}

bool nt_engine_reach_boundary(nt_engine *engine) {
    if (engine->driver == NT_DRIVEN_OPEN_LOOP)
        return nt_engine_refuse(
            engine,
            "calls that block cannot be made from an open-loop run; use a tap, or NT_PACE_FREE");
    return nt_engine_finish(engine);
}

bool nt_engine_finish(nt_engine *engine) {
    if (!nt_engine_settle(engine) ||
        !nt_engine_checked(engine,
                           engine->backend->calls->finish(engine->backend, &engine->failure)))
        return false;
    nt_engine_score(engine, engine->unscored);
    engine->unscored = NULL;
    return true;
}

nt_status nt_finish(nt_engine *engine) {
    return nt_engine_status(engine, nt_engine_reach_boundary(engine));
}

nt_status nt_act(nt_engine *engine) {
    return nt_engine_status(engine,
                            nt_engine_outside_run(engine, "nt_act") && nt_engine_act(engine));
}

nt_status nt_settle(nt_engine *engine) {
    return nt_engine_status(engine, nt_engine_outside_run(engine, "nt_settle") &&
                                        nt_engine_prepare(engine));
}

nt_status nt_step(nt_engine *engine) {
    return nt_engine_status(engine, nt_engine_outside_run(engine, "nt_step") &&
                                        nt_engine_act_ahead(engine) && nt_engine_prepare(engine));
}

uint64_t nt_tick(const nt_engine *engine) {
    return engine->tick;
}

unsigned nt_tick_flags(const nt_engine *engine) {
    return engine->outputs ? engine->flags : 0;
}

void nt_stats_read(const nt_engine *engine, nt_stats *stats, size_t size) {
    const nt_statistics *s = &engine->statistics;
    const nt_arming_counts *arming = &engine->backend->arming;
    nt_stats ours = {.overruns = nt_counter_get(&s->overruns),
                     .skipped_periods = nt_counter_get(&s->skipped_periods),
                     .act = nt_histogram_summary(&s->act),
                     .settle = nt_histogram_summary(&s->settle),
                     .wake = nt_histogram_summary(&s->wake),
                     .updates = nt_counter_get(&s->updates),
                     .late_updates = nt_counter_get(&s->late_updates),
                     .armed_acts = arming->answers,
                     .give_ups = arming->give_ups,
                     .second_attempts = arming->second_attempts,
                     .disarms = arming->disarms,
                     .replaced_inputs = nt_counter_get(&s->replaced_inputs),
                     .limited_outputs = nt_counter_get(&s->limited_outputs),
                     .replaced_outputs = nt_counter_get(&s->replaced_outputs)};
    ours.ticks = ours.act.count;
    if (ours.ticks)
        ours.tick_ns =
            (double)(nt_counter_get(&s->act.total_ns) + nt_counter_get(&s->settle.total_ns)) /
            (double)ours.ticks;
    nt_write_sized(stats, size, &ours, sizeof ours);
}

size_t nt_stats_histogram(const nt_engine *engine, nt_bucket *buckets, size_t capacity) {
    return nt_histogram_list(&engine->statistics.act, buckets, capacity);
}

void nt_stats_clear(nt_engine *engine) {
    nt_statistics *s = &engine->statistics;
    nt_counter_set(&s->overruns, 0);
    nt_counter_set(&s->skipped_periods, 0);
    nt_counter_set(&s->updates, 0);
    nt_counter_set(&s->late_updates, 0);
    nt_counter_set(&s->replaced_inputs, 0);
    nt_counter_set(&s->limited_outputs, 0);
    nt_counter_set(&s->replaced_outputs, 0);
    nt_arming_counts *arming = &engine->backend->arming;
    arming->answers = arming->give_ups = arming->second_attempts = arming->disarms = 0;
    for (size_t i = 0; i < engine->loss_count; ++i)
        nt_counter_set(&engine->losses[i].ticks, 0);
    engine->unscored = NULL;
    nt_histogram_clear(&s->act);
    nt_histogram_clear(&s->settle);
    nt_histogram_clear(&s->wake);
}
