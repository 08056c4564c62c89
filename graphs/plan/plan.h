/* A plan: a model's nodes in running order, with their signals, tensors and frame layout.
 *
 * It is made in two stages. nt_plan_describe gives shapes and an estimate of the work, from which
 * the runtime picks a target; nt_plan_lay_out then builds what that target needs. */
#ifndef NT_GRAPHS_PLAN_PLAN_H
#define NT_GRAPHS_PLAN_PLAN_H

#include "graphs/model/connectome.h"
#include "graphs/model/model.h"
#include "graphs/model/name_map.h"
#include "kernels/support/arena.h"
#include "kernels/support/clock.h"
#include "kernels/support/kernel.h"
#include "kernels/support/memory.h"
#include "kernels/support/spike_steps.h"

typedef struct nt_plan nt_plan;
typedef struct nt_node nt_node;
typedef struct nt_reach nt_reach;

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

/* A pass runs nodes over some rows. The two that serve learning are made of copies of the model's
 * nodes, which share their parameters. */
typedef enum nt_pass_kind {
    NT_PASS_LIVE,   /* the model itself, in act */
    NT_PASS_SHADOW, /* in settle, the nodes that `learn.inputs` feeds differently */
    NT_PASS_WINDOW, /* in an update, the nodes behind `learn.output`, over recorded ticks */
    NT_PASSES,
} nt_pass_kind;

/* Its signals are [steps, streams, size]. */
typedef struct nt_pass {
    nt_pass_kind kind;
    uint32_t steps;
    uint32_t streams;
} nt_pass;

/* A value that flows each tick: a model input, or a port of a node. */
typedef struct nt_signal nt_signal;
struct nt_signal {
    nt_signal *next;
    const char *name; /* `input` or `node.port` */
    nt_node *node;    /* NULL for an input */
    nt_element element;
    uint32_t size;    /* of one row */
    uint32_t indices; /* if not 0, its values are indices below this, or NT_NO_INDEX */
    uint32_t steps;   /* if not 0, its spikes each have a step, below this; see spike_steps.h */
    size_t bytes;
    uint64_t fingerprint; /* a fingerprint of what its channels are */
    void *storage;        /* a port's memory, unless it lives in the frame alone */
    bool consumed;        /* a node reads it */
    bool published;       /* it has a place among the frame's outputs */
    bool echoed;          /* its op writes it there too, which saves a copy; see nt_emit_echo */
    bool bounded;         /* the learner bounds it, and publishes it too */
    bool recurrent;       /* it feeds its own next value, so its past must stay finite */
    struct {
        const struct nt_tensor *gain, *offset;
    } inverse;       /* if its op has one: what takes it back to the units of the op's source */
    nt_reach *reach; /* NULL if nothing learns from it; see reach.h */
    /* If its op's scale can move: the total of those moves so far, in parts. See moments.h. */
    const struct nt_tensor *drift;
    size_t input_offset;
    size_t output_offset;
    nt_signal *live;             /* what it stands for in the live pass */
    nt_signal *twins[NT_PASSES]; /* of a live signal, as they are made */
};

/* The 32-bit words of one row. */
static inline uint32_t nt_signal_words(const nt_signal *signal) {
    return signal->element == NT_ELEMENT_BIT ? (uint32_t)nt_divide_up(signal->size, 32)
                                             : signal->size;
}

#define NT_MAX_RANK 4

/* Values that are uniform within `bound` of `centre`. */
typedef struct nt_random_init {
    double centre;
    double bound;
    uint64_t seed;
} nt_random_init;

/* That a weight matrix is the W of W x + bias. */
typedef struct nt_affine {
    const nt_signal *x;
    const struct nt_tensor *bias; /* or NULL */
    bool is_port;                 /* that sum is its node's port */
} nt_affine;

/* Named memory, with one layout on every target. Scratch is not named: it is just arena blocks. */
typedef struct nt_tensor nt_tensor;
struct nt_tensor {
    nt_tensor *next;
    nt_tensor *next_of_node;
    const char *name; /* `node.tensor` */
    nt_node *node;
    nt_element element;
    nt_tensor_role role;
    unsigned rank;
    size_t shape[NT_MAX_RANK];
    size_t count;
    size_t bytes;
    uint64_t fingerprint;       /* a fingerprint: values carry over only where it is equal */
    const void *binding;        /* the address of the pointer to it */
    const void *after_act;      /* the same, for its value between act and settle */
    void *data;                 /* that pointer, unless the op keeps it */
    void *initial_values;       /* its first values, until the plan is placed */
    nt_random_init random_init; /* of those, if they are yet to be drawn */
    bool trainable;             /* by gradients */
    bool logarithmic;           /* and then in log space */
    bool by_rows;               /* and then only in the rows that an update has used */
    float quantum_scale;        /* if not 0, its op reads it in steps of 1 over this */
    const nt_tensor *folds_in;  /* and first adds these rows to its own, over and over */
    const nt_tensor *gradient;  /* if it is trained */
    const nt_tensor *used_rows; /* if by rows: how many have a gradient, and then which */
    const nt_tensor *parameter; /* if the learner keeps it for one */
    const nt_affine *affine;    /* if the learner may train it in other units */
    bool given;                 /* its first values came from the model's `weights` */
    bool follows_weights; /* it is what a learner knows of its signals, and comes with `weights` */
    bool of_ticks;        /* it is the learner's, yet any tick may change it */
    bool of_job;          /* it is written beside the ticks */
    bool is_ring;         /* it is a past: tick t is in row t mod shape[0] */
    bool optional;        /* its first values will do, where a file has none */
    const nt_tensor *kept_from; /* until a reload has swapped: see carry.h */
};

/* The last ticks of a signal, which settle keeps up. */
typedef struct nt_past nt_past;
struct nt_past {
    nt_past *next;
    const nt_signal *signal;
    nt_ring ring;
};

/* A loss that settle leaves among a frame's outputs, as an nt_loss_sum for each stream. */
typedef struct nt_loss_slot nt_loss_slot;
struct nt_loss_slot {
    nt_loss_slot *next;
    const char *name;
    size_t offset;
};

/* What a node's kernels do to samples, and the host counts. */
typedef enum nt_tally_kind {
    NT_TALLY_CLIPPED,
    NT_TALLY_OUTLIERS,
    NT_TALLY_BAD_CLASSES,
    NT_TALLY_BAD_VARIANTS,
    NT_TALLY_NOT_FINITE, /* this kind and the later ones also count as clipped values */
    NT_TALLY_CAPPED_STIMULI,
    NT_TALLY_BAD_RATES,
    NT_TALLY_BAD_TRAINS,
    NT_TALLY_KINDS,
} nt_tally_kind;

/* A count that settle leaves among a frame's outputs, as `words` parts that are yet to be added. */
typedef struct nt_tally nt_tally;
struct nt_tally {
    nt_tally *next;
    const nt_node *node;
    nt_tally_kind kind;
    uint32_t words;
    size_t offset;
};

/* That a node reads a signal. */
typedef struct nt_edge nt_edge;
struct nt_edge {
    nt_edge *next;
    const nt_signal *signal;
    bool differentiable;
    bool adds; /* going backward, another reader of the signal comes first */
};

/* A parameter's gradient, as `parts` sums that are yet to be added up. */
typedef struct nt_partials nt_partials;
struct nt_partials {
    nt_partials *next;
    const nt_tensor *tensor;
    uint32_t parts;
    float *values; /* NULL where the gradient itself is written */
};

typedef enum nt_export_kind {
    NT_EXPORT_OUTPUT,
    NT_EXPORT_SPIKES,
    NT_EXPORT_TAP,
} nt_export_kind;

/* Something that the host can read from each frame. */
typedef struct nt_export nt_export;
struct nt_export {
    nt_export *next;
    const char *name;
    nt_export_kind kind;
    nt_element element;
    size_t count;
    size_t offset;
    const char *const *columns;
    const nt_signal *signal; /* one of these two */
    const nt_tensor *tensor;
};

struct nt_node {
    nt_node *next; /* in running order, through all passes */
    nt_node *previous;
    nt_plan *plan;
    const nt_pass *pass;
    nt_node *live; /* itself, or what it is a copy of */
    nt_node *copies[NT_PASSES];
    const char *name;
    nt_place place;
    const nt_op *op;
    const void *config;
    void *data; /* the op's own, zeroed */
    nt_arena arena;
    enum {
        NT_NODE_NEW,
        NT_NODE_DESCRIBING,
        NT_NODE_DESCRIBED
    } stage;

    /* Set by the op's describe. */
    nt_signal *main_port; /* what the node's bare name means: its first port */
    const char *summary;
    double work_ns;   /* roughly, for one row on one CPU core */
    double settle_ns; /* the part of that which act leaves to settle */
    const nt_connectome *connectome;
    nt_edge *edges;
    nt_tensor *tensors; /* those that it declared */
    nt_tensor *last_tensor;
    bool adapts; /* it learns by a rule of its own, in settle */
    /* How its ports draw on its sources, where that is not on all channels and at once. */
    const nt_value *lags;          /* a list of delays, in ticks */
    uint32_t fading_ticks;         /* for how long its state remembers; lay_out may set it too */
    const nt_value *first_channel; /* of those that its port copies */

    /* Set by the learner, before lay_out. */
    bool shadowed;   /* it depends on an input that `learn.inputs` replaces */
    bool backward;   /* gradients pass through it, or end in it */
    bool trains;     /* some of its own parameters get one */
    bool learned;    /* its values depend on a parameter that does */
    float *gradient; /* of its main port */
    nt_partials *partials;

    /* Scratch for carry.c. */
    bool replaced;
    bool teaches;
    bool follows_order;
};

struct nt_plan {
    const nt_model *model;
    size_t max_bytes;
    nt_target target;
    nt_pool pool;
    nt_pass passes[NT_PASSES];
    nt_node *nodes; /* as the model lists them */
    size_t node_count;
    nt_node *first; /* each after its sources */
    nt_node *last;
    nt_node *learner;   /* or NULL */
    nt_signal *signals; /* those of the live pass; the model's inputs come first */
    nt_tensor *tensors;
    nt_export *exports;
    nt_past *pasts;
    nt_loss_slot *loss_slots;
    nt_tally *tallies;
    struct {
        nt_signal *signal;
        nt_tensor *tensor;
        nt_export *export;
        nt_past *past;
        nt_loss_slot *loss_slot;
        nt_tally *tally;
    } last_of; /* each of those lists */
    struct {
        nt_name_map nodes, signals, tensors;
    } by_name;
    size_t tally_count;
    const char *warnings;  /* whole lines, or NULL */
    uint32_t update_every; /* in ticks; 0 if nothing learns by gradients */
    uint32_t update_delay;
    bool learns; /* these three from lay-out on, over every kind of learner */
    uint32_t longest_horizon;
    uint32_t shortest_horizon;   /* of those above 0, if any is */
    size_t update_status_offset; /* with updates: of a word of NT_UPDATE_* bits among a frame's
                                    outputs */
    size_t input_bytes;          /* of a frame, which starts with an nt_clock */
    size_t output_bytes;
    nt_arena arena;
    char *staged_inputs; /* a GPU's copy of a frame's inputs */
};

/* `plan` starts zeroed, and needs nt_plan_release whatever these return. */
bool nt_plan_describe(nt_plan *plan, const nt_model *model, size_t max_bytes, nt_failure *failure);
bool nt_plan_lay_out(nt_plan *plan, const nt_target *target, nt_failure *failure);
void nt_plan_release(nt_plan *plan);

/* What the live keys of `model` make of a placed plan, whose own model differs in nothing else.
 * Each block that this adds to `blocks` is bound to the memory that it should replace. */
bool nt_plan_derive(const nt_plan *plan, const nt_model *model, nt_arena *blocks,
                    nt_failure *failure);

/* Lets a signal or tensor ride in the frame. `place` is NULL when the host asks. */
const nt_export *nt_plan_tap(nt_plan *plan, const char *name, const nt_place *place,
                             nt_failure *failure);

/* Gives the model's outputs, every spike port and the model's taps their places in the frame. */
bool nt_plan_export(nt_plan *plan, nt_failure *failure);

/* Takes room among a frame's outputs, and returns its offset. */
size_t nt_plan_frame_space(nt_plan *plan, size_t bytes);

/* Has the node's op describe it, and puts it last in the running order. */
bool nt_plan_describe_node(nt_node *node, nt_failure *failure);

/* Finds the live f32 signal that `source` names, describing its node first if need be. */
nt_signal *nt_plan_source(nt_plan *plan, const nt_value *source, nt_failure *failure);

/* The same for a list of indices, or spikes. */
nt_signal *nt_plan_list_source(nt_plan *plan, const nt_value *source, nt_failure *failure);

/* Lists a signal of the live pass. False when out of memory. */
bool nt_plan_add_signal(nt_plan *plan, nt_signal *signal);

/* These return NULL if there is none. */
nt_signal *nt_plan_find_signal(const nt_plan *plan, const char *name);
nt_tensor *nt_plan_find_tensor(const nt_plan *plan, const char *name);

size_t nt_element_bytes(nt_element element, size_t count);

/* Once the plan is placed; NULL for a NULL tensor. */
static inline void *nt_tensor_data(const nt_tensor *tensor) {
    return tensor ? nt_bound_address(tensor->binding) : NULL;
}

/* Appends `item` to a list linked by `link`, whose last item is kept in `last`. */
#define NT_APPEND_LAST(head, last, link, item)                                                     \
    do {                                                                                           \
        *((last) ? &(last)->link : &(head)) = (item);                                              \
        (last) = (item);                                                                           \
    } while (0)

/* Appends `item` to a short list linked by `next`. */
#define NT_APPEND(type, head, item)                                                                \
    do {                                                                                           \
        type **tail = &(head); /* NOLINT(bugprone-macro-parentheses) */                            \
        while (*tail)                                                                              \
            tail = &(*tail)->next;                                                                 \
        *tail = (item);                                                                            \
    } while (0)

#endif
