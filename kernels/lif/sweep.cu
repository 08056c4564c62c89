/* The LIF kernels in which a block owns a tile of neurons: sweep, deliver, and both in one. */
#include "kernels/lif/deliver.cuh"
#include "kernels/lif/rates.cuh"
#include "kernels/support/gate.cuh"

namespace {

/* The last warps fetch the injections, since delivery keeps the first ones busiest. */
__device__ uint32_t fetch_lane() {
    return NT_LIF_TILE - 1 - threadIdx.x;
}

__device__ double fetch_injection(const nt_lif_arguments &a, uint32_t chunk, uint32_t end) {
    uint32_t index = chunk + fetch_lane();
    return index < end ? nt_lif_injected(&a, a.tables.injections[index], a.constants->drive_limit)
                       : 0;
}

struct injection_ranges {
    uint32_t tile_begin, tile_end, begin, end;
};

__device__ injection_ranges find_injections(const nt_lif_arguments &a, uint32_t first,
                                            uint32_t own) {
    const uint32_t *start = a.tables.injection_start;
    return {start[first], start[min(first + NT_LIF_TILE, a.neurons)], start[own], start[own + 1]};
}

/* Every thread calls this, with the tile's first injections already in `injected`. */
__device__ float inject(const nt_lif_arguments &a, double *injected, injection_ranges ranges,
                        float v) {
    const auto [tile_begin, tile_end, begin, end] = ranges;
    for (uint32_t chunk = tile_begin; chunk < tile_end; chunk += NT_LIF_TILE) {
        if (chunk != tile_begin) {
            __syncthreads();
            injected[fetch_lane()] = fetch_injection(a, chunk, tile_end);
            __syncthreads();
        }
#pragma unroll 1
        for (uint32_t k = max(begin, chunk); k < min(end, chunk + NT_LIF_TILE); ++k)
            v = nt_lif_add(v, injected[k - chunk]);
    }
    return v;
}

/* Every thread calls this. It leaves the tile's words in `spikes` too. */
__device__ void write_spikes(const nt_lif_arguments &a, uint32_t *spikes, bool fires) {
    uint32_t word = __ballot_sync(NT_ALL_LANES, fires);
    if (nt_lane() == 0)
        spikes[threadIdx.x / NT_WARP] = word;
    __syncthreads();
    /* One write a tile: a write a warp would crowd the bus to the host. */
    if (fetch_lane() < NT_LIF_TILE_WORDS) {
        uint32_t index = blockIdx.x * NT_LIF_TILE_WORDS + fetch_lane();
        a.spikes[index] = a.spikes_out[index] = spikes[fetch_lane()];
    }
}

/* What a thread's own neuron needs once its spikes have arrived. */
struct neuron_terms {
    uint32_t kicks;
    uint32_t injection_begin, injection_end;
    float baseline;
    bool refractory;
};

/* With DELIVER, it first finishes the tick before. */
template <bool DELIVER>
__global__ void __launch_bounds__(NT_LIF_TILE, NT_LIF_RESIDENT_TILES)
    sweep(const __grid_constant__ nt_lif_arguments a, nt_gate gate) {
    __shared__ double injected[NT_LIF_TILE];
    __shared__ uint32_t spikes[NT_LIF_TILE_WORDS];
    __shared__ nt_lif_tally_job jobs[NT_LIF_TILE_WORDS];
    __shared__ nt_lif_constants constants;

    nt_touch_arguments(a);
    const uint32_t first = blockIdx.x * NT_LIF_TILE;
    const uint32_t i = first + threadIdx.x;
    const bool real = i < a.neurons;
    const uint32_t safe = real ? i : first;

    const injection_ranges ranges = find_injections(a, first, safe);
    const nt_lif_tallies tallies = nt_lif_find_tallies(a.rates);
    const float baseline = a.tables.baseline[safe];
    const int64_t refractory_ticks = a.constants->refractory_ticks;
    const float drive_limit = a.constants->drive_limit;
    const bool injects = ranges.tile_begin + fetch_lane() < ranges.tile_end;
    const nt_lif_injection injection =
        injects ? a.tables.injections[ranges.tile_begin + fetch_lane()] : nt_lif_injection{};
    const float *source = injects ? a.sources[injection.source] + injection.element : nullptr;
    const nt_lif_in_edges edges = DELIVER ? nt_lif_find_in_edges(a) : nt_lif_in_edges{};
    if (threadIdx.x == NT_LIF_TILE - 2 * NT_WARP)
        constants = *a.constants;
    nt_lif_fetch_tally(a.rates, tallies, jobs);
    /* Without DELIVER the kernel before is not this node's, so only the inputs need waiting for.
     * State is read past the L1 cache, which only the wait is known to empty. */
    if constexpr (DELIVER)
        nt_await_earlier();
    const nt_lif_delivery delivery = DELIVER ? nt_lif_begin_delivery(a, edges) : nt_lif_delivery{};
    const uint32_t kicks = __ldcg(&a.gpu.kick_counts[safe]);
    /* Every warp reads this one word, which is slow unless L1 may serve it. */
    const int64_t tick = DELIVER ? *a.state.tick : __ldcg(a.state.tick);
    int64_t last_spike = __ldcg(&a.state.last_spike[safe]);
    float v = DELIVER || !real ? 0 : __ldcg(&a.state.v[i]);
    if constexpr (!DELIVER)
        nt_await_earlier();
    const float input = injects ? *source : 0;
    injected[fetch_lane()] = injects ? nt_lif_injected_value(&a, injection, input, drive_limit) : 0;
    if (DELIVER && nt_lif_commit_spike(a, delivery, tick - 1))
        last_spike = tick - 1;
    neuron_terms terms = {kicks, ranges.begin, ranges.end, baseline,
                          nt_lif_refractory(refractory_ticks, last_spike, tick)};
    if (i == 0)
        *a.gpu.pending_tick = tick;
    if constexpr (DELIVER) {
        __shared__ nt_lif_inbox inbox;
        /* Delivery leaves no register to spare, and a spill would travel to the L2 cache. */
        __shared__ neuron_terms parked[NT_LIF_TILE];
        parked[threadIdx.x] = terms;
        v = nt_lif_deliver_tile(a, inbox, edges, delivery);
        __syncthreads();
        terms = parked[threadIdx.x];
    } else {
        __syncthreads();
    }

#pragma unroll 1
    for (uint32_t kick = 0; kick < terms.kicks; ++kick)
        v = nt_lif_add(v, constants.noise_amount);
    const bool parks = !DELIVER && a.gpu.parked && real && ranges.begin < ranges.end;
    if (parks)
        a.gpu.parked[ranges.begin] = {v, baseline, terms.refractory, ranges.end};
    v = inject(a, injected,
               {ranges.tile_begin, ranges.tile_end, terms.injection_begin, terms.injection_end}, v);
    const bool fires = nt_lif_update(&constants, &v, terms.baseline, terms.refractory);
    if (real)
        a.gpu.pending_v[i] = v;

    write_spikes(a, spikes, real && fires && !parks);

    nt_lif_rate_tile(a.rates, constants.smoothing, {spikes, nullptr}, tallies, jobs);
    nt_gate_leave(gate);
}

__global__ void __launch_bounds__(NT_LIF_TILE, NT_LIF_RESIDENT_TILES)
    deliver(const __grid_constant__ nt_lif_arguments a, nt_gate) {
    __shared__ nt_lif_inbox inbox;
    const nt_lif_in_edges edges = nt_lif_find_in_edges(a);
    nt_await_earlier();
    const nt_lif_delivery delivery = nt_lif_begin_delivery(a, edges);
    nt_lif_commit_spike(a, delivery, *a.state.tick - 1);
    nt_lif_deliver_tile(a, inbox, edges, delivery);
}

nt_launch launch_tiles(void (*function)(nt_lif_arguments, nt_gate), const void *arguments) {
    return nt_launch_early(function, static_cast<const nt_lif_arguments *>(arguments)->tiles,
                           NT_LIF_TILE);
}

} // namespace

nt_launch nt_lif_sweep_cuda(const void *arguments, const nt_target *) {
    nt_launch launch = launch_tiles(sweep<false>, arguments);
    launch.gated = true;
    launch.merges_after = &nt_lif_deliver_kernel;
    launch.merged_function = reinterpret_cast<const void *>(sweep<true>);
    return launch;
}

nt_launch nt_lif_deliver_cuda(const void *arguments, const nt_target *) {
    return launch_tiles(deliver, arguments);
}
