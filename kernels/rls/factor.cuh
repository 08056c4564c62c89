/* The passes of factor.h over a whole factor, for one warp. Their time is that of waiting for
 * memory, so each lane has eight loads of two values under way at once. */
#ifndef NT_KERNELS_RLS_FACTOR_CUH
#define NT_KERNELS_RLS_FACTOR_CUH

#include "kernels/rls/factor.h"
#include "kernels/support/block.cuh"

static inline __device__ double nt_factor_dot_warp(const double *a, const double *b,
                                                   uint32_t count) {
    return nt_factor_dot(a, b, count);
}

/* The warp takes a block of equally long columns, and four lanes share each. */
static inline __device__ void nt_factor_project_warp(const double *factor, uint32_t n,
                                                     const double *features, double *innovations) {
    constexpr uint32_t SHARERS = NT_WARP / NT_FACTOR_ALIGN;
    constexpr uint32_t LOADS = 8;
    const auto *x = reinterpret_cast<const double2 *>(features) + nt_lane() % SHARERS;
    for (uint32_t block = 0; block * NT_FACTOR_ALIGN < n; ++block) {
        const uint32_t j = block * NT_FACTOR_ALIGN + nt_lane() / SHARERS;
        const auto *column =
            reinterpret_cast<const double2 *>(factor + nt_factor_column(min(j, n - 1))) +
            nt_lane() % SHARERS;
        double2 sums = {};
        for (uint32_t first = 0; first <= block; first += LOADS) {
            double2 values[LOADS];
#pragma unroll
            for (uint32_t i = 0; i < LOADS; ++i)
                values[i] = first + i <= block ? column[size_t(first + i) * SHARERS] : double2{};
#pragma unroll
            for (uint32_t i = 0; i < LOADS; ++i) {
                const double2 pair = x[size_t(min(first + i, block)) * SHARERS];
                sums = {fma(values[i].x, pair.x, sums.x), fma(values[i].y, pair.y, sums.y)};
            }
        }
        double sum = sums.x + sums.y;
        for (int distance = SHARERS / 2; distance; distance /= 2)
            sum += __shfl_xor_sync(NT_ALL_LANES, sum, distance);
        if (nt_lane() % SHARERS == 0 && j < n)
            innovations[j] = sum;
    }
    __syncwarp();
}

/* A lane takes two rows through the columns, a block at a time, with their gains in registers. */
static inline __device__ void nt_factor_change_all_warp(double *factor, uint32_t n, uint32_t first,
                                                        const nt_factor_change *changes,
                                                        double *gains) {
    for (uint32_t top = 0; top < n; top += 2 * NT_WARP) {
        const uint32_t row = top + 2 * nt_lane();
        double2 gain = {};
        for (uint32_t j = max(top, first - first % NT_FACTOR_ALIGN); j < n; j += NT_FACTOR_ALIGN) {
            const size_t stride = nt_factor_padded(j) / 2;
            const uint32_t count = row < j + NT_FACTOR_ALIGN ? n - j : 0;
            auto *pairs = reinterpret_cast<double2 *>(factor + nt_factor_column(j) + row);
            double2 old[NT_FACTOR_ALIGN];
#pragma unroll
            for (uint32_t k = 0; k < NT_FACTOR_ALIGN; ++k)
                old[k] = k < count ? pairs[k * stride] : double2{};
#pragma unroll
            for (uint32_t k = 0; k < NT_FACTOR_ALIGN; ++k) {
                const nt_factor_change change = changes[min(j + k, n - 1)];
                const double2 was = old[k];
                old[k] = {fma(change.along, gain.x, was.x), fma(change.along, gain.y, was.y)};
                gain = {fma(change.weighted, was.x, gain.x), fma(change.weighted, was.y, gain.y)};
            }
#pragma unroll
            for (uint32_t k = 0; k < NT_FACTOR_ALIGN; ++k) {
                if (k < count)
                    pairs[k * stride] = old[k];
            }
        }
        if (row < n)
            *reinterpret_cast<double2 *>(gains + row) = gain;
    }
    __syncwarp();
}

#endif
