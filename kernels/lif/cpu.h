/* The working tables of the vector builds. Each thread owns a part: a range of neurons, which it
 * sweeps, and the edges that end there, which it delivers. So no two threads write one voltage,
 * and each target still gets its inputs in source order. */
#ifndef NT_KERNELS_LIF_CPU_H
#define NT_KERNELS_LIF_CPU_H

#include "kernels/lif/lif.h"

/* Entries past the end of a spike list that may be written or prefetched from. */
#define NT_LIF_LIST_SLACK 64

/* Entries past the last edge that may be read, since rows are copied in whole pieces. */
#define NT_LIF_EDGE_SLACK 32

/* A refractory neuron. */
typedef struct nt_lif_resting {
    int64_t last_spike;
    uint32_t neuron;
    float baseline;
} nt_lif_resting;

typedef struct nt_lif_part {
    _Alignas(NT_CACHE_LINE) uint32_t first;
    uint32_t end;
    const uint32_t *row_start; /* [neurons + 1] */
    /* Each is (target - first) << code_bits | code, in 32 bits where that fits, else in 64. */
    const void *edges;
    bool wide;
    bool outgrows_cache; /* its voltages exceed a core's second-level cache */
    unsigned code_bits;
    uint32_t *spikes; /* ascending */
    uint32_t spike_count;
    uint32_t resting_count;
    nt_lif_resting *resting;
} nt_lif_part;

struct nt_lif_cpu {
    unsigned part_count;
    nt_lif_part *parts;
    /* The baseline, or -0 while the neuron is refractory. Adding -0 changes nothing, so one
     * expression leaks both kinds. */
    float *bias;
    float least_baseline;
    uint32_t *kicked;               /* [kicks]: the draws as neurons */
    const uint32_t *incident_start; /* [neurons + 1] */
    const uint32_t *incident;       /* the slots that start or end at each neuron */
};

/* Adds the edges of all parts' spikes that end in this one. */
typedef void nt_lif_deliverer(const nt_lif_arguments *a, const nt_lif_part *part);
NT_SIMD_DECLARE(nt_lif_deliverer, nt_lif_deliver_edges);

#endif
