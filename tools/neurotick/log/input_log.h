/* A log of inputs, read whole before the first tick so that ticks do no I/O and a bad row is found
 * before anything runs. docs/logs.md says what a log may hold. */
#ifndef NT_TOOLS_NEUROTICK_LOG_INPUT_LOG_H
#define NT_TOOLS_NEUROTICK_LOG_INPUT_LOG_H

#include <neurotick/neurotick.h>

#include "runtime/formats/text_file.h"

/* Time that the log lacks. Played row for row, a gap takes no ticks. */
typedef struct log_gap {
    uint64_t first_tick;
    uint64_t end_tick;     /* that of the row after it */
    uint64_t lost_periods; /* that no tick stands for */
    bool breaks;           /* it is so long that what came before says nothing of what follows */
} log_gap;

/* A zeroed log has no rows, and feeds nothing. */
typedef struct input_log {
    nt_port *ports; /* the inputs that no plugin feeds */
    size_t port_count;
    size_t port_capacity;
    size_t width; /* the values of all those */
    size_t rows;
    float *values;
    size_t value_capacity;
    uint64_t *ticks; /* at which each row takes effect; they rise */
    size_t tick_capacity;
    log_gap *gaps;
    size_t gap_count;
    size_t gap_capacity;
    size_t reached;     /* rows at or before the tick last fed */
    size_t gaps_passed; /* those that ended before it */
    char notes[4096];   /* whole lines: what the user was told of it, as far as there is room */
} input_log;

typedef struct log_request {
    const char *path;
    const char *time_column; /* NULL to find it, or "none" */
    const char *time_unit;   /* one of time_unit_names, or NULL to find it */
    uint64_t ticks;          /* how many will be run, or 0 for as many as the log has */
    bool labels_optional;    /* nothing is learned, so a target's column may be missing */
    nt_progress progress;
    void (*say)(const char *note); /* gets what the user should know of the log; or NULL */
} log_request;

extern const char *const time_unit_names[]; /* ended by NULL */

/* The first row is at the engine's next tick, unless a `tick` column says otherwise. */
bool input_log_read(input_log *log, const log_request *asked, const nt_engine *engine,
                    nt_failure *failure);

/* Lists the inputs that the log feeds. False when out of memory. */
bool input_log_list_ports(input_log *log, const nt_engine *engine);

/* Adds a row for the caller to fill, or returns NULL. */
float *input_log_add(input_log *log, const nt_engine *engine, uint64_t tick);

/* Keeps edits from breaking the inputs that it feeds. */
void input_log_bind(const input_log *log, nt_engine *engine);

/* Writes the row that starts at `tick`, or else the levels of the one before. */
void input_log_feed(input_log *log, nt_engine *engine, uint64_t tick);

/* The tick after the last row's. */
uint64_t input_log_end(const input_log *log);

void input_log_release(input_log *log);

#endif
