/* What op: onnx shares with the runtime, which reads its file and adds the nodes that the graph
 * lowers to. Those are its parts, and are called `node/part`. */
#ifndef NT_GRAPHS_OPS_ONNX_H
#define NT_GRAPHS_OPS_ONNX_H

#include "graphs/plan/op.h"

typedef struct nt_onnx_config {
    nt_value file; /* once that is lowered, `data` is an nt_onnx_wiring */
    nt_value from, state, train;
} nt_onnx_config;

typedef struct nt_onnx_input {
    const char *name; /* the graph's */
    const char *shape;
    const nt_value *source;
    uint32_t size;
} nt_onnx_input;

typedef struct nt_onnx_output {
    const char *port;
    nt_value source;
} nt_onnx_output;

/* The config of a part that gives an output's value at the tick before. */
typedef struct nt_onnx_state {
    const char *part;
    const char *tensor;
    size_t output;
    uint32_t size;
} nt_onnx_state;

typedef struct nt_onnx_wiring {
    const nt_onnx_input *inputs; /* those that have a source */
    size_t input_count;
    const nt_onnx_output *outputs;
    size_t output_count;
    const nt_onnx_state *states;
    size_t state_count;
    size_t first_part; /* among the model's nodes; each comes after its sources */
    size_t part_count;
    const char *summary;
} nt_onnx_wiring;

/* The op of such a part. No model file can name it. */
extern const nt_op nt_onnx_state_op;

#endif
