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

__global__ void commit(const __grid_constant__ arguments p, nt_gate) {
    const nt_circuit_arguments &a = p.circuit;
    nt_touch_arguments(p);
    nt_await_earlier();
    const nt_team grid = nt_whole_grid();
    const int64_t tick_step = *a.gpu.pending.step;
    for (uint32_t index = grid.thread; index < nt_circuit_all_senders(&a.shape);
         index += grid.threads) {
        const bool fired = a.spikes.counts[index];
        if (index < nt_circuit_all_neurons(&a.shape) ? commit_neuron(a, index, tick_step, fired)
                                                     : fired)
            a.gpu.sending[atomicAdd(a.gpu.sending_count, 1U)] = index;
    }
    nt_lif_commit_rates(&p.rates, grid.thread, grid.threads);
    if (grid.thread == 0)
        *a.state.step = tick_step + a.shape.steps;
}

__global__ void deliver(const __grid_constant__ arguments p, nt_gate) {
    const nt_circuit_arguments &a = p.circuit;
    const nt_circuit_shape &s = a.shape;
    nt_touch_arguments(p);
    nt_await_earlier();
    const uint32_t tick_slot = nt_circuit_slot_of(&s, *a.gpu.pending.step);
    nt_share_spikes(*a.gpu.sending_count, nt_whole_grid(), [&](uint32_t k, nt_team team) {
        const uint32_t index = a.gpu.sending[k];
        const nt_sender sender = nt_circuit_sender_at(&s, index);
        for (uint32_t first = 0; first < s.steps; first += 32) {
            const uint32_t steps =
                a.spikes.steps[size_t(first / 32) * nt_circuit_all_senders(&s) + index];
            const uint32_t left = steps ? s.steps - first - nt_highest_bit(steps) : 0;
            const uint32_t part = min(left / s.grain, s.parts - 1);
            for (uint32_t t = 0; steps && t < a.table_count; ++t) {
                const nt_synapse_table &table = a.tables[t];
                const nt_volley volley = {sender, first, steps,
                                          *nt_circuit_bound(&s, &table, part, sender.row),
                                          *nt_circuit_bound(&s, &table, s.parts, sender.row)};
                nt_spread<false>(s, table, volley, team, a.ring, tick_slot);
            }
        }
    });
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
