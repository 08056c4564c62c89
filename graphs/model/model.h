/* A checked model: what the runtime read from its file, and a plan is made from. */
#ifndef NT_GRAPHS_MODEL_MODEL_H
#define NT_GRAPHS_MODEL_MODEL_H

#include <string.h>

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

typedef enum nt_imported_use {
    NT_IMPORTED_CONSTANT, /* it follows from the file, so checkpoints leave it out */
    NT_IMPORTED_FROZEN,
    NT_IMPORTED_TRAINABLE,
} nt_imported_use;

/* The first values of one of an imported node's tensors. */
typedef struct nt_imported_tensor {
    const char *name; /* as its op declares it */
    const float *values;
    size_t count;
    nt_imported_use use;
    const char *same_as; /* an earlier node's frozen tensor that can stand for it, or NULL */
} nt_imported_tensor;

/* What a node has from the file that it was imported from. */
typedef struct nt_import {
    uint64_t digest; /* of the file; it goes into each tensor's fingerprint */
    const nt_imported_tensor *tensors;
    size_t tensor_count;
    const char *note; /* ends the node's summary */
} nt_import;

typedef struct nt_model_node {
    const char *name;
    nt_place place;
    const nt_op *op;
    const void *config;      /* a record of the op's key table */
    const nt_import *import; /* for an onnx node and its parts; else NULL */
    const nt_value *names;   /* of its main port's channels; NULL unless they are given */
    const nt_value *every;   /* NULL unless it runs at only one in so many ticks */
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
    const nt_value *max_spread;
    const nt_value *spread; /* a source, which may not be given */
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

/* The node of a source such as `node` or `node.port`, or NULL. */
static inline const nt_model_node *nt_model_find_node(const nt_model *model, const char *source) {
    const size_t length = strcspn(source, ".");
    for (const nt_model_node *node = model->nodes; node < model->nodes + model->node_count;
         ++node) {
        if (strncmp(node->name, source, length) == 0 && !node->name[length])
            return node;
    }
    return NULL;
}

#endif
