/* op: lif_exp. It has two paths, which give the same spikes where both can run.
 *
 * The sparse path steps only the neurons that something has reached, each through
 * a whole tick on its own. That needs one kind of neuron, which rests when left alone, and one
 * delay of at least a tick. Any other network is a circuit. */
#ifndef NT_GRAPHS_OPS_LIF_EXP_PATH_H
#define NT_GRAPHS_OPS_LIF_EXP_PATH_H

#include "graphs/plan/declare.h"

bool nt_lif_exp_path_describe(nt_node *node, nt_failure *failure);
bool nt_lif_exp_path_close_loop(nt_node *node, nt_failure *failure);
bool nt_lif_exp_path_derive(const nt_node *node, const void *config, nt_arena *arena,
                            nt_failure *failure);
bool nt_lif_exp_path_lay_out(nt_node *node);
void nt_lif_exp_path_emit(const nt_node *node, nt_emitter *emitter);

#endif
