/* ONNX's protobuf messages, and their decoding within a budget of memory. */
#ifndef NT_RUNTIME_ONNX_FILE_MESSAGES_H
#define NT_RUNTIME_ONNX_FILE_MESSAGES_H

#include <onnx.pb-c.h>

#include "kernels/support/memory.h"

typedef NtOnnx__Model nt_onnx_model;
typedef NtOnnx__Opset nt_onnx_opset;
typedef NtOnnx__Property nt_onnx_property;
typedef NtOnnx__Graph nt_onnx_graph;
typedef NtOnnx__Function nt_onnx_function;
typedef NtOnnx__Node nt_onnx_node;
typedef NtOnnx__Attribute nt_onnx_attribute;
typedef NtOnnx__Tensor nt_onnx_tensor;
typedef NtOnnx__Port nt_onnx_port;

/* Memory in proportion to a file's size, so that a small one cannot ask for much. */
typedef struct nt_onnx_budget {
    nt_pool *pool;
    size_t left;
    bool overdrawn;
    bool exhausted; /* the machine had less */
} nt_onnx_budget;

nt_onnx_budget nt_onnx_budget_for(size_t file_bytes, nt_pool *pool);

/* False, or NULL, when it has too little left. */
bool nt_onnx_budget_spend(nt_onnx_budget *budget, size_t count, size_t size);
void *nt_onnx_budget_take(nt_onnx_budget *budget, size_t count, size_t size);

/* NULL if the bytes are damaged, or the budget has too little. */
void *nt_onnx_decode(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                     nt_onnx_budget *budget);

/* A string that was left out is empty. */
static inline const char *nt_onnx_text(const char *text) {
    return text ? text : "";
}

/* NULL if there is none. */
const char *nt_onnx_find_property(nt_onnx_property *const *properties, size_t count,
                                  const char *key);

#endif
