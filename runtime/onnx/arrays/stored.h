/* The numbers of a tensor in a file, whatever their type and whichever field holds them. */
#ifndef NT_RUNTIME_ONNX_ARRAYS_STORED_H
#define NT_RUNTIME_ONNX_ARRAYS_STORED_H

#include "runtime/onnx/arrays/array.h"

/* With a `name`, it is a weight. */
const nt_array *nt_stored_read(nt_lowering *l, nt_onnx_tensor *tensor, const char *name);

/* Replaces a weight's numbers, and with `type` its floating-point type. */
void nt_stored_write(nt_lowering *l, nt_onnx_tensor *tensor, int type, const double *numbers,
                     size_t count);

/* The nearest number of a floating-point type. */
double nt_onnx_round(int type, double number);

/* The shape of a graph's input, with 1 for each size that is not fixed. False if it has none, or
 * too many axes. */
bool nt_onnx_port_shape(const nt_onnx_port *port, nt_shape *shape);

#endif
