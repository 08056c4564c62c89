/* The constants and scalar functions that the rows of functions.h are made of. */
#ifndef NT_KERNELS_ELEMENTWISE_PARTS_H
#define NT_KERNELS_ELEMENTWISE_PARTS_H

#include <math.h>

#include "kernels/support/portable.h"

NT_BEGIN_C

#define NT_LECUN_GAIN 1.7159F
#define NT_LECUN_SLOPE 0.666F
#define NT_LEAK 0.01F
#define NT_SELU_GAIN 1.05070099F
#define NT_SELU_DEPTH 1.75809934F /* that gain times alpha */

/* gelu_tanh is x (1 + tanh(u)) / 2, and so x sigmoid(2 u), which does not cancel. This is 2 u. */
#define NT_GELU_LOGIT(x) ((x) * (1.59576912F + 0.0713548163F * (x) * (x)))
#define NT_GELU_LOGIT_SLOPE(x) (1.59576912F + 0.214064449F * (x) * (x))

/* From here on, mish and gelu_tanh are straight lines in f32, and their terms would overflow. */
#define NT_STRAIGHT 20

NT_SHARED float nt_sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

NT_SHARED float nt_tanh_slope(float x) {
    return 4 * nt_sigmoid(2 * x) * nt_sigmoid(-2 * x);
}

NT_SHARED float nt_normal_cdf(float x) {
    return 0.5F * erfcf(x * -0.70710678F);
}

NT_SHARED float nt_square(float x) {
    return x * x;
}

NT_SHARED float nt_sign(float x) {
    return fabsf(x) > 0 ? copysignf(1, x) : x;
}

NT_SHARED float nt_hard_sigmoid(float x) {
    if (x < -3)
        return 0;
    return x > 3 ? 1 : (x + 3) * (1.0F / 6);
}

/* tanh(softplus(x)) is n / (n + 2), where n = e (e + 2) and e = exp(x). */
NT_SHARED float nt_mish(float x) {
    const float e = expf(fminf(x, NT_STRAIGHT));
    const float n = e * (e + 2);
    return x * (n / (n + 2));
}

NT_SHARED float nt_mish_slope(float x) {
    x = x > NT_STRAIGHT ? NT_STRAIGHT : x;
    const float e = expf(x);
    const float n = e * (e + 2);
    return (n + 4 * e * x * (e + 1) / (n + 2)) / (n + 2);
}

NT_SHARED float nt_gelu_tanh_slope(float x) {
    x = fabsf(x) > NT_STRAIGHT ? copysignf(NT_STRAIGHT, x) : x;
    const float logit = NT_GELU_LOGIT(x);
    return nt_sigmoid(logit) * (1 + x * nt_sigmoid(-logit) * NT_GELU_LOGIT_SLOPE(x));
}

/* The two slopes of pow(x, y). With a base that is not positive, the exponent has none. */
NT_SHARED float nt_base_slope(float x, float y) {
    return y == 0 ? 0 : y * powf(x, y - 1);
}

NT_SHARED float nt_exponent_slope(float x, float y) {
    return x > 0 ? powf(x, y) * logf(x) : 0;
}

/* A gradient times a slope. Where either is 0, so is the result, even if the other is not finite:
 * a value that was masked out must not spoil an update. */
NT_SHARED float nt_pass_gradient(float gradient, float slope) {
    return gradient == 0 || slope == 0 ? 0 : gradient * slope;
}

NT_END_C

#endif
