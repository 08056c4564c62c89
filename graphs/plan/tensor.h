/* A tensor: named memory that lasts from tick to tick, with one layout on every target.
 * Checkpoints, edits and taps work on tensors. Scratch has no name: it is just blocks of an arena.
 */
#ifndef NT_GRAPHS_PLAN_TENSOR_H
#define NT_GRAPHS_PLAN_TENSOR_H

#include "kernels/support/arena.h"

typedef struct nt_node nt_node;
typedef struct nt_signal nt_signal;
typedef struct nt_tensor nt_tensor;

/* The values equal those of the public nt_type. */
typedef enum nt_element {
    NT_ELEMENT_F32,
    NT_ELEMENT_F64,
    NT_ELEMENT_U32,
    NT_ELEMENT_I64,
    NT_ELEMENT_BIT,
    NT_ELEMENT_I16, /* only in files */
} nt_element;

/* The values equal those of the public nt_role. */
typedef enum nt_tensor_role {
    NT_TENSOR_CONSTANT,  /* follows from the model */
    NT_TENSOR_PARAMETER, /* learned */
    NT_TENSOR_STATE,     /* carried from tick to tick */
    NT_TENSOR_LEARNING,  /* what a learner remembers of its own progress */
} nt_tensor_role;

enum {
    NT_TENSOR_TRAINABLE = 1 << 0,   /* by gradients */
    NT_TENSOR_LOGARITHMIC = 1 << 1, /* it is trained in log space */
    NT_TENSOR_BY_ROWS = 1 << 2,     /* it is trained only in the rows that an update has used */
    NT_TENSOR_GIVEN = 1 << 3,       /* its first values came from `weights`, or an import */
    NT_TENSOR_FOLLOWS_WEIGHTS =
        1 << 4,                  /* a learner's knowledge of its signals; `weights` brings it */
    NT_TENSOR_OF_TICKS = 1 << 5, /* it is a learner's, yet any tick may change it */
    NT_TENSOR_OF_JOB = 1 << 6,   /* an update's job writes it, beside the ticks */
    NT_TENSOR_RING = 1 << 7,     /* it is a past: tick t is in row t mod shape[0] */
    NT_TENSOR_OPTIONAL = 1 << 8, /* its first values will do, where a file has none */
    NT_TENSOR_HELD = 1 << 9, /* it is a slow node's port, which lasts from one run to the next */
    NT_TENSOR_COUNTS_TRIALS = 1 << 10, /* a reset that draws new noise adds the batch to it */
    NT_TENSOR_GENERATOR = 1 << 11, /* it is the state of random numbers, which such a reset keeps */
    /* It tells of this engine's own ticks. No snapshot has it, so a load starts it afresh, and a
     * revert treats it as state. */
    NT_TENSOR_UNSAVED = 1 << 12,
};

/* A parameter can have one axis fewer, since an optimizer stacks copies of it. */
#define NT_MAX_RANK 5

/* Values that are uniform within `bound` of `centre`. */
typedef struct nt_random_init {
    double centre;
    double bound;
    uint64_t seed;
} nt_random_init;

/* That a weight matrix is the W of W x + bias. */
typedef struct nt_affine {
    const nt_signal *x;
    const nt_tensor *bias; /* or NULL */
    bool is_port;          /* that sum is its node's port */
} nt_affine;

/* How an op reads a parameter, where a learner or an export must know. */
typedef struct nt_parameter_use {
    const nt_affine *affine;   /* or NULL */
    float quantum_scale;       /* if not 0, it is rounded to steps of 1 over this */
    const nt_tensor *folds_in; /* rows that are first added to its own, over and over; or NULL */
} nt_parameter_use;

/* That a learner trains a parameter. The learner owns the claim, and no other may make one. */
typedef struct nt_claim {
    const nt_node *learner;
    const nt_tensor *gradient;  /* where the parameter's op writes that; or NULL */
    const nt_tensor *used_rows; /* if it is trained by rows: how many have a gradient, and which */
} nt_claim;

struct nt_tensor {
    nt_tensor *next; /* in the plan */
    nt_tensor *next_of_node;
    uint32_t index;   /* in the plan */
    const char *name; /* `node.tensor` */
    nt_node *node;
    nt_element element;
    nt_tensor_role role;
    unsigned flags;
    unsigned rank;
    size_t shape[NT_MAX_RANK];
    size_t count;
    size_t bytes;
    uint64_t fingerprint;       /* an edit or a load keeps its values only where this is equal */
    const void *binding;        /* the address of the pointer to it */
    const void *after_act;      /* the same, for its value between act and settle */
    void *initial_values;       /* until the plan is placed */
    nt_random_init random_init; /* of those, if they are yet to be drawn */
    nt_parameter_use use;
    const nt_claim *claim;      /* or NULL */
    const nt_tensor *parameter; /* if a learner keeps it for one */
};

static inline size_t nt_element_bytes(nt_element element, size_t count) {
    if (element == NT_ELEMENT_BIT)
        return nt_divide_up(count, 32) * sizeof(uint32_t);
    if (element == NT_ELEMENT_I16)
        return count * sizeof(int16_t);
    return count * (element == NT_ELEMENT_F64 || element == NT_ELEMENT_I64 ? 8 : 4);
}

/* Once the plan is placed; NULL for a NULL tensor. */
static inline void *nt_tensor_data(const nt_tensor *tensor) {
    return tensor ? nt_bound_address(tensor->binding) : NULL;
}

/* NULL unless gradients train the tensor, which may itself be NULL. */
static inline const nt_tensor *nt_tensor_gradient(const nt_tensor *tensor) {
    return tensor && tensor->claim ? tensor->claim->gradient : NULL;
}

static inline const nt_tensor *nt_tensor_used_rows(const nt_tensor *tensor) {
    return tensor && tensor->claim ? tensor->claim->used_rows : NULL;
}

#endif
