/* Replaces a file so that a crash or a power cut at any moment leaves it whole, old or new. */
#ifndef NT_RUNTIME_SYSTEM_REPLACE_H
#define NT_RUNTIME_SYSTEM_REPLACE_H

#include <sys/types.h>

#include "kernels/support/failure.h"
#include "kernels/support/kernel.h"
#include "runtime/system/keep.h"

/* The new contents go to PATH.partial, which is synced and renamed. What was at PATH stays as
 * PATH.previous. Between the steps, the caller can keep what those three names hold. */
typedef struct nt_replacement {
    const char *asked;
    nt_failure *failure;
    nt_path path; /* with symbolic links followed */
    nt_path partial;
    nt_path previous;
    bool exists;
    mode_t mode;
    int file;       /* the partial one, locked against other writers */
    bool left_over; /* the partial file has contents from before, which are not touched yet */
} nt_replacement;

/* Needs nt_replacement_end if it succeeds. */
bool nt_replacement_begin(nt_replacement *r, const char *path, nt_failure *failure);
bool nt_replacement_write(nt_replacement *r, const nt_extent *pieces, size_t count);
bool nt_replacement_commit(nt_replacement *r);
void nt_replacement_end(nt_replacement *r);

/* Fails now if replacing plainly would, as for a folder that is missing or read-only. */
bool nt_file_check_replaceable(const char *path, nt_failure *failure);

/* Claims a path for one saver, across processes, and makes no file for that. Returns what
 * nt_file_unclaim takes, or -1 if another has the claim. */
int nt_file_claim(const char *path, nt_failure *failure);

/* Accepts -1. */
void nt_file_unclaim(int claim);

#endif
