/* Reads the neuron tables, and joins them on their ids. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/connectome/rows.h"
#include "runtime/connectome/transmitter_columns.h"

static const nt_column_role id_role = {
    "id", (const char *const[]){"root_id", "bodyId", "id", "name", "Root ID", "pt_root_id", NULL},
    (const char *const[]){"body_id", "neuron_id", "cell_id", "node_id", "body", "neuron", "cell",
                          "neuron_name", "cell_name", NULL}};

/* A column that groups match on, as one table has it. */
typedef struct matched_column {
    size_t position; /* or NT_NO_COLUMN */
    uint32_t waiting[NT_ID_BATCH];
    size_t conflicts; /* with an earlier table */
    uint32_t first_conflict;
} matched_column;

/* Rows wait here until their ids are looked up. */
typedef struct reader {
    nt_draft *draft;
    uint32_t number; /* of the table, from 1 */
    nt_table table;
    size_t id;
    size_t axes[2];
    nt_transmitter_columns transmitters;
    matched_column *matched;
    nt_id_batch batch;
    nt_draft_neuron waiting[NT_ID_BATCH];
} reader;

/* With several tables, those that lack the columns that the model names use a usual one. */
static bool open_table(reader *r, const char *path) {
    static const nt_value unnamed;
    const nt_loader *loader = r->draft->loader;
    const nt_value *named = &nt_draft_named_columns(r->draft)->id;
    nt_table *table = &r->table;
    if (!nt_table_open(table, path, &id_role, named, loader->progress, loader->failure))
        return false;
    if (!nt_table_take(table, &id_role, named, &r->id)) {
        if (r->draft->config->neurons.count == 1 || loader->failure->kind != NT_FAILED_MODEL)
            return false;
        nt_table_close(table);
        if (!nt_table_open(table, path, &id_role, &unnamed, loader->progress, loader->failure) ||
            !nt_table_take(table, &id_role, &unnamed, &r->id))
            return false;
    }
    if (!nt_table_has_index(table))
        return r->id != NT_NO_COLUMN || nt_table_fail_role(table, &id_role);
    if (r->id == NT_NO_COLUMN)
        table->uses[r->id = 0] = id_role.key;
    r->draft->passed_over_index |= r->id != 0;
    return true;
}

/* They are only for show, so nothing about them is an error. */
static void take_positions(reader *r) {
    static const char *const names[2][4] = {{"x", "pos_x", "soma_x"}, {"y", "pos_y", "soma_y"}};
    nt_failure ignored;
    const bool placed = nt_csv_find(&r->table.csv, names[0], &r->axes[0], &ignored) &&
                        nt_csv_find(&r->table.csv, names[1], &r->axes[1], &ignored) &&
                        r->axes[0] != NT_NO_COLUMN && r->axes[1] != NT_NO_COLUMN;
    r->draft->has_positions |= placed;
    for (int axis = 0; axis < 2; ++axis) {
        if (placed)
            r->table.uses[r->axes[axis]] = "position";
        else
            r->axes[axis] = NT_NO_COLUMN;
    }
}

static bool take_matched(reader *r) {
    nt_draft *draft = r->draft;
    r->matched = nt_allocate(draft->column_names.count, sizeof *r->matched);
    if (!r->matched)
        return nt_fail_memory(r->table.failure);
    for (uint32_t i = 0; i < draft->column_names.count; ++i) {
        size_t *position = &r->matched[i].position;
        if (!nt_table_find(&r->table, nt_names_text(&draft->column_names, i), position))
            return false;
        if (*position == NT_NO_COLUMN)
            continue;
        if (!r->table.uses[*position])
            r->table.uses[*position] = "groups";
        if (!draft->columns[i].path)
            draft->columns[i].path = r->table.csv.path;
        draft->columns[i].holds_ids |= *position == r->id;
    }
    return true;
}

static float read_coordinate(nt_csv *csv, size_t column) {
    double value = 0;
    nt_failure ignored;
    if (column == NT_NO_COLUMN || !csv->fields[column].length ||
        !nt_csv_number(csv, column, &value, &ignored))
        return NAN;
    return fabs(value) <= FLT_MAX ? (float)value : NAN;
}

static bool read_row(reader *r) {
    nt_draft *draft = r->draft;
    nt_csv *csv = &r->table.csv;
    const size_t row = r->batch.count;
    nt_draft_neuron *neuron = &r->waiting[row];
    *neuron = (nt_draft_neuron){
        .position = {read_coordinate(csv, r->axes[0]), read_coordinate(csv, r->axes[1])}};
    for (uint32_t i = 0; i < draft->column_names.count; ++i) {
        matched_column *matched = &r->matched[i];
        if (matched->position == NT_NO_COLUMN)
            continue;
        const nt_field cell = csv->fields[matched->position];
        matched->waiting[row] = nt_names_add(&draft->columns[i].values, cell.text, cell.length);
        if (matched->waiting[row] == NT_NO_NAME)
            return nt_fail_memory(r->table.failure);
    }
    return nt_transmitter_columns_read(&r->transmitters, draft, csv, &neuron->transmitter,
                                       &neuron->transmitter_rank) &&
           nt_id_batch_add_cell(&r->batch, draft, csv, r->id);
}

/* A spreadsheet may have units above the first neuron, and sums below the last. */
static bool is_no_neuron(const reader *r) {
    static const char *const above[] = {"", "-", "[-]", "(-)", "unit", "units", NULL};
    static const char *const below[] = {"Total", "Totals", "Grand Total", NULL};
    const nt_csv *csv = &r->table.csv;
    const char *id = csv->fields[r->id].text;
    if (r->table.rows > 1)
        return *id >= 'A' && nt_is_among(id, below);
    for (size_t i = 0; i < csv->columns; ++i) {
        if (nt_csv_looks_numeric(csv->fields[i].text))
            return false;
    }
    return nt_is_among(id, above);
}

static void leave_out_row(reader *r) {
    const nt_csv *csv = &r->table.csv;
    --r->table.rows;
    nt_notes_add(&r->draft->warnings, "%s:%zu: this row is taken for %s, and left out", csv->path,
                 csv->line, r->table.rows ? "a sum" : "units");
}

/* Gives each id that is new an empty record. */
static bool list_new_neurons(nt_draft *draft) {
    const uint32_t first = draft->listed_count;
    const uint32_t count = draft->ids.count;
    if (first == count)
        return true;
    if (!nt_reserve(&draft->listed, &draft->listed_capacity, count, sizeof *draft->listed))
        return false;
    for (uint32_t i = first; i < count; ++i)
        draft->listed[i] = (nt_draft_neuron){.position = {NAN, NAN}};
    for (uint32_t i = 0; i < draft->column_names.count; ++i) {
        nt_draft_column *column = &draft->columns[i];
        if (!nt_reserve(&column->cells, &column->capacity, count, sizeof *column->cells))
            return false;
        memset(column->cells + first, 0, (count - first) * sizeof *column->cells);
    }
    draft->listed_count = count;
    return true;
}

static void join_neuron(const nt_transmitters *all, nt_draft_neuron *neuron,
                        const nt_draft_neuron *row) {
    const nt_evidence had = all->items[neuron->transmitter].evidence;
    const nt_evidence has = all->items[row->transmitter].evidence;
    if (has > had || (has == had && row->transmitter_rank < neuron->transmitter_rank)) {
        neuron->transmitter = row->transmitter;
        neuron->transmitter_rank = row->transmitter_rank;
    }
    if (isnan(neuron->position[0]) && isnan(neuron->position[1]))
        memcpy(neuron->position, row->position, sizeof neuron->position);
}

static void join_cells(reader *r, size_t row, uint32_t neuron) {
    for (uint32_t i = 0; i < r->draft->column_names.count; ++i) {
        matched_column *matched = &r->matched[i];
        uint32_t *cell = &r->draft->columns[i].cells[neuron];
        const uint32_t value = matched->waiting[row];
        if (!*cell)
            *cell = value;
        else if (value && value != *cell && !matched->conflicts++)
            matched->first_conflict = neuron;
    }
}

static bool join_waiting(reader *r) {
    nt_draft *draft = r->draft;
    const size_t count = r->batch.count;
    if (!nt_id_batch_flush(&r->batch, draft))
        return false;
    if (!list_new_neurons(draft))
        return nt_fail_memory(r->table.failure);
    for (size_t row = 0; row < count; ++row) {
        const uint32_t number = r->batch.numbers[row];
        nt_draft_neuron *neuron = &draft->listed[number];
        if (neuron->table == r->number)
            return nt_fail_at(r->table.failure, NT_FAILED_DATA, &r->batch.places[row],
                              "neuron '%.80s' is listed twice", nt_names_text(&draft->ids, number));
        neuron->table = r->number;
        join_neuron(&draft->transmitters, neuron, &r->waiting[row]);
        join_cells(r, row, number);
    }
    return true;
}

/* `earlier` neurons were known before this table. */
static void report_table(reader *r, uint32_t earlier) {
    nt_draft *draft = r->draft;
    const char *path = r->table.csv.path;
    const uint32_t added = draft->listed_count - earlier;
    if (earlier)
        nt_notes_add(&draft->report, "%-11s %s: %zu rows, %u of them new", "neurons", path,
                     r->table.rows, added);
    else
        nt_notes_add(&draft->report, "%-11s %s: %zu rows", "neurons", path, r->table.rows);
    nt_table_report(&r->table, &draft->report);
    nt_transmitter_columns_advise(draft, &r->table);
    if (added && r->table.rows < draft->listed_count)
        nt_notes_add(&draft->warnings,
                     "%s: %u of its %zu neurons, such as '%.80s', are in no earlier table, and it "
                     "lacks %zu of theirs. All are kept; are the tables of one release?",
                     path, added, r->table.rows, nt_names_text(&draft->ids, earlier),
                     draft->listed_count - r->table.rows);
    for (uint32_t i = 0; i < draft->column_names.count; ++i) {
        const matched_column *matched = &r->matched[i];
        if (matched->conflicts && !draft->columns[i].holds_ids)
            nt_notes_add(&draft->warnings,
                         "%s: %zu neurons, such as '%.80s', have another '%.80s' in an earlier "
                         "table, and keep that one",
                         path, matched->conflicts,
                         nt_names_text(&draft->ids, matched->first_conflict),
                         nt_names_text(&draft->column_names, i));
    }
    nt_name_list_add(&draft->table_paths, "%s", path);
}

/* For annotations.h, which reads it again. */
static bool note_file(const reader *r, const char *path) {
    const char *header = r->table.csv.header[r->id];
    const char *id = *header ? nt_pool_text(r->draft->loader->pool, header, strlen(header)) : "1";
    r->draft->neuron_files[r->number - 1] = (nt_neuron_file){path, id};
    return id || nt_fail_memory(r->table.failure);
}

static bool read_table(reader *r, const char *path, nt_names *headers) {
    const uint32_t earlier = r->draft->listed_count;
    if (!open_table(r, path) || !nt_transmitter_columns_take(&r->transmitters, r->draft, &r->table))
        return false;
    take_positions(r);
    if (!take_matched(r) || !note_file(r, path))
        return false;
    for (size_t i = 0; i < r->table.csv.columns; ++i) {
        const char *name = r->table.csv.header[i];
        if (nt_names_add(headers, name, strlen(name)) == NT_NO_NAME)
            return nt_fail_memory(r->table.failure);
    }
    nt_row row = NT_ROW_FAILED;
    while ((row = nt_table_next(&r->table)) == NT_ROW_READ) {
        if (is_no_neuron(r))
            leave_out_row(r);
        else if (!read_row(r) || (r->batch.count == NT_ID_BATCH && !join_waiting(r)))
            return false;
    }
    if (row == NT_ROW_FAILED || !join_waiting(r))
        return false;
    if (!r->table.rows)
        return nt_fail(r->table.failure, NT_FAILED_DATA, "%s: lists no neurons", path);
    report_table(r, earlier);
    return true;
}

/* `id` always works, and means the neurons' ids unless a table has such a column. */
static bool check_matched(nt_draft *draft, const nt_names *headers) {
    for (uint32_t i = 0; i < draft->column_names.count; ++i) {
        nt_suggestion suggestion = {.unknown = nt_names_text(&draft->column_names, i)};
        if (draft->columns[i].path || strcmp(suggestion.unknown, "id") == 0)
            continue;
        for (uint32_t k = 0; k < headers->count; ++k)
            nt_suggestion_offer(&suggestion, nt_names_text(headers, k));
        return nt_fail_suggesting(
            draft->loader->failure, NT_FAILED_MODEL, draft->columns[i].asked_at, &suggestion,
            "%s %s no column '%s'", nt_name_list_text(&draft->table_paths),
            draft->table_paths.count == 1 ? "has" : "have", suggestion.unknown);
    }
    return true;
}

bool nt_draft_read_neurons(nt_draft *draft) {
    const nt_loader *loader = draft->loader;
    const nt_value *names = &draft->config->neurons;
    nt_names headers = {0};
    draft->neuron_files = nt_pool_take(loader->pool, names->count, sizeof *draft->neuron_files);
    bool good = draft->neuron_files || nt_fail_memory(loader->failure);
    for (uint32_t i = 0; good && i < names->count; ++i) {
        const nt_value *name = &names->items[i];
        const char *path =
            nt_file_find(&loader->search, name->text, &name->place, loader->pool, loader->failure);
        reader r = {.draft = draft, .number = i + 1};
        good = path && read_table(&r, path, &headers);
        nt_table_close(&r.table);
        free(r.matched);
        free(r.batch.text);
    }
    good = good && check_matched(draft, &headers);
    nt_names_release(&headers);
    return good;
}
