/* The lif_exp kernels for a batch of trials on a GPU.
 *
 * A batch has too many neurons for a thread each, and most are at rest. So a warp owns a tile, and
 * its lanes share those that are awake: that have a feed, mail, or a v or g that is not 0. The
 * pending scratch of any other is 0, as its state is. */
#include "kernels/lif/rates.cuh"
#include "kernels/lif_exp/dense.cuh"

namespace {

constexpr unsigned WARPS = 4;

#define WARP_KERNEL __global__ void __launch_bounds__(WARPS *NT_WARP, 8)

__device__ uint32_t own_tile() {
    return blockIdx.x * WARPS + threadIdx.x / NT_WARP;
}

/* The bits of those that are awake in the tick that starts at `step`. */
__device__ uint32_t *awake_at(const nt_lif_exp_arguments &a, uint64_t step) {
    return a.batch.awake + step / a.steps % 2 * a.tiles * NT_LIF_TILE_WORDS;
}

__device__ void wake(uint32_t *awake, uint32_t i) {
    atomicOr(&awake[i / 32], 1U << i % 32);
}

__device__ bool stays_awake(const nt_lif_exp_arguments &a, uint32_t i, double v, double g) {
    const uint32_t *feeds = a.feed_start + i % a.trial_neurons;
    return (__double_as_longlong(v) | __double_as_longlong(g) | (feeds[1] - feeds[0])) != 0;
}

/* Lists the places in a tile whose bits the lanes have, and returns their number. */
__device__ uint32_t list_places(uint32_t word, uint16_t *places) {
    const uint32_t end = nt_warp_inclusive_scan(nt_count_bits(word));
    for (uint32_t at = end - nt_count_bits(word); word; word &= word - 1)
        places[at++] = uint16_t(32 * nt_lane() + nt_lowest_bit(word));
    __syncwarp();
    return __shfl_sync(NT_ALL_LANES, end, NT_WARP - 1);
}

/* ---- Act ---- */

/* A warp's shared memory. */
struct tile_scratch {
    uint32_t bits[NT_LIF_TILE_WORDS];
    uint32_t steps[NT_LIF_TILE];
    uint16_t places[NT_LIF_TILE];
};

__device__ uint32_t integrate_neuron(const nt_lif_exp_arguments &a,
                                     const nt_lif_exp_constants &constants, uint64_t step,
                                     uint32_t i) {
    const uint32_t trial = i / a.trial_neurons;
    const uint32_t *feeds = a.feed_start + i % a.trial_neurons;
    const uint32_t first_feed = feeds[0];
    const uint32_t feed_end = feeds[1];
    nt_lif_exp_neuron neuron = nt_lif_exp_load(a, i);
    for (uint32_t feed = first_feed; feed < feed_end; ++feed)
        neuron.influences |= nt_lif_exp_influence(&a, a.feeds[feed], step, trial);
    return nt_lif_exp_integrate_one(&a, &constants, step, i, neuron);
}

__device__ void integrate_tile(const nt_lif_exp_arguments &a, const nt_lif_exp_constants &constants,
                               uint32_t tile, tile_scratch &scratch) {
    const uint64_t step = *a.state.step;
    uint32_t awake = 0;
    if (nt_lane() < NT_LIF_TILE_WORDS) {
        /* None is awake in the other tick, so neither load has to wait for the step. */
        const uint32_t *word = a.batch.awake + tile * NT_LIF_TILE_WORDS + nt_lane();
        awake = word[0] | word[size_t(a.tiles) * NT_LIF_TILE_WORDS];
        scratch.bits[nt_lane()] = 0;
    }
    const uint32_t count = list_places(awake, scratch.places);
    for (uint32_t k = nt_lane(); k < count; k += NT_WARP) {
        const uint32_t place = scratch.places[k];
        const uint32_t fired = integrate_neuron(a, constants, step, tile * NT_LIF_TILE + place);
        scratch.steps[place] = fired;
        if (fired)
            atomicOr(&scratch.bits[place / 32], 1U << place % 32);
    }
    __syncwarp();
    if (tile == 0 && nt_lane() == 0)
        *a.dense.pending_step = step;
}

/* The first tally has been fetched. */
__device__ void rate_tile(const nt_lif_rates &r, const nt_lif_smoothing &smoothing,
                          nt_lif_spikes spikes, nt_lif_tallies tallies, nt_lif_tally_job *jobs) {
    while (tallies.next < tallies.end) {
        __syncwarp();
        nt_lif_count_group(r, smoothing, spikes, jobs[threadIdx.x / NT_WARP]);
        __syncwarp();
        ++tallies.next;
        nt_lif_fetch_tally(r, tallies, jobs);
    }
    if (!r.watches)
        return;
    const uint32_t *watches = r.watch_start + own_tile();
    for (uint32_t k = watches[0] + nt_lane(); k < watches[1]; k += NT_WARP)
        nt_lif_rate_neuron(&r, &smoothing, spikes, r.watch[k].neuron % NT_LIF_TILE,
                           r.watch[k].channel);
}

WARP_KERNEL integrate(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    __shared__ tile_scratch scratches[WARPS];
    __shared__ nt_lif_tally_job jobs[WARPS];
    __shared__ nt_lif_exp_constants constants;

    const uint32_t tile = own_tile();
    nt_lif_tallies tallies = {};
    if (tile < a.tiles)
        tallies = {a.rates.tally_start[tile], a.rates.tally_start[tile + 1]};
    if (threadIdx.x == 0)
        constants = *a.constants;
    nt_lif_fetch_tally(a.rates, tallies, jobs);
    __syncthreads();
    nt_await_earlier();
    if (tile >= a.tiles)
        return;

    tile_scratch &scratch = scratches[threadIdx.x / NT_WARP];
    integrate_tile(a, constants, tile, scratch);
    nt_lif_exp_publish_tile(a, tile, {scratch.bits, scratch.steps});
    rate_tile(a.rates, constants.smoothing, {scratch.bits, scratch.steps}, tallies, jobs);
}

/* ---- Settle and refresh ---- */

/* The whole warp sends one spike, which lands at step `k` of the tick that starts at `step`. */
__device__ void deliver_spike(const nt_lif_exp_arguments &a, uint64_t step, uint32_t k,
                              uint32_t i) {
    const uint32_t neuron = i % a.trial_neurons;
    const uint32_t trial_start = i - neuron;
    const uint32_t end = __ldg(a.row_start + neuron + 1);
    const size_t first_box = nt_lif_exp_box(&a, step, 0);
    uint32_t *awake = awake_at(a, step);
#pragma unroll 4
    for (uint32_t e = __ldg(a.row_start + neuron) + nt_lane(); e < end; e += NT_WARP) {
        const int2 edge = __ldg(reinterpret_cast<const int2 *>(a.edges + e));
        const uint32_t target = trial_start + uint32_t(edge.x);
        a.dense.has_mail[first_box + target] = 1;
        atomicAdd(&a.dense.inboxes[(first_box + target) * a.steps + k], edge.y);
        wake(awake, target);
    }
}

/* The tile's words of the rows of a tick's steps, one row after another. */
__device__ uint32_t *word_in_flight(const nt_lif_exp_arguments &a, uint64_t step, uint32_t item) {
    return nt_lif_exp_row(&a, step + item / NT_LIF_TILE_WORDS) + own_tile() * NT_LIF_TILE_WORDS +
           item % NT_LIF_TILE_WORDS;
}

/* Sends the tile's spikes that land in the tick that starts at `step`. */
__device__ void deliver(const nt_lif_exp_arguments &a, uint64_t step) {
    const uint32_t items = a.steps * NT_LIF_TILE_WORDS;
    auto load = [&](uint32_t item) {
        return item < items ? __ldcg(word_in_flight(a, step, item)) : 0;
    };
    uint32_t coming = load(nt_lane());
    for (uint32_t first = 0; first < items; first += NT_WARP) {
        const uint32_t word = coming;
        coming = load(first + NT_WARP + nt_lane());
        for (uint32_t lanes = __ballot_sync(NT_ALL_LANES, int(word)); lanes; lanes &= lanes - 1) {
            const uint32_t item = first + nt_lowest_bit(lanes);
            const uint32_t start = own_tile() * NT_LIF_TILE + item % NT_LIF_TILE_WORDS * 32;
            for (uint32_t left = __shfl_sync(NT_ALL_LANES, word, int(nt_lowest_bit(lanes))); left;
                 left &= left - 1) {
                if (start + nt_lowest_bit(left) < a.neurons)
                    deliver_spike(a, step, item / NT_LIF_TILE_WORDS, start + nt_lowest_bit(left));
            }
        }
    }
}

/* Commits neuron i, and puts its spikes in flight. Returns whether it had any. */
__device__ bool commit_neuron(const nt_lif_exp_arguments &a, uint64_t step, uint32_t i) {
    const bool stays = stays_awake(a, i, a.dense.pending_v[i], a.dense.pending_g[i]);
    const uint32_t sent = nt_lif_exp_commit(&a, step, i);
    if (stays)
        wake(awake_at(a, step + a.steps), i);
    for (uint32_t left = sent; left; left &= left - 1)
        atomicOr(nt_lif_exp_row(&a, step + nt_lowest_bit(left)) + i / 32, 1U << i % 32);
    return sent;
}

/* Returns whether the tile may have spikes in flight. */
__device__ bool commit_tile(const nt_lif_exp_arguments &a, uint64_t step, uint16_t *places) {
    const uint32_t tile = own_tile();
    uint32_t flight = a.batch.flight_steps[tile];
    uint32_t awake = 0;
    if (nt_lane() < NT_LIF_TILE_WORDS) {
        uint32_t *word = awake_at(a, step) + tile * NT_LIF_TILE_WORDS + nt_lane();
        awake = *word;
        *word = 0;
    }
    for (uint32_t item = nt_lane(); flight && item < a.steps * NT_LIF_TILE_WORDS; item += NT_WARP)
        *word_in_flight(a, step, item) = 0;
    const uint32_t count = list_places(awake, places);
    bool sent = false;
    for (uint32_t k = nt_lane(); k < count; k += NT_WARP)
        sent |= commit_neuron(a, step, tile * NT_LIF_TILE + places[k]);
    __syncwarp();
    flight = __any_sync(NT_ALL_LANES, sent) ? a.delay : flight - min(flight, a.steps);
    if (nt_lane() == 0)
        a.batch.flight_steps[tile] = flight;
    return flight;
}

WARP_KERNEL exchange(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    __shared__ uint16_t places[WARPS][NT_LIF_TILE];

    nt_await_earlier();
    const uint64_t step = *a.dense.pending_step;
    const nt_team grid = nt_whole_grid();
    nt_lif_commit_rates(&a.rates, grid.thread, grid.threads);
    if (grid.thread == 0)
        *a.state.step = step + a.steps;
    if (own_tile() < a.tiles && commit_tile(a, step, places[threadIdx.x / NT_WARP]))
        deliver(a, step + a.steps);
}

WARP_KERNEL fill_inboxes(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    nt_await_earlier();
    if (own_tile() < a.tiles)
        deliver(a, *a.state.step);
}

/* A block owns a tile here, and a thread a neuron. */
__global__ void __launch_bounds__(NT_LIF_TILE)
    clear_inboxes(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    nt_await_earlier();
    const uint32_t i = nt_whole_grid().thread;
    bool awake = false;
    if (i < a.neurons) {
        nt_lif_exp_empty_box(&a, i);
        nt_lif_exp_empty_box(&a, size_t(a.neurons) + i);
        a.dense.pending_v[i] = a.dense.pending_g[i] = 0;
        awake = stays_awake(a, i, a.state.v[i], a.state.g[i]);
    }
    const uint32_t word = __ballot_sync(NT_ALL_LANES, awake);
    if (nt_lane() == 0) {
        awake_at(a, *a.state.step + a.steps)[i / 32] = 0;
        awake_at(a, *a.state.step)[i / 32] = word;
    }
    if (threadIdx.x == 0)
        a.batch.flight_steps[blockIdx.x] = a.delay;
}

nt_launch launch_warps(void (*function)(nt_lif_exp_arguments, nt_gate), uint32_t tiles) {
    return nt_launch_early(function, nt_divide_up(tiles, WARPS), WARPS * NT_WARP);
}

} // namespace

nt_launch nt_lif_exp_integrate_batch(const nt_lif_exp_arguments &a) {
    return launch_warps(integrate, a.tiles);
}

nt_launch nt_lif_exp_exchange_batch(const nt_lif_exp_arguments &a) {
    return launch_warps(exchange, a.tiles);
}

nt_launch nt_lif_exp_clear_batch(const nt_lif_exp_arguments &a) {
    return nt_launch_early(clear_inboxes, a.tiles, NT_LIF_TILE);
}

nt_launch nt_lif_exp_fill_batch(const nt_lif_exp_arguments &a) {
    return launch_warps(fill_inboxes, a.tiles);
}
