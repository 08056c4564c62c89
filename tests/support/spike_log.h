/* Records a network's spikes, with their steps counted from the start of the run. */
#ifndef NT_TESTS_SUPPORT_SPIKE_LOG_H
#define NT_TESTS_SUPPORT_SPIKE_LOG_H

#include "tests/support/harness.h"

typedef struct logged_spike {
    uint32_t neuron; /* as the port numbers it */
    uint32_t step;
} logged_spike;

/* Starts zeroed, and lasts until exit. */
typedef struct spike_log {
    logged_spike *spikes;
    size_t count;
    size_t capacity;
} spike_log;

/* Adds the latest act's spikes, by step and then by neuron. */
void log_spikes(spike_log *log, nt_engine *engine, const char *node);

/* Runs ticks, and returns the spikes of one node. */
spike_log run_logged(nt_engine *engine, const char *node, int ticks);

/* As " neuron@step" for each. */
const char *spike_text(const spike_log *log);

void assert_same_spikes(const spike_log *a, const spike_log *b);

#endif
