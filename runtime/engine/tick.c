/* One tick, driven by the host. */
#include <string.h>

#include "graphs/backends/bus.h"
#include "kernels/support/processor.h"
#include "runtime/engine/engine.h"

/* Inputs this large are written past the caches, since only the GPU reads them. */
#define UNCACHED_INPUT_BYTES 65536

static void count_arming(nt_statistics *s, nt_arming_counts *counts) {
    nt_counter_add(&s->armed_acts, counts->answers);
    nt_counter_add(&s->give_ups, counts->give_ups);
    nt_counter_add(&s->second_attempts, counts->second_attempts);
    nt_counter_add(&s->disarms, counts->disarms);
    *counts = (nt_arming_counts){0};
}

bool nt_engine_checked(nt_engine *engine, bool succeeded) {
    if (engine->backend->arms)
        count_arming(&engine->statistics, &engine->backend->arming);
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

static void copy_inputs(const nt_plan *plan, nt_frame frame, const char *inputs) {
    if (frame.across_bus && plan->input_bytes > UNCACHED_INPUT_BYTES)
        nt_bus_post(frame.inputs, inputs, plan->input_bytes);
    else
        memcpy(frame.inputs, inputs, plan->input_bytes);
}

void nt_engine_fill_frame(nt_engine *engine, nt_frame frame) {
    const nt_plan *plan = &engine->instance->plan;
    copy_inputs(plan, frame, engine->table->held);
    nt_engine_withhold(engine, (nt_clock *)frame.inputs);
    nt_clock *clock = nt_engine_clock(engine);
    ++clock->tick;
    clock->flags = 0;
    const bool spoiled = engine->guards.spoiled_ticks;
    engine->guards.spoiled_ticks -= spoiled;
    for (size_t i = 0; i < plan->model->batch; ++i) {
        nt_stream_clock *stream = &nt_clock_streams(clock)[i];
        stream->age += stream->age < NT_OLDEST;
        stream->clean = spoiled ? 0 : stream->clean + (stream->clean < NT_OLDEST);
    }
    nt_port_table_clear_inputs(engine->table, false);
}

void nt_engine_show_frame(nt_engine *engine, nt_frame frame) {
    const nt_port_table *table = engine->table;
    nt_engine_read_update_status(engine);
    nt_output_changes changes = {0};
    for (size_t i = 0; i < table->file->model.output_count; ++i) {
        nt_port_entry *port = table->outputs[i];
        if (port->fallback)
            nt_port_follow_pose(port, frame.inputs);
        port->sent = nt_output_guard_apply(&port->output_guard,
                                           (const float *)(frame.outputs + port->offset), &changes);
    }
    nt_counter_add(&engine->statistics.limited_outputs, changes.limited);
    nt_counter_add(&engine->statistics.replaced_outputs, changes.replaced);
    engine->flags = ((const nt_clock *)frame.inputs)->flags | engine->guards.flags |
                    (changes.limited ? NT_OUTPUT_LIMITED : 0U) |
                    (changes.replaced ? NT_OUTPUT_REPLACED : 0U) |
                    (changes.faded ? NT_OUTPUT_FADING : 0U);
    engine->guards.flags = 0;
    engine->outputs = frame.outputs;
    engine->has_ticked = true;
    ++engine->tick;
}

static void note_settled(nt_engine *engine, nt_routine routine, int64_t duration_ns) {
    engine->unsettled = false;
    nt_engine_note_settle(engine, routine);
    nt_stream_note_tick(engine, nt_frames_at(&engine->backend->slots, engine->slot).inputs);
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
    note_settled(engine, routine, nt_now_ns() - start);
    return true;
}

/* Each tick has one boundary. */
static bool end_tick(nt_engine *engine) {
    if (!nt_engine_settle(engine))
        return false;
    const bool due = engine->boundary_due;
    engine->boundary_due = false;
    return !due || nt_engine_pass_boundary(engine, nt_engine_may_wait(engine));
}

/* `filled` is NULL for the held inputs. */
static bool act(nt_engine *engine, bool settles, const char *filled) {
    if (!end_tick(engine))
        return false;
    nt_plugins_before_act(engine->plugins, &engine->plugin_shared, engine->tick);
    int64_t start = nt_now_ns();
    nt_backend *backend = engine->backend;
    engine->slot = (engine->slot + 1) % NT_SLOTS;
    nt_frame frame = nt_frames_at(&backend->slots, engine->slot);
    if (filled)
        copy_inputs(&engine->instance->plan, frame, filled);
    else
        nt_engine_fill_frame(engine, frame);
    const nt_routine routine = settles ? nt_engine_choose_settle(engine, frame) : NT_ROUTINE_ACT;
    if (!nt_engine_checked(
            engine, settles ? backend->calls->step(backend, engine->slot, routine, &engine->failure)
                            : backend->calls->act(backend, engine->slot, &engine->failure)))
        return false;
    nt_engine_show_frame(engine, frame);
    engine->unsettled = engine->boundary_due = true;
    nt_histogram_add(&engine->statistics.act, nt_now_ns() - start);
    nt_plugins_after_act(engine->plugins, &engine->plugin_shared, engine->tick - 1);
    if (settles)
        note_settled(engine, routine, 0);
    return true;
}

bool nt_engine_act(nt_engine *engine) {
    return act(engine, false, NULL);
}

bool nt_engine_act_ahead(nt_engine *engine) {
    return act(engine, engine->backend->calls->step, NULL);
}

bool nt_engine_act_filled(nt_engine *engine, const char *inputs) {
    return act(engine, engine->backend->calls->step, inputs);
}

bool nt_engine_prepare(nt_engine *engine) {
    if (!end_tick(engine))
        return false;
    nt_backend *backend = engine->backend;
    bool arms = backend->arms &&
                !atomic_load_explicit(&engine->arming_paused, memory_order_relaxed) &&
                (engine->driver == NT_DRIVEN_BY_HOST || engine->driver == NT_DRIVEN_IN_REAL_TIME);
    return !arms ||
           nt_engine_checked(engine, backend->calls->arm(backend, (engine->slot + 1) % NT_SLOTS,
                                                         &engine->failure));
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
    nt_engine_read_losses(engine);
    nt_engine_read_update_status(engine);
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
