/* A small product on the GPU, for a grid or a chain: a few lanes share each output. */
#ifndef NT_KERNELS_DENSE_PRODUCT_CUH
#define NT_KERNELS_DENSE_PRODUCT_CUH

#include "kernels/dense/product.h"
#include "kernels/support/block.cuh"

/* The base-2 logarithm of the lanes to an output: enough to leave each about eight terms. */
static inline __host__ __device__ uint32_t nt_product_lane_bits(const nt_product_arguments &a) {
    const uint32_t terms = a.rows * a.columns <= 32 ? 1 : 8;
    uint32_t bits = 0;
    while (bits < 5 && terms << bits < a.depth)
        ++bits;
    return bits;
}

static inline __device__ void nt_run(const nt_product_arguments &a, nt_team team) {
    const uint32_t bits = nt_product_lane_bits(a);
    const uint32_t lanes = 1U << bits;
    const uint32_t lane = threadIdx.x & (lanes - 1);
    const uint32_t outputs = a.rows * a.columns;
    const nt_strides left = nt_left_strides(&a);
    const nt_strides right = nt_right_strides(&a);
    /* Whole warps go round together, for the shuffles. */
    for (uint32_t item = team.thread() >> bits; item - (nt_lane() >> bits) < outputs;
         item += team.threads() >> bits) {
        const uint32_t index = min(item, outputs - 1);
        const uint32_t row = a.rows == 1 ? 0 : index / a.columns;
        const uint32_t column = index - row * a.columns;
        const bool writes = lane == 0 && item < outputs;
        const float start = writes ? nt_product_start(&a, index, column) : 0;
        const float *x = a.left + row * left.outer;
        const float *w = a.right + column * right.outer;
        float sum = 0;
        float left_sum = 0;
        for (uint32_t first = lane; first < a.depth; first += 8 * lanes) {
            float xs[8];
            float ws[8];
#pragma unroll
            for (uint32_t i = 0; i < 8; ++i) {
                uint32_t k = first + i * lanes;
                xs[i] = k < a.depth ? x[k * uint32_t(left.depth)] : 0;
                ws[i] = k < a.depth ? w[k * uint32_t(right.depth)] : 0;
            }
#pragma unroll
            for (uint32_t i = 0; i < 8; ++i) {
                sum = fmaf(xs[i], ws[i], sum);
                left_sum += xs[i];
            }
        }
        for (uint32_t distance = lanes / 2; distance; distance /= 2) {
            sum += __shfl_xor_sync(NT_ALL_LANES, sum, int(distance));
            left_sum += __shfl_xor_sync(NT_ALL_LANES, left_sum, int(distance));
        }
        if (writes)
            nt_product_finish(&a, index, sum + start);
        if (writes && a.left_sums && column == 0)
            a.left_sums[row] = left_sum;
    }
}

#endif
