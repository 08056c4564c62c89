/* Warp and block collectives with a fixed order of operations. */
#ifndef NT_KERNELS_SUPPORT_BLOCK_CUH
#define NT_KERNELS_SUPPORT_BLOCK_CUH

#include "kernels/support/tasks.h"

constexpr unsigned NT_WARP = 32;
constexpr unsigned NT_ALL_LANES = 0xffffffffU;

/* The whole warps that share a piece of work: a grid, or some of a chain's one block. */
struct nt_team {
    unsigned thread; /* the caller's number among them */
    unsigned threads;

    __device__ unsigned warp() const {
        return thread / NT_WARP;
    }
    __device__ unsigned warps() const {
        return threads / NT_WARP;
    }
};

static inline __device__ nt_team nt_whole_grid() {
    return {blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x};
}

static inline __device__ unsigned nt_lane() {
    return threadIdx.x % NT_WARP;
}

/* Their mask. */
static inline __device__ uint32_t nt_lanes_before() {
    return (1U << nt_lane()) - 1;
}

/* Every lane gets the sum. */
template <class T>
static inline __device__ T nt_warp_sum(T value) {
#pragma unroll
    for (int distance = NT_WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(NT_ALL_LANES, value, distance);
    return value;
}

static inline __device__ uint32_t nt_warp_inclusive_scan(uint32_t value) {
    return nt_sum_of_earlier_lanes(value) + value;
}

/* The sum of `value` over the threads before this one. `warp_sums` is shared memory, a word for
 * each warp; a barrier must pass before it is used again. */
static inline __device__ uint32_t nt_block_exclusive_scan(uint32_t value, uint32_t *warp_sums,
                                                          uint32_t &total) {
    unsigned warp = threadIdx.x / NT_WARP;
    uint32_t within = nt_warp_inclusive_scan(value);
    if (nt_lane() == NT_WARP - 1)
        warp_sums[warp] = within;
    __syncthreads();
    uint32_t own = nt_lane() < blockDim.x / NT_WARP ? warp_sums[nt_lane()] : 0;
    uint32_t across = nt_warp_inclusive_scan(own);
    total = __shfl_sync(NT_ALL_LANES, across, NT_WARP - 1);
    return __shfl_sync(NT_ALL_LANES, across - own, int(warp)) + within - value;
}

/* The launch of a function that begins with nt_await_earlier. */
template <class Function>
static inline nt_launch nt_launch_early(Function *function, size_t blocks, unsigned threads) {
    nt_launch launch = {};
    launch.function = reinterpret_cast<const void *>(function);
    launch.blocks = unsigned(blocks);
    launch.threads = threads;
    launch.early = true;
    return launch;
}

/* A launch with a thread for each of `count` items, up to what keeps the device full. */
template <class Function>
static inline nt_launch nt_launch_over(Function *function, size_t count, const nt_target *target) {
    size_t wanted = nt_divide_up(nt_max_size(count, 1), 256);
    nt_launch launch =
        nt_launch_early(function, nt_min_size(wanted, size_t(target->multiprocessors) * 8), 256);
    launch.early = false;
    return launch;
}

#endif
