/* Brings a batch's spikes from a GPU's memory into a frame, of which it writes only what changes.
 *
 * Most tiles of a quiet batch are silent tick after tick. The frame has a bit for each tile that
 * was silent when it was last written, and those that still are need neither the bus nor a reader's
 * time. So nothing else may write that part of the frame, not even arrival's markers. */
#ifndef NT_KERNELS_COPY_SHIP_SPIKES_H
#define NT_KERNELS_COPY_SHIP_SPIKES_H

#include "kernels/support/kernel.h"

NT_BEGIN_C

/* Both ends are laid out as spike_steps.h says. */
typedef struct nt_ship_spikes_arguments {
    uint32_t neurons; /* of all trials */
    uint32_t steps;
    const uint32_t *from;
    uint32_t *to;
} nt_ship_spikes_arguments;

/* A CPU's ops write their frame themselves, so only a GPU has this. */
NT_KERNEL_DECLARE(ship_spikes);

NT_END_C

#endif
