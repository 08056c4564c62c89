/* Makes fewer and larger parts of what exporters spell out. */
#ifndef NT_RUNTIME_ONNX_FUSE_H
#define NT_RUNTIME_ONNX_FUSE_H

#include "runtime/onnx/parts.h"

/* The readers must be counted, and are counted anew. */
void nt_parts_fuse(nt_lowering *l, nt_source *const *outputs, size_t output_count);

#endif
