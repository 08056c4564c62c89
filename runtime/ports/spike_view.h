/* Reads a spike port where it lies in a frame. */
#ifndef NT_RUNTIME_PORTS_SPIKE_VIEW_H
#define NT_RUNTIME_PORTS_SPIKE_VIEW_H

#include <neurotick/neurotick.h>
#include <string.h>

#include "graphs/plan/plan.h"

/* A pair is two words of a port's bits. */
#define NT_TILE_PAIRS (NT_STEPS_TILE / 64)

/* A port fills whole cache lines of the frame, and its spare bits are 0. */
static inline uint64_t nt_spike_pair(const uint32_t *bits, size_t index) {
    uint64_t pair = 0;
    memcpy(&pair, bits + 2 * index, sizeof pair);
    return pair;
}

/* The words that hold one neuron's steps. A port with no steps has one, which is 1. */
static inline size_t nt_spike_view_planes(const nt_port_info *info) {
    return info->steps ? nt_steps_planes(info->steps) : 1;
}

/* A neuron's steps, as nt_spike_steps gives them, for a port of one plane. */
uint32_t nt_spike_view_steps(const nt_port_info *info, const uint32_t *bits, size_t neuron);

/* Copies the steps, for a port that has them. */
void nt_spike_view_copy_steps(const nt_port_info *info, uint32_t *to, const uint32_t *bits);

/* Lists spikes as nt_read_spike_steps does. `steps` may be NULL, and must be for a port of several
 * planes. Returns how many there are, even beyond `capacity`. */
size_t nt_spike_view_list(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                          uint32_t *steps, size_t capacity);

/* Its first half. A vector build may write all of `neurons`, and looks at every tile. */
typedef size_t nt_neuron_lister(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                                size_t capacity);
NT_SIMD_DECLARE(nt_neuron_lister, nt_list_neurons);

/* The same as nt_spike_view_list, as nt_read_spike_times does. */
size_t nt_spike_view_list_times(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                                uint32_t *steps, size_t capacity);

/* Walks the neurons that fired, in ascending order. */
typedef struct {
    const nt_port_info *info;
    const uint32_t *bits;
    uint32_t neuron;
    size_t steps_at; /* its word of the first plane in `bits`, if the port has steps */
    /* Where the walk is. */
    size_t next_pair; /* of words */
    uint64_t left;    /* of the pair before that */
    size_t rank;      /* of the next spike, within its tile */
} nt_spike_walk;

/* False after the last. */
bool nt_spike_walk_next(nt_spike_walk *walk);

/* A bit for each of the steps from 32 * plane on at which the walk's neuron fired. */
static inline uint32_t nt_spike_walk_steps(const nt_spike_walk *walk, size_t plane) {
    const nt_port_info *info = walk->info;
    return info->steps ? walk->bits[walk->steps_at + plane * nt_steps_plane_words(info->size)] : 1;
}

#define NT_FOR_EACH_SPIKE(spike, port_info, port_bits)                                             \
    for (nt_spike_walk spike = {.info = (port_info), .bits = (port_bits)};                         \
         nt_spike_walk_next(&(spike));)

#endif
