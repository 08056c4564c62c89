/* The dense layer's device code, for a grid or a chain: a warp for each output. */
#ifndef NT_KERNELS_DENSE_DENSE_CUH
#define NT_KERNELS_DENSE_DENSE_CUH

#include "kernels/dense/dense.h"
#include "kernels/support/block.cuh"

static inline __device__ void nt_run(const nt_dense_arguments &a, nt_team team) {
    for (uint32_t item = team.warp(); item < a.rows * a.outputs; item += team.warps()) {
        uint32_t out = item % a.outputs;
        const float *x = a.x + size_t(item / a.outputs) * a.inputs;
        const float *weight = a.weight + size_t(out) * a.inputs;
        float bias = a.bias ? a.bias[out] : 0;
        float sum = 0;
#pragma unroll 4
        for (uint32_t in = nt_lane(); in < a.inputs; in += NT_WARP)
            sum = fmaf(weight[in], x[in], sum);
        sum = nt_warp_sum(sum);
        if (nt_lane() == 0)
            a.y[item] = nt_activate(a.activation, sum + bias);
    }
}

#endif
