/* Starts a thread with its signals blocked, and waits until it runs. */
#include "runtime/system/thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/system/nap.h"

#define NAP_NS (200 * NT_MICROSECOND_NS)

typedef struct thread_start {
    void *(*function)(void *);
    void *argument;
    atomic_bool running;
} thread_start;

static void *begin_thread(void *context) {
    thread_start *start = context;
    void *(*function)(void *) = start->function;
    void *argument = start->argument;
    atomic_store(&start->running, true);
    return function(argument);
}

bool nt_thread_start(pthread_t *thread, void *(*function)(void *), void *argument,
                     nt_failure *failure) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
    /* Otherwise the priority is the caller's, and SCHED_OTHER refuses a real-time one. */
    pthread_attr_setschedparam(&attributes, &(struct sched_param){.sched_priority = 0});
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_start start = {function, argument, false};
    int error = pthread_create(thread, &attributes, begin_thread, &start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    while (!error && !atomic_load(&start.running))
        nt_nap(NAP_NS);

    return !error ||
           nt_fail(failure, NT_FAILED_SYSTEM, "cannot start a thread: %s", strerror(error));
}
