/* Files in the safetensors format: the length of a JSON header, that header, and the tensors'
 * bytes.
 *
 * What we write has a CRC-32 of the whole file among its metadata, worked out with its own digits
 * as zeros. A file that has one is checked against it. */
#ifndef NT_RUNTIME_FORMATS_SAFETENSORS_H
#define NT_RUNTIME_FORMATS_SAFETENSORS_H

#include <stdio.h>

#include "graphs/plan/plan.h"
#include "runtime/formats/lineage.h"

#define NT_STORED_RANK 8

/* Indexed by nt_element; NULL for one that files do not hold. */
extern const char *const nt_dtype_names[];

typedef struct nt_stored_tensor {
    const char *name;
    nt_element element;
    unsigned rank;
    size_t shape[NT_STORED_RANK];
    size_t bytes;
    void *data;
} nt_stored_tensor;

typedef struct nt_note {
    const char *key;
    const char *text;
} nt_note;

typedef struct nt_safetensors {
    nt_stored_tensor *tensors;
    size_t tensor_count;
    nt_note *notes; /* the metadata, but for the checksum */
    size_t note_count;
    bool checked;    /* when read: it had a checksum */
    uint64_t digest; /* if it had: a hash of the file's content, by which a lineage knows it */
} nt_safetensors;

/* Replaces the file as runtime/system/replace.h says, and adds the new one to `lineage`. Other work
 * that is in the way is kept as PATH.kept-N, with an indented line in `report` if that is given. */
bool nt_safetensors_write(const nt_safetensors *contents, const char *path, nt_lineage *lineage,
                          FILE *report, nt_failure *failure);

/* Fails if there is a file at `path` that holds something else. */
bool nt_safetensors_may_replace(const char *path, nt_failure *failure);

/* All that it reads belongs to `pool`. A tensor of a type that no op has is an error. */
bool nt_safetensors_read(nt_safetensors *contents, const char *path, nt_pool *pool,
                         nt_failure *failure);

/* These return NULL if there is none. The key is `prefix` followed by `name`. */
const char *nt_safetensors_note(const nt_safetensors *contents, const char *prefix,
                                const char *name);
const nt_stored_tensor *nt_safetensors_find(const nt_safetensors *contents, const char *name);

/* Such as "F32 [3, 4]". */
const char *nt_stored_describe(const nt_stored_tensor *tensor, char (*buffer)[200]);

/* Whether the types and shapes are equal. */
bool nt_stored_alike(const nt_stored_tensor *a, const nt_stored_tensor *b);

/* A plan's tensor, with no `data`. */
nt_stored_tensor nt_stored_like(const nt_tensor *tensor);

#endif
