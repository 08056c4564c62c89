/* What follows a sparse layer's sums: nothing, CReLU, or the product of its two halves' CReLUs. */
#ifndef NT_KERNELS_SPARSE_PAIRWISE_H
#define NT_KERNELS_SPARSE_PAIRWISE_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_pairwise_arguments {
    uint32_t samples;
    uint32_t outputs; /* of one sample */
    bool clips;
    bool pairs;
    float *sums; /* [samples, outputs], or twice as wide for pairs; going back, they become their
                    gradient */
    float *y;
    const float *gradient; /* of `y` */
} nt_pairwise_arguments;

typedef nt_pairwise_arguments nt_pairwise_back_arguments;

NT_SHARED size_t nt_pairwise_tasks(const nt_pairwise_arguments *a) {
    return a->samples;
}

NT_SHARED size_t nt_pairwise_back_tasks(const nt_pairwise_arguments *a) {
    return a->samples;
}

NT_SHARED void nt_pairwise_task(const nt_pairwise_arguments *a, size_t sample) {
    const nt_function activation = a->clips ? NT_CRELU : NT_LINEAR;
    const float *__restrict__ sums = a->sums + (sample * a->outputs << a->pairs);
    float *__restrict__ y = a->y + sample * a->outputs;
    NT_UNROLL
    NT_ACROSS(i, 0, a->outputs) {
        y[i] = nt_unary(activation, sums[i]) *
               (a->pairs ? nt_unary(NT_CRELU, sums[a->outputs + i]) : 1);
    }
}

NT_SHARED void nt_pairwise_back_task(const nt_pairwise_arguments *a, size_t sample) {
    const nt_function activation = a->clips ? NT_CRELU : NT_LINEAR;
    float *sums = a->sums + (sample * a->outputs << a->pairs);
    NT_ACROSS(i, 0, a->outputs) {
        const float gradient = a->gradient[sample * a->outputs + i];
        const float low = sums[i];
        const float high = a->pairs ? sums[a->outputs + i] : 1;
        sums[i] = gradient * nt_unary(NT_CRELU, high) * nt_unary_slope(activation, low);
        if (a->pairs)
            sums[a->outputs + i] =
                gradient * nt_unary(NT_CRELU, low) * nt_unary_slope(NT_CRELU, high);
    }
}

NT_KERNEL_DECLARE(pairwise);
NT_KERNEL_DECLARE(pairwise_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_pairwise);
NT_SIMD_DECLARE(nt_cpu_function, nt_pairwise_back);

NT_END_C

#endif
