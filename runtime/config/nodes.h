/* Reads the nodes and the learners of a model. */
#ifndef NT_RUNTIME_CONFIG_NODES_H
#define NT_RUNTIME_CONFIG_NODES_H

#include "runtime/config/entries.h"
#include "runtime/config/record.h"

/* The keys that any node may have, beside its op's. */
extern const nt_key_table nt_node_keys;

/* Each also lists what it has read in `entries`. The learners come after the nodes. */
bool nt_read_nodes(const nt_reader *reader, const nt_value *section, nt_model *model,
                   nt_entries *entries);
bool nt_read_learners(const nt_reader *reader, const nt_tree *root, nt_model *model,
                      nt_entries *entries);

#endif
