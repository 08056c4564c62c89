/* The small serial stages of a LIF tick, shared by the scalar twin and the vector builds. */
#ifndef NT_KERNELS_LIF_HOST_H
#define NT_KERNELS_LIF_HOST_H

#include "kernels/lif/rules.h"

static inline void nt_lif_inject(const nt_lif_arguments *a, uint32_t first, uint32_t end) {
    const nt_lif_tables *t = &a->tables;
    const float drive_limit = a->constants->drive_limit;
    for (uint32_t i = t->injection_start[first]; i < t->injection_start[end]; ++i) {
        float *v = &a->state.v[t->injections[i].neuron];
        *v = nt_lif_add(*v, nt_lif_injected(a, t->injections[i], drive_limit));
    }
}

/* Writes the spikes and rates to their ports. */
static inline void nt_lif_publish(const nt_lif_arguments *a) {
    memcpy(a->spikes_out, a->spikes, (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof *a->spikes);
    nt_lif_rate_all(&a->rates, &a->constants->smoothing, (nt_lif_spikes){a->spikes, NULL},
                    a->tiles);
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
    nt_lif_commit_rates(&a->rates, 0, 1);
    if (a->kicks)
        *a->state.random = a->draws[a->kicks - 1];
    nt_lif_draw(a);
    nt_lif_end_tick(a, *a->state.tick);
}

#endif
