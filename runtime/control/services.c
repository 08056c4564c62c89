/* nt_serve: starts and ends the watch, autosave and the socket. */
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/control/server.h"
#include "runtime/system/replace.h"

#define LONGEST_AUTOSAVE_NS (INT64_MAX / 4)

/* Weights give only first values, and may well be the file that autosave writes. */
static bool follow_files(const nt_control *control, nt_watcher *watcher, nt_failure *failure) {
    size_t count = 1;
    for (const nt_found_file *found = control->file->data_files; found; found = found->next)
        ++count;
    nt_pool pool = {0};
    const char **paths = nt_pool_take(&pool, count, sizeof *paths);
    bool listed = paths;
    if (paths)
        paths[0] = control->model_path.absolute;
    count = 1;
    for (const nt_found_file *found = control->file->data_files; listed && found;
         found = found->next) {
        nt_lasting_path path = {0};
        listed = nt_lasting_path_make(&path, found->path, &pool);
        if (found->path != control->file->weights_path)
            paths[count++] = path.absolute;
    }
    const bool following =
        listed ? nt_watcher_follow(watcher, paths, count, failure) : nt_fail_memory(failure);
    nt_pool_release(&pool);
    return following;
}

bool nt_control_follow_files(nt_control *control, nt_failure *failure) {
    return !control->watcher || follow_files(control, control->watcher, failure);
}

void nt_control_end_services(nt_control *control) {
    nt_server_stop(control->server);
    nt_watcher_close(control->watcher);
    nt_pool_release(&control->service_pool);
    control->server = NULL;
    control->watcher = NULL;
    control->services = (nt_services){0};
}

static bool check(nt_engine *engine, const nt_services *services) {
    if (services->watch && !engine->control->from_file)
        return nt_engine_refuse(engine,
                                "this model was opened from text, so there is no file to watch");
    if (services->autosave_ns < 0 || services->autosave_ns > LONGEST_AUTOSAVE_NS)
        return nt_engine_refuse(engine, "the time between autosaves is negative, or far too long");
    if (services->autosave_ns && !services->checkpoint)
        return nt_engine_refuse(engine, "autosave needs a 'checkpoint' to save to");
    return !services->checkpoint ||
           nt_file_check_replaceable(services->checkpoint, &engine->failure);
}

static bool start_watch(nt_control *control, nt_watcher **watcher, nt_failure *failure) {
    *watcher = nt_watcher_open(failure);
    if (!*watcher || !follow_files(control, *watcher, failure))
        return false;
    if (nt_file_stamp(control->model_path.absolute) != control->stamp)
        nt_watcher_touch(*watcher);
    return true;
}

/* The old ones end only once the new ones have started. A socket that stays goes on as it is. */
static bool replace_services(nt_control *control, nt_services services, nt_failure *failure) {
    nt_pool pool = {0};
    nt_lasting_path checkpoint = {0};
    nt_lasting_path socket = {0};
    nt_watcher *watcher = NULL;
    nt_server *server = NULL;
    bool started = (nt_lasting_path_make(&checkpoint, services.checkpoint, &pool) &&
                    nt_lasting_path_make(&socket, services.socket, &pool)) ||
                   nt_fail_memory(failure);
    started = started && (!services.watch || start_watch(control, &watcher, failure));
    if (started && socket.absolute && control->services.socket &&
        strcmp(socket.absolute, control->services.socket) == 0) {
        server = control->server;
        control->server = NULL;
    } else if (started && socket.given) {
        server = nt_server_start(control, &socket, failure);
        started = server;
    }
    if (!started) {
        nt_watcher_close(watcher);
        nt_pool_release(&pool);
        return false;
    }
    nt_control_end_services(control);
    services.checkpoint = checkpoint.absolute;
    services.socket = socket.absolute;
    control->services = services;
    control->service_pool = pool;
    control->watcher = watcher;
    control->server = server;
    control->next_autosave_ns = nt_now_ns() + services.autosave_ns;
    return true;
}

nt_status nt_serve(nt_engine *engine, const nt_services *given) {
    nt_services services;
    if (!nt_read_sized(&services, sizeof services, given, "nt_services", &engine->failure) ||
        !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    const bool serving =
        check(engine, &services) && replace_services(engine->control, services, &engine->failure);
    nt_control_leave(engine);
    return nt_engine_status(engine, serving);
}
