/* reduce_axis0: adds up the partial sums of gradients, in a fixed order. */
#ifndef NT_KERNELS_REDUCE_REDUCE_H
#define NT_KERNELS_REDUCE_REDUCE_H

#include "kernels/support/kernel.h"

NT_BEGIN_C

#define NT_REDUCE_JOBS 4

typedef struct nt_reduce_job {
    uint32_t parts;
    uint32_t width;
    const float *from; /* [parts, width] */
    float *to;         /* [width] */
} nt_reduce_job;

typedef struct nt_reduce_axis0_arguments {
    uint32_t count;
    nt_reduce_job jobs[NT_REDUCE_JOBS];
} nt_reduce_axis0_arguments;

NT_KERNEL_DECLARE(reduce_axis0);

NT_END_C

#endif
