/* Reads a model file, and the data files that it names, into a checked model. */
#ifndef NT_RUNTIME_CONFIG_MODEL_FILE_H
#define NT_RUNTIME_CONFIG_MODEL_FILE_H

#include "graphs/model/model.h"
#include "runtime/config/entries.h"
#include "runtime/config/imports.h"
#include "runtime/config/network.h"
#include "runtime/config/stream_keys.h"
#include "runtime/formats/tree.h"

#define NT_MAX_MODEL_BYTES ((size_t)64 << 20)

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

typedef struct nt_model_file nt_model_file;

typedef struct nt_model_request {
    const char *path;
    const char *text; /* NULL to read `path` */
    size_t length;
    const char *const *overrides;
    size_t override_count;
    const char *data_directory;
    nt_progress progress;
    const nt_model_file *earlier; /* a version whose data need not be loaded again; or NULL */
    bool trusts_files;            /* not even if its files have changed */
} nt_model_request;

/* It does not change once its plugins have added what they need. One thread at a time may hold or
 * drop it. */
struct nt_model_file {
    nt_model model;
    nt_backend_choice backend;
    nt_launch_choice launch;
    int64_t armed_wait_ns;
    const nt_value *weights;  /* the key */
    const char *weights_path; /* where that file was found, or NULL */
    const nt_value *trace;    /* the key */
    nt_found_file *data_files;
    nt_network **networks; /* one for each node, most of them NULL */
    nt_imports imports;
    const nt_value *plugins;        /* the key, whose items are trees */
    const nt_stream_config *stream; /* or NULL */
    const char *path;
    const char *data_directory; /* or NULL */

    const char *text; /* what it was read from */
    size_t length;
    const char **overrides;
    size_t override_count;
    const nt_tree *written; /* the text alone, with no override */
    nt_entries entries;

    unsigned holders;
    nt_pool pool;
};

/* Returns it held once, or NULL. */
nt_model_file *nt_model_file_read(const nt_model_request *request, nt_failure *failure);

static inline nt_model_file *nt_model_file_hold(nt_model_file *file) {
    ++file->holders;
    return file;
}

/* Accepts NULL. */
void nt_model_file_drop(nt_model_file *file);

/* The network of the node of that name, or NULL. `file` may be NULL. */
nt_network *nt_model_file_network(const nt_model_file *file, const char *node);

/* Each does nothing if the model has it already; `place` is where it was asked for. */
bool nt_model_file_add_input(nt_model_file *file, const nt_model_input *wanted,
                             const nt_place *place, nt_failure *failure);
bool nt_model_file_add_tap(nt_model_file *file, const char *name, const nt_place *place,
                           nt_failure *failure);

bool nt_model_file_same_networks(const nt_model_file *a, const nt_model_file *b);

/* Whether one plan serves both, since they differ only in live keys. */
bool nt_model_file_same_structure(const nt_model_file *a, const nt_model_file *b);

#endif
