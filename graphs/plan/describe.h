/* Describes nodes as their readers ask for them: resolves sources, and copies nodes into passes. */
#ifndef NT_GRAPHS_PLAN_DESCRIBE_H
#define NT_GRAPHS_PLAN_DESCRIBE_H

#include "graphs/plan/plan.h"

/* Has the node's op describe it, and puts it last in the running order. */
bool nt_plan_describe_node(nt_node *node, nt_failure *failure);

/* Finds the live f32 signal that `source` names, describing its node first if need be. */
nt_signal *nt_plan_source(nt_plan *plan, const nt_value *source, nt_failure *failure);

/* The same for a list of indices, or spikes. */
nt_signal *nt_plan_list_source(nt_plan *plan, const nt_value *source, nt_failure *failure);

/* Fails at `place` if the node's rows, with so many values each, are more than a signal can have.
 */
bool nt_node_check_values(const nt_node *node, size_t per_row, const nt_place *place,
                          nt_failure *failure);

/* Fails, naming `latest`, if the plan has outgrown its limit. */
bool nt_plan_check_memory(const nt_node *latest, nt_failure *failure);

/* The same, but only after a large node, since the sum is over all. */
bool nt_plan_check_node_memory(const nt_node *node, nt_failure *failure);

/* Sets `learned` in each port that depends on a parameter which is claimed so far. */
void nt_plan_mark_learned(const nt_plan *plan);

/* For a node that has found more sources in `close_loop`: moves those that come after it, and what
 * their acts read, to just before it. False when out of memory. */
bool nt_plan_run_sources_before(nt_node *reader);

/* For a learner's describe: adds a pass whose first fields it has set. `pass` must last as long as
 * the plan. */
bool nt_pass_open(nt_pass *pass, nt_failure *failure);

/* What stands for a live signal in that pass, or NULL with a failure. */
nt_signal *nt_pass_signal(nt_pass *pass, nt_signal *live, nt_failure *failure);

/* For a pass's `signal` call: copies the node of a live port, whose op must be copyable, and
 * returns the copy's port. */
nt_signal *nt_pass_copy(nt_pass *pass, const nt_signal *port, nt_failure *failure);

#endif
