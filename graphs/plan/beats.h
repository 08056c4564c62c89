/* A beat is a set of evenly spaced ticks, at which slow nodes run or a learner updates. A back end
 * has programs for each set of beats that can be due together, so what is not due costs nothing. */
#ifndef NT_GRAPHS_PLAN_BEATS_H
#define NT_GRAPHS_PLAN_BEATS_H

#include "kernels/support/clock.h"

#define NT_MAX_BEATS 6

/* A set of beats, with a bit for each. */
typedef unsigned nt_due;
#define NT_ALL_DUE (~0U)

typedef struct nt_beat {
    uint64_t every; /* it is due at the ticks that leave `phase` when divided by this */
    uint64_t phase;
    bool updates; /* it is a learner's, and so is due only while learning is on */
    nt_due bit;
    size_t clock_offset; /* unless it `updates`: of its nodes' clock, among a frame's inputs */
} nt_beat;

typedef struct nt_beats {
    nt_beat items[NT_MAX_BEATS];
    unsigned count;
    nt_due of_nodes; /* those that are no learner's updates */
} nt_beats;

/* Finds a beat like `wanted`, or adds it. NULL if there is no room. */
nt_beat *nt_beats_add(nt_beats *beats, nt_beat wanted);

/* Every set is below this. */
static inline nt_due nt_beats_sets(const nt_beats *beats) {
    return 1U << beats->count;
}

/* False for most sets that no tick has. */
bool nt_beats_can_be_due(const nt_beats *beats, nt_due due);

static inline nt_due nt_beats_due(const nt_beats *beats, const nt_clock *clock) {
    nt_due due = 0;
    for (const nt_beat *beat = beats->items; beat < beats->items + beats->count; ++beat) {
        if (clock->tick % beat->every == beat->phase && (clock->learning || !beat->updates))
            due |= beat->bit;
    }
    return due;
}

/* A NULL beat is that of every tick. */
static inline bool nt_beat_is_due(const nt_beat *beat, nt_due due) {
    return !beat || due & beat->bit;
}

static inline uint32_t nt_beat_every(const nt_beat *beat) {
    return beat ? (uint32_t)beat->every : 1;
}

/* Sets the clocks of the slow nodes that are due, from the one at the head of a frame's `inputs`.
 * They count their own runs as ticks. */
void nt_beats_set_clocks(const nt_beats *beats, nt_due due, char *inputs, uint32_t streams);

#endif
