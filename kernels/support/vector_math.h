/* Elementary functions on vectors, good to a few f32 ulps. NaN goes through. */
#ifndef NT_KERNELS_SUPPORT_VECTOR_MATH_H
#define NT_KERNELS_SUPPORT_VECTOR_MATH_H

#include "kernels/support/vector.h"

static inline nt_vec nt_vec_abs(nt_vec x) {
    return nt_vec_max(-x, x);
}

static inline nt_vec nt_vec_clamp(nt_vec x, float low, float high) {
    return nt_vec_min(nt_vec_splat(high), nt_vec_max(nt_vec_splat(low), x));
}

/* Splits exp(x) into *power * (1 + result), with *power a power of two. */
static inline nt_vec nt_vec_exp_parts(nt_vec x, nt_vec *power) {
    const float round_to_whole = 0x1.8p23F;
    x = nt_vec_clamp(x, -87, 87);
    nt_vec shifted = nt_vec_fma(x, nt_vec_splat(0x1.715476p0F), nt_vec_splat(round_to_whole));
    nt_vec whole = shifted - round_to_whole;
    *power = (nt_vec)(((nt_vec_bits)shifted + 127) << 23);
    nt_vec r = nt_vec_fma(whole, nt_vec_splat(-0x1.62e430p-1F), x);
    r = nt_vec_fma(whole, nt_vec_splat(0x1.05c610p-29F), r);
    nt_vec series = nt_vec_fma(r, nt_vec_splat(1.0F / 5040), nt_vec_splat(1.0F / 720));
    series = nt_vec_fma(series, r, nt_vec_splat(1.0F / 120));
    series = nt_vec_fma(series, r, nt_vec_splat(1.0F / 24));
    series = nt_vec_fma(series, r, nt_vec_splat(1.0F / 6));
    series = nt_vec_fma(series, r, nt_vec_splat(1.0F / 2));
    return nt_vec_fma(series, r * r, r);
}

static inline nt_vec nt_vec_exp(nt_vec x) {
    nt_vec power;
    nt_vec rest = nt_vec_exp_parts(x, &power);
    return nt_vec_fma(power, rest, power);
}

static inline nt_vec nt_vec_expm1(nt_vec x) {
    nt_vec power;
    nt_vec rest = nt_vec_exp_parts(x, &power);
    return nt_vec_fma(power, rest, power - 1);
}

static inline nt_vec nt_vec_tanh(nt_vec x) {
    nt_vec grown = nt_vec_expm1(x + x);
    return grown / (grown + 2);
}

static inline nt_vec nt_vec_sigmoid(nt_vec x) {
    return 1 / (1 + nt_vec_exp(-x));
}

static inline nt_vec nt_vec_tanh_slope(nt_vec x) {
    return 4 * nt_vec_sigmoid(2 * x) * nt_vec_sigmoid(-2 * x);
}

/* The standard normal distribution function. The tail is erfc(z) / 2 = t exp(p(t) - z^2) / 2 with
 * t = 1 / (1 + z / 2), by the Chebyshev fit in Numerical Recipes (relative error 1.2e-7). */
static inline nt_vec nt_vec_normal_cdf(nt_vec x) {
    static const float fit[] = {0.17087277F, -0.82215223F, 1.48851587F, -1.13520398F,
                                0.27886807F, -0.18628806F, 0.09678418F, 0.37409196F,
                                1.00002368F, -1.26551223F};
    nt_vec z = nt_vec_abs(x) * 0.70710678F;
    nt_vec t = 1 / (1 + 0.5F * z);
    nt_vec p = nt_vec_splat(fit[0]);
    for (size_t i = 1; i < NT_COUNT(fit); ++i)
        p = nt_vec_fma(p, t, nt_vec_splat(fit[i]));
    nt_vec tail = 0.5F * t * nt_vec_exp(nt_vec_fma(-z, z, p));
    return nt_vec_select(nt_vec_less(x, nt_vec_splat(0)), tail, 1 - tail);
}

#endif
