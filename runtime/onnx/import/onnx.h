/* ONNX files: all that the rest of the library sees of them. docs/developing.md says how a graph
 * is lowered. */
#ifndef NT_RUNTIME_ONNX_IMPORT_ONNX_H
#define NT_RUNTIME_ONNX_IMPORT_ONNX_H

#include "graphs/ops/onnx.h"
#include "runtime/onnx/file/file.h"

/* The nodes that an onnx node lowers to, and how it joins them. */
typedef struct nt_onnx_lowered {
    nt_onnx_wiring wiring; /* `first_part` is left to the caller */
    const nt_model_node *parts;
} nt_onnx_lowered;

/* All that it gives is in `pool`. */
bool nt_onnx_lower(nt_onnx_lowered *lowered, const nt_onnx_file *file, const nt_model_node *node,
                   nt_pool *pool, nt_failure *failure);

/* The text of a model that runs the file, or NULL. */
const char *nt_onnx_starter_model(const char *path, size_t *length, nt_pool *pool,
                                  nt_failure *failure);

/* Fills in the present values of the tensor of that name. */
typedef struct nt_tensor_reader {
    bool (*read)(void *context, const char *name, float *values, nt_failure *failure);
    void *context;
} nt_tensor_reader;

/* Writes the file that `node` was lowered from, with the weights that `reader` gives. */
bool nt_onnx_export(const nt_onnx_file *file, const nt_model_node *node, nt_tensor_reader reader,
                    const char *path, nt_failure *failure);

/* The operators that can be lowered, in the order of their names. NULL past the last. */
const char *nt_onnx_operator_name(size_t index);

#endif
