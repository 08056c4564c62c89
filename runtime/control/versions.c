/* Reads the model's next version from its file, its text or its overrides, and follows the lineage
 * of its weights. */
#include "runtime/control/versions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/checkpoint/checkpoint.h"

bool nt_versions_open(nt_model_versions *versions, nt_model_file *first, uint64_t weights_digest,
                      const nt_model_request *request, uint64_t stamp) {
    *versions = (nt_model_versions){.file = nt_model_file_hold(first),
                                    .lineage = nt_lineage_start(weights_digest),
                                    .from_file = !request->text,
                                    .stamp = stamp};
    nt_pool *pool = &versions->pool;
    versions->folder = nt_path_from(NULL, ".", pool);
    versions->model_path = nt_pool_format(pool, "%s", request->path);
    versions->data_directory =
        request->data_directory ? nt_pool_format(pool, "%s", request->data_directory) : NULL;
    return versions->lineage && versions->folder && versions->model_path &&
           !request->data_directory == !versions->data_directory;
}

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

/* `set` and `unset` work on the text that is running, whatever the file says by now. */
static nt_model_file *read_overridden(nt_model_request request, bool sets, const char *argument,
                                      nt_failure *failure) {
    const nt_model_file *running = request.earlier;
    const char **overrides = nt_allocate(running->override_count + 1, sizeof *overrides);
    if (!overrides) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    size_t count = 0;
    for (size_t i = 0; i < running->override_count; ++i) {
        if (!falls_under(running->overrides[i], argument))
            overrides[count++] = running->overrides[i];
    }
    const bool differs =
        sets || count < running->override_count || fail_unset(running, argument, failure);
    if (sets)
        overrides[count++] = argument;
    request.overrides = overrides;
    request.override_count = count;
    request.trusts_files = true;
    nt_model_file *file = differs ? nt_model_file_read(&request, failure) : NULL;
    free(overrides);
    return file;
}

/* Messages name a path as the host gave it, unless the working folder has changed since. */
static const char *present_path(const nt_model_versions *versions, const char *path,
                                nt_pool *pool) {
    const char *folder = nt_path_from(NULL, ".", pool);
    const char *whole = nt_path_from(versions->folder, path, pool);
    return !whole || (folder && strcmp(folder, versions->folder) == 0) ? path : whole;
}

static nt_model_file *read_version(nt_model_versions *versions, nt_command command,
                                   const char *argument, nt_pool *pool, nt_failure *failure) {
    const nt_model_file *running = versions->file;
    nt_model_request request = {.path = present_path(versions, versions->model_path, pool),
                                .text = running->text,
                                .length = running->length,
                                .overrides = running->overrides,
                                .override_count = running->override_count,
                                .data_directory =
                                    present_path(versions, versions->data_directory, pool),
                                .earlier = running};
    if (command != NT_RELOAD)
        return read_overridden(request, command == NT_SET, argument, failure);
    if (argument || versions->from_file) {
        request.text = argument;
        request.length = argument ? strlen(argument) : 0;
    }
    if (!request.text)
        versions->stamp = nt_file_stamp(request.path);
    return nt_model_file_read(&request, failure);
}

nt_model_file *nt_versions_read_next(nt_model_versions *versions, nt_command command,
                                     const char *argument, nt_failure *failure) {
    nt_pool pool = {0};
    nt_model_file *file = read_version(versions, command, argument, &pool, failure);
    nt_pool_release(&pool);
    return file;
}

void nt_versions_set_lineage(nt_model_versions *versions, nt_lineage *lineage, uint64_t digest) {
    nt_lineage *old = versions->lineage;
    if (!lineage && nt_lineage_has(old, digest))
        return;
    versions->lineage = lineage ? nt_lineage_hold(lineage) : nt_lineage_start(digest);
    nt_lineage_drop(old);
}

bool nt_versions_save(const nt_model_versions *versions, const nt_snapshot *snapshot,
                      const char *path, FILE *report, nt_failure *failure) {
    char *kept = NULL;
    size_t length = 0;
    FILE *lines = open_memstream(&kept, &length);
    if (!lines)
        return nt_fail_memory(failure);
    const bool saved = nt_checkpoint_save(snapshot, path, versions->lineage, lines, failure);
    fclose(lines);
    if (saved)
        fprintf(report, "saved %s at tick %" PRIu64 "\n%s", path, snapshot->tick, kept ? kept : "");
    free(kept);
    return saved;
}

void nt_versions_release(nt_model_versions *versions) {
    nt_model_file_drop(versions->file);
    nt_undo_release(&versions->undo);
    nt_lineage_drop(versions->lineage);
    nt_pool_release(&versions->pool);
}
