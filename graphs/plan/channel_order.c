/* Walks forward from the input, in running order. */
#include "graphs/plan/channel_order.h"
#include <stdlib.h>

/* `marks` says it of each node. */
static bool is_ordered_by(const nt_signal *signal, const nt_signal *input, const bool *marks) {
    return signal->node ? marks[signal->node->position] : signal == input;
}

/* Returns whether it has marked any more. */
static bool mark_once(const nt_plan *plan, const nt_signal *input, bool through_labels,
                      bool *marks) {
    bool news = false;
    for (const nt_node *node = plan->first; node; node = node->next) {
        const unsigned can = node->op->can;
        const bool mixes = can & NT_OP_MIXES_CHANNELS && !node->traits.has_positions;
        bool follows = through_labels && node->main_port && node->main_port->learned;
        const bool own_order = can & NT_OP_OWN_CHANNELS || node->traits.picks_by_name;
        for (const nt_edge *edge = node->edges; !own_order && edge; edge = edge->next) {
            const bool mixed = mixes && edge->differentiable;
            follows |= !mixed && is_ordered_by(edge->signal, input, marks);
        }
        news |= follows && !marks[node->position];
        marks[node->position] |= follows;
    }
    return news;
}

/* A loop takes another round. */
static void mark_nodes(const nt_plan *plan, const nt_signal *input, bool through_labels,
                       bool *marks) {
    for (bool news = true; news;)
        news = mark_once(plan, input, through_labels, marks);
}

bool nt_plan_follows_order(const nt_plan *plan, const nt_signal *signal, const nt_signal *input,
                           bool *follows) {
    bool *marks = nt_allocate(plan->last->position + 1, sizeof *marks);
    if (!marks)
        return false;
    mark_nodes(plan, input, false, marks);
    bool orders_labels = false;
    for (size_t i = 0; i < plan->learner_count; ++i) {
        const nt_signal *labels = plan->learners[i].labels;
        orders_labels |= labels && is_ordered_by(labels, input, marks);
    }
    if (orders_labels)
        mark_nodes(plan, input, true, marks);
    *follows = is_ordered_by(signal, input, marks);
    free(marks);
    return true;
}
