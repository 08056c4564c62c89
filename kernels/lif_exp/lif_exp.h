/* Leaky integrate-and-fire networks with exponential synapses and a delay. docs/whole-fly.md
 * defines the arithmetic, which gives the same bits on every back end.
 *
 * The delay is at least a tick, so all that reaches a neuron in a tick is known before it starts:
 *
 *   integrate      (act)      takes each neuron through all the tick's steps, on its own
 *   rate           (act)      works out the rates of a batch on a GPU; elsewhere integrate does
 *   probe          (act)      writes the port `voltages`
 *   exchange       (settle)   commits, and adds up the weights that land in the next tick
 *   clear_inboxes  (refresh)  drops those sums
 *   fill_inboxes   (refresh)  makes them anew from the spikes in flight
 *   unpack                    writes v and g, which the vector builds keep in another order
 *
 * The trials of a batch lie end to end in the state and the scratch, and share the tables. */
#ifndef NT_KERNELS_LIF_EXP_LIF_EXP_H
#define NT_KERNELS_LIF_EXP_LIF_EXP_H

#include "kernels/lif/rates.h"

NT_BEGIN_C

/* An f32 input holds a bit for each. */
#define NT_LIF_EXP_MAX_STEPS 24

/* A neuron's influences in a tick: a bit for each step with a kick, and these. */
#define NT_LIF_EXP_STEP_BITS ((1U << NT_LIF_EXP_MAX_STEPS) - 1)
#define NT_LIF_EXP_RESTLESS (1U << 29) /* it has no refractory period */
#define NT_LIF_EXP_SILENCED (1U << 30)

/* The other voltages are relative to `rest`. */
typedef struct nt_lif_exp_constants {
    double rest;
    double v_decay;
    double g_decay;
    double coupling;
    double threshold;
    double reset;
    double kick;
    double weight_unit; /* what 1 in an edge's weight adds to g */
    double step_seconds;
    nt_lif_smoothing smoothing;
    uint32_t refractory_steps; /* from a spike until the neuron is free; at least 1 */
} nt_lif_exp_constants;

typedef enum nt_lif_exp_kind {
    NT_LIF_EXP_POISSON,
    NT_LIF_EXP_TRAIN,
    NT_LIF_EXP_SILENCE,
} nt_lif_exp_kind;

/* One of `activate` or `silence`. */
typedef struct nt_lif_exp_entry {
    double offset; /* added to its source's value */
    nt_lif_exp_kind kind;
    uint32_t always; /* influences */
    uint32_t width;  /* of its source, in one trial */
} nt_lif_exp_entry;

/* One of an entry's neurons. */
typedef struct nt_lif_exp_feed {
    uint64_t key; /* of its random numbers */
    uint32_t neuron;
    uint32_t entry;
    uint32_t element; /* of the entry's source */
} nt_lif_exp_feed;

/* The weights into one neuron fit in 31 bits together, so their sums are exact in any order. */
typedef struct __attribute__((aligned(8))) nt_lif_exp_edge {
    uint32_t target;
    int32_t weight;
} nt_lif_exp_edge;

/* What a snapshot saves. */
typedef struct nt_lif_exp_state {
    double *v;
    double *g;
    int64_t *last_spike; /* its step */
    uint64_t *step;      /* the first of the tick */
    uint32_t *in_flight; /* [delay, words]: the spikes sent at step s are in row s mod delay */
} nt_lif_exp_state;

/* The scratch of a GPU, and of the scalar twin. Odd and even ticks have an inbox each, so that one
 * kernel can empty this tick's and fill the next's. */
typedef struct nt_lif_exp_dense {
    int32_t *inboxes;  /* [2, neurons, steps] */
    uint8_t *has_mail; /* [2, neurons] */
    uint32_t *fired;   /* [neurons]: a bit for each step, and whether it is silenced */
    double *pending_v;
    double *pending_g;
    uint64_t *pending_step;
} nt_lif_exp_dense;

/* What a GPU also keeps for a batch; see batch.cu. */
typedef struct nt_lif_exp_activity {
    uint32_t *awake; /* [2, words]: bits, for odd and even ticks */
    uint32_t
        *flight_steps; /* [tiles]: in so many steps, all that a tile has sent will have landed */
} nt_lif_exp_activity;

/* The neurons of the port `voltages`. */
typedef struct nt_lif_exp_probes {
    uint32_t count; /* in one trial */
    const uint32_t *neurons;
    float *out;
} nt_lif_exp_probes;

typedef struct nt_lif_exp_cpu nt_lif_exp_cpu;

typedef struct nt_lif_exp_arguments {
    uint32_t neurons; /* these two are of all trials together */
    uint32_t tiles;
    uint32_t trials;
    uint32_t trial_neurons;
    uint32_t steps; /* in a tick */
    uint32_t delay; /* in steps */
    nt_lif_trials numbering;
    const nt_lif_exp_constants *constants;
    const nt_lif_exp_entry *entries;
    const float *const *sources;  /* each entry's values, or NULL */
    const nt_lif_exp_feed *feeds; /* by neuron */
    const uint32_t *feed_start;   /* these two cover one trial's whole tiles, and one more */
    const uint32_t *row_start;
    const nt_lif_exp_edge *edges; /* the vector builds have these two in parts; see cpu.h */

    uint32_t *spikes_out; /* whole tiles of bits */
    uint32_t *steps_out;  /* as spike_steps.h has them; written ahead of the bits */
    bool across_bus;      /* the host may be watching those */
    bool spikes_tapped;   /* act shows `last_spike` or `in_flight`, so it must leave them */

    nt_lif_exp_state state;
    nt_lif_rates rates;
    nt_lif_exp_probes probes;
    nt_lif_exp_dense dense;
    nt_lif_exp_activity batch;
    nt_lif_exp_cpu *cpu;
    uint32_t *steps_of; /* [neurons], for a CPU or a batch: valid for those that fired */
} nt_lif_exp_arguments;

#define NT_LIF_EXP_DECLARE(name)                                                                   \
    extern const nt_kernel nt_lif_exp_##name##_kernel;                                             \
    NT_SIMD_DECLARE(nt_cpu_function, nt_lif_exp_##name);                                           \
    nt_cuda_function nt_lif_exp_##name##_cuda

NT_LIF_EXP_DECLARE(integrate);
NT_LIF_EXP_DECLARE(exchange);
NT_LIF_EXP_DECLARE(clear_inboxes);
NT_LIF_EXP_DECLARE(fill_inboxes);
NT_KERNEL_DECLARE(lif_exp_rate);
NT_KERNEL_DECLARE(lif_exp_probe);
extern const nt_kernel nt_lif_exp_unpack_kernel;

NT_END_C

#endif
