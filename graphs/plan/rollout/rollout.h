/* Lowers nodes into the program of kernels/mppi/program.h. An op's `lower` calls the first group of
 * these functions, and a planner the second. A failure sticks, and the calls after it do nothing.
 */
#ifndef NT_GRAPHS_PLAN_ROLLOUT_ROLLOUT_H
#define NT_GRAPHS_PLAN_ROLLOUT_ROLLOUT_H

#include "graphs/plan/actions.h"
#include "graphs/plan/declare.h"
#include "kernels/mppi/program.h"

/* Neighbouring slots. Where two go together, one may have a single slot, which is broadcast. */
typedef struct nt_slots {
    uint32_t first;
    uint32_t size;
    bool varies; /* from one step or rollout to the next */
} nt_slots;

static inline nt_slots nt_slots_part(nt_slots whole, uint32_t first, uint32_t size) {
    return (nt_slots){whole.first + first, size, whole.varies};
}

/* A weight matrix. See nt_packing. */
typedef struct nt_rollout_layer {
    const nt_tensor *weight; /* of f32, or of f64 with the bias last in each row */
    const nt_tensor *bias;
    uint32_t first_row;
    uint32_t outputs;
    nt_function activation;
} nt_rollout_layer;

/* ---- For ops ---- */

/* A source's values, or a signal's as the live model has them at this tick. */
nt_slots nt_rollout_source(nt_rollout *r, const nt_signal *signal);
nt_slots nt_rollout_live(nt_rollout *r, const nt_signal *signal);
void nt_rollout_set_port(nt_rollout *r, const nt_signal *port, nt_slots values);

nt_slots nt_rollout_number(nt_rollout *r, float number);

/* Floats at the pointer whose address is `binding`, as they are when a rollout starts. */
nt_slots nt_rollout_floats(nt_rollout *r, const void *binding, uint32_t size);

static inline nt_slots nt_rollout_tensor(nt_rollout *r, const nt_tensor *tensor) {
    return nt_rollout_floats(r, tensor->binding, (uint32_t)tensor->count);
}

nt_slots nt_rollout_unary(nt_rollout *r, nt_function function, nt_slots x);
nt_slots nt_rollout_binary(nt_rollout *r, nt_binary_function function, nt_slots x, nt_slots y);

/* `x` where it is above 0, and else 0. */
nt_slots nt_rollout_positive(nt_rollout *r, nt_slots x);

/* `x`, moved by `share` of the way to `y`. */
nt_slots nt_rollout_blend(nt_rollout *r, nt_slots x, nt_slots y, nt_slots share);

/* A function over each of so many equal parts of `x`. */
nt_slots nt_rollout_fold(nt_rollout *r, nt_binary_function function, nt_slots x, uint32_t parts);

/* `before`, which may be empty, and then `more`. */
nt_slots nt_rollout_join(nt_rollout *r, nt_slots before, nt_slots more);

nt_slots nt_rollout_product(nt_rollout *r, nt_rollout_layer layer, nt_slots x);

/* `x`, within the bounds that a tensor of nt_label_range gives. */
nt_slots nt_rollout_bound(nt_rollout *r, const nt_tensor *ranges, nt_slots x);

/* A cell's state. It starts from its past of one tick, and is then `port` of the step before. */
nt_slots nt_rollout_state(nt_rollout *r, const nt_past *past, const nt_signal *port);

/* The `lower` of a node that has the trait `repeats`. */
void nt_rollout_repeat(const nt_node *node, nt_rollout *r);

/* Says what of the node that is being lowered cannot be. */
void nt_rollout_refuse(nt_rollout *r, const char *what);

/* ---- For a planner ---- */

typedef struct nt_rollout_request {
    nt_node *planner;
    const nt_action *action; /* its main port */
    const nt_signal *state;
    const nt_signal *next;
    const nt_value *costs; /* these two are lists of sources */
    const nt_value *final_costs;
} nt_rollout_request;

typedef struct nt_rollout_summary {
    uint32_t action_slot; /* of the action as it is drawn, before any rate */
    uint32_t next_slot;
    double operations; /* of one step */
} nt_rollout_summary;

/* Once every node is described. It makes the planner a reader of the signals that stay the same
 * through a rollout, and has their nodes run before it. NULL with a failure. */
nt_rollout *nt_rollout_lower(const nt_rollout_request *request, nt_rollout_summary *summary,
                             nt_failure *failure);

/* From lay_out on: whether a node of it learns, and had no weights to start from. */
bool nt_rollout_starts_untrained(const nt_rollout *r);

/* Adds the instructions and the room for packed weights to the planner's arena. With `halves`,
 * layers go to tensor cores; it returns whether any did. */
bool nt_rollout_lay_out(nt_rollout *r, bool halves, nt_rollout_program *program);

/* Gives a step's own copy of the program the tables that hold addresses. */
void nt_rollout_emit_loads(const nt_rollout *r, nt_emitter *emitter, nt_rollout_program *program);
void nt_rollout_emit_packings(const nt_rollout *r, nt_emitter *emitter,
                              nt_rollout_program *program);

#endif
