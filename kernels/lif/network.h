/* What every kind of spiking network shares: tiles of neurons, edges, and bits for spikes. */
#ifndef NT_KERNELS_LIF_NETWORK_H
#define NT_KERNELS_LIF_NETWORK_H

#include <float.h>
#include <math.h>

#include "kernels/support/kernel.h"
#include "kernels/support/random.h"

/* Neurons are grouped in tiles: a CUDA block's share, and the unit that CPU threads split. */
#define NT_LIF_TILE 512
#define NT_LIF_TILE_WORDS (NT_LIF_TILE / 32)

/* Three tiles to a multiprocessor keeps a fly brain's 272 resident on 132. Turing fits two. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define NT_LIF_RESIDENT_TILES 2
#else
#define NT_LIF_RESIDENT_TILES 3
#endif

/* The `last_spike` of a neuron that has not fired. */
#define NT_LIF_NEVER (INT64_MIN / 2)

/* The edges by source, as they were loaded. */
typedef struct nt_lif_rows {
    const uint32_t *start; /* [neurons + 1] */
    const uint32_t *targets;
    const float *weights;
} nt_lif_rows;

/* Distinct neurons, in any order. */
typedef struct nt_lif_members {
    const uint32_t *neurons;
    uint32_t count;
} nt_lif_members;

/* A source's value as a network takes it. A node that has overflowed gives no input. */
NT_SHARED float nt_lif_input(float value) {
    return fabsf(value) <= FLT_MAX ? value : 0;
}

/* A batch's trials are numbered from `first + *past` on, and their noise follows from that. */
typedef struct nt_lif_trials {
    int64_t first;
    const int64_t *past;
} nt_lif_trials;

/* What the key of some random numbers is xored with, in one stream. It is 0 in trial 0. */
NT_SHARED uint64_t nt_lif_trial_salt(nt_lif_trials trials, uint32_t stream) {
    return nt_mix((uint64_t)(trials.first + *trials.past) + stream);
}

NT_SHARED bool nt_lif_fired(const uint32_t *spikes, uint32_t neuron) {
    return spikes[neuron / 32] >> (neuron % 32) & 1;
}

#endif
