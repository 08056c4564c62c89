/* What the files of the table reader share. */
#ifndef NT_RUNTIME_FORMATS_CSV_PARTS_H
#define NT_RUNTIME_FORMATS_CSV_PARTS_H

#include "runtime/formats/csv.h"

#define NT_LONGEST_ROW ((size_t)64 << 20)

#define nt_fail_line(failure, csv, line, ...)                                                      \
    nt_fail_at(failure, NT_FAILED_DATA, (&(nt_place){(csv)->path, line, 0}), __VA_ARGS__)

/* The file's next row that is not blank. Its text is valid until the next call. */
nt_row nt_csv_take_row(nt_csv *csv, nt_raw_row *row, nt_failure *failure);

/* Splits the text in place, into the reader's `fields`. */
bool nt_csv_split(nt_csv *csv, char *text, char separator, nt_failure *failure);

/* The number of fields up to the last that is not empty. */
static inline size_t nt_csv_filled_fields(const nt_csv *csv) {
    size_t count = csv->field_count;
    while (count && !csv->fields[count - 1].length)
        --count;
    return count;
}

/* Sets the header and the separator. */
bool nt_csv_read_header(nt_csv *csv, const char *const *landmarks, nt_failure *failure);

/* Readies the header for nt_csv_find. False when out of memory. */
bool nt_csv_index_columns(nt_csv *csv);

/* Whether nt_csv_find would take a column with that `title` for `name`. */
bool nt_csv_title_matches(const char *title, const char *name);

#endif
