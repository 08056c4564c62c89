/* Reads a table row by row: comma, tab or semicolon separated, from any nt_text_file. It takes
 * quotes, padding, blank rows, and title rows above the header. */
#ifndef NT_RUNTIME_FORMATS_CSV_H
#define NT_RUNTIME_FORMATS_CSV_H

#include "kernels/support/memory.h"
#include "runtime/formats/text_file.h"

#define NT_NO_COLUMN SIZE_MAX

typedef struct nt_field {
    const char *text; /* ended by NUL, and valid until the next row */
    size_t length;
} nt_field;

typedef struct nt_csv {
    const char *path;
    const char **header;
    size_t columns;
    size_t header_line;
    nt_field *fields; /* at least `columns` of them */
    size_t line;
    size_t blank_line; /* the first that was passed over on the way to this row, or 0 */

    /* The reader's own. */
    nt_text_file text;
    char *buffer;
    size_t capacity;
    size_t begin; /* of what is unread */
    size_t end;
    char decimal_mark; /* once a number has shown it */
    char separator;
    const char *row;
    size_t next_line;
    size_t field_count;
    size_t field_capacity;
    nt_pool pool;
} nt_csv;

typedef enum nt_row {
    NT_ROW_FAILED,
    NT_ROW_END,
    NT_ROW_READ
} nt_row;

/* Reads the header: the first of the top rows that has one of `landmarks`, which end with NULL, or
 * else the very first. The caller must need one of them as a column, or give none. Needs
 * nt_csv_close whatever it returns. `path` must outlive the reader. */
bool nt_csv_open(nt_csv *csv, const char *path, const char *const *landmarks, nt_progress progress,
                 nt_failure *failure);
nt_row nt_csv_next(nt_csv *csv, nt_failure *failure);
void nt_csv_close(nt_csv *csv);

/* Finds the first of `names` (ended by NULL) that is a column: spelled exactly, or else in any
 * case. `*column` is NT_NO_COLUMN if none is. Fails only if two columns have that name. */
bool nt_csv_find(const nt_csv *csv, const char *const *names, size_t *column, nt_failure *failure);

/* The same for one name, which must be there. If `asked_at` is given, the failure is the model's.
 */
bool nt_csv_require(const nt_csv *csv, const char *name, const nt_place *asked_at, size_t *column,
                    nt_failure *failure);

/* Reads a field as a number, which may be "nan" or "inf". Where commas do not separate, they can be
 * the file's decimal mark. */
bool nt_csv_number(nt_csv *csv, size_t column, double *value, nt_failure *failure);

/* Where a field of the current row stands. */
nt_place nt_csv_place(const nt_csv *csv, size_t column);

#define nt_fail_field(failure, csv, column, ...)                                                   \
    nt_fail_at(failure, NT_FAILED_DATA, (nt_place[]){nt_csv_place(csv, column)}, __VA_ARGS__)
#define nt_fail_header(failure, csv, ...)                                                          \
    nt_fail_at(failure, NT_FAILED_DATA, (&(nt_place){(csv)->path, (csv)->header_line, 1}),         \
               __VA_ARGS__)

#endif
