/* The public calls on the columns of a network's neuron tables. */
#include <stdlib.h>
#include <string.h>

#include "runtime/connectome/annotations.h"
#include "runtime/engine/engine.h"

struct nt_neuron_table {
    nt_annotations annotations;
    nt_column_info *columns;
    nt_pool pool;
};

static bool list_columns(nt_neuron_table *table, size_t neurons) {
    const nt_annotations *all = &table->annotations;
    table->columns = nt_pool_take(&table->pool, all->names.count, sizeof *table->columns);
    for (uint32_t i = 0; table->columns && i < all->names.count; ++i) {
        const nt_annotation *column = &all->columns[i];
        const char **values = nt_pool_take(&table->pool, column->values.count, sizeof *values);
        if (!values)
            return false;
        for (uint32_t k = 0; k < column->values.count; ++k)
            values[k] = nt_names_text(&column->values, k);
        table->columns[i] = (nt_column_info){nt_names_text(&all->names, i), values,
                                             column->values.count, column->cells, neurons};
    }
    return table->columns;
}

static bool fill(nt_neuron_table *table, const nt_connectome *connectome, nt_failure *failure) {
    if (!table)
        return nt_fail_memory(failure);
    return nt_annotations_read(&table->annotations, connectome, failure) &&
           (list_columns(table, connectome->neurons) || nt_fail_memory(failure));
}

nt_neuron_table *nt_neuron_table_read(nt_engine *engine, const char *node) {
    const nt_port_info *spikes =
        nt_port_at(engine, nt_engine_find_port(engine, NT_PORT_SPIKES, node));
    if (!spikes)
        return NULL;
    const nt_instance_node *network = engine->instance->nodes;
    while (strcmp(network->info.name, spikes->node) != 0)
        ++network;
    nt_neuron_table *table = nt_allocate(1, sizeof *table);
    if (fill(table, network->connectome, &engine->failure))
        return table;
    nt_neuron_table_free(table);
    return NULL;
}

const nt_column_info *nt_neuron_column_at(const nt_neuron_table *table, size_t index) {
    return index < table->annotations.names.count ? &table->columns[index] : NULL;
}

void nt_neuron_table_free(nt_neuron_table *table) {
    if (!table)
        return;
    nt_annotations_release(&table->annotations);
    nt_pool_release(&table->pool);
    free(table);
}
