/* `run --rates`: counts each neuron's spikes, and writes them out when the run ends. */
#ifndef NT_TOOLS_NEUROTICK_RATE_TABLE_H
#define NT_TOOLS_NEUROTICK_RATE_TABLE_H

#include "tools/neurotick/csv_file.h"

/* Starts zeroed. */
typedef struct rate_table {
    csv_file csv;
    nt_port port;
    int64_t first_trial;
    uint64_t ticks;
    uint64_t *counts;
} rate_table;

/* Needs rate_table_close whatever it returns. */
bool rate_table_open(rate_table *table, nt_engine *engine, const request *r, nt_failure *failure);

/* For the ticking thread, after act. */
void rate_table_count(rate_table *table, nt_engine *engine);

/* Writes the table, unless the run failed before its first tick. */
bool rate_table_close(rate_table *table, const nt_engine *engine, bool ran, nt_failure *failure);

#endif
