/* The lif_exp kernels on a GPU. For one trial, a block owns a tile, and a thread a neuron. */
#include "kernels/lif/rates.cuh"
#include "kernels/lif/rows.cuh"
#include "kernels/lif_exp/dense.cuh"

namespace {

#define TILE_KERNEL __global__ void __launch_bounds__(NT_LIF_TILE, NT_LIF_RESIDENT_TILES)

__device__ uint32_t own_neuron() {
    return blockIdx.x * NT_LIF_TILE + threadIdx.x;
}

/* For one warp. The host takes the bits to mean that the steps are there. */
__device__ void publish(const nt_lif_exp_arguments &a, nt_lif_spikes spikes) {
    const uint32_t word = nt_lane() < NT_LIF_TILE_WORDS ? spikes.bits[nt_lane()] : 0;
    uint32_t rank = nt_warp_inclusive_scan(nt_count_bits(word)) - nt_count_bits(word);
    for (uint32_t left = word; left; left &= left - 1)
        a.steps_out[nt_steps_index(a.tiles, blockIdx.x, rank++)] =
            spikes.steps[NT_WARP * nt_lane() + nt_lowest_bit(left)];
    if (__any_sync(NT_ALL_LANES, int(word)) && a.across_bus)
        __threadfence_system();
    if (nt_lane() < NT_LIF_TILE_WORDS)
        a.spikes_out[blockIdx.x * NT_LIF_TILE_WORDS + nt_lane()] = word;
}

TILE_KERNEL integrate(const __grid_constant__ nt_lif_exp_arguments a, nt_gate gate) {
    __shared__ uint32_t bits[NT_LIF_TILE_WORDS];
    __shared__ uint32_t steps[NT_LIF_TILE];
    __shared__ nt_lif_tally_job jobs[NT_LIF_TILE_WORDS];
    __shared__ nt_lif_exp_constants constants;

    nt_touch_arguments(a);
    const uint32_t i = own_neuron();
    const uint32_t first_feed = a.feed_start[i];
    const uint32_t feed_end = a.feed_start[i + 1];
    const nt_lif_tallies tallies = nt_lif_find_tallies(a.rates);
    if (threadIdx.x == 0)
        constants = *a.constants;
    nt_lif_fetch_tally(a.rates, tallies, jobs);
    __syncthreads();
    nt_await_earlier();

    uint32_t fired = 0;
    if (i < a.neurons) {
        const uint64_t step = *a.state.step;
        nt_lif_exp_neuron neuron = nt_lif_exp_load(a, i);
        for (uint32_t feed = first_feed; feed < feed_end; ++feed)
            neuron.influences |= nt_lif_exp_influence(&a, a.feeds[feed], step, 0);
        fired = nt_lif_exp_integrate_one(&a, &constants, step, i, neuron);
        if (i == 0)
            *a.dense.pending_step = step;
    }
    steps[threadIdx.x] = fired;
    const uint32_t word = __ballot_sync(NT_ALL_LANES, int(fired));
    if (nt_lane() == 0)
        bits[threadIdx.x / NT_WARP] = word;
    __syncthreads();
    if (threadIdx.x < NT_WARP)
        publish(a, {bits, steps});
    nt_lif_rate_tile(a.rates, constants.smoothing, {bits, steps}, tallies, jobs);
    nt_gate_leave(gate);
}

/* A lane for each step holds the warp's word of that step's spikes in flight. */
__device__ uint32_t &word_in_flight(const nt_lif_exp_arguments &a, uint64_t step) {
    return nt_lif_exp_row(&a, step + nt_lane())[own_neuron() / NT_WARP];
}

/* Lane i gets, as bit k, what lane k had as bit i. */
__device__ uint32_t transpose(uint32_t word) {
    uint32_t turned = 0;
    for (uint32_t left = __ballot_sync(NT_ALL_LANES, int(word)); left; left &= left - 1) {
        const uint32_t k = nt_lowest_bit(left);
        turned |= (__shfl_sync(NT_ALL_LANES, word, int(k)) >> nt_lane() & 1) << k;
    }
    return turned;
}

/* Fills the inboxes of the tick that starts at `step`. */
__device__ void deliver(const nt_lif_exp_arguments &a, uint64_t step, uint32_t row_start,
                        uint32_t row_end) {
    __shared__ nt_lif_row_line line;
    __shared__ uint32_t landing[NT_LIF_TILE];

    const uint32_t own = transpose(nt_lane() < a.steps ? word_in_flight(a, step) : 0);
    landing[threadIdx.x] = own;
    const uint32_t total = line.lay_out(row_start, own ? row_end - row_start : 0);
    const size_t first_box = nt_lif_exp_box(&a, step, 0);
    for (uint32_t k = threadIdx.x; k < total; k += NT_LIF_TILE) {
        const uint32_t source = line.owner_of(k);
        const nt_lif_exp_edge edge = a.edges[line.edge_at(k, source)];
        const size_t box = first_box + edge.target;
        a.dense.has_mail[box] = 1;
        for (uint32_t left = landing[source]; left; left &= left - 1)
            atomicAdd(&a.dense.inboxes[box * a.steps + nt_lowest_bit(left)], edge.weight);
    }
}

template <bool COMMIT>
TILE_KERNEL exchange(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    nt_touch_arguments(a);
    const uint32_t i = own_neuron();
    const uint32_t row_start = a.row_start[i];
    const uint32_t row_end = a.row_start[i + 1];
    nt_await_earlier();
    uint64_t step = COMMIT ? *a.dense.pending_step : *a.state.step;
    if constexpr (COMMIT) {
        const uint32_t word = transpose(i < a.neurons ? nt_lif_exp_commit(&a, step, i) : 0);
        if (nt_lane() < a.steps)
            word_in_flight(a, step) = word;
        __syncwarp();
        nt_lif_commit_rates(&a.rates, i, size_t(a.tiles) * NT_LIF_TILE);
        step += a.steps;
        if (i == 0)
            *a.state.step = step;
    }
    deliver(a, step, row_start, row_end);
}

TILE_KERNEL clear_inboxes(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    nt_await_earlier();
    for (size_t box = own_neuron(); box < 2 * size_t(a.neurons);
         box += size_t(a.tiles) * NT_LIF_TILE)
        nt_lif_exp_empty_box(&a, box);
}

__global__ void probe(const __grid_constant__ nt_lif_exp_arguments a, nt_gate gate) {
    nt_await_earlier();
    const nt_team grid = nt_whole_grid();
    for (size_t value = grid.thread; value < size_t(a.trials) * a.probes.count;
         value += grid.threads)
        nt_lif_exp_probe_one(&a, value);
    nt_gate_leave(gate);
}

const nt_lif_exp_arguments &typed(const void *arguments) {
    return *static_cast<const nt_lif_exp_arguments *>(arguments);
}

nt_launch launch_tiles(void (*function)(nt_lif_exp_arguments, nt_gate), uint32_t tiles) {
    return nt_launch_early(function, tiles, NT_LIF_TILE);
}

} // namespace

nt_launch nt_lif_exp_integrate_cuda(const void *arguments, const nt_target *) {
    const nt_lif_exp_arguments &a = typed(arguments);
    if (a.trials > 1)
        return nt_lif_exp_integrate_batch(a);
    nt_launch launch = launch_tiles(integrate, a.tiles);
    launch.gated = true;
    return launch;
}

nt_launch nt_lif_exp_probe_cuda(const void *arguments, const nt_target *target) {
    const nt_lif_exp_arguments &a = typed(arguments);
    nt_launch launch = nt_launch_over(probe, size_t(a.trials) * a.probes.count, target);
    launch.early = launch.gated = true;
    return launch;
}

nt_launch nt_lif_exp_exchange_cuda(const void *arguments, const nt_target *) {
    const nt_lif_exp_arguments &a = typed(arguments);
    return a.trials > 1 ? nt_lif_exp_exchange_batch(a) : launch_tiles(exchange<true>, a.tiles);
}

nt_launch nt_lif_exp_clear_inboxes_cuda(const void *arguments, const nt_target *) {
    const nt_lif_exp_arguments &a = typed(arguments);
    return a.trials > 1 ? nt_lif_exp_clear_batch(a) : launch_tiles(clear_inboxes, a.tiles);
}

nt_launch nt_lif_exp_fill_inboxes_cuda(const void *arguments, const nt_target *) {
    const nt_lif_exp_arguments &a = typed(arguments);
    return a.trials > 1 ? nt_lif_exp_fill_batch(a) : launch_tiles(exchange<false>, a.tiles);
}
