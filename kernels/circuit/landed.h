/* Input that lands at a tick's last step waits in the ring until the next tick's first. Whether the
 * neuron was frozen to it, and what it weighs, is for the keys of the step at which it landed. So
 * if an edit or a load has changed those keys, refresh adds that input to `g` by the old ones. */
#ifndef NT_KERNELS_CIRCUIT_LANDED_H
#define NT_KERNELS_CIRCUIT_LANDED_H

#include "kernels/circuit/rules.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

/* How a neuron takes input. */
typedef struct nt_circuit_intake {
    double refractory_steps;
    double weight_unit;
} nt_circuit_intake;

typedef struct nt_circuit_land_arguments {
    nt_circuit_arguments circuit;
    nt_circuit_intake *intakes; /* [neurons], as of the last refresh */
} nt_circuit_land_arguments;

NT_SHARED nt_circuit_intake nt_circuit_intake_of(const nt_circuit_arguments *a, uint32_t neuron) {
    const nt_circuit_site site = nt_circuit_site_of(a, 0, neuron);
    bool restless = false;
    for (uint32_t k = 0; k < site.feed_count; ++k)
        restless |= site.entries[site.feeds[k].entry].restless;
    const nt_circuit_intake intake = {restless ? 0 : (double)site.cell->refractory_steps,
                                      site.cell->weight_unit};
    return intake;
}

NT_SHARED void nt_circuit_land(const nt_circuit_arguments *a, nt_circuit_intake intake,
                               uint32_t trial, uint32_t neuron) {
    const nt_circuit_shape *s = &a->shape;
    const size_t index = (size_t)trial * s->neurons + neuron;
    const int64_t step = *a->state.step;
    /* A checkpoint can hold any number. */
    const double steps = intake.refractory_steps;
    const int64_t refractory = steps > 0 && steps < INT32_MAX ? (int64_t)steps : 0;
    const bool hears =
        a->state.last_spike[index] < nt_circuit_gates_at(a->nest, refractory, step).hears_before;
    int32_t *slot = a->ring + (size_t)trial * nt_circuit_ring_words(s) +
                    (size_t)nt_circuit_slot_of(s, step) * nt_circuit_slot_words(s);
    for (size_t channel = 0; channel < s->channels; ++channel) {
        int32_t *landed = slot + channel * s->neurons + neuron;
        if (hears && *landed)
            a->state.g[channel * nt_circuit_all_neurons(s) + index] +=
                *landed * (intake.weight_unit * s->quantum);
        *landed = 0;
    }
}

NT_SHARED size_t nt_circuit_land_tasks(const nt_circuit_land_arguments *a) {
    return nt_divide_up(a->circuit.shape.neurons, NT_LIF_TILE);
}

NT_SHARED void nt_circuit_land_task(const nt_circuit_land_arguments *a, size_t tile) {
    const nt_circuit_shape *s = &a->circuit.shape;
    const uint32_t end = (uint32_t)nt_min_size((tile + 1) * NT_LIF_TILE, s->neurons);
    NT_ACROSS(neuron, (uint32_t)tile * NT_LIF_TILE, end) {
        const nt_circuit_intake old = a->intakes[neuron];
        const nt_circuit_intake now = nt_circuit_intake_of(&a->circuit, neuron);
        if (old.refractory_steps == now.refractory_steps && old.weight_unit == now.weight_unit)
            continue;
        for (uint32_t trial = 0; trial < s->trials; ++trial)
            nt_circuit_land(&a->circuit, old, trial, neuron);
        a->intakes[neuron] = now;
    }
}

NT_KERNEL_DECLARE(circuit_land);

NT_END_C

#endif
