/* A connectome being read or generated, and the stages that finish it. */
#ifndef NT_RUNTIME_CONNECTOME_DRAFT_H
#define NT_RUNTIME_CONNECTOME_DRAFT_H

#include "runtime/connectome/notes.h"
#include "runtime/connectome/settings.h"
#include "runtime/connectome/sort.h"
#include "runtime/connectome/transmitters.h"

/* An edge is a weight whose key is its two ends, so that edges sort by source and then target. */
typedef nt_sort_item nt_draft_edge;

static inline uint64_t nt_edge_key(uint32_t source, uint32_t target) {
    return (uint64_t)source << 32 | target;
}

static inline uint32_t nt_edge_source(nt_draft_edge edge) {
    return (uint32_t)(edge.key >> 32);
}

static inline uint32_t nt_edge_target(nt_draft_edge edge) {
    return (uint32_t)edge.key;
}

/* In place of an edge's transmitter. */
#define NT_GAP_JUNCTION UINT32_MAX

/* A column of the neuron tables that a group matches on. */
typedef struct nt_draft_column {
    const nt_place *asked_at;
    const char *path; /* of the first table that has it, or NULL */
    bool holds_ids;
    nt_names values; /* the first is the empty one */
    uint32_t *cells; /* the value of each neuron that the tables list */
    size_t capacity;
} nt_draft_column;

/* What the tables say of a neuron. */
typedef struct nt_draft_neuron {
    uint32_t transmitter;
    uint32_t transmitter_rank; /* of the column that gave it */
    uint32_t table;            /* the last to list it, from 1 */
    float position[2];
} nt_draft_neuron;

/* Here neurons are numbered as they were first met, so those of the tables come first. */
typedef struct nt_draft {
    const nt_connectome_config *config;
    const nt_loader *loader;
    nt_names ids;
    nt_notes report;
    nt_notes warnings;

    nt_name_list table_paths;
    nt_neuron_file *neuron_files; /* one for each table, in the loader's pool */
    nt_draft_neuron *listed;
    uint32_t listed_count;
    size_t listed_capacity;
    bool has_positions;
    bool passed_over_index; /* a table has an unnamed first column, and its ids are another */
    nt_names column_names;  /* as the model spells them; numbered as `columns` */
    nt_draft_column *columns;
    size_t column_capacity;
    nt_place *unlisted_places; /* where the edges first name each of the other ids */
    size_t unlisted_capacity;

    nt_transmitters transmitters;
    uint32_t transmitter_ranks; /* a bit for each of their columns that some table has */
    bool edges_have_transmitters;
    bool is_fly_download;
    const char *likely_path; /* of a table with an unused column that looks like transmitters */
    char likely_column[80];

    const char *edges_path;
    nt_draft_edge *edges;
    size_t edge_count;
    size_t edge_capacity;
    uint32_t *edge_transmitters; /* until the edges have their signs */
    size_t edge_transmitter_capacity;
    float *edge_delays; /* or NULL */
    size_t edge_delay_capacity;

    uint32_t *order; /* the draft number of each final neuron */
} nt_draft;

/* The stages, in their order. The first checks how the groups are written, and notes the columns
 * that they need. */
bool nt_draft_plan_groups(nt_draft *draft);
bool nt_draft_read_neurons(nt_draft *draft);
bool nt_draft_read_edges(nt_draft *draft);
bool nt_draft_settle_unlisted(nt_draft *draft);
bool nt_draft_sign_edges(nt_draft *draft);
bool nt_draft_mirror_gap_junctions(nt_draft *draft);

/* In place of those that read files. */
bool nt_draft_generate(nt_draft *draft);
bool nt_draft_populate(nt_draft *draft); /* makes the populations' neurons, with no edges */

/* Numbers the neurons by id, sorts the edges and sums repeated pairs. */
bool nt_draft_finish(nt_draft *draft, nt_connectome *connectome);
bool nt_draft_make_groups(nt_draft *draft, nt_connectome *connectome);

static inline const nt_columns_config *nt_draft_named_columns(const nt_draft *draft) {
    static const nt_columns_config none;
    return draft->config->columns.given ? draft->config->columns.data : &none;
}

/* Tells how far a stage has come, if it has so many edges that it takes long. */
static inline void nt_draft_progress(const nt_draft *draft, const char *stage, size_t done,
                                     size_t edges) {
    const nt_progress *progress = &draft->loader->progress;
    if (progress->report && edges >= 1000000)
        progress->report(progress->user, stage, (double)done / (double)edges);
}

#endif
