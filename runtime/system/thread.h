/* The threads that work beside the ticks. */
#ifndef NT_RUNTIME_SYSTEM_THREAD_H
#define NT_RUNTIME_SYSTEM_THREAD_H

#include <pthread.h>

#include "kernels/support/failure.h"

/* Starts an ordinary thread that takes none of the host's signals, and none of its real-time
 * priority. It returns once the thread runs, so that no tick meets one that is still starting. */
bool nt_thread_start(pthread_t *thread, void *(*function)(void *), void *argument,
                     nt_failure *failure);

#endif
