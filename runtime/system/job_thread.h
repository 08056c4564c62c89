/* The thread on which the CPU back end runs updates beside the ticks. */
#ifndef NT_RUNTIME_SYSTEM_JOB_THREAD_H
#define NT_RUNTIME_SYSTEM_JOB_THREAD_H

#include "kernels/support/executor.h"
#include "kernels/support/failure.h"

/* It looks for work several times in `delay_ns`, the time that a job has. NULL with a failure. */
nt_job_thread *nt_job_thread_start(int64_t delay_ns, nt_failure *failure);

/* Accepts NULL. */
void nt_job_thread_stop(nt_job_thread *job_thread);

#endif
