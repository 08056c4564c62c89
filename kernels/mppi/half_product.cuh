/* A layer for a warp's 16 rollouts, on tensor cores. In the terms of PTX's mma.m16n8k16, the
 * rollouts are the rows of A, and the weights are B. A lane of quad `g` has rows g and g + 8, which
 * here are the neighbouring rollouts 2 g and 2 g + 1. */
#ifndef NT_KERNELS_MPPI_HALF_PRODUCT_CUH
#define NT_KERNELS_MPPI_HALF_PRODUCT_CUH

#include <cuda_fp16.h>

#include "kernels/mppi/mppi.h"
#include "kernels/mppi/warp.cuh"
#include "kernels/support/block.cuh"

/* Up to 64 inputs, as fragments of A. A layer's sums, packed, have just this layout. */
struct nt_fragments {
    uint32_t tiles[NT_WIDEST_TILES][4];
};

static inline __device__ uint32_t nt_pack_halves(float low, float high) {
    const __half2_raw pair = __floats2half2_rn(low, high);
    return pair.x | uint32_t(pair.y) << 16;
}

/* After the f32 bias come tiles of 16 outputs by 16 inputs, along the inputs first. Each has four
 * words for each lane: its two fragments of B for the first eight outputs, and for the last. */
static inline __device__ float nt_packed_halves(const nt_packing &p, uint32_t index) {
    if (index < p.output_tiles * NT_TILE)
        return nt_packing_bias(&p, index);
    index -= p.output_tiles * NT_TILE;
    const uint32_t word = index % 4;
    const uint32_t lane = index / 4 % NT_WARP;
    const uint32_t tile = index / 4 / NT_WARP;
    const uint32_t out = tile / p.input_tiles * NT_TILE + word / 2 * 8 + lane / 4;
    const uint32_t in = tile % p.input_tiles * NT_TILE + word % 2 * 8 + lane % 4 * 2;
    return __uint_as_float(
        nt_pack_halves(nt_packing_weight(&p, out, in), nt_packing_weight(&p, out, in + 1)));
}

static inline __device__ void nt_mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                     uint32_t b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, "
        "{%0, %1, %2, %3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, "
        "{%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}

/* It is about as exact as an f16. */
static inline __device__ float nt_quick_tanh(float x) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

template <unsigned TILES, class Function>
static inline __device__ void nt_for_sums(float (&sums)[2 * TILES][4], Function function) {
#pragma unroll
    for (unsigned i = 0; i < 8 * TILES; ++i)
        sums[i / 4][i % 4] = function(sums[i / 4][i % 4]);
}

/* Those for which nt_half_fuses holds. */
template <unsigned TILES>
static inline __device__ void nt_activate_sums(nt_function function, float (&sums)[2 * TILES][4]) {
    if (function == NT_TANH)
        nt_for_sums<TILES>(sums, nt_quick_tanh);
    else if (function == NT_RELU)
        nt_for_sums<TILES>(sums, [](float x) { return x < 0 ? 0 : x; });
    else if (function == NT_SILU)
        nt_for_sums<TILES>(
            sums, [](float x) { return fmaf(0.5F * x, nt_quick_tanh(0.5F * x), 0.5F * x); });
    else if (function == NT_ELU)
        nt_for_sums<TILES>(sums, [](float x) { return x < 0 ? __expf(x) - 1 : x; });
}

/* `x` is the calling lane's place in the first of the slots, of which `count` are left. */
template <unsigned TILES>
static inline __device__ void nt_load_fragments(nt_fragments &to, const float *x, int count) {
#pragma unroll
    for (size_t i = 0; i < size_t(2) * TILES; ++i) {
        const int k = int(8 * i);
        const auto *pairs =
            reinterpret_cast<const float2 *>(x + ptrdiff_t(k) * NT_MPPI_WARP_STRIDE);
        const float2 even = k < count ? pairs[0] : float2{};
        const float2 odd = k + 1 < count ? pairs[NT_MPPI_WARP_STRIDE / 2] : float2{};
        to.tiles[i / 2][i % 2 * 2] = nt_pack_halves(even.x, odd.x);
        to.tiles[i / 2][i % 2 * 2 + 1] = nt_pack_halves(even.y, odd.y);
    }
}

template <unsigned TILES>
static inline __device__ void nt_store_sums(const float (&sums)[2 * TILES][4], float *y,
                                            int count) {
#pragma unroll
    for (unsigned i = 0; i < 4 * TILES; ++i) {
        const int n = int(i / 2 * 8 + i % 2);
        if (n < count)
            *reinterpret_cast<float2 *>(y + ptrdiff_t(n) * NT_MPPI_WARP_STRIDE) = {
                sums[i / 2][i % 2], sums[i / 2][2 + i % 2]};
    }
}

static inline __device__ int nt_own_column(nt_lane_view v) {
    return int(v.lane % 4 * 2);
}

/* The calling lane's place in a tile that starts at a slot. */
static inline __device__ float *nt_own_place(nt_lane_view v, uint32_t slot) {
    return v.slots + ((slot + nt_own_column(v)) * NT_MPPI_WARP_STRIDE + v.lane / 4 * 2);
}

template <unsigned OUT>
static inline __device__ void nt_load_biases(nt_lane_view v, float (&sums)[2 * OUT][4],
                                             const float *biases) {
#pragma unroll
    for (size_t i = 0; i < size_t(2) * OUT; ++i) {
        const float2 pair = *reinterpret_cast<const float2 *>(biases + nt_own_column(v) + 8 * i);
        sums[i][0] = sums[i][2] = pair.x;
        sums[i][1] = sums[i][3] = pair.y;
    }
}

/* A block of IN by OUT tiles, of a matrix that has so many tiles `across` its inputs. */
template <unsigned IN, unsigned OUT>
static inline __device__ void nt_add_products(nt_lane_view v, float (&sums)[2 * OUT][4],
                                              const nt_fragments &x, const float *block,
                                              uint32_t across) {
#pragma unroll
    for (unsigned i = 0; i < IN * OUT; ++i) {
        const uint4 b =
            reinterpret_cast<const uint4 *>(block)[(i % OUT * across + i / OUT) * NT_WARP + v.lane];
        nt_mma(sums[i % OUT * 2], x.tiles[i / OUT], b.x, b.y);
        nt_mma(sums[i % OUT * 2 + 1], x.tiles[i / OUT], b.z, b.w);
    }
}

/* So many tiles of a layer's outputs, from tile `n` on. */
template <unsigned OUT>
static inline __device__ void nt_half_outputs(const nt_instruction &in, nt_lane_view v,
                                              uint32_t n) {
    const uint32_t across = (in.operands[1] + NT_TILE - 1) / NT_TILE;
    const float *tiles = v.packed + (in.weights + (in.size + NT_TILE - 1) / NT_TILE * NT_TILE);
    float sums[2 * OUT][4];
    nt_load_biases<OUT>(v, sums, v.packed + (in.weights + n * NT_TILE));
#pragma unroll 2
    for (uint32_t k = 0; k < across; ++k) {
        nt_fragments x;
        nt_load_fragments<1>(x, nt_own_place(v, in.operands[0] + k * NT_TILE),
                             int(in.operands[1] - k * NT_TILE) - nt_own_column(v));
        nt_add_products<1, OUT>(v, sums, x,
                                tiles + size_t(n * across + k) * (NT_TILE * NT_TILE / 2), across);
    }
    nt_activate_sums<OUT>(nt_function(in.function), sums);
    nt_store_sums<OUT>(sums, nt_own_place(v, in.to + n * NT_TILE),
                       int(in.size - n * NT_TILE) - nt_own_column(v));
}

/* Any layer, from slots to slots. */
static inline __device__ void nt_run_half_product(const nt_instruction &in, nt_lane_view v) {
    uint32_t n = 0;
    for (; (n + NT_WIDEST_TILES - 1) * NT_TILE < in.size; n += NT_WIDEST_TILES)
        nt_half_outputs<NT_WIDEST_TILES>(in, v, n);
    for (; n * NT_TILE < in.size; ++n)
        nt_half_outputs<1>(in, v, n);
}

#endif
