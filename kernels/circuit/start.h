/* In refresh, gives a circuit that has just been opened or reset its first voltages. They differ
 * from trial to trial, so they cannot be a tensor's first values. */
#ifndef NT_KERNELS_CIRCUIT_START_H
#define NT_KERNELS_CIRCUIT_START_H

#include "kernels/circuit/circuit.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_circuit_start_arguments {
    nt_circuit_shape shape;
    const nt_cell *cells;
    const uint32_t *cell_of;
    nt_lif_trials trials;
    uint64_t seed;
    const uint32_t *started; /* a later step sets it */
    double *v;
} nt_circuit_start_arguments;

NT_SHARED size_t nt_circuit_start_tasks(const nt_circuit_start_arguments *a) {
    return nt_divide_up(nt_circuit_all_neurons(&a->shape), NT_LIF_TILE);
}

/* An edit that makes a circuit of a running network leaves it its voltages. */
NT_SHARED void nt_circuit_start_task(const nt_circuit_start_arguments *a, size_t tile) {
    const uint32_t end = (uint32_t)nt_min_size((tile + 1) * NT_LIF_TILE,
                                               *a->started ? 0 : nt_circuit_all_neurons(&a->shape));
    NT_ACROSS(index, (uint32_t)tile * NT_LIF_TILE, end) {
        const nt_sender own = nt_circuit_sender_at(&a->shape, index);
        const nt_cell *cell = &a->cells[a->cell_of[own.row]];
        const uint64_t bits =
            nt_random_at(a->seed ^ nt_lif_trial_salt(a->trials, own.trial), own.row);
        if (a->v[index] == 0)
            a->v[index] = nt_distribution_draw(&cell->first_voltage, (uint32_t)bits) - cell->rest;
    }
}

NT_KERNEL_DECLARE(circuit_start);

NT_END_C

#endif
