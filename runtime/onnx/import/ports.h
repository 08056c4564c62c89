/* Joins a graph's inputs and outputs to the keys of its node, and lowers what lies between. */
#ifndef NT_RUNTIME_ONNX_IMPORT_PORTS_H
#define NT_RUNTIME_ONNX_IMPORT_PORTS_H

#include "runtime/onnx/arrays/parts.h"

#define NT_ONNX_MAX_PORTS 1024

typedef struct nt_graph_input {
    const char *name;
    const nt_onnx_port *port;
    nt_shape shape;
    nt_source *signal;
    const nt_value *fed_by; /* its item of `from`, or NULL */
    const nt_value *state;  /* its item of `state`, or NULL */
    size_t output;          /* the one that `state` names */
} nt_graph_input;

typedef struct nt_graph_ports {
    nt_graph_input *inputs;
    size_t input_count;
    nt_source **outputs;
    size_t output_count;
} nt_graph_ports;

/* Lists the inputs alone, with no signals. */
nt_graph_ports nt_graph_list_inputs(nt_lowering *l);

/* Leaves the parts with their readers counted. False if a cell cannot keep its own state after all,
 * and a new lowering must spell the cells out. */
bool nt_graph_lower(nt_lowering *l, nt_graph_ports *ports);

#endif
