/* Declares and emits what lets the learner take care of itself: the surveys of its labels and
 * inputs, the units that follow from them, and the bounds on its answers. */
#include "graphs/learning/gradient/learner.h"
#include "graphs/plan/leakage.h"
#include "kernels/loss/bound.h"

#define DOUBLES(type) (sizeof(type) / sizeof(double))

static nt_tensor *declare(nt_node *node, nt_tensor_spec spec, bool changes_each_tick) {
    spec.role = NT_TENSOR_LEARNING;
    node->arena.exhausted |= !spec.name;
    nt_tensor *tensor = spec.name ? nt_node_declare(node, spec) : NULL;
    if (tensor) {
        tensor->flags |= NT_TENSOR_OPTIONAL | NT_TENSOR_FOLLOWS_WEIGHTS;
        tensor->flags |= changes_each_tick ? NT_TENSOR_OF_TICKS : 0U;
    }
    return tensor;
}

static nt_tensor *declare_for(nt_node *node, const nt_tensor *parameter, const char *suffix,
                              size_t rows, size_t columns) {
    const char *name = nt_pool_format(&node->plan->pool, "%s.%s", parameter->name, suffix);
    nt_tensor *tensor = declare(
        node,
        (nt_tensor_spec){name, NT_ELEMENT_F64, .shape = {rows, columns}, parameter->fingerprint},
        columns);
    if (tensor)
        tensor->parameter = parameter;
    return tensor;
}

static bool fits_values(const nt_gradient_learner *learner) {
    const nt_loss_kind kind = learner->scoring.function.kind;
    return kind == NT_LOSS_MSE || kind == NT_LOSS_HUBER;
}

static uint32_t surveyed_labels(const nt_gradient_learner *learner) {
    return fits_values(learner) ? learner->scoring.labels->size : 0;
}

/* A replay still holds motion for a while after the robot has stopped. */
static uint32_t parked_samples(const nt_gradient_learner *learner) {
    return NT_SURVEY_STILL + learner->window.pick.choices / 2;
}

void nt_safeguards_set(const nt_node *node, const nt_learn_config *c, nt_optimizer_settings *s) {
    const nt_gradient_learner *learner = node->data;
    const double fresh_share =
        fmin(1, (double)nt_node_learner(node)->every / learner->window.pick.steps);
    s->finds_units = !c->learning_rate.given && !c->weight_decay.given && !c->clamp.given;
    s->loss_scale = nt_gradient_loss_scale(node);
    s->label_count = surveyed_labels(learner);
    s->parked_samples = parked_samples(learner);
    s->growth = (nt_limits_growth){(float)pow(NT_SCREEN_GROWTH, fresh_share), c->replay.given};
    s->has_loss = c->target.given;
}

static void declare_labels(nt_node *node) {
    nt_gradient_learner *learner = node->data;
    nt_safeguards *s = &learner->safeguards;
    const nt_signal *labels = learner->scoring.labels;
    nt_signal *output = learner->scoring.output->live;
    const uint64_t fingerprint = labels->live->fingerprint;
    const nt_tensor_spec survey = {"labels", NT_ELEMENT_F64,
                                   .shape = {labels->size, DOUBLES(nt_label_survey)}, fingerprint,
                                   &learner->optimizer.arguments.labels};
    const nt_tensor_spec limits = {"label_limits", NT_ELEMENT_F32, .shape = {labels->size, 2},
                                   fingerprint, &learner->optimizer.arguments.label_limits};
    const nt_tensor_spec range = {"range", NT_ELEMENT_F64, .shape = {labels->size, 2}, fingerprint,
                                  &s->bounds};
    s->labels = declare(node, survey, true);
    declare(node, limits, false);
    nt_tensor *ranges = declare(node, range, true);
    nt_label_range *bounds = nt_node_initial_values(node, ranges);
    for (size_t i = 0; bounds && i < labels->size; ++i)
        bounds[i] = (nt_label_range)NT_UNKNOWN_RANGE;
    const size_t parts = nt_min_size(labels->size, NT_SURVEY_PARTS);
    s->clipped = nt_tally_declare(node, NT_TALLY_CLIPPED, parts);
    s->outliers = nt_tally_declare(node, NT_TALLY_OUTLIERS, parts);
    output->consumed = true;
    /* A cell's port is its state, and is bounded as it is. */
    output->bounded_by = output->recurrent ? NULL : node;
    output->bounds = ranges;
    if (output->bounded_by && learner->output == output)
        nt_arena_scratch(&node->arena, &s->unbounded, output->bytes, 1);
}

/* Whether some channels of a signal come from the world without passing a trained node. */
static bool shows_the_world(const nt_signal *signal) {
    const nt_node *node = signal->node;
    if (!signal->learned)
        return true;
    for (const nt_tensor *tensor = node->tensors.first; tensor; tensor = tensor->next_of_node) {
        if (tensor->role == NT_TENSOR_PARAMETER)
            return false;
    }
    bool shows = false;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next)
        shows |= !edge->signal->learned;
    return shows;
}

static void declare_layer(nt_node *node, const nt_tensor *weight) {
    nt_gradient_learner *learner = node->data;
    const nt_affine *affine = weight->use.affine;
    nt_scaled_layer *layer = nt_pool_take(&node->plan->pool, 1, sizeof *layer);
    node->arena.exhausted |= !layer;
    if (!layer)
        return;
    layer->weight = weight;
    NT_APPEND_LAST(learner->safeguards.layers, learner->safeguards.last_layer, next, layer);
    layer->gives_labels = fits_values(learner) && affine->is_port &&
                          weight->node == learner->scoring.output->live->node;
    node->arena.exhausted |= !nt_plan_check_leakage(
        node->plan,
        (nt_leakage_check){weight->node->name, nt_shadow_signal(learner->shadow, affine->x),
                           learner->scoring.labels, learner->scoring.horizon, true});
    const bool centres = nt_tensor_gradient(affine->bias);
    nt_tensor *inputs =
        shows_the_world(affine->x)
            ? declare_for(node, weight, "inputs", affine->x->size, DOUBLES(nt_channel_survey))
            : NULL;
    /* Units with an origin are of no use where no bias can take it up. */
    if (inputs)
        inputs->fingerprint += centres;
    layer->inputs = inputs;
    if ((inputs || layer->gives_labels) && centres)
        layer->bias_rounding = declare_for(node, affine->bias, "rounding", weight->shape[0], 0);
}

/* A wild input would otherwise teach again each time that it is replayed. */
static void declare_replayed(nt_node *node, nt_window_input *gathered) {
    const nt_signal *x = gathered->live;
    if (gathered->kind == NT_GATHER_LABELS || x->node || x->indices)
        return;
    for (const nt_window_input *other = ((nt_gradient_learner *)node->data)->window.inputs;
         other != gathered; other = other->next)
        gathered->survey = other->live == x && other->survey ? other->survey : gathered->survey;
    if (gathered->survey)
        return;
    const nt_tensor_spec spec = {
        nt_pool_format(&node->plan->pool, "%s.inputs.%s", node->name, x->name), NT_ELEMENT_F64,
        .shape = {x->size, DOUBLES(nt_channel_survey)}, x->fingerprint};
    gathered->survey = declare(node, spec, true);
    gathered->surveys = true;
}

void nt_safeguards_declare(nt_node *node) {
    const nt_learn_config *c = node->config;
    nt_gradient_learner *learner = node->data;
    nt_optimizer_arguments *a = &learner->optimizer.arguments;
    declare(node,
            (nt_tensor_spec){"limits", NT_ELEMENT_F64, .shape = {DOUBLES(nt_step_limits)},
                             .binding = &a->limits},
            false);
    learner->safeguards.status =
        declare(node,
                (nt_tensor_spec){"survey", NT_ELEMENT_F64, .shape = {DOUBLES(nt_survey_status)},
                                 .binding = &a->survey},
                true);
    const nt_loss_function f = learner->scoring.function;
    if (fits_values(learner))
        declare_labels(node);
    else if (f.kind == NT_LOSS_CROSS_ENTROPY && f.label_size == 1)
        learner->safeguards.bad_classes =
            nt_tally_declare(node, NT_TALLY_BAD_CLASSES, nt_count_parts(node->pass->streams));
    for (const nt_trained *t = learner->optimizer.trained; t; t = t->next) {
        if (t->parameter->use.affine)
            declare_layer(node, t->parameter);
    }
    for (nt_window_input *gathered = learner->window.inputs; gathered && c->replay.given;
         gathered = gathered->next)
        declare_replayed(node, gathered);
}

void nt_safeguards_emit_bound(const nt_gradient_learner *learner, nt_emitter *emitter) {
    const nt_safeguards *s = &learner->safeguards;
    const nt_signal *output = learner->scoring.output->live;
    nt_emit(emitter, &nt_bound_kernel,
            &(nt_bound_arguments){.rows = emitter->plan->model->batch,
                                  .size = output->size,
                                  .ranges = s->bounds,
                                  .y = nt_emit_address(emitter, output),
                                  .unbounded = s->unbounded,
                                  .echo = output->published ? (float *)(emitter->frame.outputs +
                                                                        output->output_offset)
                                                            : NULL});
}

static void emit_label_survey(const nt_gradient_learner *learner, nt_emitter *emitter,
                              nt_survey_arguments a) {
    const nt_scoring *scoring = &learner->scoring;
    for (const nt_scaled_layer *t = learner->safeguards.layers; t; t = t->next) {
        a.scales |= t->gives_labels;
        a.centres |= t->gives_labels && t->bias_rounding;
    }
    a.size = scoring->labels->size;
    a.horizon = scoring->horizon;
    a.values = nt_emit_address(emitter, scoring->labels);
    a.labels = learner->optimizer.arguments.labels;
    a.answers = nt_emit_ring(emitter, scoring->sent, scoring->output);
    a.sent = nt_emit_address(emitter, scoring->output->live);
    a.bounds = learner->safeguards.bounds;
    a.clipped = nt_emit_tally(emitter, learner->safeguards.clipped);
    a.outliers = nt_emit_tally(emitter, learner->safeguards.outliers);
    nt_emit(emitter, &nt_survey_labels_kernel, &a);
}

static void emit_input_survey(nt_emitter *emitter, const nt_signal *signal, const nt_tensor *survey,
                              nt_survey_arguments a) {
    a.size = signal->size;
    a.values = nt_emit_address(emitter, signal);
    a.inputs = nt_tensor_data(survey);
    nt_emit(emitter, &nt_survey_inputs_kernel, &a);
}

void nt_safeguards_emit_surveys(const nt_gradient_learner *learner, nt_emitter *emitter) {
    const nt_optimizer_arguments *optimizer = &learner->optimizer.arguments;
    nt_scoring_emit(&learner->scoring, emitter);
    if (!learner->optimizer.trained)
        return;
    nt_survey_arguments a = {.streams = emitter->plan->model->batch,
                             .finds_units = &optimizer->settings->finds_units,
                             .limits = optimizer->limits,
                             .clock = nt_emit_clock(emitter),
                             .status = optimizer->survey};
    for (const nt_trained *t = learner->optimizer.trained; t; t = t->next)
        a.given |= (t->parameter->flags & NT_TENSOR_GIVEN) != 0;
    if (fits_values(learner))
        emit_label_survey(learner, emitter, a);
    for (const nt_window_input *gathered = learner->window.inputs; gathered;
         gathered = gathered->next) {
        if (gathered->surveys)
            emit_input_survey(emitter, nt_shadow_signal(learner->shadow, gathered->live),
                              gathered->survey, a);
    }
    a.scales = true;
    for (const nt_scaled_layer *t = learner->safeguards.layers; t; t = t->next) {
        a.centres = t->bias_rounding;
        if (t->inputs)
            emit_input_survey(emitter, nt_shadow_signal(learner->shadow, t->weight->use.affine->x),
                              t->inputs, a);
    }
    nt_emit_count(
        emitter, learner->safeguards.bad_classes, learner->scoring.labels,
        (nt_count_arguments){NT_COUNT_NO_INDEX, .limit = (float)learner->scoring.function.size});
}

void nt_safeguards_emit_units(const nt_gradient_learner *learner, nt_emitter *emitter,
                              const nt_kernel *kernel) {
    const nt_optimizer_arguments *optimizer = &learner->optimizer.arguments;
    const size_t first = emitter->steps->count;
    for (const nt_scaled_layer *t = learner->safeguards.layers; t; t = t->next) {
        if (!t->inputs && !t->gives_labels)
            continue;
        const nt_tensor *weight = t->weight;
        const nt_tensor *bias = t->bias_rounding ? weight->use.affine->bias : NULL;
        const uint32_t columns = weight->use.affine->x->size;
        const uint32_t samples = parked_samples(learner) / nt_survey_round(columns);
        nt_emit(emitter, kernel,
                &(nt_units_arguments){.rows = (uint32_t)weight->shape[0],
                                      .columns = columns,
                                      .label_count = surveyed_labels(learner),
                                      .labels_are_rows = t->gives_labels,
                                      .parked_samples = fmax(samples, NT_SURVEY_STILL),
                                      .clock = nt_emit_clock(emitter),
                                      .limits = optimizer->limits,
                                      .status = optimizer->survey,
                                      .inputs = nt_tensor_data(t->inputs),
                                      .labels = optimizer->labels,
                                      .weight = nt_tensor_data(weight),
                                      .weight_gradient = nt_tensor_data(nt_tensor_gradient(weight)),
                                      .bias = nt_tensor_data(bias),
                                      .bias_gradient = nt_tensor_data(nt_tensor_gradient(bias)),
                                      .bias_rounding = nt_tensor_data(t->bias_rounding)});
    }
    nt_emit_side_by_side(emitter, first);
}
