/* Records outputs and spikes as CSV. The ticking thread copies each tick into a ring, and another
 * thread formats and writes, so that a slow disk never delays a tick. */
#ifndef NT_TOOLS_NEUROTICK_RECORDER_H
#define NT_TOOLS_NEUROTICK_RECORDER_H

#include <pthread.h>
#include <stdatomic.h>

#include "graphs/model/names.h"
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
    size_t spike_words; /* for each neuron that fired: itself, and its steps */
    int64_t first_trial;
    const nt_port_info **output_ports;
    bool lossless;       /* wait for room, where real time would drop the tick */
    bool is_only_result; /* of an endless free run, which has no reason to outlast it */
    char *output_header;
    pthread_t thread;
    bool writing;
    atomic_bool finished;

    size_t value_count;

    /* Records vary in length. One that starts near the end runs on into spare room past it. */
    char *ring;
    size_t max_record_bytes;
    size_t capacity;
    _Atomic uint64_t taken; /* these two count bytes */
    _Atomic uint64_t written;
    uint64_t dropped;
} recorder;

/* Needs recorder_close whatever it returns. */
bool recorder_open(recorder *self, nt_engine *engine, const request *r, nt_failure *failure);

/* For the ticking thread, after act. */
void recorder_take(recorder *self, uint64_t tick);

/* Starts the thread that writes. A recording that fails is reported, and the ticks go on. */
bool recorder_start(recorder *self, nt_failure *failure);

/* Writes what is left, and fails if anything was lost. Unless the model `ran`, a file that got no
 * record stays as it was. */
bool recorder_close(recorder *self, bool ran, nt_failure *failure);

#endif
