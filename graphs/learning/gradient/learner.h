/* The `learn` section: a learner that trains the nodes behind one output by gradients. This header
 * is what its files share. */
#ifndef NT_GRAPHS_LEARNING_GRADIENT_LEARNER_H
#define NT_GRAPHS_LEARNING_GRADIENT_LEARNER_H

#include "graphs/learning/optimizer.h"
#include "graphs/learning/shadow.h"
#include "graphs/learning/window.h"
#include "graphs/plan/scoring.h"
#include "kernels/optim/units.h"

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

/* A trained weight matrix that may get units of its own; see kernels/optim/units.h. */
typedef struct nt_scaled_layer nt_scaled_layer;
struct nt_scaled_layer {
    nt_scaled_layer *next;
    const nt_tensor *weight;
    const nt_tensor *inputs;        /* their surveys, or NULL */
    const nt_tensor *bias_rounding; /* or NULL */
    bool gives_labels;
};

/* What safeguards.c keeps, beside the optimizer's arguments. Any of these may be NULL. */
typedef struct nt_safeguards {
    const nt_tensor *status;
    const nt_tensor *labels; /* their surveys */
    nt_scaled_layer *layers;
    nt_scaled_layer *last_layer;
    nt_label_range *bounds;
    float *unbounded; /* the live output before its bounds, if updates go backward from that */
    const nt_tally *clipped;
    const nt_tally *outliers;
    const nt_tally *bad_classes;
} nt_safeguards;

typedef struct nt_gradient_learner {
    /* An update goes backward through the tick that has just run, and `window` has no pass. */
    bool direct;
    nt_signal *output;  /* in the pass that goes backward; NULL if it only has `inputs` */
    nt_scoring scoring; /* of the output that the labels are for */
    float *labels;      /* a window's */
    nt_shadow *shadow;  /* the first learner's, which all share */
    nt_window_pass window;
    nt_optimizer optimizer;
    nt_safeguards safeguards;
} nt_gradient_learner;

extern const nt_op nt_gradient_learner_op;

/* Its nt_op and nt_learner_calls. */
bool nt_gradient_describe(nt_node *node, nt_failure *failure);
bool nt_gradient_derive(const nt_node *node, const void *config, nt_arena *arena,
                        nt_failure *failure);
void nt_gradient_emit(const nt_node *node, nt_emitter *emitter, nt_learner_stage stage);
uint32_t nt_gradient_keep(const nt_node *node, const nt_node *earlier, nt_tensor_matches *matches);
bool nt_gradient_notice(const nt_node *node, nt_learner_event event,
                        const nt_tensor_access *access);
double nt_gradient_cost_ns(const nt_node *node);

/* What an update's summed loss is multiplied by. A mean is over all that could have a label. */
float nt_gradient_loss_scale(const nt_node *node);

/* Once the trained parameters are chosen. */
void nt_safeguards_declare(nt_node *node);

/* Fills in their part of the settings. */
void nt_safeguards_set(const nt_node *node, const nt_learn_config *config,
                       nt_optimizer_settings *settings);

/* Holds the live output within the range of the labels. */
void nt_safeguards_emit_bound(const nt_gradient_learner *learner, nt_emitter *emitter);

/* Scores the tick, and surveys its labels and inputs. The steps are independent. */
void nt_safeguards_emit_surveys(const nt_gradient_learner *learner, nt_emitter *emitter);

/* One of the kernels of units.h, for each layer that may have units. */
void nt_safeguards_emit_units(const nt_gradient_learner *learner, nt_emitter *emitter,
                              const nt_kernel *kernel);

#endif
