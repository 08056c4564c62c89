/* Decides what times a log: its `tick` column, a clock, or the order of its rows. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/neurotick/log/placement.h"

/* A `tick` column that starts so far ahead may be a device's own counter. */
#define MIN_UPTIME_TICKS 1000
#define MIN_UPTIME_ROWS 100

static const char *name_of(const log_reader *reader, const time_column *time) {
    return reader->csv.header[time->column];
}

/* Returns the line of the first, or 0. */
static size_t drop_empty_rows(log_reader *reader) {
    input_log *log = reader->log;
    size_t first_line = 0;
    size_t kept = 0;
    for (size_t row = 0; row < log->rows; ++row) {
        if (reader->rows[row].is_empty) {
            first_line = first_line ? first_line : reader->rows[row].line;
            continue;
        }
        if (kept < row) {
            memcpy(log->values + kept * log->width, log->values + row * log->width,
                   log->width * sizeof *log->values);
            for (size_t i = 0; i < reader->time_count; ++i)
                reader->times[i].times[kept] = reader->times[i].times[row];
            reader->rows[kept] = reader->rows[row];
        }
        ++kept;
    }
    log->rows = kept;
    return first_line;
}

static bool may_all_be_blank(const log_reader *reader) {
    for (size_t i = 0; i < reader->log->port_count; ++i) {
        const nt_port_info *input = nt_port_at(reader->engine, reader->log->ports[i]);
        if (input->input_kind != NT_TARGET && !input->indices)
            return false;
    }
    return reader->log->port_count;
}

/* With no clock, a row with no values is a tick with no samples, or else a spacer. */
static bool settle_empty_rows(log_reader *reader) {
    size_t row = 0;
    while (row < reader->log->rows && !reader->rows[row].is_empty)
        ++row;
    const bool one_column = reader->csv.columns == 1;
    const bool are_ticks = one_column || reader->has_blanks;
    if (row < reader->log->rows && are_ticks && !one_column)
        log_say(reader, reader->rows[row].line,
                "this row has no values, and is taken for a tick with no samples, as are others "
                "like it");
    size_t left_out = are_ticks ? 0 : drop_empty_rows(reader);
    if (!left_out && (one_column || may_all_be_blank(reader)))
        left_out = reader->empty_line;
    if (left_out && may_all_be_blank(reader))
        return nt_fail_at(reader->failure, NT_FAILED_DATA,
                          (&(nt_place){reader->csv.path, left_out, 1}),
                          "this row is empty, which could be a gap or a tick with no values; "
                          "remove it, or add a 'tick' column");
    if (left_out)
        log_say(reader, left_out,
                "this row is empty, and is left out, as are others like it; for a tick with no "
                "samples, write NA in its cells");
    return true;
}

static bool place_as_listed(log_reader *reader) {
    input_log *log = reader->log;
    const double *times = reader->times[0].times;
    for (size_t row = 0; row < log->rows; ++row) {
        const nt_place place = {reader->csv.path, reader->rows[row].line, 1};
        if (!(times[row] >= 0 && times[row] <= 0x1p53) || times[row] != floor(times[row]))
            return nt_fail_at(reader->failure, NT_FAILED_DATA, &place,
                              "this row's tick is not a whole number from 0 up");
        log->ticks[row] = (uint64_t)times[row];
        if (row && log->ticks[row] <= log->ticks[row - 1])
            return nt_fail_at(reader->failure, NT_FAILED_DATA, &place,
                              "tick %" PRIu64
                              " does not come after the row before; ticks must rise",
                              log->ticks[row]);
    }
    const uint64_t now = nt_tick(reader->engine);
    if (log->ticks[0] >= now + MIN_UPTIME_TICKS && !reader->asked->ticks)
        log_say(reader, reader->rows[0].line,
                "the first row is at tick %" PRIu64 ", so %" PRIu64
                " ticks go by with no input; --time none plays the rows in turn",
                log->ticks[0], log->ticks[0] - now);
    if (log->ticks[0] >= MIN_UPTIME_TICKS && log->ticks[0] < now)
        log_say(reader, 0,
                "the run goes on at tick %" PRIu64 ", so it passes over the rows from tick %" PRIu64
                " up to that; --time none plays them all in turn",
                now, log->ticks[0]);
    return true;
}

/* A schedule can start late too, but it is not steady, or the run is asked to reach its end. */
static bool is_uptime(const log_reader *reader) {
    const double *times = reader->times[0].times;
    const size_t rows = reader->log->rows;
    for (size_t row = 0; row < rows; ++row) {
        if (isnan(times[row]))
            return false;
    }
    const double now = (double)nt_tick(reader->engine);
    const nt_intervals intervals = nt_intervals_of(times, rows);
    return intervals.regular &&
           times[0] - now >= fmax(MIN_UPTIME_TICKS, MIN_UPTIME_ROWS * intervals.median) &&
           now + (double)reader->asked->ticks <= fmax(times[0], times[rows - 1]);
}

static bool place_by_clock(log_reader *reader, const log_clock *clock) {
    const char *name = name_of(reader, clock->source);
    const double period = log_period(reader);
    if (clock->repaired)
        log_say(
            reader, 0,
            "%zu stamps in column '%.80s' are missing or stray; their rows go by their neighbours",
            clock->repaired, name);
    if (log_clock_keeps_period(clock, period))
        return log_place_in_turn(reader, clock);
    log_say(
        reader, 0,
        "column '%.80s' has a row every %.4g ms%s, and the period is %.4g ms, so rows are placed "
        "by their time; --time none plays them in turn",
        name, 1e3 * clock->step * clock->unit,
        clock->unit_is_guessed ? " (its unit is a guess, which --time-unit settles)" : "",
        1e3 * period);
    return log_place_by_stamps(reader, clock);
}

static bool place_by_ticks(log_reader *reader) {
    log_clock clock;
    if (!is_uptime(reader) || !log_clock_measure(&clock, reader->times, reader->log->rows))
        return place_as_listed(reader);
    const double period = log_period(reader);
    log_clock_find_unit(&clock, NULL, period);
    if (!log_clock_keeps_period(&clock, period)) {
        clock.unit = period;
        clock.unit_is_guessed = !log_clock_keeps_period(&clock, period);
    }
    log_say(reader, reader->rows[0].line,
            "column 'tick' starts at %.0f, and is taken for a device's counter, so the run starts "
            "at this row; to wait for that tick, put an empty row at tick 0 above it",
            clock.source->times[0]);
    return place_by_clock(reader, &clock);
}

/* A column that counts its rows, or whose name and unit are both in doubt, is not trusted. Nor are
 * `T` and `s`, which are more often a temperature and a distance. */
static bool is_doubtful(const log_reader *reader, const log_clock *clock) {
    const time_column *source = clock->source;
    if (source->standing == TIME_ASKED_FOR || log_clock_keeps_period(clock, log_period(reader)))
        return false;
    const bool weak = source->standing == TIME_MAYBE;
    const char *name = name_of(reader, source);
    if (weak && *name && !name[1] && *name != 't')
        return true;
    return (weak && source->unit == 0 && !clock->intervals.regular) ||
           (clock->unit_is_guessed && (weak || clock->intervals.median == 1));
}

/* The first clock that keeps the period, or else the first that is not doubtful, or NULL. */
static const log_clock *choose_clock(const log_reader *reader, const log_clock *clocks,
                                     size_t count) {
    const double period = log_period(reader);
    const log_clock *chosen = NULL;
    for (const log_clock *c = clocks; c < clocks + count; ++c) {
        if (log_clock_keeps_period(c, period))
            return c;
        if (!chosen && !is_doubtful(reader, c))
            chosen = c;
    }
    for (const log_clock *c = clocks; chosen && c < clocks + count; ++c) {
        if (!is_doubtful(reader, c) && !log_clock_keeps_period(c, chosen->step * chosen->unit))
            log_say(reader, 0, "column '%.80s' keeps another time than '%.80s'; --time picks one",
                    name_of(reader, c->source), name_of(reader, chosen->source));
    }
    if (count && !chosen)
        log_say(reader, 0,
                "column '%.80s' may be the time, but not for certain, so the rows are played in "
                "turn; give --time and --time-unit to place them by it, or --time none",
                name_of(reader, clocks->source));
    return chosen;
}

/* Whether most rows have a stamp in some column, so that the empty rows need no place. */
static bool has_stamps(const log_reader *reader) {
    for (size_t i = 0; i < reader->time_count; ++i) {
        size_t stamped = 0;
        for (size_t row = 0; row < reader->log->rows; ++row)
            stamped += reader->rows[row].is_empty || !isnan(reader->times[i].times[row]);
        if (reader->times[i].standing == TIME_TICKS || 2 * stamped > reader->log->rows)
            return true;
    }
    return false;
}

bool log_place_rows(log_reader *reader) {
    if (has_stamps(reader))
        drop_empty_rows(reader);
    else if (!settle_empty_rows(reader))
        return false;
    const time_column *first = reader->time_count ? reader->times : NULL;
    if (first && first->standing == TIME_TICKS)
        return place_by_ticks(reader);
    log_clock clocks[MAX_TIME_COLUMNS];
    size_t count = 0;
    for (size_t i = 0; i < reader->time_count; ++i) {
        if (log_clock_measure(&clocks[count], &reader->times[i], reader->log->rows))
            log_clock_find_unit(&clocks[count++], reader->asked->time_unit, log_period(reader));
    }
    if (first && !count && reader->log->rows > 1 && first->standing == TIME_ASKED_FOR)
        return nt_fail_header(reader->failure, &reader->csv,
                              "column '%.80s' does not hold numbers or dates that rise",
                              name_of(reader, first));
    if (first && !count && reader->log->rows > 1 && first->standing == TIME_NAMED)
        log_say(reader, 0,
                "column '%.80s' does not hold numbers or dates that rise, so the rows are played "
                "in turn; --time names another column, or none",
                name_of(reader, first));
    if (!first && reader->asked->time_unit && !reader->asked->time_column)
        return nt_fail_header(reader->failure, &reader->csv,
                              "--time-unit is given, but no column looks like a time; give --time");
    const log_clock *clock = choose_clock(reader, clocks, count);
    return clock ? place_by_clock(reader, clock) : log_place_in_turn(reader, NULL);
}
