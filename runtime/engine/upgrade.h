/* Brings a checkpoint of an earlier format up to today's, in memory. */
#ifndef NT_RUNTIME_ENGINE_UPGRADE_H
#define NT_RUNTIME_ENGINE_UPGRADE_H

#include "runtime/engine/snapshot.h"

/* From format 1, in which an rls node kept its covariance as `root`. False when out of memory. */
bool nt_snapshot_upgrade_from_1(nt_snapshot *snapshot);

#endif
