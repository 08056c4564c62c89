/* The small serial stages of a LIF tick, shared by the scalar twin and the vector builds. */
#ifndef NT_KERNELS_LIF_HOST_H
#define NT_KERNELS_LIF_HOST_H

#include "kernels/lif/rules.h"

static inline void nt_lif_inject(const nt_lif_arguments *a, uint32_t first, uint32_t end) {
    const nt_lif_tables *t = &a->tables;
    for (uint32_t i = t->injection_start[first]; i < t->injection_start[end]; ++i) {
        float *v = &a->state.v[t->injections[i].neuron];
        *v = nt_lif_add(*v, nt_lif_injected(a, t->injections[i]));
    }
}

/* Writes the spikes and rates to their ports. */
static inline void nt_lif_publish(const nt_lif_arguments *a) {
    const nt_lif_tables *t = &a->tables;
    memcpy(a->spikes_out, a->spikes, (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof *a->spikes);
    for (uint32_t i = 0; i < t->tally_start[a->tiles]; ++i) {
        const nt_lif_tally *tally = &t->tallies[i];
        const uint32_t *spikes = a->spikes + (size_t)tally->tile * NT_LIF_TILE_WORDS;
        int count = 0;
        for (unsigned word = 0; word < NT_LIF_TILE_WORDS; ++word)
            count += __builtin_popcount(spikes[word] & tally->members[word]);
        a->group_counts[tally->group] += (uint64_t)count;
    }
    for (uint32_t group = 0; group < a->groups; ++group) {
        a->group_rates_out[group] =
            nt_lif_rate(a, group, (uint32_t)a->group_counts[group], t->groups[group].size);
        a->group_counts[group] = 0;
    }
    for (uint32_t i = 0; i < a->watches; ++i) {
        nt_lif_watch watch = t->watches[i];
        a->neuron_rates_out[watch.channel] =
            nt_lif_rate(a, a->groups + watch.channel, nt_lif_fired(a->spikes, watch.neuron), 1);
    }
}

/* Returns whether there was a reward. */
static inline bool nt_lif_reinforce_all(const nt_lif_arguments *a) {
    float reward = nt_lif_reward(a);
    if (reward == 0)
        return false;
    double squashed = nt_exact_tanh(reward);

    for (uint32_t slot = 0; slot < a->slots; ++slot)
        nt_lif_reinforce(a, slot, *a->state.tick, squashed);
    return true;
}

static inline void nt_lif_draw(const nt_lif_arguments *a) {
    uint32_t x = *a->state.random;
    for (uint32_t kick = 0; kick < a->kicks; ++kick)
        a->draws[kick] = x = nt_xorshift(x);
}

/* Makes the pending results state, and draws the next tick's noise. */
static inline void nt_lif_commit(const nt_lif_arguments *a) {
    for (uint32_t stimulus = 0; stimulus < a->stimuli; ++stimulus)
        nt_lif_commit_stimulus(a, stimulus);
    memcpy(a->state.rates, a->pending_rates, ((size_t)a->groups + a->watches) * sizeof(double));
    if (a->kicks)
        *a->state.random = a->draws[a->kicks - 1];
    nt_lif_draw(a);
    ++*a->state.tick;
}

#endif
