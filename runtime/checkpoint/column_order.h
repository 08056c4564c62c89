/* A parameter's fingerprint covers the channels that it reads, and not those that it gives. So a
 * checkpoint notes the columns of its labels and outputs, and a model that lists them in another
 * order can be told apart. */
#ifndef NT_RUNTIME_CHECKPOINT_COLUMN_ORDER_H
#define NT_RUNTIME_CHECKPOINT_COLUMN_ORDER_H

#include "runtime/checkpoint/snapshot.h"

/* Notes the plan's columns in a snapshot that has no notes yet. False when out of memory. */
bool nt_column_order_note(nt_snapshot *snapshot, const nt_plan *plan);

bool nt_column_order_is_note(const char *key);

/* Fails at `place`, which may be NULL, if the file at `path` was trained for another order. */
bool nt_column_order_check(const nt_snapshot *file, const nt_plan *plan, const char *path,
                           const nt_place *place, nt_failure *failure);

#endif
