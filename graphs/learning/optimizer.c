/* Declares what the optimizer keeps for each parameter, and emits its step. */
#include "graphs/learning/optimizer.h"
#include <math.h>
#include <string.h>

#define TRAINED_VALUE_NS 1.8 /* for its gradient and the optimizer's step */
#define USED_ROWS_SHARE 40   /* stepping the rows that a node used, against reading them */

static bool by_rows(const nt_trained *trained) {
    return trained->parameter->flags & NT_TENSOR_BY_ROWS;
}

static nt_tensor *of_job(const nt_node *node, nt_tensor *tensor) {
    if (tensor && nt_node_learner(node)->delay)
        tensor->flags |= NT_TENSOR_OF_JOB;
    return tensor;
}

static nt_tensor *optional(nt_tensor *tensor) {
    if (tensor)
        tensor->flags |= NT_TENSOR_OPTIONAL;
    return tensor;
}

static nt_tensor *declare_for(nt_node *node, const nt_tensor *parameter, nt_tensor_spec spec) {
    spec.name = nt_pool_format(&node->plan->pool, "%s.%s", parameter->name, spec.name);
    spec.fingerprint = parameter->fingerprint;
    node->arena.exhausted |= !spec.name;
    nt_tensor *tensor = spec.name ? nt_node_declare(node, spec) : NULL;
    if (tensor)
        tensor->parameter = parameter;
    return tensor;
}

static nt_tensor *companion(nt_node *node, const nt_tensor *parameter, const char *suffix,
                            nt_tensor_role role, size_t copies) {
    nt_tensor_spec spec = {suffix, NT_ELEMENT_F32, role, .shape = {copies}};
    memcpy(spec.shape + (copies > 1), parameter->shape, parameter->rank * sizeof *spec.shape);
    return declare_for(node, parameter, spec);
}

static void train_by_rows(nt_optimizer *optimizer, nt_trained *trained) {
    nt_node *node = optimizer->owner;
    nt_optimizer_arguments *a = &optimizer->arguments;
    const nt_tensor *parameter = trained->parameter;
    const size_t rows = parameter->shape[0];
    const nt_tensor_spec used = {"used", NT_ELEMENT_U32, NT_TENSOR_STATE, .shape = {1 + rows}};
    const nt_tensor_spec stamps = {"stamps", NT_ELEMENT_U32, NT_TENSOR_LEARNING,
                                   .shape = {rows, 2}};
    const nt_tensor_spec keeps = {.name = "keeps",
                                  .element = NT_ELEMENT_U32,
                                  .role = NT_TENSOR_LEARNING,
                                  .shape = {2},
                                  .binding = &a->keeps};
    trained->claim.used_rows = of_job(node, declare_for(node, parameter, used));
    trained->stamps = optional(declare_for(node, parameter, stamps));
    if (!a->row_sums)
        optional(nt_node_declare(node, keeps));
    a->row_sums += nt_row_sum_count((uint32_t)rows);
}

bool nt_optimizer_add(nt_optimizer *optimizer, nt_tensor *parameter, nt_failure *failure) {
    nt_node *node = optimizer->owner;
    nt_trained *trained = nt_pool_take(&node->plan->pool, 1, sizeof *trained);
    if (!trained)
        return nt_fail_memory(failure);
    *trained = (nt_trained){.parameter = parameter, .claim.learner = node};
    if (!nt_learner_claim(&trained->claim, parameter, failure))
        return false;
    const bool adam = optimizer->adam;
    trained->claim.gradient =
        of_job(node, companion(node, parameter, "gradient", NT_TENSOR_STATE, 1));
    trained->momentum =
        companion(node, parameter, adam ? "mean" : "momentum", NT_TENSOR_LEARNING, 1);
    trained->variance = adam ? companion(node, parameter, "variance", NT_TENSOR_LEARNING, 1) : NULL;
    trained->good_copies = optional(companion(node, parameter, "good", NT_TENSOR_LEARNING, 2));
    NT_APPEND_LAST(optimizer->trained, optimizer->last_trained, next, trained);
    optimizer->values += parameter->count;
    if (by_rows(trained))
        train_by_rows(optimizer, trained);
    else
        optimizer->arguments.chunk_count += (uint32_t)nt_divide_up(parameter->count, NT_CHUNK);
    return true;
}

void nt_optimizer_declare(nt_optimizer *optimizer, uint32_t rows) {
    nt_node *node = optimizer->owner;
    nt_optimizer_arguments *a = &optimizer->arguments;
    a->value_share = (float)(1 / fmax(1, (double)optimizer->values));
    a->rows = rows;
    NT_ARENA_SCRATCH(&node->arena, a->squares, (size_t)a->chunk_count + a->row_sums);
    NT_ARENA_SCRATCH(&node->arena, a->loss_sums, nt_loss_sum_count(a));
    NT_ARENA_SCRATCH(&node->arena, a->decision, 1);
    const size_t rollback_words = sizeof(nt_rollback_state) / sizeof(uint32_t);
    const nt_tensor_spec steps = {.name = "steps",
                                  .element = NT_ELEMENT_I64,
                                  .role = NT_TENSOR_LEARNING,
                                  .shape = {1},
                                  .fingerprint = optimizer->adam,
                                  .binding = &a->steps};
    const nt_tensor_spec labelled = {.name = "labelled",
                                     .element = NT_ELEMENT_U32,
                                     .role = NT_TENSOR_STATE,
                                     .shape = {1},
                                     .binding = &a->labelled};
    const nt_tensor_spec losses = {.name = "losses",
                                   .element = NT_ELEMENT_F32,
                                   .role = NT_TENSOR_STATE,
                                   .shape = {a->rows, 2},
                                   .binding = &a->losses};
    const nt_tensor_spec rollback = {.name = "watch",
                                     .element = NT_ELEMENT_U32,
                                     .role = NT_TENSOR_LEARNING,
                                     .shape = {rollback_words},
                                     .binding = &a->rollback};
    optimizer->steps = nt_node_declare(node, steps);
    optimizer->labelled = of_job(node, nt_node_declare(node, labelled));
    optional(of_job(node, nt_node_declare(node, losses)));
    optimizer->rollback = optional(nt_node_declare(node, rollback));
}

static nt_chunk whole_of(const nt_trained *t, size_t count) {
    float *copies = nt_tensor_data(t->good_copies);
    return (nt_chunk){.values = nt_tensor_data(t->parameter),
                      .gradient = nt_tensor_data(t->claim.gradient),
                      .momentum = nt_tensor_data(t->momentum),
                      .variance = nt_tensor_data(t->variance),
                      .copies = {copies, copies + t->parameter->count},
                      .count = (uint32_t)count,
                      .logarithmic = (t->parameter->flags & NT_TENSOR_LOGARITHMIC) != 0};
}

static void emit_on_chunks(const nt_optimizer *optimizer, nt_emitter *emitter,
                           const nt_kernel *kernel) {
    nt_optimizer_arguments *a = nt_emit(emitter, kernel, &optimizer->arguments);
    nt_chunk *chunk = a ? NT_ARENA_ADD(emitter->tables, a->chunks, a->chunk_count) : NULL;
    for (const nt_trained *t = optimizer->trained; chunk && t; t = t->next) {
        for (size_t i = 0; !by_rows(t) && i < t->parameter->count; i += NT_CHUNK)
            *chunk++ = nt_chunk_at(whole_of(t, nt_min_size(NT_CHUNK, t->parameter->count - i)), i);
    }
}

static void emit_on_rows(const nt_optimizer *optimizer, nt_emitter *emitter,
                         const nt_kernel *kernel) {
    const nt_optimizer_arguments *shared = &optimizer->arguments;
    nt_squares *squares = shared->squares + shared->chunk_count;
    for (const nt_trained *t = optimizer->trained; t; t = t->next) {
        if (!by_rows(t))
            continue;
        const nt_rows_arguments a = {.first = whole_of(t, t->parameter->shape[1]),
                                     .rows = (uint32_t)t->parameter->shape[0],
                                     .used = nt_tensor_data(t->claim.used_rows),
                                     .stamps = nt_tensor_data(t->stamps),
                                     .keeps = shared->keeps,
                                     .settings = shared->settings,
                                     .decision = shared->decision,
                                     .squares = squares};
        nt_emit(emitter, kernel, &a);
        squares += nt_row_sum_count(a.rows);
    }
}

void nt_optimizer_emit(const nt_optimizer *optimizer, nt_emitter *emitter) {
    nt_optimizer_arguments decide = optimizer->arguments;
    decide.update_status =
        (uint32_t *)(emitter->frame.outputs + emitter->plan->update_status_offset) +
        (nt_node_learner(optimizer->owner) - emitter->plan->learners);
    emit_on_rows(optimizer, emitter, &nt_measure_rows_kernel);
    emit_on_chunks(optimizer, emitter, &nt_measure_kernel);
    nt_emit(emitter, &nt_decide_kernel, &decide);
    emit_on_rows(optimizer, emitter, &nt_descend_rows_kernel);
    /* Late, so that the next act finds these in the cache. */
    if (decide.chunk_count)
        emit_on_chunks(optimizer, emitter, &nt_descend_kernel);
}

/* The update in flight and the good copies are of all the parameters together, so they are kept
 * only if just those are. */
void nt_optimizer_keep(const nt_optimizer *optimizer, const nt_optimizer *earlier,
                       nt_tensor_matches *matches) {
    bool all = earlier && optimizer->arguments.value_share == earlier->arguments.value_share;
    bool any = false;
    for (const nt_trained *t = optimizer->trained; t; t = t->next) {
        all &= nt_matches_find(matches, t->parameter) && nt_matches_find(matches, t->good_copies);
        any |= nt_matches_find(matches, t->momentum) != NULL;
    }
    if (!any)
        nt_matches_drop(matches, optimizer->steps);
    const nt_node *owner = optimizer->owner;
    const bool same_timing =
        all && earlier && !nt_node_learner(owner)->delay == !nt_node_learner(earlier->owner)->delay;
    for (const nt_tensor *tensor = owner->tensors.first; tensor; tensor = tensor->next_of_node) {
        const bool in_flight = tensor->role == NT_TENSOR_STATE;
        if (nt_tensor_is_bookkeeping(tensor) && !(in_flight ? same_timing : all))
            nt_matches_drop(matches, tensor);
    }
}

double nt_optimizer_cost_ns(const nt_optimizer *optimizer) {
    double sum = 0;
    for (const nt_trained *t = optimizer->trained; t; t = t->next) {
        const nt_node *node = t->parameter->node;
        const nt_node *window = nt_node_replaying_copy(node);
        const double used_ns =
            USED_ROWS_SHARE * node->cost.tick_ns * nt_node_rows(window ? window : node);
        sum +=
            fmin(TRAINED_VALUE_NS * (double)t->parameter->count, by_rows(t) ? used_ns : HUGE_VAL);
    }
    return sum;
}
