/* The host's side of an act on a device, launched on time or armed. It knows nothing of CUDA, so
 * that it can be tested against a fake.
 *
 * An armed act is launched in the slack, and waits a bounded time for its inputs. The host has
 * filled the mailbox with markers, so each word shows by itself that it is this tick's; the bell is
 * for large inputs, and for one that equals the marker. If the act gives up, it says so and runs
 * on, with stale inputs. That harms nothing, since act commits no state, and the host launches it
 * again.
 *
 * At most one armed act is ever unanswered, so no word can be taken for another attempt's. */
#ifndef NT_GRAPHS_BACKENDS_ACT_PROTOCOL_H
#define NT_GRAPHS_BACKENDS_ACT_PROTOCOL_H

#include "graphs/backends/arrival.h"
#include "graphs/backends/backend.h"

typedef struct nt_act_protocol_device nt_act_protocol_device;
struct nt_act_protocol_device {
    /* Queues a slot's act behind all earlier work. Its last write sets that attempt's `done`. */
    bool (*launch)(nt_act_protocol_device *device, unsigned slot, bool armed, nt_failure *failure);
    /* Spins until `ready` says so, or fails within a bounded time. */
    bool (*await)(nt_act_protocol_device *device, bool (*ready)(void *context), void *context,
                  nt_failure *failure);
};

/* Each pointer is to memory that the device reaches. */
typedef struct nt_act_protocol {
    nt_act_protocol_device *device;
    nt_frames frames;
    size_t input_bytes;
    nt_output_words output_words;
    uint32_t *done[NT_SLOTS][2]; /* on time, and armed */
    nt_mailbox *mailbox;
    uint32_t *gave_up;
    nt_arming_counts *counts;

    bool marked[NT_SLOTS];
    bool armed;
    unsigned armed_slot;
} nt_act_protocol;

/* Gets a slot's outputs ready for its act, ahead of time. It may be called once the act of the
 * other slot has been awaited: only that shows that the one before has stopped writing. */
void nt_act_protocol_mark(nt_act_protocol *protocol, unsigned slot);

/* The next act must be of this slot. It does nothing if that is armed already. */
bool nt_act_protocol_arm(nt_act_protocol *protocol, unsigned slot, nt_failure *failure);

/* Calls off an armed act, if there is one, and waits until it is over. */
bool nt_act_protocol_disarm(nt_act_protocol *protocol, nt_failure *failure);

/* The two halves of an act whose inputs are in its frame. Unless it was armed, more work may be
 * queued between them. */
bool nt_act_protocol_start(nt_act_protocol *protocol, unsigned slot, nt_failure *failure);
bool nt_act_protocol_await(nt_act_protocol *protocol, unsigned slot, nt_failure *failure);

#endif
