/* Threads that share a tick's CPU work, with no lock and no system call on the caller's side. */
#ifndef NT_RUNTIME_SYSTEM_WORKERS_H
#define NT_RUNTIME_SYSTEM_WORKERS_H

#include <sched.h>

#include "kernels/support/executor.h"
#include "runtime/system/thread.h"

#define NT_MAX_THREADS 256

typedef struct nt_workers nt_workers;

/* Starts `threads - 1` of them. They spin while ticks come, and doze once a few periods pass
 * without one. */
nt_workers *nt_workers_start(unsigned threads, int64_t period_ns, nt_failure *failure);

/* These accept NULL, which stands for no workers. */
void nt_workers_stop(nt_workers *workers);
nt_executor *nt_workers_executor(nt_workers *workers);
void nt_workers_set_affinity(nt_workers *workers, const cpu_set_t *cpus);

#endif
