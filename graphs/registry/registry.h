/* Every op and learner that a model can name. The model reader, `neurotick keys` and the schema
 * walk these lists. */
#ifndef NT_GRAPHS_REGISTRY_REGISTRY_H
#define NT_GRAPHS_REGISTRY_REGISTRY_H

#include "graphs/plan/op.h"

/* Each is ended by NULL. */
extern const nt_op *const nt_ops[];
extern const nt_op *const nt_learners[];

#endif
