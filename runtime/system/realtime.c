/* Pinning, SCHED_FIFO, locked memory and absolute sleeps on Linux. */
#include "runtime/system/realtime.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "kernels/support/processor.h"

/* So that a stop is seen soon, however long the period. */
#define LONGEST_SLEEP_NS (20 * NT_MILLISECOND_NS)

static bool pin(nt_realtime *r, nt_failure *failure) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (r->cpu >= 0 && r->cpu < CPU_SETSIZE)
        CPU_SET((size_t)r->cpu, &cpus);
    pthread_getaffinity_np(pthread_self(), sizeof r->old_cpus, &r->old_cpus);
    if (pthread_setaffinity_np(pthread_self(), sizeof cpus, &cpus) != 0)
        return nt_fail(
            failure, NT_FAILED_SYSTEM,
            "cannot pin to CPU %d: there is no such core, or this process may not use it", r->cpu);
    r->pinned = true;
    cpus = r->old_cpus;
    CPU_CLR((size_t)r->cpu, &cpus);
    if (CPU_COUNT(&cpus))
        nt_workers_set_affinity(r->workers, &cpus);
    return true;
}

static bool prioritise(nt_realtime *r, nt_failure *failure) {
    if (r->priority < 1 || r->priority > 99)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "a SCHED_FIFO priority is 1 to 99, not %d",
                       r->priority);
    pthread_getschedparam(pthread_self(), &r->old_policy, &r->old_parameters);
    int error = pthread_setschedparam(pthread_self(), SCHED_FIFO,
                                      &(struct sched_param){.sched_priority = r->priority});
    r->prioritised = !error;
    return !error || nt_fail(failure, NT_FAILED_SYSTEM,
                             "SCHED_FIFO at priority %d is not permitted (%s); raise rtprio in "
                             "/etc/security/limits.conf, or grant CAP_SYS_NICE",
                             r->priority, strerror(error));
}

static bool lock_memory(nt_failure *failure) {
    return mlockall(MCL_CURRENT | MCL_FUTURE) == 0 ||
           nt_fail(failure, NT_FAILED_SYSTEM,
                   "locking memory is not permitted (%s); raise memlock in "
                   "/etc/security/limits.conf, or grant CAP_IPC_LOCK",
                   strerror(errno));
}

bool nt_realtime_enter(nt_realtime *realtime, nt_failure *failure) {
    /* By default Linux lets a sleep run 50 us over. */
    realtime->old_timer_slack = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, 1UL);
    return (!realtime->pin || pin(realtime, failure)) &&
           (!realtime->priority || prioritise(realtime, failure)) &&
           (!realtime->lock_memory || lock_memory(failure));
}

void nt_realtime_leave(const nt_realtime *realtime) {
    if (realtime->prioritised)
        pthread_setschedparam(pthread_self(), realtime->old_policy, &realtime->old_parameters);
    if (realtime->pinned) {
        pthread_setaffinity_np(pthread_self(), sizeof realtime->old_cpus, &realtime->old_cpus);
        nt_workers_set_affinity(realtime->workers, &realtime->old_cpus);
    }
    if (realtime->old_timer_slack > 0)
        prctl(PR_SET_TIMERSLACK, (unsigned long)realtime->old_timer_slack);
}

int64_t nt_wait_until(int64_t deadline_ns, int64_t spin_ns, const atomic_bool *stop) {
    for (;;) {
        int64_t now = nt_now_ns();
        if (now >= deadline_ns || atomic_load_explicit(stop, memory_order_relaxed))
            return now;
        if (deadline_ns - now <= spin_ns) {
            nt_spin_pause();
            continue;
        }
        int64_t wake = deadline_ns - spin_ns;
        wake = wake < now + LONGEST_SLEEP_NS ? wake : now + LONGEST_SLEEP_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){wake / NT_SECOND_NS, wake % NT_SECOND_NS}, NULL);
    }
}
