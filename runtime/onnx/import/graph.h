/* Runs a graph's nodes on arrays, through its local functions and its branches. */
#ifndef NT_RUNTIME_ONNX_IMPORT_GRAPH_H
#define NT_RUNTIME_ONNX_IMPORT_GRAPH_H

#include "runtime/onnx/arrays/array.h"

/* Refuses a graph that has operators which cannot be lowered, and names them all. It comes first.
 */
void nt_graph_check_operators(nt_lowering *l);

/* Whether an input of the graph is really a weight, as old exporters list them. */
bool nt_graph_has_weight(nt_lowering *l, const char *name);

void nt_graph_set_input(nt_lowering *l, const char *name, const nt_array *array);

/* Returns an array for each of the graph's outputs. */
const nt_array *const *nt_graph_run(nt_lowering *l);

#endif
