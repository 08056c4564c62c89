/* Reaches into an engine for the binding. */
#include "tools/python/core/internals.h"

#include <string.h>

#include "runtime/engine/engine.h"

/* Acts in the frame that the next tick will fill anew, as warming the caches does. */
const float *nt_preview(nt_engine *engine, const float *values, size_t count, size_t *answered) {
    nt_port_table *table = engine->io.table;
    nt_backend *backend = engine->backend;
    if (!table->file->model.input_count || !table->file->model.output_count)
        return NULL;
    const nt_port_entry *input = table->inputs[0];
    const nt_port_entry *output = table->outputs[0];
    if (count != input->info->size || engine->progress.unsettled || !backend->calls->warm)
        return NULL;
    const unsigned slot = (engine->progress.slot + 1) % NT_SLOTS;
    const nt_frame frame = nt_frames_at(&backend->slots, slot);
    nt_port_table_unpack(table);
    memcpy(frame.inputs, table->held, engine->instance->plan.input_bytes);
    memcpy(frame.inputs + input->offset, values, count * sizeof *values);
    backend->calls->warm(backend, slot);
    *answered = output->info->size;
    return (const float *)(frame.outputs + output->offset);
}

size_t nt_source_channels(const nt_engine *engine, const char *name) {
    const nt_plan *plan = &engine->instance->plan;
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (node->edges && strcmp(node->name, name) == 0)
            return node->edges->signal->size;
    }
    return 0;
}
