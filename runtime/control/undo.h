/* The steps that `revert` can go back by. */
#ifndef NT_RUNTIME_CONTROL_UNDO_H
#define NT_RUNTIME_CONTROL_UNDO_H

#include "runtime/checkpoint/snapshot.h"
#include "runtime/config/model_file.h"

#define NT_UNDO_STEPS 8

/* The engine as it was just before an edit. */
typedef struct nt_undo_step {
    nt_model_file *file;
    nt_snapshot *learned;
    nt_lineage *lineage;
    bool loses_weights;     /* the edit dropped a parameter, or started one fresh */
    uint64_t trained_ticks; /* since the last edit that did; nt_undo_push sets it */
} nt_undo_step;

/* Starts zeroed. */
typedef struct nt_undo {
    nt_undo_step steps[NT_UNDO_STEPS + 1];
    size_t count;
    uint64_t last_loss_tick;
} nt_undo;

/* Takes over what the step holds. An edit that loses no weights never pushes out one that did, and
 * never puts it more than two steps back. */
void nt_undo_push(nt_undo *undo, nt_undo_step step);

/* The latest step, or NULL. */
const nt_undo_step *nt_undo_latest(const nt_undo *undo);
void nt_undo_pop(nt_undo *undo);

void nt_undo_release(nt_undo *undo);

#endif
