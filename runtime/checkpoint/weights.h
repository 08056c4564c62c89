/* A model's `weights`: parameters from a checkpoint, or from any safetensors file. */
#ifndef NT_RUNTIME_CHECKPOINT_WEIGHTS_H
#define NT_RUNTIME_CHECKPOINT_WEIGHTS_H

#include "graphs/plan/plan.h"
#include "runtime/config/model_file.h"

/* What came of loading them. It starts zeroed. */
typedef struct nt_loaded_weights {
    const char *fresh_nodes; /* the names of the nodes that the file leaves out, or NULL */
    uint64_t digest;         /* of the file */
} nt_loaded_weights;

/* Gives the nodes of `file`'s plan, which is not yet placed, their first parameters. A node that
 * the weights say nothing of starts fresh. `fresh_nodes` comes from `pool`. */
bool nt_weights_load(nt_loaded_weights *loaded, const nt_model_file *file, nt_plan *plan,
                     nt_pool *pool, nt_failure *failure);

/* The same for each node that the weights can give whole, if they can be read at all. */
void nt_weights_load_fitting(const nt_model_file *file, nt_plan *plan);

#endif
