/* Finds a stream, and catches signals. */
#include "tools/neurotick/stream/source.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "runtime/stream/transport.h"
#include "runtime/system/nap.h"
#include "tools/neurotick/running.h"

static atomic_bool signalled;

bool source_is_named(const request *r) {
    return r->model && strcmp(r->model, "auto") != 0;
}

static int subscribe(const request *r, const char *prefix, nt_failure *failure) {
    if (source_is_named(r))
        return nt_transport_subscribe(r->model, prefix, failure);
    nt_pool pool = {0};
    const char *path = find_running("pub", "as " NT_IPC_SCHEME "PATH", &pool, failure);
    const char *address = path ? nt_pool_format(&pool, NT_IPC_SCHEME "%s", path) : NULL;
    if (path && !address)
        (void)nt_fail_memory(failure);
    if (!path && failure->kind == NT_FAILED_SYSTEM)
        nt_failure_append(failure, "; run one with `--publish auto`, or name a URL");
    const int socket = address ? nt_transport_subscribe(address, prefix, failure) : -1;
    nt_pool_release(&pool);
    return socket;
}

bool source_open(source *s, const request *r, const char *prefix, nt_failure *failure) {
    *s = (source){r, prefix, subscribe(r, prefix, failure)};
    return s->socket >= 0;
}

void source_close(source *s) {
    nt_transport_close(s->socket);
    s->socket = -1;
}

bool source_is_connected(const source *s) {
    return s->socket >= 0 && nt_transport_peers(s->socket);
}

/* nanomsg connects to a named address again by itself, but the next model has another path. */
ptrdiff_t source_receive(source *s, void *message, size_t capacity) {
    if (s->socket < 0)
        nt_nap(SOURCE_WAIT_NS);
    const ptrdiff_t bytes =
        s->socket < 0 ? -1 : nt_transport_receive(s->socket, message, capacity, SOURCE_WAIT_NS);
    if (bytes < 0 && (source_is_named(s->request) ? s->socket < 0 : !source_is_connected(s))) {
        source_close(s);
        source_open(s, s->request, s->prefix, &(nt_failure){0});
    }
    return bytes;
}

static void take_signal(int number) {
    (void)number;
    signalled = true;
}

/* Under nohup, a hang-up stays ignored. */
void catch_interrupts(void) {
    const struct sigaction action = {.sa_handler = take_signal,
                                     .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    struct sigaction hang_up;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

bool interrupted(void) {
    return signalled;
}

int report_stream_failure(const nt_failure *failure, const char *command) {
    return failure->kind == NT_FAILED_ARGUMENT ? report_wrong_call(failure->message, command)
                                               : report_failure(failure->message);
}
