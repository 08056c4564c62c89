/* A time column as a clock: its usual step, its gaps and its unit. */
#ifndef NT_TOOLS_NEUROTICK_LOG_CLOCK_H
#define NT_TOOLS_NEUROTICK_LOG_CLOCK_H

#include "runtime/formats/intervals.h"
#include "tools/neurotick/log/reader.h"

/* Times and steps are in the column's own unit. */
typedef struct log_clock {
    time_column *source;
    size_t rows;
    nt_intervals intervals;
    double step; /* the mean, gaps aside */
    double unit; /* in seconds */
    bool unit_is_guessed;
    size_t repaired; /* stamps that were missing, or far from both their neighbours */
} log_clock;

/* Repairs the column's times, and measures them. False if they do not rise as a clock's do. */
bool log_clock_measure(log_clock *clock, time_column *source, size_t rows);

/* Sets `unit` and `unit_is_guessed`. */
void log_clock_find_unit(log_clock *clock, const char *asked_unit, double period);

/* Whether its usual step is within 2 % of the period, which is in seconds. */
bool log_clock_keeps_period(const log_clock *clock, double period);

/* Whether time is missing before that row, or the clock was set back there. */
bool log_clock_has_gap(const log_clock *clock, size_t row);

#endif
