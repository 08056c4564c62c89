/* A small product on the GPU, for a grid or a chain. One block issues few instructions a cycle, so
 * each form has code of its own that is as short as can be. */
#ifndef NT_KERNELS_DENSE_PRODUCT_CUH
#define NT_KERNELS_DENSE_PRODUCT_CUH

#include "kernels/dense/product.h"
#include "kernels/support/turn.cuh"

/* How many lanes share an output of NT_PRODUCT_FORWARD or NT_PRODUCT_BACK. */
static inline __host__ __device__ uint32_t nt_product_lanes(const nt_product_arguments &a) {
    if (a.depth <= 32)
        return a.form == NT_PRODUCT_BACK && a.depth <= 8 ? 1 : 4;
    return a.form == NT_PRODUCT_BACK || (a.depth <= 128 && a.rows * a.columns > 32) ? 8 : 32;
}

/* Whether it is a layer whose weights and bias an act can fetch at any time. */
static inline __host__ __device__ bool nt_product_is_fixed_layer(const nt_product_arguments &a) {
    return a.fixed && a.form == NT_PRODUCT_FORWARD && !a.adds;
}

/* Each lane has TERMS of its loads under way at once. */
template <nt_product_form FORM, unsigned LANES, unsigned TERMS>
static inline __device__ void nt_share_sums(const nt_product_arguments &a, nt_team team,
                                            nt_turn &turn) {
    const uint32_t lane = threadIdx.x % LANES;
    const uint32_t outputs = a.rows * a.columns;
    const uint32_t stride = FORM == NT_PRODUCT_FORWARD ? 1 : a.columns;
    /* Whole warps go round together, for the shuffles. */
    for (uint32_t item = team.thread / LANES; item - nt_lane() / LANES < outputs;
         item += team.threads / LANES) {
        const uint32_t index = min(item, outputs - 1);
        const uint32_t row = a.rows == 1 ? 0 : index / a.columns;
        const uint32_t column = index - row * a.columns;
        const float *x = a.left + (row * a.depth + lane);
        const float *w =
            a.right + (column * (FORM == NT_PRODUCT_FORWARD ? a.depth : 1) + lane * stride);
        int left = int(a.depth - lane);
        float ws[TERMS];
        const auto load_weights = [&] {
#pragma unroll
            for (unsigned i = 0; i < TERMS; ++i)
                ws[i] = int(i * LANES) < left ? w[size_t(i) * LANES * stride] : 0;
        };
        if (!(FORM == NT_PRODUCT_FORWARD && nt_product_is_fixed_layer(a) && turn.weights_stay))
            turn.wait();
        const float start = nt_product_start(&a, index, column);
        load_weights();
        turn.wait();
        float sum = 0;
#pragma unroll 1
        for (;;) {
            float xs[TERMS];
#pragma unroll
            for (unsigned i = 0; i < TERMS; ++i)
                xs[i] = int(i * LANES) < left ? x[size_t(i) * LANES] : 0;
#pragma unroll
            for (unsigned i = 0; i < TERMS; ++i)
                sum = fmaf(xs[i], ws[i], sum);
            left -= int(LANES * TERMS);
            if (left + int(lane) <= 0)
                break;
            x += size_t(LANES) * TERMS;
            w += size_t(LANES) * TERMS * stride;
            load_weights();
        }
#pragma unroll
        for (int distance = LANES / 2; distance; distance /= 2)
            sum += __shfl_xor_sync(NT_ALL_LANES, sum, distance);
        if (lane != 0 || item >= outputs)
            continue;
        sum += start;
        if (FORM == NT_PRODUCT_FORWARD && a.linear)
            a.linear[index] = sum;
        if (FORM == NT_PRODUCT_FORWARD && a.activation != NT_LINEAR)
            sum = nt_unary(a.activation, sum);
        if (FORM == NT_PRODUCT_FORWARD && a.echo)
            a.echo[index] = sum;
        a.out[index] = sum;
    }
}

/* For NT_PRODUCT_WEIGHTS, a warp takes a patch of so many rows, with a column for each lane. */
constexpr uint32_t NT_PATCH_ROWS = 16;

static inline __host__ __device__ uint32_t nt_product_patches(const nt_product_arguments &a) {
    return (a.rows + NT_PATCH_ROWS - 1) / NT_PATCH_ROWS * ((a.columns + NT_WARP - 1) / NT_WARP);
}

static inline __device__ void nt_fill_patches(const nt_product_arguments &a, nt_team team,
                                              nt_turn &turn) {
    const uint32_t across = (a.columns + NT_WARP - 1) / NT_WARP;
    for (uint32_t patch = team.warp(); patch < nt_product_patches(a); patch += team.warps()) {
        const uint32_t first_row = patch / across * NT_PATCH_ROWS;
        const uint32_t column = patch % across * NT_WARP + nt_lane();
        const uint32_t rows = min(a.rows - first_row, NT_PATCH_ROWS);
        float sums[NT_PATCH_ROWS] = {};
        float left_sum = 0;
        turn.wait();
#pragma unroll 1
        for (uint32_t k = 0; k < a.depth; ++k) {
            const float left = nt_lane() < rows ? a.left[k * a.rows + first_row + nt_lane()] : 0;
            const float right = column < a.columns ? a.right[k * a.columns + column] : 0;
            left_sum += left;
#pragma unroll
            for (unsigned i = 0; i < NT_PATCH_ROWS; ++i)
                sums[i] = fmaf(__shfl_sync(NT_ALL_LANES, left, int(i)), right, sums[i]);
        }
        float *out = a.out + (first_row * a.columns + column);
#pragma unroll
        for (unsigned i = 0; i < NT_PATCH_ROWS; ++i, out += a.columns) {
            if (i < rows && column < a.columns)
                *out = sums[i];
        }
        if (a.left_sums && column < rows)
            a.left_sums[first_row + column] = left_sum;
    }
}

static inline __device__ void nt_product_run(const nt_product_arguments &a, nt_team team,
                                             nt_turn &turn) {
    const uint32_t lanes = nt_product_lanes(a);
    if (a.form == NT_PRODUCT_WEIGHTS)
        nt_fill_patches(a, team, turn);
    else if (a.form == NT_PRODUCT_BACK)
        lanes == 1   ? nt_share_sums<NT_PRODUCT_BACK, 1, 8>(a, team, turn)
        : lanes == 4 ? nt_share_sums<NT_PRODUCT_BACK, 4, 8>(a, team, turn)
                     : nt_share_sums<NT_PRODUCT_BACK, 8, 8>(a, team, turn);
    else
        lanes == 4   ? nt_share_sums<NT_PRODUCT_FORWARD, 4, 8>(a, team, turn)
        : lanes == 8 ? nt_share_sums<NT_PRODUCT_FORWARD, 8, 16>(a, team, turn)
                     : nt_share_sums<NT_PRODUCT_FORWARD, 32, 4>(a, team, turn);
}

#endif
