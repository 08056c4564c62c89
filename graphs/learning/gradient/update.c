/* The steps of the gradient learner, stage by stage. */
#include "graphs/learning/backward.h"
#include "graphs/learning/gradient/learner.h"

float nt_gradient_loss_scale(const nt_node *node) {
    const nt_gradient_learner *learner = node->data;
    if (((const nt_learn_config *)node->config)->reduction.integer == NT_REDUCTION_SUM)
        return 1;
    nt_loss_function f = learner->scoring.function;
    double terms = f.kind == NT_LOSS_CROSS_ENTROPY || f.kind == NT_LOSS_GIVEN ? 1 : f.size;
    return (float)(1 / (terms * learner->window.scored * learner->window.pick.count));
}

/* A direct update scores and surveys the tick beside its loss and its backward pass. */
static void emit_gradients(const nt_node *node, nt_emitter *emitter) {
    const nt_gradient_learner *learner = node->data;
    const nt_optimizer_arguments *optimizer = &learner->optimizer.arguments;
    if (!learner->direct)
        nt_emit_pass(emitter, &learner->window.pass, NT_PHASE_ACT);
    nt_loss_arguments loss = {
        .function = learner->scoring.function,
        .rows = nt_node_rows(learner->output->node),
        .scale = nt_gradient_loss_scale(node),
        .y = learner->safeguards.unbounded ? learner->safeguards.unbounded
                                           : nt_emit_address(emitter, learner->output),
        .labels =
            learner->direct ? nt_emit_address(emitter, learner->scoring.labels) : learner->labels,
        .limits = optimizer->label_limits,
        .gradient = learner->output->gradient,
        .clock = learner->direct ? nt_emit_clock(emitter) : NULL,
        .labelled = optimizer->labelled,
        .losses = optimizer->losses};
    const size_t first = emitter->steps->count;
    nt_emit(emitter, &nt_loss_kernel, &loss);
    if (learner->direct)
        nt_safeguards_emit_surveys(learner, emitter);
    nt_emit_side_by_side(emitter, first);
    const size_t surveys_end = emitter->steps->count;
    nt_backward_emit(emitter, learner->output);
    nt_emit_in_background(emitter, first + 1, surveys_end);
}

static void emit_surveys(const nt_gradient_learner *learner, nt_emitter *emitter) {
    const size_t first = emitter->steps->count;
    nt_safeguards_emit_surveys(learner, emitter);
    nt_emit_side_by_side(emitter, first);
}

/* A direct update needs the ops' state as act saw it, so it has its gradients before they settle.
 */
void nt_gradient_emit(const nt_node *node, nt_emitter *emitter, nt_learner_stage stage) {
    const nt_gradient_learner *learner = node->data;
    const bool updates_directly = learner->direct && emitter->starts_update;
    switch (stage) {
    case NT_STAGE_BOUND:
        nt_safeguards_emit_bound(learner, emitter);
        break;
    case NT_STAGE_BEFORE_SETTLE:
        if (updates_directly)
            emit_gradients(node, emitter);
        break;
    case NT_STAGE_AFTER_SETTLE:
        if (!updates_directly)
            emit_surveys(learner, emitter);
        break;
    case NT_STAGE_START:
        if (!learner->direct)
            nt_window_emit_start(&learner->window, emitter, learner->optimizer.arguments.survey);
        break;
    case NT_STAGE_JOB:
        if (!learner->direct)
            emit_gradients(node, emitter);
        break;
    case NT_STAGE_APPLY:
        nt_safeguards_emit_units(learner, emitter, &nt_into_units_kernel);
        nt_optimizer_emit(&learner->optimizer, emitter);
        nt_safeguards_emit_units(learner, emitter, &nt_out_of_units_kernel);
        break;
    }
}

double nt_gradient_cost_ns(const nt_node *node) {
    return nt_optimizer_cost_ns(&((const nt_gradient_learner *)node->data)->optimizer);
}
