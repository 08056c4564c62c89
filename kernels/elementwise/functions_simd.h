/* Evaluates the vector forms of the rows of functions.h. */
#ifndef NT_KERNELS_ELEMENTWISE_FUNCTIONS_SIMD_H
#define NT_KERNELS_ELEMENTWISE_FUNCTIONS_SIMD_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/vector_math.h"

static inline nt_vec nt_vec_unary(nt_function function, nt_vec x) {
    const nt_vec zero = nt_vec_splat(0);
    const nt_vec one __attribute__((unused)) = nt_vec_splat(1);
#define NT_ROW(id, name, operands, scalar, vector)                                                 \
    NT_UNARY_CASE(id, operands, NT_FORM_VALUE, vector)
    switch (function) {
        NT_FUNCTIONS(NT_ROW)
    default:
        return x;
    }
#undef NT_ROW
}

static inline nt_vec nt_vec_unary_slope(nt_function function, nt_vec x) {
    const nt_vec zero = nt_vec_splat(0);
    const nt_vec one = nt_vec_splat(1);
#define NT_ROW(id, name, operands, scalar, vector)                                                 \
    NT_UNARY_CASE(id, operands, NT_FORM_SLOPE, vector)
    switch (function) {
        NT_FUNCTIONS(NT_ROW)
    default:
        return one;
    }
#undef NT_ROW
}

#endif
