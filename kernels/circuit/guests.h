/* In settle, takes a coupled network's spikes from its port as those of a circuit's guests. */
#ifndef NT_KERNELS_CIRCUIT_GUESTS_H
#define NT_KERNELS_CIRCUIT_GUESTS_H

#include "kernels/circuit/circuit.h"
#include "kernels/support/spike_steps.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_circuit_listen_arguments {
    nt_circuit_shape shape;
    nt_circuit_spikes spikes;
    uint32_t first_sender;
    uint32_t neurons; /* of the other network */
    uint32_t steps;   /* in its tick; 0 if it has none */
    const uint32_t *bits;
    const uint32_t *steps_in; /* as spike_steps.h has them */
} nt_circuit_listen_arguments;

NT_SHARED size_t nt_circuit_listen_tasks(const nt_circuit_listen_arguments *a) {
    return nt_steps_tiles((size_t)a->shape.trials * a->neurons);
}

/* A spike has the time at which its step ends, and goes to the step of ours that holds that. */
NT_SHARED void nt_circuit_hear(const nt_circuit_listen_arguments *a, uint32_t index,
                               uint32_t step) {
    const uint64_t theirs = a->steps ? a->steps : 1;
    const uint32_t own = (uint32_t)(((step + UINT64_C(1)) * a->shape.steps - 1) / theirs);
    a->spikes.steps[(size_t)(own / 32) * nt_circuit_all_senders(&a->shape) + index] |= 1U
                                                                                       << own % 32;
    ++a->spikes.counts[index];
}

NT_SHARED void nt_circuit_listen_to(const nt_circuit_listen_arguments *a, uint32_t spiker,
                                    uint32_t index) {
    const size_t all = (size_t)a->shape.trials * a->neurons;
    const uint32_t tile = spiker / NT_STEPS_TILE;
    uint32_t rank = nt_count_bits(a->bits[spiker / 32] & ((1U << spiker % 32) - 1));
    for (uint32_t word = tile * (NT_STEPS_TILE / 32); word < spiker / 32; ++word)
        rank += nt_count_bits(a->bits[word]);
    if (!a->steps)
        nt_circuit_hear(a, index, 0);
    for (uint32_t first = 0; first < a->steps; first += 32) {
        const size_t at = first / 32 * nt_steps_plane_words(all) +
                          nt_steps_index(nt_steps_tiles(all), tile, rank);
        for (uint32_t left = a->steps_in[at]; left; left &= left - 1)
            nt_circuit_hear(a, index, first + nt_lowest_bit(left));
    }
}

NT_SHARED void nt_circuit_listen_task(const nt_circuit_listen_arguments *a, size_t tile) {
    const uint32_t end =
        (uint32_t)nt_min_size((tile + 1) * NT_STEPS_TILE, (size_t)a->shape.trials * a->neurons);
    NT_ACROSS(spiker, (uint32_t)tile * NT_STEPS_TILE, end) {
        const nt_sender guest = {spiker / a->neurons, a->first_sender + spiker % a->neurons};
        const uint32_t index = nt_circuit_sender_index(&a->shape, guest);
        for (uint32_t first = 0; a->spikes.counts[index] && first < a->shape.steps; first += 32)
            a->spikes.steps[(size_t)(first / 32) * nt_circuit_all_senders(&a->shape) + index] = 0;
        a->spikes.counts[index] = 0;
        if (nt_lif_fired(a->bits, spiker))
            nt_circuit_listen_to(a, spiker, index);
    }
}

NT_KERNEL_DECLARE(circuit_listen);

NT_END_C

#endif
