/* Groups a sparse layer's samples by feature on the GPU, in their order. */
#include "kernels/sparse/sparse.h"

#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned THREADS = 256;
constexpr unsigned SCAN_THREADS = 1024;
constexpr unsigned DIGIT_BITS = 8;
constexpr unsigned DIGITS = 1U << DIGIT_BITS;

/* Calls `visit(sample, entry, feature)` for all, with a warp for each sample. */
template <class Visit>
__device__ void for_each_entry(const nt_lists &lists, Visit visit) {
    const nt_team team = nt_whole_grid();
    for (uint32_t sample = team.warp(); sample < lists.samples; sample += team.warps()) {
        for (uint32_t i = nt_lane(), length = lists.lengths[sample]; i < length; i += NT_WARP) {
            const size_t entry = size_t(sample) * lists.max + i;
            visit(sample, entry, lists.features[entry]);
        }
    }
}

__global__ void count(const __grid_constant__ nt_sparse_arguments a, nt_gate) {
    nt_await_earlier();
    for_each_entry(a.lists, [&](uint32_t, size_t entry, uint32_t feature) {
        const uint32_t place = a.places[entry] = atomicAdd(&a.table.counts[feature], 1);
        if (a.shared.rows && place == 0)
            atomicAdd(&a.shared.counts[feature % a.shared.rows], 1);
    });
}

__device__ void forget_rows(const nt_sparse_table &table, uint32_t width) {
    const nt_team team = nt_whole_grid();
    for (uint32_t i = team.warp(), used = nt_used_count(table.used, table.rows); i < used;
         i += team.warps()) {
        const uint32_t row = nt_used_row(table.used, table.rows, i);
        for (uint32_t column = table.counts[row] ? width : nt_lane(); column < width;
             column += NT_WARP)
            table.gradient[size_t(row) * width + column] = 0;
    }
}

__global__ void forget(const __grid_constant__ nt_sparse_arguments a, nt_gate) {
    nt_await_earlier();
    forget_rows(a.table, a.width);
    if (a.shared.rows)
        forget_rows(a.shared, a.width);
}

/* A block for each table. Each warp has a run of the rows, and goes over it twice. */
__global__ void __launch_bounds__(SCAN_THREADS)
    scan(const __grid_constant__ nt_sparse_arguments a, nt_gate) {
    __shared__ uint32_t warp_sums[2][SCAN_THREADS / NT_WARP];
    const nt_sparse_table table = blockIdx.x ? a.shared : a.table;
    const uint32_t share = (table.rows + SCAN_THREADS - 1) / SCAN_THREADS * NT_WARP;
    const uint32_t begin = threadIdx.x / NT_WARP * share;
    const uint32_t end = min(begin + share, table.rows);
    nt_await_earlier();
    uint32_t entries = 0;
    uint32_t used = 0;
#pragma unroll 8
    for (uint32_t row = begin + nt_lane(); row < end; row += NT_WARP) {
        entries += table.counts[row];
        used += table.counts[row] || !a.lazy;
    }
    uint32_t all_entries = 0;
    uint32_t all_used = 0;
    entries =
        __shfl_sync(NT_ALL_LANES, nt_block_exclusive_scan(entries, warp_sums[0], all_entries), 0);
    used = __shfl_sync(NT_ALL_LANES, nt_block_exclusive_scan(used, warp_sums[1], all_used), 0);
    for (uint32_t row = begin + nt_lane(); row - nt_lane() < end; row += NT_WARP) {
        const uint32_t own = row < end ? table.counts[row] : 0;
        const uint32_t upto = nt_warp_inclusive_scan(own);
        const bool is_used = row < end && (own || !a.lazy);
        const uint32_t peers = __ballot_sync(NT_ALL_LANES, is_used);
        if (row < end) {
            table.starts[row] = entries + upto - own;
            table.counts[row] = 0;
        }
        if (is_used)
            table.used[1 + used + nt_count_bits(peers & nt_lanes_before())] = row;
        entries += __shfl_sync(NT_ALL_LANES, upto, NT_WARP - 1);
        used += nt_count_bits(peers);
    }
    if (threadIdx.x == 0) {
        table.starts[table.rows] = all_entries;
        table.used[0] = all_used;
    }
}

__global__ void place(const __grid_constant__ nt_sparse_arguments a, nt_gate) {
    nt_await_earlier();
    for_each_entry(a.lists, [&](uint32_t sample, size_t entry, uint32_t feature) {
        a.grouped[a.table.starts[feature] + a.places[entry]] = sample;
    });
}

/* One stable pass of a radix sort, by a warp. `next` is its own DIGITS words of shared memory. */
__device__ void sort_by_digit(const uint32_t *from, uint32_t *to, uint32_t length, unsigned shift,
                              uint32_t *next) {
    for (unsigned digit = nt_lane(); digit < DIGITS; digit += NT_WARP)
        next[digit] = 0;
    __syncwarp();
    for (uint32_t i = nt_lane(); i < length; i += NT_WARP)
        atomicAdd(&next[(from[i] >> shift) % DIGITS], 1);
    __syncwarp();
    for (uint32_t digit = nt_lane(), before = 0; digit < DIGITS; digit += NT_WARP) {
        const uint32_t upto = nt_warp_inclusive_scan(next[digit]);
        next[digit] = before + upto - next[digit];
        before += __shfl_sync(NT_ALL_LANES, upto, NT_WARP - 1);
    }
    __syncwarp();
    for (uint32_t i = nt_lane(); i - nt_lane() < length; i += NT_WARP) {
        const uint32_t sample = i < length ? from[i] : 0;
        const uint32_t digit = i < length ? (sample >> shift) % DIGITS : DIGITS;
        const uint32_t peers = __match_any_sync(NT_ALL_LANES, digit);
        if (i < length)
            to[next[digit] + nt_count_bits(peers & nt_lanes_before())] = sample;
        __syncwarp();
        if (i < length && !(peers & nt_lanes_before()))
            next[digit] += nt_count_bits(peers);
        __syncwarp();
    }
}

/* For up to a warp of them: each lane counts those that go before its own. */
__device__ void sort_few(uint32_t *samples, uint32_t length) {
    const uint32_t own = nt_lane() < length ? samples[nt_lane()] : 0;
    uint32_t rank = 0;
    for (uint32_t lane = 0; lane < length; ++lane) {
        const uint32_t other = __shfl_sync(NT_ALL_LANES, own, int(lane));
        rank += other < own || (other == own && lane < nt_lane());
    }
    __syncwarp();
    if (nt_lane() < length)
        samples[rank] = own;
}

/* The places have served, so their memory takes every other pass. */
__global__ void __launch_bounds__(THREADS)
    order(const __grid_constant__ nt_sparse_arguments a, nt_gate) {
    __shared__ uint32_t next[THREADS / NT_WARP][DIGITS];
    const nt_team team = nt_whole_grid();
    const unsigned bits = a.lists.samples > DIGITS * DIGITS ? 32 : 16;
    nt_await_earlier();
    for (uint32_t i = team.warp(), used = a.table.used[0]; i < used; i += team.warps()) {
        const uint32_t row = a.table.used[1 + i];
        const uint32_t start = a.table.starts[row];
        const uint32_t length = a.table.starts[row + 1] - start;
        if (length > 1 && length <= NT_WARP)
            sort_few(a.grouped + start, length);
        for (unsigned shift = 0; length > NT_WARP && shift < bits; shift += 2 * DIGIT_BITS) {
            sort_by_digit(a.grouped + start, a.places + start, length, shift,
                          next[threadIdx.x / NT_WARP]);
            sort_by_digit(a.places + start, a.grouped + start, length, shift + DIGIT_BITS,
                          next[threadIdx.x / NT_WARP]);
        }
    }
}

} // namespace

nt_launch nt_sparse_group_launch(const nt_sparse_arguments *a, const nt_target *target) {
    if (a->stage == NT_SPARSE_SCAN)
        return nt_launch_early(scan, a->shared.rows ? 2 : 1, SCAN_THREADS);
    const bool by_sample = a->stage == NT_SPARSE_COUNT || a->stage == NT_SPARSE_PLACE;
    const size_t entries = size_t(a->lists.samples) * a->lists.max;
    const size_t warps = by_sample ? a->lists.samples
                         : a->lazy ? nt_min_size(a->table.rows, entries)
                                   : a->table.rows;
    nt_launch launch = nt_launch_over(a->stage == NT_SPARSE_COUNT    ? count
                                      : a->stage == NT_SPARSE_FORGET ? forget
                                      : a->stage == NT_SPARSE_PLACE  ? place
                                                                     : order,
                                      warps * NT_WARP, target);
    launch.early = true;
    return launch;
}
