/* The dense layer on vectors. */
#include "kernels/dense/dense.h"

#include "kernels/support/vector_math.h"

/* Outputs that share each load of x. */
#define TOGETHER 4

static nt_vec activate(nt_activation activation, nt_vec x) {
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
    default:
        return x;
    }
}

static void multiply_row(const nt_dense_arguments *a, const float *x, float *y) {
    for (size_t out = 0; out < a->outputs; out += TOGETHER) {
        const float *weights[TOGETHER];
        nt_vec sums[TOGETHER];
        for (size_t k = 0; k < TOGETHER; ++k) {
            weights[k] = a->weight + nt_min_size(out + k, a->outputs - 1) * a->inputs;
            sums[k] = nt_vec_splat(0);
        }
        for (size_t in = 0; in < a->inputs; in += NT_LANES) {
            size_t left = a->inputs - in;
            nt_vec values = nt_vec_load_up_to(x + in, left);
            for (size_t k = 0; k < TOGETHER; ++k)
                sums[k] = nt_vec_fma(nt_vec_load_up_to(weights[k] + in, left), values, sums[k]);
        }
        for (size_t k = 0; k < TOGETHER && out + k < a->outputs; ++k)
            y[out + k] = nt_vec_sum(sums[k]);
    }
}

void NT_SIMD_NAME(nt_dense)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_dense_arguments *a = arguments;
    for (size_t row = 0; row < a->rows; ++row) {
        float *y = a->y + row * a->outputs;
        multiply_row(a, a->x + row * a->inputs, y);
        for (size_t out = 0; out < a->outputs; out += NT_LANES) {
            size_t left = a->outputs - out;
            nt_vec sum = nt_vec_load_up_to(y + out, left);
            if (a->bias)
                sum += nt_vec_load_up_to(a->bias + out, left);
            nt_vec_store_up_to(y + out, left, activate(a->activation, sum));
        }
    }
}
