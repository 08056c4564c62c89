/* Turns options into the engine's calls. */
#include "tools/neurotick/services.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/stream/pub_socket.h"
#include "runtime/stream/transport.h"
#include "runtime/system/keep.h"
#include "runtime/system/local_socket.h"
#include "runtime/system/nap.h"
#include "tools/neurotick/console.h"
#include "tools/neurotick/signals.h"

/* Time for a subscriber that was started first to try again, and connect. */
#define GRACE_NS (100 * NT_MILLISECOND_NS)

const char *socket_path(const char *given) {
    static const char scheme[] = NT_IPC_SCHEME;
    return strncmp(given, scheme, strlen(scheme)) == 0 ? given + strlen(scheme) : given;
}

/* Whether an answer has more than its first line. */
static bool has_details(const char *answer) {
    return strchr(answer, '\n') != strrchr(answer, '\n');
}

static void print_notice(void *user, const nt_notice *notice) {
    (void)user;
    const bool command = notice->kind == NT_NOTICE_COMMAND;
    if ((command && notice->command == NT_GET) ||
        (notice->kind == NT_NOTICE_AUTOSAVE && notice->status == NT_OK &&
         !has_details(notice->text)))
        return;
    const bool refused = command && notice->status != NT_OK && notice->command != NT_SAVE;
    console_say("%s%s", notice->text, refused ? "  the model goes on as it was\n" : "");
}

/* A socket that nobody asked for is no reason to keep a robot from starting. */
bool start_services(nt_engine *engine, const request *r, nt_failure *failure) {
    nt_services services = {.size = sizeof services,
                            .watch = r->run.watch,
                            .checkpoint = r->run.save,
                            .autosave_ns = r->run.autosave_ns == NOT_GIVEN ? 0 : r->run.autosave_ns,
                            .socket = r->run.socket ? socket_path(r->run.socket) : NULL,
                            .notify = print_notice};
    if (r->run.socket || r->run.no_socket)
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

/* Memory is the last resort, for when every disk is full. */
static void save_elsewhere(nt_engine *engine, nt_failure *failure) {
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < NT_COUNT(folders); ++i) {
        char folder[PATH_MAX];
        nt_path path;
        snprintf(folder, sizeof folder, "%s/neurotick-XXXXXX", folders[i] ? folders[i] : "");
        if (!folders[i] || !mkdtemp(folder))
            continue;
        snprintf(path, sizeof path, "%s/checkpoint.safetensors", folder);
        if (nt_save(engine, path) == NT_OK) {
            nt_failure_append(failure, "; it is saved as %s instead", path);
            return;
        }
        rmdir(folder);
    }
}

bool save_at_end(nt_engine *engine, const char *path, nt_failure *failure) {
    signals_protect_save(true);
    const bool saved = passed(engine, nt_save(engine, path), failure);
    if (!saved)
        save_elsewhere(engine, failure);
    else if (has_details(nt_last_answer(engine)))
        console_say("%s", nt_last_answer(engine));
    signals_protect_save(false);
    return saved;
}

void only_print_notices(nt_engine *engine) {
    nt_serve(engine, &(nt_services){.size = sizeof(nt_services), .notify = print_notice});
}

bool await_subscribers(const nt_engine *engine, const request *r, nt_failure *failure) {
    if (!nt_stream_address(engine))
        return r->run.subscribers <= 0 ||
               nt_fail(failure, NT_FAILED_ARGUMENT,
                       "--await-subscribers needs --publish, or a 'stream' in the model");
    if (r->run.subscribers > (int64_t)nt_pub_max_subscribers())
        return nt_fail(failure, NT_FAILED_ARGUMENT,
                       "--await-subscribers can be at most %zu, unless `ulimit -n` is raised",
                       nt_pub_max_subscribers());
    fprintf(stderr, "neurotick: streaming at %s\n", nt_stream_address(engine));
    const int64_t end_ns = nt_now_ns() + GRACE_NS;
    while (!signals_stopped() && (r->run.subscribers == NOT_GIVEN
                                      ? nt_now_ns() < end_ns
                                      : nt_stream_subscribers(engine) < (size_t)r->run.subscribers))
        nt_nap(NT_MILLISECOND_NS);
    return true;
}
