/* What a learner is: a node that changes the parameters of others. A model names one by a top-level
 * key, such as `learn`. A new learner is its own files under graphs/learning, and a line in
 * graphs/registry/registry.c. An op with a rule for its own parameters, like `rls`, is no learner.
 *
 * A learner's nt_op has its keys, and points to its calls. Its `describe` runs after that of every
 * other node. It may open passes, claim parameters, declare tensors, and ask for updates.
 *
 * The host starts no update while learning is off, but the stages of settle always run. So their
 * kernels must change nothing unless nt_clock_teaches. */
#ifndef NT_GRAPHS_PLAN_LEARNER_H
#define NT_GRAPHS_PLAN_LEARNER_H

#include "graphs/plan/op.h"

typedef struct nt_tensor_matches nt_tensor_matches;

/* Where in a tick a learner is asked for steps, in running order. */
typedef enum nt_learner_stage {
    NT_STAGE_BOUND,         /* in act, after the node of a signal that the learner bounds */
    NT_STAGE_BEFORE_SETTLE, /* in each settle, while the ops' state is as act saw it */
    NT_STAGE_AFTER_SETTLE,  /* in each settle, once the ops have settled */
    /* Only for a learner that has asked for updates. */
    NT_STAGE_START, /* takes from the ticks all that the job needs */
    NT_STAGE_JOB,   /* may run beside the ticks, so it writes nothing that they read */
    NT_STAGE_APPLY, /* changes the parameters */
} nt_learner_stage;

/* What the host did between two ticks. */
typedef enum nt_learner_event {
    NT_PARAMETER_WRITTEN, /* one that the learner has claimed */
    NT_UPDATE_DROPPED,    /* one that had started will never be applied */
} nt_learner_event;

/* Reads and writes whole tensors at a boundary. */
typedef struct nt_tensor_access {
    bool (*read)(void *user, const nt_tensor *tensor, void *to);
    bool (*write)(void *user, const nt_tensor *tensor, const void *from);
    void *user;
    uint64_t tick; /* the next */
} nt_tensor_access;

/* All but `emit` may be NULL. */
struct nt_learner_calls {
    void (*emit)(const nt_node *node, nt_emitter *emitter, nt_learner_stage stage);
    /* For an edit, once tensors are matched one by one: unmatches those that hold only together.
     * `earlier` is the same learner in the plan before, or NULL. Returns for how many ticks what
     * starts empty would spoil its learning. */
    uint32_t (*keep)(const nt_node *node, const nt_node *earlier, nt_tensor_matches *matches);
    /* False if `access` failed. */
    bool (*notice)(const nt_node *node, nt_learner_event event, const nt_tensor_access *access);
    /* What it adds to a tick on one CPU core, beside the nodes of its passes. */
    double (*cost_ns)(const nt_node *node);
};

/* A learner of a plan. Its describe says what it learns from, if that is labels. */
typedef struct nt_learner {
    nt_node *node;
    const nt_signal *output; /* these two are NULL without labels */
    const nt_signal *labels;
    /* Its times count the runs of its node. */
    uint32_t horizon; /* from an output to its label */
    uint32_t every;   /* from one update to the next, or 0 for none */
    uint32_t delay;
    const nt_beat *beat; /* of its updates, unless they go with those of the plan's `updater` */
} nt_learner;

static inline bool nt_node_is_learner(const nt_node *node) {
    return node->op->learner;
}

#endif
