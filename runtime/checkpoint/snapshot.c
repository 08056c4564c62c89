/* Matches a snapshot's tensors with a model's, and frees a snapshot. */
#include "runtime/checkpoint/snapshot.h"

#include <stdlib.h>

const char *const nt_role_names[] = {"constant", "parameter", "state", "learning", NULL};

nt_fit nt_snapshot_match(const nt_snapshot *snapshot, const nt_stored_tensor *ours,
                         uint64_t fingerprint, const nt_stored_tensor **saved) {
    *saved = nt_safetensors_find(&snapshot->contents, ours->name);
    if (!*saved)
        return NT_FIT_MISSING;
    if (!nt_stored_alike(*saved, ours))
        return NT_FIT_OTHER_SHAPE;
    const bool same =
        !snapshot->kept ||
        snapshot->kept[*saved - snapshot->contents.tensors].fingerprint == fingerprint;
    return same ? NT_FITS : NT_FIT_OTHER_FINGERPRINT;
}

void nt_snapshot_free(nt_snapshot *snapshot) {
    if (!snapshot)
        return;
    nt_lineage_drop(snapshot->lineage);
    nt_pool_release(&snapshot->pool);
    free(snapshot);
}
