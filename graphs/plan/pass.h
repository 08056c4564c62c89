/* A pass runs nodes over some rows. The live pass is the model itself, in act. Any other belongs to
 * a learner, and is made of copies of the model's nodes, which share the live ones' parameters. */
#ifndef NT_GRAPHS_PLAN_PASS_H
#define NT_GRAPHS_PLAN_PASS_H

#include "graphs/plan/signal.h"
#include "kernels/support/failure.h"

typedef struct nt_pass nt_pass;

/* What stands, in a pass, for something of the live one. */
typedef struct nt_pass_calls {
    /* It is asked once for each signal. NULL with a failure. */
    nt_signal *(*signal)(nt_pass *pass, nt_signal *live, nt_failure *failure);
    /* Optional; without it, a copy keeps a past of its own. Has `past->ring.values` filled before
     * the pass runs. False when out of memory. */
    bool (*past)(nt_node *copy, nt_past *past);
    /* Optional; without it, a copy reads the tensor itself. Gives one that stays the same while the
     * pass runs, or NULL when out of memory. */
    const nt_tensor *(*steady)(nt_node *copy, const nt_tensor *tensor);
} nt_pass_calls;

/* Its signals are [steps, streams, size]. */
struct nt_pass {
    nt_pass *next;
    nt_node *owner; /* NULL for the live pass, which has no `calls` either */
    const nt_pass_calls *calls;
    uint32_t steps;
    uint32_t streams;
    /* Its owner runs it, over ticks other than the present. Otherwise it acts in each settle, and
     * its copies settle as the live nodes do. */
    bool replays;
    bool adapts; /* a copy in it applies its op's own rule, in place of the live node */
    const char *state_prefix; /* of the names of its copies' state tensors */
    nt_clock *clock;          /* once the plan is placed; NULL for the frame's */
    nt_node **copies;         /* for each of the model's nodes, or NULL */
    nt_signal **signals;      /* what stands for each live one, once that was asked */
};

#endif
