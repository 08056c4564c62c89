/* Keeps a file that is about to be replaced, under a name that nothing replaces. */
#ifndef NT_RUNTIME_SYSTEM_KEEP_H
#define NT_RUNTIME_SYSTEM_KEEP_H

#include <limits.h>

#include "kernels/support/failure.h"

/* A path, with room for a suffix. */
typedef char nt_path[PATH_MAX + 32];

/* Links `path` as the first free BASE.kept-N, or where there are no links, moves it there. If an
 * earlier one has the same bytes, that serves. Either way `kept` gets the name. */
bool nt_file_keep(const char *path, const char *base, nt_path *kept, nt_failure *failure);

#endif
