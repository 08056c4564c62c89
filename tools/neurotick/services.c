/* Turns signals and options into the engine's calls. */
#include "tools/neurotick/services.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "runtime/system/local_socket.h"
#include "tools/neurotick/console.h"

static _Atomic(nt_engine *) signalled;

static void take_signal(int number) {
    nt_engine *engine = atomic_load(&signalled);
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
    static const char scheme[] = "ipc://";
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

static const char *default_socket(const request *r, nt_pool *pool, nt_failure *failure) {
    const char *folder = nt_socket_folder(pool, failure);
    const char *slash = strrchr(r->model, '/');
    const char *name = slash ? slash + 1 : r->model;
    return folder ? nt_pool_format(pool, "%s/%ld-%.*s" SOCKET_SUFFIX, folder, (long)getpid(),
                                   (int)nt_min_size(strcspn(name, "."), 24), name)
                  : NULL;
}

static bool serve(nt_engine *engine, const nt_services *services, nt_failure *failure) {
    const nt_status status = nt_serve(engine, services);
    return status == NT_OK ||
           nt_fail(failure, (nt_failure_kind)status, "%s", nt_last_error(engine));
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
        return serve(engine, &services, failure);
    nt_pool pool = {0};
    nt_failure trouble = {NT_FAILED_MEMORY, "out of memory"};
    services.socket = default_socket(r, &pool, &trouble);
    const bool reachable = services.socket && serve(engine, &services, &trouble);
    nt_pool_release(&pool);
    services.socket = NULL;
    if (!reachable && !serve(engine, &services, failure))
        return false;
    if (!reachable)
        fprintf(stderr, "neurotick: `neurotick ctl` cannot reach this run: %s\n", trouble.message);
    return true;
}

void only_print_notices(nt_engine *engine) {
    nt_serve(engine, &(nt_services){.size = sizeof(nt_services), .notify = print_notice});
}
