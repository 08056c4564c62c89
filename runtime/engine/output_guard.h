/* Keeps what an output sends finite, within its limits, and no quicker than its rate. */
#ifndef NT_RUNTIME_ENGINE_OUTPUT_GUARD_H
#define NT_RUNTIME_ENGINE_OUTPUT_GUARD_H

#include "graphs/plan.h"

typedef struct nt_output_guard {
    size_t size; /* 0 for an output that has no guard */
    size_t streams;
    float *least; /* these three are [size] */
    float *most;
    float *fallback;
    float *most_step;   /* so is this, or NULL for no limit */
    float least_of_all; /* what is good on every channel, for a quick look at all of them */
    float most_of_all;
    float *sent;  /* [streams, size] */
    double *ramp; /* with `most_step`: `sent` before rounding, since a step can be below an f32's */
} nt_output_guard;

/* Its memory comes from `pool`. */
bool nt_output_guard_open(nt_output_guard *guard, const nt_model *model,
                          const nt_model_output *output, const nt_signal *signal, nt_pool *pool,
                          nt_failure *failure);

/* How many values a guard changed. */
typedef struct nt_output_changes {
    size_t limited;
    size_t replaced;
} nt_output_changes;

/* Returns what to send for the model's `values`: those, or `sent`. It adds to `changes`. */
const float *nt_output_guard_apply(const nt_output_guard *guard, const float *values,
                                   nt_output_changes *changes);

#endif
