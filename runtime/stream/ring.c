/* No entry wraps around: one that would leaves a filler behind, and starts again at 0. */
#include "runtime/stream/ring.h"

#include <string.h>

#define FILLER SIZE_MAX

static nt_ring_entry *entry_at(const nt_record_ring *ring, uint64_t position) {
    return (nt_ring_entry *)(ring->memory + position % ring->capacity);
}

bool nt_ring_push(nt_record_ring *ring, nt_ring_entry entry, const void *data) {
    const uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    const size_t room = nt_ring_room_for(entry.bytes);
    const size_t to_end = ring->capacity - written % ring->capacity;
    const size_t skipped = room > to_end ? to_end : 0;
    if (written + skipped + room - atomic_load_explicit(&ring->read, memory_order_acquire) >
        ring->capacity)
        return false;
    if (skipped)
        *entry_at(ring, written) =
            (nt_ring_entry){.topic = FILLER, .bytes = skipped - sizeof entry};
    nt_ring_entry *placed = entry_at(ring, written + skipped);
    *placed = entry;
    memcpy(placed + 1, data, entry.bytes);
    atomic_store_explicit(&ring->written, written + skipped + room, memory_order_release);
    return true;
}

const nt_ring_entry *nt_ring_peek(nt_record_ring *ring) {
    for (;;) {
        const uint64_t read = atomic_load_explicit(&ring->read, memory_order_relaxed);
        if (read == atomic_load_explicit(&ring->written, memory_order_acquire))
            return NULL;
        const nt_ring_entry *entry = entry_at(ring, read);
        if (entry->topic != FILLER)
            return entry;
        nt_ring_pop(ring, entry);
    }
}

void nt_ring_pop(nt_record_ring *ring, const nt_ring_entry *entry) {
    atomic_fetch_add_explicit(&ring->read, nt_ring_room_for(entry->bytes), memory_order_release);
}
