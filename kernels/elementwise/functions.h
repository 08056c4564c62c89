/* The activation functions, one value at a time, for the scalar twin and the GPU. */
#ifndef NT_KERNELS_ELEMENTWISE_FUNCTIONS_H
#define NT_KERNELS_ELEMENTWISE_FUNCTIONS_H

#include <math.h>

#include "kernels/support/portable.h"

typedef enum nt_activation {
    NT_LINEAR,
    NT_RELU,
    NT_CRELU,
    NT_TANH,
    NT_SIGMOID,
    NT_SILU,
    NT_GELU,
    NT_LECUN_TANH,
} nt_activation;

#define NT_LECUN_GAIN 1.7159F
#define NT_LECUN_SLOPE 0.666F

NT_SHARED float nt_sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

NT_SHARED float nt_tanh_slope(float x) {
    return 4 * nt_sigmoid(2 * x) * nt_sigmoid(-2 * x);
}

NT_SHARED float nt_normal_cdf(float x) {
    return 0.5F * erfcf(x * -0.70710678F);
}

NT_SHARED float nt_activate(nt_activation activation, float x) {
    switch (activation) {
    case NT_RELU:
        return x < 0 ? 0 : x;
    case NT_CRELU:
        return x < 0 ? 0 : x > 1 ? 1 : x;
    case NT_TANH:
        return tanhf(x);
    case NT_SIGMOID:
        return nt_sigmoid(x);
    case NT_SILU:
        return x * nt_sigmoid(x);
    case NT_GELU:
        return x * nt_normal_cdf(x);
    case NT_LECUN_TANH:
        return NT_LECUN_GAIN * tanhf(NT_LECUN_SLOPE * x);
    default:
        return x;
    }
}

/* The derivative at x. */
NT_SHARED float nt_slope(nt_activation activation, float x) {
    switch (activation) {
    case NT_RELU:
        return x > 0 ? 1 : 0;
    case NT_CRELU:
        return x > 0 && x < 1 ? 1 : 0;
    case NT_TANH:
        return nt_tanh_slope(x);
    case NT_LECUN_TANH:
        return NT_LECUN_GAIN * NT_LECUN_SLOPE * nt_tanh_slope(NT_LECUN_SLOPE * x);
    case NT_SIGMOID:
        return nt_sigmoid(x) * nt_sigmoid(-x);
    case NT_SILU:
        return nt_sigmoid(x) * (1 + x * nt_sigmoid(-x));
    case NT_GELU:
        return nt_normal_cdf(x) + x * 0.39894228F * expf(-0.5F * x * x);
    default:
        return 1;
    }
}

#endif
