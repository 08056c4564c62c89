/* A circuit's steps on a GPU: one resident grid runs the whole tick, with a barrier between
 * epochs.
 *
 * An epoch costs a chain of latencies, and little arithmetic: read the input, step, read a spike's
 * synapses, add them, and meet. So each neuron stays in a thread's registers where there are
 * threads enough, and constants are in shared memory, since a barrier empties the first cache.
 *
 * One multiprocessor adds weights far more slowly than all do. So a spike's own block delivers just
 * what the next epoch needs. The whole grid delivers the rest of the tick's during that epoch,
 * and settle what lands later. Consecutive warps' neurons go to different blocks, which spreads a
 * busy population's spikes. */
#include <cooperative_groups.h>

#include "kernels/circuit/rules.h"
#include "kernels/circuit/spread.cuh"
#include "kernels/support/gate.cuh"

namespace {

/* That leaves each the registers that it needs. */
constexpr unsigned THREADS = 640;
constexpr unsigned WARPS = THREADS / NT_WARP;
constexpr unsigned NEAR_CELLS = 32;
constexpr unsigned NEAR_ENTRIES = 32;

/* With so few, a barrier within one block is worth more than further blocks. */
constexpr unsigned FEW_NEURONS = 256;

/* Two warps share the urgent part of a row. */
constexpr unsigned URGENT_SHARE_BITS = 1;

struct block_memory {
    nt_cell cells[NEAR_CELLS];
    nt_circuit_entry entries[NEAR_ENTRIES];
    nt_circuit_feed feeds[THREADS];
    nt_circuit_volley volleys[THREADS];
    nt_circuit_volley fetched[WARPS]; /* each warp's first of those that wait */
    uint32_t volley_count;
    uint32_t waiting_end[2]; /* the counts of `waiting`, as of the last barrier after each */
    uint32_t waiting_count;  /* what the epoch before added */
};

struct neuron_at_work {
    nt_circuit_site site;
    nt_circuit_stimulus stimulus;
    nt_circuit_neuron state;
    uint32_t count; /* of its spikes in the tick */
    uint32_t steps; /* those in the present plane */
};

struct epoch {
    int64_t tick_step;
    uint32_t before; /* the first step of the epoch before */
    uint32_t first;
    uint32_t end;
    uint32_t next_end;
    uint32_t slot; /* these two are the first step's */
    uint32_t early_slot;
    uint32_t parity;
};

__device__ uint32_t own_warp() {
    return threadIdx.x / NT_WARP * gridDim.x + blockIdx.x;
}

__device__ uint32_t next_slot(uint32_t slot, uint32_t steps, uint32_t slots) {
    return slot + steps < slots ? slot + steps : slot + steps - slots;
}

template <class T>
__device__ void copy_near(T *near, const T *far, uint32_t count) {
    static_assert(sizeof(T) % sizeof(uint64_t) == 0);
    for (uint32_t k = threadIdx.x; k < count * (sizeof(T) / sizeof(uint64_t)); k += THREADS)
        reinterpret_cast<uint64_t *>(near)[k] = reinterpret_cast<const uint64_t *>(far)[k];
}

/* All but its stimulus, which needs the shared memory to be filled. */
__device__ neuron_at_work take_up(const nt_circuit_arguments &a, block_memory &near, uint32_t index,
                                  uint32_t first) {
    const nt_sender own = nt_circuit_sender_at(&a.shape, index);
    const size_t word = size_t(first / 32) * nt_circuit_all_senders(&a.shape) + index;
    neuron_at_work n;
    n.state = nt_circuit_load(&a.shape, first ? &a.gpu.pending : &a.state, index);
    n.site = nt_circuit_site_of(&a, own.trial, own.row);
    n.count = first ? a.spikes.counts[index] : 0;
    n.steps = first % 32 ? a.spikes.steps[word] : 0;
    if (a.cell_count <= NEAR_CELLS)
        n.site.cell = near.cells + (n.site.cell - a.cells);
    if (a.entry_count <= NEAR_ENTRIES)
        n.site.entries = near.entries;
    if (n.site.feed_count == 1) {
        near.feeds[threadIdx.x] = *n.site.feeds;
        n.site.feeds = near.feeds + threadIdx.x;
    }
    return n;
}

/* One step's input in one channel, from earlier ticks and from this one. */
struct arrival {
    int32_t waiting;
    int32_t early;
};

/* Returns a bit for each of the epoch's steps at which it fired. It reads two steps' input at
 * once. The ring holds nothing beyond its own length. A store to a line that is still being read
 * would hold up the whole multiprocessor, so `early` is emptied only once its word has come. */
template <unsigned CHANNELS>
__device__ uint32_t run_steps(const nt_circuit_arguments &a, const epoch &e, neuron_at_work &n) {
    const nt_circuit_shape &s = a.shape;
    const uint32_t words = CHANNELS * s.neurons;
    const int32_t *ring = a.ring + size_t(n.site.trial) * s.slots * words + n.site.neuron;
    int32_t *early = a.gpu.early + size_t(n.site.trial) * a.gpu.early_slots * words + n.site.neuron;
    uint32_t fired = 0;
    for (uint32_t at = e.first; at < e.end; at += 2) {
        arrival arrivals[2][CHANNELS];
        uint32_t early_words[2];
#pragma unroll
        for (uint32_t k = 0; k < 2; ++k) {
            const uint32_t word = next_slot(e.slot, at + k - e.first, s.slots) * words;
            early_words[k] = next_slot(e.early_slot, at + k - e.first, a.gpu.early_slots) * words;
#pragma unroll
            for (uint32_t c = 0; c < CHANNELS; ++c)
                arrivals[k][c] = {
                    at + k < min(e.end, s.slots) ? __ldcg(ring + (word + c * s.neurons)) : 0,
                    at + k < e.end && e.first ? __ldcg(early + (early_words[k] + c * s.neurons))
                                              : 0};
        }
#pragma unroll
        for (uint32_t k = 0; k < 2 && at + k < e.end; ++k) {
            const int64_t step = e.tick_step + at + k;
            nt_circuit_input input = {};
#pragma unroll
            for (uint32_t c = 0; c < CHANNELS; ++c) {
                const arrival own = arrivals[k][c];
                if (own.early)
                    early[early_words[k] + c * s.neurons] = 0;
                input.weights[c] = int32_t(uint32_t(own.waiting) + uint32_t(own.early)) *
                                   (n.site.cell->weight_unit * s.quantum);
            }
            if (n.stimulus.has_events)
                nt_circuit_add_events(&a, &n.site, step, at + k, &input);
            fired |= uint32_t(nt_circuit_advance(a.nest, CHANNELS, n.site.cell, &n.stimulus, &input,
                                                 step, &n.state))
                     << (at + k - e.first);
        }
    }
    return fired;
}

__device__ nt_landing within_tick(const nt_circuit_arguments &a, uint32_t first, uint32_t end) {
    return {first, end, a.gpu.early, a.gpu.early_slots, 0};
}

__device__ nt_landing in_next_epoch(const nt_circuit_arguments &a, const epoch &e) {
    return within_tick(a, e.end, e.next_end);
}

template <bool IN_REGISTERS, unsigned CHANNELS>
__device__ void run_neuron(const nt_circuit_arguments &a, block_memory &near, const epoch &e,
                           uint32_t index, neuron_at_work &n) {
    const nt_circuit_shape &s = a.shape;
    if (!IN_REGISTERS) {
        n = take_up(a, near, index, e.first);
        n.stimulus = nt_circuit_stimulus_of(&a, &n.site);
    }
    const bool last = e.end == s.steps;
    const bool sends = !last && a.table_count && !n.stimulus.silenced;
    /* Asking for this before it is needed takes a read off the chain. */
    const uint2 part = sends ? nt_landing_part(s, a.tables[0], n.site.neuron, in_next_epoch(a, e),
                                               e.first, e.end - 1)
                             : uint2{};
    const uint32_t fired = run_steps<CHANNELS>(a, e, n);
    if (fired && sends)
        near.volleys[atomicAdd(&near.volley_count, 1U)] = {index, fired, part.x, part.y};
    n.count += nt_count_bits(fired);
    n.steps |= fired << e.first % 32;
    if (!IN_REGISTERS || last || e.end % 32 == 0)
        a.spikes.steps[size_t(e.first / 32) * nt_circuit_all_senders(&s) + index] = n.steps;
    n.steps = e.end % 32 ? n.steps : 0;
    if (IN_REGISTERS && !last)
        return;
    a.spikes.counts[index] = n.count;
    nt_circuit_store(&s, &a.gpu.pending, index, &n.state);
}

__device__ nt_circuit_volley *waiting_list(const nt_circuit_arguments &a, uint32_t parity) {
    return a.gpu.waiting + size_t(parity) * nt_circuit_all_neurons(&a.shape);
}

/* For one warp: lists the block's spikes for the whole grid. */
__device__ void leave_waiting(const nt_circuit_arguments &a, const block_memory &near,
                              const epoch &e) {
    const nt_landing later = within_tick(a, e.next_end, a.shape.steps);
    if (!near.volley_count || later.first == later.end)
        return;
    const uint32_t claimed =
        nt_lane() ? 0 : atomicAdd(a.gpu.waiting_counts + e.parity, near.volley_count);
    for (uint32_t first = 0; first < near.volley_count; first += NT_WARP) {
        const uint32_t k = min(first + nt_lane(), near.volley_count - 1);
        const nt_circuit_volley volley =
            nt_volley_of(a, near.volleys[k].sender, near.volleys[k].steps, e.first, later);
        const uint32_t start = __shfl_sync(NT_ALL_LANES, claimed, 0) - near.waiting_end[e.parity];
        if (k == first + nt_lane())
            waiting_list(a, e.parity)[start + k] = volley;
    }
}

/* For one warp: fetches what the epoch before has left waiting, while the others step. */
__device__ void fetch_waiting(const nt_circuit_arguments &a, block_memory &near, const epoch &e) {
    const uint32_t volley = (nt_lane() * gridDim.x + blockIdx.x) >> a.gpu.share_bits;
    const uint32_t end = __ldcg(a.gpu.waiting_counts + !e.parity);
    if (nt_lane() < WARPS && volley < nt_circuit_all_neurons(&a.shape))
        near.fetched[nt_lane()] = waiting_list(a, !e.parity)[volley];
    if (nt_lane() == 0) {
        near.waiting_count = end - near.waiting_end[!e.parity];
        near.waiting_end[!e.parity] = end;
    }
}

/* The last warp lists the block's spikes, those before it take their urgent parts, and the first
 * ones what waits. So a warp seldom has two jobs. */
__device__ void spread_spikes(const nt_circuit_arguments &a, block_memory &near, const epoch &e,
                              bool takes_waiting) {
    const uint32_t warp = threadIdx.x / NT_WARP;
    __syncthreads();
    if (warp == WARPS - 1)
        leave_waiting(a, near, e);
    for (uint32_t item = (2 * WARPS - 2 - warp) % WARPS;
         item < near.volley_count << URGENT_SHARE_BITS; item += WARPS)
        nt_spread(a, near.volleys[item >> URGENT_SHARE_BITS], e.first, in_next_epoch(a, e),
                  nt_share_of(item, URGENT_SHARE_BITS));
    const uint64_t items = takes_waiting ? uint64_t(near.waiting_count) << a.gpu.share_bits : 0;
    for (uint64_t item = own_warp(); item < items; item += uint64_t(gridDim.x) * WARPS)
        nt_spread(a,
                  item == own_warp() ? near.fetched[warp]
                                     : waiting_list(a, !e.parity)[item >> a.gpu.share_bits],
                  e.before, within_tick(a, e.end, a.shape.steps),
                  nt_share_of(item, a.gpu.share_bits));
    __syncthreads();
    if (threadIdx.x == 0)
        near.volley_count = 0;
}

template <bool IN_REGISTERS, unsigned CHANNELS>
__device__ void run_epoch(const nt_circuit_arguments &a, block_memory &near, const epoch &e,
                          neuron_at_work &n) {
    const uint32_t all = nt_circuit_all_neurons(&a.shape);
    const uint32_t own = own_warp() * NT_WARP + nt_lane();
    if (threadIdx.x >= THREADS - NT_WARP && e.first && e.end < a.shape.steps)
        fetch_waiting(a, near, e);
    for (uint32_t start = 0; start < (IN_REGISTERS ? 1 : all); start += gridDim.x * THREADS) {
        if (start)
            __syncthreads();
        if (start + own < all)
            run_neuron<IN_REGISTERS, CHANNELS>(a, near, e, start + own, n);
        if (e.end < a.shape.steps)
            spread_spikes(a, near, e, e.first && !start);
    }
}

template <bool IN_REGISTERS, unsigned CHANNELS>
__global__ void __launch_bounds__(THREADS, 1)
    run_tick(const __grid_constant__ nt_circuit_arguments a, nt_gate) {
    __shared__ block_memory near;
    const nt_circuit_shape &s = a.shape;
    const uint32_t own = own_warp() * NT_WARP + nt_lane();
    const bool keeps_neuron = IN_REGISTERS && own < nt_circuit_all_neurons(&s);
    epoch e = {};
    e.tick_step = *a.state.step;
    neuron_at_work n = {};
    if (keeps_neuron)
        n = take_up(a, near, own, 0);
    copy_near(near.cells, a.cells, min(a.cell_count, NEAR_CELLS));
    copy_near(near.entries, a.entries, min(a.entry_count, NEAR_ENTRIES));
    if (threadIdx.x == 0)
        near.volley_count = near.waiting_end[0] = near.waiting_end[1] = 0;
    if (own == 0) {
        *a.gpu.pending.step = e.tick_step;
        *a.gpu.sending_count = 0;
    }
    e.slot = nt_circuit_slot_of(&s, e.tick_step);
    __syncthreads();
    if (keeps_neuron)
        n.stimulus = nt_circuit_stimulus_of(&a, &n.site);
    for (e.end = nt_circuit_epoch_end(&s, 0);; e.end = e.next_end) {
        e.next_end = nt_circuit_epoch_end(&s, e.end);
        run_epoch<IN_REGISTERS, CHANNELS>(a, near, e, n);
        if (e.end == s.steps)
            return;
        if (gridDim.x > 1)
            cooperative_groups::this_grid().sync();
        else
            __syncthreads();
        e.slot = next_slot(e.slot, e.end - e.first, s.slots);
        e.early_slot = next_slot(e.early_slot, e.end - e.first, a.gpu.early_slots);
        e.before = e.first;
        e.first = e.end;
        e.parity ^= 1;
    }
}

template <unsigned CHANNELS>
nt_launch launch_blocks(size_t neurons, size_t blocks) {
    return nt_launch_early(neurons <= blocks * THREADS ? run_tick<true, CHANNELS>
                                                       : run_tick<false, CHANNELS>,
                           blocks, THREADS);
}

} // namespace

nt_launch nt_circuit_step_cuda(const void *arguments, const nt_target *target) {
    const nt_circuit_shape *s = &static_cast<const nt_circuit_arguments *>(arguments)->shape;
    const size_t all = nt_circuit_all_neurons(s);
    const size_t blocks =
        all <= FEW_NEURONS ? 1 : nt_min_size(nt_divide_up(all, NT_WARP), target->multiprocessors);
    nt_launch launch = (s->channels == 1 ? launch_blocks<1> : launch_blocks<2>)(all, blocks);
    launch.early = false;
    launch.cooperative = blocks > 1 && nt_circuit_epoch_end(s, 0) < s->steps;
    return launch;
}
