/* Keeps values that are not finite, or out of their range, from reaching the model. */
#ifndef NT_RUNTIME_PORTS_INPUT_GUARD_H
#define NT_RUNTIME_PORTS_INPUT_GUARD_H

#include <neurotick/neurotick.h>

#include "runtime/ports/sensor.h"

typedef struct nt_input_guard {
    const nt_model_input *input;
    float min; /* the range that is good on every channel, to check all at once */
    float max;
    nt_sensor sensor;
    nt_input_stats stats; /* its channels are in the model's order */
} nt_input_guard;

/* `signal` is the input's. Its memory comes from `pool`; false if there is none. */
bool nt_input_guard_open(nt_input_guard *guard, const nt_model *model, const nt_model_input *input,
                         const nt_signal *signal, nt_pool *pool);

typedef enum nt_write_kind {
    NT_WRITE_READING,
    NT_WRITE_REPEAT,   /* of an earlier reading, so it does not keep the input from going stale */
    NT_WRITE_STAND_IN, /* the input is stale until the next reading */
} nt_write_kind;

/* Writes the values of all streams over the `held` ones, for the act of `tick`. Those that it
 * changes are counted in `stats`. */
void nt_input_guard_write(nt_input_guard *guard, const float *values, float *held,
                          nt_write_kind kind, uint64_t tick);

/* These tell of values that need no other check: a write to all streams, and a reading of one. */
void nt_input_guard_note_write(nt_input_guard *guard, nt_write_kind kind, uint64_t tick);
void nt_input_guard_note_reading(nt_input_guard *guard, size_t stream, uint64_t tick);

/* Brings `held` values that were written under another range into this one. */
void nt_input_guard_vet(nt_input_guard *guard, float *held);

/* What a channel is when nothing good has been written. */
float nt_input_idle_value(const nt_model_input *input, size_t channel);

/* Moves each value to the nearest that is within its range, and returns whether none had to move.
 * `order`, unless it is NULL, says where each of the model's channels is among them. */
bool nt_input_guard_confine(const nt_input_guard *guard, size_t streams, const uint32_t *order,
                            float *values);

#endif
