/* Looks for the name under which to keep a file. */
#include "runtime/system/keep.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_streams(FILE *a, FILE *b) {
    char pieces[2][BUFSIZ];
    for (size_t count = BUFSIZ; count == BUFSIZ;) {
        count = fread(pieces[0], 1, BUFSIZ, a);
        if (fread(pieces[1], 1, BUFSIZ, b) != count || memcmp(pieces[0], pieces[1], count) != 0)
            return false;
    }
    return !ferror(a) && !ferror(b);
}

static bool is_copy(const char *path, const char *other, const struct stat *others) {
    struct stat own;
    if (lstat(path, &own) != 0 || !S_ISREG(own.st_mode) || !S_ISREG(others->st_mode) ||
        own.st_size != others->st_size)
        return false;
    FILE *a = fopen(path, "rbe");
    FILE *b = fopen(other, "rbe");
    const bool same = a && b && same_streams(a, b);
    if (a)
        fclose(a);
    if (b)
        fclose(b);
    return same;
}

bool nt_file_keep(const char *path, const char *base, nt_path *kept, nt_failure *failure) {
    for (unsigned number = 1;; ++number) {
        snprintf(*kept, sizeof *kept, "%.*s.kept-%u", PATH_MAX, base, number);
        struct stat status;
        if (lstat(*kept, &status) == 0) {
            if (is_copy(path, *kept, &status))
                return true;
        } else if (link(path, *kept) == 0) {
            return true;
        } else if (errno != EEXIST) {
            return rename(path, *kept) == 0 ||
                   nt_fail(failure, NT_FAILED_SYSTEM,
                           "%s: is in the way, and cannot be kept as %s: %s", path, *kept,
                           strerror(errno));
        }
    }
}
