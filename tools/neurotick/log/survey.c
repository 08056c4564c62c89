/* Tallies each column's cells, and measures the clock as a run would. */
#include "tools/neurotick/log/survey.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/model.h"
#include "runtime/system/machine_memory.h"
#include "tools/neurotick/log/clock.h"

#define MIN_COUNTED_ROWS 16
#define LIKELY_PERIOD 0.01 /* by which to guess a unit */

/* pandas heads an unnamed array with 0, 1, 2, perhaps after its index. A model can name those. */
static bool lacks_header(const nt_csv *csv) {
    const bool counts_after_index =
        csv->columns > 1 && !*csv->header[0] && strcmp(csv->header[1], "0") == 0;
    return log_header_is_numbers(csv) && !log_header_counts_columns(csv) && !counts_after_index;
}

/* A repeated header and a row of units have words, and no numbers. */
static bool has_only_words(const nt_csv *csv) {
    bool words = false;
    for (size_t i = 0; i < csv->columns; ++i) {
        if (nt_csv_looks_numeric(csv->fields[i].text))
            return false;
        words |= !nt_csv_is_missing(csv->fields[i].text);
    }
    return words;
}

static void note_number(surveyed_column *c, size_t row, double value) {
    const double step = value - c->last;
    if (!c->numbers)
        c->first_row = row;
    if (c->numbers == 1)
        c->first_step = step;
    if (c->numbers > 1)
        c->uneven |= fabs(step - c->first_step) > 1e-6 * fabs(c->first_step);
    c->too_large += fabs(value) > NT_WIDEST_READING;
    c->last = value;
    c->last_row = row;
    ++c->numbers;
}

/* A row with no newline may have been cut within its last number. */
static void note_cell(log_survey *survey, size_t column) {
    nt_csv *csv = &survey->reader.csv;
    surveyed_column *c = &survey->columns[column];
    const char *text = csv->fields[column].text;
    const bool may_be_cut = csv->unended && column + 1 == csv->columns;
    double value = 0;
    nt_failure ignored;
    if (c->word_line || nt_csv_is_missing(text))
        return;
    if (nt_csv_number(csv, column, &value, &ignored)) {
        if (isfinite(value))
            note_number(c, survey->rows, value);
    } else if (!may_be_cut) {
        c->word_line = csv->line;
        snprintf(c->word, sizeof c->word, "%s", text);
    }
}

static bool note_row(log_survey *survey) {
    log_reader *reader = &survey->reader;
    if (survey->rows == reader->times->capacity &&
        !nt_check_memory((double)survey->rows * (double)reader->time_count * sizeof(double),
                         NT_FAILED_DATA, &(nt_place){reader->csv.path, reader->csv.line, 0},
                         "the log up to here", reader->failure))
        return false;
    for (time_column *t = reader->times; t < reader->times + reader->time_count; ++t) {
        if (!nt_reserve(&t->times, &t->capacity, survey->rows + 1, sizeof *t->times))
            return nt_fail_memory(reader->failure);
        t->times[survey->rows] = log_read_time(reader, t);
    }
    for (size_t i = 0; i < reader->csv.columns; ++i)
        note_cell(survey, i);
    ++survey->rows;
    return true;
}

/* A run heeds only the column that it is told of, or `tick`. The others are no signals either. */
static bool list_times(log_survey *survey) {
    log_reader *reader = &survey->reader;
    if (!log_find_time_columns(reader))
        return false;
    if (reader->asked->time_column || (reader->time_count && reader->times->standing == TIME_TICKS))
        log_list_time_names(reader);
    if (survey->has_no_header && !reader->time_count)
        reader->times[reader->time_count++] = (time_column){.nanosecond_column = NT_NO_COLUMN};
    return true;
}

static bool read_rows(log_survey *survey) {
    log_reader *reader = &survey->reader;
    nt_row row = nt_csv_next(&reader->csv, reader->failure);
    if (row == NT_ROW_READ && !list_times(survey))
        return false;
    for (; row == NT_ROW_READ; row = nt_csv_next(&reader->csv, reader->failure)) {
        const bool words = has_only_words(&reader->csv);
        if (words && !survey->rows && !strchr(reader->csv.fields[reader->times->column].text, ':'))
            log_read_time_units(reader);
        if (!words && !log_row_is_total(reader, survey->rows) && !note_row(survey))
            return false;
    }
    return row == NT_ROW_END &&
           (survey->rows || nt_fail_header(reader->failure, &reader->csv,
                                           "there is a header, but no rows of numbers"));
}

/* `T` and `s` are more often a temperature and a distance, so a name in doubt needs even steps. */
static bool is_trusted(const log_survey *survey, const log_clock *clock) {
    const time_column *source = clock->source;
    const char *name = survey->reader.csv.header[source->column];
    if (source->standing != TIME_MAYBE)
        return true;
    if (strlen(name) == 1 && *name != 't' && !survey->has_no_header)
        return log_survey_counts(survey, source->column);
    return clock->intervals.regular || source->unit > 0 || strcmp(name, "t") == 0;
}

static void take_period(log_survey *survey, log_clock *clock, double period) {
    const time_column *source = clock->source;
    const char *asked_unit = survey->reader.asked->time_unit;
    log_clock_find_unit(clock, asked_unit, period > 0 ? period : LIKELY_PERIOD);
    const bool stated = asked_unit || source->unit > 0 || source->is_dated;
    const bool since_1970 = source->times[clock->rows / 2] * clock->unit > 1e9;
    if (!stated && clock->unit_is_guessed && clock->step < 1)
        clock->unit = 1;
    survey->unit_is_guessed = !stated && !since_1970 && (clock->unit < 1 || clock->step >= 1);
    survey->clock_column = source->column;
    survey->period = clock->step * clock->unit;
    if (survey->ticks > 0)
        survey->period *= (double)(survey->rows - 1) / survey->ticks;
}

static void find_clock(log_survey *survey, double period) {
    log_reader *reader = &survey->reader;
    const char *asked = reader->asked->time_column;
    bool wanted = !asked || strcmp(asked, "none") != 0;
    for (time_column *t = reader->times; t < reader->times + reader->time_count; ++t) {
        log_clock clock;
        const bool keeps_time =
            log_clock_measure(&clock, t, survey->rows) && is_trusted(survey, &clock);
        survey->columns[t->column].is_time |= keeps_time || t->standing != TIME_MAYBE;
        if (t->nanosecond_column != NT_NO_COLUMN)
            survey->columns[t->nanosecond_column].is_time = survey->columns[t->column].is_time;
        if (!keeps_time || !wanted)
            continue;
        if (t->standing == TIME_TICKS) {
            survey->ticks = t->times[survey->rows - 1] - t->times[0];
            continue;
        }
        take_period(survey, &clock, period);
        wanted = false;
    }
}

bool log_survey_take(log_survey *survey, const log_request *asked, const char *const *landmarks,
                     double period, nt_failure *failure) {
    *survey =
        (log_survey){.reader = {.asked = asked, .failure = failure}, .clock_column = NT_NO_COLUMN};
    nt_csv *csv = &survey->reader.csv;
    if (!nt_csv_open(csv, asked->path, landmarks, asked->progress, failure))
        return false;
    csv->may_be_cut = true;
    survey->has_no_header = lacks_header(csv);
    if (survey->has_no_header)
        nt_csv_unread_header(csv);
    survey->columns = nt_allocate(csv->columns, sizeof *survey->columns);
    if (!survey->columns || (survey->has_no_header && !log_number_columns(csv)))
        return nt_fail_memory(failure);
    if (!read_rows(survey))
        return false;
    find_clock(survey, period);
    return true;
}

bool log_survey_counts(const log_survey *survey, size_t column) {
    const surveyed_column *c = &survey->columns[column];
    return c->numbers >= MIN_COUNTED_ROWS && c->first_step > 0 && !c->uneven;
}

void log_survey_release(log_survey *survey) {
    nt_csv_close(&survey->reader.csv);
    for (size_t i = 0; i < survey->reader.time_count; ++i)
        free(survey->reader.times[i].times);
    free(survey->columns);
}
