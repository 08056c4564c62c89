/* Builds the tables and scratch that the LIF kernels need on one target. */
#ifndef NT_KERNELS_LIF_LAYOUT_H
#define NT_KERNELS_LIF_LAYOUT_H

#include "kernels/lif/lif.h"
#include "kernels/support/arena.h"

/* A network in host memory. Its counts are those in the arguments. */
typedef struct nt_lif_network {
    nt_lif_rows rows;
    const nt_lif_slot *slots;
    const nt_lif_injection *injections; /* in the model's order */
    uint32_t injection_count;
} nt_lif_network;

/* Binds every table and scratch pointer of `a`, but for the baseline, slots and rates. False when
 * out of memory. */
bool nt_lif_lay_out(nt_lif_arguments *a, const nt_lif_network *network, const nt_target *target,
                    nt_arena *arena);

/* Its parts for the tuned kernels. `edge_codes` has the code of each edge. */
bool nt_lif_lay_out_cpu(nt_lif_arguments *a, const nt_lif_network *network,
                        const uint32_t *edge_codes, unsigned threads, nt_arena *arena);
bool nt_lif_lay_out_gpu(nt_lif_arguments *a, const nt_lif_network *network,
                        const uint32_t *edge_codes, nt_arena *arena);

#endif
