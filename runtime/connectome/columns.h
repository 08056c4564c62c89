/* One of a network's tables, and the part that each of its columns plays. */
#ifndef NT_RUNTIME_CONNECTOME_COLUMNS_H
#define NT_RUNTIME_CONNECTOME_COLUMNS_H

#include "graphs/model/keys.h"
#include "runtime/connectome/notes.h"
#include "runtime/connectome/words.h"
#include "runtime/formats/csv.h"

/* A column's part, and the names that it goes by, the likeliest first. Each list ends with NULL. */
typedef struct nt_column_role {
    const char *key; /* under `columns` */
    const char *const *usual;
    const char *const *other; /* these may also be values, so they mark a header less surely */
} nt_column_role;

typedef struct nt_table {
    nt_csv csv;
    const char **uses; /* [columns]: what each is read for, or NULL */
    size_t rows;
    size_t transmitter_like; /* an unused column whose values look so, or NT_NO_COLUMN */
    nt_failure *failure;
} nt_table;

/* Opens it at the header that has a column for `role`, or else at its first row. `named` is that
 * role's key. Needs nt_table_close whatever it returns. */
bool nt_table_open(nt_table *table, const char *path, const nt_column_role *role,
                   const nt_value *named, nt_progress progress, nt_failure *failure);
nt_row nt_table_next(nt_table *table);
void nt_table_close(nt_table *table);

/* Sets `*column`, to NT_NO_COLUMN if there is none. Fails if two have the name. */
bool nt_table_find(const nt_table *table, const char *name, size_t *column);

/* Finds a role's column and marks it as used. One that `named` names must be there, unless that is
 * `none`. */
bool nt_table_take(nt_table *table, const nt_column_role *role, const nt_value *named,
                   size_t *column);

/* Says that the role has no column, and how to name one. It is false. */
bool nt_table_fail_role(const nt_table *table, const nt_column_role *role);

/* The first unused column that has one of `names`, or NT_NO_COLUMN. */
size_t nt_table_unused(const nt_table *table, const char *const *names);

/* Whether the first column has no name, as when pandas or R write an index. */
bool nt_table_has_index(const nt_table *table);

/* Adds the lines on the columns that were used, and those that were not. */
void nt_table_report(const nt_table *table, nt_notes *report);

#endif
