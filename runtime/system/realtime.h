/* Real-time settings for the thread that ticks, and sleeping to a deadline. */
#ifndef NT_RUNTIME_SYSTEM_REALTIME_H
#define NT_RUNTIME_SYSTEM_REALTIME_H

#include <stdatomic.h>

#include "runtime/system/workers.h"

typedef struct nt_realtime {
    bool pin;
    int cpu;
    int priority; /* 0 leaves the scheduling as it is */
    bool lock_memory;
    nt_workers *workers; /* kept off the pinned core */

    /* What nt_realtime_leave puts back. */
    bool pinned;
    bool prioritised;
    cpu_set_t old_cpus;
    int old_policy;
    struct sched_param old_parameters;
    int old_timer_slack;
} nt_realtime;

/* Needs nt_realtime_leave whatever it returns. */
bool nt_realtime_enter(nt_realtime *realtime, nt_failure *failure);
void nt_realtime_leave(const nt_realtime *realtime);

/* Sleeps until `spin_ns` before the deadline, then spins. Returns the time on arriving, which is
 * early only if `stop` was set. */
int64_t nt_wait_until(int64_t deadline_ns, int64_t spin_ns, const atomic_bool *stop);

#endif
