/* Actions: ports that other nodes take for what the plant was sent. That holds only while the
 * outputs' guards leave them as they are. */
#ifndef NT_GRAPHS_PLAN_ACTIONS_H
#define NT_GRAPHS_PLAN_ACTIONS_H

#include "graphs/plan/plan.h"
#include "kernels/mppi/action_limits.h"

/* A channel of an output that is a plain copy of one of the action's. */
typedef struct nt_action_copy nt_action_copy;
struct nt_action_copy {
    nt_action_copy *next;
    size_t output; /* among the model's */
    uint32_t output_channel;
    uint32_t channel;
};

/* A channel of an output that may take the action to the plant, as it is or through other nodes. */
typedef struct nt_action_drive nt_action_drive;
struct nt_action_drive {
    nt_action_drive *next;
    size_t output; /* among the model's */
    uint32_t output_channel;
    bool reads_labels;       /* so it is NaN at a tick with no label, whatever the action */
    bool has_learned_spread; /* the output's guard reads a spread that depends on learning */
};

struct nt_action {
    nt_action *next;
    const nt_signal *port;
    nt_action_copy *copies;
    bool has_rate;           /* the output of some copy has a `max_rate` */
    size_t limits_offset;    /* among a frame's inputs; see action_limits.h */
    nt_action_drive *drives; /* from lay_out on; NULL if nothing learns from the port */
};

/* Once every node is described: declares that the node's main port is an action, of one stream.
 * NULL when out of memory. */
const nt_action *nt_node_action(const nt_node *node);

/* Sets each action's `drives` and the plan's `awaits_guards`, once the signals have their reach.
 * False when out of memory. */
bool nt_plan_follow_actions(nt_plan *plan);

/* Refuses a `max_spread` that would stop the learning which its own spread needs in order to fall.
 * `model` differs from the plan's in live keys at most. */
bool nt_plan_check_action_spreads(const nt_plan *plan, const nt_model *model, nt_failure *failure);

/* Whether the plan serves for `model`, which differs from its own in live keys at most. It does not
 * if an action has gained or lost a rate. */
bool nt_plan_has_rates_of(const nt_plan *plan, const nt_model *model);

#endif
