/* Puts a safetensors file in the place of another, and keeps whatever it does not go on from. */
#include <stdlib.h>
#include <sys/stat.h>

#include "runtime/formats/safetensors.h"
#include "runtime/formats/safetensors_header.h"
#include "runtime/system/replace.h"

/* What the start of a file says of it. */
typedef struct found_file {
    bool has_contents;
    bool has_tensors;
    bool unreadable;
    uint64_t digest;
    struct timespec written;
} found_file;

static void read_start(FILE *file, size_t file_bytes, found_file *found) {
    char start[NT_START_BYTES];
    found->has_tensors =
        fread(start, 1, sizeof start, file) == sizeof start && nt_header_end(start) != NT_NO_HEADER;
    const size_t bytes = found->has_tensors ? nt_header_end(start) : 0;
    char *header = bytes && bytes <= file_bytes ? malloc(bytes) : NULL;
    if (header && fseek(file, 0, SEEK_SET) == 0 && fread(header, 1, bytes, file) == bytes)
        found->digest = nt_header_digest(header, bytes, file_bytes);
    free(header);
}

static found_file look_at(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return (found_file){0};
    FILE *file = fopen(path, "rbe");
    found_file found = {.has_contents = true, .unreadable = !file, .written = status.st_mtim};
    if (file) {
        read_start(file, (size_t)status.st_size, &found);
        fclose(file);
    }
    return found;
}

bool nt_safetensors_may_replace(const char *path, nt_failure *failure) {
    const found_file found = look_at(path);
    return !found.has_contents || found.has_tensors || found.unreadable ||
           nt_fail(failure, NT_FAILED_ARGUMENT,
                   "%s: that file is no checkpoint, and saving would overwrite it", path);
}

static bool keep(const nt_replacement *r, const char *path, FILE *report) {
    nt_path kept;
    if (!nt_file_keep(path, r->path, &kept, r->failure))
        return false;
    if (report)
        fprintf(report, "  %s held other work, which is kept as %s\n", basename(path), kept);
    return true;
}

static bool is_damaged(const char *path) {
    nt_pool pool = {0};
    nt_safetensors contents;
    nt_failure failure;
    const bool whole = nt_safetensors_read(&contents, path, &pool, &failure);
    nt_pool_release(&pool);
    return !whole && failure.kind == NT_FAILED_DATA;
}

/* What a crash left is worth keeping if it is whole, and the run did not resume beside it. */
static bool keep_left_over(const nt_replacement *r, bool goes_on, FILE *report) {
    const found_file partial = look_at(r->partial);
    if (!partial.has_contents || (partial.has_tensors && (goes_on || is_damaged(r->partial))))
        return true;
    return keep(r, r->partial, report);
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

bool nt_safetensors_replace(const char *path, const nt_extent *pieces, size_t count,
                            nt_lineage *lineage, FILE *report, nt_failure *failure) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; ++i)
        bytes += pieces[i].bytes;
    const uint64_t digest = nt_header_digest(pieces[0].start, pieces[0].bytes, bytes);
    nt_replacement r;
    if (!nt_safetensors_may_replace(path, failure) || !nt_replacement_begin(&r, path, failure))
        return false;
    const found_file old = look_at(r.path);
    const found_file previous = look_at(r.previous);
    const bool goes_on = old.digest == digest || nt_lineage_has(lineage, old.digest);
    /* An earlier run left the previous file, on its way to the one that this run goes on from. */
    const bool led_there =
        goes_on && previous.has_tensors && !is_later(previous.written, old.written);
    const bool keeps_previous =
        previous.has_contents && !led_there && !nt_lineage_has(lineage, previous.digest);
    const bool replaced =
        keep_left_over(&r, goes_on, report) && nt_replacement_write(&r, pieces, count) &&
        (!keeps_previous || keep(&r, r.previous, report)) &&
        (!old.has_contents || goes_on || keep(&r, r.path, report)) && nt_replacement_commit(&r);
    nt_replacement_end(&r);
    if (replaced)
        nt_lineage_update(lineage, digest, r.exists ? previous.digest : NT_NO_DIGEST);
    return replaced;
}
