/* Which topics a model's `stream` has, and where their values are. */
#ifndef NT_RUNTIME_STREAM_TOPICS_H
#define NT_RUNTIME_STREAM_TOPICS_H

#include "graphs/plan/labels.h"
#include "runtime/instance/instance.h"
#include "runtime/ports/port_table.h"
#include "runtime/stream/peek.h"
#include "runtime/stream/wire.h"

typedef struct nt_topic {
    const char *name;
    uint64_t every; /* ticks */
    nt_record_kind kind;
    nt_type type;
    size_t bytes; /* as the ticks copy it */

    /* It is of a loss, of peeks, or else of a port. */
    const nt_running_loss *loss;
    const nt_peek *peeks;
    size_t peek_count;
    float *gathered; /* room for the peeks' values */
    nt_port handle;
    const nt_port_info *info;
    const char *const *columns; /* in the order of its values, or NULL */
    const nt_tensor *tensor;    /* if it taps one; these two only while the stream is being made */
    const nt_signal *signal;    /* if it is the whole of one */
    uint32_t *step_bits;        /* if it is of spikes with their steps: room for [neurons, steps] */

    /* The topics that go with it, or NULL. */
    const char *target; /* of its `labels` */
    const char *spread;
    const char *state; /* that it is the path of */
    nt_labels labels;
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
