/* Withholds a tick from learning by a `clean` of 0 in its frame's clock. The clock among the held
 * inputs has only the causes that outlast a tick: edits and skipped periods. */
#include "runtime/engine/withhold.h"

#include <math.h>

#include "graphs/plan/actions.h"
#include "kernels/support/processor.h"

/* How long after the first input the others may start, before they are taken for set-points. */
#define START_NS (100 * NT_MILLISECOND_NS)

static bool any_is_written(const nt_port_table *table, size_t stream) {
    for (size_t i = 0; i < table->file->model.input_count; ++i) {
        const nt_sensor *sensor = &table->inputs[i]->guard.sensor;
        if (sensor->reach && nt_sensor_is_written(sensor, stream))
            return true;
    }
    return false;
}

static bool has_network(const nt_plan *plan) {
    bool found = false;
    for (size_t i = 0; i < plan->node_count; ++i)
        found |= plan->nodes[i].traits.connectome != NULL;
    return found;
}

/* Whether a level that was never written is a sensor that has yet to start. One that the host
 * has not even looked up is waited for only where a learner would not forget a wrong sample. With
 * no input at all there is nothing to learn from, unless a network fires by itself. */
static bool is_awaited(const nt_engine *engine, nt_port_entry *input, size_t stream) {
    const nt_sensor *sensor = &input->guard.sensor;
    nt_cadence *cadence = &sensor->states[stream].cadence;
    if (cadence->phase != NT_CADENCE_UNWRITTEN || !sensor->reach ||
        sensor->input->timeout_ticks != NT_TIMEOUT_AUTO)
        return false;
    if (!sensor->reach->lasts && !atomic_load_explicit(&input->bound, memory_order_relaxed))
        return false;
    if (any_is_written(engine->io.table, stream))
        return cadence->idle < nt_divide_up(START_NS, (size_t)engine->info.period_ns);
    cadence->idle = 0;
    return !has_network(&engine->instance->plan);
}

static bool pass_if_sound(nt_sensor *sensor, size_t stream) {
    nt_sensor_state *state = &sensor->states[stream];
    if (!nt_sensor_is_sound(state))
        return false;
    state->cadence.idle = sensor->input->hold == NT_HOLD_LEVEL;
    return true;
}

/* Looks at the streams from `first` on, and returns whether the input keeps any from learning. It
 * is out of line, since act pays for the usual case alone. */
static __attribute__((noinline)) bool watch_input(nt_engine *engine, nt_port_entry *input,
                                                  nt_clock *clock, size_t first) {
    nt_input_guard *guard = &input->guard;
    nt_sensor *sensor = &guard->sensor;
    const bool level = sensor->input->hold == NT_HOLD_LEVEL;
    bool any_stale = false;
    bool any_awaited = false;
    bool spoils = false;
    nt_sensor_unpack(sensor);
    for (size_t stream = first; stream < sensor->streams; ++stream) {
        nt_sensor_state *state = &sensor->states[stream];
        if (pass_if_sound(sensor, stream))
            continue;
        nt_stream_clock *own = &nt_clock_streams(clock)[stream];
        nt_sensor_check_saved_cadence(sensor, stream);
        const bool stale = nt_sensor_is_stale(sensor, stream);
        const bool awaited = is_awaited(engine, input, stream);
        const bool stand_in = stale || awaited || state->held == NT_SENSOR_BAD_VALUE;
        if (sensor->reach && nt_sensor_spoils(sensor, stream, clock->tick, own->age, stand_in)) {
            own->clean = 0;
            spoils = true;
        }
        any_stale |= stale;
        any_awaited |= awaited;
        state->cadence.idle += level && state->cadence.idle < NT_OLDEST;
        state->held = level ? state->held : NT_SENSOR_SOUND;
    }
    if (!any_stale && !any_awaited && !spoils)
        return false;
    if (any_stale) {
        clock->flags |= NT_INPUT_STALE;
        ++guard->stats.stale_ticks;
        nt_counter_add(&engine->statistics.stale_inputs, 1);
    }
    guard->stats.awaited_ticks += any_awaited && clock->learning;
    guard->stats.unlearned_ticks += spoils && clock->learning;
    return spoils;
}

static bool is_after_break(const nt_engine *engine) {
    const nt_plan *plan = &engine->instance->plan;
    const nt_stream_clock *streams = nt_clock_streams(nt_io_clock(&engine->io));
    const size_t count = plan->learns ? plan->model->batch : 0;
    unsigned found = 0;
    for (size_t i = 0; i < count; ++i)
        found |= streams[i].clean <= plan->longest_horizon;
    return found;
}

void nt_engine_withhold(nt_engine *engine, nt_clock *clock) {
    const nt_port_table *table = engine->io.table;
    nt_statistics *statistics = &engine->statistics;
    const bool after_break = is_after_break(engine);
    const bool unsent = engine->unsent_ticks;
    if (unsent) {
        --engine->unsent_ticks;
        nt_clock_streams(clock)->clean = 0;
    }
    bool withheld = after_break || unsent;
    for (size_t i = 0; i < table->file->model.input_count; ++i) {
        nt_sensor *sensor = &table->inputs[i]->guard.sensor;
        if (sensor->input->hold == NT_HOLD_TARGET)
            continue;
        const size_t count = nt_sensor_state_count(sensor);
        size_t stream = 0;
        while (stream < count && pass_if_sound(sensor, stream))
            ++stream;
        if (stream < count)
            withheld |= watch_input(engine, table->inputs[i], clock, stream);
    }
    const bool after_skip = nt_skips_linger(&engine->skips) &&
                            nt_skips_pass_tick(&engine->skips, &engine->instance->plan);
    if (!withheld || !clock->learning)
        return;
    nt_counter_add(&statistics->unlearned_ticks, 1);
    nt_counter_add(&statistics->unlearned_after_skips, after_break && after_skip);
    nt_counter_add(&statistics->unlearned_after_edits, after_break && !after_skip);
    nt_counter_add(&statistics->unlearned_after_guards, unsent);
}

static bool was_changed(const nt_io *io, const nt_action_drive *drive) {
    const nt_port_entry *output = io->table->outputs[drive->output];
    const float *wanted = (const float *)(io->outputs + output->offset);
    const size_t i = drive->output_channel;
    if (!output->sent || output->sent == wanted)
        return false;
    if (drive->reads_labels && isnan(wanted[i]))
        return false;
    return output->sent[i] != wanted[i];
}

static bool was_sent(const nt_io *io, const nt_action *action) {
    for (const nt_action_drive *drive = action->drives; drive; drive = drive->next) {
        if (was_changed(io, drive))
            return false;
    }
    return true;
}

/* What was sent shows in the plant from the next tick on, so all ticks up to the longest delay are
 * withheld, and not only those at each delay. */
void nt_engine_note_sent(nt_engine *engine) {
    for (const nt_action *action = engine->instance->plan.actions; action; action = action->next) {
        if (!action->drives || was_sent(&engine->io, action))
            continue;
        const nt_reach *reach = action->port->reach;
        const uint32_t least = reach->delays[reach->delay_count - 1] + reach->span;
        const uint32_t left = engine->unsent_ticks;
        engine->unsent_ticks = (uint32_t)nt_max_size(left, nt_reach_linger(reach, left, least));
    }
}

/* A `clean` of 1 lets a label through only if its output came after the skip. */
void nt_engine_note_skip(nt_engine *engine, uint64_t periods) {
    const nt_plan *plan = &engine->instance->plan;
    if (!nt_skips_note(&engine->skips, plan, periods))
        return;
    nt_stream_clock *streams = nt_clock_streams(nt_io_clock(&engine->io));
    for (size_t i = 0; i < plan->model->batch; ++i)
        streams[i].clean = streams[i].clean > 0;
}

void nt_engine_note_break(nt_engine *engine) {
    size_t seen_for = engine->guards.spoiled_ticks;
    for (size_t i = 0; i < engine->io.table->file->model.input_count; ++i) {
        const nt_reach *reach = engine->io.table->inputs[i]->guard.sensor.reach;
        if (reach)
            seen_for = nt_max_size(seen_for, (size_t)reach->delays[reach->delay_count - 1] +
                                                 reach->span + reach->fading);
    }
    /* A `clean` of 0 is itself one tick that is not learned from. */
    engine->guards.spoiled_ticks = (uint32_t)nt_min_size(seen_for - (seen_for > 0), NT_OLDEST);
    for (size_t i = 0; i < engine->info.batch; ++i) {
        nt_stream_clock *stream = &nt_clock_streams(nt_io_clock(&engine->io))[i];
        stream->clean = !seen_for && stream->clean;
    }
}
