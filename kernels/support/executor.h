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
typedef struct nt_sideline nt_sideline;
struct nt_sideline {
    void (*submit)(nt_sideline *sideline, nt_task *task, const void *context);
    bool (*done)(nt_sideline *sideline); /* also when there is no job */
    void (*wait)(nt_sideline *sideline);
};

#endif
