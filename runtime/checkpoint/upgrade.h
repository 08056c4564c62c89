/* Brings a checkpoint of an earlier format up to today's, in memory. */
#ifndef NT_RUNTIME_CHECKPOINT_UPGRADE_H
#define NT_RUNTIME_CHECKPOINT_UPGRADE_H

#include "runtime/checkpoint/snapshot.h"

/* Leaves any other file as it is. */
bool nt_snapshot_upgrade(nt_snapshot *snapshot, nt_failure *failure);

#endif
