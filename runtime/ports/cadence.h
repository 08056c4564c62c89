/* Tells a sensor from a set-point by when it is written, and so knows when a sensor has stopped. */
#ifndef NT_RUNTIME_PORTS_CADENCE_H
#define NT_RUNTIME_PORTS_CADENCE_H

#include "kernels/support/portable.h"

enum {
    NT_CADENCE_UNWRITTEN,
    NT_CADENCE_FIRST_RUN, /* written with no pause so far */
    NT_CADENCE_LATER_RUN, /* it has paused, as a set-point does */
    NT_CADENCE_STEADY,
};

/* It starts zeroed. Times are in ticks, and a gap is from one write to the next. Checkpoints hold
 * it as it is. */
typedef struct nt_cadence {
    uint32_t phase;
    uint32_t idle; /* 0 at the tick of a write */
    uint32_t gaps; /* these two are of the present run of writes */
    uint32_t run_ticks;
    uint32_t longest_gap;
    uint32_t longest_recent_gap;
    uint32_t late_writes; /* in a row */
} nt_cadence;

/* The times that tell a sensor from a set-point, in ticks. */
typedef struct nt_cadence_rule {
    uint32_t slowest_gap; /* that a sensor has */
    uint32_t hiccup;      /* a gap that is no pause */
    uint32_t first_run;   /* how long a run must last to be a sensor's */
    uint32_t later_run;
} nt_cadence_rule;

nt_cadence_rule nt_cadence_rule_for(int64_t period_ns);

void nt_cadence_note_write(nt_cadence *cadence, const nt_cadence_rule *rule);

static inline bool nt_cadence_is_overdue(const nt_cadence *cadence) {
    return cadence->idle > 2 * (uint64_t)cadence->longest_gap + 1;
}

static inline bool nt_cadence_has_stopped(const nt_cadence *cadence) {
    return cadence->phase == NT_CADENCE_STEADY && nt_cadence_is_overdue(cadence);
}

#endif
