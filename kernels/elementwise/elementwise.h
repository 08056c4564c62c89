/* Applies a row of functions.h to each value, or takes a gradient back through the row. */
#ifndef NT_KERNELS_ELEMENTWISE_ELEMENTWISE_H
#define NT_KERNELS_ELEMENTWISE_ELEMENTWISE_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_elementwise_arguments {
    uint32_t count;
    nt_function function;
    const float *x;
    const float *gradient; /* of the output, going back; otherwise NULL */
    nt_sink to;            /* the output, or the gradient of `x`; it may be `x` itself */
} nt_elementwise_arguments;

NT_SHARED size_t nt_elementwise_tasks(const nt_elementwise_arguments *a) {
    return nt_pieces(1, a->count);
}

NT_SHARED void nt_elementwise_task(const nt_elementwise_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->count);
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_sink_put(a->to, i,
                    a->gradient ? a->gradient[i] * nt_unary_slope(a->function, a->x[i])
                                : nt_unary(a->function, a->x[i]));
    }
}

NT_KERNEL_DECLARE(elementwise);
NT_SIMD_DECLARE(nt_cpu_function, nt_elementwise);

NT_END_C

#endif
