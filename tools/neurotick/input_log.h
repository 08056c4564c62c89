/* A CSV of inputs, read whole before the first tick so that ticks do no I/O and a bad row is
 * found before anything runs. */
#ifndef NT_TOOLS_NEUROTICK_INPUT_LOG_H
#define NT_TOOLS_NEUROTICK_INPUT_LOG_H

#include <neurotick/neurotick.h>

#include "kernels/support/failure.h"

/* A zeroed log has no rows, and feeds nothing. */
typedef struct input_log {
    nt_port *ports; /* the inputs that no plugin feeds */
    size_t port_count;
    size_t port_capacity;
    size_t width; /* the values of all those */
    size_t rows;
    float *values;
    size_t value_capacity;
    uint64_t *ticks; /* at which each row takes effect */
    size_t tick_capacity;
    size_t reached; /* rows at or before the tick last fed */
} input_log;

/* Without a `tick` column, rows count from the engine's next tick. */
bool input_log_read(input_log *log, const char *path, const nt_engine *engine, nt_failure *failure);

/* Adds a row for the caller to fill, or returns NULL. */
float *input_log_add(input_log *log, const nt_engine *engine, uint64_t tick);

/* Keeps edits from breaking the inputs that it feeds. */
void input_log_bind(const input_log *log, nt_engine *engine);

/* Writes the row that holds at `tick`. */
void input_log_feed(input_log *log, nt_engine *engine, uint64_t tick);

/* The tick after the last row's. */
uint64_t input_log_end(const input_log *log);

void input_log_release(input_log *log);

#define CHANNEL_NAME_BYTES 256

/* The CSV name of one of a port's values: its column, `name` for a lone channel, or `name.N`. In a
 * batch, `@STREAM` follows. */
const char *channel_name(const nt_port_info *port, size_t index,
                         char (*buffer)[CHANNEL_NAME_BYTES]);

#endif
