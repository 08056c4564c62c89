/* Where a frame has the steps of spikes: a word for each neuron that fired, with a bit for each
 * step.
 *
 * They follow the port's bits. Each tile of neurons numbers its own spikes, and the first few of
 * all tiles lie side by side. So a GPU's blocks need not wait for each other, and the host reads
 * few cache lines. The other words are not written.
 *
 * A tick of more than 32 steps has a plane of such words for each 32, and every neuron that fired
 * has its word in each plane.
 *
 * Last comes a bit for each tile, which is set if the tile is known to be silent, so that a reader
 * can pass over it. No op writes these; see kernels/copy/ship_spikes.h. */
#ifndef NT_KERNELS_SUPPORT_SPIKE_STEPS_H
#define NT_KERNELS_SUPPORT_SPIKE_STEPS_H

#include "kernels/support/portable.h"

#define NT_STEPS_TILE 512
#define NT_STEPS_RUN 8

NT_SHARED size_t nt_steps_tiles(size_t neurons) {
    return nt_divide_up(neurons, NT_STEPS_TILE);
}

NT_SHARED size_t nt_steps_planes(size_t steps) {
    return nt_divide_up(steps, 32);
}

NT_SHARED size_t nt_steps_plane_words(size_t neurons) {
    return nt_steps_tiles(neurons) * NT_STEPS_TILE;
}

/* The words from the start of the bits to the steps, to the silent tiles, and to the end. */
NT_SHARED size_t nt_steps_start(size_t neurons) {
    return nt_steps_tiles(neurons) * (NT_STEPS_TILE / 32);
}

NT_SHARED size_t nt_steps_silent_tiles(size_t neurons, size_t steps) {
    return nt_steps_start(neurons) + nt_steps_planes(steps) * nt_steps_plane_words(neurons);
}

NT_SHARED size_t nt_steps_end(size_t neurons, size_t steps) {
    return nt_steps_silent_tiles(neurons, steps) + nt_divide_up(nt_steps_tiles(neurons), 32);
}

/* Within a plane, those of a tile's spike number `rank`. */
NT_SHARED size_t nt_steps_index(size_t tiles, size_t tile, size_t rank) {
    return (rank / NT_STEPS_RUN * tiles + tile) * NT_STEPS_RUN + rank % NT_STEPS_RUN;
}

#endif
