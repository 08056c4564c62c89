/* The names of a signal's channels, which pass through the nodes that keep channels apart. */
#ifndef NT_GRAPHS_PLAN_CHANNEL_NAMES_H
#define NT_GRAPHS_PLAN_CHANNEL_NAMES_H

#include "graphs/plan/plan.h"

/* A node makes up no more names than this. A wider port has none. */
#define NT_MAX_MADE_NAMES 4096

/* The list in the node's key `names`, or NULL. */
static inline const nt_value *nt_node_given_names(const nt_node *node) {
    return nt_node_in_model(node, node->plan->model)->names;
}

/* Once the node is described: puts those in place of what its op has named its main port. */
bool nt_node_take_given_names(nt_node *node, nt_failure *failure);

/* What a model calls the signal: a node's main port goes by the node's name. */
const char *nt_signal_short_name(const nt_signal *signal);

/* Names the main port's channels after those that its node's `picks` copy, if any has a name. Where
 * two sources share a name, each name gets its source's before it. */
void nt_node_name_picks(nt_node *node, const nt_source_channel *picks);

/* Names them as the node's sources, side by side. */
void nt_node_name_as_sources(nt_node *node);

/* Finds a channel by its name, or else by its number. */
bool nt_signal_find_channel(const nt_signal *signal, const nt_value *wanted, uint32_t *channel,
                            nt_failure *failure);

/* For two signals whose channels go together by position. Fails at `place` if they have the same
 * names in another order. */
bool nt_signals_check_order(const nt_signal *a, const nt_signal *b, const nt_place *place,
                            nt_failure *failure);

#endif
