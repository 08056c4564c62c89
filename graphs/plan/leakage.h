/* Finds a learner that has its own label among its features. It would learn to copy that, and look
 * perfect. */
#ifndef NT_GRAPHS_PLAN_LEAKAGE_H
#define NT_GRAPHS_PLAN_LEAKAGE_H

#include "graphs/plan/plan.h"

typedef struct nt_leakage_check {
    const char *learner;
    const nt_signal *features;
    const nt_signal *labels;
    uint32_t horizon;
    bool may_autoencode; /* features that are all labels are meant to be */
} nt_leakage_check;

/* Adds a line to the plan's `warnings` if it finds one. False when out of memory. */
bool nt_plan_check_leakage(nt_plan *plan, nt_leakage_check check);

#endif
