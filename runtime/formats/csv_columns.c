/* Finds a table's columns by name, in a time that does not grow with their number. */
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/text.h"
#include "runtime/formats/csv_parts.h"

/* A longer name is found by its exact spelling alone. */
#define LONGEST_FOLDED 256

/* In the order of nt_csv.indices. */
typedef enum spelling {
    EXACT,
    ANY_CASE,
    BARE /* also with no comment mark or unit */
} spelling;

/* "# Speed (m/s)" becomes "Speed". */
static nt_field bare_name(const char *title) {
    title += *title == '#' || *title == '%';
    title += strspn(title, " ");
    size_t length = strlen(title);
    if (length && (title[length - 1] == ')' || title[length - 1] == ']'))
        length = strcspn(title, "([");
    while (length && title[length - 1] == ' ')
        --length;
    return (nt_field){title, length};
}

static nt_field fold(nt_field name, char (*room)[LONGEST_FOLDED]) {
    if (name.length > sizeof *room)
        return name;
    for (size_t i = 0; i < name.length; ++i)
        (*room)[i] = (char)nt_lower(name.text[i]);
    return (nt_field){*room, name.length};
}

static nt_field whole(const char *text) {
    return (nt_field){text, strlen(text)};
}

bool nt_csv_title_matches(const char *title, const char *name) {
    char rooms[2][LONGEST_FOLDED];
    const nt_field bare = fold(bare_name(title), &rooms[0]);
    const nt_field wanted = fold(whole(name), &rooms[1]);
    return nt_same_ignoring_case(title, name) ||
           (bare.length == wanted.length && memcmp(bare.text, wanted.text, bare.length) == 0);
}

static bool fill_index(nt_csv *csv, spelling way) {
    nt_column_index *index = &csv->indices[way];
    index->columns = nt_pool_take(&csv->pool, csv->columns, sizeof *index->columns);
    for (size_t i = 0; index->columns && i < csv->columns; ++i) {
        char room[LONGEST_FOLDED];
        const nt_field name = (way == BARE ? bare_name : whole)(csv->header[i]);
        const nt_field key = way == EXACT ? name : fold(name, &room);
        const uint32_t known = index->names.count;
        const uint32_t number = nt_names_add(&index->names, key.text, key.length);
        if (number == NT_NO_NAME)
            return false;
        size_t *columns = index->columns[number];
        if (number == known) {
            columns[0] = i;
            columns[1] = NT_NO_COLUMN;
        } else if (columns[1] == NT_NO_COLUMN) {
            columns[1] = i;
        }
    }
    return index->columns;
}

bool nt_csv_index_columns(nt_csv *csv) {
    return fill_index(csv, EXACT) && fill_index(csv, ANY_CASE) && fill_index(csv, BARE);
}

/* The first two columns with that name, or NULL. */
static const size_t *look_up(const nt_csv *csv, const char *name, spelling way) {
    char room[LONGEST_FOLDED];
    const nt_field key = way == EXACT ? whole(name) : fold(whole(name), &room);
    const uint32_t number = nt_names_find(&csv->indices[way].names, key.text, key.length);
    return number == NT_NO_NAME ? NULL : csv->indices[way].columns[number];
}

bool nt_csv_find(const nt_csv *csv, const char *const *names, size_t *column, nt_failure *failure) {
    *column = NT_NO_COLUMN;
    for (const char *const *name = names; *name; ++name) {
        const size_t *found = look_up(csv, *name, EXACT);
        found = found ? found : look_up(csv, *name, ANY_CASE);
        if (!found)
            continue;
        *column = found[0];
        return found[1] == NT_NO_COLUMN ||
               nt_fail_header(failure, csv, "columns %zu and %zu are both named '%s'", found[0] + 1,
                              found[1] + 1, *name);
    }
    for (const char *const *name = names; *name && *column == NT_NO_COLUMN; ++name) {
        const size_t *found = look_up(csv, *name, BARE);
        if (found && found[1] == NT_NO_COLUMN)
            *column = found[0];
    }
    return true;
}

bool nt_csv_require(const nt_csv *csv, const char *name, const nt_place *asked_at, size_t *column,
                    nt_failure *failure) {
    if (!nt_csv_find(csv, (const char *[]){name, NULL}, column, failure))
        return false;
    if (*column != NT_NO_COLUMN)
        return true;
    if (asked_at)
        (void)nt_fail_model(failure, asked_at, "%s has no column '%s'", csv->path, name);
    else
        (void)nt_fail_header(failure, csv, "there is no column '%s'", name);
    nt_suggestion suggestion = {.unknown = name};
    for (size_t i = 0; i < csv->columns; ++i)
        nt_suggestion_offer(&suggestion, csv->header[i]);
    nt_suggestion_append(&suggestion, failure);
    return false;
}
