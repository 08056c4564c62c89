/* AdamW or SGD over some parameters, with the copies that a rollback goes back to. */
#ifndef NT_GRAPHS_LEARNING_OPTIMIZER_H
#define NT_GRAPHS_LEARNING_OPTIMIZER_H

#include "graphs/plan/declare.h"
#include "graphs/plan/reload.h"
#include "kernels/optim/decide.h"
#include "kernels/optim/rows.h"

/* A trained parameter, and what the optimizer keeps for it. */
typedef struct nt_trained nt_trained;
struct nt_trained {
    nt_trained *next;
    const nt_tensor *parameter;
    nt_claim claim;
    const nt_tensor *momentum;
    const nt_tensor *variance;    /* or NULL */
    const nt_tensor *good_copies; /* two, for a rollback */
    const nt_tensor *stamps;      /* if it is trained by rows; see kernels/optim/rows.h */
};

/* Its owner, a learner that has asked for updates, sets the first two. */
typedef struct nt_optimizer {
    nt_node *owner;
    bool adam;
    nt_trained *trained;
    nt_trained *last_trained;
    size_t values; /* of all those */
    const nt_tensor *steps;
    const nt_tensor *labelled; /* whether the update in flight has any label */
    const nt_tensor *rollback; /* an nt_rollback_state */
    nt_optimizer_arguments arguments;
} nt_optimizer;

/* Claims a parameter, and declares its gradient and moments. */
bool nt_optimizer_add(nt_optimizer *optimizer, nt_tensor *parameter, nt_failure *failure);

/* Declares the rest, once all are added. An update has a loss for each of `rows`. */
void nt_optimizer_declare(nt_optimizer *optimizer, uint32_t rows);

/* From the gradients to new parameters. */
void nt_optimizer_emit(const nt_optimizer *optimizer, nt_emitter *emitter);

/* For an edit. `earlier` is NULL if nothing was trained before it. */
void nt_optimizer_keep(const nt_optimizer *optimizer, const nt_optimizer *earlier,
                       nt_tensor_matches *matches);

/* Of one step, on one CPU core. */
double nt_optimizer_cost_ns(const nt_optimizer *optimizer);

#endif
