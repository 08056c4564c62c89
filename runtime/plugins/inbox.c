/* An inbox as a triple buffer: the sender and the reader each swap their own buffer for the one
 * between them. */
#include "runtime/plugins/inbox.h"

#include <string.h>

#include "kernels/support/processor.h"

#define BUFFERS 3
#define FRESH 4U

struct nt_inbox {
    nt_named_entry entry;
    size_t capacity;
    char *memory;
    nt_plugin_parcel parcels[BUFFERS];
    atomic_uint between; /* a buffer's number, with FRESH if the reader has not had it */
    unsigned filled;     /* these two are the sender's */
    uint64_t sent;
    unsigned read; /* and these the reader's */
    uint64_t turn;
};

nt_inbox *nt_inbox_find(nt_named_list *inboxes, const char *name) {
    nt_inbox *inbox = nt_named_list_find(inboxes, name, sizeof *inbox);
    if (inbox && !inbox->entry.listed) {
        inbox->entry.listed = true;
        inbox->between = 1;
        inbox->filled = 2;
    }
    return inbox;
}

nt_inbox *nt_inbox_reserve(nt_named_list *inboxes, const char *name, size_t capacity,
                           nt_failure *failure) {
    nt_inbox *inbox = nt_inbox_find(inboxes, name);
    if (inbox && !inbox->memory && capacity < SIZE_MAX / 2) {
        inbox->memory = nt_pool_take(&inboxes->pool, BUFFERS, nt_round_up(capacity, NT_CACHE_LINE));
        inbox->capacity = capacity;
    }
    const bool opened = inbox && inbox->memory
                            ? capacity <= inbox->capacity ||
                                  nt_fail(failure, NT_FAILED_ARGUMENT,
                                          "inbox '%s' was opened for %zu bytes, and cannot grow",
                                          name, inbox->capacity)
                            : nt_fail_memory(failure);
    return opened ? inbox : NULL;
}

bool nt_inbox_put(nt_inbox *inbox, const void *data, size_t bytes, const uint32_t *shape) {
    if (!inbox || bytes > inbox->capacity || (bytes && !data))
        return false;
    char *buffer = inbox->memory + inbox->filled * nt_round_up(inbox->capacity, NT_CACHE_LINE);
    nt_plugin_parcel *parcel = &inbox->parcels[inbox->filled];
    *parcel = (nt_plugin_parcel){
        .data = buffer, .bytes = bytes, .number = ++inbox->sent, .sent_ns = nt_now_ns()};
    if (bytes)
        memcpy(buffer, data, bytes);
    if (shape)
        memcpy(parcel->shape, shape, sizeof parcel->shape);
    inbox->filled = atomic_exchange(&inbox->between, inbox->filled | FRESH) & ~FRESH;
    return true;
}

const nt_plugin_parcel *nt_inbox_latest(nt_inbox *inbox, uint64_t turn) {
    if (turn != inbox->turn && atomic_load_explicit(&inbox->between, memory_order_relaxed) & FRESH)
        inbox->read = atomic_exchange(&inbox->between, inbox->read) & ~FRESH;
    inbox->turn = turn;
    return inbox->parcels[inbox->read].number ? &inbox->parcels[inbox->read] : NULL;
}
