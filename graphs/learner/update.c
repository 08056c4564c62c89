/* The steps of an update. */
#include "graphs/learner/learner.h"
#include "kernels/reduce/reduce.h"

void nt_learner_emit_start(nt_emitter *emitter) {
    const nt_learner *learner = nt_learner_of(emitter->plan);
    nt_pick_arguments pick = learner->pick;
    pick.clock = nt_emit_clock(emitter);
    pick.clocks = learner->clocks->ring;
    pick.window_clock = learner->window_clock;
    nt_emit(emitter, &nt_pick_kernel, &pick);
    const size_t first = emitter->steps->count;
    for (const nt_pin *pin = learner->pins; pin; pin = pin->next)
        nt_emit_copy(emitter, nt_tensor_data(&pin->copy), nt_tensor_data(pin->from),
                     pin->from->bytes);
    for (const nt_recall *recall = learner->recalls; recall; recall = recall->next) {
        nt_gather_arguments gather = {.kind = recall->kind,
                                      .steps = recall->steps,
                                      .count = pick.count,
                                      .size = recall->live->size,
                                      .horizon = pick.horizon,
                                      .scored = learner->scored,
                                      .windows = pick.windows,
                                      .from = recall->recording->ring,
                                      .clocks = pick.clocks,
                                      .to = nt_bound_address(recall->binding)};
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

/* The loss is a mean over all that could have a label. One that has none adds 0. */
static float loss_scale(const nt_learner *learner) {
    nt_loss_function f = learner->scoring.function;
    double terms = f.kind == NT_LOSS_MSE || f.kind == NT_LOSS_HUBER ? f.size : 1;
    return (float)(1 / (terms * learner->scored * learner->pick.count));
}

void nt_learner_emit_gradients(nt_emitter *emitter) {
    const nt_learner *learner = nt_learner_of(emitter->plan);
    const nt_node *last = learner->output->node;
    nt_emit_pass(emitter, NT_PASS_WINDOW, NT_PHASE_ACT);
    nt_loss_arguments loss = {.function = learner->scoring.function,
                              .rows = nt_node_rows(last),
                              .scale = loss_scale(learner),
                              .y = nt_emit_address(emitter, learner->output),
                              .labels = learner->direct
                                            ? nt_emit_address(emitter, learner->scoring.labels)
                                            : learner->labels,
                              .gradient = last->gradient,
                              .clock = learner->direct ? nt_emit_clock(emitter) : NULL,
                              .labelled = learner->optimizer.labelled,
                              .losses = learner->optimizer.losses};
    const size_t first = emitter->steps->count;
    nt_emit(emitter, &nt_loss_kernel, &loss);
    if (learner->direct)
        nt_scoring_emit(&learner->scoring, emitter);
    nt_emit_side_by_side(emitter, first);
    for (const nt_node *node = last; node; node = node->previous) {
        if (node->backward)
            nt_learner_emit_backward(emitter, node);
    }
}

static void list_chunks(const nt_learner *learner, nt_chunk *chunk) {
    for (const nt_trained *t = learner->trained; t; t = t->next) {
        float *values = nt_tensor_data(t->parameter);
        const float *gradient = nt_tensor_data(t->parameter->gradient);
        float *momentum = nt_tensor_data(t->momentum);
        float *variance = nt_tensor_data(t->variance);
        float *copies = nt_tensor_data(t->copies);
        for (size_t i = 0; i < t->parameter->count; i += NT_CHUNK)
            *chunk++ = (nt_chunk){values + i,
                                  gradient + i,
                                  momentum + i,
                                  variance ? variance + i : NULL,
                                  {copies + i, copies + t->parameter->count + i},
                                  (uint32_t)nt_min_size(NT_CHUNK, t->parameter->count - i),
                                  t->parameter->logarithmic};
    }
}

void nt_learner_emit_step(nt_emitter *emitter) {
    static const nt_kernel *const kernels[] = {&nt_measure_kernel, &nt_decide_kernel,
                                               &nt_descend_kernel};
    const nt_learner *learner = nt_learner_of(emitter->plan);
    nt_optimizer_arguments arguments = learner->optimizer;
    arguments.news = (uint32_t *)(emitter->frame.outputs + emitter->plan->news_offset);
    for (size_t i = 0; i < NT_COUNT(kernels); ++i) {
        nt_optimizer_arguments *a = nt_emit(emitter, kernels[i], &arguments);
        nt_chunk *chunks = a && kernels[i] != &nt_decide_kernel
                               ? NT_ARENA_ADD(emitter->tables, a->chunks, a->chunk_count)
                               : NULL;
        if (chunks)
            list_chunks(learner, chunks);
    }
}
