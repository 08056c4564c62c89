/* Finds headers and columns by their names. */
#include "runtime/connectome/columns.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/connectome/transmitters.h"

#define MAX_NAMED 16
#define MAX_TITLE_ROWS 16
#define CELLS_LOOKED_AT 4096

bool nt_table_find(const nt_table *table, const char *name, size_t *column) {
    const nt_csv *csv = &table->csv;
    if (!nt_csv_find(csv, (const char *[]){name, NULL}, column, table->failure))
        return false;
    for (size_t i = 0; *column == NT_NO_COLUMN && i < csv->columns; ++i) {
        if (nt_same_words(csv->header[i], name))
            *column = i;
    }
    return true;
}

/* An index has no name, so the model calls it 1. */
static bool find_named(const nt_table *table, const char *name, size_t *column) {
    if (!nt_table_find(table, name, column))
        return false;
    if (*column == NT_NO_COLUMN && strcmp(name, "1") == 0 && nt_table_has_index(table))
        *column = 0;
    return true;
}

static bool find_first(const nt_table *table, const char *const *names, size_t *column) {
    for (; *names && *column == NT_NO_COLUMN; ++names) {
        if (!nt_table_find(table, *names, column))
            return false;
        if (*column != NT_NO_COLUMN && table->uses[*column])
            *column = NT_NO_COLUMN;
    }
    return true;
}

static size_t count_named(const nt_value *named) {
    return named->items ? named->count : named->given;
}

static const nt_value *named_at(const nt_value *named, size_t index) {
    return named->items ? &named->items[index] : named;
}

static bool find_role(const nt_table *table, const nt_column_role *role, const nt_value *named,
                      size_t *column) {
    *column = NT_NO_COLUMN;
    if (!count_named(named))
        return find_first(table, role->usual, column) && find_first(table, role->other, column);
    for (size_t i = 0; *column == NT_NO_COLUMN && i < count_named(named); ++i) {
        if (!find_named(table, named_at(named, i)->text, column))
            return false;
    }
    return true;
}

bool nt_table_take(nt_table *table, const nt_column_role *role, const nt_value *named,
                   size_t *column) {
    if (!find_role(table, role, named, column))
        return false;
    if (*column != NT_NO_COLUMN) {
        table->uses[*column] = role->key;
        return true;
    }
    if (!count_named(named))
        return true;
    const nt_value *name = named_at(named, 0);
    return strcmp(name->text, "none") == 0 ||
           nt_csv_require(&table->csv, name->text, &name->place, column, table->failure);
}

static bool open_at(nt_table *table, const char *path, const char *const *landmarks,
                    nt_progress progress) {
    nt_table_close(table);
    if (!nt_csv_open(&table->csv, path, landmarks, progress, table->failure))
        return false;
    table->uses = nt_allocate(table->csv.columns, sizeof *table->uses);
    return table->uses || nt_fail_memory(table->failure);
}

/* A spreadsheet pads a title to the table's width. */
static bool is_title(const nt_csv *csv) {
    size_t filled = csv->columns;
    while (filled && !*csv->header[filled - 1])
        --filled;
    return filled == 1 && csv->columns > 1;
}

/* With no name to go by, the header is the first row that has a second cell. */
static bool open_below_title(nt_table *table, const char *path, nt_progress progress) {
    nt_csv *csv = &table->csv;
    char cell[128] = "";
    nt_failure ignored;
    for (int row = 0; row < MAX_TITLE_ROWS && !*cell && nt_csv_next(csv, &ignored) == NT_ROW_READ;
         ++row)
        snprintf(cell, sizeof cell, "%s", csv->fields[1].text);
    return open_at(table, path, (const char *[]){*cell ? cell : NULL, NULL}, progress);
}

bool nt_table_open(nt_table *table, const char *path, const nt_column_role *role,
                   const nt_value *named, nt_progress progress, nt_failure *failure) {
    *table = (nt_table){.transmitter_like = NT_NO_COLUMN, .failure = failure};
    const char *given[MAX_NAMED + 1] = {0};
    for (size_t i = 0, count = 0; i < nt_min_size(count_named(named), MAX_NAMED); ++i) {
        if (strcmp(named_at(named, i)->text, "1") != 0)
            given[count++] = named_at(named, i)->text;
    }
    size_t column = NT_NO_COLUMN;
    if (!open_at(table, path, count_named(named) ? given : role->usual, progress) ||
        !find_role(table, role, named, &column))
        return false;
    if (column != NT_NO_COLUMN || count_named(named) || nt_table_has_index(table))
        return true;
    if (!open_at(table, path, role->other, progress) || !find_role(table, role, named, &column))
        return false;
    return column != NT_NO_COLUMN || !is_title(&table->csv) ||
           open_below_title(table, path, progress);
}

static void look_for_transmitters(nt_table *table) {
    for (size_t i = 0; table->transmitter_like == NT_NO_COLUMN && i < table->csv.columns; ++i) {
        if (!table->uses[i] && nt_is_fast_transmitter(table->csv.fields[i].text))
            table->transmitter_like = i;
    }
}

nt_row nt_table_next(nt_table *table) {
    const nt_row row = nt_csv_next(&table->csv, table->failure);
    if (row != NT_ROW_READ)
        return row;
    if (++table->rows * table->csv.columns <= CELLS_LOOKED_AT)
        look_for_transmitters(table);
    return row;
}

void nt_table_close(nt_table *table) {
    if (table->csv.path)
        nt_csv_close(&table->csv);
    free((void *)table->uses);
    table->uses = NULL;
}

bool nt_table_fail_role(const nt_table *table, const nt_column_role *role) {
    nt_failure *failure = table->failure;
    (void)nt_fail_header(failure, &table->csv, "there is no '%s' column. The usual names are %s",
                         role->key, role->usual[0]);
    for (size_t i = 1; role->usual[i]; ++i)
        nt_failure_append(failure, ", %s", role->usual[i]);
    nt_failure_append(failure, "; for another, give the node `columns: {%s: NAME}`", role->key);
    nt_suggestion header = {.unknown = ""};
    for (size_t i = 0; i < table->csv.columns; ++i)
        nt_suggestion_offer(&header, table->csv.header[i]);
    nt_suggestion_append(&header, failure);
    return false;
}

size_t nt_table_unused(const nt_table *table, const char *const *names) {
    for (size_t i = 0; i < table->csv.columns; ++i) {
        if (!table->uses[i] && nt_is_among(table->csv.header[i], names))
            return i;
    }
    return NT_NO_COLUMN;
}

bool nt_table_has_index(const nt_table *table) {
    return nt_is_among(table->csv.header[0], (const char *[]){"", "Unnamed: 0", NULL});
}

static void report_columns(const nt_table *table, bool used, nt_notes *report) {
    const char *title = used ? "used" : "unused";
    nt_name_list line = {0};
    for (size_t i = 0; i < table->csv.columns; ++i) {
        const char *name = *table->csv.header[i] ? table->csv.header[i] : "(unnamed)";
        if (used && table->uses[i])
            nt_name_list_add(&line, "%.80s (%s)", name, table->uses[i]);
        else if (!used && !table->uses[i])
            nt_name_list_add(&line, "%.80s", name);
        if (line.length > sizeof line.text / 2 || (line.count && i + 1 == table->csv.columns)) {
            nt_notes_add(report, "  %-9s %s", title, nt_name_list_text(&line));
            line = (nt_name_list){0};
        }
    }
}

void nt_table_report(const nt_table *table, nt_notes *report) {
    report_columns(table, true, report);
    report_columns(table, false, report);
}
