/* docs/logs.md states these rules. */
#include "tools/neurotick/log/placement.h"

#include <math.h>
#include <string.h>

#include "runtime/api/blanks.h"

#define MAX_STEP_TICKS 0x1p24
#define MAX_ROWS_BRIDGED 2 /* a gap that lacks more breaks what histories and cells hold */

/* The gaps, for one message. */
typedef struct gap_tally {
    size_t count;
    size_t longest_line;
    double longest; /* in seconds; below 0 where the clock was set back */
} gap_tally;

static bool add_gap(log_reader *reader, log_gap gap) {
    input_log *log = reader->log;
    if (!nt_reserve(&log->gaps, &log->gap_capacity, log->gap_count + 1, sizeof gap))
        return nt_fail_memory(reader->failure);
    log->gaps[log->gap_count++] = gap;
    return true;
}

/* Counts the gap before that row, and returns whether it breaks the log. */
static bool tally_gap(gap_tally *tally, const log_reader *reader, const log_clock *clock,
                      size_t row) {
    const double step = clock->source->times[row] - clock->source->times[row - 1];
    if (fabs(step * clock->unit) > fabs(tally->longest)) {
        tally->longest = step * clock->unit;
        tally->longest_line = reader->rows[row].line;
    }
    ++tally->count;
    return step < 0 || step > (MAX_ROWS_BRIDGED + 1.5) * clock->step;
}

static void tell_of_gaps(const log_reader *reader, const log_clock *clock, gap_tally tally) {
    const char *name = reader->csv.header[clock->source->column];
    const char *way = tally.longest < 0 ? "goes back" : "jumps";
    if (tally.count == 1)
        log_say(reader, tally.longest_line,
                "column '%.80s' %s by %.4g s here; nothing is learned across that gap", name, way,
                fabs(tally.longest));
    else if (tally.count)
        log_say(reader, tally.longest_line,
                "column '%.80s' %s by %.4g s here, the longest of %zu gaps; nothing is learned "
                "across them",
                name, way, fabs(tally.longest), tally.count);
}

bool log_place_in_turn(log_reader *reader, const log_clock *clock) {
    input_log *log = reader->log;
    gap_tally tally = {0};
    size_t restarts = 0;
    for (size_t row = 0; row < log->rows; ++row) {
        const uint64_t tick = log->ticks[row] = nt_tick(reader->engine) + row;
        log_gap gap = {tick, tick, 0, reader->rows[row].follows_header};
        if (row && clock && log_clock_has_gap(clock, row)) {
            const double *times = clock->source->times;
            gap.breaks |= tally_gap(&tally, reader, clock, row);
            if (!gap.breaks)
                gap.lost_periods =
                    (uint64_t)fmax(1, round((times[row] - times[row - 1]) / clock->step - 1));
        } else if (gap.breaks && !restarts++) {
            log_say(reader, reader->rows[row].line,
                    "the header is repeated above this row; nothing is learned across a new start");
        }
        if ((gap.breaks || gap.lost_periods) && !add_gap(reader, gap))
            return false;
    }
    if (clock)
        tell_of_gaps(reader, clock, tally);
    return true;
}

/* Events add up. Of anything else the later value wins, if it is one. */
static void join_rows(const log_reader *reader, float *to, const float *from) {
    for (size_t i = 0; i < reader->log->port_count; ++i) {
        const nt_port_info *input = nt_port_at(reader->engine, reader->log->ports[i]);
        const size_t places = input->size / input->streams;
        for (size_t k = 0; k < input->size; ++k) {
            if (input->indices)
                to[k] = input->input_kind == NT_EVENT && from[k - k % places] < 0 ? to[k] : from[k];
            else if (nt_is_blank(&to[k]))
                memcpy(&to[k], &from[k], sizeof *to);
            else if (!isnan(from[k]))
                to[k] = input->input_kind == NT_EVENT && !isnan(to[k]) ? to[k] + from[k] : from[k];
        }
        to += input->size;
        from += input->size;
    }
}

/* Moves the row to the end of the `*kept` ones, or joins it with the last of those. */
static void keep_row(const log_reader *reader, size_t row, uint64_t tick, size_t *kept) {
    const input_log *log = reader->log;
    const float *values = log->values + row * log->width;
    if (*kept && log->ticks[*kept - 1] >= tick) {
        join_rows(reader, log->values + (*kept - 1) * log->width, values);
        return;
    }
    memmove(log->values + *kept * log->width, values, log->width * sizeof *values);
    log->ticks[(*kept)++] = tick;
}

static bool fail_step(const log_reader *reader, const log_clock *clock, size_t row, double step) {
    return nt_fail_at(
        reader->failure, NT_FAILED_DATA, (&(nt_place){reader->csv.path, reader->rows[row].line, 0}),
        "column '%.80s' jumps by %.4g s here, which is over 2^24 ticks; split the log, "
        "or give --time-unit, or --time none to play it row for row",
        reader->csv.header[clock->source->column], step * clock->unit);
}

/* How long after a tick a stamp still counts for it: half a row or half a period. It is less where
 * a round rate puts stamps at just that limit, since jitter would then pick their tick. */
static double slack_for(const log_clock *clock, double period) {
    static const double shares[] = {0.5, 0.25, 0.375};
    const double *times = clock->source->times;
    const double step = fmin(period, clock->step);
    double close_calls[NT_COUNT(shares)] = {0};
    for (size_t row = 0; row < clock->rows; ++row) {
        const double lateness = fmod(times[row] - times[0], period) / step;
        for (size_t i = 0; i < NT_COUNT(shares); ++i)
            close_calls[i] += fabs(lateness - shares[i]) < 1.0 / 16;
    }
    const size_t best = close_calls[2] < close_calls[1] ? 2 : 1;
    const double chance = 0.05 * (double)clock->rows * step / period;
    return step * shares[close_calls[0] > 2 * close_calls[best] + chance ? best : 0];
}

/* A row takes effect at the first tick that is not before it, so no tick sees a later tick's row.
 */
bool log_place_by_stamps(log_reader *reader, const log_clock *clock) {
    input_log *log = reader->log;
    const double *times = clock->source->times;
    const double period = log_period(reader) / clock->unit;
    const double slack = slack_for(clock, period);
    /* Where stamps repeat and no cell is blank, the clock is coarser than the rows. */
    const bool coarse = clock->intervals.median <= 0 && !reader->has_blanks;
    const uint64_t start = nt_tick(reader->engine);
    gap_tally tally = {0};
    size_t kept = 0;
    double origin = times[0];
    double latest = 0;
    keep_row(reader, 0, start, &kept);
    for (size_t row = 1; row < log->rows; ++row) {
        const double step = times[row] - times[row - 1];
        if (step > MAX_STEP_TICKS * period)
            return fail_step(reader, clock, row, step);
        const bool has_gap = (step < 0 || step > period) && log_clock_has_gap(clock, row);
        const double due = latest + clock->step;
        if (has_gap && step < 0)
            origin = times[row] - fmax(due, latest + period);
        latest = coarse && step == 0 ? due : fmax(times[row] - origin, coarse ? 0 : latest);
        const uint64_t tick = start + (uint64_t)fmax(0, ceil((latest - slack) / period));
        if (has_gap) {
            const uint64_t first = start + (uint64_t)ceil((due - slack) / period);
            const log_gap gap = {first < tick ? first : tick, tick, 0,
                                 tally_gap(&tally, reader, clock, row)};
            if (!add_gap(reader, gap))
                return false;
        }
        keep_row(reader, row, tick, &kept);
    }
    log->rows = kept;
    tell_of_gaps(reader, clock, tally);
    return true;
}
