/* The first step of an armed act, on a GPU: waits for the inputs, and copies them to the device.
 * graphs/backends/act_protocol.h has the host's side. */
#ifndef NT_KERNELS_DOORBELL_DOORBELL_H
#define NT_KERNELS_DOORBELL_DOORBELL_H

#include "kernels/support/kernel.h"

NT_BEGIN_C

/* What stands in a word that has not been written for this tick, either way across the bus. As a
 * float it is a NaN that no arithmetic makes, and as spikes it is 24 of 32 neighbours. */
#define NT_NOT_ARRIVED 0xffdeadb7U

/* Inputs up to this size are watched word by word, which saves a round trip after the bell. */
#define NT_WATCHED_BYTES 16368

typedef enum nt_bell {
    NT_BELL_QUIET,
    NT_BELL_RUNG, /* all inputs are there, whatever they look like */
    NT_BELL_CALLED_OFF,
} nt_bell;

/* In the host's memory. The inputs follow it. */
typedef struct nt_mailbox {
    uint32_t bell;
    uint32_t unused[3];
} nt_mailbox;

typedef struct nt_doorbell_arguments {
    const nt_mailbox *mailbox;
    uint32_t *gave_up; /* set, ahead of all later writes, if it was called off or waited in vain */
    void *to;
    size_t bytes; /* a multiple of 16 */
    uint64_t patience_ns;
} nt_doorbell_arguments;

NT_KERNEL_DECLARE(doorbell);

NT_END_C

#endif
