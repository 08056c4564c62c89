/* Applies a function of one operand to each value, or takes a gradient back through it. */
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

NT_SHARED float nt_elementwise_value(const nt_elementwise_arguments *a, uint32_t i) {
    const float x = a->x[i];
    if (a->function < NT_FIRST_COMMON)
        return a->gradient ? a->gradient[i] * nt_unary_slope(a->function, x)
                           : nt_unary(a->function, x);
    return a->gradient ? nt_pass_gradient(a->gradient[i], nt_common_slope(a->function, x))
                       : nt_common(a->function, x);
}

NT_SHARED void nt_elementwise_task(const nt_elementwise_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->count);
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_sink_put(a->to, i, nt_elementwise_value(a, i));
    }
}

typedef nt_elementwise_arguments nt_elementwise_rare_arguments;

NT_SHARED size_t nt_elementwise_rare_tasks(const nt_elementwise_arguments *a) {
    return nt_elementwise_tasks(a);
}

NT_SHARED void nt_elementwise_rare_task(const nt_elementwise_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->count);
    NT_ACROSS(i, piece.begin, piece.end) {
        const float x = a->x[i];
        nt_sink_put(a->to, i,
                    a->gradient ? nt_pass_gradient(a->gradient[i], nt_rare_slope(a->function, x))
                                : nt_rare(a->function, x));
    }
}

NT_KERNEL_DECLARE(elementwise);
NT_KERNEL_DECLARE(elementwise_rare);
NT_SIMD_DECLARE(nt_cpu_function, nt_elementwise);
NT_SIMD_DECLARE(nt_cpu_function, nt_elementwise_rare);

static inline const nt_kernel *nt_elementwise_kernel_for(nt_function function) {
    return function < NT_FIRST_RARE ? &nt_elementwise_kernel : &nt_elementwise_rare_kernel;
}

NT_END_C

#endif
