/* Turns signals and options into the engine's calls. */
#include "tools/neurotick/services.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/stream/transport.h"
#include "runtime/system/local_socket.h"
#include "tools/neurotick/console.h"

/* Time for a subscriber that was started first to try again, and connect. */
#define GRACE_NS (100 * NT_MILLISECOND_NS)

static _Atomic(nt_engine *) signalled;
static atomic_bool stopped;

static void take_signal(int number) {
    nt_engine *engine = atomic_load(&signalled);
    if (number != SIGHUP)
        stopped = true;
    if (engine)
        (number == SIGHUP ? nt_reload_soon : nt_stop)(engine);
}

void route_signals(nt_engine *engine) {
    atomic_store(&signalled, engine);
    struct sigaction action = {.sa_handler = take_signal, .sa_flags = SA_RESTART};
    sigaction(SIGHUP, &action, NULL);
    if (!engine)
        return;
    action.sa_flags |= (int)SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

const char *socket_path(const char *given) {
    static const char scheme[] = NT_IPC_SCHEME;
    return strncmp(given, scheme, strlen(scheme)) == 0 ? given + strlen(scheme) : given;
}

static void print_notice(void *user, const nt_notice *notice) {
    (void)user;
    const bool command = notice->kind == NT_NOTICE_COMMAND;
    if ((command && notice->command == NT_GET) ||
        (notice->kind == NT_NOTICE_AUTOSAVE && notice->status == NT_OK))
        return;
    const bool refused = command && notice->status != NT_OK && notice->command != NT_SAVE;
    console_clear();
    fprintf(stderr, "neurotick: %s%s", notice->text,
            refused ? "  the model goes on as it was\n" : "");
}

/* A socket that nobody asked for is no reason to keep a robot from starting. */
bool start_services(nt_engine *engine, const request *r, nt_failure *failure) {
    nt_services services = {.size = sizeof services,
                            .watch = r->watch,
                            .checkpoint = r->save,
                            .autosave_ns = r->autosave_ns == NOT_GIVEN ? 0 : r->autosave_ns,
                            .socket = r->socket ? socket_path(r->socket) : NULL,
                            .notify = print_notice};
    if (r->socket || r->no_socket)
        return passed(engine, nt_serve(engine, &services), failure);
    nt_pool pool = {0};
    nt_failure trouble = {NT_FAILED_MEMORY, "out of memory"};
    services.socket = nt_socket_default_path(r->model, "ctl", &pool, &trouble);
    const bool reachable = services.socket && passed(engine, nt_serve(engine, &services), &trouble);
    nt_pool_release(&pool);
    services.socket = NULL;
    if (!reachable && !passed(engine, nt_serve(engine, &services), failure))
        return false;
    if (!reachable)
        fprintf(stderr, "neurotick: `neurotick ctl` cannot reach this run: %s\n", trouble.message);
    return true;
}

void only_print_notices(nt_engine *engine) {
    nt_serve(engine, &(nt_services){.size = sizeof(nt_services), .notify = print_notice});
}

bool await_subscribers(const nt_engine *engine, const request *r, nt_failure *failure) {
    if (!nt_stream_address(engine))
        return r->subscribers <= 0 ||
               nt_fail(failure, NT_FAILED_ARGUMENT,
                       "--await-subscribers needs --publish, or a 'stream' in the model");
    fprintf(stderr, "neurotick: streaming at %s\n", nt_stream_address(engine));
    const int64_t end_ns = nt_now_ns() + GRACE_NS;
    while (!stopped &&
           (r->subscribers == NOT_GIVEN ? nt_now_ns() < end_ns
                                        : nt_stream_subscribers(engine) < (size_t)r->subscribers))
        nanosleep(&(struct timespec){.tv_nsec = NT_MILLISECOND_NS}, NULL);
    return true;
}
