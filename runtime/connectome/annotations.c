/* Reads the neuron tables again, and gives each cell to its neuron. */
#include "runtime/connectome/annotations.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "runtime/connectome/columns.h"

/* Returns the number of the column of that name, old or new, or NT_NO_NAME when out of memory. */
static uint32_t add_column(nt_annotations *all, const char *name, uint32_t neurons) {
    const uint32_t count = all->names.count;
    if (!nt_reserve(&all->columns, &all->capacity, (size_t)count + 1, sizeof *all->columns))
        return NT_NO_NAME;
    const uint32_t number = nt_names_add(&all->names, name, strlen(name));
    if (number != count)
        return number;
    nt_annotation *column = &all->columns[number];
    *column = (nt_annotation){.cells = nt_allocate(neurons, sizeof *column->cells)};
    return column->cells && nt_names_add(&column->values, "", 0) == 0 ? number : NT_NO_NAME;
}

/* Fills `numbers` for each of the table's columns, with NT_NO_NAME for one that is left out. */
static bool add_columns(nt_annotations *all, const nt_table *table, uint32_t neurons,
                        uint32_t *numbers) {
    for (size_t i = 0; i < table->csv.columns; ++i) {
        numbers[i] = NT_NO_NAME;
        if (table->uses[i] || !*table->csv.header[i] || (!i && nt_table_has_index(table)))
            continue;
        numbers[i] = add_column(all, table->csv.header[i], neurons);
        if (numbers[i] == NT_NO_NAME)
            return false;
    }
    return true;
}

static bool add_row(nt_annotations *all, const nt_csv *csv, const uint32_t *numbers,
                    uint32_t neuron) {
    for (size_t i = 0; i < csv->columns; ++i) {
        const nt_field cell = csv->fields[i];
        if (numbers[i] == NT_NO_NAME || !cell.length || all->columns[numbers[i]].cells[neuron])
            continue;
        nt_annotation *column = &all->columns[numbers[i]];
        column->cells[neuron] = nt_names_add(&column->values, cell.text, cell.length);
        if (column->cells[neuron] == NT_NO_NAME)
            return false;
    }
    return true;
}

/* A row that names no neuron, such as one of units or sums, is passed over. */
static bool read_rows(nt_annotations *all, nt_table *table, size_t id,
                      const nt_connectome *connectome) {
    uint32_t *numbers = nt_allocate(table->csv.columns, sizeof *numbers);
    bool room = numbers && add_columns(all, table, connectome->neurons, numbers);
    nt_row row = NT_ROW_FAILED;
    while (room && (row = nt_table_next(table)) == NT_ROW_READ) {
        const uint32_t neuron = nt_connectome_neuron(connectome, table->csv.fields[id].text);
        room = neuron == NT_NO_NAME || add_row(all, &table->csv, numbers, neuron);
    }
    free(numbers);
    return room ? row != NT_ROW_FAILED : nt_fail_memory(table->failure);
}

static bool read_table(nt_annotations *all, const nt_neuron_file *file,
                       const nt_connectome *connectome, nt_failure *failure) {
    static const char *const none[] = {NULL};
    static const nt_column_role role = {"id", none, none};
    const nt_value named = {.given = true, .text = file->id_column};
    nt_table table;
    bool read = nt_table_open(&table, file->path, &role, &named, (nt_progress){0}, failure);
    size_t id = NT_NO_COLUMN;
    if (read && (!nt_table_take(&table, &role, &named, &id) || id == NT_NO_COLUMN))
        read = nt_fail(failure, NT_FAILED_DATA,
                       "%s has lost its column '%s' since the model was opened", file->path,
                       file->id_column);
    read = read && read_rows(all, &table, id, connectome);
    nt_table_close(&table);
    return read;
}

bool nt_annotations_read(nt_annotations *annotations, const nt_connectome *connectome,
                         nt_failure *failure) {
    for (size_t i = 0; i < connectome->neuron_file_count; ++i) {
        if (!read_table(annotations, &connectome->neuron_files[i], connectome, failure))
            return false;
    }
    return true;
}

static bool same_name(const nt_names *a, uint32_t in_a, const nt_names *b, uint32_t in_b) {
    return strcmp(nt_names_text(a, in_a), nt_names_text(b, in_b)) == 0;
}

/* Values are numbered in the order of the rows, which does not matter. */
static bool same_cells(const nt_annotation *a, const nt_annotation *b, uint32_t neurons) {
    for (uint32_t i = 0; i < neurons; ++i) {
        if (!same_name(&a->values, a->cells[i], &b->values, b->cells[i]))
            return false;
    }
    return true;
}

bool nt_annotations_equal(const nt_annotations *a, const nt_annotations *b, uint32_t neurons) {
    bool same = a->names.count == b->names.count;
    for (uint32_t i = 0; same && i < a->names.count; ++i)
        same = same_name(&a->names, i, &b->names, i) &&
               same_cells(&a->columns[i], &b->columns[i], neurons);
    return same;
}

void nt_annotations_release(nt_annotations *annotations) {
    for (uint32_t i = 0; i < annotations->names.count; ++i) {
        nt_names_release(&annotations->columns[i].values);
        free(annotations->columns[i].cells);
    }
    nt_names_release(&annotations->names);
    free(annotations->columns);
    *annotations = (nt_annotations){0};
}
