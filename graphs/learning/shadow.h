/* The shadow pass: in each settle, it runs again the nodes whose inputs are different for learning
 * than for acting. A node is copied when something first asks for its port. */
#ifndef NT_GRAPHS_LEARNING_SHADOW_H
#define NT_GRAPHS_LEARNING_SHADOW_H

#include "graphs/plan/plan.h"

typedef struct nt_shadow {
    nt_pass pass;
    bool *differs; /* for each of the model's nodes: it depends on an input that is replaced */
} nt_shadow;

/* `inputs` names, for some of the model's inputs or nodes, the one to learn from instead. The nodes
 * that adapt by themselves move into the pass too. `shadow` must last as long as the plan. */
bool nt_shadow_open(nt_shadow *shadow, nt_node *owner, const nt_value *inputs, nt_failure *failure);

/* What stands for a live signal, once the pass has all its nodes. */
static inline const nt_signal *nt_shadow_signal(const nt_shadow *shadow, const nt_signal *live) {
    return shadow->pass.signals[live->index] ? shadow->pass.signals[live->index] : live;
}

#endif
