/* Replaces a file so that a crash or a power cut at any moment leaves it whole, old or new. */
#ifndef NT_RUNTIME_SYSTEM_REPLACE_H
#define NT_RUNTIME_SYSTEM_REPLACE_H

#include "kernels/support/failure.h"
#include "kernels/support/kernel.h"

/* Writes the pieces to PATH.partial, syncs that, and renames it. What was at PATH stays as
 * PATH.previous. A symbolic link is followed. */
bool nt_file_replace(const char *path, const nt_extent *pieces, size_t count, nt_failure *failure);

/* Fails now if that plainly would, as for a folder that is missing or read-only. */
bool nt_file_check_replaceable(const char *path, nt_failure *failure);

#endif
