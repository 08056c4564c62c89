/* The ONNX files of a model, and the nodes that they add to it. */
#ifndef NT_RUNTIME_CONFIG_IMPORTS_H
#define NT_RUNTIME_CONFIG_IMPORTS_H

#include "runtime/config/entries.h"
#include "runtime/onnx/import/onnx.h"

typedef struct nt_imported_file {
    const nt_model_node *node;
    nt_onnx_file *file;
} nt_imported_file;

/* A zeroed list is empty and ready. */
typedef struct nt_imports {
    nt_imported_file *items;
    size_t count;
} nt_imports;

typedef struct nt_import_request {
    nt_model *model;     /* gets the parts, after its own nodes */
    nt_entries *entries; /* gets each file's digest, so that a new file is an edit */
    nt_pool *pool;
    nt_search_path search;
    const nt_imports *trusted; /* files that are not read again; or NULL */
    nt_failure *failure;
} nt_import_request;

/* Needs nt_imports_release even if it fails. */
bool nt_imports_load(nt_imports *imports, const nt_import_request *request);
void nt_imports_release(nt_imports *imports);

#endif
