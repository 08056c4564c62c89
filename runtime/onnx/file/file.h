/* An ONNX file in memory. */
#ifndef NT_RUNTIME_ONNX_FILE_FILE_H
#define NT_RUNTIME_ONNX_FILE_FILE_H

#include <string.h>

#include "kernels/support/text.h"
#include "runtime/system/files.h"

static inline bool nt_path_is_onnx(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && nt_same_ignoring_case(dot, ".onnx");
}

/* A file with its external data. It does not change. One thread at a time may hold or drop it. */
typedef struct nt_onnx_file {
    const char *path;
    nt_found_file *files; /* itself and its external data */
    size_t bytes;         /* of those */
    uint64_t digest;
    struct NtOnnx__Model *model; /* see messages.h */
    unsigned holders;
    nt_pool pool;
} nt_onnx_file;

/* Returns it held once, or NULL. `asked_at` may be NULL. */
nt_onnx_file *nt_onnx_file_read(const char *path, const nt_place *asked_at, nt_failure *failure);

/* Accepts NULL. */
void nt_onnx_file_drop(nt_onnx_file *file);

#endif
