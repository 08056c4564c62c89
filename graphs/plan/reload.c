/* Matches tensors by name, shape and meaning, and then parts those of the learner that hold only
 * together. */
#include "graphs/plan/reload.h"

#include "graphs/learning/gradient/learner.h"

static const nt_tensor *find_match(const nt_tensor *tensor, const nt_plan *earlier) {
    const nt_tensor *old = nt_plan_find_tensor(earlier, tensor->name);
    return old && tensor->role != NT_TENSOR_CONSTANT && old->role == tensor->role &&
                   old->element == tensor->element && old->fingerprint == tensor->fingerprint &&
                   memcmp(old->shape, tensor->shape, sizeof old->shape) == 0
               ? old
               : NULL;
}

static void start_fresh(const nt_tensor *tensor) {
    if (tensor)
        ((nt_tensor *)tensor)->kept_from = NULL;
}

/* A signal's meaning names its node, but not that node's op. */
static void start_fresh_behind_new_ops(nt_plan *plan, const nt_plan *earlier) {
    for (nt_node *node = plan->first; node; node = node->next) {
        for (size_t i = 0; i < earlier->node_count; ++i)
            node->replaced |=
                earlier->nodes[i].op != node->op && strcmp(earlier->nodes[i].name, node->name) == 0;
        for (const nt_edge *edge = node->edges; edge; edge = edge->next)
            node->replaced |= edge->signal->node && edge->signal->node->replaced;
    }
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        const nt_node *owner = tensor->parameter ? tensor->parameter->node : tensor->node;
        start_fresh(owner->replaced && !owner->op->own_channels ? tensor : NULL);
    }
}

static bool is_replay(const nt_tensor *tensor) {
    return tensor->is_ring && tensor->node == tensor->node->plan->learner;
}

/* The recorded clocks vouch for every other recording. */
static void carry_replay_whole(nt_plan *plan) {
    bool whole = true;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next)
        whole &= !is_replay(tensor) || tensor->kept_from;
    for (const nt_tensor *tensor = plan->tensors; !whole && tensor; tensor = tensor->next)
        start_fresh(is_replay(tensor) ? tensor : NULL);
}

/* A parameter's own meaning covers what it reads, and not what it was taught to give. */
static bool labels_have_moved(const nt_plan *plan, const nt_plan *earlier) {
    if (!earlier->update_every)
        return false;
    const nt_signal *now = nt_learner_of(plan)->scoring.labels;
    const nt_signal *before = nt_learner_of(earlier)->scoring.labels;
    return strcmp(now->name, before->name) == 0 && now->size == before->size &&
           now->fingerprint != before->fingerprint;
}

/* New weights are drawn for signals of unit size, so their units must be found anew. */
static void survey_anew_for(const nt_learner *learner, const nt_trained *fresh) {
    start_fresh(fresh->inputs);
    start_fresh(fresh->bias_rounding);
    if (fresh->gives_labels)
        start_fresh(learner->safeguards.labels);
}

static void carry_optimizer(nt_plan *plan, const nt_plan *earlier) {
    const nt_learner *learner = nt_learner_of(plan);
    const bool relabelled = labels_have_moved(plan, earlier);
    bool all = true;
    bool any = false;
    for (const nt_trained *t = learner->trained; t; t = t->next) {
        if (relabelled) {
            start_fresh(t->parameter);
            start_fresh(t->momentum);
            start_fresh(t->variance);
        }
        if (!t->parameter->kept_from)
            survey_anew_for(learner, t);
        all &= t->parameter->kept_from && t->copies->kept_from;
        any |= t->momentum->kept_from != NULL;
    }
    all = all && learner->optimizer.value_share == nt_learner_of(earlier)->optimizer.value_share;
    if (!any)
        start_fresh(learner->steps);
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        const bool in_flight = tensor->role == NT_TENSOR_STATE;
        if (nt_tensor_is_incidental(tensor) &&
            (!all || (in_flight && !plan->update_delay != !earlier->update_delay)))
            start_fresh(tensor);
    }
}

/* A window reaches back less far than the replay that it is drawn from. */
static uint32_t reach_of(const nt_plan *plan, const nt_tensor *ring) {
    const uint32_t depth = (uint32_t)ring->shape[0];
    const uint32_t choices = is_replay(ring) ? nt_learner_of(plan)->pick.choices : 0;
    return depth >= choices && choices ? depth - choices + 1 : depth;
}

/* Marks the nodes that learn, and all that those see. */
static void mark_teachers(nt_plan *plan) {
    const nt_signal *labels = plan->update_every ? nt_learner_of(plan)->scoring.labels : NULL;
    for (nt_node *node = plan->last; node; node = node->previous) {
        node->teaches |= node == plan->learner || node->adapts || node->backward ||
                         node->copies[NT_PASS_WINDOW] || (labels && labels->node == node);
        for (const nt_edge *edge = node->edges; node->teaches && edge; edge = edge->next) {
            if (edge->signal->node)
                edge->signal->node->teaches = true;
        }
    }
}

uint32_t nt_plan_match_tensors(nt_plan *plan, const nt_plan *earlier) {
    for (nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next)
        tensor->kept_from = find_match(tensor, earlier);
    start_fresh_behind_new_ops(plan, earlier);
    carry_replay_whole(plan);
    if (plan->update_every)
        carry_optimizer(plan, earlier);
    mark_teachers(plan);
    size_t spoiled = 0;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (tensor->is_ring && !tensor->kept_from && tensor->node->teaches)
            spoiled = nt_max_size(spoiled, reach_of(plan, tensor));
    }
    return (uint32_t)spoiled;
}

bool nt_plan_loses_weights(const nt_plan *plan, const nt_plan *earlier) {
    for (const nt_tensor *old = earlier->tensors; old; old = old->next) {
        if (old->role != NT_TENSOR_PARAMETER)
            continue;
        const nt_tensor *tensor = nt_plan_find_tensor(plan, old->name);
        if (!tensor || !tensor->kept_from)
            return true;
    }
    return false;
}

static bool is_ordered_by(const nt_signal *signal, const nt_signal *input) {
    return signal->node ? signal->node->follows_order : signal == input;
}

static void mark_order(const nt_plan *plan, const nt_signal *input, bool through_labels) {
    for (nt_node *node = plan->first; node; node = node->next) {
        node->follows_order = through_labels && node->learned;
        for (const nt_edge *edge = node->edges; !node->op->own_channels && edge; edge = edge->next)
            node->follows_order |= !(node->op->mixes_channels && edge->differentiable) &&
                                   is_ordered_by(edge->signal, input);
    }
}

bool nt_plan_follows_order(const nt_plan *plan, const nt_signal *signal, const nt_signal *input) {
    mark_order(plan, input, false);
    if (plan->update_every && is_ordered_by(nt_learner_of(plan)->scoring.labels, input))
        mark_order(plan, input, true);
    return is_ordered_by(signal, input);
}

bool nt_tensor_is_incidental(const nt_tensor *tensor) {
    return tensor->node == tensor->node->plan->learner && !tensor->is_ring &&
           !tensor->follows_weights && (tensor->optional || tensor->role == NT_TENSOR_STATE);
}
