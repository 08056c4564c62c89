/* What the readers of neuron tables, edge lists and matrices share. */
#ifndef NT_RUNTIME_CONNECTOME_ROWS_H
#define NT_RUNTIME_CONNECTOME_ROWS_H

#include "runtime/connectome/columns.h"
#include "runtime/connectome/draft.h"

#define NT_ID_BATCH 128

/* Ids that wait to be looked up together. A zeroed batch is empty; `text` needs free. */
typedef struct nt_id_batch {
    size_t count;
    nt_name names[NT_ID_BATCH];
    nt_place places[NT_ID_BATCH];
    uint32_t numbers[NT_ID_BATCH];
    char *text;
    size_t length;
    size_t capacity;
} nt_id_batch;

/* Checks an id and adds it to a batch that has room. `column` is its column's name. */
bool nt_id_batch_add(nt_id_batch *batch, const nt_draft *draft, nt_field id, nt_place place,
                     const char *column);

static inline bool nt_id_batch_add_cell(nt_id_batch *batch, const nt_draft *draft,
                                        const nt_csv *csv, size_t column) {
    return nt_id_batch_add(batch, draft, csv->fields[column], nt_csv_place(csv, column),
                           csv->header[column]);
}

/* Empties the batch into the draft's ids. Its `numbers` and `places` last until the next add. */
bool nt_id_batch_flush(nt_id_batch *batch, nt_draft *draft);

/* The same for the ends of edges, which the neuron tables may lack. */
bool nt_id_batch_flush_ends(nt_id_batch *batch, nt_draft *draft);

/* Appends an edge of the current row. */
bool nt_draft_add_edge(nt_draft *draft, const nt_csv *csv, nt_draft_edge edge,
                       uint32_t transmitter);

bool nt_read_weight(nt_table *table, size_t column, double *weight);

/* Reads a table whose header has no columns for an edge's ends. If it is no matrix either, the
 * failure is that `missing` has no column. */
bool nt_draft_read_matrix(nt_draft *draft, nt_table *table, const nt_column_role *missing);

/* The name of a matrix's first column may say which end its rows are. */
extern const nt_column_role nt_pre_role;
extern const nt_column_role nt_post_role;

#endif
