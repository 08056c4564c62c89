/* A model's `weights`: parameters from a checkpoint, or from any safetensors file. */
#ifndef NT_RUNTIME_CHECKPOINT_WEIGHTS_H
#define NT_RUNTIME_CHECKPOINT_WEIGHTS_H

#include "runtime/instance/instance.h"

/* Gives the nodes of an instance that is not yet placed their first parameters. A node that the
 * file says nothing of starts fresh, and is listed in `fresh_nodes`. */
bool nt_instance_load_weights(nt_instance *instance, nt_failure *failure);

/* The same for each node that the file can give whole, if it can be read at all. */
void nt_instance_load_weights_that_fit(nt_instance *instance);

#endif
