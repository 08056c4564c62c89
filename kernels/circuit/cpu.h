/* A circuit on a CPU. Each thread owns a range of neurons, in every trial, and the synapses that
 * end there. In each epoch it delivers all threads' spikes of the epoch before to its own
 * neurons, and then steps those. So threads meet once an epoch. */
#ifndef NT_KERNELS_CIRCUIT_CPU_H
#define NT_KERNELS_CIRCUIT_CPU_H

#include "kernels/circuit/rules.h"

/* The most neurons in a run. They stay in the first cache through an epoch. */
#define NT_CIRCUIT_RUN 256

/* Consecutive neurons of one thread. */
typedef struct nt_circuit_run {
    uint32_t first;
    uint32_t count;
    /* They have one population and the same entries, of which they are consecutive members; and
     * their only events are Poisson ones of one rate. */
    bool alike;
    bool driven_apart; /* an entry's source has a value for each */
} nt_circuit_run;

typedef struct nt_circuit_sent {
    nt_sender sender;
    uint32_t steps; /* a bit for each, from the epoch's first */
} nt_circuit_sent;

/* One thread's. Its lists begin at `first_item`. */
typedef struct nt_circuit_part {
    _Alignas(NT_CACHE_LINE) uint32_t first_run;
    uint32_t run_end;
    uint32_t first_item;
    uint32_t spikers;
    uint32_t sent[2];
} nt_circuit_part;

struct nt_circuit_cpu {
    const nt_circuit_run *runs;
    nt_circuit_part *parts;
    uint32_t *spikers;        /* the neurons that have fired in this tick */
    nt_circuit_sent *sent[2]; /* by the even and the odd epochs */
    uint32_t last_epoch;      /* the first step of the latest, and which it was */
    uint32_t last_parity;
};

/* Some steps of one run in one trial. */
typedef struct nt_circuit_stint {
    const nt_circuit_arguments *a;
    nt_circuit_run run;
    uint32_t trial;
    int64_t tick_step;
    uint32_t first; /* these two count from that */
    uint32_t end;
    uint32_t slot;   /* of the first */
    uint32_t *fired; /* for each neuron, a bit for each step; the caller has zeroed it */
} nt_circuit_stint;

/* Returns whether any fired. */
typedef bool nt_circuit_stepper(const nt_circuit_stint *stint);

/* Steps the run's neurons from number `first` on, one at a time. */
bool nt_circuit_step_singly(const nt_circuit_stint *stint, uint32_t first);

void nt_circuit_run_tick(const nt_circuit_arguments *a, const nt_target *target,
                         nt_circuit_stepper *stepper);

NT_SIMD_DECLARE(nt_cpu_function, nt_circuit_step);
nt_cpu_function nt_circuit_publish_cpu, nt_circuit_deliver_cpu;

#endif
