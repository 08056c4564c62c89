/* The lif_exp kernels for a batch of trials on a GPU.
 *
 * A batch has too many neurons for a thread each, and most are at rest. So a thread owns a word of
 * bits, and half a warp a tile. A block's threads share those of its neurons that are awake: that
 * have a feed, mail, or a v or g that is not 0. The pending scratch of any other is 0, as its state
 * is. */
#include "kernels/lif_exp/dense.cuh"

namespace {

constexpr unsigned THREADS = 256;
constexpr unsigned TILES = THREADS / NT_LIF_TILE_WORDS;

#define WORD_KERNEL __global__ void __launch_bounds__(THREADS, 4)

__device__ uint32_t own_word() {
    return blockIdx.x * THREADS + threadIdx.x;
}

__device__ uint32_t own_tile() {
    return own_word() / NT_LIF_TILE_WORDS;
}

__device__ size_t all_words(const nt_lif_exp_arguments &a) {
    return size_t(a.tiles) * NT_LIF_TILE_WORDS;
}

/* The bits of those that are awake in the tick that starts at `step`. */
__device__ uint32_t *awake_at(const nt_lif_exp_arguments &a, uint64_t step) {
    return a.batch.awake + step / a.steps % 2 * all_words(a);
}

__device__ void set_bit(uint32_t *bits, uint32_t i) {
    atomicOr(&bits[i / 32], 1U << i % 32);
}

__device__ bool stays_awake(const nt_lif_exp_arguments &a, uint32_t i, double v, double g) {
    const uint32_t *feeds = a.feed_start + i % a.trial_neurons;
    return (__double_as_longlong(v) | __double_as_longlong(g) | (feeds[1] - feeds[0])) != 0;
}

/* Some of a block's neurons, by their places in it. It lives in shared memory. */
struct neuron_list {
    uint32_t warp_sums[THREADS / NT_WARP];
    uint16_t places[32 * THREADS];

    /* Every thread adds the bits of its word, and gets the list's length. It ends with a barrier.
     */
    __device__ uint32_t fill(uint32_t word) {
        uint32_t total = 0;
        for (uint32_t at = nt_block_exclusive_scan(nt_count_bits(word), warp_sums, total); word;
             word &= word - 1)
            places[at++] = uint16_t(32 * threadIdx.x + nt_lowest_bit(word));
        __syncthreads();
        return total;
    }

    __device__ uint32_t neuron(uint32_t k) const {
        return 32 * THREADS * blockIdx.x + places[k];
    }
};

/* ---- Act ---- */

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

/* The whole warp calls this, each lane with its word of the tick's spikes. */
__device__ void publish(const nt_lif_exp_arguments &a, uint32_t word) {
    const uint32_t before = nt_sum_of_earlier_lanes(nt_count_bits(word));
    uint32_t rank = before - __shfl_sync(NT_ALL_LANES, before, 0, NT_LIF_TILE_WORDS);
    if (own_tile() < a.tiles)
        a.spikes_out[own_word()] = word;
    for (; word; word &= word - 1)
        a.steps_out[nt_steps_index(a.tiles, own_tile(), rank++)] =
            a.steps_of[32 * own_word() + nt_lowest_bit(word)];
}

/* Adds the spikes of the thread's word to the groups that have rates. */
__device__ void count_spikes(const nt_lif_exp_arguments &a) {
    const nt_lif_rates &r = a.rates;
    for (uint32_t k = r.tally_start[own_tile()]; k < r.tally_start[own_tile() + 1]; ++k) {
        const uint32_t count = nt_lif_count(&r, {a.spikes_out, a.steps_of}, own_word(),
                                            r.tallies[k].members[threadIdx.x % NT_LIF_TILE_WORDS]);
        if (count)
            atomicAdd(reinterpret_cast<unsigned long long *>(&r.counts[r.tallies[k].group]), count);
    }
}

WORD_KERNEL integrate(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    __shared__ neuron_list awake;
    __shared__ uint32_t spikes[THREADS];
    __shared__ nt_lif_exp_constants constants;

    nt_touch_arguments(a);
    if (threadIdx.x == 0)
        constants = *a.constants;
    spikes[threadIdx.x] = 0;
    nt_await_earlier();

    const uint64_t step = *a.state.step;
    /* None is awake in the other tick, so neither load has to wait for the step. */
    const uint32_t *bits = a.batch.awake + own_word();
    const uint32_t count = awake.fill(own_tile() < a.tiles ? bits[0] | bits[all_words(a)] : 0);
    for (uint32_t k = threadIdx.x; k < count; k += THREADS) {
        const uint32_t fired = integrate_neuron(a, constants, step, awake.neuron(k));
        if (!fired)
            continue;
        a.steps_of[awake.neuron(k)] = fired;
        set_bit(spikes, awake.places[k]);
    }
    if (own_word() == 0)
        *a.dense.pending_step = step;
    __syncthreads();
    publish(a, spikes[threadIdx.x]);
    if (spikes[threadIdx.x])
        count_spikes(a);
}

/* Once all are counted. If the last tile did this, as for one trial, the silent ones would have to
 * report too. */
__global__ void rate(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    const nt_lif_rates &r = a.rates;
    const nt_lif_smoothing smoothing = a.constants->smoothing;
    nt_await_earlier();
    const nt_team grid = nt_whole_grid();
    for (uint32_t group = grid.thread; group < r.groups; group += grid.threads) {
        const double mean =
            nt_lif_next_rate(&smoothing, r.means[group], r.counts[group], r.group[group].size);
        r.pending[group] = mean;
        r.groups_out[group] = float(mean);
        r.counts[group] = 0;
    }
    for (uint32_t k = grid.thread; k < r.watches; k += grid.threads)
        nt_lif_rate_neuron(&r, &smoothing, {a.spikes_out, a.steps_of}, r.watch[k].neuron,
                           r.watch[k].channel);
}

/* ---- Settle and refresh ---- */

/* Where a tick's spikes in flight, inboxes and awake neurons are. */
struct tick_places {
    uint32_t first_row;
    size_t first_box;
    uint32_t *awake;
};

__device__ tick_places places_at(const nt_lif_exp_arguments &a, uint64_t step) {
    return {uint32_t(step % a.delay), nt_lif_exp_box(&a, step, 0), awake_at(a, step)};
}

/* The row of the tick's step `k`. */
__device__ uint32_t *row_at(const nt_lif_exp_arguments &a, const tick_places &tick, uint32_t k) {
    const uint32_t row = tick.first_row + k;
    return a.state.in_flight + (row < a.delay ? row : row - a.delay) * all_words(a);
}

/* The whole warp sends neuron i's spike, which lands at the tick's step `k`. */
__device__ void deliver_spike(const nt_lif_exp_arguments &a, const tick_places &tick, uint32_t k,
                              uint32_t i) {
    const uint32_t neuron = i % a.trial_neurons;
    const uint32_t end = __ldg(a.row_start + neuron + 1);
#pragma unroll 4
    for (uint32_t e = __ldg(a.row_start + neuron) + nt_lane(); e < end; e += NT_WARP) {
        const int2 edge = __ldg(reinterpret_cast<const int2 *>(a.edges + e));
        const uint32_t target = i - neuron + uint32_t(edge.x);
        a.dense.has_mail[tick.first_box + target] = 1;
        atomicAdd(&a.dense.inboxes[(tick.first_box + target) * a.steps + k], edge.y);
        set_bit(tick.awake, target);
    }
}

/* The whole warp sends what lands at step `k`, each lane with its word of that. */
__device__ void deliver_step(const nt_lif_exp_arguments &a, const tick_places &tick, uint32_t k,
                             uint32_t word) {
    for (uint32_t lanes = __ballot_sync(NT_ALL_LANES, int(word)); lanes; lanes &= lanes - 1) {
        const uint32_t first = 32 * (own_word() - nt_lane() + nt_lowest_bit(lanes));
        for (uint32_t left = __shfl_sync(NT_ALL_LANES, word, int(nt_lowest_bit(lanes))); left;
             left &= left - 1) {
            if (first + nt_lowest_bit(left) < a.neurons)
                deliver_spike(a, tick, k, first + nt_lowest_bit(left));
        }
    }
}

/* The whole warp sends its spikes that land in the tick. Only lanes that `may_send` have any. */
__device__ void deliver(const nt_lif_exp_arguments &a, const tick_places &tick, bool may_send) {
    if (!__any_sync(NT_ALL_LANES, may_send))
        return;
    uint32_t filled = 0;
#pragma unroll
    for (uint32_t k = 0; k < NT_LIF_EXP_MAX_STEPS; ++k)
        filled |= uint32_t(may_send && k < a.steps && __ldcg(row_at(a, tick, k) + own_word())) << k;
    for (uint32_t k = 0; k < a.steps; ++k) {
        const bool own = filled >> k & 1;
        deliver_step(a, tick, k, own ? __ldcg(row_at(a, tick, k) + own_word()) : 0);
    }
}

/* Commits neuron i, and puts its spikes in flight. Returns whether it had any. */
__device__ bool commit(const nt_lif_exp_arguments &a, uint64_t step, const tick_places &tick,
                       uint32_t *next_awake, uint32_t i) {
    const bool stays = stays_awake(a, i, a.dense.pending_v[i], a.dense.pending_g[i]);
    const uint32_t sent = nt_lif_exp_commit(&a, step, i);
    if (stays)
        set_bit(next_awake, i);
    for (uint32_t left = sent; left; left &= left - 1)
        set_bit(row_at(a, tick, nt_lowest_bit(left)), i);
    return sent;
}

WORD_KERNEL exchange(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    __shared__ neuron_list awake;
    __shared__ uint32_t sending_tiles;
    static_assert(TILES <= 32, "a bit for each");

    nt_touch_arguments(a);
    if (threadIdx.x == 0)
        sending_tiles = 0;
    nt_await_earlier();

    const bool exists = own_tile() < a.tiles;
    const uint32_t flight = exists ? a.batch.flight_steps[own_tile()] : 0;
    const uint64_t step = *a.dense.pending_step;
    const tick_places tick = places_at(a, step);
    const tick_places next = places_at(a, step + a.steps);
    const uint32_t word = exists ? tick.awake[own_word()] : 0;
    if (word)
        tick.awake[own_word()] = 0;
    for (uint32_t k = 0; flight && k < a.steps; ++k)
        row_at(a, tick, k)[own_word()] = 0;
    const uint32_t count = awake.fill(word);
    for (uint32_t k = threadIdx.x; k < count; k += THREADS) {
        if (commit(a, step, tick, next.awake, awake.neuron(k)))
            set_bit(&sending_tiles, awake.places[k] / NT_LIF_TILE);
    }
    /* The last threads are the least likely to have had a neuron. */
    const nt_team grid = nt_whole_grid();
    nt_lif_commit_rates(&a.rates, grid.threads - 1 - grid.thread, grid.threads);
    if (grid.thread == 0)
        *a.state.step = step + a.steps;
    __syncthreads();

    const bool sends = sending_tiles >> threadIdx.x / NT_LIF_TILE_WORDS & 1;
    const uint32_t left = sends ? a.delay : flight - min(flight, a.steps);
    if (left != flight && threadIdx.x % NT_LIF_TILE_WORDS == 0)
        a.batch.flight_steps[own_tile()] = left;
    deliver(a, next, left);
}

WORD_KERNEL fill_inboxes(const __grid_constant__ nt_lif_exp_arguments a, nt_gate) {
    nt_await_earlier();
    deliver(a, places_at(a, *a.state.step), own_tile() < a.tiles);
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

nt_launch launch_words(void (*function)(nt_lif_exp_arguments, nt_gate), uint32_t tiles) {
    return nt_launch_early(function, nt_divide_up(tiles, TILES), THREADS);
}

} // namespace

nt_launch nt_lif_exp_integrate_batch(const nt_lif_exp_arguments &a) {
    return launch_words(integrate, a.tiles);
}

nt_launch nt_lif_exp_rate_cuda(const void *arguments, const nt_target *target) {
    const nt_lif_rates &r = static_cast<const nt_lif_exp_arguments *>(arguments)->rates;
    nt_launch launch = nt_launch_over(rate, nt_max_size(r.groups, r.watches), target);
    launch.early = true;
    return launch;
}

nt_launch nt_lif_exp_exchange_batch(const nt_lif_exp_arguments &a) {
    return launch_words(exchange, a.tiles);
}

nt_launch nt_lif_exp_clear_batch(const nt_lif_exp_arguments &a) {
    return nt_launch_early(clear_inboxes, a.tiles, NT_LIF_TILE);
}

nt_launch nt_lif_exp_fill_batch(const nt_lif_exp_arguments &a) {
    return launch_words(fill_inboxes, a.tiles);
}
