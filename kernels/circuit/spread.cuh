/* Warps add the weights of spikes into a ring. Several share each spike, since a row's first read
 * misses every cache, and all should miss at once. */
#ifndef NT_KERNELS_CIRCUIT_SPREAD_CUH
#define NT_KERNELS_CIRCUIT_SPREAD_CUH

#include "kernels/circuit/circuit.h"
#include "kernels/support/block.cuh"

/* Which input is delivered, and where. Its steps count from the tick's first. */
struct nt_landing {
    uint32_t first; /* what lands in these steps */
    uint32_t end;
    int32_t *rings;
    uint32_t slots; /* in each trial's */
    uint32_t tick_slot;
};

/* The synapses of one row that can land there, if they are sent at steps from `first` to `last`. */
static inline __device__ uint2 nt_landing_part(const nt_circuit_shape &s,
                                               const nt_synapse_table &table, uint32_t row,
                                               const nt_landing &landing, uint32_t first,
                                               uint32_t last) {
    const auto part_of = [&](uint32_t lag) {
        return min(lag >> nt_highest_bit(s.grain), s.parts - 1);
    };
    const uint32_t low = part_of(landing.first > last ? landing.first - last : 0);
    const uint32_t high = part_of(landing.end - 1 - first);
    return {*nt_circuit_bound(&s, &table, low, row), *nt_circuit_bound(&s, &table, high + 1, row)};
}

/* Bit k of the volley's steps is k steps after `first_step`. */
static inline __device__ void nt_spread_table(const nt_circuit_shape &s, const nt_synapse *synapses,
                                              nt_circuit_volley volley, uint32_t first_step,
                                              const nt_landing &landing, int32_t *ring,
                                              nt_team team) {
    constexpr unsigned AT_ONCE = 4;
    const uint32_t slot_words = nt_circuit_slot_words(&s);
    const auto *row = reinterpret_cast<const uint2 *>(synapses + volley.first);
    const uint32_t length = volley.end - volley.first;
    for (uint32_t at = team.thread; at < length; at += AT_ONCE * team.threads) {
        uint2 own[AT_ONCE];
#pragma unroll
        for (unsigned k = 0; k < AT_ONCE; ++k)
            own[k] = at + k * team.threads < length ? __ldcs(row + at + size_t(k) * team.threads)
                                                    : uint2{};
        for (uint32_t left = volley.steps; left; left &= left - 1) {
            const uint32_t step = first_step + nt_lowest_bit(left);
            const uint32_t slot_start = (landing.tick_slot + step) % landing.slots * slot_words;
            const uint32_t nearest = min(max(landing.first, step) - step, s.slots) * slot_words;
            const uint32_t furthest = min(landing.end - step, s.slots) * slot_words;
#pragma unroll
            for (const uint2 synapse : own) {
                if (synapse.y && synapse.x >= nearest && synapse.x < furthest)
                    atomicAdd(
                        ring + nt_circuit_wrap(slot_start, synapse.x, landing.slots * slot_words),
                        int(synapse.y));
            }
        }
    }
}

/* The volley has its part of the first table already. */
static inline __device__ void nt_spread(const nt_circuit_arguments &a, nt_circuit_volley volley,
                                        uint32_t first_step, const nt_landing &landing,
                                        nt_team team) {
    const nt_circuit_shape &s = a.shape;
    const nt_sender sender = nt_circuit_sender_at(&s, volley.sender);
    int32_t *ring =
        landing.rings + size_t(sender.trial) * landing.slots * nt_circuit_slot_words(&s);
    for (uint32_t t = 0; t < a.table_count; ++t) {
        const nt_synapse_table &table = a.tables[t];
        if (t) {
            const uint2 part = nt_landing_part(s, table, sender.row, landing,
                                               first_step + nt_lowest_bit(volley.steps),
                                               first_step + nt_highest_bit(volley.steps));
            volley.first = part.x;
            volley.end = part.y;
        }
        nt_spread_table(s, table.synapses + size_t(sender.trial) * table.trial_stride, volley,
                        first_step, landing, ring, team);
    }
}

/* A sender's spikes at those steps, with the part of the first table that they need. */
static inline __device__ nt_circuit_volley nt_volley_of(const nt_circuit_arguments &a,
                                                        uint32_t sender, uint32_t steps,
                                                        uint32_t first_step,
                                                        const nt_landing &landing) {
    const uint2 part =
        nt_landing_part(a.shape, a.tables[0], nt_circuit_sender_at(&a.shape, sender).row, landing,
                        first_step + nt_lowest_bit(steps), first_step + nt_highest_bit(steps));
    return {sender, steps, part.x, part.y};
}

/* Each volley of a list has `1 << share_bits` items, each of which is one warp's share of it. */
static inline __device__ nt_team nt_share_of(uint64_t item, uint32_t share_bits) {
    return {uint32_t(item & ((1U << share_bits) - 1)) * NT_WARP + nt_lane(), NT_WARP << share_bits};
}

#endif
