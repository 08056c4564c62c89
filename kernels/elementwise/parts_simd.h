/* The vector twins of parts.h. */
#ifndef NT_KERNELS_ELEMENTWISE_PARTS_SIMD_H
#define NT_KERNELS_ELEMENTWISE_PARTS_SIMD_H

#include "kernels/elementwise/parts.h"
#include "kernels/support/vector_math.h"

/* `value` where a < b, and 0 elsewhere. */
static inline nt_vec nt_vec_if_less(nt_vec a, nt_vec b, nt_vec value) {
    return nt_vec_select(nt_vec_less(a, b), value, nt_vec_splat(0));
}

static inline nt_vec nt_vec_square(nt_vec x) {
    return x * x;
}

static inline nt_vec nt_vec_sign(nt_vec x) {
    return nt_vec_select(nt_vec_less(nt_vec_splat(0), nt_vec_abs(x)),
                         nt_vec_copysign(nt_vec_splat(1), x), x);
}

/* Unlike nt_vec_sigmoid, it reaches 0. */
static inline nt_vec nt_vec_full_sigmoid(nt_vec x) {
    return 1 / (1 + nt_vec_full_exp(-x));
}

static inline nt_vec nt_vec_hard_sigmoid(nt_vec x) {
    return nt_vec_clamp((x + 3) * (1.0F / 6), 0, 1);
}

static inline nt_vec nt_vec_mish(nt_vec x) {
    const nt_vec e = nt_vec_full_exp(nt_vec_min(nt_vec_splat(NT_STRAIGHT), x));
    const nt_vec n = e * (e + 2);
    return x * (n / (n + 2));
}

static inline nt_vec nt_vec_mish_slope(nt_vec x) {
    x = nt_vec_min(nt_vec_splat(NT_STRAIGHT), x);
    const nt_vec e = nt_vec_full_exp(x);
    const nt_vec n = e * (e + 2);
    return (n + 4 * e * x * (e + 1) / (n + 2)) / (n + 2);
}

static inline nt_vec nt_vec_gelu_tanh_slope(nt_vec x) {
    x = nt_vec_clamp(x, -NT_STRAIGHT, NT_STRAIGHT);
    const nt_vec logit = NT_GELU_LOGIT(x);
    return nt_vec_full_sigmoid(logit) * (1 + x * nt_vec_sigmoid(-logit) * NT_GELU_LOGIT_SLOPE(x));
}

static inline nt_vec nt_vec_pass_gradient(nt_vec gradient, nt_vec slope) {
    const nt_vec zero = nt_vec_splat(0);
    return nt_vec_select(nt_vec_equal(gradient, zero), zero,
                         nt_vec_select(nt_vec_equal(slope, zero), zero, gradient * slope));
}

#endif
