/* Sums of listed rows on the GPU: forward over the table, and back over the samples' gradients.
 *
 * A warp takes a tile of columns of one sum. All sums of one tile come before the next tile, so
 * that what they read stays in the L2 cache. */
#include "kernels/sparse/sparse.h"

#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"
#include "kernels/support/pack.cuh"

namespace {

constexpr unsigned THREADS = 256;
constexpr unsigned WARPS = THREADS / NT_WARP;
constexpr unsigned IN_FLIGHT = 8;
constexpr uint32_t NO_ROW = UINT32_MAX;

/* Rows `first`, `first + stride` and so on, or those of a list. */
struct terms {
    const uint32_t *list;
    uint32_t length;
    uint32_t first;
    uint32_t stride;
    uint32_t result; /* the row that their sum goes to */
};

template <nt_sparse_stage STAGE>
__device__ uint32_t sum_count(const nt_sparse_arguments &a) {
    return STAGE == NT_SPARSE_SUM      ? a.lists.samples
           : STAGE == NT_SPARSE_GATHER ? a.table.used[0]
           : STAGE == NT_SPARSE_FACTOR ? a.shared.used[0]
                                       : a.bias_parts;
}

template <nt_sparse_stage STAGE>
__device__ terms terms_of(const nt_sparse_arguments &a, uint32_t sum) {
    if constexpr (STAGE == NT_SPARSE_SUM) {
        return {a.lists.features + size_t(sum) * a.lists.max, a.lists.lengths[sum], 0, 0, sum};
    } else if constexpr (STAGE == NT_SPARSE_GATHER) {
        const uint32_t row = a.table.used[1 + sum];
        return {a.grouped + a.table.starts[row], a.table.starts[row + 1] - a.table.starts[row], 0,
                0, row};
    } else {
        const uint32_t first = STAGE == NT_SPARSE_FACTOR ? a.shared.used[1 + sum] : sum;
        const uint32_t stride = STAGE == NT_SPARSE_FACTOR ? a.shared.rows : a.bias_parts;
        const uint32_t rows = STAGE == NT_SPARSE_FACTOR ? a.table.rows : a.lists.samples;
        return {nullptr, (rows - first + stride - 1) / stride, first, stride, first};
    }
}

template <nt_sparse_stage STAGE>
__device__ uint32_t row_of(const nt_sparse_arguments &a, const terms &t, uint32_t i) {
    if (STAGE == NT_SPARSE_SUM || STAGE == NT_SPARSE_GATHER)
        return t.list[i];
    const uint32_t row = t.first + i * t.stride;
    return STAGE == NT_SPARSE_FACTOR && a.table.starts[row] == a.table.starts[row + 1] ? NO_ROW
                                                                                       : row;
}

/* Adds terms `begin` to `end` of `from`. With FOLDS, each gets its factorizer's row and is
 * quantised. */
template <nt_sparse_stage STAGE, bool FOLDS, unsigned N, class T>
__device__ void add_terms(const nt_sparse_arguments &a, const T *from, const terms &t,
                          uint32_t begin, uint32_t end, uint32_t column, float (&sums)[N]) {
    for (uint32_t first = begin; first < end; first += NT_WARP) {
        const uint32_t own =
            first + nt_lane() < end ? row_of<STAGE>(a, t, first + nt_lane()) : NO_ROW;
        const uint32_t own_shared =
            FOLDS && a.shared.rows && own != NO_ROW ? own % a.shared.rows : NO_ROW;
        constexpr unsigned TOGETHER = FOLDS ? IN_FLIGHT / 2 : IN_FLIGHT;
#pragma unroll 1
        for (unsigned lane = 0; lane < min(end - first, NT_WARP); lane += TOGETHER) {
            nt_pack<T, N> rows[TOGETHER] = {};
            nt_pack<float, N> shared[TOGETHER] = {};
#pragma unroll
            for (unsigned k = 0; k < TOGETHER; ++k) {
                const uint32_t row = __shfl_sync(NT_ALL_LANES, own, int(lane + k));
                const uint32_t shared_row =
                    FOLDS ? __shfl_sync(NT_ALL_LANES, own_shared, int(lane + k)) : NO_ROW;
                if (row != NO_ROW)
                    rows[k] = nt_pack_load<N>(from, row, a.width, column);
                if (shared_row != NO_ROW)
                    shared[k] = nt_pack_load<N>(a.shared.values, shared_row, a.width, column);
            }
#pragma unroll
            for (unsigned n = 0; n < N; ++n) {
                decltype(+T()) part = 0;
#pragma unroll
                for (unsigned k = 0; k < TOGETHER; ++k) {
                    if constexpr (FOLDS)
                        part += nt_in_quanta(rows[k].values[n] + shared[k].values[n], a.scale);
                    else
                        part += rows[k].values[n];
                }
                sums[n] += float(part);
            }
        }
    }
}

template <nt_sparse_stage STAGE, unsigned N>
__device__ void add_share(const nt_sparse_arguments &a, const terms &t, uint32_t begin,
                          uint32_t end, uint32_t column, float (&sums)[N]) {
    if constexpr (STAGE != NT_SPARSE_SUM)
        add_terms<STAGE, false>(a, STAGE == NT_SPARSE_FACTOR ? a.table.gradient : a.sums, t, begin,
                                end, column, sums);
    else if (!a.folded)
        add_terms<STAGE, true>(a, a.table.values, t, begin, end, column, sums);
    else if (a.scale != 0)
        add_terms<STAGE, false>(a, static_cast<const int16_t *>(a.folded), t, begin, end, column,
                                sums);
    else
        add_terms<STAGE, false>(a, static_cast<const float *>(a.folded), t, begin, end, column,
                                sums);
}

template <nt_sparse_stage STAGE, unsigned N>
__device__ void store(const nt_sparse_arguments &a, uint32_t row, uint32_t column,
                      const float (&sums)[N]) {
    float *to = STAGE == NT_SPARSE_SUM      ? a.sums
                : STAGE == NT_SPARSE_GATHER ? a.table.gradient
                : STAGE == NT_SPARSE_FACTOR ? a.shared.gradient
                                            : a.bias_gradients;
    nt_pack<float, N> result = {};
    for (unsigned n = 0; n < N; ++n)
        result.values[n] =
            STAGE == NT_SPARSE_SUM ? sums[n] * nt_quantum(a.scale) + a.bias[column + n] : sums[n];
    nt_pack_store(to, row, a.width, column, result);
}

/* Where there are few sums, all the warps of a block are SHARERS of one. */
template <nt_sparse_stage STAGE, unsigned N, unsigned SHARERS>
__global__ void __launch_bounds__(THREADS, 4)
    sum_rows(const __grid_constant__ nt_sparse_arguments a, nt_gate) {
    nt_await_earlier();
    const nt_team team = nt_whole_grid();
    const uint32_t count = sum_count<STAGE>(a);
    const uint32_t items = count * ((a.width + N * NT_WARP - 1) / (N * NT_WARP));
    const uint32_t sharer = team.warp() % SHARERS;
    for (uint32_t item = team.warp() / SHARERS; item < items; item += team.warps() / SHARERS) {
        const terms t = terms_of<STAGE>(a, item % count);
        const uint32_t column = (item / count * NT_WARP + nt_lane()) * N;
        const uint32_t share = (t.length + SHARERS - 1) / SHARERS;
        float sums[N] = {};
        add_share<STAGE>(a, t, sharer * share, min((sharer + 1) * share, t.length),
                         min(column, a.width - N), sums);
        if constexpr (SHARERS > 1) {
            __shared__ float shares[SHARERS][N][NT_WARP];
            __syncthreads();
            for (unsigned n = 0; n < N; ++n)
                shares[sharer][n][nt_lane()] = sums[n];
            __syncthreads();
            for (unsigned k = N; sharer == 0 && k < SHARERS * N; ++k)
                sums[k % N] += shares[k / N][k % N][nt_lane()];
        }
        if (sharer == 0 && column < a.width)
            store<STAGE>(a, t.result, column, sums);
    }
}

template <unsigned N>
__global__ void fold(const __grid_constant__ nt_sparse_arguments a, nt_gate) {
    nt_await_earlier();
    const nt_team team = nt_whole_grid();
    for (uint32_t i = team.thread; i < a.table.rows * (a.width / N); i += team.threads) {
        const uint32_t row = i / (a.width / N);
        const uint32_t column = i % (a.width / N) * N;
        nt_pack<float, N> values = nt_pack_load<N>(a.table.values, row, a.width, column);
        const nt_pack<float, N> shared =
            a.shared.rows ? nt_pack_load<N>(a.shared.values, row % a.shared.rows, a.width, column)
                          : nt_pack<float, N>{};
        nt_pack<int16_t, N> quanta = {};
        for (unsigned n = 0; n < N; ++n) {
            values.values[n] += shared.values[n];
            quanta.values[n] = int16_t(nt_quanta(values.values[n], a.scale));
        }
        if (a.scale != 0)
            static_cast<nt_pack<int16_t, N> *>(a.folded)[i] = quanta;
        else
            static_cast<nt_pack<float, N> *>(a.folded)[i] = values;
    }
}

/* For at most `count` sums. The grid is no larger than what is resident, or tiles would not go in
 * turn. */
template <nt_sparse_stage STAGE, unsigned N>
nt_launch launch_sums(const nt_sparse_arguments &a, size_t count, const nt_target *target) {
    const size_t items = count * nt_divide_up(a.width, size_t(N) * NT_WARP);
    const size_t resident = size_t(4) * target->multiprocessors;
    if (items <= resident)
        return nt_launch_early(sum_rows<STAGE, N, WARPS>, items, THREADS);
    return nt_launch_early(sum_rows<STAGE, N, 1>, nt_min_size(nt_divide_up(items, WARPS), resident),
                           THREADS);
}

template <unsigned N>
nt_launch launch(const nt_sparse_arguments &a, const nt_target *target) {
    switch (a.stage) {
    case NT_SPARSE_SUM:
        return launch_sums<NT_SPARSE_SUM, N>(a, a.lists.samples, target);
    case NT_SPARSE_FOLD:
        return nt_launch_early(fold<N>, size_t(8) * target->multiprocessors, THREADS);
    case NT_SPARSE_GATHER:
        return launch_sums<NT_SPARSE_GATHER, N>(a, a.table.rows, target);
    case NT_SPARSE_FACTOR:
        return launch_sums<NT_SPARSE_FACTOR, N>(a, a.shared.rows, target);
    case NT_SPARSE_BIAS:
        return launch_sums<NT_SPARSE_BIAS, N>(a, a.bias_parts, target);
    default:
        return nt_sparse_group_launch(&a, target);
    }
}

} // namespace

nt_launch nt_sparse_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_sparse_arguments *>(arguments);
    return a.width % 4 ? launch<1>(a, target) : launch<4>(a, target);
}
