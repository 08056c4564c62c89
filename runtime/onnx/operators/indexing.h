/* What Gather shares with other operators. */
#ifndef NT_RUNTIME_ONNX_OPERATORS_INDEXING_H
#define NT_RUNTIME_ONNX_OPERATORS_INDEXING_H

#include "runtime/onnx/operators/operators.h"

/* The axes of `indices` take the place of `axis`. */
const nt_array *nt_array_gather(nt_lowering *l, const nt_array *x, size_t axis,
                                const nt_array *indices);

#endif
