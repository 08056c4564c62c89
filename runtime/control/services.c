/* Starts, replaces and ends the services, and keeps the time of autosave. */
#include "runtime/control/services.h"

#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/control/wanted_files.h"
#include "runtime/formats/safetensors.h"
#include "runtime/system/replace.h"

#define LONGEST_AUTOSAVE_NS (INT64_MAX / 4)

static nt_watcher *start_watch(const nt_model_versions *versions, nt_failure *failure) {
    nt_watcher *watcher = nt_watcher_open(failure);
    if (!watcher || !nt_wanted_files_follow(versions, watcher, NULL, failure)) {
        nt_watcher_close(watcher);
        return NULL;
    }
    nt_pool pool = {0};
    const char *model = nt_path_from(versions->folder, versions->model_path, &pool);
    if (!model || nt_file_stamp(model) != versions->stamp)
        nt_watcher_touch(watcher);
    nt_pool_release(&pool);
    return watcher;
}

static void end_all_but_claim(nt_service_set *set) {
    nt_server_stop(set->server);
    nt_watcher_close(set->watcher);
    nt_pool_release(&set->pool);
    set->server = NULL;
    set->watcher = NULL;
    set->settings = (nt_services){0};
}

void nt_services_end(nt_service_set *set) {
    end_all_but_claim(set);
    nt_file_unclaim(set->claim);
}

static bool check(const nt_services *services, const nt_model_versions *versions,
                  nt_failure *failure) {
    if (services->watch && !versions->from_file)
        return nt_fail(failure, NT_FAILED_ARGUMENT,
                       "this model was opened from text, so there is no file to watch");
    if (services->autosave_ns < 0 || services->autosave_ns > LONGEST_AUTOSAVE_NS)
        return nt_fail(failure, NT_FAILED_ARGUMENT,
                       "the time between autosaves is negative, or far too long");
    if (services->autosave_ns && !services->checkpoint)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "autosave needs a 'checkpoint' to save to");
    return !services->checkpoint || (nt_safetensors_may_replace(services->checkpoint, failure) &&
                                     nt_file_check_replaceable(services->checkpoint, failure));
}

/* The old claim may be on the same file by another name, so it is given up first. */
static bool move_claim(nt_service_set *set, const char *checkpoint, nt_failure *failure) {
    nt_file_unclaim(set->claim);
    set->claim = checkpoint ? nt_file_claim(checkpoint, failure) : -1;
    return !checkpoint || set->claim >= 0;
}

/* The old services end only once the new ones have started. A socket that stays is left open. */
bool nt_services_replace(nt_service_set *set, nt_services wanted, const nt_model_versions *versions,
                         nt_command_queue *queue, const nt_engine *engine, nt_failure *failure) {
    if (!check(&wanted, versions, failure))
        return false;
    nt_pool pool = {0};
    const char *checkpoint = nt_path_from(NULL, wanted.checkpoint, &pool);
    const char *socket = nt_path_from(NULL, wanted.socket, &pool);
    nt_watcher *watcher = NULL;
    nt_server *server = NULL;
    bool started =
        (!checkpoint == !wanted.checkpoint && !socket == !wanted.socket) || nt_fail_memory(failure);
    started = started && move_claim(set, wanted.checkpoint, failure);
    if (started && wanted.watch) {
        watcher = start_watch(versions, failure);
        started = watcher;
    }
    if (started && socket && set->settings.socket && strcmp(socket, set->settings.socket) == 0) {
        server = set->server;
        set->server = NULL;
    } else if (started && socket) {
        server = nt_server_start(queue, engine, wanted.socket, failure);
        started = server;
    }
    if (!started) {
        move_claim(set, set->settings.checkpoint, &(nt_failure){0});
        nt_watcher_close(watcher);
        nt_pool_release(&pool);
        return false;
    }
    end_all_but_claim(set);
    wanted.checkpoint = checkpoint;
    wanted.socket = socket;
    set->settings = wanted;
    set->pool = pool;
    set->watcher = watcher;
    set->server = server;
    set->next_autosave_ns = nt_now_ns() + wanted.autosave_ns;
    return true;
}

void nt_services_notify(const nt_service_set *set, const nt_notice *notice) {
    if (set->settings.notify)
        set->settings.notify(set->settings.user, notice);
}

static void tell_line(void *set, const char *line) {
    nt_services_notify(set, &(nt_notice){.kind = NT_NOTICE_PLUGIN, .text = line});
}

void nt_services_pass_on_logs(nt_service_set *set, const nt_plugin_set *plugins) {
    if (set->settings.notify)
        nt_plugins_pass_on_logs(plugins, tell_line, set);
}

bool nt_services_autosave_is_due(const nt_service_set *set) {
    return set->settings.autosave_ns && nt_now_ns() >= set->next_autosave_ns;
}

void nt_services_note_autosave(nt_service_set *set) {
    const int64_t interval = set->settings.autosave_ns;
    const int64_t now = nt_now_ns();
    set->next_autosave_ns =
        (now - set->next_autosave_ns < interval ? set->next_autosave_ns : now) + interval;
}
