/* Turns a command into a new version of the model, and keeps those before for a revert. */
#include "runtime/control/edit.h"

#include "runtime/control/swap.h"
#include "runtime/control/wanted_files.h"

/* Has the watch follow the files that an edit has read, or was refused for. Returns whether the
 * command is dropped, since the watch will give it again once the files are whole. */
static bool await_files(nt_command_call *call, const nt_model_file *edit) {
    nt_control *control = call->control;
    if (!control->services.watcher)
        return false;
    nt_wanted_files_follow(&control->versions, control->services.watcher, edit, &(nt_failure){0});
    call->dropped = call->watched && nt_watcher_disturbed(control->services.watcher);
    return call->dropped;
}

static bool check_fixed(const nt_command_call *call, const nt_model_file *file) {
    const nt_model_file *running = call->control->versions.file;
    const bool cuda = call->control->engine->hardware.cuda;
    const char *key = file->model.period_ns != running->model.period_ns ? "period"
                      : file->backend != running->backend &&
                              file->backend == (cuda ? NT_BACKEND_CPU : NT_BACKEND_CUDA)
                          ? "backend"
                          : NULL;
    return !key ||
           nt_fail_model(call->failure, &nt_entries_find(&file->entries, key)->place,
                         "'%s' cannot change while the model runs; that needs a restart", key);
}

/* The run's checkpoint gets the weights that an edit has lost. Its next save, which belongs to
 * another lineage, then keeps that file. */
static void save_lost_weights(nt_command_call *call, const nt_snapshot *before) {
    nt_control *control = call->control;
    nt_statistics *statistics = &control->engine->statistics;
    nt_failure trouble;
    fputs("  before the edit, ", call->answer);
    const bool saved = nt_versions_save(
        &control->versions, before, control->services.settings.checkpoint, call->answer, &trouble);
    if (!saved)
        fprintf(call->answer, "%s\n", trouble.message);
    atomic_fetch_add(saved ? &statistics->saves : &statistics->save_errors, 1);
}

static void remember(const nt_swap *swap) {
    nt_control *control = swap->call->control;
    if (swap->before) {
        if (swap->saves_before)
            save_lost_weights(swap->call, swap->before);
        nt_undo_push(&control->versions.undo,
                     (nt_undo_step){.file = nt_model_file_hold(control->versions.file),
                                    .learned = swap->before,
                                    .lineage = nt_lineage_hold(control->versions.lineage),
                                    .loses_weights = swap->loses_weights});
    }
    if (swap->loses_weights)
        nt_versions_set_lineage(&control->versions, NULL, NT_NO_DIGEST);
}

static void adopt(nt_command_call *call, nt_model_file *file) {
    nt_control *control = call->control;
    nt_model_file_drop(control->versions.file);
    control->versions.file = file;
    nt_failure trouble;
    if (control->services.watcher &&
        !nt_wanted_files_follow(&control->versions, control->services.watcher, NULL, &trouble))
        fprintf(call->answer, "  its data files are not watched: %s\n", trouble.message);
}

static bool revert(nt_command_call *call) {
    nt_control *control = call->control;
    const nt_undo_step *step = nt_undo_latest(&control->versions.undo);
    if (!step)
        return nt_fail(call->failure, NT_FAILED_ARGUMENT, "there is no edit to revert");
    if (!nt_swap_make(&(nt_swap){.call = call, .file = step->file, .learned = step->learned}))
        return false;
    nt_versions_set_lineage(&control->versions, step->lineage, NT_NO_DIGEST);
    adopt(call, nt_model_file_hold(step->file));
    nt_undo_pop(&control->versions.undo);
    return true;
}

bool nt_command_call_edit(nt_command_call *call, nt_command command, const char *argument) {
    nt_control *control = call->control;
    if (control->services.watcher)
        nt_watcher_note_reading(control->services.watcher);
    if (command == NT_REVERT)
        return revert(call);
    nt_swap swap = {
        .call = call,
        .file = nt_versions_read_next(&control->versions, command, argument, call->failure)};
    const bool reads_file = command == NT_RELOAD && !argument;
    const bool whole = swap.file && !(reads_file && await_files(call, swap.file));
    const bool made = whole && check_fixed(call, swap.file) && nt_swap_make(&swap);
    if (reads_file && !call->dropped)
        control->versions.refusal = made ? (nt_failure){0} : *call->failure;
    if (made) {
        remember(&swap);
        adopt(call, swap.file);
        return true;
    }
    if (reads_file && !call->dropped)
        await_files(call, swap.file);
    nt_model_file_drop(swap.file);
    return false;
}
