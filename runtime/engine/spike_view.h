/* Reads a spike port where it lies in a frame. */
#ifndef NT_RUNTIME_ENGINE_SPIKE_VIEW_H
#define NT_RUNTIME_ENGINE_SPIKE_VIEW_H

#include <neurotick/neurotick.h>

#include "graphs/plan.h"

/* As nt_spike_steps gives them. */
uint32_t nt_spike_view_steps(const nt_port_info *info, const uint32_t *bits, size_t neuron);

/* Copies the steps, for a port that has them. */
void nt_spike_view_copy_steps(const nt_port_info *info, uint32_t *to, const uint32_t *bits);

/* The first neuron from `neuron` on that fired, or the port's size. */
static inline size_t nt_spike_view_next(const nt_port_info *info, const uint32_t *bits,
                                        size_t neuron) {
    for (; neuron < info->size; neuron = neuron / 32 * 32 + 32) {
        const uint32_t left = bits[neuron / 32] >> neuron % 32;
        if (left)
            return neuron + nt_lowest_bit(left);
    }
    return info->size;
}

/* As nt_read_spike_steps lists them; `steps` may be NULL. Returns the number of all. */
size_t nt_spike_view_list(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                          uint32_t *steps, size_t capacity);

#define NT_FOR_EACH_SPIKE(neuron, info, bits)                                                      \
    for (size_t neuron = 0; ((neuron) = nt_spike_view_next(info, bits, neuron)) < (info)->size;    \
         ++(neuron))

#endif
