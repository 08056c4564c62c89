/* Which topics a model's `stream` has, and where their values are. */
#ifndef NT_RUNTIME_STREAM_TOPICS_H
#define NT_RUNTIME_STREAM_TOPICS_H

#include "runtime/instance/instance.h"
#include "runtime/ports/port_table.h"
#include "runtime/stream/wire.h"

typedef struct nt_topic {
    const char *name;
    uint64_t every; /* ticks */
    nt_record_kind kind;
    nt_type type;
    size_t bytes; /* as the ticks copy it */

    const nt_running_loss *loss; /* or else it is of this port: */
    nt_port handle;
    const nt_port_info *info;
    const char *const *columns; /* in the order of its values, or NULL */
    const nt_tensor *tensor;    /* if it taps one; these two only while the stream is being made */
    const nt_signal *path;      /* if it is a planner's */
    uint32_t *step_bits;        /* if it is of spikes with their steps: room for [neurons, steps] */

    const char *target; /* of an output: the topic of its labels, or NULL */
    uint64_t horizon;
} nt_topic;

typedef struct nt_topics {
    nt_topic *items;
    size_t count;
} nt_topics;

/* Adds to a model the taps that its stream needs, if it has one. */
bool nt_topics_declare(nt_model_file *file, nt_failure *failure);

/* For the table's model, which has a stream. */
bool nt_topics_list(nt_topics *topics, const nt_instance *instance, const nt_port_table *table,
                    nt_pool *pool, nt_failure *failure);

#endif
