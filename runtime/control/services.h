/* What nt_serve turns on: notices to the host, the watch, autosave and the socket. The control's
 * lock guards all of it. */
#ifndef NT_RUNTIME_CONTROL_SERVICES_H
#define NT_RUNTIME_CONTROL_SERVICES_H

#include "runtime/control/server.h"
#include "runtime/control/versions.h"
#include "runtime/plugins/set.h"
#include "runtime/system/watcher.h"

typedef struct nt_service_set {
    nt_services settings; /* its paths are absolute, and in `pool` */
    int claim;            /* on the checkpoint, or -1 */
    nt_watcher *watcher;  /* or NULL */
    nt_server *server;    /* or NULL */
    int64_t next_autosave_ns;
    nt_pool pool;
} nt_service_set;

#define NT_NO_SERVICES ((nt_service_set){.claim = -1})

/* Starts the `wanted` services in place of those that run, or fails and leaves those as they are.
 * The watch follows the files of `versions`. The socket feeds `queue`, and shows the statistics of
 * `engine`. */
bool nt_services_replace(nt_service_set *set, nt_services wanted, const nt_model_versions *versions,
                         nt_command_queue *queue, const nt_engine *engine, nt_failure *failure);

void nt_services_notify(const nt_service_set *set, const nt_notice *notice);

/* Makes a notice of each line that the plugins have logged. With nobody to hear them, the lines
 * wait. */
void nt_services_pass_on_logs(nt_service_set *set, const nt_plugin_set *plugins);

bool nt_services_autosave_is_due(const nt_service_set *set);

/* Sets the time of the next autosave. Those that were missed are not made up. */
void nt_services_note_autosave(nt_service_set *set);

void nt_services_end(nt_service_set *set);

#endif
