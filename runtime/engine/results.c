/* Turns a settle's results into statistics, flags for the next act, and fades after a rollback. */
#include "runtime/engine/results.h"

#include "kernels/optim/rollback.h"
#include "kernels/support/processor.h"

static nt_counter *counter_for(nt_statistics *s, nt_tally_kind kind) {
    nt_counter *const counters[NT_TALLY_KINDS] = {
        [NT_TALLY_CLIPPED] = &s->clipped_values,     [NT_TALLY_OUTLIERS] = &s->outliers,
        [NT_TALLY_BAD_CLASSES] = &s->dropped_labels, [NT_TALLY_BAD_VARIANTS] = &s->skipped_indices,
        [NT_TALLY_NOT_FINITE] = &s->clipped_values,  [NT_TALLY_CAPPED_STIMULI] = &s->clipped_values,
        [NT_TALLY_BAD_RATES] = &s->clipped_values,   [NT_TALLY_BAD_TRAINS] = &s->clipped_values,
        [NT_TALLY_LONE_LABELS] = &s->dropped_labels};
    return counters[kind];
}

void nt_engine_read_scores(nt_engine *engine, const nt_instance *instance, const char *outputs,
                           uint64_t tick) {
    nt_losses_score(&instance->plan, instance->losses, outputs, tick);
    uint64_t *tallied = instance->tallied;
    for (const nt_tally *tally = instance->plan.tallies; tally; tally = tally->next, ++tallied) {
        const uint32_t *words = (const uint32_t *)(outputs + tally->offset);
        uint64_t count = 0;
        for (uint32_t i = 0; tick % nt_beat_every(tally->node->beat) == 0 && i < tally->words; ++i)
            count += words[i];
        *tallied += count;
        if (count)
            nt_counter_add(counter_for(&engine->statistics, tally->kind), count);
    }
}

void nt_engine_read_losses(nt_engine *engine) {
    const nt_pending_results *pending = &engine->pending;
    if (pending->losses)
        nt_engine_read_scores(engine, pending->instance, pending->losses, pending->tick);
    engine->pending.losses = NULL;
}

static void note_rollback(nt_engine *engine) {
    const nt_port_table *table = engine->io.table;
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    for (size_t i = 0; i < table->file->model.output_count; ++i) {
        if (table->outputs[i]->output_guard.learned)
            nt_output_guard_fade(&table->outputs[i]->output_guard, NULL);
    }
    nt_float_mode_swap(host_mode);
    engine->guards.flags |= NT_ROLLED_BACK;
    nt_counter_add(&engine->statistics.rollbacks, 1);
    nt_counter_set(&engine->statistics.rolled_back_at, engine->io.tick);
}

static void count_update(nt_engine *engine, uint32_t status) {
    if (status & NT_UPDATE_SKIPPED) {
        engine->guards.flags |= NT_GRADIENT_SKIPPED;
        nt_counter_add(&engine->statistics.skipped_gradients, 1);
    }
    nt_counter_add(&engine->statistics.clipped_gradients, (status & NT_UPDATE_CLIPPED) != 0);
    nt_counter_add(&engine->statistics.resting_updates, (status & NT_UPDATE_RESTED) != 0);
    if (status & NT_UPDATE_ROLLED_BACK)
        note_rollback(engine);
}

void nt_engine_read_update_status(nt_engine *engine) {
    uint32_t *words = engine->pending.update_status;
    if (!words)
        return;
    engine->pending.update_status = NULL;
    engine->guards.doubted = false;
    for (size_t i = 0; i < engine->pending.instance->plan.learner_count; ++i) {
        const uint32_t status = words[i];
        if (!status)
            continue;
        words[i] = 0;
        engine->guards.doubted |= (status & NT_UPDATE_DOUBTED) != 0;
        count_update(engine, status);
    }
}

void nt_engine_note_settle(nt_engine *engine, nt_routine routine) {
    const nt_plan *plan = &engine->instance->plan;
    const nt_port_table *table = engine->io.table;
    const size_t updates = nt_updates_landing(plan, routine, engine->backend->due);
    const bool stepped = updates > 0;
    if (stepped)
        nt_counter_add(&engine->statistics.updates, updates);
    for (size_t i = 0; stepped && i < table->file->model.output_count; ++i) {
        nt_port_entry *port = table->outputs[i];
        if (port->output_guard.learned)
            nt_output_guard_note_update(&port->output_guard, port->sent, !engine->guards.doubted);
    }
    nt_engine_read_losses(engine);
    char *outputs = nt_frames_at(&engine->backend->slots, engine->progress.slot).outputs;
    engine->pending =
        (nt_pending_results){engine->instance, engine->io.tick - 1, outputs,
                             stepped ? (uint32_t *)(outputs + plan->update_status_offset) : NULL};
    if (!engine->hardware.cuda) {
        nt_engine_read_losses(engine);
        nt_engine_read_update_status(engine);
    }
}
