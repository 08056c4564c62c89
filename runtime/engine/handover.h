/* How the control thread hands a change to the ticking thread, which takes no lock for it. */
#ifndef NT_RUNTIME_ENGINE_HANDOVER_H
#define NT_RUNTIME_ENGINE_HANDOVER_H

#include <stdatomic.h>

#include "kernels/support/portable.h"

typedef struct nt_change nt_change;

/* It starts zeroed. */
typedef struct nt_handover {
    _Atomic(nt_change *) offered; /* by the control thread, until it is made or refused */
    atomic_bool arming_paused;    /* while that thread allocates or frees on the GPU */
    uint64_t
        rewrites; /* how often the host has written a tensor; each restarts a change's copies */
} nt_handover;

/* For the control thread: offers a change, and returns once the ticking thread is done with it. */
void nt_handover_await(nt_handover *handover, nt_change *change);

/* For the ticking thread: the change on offer, or NULL. */
static inline nt_change *nt_handover_offered(const nt_handover *handover) {
    return atomic_load_explicit(&handover->offered, memory_order_acquire);
}

static inline void nt_handover_complete(nt_handover *handover) {
    atomic_store_explicit(&handover->offered, NULL, memory_order_release);
}

#endif
