/* What a node that learns must know of the nodes that feed it. */
#ifndef NT_GRAPHS_PLAN_UPSTREAM_H
#define NT_GRAPHS_PLAN_UPSTREAM_H

#include "graphs/plan/plan.h"

typedef struct nt_upstream {
    uint32_t longest_lag;     /* in ticks, along any path from an input */
    const nt_tensor **drifts; /* of each signal on the way whose scale can move */
    uint32_t drift_count;
} nt_upstream;

/* For a plan that is described. False when out of memory. */
bool nt_upstream_survey(nt_upstream *upstream, const nt_node *node);

#endif
