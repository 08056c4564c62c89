/* What an op is. A new op is one file in graphs/ops, its kernels, and a line in
 * graphs/registry/registry.c. Its functions call those of declare.h and steps.h. */
#ifndef NT_GRAPHS_PLAN_OP_H
#define NT_GRAPHS_PLAN_OP_H

#include "graphs/plan/node.h"
#include "kernels/support/memory.h"

typedef struct nt_emitter nt_emitter;
typedef struct nt_rollout nt_rollout;
typedef struct nt_learner_calls nt_learner_calls;

/* What an op can do. */
enum {
    NT_OP_BATCHES = 1 << 0,      /* it runs any number of streams */
    NT_OP_HAS_BACKWARD = 1 << 1, /* gradients pass from its ports to its sources */
    /* A pass may copy it: it works on any number of steps, and keeps its past through nt_node_past.
     * A window records the ports of any other. */
    NT_OP_COPYABLE = 1 << 2,
    NT_OP_RESETS_BY_CLOCK =
        1 << 3, /* a stream starts anew when its age is 0, so nt_reset_stream works */
    /* Each channel of its port draws on all of its source's, so their order does not show in it,
     * unless the node `has_positions`. */
    NT_OP_MIXES_CHANNELS = 1 << 4,
    /* Each channel of its port is one of its sources' channels, at most scaled and shifted. They
     * come side by side, from the node's `first_channel` on, and once for each of its `lags`; or as
     * its `picks` say. */
    NT_OP_RELAYS = 1 << 5,
    /* Its channels are neurons of its own. Neither they nor its synapses take their fingerprint, or
     * their order, from its sources. */
    NT_OP_OWN_CHANNELS = 1 << 6,
    /* On a CPU its act changes its state. Any other op's act may run twice, to warm the caches. */
    NT_OP_ACTS_IN_PLACE = 1 << 7,
    /* It is not COPYABLE, but a pass that acts at each tick may copy it, with state of its own. */
    NT_OP_RUNS_TWICE = 1 << 8,
    /* Its `close_loop` looks at the whole model, so it comes after the others, and after the
     * learners are described. It may move nodes. */
    NT_OP_CLOSES_LAST = 1 << 9,
};

/* What a layer of a neural network can do. */
#define NT_OP_LAYER (NT_OP_BATCHES | NT_OP_HAS_BACKWARD | NT_OP_COPYABLE | NT_OP_RESETS_BY_CLOCK)

/* How one channel of a node's answers has fared, for one stream. */
typedef struct nt_account {
    uint64_t labels;
    double error; /* these two are mean squares */
    double trivial_error;
    double coverage;
    float *shares; /* for each channel of its first source, how much that matters; or NULL */
} nt_account;

/* Copies bytes from a placed plan's memory, which may be a GPU's. */
typedef struct nt_memory_reader {
    bool (*read)(void *context, void *to, const void *from, size_t bytes, nt_failure *failure);
    void *context;
} nt_memory_reader;

struct nt_op {
    const char *name;
    const char *help;
    nt_key_table keys;
    size_t data_size;
    unsigned can;                    /* NT_OP_* */
    const nt_learner_calls *learner; /* if it is one; see learner.h */

    /* Optional, for an op with a connectome, before that is loaded: gives `sizes` a named item for
     * each group of neurons that its own keys make, with its size in `integer`. */
    bool (*populate)(const void *config, nt_pool *pool, nt_value *sizes, nt_failure *failure);
    /* Finds the node's sources, and declares its ports and tensors with their first values. If
     * memory runs out it may return true early: the plan sees the exhausted arena. */
    bool (*describe)(nt_node *node, nt_failure *failure);
    /* Optional, once every node is described: finds the sources that may depend on the node, since
     * its act does not read them. */
    bool (*close_loop)(nt_node *node, nt_failure *failure);
    /* For an op with live keys. Checks those of `config`, and adds to `arena` the blocks that
     * follow from them. It runs after describe, and again, beside the ticks, when one changes. */
    bool (*derive)(const nt_node *node, const void *config, nt_arena *arena, nt_failure *failure);
    /* Optional. Adds what depends on the target, or on how the node learns. False, or an exhausted
     * arena, when out of memory. */
    bool (*lay_out)(nt_node *node);
    /* Appends the steps of one phase. Act leaves the state as it was, but for
     * NT_OP_ACTS_IN_PLACE. */
    void (*emit)(const nt_node *node, nt_emitter *emitter);
    /* Optional, for a planner's rollouts: sets its ports, with the calls of rollout/rollout.h. */
    void (*lower)(const nt_node *node, nt_rollout *rollout);
    /* Optional. Gives the account of one value of the main port, counted over all streams. */
    bool (*explain)(const nt_node *node, size_t value, nt_memory_reader reader, nt_account *account,
                    nt_failure *failure);
};

#endif
