/* Cuts a table's text into rows, and a row into fields. */
#include <string.h>

#include "runtime/formats/csv_parts.h"

/* Moves what is unread to the front, and reads on behind it. */
static bool refill(nt_csv *csv, nt_failure *failure) {
    size_t unread = csv->end - csv->begin;
    if (unread > NT_LONGEST_ROW)
        return nt_fail_line(failure, csv, csv->next_line,
                            "this row is over 64 MiB long; is a quote left open?");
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

static bool is_padding(char separator, char c) {
    return c == ' ' || c == '\r' || (c == '\t' && separator != '\t');
}

/* Until the separator is known, a quote after a space opens a field only in a row that starts with
 * one, as R writes them. */
static bool separates(char separator, char c, bool starts_quoted) {
    if (!separator)
        return c == ',' || c == ';' || c == '\t' || (c == ' ' && starts_quoted);
    return c == separator || (separator == ' ' && c == '\t');
}

/* The newline that ends a row with quotes in it, or NULL. A quote opens only a field's start. */
static char *find_quoted_end(char separator, char *c, const char *end, size_t *lines, bool *open) {
    const bool starts_quoted = *c == '"';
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
            may_open =
                separates(separator, *c, starts_quoted) || (may_open && is_padding(separator, *c));
        }
    }
    return NULL;
}

/* Takes the next row's text from the buffer, and ends it with NUL. */
static nt_row take_any_row(nt_csv *csv, nt_raw_row *row, nt_failure *failure) {
    if (!csv->buffer && !refill(csv, failure))
        return NT_ROW_FAILED;
    for (;;) {
        char *begin = csv->buffer + csv->begin;
        char *limit = csv->buffer + csv->end;
        char *end = memchr(begin, '\n', (size_t)(limit - begin));
        size_t lines = 1;
        bool open = false;
        if (memchr(begin, '"', (size_t)((end ? end : limit) - begin)))
            end = find_quoted_end(csv->separator, begin, limit, &lines, &open);
        if (!end && !csv->text.at_end) {
            if (!refill(csv, failure))
                return NT_ROW_FAILED;
            continue;
        }
        if (begin == limit)
            return NT_ROW_END;
        if (open && lines > 1 && !csv->text.cut_short) {
            (void)nt_fail_line(failure, csv, csv->next_line,
                               "a quote that opens in this row is never closed");
            return NT_ROW_FAILED;
        }
        csv->begin = end ? (size_t)(end + 1 - csv->buffer) : csv->end;
        *(end ? end : limit) = '\0';
        row->text = begin;
        row->line = csv->next_line;
        row->unended = !end;
        csv->next_line += lines;
        return NT_ROW_READ;
    }
}

static bool is_blank(const char *text) {
    for (;; ++text) {
        if (*text == '"' && text[1] == '"' && text[2] != '"')
            ++text;
        else if (*text != ',' && *text != ';' && !is_padding(',', *text))
            return !*text;
    }
}

nt_row nt_csv_take_row(nt_csv *csv, nt_raw_row *row, nt_failure *failure) {
    row->blanks = (nt_blank_rows){0};
    nt_row result = NT_ROW_FAILED;
    while ((result = take_any_row(csv, row, failure)) == NT_ROW_READ && is_blank(row->text)) {
        row->blanks.first_line = row->blanks.first_line ? row->blanks.first_line : row->line;
        row->blanks.with_cells += row->text[strspn(row->text, " \r")] != '\0';
    }
    return result;
}

/* Moves the text after the opening quote at `*c` onto it, and leaves `*c` past the closing quote.
 * Returns where that text now ends, or NULL if no quote closes it. */
static char *unquote(char **c) {
    char *to = *c;
    char *from = to + 1;
    for (; *from && (*from != '"' || from[1] == '"'); ++from) {
        from += *from == '"';
        *to++ = *from;
    }
    *c = from + 1;
    return *from ? to : NULL;
}

static char *skip_padding(char separator, char *c) {
    while (is_padding(separator, *c))
        ++c;
    return c;
}

bool nt_csv_split(nt_csv *csv, char *text, char separator, nt_failure *failure) {
    csv->row = text;
    csv->field_count = 0;
    char *c = text;
    for (bool more = true; more; ++c) {
        if (csv->field_count == csv->field_capacity &&
            !nt_reserve(&csv->fields, &csv->field_capacity, csv->field_count + 1, sizeof(nt_field)))
            return nt_fail_memory(failure);
        char *begin = c = skip_padding(separator, c);
        const bool quoted = *c == '"';
        char *quoted_end = quoted ? unquote(&c) : NULL;
        if (quoted && !quoted_end)
            return nt_fail_line(failure, csv, csv->line,
                                "a quote that opens in this row is never closed");
        const char *rest = c;
        c = separator == ' ' ? c + strcspn(c, " \t") : strchrnul(c, separator);
        more = separator == ' ' ? *skip_padding(separator, c) : *c;
        char *end = c;
        while (end > rest && is_padding(separator, end[-1]))
            --end;
        if (quoted && end != rest)
            return nt_fail_line(failure, csv, csv->line,
                                "text follows a closing quote; inside quotes, write a quote twice");
        end = quoted ? quoted_end : end;
        *end = '\0';
        csv->fields[csv->field_count++] = (nt_field){begin, (size_t)(end - begin)};
    }
    return true;
}
