/* A circuit's steps on a GPU: one resident grid runs the whole tick, with a barrier between
 * windows.
 *
 * A window costs a chain of latencies, and next to no arithmetic: read the input, step, read a
 * spike's urgent synapses, add them, and meet. So each neuron stays in a thread's registers where
 * there are threads enough, constants are in shared memory since a barrier empties the first cache,
 * and what lands after the tick is left to settle. Consecutive warps' neurons go to different
 * blocks, which spreads a busy population's spikes. */
#include <cooperative_groups.h>

#include "kernels/circuit/rules.h"
#include "kernels/circuit/spread.cuh"
#include "kernels/support/gate.cuh"

namespace {

/* That leaves each the registers that it needs. */
constexpr unsigned THREADS = 640;
constexpr unsigned NEAR_CELLS = 32;
constexpr unsigned NEAR_ENTRIES = 32;

/* With fewer, a barrier within one block is worth more than further blocks. */
constexpr unsigned FEW_NEURONS = 256;

struct block_memory {
    nt_cell cells[NEAR_CELLS];
    nt_circuit_entry entries[NEAR_ENTRIES];
    nt_circuit_feed feeds[THREADS];
    struct {
        uint32_t index, steps, first, end;
    } spikes[THREADS];
    uint32_t spike_count;
};

struct neuron_at_work {
    nt_circuit_site site;
    nt_circuit_stimulus stimulus;
    nt_circuit_neuron state;
    uint32_t count; /* of its spikes in the tick */
    uint32_t steps; /* those in the present plane */
};

struct window {
    int64_t tick_step;
    uint32_t tick_slot;
    uint32_t first;
    uint32_t end;
};

template <class T>
__device__ void copy_near(T *near, const T *far, uint32_t count) {
    static_assert(sizeof(T) % sizeof(uint64_t) == 0);
    for (uint32_t k = threadIdx.x; k < count * (sizeof(T) / sizeof(uint64_t)); k += THREADS)
        reinterpret_cast<uint64_t *>(near)[k] = reinterpret_cast<const uint64_t *>(far)[k];
}

__device__ neuron_at_work take_up(const nt_circuit_arguments &a, block_memory &near, uint32_t index,
                                  uint32_t first) {
    const nt_sender own = nt_circuit_sender_at(&a.shape, index);
    const size_t word = size_t(first / 32) * nt_circuit_all_senders(&a.shape) + index;
    neuron_at_work n;
    n.site = nt_circuit_site_of(&a, own.trial, own.row);
    n.state = nt_circuit_load(&a.shape, first ? &a.gpu.pending : &a.state, index);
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
    n.stimulus = nt_circuit_stimulus_of(&a, &n.site);
    return n;
}

/* The ring has what earlier ticks sent, and so nothing beyond its own length. */
__device__ int2 take_arrivals(const nt_circuit_arguments &a, const nt_circuit_site &site,
                              const window &w, uint32_t at) {
    const nt_circuit_shape &s = a.shape;
    const size_t first = size_t(site.trial) * nt_circuit_ring_words(&s) +
                         size_t((w.tick_slot + at) % s.slots) * nt_circuit_slot_words(&s) +
                         site.neuron;
    const auto take = [&](size_t word) {
        const int32_t waiting = at < s.slots ? __ldcg(a.ring + word) : 0;
        const int32_t early = w.first ? __ldcg(a.gpu.early + word) : 0;
        if (w.first)
            a.gpu.early[word] = 0;
        return int32_t(uint32_t(waiting) + uint32_t(early));
    };
    return {take(first), s.channels > 1 ? take(first + s.neurons) : 0};
}

/* Returns a bit for each of the window's steps at which it fired. */
__device__ uint32_t run_steps(const nt_circuit_arguments &a, const window &w, neuron_at_work &n) {
    const double unit = n.site.cell->weight_unit * a.shape.quantum;
    uint32_t fired = 0;
    for (uint32_t at = w.first; at < w.end; at += 2) {
        const int2 arrivals[] = {take_arrivals(a, n.site, w, at),
                                 at + 1 < w.end ? take_arrivals(a, n.site, w, at + 1) : int2{}};
#pragma unroll
        for (uint32_t k = 0; k < 2; ++k) {
            if (at + k == w.end)
                break;
            const int64_t step = w.tick_step + at + k;
            nt_circuit_input input = {{arrivals[k].x * unit, arrivals[k].y * unit}, false};
            if (n.stimulus.has_events)
                nt_circuit_add_events(&a, &n.site, step, at + k, &input);
            fired |=
                uint32_t(nt_circuit_advance(&a, n.site.cell, &n.stimulus, &input, step, &n.state))
                << (at + k - w.first);
        }
    }
    return fired;
}

/* The parts of a row that can land within the tick, if sent in this window. */
__device__ uint2 urgent_part(const nt_circuit_shape &s, const nt_synapse_table &table, uint32_t row,
                             const window &w) {
    const uint32_t parts = min((s.steps - w.first + s.grain - 1) / s.grain, s.parts);
    return {*nt_circuit_bound(&s, &table, 0, row), *nt_circuit_bound(&s, &table, parts, row)};
}

__device__ void spread_spikes(const nt_circuit_arguments &a, block_memory &near, const window &w) {
    __syncthreads();
    nt_share_spikes(near.spike_count, {threadIdx.x, THREADS}, [&](uint32_t k, nt_team team) {
        const auto spike = near.spikes[k];
        nt_volley volley = {nt_circuit_sender_at(&a.shape, spike.index), w.first, spike.steps,
                            spike.first, spike.end};
        for (uint32_t table = 0; table < a.table_count; ++table) {
            if (table) {
                const uint2 part = urgent_part(a.shape, a.tables[table], volley.sender.row, w);
                volley.first = part.x;
                volley.end = part.y;
            }
            nt_spread<true>(a.shape, a.tables[table], volley, team, a.gpu.early, w.tick_slot);
        }
    });
    __syncthreads();
    if (threadIdx.x == 0)
        near.spike_count = 0;
}

template <bool IN_REGISTERS>
__device__ void run_neuron(const nt_circuit_arguments &a, block_memory &near, const window &w,
                           uint32_t index, neuron_at_work &n) {
    const nt_circuit_shape &s = a.shape;
    if (!IN_REGISTERS)
        n = take_up(a, near, index, w.first);
    const bool last = w.end == s.steps;
    const bool sends = !last && a.table_count && !n.stimulus.silenced;
    /* Asking for this before it is needed takes a read off the chain. */
    const uint2 part = sends ? urgent_part(s, a.tables[0], n.site.neuron, w) : uint2{};
    const uint32_t fired = run_steps(a, w, n);
    if (fired && sends)
        near.spikes[atomicAdd(&near.spike_count, 1U)] = {index, fired, part.x, part.y};
    n.count += nt_count_bits(fired);
    n.steps |= fired << w.first % 32;
    if (!IN_REGISTERS || last || w.end % 32 == 0)
        a.spikes.steps[size_t(w.first / 32) * nt_circuit_all_senders(&s) + index] = n.steps;
    n.steps = w.end % 32 ? n.steps : 0;
    if (IN_REGISTERS && !last)
        return;
    a.spikes.counts[index] = n.count;
    nt_circuit_store(&s, &a.gpu.pending, index, &n.state);
}

template <bool IN_REGISTERS>
__global__ void __launch_bounds__(THREADS, 1)
    run_tick(const __grid_constant__ nt_circuit_arguments a, nt_gate) {
    __shared__ block_memory near;
    const nt_circuit_shape &s = a.shape;
    const uint32_t all = nt_circuit_all_neurons(&s);
    const uint32_t own = (threadIdx.x / NT_WARP * gridDim.x + blockIdx.x) * NT_WARP + nt_lane();
    window w = {*a.state.step, 0, 0, 0};
    copy_near(near.cells, a.cells, min(a.cell_count, NEAR_CELLS));
    copy_near(near.entries, a.entries, min(a.entry_count, NEAR_ENTRIES));
    if (threadIdx.x == 0)
        near.spike_count = 0;
    if (own == 0) {
        *a.gpu.pending.step = w.tick_step;
        *a.gpu.sending_count = 0;
    }
    w.tick_slot = nt_circuit_slot_of(&s, w.tick_step);
    __syncthreads();
    neuron_at_work n;
    if (IN_REGISTERS && own < all)
        n = take_up(a, near, own, 0);
    for (; w.first < s.steps; w.first = w.end) {
        w.end = nt_circuit_window_end(&s, w.first);
        for (uint32_t start = 0; start < (IN_REGISTERS ? 1 : all); start += gridDim.x * THREADS) {
            if (!IN_REGISTERS)
                __syncthreads();
            if (start + own < all)
                run_neuron<IN_REGISTERS>(a, near, w, start + own, n);
            if (w.end < s.steps)
                spread_spikes(a, near, w);
        }
        if (w.end < s.steps && gridDim.x > 1)
            cooperative_groups::this_grid().sync();
        else
            __syncthreads();
    }
}

} // namespace

nt_launch nt_circuit_step_cuda(const void *arguments, const nt_target *target) {
    const nt_circuit_shape *s = &static_cast<const nt_circuit_arguments *>(arguments)->shape;
    const size_t all = nt_circuit_all_neurons(s);
    const size_t blocks =
        all <= FEW_NEURONS ? 1 : nt_min_size(nt_divide_up(all, NT_WARP), target->multiprocessors);
    nt_launch launch = nt_launch_early(all <= blocks * THREADS ? run_tick<true> : run_tick<false>,
                                       blocks, THREADS);
    launch.early = false;
    launch.cooperative = blocks > 1 && nt_circuit_window_end(s, 0) < s->steps;
    return launch;
}
