/* Rough times of a described plan, by which a back end is chosen. */
#ifndef NT_GRAPHS_PLAN_COST_H
#define NT_GRAPHS_PLAN_COST_H

#include "graphs/plan/plan.h"

typedef struct nt_cost {
    double cpu_act_ns;
    double cpu_tick_ns; /* of the longest, with its share of an update beside it */
    double gpu_act_ns;
} nt_cost;

nt_cost nt_plan_cost(const nt_plan *plan);

#endif
