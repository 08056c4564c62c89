/* Joins biases, gains and activations to their layers, and the steps of a normaliser to each other.
 */
#ifndef NT_RUNTIME_ONNX_IMPORT_FUSE_H
#define NT_RUNTIME_ONNX_IMPORT_FUSE_H

#include "runtime/onnx/arrays/parts.h"

/* It leaves the readers counted. */
void nt_parts_fuse(nt_lowering *l, nt_source *const *outputs, size_t output_count);

#endif
