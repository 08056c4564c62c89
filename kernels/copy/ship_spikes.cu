/* In each of its rounds a block ships the 32 tiles of one word of silent tiles, and half a warp
 * each of them. Reads across the bus queue up if they share a line, so a block takes a line of
 * words. */
#include "kernels/copy/ship_spikes.h"
#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"
#include "kernels/support/spike_steps.h"

namespace {

constexpr unsigned TILE_WORDS = NT_STEPS_TILE / 32;
constexpr unsigned THREADS = 32 * TILE_WORDS;
constexpr unsigned ROUNDS = NT_CACHE_LINE / sizeof(uint32_t);

__device__ uint32_t sum_over_tile(uint32_t value) {
#pragma unroll
    for (int distance = TILE_WORDS / 2; distance; distance /= 2)
        value += __shfl_xor_sync(NT_ALL_LANES, value, distance);
    return value;
}

__device__ void ship_steps(const nt_ship_spikes_arguments &a, size_t tile, uint32_t spikes) {
    for (uint32_t rank = threadIdx.x % TILE_WORDS; rank < spikes; rank += TILE_WORDS) {
        size_t at =
            nt_steps_start(a.neurons) + nt_steps_index(nt_steps_tiles(a.neurons), tile, rank);
        for (size_t plane = 0; plane < nt_steps_planes(a.steps); ++plane) {
            a.to[at] = a.from[at];
            at += nt_steps_plane_words(a.neurons);
        }
    }
}

__global__ void __launch_bounds__(THREADS)
    ship(const __grid_constant__ nt_ship_spikes_arguments a, nt_gate gate) {
    __shared__ uint32_t was_silent[ROUNDS];
    __shared__ uint32_t is_silent[ROUNDS];

    const size_t words = nt_steps_start(a.neurons);
    const size_t own_round = size_t(blockIdx.x) * ROUNDS + threadIdx.x;
    const bool keeps_silent = threadIdx.x < ROUNDS && own_round * THREADS < words;
    uint32_t *silent = a.to + nt_steps_silent_tiles(a.neurons, a.steps);
    /* Only this step writes them, so the trip across the bus need not wait for the step before. */
    if (keeps_silent) {
        was_silent[threadIdx.x] = static_cast<volatile uint32_t *>(silent)[own_round];
        is_silent[threadIdx.x] = ~0U;
    }
    nt_await_earlier();
    const size_t first = size_t(blockIdx.x) * ROUNDS * THREADS + threadIdx.x;
    uint32_t bits[ROUNDS];
#pragma unroll
    for (size_t round = 0; round < ROUNDS; ++round)
        bits[round] = first + round * THREADS < words ? a.from[first + round * THREADS] : 0;
    __syncthreads();

    const uint32_t tile_bit = 1U << threadIdx.x / TILE_WORDS;
#pragma unroll
    for (size_t round = 0; round < ROUNDS; ++round) {
        const size_t at = first + round * THREADS;
        const uint32_t spikes = sum_over_tile(nt_count_bits(bits[round]));
        if (at < words && (spikes || !(was_silent[round] & tile_bit)))
            a.to[at] = bits[round];
        if (spikes && threadIdx.x % TILE_WORDS == 0)
            atomicAnd(&is_silent[round], ~tile_bit);
        ship_steps(a, at / TILE_WORDS, spikes);
    }
    __syncthreads();
    if (keeps_silent)
        silent[own_round] = is_silent[threadIdx.x];
    nt_gate_leave(gate);
}

} // namespace

nt_launch nt_ship_spikes_cuda(const void *arguments, const nt_target *) {
    const auto *a = static_cast<const nt_ship_spikes_arguments *>(arguments);
    nt_launch launch = nt_launch_early(
        ship, nt_divide_up(nt_steps_start(a->neurons), size_t(ROUNDS) * THREADS), THREADS);
    launch.gated = true;
    return launch;
}
