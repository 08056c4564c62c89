/* Turns a command into a new version of the model, and keeps those before for a revert. */
#include <stdlib.h>
#include <string.h>

#include "runtime/control/swap.h"
#include "runtime/control/wanted_files.h"

/* Whether an override sets the key at the start of `path`, or one under it. */
static bool falls_under(const char *override, const char *path) {
    const size_t length = strcspn(path, "=");
    size_t end = nt_path_step_length(override, override);
    while (end < length && override[end] == '.')
        end += 1 + nt_path_step_length(override, override + end + 1);
    return end == length && strncmp(override, path, length) == 0;
}

static bool fail_unset(const nt_model_file *file, const char *path, nt_failure *failure) {
    (void)nt_fail(failure, NT_FAILED_ARGUMENT, "'%.200s' has no override", path);
    for (size_t i = 0; i < file->override_count; ++i)
        nt_failure_append(failure, "%s%s", i ? ", " : "; there are ", file->overrides[i]);
    return false;
}

/* These two work on the text that is running, whatever the file says by now. */
static nt_model_file *read_overridden(const nt_command_call *call, nt_model_request request,
                                      bool sets, const char *argument) {
    const nt_model_file *running = request.earlier;
    const char **overrides = nt_allocate(running->override_count + 1, sizeof *overrides);
    if (!overrides) {
        (void)nt_fail_memory(call->failure);
        return NULL;
    }
    size_t count = 0;
    for (size_t i = 0; i < running->override_count; ++i) {
        if (!falls_under(running->overrides[i], argument))
            overrides[count++] = running->overrides[i];
    }
    const bool differs =
        sets || count < running->override_count || fail_unset(running, argument, call->failure);
    if (sets)
        overrides[count++] = argument;
    request.overrides = overrides;
    request.override_count = count;
    request.trusts_files = true;
    nt_model_file *file = differs ? nt_model_file_read(&request, call->failure) : NULL;
    free(overrides);
    return file;
}

/* Messages name a path as the host gave it, unless it has changed its folder since. */
static const char *present_path(const nt_control *control, const char *path, nt_pool *pool) {
    const char *folder = nt_path_from(NULL, ".", pool);
    const char *whole = nt_path_from(control->folder, path, pool);
    return !whole || (folder && strcmp(folder, control->folder) == 0) ? path : whole;
}

static nt_model_file *read_version(nt_command_call *call, nt_command command, const char *argument,
                                   nt_pool *pool) {
    nt_control *control = call->control;
    const nt_model_file *running = control->file;
    nt_model_request request = {.path = present_path(control, control->model_path, pool),
                                .text = running->text,
                                .length = running->length,
                                .overrides = running->overrides,
                                .override_count = running->override_count,
                                .data_directory =
                                    present_path(control, control->data_directory, pool),
                                .earlier = running};
    if (command != NT_RELOAD)
        return read_overridden(call, request, command == NT_SET, argument);
    if (argument || control->from_file) {
        request.text = argument;
        request.length = argument ? strlen(argument) : 0;
    }
    if (!request.text)
        control->stamp = nt_file_stamp(request.path);
    return nt_model_file_read(&request, call->failure);
}

/* Has the watch follow the files that an edit has read, or was refused for. Returns whether the
 * job is dropped, since the watch will bring it again once those are whole. */
static bool await_files(nt_command_call *call, const nt_model_file *edit) {
    nt_control *control = call->control;
    if (!control->watcher)
        return false;
    nt_control_follow_files(control, control->watcher, edit, &(nt_failure){0});
    call->dropped = call->watched && nt_watcher_disturbed(control->watcher);
    return call->dropped;
}

static bool check_fixed(const nt_command_call *call, const nt_model_file *file) {
    const nt_model_file *running = call->control->file;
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
    const bool saved =
        nt_control_save(control, before, control->services.checkpoint, call->answer, &trouble);
    if (!saved)
        fprintf(call->answer, "%s\n", trouble.message);
    atomic_fetch_add(saved ? &statistics->saves : &statistics->save_errors, 1);
}

static void remember(const nt_swap *swap) {
    nt_control *control = swap->call->control;
    if (swap->before) {
        if (swap->saves_before)
            save_lost_weights(swap->call, swap->before);
        nt_undo_push(&control->undo, (nt_undo_step){.file = nt_model_file_hold(control->file),
                                                    .learned = swap->before,
                                                    .lineage = nt_lineage_hold(control->lineage),
                                                    .loses_weights = swap->loses_weights});
    }
    if (swap->loses_weights)
        nt_control_go_on_from(control->engine, NULL, NT_NO_DIGEST);
}

static void adopt(nt_command_call *call, nt_model_file *file) {
    nt_control *control = call->control;
    nt_model_file_drop(control->file);
    control->file = file;
    nt_failure trouble;
    if (control->watcher && !nt_control_follow_files(control, control->watcher, NULL, &trouble))
        fprintf(call->answer, "  its data files are not watched: %s\n", trouble.message);
}

static bool revert(nt_command_call *call) {
    nt_control *control = call->control;
    const nt_undo_step *step = nt_undo_latest(&control->undo);
    if (!step)
        return nt_fail(call->failure, NT_FAILED_ARGUMENT, "there is no edit to revert");
    if (!nt_swap_make(&(nt_swap){.call = call, .file = step->file, .learned = step->learned}))
        return false;
    nt_control_go_on_from(control->engine, step->lineage, NT_NO_DIGEST);
    adopt(call, nt_model_file_hold(step->file));
    nt_undo_pop(&control->undo);
    return true;
}

bool nt_command_call_edit(nt_command_call *call, nt_command command, const char *argument) {
    nt_control *control = call->control;
    if (control->watcher)
        nt_watcher_note_reading(control->watcher);
    if (command == NT_REVERT)
        return revert(call);
    nt_pool pool = {0};
    nt_swap swap = {.call = call, .file = read_version(call, command, argument, &pool)};
    nt_pool_release(&pool);
    const bool reads_file = command == NT_RELOAD && !argument;
    const bool whole = swap.file && !(reads_file && await_files(call, swap.file));
    const bool made = whole && check_fixed(call, swap.file) && nt_swap_make(&swap);
    if (reads_file && !call->dropped)
        control->refusal = made ? (nt_failure){0} : *call->failure;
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
