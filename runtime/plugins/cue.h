/* How a plugin that is the clock starts ticks: any thread gives cues, and the ticking thread waits
 * for them. */
#ifndef NT_RUNTIME_PLUGINS_CUE_H
#define NT_RUNTIME_PLUGINS_CUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed. */
typedef struct nt_cue {
    int64_t patience_ns; /* 0 unless the plugin is the clock */
    _Atomic uint32_t untaken;
    _Atomic int64_t given_ns; /* of the latest */
} nt_cue;

void nt_cue_give(nt_cue *cue);

static inline bool nt_cue_is_given(const nt_cue *cue) {
    return atomic_load_explicit(&cue->untaken, memory_order_acquire);
}

/* Like nt_wait_until, but it also returns as soon as a cue is there to take. */
int64_t nt_cue_wait(nt_cue *cue, int64_t deadline_ns, int64_t spin_ns, const atomic_bool *stop);

/* Returns how many were given since the last call, and sets the time of the latest. */
uint32_t nt_cue_take(nt_cue *cue, int64_t *given_ns);

#endif
