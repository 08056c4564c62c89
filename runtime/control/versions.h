/* The version of the model that runs, those that `revert` can go back to, and where the next is
 * read from. The control's lock guards all of it. */
#ifndef NT_RUNTIME_CONTROL_VERSIONS_H
#define NT_RUNTIME_CONTROL_VERSIONS_H

#include "runtime/control/undo.h"

typedef struct nt_model_versions {
    nt_model_file *file; /* the latest that was accepted */
    nt_undo undo;
    nt_lineage *lineage; /* of the weights that run */

    const char *folder; /* the working folder at open, which the next two may count from */
    const char *model_path;
    const char *data_directory;
    bool from_file;
    uint64_t stamp;     /* of the model's file, when it was last read */
    nt_failure refusal; /* of that reading; of no kind if it was accepted */
    nt_pool pool;
} nt_model_versions;

/* `request` read `first`, whose file had this `stamp` just before. False when out of memory. It
 * needs releasing either way. */
bool nt_versions_open(nt_model_versions *versions, nt_model_file *first, uint64_t weights_digest,
                      const nt_model_request *request, uint64_t stamp);

/* The version that NT_RELOAD, NT_SET or NT_UNSET asks for, held once; or NULL. */
nt_model_file *nt_versions_read_next(nt_model_versions *versions, nt_command command,
                                     const char *argument, nt_failure *failure);

/* The weights that run are now those of `lineage`, or with NULL those of the file with this digest,
 * or with neither they start anew. */
void nt_versions_set_lineage(nt_model_versions *versions, nt_lineage *lineage, uint64_t digest);

/* Writes a snapshot of the running lineage, and says so in `report`. */
bool nt_versions_save(const nt_model_versions *versions, const nt_snapshot *snapshot,
                      const char *path, FILE *report, nt_failure *failure);

void nt_versions_release(nt_model_versions *versions);

#endif
