/* Puts a new version of the model in the place of the running one, all or nothing. */
#ifndef NT_RUNTIME_CONTROL_SWAP_H
#define NT_RUNTIME_CONTROL_SWAP_H

#include "graphs/plan/reload.h"
#include "runtime/checkpoint/snapshot.h"
#include "runtime/control/state.h"

typedef struct nt_swap {
    nt_command_call *call;
    nt_model_file *file;
    const nt_snapshot *learned; /* for a revert: in place of what the running model has learned */
    /* Set if it succeeds, for the caller to free: what had been learned by then. NULL for a revert,
     * and if nothing changed. */
    nt_snapshot *before;
    nt_tensor_matches matches; /* of a rebuild */
    bool loses_weights;        /* a parameter was dropped, or started fresh; never for a revert */
    bool saves_before;         /* so `before` is a whole checkpoint, for the run's own file */
} nt_swap;

/* Writes its report to the call's answer. It uses the call's change unless nothing differs. */
bool nt_swap_make(nt_swap *swap);

#endif
