/* Looks through the private folder. */
#include "tools/neurotick/running.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/system/local_socket.h"

/* A run that was killed leaves its socket behind, and that is cleared away here. */
static bool is_live(const char *path) {
    nt_failure ignored;
    const int probe = nt_socket_connect(path, &ignored);
    if (probe >= 0)
        close(probe);
    if (probe >= 0 || errno == EAGAIN)
        return true;
    const long process = errno == ECONNREFUSED ? strtol(strrchr(path, '/') + 1, NULL, 10) : 0;
    if (process > 0 && kill((pid_t)process, 0) != 0 && errno == ESRCH)
        unlink(path);
    return false;
}

const char *find_running(const char *suffix, const char *how, nt_pool *pool, nt_failure *failure) {
    const char *folder = nt_socket_folder(pool, failure);
    const char *pattern = folder ? nt_pool_format(pool, "%s/*.%s", folder, suffix) : NULL;
    if (folder && !pattern)
        (void)nt_fail_memory(failure);
    if (!pattern)
        return NULL;
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    const char *path = NULL;
    size_t live = 0;
    (void)nt_fail(failure, NT_FAILED_ARGUMENT, "several models are running; pick one %s:", how);
    for (size_t i = 0; i < found.gl_pathc; ++i) {
        if (!is_live(found.gl_pathv[i]))
            continue;
        nt_failure_append(failure, "%s %s", live++ ? "," : "", found.gl_pathv[i]);
        path = nt_pool_format(pool, "%s", found.gl_pathv[i]);
    }
    globfree(&found);
    if (!live)
        (void)nt_fail(failure, NT_FAILED_SYSTEM, "no model is running with a .%s socket in %s",
                      suffix, folder);
    return live == 1 ? path : NULL;
}
