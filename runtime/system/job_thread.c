/* The thread naps and looks for a job, since waking it would cost the tick a system call. A caller
 * that waits takes the job itself if the thread has not. */
#include "runtime/system/job_thread.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/system/job_state.h"
#include "runtime/system/nap.h"
#include "runtime/system/thread.h"

#define SHORTEST_NAP_NS (20 * NT_MICROSECOND_NS)
#define LONGEST_NAP_NS NT_MILLISECOND_NS
#define NAPS_IN_A_DELAY 16

typedef struct runner {
    nt_job_thread job_thread;
    _Atomic job_state state;
    nt_task *task;
    const void *context;
    int64_t nap_ns;
    pthread_t thread;
} runner;

static bool take_job(runner *r) {
    job_state expected = OFFERED;
    if (!atomic_compare_exchange_strong(&r->state, &expected, TAKEN))
        return false;
    r->task(r->context, 0);
    atomic_store(&r->state, IDLE);
    return true;
}

static void *attend(void *argument) {
    runner *r = argument;
    while (atomic_load(&r->state) != QUIT) {
        if (!take_job(r))
            nt_nap(r->nap_ns);
    }
    return NULL;
}

static void submit(nt_job_thread *job_thread, nt_task *task, const void *context) {
    runner *r = (runner *)job_thread;
    r->task = task;
    r->context = context;
    atomic_store(&r->state, OFFERED);
}

static bool done(nt_job_thread *job_thread) {
    return atomic_load(&((runner *)job_thread)->state) == IDLE;
}

static void wait_for_job(nt_job_thread *job_thread) {
    while (!done(job_thread) && !take_job((runner *)job_thread))
        nt_nap(SHORTEST_NAP_NS);
}

nt_job_thread *nt_job_thread_start(int64_t delay_ns, nt_failure *failure) {
    runner *r = nt_allocate(1, sizeof *r);
    if (!r) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    int64_t nap_ns = delay_ns / NAPS_IN_A_DELAY;
    r->job_thread = (nt_job_thread){submit, done, wait_for_job};
    r->nap_ns = nap_ns < SHORTEST_NAP_NS  ? SHORTEST_NAP_NS
                : nap_ns > LONGEST_NAP_NS ? LONGEST_NAP_NS
                                          : nap_ns;
    if (nt_thread_start(&r->thread, attend, r, failure))
        return &r->job_thread;
    free(r);
    return NULL;
}

void nt_job_thread_stop(nt_job_thread *job_thread) {
    runner *r = (runner *)job_thread;
    if (!r)
        return;
    wait_for_job(job_thread);
    atomic_store(&r->state, QUIT);
    pthread_join(r->thread, NULL);
    free(r);
}
