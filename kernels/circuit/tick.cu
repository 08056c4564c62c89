/* The rest of a circuit's tick on a GPU: its ports, the commit, and the spikes that land later. */
#include "kernels/circuit/rules.h"
#include "kernels/circuit/spread.cuh"
#include "kernels/lif/rates.cuh"
#include "kernels/support/gate.cuh"

namespace {

using arguments = nt_circuit_publish_arguments;

__device__ void publish_steps(const arguments &p, uint32_t index, uint32_t rank) {
    const nt_circuit_shape &s = p.circuit.shape;
    const size_t all = nt_circuit_all_neurons(&s);
    uint32_t *to = p.steps_out + nt_steps_index(gridDim.x, blockIdx.x, rank);
    for (size_t plane = 0; plane < nt_steps_planes(s.steps); ++plane)
        to[plane * nt_steps_plane_words(all)] =
            p.circuit.spikes.steps[plane * nt_circuit_all_senders(&s) + index];
}

/* A block owns a tile. The host takes the bits to mean that the steps are there. */
__global__ void __launch_bounds__(NT_LIF_TILE)
    publish(const __grid_constant__ arguments p, nt_gate gate) {
    __shared__ uint32_t bits[NT_LIF_TILE_WORDS];
    __shared__ uint32_t counts[NT_LIF_TILE];
    __shared__ uint32_t warp_sums[NT_LIF_TILE_WORDS];
    __shared__ nt_lif_tally_job jobs[NT_LIF_TILE_WORDS];

    const nt_circuit_arguments &a = p.circuit;
    nt_touch_arguments(p);
    const nt_lif_tallies tallies = nt_lif_find_tallies(p.rates);
    nt_lif_fetch_tally(p.rates, tallies, jobs);
    nt_await_earlier();

    const nt_team grid = nt_whole_grid();
    const nt_lif_smoothing smoothing = *p.smoothing;
    const uint32_t count =
        grid.thread < nt_circuit_all_neurons(&a.shape) ? a.spikes.counts[grid.thread] : 0;
    const uint32_t word = __ballot_sync(NT_ALL_LANES, int(count));
    counts[threadIdx.x] = count;
    if (nt_lane() == 0)
        bits[threadIdx.x / NT_WARP] = word;
    uint32_t total = 0;
    const uint32_t rank = nt_block_exclusive_scan(count != 0, warp_sums, total);
    if (count)
        publish_steps(p, grid.thread, rank);
    __syncthreads();
    if (threadIdx.x < NT_LIF_TILE_WORDS) {
        if (total && p.across_bus)
            __threadfence_system();
        p.spikes_out[blockIdx.x * NT_LIF_TILE_WORDS + threadIdx.x] = bits[threadIdx.x];
    }
    nt_lif_rate_tile(p.rates, smoothing, {bits, counts}, tallies, jobs);
    for (uint32_t index = grid.thread; index < p.probes * a.shape.trials; index += grid.threads)
        nt_circuit_probe(&p, a.gpu.pending.v, index);
    if (grid.thread < 2)
        a.gpu.waiting_counts[grid.thread] = 0;
    nt_gate_leave(gate);
}

/* Also empties the slots that the tick has used. Returns whether its spikes are sent. */
__device__ bool commit_neuron(const nt_circuit_arguments &a, uint32_t index, int64_t tick_step,
                              bool fired) {
    const nt_circuit_shape &s = a.shape;
    const nt_sender own = nt_circuit_sender_at(&s, index);
    const nt_circuit_neuron n = nt_circuit_load(&s, &a.gpu.pending, index);
    int32_t *ring = a.ring + size_t(own.trial) * nt_circuit_ring_words(&s) + own.row;
    for (uint32_t k = 0, slot = nt_circuit_slot_of(&s, tick_step); k < min(s.steps, s.slots); ++k) {
        for (uint32_t channel = 0; channel < s.channels; ++channel)
            ring[(size_t(slot) * s.channels + channel) * s.neurons] = 0;
        slot = slot + 1 == s.slots ? 0 : slot + 1;
    }
    nt_circuit_store(&s, &a.state, index, &n);
    if (!fired)
        return false;
    const nt_circuit_site site = nt_circuit_site_of(&a, own.trial, own.row);
    return !nt_circuit_stimulus_of(&a, &site).silenced;
}

__device__ nt_landing after_tick(const nt_circuit_arguments &a, int64_t tick_step) {
    return {a.shape.steps, UINT32_MAX, a.ring, a.shape.slots,
            nt_circuit_slot_of(&a.shape, tick_step)};
}

__device__ uint32_t last_plane_start(const nt_circuit_shape &s) {
    return (s.steps - 1) / 32 * 32;
}

/* The sender's spikes in the plane that starts at step `first`; there may be none. */
__device__ nt_circuit_volley volley_in_plane(const nt_circuit_arguments &a, uint32_t index,
                                             uint32_t first, const nt_landing &landing) {
    const uint32_t steps =
        a.spikes.steps[size_t(first / 32) * nt_circuit_all_senders(&a.shape) + index];
    return steps ? nt_volley_of(a, index, steps, first, landing)
                 : nt_circuit_volley{index, 0, 0, 0};
}

__global__ void commit(const __grid_constant__ arguments p, nt_gate) {
    const nt_circuit_arguments &a = p.circuit;
    nt_touch_arguments(p);
    nt_await_earlier();
    const nt_team grid = nt_whole_grid();
    const int64_t tick_step = *a.gpu.pending.step;
    for (uint32_t index = grid.thread; index < nt_circuit_all_senders(&a.shape);
         index += grid.threads) {
        const bool fired = a.spikes.counts[index];
        const bool sends = index < nt_circuit_all_neurons(&a.shape)
                               ? commit_neuron(a, index, tick_step, fired)
                               : fired;
        if (sends && a.table_count)
            a.gpu.sending[atomicAdd(a.gpu.sending_count, 1U)] =
                volley_in_plane(a, index, last_plane_start(a.shape), after_tick(a, tick_step));
    }
    nt_lif_commit_rates(&p.rates, grid.thread, grid.threads);
    if (grid.thread == 0)
        *a.state.step = tick_step + a.shape.steps;
}

/* Consecutive items go to different blocks. */
__global__ void deliver(const __grid_constant__ arguments p, nt_gate) {
    const nt_circuit_arguments &a = p.circuit;
    const uint32_t last = last_plane_start(a.shape);
    const uint32_t earliest =
        (max(a.shape.steps, a.shape.longest_lag) - a.shape.longest_lag) / 32 * 32;
    nt_touch_arguments(p);
    nt_await_earlier();
    const uint64_t items = uint64_t(*a.gpu.sending_count) << a.gpu.share_bits;
    const nt_landing landing = after_tick(a, *a.gpu.pending.step);
    for (uint64_t item = threadIdx.x / NT_WARP * gridDim.x + blockIdx.x; item < items;
         item += nt_whole_grid().warps()) {
        const nt_circuit_volley listed = a.gpu.sending[item >> a.gpu.share_bits];
        for (uint32_t first = earliest; first <= last; first += 32) {
            const nt_circuit_volley volley =
                first == last ? listed : volley_in_plane(a, listed.sender, first, landing);
            if (volley.steps)
                nt_spread(a, volley, first, landing, nt_share_of(item, a.gpu.share_bits));
        }
    }
}

const nt_circuit_shape *shape_of(const void *given) {
    return &static_cast<const arguments *>(given)->circuit.shape;
}

} // namespace

nt_launch nt_circuit_publish_cuda(const void *given, const nt_target *) {
    nt_launch launch = nt_launch_early(
        publish, nt_steps_tiles(nt_circuit_all_neurons(shape_of(given))), NT_LIF_TILE);
    launch.gated = true;
    return launch;
}

nt_launch nt_circuit_commit_cuda(const void *given, const nt_target *target) {
    nt_launch launch = nt_launch_over(commit, nt_circuit_all_senders(shape_of(given)), target);
    launch.early = true;
    return launch;
}

nt_launch nt_circuit_deliver_cuda(const void *given, const nt_target *target) {
    const size_t blocks = nt_min_size(nt_divide_up(nt_circuit_all_senders(shape_of(given)), 16),
                                      size_t(target->multiprocessors) * 4);
    return nt_launch_early(deliver, blocks, 256);
}
