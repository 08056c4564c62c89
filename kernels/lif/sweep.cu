/* The LIF kernels in which a block owns a tile of neurons: sweep, deliver, and both in one. */
#include "kernels/lif/deliver.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned WARPS = NT_LIF_TILE / NT_WARP;

/* Three to a multiprocessor keeps a fly brain's 272 tiles resident on 132 of them. */
constexpr unsigned RESIDENT_BLOCKS = 3;

/* The last warps fetch the injections, since delivery keeps the first ones busiest. Neighbours
 * fetch neighbouring elements, which keeps reads of host memory few. */
__device__ uint32_t fetch_lane() {
    return NT_LIF_TILE - 1 - threadIdx.x;
}

__device__ double fetch_injection(const nt_lif_arguments &a, uint32_t chunk, uint32_t end) {
    uint32_t index = chunk + fetch_lane();
    return index < end ? nt_lif_injected(&a, a.tables.injections[index]) : 0;
}

/* A group's counter holds its spikes, and above them how many of its tiles have reported. The
 * tile that completes it works out the rate. */
__device__ void count_groups(const nt_lif_arguments &a, const uint32_t *spikes, uint32_t first,
                             uint32_t end) {
    for (uint32_t index = first + threadIdx.x / NT_WARP; index < end; index += WARPS) {
        const nt_lif_tally &tally = a.tables.tallies[index];
        uint32_t group = tally.group;
        uint32_t members = nt_lane() < NT_LIF_TILE_WORDS ? tally.members[nt_lane()] : 0;
        uint32_t count = nt_warp_sum(__popc(members & spikes[nt_lane() % NT_LIF_TILE_WORDS]));
        if (nt_lane() != 0)
            continue;
        nt_lif_rate_group info = a.tables.groups[group];
        auto *counter = reinterpret_cast<unsigned long long *>(&a.group_counts[group]);
        uint64_t report = 1ULL << 32 | count;
        uint64_t sum = atomicAdd(counter, report) + report;
        if (sum >> 32 == info.tallies) {
            a.group_rates_out[group] = nt_lif_rate(&a, group, uint32_t(sum), info.size);
            *counter = 0;
        }
    }
}

__device__ void rate_neurons(const nt_lif_arguments &a, const uint32_t *spikes) {
    if (!a.watches)
        return;
    uint32_t end = a.tables.watch_start[blockIdx.x + 1];
    for (uint32_t k = a.tables.watch_start[blockIdx.x] + fetch_lane(); k < end; k += NT_LIF_TILE) {
        nt_lif_watch watch = a.tables.watches[k];
        bool fired = nt_lif_fired(spikes, watch.neuron % NT_LIF_TILE);
        a.neuron_rates_out[watch.channel] = nt_lif_rate(&a, a.groups + watch.channel, fired, 1);
    }
}

/* With DELIVER, it first finishes the tick before. */
template <bool DELIVER>
__global__ void __launch_bounds__(NT_LIF_TILE, RESIDENT_BLOCKS)
    sweep(const __grid_constant__ nt_lif_arguments a, nt_gate gate) {
    __shared__ double injected[NT_LIF_TILE];
    __shared__ uint32_t spikes[NT_LIF_TILE_WORDS];
    const uint32_t first = blockIdx.x * NT_LIF_TILE;
    const uint32_t i = first + threadIdx.x;
    const bool real = i < a.neurons;
    const uint32_t safe = real ? i : first;

    const uint32_t tile_begin = a.tables.injection_start[first];
    const uint32_t tile_end = a.tables.injection_start[min(first + NT_LIF_TILE, a.neurons)];
    const uint32_t begin = a.tables.injection_start[safe];
    const uint32_t end = a.tables.injection_start[safe + 1];
    const uint32_t tally_begin = a.tables.tally_start[blockIdx.x];
    const uint32_t tally_end = a.tables.tally_start[blockIdx.x + 1];
    const uint32_t kicks = a.gpu.kick_counts[safe];
    const float baseline = a.tables.baseline[safe];
    const int64_t tick = *a.state.tick;
    int64_t last_spike = a.state.last_spike[safe];
    float v = DELIVER || !real ? 0 : a.state.v[i];
    injected[fetch_lane()] = fetch_injection(a, tile_begin, tile_end);
    if constexpr (DELIVER) {
        __shared__ nt_lif_inbox inbox;
        v = nt_lif_deliver_tile(a, inbox, tick - 1, last_spike);
    }

    for (uint32_t kick = 0; kick < kicks; ++kick)
        v = nt_lif_add(v, a.constants->noise_amount);
    for (uint32_t chunk = tile_begin; chunk < tile_end; chunk += NT_LIF_TILE) {
        if (chunk != tile_begin) {
            __syncthreads();
            injected[fetch_lane()] = fetch_injection(a, chunk, tile_end);
        }
        __syncthreads();
        for (uint32_t k = max(begin, chunk); k < min(end, chunk + NT_LIF_TILE); ++k)
            v = nt_lif_add(v, injected[k - chunk]);
    }
    bool fires =
        nt_lif_update(a.constants, &v, baseline, nt_lif_refractory(a.constants, last_spike, tick));
    if (real)
        a.gpu.pending_v[i] = v;
    if (i == 0)
        *a.gpu.pending_tick = tick;

    uint32_t word = __ballot_sync(NT_ALL_LANES, real && fires);
    if (nt_lane() == 0)
        spikes[threadIdx.x / NT_WARP] = word;
    __syncthreads();
    /* One write a tile: a write a warp would crowd the bus to the host. */
    if (fetch_lane() < NT_LIF_TILE_WORDS) {
        uint32_t index = blockIdx.x * NT_LIF_TILE_WORDS + fetch_lane();
        a.spikes[index] = a.spikes_out[index] = spikes[fetch_lane()];
    }
    count_groups(a, spikes, tally_begin, tally_end);
    rate_neurons(a, spikes);
    nt_gate_leave(gate);
}

__global__ void __launch_bounds__(NT_LIF_TILE, RESIDENT_BLOCKS)
    deliver(const __grid_constant__ nt_lif_arguments a, nt_gate) {
    __shared__ nt_lif_inbox inbox;
    int64_t last_spike = 0;
    nt_lif_deliver_tile(a, inbox, *a.state.tick - 1, last_spike);
}

nt_launch launch_tiles(void (*function)(nt_lif_arguments, nt_gate), const void *arguments) {
    nt_launch launch = {};
    launch.function = reinterpret_cast<const void *>(function);
    launch.blocks = static_cast<const nt_lif_arguments *>(arguments)->tiles;
    launch.threads = NT_LIF_TILE;
    return launch;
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
