/* Matches tensors by name, shape and fingerprint. Each learner then drops the matches that hold
 * only together. */
#include "graphs/plan/reload.h"
#include <stdlib.h>
#include <string.h>

static const nt_tensor *find_match(const nt_tensor *tensor, const nt_plan *earlier) {
    const nt_tensor *old = nt_plan_find_tensor(earlier, tensor->name);
    return old && tensor->role != NT_TENSOR_CONSTANT && old->role == tensor->role &&
                   old->element == tensor->element && old->fingerprint == tensor->fingerprint &&
                   memcmp(old->shape, tensor->shape, sizeof old->shape) == 0
               ? old
               : NULL;
}

/* A signal's fingerprint names its node, but not that node's op. So all that lies downstream of a
 * node whose op has changed starts afresh. `replaced` is scratch, for each node. */
static void drop_downstream_of_new_ops(const nt_plan *plan, const nt_plan *earlier, bool *replaced,
                                       nt_tensor_matches *matches) {
    for (const nt_node *node = plan->first; node; node = node->next) {
        const nt_node *old = nt_plan_find_node(earlier, node->name, strlen(node->name));
        replaced[node->position] = old && old->op != node->op;
        for (const nt_edge *edge = node->edges; edge; edge = edge->next)
            replaced[node->position] |=
                edge->signal->node && replaced[edge->signal->node->position];
    }
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        const nt_node *owner = tensor->parameter ? tensor->parameter->node : tensor->node;
        if (replaced[owner->position] && !(owner->op->can & NT_OP_OWN_CHANNELS))
            nt_matches_drop(matches, tensor);
    }
}

static size_t ask_learner(const nt_node *node, const nt_plan *earlier, nt_tensor_matches *matches) {
    const nt_node *before = NULL;
    for (size_t i = 0; i < earlier->learner_count; ++i) {
        if (strcmp(earlier->learners[i].node->name, node->name) == 0)
            before = earlier->learners[i].node;
    }
    const size_t runs =
        node->op->learner->keep ? node->op->learner->keep(node, before, matches) : 0;
    return runs * nt_beat_every(node->beat);
}

/* Marks the nodes that learn or are trained, and all whose values reach those. */
static void mark_seen_by_learning(const nt_plan *plan, bool *seen) {
    for (size_t i = 0; i < plan->learner_count; ++i) {
        const nt_signal *labels = plan->learners[i].labels;
        if (labels && labels->node)
            seen[labels->node->position] = true;
    }
    for (const nt_node *node = plan->last; node; node = node->previous) {
        seen[node->position] |= node->traits.adapts || nt_node_goes_backward(node) ||
                                (node == node->live && nt_node_replaying_copy(node));
        for (const nt_edge *edge = node->edges; seen[node->position] && edge; edge = edge->next) {
            if (edge->signal->node)
                seen[edge->signal->node->position] = true;
        }
    }
}

/* The longest past of an op that starts empty where learning sees it. */
static size_t longest_empty_past(const nt_plan *plan, const bool *seen,
                                 const nt_tensor_matches *matches) {
    size_t longest = 0;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (tensor->flags & NT_TENSOR_RING && !nt_matches_find(matches, tensor) &&
            !nt_node_is_learner(tensor->node) && seen[tensor->node->position])
            longest = nt_max_size(longest, tensor->shape[0] * nt_beat_every(tensor->node->beat));
    }
    return longest;
}

bool nt_plan_match_tensors(nt_plan *plan, const nt_plan *earlier, nt_tensor_matches *matches) {
    const size_t tensors = plan->last_of.tensor ? plan->last_of.tensor->index + 1 : 0;
    const size_t nodes = plan->last->position + 1;
    matches->kept_from = nt_pool_take(&plan->pool, tensors, sizeof(nt_tensor *));
    bool *replaced = matches->kept_from ? nt_allocate(nodes, 2 * sizeof(bool)) : NULL;
    if (!replaced)
        return false;
    bool *seen = replaced + nodes;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next)
        matches->kept_from[tensor->index] = find_match(tensor, earlier);
    drop_downstream_of_new_ops(plan, earlier, replaced, matches);
    size_t spoiled = 0;
    for (size_t i = 0; i < plan->learner_count; ++i)
        spoiled = nt_max_size(spoiled, ask_learner(plan->learners[i].node, earlier, matches));
    mark_seen_by_learning(plan, seen);
    matches->spoiled_ticks = (uint32_t)nt_min_size(
        nt_max_size(spoiled, longest_empty_past(plan, seen, matches)), NT_OLDEST);
    free(replaced);
    return true;
}

bool nt_plan_loses_weights(const nt_plan *plan, const nt_plan *earlier,
                           const nt_tensor_matches *matches) {
    for (const nt_tensor *old = earlier->tensors; old; old = old->next) {
        if (old->role != NT_TENSOR_PARAMETER)
            continue;
        const nt_tensor *tensor = nt_plan_find_tensor(plan, old->name);
        if (!tensor || !nt_matches_find(matches, tensor))
            return true;
    }
    return false;
}

bool nt_tensor_is_bookkeeping(const nt_tensor *tensor) {
    if (!nt_node_is_learner(tensor->node) ||
        tensor->flags & (NT_TENSOR_RING | NT_TENSOR_FOLLOWS_WEIGHTS))
        return false;
    return tensor->flags & NT_TENSOR_OPTIONAL || tensor->role == NT_TENSOR_STATE;
}
