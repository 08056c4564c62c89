/* Elementary functions on vectors, good to a few f32 ulps. NaN goes through. */
#ifndef NT_KERNELS_SUPPORT_VECTOR_MATH_H
#define NT_KERNELS_SUPPORT_VECTOR_MATH_H

#include <float.h>
#include <math.h>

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

/* It levels off at exp(-87) and exp(87), so the result is never 0 or infinite. */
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

/* For a function that is too rare to have vector code. */
static inline nt_vec nt_vec_by_lane(float (*function)(float), nt_vec x) {
    float lanes[NT_LANES];
    nt_vec_store(lanes, x);
    for (size_t i = 0; i < NT_LANES; ++i)
        lanes[i] = function(lanes[i]);
    return nt_vec_load(lanes);
}

static inline nt_vec nt_vec_pairs_by_lane(float (*function)(float, float), nt_vec x, nt_vec y) {
    float lanes[2][NT_LANES];
    nt_vec_store(lanes[0], x);
    nt_vec_store(lanes[1], y);
    for (size_t i = 0; i < NT_LANES; ++i)
        lanes[0][i] = function(lanes[0][i], lanes[1][i]);
    return nt_vec_load(lanes[0]);
}

/* The terms start with that of the highest power. */
static inline nt_vec nt_vec_polynomial(nt_vec x, const float *terms, size_t count) {
    nt_vec sum = nt_vec_splat(terms[0]);
    for (size_t i = 1; i < count; ++i)
        sum = nt_vec_fma(sum, x, nt_vec_splat(terms[i]));
    return sum;
}

static inline nt_vec nt_vec_copysign(nt_vec size, nt_vec sign) {
    return (nt_vec)(((nt_vec_bits)size & 0x7fffffffU) | ((nt_vec_bits)sign & 0x80000000U));
}

static inline nt_vec nt_vec_floor(nt_vec x) {
    nt_vec nearest = nt_vec_round(x);
    return nt_vec_select(nt_vec_less(x, nearest), nearest - 1, nearest);
}

/* These two give NaN where either operand is NaN. */
static inline nt_vec nt_vec_minimum(nt_vec x, nt_vec y) {
    return nt_vec_select(nt_vec_equal(x, x), nt_vec_min(x, y), x);
}

static inline nt_vec nt_vec_maximum(nt_vec x, nt_vec y) {
    return nt_vec_select(nt_vec_equal(x, x), nt_vec_max(x, y), x);
}

/* Unlike nt_vec_exp, it overflows and underflows as expf does. */
static inline nt_vec nt_vec_full_exp(nt_vec x) {
    nt_vec root = nt_vec_exp(0.5F * x);
    return root * root;
}

/* log(1 + x) for x from -0.5 to 1, by the series of 2 atanh(x / (2 + x)). */
static inline nt_vec nt_vec_small_log1p(nt_vec x) {
    static const float series[] = {1.0F / 13, 1.0F / 11, 1.0F / 9, 1.0F / 7, 1.0F / 5, 1.0F / 3};
    nt_vec twice = x / (1 + 0.5F * x);
    nt_vec square = 0.25F * twice * twice;
    return nt_vec_fma(twice * square, nt_vec_polynomial(square, series, NT_COUNT(series)), twice);
}

/* Splits x into a power of two and a factor between the square roots of 1/2 and 2. */
static inline nt_vec nt_vec_log(nt_vec x) {
    const uint32_t root_half = 0x3f3504f3U;
    const uint32_t one = 0x3f800000U;
    const nt_vec zero = nt_vec_splat(0);
    nt_mask subnormal = nt_vec_less(x, nt_vec_splat(FLT_MIN));
    nt_vec_bits bits = (nt_vec_bits)nt_vec_select(subnormal, x * 0x1p23F, x) + (one - root_half);
    nt_vec factor = (nt_vec)((bits & 0x7fffffU) + root_half);
    /* The biased exponent becomes the last bits of 2^23. */
    nt_vec exponent = (nt_vec)(bits >> 23 | 0x4b000000U) - (0x1p23F + 127);
    exponent = nt_vec_select(subnormal, exponent - 23, exponent);
    nt_vec y = nt_vec_fma(exponent, nt_vec_splat(0.69314718F), nt_vec_small_log1p(factor - 1));
    y = nt_vec_select(nt_vec_less(x, nt_vec_splat(INFINITY)), y, x);
    y = nt_vec_select(nt_vec_equal(x, zero), nt_vec_splat(-INFINITY), y);
    return nt_vec_select(nt_vec_less(x, zero), nt_vec_splat(NAN), y);
}

/* Near 0, where 1 - erfc(x) would cancel, it is Taylor's series. */
static inline nt_vec nt_vec_erf(nt_vec x) {
    static const float series[] = {-1.0F / 75600, 1.0F / 9360, -1.0F / 1320, 1.0F / 216,
                                   -1.0F / 42,    1.0F / 10,   -1.0F / 3,    1};
    nt_vec size = nt_vec_abs(x);
    nt_vec near = 1.12837917F * x * nt_vec_polynomial(x * x, series, NT_COUNT(series));
    nt_vec far = nt_vec_copysign(1 - 2 * nt_vec_normal_cdf(-1.41421356F * size), x);
    return nt_vec_select(nt_vec_less(size, nt_vec_splat(0.75F)), near, far);
}

/* sin(x + quarters pi / 2). Three floats hold enough of pi only while nt_vec_is_few_turns. */
static inline nt_vec nt_vec_turned_sin(nt_vec x, uint32_t quarters) {
    static const float sine[] = {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1};
    static const float cosine[] = {1.0F / 40320, -1.0F / 720, 1.0F / 24, -1.0F / 2, 1};
    const float round_to_whole = 0x1.8p23F;
    nt_vec shifted = nt_vec_fma(x, nt_vec_splat(0.63661977F), nt_vec_splat(round_to_whole));
    nt_vec whole = shifted - round_to_whole;
    nt_vec r = nt_vec_fma(whole, nt_vec_splat(-0x1.921fb6p0F), x);
    r = nt_vec_fma(whole, nt_vec_splat(0x1.777a5cp-25F), r);
    r = nt_vec_fma(whole, nt_vec_splat(0x1.ee59dap-50F), r);
    r = nt_vec_select(nt_vec_equal(whole, nt_vec_splat(0)), x, r); /* keeps the sign of -0 */
    nt_vec_bits quadrant = (nt_vec_bits)shifted + quarters;
    nt_vec_bits odd = -(quadrant & 1);
    nt_vec_bits y = (odd & (nt_vec_bits)nt_vec_polynomial(r * r, cosine, NT_COUNT(cosine))) |
                    (~odd & (nt_vec_bits)(r * nt_vec_polynomial(r * r, sine, NT_COUNT(sine))));
    return (nt_vec)(y ^ (quadrant & 2) << 30);
}

static inline nt_mask nt_vec_is_few_turns(nt_vec x) {
    return nt_vec_less(nt_vec_abs(x), nt_vec_splat(1e5F));
}

/* `exact` serves the other lanes, so that no lane's result depends on its neighbours. */
static inline nt_vec nt_vec_wave(nt_vec x, uint32_t quarters, float (*exact)(float)) {
    nt_mask near = nt_vec_is_few_turns(x);
    nt_vec y = nt_vec_turned_sin(x, quarters);
    if (nt_mask_bits(near) == (1U << NT_LANES) - 1)
        return y;
    return nt_vec_select(near, y, nt_vec_by_lane(exact, x));
}

static inline nt_vec nt_vec_sin(nt_vec x) {
    return nt_vec_wave(x, 0, sinf);
}

static inline nt_vec nt_vec_cos(nt_vec x) {
    return nt_vec_wave(x, 1, cosf);
}

#endif
