/* Keeps what an output sends finite, within its limits, and no quicker than its rate. It leans
 * on the fallback while the model is unsure, and fades over to a model that has changed. */
#ifndef NT_RUNTIME_PORTS_OUTPUT_GUARD_H
#define NT_RUNTIME_PORTS_OUTPUT_GUARD_H

#include "graphs/plan/plan.h"

/* Where a fade can start from. What a diverged learner sent last will not do. */
enum {
    NT_ORIGIN_FADE,     /* that of the fade under way */
    NT_ORIGIN_SOUND,    /* what was sent at the last update that found the parameters sound */
    NT_ORIGIN_UNJUDGED, /* at the latest update */
    NT_ORIGINS
};

/* What is known of a stream's measured pose: the input that is an output's fallback. */
typedef enum nt_pose {
    NT_POSE_AWAITED,
    NT_POSE_SAVED, /* `fallback` has it as it was when a checkpoint was saved */
    NT_POSE_KNOWN,
} nt_pose;

/* What a guard has changed so far. Each channel is the latest that it happened to. */
typedef struct nt_output_stats {
    uint64_t clipped_values, clipped_channel; /* by `min` or `max` */
    uint64_t slowed_values, slowed_channel;   /* by `max_rate` alone */
    uint64_t replaced_values, replaced_channel;
    uint64_t unsure_values, unsure_channel;
} nt_output_stats;

typedef struct nt_output_guard {
    size_t size; /* 0 for an output that has no guard */
    size_t streams;
    float *min; /* these two are [size] */
    float *max;
    float *max_step;  /* so is this, or NULL for no limit */
    float min_of_all; /* the range that is good on every channel, to check all at once */
    float max_of_all;
    float *sent; /* these two are [streams, size] */
    float *fallback;
    bool has_fallback; /* of numbers that the model gives */
    /* With `max_step`: `sent` before rounding, since a step can be below an f32's. It is NaN until
     * something was sent, or a checkpoint has said what was. */
    double *ramp;
    bool has_sent;
    nt_pose *poses;     /* [streams], if an input is the fallback; else NULL */
    float *origins;     /* [NT_ORIGINS, streams, size] */
    float *max_spread;  /* [size], or NULL for no limit */
    size_t spread_size; /* 1 or `size` */
    /* With `max_spread`: [streams, size], the model's share of what is sent, from 0 to 1. The rest
     * is the fallback's. */
    double *trust;
    uint32_t fade_ticks;
    uint32_t fade_left;
    bool learned; /* a rollback changes the output */
    nt_output_stats stats;
} nt_output_guard;

/* Its memory comes from `pool`. */
bool nt_output_guard_open(nt_output_guard *guard, const nt_model *model,
                          const nt_model_output *output, const nt_export *export, nt_pool *pool,
                          nt_failure *failure);

/* Ends any fade, and forgets past spreads. What was sent still counts for the rate. */
void nt_output_guard_reset(nt_output_guard *guard);

/* Makes one stream's fallback the input's `pose`, as it is now or as it was `saved`. `order` is
 * that input's; see port_table.h. */
void nt_output_guard_follow(nt_output_guard *guard, size_t stream, const float *pose,
                            const uint32_t *order, bool saved);

/* Goes on from the guard of an output of the same size, which last sent `sent`, or NULL. */
void nt_output_guard_carry(nt_output_guard *guard, const nt_output_guard *old, const float *sent);

/* What to read until the next act: `values` within the limits and the rate, or with NULL the
 * fallback. NULL if there is no guard. */
const float *nt_output_guard_show(nt_output_guard *guard, const float *values);

/* Tells of an update at the tick that sent `sent`, and of how the one before was judged. */
void nt_output_guard_note_update(nt_output_guard *guard, const float *sent, bool last_was_sound);

/* Starts a fade from `values`, or with NULL from the last sound ones. */
void nt_output_guard_fade(nt_output_guard *guard, const float *values);

/* For a guard with a `max_spread`, before each apply. `spreads` is [streams, spread_size]. */
void nt_output_guard_weigh(nt_output_guard *guard, const float *spreads);

/* What the rate will count from at the next apply, for one value. NaN if there is no rate, or it
 * has yet to get its start from a pose or from the model's answer. */
double nt_output_guard_rate_start(const nt_output_guard *guard, size_t at);

/* How many values a guard changed. */
typedef struct nt_output_changes {
    size_t limited;
    size_t replaced;
    size_t unsure;
    bool faded;
} nt_output_changes;

/* Returns what to send for the model's `values`: those, or `sent`. It adds to `changes`. */
const float *nt_output_guard_apply(nt_output_guard *guard, const float *values,
                                   nt_output_changes *changes);

#endif
