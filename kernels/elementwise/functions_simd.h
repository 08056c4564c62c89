/* Evaluates the vector forms of the rows of functions.h. */
#ifndef NT_KERNELS_ELEMENTWISE_FUNCTIONS_SIMD_H
#define NT_KERNELS_ELEMENTWISE_FUNCTIONS_SIMD_H

#include "kernels/elementwise/functions.h"
#include "kernels/elementwise/parts_simd.h"

// clang-format off
#define NT_VEC_VALUE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_VALUE vector;
#define NT_VEC_SLOPE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_SLOPE vector;
#define NT_VEC_X_SLOPE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_X_SLOPE vector;
#define NT_VEC_Y_SLOPE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_Y_SLOPE vector;
// clang-format on

#define NT_VEC_CONSTANTS                                                                           \
    const nt_vec zero __attribute__((unused)) = nt_vec_splat(0);                                   \
    const nt_vec one __attribute__((unused)) = nt_vec_splat(1)

/* NOLINTBEGIN(bugprone-branch-clone): rows may have the same slope */

/* An activation, and its derivative at x. */
NT_ALWAYS_INLINE nt_vec nt_vec_unary(nt_function function, nt_vec x) {
    NT_VEC_CONSTANTS;
    switch (function) {
        NT_ACTIVATIONS(NT_VEC_VALUE_CASE)
    default:
        return x;
    }
}

NT_ALWAYS_INLINE nt_vec nt_vec_unary_slope(nt_function function, nt_vec x) {
    NT_VEC_CONSTANTS;
    switch (function) {
        NT_ACTIVATIONS(NT_VEC_SLOPE_CASE)
    default:
        return one;
    }
}

/* The same for any function of one operand. */
NT_ALWAYS_INLINE nt_vec nt_vec_function(nt_function function, nt_vec x) {
    NT_VEC_CONSTANTS;
    switch (function) {
        NT_FUNCTIONS(NT_VEC_VALUE_CASE)
    default:
        return x;
    }
}

NT_ALWAYS_INLINE nt_vec nt_vec_function_slope(nt_function function, nt_vec x) {
    NT_VEC_CONSTANTS;
    switch (function) {
        NT_FUNCTIONS(NT_VEC_SLOPE_CASE)
    default:
        return one;
    }
}

NT_ALWAYS_INLINE nt_vec nt_vec_binary(nt_binary_function function, nt_vec x, nt_vec y) {
    NT_VEC_CONSTANTS;
    switch (function) {
        NT_BINARY_FUNCTIONS(NT_VEC_VALUE_CASE)
    default:
        return x;
    }
}

NT_ALWAYS_INLINE nt_vec nt_vec_binary_x_slope(nt_binary_function function, nt_vec x, nt_vec y) {
    NT_VEC_CONSTANTS;
    switch (function) {
        NT_BINARY_FUNCTIONS(NT_VEC_X_SLOPE_CASE)
    default:
        return one;
    }
}

NT_ALWAYS_INLINE nt_vec nt_vec_binary_y_slope(nt_binary_function function, nt_vec x, nt_vec y) {
    NT_VEC_CONSTANTS;
    switch (function) {
        NT_BINARY_FUNCTIONS(NT_VEC_Y_SLOPE_CASE)
    default:
        return zero;
    }
}

/* NOLINTEND(bugprone-branch-clone) */

#endif
