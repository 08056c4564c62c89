/* A node: one use of an op, in one pass. */
#ifndef NT_GRAPHS_PLAN_NODE_H
#define NT_GRAPHS_PLAN_NODE_H

#include "graphs/model/connectome.h"
#include "graphs/model/model.h"
#include "graphs/plan/beats.h"
#include "graphs/plan/pass.h"

typedef struct nt_plan nt_plan;

/* That a node reads a signal. */
typedef struct nt_edge nt_edge;
struct nt_edge {
    nt_edge *next;
    nt_edge *last; /* of the list; only its first edge keeps this */
    nt_signal *signal;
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

/* Rough times for one row on one CPU core. */
typedef struct nt_node_cost {
    double tick_ns;
    double settle_ns;  /* the part of that which act leaves to settle */
    double gpu_act_ns; /* where a GPU cannot share out the work of one row */
} nt_node_cost;

/* One channel of a node's source. */
typedef struct nt_source_channel {
    const nt_signal *signal;
    uint32_t channel;
    uint32_t lag;
} nt_source_channel;

/* What an op says of one of its nodes, for those who show it or follow signals through it. */
typedef struct nt_node_traits {
    const char *summary; /* the line that `neurotick check` shows */
    bool adapts;         /* it learns by a rule of its own, in settle */
    bool builds_tables;  /* it is asked for NT_PHASE_BUILD, in which there is no frame */
    const nt_connectome *connectome;
    /* How its ports draw on its sources, where that is not on all channels and at once. */
    const nt_value *lags;           /* a list of delays, in runs of the node */
    uint32_t fading_ticks;          /* for how long its state remembers; lay_out may set it too */
    const nt_value *first_channel;  /* of those that its port copies */
    const nt_source_channel *picks; /* what each channel of its port copies, in any order */
    bool picks_by_name;             /* so the order of its sources' channels does not show in it */
    bool has_positions; /* it mixes channels position by position, so their order still shows */
    const nt_signal *repeats; /* what its port had as its value at the tick before */
    bool has_one_state;       /* and that is kept by the signal's own node, for all passes */
} nt_node_traits;

struct nt_node {
    nt_node *next; /* in running order, through all passes */
    nt_node *previous;
    uint32_t position; /* in that order */
    nt_plan *plan;
    nt_pass *pass;
    nt_node *live; /* itself, or what it is a copy of */
    const char *name;
    nt_place place;
    const nt_beat *beat; /* at which it runs; NULL for every tick */
    const nt_op *op;
    const void *config;
    void *data; /* the op's own, zeroed */
    nt_arena arena;
    enum {
        NT_NODE_NEW,
        NT_NODE_DESCRIBING,
        NT_NODE_DESCRIBED
    } stage;

    /* Set by the op, through declare.h. */
    nt_signal *main_port; /* the first of its ports, which its bare name means */
    nt_edge *edges;
    struct {
        nt_tensor *first, *last;
    } tensors;
    nt_partials *partials;
    nt_node_cost cost;
    nt_node_traits traits;
};

static inline uint32_t nt_node_rows(const nt_node *node) {
    return node->pass->steps * node->pass->streams;
}

/* From lay_out on: whether gradients pass through the node, or end in it. */
static inline bool nt_node_goes_backward(const nt_node *node) {
    const nt_signal *port = node->main_port;
    while (port && !port->has_gradient)
        port = port->next_port;
    return port;
}

#endif
