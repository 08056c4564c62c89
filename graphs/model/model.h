/* A checked model: what the runtime read from its file, and a plan is made from. */
#ifndef NT_GRAPHS_MODEL_MODEL_H
#define NT_GRAPHS_MODEL_MODEL_H

#include "graphs/model/keys.h"

typedef struct nt_op nt_op;

typedef enum nt_input_hold {
    NT_HOLD_LEVEL,
    NT_HOLD_EVENT,
    NT_HOLD_TARGET,
} nt_input_hold;

/* What stands in an empty place of a list of indices. */
#define NT_NO_INDEX (-1.0F)

/* The limit of a channel that was given none. */
#define NT_WIDEST_READING 1e12F

#define NT_TIMEOUT_AUTO 0
#define NT_TIMEOUT_NEVER UINT32_MAX

typedef struct nt_model_input {
    const char *name;
    uint32_t size;
    nt_input_hold hold;
    uint32_t indices;           /* if not 0, it is a list of up to `size` indices below this */
    const char *const *columns; /* [size], or NULL */
    const float *min;           /* [size]: the range that the guard lets through */
    const float *max;
    uint32_t timeout_ticks; /* with no write for so long, it is stale; or one of NT_TIMEOUT_* */
} nt_model_input;

typedef struct nt_model_node {
    const char *name;
    nt_place place;
    const nt_op *op;
    const void *config; /* a record of the op's key table */
} nt_model_node;

typedef struct nt_model_output {
    const char *name;
    const nt_value *source;
    const char *const *columns; /* or NULL */
    size_t column_count;
    const nt_value *min; /* the guard's keys, each a list that may not be given */
    const nt_value *max;
    const nt_value *max_rate;
    const nt_value *fallback;
    const nt_value *fallback_input; /* a name in place of that list, or NULL */
} nt_model_output;

typedef struct nt_model {
    int64_t period_ns;
    uint32_t seed;
    uint32_t batch;
    nt_place batch_place;
    uint32_t fade_ticks;
    const nt_model_input *inputs;
    size_t input_count;
    const nt_model_node *nodes;
    size_t node_count;
    const nt_model_output *outputs;
    size_t output_count;
    const nt_value *taps;
    size_t tap_count;
    const nt_model_node *learners; /* its sections such as `learn` */
    size_t learner_count;
} nt_model;

#endif
