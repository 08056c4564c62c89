/* Reads a log's rows: past units and repeated headers, and up to a row that was cut short. */
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/api/blanks.h"
#include "runtime/system/machine_memory.h"
#include "tools/neurotick/log/reader.h"

#define MAX_UNIT_ROWS 3
#define MIN_ALIKE_ROWS 8 /* to know how many decimals the last column has */

void log_say(const log_reader *reader, size_t line, const char *format, ...) {
    nt_failure note;
    char text[sizeof note.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    nt_failure_set(&note, NT_FAILED_DATA, &(nt_place){reader->asked->path, line, 0}, "%s", text);
    char *notes = reader->log->notes;
    if (strlen(notes) + strlen(note.message) + 2 <= sizeof reader->log->notes)
        stpcpy(stpcpy(notes + strlen(notes), note.message), "\n");
    if (reader->asked->say)
        reader->asked->say(note.message);
}

/* What the rows so far say of the next. */
typedef struct row_context {
    size_t unit_rows;    /* that may still come */
    bool follows_header; /* a repeated one */
    bool told_of_totals;
    size_t decimals; /* of the last column */
    size_t alike;    /* rows in a row with that many */
} row_context;

static bool is_header(const nt_csv *csv) {
    for (size_t i = 0; i < csv->columns; ++i) {
        if (strcmp(csv->fields[i].text, csv->header[i]) != 0)
            return false;
    }
    return !nt_csv_looks_numeric(csv->header[0]);
}

/* No cell starts as a value does, but for 1/s, and some input's has a word. */
static bool is_units(const log_reader *reader) {
    const nt_csv *csv = &reader->csv;
    for (size_t i = 0; i < csv->columns; ++i) {
        const char *text = csv->fields[i].text;
        const char *digits = text + strspn(text, "+-.");
        if (nt_csv_looks_numeric(text) ||
            (*digits >= '0' && *digits <= '9' && strncmp(text, "1/", 2) != 0))
            return false;
    }
    for (size_t i = 0; i < reader->channel_count; ++i) {
        if (!nt_csv_is_missing(log_cell(reader, &reader->channels[i])))
            return true;
    }
    return false;
}

bool log_row_is_total(log_reader *reader, size_t rows_above) {
    time_column *time = reader->times;
    if (!reader->time_count || time->standing == TIME_MAYBE || !rows_above ||
        isnan(time->times[rows_above - 1]))
        return false;
    const char *text = reader->csv.fields[time->column].text;
    return isalpha((unsigned char)*text) && !nt_csv_is_missing(text) &&
           !nt_csv_looks_numeric(text) && isnan(log_read_time(reader, time));
}

static bool is_total(log_reader *reader, row_context *context) {
    if (!log_row_is_total(reader, reader->log->rows))
        return false;
    const char *text = reader->csv.fields[reader->times->column].text;
    if (!context->told_of_totals)
        log_say(reader, reader->csv.line,
                "this row has '%.40s' for its time, and is left out, as are others like it", text);
    context->told_of_totals = true;
    return true;
}

/* A last row with no newline and all its fields can still have lost digits. */
static bool lacks_decimals(const nt_csv *csv, row_context *context) {
    const char *text = csv->fields[csv->columns - 1].text;
    const char *mark = strpbrk(text, ".,");
    const size_t decimals = mark ? strlen(mark + 1) : 0;
    if (csv->unended && context->alike >= MIN_ALIKE_ROWS && decimals < context->decimals)
        return true;
    context->alike = decimals == context->decimals ? context->alike + 1 : 1;
    context->decimals = decimals;
    return false;
}

static float *add_row(log_reader *reader, log_row row) {
    input_log *log = reader->log;
    const size_t row_bytes =
        log->width * sizeof(float) + (reader->time_count + 2) * sizeof(double) + sizeof row;
    if (log->value_capacity < (log->rows + 1) * log->width + 1 ||
        log->rows == reader->row_capacity) {
        if (!nt_check_memory((double)log->rows * (double)row_bytes, NT_FAILED_DATA,
                             &(nt_place){reader->csv.path, reader->csv.line, 0},
                             "the log up to here", reader->failure))
            return NULL;
    }
    bool room = nt_reserve(&reader->rows, &reader->row_capacity, log->rows + 1, sizeof row);
    for (time_column *t = reader->times; room && t < reader->times + reader->time_count; ++t) {
        room = nt_reserve(&t->times, &t->capacity, log->rows + 1, sizeof *t->times);
        if (room)
            t->times[log->rows] = row.is_empty ? NAN : log_read_time(reader, t);
    }
    float *values = room ? input_log_add(log, reader->engine, 0) : NULL;
    if (values)
        reader->rows[log->rows - 1] = row;
    else
        (void)nt_fail_memory(reader->failure);
    return values;
}

/* Above the first row, a spreadsheet's empty one is only a spacer. */
static bool add_empty_rows(log_reader *reader) {
    const nt_blank_rows blanks = reader->csv.blanks;
    if (!reader->log->rows && reader->csv.columns > 1)
        return true;
    if (!reader->empty_line && !blanks.with_cells && reader->log->rows)
        reader->empty_line = blanks.first_line;
    for (size_t i = 0; i < blanks.with_cells; ++i) {
        float *values = add_row(reader, (log_row){(uint32_t)blanks.first_line, true, false});
        if (!values)
            return false;
        for (size_t k = 0; k < reader->log->width; ++k)
            nt_set_blank(&values[k]);
    }
    return true;
}

/* Whether the current row's failure is that of a last field which is only a number's start. */
static bool ends_in_half_a_number(const log_reader *reader) {
    const nt_csv *csv = &reader->csv;
    const char *last = csv->fields[csv->columns - 1].text;
    return csv->unended && reader->log->rows > 1 && *last && !nt_csv_looks_numeric(last) &&
           !last[strspn(last, "0123456789+-.,eETrueFalsna")];
}

static nt_row read_row(log_reader *reader, row_context *context) {
    nt_csv *csv = &reader->csv;
    if (is_header(csv)) {
        *context = (row_context){MAX_UNIT_ROWS, .follows_header = reader->log->rows > 0};
        return NT_ROW_READ;
    }
    if (context->unit_rows && is_units(reader)) {
        --context->unit_rows;
        if (!reader->log->rows)
            log_read_time_units(reader);
        return NT_ROW_READ;
    }
    if (is_total(reader, context))
        return NT_ROW_READ;
    if (lacks_decimals(csv, context)) {
        csv->cut_line = csv->line;
        return NT_ROW_END;
    }
    const log_row row = {(uint32_t)csv->line, false, context->follows_header};
    float *values = add_empty_rows(reader) ? add_row(reader, row) : NULL;
    context->unit_rows = 0;
    context->follows_header = false;
    if (values && log_read_values(reader, values))
        return NT_ROW_READ;
    if (!values || !ends_in_half_a_number(reader))
        return NT_ROW_FAILED;
    --reader->log->rows;
    csv->cut_line = csv->line;
    return NT_ROW_END;
}

static bool read_rows(log_reader *reader) {
    nt_csv *csv = &reader->csv;
    row_context context = {.unit_rows = MAX_UNIT_ROWS};
    nt_row result = nt_csv_next(csv, reader->failure);
    if (result == NT_ROW_READ && !log_find_time_columns(reader))
        return false;
    while (result == NT_ROW_READ && (result = read_row(reader, &context)) == NT_ROW_READ)
        result = nt_csv_next(csv, reader->failure);
    if (result == NT_ROW_FAILED)
        return false;
    if (!reader->log->rows)
        return nt_fail_header(reader->failure, csv, "there is a header, but no rows");
    if (csv->cut_line)
        log_say(reader, csv->cut_line, "the file is cut short here; the %zu whole rows are played",
                reader->log->rows);
    return true;
}

static bool fill_blanks(const log_reader *reader) {
    const input_log *log = reader->log;
    nt_input_rows rows = {log->values, log->width, log->rows, log->ticks};
    for (size_t i = 0; i < log->port_count; ++i) {
        if (!nt_fill_blanks(reader->engine, log->ports[i], rows))
            return nt_fail_memory(reader->failure);
        rows.values += nt_port_at(reader->engine, log->ports[i])->size;
    }
    return true;
}

bool input_log_read(input_log *log, const log_request *asked, const nt_engine *engine,
                    nt_failure *failure) {
    if (!input_log_list_ports(log, engine))
        return nt_fail_memory(failure);
    log_reader reader = {.log = log, .asked = asked, .engine = engine, .failure = failure};
    const bool read = log_open_channels(&reader) && read_rows(&reader) && log_place_rows(&reader) &&
                      fill_blanks(&reader);
    if (read)
        log_check_precision(&reader);
    else
        log_explain_format(asked->path, nt_describe(engine)->period_ns, failure);
    nt_csv_close(&reader.csv);
    for (size_t i = 0; i < reader.time_count; ++i)
        free(reader.times[i].times);
    free(reader.channels);
    free(reader.rows);
    return read;
}
