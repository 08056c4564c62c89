/* Keeps values that are not finite, or out of their range, from reaching the model. */
#ifndef NT_RUNTIME_ENGINE_INPUT_GUARD_H
#define NT_RUNTIME_ENGINE_INPUT_GUARD_H

#include "graphs/model.h"
#include "kernels/support/clock.h"

typedef struct nt_input_guard {
    const nt_model_input *input;
    float least; /* what is good on every channel, for a quick look at all of them */
    float most;
} nt_input_guard;

nt_input_guard nt_input_guard_for(const nt_model_input *input);

/* Writes an input's values for `streams` streams over the `held` ones, and returns how many it
 * replaced. Unless it is a target, each stream that had one is marked in `clock`. */
size_t nt_input_guard_write(const nt_input_guard *guard, size_t streams, const float *values,
                            float *held, nt_clock *clock);

/* For lists of indices. Each returns how many it skipped. The first takes `count` places as
 * numbers, and the second one stream's list. */
size_t nt_index_guard_write(const nt_model_input *input, size_t count, const float *values,
                            float *held);
size_t nt_index_guard_write_list(const nt_model_input *input, const uint32_t *indices, size_t count,
                                 float *held);

/* Moves each value to the nearest that would be taken, and returns whether none had to move.
 * `order`, unless it is NULL, says where each of the model's channels is among them. */
bool nt_input_guard_confine(const nt_input_guard *guard, size_t streams, const uint32_t *order,
                            float *values);

#endif
