/* Lays a circuit out for a target. */
#ifndef NT_KERNELS_CIRCUIT_LAYOUT_H
#define NT_KERNELS_CIRCUIT_LAYOUT_H

#include "kernels/circuit/circuit.h"

/* Its pointers are the host's view of the arguments of the same names. */
typedef struct nt_circuit_network {
    uint64_t synapses;
    const uint32_t *cell_of;
    const uint32_t *feed_start;
    const nt_circuit_feed *feeds;
    nt_circuit_entry *entries; /* with just what no live key changes: `kind`, `width` and `seed` */
} nt_circuit_network;

/* Divides rows into parts, and adds the scratch. False when out of memory. */
bool nt_circuit_lay_out_neurons(nt_circuit_arguments *a, const nt_circuit_network *network,
                                const nt_target *target, nt_arena *arena);

static inline size_t nt_circuit_bound_count(const nt_circuit_shape *s) {
    return ((size_t)s->parts + 1) * nt_circuit_senders(s);
}

/* Binds a table that the host fills, and returns its first values. */
nt_synapse_table nt_circuit_add_table(const nt_circuit_shape *shape, nt_synapse_table *table,
                                      size_t synapses, nt_arena *arena);

#endif
