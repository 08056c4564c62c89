/* Reads a spike port where it lies in a frame. */
#ifndef NT_RUNTIME_ENGINE_SPIKE_VIEW_H
#define NT_RUNTIME_ENGINE_SPIKE_VIEW_H

#include <neurotick/neurotick.h>

#include "graphs/plan.h"

/* As nt_spike_steps gives them. */
static inline uint32_t nt_spike_view_steps(const nt_port_info *info, const uint32_t *bits,
                                           size_t neuron) {
    if (info->type != NT_BIT || neuron >= info->size || !(bits[neuron / 32] >> neuron % 32 & 1))
        return 0;
    return info->steps ? bits[nt_steps_offset(info->size) / sizeof *bits + neuron] : 1;
}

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

/* As nt_read_spikes lists them. Returns the number of all. */
size_t nt_spike_view_list(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                          size_t capacity);

#define NT_FOR_EACH_SPIKE(neuron, info, bits)                                                      \
    for (size_t neuron = 0; ((neuron) = nt_spike_view_next(info, bits, neuron)) < (info)->size;    \
         ++(neuron))

#endif
