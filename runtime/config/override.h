/* Overrides of a model's keys, as `--set` and `ctl set` give them. */
#ifndef NT_RUNTIME_CONFIG_OVERRIDE_H
#define NT_RUNTIME_CONFIG_OVERRIDE_H

#include "runtime/formats/tree.h"

/* Returns a tree like `root` with "dotted.path=value" applied. */
const nt_tree *nt_tree_override(const nt_tree *root, const char *assignment, nt_pool *pool,
                                nt_failure *failure);

#endif
