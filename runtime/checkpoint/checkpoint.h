/* Checkpoints: snapshots as safetensors files. docs/checkpoints.md has the format. */
#ifndef NT_RUNTIME_CHECKPOINT_CHECKPOINT_H
#define NT_RUNTIME_CHECKPOINT_CHECKPOINT_H

#include "runtime/checkpoint/snapshot.h"

/* `report` is as for nt_safetensors_write. */
bool nt_checkpoint_save(const nt_snapshot *snapshot, const char *path, nt_lineage *lineage,
                        FILE *report, nt_failure *failure);

/* Returns the snapshot, upgraded to today's format, or NULL. */
nt_snapshot *nt_checkpoint_read(const char *path, nt_failure *failure);

/* Reads a checkpoint or any other safetensors file into a zeroed snapshot, whose pool then needs
 * releasing whatever this returns. `kept` stays NULL unless it is a checkpoint. */
bool nt_tensor_file_read(nt_snapshot *file, const char *path, nt_failure *failure);

#endif
