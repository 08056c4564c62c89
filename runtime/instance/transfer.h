/* The copies of tensors that one change needs, all as of one tick.
 *
 * A GPU queues them at once. A CPU in real time has a budget of bytes for each boundary. It copies
 * a ring in pieces, along with each new row, and copies trained tensors in pieces while updates are
 * held. */
#ifndef NT_RUNTIME_INSTANCE_TRANSFER_H
#define NT_RUNTIME_INSTANCE_TRANSFER_H

#include "graphs/backends/backend.h"

typedef struct nt_move_list {
    nt_move *moves;
    size_t count;
    size_t capacity;
    size_t next; /* how far it has got */
    size_t next_byte;
} nt_move_list;

typedef struct nt_ring_pace {
    size_t depth;   /* its rows */
    uint32_t every; /* the ticks from one row to the next */
} nt_ring_pace;

/* Starts zeroed but for `gradual`. */
typedef struct nt_transfer {
    bool gradual;
    bool exhausted; /* an addition ran out of memory */
    nt_move_list at_once;
    nt_move_list own; /* of the host's memory, also at once */
    nt_move_list trained;
    nt_move_list rings;
    nt_ring_pace *paces; /* of each ring */
    size_t pace_capacity;
} nt_transfer;

void nt_transfer_add(nt_transfer *transfer, nt_move_list *list, nt_move move);
void nt_transfer_add_tensor(nt_transfer *transfer, void *to, const nt_tensor *from);

/* Call these at each boundary, with the next tick, until they are true. */
bool nt_transfer_rings(nt_transfer *transfer, uint64_t tick, size_t budget);
bool nt_transfer_trained(nt_transfer *transfer, size_t budget);

/* Starts the gradual copies again, after the host has written a tensor. */
void nt_transfer_restart(nt_transfer *transfer);

void nt_transfer_release(nt_transfer *transfer);

#endif
