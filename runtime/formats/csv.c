/* A streaming table reader that splits each row in place. */
#include "runtime/formats/csv.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/suggest.h"
#include "kernels/support/text.h"

#define MOST_TITLE_ROWS 64
#define LONGEST_ROW ((size_t)64 << 20)

static bool fail_line(const nt_csv *csv, size_t line, const char *cause, nt_failure *failure) {
    return nt_fail_at(failure, NT_FAILED_DATA, (&(nt_place){csv->path, line, 0}), "%s", cause);
}

/* Moves what is unread to the front, and reads on behind it. */
static bool refill(nt_csv *csv, nt_failure *failure) {
    size_t unread = csv->end - csv->begin;
    if (unread > LONGEST_ROW)
        return fail_line(csv, csv->next_line, "this row is over 64 MiB long; is a quote left open?",
                         failure);
    size_t wanted = nt_max_size(NT_TEXT_PIECE, unread);
    if (!nt_reserve(&csv->buffer, &csv->capacity, unread + wanted + 1, 1))
        return nt_fail_memory(failure);
    memmove(csv->buffer, csv->buffer + csv->begin, unread);
    size_t count = 0;
    const bool read = nt_text_read(&csv->text, csv->buffer + unread, wanted, &count, failure);
    csv->begin = 0;
    csv->end = unread + count;
    return read;
}

static bool is_padding(const nt_csv *csv, char c) {
    return c == ' ' || c == '\r' || (c == '\t' && csv->separator != '\t');
}

/* The newline that ends a row with quotes in it, or NULL. A quote opens only a field's start. */
static char *find_quoted_end(const nt_csv *csv, char *c, const char *end, size_t *lines,
                             bool *open) {
    bool may_open = true;
    *open = false;
    for (; c < end; ++c) {
        if (*c == '"' && (*open || may_open)) {
            *open = !*open;
            may_open = true; /* so that a doubled quote reopens it */
        } else if (*open) {
            *lines += *c == '\n';
        } else if (*c == '\n') {
            return c;
        } else {
            bool separates = csv->separator ? *c == csv->separator : strchr(",;\t", *c) != NULL;
            may_open = separates || (may_open && is_padding(csv, *c));
        }
    }
    return NULL;
}

/* Takes the next row's text from the buffer, and ends it with NUL. */
static nt_row take_row(nt_csv *csv, char **row, nt_failure *failure) {
    for (;;) {
        char *begin = csv->buffer + csv->begin;
        char *limit = csv->buffer + csv->end;
        char *end = memchr(begin, '\n', (size_t)(limit - begin));
        size_t lines = 1;
        bool open = false;
        if (memchr(begin, '"', (size_t)((end ? end : limit) - begin)))
            end = find_quoted_end(csv, begin, limit, &lines, &open);
        if (!end && !csv->text.at_end) {
            if (!refill(csv, failure))
                return NT_ROW_FAILED;
            continue;
        }
        if (begin == limit)
            return NT_ROW_END;
        if (open) {
            fail_line(csv, csv->next_line, "a quote that opens in this row is never closed",
                      failure);
            return NT_ROW_FAILED;
        }
        csv->begin = end ? (size_t)(end + 1 - csv->buffer) : csv->end;
        *(end ? end : limit) = '\0';
        csv->line = csv->next_line;
        csv->next_line += lines;
        csv->row = *row = begin;
        return NT_ROW_READ;
    }
}

/* Moves the text after the opening quote at `c` onto it. Returns where that text now ends, and
 * leaves `*after` past the closing quote. */
static char *unquote(char *c, char **after) {
    char *to = c++;
    for (; *c && (*c != '"' || c[1] == '"'); ++c) {
        c += *c == '"';
        *to++ = *c;
    }
    *after = c + (*c == '"');
    return to;
}

static bool split(nt_csv *csv, char *c, nt_failure *failure) {
    const char separator = csv->separator;
    csv->field_count = 0;
    for (bool more = true; more; ++c) {
        if (csv->field_count == csv->field_capacity &&
            !nt_reserve(&csv->fields, &csv->field_capacity, csv->field_count + 1, sizeof(nt_field)))
            return nt_fail_memory(failure);
        while (is_padding(csv, *c))
            ++c;
        char *begin = c;
        char *quoted_end = *c == '"' ? unquote(c, &c) : NULL;
        const char *rest = c;
        c = strchrnul(c, separator);
        more = *c;
        char *end = c;
        while (end > rest && is_padding(csv, end[-1]))
            --end;
        if (quoted_end && end != rest)
            return fail_line(csv, csv->line,
                             "text follows a closing quote; inside quotes, write a quote twice",
                             failure);
        end = quoted_end ? quoted_end : end;
        *end = '\0';
        csv->fields[csv->field_count++] = (nt_field){begin, (size_t)(end - begin)};
    }
    return true;
}

static char likeliest_separator(const char *header) {
    static const char separators[] = ",\t;";
    size_t counts[3] = {0};
    bool quoted = false;
    for (const char *c = header; *c; ++c) {
        quoted ^= *c == '"';
        const char *found = quoted ? NULL : strchr(separators, *c);
        if (found)
            ++counts[found - separators];
    }
    size_t best = counts[1] > counts[0] ? 1 : 0;
    return separators[counts[2] > counts[best] ? 2 : best];
}

/* The number of fields up to the last that is not empty. */
static size_t filled_fields(const nt_csv *csv) {
    size_t count = csv->field_count;
    while (count && !csv->fields[count - 1].length)
        --count;
    return count;
}

static nt_row next_filled_row(nt_csv *csv, nt_failure *failure) {
    for (csv->blank_line = 0;; csv->blank_line = csv->blank_line ? csv->blank_line : csv->line) {
        char *row = NULL;
        if (!csv->columns)
            csv->separator = '\0';
        nt_row result = take_row(csv, &row, failure);
        if (result != NT_ROW_READ)
            return result;
        if (!csv->columns)
            csv->separator = likeliest_separator(row);
        if (!split(csv, row, failure))
            return NT_ROW_FAILED;
        if (filled_fields(csv))
            return NT_ROW_READ;
    }
}

nt_row nt_csv_next(nt_csv *csv, nt_failure *failure) {
    nt_row result = next_filled_row(csv, failure);
    if (result == NT_ROW_END && csv->text.progress.report)
        csv->text.progress.report(csv->text.progress.user, csv->path, 1);
    if (result != NT_ROW_READ ||
        (csv->field_count >= csv->columns && filled_fields(csv) <= csv->columns))
        return result;
    nt_failure_set(failure, NT_FAILED_DATA, &(nt_place){csv->path, csv->line, 1},
                   "this row has %zu fields, and the header has %zu", csv->field_count,
                   csv->columns);
    return NT_ROW_FAILED;
}

static bool keep_header(nt_csv *csv, nt_failure *failure) {
    csv->header_line = csv->line;
    csv->header = nt_pool_take(&csv->pool, csv->field_count, sizeof *csv->header);
    for (size_t i = 0; csv->header && i < csv->field_count; ++i) {
        if (strchr(csv->fields[i].text, '\r'))
            return fail_line(csv, csv->line,
                             "some of its lines end in a bare CR; save it with LF or CRLF",
                             failure);
        csv->header[i] = nt_pool_text(&csv->pool, csv->fields[i].text, csv->fields[i].length);
        if (!csv->header[i])
            return nt_fail_memory(failure);
    }
    return csv->header || nt_fail_memory(failure);
}

static bool has_landmark(const nt_csv *csv, const char *const *landmarks) {
    for (const char *const *name = landmarks; *name; ++name) {
        for (size_t i = 0; i < csv->field_count; ++i) {
            if (nt_same_ignoring_case(csv->fields[i].text, *name))
                return true;
        }
    }
    return !*landmarks;
}

/* With no landmark in sight, the rows that were passed over do not matter: the caller will fail. */
static bool read_header(nt_csv *csv, const char *const *landmarks, nt_failure *failure) {
    size_t columns = 0;
    bool found = false;
    for (unsigned row = 0; !found && row <= MOST_TITLE_ROWS; ++row) {
        const nt_row result = next_filled_row(csv, failure);
        if (result == NT_ROW_FAILED)
            return false;
        if (result == NT_ROW_END)
            break;
        found = has_landmark(csv, landmarks);
        if ((found || !row) && !keep_header(csv, failure))
            return false;
        columns = found || !row ? csv->field_count : columns;
    }
    csv->columns = columns;
    return columns || fail_line(csv, 0, "is empty; it needs at least a header row", failure);
}

bool nt_csv_open(nt_csv *csv, const char *path, const char *const *landmarks, nt_progress progress,
                 nt_failure *failure) {
    *csv = (nt_csv){.path = path, .next_line = 1};
    return nt_text_open(&csv->text, path, progress, failure) && refill(csv, failure) &&
           read_header(csv, landmarks, failure);
}

void nt_csv_close(nt_csv *csv) {
    nt_text_close(&csv->text);
    free(csv->buffer);
    free(csv->fields);
    nt_pool_release(&csv->pool);
    *csv = (nt_csv){0};
}

static bool find_name(const nt_csv *csv, const char *name, bool exactly, size_t *column,
                      nt_failure *failure) {
    for (size_t i = 0; i < csv->columns; ++i) {
        if (exactly ? strcmp(csv->header[i], name) != 0
                    : !nt_same_ignoring_case(csv->header[i], name))
            continue;
        if (*column != NT_NO_COLUMN)
            return nt_fail_header(failure, csv, "columns %zu and %zu are both named '%s'",
                                  *column + 1, i + 1, name);
        *column = i;
    }
    return true;
}

bool nt_csv_find(const nt_csv *csv, const char *const *names, size_t *column, nt_failure *failure) {
    *column = NT_NO_COLUMN;
    for (; *names && *column == NT_NO_COLUMN; ++names) {
        if (!find_name(csv, *names, true, column, failure) ||
            (*column == NT_NO_COLUMN && !find_name(csv, *names, false, column, failure)))
            return false;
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

nt_place nt_csv_place(const nt_csv *csv, size_t column) {
    return (nt_place){csv->path, csv->line, (size_t)(csv->fields[column].text - csv->row) + 1};
}
