/* Opens a table, and hands out the rows below its header. */
#include <stdlib.h>
#include <string.h>

#include "runtime/formats/csv_parts.h"

static nt_row next_raw_row(nt_csv *csv, nt_raw_row *row, nt_failure *failure) {
    if (csv->top_next == csv->top_count)
        return nt_csv_take_row(csv, row, failure);
    *row = csv->top[csv->top_next++];
    return NT_ROW_READ;
}

static nt_row end_table(nt_csv *csv, size_t cut_line, nt_failure *failure) {
    if (cut_line && !csv->may_be_cut) {
        (void)nt_fail_line(failure, csv, cut_line,
                           "the file is cut short here; download or write it again");
        return NT_ROW_FAILED;
    }
    csv->cut_line = cut_line;
    if (csv->text.progress.report)
        csv->text.progress.report(csv->text.progress.user, csv->path, 1);
    return NT_ROW_END;
}

static bool check_width(const nt_csv *csv, nt_failure *failure) {
    return (csv->field_count >= csv->columns && nt_csv_filled_fields(csv) <= csv->columns) ||
           nt_fail_at(failure, NT_FAILED_DATA, (&(nt_place){csv->path, csv->line, 1}),
                      "this row has %zu fields, and the header has %zu", csv->field_count,
                      csv->columns);
}

/* An id or a spreadsheet's #N/A can start with the mark too, but not with a space after it. */
nt_row nt_csv_next(nt_csv *csv, nt_failure *failure) {
    for (;;) {
        nt_raw_row row;
        const nt_row result = next_raw_row(csv, &row, failure);
        if (result == NT_ROW_END)
            return end_table(csv, csv->text.cut_short ? csv->next_line : 0, failure);
        if (result == NT_ROW_FAILED)
            return result;
        csv->line = row.line;
        csv->blanks = row.blanks;
        csv->unended = row.unended;
        if (row.unended && csv->text.cut_short)
            return end_table(csv, row.line, failure);
        const bool marked = *row.text == '#';
        if (marked && row.text[1] == ' ')
            continue;
        if (nt_csv_split(csv, row.text, csv->separator, failure) && check_width(csv, failure))
            return NT_ROW_READ;
        if (failure->kind == NT_FAILED_MEMORY)
            return NT_ROW_FAILED;
        if (marked)
            continue;
        const bool cut = row.unended && csv->may_be_cut && csv->field_count < csv->columns;
        return cut ? end_table(csv, row.line, failure) : NT_ROW_FAILED;
    }
}

bool nt_csv_open(nt_csv *csv, const char *path, const char *const *landmarks, nt_progress progress,
                 nt_failure *failure) {
    *csv = (nt_csv){.path = path, .next_line = 1};
    return nt_text_open(&csv->text, path, progress, failure) &&
           nt_csv_read_header(csv, landmarks, failure) &&
           (nt_csv_index_columns(csv) || nt_fail_memory(failure));
}

void nt_csv_close(nt_csv *csv) {
    nt_text_close(&csv->text);
    free(csv->buffer);
    free(csv->fields);
    for (size_t i = 0; i < NT_COUNT(csv->indices); ++i)
        nt_names_release(&csv->indices[i].names);
    nt_pool_release(&csv->pool);
    *csv = (nt_csv){0};
}

nt_place nt_csv_place(const nt_csv *csv, size_t column) {
    return (nt_place){csv->path, csv->line, (size_t)(csv->fields[column].text - csv->row) + 1};
}
