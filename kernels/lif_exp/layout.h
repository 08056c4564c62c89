/* Builds the tables and scratch that the lif_exp kernels need on one target. */
#ifndef NT_KERNELS_LIF_EXP_LAYOUT_H
#define NT_KERNELS_LIF_EXP_LAYOUT_H

#include "kernels/lif_exp/lif_exp.h"

/* A network in host memory. */
typedef struct nt_lif_exp_network {
    nt_lif_rows rows;
    double quantum;               /* weights become whole multiples of it */
    const nt_lif_exp_feed *feeds; /* in any order */
    uint32_t feed_count;
} nt_lif_exp_network;

/* Whether act leaves v and g pending. */
static inline bool nt_lif_exp_is_dense(const nt_target *target) {
    return target->cuda || target->simd == NT_SIMD_SCALAR;
}

/* Sets `quantum` to the finest power of two that fits. Both return false when out of memory. */
bool nt_lif_exp_find_quantum(nt_lif_exp_network *network, uint32_t neurons);

/* Binds every table and scratch pointer of `a`, but for the rates and the probes. */
bool nt_lif_exp_lay_out(nt_lif_exp_arguments *a, const nt_lif_exp_network *network,
                        const nt_target *target, nt_arena *arena);

#endif
