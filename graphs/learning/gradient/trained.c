/* Works out which nodes go backward and which parameters are trained, and gives them their memory.
 */
#include "graphs/learning/gradient/learner.h"
#include "graphs/model/suggest.h"

static bool names(const nt_value *item, const nt_tensor *tensor) {
    return strcmp(item->text, tensor->name) == 0 || strcmp(item->text, tensor->node->name) == 0;
}

static bool check_frozen(const nt_plan *plan, const nt_value *item, nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = item->text};
    const nt_node *offered = NULL;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (!tensor->trainable)
            continue;
        if (names(item, tensor))
            return true;
        if (offered != tensor->node)
            nt_suggestion_offer(&suggestion, (offered = tensor->node)->name);
        nt_suggestion_offer(&suggestion, tensor->name);
    }
    return nt_fail_suggesting(failure, NT_FAILED_MODEL, &item->place, &suggestion,
                              "'%s' is no node or parameter that gradients train", item->text);
}

static bool is_trained(const nt_learn_config *c, const nt_tensor *tensor) {
    bool trained = tensor->trainable;
    for (size_t i = 0; trained && i < c->frozen.count; ++i)
        trained = !names(&c->frozen.items[i], tensor);
    return trained;
}

static nt_node *upstream(const nt_edge *edge) {
    return edge->differentiable ? edge->signal->node : NULL;
}

/* Leaves `backward` set on the nodes that lie between a trained parameter and `last`. The first
 * loop meets the readers of a signal in the order in which they will write its gradient. */
static void mark_backward(const nt_learn_config *c, nt_plan *plan, nt_node *last) {
    last->backward = true;
    for (nt_node *node = plan->last; node; node = node->previous) {
        for (nt_edge *edge = node->edges; node->backward && edge; edge = edge->next) {
            if (upstream(edge)) {
                edge->adds = upstream(edge)->backward;
                upstream(edge)->backward = true;
            }
        }
    }
    plan->learner->backward = false;
    for (nt_node *node = plan->first; node; node = node->next) {
        for (const nt_tensor *tensor = node->live->tensors; node->backward && tensor;
             tensor = tensor->next_of_node)
            node->trains |= is_trained(c, tensor);
        bool passes_on = false;
        for (const nt_edge *edge = node->edges; edge; edge = edge->next)
            passes_on |= upstream(edge) && upstream(edge)->backward;
        node->backward &= node->trains || passes_on;
    }
}

static nt_tensor *of_job(const nt_node *node, nt_tensor *tensor) {
    if (tensor)
        tensor->of_job = node->plan->update_delay;
    return tensor;
}

static nt_tensor *optional(nt_tensor *tensor) {
    if (tensor)
        tensor->optional = true;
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

static void train_by_rows(nt_node *node, nt_tensor *parameter, nt_trained *trained) {
    nt_optimizer_arguments *a = &((nt_learner *)node->data)->optimizer;
    const size_t rows = parameter->shape[0];
    const nt_tensor_spec used = {"used", NT_ELEMENT_U32, NT_TENSOR_STATE, .shape = {1 + rows}};
    const nt_tensor_spec stamps = {"stamps", NT_ELEMENT_U32, NT_TENSOR_LEARNING,
                                   .shape = {rows, 2}};
    const nt_tensor_spec keeps = {.name = "keeps",
                                  .element = NT_ELEMENT_U32,
                                  .role = NT_TENSOR_LEARNING,
                                  .shape = {2},
                                  .binding = &a->keeps};
    parameter->used_rows = of_job(node, declare_for(node, parameter, used));
    trained->stamps = optional(declare_for(node, parameter, stamps));
    if (!a->row_sums)
        optional(nt_node_declare(node, keeps));
    a->row_sums += nt_row_sum_count((uint32_t)rows);
}

static void train(nt_node *node, nt_tensor *parameter) {
    const nt_learn_config *c = node->config;
    nt_learner *learner = node->data;
    nt_trained *trained = nt_pool_take(&node->plan->pool, 1, sizeof *trained);
    node->arena.exhausted |= !trained;
    if (!trained)
        return;
    bool adam = c->optimizer.integer == NT_OPTIMIZER_ADAMW;
    parameter->gradient = of_job(node, companion(node, parameter, "gradient", NT_TENSOR_STATE, 1));
    trained->parameter = parameter;
    parameter->node->learned = true;
    trained->momentum =
        companion(node, parameter, adam ? "mean" : "momentum", NT_TENSOR_LEARNING, 1);
    trained->variance = adam ? companion(node, parameter, "variance", NT_TENSOR_LEARNING, 1) : NULL;
    trained->copies = optional(companion(node, parameter, "good", NT_TENSOR_LEARNING, 2));
    NT_APPEND_LAST(learner->trained, learner->last_trained, next, trained);
    if (parameter->by_rows)
        train_by_rows(node, parameter, trained);
    else
        learner->optimizer.chunk_count += (uint32_t)nt_divide_up(parameter->count, NT_CHUNK);
}

static void mark_learned(nt_plan *plan) {
    for (nt_node *node = plan->first; node; node = node->next) {
        for (const nt_edge *edge = node->edges; edge; edge = edge->next)
            node->learned |= edge->signal->node && edge->signal->node->learned;
    }
}

static void declare_optimizer(nt_node *node) {
    const nt_learn_config *c = node->config;
    nt_learner *learner = node->data;
    nt_optimizer_arguments *a = &learner->optimizer;
    size_t values = 0;
    for (const nt_trained *trained = learner->trained; trained; trained = trained->next)
        values += trained->parameter->count;
    a->value_share = (float)(1 / fmax(1, (double)values));
    a->rows = nt_node_rows(learner->output->node);
    NT_ARENA_SCRATCH(&node->arena, a->squares, (size_t)a->chunk_count + a->row_sums);
    NT_ARENA_SCRATCH(&node->arena, a->loss_sums, nt_loss_sum_count(a));
    NT_ARENA_SCRATCH(&node->arena, a->decision, 1);
    node->plan->update_status_offset = nt_plan_frame_space(node->plan, sizeof *a->update_status);
    const bool adam = c->optimizer.integer == NT_OPTIMIZER_ADAMW;
    const size_t rollback_words = sizeof(nt_rollback_state) / sizeof(uint32_t);
    const nt_tensor_spec steps = {.name = "steps",
                                  .element = NT_ELEMENT_I64,
                                  .role = NT_TENSOR_LEARNING,
                                  .shape = {1},
                                  .fingerprint = adam,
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
    const nt_tensor_spec watch = {.name = "watch",
                                  .element = NT_ELEMENT_U32,
                                  .role = NT_TENSOR_LEARNING,
                                  .shape = {rollback_words},
                                  .binding = &a->rollback};
    learner->steps = nt_node_declare(node, steps);
    learner->labelled = of_job(node, nt_node_declare(node, labelled));
    optional(of_job(node, nt_node_declare(node, losses)));
    learner->watch = optional(nt_node_declare(node, watch));
    nt_node_summarise(node, "%s on %zu values, %u windows of %u ticks every %u", c->optimizer.text,
                      values, learner->pick.count, learner->pick.steps, node->plan->update_every);
}

bool nt_learner_choose_trained(nt_node *node, nt_failure *failure) {
    const nt_learn_config *c = node->config;
    nt_plan *plan = node->plan;
    for (size_t i = 0; i < c->frozen.count; ++i) {
        if (!check_frozen(plan, &c->frozen.items[i], failure))
            return false;
    }
    nt_node *last = nt_learner_of(plan)->output->node;
    if (last)
        mark_backward(c, plan, last);
    if (!last || !last->backward)
        return nt_fail_model(
            failure, &c->output.place,
            "nothing can be trained: no gradient from '%s' reaches a parameter that is not frozen",
            c->output.text);
    for (nt_node *each = plan->first; each; each = each->next) {
        if (each->backward)
            nt_arena_scratch(&each->arena, &each->gradient, each->main_port->bytes, 1);
        for (nt_tensor *tensor = each->live->tensors; each->trains && tensor;
             tensor = tensor->next_of_node) {
            if (is_trained(c, tensor))
                train(node, tensor);
        }
    }
    mark_learned(plan);
    declare_optimizer(node);
    nt_learner_declare_safeguards(node);
    return true;
}
