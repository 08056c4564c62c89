/* The report's table of the neurons that fired most. */
#include <stdlib.h>
#include <string.h>

#include "tools/neurotick/report/network.h"

#define MAX_ROWS 1000
#define MAX_COLUMNS 8
#define LONGEST_CELL 80

/* A large group that is stimulated would otherwise fill the table, and hide those who answer. So
 * only so many are listed of the neurons that are in the very same groups. */
#define ROWS_ALIKE 200

static int by_spikes(const void *left, const void *right) {
    const neuron_record *a = *(const neuron_record *const *)left;
    const neuron_record *b = *(const neuron_record *const *)right;
    if (a->spikes != b->spikes)
        return a->spikes < b->spikes ? 1 : -1;
    return (a > b) - (a < b);
}

/* It is not cut within a character. */
static json_t *cell_json(const char *text) {
    char cut[LONGEST_CELL + 1];
    size_t length = strnlen(text, LONGEST_CELL);
    while (length && (text[length] & 0xc0) == 0x80)
        --length;
    memcpy(cut, text, length);
    cut[length] = '\0';
    return nt_json_text(cut);
}

static const nt_column_info *column_at(const nt_neuron_table *table, size_t index) {
    return table && index < MAX_COLUMNS ? nt_neuron_column_at(table, index) : NULL;
}

static json_t *row_json(const network_record *n, const neuron_record *r, const nt_engine *engine,
                        const nt_neuron_table *table, double seconds) {
    const uint32_t neuron = (uint32_t)(r - n->neurons);
    const char *id = nt_neuron_id(engine, n->node, neuron);
    json_t *cells = json_array();
    const nt_column_info *column = NULL;
    for (size_t i = 0; (column = column_at(table, i)); ++i)
        cells = appended(cells, cell_json(column->values[column->cells[neuron]]));
    return json_pack("{sosIsosIsIso}", "id", id ? cell_json(id) : json_sprintf("%u", neuron),
                     "spikes", (json_int_t)r->spikes, "rate_hz",
                     nt_json_number((double)r->spikes / seconds), "first_tick",
                     (json_int_t)r->first_tick, "groups", (json_int_t)r->groups, "cells", cells);
}

json_t *responders_json(const network_record *network, nt_engine *engine, double seconds) {
    const neuron_record **fired =
        (const neuron_record **)calloc(network->neuron_count + 1, sizeof *fired);
    uint8_t *alike = calloc((size_t)1 << MAX_GROUPS, sizeof *alike);
    size_t count = 0;
    for (size_t i = 0; fired && alike && i < network->neuron_count; ++i) {
        if (network->neurons[i].spikes)
            fired[count++] = &network->neurons[i];
    }
    if (count)
        qsort((void *)fired, count, sizeof *fired, by_spikes);
    nt_neuron_table *table = count ? nt_neuron_table_read(engine, network->node) : NULL;
    json_t *columns = json_array();
    for (size_t i = 0; column_at(table, i); ++i)
        columns = appended(columns, cell_json(column_at(table, i)->name));
    json_t *rows = fired && alike ? json_array() : NULL;
    for (size_t i = 0; rows && i < count && json_array_size(rows) < MAX_ROWS; ++i) {
        if (alike[fired[i]->groups] == ROWS_ALIKE)
            continue;
        ++alike[fired[i]->groups];
        rows = appended(rows, row_json(network, fired[i], engine, table, seconds));
    }
    nt_neuron_table_free(table);
    free((void *)fired);
    free(alike);
    return json_pack("{soso}", "columns", columns, "rows", rows);
}
