/* An activation that follows no product, and the step back through any activation. */
#ifndef NT_KERNELS_ELEMENTWISE_ELEMENTWISE_H
#define NT_KERNELS_ELEMENTWISE_ELEMENTWISE_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_activate_arguments {
    uint32_t count;
    nt_activation activation;
    const float *x;
    const float *gradient; /* of the output, going back; otherwise NULL */
    nt_sink to;            /* the output, or the gradient of `x`; it may be `x` itself */
} nt_activate_arguments;

NT_SHARED size_t nt_activate_tasks(const nt_activate_arguments *a) {
    return nt_pieces(1, a->count);
}

NT_SHARED void nt_activate_task(const nt_activate_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->count);
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_sink_put(a->to, i,
                    a->gradient ? a->gradient[i] * nt_slope(a->activation, a->x[i])
                                : nt_activate(a->activation, a->x[i]));
    }
}

NT_KERNEL_DECLARE(activate);
NT_SIMD_DECLARE(nt_cpu_function, nt_activate);

NT_END_C

#endif
