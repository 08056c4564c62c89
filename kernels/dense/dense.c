/* The dense layer's scalar twin. */
#include "kernels/dense/dense.h"

void nt_dense_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_dense_arguments *a = arguments;
    for (size_t row = 0; row < a->rows; ++row) {
        const float *x = a->x + row * a->inputs;
        for (size_t out = 0; out < a->outputs; ++out) {
            const float *weight = a->weight + out * a->inputs;
            double sum = a->bias ? a->bias[out] : 0;
            for (size_t in = 0; in < a->inputs; ++in)
                sum += (double)weight[in] * x[in];
            a->y[row * a->outputs + out] = nt_activate(a->activation, (float)sum);
        }
    }
}

const nt_kernel nt_dense_kernel = {"dense", sizeof(nt_dense_arguments), NT_SIMD_BUILDS(nt_dense),
                                   NT_CUDA(nt_dense_cuda)};
