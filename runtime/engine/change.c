/* Makes a change at a boundary: first the copies that can be spread over ticks, then all the rest
 * at once. */
#include "runtime/engine/change.h"

#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/engine/settle.h"
#include "runtime/engine/withhold.h"

/* A core copies some bytes in a nanosecond, so this takes about a tenth of the period. */
#define BYTES_PER_PERIOD_NS 0.5
#define MIN_BUDGET 65536

nt_change nt_change_for(const nt_engine *engine) {
    return (nt_change){.transfer = {.gradual = !engine->hardware.cuda}, .broken = NT_NO_PORT};
}

/* Goes on with the copies that can be spread out, and returns whether the rest can be done now.
 * Updates are held only where waiting would not do. */
static bool get_ready(nt_engine *engine, nt_change *change, bool may_wait) {
    const size_t budget =
        may_wait ? SIZE_MAX
                 : nt_max_size(MIN_BUDGET,
                               (size_t)(BYTES_PER_PERIOD_NS * (double)engine->info.period_ns));
    if (change->rewrites != engine->handover.rewrites)
        nt_transfer_restart(&change->transfer);
    change->rewrites = engine->handover.rewrites;
    engine->updates.held = false;
    if (!nt_transfer_rings(&change->transfer, engine->io.tick, budget))
        return false;
    if (change->awaits_job && !may_wait && engine->updates.state.in_flight &&
        !engine->backend->calls->job_done(engine->backend)) {
        engine->updates.held = engine->updates.state.until_due <= 1;
        return false;
    }
    engine->updates.held = !nt_transfer_trained(&change->transfer, budget);
    return !engine->updates.held;
}

static void swap(nt_engine *engine, nt_change *change) {
    nt_instance *old_instance = engine->instance;
    nt_port_table *old_table = engine->io.table;
    nt_plugin_set *old_plugins = engine->plugins;
    engine->plugins = change->plugins;
    nt_stream *old_stream = engine->stream;
    engine->stream = change->stream;
    change->stream = old_stream;
    nt_port_table_carry(change->table, old_table, engine->io.outputs, change->fades);
    nt_engine_adopt(engine, change->instance ? change->instance : old_instance, change->table);
    if (change->instance)
        nt_updates_resume(&engine->updates, &engine->instance->plan);
    engine->io.outputs = engine->io.outputs ? engine->io.table->shown : NULL;
    if (engine->io.outputs) /* the host may yet read them, within the new limits */
        nt_engine_note_sent(engine);
    engine->guards.flags |= NT_EDITED | (change->catches_up ? NT_CATCHES_UP : 0U);
    if (change->spoiled_ticks > engine->guards.spoiled_ticks)
        engine->guards.spoiled_ticks = change->spoiled_ticks;
    for (size_t i = 0; change->spoiled_ticks && i < engine->info.batch; ++i)
        nt_clock_streams(nt_io_clock(&engine->io))[i].clean = 0;
    change->instance = change->instance ? old_instance : NULL;
    change->table = old_table;
    change->plugins = old_plugins;
}

static bool commit(nt_engine *engine, nt_change *change) {
    const nt_transfer *transfer = &change->transfer;
    /* The guards must first hear what came of a GPU's latest update. No job is running, so this
     * waits only for the settle that the next act would wait for. */
    if (change->saves_guards && engine->pending.update_status && !nt_engine_finish(engine))
        return false;
    nt_backend *backend = change->instance ? change->instance->backend : engine->backend;
    const nt_backend_calls *calls = backend->calls;
    if ((transfer->at_once.count || change->table) &&
        !nt_engine_checked(engine, calls->move(backend, engine->backend, change->awaits_job,
                                               transfer->at_once.moves, transfer->at_once.count,
                                               &engine->failure)))
        return false;
    nt_port_table_unpack(engine->io.table);
    for (size_t i = 0; i < transfer->own.count; ++i) {
        const nt_move *move = &transfer->own.moves[i];
        memcpy(move->to, move->from, move->bytes);
    }
    if (change->learning != NT_SWITCH_NOT)
        nt_io_clock(&engine->io)->learning = change->learning == NT_SWITCH_ON;
    if (change->table && !nt_engine_checked(engine, calls->refresh(backend, &engine->failure)))
        return false;
    if (change->table)
        swap(engine, change);
    change->tick = engine->io.tick;
    return true;
}

/* Returns whether the change is over, one way or the other. */
static bool work_on(nt_engine *engine, nt_change *change, bool may_wait) {
    change->broken =
        change->table ? nt_port_table_broken(change->table, engine->io.table) : NT_NO_PORT;
    if (change->broken == NT_NO_PORT) {
        const bool sound =
            may_wait && change->awaits_job ? nt_engine_finish(engine) : nt_engine_healthy(engine);
        if (sound && !get_ready(engine, change, may_wait))
            return false;
        change->made = sound && commit(engine, change);
        if (!change->made)
            change->failure = engine->failure;
    }
    engine->updates.held = false;
    return true;
}

bool nt_engine_pass_boundary(nt_engine *engine, bool may_wait) {
    nt_change *change = nt_handover_offered(&engine->handover);
    if (!change)
        return true;
    const bool works = change->table || change->awaits_job;
    const int64_t start = nt_now_ns();
    if (work_on(engine, change, may_wait))
        nt_handover_complete(&engine->handover);
    if (works)
        nt_histogram_add(&engine->statistics.boundary, nt_now_ns() - start);
    return nt_engine_healthy(engine);
}

bool nt_change_make(nt_engine *engine, nt_change *change, bool direct, nt_failure *failure) {
    if (change->transfer.exhausted)
        return nt_fail_memory(failure);
    change->broken =
        change->table ? nt_port_table_broken(change->table, engine->io.table) : NT_NO_PORT;
    if (change->broken == NT_NO_PORT && direct)
        work_on(engine, change, true);
    else if (change->broken == NT_NO_PORT)
        nt_handover_await(&engine->handover, change);
    if (change->broken != NT_NO_PORT)
        return nt_port_table_explain(change->table, engine->io.table, change->broken, failure);
    if (!change->made)
        *failure = change->failure;
    else if (change->table)
        nt_stream_begin(engine->stream);
    return change->made;
}

void nt_change_release(nt_engine *engine, nt_change *change, bool direct) {
    if (change->made && change->table) {
        /* By the next boundary the host has acted again, or has made a call that blocks. */
        nt_change nothing = nt_change_for(engine);
        if (direct)
            nt_engine_finish(engine);
        else
            nt_handover_await(&engine->handover, &nothing);
    }
    nt_stream_free(change->stream);
    nt_plugins_free(change->plugins);
    engine->handover.arming_paused = change->instance != NULL;
    nt_instance_free(change->instance);
    engine->handover.arming_paused = false;
    nt_port_table_free(change->table);
    nt_transfer_release(&change->transfer);
}
