/* Which tensors of a plan can take their values from an earlier plan of the same engine. */
#ifndef NT_GRAPHS_PLAN_RELOAD_H
#define NT_GRAPHS_PLAN_RELOAD_H

#include "graphs/plan/plan.h"

/* Sets `kept_from` in each tensor of `plan` that keeps its meaning. Returns for how many ticks
 * the pasts that start empty would spoil what is learned. */
uint32_t nt_plan_match_tensors(nt_plan *plan, const nt_plan *earlier);

/* After nt_plan_match_tensors: whether a parameter of `earlier` has no place in `plan`. */
bool nt_plan_loses_weights(const nt_plan *plan, const nt_plan *earlier);

/* Whether the order of a signal's channels follows that of an input's, through nodes that do not
 * mix them or through labels. */
bool nt_plan_follows_order(const nt_plan *plan, const nt_signal *signal, const nt_signal *input);

/* Whether a tensor belongs to the update in flight or to the watch over updates, which start afresh
 * with no loss that a user would miss. */
bool nt_tensor_is_incidental(const nt_tensor *tensor);

/* After nt_plan_match_tensors: whether it has lost, or never had, values that a user would miss. */
static inline bool nt_tensor_starts_fresh(const nt_tensor *tensor) {
    return tensor->role != NT_TENSOR_CONSTANT && !tensor->kept_from &&
           !nt_tensor_is_incidental(tensor);
}

#endif
