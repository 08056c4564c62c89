/* Finds the header among a table's top rows, and what separates the fields below it. */
#include <stdlib.h>
#include <string.h>

#include "runtime/formats/csv_parts.h"
#include "runtime/formats/number.h"

#define MAX_TITLE_ROWS 64
#define SAMPLED_ROWS 4 /* below a header, to see whether it fits */
#define TOP_ROWS (MAX_TITLE_ROWS + 1 + SAMPLED_ROWS)
#define NO_ROW SIZE_MAX

typedef struct finder {
    nt_csv *csv;
    const char *const *landmarks;
    nt_failure *failure;
    bool failed;
    bool at_end;
    size_t bytes; /* of the top rows */
    char *copy;   /* of the row that was split last */
    size_t capacity;
} finder;

typedef struct layout {
    size_t header; /* among the top rows, or NO_ROW */
    char header_separator;
    char separator;
    bool row_names;
} layout;

/* NULL past the last. */
static const char *top_row(finder *f, size_t index) {
    nt_csv *csv = f->csv;
    while (index >= csv->top_count) {
        if (f->failed || f->at_end || csv->top_count == TOP_ROWS || f->bytes > NT_LONGEST_ROW)
            return NULL;
        nt_raw_row *row = &csv->top[csv->top_count];
        const nt_row result = nt_csv_take_row(csv, row, f->failure);
        f->at_end = result == NT_ROW_END;
        f->failed = result == NT_ROW_FAILED;
        if (result != NT_ROW_READ)
            return NULL;
        const size_t length = strlen(row->text);
        f->bytes += length;
        row->text = nt_pool_text(&csv->pool, row->text, length);
        f->failed = !row->text && !nt_fail_memory(f->failure);
        csv->top_count += !f->failed;
    }
    return csv->top[index].text;
}

static bool is_comment(const char *text) {
    return (*text == '#' || *text == '%') && text[1] == ' ';
}

/* Splits a copy of a top row, without a comment mark. Returns the number of fields, or 0. */
static size_t split(finder *f, size_t index, char separator) {
    const char *text = top_row(f, index);
    if (!text)
        return 0;
    text += is_comment(text) && text[2] != separator ? 2 : 0;
    nt_failure why = {0};
    const size_t bytes = strlen(text) + 1;
    if (!nt_reserve(&f->copy, &f->capacity, bytes, 1))
        why.kind = NT_FAILED_MEMORY;
    else if (nt_csv_split(f->csv, memcpy(f->copy, text, bytes), separator, &why))
        return f->csv->field_count;
    if (why.kind == NT_FAILED_MEMORY)
        f->failed = !nt_fail_memory(f->failure);
    return 0;
}

/* The commonest of comma, tab and semicolon outside quotes, or NUL. */
static char likeliest_separator(const char *text) {
    static const char separators[] = ",\t;";
    size_t counts[3] = {0};
    bool quoted = false;
    for (const char *c = text; *c; ++c) {
        quoted ^= *c == '"';
        const char *found = quoted ? NULL : strchr(separators, *c);
        if (found)
            ++counts[found - separators];
    }
    size_t best = counts[1] > counts[0] ? 1 : 0;
    best = counts[2] > counts[best] ? 2 : best;
    return (char)(counts[best] ? separators[best] : '\0');
}

/* A row of values has commas between its semicolons or tabs, if those are its decimal mark. */
static char separator_of_values(const char *text) {
    const char *found = strpbrk(text, ";\t");
    if (found && !strchr(text, '"'))
        return *found;
    const char likeliest = likeliest_separator(text);
    return (char)(likeliest ? likeliest : ' ');
}

static bool has_landmark(const finder *f) {
    for (const char *const *name = f->landmarks; *name; ++name) {
        for (size_t i = 0; i < f->csv->field_count; ++i) {
            if (nt_csv_title_matches(f->csv->fields[i].text, *name))
                return true;
        }
    }
    return false;
}

/* R writes a name before each row, and none above them. A row can also just have a field too many,
 * so the names must be R's: the numbers from 1, or quoted as the header is. */
static bool has_row_names(finder *f, layout l, size_t names) {
    const bool quotes = *top_row(f, l.header) == '"';
    size_t row = 1;
    for (const char *text = NULL; row <= SAMPLED_ROWS && (text = top_row(f, l.header + row));
         ++row) {
        int64_t number = 0;
        if (split(f, l.header + row, l.separator) != names + 1 ||
            nt_csv_filled_fields(f->csv) != names + 1)
            return false;
        const bool counts = l.separator != ',' &&
                            nt_parse_integer(f->csv->fields[0].text, &number) &&
                            number == (int64_t)row;
        if (!counts && !(quotes && *text == '"'))
            return false;
    }
    return row > 1;
}

/* Whether one of the rows below the header has as many fields. */
static bool has_rows(finder *f, layout l, size_t names) {
    for (size_t row = l.header + 1; row <= l.header + SAMPLED_ROWS && top_row(f, row); ++row) {
        if (!is_comment(top_row(f, row)))
            return split(f, row, l.separator) >= names && nt_csv_filled_fields(f->csv) <= names;
    }
    return false;
}

/* Sets `separator` and `row_names`, and says whether the rows below fit the header. NumPy writes
 * the header as it was given, so its separator can differ from theirs. */
static bool fit_rows(finder *f, layout *l) {
    const size_t names = split(f, l->header, l->header_separator);
    l->separator = l->header_separator;
    if (has_rows(f, *l, names))
        return true;
    l->row_names = has_row_names(f, *l, names);
    const char *below = top_row(f, l->header + 1);
    if (l->row_names || !below || split(f, l->header + 1, l->separator) != 1)
        return l->row_names;
    l->separator = separator_of_values(below);
    if (has_rows(f, *l, names) && nt_csv_looks_numeric(f->csv->fields[names - 1].text))
        return true;
    l->separator = l->header_separator;
    return false;
}

/* The first row with a landmark whose rows fit it, or else in `*unfit` the first with a landmark.
 */
static layout find_by_landmark(finder *f, bool by_spaces, layout *unfit) {
    for (size_t row = 0; *f->landmarks && row <= MAX_TITLE_ROWS && top_row(f, row); ++row) {
        const char likeliest = likeliest_separator(top_row(f, row));
        layout l = {row, (char)(by_spaces ? ' ' : likeliest ? likeliest : ','), 0, false};
        const size_t names = split(f, row, l.header_separator);
        if (!names || (by_spaces && names == 1) || !has_landmark(f))
            continue;
        if (fit_rows(f, &l))
            return l;
        if (unfit->header == NO_ROW && (!by_spaces || !top_row(f, row + 1)))
            *unfit = l;
    }
    return (layout){.header = NO_ROW};
}

static bool has_number(const nt_csv *csv) {
    for (size_t i = 0; i < csv->field_count; ++i) {
        if (nt_csv_looks_numeric(csv->fields[i].text))
            return true;
    }
    return false;
}

/* The first row that is as wide as the table, unless that has values and the one above fits them.
 */
static layout find_by_width(finder *f) {
    nt_csv *csv = f->csv;
    top_row(f, TOP_ROWS);
    const size_t typical = csv->top_count - 1 - (csv->top_count > 2);
    const char separator = separator_of_values(csv->top[typical].text);
    split(f, typical, separator);
    const size_t width = nt_csv_filled_fields(csv);
    size_t row = 0;
    while (row < typical && !(split(f, row, separator) && nt_csv_filled_fields(csv) >= width &&
                              (separator != ' ' || csv->field_count == width)))
        ++row;
    if (row && split(f, row, separator) && has_number(csv)) {
        const char own = likeliest_separator(csv->top[row - 1].text);
        layout above = {row - 1, (char)(own ? own : separator), 0, false};
        if (fit_rows(f, &above))
            return above;
    }
    const char found = (char)(width == 1 && separator == ' ' ? ',' : separator);
    return (layout){row, found, found, false};
}

static layout find_layout(finder *f) {
    layout unfit = {.header = NO_ROW};
    layout found = find_by_landmark(f, false, &unfit);
    if (found.header == NO_ROW)
        found = find_by_landmark(f, true, &unfit);
    if (found.header != NO_ROW)
        return found;
    return unfit.header != NO_ROW ? unfit : find_by_width(f);
}

static bool keep_header(finder *f, layout l) {
    nt_csv *csv = f->csv;
    csv->header_line = csv->line = csv->top[l.header].line;
    csv->separator = l.separator;
    csv->top_next = l.header + 1;
    if (!split(f, l.header, l.header_separator))
        return !f->failed &&
               nt_csv_split(csv, csv->top[l.header].text, l.header_separator, f->failure);
    csv->columns = csv->field_count + l.row_names;
    csv->header = nt_pool_take(&csv->pool, csv->columns, sizeof *csv->header);
    if (!csv->header)
        return nt_fail_memory(f->failure);
    csv->header[0] = "";
    for (size_t i = 0; i < csv->field_count; ++i) {
        if (strchr(csv->fields[i].text, '\r'))
            return nt_fail_line(f->failure, csv, csv->line,
                                "some of its lines end in a bare CR; save it with LF or CRLF");
        const char *name = nt_pool_text(&csv->pool, csv->fields[i].text, csv->fields[i].length);
        if (!name)
            return nt_fail_memory(f->failure);
        csv->header[i + l.row_names] = name;
    }
    return true;
}

bool nt_csv_read_header(nt_csv *csv, const char *const *landmarks, nt_failure *failure) {
    csv->top = nt_pool_take(&csv->pool, TOP_ROWS, sizeof *csv->top);
    if (!csv->top)
        return nt_fail_memory(failure);
    finder f = {.csv = csv, .landmarks = landmarks, .failure = failure};
    if (!top_row(&f, 0))
        return !f.failed &&
               nt_fail_line(failure, csv, 0, "%s",
                            csv->text.cut_short ? "is cut short before its header"
                                                : "is empty; it needs at least a header row");
    const layout found = find_layout(&f);
    const bool kept = !f.failed && keep_header(&f, found);
    free(f.copy);
    return kept;
}
