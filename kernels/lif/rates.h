/* Running firing rates, of groups and of single neurons. Act leaves them pending. */
#ifndef NT_KERNELS_LIF_RATES_H
#define NT_KERNELS_LIF_RATES_H

#include "kernels/lif/network.h"
#include "kernels/support/arena.h"

typedef struct nt_lif_smoothing {
    double alpha;
    double ticks_per_second;
} nt_lif_smoothing;

/* The members that one group has in one tile. */
typedef struct nt_lif_tally {
    uint32_t group;
    uint32_t tile;
    uint32_t members[NT_LIF_TILE_WORDS];
} nt_lif_tally;

typedef struct nt_lif_rate_group {
    uint32_t size;
    uint32_t tallies;
} nt_lif_rate_group;

/* A watched neuron: one with a rate of its own. */
typedef struct nt_lif_watch {
    uint32_t neuron;
    uint32_t channel;
} nt_lif_watch;

typedef struct nt_lif_rates {
    uint32_t groups;
    uint32_t watches;
    bool counted; /* the `steps` of its spikes are counts, since a tick has too many for a word */
    const nt_lif_tally *tallies; /* by tile */
    const uint32_t *tally_start; /* [tiles + 1] */
    const nt_lif_rate_group *group;
    const nt_lif_watch *watch;   /* by tile */
    const uint32_t *watch_start; /* [tiles + 1] */
    double *means;               /* the groups, then the watched neurons */
    double *pending;
    uint64_t *counts; /* [groups], and 0 between ticks */
    float *groups_out;
    float *neurons_out;
} nt_lif_rates;

/* The spikes of a tick, in the whole network or in one tile. */
typedef struct nt_lif_spikes {
    const uint32_t *bits;
    const uint32_t *steps; /* for each that fired, a bit for each time that it did; NULL for once */
} nt_lif_spikes;

/* Counts the spikes of `members`, a mask of the 32 neurons of one word. */
NT_SHARED uint32_t nt_lif_count(const nt_lif_rates *r, nt_lif_spikes spikes, size_t word,
                                uint32_t members) {
    uint32_t left = spikes.bits[word] & members;
    uint32_t count = spikes.steps ? 0 : nt_count_bits(left);
    for (; spikes.steps && left; left &= left - 1) {
        const uint32_t steps = spikes.steps[32 * word + nt_lowest_bit(left)];
        count += r->counted ? steps : nt_count_bits(steps);
    }
    return count;
}

NT_SHARED double nt_lif_next_rate(const nt_lif_smoothing *s, double rate, uint64_t count,
                                  uint32_t size) {
    return rate + ((double)count * s->ticks_per_second / size - rate) * s->alpha;
}

/* `neuron` is the watched neuron's place among `spikes`. */
NT_SHARED void nt_lif_rate_neuron(const nt_lif_rates *r, const nt_lif_smoothing *s,
                                  nt_lif_spikes spikes, uint32_t neuron, uint32_t channel) {
    const size_t index = (size_t)r->groups + channel;
    const uint32_t count = nt_lif_count(r, spikes, neuron / 32, 1U << neuron % 32);
    const double rate = nt_lif_next_rate(s, r->means[index], count, 1);
    r->pending[index] = rate;
    r->neurons_out[channel] = (float)rate;
}

/* The end of a CPU's act, once `counts` has each group's spikes. */
static inline void nt_lif_rate_counted(const nt_lif_rates *r, const nt_lif_smoothing *s,
                                       nt_lif_spikes spikes) {
    for (uint32_t group = 0; group < r->groups; ++group) {
        r->pending[group] =
            nt_lif_next_rate(s, r->means[group], r->counts[group], r->group[group].size);
        r->groups_out[group] = (float)r->pending[group];
        r->counts[group] = 0;
    }
    for (uint32_t i = 0; i < r->watches; ++i)
        nt_lif_rate_neuron(r, s, spikes, r->watch[i].neuron, r->watch[i].channel);
}

/* A CPU's act. It is inline so that each instruction set counts bits in its own way. */
static inline void nt_lif_rate_all(const nt_lif_rates *r, const nt_lif_smoothing *s,
                                   nt_lif_spikes spikes, uint32_t tiles) {
    for (const nt_lif_tally *tally = r->tallies; tally < r->tallies + r->tally_start[tiles];
         ++tally) {
        uint32_t count = 0;
        for (unsigned word = 0; word < NT_LIF_TILE_WORDS; ++word)
            count += nt_lif_count(r, spikes, (size_t)tally->tile * NT_LIF_TILE_WORDS + word,
                                  tally->members[word]);
        r->counts[tally->group] += count;
    }
    nt_lif_rate_counted(r, s, spikes);
}

/* Commits the pending rates from `first` on, `stride` apart. */
NT_SHARED void nt_lif_commit_rates(const nt_lif_rates *r, size_t first, size_t stride) {
    for (size_t i = first; i < (size_t)r->groups + r->watches; i += stride)
        r->means[i] = r->pending[i];
}

/* The groups and neurons that have rates, in host memory. */
typedef struct nt_lif_rated {
    uint32_t tiles;
    const nt_lif_members *groups;
    const uint32_t *watched;
} nt_lif_rated;

/* Binds the tables and scratch. False when out of memory. */
bool nt_lif_lay_out_rates(nt_lif_rates *rates, const nt_lif_rated *rated, nt_arena *arena);

#endif
