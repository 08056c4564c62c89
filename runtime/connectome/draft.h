/* A connectome being read or generated, and the stages that finish it. */
#ifndef NT_RUNTIME_CONNECTOME_DRAFT_H
#define NT_RUNTIME_CONNECTOME_DRAFT_H

#include "runtime/connectome/source.h"

typedef struct nt_draft_edge {
    uint32_t source;
    uint32_t target;
    double weight;
} nt_draft_edge;

/* A column of the neuron table that a group matches on. */
typedef struct nt_draft_column {
    const char *name; /* as the model spells it */
    size_t position;
    nt_names values;
    uint32_t *cells; /* each neuron's value */
    size_t capacity;
} nt_draft_column;

/* Here neurons are numbered as they were first met. */
typedef struct nt_draft {
    const nt_connectome_config *config;
    const nt_loader *loader;
    nt_names ids;
    const char *table_path; /* NULL without a neuron table */
    const char *edges_path;
    nt_draft_column *columns;
    size_t column_count;
    size_t column_capacity;
    nt_draft_edge *edges;
    size_t edge_count;
    size_t edge_capacity;
    float (*positions)[2]; /* if the neuron table has them */
    size_t position_capacity;
    uint32_t *order; /* the draft number of each final neuron */
} nt_draft;

bool nt_draft_read_neurons(nt_draft *draft);
bool nt_draft_read_edges(nt_draft *draft);
bool nt_draft_generate(nt_draft *draft);

/* Numbers the neurons by id, sorts the edges and sums repeated pairs. */
bool nt_draft_finish(nt_draft *draft, nt_connectome *connectome);

/* Checks how the groups are written, and notes the columns that they need. */
bool nt_draft_plan_groups(nt_draft *draft, const nt_csv *table);
bool nt_draft_make_groups(const nt_draft *draft, nt_connectome *connectome);

/* About the most that loading takes at one time. */
static inline double nt_draft_bytes(double neurons, double edges) {
    return 64 * neurons + 24 * edges;
}

static inline bool nt_draft_add_edge(nt_draft *draft, nt_draft_edge edge) {
    if (draft->edge_count == draft->edge_capacity &&
        !nt_reserve(&draft->edges, &draft->edge_capacity, draft->edge_count + 1, sizeof edge))
        return nt_fail_memory(draft->loader->failure);
    draft->edges[draft->edge_count++] = edge;
    return true;
}

#endif
