/* What the gradient learner makes of an edit, and of what the host does between two ticks. */
#include "graphs/learning/gradient/learner.h"
#include <string.h>

/* A parameter's own fingerprint covers what it reads, and not the labels that it was trained to. */
static bool labels_have_moved(const nt_signal *now, const nt_signal *before) {
    return strcmp(now->name, before->name) == 0 && now->size == before->size &&
           now->fingerprint != before->fingerprint;
}

static void drop_trained(const nt_optimizer *optimizer, nt_tensor_matches *matches) {
    for (const nt_trained *t = optimizer->trained; t; t = t->next) {
        nt_matches_drop(matches, t->parameter);
        nt_matches_drop(matches, t->momentum);
        nt_matches_drop(matches, t->variance);
    }
}

/* New weights are drawn for signals of unit size, so their units must be found anew. */
static void drop_units_of_new_weights(const nt_safeguards *safeguards, nt_tensor_matches *matches) {
    for (const nt_scaled_layer *layer = safeguards->layers; layer; layer = layer->next) {
        if (nt_matches_find(matches, layer->weight))
            continue;
        nt_matches_drop(matches, layer->inputs);
        nt_matches_drop(matches, layer->bias_rounding);
        if (layer->gives_labels)
            nt_matches_drop(matches, safeguards->labels);
    }
}

uint32_t nt_gradient_keep(const nt_node *node, const nt_node *earlier, nt_tensor_matches *matches) {
    const nt_gradient_learner *learner = node->data;
    const nt_gradient_learner *before = earlier ? earlier->data : NULL;
    if (!learner->output)
        return 0;
    const bool trained_before = before && before->output;
    if (trained_before && labels_have_moved(learner->scoring.labels, before->scoring.labels))
        drop_trained(&learner->optimizer, matches);
    drop_units_of_new_weights(&learner->safeguards, matches);
    nt_optimizer_keep(&learner->optimizer, trained_before ? &before->optimizer : NULL, matches);
    return nt_window_keep(&learner->window, node, matches);
}

/* The host's own values must not be drawn anew, nor be rolled back to those before them. */
static bool adopt_parameters(const nt_gradient_learner *learner, const nt_tensor_access *access) {
    nt_survey_status status;
    if (!access->read(access->user, learner->safeguards.status, &status))
        return false;
    if (status.origin == NT_WEIGHTS_UNSEEN)
        status.first_tick = (double)access->tick;
    status.origin = NT_WEIGHTS_GIVEN;
    return access->write(access->user, learner->safeguards.status, &status) &&
           access->write(access->user, learner->optimizer.rollback, &(nt_rollback_state){0});
}

/* No settle will apply the gradients of a dropped update, so its labels must not count. */
bool nt_gradient_notice(const nt_node *node, nt_learner_event event,
                        const nt_tensor_access *access) {
    const nt_gradient_learner *learner = node->data;
    return event == NT_PARAMETER_WRITTEN
               ? adopt_parameters(learner, access)
               : access->write(access->user, learner->optimizer.labelled, &(uint32_t){0});
}
