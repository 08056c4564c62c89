/* A signal: a value that flows each tick. It is an input of the model, or a port of a node. */
#ifndef NT_GRAPHS_PLAN_SIGNAL_H
#define NT_GRAPHS_PLAN_SIGNAL_H

#include "graphs/plan/tensor.h"
#include "kernels/support/clock.h"

typedef struct nt_reach nt_reach;

/* The spikes that an armed act knows only once its inputs have come. It writes the port before
 * that, with none of these, and then a bit for each elsewhere in the frame. The host joins the two.
 */
typedef struct nt_late_spikes {
    const uint32_t *neurons; /* of each bit */
    uint32_t words;          /* even, and not 0: the host sees by them that the inputs came */
    size_t output_offset;
} nt_late_spikes;

struct nt_signal {
    nt_signal *next;      /* in the live pass */
    nt_signal *next_port; /* of its node */
    uint32_t index;       /* in the live pass */
    const char *name;     /* `input` or `node.port` */
    nt_node *node;        /* NULL for an input */
    nt_signal *live;      /* what it stands for in the live pass */
    nt_element element;
    uint32_t size;    /* of one row */
    uint32_t indices; /* if not 0, its values are indices below this, or NT_NO_INDEX */
    uint32_t steps;   /* if not 0, its spikes each have a step, below this; see spike_steps.h */
    size_t bytes;
    uint64_t fingerprint;     /* of what its channels are */
    const char *const *names; /* of its channels, or NULL */

    void *storage;    /* a port's memory, unless it lives in the frame alone */
    uint32_t *staged; /* if it is shipped: its bits and steps, in place of that and the frame's */
    const nt_late_spikes *late; /* or NULL; its op sets it in lay_out, for a GPU */
    size_t input_offset;
    size_t output_offset;
    bool consumed;  /* a kernel reads it, so it cannot live in the frame alone */
    bool published; /* it has a place among the frame's outputs */
    bool echoed;    /* its op writes it there too, which saves a copy; see nt_emit_echo */
    bool recurrent; /* it feeds its own next value, so its past must stay finite */
    struct {
        const nt_tensor *gain, *offset;
    } inverse; /* if its op has one: what takes it back to the units of the op's source */
    /* If its channels are those of another signal at each of the next steps: that one. */
    const nt_signal *path_of;
    /* If its op's scale can move: the total of those moves so far, in parts. See moments.h. */
    const nt_tensor *drift;

    /* Set by learners, before lay_out. */
    bool has_gradient;
    float *gradient;           /* once the plan is placed, if it has one */
    bool learned;              /* its values depend on a parameter that a learner trains */
    const nt_node *bounded_by; /* the learner that bounds it, and publishes it too; or NULL */
    const nt_tensor *bounds;   /* that learner's, of nt_label_range */

    nt_reach *reach; /* from lay_out on; NULL if nothing learns from it */
};

/* The 32-bit words of one row. */
static inline uint32_t nt_signal_words(const nt_signal *signal) {
    return signal->element == NT_ELEMENT_BIT ? (uint32_t)nt_divide_up(signal->size, 32)
                                             : signal->size;
}

/* The last ticks of a signal, which settle keeps up. */
typedef struct nt_past nt_past;
struct nt_past {
    nt_past *next;
    const nt_node *node; /* that keeps it, at each of its runs */
    const nt_signal *signal;
    nt_ring ring;
};

#endif
