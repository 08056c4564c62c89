/* A bounded list of commands under a lock of its own, so that adding one never waits for a command
 * that runs. */
#include "runtime/control/queue.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/control/command_names.h"

#define MAX_QUEUED 256
#define MAX_QUEUED_BY_CLIENTS 32 /* each holds a descriptor */

void nt_command_queue_init(nt_command_queue *queue) {
    *queue = (nt_command_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

void nt_queued_command_free(nt_queued_command *queued) {
    if (queued)
        free(queued->argument);
    free(queued);
}

bool nt_command_queue_add(nt_command_queue *queue, nt_command command, const char *argument,
                          int client, nt_failure *failure) {
    if (!nt_command_check(command, argument, failure))
        return false;
    nt_queued_command *queued = nt_allocate(1, sizeof *queued);
    if (queued)
        *queued = (nt_queued_command){NULL, command, argument ? strdup(argument) : NULL, client};
    if (!queued || (argument && !queued->argument)) {
        nt_queued_command_free(queued);
        return nt_fail_memory(failure);
    }
    pthread_mutex_lock(&queue->lock);
    const size_t max = client < 0 ? MAX_QUEUED : MAX_QUEUED_BY_CLIENTS;
    const bool taken = !queue->closed && queue->count < max;
    if (taken) {
        nt_queued_command **end = &queue->first;
        while (*end)
            end = &(*end)->next;
        *end = queued;
        ++queue->count;
        pthread_cond_signal(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    if (taken)
        return true;
    nt_queued_command_free(queued);
    return nt_fail(failure, NT_FAILED_SYSTEM,
                   "the engine is closing, or %zu commands wait for it to tick", max);
}

nt_queued_command *nt_command_queue_take(nt_command_queue *queue, int64_t wait_ns, bool *closed) {
    const int64_t until = nt_now_ns() + wait_ns;
    pthread_mutex_lock(&queue->lock);
    if (!queue->first && !queue->closed)
        pthread_cond_timedwait(&queue->changed, &queue->lock,
                               &(struct timespec){until / NT_SECOND_NS, until % NT_SECOND_NS});
    nt_queued_command *queued = queue->first;
    if (queued) {
        queue->first = queued->next;
        --queue->count;
    }
    *closed = queue->closed;
    pthread_mutex_unlock(&queue->lock);
    return queued;
}

void nt_command_queue_close(nt_command_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void nt_command_queue_release(nt_command_queue *queue) {
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
}
