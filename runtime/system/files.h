/* Reads a model file, and finds the data files that it names. */
#ifndef NT_RUNTIME_SYSTEM_FILES_H
#define NT_RUNTIME_SYSTEM_FILES_H

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"

typedef struct nt_found_file nt_found_file;
struct nt_found_file {
    nt_found_file *next;
    const char *path;
};

typedef struct nt_search_path {
    const char *model_path;
    const char *data_directory; /* or NULL */
    nt_found_file **found;      /* a list that gets each file that is found */
} nt_search_path;

/* Returns the file's bytes, or NULL with a failure of the model. */
const char *nt_file_read(const char *path, size_t max_bytes, size_t *length, nt_pool *pool,
                         nt_failure *failure);

/* The two paths at which a data file is looked for, in order. They may be one. False when out of
 * memory. */
bool nt_file_places(const nt_search_path *search, const char *name, nt_pool *pool,
                    const char *(*places)[2]);

/* Looks in the data directory, then beside the model. NULL with a failure at `asked_at`. */
const char *nt_file_find(const nt_search_path *search, const char *name, const nt_place *asked_at,
                         nt_pool *pool, nt_failure *failure);

/* Adds a path to the list of those found, and returns it, or NULL. */
const char *nt_file_note(const nt_search_path *search, const char *path, nt_pool *pool,
                         nt_failure *failure);

/* `path` as it counts from `folder`, or with NULL from the working folder. NULL for a NULL path, or
 * when out of memory. */
const char *nt_path_from(const char *folder, const char *path, nt_pool *pool);

/* Changes when the file is written or replaced. 0 if it is not there. */
uint64_t nt_file_stamp(const char *path);

/* Whether both name one regular file, by whatever links. Either may be NULL. */
bool nt_file_same(const char *a, const char *b);

#endif
