/* Writes and reads checkpoints, whose metadata holds the tick and each tensor's role and
 * fingerprint. */
#include "runtime/checkpoint/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/checkpoint/column_order.h"
#include "runtime/checkpoint/upgrade.h"

#define FORMAT_VERSION 2
#define VERSION_KEY "neurotick.checkpoint"
#define TICK_KEY "tick"
#define ROLE_KEY "role:"
#define FINGERPRINT_KEY "meaning:"

bool nt_checkpoint_save(const nt_snapshot *snapshot, const char *path, nt_lineage *lineage,
                        FILE *report, nt_failure *failure) {
    if (!snapshot || !path)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "the %s is NULL", path ? "snapshot" : "path");
    nt_pool pool = {0};
    nt_safetensors contents = snapshot->contents;
    contents.note_count += 2 + 2 * contents.tensor_count;
    nt_note *note = contents.notes = nt_pool_take(&pool, contents.note_count, sizeof *note);
    if (!note)
        return nt_fail_memory(failure);
    *note++ = (nt_note){VERSION_KEY, nt_pool_format(&pool, "%d", FORMAT_VERSION)};
    *note++ = (nt_note){TICK_KEY, nt_pool_format(&pool, "%" PRIu64, snapshot->tick)};
    for (size_t i = 0; i < contents.tensor_count; ++i) {
        const char *name = contents.tensors[i].name;
        *note++ = (nt_note){nt_pool_format(&pool, ROLE_KEY "%s", name),
                            nt_role_names[snapshot->kept[i].role]};
        *note++ = (nt_note){nt_pool_format(&pool, FINGERPRINT_KEY "%s", name),
                            nt_pool_format(&pool, "%016" PRIx64, snapshot->kept[i].fingerprint)};
    }
    for (size_t i = 0; i < snapshot->contents.note_count; ++i) {
        if (nt_column_order_is_note(snapshot->contents.notes[i].key))
            *note++ = snapshot->contents.notes[i];
    }
    contents.note_count = (size_t)(note - contents.notes);
    bool written = nt_safetensors_write(&contents, path, lineage, report, failure);
    nt_pool_release(&pool);
    return written;
}

static bool parse_number(const char *text, int base, uint64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = text ? strtoull(text, &end, base) : 0;
    return text && end != text && !*end && !errno && *text != '-';
}

static bool read_kept(const nt_safetensors *contents, const char *name, nt_kept *kept) {
    const char *role = nt_safetensors_note(contents, ROLE_KEY, name);
    for (kept->role = 0; role && nt_role_names[kept->role]; ++kept->role) {
        if (strcmp(role, nt_role_names[kept->role]) == 0)
            return parse_number(nt_safetensors_note(contents, FINGERPRINT_KEY, name), 16,
                                &kept->fingerprint);
    }
    return false;
}

static bool read_metadata(nt_snapshot *snapshot, const char *path, nt_failure *failure) {
    const nt_safetensors *contents = &snapshot->contents;
    const nt_place place = {.file = path};
    uint64_t version = 0;
    bool whole = parse_number(nt_safetensors_note(contents, "", VERSION_KEY), 10, &version);
    if (whole && version > FORMAT_VERSION)
        return nt_fail_at(failure, NT_FAILED_DATA, &place,
                          "has format version %" PRIu64
                          ", and this neurotick reads up to %d; upgrade neurotick",
                          version, FORMAT_VERSION);
    snapshot->version = version;
    snapshot->kept = nt_pool_take(&snapshot->pool, contents->tensor_count, sizeof *snapshot->kept);
    if (!snapshot->kept)
        return nt_fail_memory(failure);
    whole = whole && version &&
            parse_number(nt_safetensors_note(contents, "", TICK_KEY), 10, &snapshot->tick);
    for (size_t i = 0; whole && i < contents->tensor_count; ++i)
        whole = read_kept(contents, contents->tensors[i].name, &snapshot->kept[i]);
    return whole ||
           nt_fail_at(failure, NT_FAILED_DATA, &place, "is damaged: its metadata is not whole");
}

bool nt_tensor_file_read(nt_snapshot *file, const char *path, nt_failure *failure) {
    return nt_safetensors_read(&file->contents, path, &file->pool, failure) &&
           (!nt_safetensors_note(&file->contents, "", VERSION_KEY) ||
            read_metadata(file, path, failure));
}

static bool read_checkpoint(nt_snapshot *snapshot, const char *path, nt_failure *failure) {
    if (!path)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "the path is NULL");
    if (!nt_tensor_file_read(snapshot, path, failure))
        return false;
    if (!snapshot->kept)
        return nt_fail(failure, NT_FAILED_DATA,
                       "%s: is not a neurotick checkpoint; if it holds parameters, name it as the "
                       "model's 'weights'",
                       path);
    if (!snapshot->contents.checked)
        return nt_fail(failure, NT_FAILED_DATA, "%s: is damaged: it has no checksum", path);
    return nt_snapshot_upgrade(snapshot, failure);
}

nt_snapshot *nt_checkpoint_read(const char *path, nt_failure *failure) {
    nt_snapshot *snapshot = nt_allocate(1, sizeof *snapshot);
    if (snapshot ? read_checkpoint(snapshot, path, failure) : nt_fail_memory(failure))
        return snapshot;
    nt_snapshot_free(snapshot);
    return NULL;
}
