/* Warps add the weights of spikes into a ring. Each spike gets as many warps as there are to spare,
 * since a row's first read is a miss of every cache, and all should miss at once. */
#ifndef NT_KERNELS_CIRCUIT_SPREAD_CUH
#define NT_KERNELS_CIRCUIT_SPREAD_CUH

#include "kernels/circuit/circuit.h"
#include "kernels/support/block.cuh"

/* One sender's spikes, and the synapses of one table that may have to carry them. */
struct nt_volley {
    nt_sender sender;
    uint32_t first_step; /* of its tick; bit k of `steps` is k steps after it */
    uint32_t steps;
    uint32_t first;
    uint32_t end;
};

/* Calls `spread(spike, team)` for each of `count` spikes that the warp has a share in. */
template <class Spread>
static inline __device__ void nt_share_spikes(uint32_t count, nt_team all, Spread spread) {
    const uint32_t shares = max(all.warps() / max(count, 1U), 1U);
    for (uint32_t item = all.warp(); item < count * shares; item += all.warps())
        spread(item / shares, nt_team{item % shares * NT_WARP + nt_lane(), shares * NT_WARP});
}

/* Delivers what lands within the tick if `EARLY`, and otherwise the rest. `tick_slot` is that of
 * the tick's first step. */
template <bool EARLY>
static inline __device__ void nt_spread(const nt_circuit_shape &s, const nt_synapse_table &table,
                                        const nt_volley &volley, nt_team team, int32_t *rings,
                                        uint32_t tick_slot) {
    constexpr unsigned AT_ONCE = 4;
    const uint32_t words = nt_circuit_ring_words(&s);
    int32_t *ring = rings + size_t(volley.sender.trial) * words;
    const auto *row = reinterpret_cast<const uint2 *>(
        table.synapses + size_t(volley.sender.trial) * table.trial_stride + volley.first);
    const uint32_t length = volley.end - volley.first;
    for (uint32_t at = team.thread; at < length; at += AT_ONCE * team.threads) {
        uint2 synapses[AT_ONCE];
#pragma unroll
        for (unsigned k = 0; k < AT_ONCE; ++k) {
            const uint32_t own = at + k * team.threads;
            synapses[k] = own < length ? __ldcs(row + own) : uint2{0, 0};
        }
        for (uint32_t left = volley.steps; left; left &= left - 1) {
            const uint32_t step = volley.first_step + nt_lowest_bit(left);
            const uint32_t slot_start = (tick_slot + step) % s.slots * nt_circuit_slot_words(&s);
            const uint32_t tick_end = min(s.steps - step, s.slots) * nt_circuit_slot_words(&s);
#pragma unroll
            for (const uint2 synapse : synapses) {
                if (synapse.y && (synapse.x < tick_end) == EARLY)
                    atomicAdd(ring + nt_circuit_wrap(slot_start, synapse.x, words), int(synapse.y));
            }
        }
    }
}

#endif
