/* nt_serve: starts and ends the watch, autosave and the socket. */
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/control/server.h"
#include "runtime/formats/safetensors.h"
#include "runtime/system/replace.h"

#define LONGEST_AUTOSAVE_NS (INT64_MAX / 4)

/* The absolute paths of the model and then of its networks' files. Weights give only first values,
 * and may well be the file that autosave writes. */
static const char **list_sources(const nt_control *control, size_t *count, nt_pool *pool) {
    const nt_model_file *file = control->file;
    *count = 1;
    for (const nt_found_file *found = file->data_files; found; found = found->next)
        *count += found->path != file->weights_path;
    const char **paths = nt_pool_take(pool, *count, sizeof *paths);
    if (!paths)
        return NULL;
    size_t listed = 0;
    paths[listed++] = control->model_path;
    for (const nt_found_file *found = file->data_files; found; found = found->next) {
        if (found->path != file->weights_path)
            paths[listed++] = found->path;
    }
    for (size_t i = 0; i < listed; ++i) {
        paths[i] = nt_path_from(control->folder, paths[i], pool);
        if (!paths[i])
            return NULL;
    }
    return paths;
}

static bool follow_files(const nt_control *control, nt_watcher *watcher, bool begins,
                         nt_failure *failure) {
    nt_pool pool = {0};
    size_t count = 0;
    const char **paths = list_sources(control, &count, &pool);
    const bool following =
        paths ? nt_watcher_follow(watcher, paths, count, failure) : nt_fail_memory(failure);
    if (following && begins && nt_file_stamp(paths[0]) != control->stamp)
        nt_watcher_touch(watcher);
    nt_pool_release(&pool);
    return following;
}

bool nt_control_follow_files(nt_control *control, nt_failure *failure) {
    return !control->watcher || follow_files(control, control->watcher, false, failure);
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
           (nt_safetensors_may_replace(services->checkpoint, &engine->failure) &&
            nt_file_check_replaceable(services->checkpoint, &engine->failure));
}

/* The old ones end only once the new ones have started. A socket that stays goes on as it is. */
static bool replace_services(nt_control *control, nt_services services, nt_failure *failure) {
    nt_pool pool = {0};
    const char *checkpoint = nt_path_from(NULL, services.checkpoint, &pool);
    const char *socket = nt_path_from(NULL, services.socket, &pool);
    nt_watcher *watcher = NULL;
    nt_server *server = NULL;
    bool started = (!checkpoint == !services.checkpoint && !socket == !services.socket) ||
                   nt_fail_memory(failure);
    if (started && services.watch) {
        watcher = nt_watcher_open(failure);
        started = watcher && follow_files(control, watcher, true, failure);
    }
    if (started && socket && control->services.socket &&
        strcmp(socket, control->services.socket) == 0) {
        server = control->server;
        control->server = NULL;
    } else if (started && socket) {
        server = nt_server_start(control, services.socket, failure);
        started = server;
    }
    if (!started) {
        nt_watcher_close(watcher);
        nt_pool_release(&pool);
        return false;
    }
    nt_control_end_services(control);
    services.checkpoint = checkpoint;
    services.socket = socket;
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
