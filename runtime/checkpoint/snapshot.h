/* A copy of an engine's state. It is laid out as a checkpoint is, so that it depends on no engine
 * and no frame layout. */
#ifndef NT_RUNTIME_CHECKPOINT_SNAPSHOT_H
#define NT_RUNTIME_CHECKPOINT_SNAPSHOT_H

#include <neurotick/neurotick.h>

#include "runtime/formats/safetensors.h"

/* What a checkpoint notes of each tensor. */
typedef struct nt_kept {
    nt_tensor_role role;
    uint64_t fingerprint;
} nt_kept;

struct nt_snapshot {
    nt_pool pool;
    uint64_t tick;
    uint64_t version; /* of the file that it was read from */
    /* Its notes name the model's columns, or are those of the file that it was read from. */
    nt_safetensors contents;
    nt_kept *kept;       /* for each tensor of `contents` */
    nt_lineage *lineage; /* its engine's, if the host took it */
};

typedef enum nt_fit {
    NT_FITS,
    NT_FIT_MISSING,
    NT_FIT_OTHER_SHAPE,
    NT_FIT_OTHER_FINGERPRINT
} nt_fit;

/* Looks for the tensor of the same name. A file that is no checkpoint has no fingerprints to
 * compare. */
nt_fit nt_snapshot_match(const nt_snapshot *snapshot, const nt_stored_tensor *ours,
                         uint64_t fingerprint, const nt_stored_tensor **saved);

/* Indexed by nt_tensor_role, and ended by NULL. */
extern const char *const nt_role_names[];

#endif
