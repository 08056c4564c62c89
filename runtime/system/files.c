/* Whole-file reads, and the search for data files. */
#include "runtime/system/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/support/random.h"

/* Reads to the end rather than by size, so that pipes work too. */
static bool read_all(FILE *file, const char *path, size_t max_bytes, char **bytes, size_t *length,
                     nt_failure *failure) {
    size_t capacity = 0;
    for (*length = 0; !feof(file);) {
        if (!nt_reserve(bytes, &capacity, *length + BUFSIZ, 1))
            return nt_fail_memory(failure);
        *length += fread(*bytes + *length, 1, capacity - *length, file);
        if (ferror(file))
            return nt_fail(failure, NT_FAILED_MODEL, "%s: cannot be read: %s", path,
                           strerror(errno));
        if (*length > max_bytes)
            return nt_fail(failure, NT_FAILED_MODEL,
                           "%s: is over %zu MiB, too large for a model file", path,
                           max_bytes >> 20);
    }
    return true;
}

const char *nt_file_read(const char *path, size_t max_bytes, size_t *length, nt_pool *pool,
                         nt_failure *failure) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        nt_failure_set(failure, NT_FAILED_MODEL, NULL, "%s: cannot be opened: %s", path,
                       strerror(errno));
        return NULL;
    }
    char *bytes = NULL;
    const char *text = NULL;
    if (read_all(file, path, max_bytes, &bytes, length, failure)) {
        text = nt_pool_text(pool, bytes, *length);
        if (!text)
            (void)nt_fail_memory(failure);
    }
    free(bytes);
    fclose(file);
    return text;
}

const char *nt_file_note(const nt_search_path *search, const char *path, nt_pool *pool,
                         nt_failure *failure) {
    nt_found_file *file = nt_pool_take(pool, 1, sizeof *file);
    if (!file) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *file = (nt_found_file){*search->found, path};
    *search->found = file;
    return path;
}

bool nt_file_places(const nt_search_path *search, const char *name, nt_pool *pool,
                    const char *(*places)[2]) {
    bool absolute = name[0] == '/';
    const char *slash = strrchr(search->model_path, '/');
    int folder_length = slash && !absolute ? (int)(slash + 1 - search->model_path) : 0;
    const char *beside = nt_pool_format(pool, "%.*s%s", folder_length, search->model_path, name);
    (*places)[0] = search->data_directory && !absolute
                       ? nt_pool_format(pool, "%s/%s", search->data_directory, name)
                       : beside;
    (*places)[1] = beside;
    return (*places)[0] && beside;
}

const char *nt_file_find(const nt_search_path *search, const char *name, const nt_place *asked_at,
                         nt_pool *pool, nt_failure *failure) {
    const char *places[2];
    if (!nt_file_places(search, name, pool, &places)) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    const char *first = places[0];
    const char *beside = places[1];
    if (access(first, F_OK) == 0 || errno == EACCES)
        return nt_file_note(search, first, pool, failure);
    if (access(beside, F_OK) == 0)
        return nt_file_note(search, beside, pool, failure);
    nt_failure_set(failure, NT_FAILED_DATA, asked_at, "cannot find '%s': there is no %s", name,
                   first);
    if (first != beside)
        nt_failure_append(failure, " and no %s", beside);
    else if (name[0] != '/')
        nt_failure_append(failure,
                          "; put it there, or name its folder as the data directory (--data)");
    return NULL;
}

const char *nt_path_from(const char *folder, const char *path, nt_pool *pool) {
    if (!path)
        return NULL;
    char *working = folder ? NULL : getcwd(NULL, 0);
    folder = folder ? folder : working;
    const char *whole = folder && *path && *path != '/'
                            ? nt_pool_format(pool, "%s/%s", folder, path)
                            : nt_pool_format(pool, "%s", path);
    free(working);
    return whole;
}

uint64_t nt_file_stamp(const char *path) {
    struct stat s;
    if (stat(path, &s) != 0)
        return 0;
    const uint64_t facts[] = {s.st_dev, s.st_ino, (uint64_t)s.st_size, (uint64_t)s.st_mtim.tv_sec,
                              (uint64_t)s.st_mtim.tv_nsec};
    return nt_hash(0, facts, sizeof facts) | 1;
}

bool nt_file_same(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
