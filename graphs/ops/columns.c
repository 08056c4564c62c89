/* Lowers a move of columns to the map kernel, in either direction. */
#include "graphs/ops/columns.h"

nt_map_arguments nt_columns_map(const nt_emitter *emitter, nt_columns columns) {
    const nt_node *node = emitter->node;
    const nt_signal *x = nt_node_edge(node, columns.source)->signal;
    const nt_signal *y = node->main_port;
    const nt_sink sink = nt_node_sink(node, columns.source);
    nt_map_arguments a = {.rows = nt_node_rows(node), .width = columns.width};
    if (emitter->phase == NT_PHASE_ACT) {
        a.from = (float *)nt_emit_address(emitter, x) + columns.source_start;
        a.from_stride = x->size;
        a.to.values = (float *)nt_emit_address(emitter, y) + columns.start;
        a.to_stride = y->size;
    } else if (emitter->phase == NT_PHASE_BACKWARD && sink.values) {
        a.from = node->main_port->gradient + columns.start;
        a.from_stride = y->size;
        a.to = (nt_sink){sink.values + columns.source_start, sink.adds};
        a.to_stride = x->size;
    }
    return a;
}

void nt_columns_emit(nt_emitter *emitter, nt_map_arguments map) {
    if (map.to.values)
        nt_emit(emitter, &nt_map_kernel, &map);
}
