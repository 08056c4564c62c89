/* Which tensors of a plan keep their values through an edit, from an earlier plan of the same
 * engine. */
#ifndef NT_GRAPHS_PLAN_RELOAD_H
#define NT_GRAPHS_PLAN_RELOAD_H

#include "graphs/plan/plan.h"

struct nt_tensor_matches {
    const nt_tensor **kept_from; /* for each tensor by its index: the earlier one, or NULL */
    /* For how many ticks the pasts that start empty would spoil what is learned. */
    uint32_t spoiled_ticks;
};

/* The matches last as long as `plan`. False when out of memory. */
bool nt_plan_match_tensors(nt_plan *plan, const nt_plan *earlier, nt_tensor_matches *matches);

static inline const nt_tensor *nt_matches_find(const nt_tensor_matches *matches,
                                               const nt_tensor *tensor) {
    return matches->kept_from[tensor->index];
}

/* Has a tensor, which may be NULL, start from its first values. */
static inline void nt_matches_drop(nt_tensor_matches *matches, const nt_tensor *tensor) {
    if (tensor)
        matches->kept_from[tensor->index] = NULL;
}

/* Whether a parameter of `earlier` has no place in `plan`. */
bool nt_plan_loses_weights(const nt_plan *plan, const nt_plan *earlier,
                           const nt_tensor_matches *matches);

/* Whether a tensor is a learner's bookkeeping, of the update in flight or for a rollback. It can
 * start afresh with no loss that a user would miss. */
bool nt_tensor_is_bookkeeping(const nt_tensor *tensor);

/* Whether a tensor has lost, or never had, values that a user would miss. */
static inline bool nt_tensor_starts_fresh(const nt_tensor *tensor,
                                          const nt_tensor_matches *matches) {
    return tensor->role != NT_TENSOR_CONSTANT && !nt_matches_find(matches, tensor) &&
           !nt_tensor_is_bookkeeping(tensor);
}

#endif
