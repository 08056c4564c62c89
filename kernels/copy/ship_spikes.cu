/* A block ships the 32 tiles of one word of silent tiles, and half a warp each of them. */
#include "kernels/copy/ship_spikes.h"
#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"
#include "kernels/support/spike_steps.h"

namespace {

constexpr unsigned TILE_WORDS = NT_STEPS_TILE / 32;
constexpr unsigned THREADS = 32 * TILE_WORDS;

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
    __shared__ uint32_t was_silent;
    __shared__ bool is_silent[NT_WARP];

    uint32_t *silent = a.to + nt_steps_silent_tiles(a.neurons, a.steps) + blockIdx.x;
    /* Only this step writes it, so the trip across the bus need not wait for the step before. */
    if (threadIdx.x == 0)
        was_silent = *static_cast<volatile uint32_t *>(silent);
    nt_await_earlier();
    const size_t at = size_t(blockIdx.x) * THREADS + threadIdx.x;
    const bool exists = at < nt_steps_start(a.neurons);
    const uint32_t word = exists ? a.from[at] : 0;
    const uint32_t spikes = sum_over_tile(nt_count_bits(word));
    if (threadIdx.x % TILE_WORDS == 0)
        is_silent[threadIdx.x / TILE_WORDS] = !spikes;
    ship_steps(a, at / TILE_WORDS, spikes);
    __syncthreads();

    if (exists && (spikes || !(was_silent >> threadIdx.x / TILE_WORDS & 1)))
        a.to[at] = word;
    const uint32_t now = __ballot_sync(NT_ALL_LANES, is_silent[nt_lane()]);
    if (threadIdx.x == 0 && now != was_silent)
        *silent = now;
    nt_gate_leave(gate);
}

} // namespace

nt_launch nt_ship_spikes_cuda(const void *arguments, const nt_target *) {
    const auto *a = static_cast<const nt_ship_spikes_arguments *>(arguments);
    nt_launch launch =
        nt_launch_early(ship, nt_divide_up(nt_steps_start(a->neurons), THREADS), THREADS);
    launch.gated = true;
    return launch;
}
