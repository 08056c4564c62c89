/* Decides which skipped periods spoil the labels that span them. All do, unless the host skips so
 * often that next to nothing would be learned. Then a skip that is short beside the horizon passes,
 * and spoils no label. */
#ifndef NT_RUNTIME_ENGINE_SKIPS_H
#define NT_RUNTIME_ENGINE_SKIPS_H

#include "graphs/plan/plan.h"

/* It starts zeroed, and counts in ticks. Checkpoints hold it as it is. */
typedef struct nt_skips {
    uint32_t spanning;   /* for how long labels still span a skip */
    uint32_t spoiled;    /* the same, for one that did not pass */
    uint32_t starvation; /* it rises while over three labels in four span one */
    uint32_t debt;       /* it rises with each skipped period, and falls with each tick */
} nt_skips;

/* Notes that `periods` were skipped before the next act. Returns whether that spoils labels. */
bool nt_skips_note(nt_skips *skips, const nt_plan *plan, uint64_t periods);

static inline bool nt_skips_linger(const nt_skips *skips) {
    return skips->spanning | skips->starvation;
}

/* Call it once a tick while skips linger. Returns whether a skip spoils that tick's labels. */
bool nt_skips_pass_tick(nt_skips *skips, const nt_plan *plan);

#endif
