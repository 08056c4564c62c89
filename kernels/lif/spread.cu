/* The LIF kernel between sweep and deliver, whose blocks have three independent jobs, and the
 * kernel that refreshes the working tables. */
#include "kernels/lif/rows.cuh"
#include "kernels/lif/rules.h"
#include "kernels/support/gate.cuh"

namespace {

__host__ __device__ uint32_t blocks_for(size_t threads) {
    return uint32_t(nt_divide_up(threads, NT_LIF_TILE));
}

__host__ __device__ uint32_t commit_blocks(const nt_lif_arguments &a) {
    size_t rates = size_t(a.rates.groups) + a.rates.watches;
    return blocks_for(nt_max_size(nt_max_size(a.kicks, a.stimuli), nt_max_size(rates, 1)));
}

/* Lane k holds draw k of the coming tick, and jumps a whole tick's draws ahead. */
__device__ void advance_noise(const nt_lif_arguments &a, uint32_t lane) {
    uint32_t used = a.draws[lane];
    uint32_t next = 0;
#pragma unroll
    for (unsigned bit = 0; bit < 32; ++bit)
        next ^= used >> bit & 1 ? a.gpu.jump[bit] : 0;
    a.draws[lane] = next;
    atomicSub(&a.gpu.kick_counts[used % a.neurons], 1);
    atomicAdd(&a.gpu.kick_counts[next % a.neurons], 1);
    if (lane == a.kicks - 1)
        *a.state.random = used;
}

__device__ void commit(const nt_lif_arguments &a, uint32_t block, uint32_t blocks) {
    /* The jobs start from opposite ends, so that few threads have two. */
    uint32_t index = block * NT_LIF_TILE + threadIdx.x;
    uint32_t from_end = blocks * NT_LIF_TILE - 1 - index;
    nt_await_earlier();
    if (index < a.kicks)
        advance_noise(a, index);
    nt_lif_commit_rates(&a.rates, index, size_t(blocks) * NT_LIF_TILE);
    if (from_end < a.stimuli)
        nt_lif_commit_stimulus(&a, from_end);
    if (index == 0)
        nt_lif_end_tick(&a, *a.gpu.pending_tick);
}

__device__ void learn(const nt_lif_arguments &a, uint32_t block) {
    __shared__ float reward;
    nt_await_earlier();
    if (threadIdx.x == 0)
        reward = nt_lif_reward(&a);
    int64_t tick = *a.gpu.pending_tick;
    uint32_t slot = block * NT_LIF_TILE + threadIdx.x;
    __syncthreads();
    if (slot >= a.slots)
        return;
    if (reward != 0) {
        nt_lif_reinforce(&a, slot, tick, nt_exact_tanh(reward));
        nt_lif_refresh_addend(&a, slot);
    }
    nt_lif_observe(&a, slot, tick);
}

/* Each thread has IN_FLIGHT searches and loads under way at once. */
template <unsigned IN_FLIGHT>
__device__ void mark_places(const nt_lif_arguments &a, const nt_lif_row_line &line,
                            uint32_t total) {
    for (uint32_t base = threadIdx.x; base < total; base += IN_FLIGHT * NT_LIF_TILE) {
        uint32_t positions[IN_FLIGHT];
#pragma unroll
        for (unsigned k = 0; k < IN_FLIGHT; ++k) {
            uint32_t place = min(base + k * NT_LIF_TILE, total - 1);
            positions[k] = a.gpu.position[line.edge_at(place, line.owner_of(place))];
        }
#pragma unroll
        for (unsigned k = 0; k < IN_FLIGHT; ++k) {
            if (base + k * NT_LIF_TILE < total)
                atomicOr(&a.gpu.marks[positions[k] / 32], 1U << positions[k] % 32);
        }
    }
}

/* Marks each edge of the tile's spikes. */
__device__ void mark(const nt_lif_arguments &a, uint32_t tile) {
    __shared__ nt_lif_row_line line;
    uint32_t i = tile * NT_LIF_TILE + threadIdx.x;
    uint32_t begin = a.gpu.row_start[min(i, a.neurons)];
    uint32_t end = a.gpu.row_start[min(i + 1, a.neurons)];
    nt_await_earlier();
    const uint32_t total = line.lay_out(begin, nt_lif_fired(a.spikes, i) ? end - begin : 0);
    if (total <= NT_LIF_TILE)
        mark_places<1>(a, line, total);
    else
        mark_places<6>(a, line, total);
}

__global__ void __launch_bounds__(NT_LIF_TILE, NT_LIF_RESIDENT_TILES)
    spread(const __grid_constant__ nt_lif_arguments a, nt_gate) {
    nt_touch_arguments(a);
    uint32_t learners = blocks_for(a.slots);
    uint32_t committers = commit_blocks(a);
    if (blockIdx.x < learners)
        learn(a, blockIdx.x);
    else if (blockIdx.x < learners + committers)
        commit(a, blockIdx.x - learners, committers);
    else
        mark(a, blockIdx.x - learners - committers);
}

/* Block 0 redraws the noise; every block refreshes addends and baselines. */
__global__ void refresh(const __grid_constant__ nt_lif_arguments a, nt_gate) {
    nt_team team = nt_whole_grid();
    for (uint32_t code = team.thread; code < a.codes.count; code += team.threads)
        nt_lif_refresh_addend(&a, code);
    nt_lif_choose_baselines(&a, team.thread, team.threads);
    if (blockIdx.x != 0)
        return;
    for (uint32_t kick = threadIdx.x; kick < a.kicks; kick += blockDim.x)
        atomicExch(&a.gpu.kick_counts[a.draws[kick] % a.neurons], 0);
    __syncthreads();
    uint32_t x = *a.state.random;
    for (uint32_t kick = 0; threadIdx.x == 0 && kick < a.kicks; ++kick) {
        a.draws[kick] = x = nt_xorshift(x);
        atomicAdd(&a.gpu.kick_counts[x % a.neurons], 1);
    }
}

} // namespace

nt_launch nt_lif_spread_cuda(const void *arguments, const nt_target *) {
    const auto &a = *static_cast<const nt_lif_arguments *>(arguments);
    return nt_launch_early(spread, blocks_for(a.slots) + commit_blocks(a) + a.tiles, NT_LIF_TILE);
}

nt_launch nt_lif_refresh_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_lif_arguments *>(arguments);
    return nt_launch_over(refresh, nt_max_size(a.codes.count, a.state.baseline_row ? a.neurons : 0),
                          target);
}
