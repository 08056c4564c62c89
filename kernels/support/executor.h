/* What CPU kernels know of threads. The runtime implements it. */
#ifndef NT_KERNELS_SUPPORT_EXECUTOR_H
#define NT_KERNELS_SUPPORT_EXECUTOR_H

#include "kernels/support/portable.h"

typedef void nt_task(const void *context, unsigned index);

typedef struct nt_executor nt_executor;
struct nt_executor {
    unsigned threads; /* the caller included */
    /* Runs task(context, i) for each i below `threads`, and returns when all are done. The same
     * thread usually gets the same i, which keeps its data in that core's cache. */
    void (*parallel_for)(nt_executor *executor, nt_task *task, const void *context);
};

/* Runs one job at a time beside the ticks. Only `wait` can block. */
typedef struct nt_job_thread nt_job_thread;
struct nt_job_thread {
    void (*submit)(nt_job_thread *job_thread, nt_task *task, const void *context);
    bool (*done)(nt_job_thread *job_thread); /* also when there is no job */
    void (*wait)(nt_job_thread *job_thread);
};

#endif
