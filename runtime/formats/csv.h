/* Reads a table row by row from any nt_text_file. Commas, tabs, semicolons or runs of spaces
 * separate its fields. It takes quotes, padding, blank rows, comments, R's row names, and title
 * rows above the header. */
#ifndef NT_RUNTIME_FORMATS_CSV_H
#define NT_RUNTIME_FORMATS_CSV_H

#include "graphs/model/names.h"
#include "kernels/support/memory.h"
#include "runtime/formats/text_file.h"

#define NT_NO_COLUMN SIZE_MAX

typedef struct nt_field {
    const char *text; /* ended by NUL, and valid until the next row */
    size_t length;
} nt_field;

/* The rows with no text in any field that were passed over on the way to a row. */
typedef struct nt_blank_rows {
    size_t first_line; /* or 0 */
    size_t with_cells; /* those that have separators or quotes, and so are more than empty lines */
} nt_blank_rows;

/* A row's text before it is split. */
typedef struct nt_raw_row {
    char *text;
    size_t line;
    nt_blank_rows blanks;
    bool unended; /* the file ends in it, with no newline */
} nt_raw_row;

/* The header's names in one way of spelling them. */
typedef struct nt_column_index {
    nt_names names;
    size_t (*columns)[2]; /* for each name its first column, and its second or NT_NO_COLUMN */
} nt_column_index;

typedef struct nt_csv {
    const char *path;
    const char **header; /* row names are a first column with no name */
    size_t columns;
    size_t header_line;
    nt_field *fields; /* at least `columns` of them */
    size_t line;
    nt_blank_rows blanks;
    bool unended;
    /* The caller sets `may_be_cut` if its writer may have been killed. A last row that lacks fields
     * then ends the table, and `cut_line` is its line. */
    bool may_be_cut;
    size_t cut_line;

    /* The reader's own. */
    nt_text_file text;
    char *buffer;
    size_t capacity;
    size_t begin; /* of what is unread */
    size_t end;
    char decimal_mark; /* once a number has shown it */
    char separator;    /* NUL until the header is found */
    const char *row;
    size_t next_line;
    size_t field_count;
    size_t field_capacity;
    nt_raw_row *top; /* the rows that were read ahead to find the header */
    size_t top_count;
    size_t top_next;
    nt_column_index indices[3];
    nt_pool pool;
} nt_csv;

typedef enum nt_row {
    NT_ROW_FAILED,
    NT_ROW_END,
    NT_ROW_READ
} nt_row;

/* Reads the header: the first of the top rows that has one of `landmarks`, which end with NULL, or
 * else the first that is as wide as the table. Needs nt_csv_close whatever it returns. `path` must
 * outlive the reader. */
bool nt_csv_open(nt_csv *csv, const char *path, const char *const *landmarks, nt_progress progress,
                 nt_failure *failure);
nt_row nt_csv_next(nt_csv *csv, nt_failure *failure);
void nt_csv_close(nt_csv *csv);

/* For a table that turns out to have no header: makes that row the next one. */
static inline void nt_csv_unread_header(nt_csv *csv) {
    --csv->top_next;
}

/* Finds the first of `names` (ended by NULL) that is a column: spelled exactly, or else in any
 * case, or else with a comment mark before it or a unit in brackets after it. `*column` is
 * NT_NO_COLUMN if none is. Fails only if two columns have that name. */
bool nt_csv_find(const nt_csv *csv, const char *const *names, size_t *column, nt_failure *failure);

/* The same for one name, which must be there. If `asked_at` is given, the failure is the model's.
 */
bool nt_csv_require(const nt_csv *csv, const char *name, const nt_place *asked_at, size_t *column,
                    nt_failure *failure);

/* Reads a field as a number, which may be "nan", "inf", "true" or "false". Where commas do not
 * separate, they can be the file's decimal mark. */
bool nt_csv_number(nt_csv *csv, size_t column, double *value, nt_failure *failure);

/* Whether some table could hold that text as a number. */
bool nt_csv_looks_numeric(const char *text);

/* Whether it is empty, or a word such as NA or null. */
bool nt_csv_is_missing(const char *text);

/* Where a field of the current row stands. */
nt_place nt_csv_place(const nt_csv *csv, size_t column);

#define nt_fail_field(failure, csv, column, ...)                                                   \
    nt_fail_at(failure, NT_FAILED_DATA, (nt_place[]){nt_csv_place(csv, column)}, __VA_ARGS__)
#define nt_fail_header(failure, csv, ...)                                                          \
    nt_fail_at(failure, NT_FAILED_DATA, (&(nt_place){(csv)->path, (csv)->header_line, 1}),         \
               __VA_ARGS__)

#endif
