/* docs/logs.md states these rules. */
#include "tools/neurotick/log/clock.h"

#include <math.h>
#include <string.h>

#define DAY 86400.0
#define MAX_CATCHING_UP 256 /* rows */
#define MIN_ROWS_TO_JUDGE_ENDS 32

static const double unit_seconds[] = {1, 1e-3, 1e-6, 1e-9}; /* as in time_unit_names */

/* A time of day starts again at midnight. */
static void count_days(double *times, size_t rows) {
    double last = NAN;
    double days = 0;
    for (size_t i = 0; i < rows; ++i) {
        days += last < DAY && times[i] < last - DAY / 2;
        last = isnan(times[i]) ? last : times[i];
        times[i] += days * DAY;
    }
}

static size_t next_stamped(const log_clock *clock, size_t row) {
    while (row < clock->rows && isnan(clock->source->times[row]))
        ++row;
    return row;
}

/* A row with no stamp lies on the line through the nearest two. False if most have none. */
static bool fill_missing(log_clock *clock) {
    double *times = clock->source->times;
    size_t before = next_stamped(clock, 0);
    size_t after = before < clock->rows ? next_stamped(clock, before + 1) : before;
    if (after == clock->rows)
        return false;
    for (size_t row = 0; row < clock->rows; ++row) {
        if (isnan(times[row])) {
            const double share = ((double)row - (double)before) / (double)(after - before);
            times[row] = times[before] + share * (times[after] - times[before]);
            ++clock->repaired;
        } else if (row == after && next_stamped(clock, row + 1) < clock->rows) {
            before = row;
            after = next_stamped(clock, row + 1);
        }
    }
    return 2 * clock->repaired < clock->rows;
}

static bool rises(const log_clock *clock) {
    const double *times = clock->source->times;
    size_t forward = 0;
    size_t back = 0;
    for (size_t i = 1; i < clock->rows; ++i) {
        forward += times[i] > times[i - 1];
        back += times[i] < times[i - 1];
    }
    return forward > (clock->source->standing == TIME_MAYBE ? 20 : 3) * back;
}

/* The first and last stamps have one neighbour each, so they are judged by the log between them. */
static void repair_ends(log_clock *clock) {
    double *times = clock->source->times;
    const size_t last = clock->rows - 1;
    if (clock->rows < MIN_ROWS_TO_JUDGE_ENDS)
        return;
    const double span = times[last - 1] - times[1];
    const double step = span / (double)(last - 2);
    if (span > 0 && fabs(times[1] - times[0]) > 10 * span) {
        times[0] = times[1] - step;
        ++clock->repaired;
    }
    if (span > 0 && fabs(times[last] - times[last - 1]) > 10 * span) {
        times[last] = times[last - 1] + step;
        ++clock->repaired;
    }
}

static void repair_strays(log_clock *clock) {
    double *times = clock->source->times;
    const double longest = clock->intervals.longest;
    for (size_t i = 1; i + 1 < clock->rows; ++i) {
        const double across = times[i + 1] - times[i - 1];
        if (fabs(times[i] - times[i - 1]) > 8 * longest && fabs(across) <= 2 * longest) {
            times[i] = times[i - 1] + across / 2;
            ++clock->repaired;
        }
    }
}

/* A row that was only stamped late is followed by some that catch up. */
bool log_clock_has_gap(const log_clock *clock, size_t row) {
    const double *times = clock->source->times;
    const double step = times[row] - times[row - 1];
    if (fabs(step) <= clock->intervals.longest)
        return false;
    const double ahead = fmin(MAX_CATCHING_UP, 4 + 2 * fabs(step) / clock->step);
    for (size_t i = row + 1; i < clock->rows && (double)(i - row) <= ahead; ++i) {
        const double late = times[i] - times[row - 1] - (double)(i - row + 1) * clock->step;
        if (fabs(late) < 0.5 * clock->step)
            return false;
    }
    return true;
}

/* With `exactly`, the steps of late stamps count. A coarse clock's first and last stamps are on
 * fewer rows than the others, so it is measured between them. */
static double mean_step(const log_clock *clock, bool exactly) {
    const double *times = clock->source->times;
    size_t first = 0;
    size_t last = clock->rows - 1;
    if (clock->intervals.median <= 0) {
        while (first < last && times[first] == times[0])
            ++first;
        while (last > first && times[last] == times[last - 1])
            --last;
        last = first < last ? last : clock->rows - 1;
        first = first < last ? first : 0;
    }
    double sum = 0;
    size_t count = 0;
    for (size_t i = first + 1; i <= last; ++i) {
        const double step = times[i] - times[i - 1];
        if (exactly ? log_clock_has_gap(clock, i) : fabs(step) > clock->intervals.longest)
            continue;
        sum += step;
        ++count;
    }
    return count ? sum / (double)count : 0;
}

bool log_clock_measure(log_clock *clock, time_column *source, size_t rows) {
    *clock = (log_clock){.source = source, .rows = rows};
    if (source->is_dated)
        count_days(source->times, rows);
    if (!fill_missing(clock) || !rises(clock))
        return false;
    clock->intervals = nt_intervals_of(source->times, rows);
    repair_strays(clock);
    repair_ends(clock);
    clock->step = mean_step(clock, false);
    if (clock->step > 0)
        clock->step = mean_step(clock, true);
    return clock->step > 0;
}

static bool is_near(double step, double period) {
    return fabs(step - period) <= 0.020001 * period;
}

bool log_clock_keeps_period(const log_clock *clock, double period) {
    return is_near(clock->step * clock->unit, period);
}

static bool has_fractions(const log_clock *clock) {
    for (size_t i = 0; i < clock->rows; ++i) {
        if (clock->source->times[i] != floor(clock->source->times[i]))
            return true;
    }
    return false;
}

/* The unit in which the step is the period, or in which the stamps are dates of this century; or 0.
 */
static double evident_unit(const log_clock *clock, double period) {
    for (size_t i = 0; i < NT_COUNT(unit_seconds); ++i) {
        if (is_near(clock->step * unit_seconds[i], period))
            return unit_seconds[i];
    }
    for (size_t i = 0; i < NT_COUNT(unit_seconds); ++i) {
        const double since_1970 = clock->source->times[clock->rows / 2] * unit_seconds[i];
        if (since_1970 > 1e9 && since_1970 < 4e9 && clock->step * unit_seconds[i] <= 10)
            return unit_seconds[i];
    }
    return 0;
}

static double nearest_unit(const log_clock *clock, double period) {
    size_t best = 0;
    while (best + 1 < NT_COUNT(unit_seconds) &&
           clock->step * unit_seconds[best] > sqrt(1000) * period)
        ++best;
    return unit_seconds[best];
}

void log_clock_find_unit(log_clock *clock, const char *asked_unit, double period) {
    clock->unit = clock->source->unit;
    for (size_t i = 0; asked_unit && time_unit_names[i]; ++i)
        clock->unit = strcmp(asked_unit, time_unit_names[i]) == 0 ? unit_seconds[i] : clock->unit;
    if (clock->source->is_dated)
        clock->unit = 1;
    if (clock->unit == 0)
        clock->unit = evident_unit(clock, period);
    if (clock->unit > 0)
        return;
    const double nearest = nearest_unit(clock, period);
    const bool seconds = has_fractions(clock) && (clock->step <= 0.25 || nearest == 1);
    clock->unit = seconds ? 1 : nearest;
    clock->unit_is_guessed = !seconds;
}
