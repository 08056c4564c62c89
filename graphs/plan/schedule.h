/* Decides when each node runs, and when each learner updates. */
#ifndef NT_GRAPHS_PLAN_SCHEDULE_H
#define NT_GRAPHS_PLAN_SCHEDULE_H

#include "graphs/plan/plan.h"

/* Gives a node or learner its beat, before it is described. */
bool nt_plan_schedule_node(nt_node *node, nt_failure *failure);

/* Once every learner is described. */
bool nt_plan_schedule_updates(nt_plan *plan, nt_failure *failure);

#endif
