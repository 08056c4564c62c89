/* The list of all that a snapshot keeps of an engine. */
#ifndef NT_RUNTIME_ENGINE_SAVED_STATE_H
#define NT_RUNTIME_ENGINE_SAVED_STATE_H

#include "runtime/checkpoint/snapshot.h"
#include "runtime/engine/engine.h"

/* A tensor of the model, or else the engine's own memory at `stored.data`. */
typedef struct nt_saved_item {
    nt_stored_tensor stored;
    nt_kept kept;
    const nt_instance_tensor *tensor;
    bool optional;     /* a snapshot may lack one that fits */
    const void *first; /* what it becomes if the snapshot lacks it, or NULL to stay as it is */
    const bool *stays; /* or NULL. If true, it stays as it is whatever the snapshot has. */
    const nt_plugin_instance *plugin; /* whose state it is, or NULL */
} nt_saved_item;

typedef struct nt_saved_state {
    nt_pool pool;
    nt_saved_item *items;
    size_t count;
} nt_saved_state;

/* It reads no value, so the engine may be ticking on another thread. Release the pool whatever this
 * returns. */
bool nt_saved_state_list(nt_saved_state *all, nt_engine *engine, nt_failure *failure);

/* Whether a snapshot may have an item of that name that the engine has no use for. */
bool nt_saved_item_may_be_extra(const char *name);

#endif
