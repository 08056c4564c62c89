/* `neurotick ctl`: finds a running model, and sends it one request. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "graphs/model/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/control/command_names.h"
#include "runtime/system/files.h"
#include "runtime/system/local_socket.h"
#include "runtime/system/nap.h"
#include "tools/neurotick/running.h"
#include "tools/neurotick/services.h"

#define DEFAULT_TIMEOUT_NS (60 * NT_SECOND_NS)
#define MAX_REPLY_BYTES ((size_t)1 << 30)

static bool check_request(const request *r, nt_failure *failure) {
    const bool plain = strcmp(r->model, "stats") == 0 || strcmp(r->model, "reload") == 0;
    if (plain)
        return !r->ctl.argument ||
               nt_fail(failure, NT_FAILED_ARGUMENT, "'%s' takes no argument", r->model);
    nt_suggestion suggestion = {.unknown = r->model};
    nt_suggestion_offer(&suggestion, "stats");
    for (nt_command command = 0; nt_command_names[command]; ++command) {
        if (strcmp(r->model, nt_command_names[command]) == 0)
            return nt_command_check(command, r->ctl.argument, failure);
        nt_suggestion_offer(&suggestion, nt_command_names[command]);
    }
    return nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                              "unknown request '%.80s'", r->model);
}

/* The run has a working folder of its own. */
static const char *request_text(const request *r, nt_pool *pool) {
    const char *argument =
        strcmp(r->model, "save") == 0 ? nt_path_from(NULL, r->ctl.argument, pool) : r->ctl.argument;
    return argument || !r->ctl.argument
               ? nt_pool_format(pool, "%s\n%s", r->model, argument ? argument : "")
               : NULL;
}

/* A run whose backlog is full has room again in a moment. */
static int connect_by(const char *path, int64_t deadline_ns, nt_failure *failure) {
    int server = -1;
    while ((server = nt_socket_connect(path, failure)) < 0 && errno == EAGAIN &&
           nt_now_ns() < deadline_ns)
        nt_nap(NT_MILLISECOND_NS);
    return server;
}

static char *exchange(const request *r, nt_pool *pool, nt_failure *failure) {
    const char *text = request_text(r, pool);
    (void)nt_fail_memory(failure);
    const char *path = !text           ? NULL
                       : r->ctl.socket ? socket_path(r->ctl.socket)
                                       : find_running("ctl", "with --socket", pool, failure);
    const int64_t deadline =
        nt_now_ns() + (r->ctl.timeout_ns > 0 ? r->ctl.timeout_ns : DEFAULT_TIMEOUT_NS);
    const int server = path ? connect_by(path, deadline, failure) : -1;
    if (server < 0)
        return NULL;
    char *reply = nt_socket_send(server, text, strlen(text), deadline)
                      ? nt_socket_receive(server, MAX_REPLY_BYTES, deadline, pool)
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
