/* The activation functions and their slopes, on vectors. */
#ifndef NT_KERNELS_ELEMENTWISE_FUNCTIONS_SIMD_H
#define NT_KERNELS_ELEMENTWISE_FUNCTIONS_SIMD_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/vector_math.h"

static inline nt_vec nt_vec_activate(nt_activation activation, nt_vec x) {
    switch (activation) {
    case NT_RELU:
        return nt_vec_max(nt_vec_splat(0), x);
    case NT_CRELU:
        return nt_vec_clamp(x, 0, 1);
    case NT_TANH:
        return nt_vec_tanh(x);
    case NT_SIGMOID:
        return nt_vec_sigmoid(x);
    case NT_SILU:
        return x * nt_vec_sigmoid(x);
    case NT_GELU:
        return x * nt_vec_normal_cdf(x);
    case NT_LECUN_TANH:
        return NT_LECUN_GAIN * nt_vec_tanh(NT_LECUN_SLOPE * x);
    default:
        return x;
    }
}

static inline nt_vec nt_vec_tanh_slope(nt_vec x) {
    return 4 * nt_vec_sigmoid(2 * x) * nt_vec_sigmoid(-2 * x);
}

static inline nt_vec nt_vec_slope(nt_activation activation, nt_vec x) {
    const nt_vec zero = nt_vec_splat(0);
    const nt_vec one = nt_vec_splat(1);
    switch (activation) {
    case NT_RELU:
        return nt_vec_select(nt_vec_less(zero, x), one, zero);
    case NT_CRELU:
        return nt_vec_select(nt_vec_less(zero, nt_vec_min(x, 1 - x)), one, zero);
    case NT_TANH:
        return nt_vec_tanh_slope(x);
    case NT_LECUN_TANH:
        return NT_LECUN_GAIN * NT_LECUN_SLOPE * nt_vec_tanh_slope(NT_LECUN_SLOPE * x);
    case NT_SIGMOID:
        return nt_vec_sigmoid(x) * nt_vec_sigmoid(-x);
    case NT_SILU:
        return nt_vec_sigmoid(x) * (1 + x * nt_vec_sigmoid(-x));
    case NT_GELU:
        return nt_vec_normal_cdf(x) + x * 0.39894228F * nt_vec_exp(-0.5F * x * x);
    default:
        return one;
    }
}

#endif
