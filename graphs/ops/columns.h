/* What the glue ops share: moving columns between a source and their port. */
#ifndef NT_GRAPHS_OPS_COLUMNS_H
#define NT_GRAPHS_OPS_COLUMNS_H

#include "graphs/plan/declare.h"
#include "kernels/glue/map.h"

/* `width` columns of a source, from `source_start`, which stand at `start` in the port. */
typedef struct nt_columns {
    size_t source; /* counting calls of nt_node_source */
    uint32_t source_start;
    uint32_t start;
    uint32_t width;
} nt_columns;

/* The arguments that copy them in act, or their gradient going backward. In any other phase, and
 * where no gradient is wanted, `to` is empty. */
nt_map_arguments nt_columns_map(const nt_emitter *emitter, nt_columns columns);

/* Emits the map unless `to` is empty. */
void nt_columns_emit(nt_emitter *emitter, nt_map_arguments map);

#endif
