/* A model's inputs, nodes and outputs, and what each reads: the `graph` of a stream's schema. */
#ifndef NT_RUNTIME_STREAM_GRAPH_H
#define NT_RUNTIME_STREAM_GRAPH_H

#include "graphs/plan/plan.h"
#include "runtime/formats/json.h"

/* `model` differs from the plan's own in live keys at most. */
json_t *nt_graph_describe(const nt_plan *plan, const nt_model *model);

/* Whether a node is one of those that an imported graph was lowered into. */
bool nt_graph_is_part(const nt_node *node);

/* Does nothing if `names` is NULL. */
void nt_graph_add_names(json_t *object, const char *key, const char *const *names, size_t count);

#endif
