/* What a connectome is loaded by: the records of its keys, and the loader's context. */
#ifndef NT_RUNTIME_CONNECTOME_SETTINGS_H
#define NT_RUNTIME_CONNECTOME_SETTINGS_H

#include "graphs/model/connectome.h"
#include "runtime/formats/csv.h"
#include "runtime/system/files.h"

typedef struct nt_columns_config {
    nt_value pre, post, weight, transmitter, type, id, delay;
} nt_columns_config;

typedef struct nt_generate_config {
    nt_value neurons, degree, spread, weight, inhibitory, seed, groups;
} nt_generate_config;

typedef enum nt_matrix_choice {
    NT_SOURCES_IN_ROWS,
    NT_SOURCES_IN_COLUMNS
} nt_matrix_choice;

typedef enum nt_signs_choice {
    NT_SIGNS_AUTO,
    NT_SIGNS_WEIGHTS,
    NT_SIGNS_TRANSMITTERS
} nt_signs_choice;

typedef enum nt_unlisted_choice {
    NT_UNLISTED_REFUSE,
    NT_UNLISTED_ADD,
    NT_UNLISTED_DROP
} nt_unlisted_choice;

typedef struct nt_connectome_config {
    nt_value edges, neurons, columns, matrix, inhibitory, signs, unlisted, exact_ids, generate,
        groups;
} nt_connectome_config;

typedef struct nt_loader {
    nt_search_path search;
    nt_progress progress;
    uint32_t seed;
    nt_pool *pool; /* outlives the connectome, and holds its groups and notes */
    nt_failure *failure;
    nt_value populations; /* as an op's `populate` gives them */
} nt_loader;

#endif
