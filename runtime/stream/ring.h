/* Records of any size, from the ticking thread to the publisher's, with no lock. */
#ifndef NT_RUNTIME_STREAM_RING_H
#define NT_RUNTIME_STREAM_RING_H

#include <stdatomic.h>

#include "kernels/support/portable.h"

/* Its `bytes` of data follow it. */
typedef struct nt_ring_entry {
    uint64_t tick;
    int64_t time_ns;
    size_t topic;
    size_t bytes;
} nt_ring_entry;

/* `capacity` is a multiple of an entry's size, and at least twice the room of the largest. */
typedef struct nt_record_ring {
    char *memory;
    size_t capacity;
    _Alignas(NT_CACHE_LINE) _Atomic uint64_t written;
    _Alignas(NT_CACHE_LINE) _Atomic uint64_t read;
} nt_record_ring;

static inline size_t nt_ring_room_for(size_t bytes) {
    return sizeof(nt_ring_entry) + nt_round_up(bytes, sizeof(nt_ring_entry));
}

/* False if it is full. */
bool nt_ring_push(nt_record_ring *ring, nt_ring_entry entry, const void *data);

/* The oldest entry, which stays until it is popped; or NULL. */
const nt_ring_entry *nt_ring_peek(nt_record_ring *ring);
void nt_ring_pop(nt_record_ring *ring, const nt_ring_entry *entry);

#endif
