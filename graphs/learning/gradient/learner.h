/* The `learn` section. It is a node of its own, last in the plan, which trains the others by
 * gradients. This header is what its files share, and what those that run, carry or save a plan
 * need of it. */
#ifndef NT_GRAPHS_LEARNING_GRADIENT_LEARNER_H
#define NT_GRAPHS_LEARNING_GRADIENT_LEARNER_H

#include "graphs/plan/scoring.h"
#include "kernels/optim/decide.h"
#include "kernels/optim/rows.h"
#include "kernels/optim/units.h"
#include "kernels/replay/replay.h"

typedef struct nt_replay_config {
    nt_value length, windows;
} nt_replay_config;

typedef struct nt_learn_config {
    nt_value output, target, gradient, horizon, loss, reduction, huber_delta, inputs, frozen,
        window, burn_in, latest, replay, every, delay, optimizer, learning_rate, momentum, beta1,
        beta2, epsilon, weight_decay, clip, clamp, rollback;
} nt_learn_config;

enum {
    NT_REDUCTION_MEAN,
    NT_REDUCTION_SUM
};

enum {
    NT_OPTIMIZER_ADAMW,
    NT_OPTIMIZER_SGD
};

/* Something of the window pass that is gathered from a recording when an update starts. */
typedef struct nt_window_input nt_window_input;
struct nt_window_input {
    nt_window_input *next;
    nt_gather_kind kind;
    uint32_t steps;
    nt_signal *live;     /* what is recalled */
    const void *binding; /* the address of the pointer to where it goes */
    const nt_past *recording;
    const nt_tensor *survey; /* of a replayed input, or NULL */
    bool surveys;            /* it is the first of those that share that */
};

/* A tensor that is copied when an update starts, since ticks may change it meanwhile. */
typedef struct nt_tensor_copy nt_tensor_copy;
struct nt_tensor_copy {
    nt_tensor_copy *next;
    const nt_tensor *from;
    nt_tensor copy;
};

/* A trained parameter, and what the optimizer keeps for it. */
typedef struct nt_trained nt_trained;
struct nt_trained {
    nt_trained *next;
    const nt_tensor *parameter;
    const nt_tensor *momentum;
    const nt_tensor *variance; /* or NULL */
    const nt_tensor *copies;   /* the watch's two */
    const nt_tensor *stamps;   /* if it is trained by rows; see kernels/optim/rows.h */
    /* For a layer's weights; see kernels/optim/units.h. The tensors may be NULL. */
    const nt_tensor *inputs;
    const nt_tensor *bias_rounding;
    bool gives_labels;
};

/* What safeguards.c keeps, beside the optimizer's arguments. Any of these may be NULL. */
typedef struct nt_safeguards {
    const nt_tensor *status;
    const nt_tensor *labels; /* their surveys */
    nt_label_range *bounds;
    float *unbounded; /* the live output before its bounds, if updates go backward from that */
    const nt_tally *clipped;
    const nt_tally *outliers;
    const nt_tally *bad_classes;
} nt_safeguards;

typedef struct nt_learner {
    /* An update goes backward through the tick that has just run, with no window pass. */
    bool direct;
    const nt_signal *output; /* in the pass that goes backward */
    nt_scoring scoring;      /* of the output that the labels are for */
    uint32_t scored;         /* the last steps of a window, which have a loss */
    float *labels;           /* a window's */

    nt_pick_arguments pick;
    nt_clock *window_clock;
    nt_signal clock; /* so that it can be recorded */
    const nt_past *clocks;
    nt_window_input *window_inputs;
    nt_tensor_copy *tensor_copies;

    nt_trained *trained;
    nt_trained *last_trained;
    const nt_tensor *steps;
    const nt_tensor *labelled;
    const nt_tensor *watch;
    nt_optimizer_arguments optimizer;
    nt_safeguards safeguards;
} nt_learner;

extern const nt_op nt_learner_op;

static inline nt_learner *nt_learner_of(const nt_plan *plan) {
    return plan->learner->data;
}

bool nt_learner_describe(nt_node *node, nt_failure *failure);
bool nt_learner_derive(const nt_node *node, const void *config, nt_arena *arena,
                       nt_failure *failure);

/* Marks the nodes that go backward from the learner's output, and declares their gradients and the
 * optimizer's tensors. */
bool nt_learner_choose_trained(nt_node *node, nt_failure *failure);

/* Once the trained parameters are chosen. */
void nt_learner_declare_safeguards(nt_node *node);

/* Fills in the safeguards' part of the settings. */
void nt_learner_set_safeguards(const nt_node *node, const nt_learn_config *config,
                               nt_optimizer_settings *settings);

/* What an update's summed loss is multiplied by. A mean is over all that could have a label. */
float nt_learner_loss_scale(const nt_node *node);

/* In act, after the node of a `bounded` signal. */
void nt_learner_emit_bound(nt_emitter *emitter, const nt_signal *output);

/* In every settle: scores the tick, and surveys its labels and inputs. The steps are independent.
 */
void nt_learner_emit_surveys(nt_emitter *emitter);

/* One of the kernels of units.h, for each layer that may have units. */
void nt_learner_emit_units(nt_emitter *emitter, const nt_kernel *kernel);

/* The parts of an update: cutting its windows, working out the gradients, and the optimizer. A
 * direct update scores the tick beside its gradients. */
void nt_learner_emit_start(nt_emitter *emitter);
void nt_learner_emit_gradients(nt_emitter *emitter);
void nt_learner_emit_step(nt_emitter *emitter);

/* One node's backward phase, with the sums of its partial gradients. */
void nt_learner_emit_backward(nt_emitter *emitter, const nt_node *node);

#endif
