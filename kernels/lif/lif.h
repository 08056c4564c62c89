/* Leaky integrate-and-fire networks. docs/spiking.md defines the arithmetic, which gives the same
 * bits on every back end. A tick is three kernels:
 *
 *   sweep    (act)     noise, drive, stimulation, leak, threshold and rates
 *   spread   (settle)  plasticity, the next noise, and on the GPU marks the spikes' edges
 *   deliver  (settle)  adds each target's inputs in source order
 *
 * On the GPU, sweep changes no state, so it is safe to run twice. A fourth kernel, refresh,
 * derives the working tables from the state after that was written from outside. */
#ifndef NT_KERNELS_LIF_LIF_H
#define NT_KERNELS_LIF_LIF_H

#include "kernels/lif/rates.h"
#include "kernels/lif/stdp.h"

NT_BEGIN_C

typedef struct nt_lif_constants {
    double decay; /* holds an f32 value */
    double threshold;
    double floor;
    double synapse_scale;
    double noise_amount;
    nt_lif_smoothing smoothing;
    int64_t refractory_ticks;
    float drive_limit; /* a drive saturates at this size */
} nt_lif_constants;

typedef struct nt_lif_stimulus {
    double amount;
    int64_t cap_ticks;
} nt_lif_stimulus;

/* Each tick, `neuron` gets element `element` of a drive, or a stimulus. */
typedef struct nt_lif_injection {
    uint32_t neuron;
    uint32_t source;
    uint32_t element;
} nt_lif_injection;

/* A plastic edge. */
typedef struct nt_lif_slot {
    uint32_t source;
    uint32_t target;
    uint32_t edge;
} nt_lif_slot;

/* What stays the same from tick to tick, on every back end. */
typedef struct nt_lif_tables {
    const nt_lif_injection *injections; /* by neuron, then in the model's order */
    const uint32_t *injection_start;    /* [neurons + 1] */
    const nt_lif_slot *slots;           /* by edge */
    float *baseline;
    /* [2, neurons]: as drawn from the model's seed, and from the node's own. With `baseline_row`.
     */
    const float *baseline_rows;
} nt_lif_tables;

/* What a snapshot saves. */
typedef struct nt_lif_state {
    float *v;
    int64_t *last_spike;
    int64_t *tick;
    uint32_t *random;
    int64_t *remaining; /* [stimuli] */
    float *gain;        /* [slots] */
    float *trace;
    int64_t *touched;
    uint32_t *baseline_row; /* NULL in a model's only network */
} nt_lif_state;

/* The tuned kernels replace an edge's weight by a code, whose addend is ready to use. Slot s has
 * code s; other edges of equal weight share one. */
typedef struct nt_lif_codes {
    uint32_t count;
    const float *weight;
    double *addend;
} nt_lif_codes;

/* A driven neuron that waits for the inputs, in the place of its first injection; see driven.h. */
typedef struct __attribute__((aligned(16))) nt_lif_parked {
    float v;
    float baseline;
    uint32_t refractory;
    uint32_t injection_end; /* 0 in the places of its other injections */
} nt_lif_parked;

/* The GPU numbers edges by target, sources ascending, and keeps a bit for each. A tile's edges
 * start at a multiple of 64, so that one block owns each word. */
typedef struct nt_lif_gpu {
    const uint32_t *row_start; /* [neurons + 1] */
    const uint32_t *position;  /* of each edge */
    const uint32_t *in_start;  /* [neurons + 1] */
    const uint32_t *in_code;   /* at each position */
    uint32_t *marks;           /* the positions whose source fired */
    uint32_t *kick_counts;     /* [neurons] */
    float *pending_v;
    int64_t *pending_tick;
    nt_lif_parked *parked; /* [injections], if the sweep is to leave the driven neurons there */
    uint32_t jump[32];     /* the columns of the bit matrix that skips one tick's draws */
} nt_lif_gpu;

typedef struct nt_lif_cpu nt_lif_cpu;

typedef struct nt_lif_arguments {
    uint32_t neurons;
    uint32_t tiles;
    uint32_t kicks;
    uint32_t drives;
    uint32_t stimuli;
    uint32_t slots;
    uint32_t first_baseline_row;
    const nt_lif_constants *constants;
    const nt_lif_plasticity *plasticity;
    const nt_lif_stimulus *stimulus; /* [stimuli] */

    const float *const *sources; /* the drives' values, then the stimuli's */
    const float *reward;         /* NULL for none */
    uint32_t *capped;            /* [stimuli], in the frame: 1 if it asked for more than its cap */
    uint32_t *spikes_out;        /* whole tiles of bits */

    nt_lif_tables tables;
    nt_lif_state state;
    uint32_t *spikes; /* this tick's bits */
    nt_lif_rates rates;
    uint32_t *draws; /* [kicks]: the generator's outputs for the coming tick */

    nt_lif_codes codes;
    nt_lif_rows rows;
    nt_lif_cpu *cpu;
    nt_lif_gpu gpu;
} nt_lif_arguments;

extern const nt_kernel nt_lif_sweep_kernel;
extern const nt_kernel nt_lif_spread_kernel;
extern const nt_kernel nt_lif_deliver_kernel;
extern const nt_kernel nt_lif_refresh_kernel;

NT_SIMD_DECLARE(nt_cpu_function, nt_lif_sweep);
NT_SIMD_DECLARE(nt_cpu_function, nt_lif_spread);
NT_SIMD_DECLARE(nt_cpu_function, nt_lif_deliver);
NT_SIMD_DECLARE(nt_cpu_function, nt_lif_refresh);
nt_cuda_function nt_lif_sweep_cuda, nt_lif_spread_cuda, nt_lif_deliver_cuda, nt_lif_refresh_cuda;

NT_END_C

#endif
