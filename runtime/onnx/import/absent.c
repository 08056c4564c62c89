/* Stands in for runtime/onnx in a build without protobuf-c. */
#include "runtime/onnx/import/onnx.h"

static bool refuse(const nt_place *place, nt_failure *failure) {
    return nt_fail_model(failure, place,
                         "this neurotick was built without ONNX; install libprotobuf-c-dev and "
                         "protobuf-c-compiler, and build it again");
}

nt_onnx_file *nt_onnx_file_read(const char *path, const nt_place *asked_at, nt_failure *failure) {
    refuse(asked_at ? asked_at : &(nt_place){.file = path}, failure);
    return NULL;
}

void nt_onnx_file_drop(nt_onnx_file *file) {
    (void)file;
}

bool nt_onnx_lower(nt_onnx_lowered *lowered, const nt_onnx_file *file, const nt_model_node *node,
                   nt_pool *pool, nt_failure *failure) {
    (void)lowered, (void)file, (void)pool;
    return refuse(&node->place, failure);
}

const char *nt_onnx_starter_model(const char *path, size_t *length, nt_pool *pool,
                                  nt_failure *failure) {
    (void)length, (void)pool;
    refuse(&(nt_place){.file = path}, failure);
    return NULL;
}

bool nt_onnx_export(const nt_onnx_file *file, const nt_model_node *node, nt_tensor_reader reader,
                    const char *path, nt_failure *failure) {
    (void)file, (void)reader, (void)path;
    return refuse(&node->place, failure);
}

const char *nt_onnx_operator_name(size_t index) {
    (void)index;
    return NULL;
}
