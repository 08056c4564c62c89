/* The commands that wait for the control thread. Any thread but one in a tick may add to them. */
#ifndef NT_RUNTIME_CONTROL_QUEUE_H
#define NT_RUNTIME_CONTROL_QUEUE_H

#include <neurotick/neurotick.h>
#include <pthread.h>

#include "kernels/support/failure.h"

/* A command that waits its turn. */
typedef struct nt_queued_command nt_queued_command;
struct nt_queued_command {
    nt_queued_command *next;
    nt_command command;
    char *argument; /* or NULL */
    int client;     /* the socket that the outcome goes to, or -1 */
};

typedef struct nt_command_queue {
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    nt_queued_command *first;
    size_t count;
    bool closed;
} nt_command_queue;

void nt_command_queue_init(nt_command_queue *queue);

/* Takes `client` over, unless it fails. */
bool nt_command_queue_add(nt_command_queue *queue, nt_command command, const char *argument,
                          int client, nt_failure *failure);

/* The oldest command, for the caller to free; or NULL if none comes within `wait_ns`. */
nt_queued_command *nt_command_queue_take(nt_command_queue *queue, int64_t wait_ns, bool *closed);

/* Refuses further commands. Those that wait can still be taken. */
void nt_command_queue_close(nt_command_queue *queue);

/* The queue must be empty. */
void nt_command_queue_release(nt_command_queue *queue);

/* Accepts NULL. */
void nt_queued_command_free(nt_queued_command *queued);

#endif
