/* What the CPU builds of lif_exp share, and the scratch of the vector ones.
 *
 * Most neurons are never reached. So each gets a slot only when something first happens to it, and
 * the slots lie side by side in that order, which also keeps the targets of one source together.
 * Vectors step a slot as if it were free and stayed below the threshold. Where that is not so, the
 * scalar rule does it again.
 *
 * A neuron has the same slot in each trial, so that trials share their edges. What is kept for each
 * slot is kept for one trial after another. */
#ifndef NT_KERNELS_LIF_EXP_CPU_H
#define NT_KERNELS_LIF_EXP_CPU_H

#include "kernels/lif_exp/rules.h"

/* Slots wake and rest in batches. */
#define NT_LIF_EXP_BATCH 32

/* So many are prefetched, also past the last. */
#define NT_LIF_EXP_BATCHES_AHEAD 2

typedef struct nt_lif_exp_batch {
    uint32_t awake;   /* 0 if it has no mail and all its slots are at rest */
    uint32_t special; /* a bit for each slot that is kicked, or may be frozen */
} nt_lif_exp_batch;

typedef struct nt_lif_exp_spike {
    uint32_t neuron;
    uint32_t steps; /* and whether it is silenced */
} nt_lif_exp_spike;

struct nt_lif_exp_cpu {
    uint32_t slots;
    uint32_t trial_slots; /* from one trial's first slot to the next's */
    uint32_t spike_count;
    uint32_t *slot_of;    /* for each neuron: one more than its slot, or 0 */
    uint32_t *translated; /* a bit for each neuron whose edges now have slots as their targets */
    uint32_t *neuron_of;  /* for each slot */
    double *v;            /* these four for each slot of each trial */
    double *g;
    int64_t *last_spike;
    uint32_t *influences;
    nt_lif_exp_batch *batches;
    int32_t *inboxes; /* [steps, stride] */
    size_t stride;
    nt_lif_exp_spike *spikes; /* this tick's */
    uint32_t *list;           /* room for an index of each neuron */
};

/* The spikes that were sent a delay before the tick have landed in it. */
static inline void nt_lif_exp_clear_rows(const nt_lif_exp_arguments *a, uint64_t step) {
    for (uint32_t k = 0; k < a->steps; ++k)
        memset(nt_lif_exp_row(a, step + k), 0,
               (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof(uint32_t));
}

static inline void nt_lif_exp_send(const nt_lif_exp_arguments *a, uint64_t step, uint32_t neuron,
                                   uint32_t steps) {
    for (; steps; steps &= steps - 1)
        nt_lif_exp_row(a, step + nt_lowest_bit(steps))[neuron / 32] |= 1U << neuron % 32;
}

/* From the bits in `spikes_out`, and `steps_of`. */
static inline void nt_lif_exp_publish(const nt_lif_exp_arguments *a) {
    for (size_t tile = 0; tile < a->tiles; ++tile) {
        const uint32_t *bits = a->spikes_out + tile * NT_LIF_TILE_WORDS;
        const uint32_t *steps = a->steps_of + tile * NT_LIF_TILE;
        uint32_t filled = 0;
        for (unsigned word = 0; word < NT_LIF_TILE_WORDS; ++word)
            filled |= (uint32_t)(bits[word] != 0) << word;
        for (size_t rank = 0; filled; filled &= filled - 1) {
            const uint32_t word = nt_lowest_bit(filled);
            for (uint32_t left = bits[word]; left; left &= left - 1)
                a->steps_out[nt_steps_index(a->tiles, tile, rank++)] =
                    steps[32 * word + nt_lowest_bit(left)];
        }
    }
    nt_lif_rate_all(&a->rates, &a->constants->smoothing,
                    (nt_lif_spikes){a->spikes_out, a->steps_of}, a->tiles);
}

/* Returns the neuron's slot, old or new. */
static inline uint32_t nt_lif_exp_enlist(const nt_lif_exp_arguments *a, uint32_t neuron) {
    nt_lif_exp_cpu *cpu = a->cpu;
    if (!cpu->slot_of[neuron]) {
        cpu->neuron_of[cpu->slots] = neuron;
        for (size_t trial = 0; trial < a->trials; ++trial)
            cpu->last_spike[trial * cpu->trial_slots + cpu->slots] = NT_LIF_NEVER;
        cpu->slot_of[neuron] = ++cpu->slots;
    }
    return cpu->slot_of[neuron] - 1;
}

static inline void nt_lif_exp_single_out(const nt_lif_exp_cpu *cpu, uint32_t slot) {
    cpu->batches[slot / NT_LIF_EXP_BATCH].special |= 1U << slot % NT_LIF_EXP_BATCH;
}

#endif
