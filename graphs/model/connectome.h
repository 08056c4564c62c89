/* A loaded or generated network: neurons, weighted edges and named groups. */
#ifndef NT_GRAPHS_MODEL_CONNECTOME_H
#define NT_GRAPHS_MODEL_CONNECTOME_H

#include "graphs/model/keys.h"
#include "graphs/model/names.h"

typedef struct nt_neuron_group {
    const char *name;
    const uint32_t *members; /* a list of ids keeps its order and repeats; others ascend */
    uint32_t count;
    const uint32_t *distinct; /* the members without repeats */
    uint32_t distinct_count;
} nt_neuron_group;

/* A neuron table, as it was found. */
typedef struct nt_neuron_file {
    const char *path;
    const char *id_column; /* as the key `columns` would name it */
} nt_neuron_file;

typedef struct nt_connectome {
    uint32_t neurons;
    uint32_t edges;
    nt_names ids;        /* numbered as the neurons are */
    uint32_t *row_start; /* [neurons + 1]; edges are ordered by source, then target */
    uint32_t *targets;
    float *weights;
    double *exact_weights; /* the same, where an f32 does not hold them all; or NULL */
    float *delays;         /* in ms; or NULL. With them, a pair can have several edges. */
    float *positions;      /* [neurons, 2], with NaN where one is not known; or NULL */
    nt_neuron_group *groups;
    size_t group_count;
    nt_names group_names; /* numbered as the groups are */
    const char *report;   /* whole lines, on how it was read */
    const char *warnings; /* whole lines, on what was left out or is in doubt; or NULL */
    const nt_neuron_file *neuron_files;
    size_t neuron_file_count;
} nt_connectome;

/* The length of an id without the fraction of zeros that pandas gives a whole number: 101.0. */
size_t nt_id_length(const char *id, size_t length);

/* The neuron with that id, or NT_NO_NAME. */
uint32_t nt_connectome_neuron(const nt_connectome *connectome, const char *id);

/* Returns NULL with a failure of `kind` at `place` if there is none. */
const nt_neuron_group *nt_connectome_group(const nt_connectome *connectome, const char *name,
                                           nt_failure_kind kind, const nt_place *place,
                                           nt_failure *failure);

#endif
