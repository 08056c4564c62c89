/* The ports of lif_exp's vector builds. The work is by spike, since most neurons are silent. */
#include "kernels/lif_exp/cpu.h"
#include "kernels/support/vector.h"

/* How many lower neurons of the neuron's tile have fired. */
static size_t rank_of(const uint32_t *bits, uint32_t neuron) {
    const uint32_t *tile = bits + (size_t)(neuron / NT_LIF_TILE) * NT_LIF_TILE_WORDS;
    const uint32_t own = neuron % NT_LIF_TILE / 64;
    uint64_t pairs[NT_LIF_TILE / 64];
    memcpy(pairs, tile, sizeof pairs);
    size_t rank = (size_t)__builtin_popcountll(pairs[own] & ((UINT64_C(1) << neuron % 64) - 1));
    for (uint32_t i = 0; i + 1 < NT_COUNT(pairs); ++i)
        rank += (size_t)__builtin_popcountll(pairs[i] & -(uint64_t)(i < own));
    return rank;
}

/* Writes a spike's steps, and counts it for its groups. */
static void publish_spike(const nt_lif_exp_arguments *a, uint32_t neuron, uint32_t steps) {
    const nt_lif_rates *r = &a->rates;
    const size_t tile = neuron / NT_LIF_TILE;
    a->steps_out[nt_steps_index(a->tiles, tile, rank_of(a->spikes_out, neuron))] = steps;
    if (r->watches)
        a->steps_of[neuron] = steps;
    const nt_lif_tally *end = r->tallies + r->tally_start[tile + 1];
    for (const nt_lif_tally *tally = r->tallies + r->tally_start[tile]; tally < end; ++tally)
        r->counts[tally->group] +=
            (uint64_t)nt_lif_fired(tally->members, neuron % NT_LIF_TILE) * nt_count_bits(steps);
}

void NT_SIMD_NAME(nt_lif_exp_publish)(const nt_lif_exp_arguments *a) {
    const nt_lif_exp_part *parts = a->cpu->parts;
    const nt_lif_exp_part *parts_end = parts + a->cpu->part_count;
    memset(a->spikes_out, 0, (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof *a->spikes_out);
    for (const nt_lif_exp_part *part = parts; part < parts_end; ++part) {
        for (const nt_lif_exp_spike *spike = part->spikes, *end = spike + part->spike_count;
             spike < end; ++spike)
            a->spikes_out[spike->neuron / 32] |= 1U << spike->neuron % 32;
    }
    for (const nt_lif_exp_part *part = parts; part < parts_end; ++part) {
        for (uint32_t i = 0; i < part->spike_count; ++i)
            publish_spike(a, part->spikes[i].neuron, part->spikes[i].steps & NT_LIF_EXP_STEP_BITS);
    }
    nt_lif_rate_counted(&a->rates, &a->constants->smoothing,
                        (nt_lif_spikes){a->spikes_out, a->steps_of});
}
