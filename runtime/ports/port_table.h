/* What each handle stands for, with its guard, and the inputs that are held for the next act. Every
 * edit makes a new table, in which the old handles keep their places. */
#ifndef NT_RUNTIME_PORTS_PORT_TABLE_H
#define NT_RUNTIME_PORTS_PORT_TABLE_H

#include <stdatomic.h>

#include "graphs/plan/steps.h"
#include "runtime/config/model_file.h"
#include "runtime/ports/input_guard.h"
#include "runtime/ports/output_guard.h"
#include "runtime/ports/port_catalog.h"

typedef struct nt_port_entry {
    const nt_port_info *info;
    const nt_port_info *named; /* the latest `info` that had columns, or NULL */
    nt_port_kind kind;         /* also once it is gone */
    uint64_t neurons;          /* for a spike port: the fingerprint of its neurons */
    uint64_t columns;          /* for an input: the fingerprint of its columns, in order */
    atomic_bool bound;
    bool continues; /* it is what its handle was in the table before */
    size_t offset;  /* in a frame's inputs or outputs */

    nt_input_guard guard;
    /* For a list: the inputs of the frame that has its values in place of `held`, or NULL. */
    const char *in_frame;
    /* If an edit reordered the columns of a bound input, the host goes on with its own order. This
     * has its channel for each of the model's. Otherwise NULL. */
    const uint32_t *order;
    float *reordered; /* [size], with `order` */

    nt_output_guard output_guard;
    const float *sent;                    /* an output, as its guard left it after the latest act */
    const struct nt_port_entry *fallback; /* the input that is its fallback, or NULL */
    float *fed_back;      /* where `held` has what it sent, if the model reads that; or NULL */
    size_t spread_offset; /* in a frame's outputs, if its guard has a `max_spread` */
} nt_port_entry;

typedef struct nt_port_table {
    nt_model_file *file;
    nt_port_entry *ports;
    size_t count;
    nt_port_entry **inputs; /* these two as the model lists them */
    nt_port_entry **outputs;
    char *held;  /* laid out as a frame's inputs */
    char *shown; /* as a frame's outputs: those of the last act before this table */
    /* That of the next act, if lists are written straight to it to save a copy; or else zeroed. */
    nt_frame next_frame;
    nt_pool pool;
} nt_port_table;

/* For a plan that is laid out, and a `file` that differs from the plan's own in live keys at most.
 * `old` may be NULL, or be ticking on another thread. NULL if it fails. */
nt_port_table *nt_port_table_make(const nt_plan *plan, nt_model_file *file,
                                  const nt_port_table *old, nt_port_catalog *catalog,
                                  nt_failure *failure);

/* Accepts NULL. */
void nt_port_table_free(nt_port_table *table);

#define NT_PORTS_OF(kind) (1U << (kind))
#define NT_TAPPED_PORTS (NT_PORTS_OF(NT_PORT_SPIKES) | NT_PORTS_OF(NT_PORT_TAP))

/* The port of that name among a set of kinds, or NT_NO_PORT. An input comes before an output, and
 * that before the rest. */
nt_port nt_port_table_find(const nt_port_table *table, const char *name, unsigned kinds);

/* The first bound port of `old` that `table` would break, or NT_NO_PORT. */
nt_port nt_port_table_broken(const nt_port_table *table, const nt_port_table *old);

/* Fails with the place in the new model that breaks that port, and how. */
bool nt_port_table_explain(const nt_port_table *table, const nt_port_table *old, nt_port broken,
                           nt_failure *failure);

/* The rest are in port_state.c, and fit for the tick path. */

/* Brings a list's values back to `held`, if they are in a frame. */
void nt_port_hold(nt_port_table *table, nt_port_entry *list);

/* Brings all of `held` and of the sensors up to date, and lets go of the frames. It must come
 * before anything but a tick reads those, and before the frames are freed. */
void nt_port_table_unpack(nt_port_table *table);

/* Takes over the clock, the held inputs and the guards' memory from `old`, which is unpacked, and
 * the latest `outputs`, which may be NULL. With `fades`, outputs go gradually from those to the
 * next. */
void nt_port_table_carry(nt_port_table *table, const nt_port_table *old, const char *outputs,
                         bool fades);

/* Returns inputs to what they are when nothing is written. */
void nt_port_table_clear_inputs(nt_port_table *table, bool levels_too);

/* Makes the clock, the inputs and the guards as they are before the first tick. Outputs with a rate
 * still go on from what they last sent. */
void nt_port_table_reset(nt_port_table *table);

/* These come before and after a snapshot is put back. The first gives what the snapshot may lack
 * its values, and the second brings what it had into this model's ranges. */
void nt_port_table_begin_load(nt_port_table *table);
void nt_port_table_end_load(nt_port_table *table);

/* Gives an output whose fallback is an input that input's values among a frame's `inputs`. */
void nt_port_follow_pose(nt_port_entry *output, const char *inputs);

/* An input's values from the host, as the model lists its columns. */
static inline const float *nt_port_in_model_order(const nt_port_entry *port, const float *values) {
    if (!port->order)
        return values;
    const size_t channels = nt_port_channels(port->info);
    for (size_t first = 0; first < port->info->size; first += channels) {
        for (size_t k = 0; k < channels; ++k)
            port->reordered[first + k] = values[first + port->order[k]];
    }
    return port->reordered;
}

/* A port of the act that wrote `outputs`. */
static inline const void *nt_port_view(const nt_port_entry *port, const char *outputs) {
    return port->sent ? (const void *)port->sent : outputs + port->offset;
}

#endif
