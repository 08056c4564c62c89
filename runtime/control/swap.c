/* Prepares an edit and makes it. An edit of live keys gives the running plan new constants. Any
 * other builds a new instance, and carries over the tensors whose fingerprints still match. */
#include "runtime/control/swap.h"

#include <inttypes.h>

#include "graphs/plan/actions.h"
#include "graphs/plan/build.h"
#include "graphs/plan/exports.h"
#include "graphs/plan/reload.h"
#include "runtime/control/report.h"
#include "runtime/engine/capture.h"

static size_t staged_size(const nt_arena_block *block) {
    return nt_round_up(block->bytes, NT_CACHE_LINE);
}

static bool stage_constants(nt_command_call *call, const nt_arena *blocks, nt_capture *capture) {
    for (size_t i = 0; i < blocks->count; ++i)
        capture->spare_bytes += staged_size(&blocks->blocks[i]);
    if (!nt_capture_prepare(capture, call->control->engine, &call->change, call->failure))
        return false;
    nt_transfer *transfer = &call->change.transfer;
    nt_backend *backend = capture->backend;
    char *staged = capture->spare;
    for (const nt_arena_block *block = blocks->blocks;
         block && block < blocks->blocks + blocks->count; staged += staged_size(block++)) {
        if (!backend->calls->copy_staged(
                backend, (nt_move){staged, block->initial_values, block->bytes}, call->failure))
            return false;
        nt_transfer_add(transfer, &transfer->at_once,
                        (nt_move){nt_bound_address(block->binding), staged, block->bytes});
    }
    return true;
}

/* With no table in the change after this, nothing differs. */
static bool prepare_live(nt_swap *swap, nt_capture *capture) {
    nt_command_call *call = swap->call;
    nt_engine *engine = call->control->engine;
    const nt_plan *plan = &engine->instance->plan;
    nt_arena blocks = {0};
    bool prepared = nt_plan_derive(plan, &swap->file->model, &blocks, call->failure);
    if (prepared && (nt_edit_effect(call->control->versions.file, swap->file) != NT_EFFECT_NONE ||
                     !nt_plugins_same(call->change.plugins, engine->plugins))) {
        call->change.table = nt_port_table_make(plan, swap->file, engine->io.table,
                                                &engine->io.catalog, call->failure);
        prepared = call->change.table && stage_constants(call, &blocks, capture);
    }
    nt_arena_release(&blocks);
    return prepared;
}

/* A tap that cannot be made is gone from the new table, which refuses the edit for it. */
static void tap_as_before(nt_plan *plan, const nt_port_table *table) {
    nt_failure ignored;
    for (const nt_port_entry *port = table->ports; port < table->ports + table->count; ++port) {
        if (port->kind == NT_PORT_TAP && port->bound)
            nt_plan_tap(plan, port->info->name, NULL, &ignored);
    }
}

static bool build(nt_swap *swap) {
    nt_command_call *call = swap->call;
    nt_engine *engine = call->control->engine;
    const bool new_weights =
        !swap->learned &&
        nt_entries_find(&swap->file->entries, "weights")->digest !=
            nt_entries_find(&call->control->versions.file->entries, "weights")->digest;
    nt_instance *instance = call->change.instance =
        nt_instance_describe(swap->file, new_weights, call->failure);
    if (!instance)
        return false;
    tap_as_before(&instance->plan, engine->io.table);
    engine->handover.arming_paused = true;
    const bool built = nt_hardware_open(&engine->hardware, instance, call->failure) &&
                       nt_instance_build(instance, &engine->statistics.losses, call->failure);
    engine->handover.arming_paused = false;
    if (built)
        call->change.table = nt_port_table_make(&instance->plan, swap->file, engine->io.table,
                                                &engine->io.catalog, call->failure);
    return call->change.table;
}

/* Fills each tensor from the revert's snapshot, or has the boundary fill it from the running one.
 */
static bool carry_over(nt_swap *swap) {
    nt_change *change = &swap->call->change;
    nt_plan *plan = &change->instance->plan;
    const nt_plan *running = &swap->call->control->engine->instance->plan;
    nt_tensor_matches *matches = &swap->matches;
    if (!nt_plan_match_tensors(plan, running, matches))
        return nt_fail_memory(swap->call->failure);
    change->spoiled_ticks = matches->spoiled_ticks;
    swap->loses_weights = !swap->learned && nt_plan_loses_weights(plan, running, matches);
    change->awaits_job = true;
    change->fades = swap->learned || nt_edit_effect(swap->call->control->versions.file,
                                                    swap->file) == NT_EFFECT_OUTPUTS;
    for (nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (swap->learned && !(tensor->flags & NT_TENSOR_UNSAVED) &&
            (tensor->role != NT_TENSOR_STATE || nt_tensor_is_bookkeeping(tensor))) {
            const nt_stored_tensor *saved =
                nt_safetensors_find(&swap->learned->contents, tensor->name);
            if (saved && !nt_tensor_is_bookkeeping(tensor) &&
                !nt_instance_write(change->instance, tensor, saved->data, swap->call->failure))
                return false;
            nt_matches_drop(matches, tensor);
        } else if (nt_matches_find(matches, tensor)) {
            nt_transfer_add_tensor(&change->transfer, nt_tensor_data(tensor),
                                   nt_matches_find(matches, tensor));
        }
        change->fades |= nt_tensor_starts_fresh(tensor, matches);
        change->catches_up |= tensor->flags & NT_TENSOR_HELD && !nt_matches_find(matches, tensor);
    }
    return true;
}

static bool prepare_rebuild(nt_swap *swap, nt_capture *capture) {
    nt_command_call *call = swap->call;
    nt_engine *engine = call->control->engine;
    if (!build(swap) || !carry_over(swap))
        return false;
    swap->saves_before = swap->loses_weights && call->control->services.settings.checkpoint;
    capture->learned_only = !swap->saves_before;
    return nt_capture_prepare(capture, engine, &call->change, call->failure) &&
           (!swap->saves_before || nt_capture_note_columns(capture, engine, call->failure));
}

static void report(const nt_swap *swap) {
    const nt_command_call *call = swap->call;
    const nt_change *change = &call->change;
    if (!change->made)
        fputs("nothing changed\n", call->answer);
    else
        fprintf(call->answer, "%s at tick %" PRIu64 "\n",
                swap->learned      ? "reverted the model and its weights"
                : change->instance ? "rebuilt the model"
                                   : "applied live keys",
                change->tick);
    nt_report_keys(call->answer, call->control->versions.file, swap->file);
    if (change->instance && !swap->learned)
        nt_report_tensors(call->answer, &change->instance->plan,
                          &call->control->engine->instance->plan, &swap->matches);
    if (change->instance)
        nt_report_warnings(call->answer, &change->instance->plan,
                           &call->control->engine->instance->plan);
    if (change->made)
        nt_report_plugins(call->answer, change->plugins, call->control->engine->plugins);
    if (change->spoiled_ticks > 1)
        fprintf(call->answer, "  nothing is learned for %u ticks, while new pasts fill\n",
                change->spoiled_ticks);
    if (change->fades && swap->file->model.fade_ticks)
        fprintf(call->answer, "  outputs fade over %s\n",
                nt_entries_find(&swap->file->entries, "fade")->text);
}

/* Plugins and topics come first, since what they declare is part of the model's structure. */
static bool prepare(nt_swap *swap, nt_capture *capture) {
    nt_command_call *call = swap->call;
    nt_engine *engine = call->control->engine;
    nt_change *change = &call->change;
    change->plugins =
        nt_plugins_create(&engine->plugin_shared, swap->file, engine->plugins, call->failure);
    if (!change->plugins || !nt_topics_declare(swap->file, call->failure))
        return false;
    const bool live = !swap->learned &&
                      nt_model_file_same_structure(call->control->versions.file, swap->file) &&
                      nt_plan_has_rates_of(&engine->instance->plan, &swap->file->model);
    if (!(live ? prepare_live : prepare_rebuild)(swap, capture))
        return false;
    if (!change->table)
        return true;
    if (!nt_plugins_activate(change->plugins, change->table, call->failure))
        return false;
    nt_plugins_carry(change->plugins, engine->plugins, &change->transfer);
    return nt_stream_make(&change->stream, &engine->stream_shared,
                          change->instance ? change->instance : engine->instance, change->table,
                          engine->stream, call->failure);
}

bool nt_swap_make(nt_swap *swap) {
    nt_command_call *call = swap->call;
    nt_engine *engine = call->control->engine;
    nt_change *change = &call->change;
    nt_capture capture = {.learned_only = true};
    const bool made =
        prepare(swap, &capture) &&
        (!change->table || nt_change_make(engine, change, call->direct, call->failure));
    /* Only a device that has failed can lose this, and the next tick says so. */
    nt_failure ignored;
    if (made && change->made && nt_capture_fetch(&capture, change, &ignored) && !swap->learned)
        swap->before = capture.snapshot;
    else
        nt_snapshot_free(capture.snapshot);
    if (made)
        report(swap);
    return made;
}
