/* Matches a log's columns with the inputs' channels, and reads their cells. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/api/blanks.h"
#include "runtime/formats/number.h"
#include "tools/neurotick/log/channel_name.h"
#include "tools/neurotick/log/reader.h"

/* What a column may be called. */
typedef struct column_names {
    const char *names[3];
    char usual[CHANNEL_NAME_BYTES];
    char numbered[96];
} column_names;

/* An input with a channel for each of its columns. A list has one for each stream. */
static nt_port_info columns_of(const nt_port_info *input) {
    nt_port_info columns = *input;
    columns.size = input->indices ? input->streams : input->size;
    return columns;
}

static void name_channel(nt_port_info input, size_t index, column_names *to) {
    snprintf(to->numbered, sizeof to->numbered, "%s.0", input.name);
    to->names[0] = channel_name(&input, index, &to->usual);
    to->names[1] = input.size == 1 && !input.columns ? to->numbered : NULL;
}

static bool is_optional(const log_reader *reader, const nt_port_info *input) {
    return reader->asked->labels_optional && input->input_kind == NT_TARGET;
}

/* Gives each of an input's channels its column, and tells of the first that may be and is missing.
 */
static bool find_columns(const log_reader *reader, const nt_port_info *input,
                         log_channel *channels) {
    nt_failure *failure = reader->failure;
    bool told = false;
    for (size_t k = 0; k < columns_of(input).size; ++k) {
        size_t *column = &channels[k].column;
        column_names spellings = {0};
        name_channel(columns_of(input), k, &spellings);
        if (!nt_csv_find(&reader->csv, spellings.names, column, failure))
            return false;
        if (*column != NT_NO_COLUMN)
            continue;
        if (is_optional(reader, input)) {
            if (!told)
                log_say(reader, reader->csv.header_line,
                        "there is no column '%.80s', so input '%s' gets no label from it",
                        spellings.names[0], input->name);
            told = true;
        } else if (!nt_csv_require(&reader->csv, spellings.names[0], NULL, column, failure)) {
            nt_failure_append(failure, "; input '%s' needs it%s", input->name,
                              input->input_kind == NT_TARGET ? ", unless --no-learning is given"
                                                             : "");
            return false;
        }
    }
    return true;
}

/* pandas heads the columns of an unnamed array with 0, 1, 2 and so on. */
bool log_header_counts_columns(const nt_csv *csv) {
    for (size_t i = 0; i < csv->columns; ++i) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        if (strcmp(csv->header[i], number) != 0)
            return false;
    }
    return csv->columns > 1;
}

bool log_header_is_numbers(const nt_csv *csv) {
    for (size_t i = 0; i < csv->columns; ++i) {
        if (!nt_csv_looks_numeric(csv->header[i]) && !nt_csv_is_missing(csv->header[i]))
            return false;
    }
    return true;
}

bool log_number_columns(nt_csv *csv) {
    for (size_t i = 0; i < csv->columns; ++i) {
        csv->header[i] = nt_pool_format(&csv->pool, "%zu", i + 1);
        if (!csv->header[i])
            return false;
    }
    return true;
}

static bool take_in_order(log_reader *reader) {
    nt_csv *csv = &reader->csv;
    if (csv->columns != reader->channel_count)
        return nt_fail_header(reader->failure, csv,
                              "there is no header, and the %zu columns cannot be read in order, "
                              "since the inputs have %zu; add a first row that names them",
                              csv->columns, reader->channel_count);
    const bool counted = log_header_counts_columns(csv);
    log_say(reader, csv->header_line, "%s, so the columns are read in the order of the inputs",
            counted ? "this row is taken for a header that only numbers the columns"
                    : "there is no header");
    if (!counted)
        nt_csv_unread_header(csv);
    return log_number_columns(csv) || nt_fail_memory(reader->failure);
}

/* The input whose first column marks the header: the first that the log must have, if any must. */
static const nt_port_info *leading_input(const log_reader *reader) {
    const input_log *log = reader->log;
    for (size_t i = 0; i < log->port_count; ++i) {
        const nt_port_info *input = nt_port_at(reader->engine, log->ports[i]);
        if (!is_optional(reader, input))
            return input;
    }
    return nt_port_at(reader->engine, log->ports[0]);
}

static bool open_table(log_reader *reader, bool *in_order) {
    const input_log *log = reader->log;
    nt_csv *csv = &reader->csv;
    column_names first = {0};
    if (log->port_count)
        name_channel(columns_of(leading_input(reader)), 0, &first);
    size_t column = 0;
    if (!nt_csv_open(csv, reader->asked->path, first.names, reader->asked->progress,
                     reader->failure) ||
        !nt_csv_find(csv, first.names, &column, reader->failure))
        return false;
    csv->may_be_cut = true;
    *in_order = log->port_count && column == NT_NO_COLUMN && log_header_is_numbers(csv);
    return !*in_order || take_in_order(reader);
}

bool log_open_channels(log_reader *reader) {
    const input_log *log = reader->log;
    for (size_t i = 0; i < log->port_count; ++i)
        reader->channel_count += columns_of(nt_port_at(reader->engine, log->ports[i])).size;
    reader->channels = nt_allocate(reader->channel_count, sizeof *reader->channels);
    bool in_order = false;
    if (!(reader->channels || nt_fail_memory(reader->failure)) || !open_table(reader, &in_order))
        return false;
    log_channel *next = reader->channels;
    for (size_t i = 0; i < log->port_count; ++i) {
        const nt_port_info *input = nt_port_at(reader->engine, log->ports[i]);
        log_channel *first = next;
        for (size_t k = 0; k < columns_of(input).size; ++k, ++next)
            *next = (log_channel){.column = (size_t)(next - reader->channels),
                                  .places = input->indices ? input->size / input->streams : 0,
                                  .last = NAN};
        if (!in_order && !find_columns(reader, input, first))
            return false;
    }
    return true;
}

const char *log_cell(const log_reader *reader, const log_channel *channel) {
    return channel->column == NT_NO_COLUMN ? "" : reader->csv.fields[channel->column].text;
}

/* A change in a double's last digits is its writer's rounding. */
static void note_change(log_channel *c, double value) {
    if (fabs(value) >= 16 && fabs(value - c->last) > 1e-14 * fabs(value)) {
        ++c->changes;
        c->lost_changes += (float)value == (float)c->last;
    }
    c->last = value;
}

static bool read_value(log_reader *reader, log_channel *c, float *to) {
    double value = 0;
    if (nt_csv_is_missing(log_cell(reader, c))) {
        nt_set_blank(to);
        reader->has_blanks |= c->column != NT_NO_COLUMN;
        return true;
    }
    if (!nt_csv_number(&reader->csv, c->column, &value, reader->failure))
        return false;
    note_change(c, value);
    *to = isnan(value) ? NAN : (float)value;
    return true;
}

/* The guard skips an index that is out of range. */
static bool read_list(log_reader *reader, log_channel *c, float *to) {
    const nt_csv *csv = &reader->csv;
    const char *text = log_cell(reader, c);
    text = nt_csv_is_missing(text) ? "" : text;
    reader->has_blanks |= !*text && c->column != NT_NO_COLUMN;
    for (size_t i = 0; i < c->places; ++i) {
        text += strspn(text, " ");
        const size_t length = strcspn(text, " ");
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)nt_min_size(length, sizeof word - 1), text);
        int64_t index = -1;
        if (length && (length >= sizeof word || !nt_parse_integer(word, &index)))
            return nt_fail_field(reader->failure, csv, c->column,
                                 "'%s' in column '%s' is not an index; a list has whole numbers, "
                                 "with spaces between them",
                                 word, csv->header[c->column]);
        to[i] = (float)index;
        text += length;
    }
    return !text[strspn(text, " ")] ||
           nt_fail_field(reader->failure, csv, c->column,
                         "column '%s' has more than the %zu indices that its input has room for",
                         csv->header[c->column], c->places);
}

bool log_read_values(log_reader *reader, float *values) {
    for (log_channel *c = reader->channels; c < reader->channels + reader->channel_count; ++c) {
        if (!(c->places ? read_list : read_value)(reader, c, values))
            return false;
        values += nt_max_size(c->places, 1);
    }
    return true;
}

void log_check_precision(const log_reader *reader) {
    const log_channel *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < reader->channel_count; ++i) {
        const log_channel *c = &reader->channels[i];
        const bool coarse = 2 * c->lost_changes > c->changes;
        first = first || !coarse ? first : c;
        count += coarse;
    }
    if (!first)
        return;
    const float size = fabsf((float)first->last);
    log_say(
        reader, 0,
        "an input is an f32, which holds column '%.80s' only to %.3g, so %zu of its %zu changes "
        "are lost; subtract its first value in the log%s",
        reader->csv.header[first->column], (double)(nextafterf(size, INFINITY) - size),
        first->lost_changes, first->changes, count > 1 ? ". Other columns lose too" : "");
}
