/* Reads a spike port where it lies in a frame. */
#ifndef NT_RUNTIME_PORTS_SPIKE_VIEW_H
#define NT_RUNTIME_PORTS_SPIKE_VIEW_H

#include <neurotick/neurotick.h>

#include "graphs/plan/plan.h"

/* A neuron's steps, as nt_spike_steps gives them. */
uint32_t nt_spike_view_steps(const nt_port_info *info, const uint32_t *bits, size_t neuron);

/* Copies the steps, for a port that has them. */
void nt_spike_view_copy_steps(const nt_port_info *info, uint32_t *to, const uint32_t *bits);

/* Lists spikes as nt_read_spike_steps does; `steps` may be NULL. Returns how many there are, even
 * beyond `capacity`. */
size_t nt_spike_view_list(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                          uint32_t *steps, size_t capacity);

/* Walks a frame's spikes in ascending order. */
typedef struct {
    const nt_port_info *info;
    const uint32_t *bits;
    uint32_t neuron;
    uint32_t steps;  /* as nt_spike_steps gives them */
    size_t steps_at; /* their word in `bits`, if the port has steps */
    /* Where the walk is. */
    size_t next_word;
    uint32_t left; /* of the word before that */
    size_t rank;   /* of the next spike, within its tile */
} nt_spike_walk;

/* False after the last. */
bool nt_spike_walk_next(nt_spike_walk *walk);

#define NT_FOR_EACH_SPIKE(spike, port_info, port_bits)                                             \
    for (nt_spike_walk spike = {.info = (port_info), .bits = (port_bits)};                         \
         nt_spike_walk_next(&(spike));)

#endif
