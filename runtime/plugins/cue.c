/* A count of cues that is also a futex, so that neither side takes a lock. */
#include "runtime/plugins/cue.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "kernels/support/processor.h"

/* So that a stop is seen soon, however long the wait. */
#define LONGEST_SLEEP_NS (20 * NT_MILLISECOND_NS)

void nt_cue_give(nt_cue *cue) {
    cue->given_ns = nt_now_ns();
    if (!atomic_fetch_add(&cue->untaken, 1))
        syscall(SYS_futex, &cue->untaken, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

int64_t nt_cue_wait(nt_cue *cue, int64_t deadline_ns, int64_t spin_ns, const atomic_bool *stop) {
    for (;;) {
        const int64_t now = nt_now_ns();
        if (nt_cue_is_given(cue) || now >= deadline_ns ||
            atomic_load_explicit(stop, memory_order_relaxed))
            return now;
        const int64_t left = deadline_ns - spin_ns - now;
        if (left <= 0) {
            nt_spin_pause();
            continue;
        }
        const struct timespec nap = {.tv_nsec = left < LONGEST_SLEEP_NS ? left : LONGEST_SLEEP_NS};
        syscall(SYS_futex, &cue->untaken, FUTEX_WAIT_PRIVATE, 0, &nap, NULL, 0);
    }
}

uint32_t nt_cue_take(nt_cue *cue, int64_t *given_ns) {
    const uint32_t count = atomic_exchange(&cue->untaken, 0);
    *given_ns = cue->given_ns;
    return count;
}
