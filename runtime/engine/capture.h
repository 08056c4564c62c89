/* Takes a snapshot at a boundary, with the ticks waiting for no allocation, bus or disk. */
#ifndef NT_RUNTIME_ENGINE_CAPTURE_H
#define NT_RUNTIME_ENGINE_CAPTURE_H

#include "runtime/checkpoint/snapshot.h"
#include "runtime/engine/change.h"

typedef struct nt_capture {
    /* Set by the caller, with the rest zeroed. */
    bool learned_only;  /* parameters, and what the optimizers know of them */
    size_t spare_bytes; /* of staging memory, for the caller's own use */

    char *spare;
    nt_backend *backend;
    nt_move fetch;
    nt_snapshot *snapshot; /* the caller's to free, whatever happens */
} nt_capture;

/* Adds the copies to a change, which already has its instance if it is to get one. */
bool nt_capture_prepare(nt_capture *capture, nt_engine *engine, nt_change *change,
                        nt_failure *failure);

/* Completes the snapshot, once the change is made. */
bool nt_capture_fetch(nt_capture *capture, const nt_change *change, nt_failure *failure);

/* Adds the notes of the running model's columns, which a checkpoint has. */
bool nt_capture_note_columns(nt_capture *capture, const nt_engine *engine, nt_failure *failure);

/* Takes a whole snapshot by all of those steps, or returns NULL. It needs the control's lock. */
nt_snapshot *nt_capture_all(nt_engine *engine, bool direct, nt_failure *failure);

#endif
