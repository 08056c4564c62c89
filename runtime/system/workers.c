/* Each index of a job is claimed by whoever gets there first: normally its own worker, but the
 * caller takes whatever is left. So a tick never waits for a worker to wake. */
#include "runtime/system/workers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/system/job_state.h"
#include "runtime/system/nap.h"

#define DOZE_NS (200 * NT_MICROSECOND_NS)
#define LONGEST_SPIN_NS (50 * NT_MILLISECOND_NS)

typedef struct worker {
    _Alignas(NT_CACHE_LINE) _Atomic job_state state;
    nt_task *task;
    const void *context;
    nt_float_mode float_mode;
    unsigned index;
    int64_t spin_ns;
    pthread_t thread;
} worker;

struct nt_workers {
    nt_executor executor;
    unsigned started;
    worker workers[];
};

static bool run_if_offered(worker *w) {
    job_state expected = OFFERED;
    if (!atomic_compare_exchange_strong_explicit(&w->state, &expected, TAKEN, memory_order_acquire,
                                                 memory_order_relaxed))
        return false;
    nt_float_mode_swap(w->float_mode);
    w->task(w->context, w->index);
    atomic_store_explicit(&w->state, IDLE, memory_order_release);
    return true;
}

static void *work(void *argument) {
    worker *w = argument;
    int64_t last_job = nt_now_ns();
    for (unsigned spins = 1;; ++spins) {
        job_state state = atomic_load_explicit(&w->state, memory_order_relaxed);
        if (state == QUIT)
            return NULL;
        /* A job that the caller took also shows that ticks are coming. */
        if (state != IDLE && (run_if_offered(w) || spins % 64 == 0))
            last_job = nt_now_ns();
        else if (spins % 64 == 0 && nt_now_ns() - last_job > w->spin_ns)
            nt_nap(DOZE_NS);
        else
            nt_spin_pause();
    }
}

/* A worker that has taken a job and lost its core may be waiting for ours. Only then, long after
 * the tick is late, does the caller sleep. */
static void await_idle(worker *w) {
    int64_t since = 0;
    for (unsigned spins = 1; atomic_load_explicit(&w->state, memory_order_acquire) != IDLE;
         ++spins) {
        nt_spin_pause();
        if (spins % 1024 != 0)
            continue;
        since = since ? since : nt_now_ns();
        if (nt_now_ns() - since > w->spin_ns)
            nt_nap(DOZE_NS);
    }
}

static void parallel_for(nt_executor *executor, nt_task *task, const void *context) {
    nt_workers *team = (nt_workers *)executor;
    nt_float_mode float_mode = nt_float_mode_get();
    for (worker *w = team->workers; w < team->workers + team->started; ++w) {
        w->task = task;
        w->context = context;
        w->float_mode = float_mode;
        atomic_store_explicit(&w->state, OFFERED, memory_order_release);
    }
    task(context, 0);
    for (unsigned i = 0; i < team->started; ++i)
        run_if_offered(&team->workers[i]);
    for (unsigned i = 0; i < team->started; ++i)
        await_idle(&team->workers[i]);
}

nt_workers *nt_workers_start(unsigned threads, int64_t period_ns, nt_failure *failure) {
    nt_workers *team = nt_allocate(1, sizeof *team + (threads - 1) * sizeof(worker));
    if (!team) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    team->executor = (nt_executor){threads, parallel_for};
    int64_t spin_ns = 2 * period_ns + NT_MILLISECOND_NS;
    for (; team->started < threads - 1; ++team->started) {
        worker *w = &team->workers[team->started];
        w->index = team->started + 1;
        w->spin_ns = spin_ns < LONGEST_SPIN_NS ? spin_ns : LONGEST_SPIN_NS;
        if (!nt_thread_start(&w->thread, work, w, failure)) {
            nt_workers_stop(team);
            return NULL;
        }
    }
    return team;
}

void nt_workers_stop(nt_workers *workers) {
    for (unsigned i = 0; workers && i < workers->started; ++i)
        atomic_store(&workers->workers[i].state, QUIT);
    for (unsigned i = 0; workers && i < workers->started; ++i)
        pthread_join(workers->workers[i].thread, NULL);
    free(workers);
}

nt_executor *nt_workers_executor(nt_workers *workers) {
    return workers ? &workers->executor : NULL;
}

void nt_workers_set_affinity(nt_workers *workers, const cpu_set_t *cpus) {
    for (unsigned i = 0; workers && i < workers->started; ++i)
        pthread_setaffinity_np(workers->workers[i].thread, sizeof *cpus, cpus);
}
