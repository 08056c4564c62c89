/* `neurotick ctl`: finds a running model, and sends it one request. */
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "graphs/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/control/state.h"
#include "runtime/system/local_socket.h"
#include "tools/neurotick/services.h"

#define DEFAULT_TIMEOUT_NS (60 * NT_SECOND_NS)
#define MOST_REPLY_BYTES ((size_t)1 << 30)

static bool check_request(const request *r, nt_failure *failure) {
    const bool plain = strcmp(r->model, "stats") == 0 || strcmp(r->model, "reload") == 0;
    if (plain)
        return !r->argument ||
               nt_fail(failure, NT_FAILED_ARGUMENT, "'%s' takes no argument", r->model);
    nt_suggestion suggestion = {.unknown = r->model};
    nt_suggestion_offer(&suggestion, "stats");
    for (nt_command command = 0; nt_command_names[command]; ++command) {
        if (strcmp(r->model, nt_command_names[command]) == 0)
            return nt_command_check(command, r->argument, failure);
        nt_suggestion_offer(&suggestion, nt_command_names[command]);
    }
    return nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                              "unknown request '%.80s'", r->model);
}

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

static const char *find_socket(nt_pool *pool, nt_failure *failure) {
    const char *folder = nt_socket_folder(pool, failure);
    const char *pattern = folder ? nt_pool_format(pool, "%s/*" SOCKET_SUFFIX, folder) : NULL;
    if (!pattern)
        return NULL;
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    const char *path = NULL;
    size_t live = 0;
    (void)nt_fail(failure, NT_FAILED_ARGUMENT,
                  "several models are running; pick one with --socket:");
    for (size_t i = 0; i < found.gl_pathc; ++i) {
        if (!is_live(found.gl_pathv[i]))
            continue;
        nt_failure_append(failure, "%s %s", live++ ? "," : "", found.gl_pathv[i]);
        path = nt_pool_format(pool, "%s", found.gl_pathv[i]);
    }
    globfree(&found);
    if (!live)
        (void)nt_fail(failure, NT_FAILED_SYSTEM, "no model is running with a socket in %s", folder);
    return live == 1 ? path : NULL;
}

/* The run has a working folder of its own. */
static const char *request_text(const request *r, nt_pool *pool) {
    const char *argument =
        strcmp(r->model, "save") == 0 ? nt_path_from(NULL, r->argument, pool) : r->argument;
    return argument || !r->argument
               ? nt_pool_format(pool, "%s\n%s", r->model, argument ? argument : "")
               : NULL;
}

static char *exchange(const request *r, nt_pool *pool, nt_failure *failure) {
    const char *text = request_text(r, pool);
    (void)nt_fail_memory(failure);
    const char *path = !text       ? NULL
                       : r->socket ? socket_path(r->socket)
                                   : find_socket(pool, failure);
    const int server = path ? nt_socket_connect(path, failure) : -1;
    if (server < 0)
        return NULL;
    const int64_t deadline = nt_now_ns() + (r->timeout_ns > 0 ? r->timeout_ns : DEFAULT_TIMEOUT_NS);
    char *reply = nt_socket_send(server, text, strlen(text), deadline)
                      ? nt_socket_receive(server, MOST_REPLY_BYTES, deadline, pool)
                      : NULL;
    close(server);
    (void)nt_fail(failure, NT_FAILED_SYSTEM,
                  "%s: no answer came; the request may still take effect", path);
    return reply && (strncmp(reply, "ok\n", 3) == 0 || strncmp(reply, "error\n", 6) == 0) ? reply
                                                                                          : NULL;
}

int command_ctl(const request *r) {
    nt_failure failure;
    if (!check_request(r, &failure))
        return report_wrong_call(failure.message, "ctl");
    nt_pool pool = {0};
    const char *reply = exchange(r, &pool, &failure);
    const bool succeeded = reply && *reply == 'o';
    if (reply)
        fprintf(succeeded ? stdout : stderr, "%s%s",
                succeeded ? "" : "neurotick: ", strchr(reply, '\n') + 1);
    else
        report_failure(failure.message);
    nt_pool_release(&pool);
    return succeeded ? EXIT_DONE : EXIT_FAILED;
}
