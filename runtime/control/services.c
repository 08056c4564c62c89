/* nt_serve: starts and ends the watch, autosave and the socket. */
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/control/server.h"
#include "runtime/control/wanted_files.h"
#include "runtime/formats/safetensors.h"
#include "runtime/system/replace.h"

#define LONGEST_AUTOSAVE_NS (INT64_MAX / 4)

static nt_watcher *start_watch(const nt_control *control, nt_failure *failure) {
    nt_watcher *watcher = nt_watcher_open(failure);
    if (!watcher || !nt_control_follow_files(control, watcher, NULL, failure)) {
        nt_watcher_close(watcher);
        return NULL;
    }
    nt_pool pool = {0};
    const char *model = nt_path_from(control->folder, control->model_path, &pool);
    if (!model || nt_file_stamp(model) != control->stamp)
        nt_watcher_touch(watcher);
    nt_pool_release(&pool);
    return watcher;
}

static void end_all_but_claim(nt_control *control) {
    nt_server_stop(control->server);
    nt_watcher_close(control->watcher);
    nt_pool_release(&control->service_pool);
    control->server = NULL;
    control->watcher = NULL;
    control->services = (nt_services){0};
}

void nt_control_end_services(nt_control *control) {
    end_all_but_claim(control);
    nt_file_unclaim(control->claim);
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

/* The old claim may be on the same file by another name, so it is given up first. */
static bool move_claim(nt_control *control, const char *checkpoint, nt_failure *failure) {
    nt_file_unclaim(control->claim);
    control->claim = checkpoint ? nt_file_claim(checkpoint, failure) : -1;
    return !checkpoint || control->claim >= 0;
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
    started = started && move_claim(control, services.checkpoint, failure);
    if (started && services.watch) {
        watcher = start_watch(control, failure);
        started = watcher;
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
        move_claim(control, control->services.checkpoint, &(nt_failure){0});
        nt_watcher_close(watcher);
        nt_pool_release(&pool);
        return false;
    }
    end_all_but_claim(control);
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
