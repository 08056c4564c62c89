/* Follows an input through time: whether it is stale, at which ticks it had a stand-in (a held or
 * made-up value in place of a reading), and when a learner would see a stand-in. */
#ifndef NT_RUNTIME_PORTS_SENSOR_H
#define NT_RUNTIME_PORTS_SENSOR_H

#include "graphs/plan/reach.h"
#include "runtime/ports/cadence.h"

enum {
    NT_SENSOR_SOUND,
    NT_SENSOR_BAD_VALUE, /* replaced or saturated, in a channel that is learned from */
    NT_SENSOR_STAND_IN,  /* as its plugin says */
};

/* The state of one stream. It starts zeroed, and checkpoints hold it as it is. */
typedef struct nt_sensor_state {
    nt_cadence cadence;
    uint32_t held;      /* NT_SENSOR_*: what the latest write left */
    uint32_t lingering; /* for how many ticks a cell still carries a stand-in */
    uint32_t marked;    /* for how many ticks a mark may be set */
} nt_sensor_state;

#define NT_NO_READING UINT64_MAX

typedef struct nt_sensor {
    const nt_model_input *input;
    const nt_reach *reach; /* NULL if nothing learns from it */
    nt_cadence_rule rule;
    size_t streams;
    nt_sensor_state *states;
    /* Every stream has had a reading and is in the first one's state, which alone is kept up to
     * date. So a batch that is written whole costs no more to follow than one stream. */
    bool alike;
    /* [streams, mark_words], with `reach`: a bit for each recent tick, set if it had a stand-in.
     * Tick t is at t modulo their number, which is a power of 2. */
    uint32_t *marks;
    size_t mark_words;
    /* [streams]: the tick of the first write with no value replaced since the engine was opened,
     * loaded or reset; or NT_NO_READING. */
    uint64_t *first_reading;
    uint64_t writes; /* of readings, to any stream, since the engine was opened */
} nt_sensor;

/* `signal` is the input's. Its memory comes from `pool`; false if there is none. */
bool nt_sensor_open(nt_sensor *sensor, const nt_model *model, const nt_model_input *input,
                    const nt_signal *signal, nt_pool *pool);

/* As before the first tick, or with `loaded` as if written at the last one. */
void nt_sensor_reset(nt_sensor *sensor, bool loaded);

/* Sets `alike` if it holds. */
void nt_sensor_pack(nt_sensor *sensor);

/* Ends `alike`. It must come before a single stream's state is read or changed. */
static inline void nt_sensor_unpack(nt_sensor *sensor) {
    for (size_t stream = 1; sensor->alike && stream < sensor->streams; ++stream)
        sensor->states[stream] = sensor->states[0];
    sensor->alike = false;
}

/* How many of `states` are kept up to date. */
static inline size_t nt_sensor_state_count(const nt_sensor *sensor) {
    return sensor->alike ? 1 : sensor->streams;
}

/* Goes on from the same input of another model, which is unpacked. `tick` is the next. */
void nt_sensor_carry(nt_sensor *sensor, const nt_sensor *old, uint64_t tick);

static inline bool nt_sensor_is_written(const nt_sensor *sensor, size_t stream) {
    return sensor->alike || sensor->states[stream].cadence.phase != NT_CADENCE_UNWRITTEN;
}

/* The usual case, which needs no other look: a good write at this tick, and no recent stand-in. */
static inline bool nt_sensor_is_sound(const nt_sensor_state *state) {
    return state->cadence.phase != NT_CADENCE_UNWRITTEN &&
           !(state->cadence.idle | state->held | state->lingering | state->marked);
}

/* A checkpoint's cadence is that of its host, or of a log with a row for each tick. If the present
 * host writes the input once and then leaves it, this takes it for a set-point after all. */
void nt_sensor_check_saved_cadence(nt_sensor *sensor, size_t stream);

bool nt_sensor_is_stale(const nt_sensor *sensor, size_t stream);

/* For a sensor with `reach`, once a tick. Notes whether the stream has a stand-in now, and returns
 * whether a learner would see one. `age` is the stream's. */
bool nt_sensor_spoils(nt_sensor *sensor, size_t stream, uint64_t tick, uint32_t age, bool stand_in);

#endif
