/* The control's state, and that of a command while it is carried out. */
#ifndef NT_RUNTIME_CONTROL_STATE_H
#define NT_RUNTIME_CONTROL_STATE_H

#include <stdio.h>

#include "runtime/control/services.h"
#include "runtime/engine/change.h"

struct nt_control {
    nt_engine *engine;
    pthread_t thread;
    atomic_bool reload_wanted; /* a signal handler may set it */
    atomic_bool host_waits;    /* for `lock` */
    atomic_bool finished;      /* the thread has ended its last round */
    nt_command_queue queue;

    pthread_mutex_t lock; /* a command holds it; it guards the rest */
    nt_model_versions versions;
    nt_service_set services;
    uint64_t told_rollback; /* the `rolled_back_at` of the latest notice */
    cpu_set_t open_cpus;    /* what the host's thread could use at open */
    cpu_set_t host_cpus;    /* and as it took `lock` */

    char *answer; /* for nt_last_answer; only the host's thread uses it */
};

/* One command as it is carried out. */
typedef struct nt_command_call {
    nt_control *control;
    bool direct;  /* on the host's thread */
    bool watched; /* it comes from the watch */
    bool dropped; /* it did nothing, since a watched file is being written again */
    FILE *answer;
    nt_failure *failure;
    nt_change change;
} nt_command_call;

#endif
