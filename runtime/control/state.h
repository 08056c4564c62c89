/* What the control's files share. */
#ifndef NT_RUNTIME_CONTROL_STATE_H
#define NT_RUNTIME_CONTROL_STATE_H

#include <stdio.h>

#include "runtime/control/control.h"
#include "runtime/control/undo.h"
#include "runtime/engine/change.h"
#include "runtime/system/watcher.h"

typedef struct nt_server nt_server;

/* A command that waits its turn. */
typedef struct nt_queued_command nt_queued_command;
struct nt_queued_command {
    nt_queued_command *next;
    nt_command command;
    char *argument; /* or NULL */
    int client;     /* the socket that the outcome goes to, or -1 */
};

struct nt_control {
    nt_engine *engine;
    pthread_t thread;
    atomic_bool reload_wanted;
    atomic_bool host_waits; /* for `lock` */
    atomic_bool finished;

    pthread_mutex_t queue_lock; /* guards the next four */
    pthread_cond_t queued;
    nt_queued_command *queue;
    size_t queued_count;
    bool closing;

    pthread_mutex_t lock; /* guards the rest */
    nt_model_file *file;  /* the latest that was accepted */
    nt_undo undo;
    nt_lineage *lineage; /* of the weights that run */

    nt_pool pool;
    const char *folder; /* the working folder at open, which the next two may count from */
    const char *model_path;
    const char *data_directory;
    bool from_file;
    uint64_t stamp;     /* of the model's file, when it was last read */
    nt_failure refusal; /* of that reading; of no kind if it was accepted */

    nt_services services; /* its paths are absolute, and in `service_pool` */
    nt_pool service_pool;
    int claim; /* on the services' checkpoint, or -1 */
    nt_watcher *watcher;
    nt_server *server;
    int64_t next_autosave_ns;
    uint64_t told_rollback;

    cpu_set_t open_cpus; /* what the host's thread could use at open */
    cpu_set_t host_cpus; /* and as it took `lock` */

    char *answer; /* the host's thread's own */
};

/* One command as it is carried out. */
typedef struct nt_command_call {
    nt_control *control;
    bool direct;  /* on the host's thread */
    bool watched; /* it comes from the watch */
    bool dropped; /* so it does nothing, if the file is being written again */
    FILE *answer;
    nt_failure *failure;
    nt_change change;
} nt_command_call;

/* Indexed by nt_command, and ended by NULL. */
extern const char *const nt_command_names[];

/* Fails unless the command is one, and has an argument just if it needs one. */
bool nt_command_check(nt_command command, const char *argument, nt_failure *failure);

/* Returns the answer, for the caller to free, or NULL with a failure. `call` has its first three
 * fields and its `failure`. */
char *nt_command_call_run(nt_command_call *call, nt_command command, const char *argument);

/* Ends it, once its outcome is told. That may wait for a boundary. */
void nt_command_call_release(nt_command_call *call);

/* Writes a snapshot of the running lineage, and says so in `report`. */
bool nt_control_save(nt_control *control, const nt_snapshot *snapshot, const char *path,
                     FILE *report, nt_failure *failure);

/* The edits: NT_RELOAD, NT_SET, NT_UNSET and NT_REVERT. */
bool nt_command_call_edit(nt_command_call *call, nt_command command, const char *argument);

/* Takes `client` over, unless it fails. */
bool nt_control_queue(nt_control *control, nt_command command, const char *argument, int client,
                      nt_failure *failure);

void nt_control_end_services(nt_control *control);

#endif
