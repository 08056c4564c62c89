/* Records outputs and spikes as CSV. The ticking thread copies each tick into a ring, and another
 * thread formats and writes, so that a slow disk never delays a tick. */
#ifndef NT_TOOLS_NEUROTICK_RECORDER_H
#define NT_TOOLS_NEUROTICK_RECORDER_H

#include <stdatomic.h>

#include "graphs/names.h"
#include "tools/neurotick/csv_file.h"

/* Starts zeroed. */
typedef struct recorder {
    nt_engine *engine;
    csv_file outputs;
    csv_file spikes;
    nt_port first_output;
    nt_port output_end;
    nt_port spike_port;
    nt_names ids; /* a copy, since the engine's are not for another thread */
    const nt_port_info *spike_info;
    const nt_port_info **output_ports;
    bool lossless; /* wait for room, where real time would drop the tick */

    size_t value_count;

    /* Records vary in length. One that starts near the end runs on into spare room past it. */
    char *ring;
    size_t most_record_bytes;
    size_t capacity;
    _Atomic uint64_t taken; /* these two count bytes */
    _Atomic uint64_t written;
    uint64_t dropped;
} recorder;

/* Needs recorder_close whatever it returns. */
bool recorder_open(recorder *self, nt_engine *engine, const request *r, nt_failure *failure);

/* For the ticking thread, after act. */
void recorder_take(recorder *self, uint64_t tick);

/* For the other thread. Writes some of what waits, and returns whether there was any. A write
 * error stops the run. */
bool recorder_write(recorder *self);

/* Replaces what the files had with their headers, unless the first record has done that. */
void recorder_begin(recorder *self);

/* Fails if anything was lost. */
bool recorder_close(recorder *self, nt_failure *failure);

#endif
