/* Reads a model file, and the data files that it names, into a checked model. */
#ifndef NT_RUNTIME_CONFIG_MODEL_FILE_H
#define NT_RUNTIME_CONFIG_MODEL_FILE_H

#include "graphs/model.h"
#include "runtime/connectome/source.h"

typedef enum nt_backend_choice {
    NT_BACKEND_AUTO,
    NT_BACKEND_CPU,
    NT_BACKEND_CUDA
} nt_backend_choice;

/* Indexed by nt_backend_choice, and ended by NULL. */
extern const char *const nt_backend_names[];

typedef enum nt_launch_choice {
    NT_LAUNCH_ON_TIME,
    NT_LAUNCH_ARMED
} nt_launch_choice;

/* Likewise. */
extern const char *const nt_launch_names[];

/* The keys at the top of a model. */
extern const nt_key_table nt_model_keys;

typedef struct nt_model_request {
    const char *path;
    const char *text; /* NULL to read `path` */
    const char *const *overrides;
    size_t override_count;
    const char *data_directory;
    nt_progress progress;
} nt_model_request;

typedef struct nt_model_file {
    nt_model model;
    nt_backend_choice backend;
    nt_launch_choice launch;
    int64_t armed_wait_ns;
    const nt_value *weights;  /* the key */
    const char *weights_path; /* where that file was found, or NULL */
    nt_pool pool;
    nt_found_file *data_files;
    nt_connectome *connectomes; /* one for each node, most of them empty */
} nt_model_file;

/* `file` starts zeroed, and needs nt_model_file_release whatever this returns. */
bool nt_model_file_read(nt_model_file *file, const nt_model_request *request, nt_failure *failure);
void nt_model_file_release(nt_model_file *file);

#endif
