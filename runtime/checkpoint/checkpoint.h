/* Writes snapshots as files. */
#ifndef NT_RUNTIME_CHECKPOINT_CHECKPOINT_H
#define NT_RUNTIME_CHECKPOINT_CHECKPOINT_H

#include "runtime/checkpoint/snapshot.h"

/* `report` is as for nt_safetensors_write. */
bool nt_checkpoint_save(const nt_snapshot *snapshot, const char *path, nt_lineage *lineage,
                        FILE *report, nt_failure *failure);

#endif
