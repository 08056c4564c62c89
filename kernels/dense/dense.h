/* A dense layer: y = activation(weight x + bias), for each row of x. */
#ifndef NT_KERNELS_DENSE_DENSE_H
#define NT_KERNELS_DENSE_DENSE_H

#include "kernels/dense/activation.h"
#include "kernels/support/kernel.h"

NT_BEGIN_C

typedef struct nt_dense_arguments {
    uint32_t rows;
    uint32_t inputs;
    uint32_t outputs;
    nt_activation activation;
    const float *x;      /* [rows, inputs] */
    const float *weight; /* [outputs, inputs] */
    const float *bias;   /* [outputs], or NULL */
    float *y;            /* [rows, outputs] */
} nt_dense_arguments;

extern const nt_kernel nt_dense_kernel;
NT_SIMD_DECLARE(nt_cpu_function, nt_dense);
nt_cuda_function nt_dense_cuda;

NT_END_C

#endif
