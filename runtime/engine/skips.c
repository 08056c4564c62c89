/* Keeps the counts by which a skip passes or spoils labels, by the rules of docs/guards.md. */
#include "runtime/engine/skips.h"

#include "kernels/support/processor.h"

/* So a starved learner takes labels that are late by about a fifth of their horizon. */
#define DEBT_PER_PERIOD 5
#define RELIEF_PER_CLEAN_TICK 3

/* A second, or longer where a few lone skips would fill that. */
static size_t patience(const nt_plan *plan) {
    return nt_max_size((size_t)(NT_SECOND_NS / plan->model->period_ns),
                       4 * (size_t)plan->longest_horizon);
}

bool nt_skips_note(nt_skips *skips, const nt_plan *plan, uint64_t periods) {
    const size_t debt = skips->debt + DEBT_PER_PERIOD * nt_min_size(periods, NT_OLDEST);
    const bool passes = skips->starvation >= patience(plan) && debt <= plan->shortest_horizon;
    skips->debt = (uint32_t)nt_min_size(debt, plan->shortest_horizon + 1);
    skips->spanning = plan->longest_horizon;
    if (!passes)
        skips->spoiled = plan->longest_horizon;
    return !passes && plan->longest_horizon;
}

bool nt_skips_pass_tick(nt_skips *skips, const nt_plan *plan) {
    const bool spoiled = skips->spoiled > 0;
    if (skips->spanning)
        skips->starvation += skips->starvation < 2 * patience(plan);
    else
        skips->starvation -= (uint32_t)nt_min_size(skips->starvation, RELIEF_PER_CLEAN_TICK);
    skips->spanning -= skips->spanning > 0;
    skips->spoiled -= spoiled;
    skips->debt -= skips->debt > 0;
    return spoiled;
}
