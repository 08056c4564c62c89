/* Writes an engine's state from outside: one tensor, a whole snapshot, or its first values. Each
 * call reaches a boundary first, so it blocks. */
#ifndef NT_RUNTIME_ENGINE_RESTORE_H
#define NT_RUNTIME_ENGINE_RESTORE_H

#include "runtime/checkpoint/snapshot.h"
#include "runtime/engine/engine.h"

/* `data` has as many bytes as the tensor, which is no constant. */
bool nt_engine_write_tensor(nt_engine *engine, const nt_tensor *tensor, const void *data);

/* Changes nothing if the snapshot is of another model. It needs the control's lock. */
bool nt_engine_restore(nt_engine *engine, const nt_snapshot *snapshot);

bool nt_engine_reset(nt_engine *engine, nt_reset_scope scope);

#endif
