/* The steps of an update. */
#include "graphs/learning/gradient/learner.h"
#include "kernels/reduce/reduce.h"

void nt_learner_emit_start(nt_emitter *emitter) {
    const nt_learner *learner = nt_learner_of(emitter->plan);
    nt_pick_arguments pick = learner->pick;
    pick.clock = nt_emit_clock(emitter);
    pick.clocks = learner->clocks->ring;
    pick.window_clock = learner->window_clock;
    nt_emit(emitter, &nt_pick_kernel, &pick);
    const size_t first = emitter->steps->count;
    for (const nt_tensor_copy *copied = learner->tensor_copies; copied; copied = copied->next)
        nt_emit_copy(emitter, nt_tensor_data(&copied->copy), nt_tensor_data(copied->from),
                     copied->from->bytes);
    for (const nt_window_input *gathered = learner->window_inputs; gathered;
         gathered = gathered->next) {
        nt_gather_arguments gather = {.kind = gathered->kind,
                                      .steps = gathered->steps,
                                      .count = pick.count,
                                      .size = nt_signal_words(gathered->live),
                                      .horizon = pick.horizon,
                                      .scored = learner->scored,
                                      .windows = pick.windows,
                                      .from = gathered->recording->ring,
                                      .clocks = pick.clocks,
                                      .surveys = nt_tensor_data(gathered->survey),
                                      .survey_status = learner->optimizer.survey,
                                      .to = nt_bound_address(gathered->binding)};
        nt_emit(emitter, &nt_gather_kernel, &gather);
    }
    nt_emit_side_by_side(emitter, first);
}

void nt_learner_emit_backward(nt_emitter *emitter, const nt_node *node) {
    nt_emit_node(emitter, node, NT_PHASE_BACKWARD);
    nt_reduce_axis0_arguments reduce = {0};
    for (const nt_partials *p = node->partials; p; p = p->next) {
        if (p->parts > 1 && p->tensor->gradient)
            reduce.jobs[reduce.count++] =
                (nt_reduce_job){p->parts, (uint32_t)p->tensor->count, p->values,
                                nt_tensor_data(p->tensor->gradient)};
        if (reduce.count == NT_REDUCE_JOBS || (reduce.count && !p->next)) {
            nt_emit(emitter, &nt_reduce_axis0_kernel, &reduce);
            reduce.count = 0;
        }
    }
}

float nt_learner_loss_scale(const nt_node *node) {
    const nt_learner *learner = node->data;
    if (((const nt_learn_config *)node->config)->reduction.integer == NT_REDUCTION_SUM)
        return 1;
    nt_loss_function f = learner->scoring.function;
    double terms = f.kind == NT_LOSS_CROSS_ENTROPY || f.kind == NT_LOSS_GIVEN ? 1 : f.size;
    return (float)(1 / (terms * learner->scored * learner->pick.count));
}

void nt_learner_emit_gradients(nt_emitter *emitter) {
    const nt_learner *learner = nt_learner_of(emitter->plan);
    const nt_node *last = learner->output->node;
    nt_emit_pass(emitter, NT_PASS_WINDOW, NT_PHASE_ACT);
    nt_loss_arguments loss = {
        .function = learner->scoring.function,
        .rows = nt_node_rows(last),
        .scale = nt_learner_loss_scale(emitter->plan->learner),
        .y = learner->safeguards.unbounded ? learner->safeguards.unbounded
                                           : nt_emit_address(emitter, learner->output),
        .labels =
            learner->direct ? nt_emit_address(emitter, learner->scoring.labels) : learner->labels,
        .limits = learner->optimizer.label_limits,
        .gradient = last->gradient,
        .clock = learner->direct ? nt_emit_clock(emitter) : NULL,
        .labelled = learner->optimizer.labelled,
        .losses = learner->optimizer.losses};
    const size_t first = emitter->steps->count;
    nt_emit(emitter, &nt_loss_kernel, &loss);
    if (learner->direct)
        nt_learner_emit_surveys(emitter);
    nt_emit_side_by_side(emitter, first);
    for (const nt_node *node = last; node; node = node->previous) {
        if (node->backward)
            nt_learner_emit_backward(emitter, node);
    }
}

static nt_chunk whole_of(const nt_trained *t, size_t count) {
    float *copies = nt_tensor_data(t->copies);
    return (nt_chunk){.values = nt_tensor_data(t->parameter),
                      .gradient = nt_tensor_data(t->parameter->gradient),
                      .momentum = nt_tensor_data(t->momentum),
                      .variance = nt_tensor_data(t->variance),
                      .copies = {copies, copies + t->parameter->count},
                      .count = (uint32_t)count,
                      .logarithmic = t->parameter->logarithmic};
}

static void emit_on_chunks(nt_emitter *emitter, const nt_kernel *kernel) {
    const nt_learner *learner = nt_learner_of(emitter->plan);
    nt_optimizer_arguments *a = nt_emit(emitter, kernel, &learner->optimizer);
    nt_chunk *chunk = a ? NT_ARENA_ADD(emitter->tables, a->chunks, a->chunk_count) : NULL;
    for (const nt_trained *t = learner->trained; chunk && t; t = t->next) {
        for (size_t i = 0; !t->parameter->by_rows && i < t->parameter->count; i += NT_CHUNK)
            *chunk++ = nt_chunk_at(whole_of(t, nt_min_size(NT_CHUNK, t->parameter->count - i)), i);
    }
}

static void emit_on_rows(nt_emitter *emitter, const nt_kernel *kernel) {
    const nt_learner *learner = nt_learner_of(emitter->plan);
    const nt_optimizer_arguments *optimizer = &learner->optimizer;
    nt_squares *squares = optimizer->squares + optimizer->chunk_count;
    for (const nt_trained *t = learner->trained; t; t = t->next) {
        if (!t->parameter->by_rows)
            continue;
        const nt_rows_arguments a = {.first = whole_of(t, t->parameter->shape[1]),
                                     .rows = (uint32_t)t->parameter->shape[0],
                                     .used = nt_tensor_data(t->parameter->used_rows),
                                     .stamps = nt_tensor_data(t->stamps),
                                     .keeps = optimizer->keeps,
                                     .settings = optimizer->settings,
                                     .decision = optimizer->decision,
                                     .squares = squares};
        nt_emit(emitter, kernel, &a);
        squares += nt_row_sum_count(a.rows);
    }
}

void nt_learner_emit_step(nt_emitter *emitter) {
    nt_optimizer_arguments decide = nt_learner_of(emitter->plan)->optimizer;
    decide.update_status =
        (uint32_t *)(emitter->frame.outputs + emitter->plan->update_status_offset);
    nt_learner_emit_units(emitter, &nt_into_units_kernel);
    emit_on_rows(emitter, &nt_measure_rows_kernel);
    emit_on_chunks(emitter, &nt_measure_kernel);
    nt_emit(emitter, &nt_decide_kernel, &decide);
    emit_on_rows(emitter, &nt_descend_rows_kernel);
    /* Late, so that the next act finds these in the cache. */
    if (decide.chunk_count)
        emit_on_chunks(emitter, &nt_descend_kernel);
    nt_learner_emit_units(emitter, &nt_out_of_units_kernel);
}
