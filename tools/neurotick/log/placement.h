/* The ways of giving a log's rows their ticks. Each also lists the gaps, and tells of them. */
#ifndef NT_TOOLS_NEUROTICK_LOG_PLACEMENT_H
#define NT_TOOLS_NEUROTICK_LOG_PLACEMENT_H

#include "tools/neurotick/log/clock.h"

/* A row for each tick. `clock` shows the gaps, or is NULL. */
bool log_place_in_turn(log_reader *reader, const log_clock *clock);

/* Each row at the tick of its stamp. Rows that share a tick become one. */
bool log_place_by_stamps(log_reader *reader, const log_clock *clock);

static inline double log_period(const log_reader *reader) {
    return (double)nt_describe(reader->engine)->period_ns / 1e9;
}

#endif
