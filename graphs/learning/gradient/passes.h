/* Makes the shadow and window passes. A node is copied when something first asks for its port, so
 * a pass holds only what it needs. */
#ifndef NT_GRAPHS_LEARNING_GRADIENT_PASSES_H
#define NT_GRAPHS_LEARNING_GRADIENT_PASSES_H

#include "graphs/plan/plan.h"
#include "kernels/replay/replay.h"

/* What stands for a live signal in a pass, or NULL with a failure. */
nt_signal *nt_pass_signal(nt_plan *plan, nt_pass_kind kind, nt_signal *live, nt_failure *failure);

/* Applies `learn.inputs`, and moves the nodes that adapt by themselves into the shadow pass. */
bool nt_pass_replace_inputs(nt_plan *plan, const nt_value *inputs, nt_failure *failure);

/* For nodes of the window pass. They return false or NULL when out of memory. */
bool nt_window_add_input(nt_node *node, nt_gather_kind kind, uint32_t steps, nt_signal *live,
                         void *binding);
const nt_tensor *nt_pass_copy_tensor(nt_node *node, const nt_tensor *tensor);

static inline bool nt_window_add_past(nt_node *node, nt_past *past) {
    return nt_window_add_input(node, NT_GATHER_BEFORE, past->ring.depth, past->signal->live,
                               &past->ring.values);
}

#endif
