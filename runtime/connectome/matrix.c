/* Reads an adjacency matrix, with ids along its header and down its first column, or with none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/connectome/rows.h"

enum {
    IN_HEADER = 1,
    IN_ROWS = 2
};

typedef struct reader {
    nt_draft *draft;
    nt_table *table;
    bool sources_in_rows;
    bool bare;            /* it has no ids, so they count from 0 */
    uint32_t *neurons;    /* of each column */
    unsigned char *sides; /* of each neuron */
    size_t side_count;
    size_t side_capacity;
    size_t on_both_sides;
    nt_id_batch batch;
} reader;

static bool read_id(reader *r, nt_field id, nt_place place, unsigned side, uint32_t *neuron) {
    nt_draft *draft = r->draft;
    if (!nt_id_batch_add(&r->batch, draft, id, place, r->table->csv.header[0]) ||
        !nt_id_batch_flush_ends(&r->batch, draft))
        return false;
    if (!nt_reserve(&r->sides, &r->side_capacity, draft->ids.count, 1))
        return nt_fail_memory(r->table->failure);
    memset(r->sides + r->side_count, 0, draft->ids.count - r->side_count);
    r->side_count = draft->ids.count;
    *neuron = r->batch.numbers[0];
    if (r->sides[*neuron] & side)
        return nt_fail_at(r->table->failure, NT_FAILED_DATA, &place,
                          "the matrix has two %s for neuron '%.80s'",
                          side == IN_ROWS ? "rows" : "columns", id.text);
    r->on_both_sides += r->sides[*neuron] != 0;
    r->sides[*neuron] |= (unsigned char)side;
    return true;
}

/* Those of a spreadsheet's empty columns on the right do not count. */
static size_t count_columns(const nt_csv *csv) {
    size_t columns = csv->columns;
    while (columns && !*csv->header[columns - 1])
        --columns;
    return columns;
}

static bool is_no_edge(nt_field cell) {
    if (cell.length <= 1)
        return !cell.length || *cell.text == '0';
    return *cell.text > '9' && (nt_csv_is_missing(cell.text) || nt_same_words(cell.text, "nan"));
}

/* The id of a row or a column: its label, or in a bare matrix its number. */
static bool read_label(reader *r, const char *label, size_t number, nt_place place, unsigned side,
                       uint32_t *neuron) {
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", number);
    const char *id = r->bare ? digits : label;
    return read_id(r, (nt_field){id, strlen(id)}, place, side, neuron);
}

static bool read_row(reader *r, size_t columns) {
    const nt_csv *csv = &r->table->csv;
    uint32_t own = 0;
    if (!read_label(r, csv->fields[0].text, r->table->rows++, nt_csv_place(csv, 0), IN_ROWS, &own))
        return false;
    for (size_t i = !r->bare; i < csv->columns; ++i) {
        if (is_no_edge(csv->fields[i]))
            continue;
        if (i >= columns)
            return nt_fail_field(r->table->failure, csv, i, "this column of the matrix has no id");
        nt_draft_edge edge = {.key = r->sources_in_rows ? nt_edge_key(own, r->neurons[i])
                                                        : nt_edge_key(r->neurons[i], own)};
        if (!nt_read_weight(r->table, i, &edge.weight))
            return false;
        if (edge.weight != 0 && !nt_draft_add_edge(r->draft, csv, edge, NT_NO_TRANSMITTER))
            return false;
    }
    return true;
}

static bool read_cells(reader *r, size_t columns) {
    const nt_csv *csv = &r->table->csv;
    r->neurons = nt_allocate(columns, sizeof *r->neurons);
    if (!r->neurons)
        return nt_fail_memory(r->table->failure);
    const nt_place header = {csv->path, csv->header_line, 0};
    for (size_t i = !r->bare; i < columns; ++i) {
        if (!read_label(r, csv->header[i], i, header, IN_HEADER, &r->neurons[i]))
            return false;
    }
    nt_row row = NT_ROW_FAILED;
    while ((row = nt_csv_next(&r->table->csv, r->table->failure)) == NT_ROW_READ) {
        if (!read_row(r, columns))
            return false;
    }
    return row == NT_ROW_END;
}

static bool plays(const char *name, const nt_column_role *role) {
    return nt_is_among(name, role->usual) || nt_is_among(name, role->other);
}

/* Ids are whole and differ, so a fraction, a second 0 or two equal neighbours show weights. */
static bool starts_with_weights(const nt_csv *csv, size_t columns) {
    size_t zeros = 0;
    bool weights = false;
    for (size_t i = 0; i < columns; ++i) {
        const char *cell = csv->header[i];
        if (!*cell || !nt_csv_looks_numeric(cell))
            return false;
        const size_t length = nt_id_length(cell, strlen(cell));
        zeros += length == 1 && *cell == '0';
        weights |= length > strspn(cell, "0123456789");
        weights |= i && strcmp(cell, csv->header[i - 1]) == 0;
    }
    return weights || zeros > 1;
}

static bool fail_no_matrix(const nt_table *table, const nt_column_role *missing) {
    nt_table_fail_role(table, missing);
    nt_failure_append(table->failure,
                      ". If this is a matrix, with ids in its first row and first column, give "
                      "`matrix: sources_in_rows`");
    return false;
}

/* Where nothing says that the file is a matrix, most ids of its shorter side must be on the other
 * too. An edge list with unusual names, or with no header, does not pass for one then. */
bool nt_draft_read_matrix(nt_draft *draft, nt_table *table, const nt_column_role *missing) {
    const nt_csv *csv = &table->csv;
    const nt_value *key = &draft->config->matrix;
    const size_t columns = count_columns(csv);
    const char *corner = csv->header[0];
    const bool bare = starts_with_weights(csv, columns);
    if (columns < 2 || (!key->given && !bare && nt_csv_looks_numeric(corner)))
        return fail_no_matrix(table, missing);
    if (bare)
        nt_csv_unread_header(&table->csv);
    const bool targets_in_rows = plays(corner, &nt_post_role);
    const bool names_an_end = targets_in_rows || plays(corner, &nt_pre_role);
    const bool certain = key->given || (names_an_end && nt_csv_looks_numeric(csv->header[1]));
    reader r = {.draft = draft,
                .table = table,
                .bare = bare,
                .sources_in_rows =
                    key->given ? key->integer == NT_SOURCES_IN_ROWS : !targets_in_rows};
    const bool read = read_cells(&r, columns);
    free(r.neurons);
    free(r.sides);
    free(r.batch.text);
    const bool bad_header = !table->rows && nt_table_has_index(table);
    if (!read && (bad_header || table->failure->kind == NT_FAILED_MEMORY))
        return false;
    const size_t width = columns - !bare;
    const bool fits =
        bare ? table->rows == width : 2 * r.on_both_sides > nt_min_size(table->rows, width);
    if (!certain && !fits)
        return fail_no_matrix(table, missing);
    nt_notes_add(&draft->report, "%-11s %s: a matrix of %zu by %zu, with a %s for each source",
                 "edges", csv->path, table->rows, width, r.sources_in_rows ? "row" : "column");
    return read;
}
