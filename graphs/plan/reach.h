/* When the value that a signal has at one tick is seen by whatever learns. */
#ifndef NT_GRAPHS_PLAN_REACH_H
#define NT_GRAPHS_PLAN_REACH_H

#include "graphs/plan/plan.h"

struct nt_reach {
    const uint32_t *delays; /* ascending: how many ticks later a learner sees the value */
    size_t delay_count;
    uint32_t span;   /* each delay stands for so many later ones too */
    uint32_t fading; /* for how many more ticks cells and networks may remember a lasting value */
    bool lasts; /* a node that adapts by itself sees it, and would keep a wrong sample for long */
    bool *channels; /* of an input: those that are seen */
};

/* Whatever its time constant, a state keeps less than 1 / (e k), or 2.3 %, of a stand-in of n ticks
 * once k n more have passed. So a short dropout costs less than the state's whole memory. */
#define NT_LINGERING_PER_TICK 16

/* For how many ticks a wrong value is seen after this one, which had it too. `left` is that count
 * before it, and `least` the part of both that owes nothing to a cell's memory. */
static inline uint32_t nt_reach_linger(const nt_reach *reach, uint32_t left, uint32_t least) {
    const size_t fading = nt_max_size(left, least) - least;
    return least + (uint32_t)nt_min_size(fading + NT_LINGERING_PER_TICK, reach->fading);
}

/* Sets `reach` in each input that something learns from, once the nodes are laid out. False when
 * out of memory. */
bool nt_plan_find_reach(nt_plan *plan);

/* For how many ticks a state with that time constant remembers anything that matters. */
uint32_t nt_fading_ticks(const nt_plan *plan, double tau_seconds);

#endif
