/* One tick, and the public calls by which a host drives it. */
#include "runtime/engine/tick.h"

#include <string.h>

#include "graphs/backends/bus.h"
#include "kernels/support/processor.h"
#include "runtime/engine/change.h"
#include "runtime/engine/settle.h"
#include "runtime/engine/withhold.h"
#include "runtime/ports/action_limits.h"

/* Of inputs this large, lists are written straight to their frame. Across a bus all are written
 * past the caches, since only the GPU reads them. */
#define LARGE_INPUT_BYTES 65536

/* Copies the bytes from `first` up to `end`. */
static void copy_inputs(const nt_plan *plan, nt_frame frame, const char *inputs, size_t first,
                        size_t end) {
    if (frame.across_bus && plan->input_bytes > LARGE_INPUT_BYTES)
        nt_bus_post(frame.inputs + first, inputs + first, end - first);
    else
        memcpy(frame.inputs + first, inputs + first, end - first);
}

/* Copies all but the lists that are in the frame already. Inputs lie in the model's order. */
static void copy_held(const nt_plan *plan, nt_frame frame, nt_port_table *table) {
    size_t first = 0;
    for (size_t i = 0; plan->input_bytes > LARGE_INPUT_BYTES && i < plan->model->input_count; ++i) {
        nt_port_entry *input = table->inputs[i];
        if (input->in_frame != frame.inputs) {
            nt_port_hold(table, input);
            continue;
        }
        copy_inputs(plan, frame, table->held, first, input->offset);
        first = nt_round_up(input->offset + input->info->size * sizeof(float), NT_INPUT_ALIGNMENT);
    }
    copy_inputs(plan, frame, table->held, first, plan->input_bytes);
}

static unsigned next_slot(const nt_engine *engine) {
    return (engine->progress.slot + 1) % NT_SLOTS;
}

/* The next act's frame. It is free, since the last settle that read it ended before the latest act.
 */
static nt_frame next_frame(const nt_engine *engine) {
    return nt_frames_at(&engine->backend->slots, next_slot(engine));
}

/* The slow nodes that the next act runs. */
static nt_due due_to_act(const nt_engine *engine) {
    const nt_beats *beats = &engine->instance->plan.beats;
    const bool all = engine->guards.flags & NT_CATCHES_UP;
    return beats->of_nodes & (all ? NT_ALL_DUE : nt_beats_due(beats, nt_io_clock(&engine->io)));
}

void nt_engine_fill_frame(nt_engine *engine, nt_frame frame) {
    const nt_plan *plan = &engine->instance->plan;
    if (plan->actions)
        nt_port_table_limit_actions(engine->io.table, plan->actions);
    copy_held(plan, frame, engine->io.table);
    /* No frame is known to be free until an act has ended. */
    engine->io.table->next_frame = (nt_frame){0};
    nt_engine_withhold(engine, (nt_clock *)frame.inputs);
    if (plan->beats.count) {
        engine->backend->due = due_to_act(engine);
        nt_beats_set_clocks(&plan->beats, engine->backend->due, frame.inputs, plan->model->batch);
    }
    nt_clock *clock = nt_io_clock(&engine->io);
    ++clock->tick;
    clock->flags = 0;
    const bool spoiled = engine->guards.spoiled_ticks;
    engine->guards.spoiled_ticks -= spoiled;
    const uint32_t kept = spoiled ? 0 : UINT32_MAX;
    for (size_t i = 0, count = plan->model->batch; i < count; ++i) {
        nt_stream_clock *stream = &nt_clock_streams(clock)[i];
        stream->age += stream->age < NT_OLDEST;
        stream->clean = (stream->clean + (stream->clean < NT_OLDEST)) & kept;
    }
    nt_port_table_clear_inputs(engine->io.table, false);
}

void nt_engine_show_frame(nt_engine *engine, nt_frame frame) {
    const nt_port_table *table = engine->io.table;
    nt_engine_read_update_status(engine);
    nt_output_changes changes = {0};
    for (size_t i = 0; i < table->file->model.output_count; ++i) {
        nt_port_entry *port = table->outputs[i];
        if (port->fallback)
            nt_port_follow_pose(port, frame.inputs);
        if (port->output_guard.trust)
            nt_output_guard_weigh(&port->output_guard,
                                  (const float *)(frame.outputs + port->spread_offset));
        port->sent = nt_output_guard_apply(&port->output_guard,
                                           (const float *)(frame.outputs + port->offset), &changes);
        if (port->fed_back)
            memcpy(port->fed_back, port->sent, port->info->size * sizeof(float));
    }
    nt_counter_add(&engine->statistics.limited_outputs, changes.limited);
    nt_counter_add(&engine->statistics.replaced_outputs, changes.replaced);
    nt_counter_add(&engine->statistics.unsure_outputs, changes.unsure);
    engine->io.flags =
        ((const nt_clock *)frame.inputs)->flags | (engine->guards.flags & ~NT_CATCHES_UP) |
        (changes.limited ? NT_OUTPUT_LIMITED : 0U) | (changes.replaced ? NT_OUTPUT_REPLACED : 0U) |
        (changes.unsure ? NT_OUTPUT_UNSURE : 0U) | (changes.faded ? NT_OUTPUT_FADING : 0U);
    engine->guards.flags = 0;
    engine->io.outputs = frame.outputs;
    if (engine->instance->plan.actions)
        nt_engine_note_sent(engine);
    engine->io.has_ticked = true;
    ++engine->io.tick;
}

/* Each tick has one boundary. */
static bool end_tick(nt_engine *engine) {
    if (!nt_engine_settle(engine))
        return false;
    const bool due = engine->progress.boundary_due;
    engine->progress.boundary_due = false;
    return !due || nt_engine_pass_boundary(engine, nt_engine_may_wait(engine));
}

/* `filled` is NULL for the held inputs. */
static bool act(nt_engine *engine, bool settles, const char *filled) {
    if (!end_tick(engine))
        return false;
    /* A tick that catches up acts and settles for different beats. */
    settles &= !(engine->guards.flags & NT_CATCHES_UP);
    nt_plugins_before_act(engine->plugins, &engine->plugin_shared, engine->io.tick);
    int64_t start = nt_now_ns();
    nt_backend *backend = engine->backend;
    engine->progress.slot = next_slot(engine);
    nt_frame frame = nt_frames_at(&backend->slots, engine->progress.slot);
    const nt_plan *plan = &engine->instance->plan;
    if (filled)
        copy_inputs(plan, frame, filled, 0, plan->input_bytes);
    else
        nt_engine_fill_frame(engine, frame);
    const nt_routine routine = settles ? nt_engine_choose_settle(engine, frame) : NT_ROUTINE_ACT;
    if (!nt_engine_checked(engine, settles ? backend->calls->step(backend, engine->progress.slot,
                                                                  routine, &engine->failure)
                                           : backend->calls->act(backend, engine->progress.slot,
                                                                 &engine->failure)))
        return false;
    nt_engine_show_frame(engine, frame);
    if (!filled && plan->input_bytes > LARGE_INPUT_BYTES)
        engine->io.table->next_frame = next_frame(engine);
    engine->progress.unsettled = engine->progress.boundary_due = true;
    engine->progress.act_ns = nt_now_ns() - start;
    nt_histogram_add(&engine->statistics.act, engine->progress.act_ns);
    nt_plugins_after_act(engine->plugins, &engine->plugin_shared, engine->io.tick - 1);
    if (settles)
        nt_engine_note_settled(engine, routine, 0);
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
    bool arms =
        backend->arms &&
        !atomic_load_explicit(&engine->handover.arming_paused, memory_order_relaxed) &&
        (engine->io.driver == NT_DRIVEN_BY_HOST || engine->io.driver == NT_DRIVEN_IN_REAL_TIME);
    backend->due = due_to_act(engine);
    return !arms || nt_engine_checked(
                        engine, backend->calls->arm(backend, next_slot(engine), &engine->failure));
}

/* The next act fills the same frame anew, and the latest outputs are in the other. */
void nt_engine_warm(nt_engine *engine) {
    nt_backend *backend = engine->backend;
    copy_held(&engine->instance->plan, next_frame(engine), engine->io.table);
    backend->due = due_to_act(engine);
    backend->calls->warm(backend, next_slot(engine));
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

nt_status nt_warm_caches(nt_engine *engine) {
    if (!nt_engine_outside_run(engine, "nt_warm_caches") || !end_tick(engine))
        return nt_engine_status(engine, false);
    if (engine->backend->calls->warm)
        nt_engine_warm(engine);
    return NT_OK;
}

uint64_t nt_tick(const nt_engine *engine) {
    return engine->io.tick;
}

unsigned nt_tick_flags(const nt_engine *engine) {
    return engine->io.outputs ? engine->io.flags : 0;
}
