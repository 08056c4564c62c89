/* Turns a command into a new version of the model, and keeps the one before for a revert. */
#include <stdlib.h>
#include <string.h>

#include "runtime/control/swap.h"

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
static nt_model_file *read_overridden(const nt_job *job, nt_model_request request, bool sets,
                                      const char *argument) {
    const nt_model_file *running = request.earlier;
    const char **overrides = nt_allocate(running->override_count + 1, sizeof *overrides);
    if (!overrides) {
        (void)nt_fail_memory(job->failure);
        return NULL;
    }
    size_t count = 0;
    for (size_t i = 0; i < running->override_count; ++i) {
        if (!falls_under(running->overrides[i], argument))
            overrides[count++] = running->overrides[i];
    }
    const bool differs =
        sets || count < running->override_count || fail_unset(running, argument, job->failure);
    if (sets)
        overrides[count++] = argument;
    request.overrides = overrides;
    request.override_count = count;
    request.trusts_files = true;
    nt_model_file *file = differs ? nt_model_file_read(&request, job->failure) : NULL;
    free(overrides);
    return file;
}

/* Messages name a path as the host gave it, unless it has changed its folder since. */
static const char *present_path(const nt_control *control, const char *path, nt_pool *pool) {
    const char *folder = nt_path_from(NULL, ".", pool);
    const char *whole = nt_path_from(control->folder, path, pool);
    return !whole || (folder && strcmp(folder, control->folder) == 0) ? path : whole;
}

static nt_model_file *read_version(nt_job *job, nt_command command, const char *argument,
                                   nt_pool *pool) {
    nt_control *control = job->control;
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
        return read_overridden(job, request, command == NT_SET, argument);
    if (argument || control->from_file) {
        request.text = argument;
        request.length = argument ? strlen(argument) : 0;
    }
    if (!request.text)
        control->stamp = nt_file_stamp(request.path);
    nt_model_file *file = nt_model_file_read(&request, job->failure);
    job->dropped = job->watched && nt_watcher_disturbed(control->watcher);
    if (!job->dropped)
        return file;
    nt_model_file_drop(file);
    return NULL;
}

static bool check_fixed(const nt_job *job, const nt_model_file *file) {
    const nt_model_file *running = job->control->file;
    const bool cuda = job->control->engine->machine.cuda;
    const char *key = file->model.period_ns != running->model.period_ns ? "period"
                      : file->backend != running->backend &&
                              file->backend == (cuda ? NT_BACKEND_CPU : NT_BACKEND_CUDA)
                          ? "backend"
                          : NULL;
    return !key ||
           nt_fail_model(job->failure, &nt_entries_find(&file->entries, key)->place,
                         "'%s' cannot change while the model runs; that needs a restart", key);
}

static void keep_undo(nt_control *control, nt_model_file *file, nt_snapshot *learned) {
    nt_model_file_drop(control->undo_file);
    nt_snapshot_free(control->undo_learned);
    control->undo_file = file;
    control->undo_learned = learned;
}

bool nt_job_edit(nt_job *job, nt_command command, const char *argument) {
    nt_control *control = job->control;
    const bool reverts = command == NT_REVERT;
    if (reverts && !control->undo_file)
        return nt_fail(job->failure, NT_FAILED_ARGUMENT, "there is no edit to revert");
    nt_pool pool = {0};
    nt_swap swap = {.job = job,
                    .file = reverts ? nt_model_file_hold(control->undo_file)
                                    : read_version(job, command, argument, &pool),
                    .learned = reverts ? control->undo_learned : NULL};
    nt_pool_release(&pool);
    if (!swap.file || (!reverts && !check_fixed(job, swap.file)) || !nt_swap_make(&swap)) {
        nt_model_file_drop(swap.file);
        return false;
    }
    if (job->change.made)
        keep_undo(control, swap.before ? nt_model_file_hold(control->file) : NULL, swap.before);
    nt_model_file_drop(control->file);
    control->file = swap.file;
    nt_failure trouble;
    if (!nt_control_follow_files(control, &trouble))
        fprintf(job->answer, "  its data files are not watched: %s\n", trouble.message);
    return true;
}
