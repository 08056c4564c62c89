/* Reads an input log, and plays it into an engine. */
#include "tools/neurotick/input_log.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/engine/engine.h"
#include "runtime/formats/csv.h"
#include "runtime/formats/number.h"
#include "runtime/system/machine_memory.h"

static bool list_ports(input_log *log, const nt_engine *engine) {
    const nt_port_info *info = NULL;
    log->port_count = log->width = 0;
    for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
        if (info->kind != NT_PORT_INPUT || nt_fed_by(engine, port))
            continue;
        if (!nt_reserve(&log->ports, &log->port_capacity, log->port_count + 1, sizeof port))
            return false;
        log->ports[log->port_count++] = port;
        log->width += info->size;
    }
    return true;
}

const char *channel_name(const nt_port_info *port, size_t index,
                         char (*buffer)[CHANNEL_NAME_BYTES]) {
    const size_t channels = port->size / port->streams;
    const size_t channel = index % channels;
    if (port->columns && port->streams == 1)
        return port->columns[channel];
    char number[24] = "";
    char stream[24] = "";
    if (!port->columns && channels > 1)
        snprintf(number, sizeof number, ".%zu", channel);
    if (port->streams > 1)
        snprintf(stream, sizeof stream, "@%zu", index / channels);
    snprintf(*buffer, sizeof *buffer, "%.200s%s%s",
             port->columns ? port->columns[channel] : port->name, number, stream);
    return *buffer;
}

/* One column of the log. */
typedef struct channel {
    size_t column;
    bool may_be_empty;
    size_t places; /* if it holds a list of indices */
} channel;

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

static bool find_channel(const nt_csv *csv, const nt_port_info *input, size_t index, channel *found,
                         nt_failure *failure) {
    column_names spellings = {0};
    name_channel(columns_of(input), index, &spellings);
    const char *const *names = spellings.names;
    found->places = input->indices ? input->size / input->streams : 0;
    found->may_be_empty = input->input_kind == NT_TARGET;
    if (!nt_csv_find(csv, names, &found->column, failure))
        return false;
    if (found->column != NT_NO_COLUMN ||
        nt_csv_require(csv, names[0], NULL, &found->column, failure))
        return true;
    nt_failure_append(failure, "; input '%s' needs it", input->name);
    return false;
}

static bool find_channels(const input_log *log, const nt_csv *csv, const nt_engine *engine,
                          channel *next, nt_failure *failure) {
    for (size_t i = 0; i < log->port_count; ++i) {
        const nt_port_info *input = nt_port_at(engine, log->ports[i]);
        for (size_t k = 0; k < columns_of(input).size; ++k, ++next) {
            if (!find_channel(csv, input, k, next, failure))
                return false;
        }
    }
    return true;
}

float *input_log_add(input_log *log, const nt_engine *engine, uint64_t tick) {
    if (!log->rows && !list_ports(log, engine))
        return NULL;
    if (!nt_reserve(&log->ticks, &log->tick_capacity, log->rows + 1, sizeof *log->ticks) ||
        !nt_reserve(&log->values, &log->value_capacity, (log->rows + 1) * log->width + 1,
                    sizeof *log->values))
        return NULL;
    log->ticks[log->rows] = tick;
    return log->values + log->rows++ * log->width;
}

static bool read_tick(const input_log *log, const nt_csv *csv, size_t column, uint64_t *tick,
                      nt_failure *failure) {
    const char *text = csv->fields[column].text;
    int64_t number = 0;
    if (!nt_parse_integer(text, &number) || number < 0)
        return nt_fail_field(failure, csv, column, "tick '%.80s' is not a whole number from 0 up",
                             text);
    *tick = (uint64_t)number;
    return *tick >= input_log_end(log) ||
           nt_fail_field(failure, csv, column,
                         "tick %s does not come after the row before; ticks must rise", text);
}

static bool read_value(nt_csv *csv, channel c, float *to, nt_failure *failure) {
    const char *text = csv->fields[c.column].text;
    double value = NAN;
    if (!*text && !c.may_be_empty)
        return nt_fail_field(
            failure, csv, c.column,
            "column '%s' is empty here, which only an input of kind 'target' may be",
            csv->header[c.column]);
    if (*text && !nt_csv_number(csv, c.column, &value, failure))
        return false;
    *to = (float)value;
    return true;
}

/* The guard skips an index that is out of range. */
static bool read_list(nt_csv *csv, channel c, float *to, nt_failure *failure) {
    const char *text = csv->fields[c.column].text;
    for (size_t i = 0; i < c.places; ++i) {
        text += strspn(text, " ");
        const size_t length = strcspn(text, " ");
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)nt_min_size(length, sizeof word - 1), text);
        int64_t index = -1;
        if (length && (length >= sizeof word || !nt_parse_integer(word, &index)))
            return nt_fail_field(failure, csv, c.column,
                                 "'%s' in column '%s' is not an index; a list has whole numbers, "
                                 "with spaces between them",
                                 word, csv->header[c.column]);
        to[i] = (float)index;
        text += length;
    }
    return !text[strspn(text, " ")] ||
           nt_fail_field(failure, csv, c.column,
                         "column '%s' has more than the %zu indices that its input has room for",
                         csv->header[c.column], c.places);
}

static bool read_values(nt_csv *csv, const channel *c, size_t width, float *values,
                        nt_failure *failure) {
    for (size_t k = 0; k < width; k += nt_max_size(c->places, 1), ++c) {
        if (!(c->places ? read_list : read_value)(csv, *c, values + k, failure))
            return false;
    }
    return true;
}

static bool may_all_be_empty(const channel *c, size_t width) {
    for (size_t k = 0; k < width; k += nt_max_size(c->places, 1), ++c) {
        if (!c->may_be_empty && !c->places)
            return false;
    }
    return width;
}

static bool read_rows(input_log *log, nt_csv *csv, const nt_engine *engine, const channel *channels,
                      nt_failure *failure) {
    size_t tick_column = NT_NO_COLUMN;
    if (!nt_csv_find(csv, (const char *[]){"tick", NULL}, &tick_column, failure))
        return false;
    const bool blank_is_unclear =
        tick_column == NT_NO_COLUMN && may_all_be_empty(channels, log->width);
    nt_row row = NT_ROW_FAILED;
    while ((row = nt_csv_next(csv, failure)) == NT_ROW_READ) {
        if (blank_is_unclear && csv->blanks.first_line)
            return nt_fail_at(failure, NT_FAILED_DATA,
                              (&(nt_place){csv->path, csv->blanks.first_line, 1}),
                              "this row is empty, which could be a gap or a tick with no values; "
                              "remove it, or add a 'tick' column");
        uint64_t tick = nt_tick(engine) + log->rows;
        if (tick_column != NT_NO_COLUMN && !read_tick(log, csv, tick_column, &tick, failure))
            return false;
        if (log->value_capacity < (log->rows + 1) * log->width + 1 &&
            !nt_check_memory((double)(log->rows * (log->width + 2) * sizeof(float)), NT_FAILED_DATA,
                             &(nt_place){csv->path, csv->line, 0}, "the log up to here", failure))
            return false;
        float *values = input_log_add(log, engine, tick);
        if (!values)
            return nt_fail_memory(failure);
        if (!read_values(csv, channels, log->width, values, failure))
            return false;
    }
    return row == NT_ROW_END &&
           (log->rows || nt_fail_header(failure, csv, "there is a header, but no rows"));
}

bool input_log_read(input_log *log, const char *path, const nt_engine *engine,
                    nt_failure *failure) {
    channel *channels = list_ports(log, engine) ? nt_allocate(log->width, sizeof *channels) : NULL;
    if (!channels)
        return nt_fail_memory(failure);
    nt_csv csv;
    column_names first = {0};
    if (log->port_count)
        name_channel(columns_of(nt_port_at(engine, log->ports[0])), 0, &first);
    bool read = nt_csv_open(&csv, path, first.names, (nt_progress){0}, failure) &&
                find_channels(log, &csv, engine, channels, failure) &&
                read_rows(log, &csv, engine, channels, failure);
    nt_csv_close(&csv);
    free(channels);
    return read;
}

void input_log_feed(input_log *log, nt_engine *engine, uint64_t tick) {
    if (log->reached && log->ticks[log->reached - 1] > tick)
        log->reached = 0;
    while (log->reached < log->rows && log->ticks[log->reached] <= tick)
        ++log->reached;
    if (!log->reached)
        return;
    const float *values = log->values + (log->reached - 1) * log->width;
    /* A row that holds is no new reading, so a gap in a steady log is a sensor that has stopped. */
    const nt_write_kind kind =
        log->ticks[log->reached - 1] == tick ? NT_WRITE_READING : NT_WRITE_REPEAT;
    for (size_t i = 0; i < log->port_count; ++i) {
        nt_engine_write(engine, log->ports[i], values, kind);
        values += nt_port_at(engine, log->ports[i])->size;
    }
}

void input_log_bind(const input_log *log, nt_engine *engine) {
    for (size_t i = 0; i < log->port_count; ++i)
        nt_input(engine, nt_port_at(engine, log->ports[i])->name);
}

uint64_t input_log_end(const input_log *log) {
    return log->rows ? log->ticks[log->rows - 1] + 1 : 0;
}

void input_log_release(input_log *log) {
    free(log->values);
    free(log->ticks);
    free(log->ports);
    *log = (input_log){0};
}
