/* Finds what exporters spell out and we have an op for. */
#ifndef NT_RUNTIME_ONNX_IMPORT_PATTERNS_H
#define NT_RUNTIME_ONNX_IMPORT_PATTERNS_H

#include "runtime/onnx/arrays/parts.h"

/* The readers must then be counted anew. */
void nt_parts_recognise(nt_lowering *l);

#endif
