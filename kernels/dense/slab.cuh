/* A piece of a large product's operand, in shared memory. */
#ifndef NT_KERNELS_DENSE_SLAB_CUH
#define NT_KERNELS_DENSE_SLAB_CUH

#include <cuda_pipeline_primitives.h>

#include "kernels/support/block.cuh"

/* The threads and columns of a block's tile, and the depth that it takes at a time. */
constexpr unsigned NT_TILE_THREADS = 128;
constexpr unsigned NT_TILE_COLUMNS = 64;
constexpr unsigned NT_SLAB_DEPTH = 32;

/* EXTENT rows or columns, laid out as in global memory. The padding keeps reads free of bank
 * conflicts. */
template <bool BY_DEPTH, unsigned EXTENT>
struct alignas(16) nt_slab {
    static constexpr unsigned LINES = BY_DEPTH ? NT_SLAB_DEPTH : EXTENT;
    static constexpr unsigned LENGTH = BY_DEPTH ? EXTENT : NT_SLAB_DEPTH;
    float values[LINES][LENGTH + (BY_DEPTH ? 8 : 4)];

    __device__ const float &at(unsigned place, unsigned k) const {
        return BY_DEPTH ? values[k][place] : values[place][k];
    }

    template <unsigned WIDTH>
    __device__ void fetch_by(const float *from, uint32_t stride, uint32_t lines, uint32_t length) {
        constexpr unsigned PER_LINE = LENGTH / WIDTH;
        const unsigned first = threadIdx.x % PER_LINE * WIDTH;
#pragma unroll
        for (unsigned round = 0; round < LINES * PER_LINE / NT_TILE_THREADS; ++round) {
            const unsigned line = threadIdx.x / PER_LINE + round * (NT_TILE_THREADS / PER_LINE);
            if (line < lines && first < length) {
                __pipeline_memcpy_async(&values[line][first], from + size_t(line) * stride + first,
                                        WIDTH * sizeof(float));
            } else {
                for (unsigned i = 0; i < WIDTH; ++i)
                    values[line][first + i] = 0;
            }
        }
    }

    /* Starts copying from `first` of the operand's `extent`, and from `k` to at most `k_end`. */
    __device__ void fetch(const float *operand, uint32_t extent, uint32_t depth, uint32_t first,
                          uint32_t k, uint32_t k_end) {
        const uint32_t stride = BY_DEPTH ? extent : depth;
        const float *from =
            operand + (BY_DEPTH ? size_t(k) * stride + first : size_t(first) * stride + k);
        const uint32_t lines = BY_DEPTH ? k_end - k : extent - first;
        const uint32_t length = BY_DEPTH ? extent - first : k_end - k;
        if (stride % 4 == 0 && uintptr_t(operand) % 16 == 0)
            fetch_by<4>(from, stride, lines, length);
        else
            fetch_by<1>(from, stride, lines, length);
    }
};

#endif
