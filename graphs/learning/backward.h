/* Takes gradients back from a signal to the parameters that it depends on. */
#ifndef NT_GRAPHS_LEARNING_BACKWARD_H
#define NT_GRAPHS_LEARNING_BACKWARD_H

#include "graphs/plan/declare.h"

/* Whether a parameter is to be trained. `frozen` lists the nodes and tensors that are not. */
bool nt_backward_trains(const nt_value *frozen, const nt_tensor *tensor);

/* Fails unless each of `frozen` names a node or a parameter that gradients can train. */
bool nt_backward_check_frozen(const nt_plan *plan, const nt_value *frozen, nt_failure *failure);

/* Gives a gradient to each port between a trained parameter and `output`. False if there is none.
 */
bool nt_backward_mark(nt_signal *output, const nt_value *frozen);

/* Appends the backward phase of one node, or of all from that of `output` back, with the sums of
 * their partial gradients. */
void nt_backward_emit_node(nt_emitter *emitter, const nt_node *node);
void nt_backward_emit(nt_emitter *emitter, const nt_signal *output);

/* Once `output` is marked: whether its gradient, and not another learner's, reaches the node. */
bool nt_backward_passes(const nt_node *node, const nt_signal *output);

#endif
