/* Rates on a GPU, in a kernel whose blocks each own a tile. */
#ifndef NT_KERNELS_LIF_RATES_CUH
#define NT_KERNELS_LIF_RATES_CUH

#include "kernels/lif/rates.h"
#include "kernels/support/block.cuh"

/* What a warp needs to count one group. Each warp has one, in shared memory. */
struct nt_lif_tally_job {
    uint32_t members[NT_LIF_TILE_WORDS];
    uint32_t group;
    nt_lif_rate_group info;
};

/* A warp's next one, and the end of its tile's. */
struct nt_lif_tallies {
    uint32_t next, end;
};

/* They go first to the warps at the end but for two, since the others have other work. */
static inline __device__ nt_lif_tallies nt_lif_find_tallies(const nt_lif_rates &r) {
    constexpr unsigned WARPS = NT_LIF_TILE / NT_WARP;
    return {r.tally_start[blockIdx.x] + (2 * WARPS - 3 - threadIdx.x / NT_WARP) % WARPS,
            r.tally_start[blockIdx.x + 1]};
}

/* It reads only tables, so the first can be fetched before the kernel waits. */
static inline __device__ void nt_lif_fetch_tally(const nt_lif_rates &r, nt_lif_tallies tallies,
                                                 nt_lif_tally_job *jobs) {
    if (tallies.next >= tallies.end)
        return;
    nt_lif_tally_job &job = jobs[threadIdx.x / NT_WARP];
    const nt_lif_tally &tally = r.tallies[tallies.next];
    const uint32_t group = tally.group;
    const uint32_t members = tally.members[nt_lane() % NT_LIF_TILE_WORDS];
    const nt_lif_rate_group info = r.group[group];
    if (nt_lane() < NT_LIF_TILE_WORDS)
        job.members[nt_lane()] = members;
    if (nt_lane() == 0) {
        job.group = group;
        job.info = info;
    }
}

/* A group's counter holds its spikes, and above them how many of its tiles have reported. The
 * tile that completes it works out the rate. */
static inline __device__ void nt_lif_count_group(const nt_lif_rates &r,
                                                 const nt_lif_smoothing &smoothing,
                                                 nt_lif_spikes spikes,
                                                 const nt_lif_tally_job &job) {
    constexpr uint64_t ONE_TILE = 1ULL << 40;
    const uint32_t count = nt_warp_sum(
        nt_lane() < NT_LIF_TILE_WORDS ? nt_lif_count(&r, spikes, nt_lane(), job.members[nt_lane()])
                                      : 0);
    if (nt_lane() != 0)
        return;
    auto *counter = reinterpret_cast<unsigned long long *>(&r.counts[job.group]);
    double rate = r.means[job.group];
    const uint64_t sum = atomicAdd(counter, ONE_TILE + count) + ONE_TILE + count;
    if (sum / ONE_TILE != job.info.tallies)
        return;
    rate = nt_lif_next_rate(&smoothing, rate, sum % ONE_TILE, job.info.size);
    r.groups_out[job.group] = float(rate);
    r.pending[job.group] = rate;
    *counter = 0;
}

/* Every thread calls this, with the tile's spikes, and with the first tally fetched. */
static inline __device__ void nt_lif_rate_tile(const nt_lif_rates &r,
                                               const nt_lif_smoothing &smoothing,
                                               nt_lif_spikes spikes, nt_lif_tallies tallies,
                                               nt_lif_tally_job *jobs) {
    while (tallies.next < tallies.end) {
        __syncwarp();
        nt_lif_count_group(r, smoothing, spikes, jobs[threadIdx.x / NT_WARP]);
        __syncwarp();
        tallies.next += NT_LIF_TILE / NT_WARP;
        nt_lif_fetch_tally(r, tallies, jobs);
    }
    if (!r.watches)
        return;
    const uint32_t end = r.watch_start[blockIdx.x + 1];
    for (uint32_t k = r.watch_start[blockIdx.x] + NT_LIF_TILE - 1 - threadIdx.x; k < end;
         k += NT_LIF_TILE)
        nt_lif_rate_neuron(&r, &smoothing, spikes, r.watch[k].neuron % NT_LIF_TILE,
                           r.watch[k].channel);
}

#endif
