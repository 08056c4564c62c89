/* Copies nodes into the shadow and window passes, and lists what a window needs recorded. */
#include "graphs/learning/gradient/passes.h"

#include "graphs/learning/gradient/learner.h"
#include "graphs/model/suggest.h"

static bool copy_node(nt_node *live, nt_pass_kind kind, nt_failure *failure) {
    nt_plan *plan = live->plan;
    if (!live->op->replayable)
        return nt_fail_model(failure, &live->place,
                             "node '%s' (op: %s) cannot run a second time, so nothing that learns "
                             "can see an input of 'learn.inputs' through it",
                             live->name, live->op->name);
    nt_node *copy = live->copies[kind] = nt_pool_take(&plan->pool, 1, sizeof *copy);
    if (!copy)
        return nt_fail_memory(failure);
    *copy = (nt_node){.plan = plan,
                      .pass = &plan->passes[kind],
                      .live = live,
                      .name = live->name,
                      .place = live->place,
                      .op = live->op,
                      .config = live->config};
    return nt_plan_describe_node(copy, failure);
}

bool nt_window_add_input(nt_node *node, nt_gather_kind kind, uint32_t steps, nt_signal *live,
                         void *binding) {
    nt_plan *plan = node->plan;
    nt_window_input *gathered = nt_pool_take(&plan->pool, 1, sizeof *gathered);
    size_t rows = (size_t)steps * plan->passes[NT_PASS_WINDOW].streams;
    node->arena.exhausted |= !gathered || rows > NT_MAX_VALUES / nt_signal_words(live);
    if (node->arena.exhausted)
        return false;
    *gathered = (nt_window_input){.kind = kind, .steps = steps, .live = live, .binding = binding};
    NT_APPEND(nt_window_input, nt_learner_of(plan)->window_inputs, gathered);
    nt_arena_scratch(&node->arena, binding, rows * nt_signal_words(live), sizeof(float));
    return true;
}

static bool gather_signal(nt_plan *plan, nt_signal *live, nt_failure *failure) {
    nt_signal *signal = live->twins[NT_PASS_WINDOW] = nt_pool_take(&plan->pool, 1, sizeof *signal);
    if (signal)
        *signal = (nt_signal){.name = live->name,
                              .node = plan->learner,
                              .element = live->element,
                              .size = live->size,
                              .indices = live->indices,
                              .fingerprint = live->fingerprint,
                              .live = live};
    return (signal &&
            nt_window_add_input(plan->learner, NT_GATHER_STEPS, plan->passes[NT_PASS_WINDOW].steps,
                                live, &signal->storage)) ||
           nt_fail_at(failure, NT_FAILED_MEMORY, &plan->learner->place,
                      "out of memory for the windows of '%s'", live->name);
}

nt_signal *nt_pass_signal(nt_plan *plan, nt_pass_kind kind, nt_signal *live, nt_failure *failure) {
    nt_node *node = live->node;
    if (live->twins[kind])
        return live->twins[kind];
    if (kind == NT_PASS_LIVE || (kind == NT_PASS_SHADOW && !(node && node->shadowed)))
        return live;
    bool is_gathered = kind == NT_PASS_WINDOW && !(node && node->op->replayable);
    return (is_gathered ? gather_signal(plan, live, failure) : copy_node(node, kind, failure))
               ? live->twins[kind]
               : NULL;
}

const nt_tensor *nt_pass_copy_tensor(nt_node *node, const nt_tensor *tensor) {
    nt_tensor_copy *copied = nt_pool_take(&node->plan->pool, 1, sizeof *copied);
    node->arena.exhausted |= !copied;
    if (!copied)
        return NULL;
    *copied = (nt_tensor_copy){.from = tensor, .copy = {.binding = &copied->copy.data}};
    nt_arena_scratch(&node->arena, &copied->copy.data, tensor->bytes, 1);
    NT_APPEND(nt_tensor_copy, nt_learner_of(node->plan)->tensor_copies, copied);
    return &copied->copy;
}

static nt_signal *find_input(const nt_plan *plan, const char *name, const nt_place *place,
                             nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = name};
    for (nt_signal *signal = plan->signals; signal && !signal->node; signal = signal->next) {
        if (strcmp(signal->name, name) == 0)
            return signal;
        nt_suggestion_offer(&suggestion, signal->name);
    }
    (void)nt_fail_suggesting(failure, NT_FAILED_MODEL, place, &suggestion,
                             "the model has no input '%s'", name);
    return NULL;
}

bool nt_pass_replace_inputs(nt_plan *plan, const nt_value *inputs, nt_failure *failure) {
    for (size_t i = 0; i < inputs->count; ++i) {
        const nt_value *item = &inputs->items[i];
        nt_signal *acted = find_input(plan, item->name, &item->name_place, failure);
        nt_signal *taught = acted ? find_input(plan, item->text, &item->place, failure) : NULL;
        if (!taught)
            return false;
        if (taught->size != acted->size)
            return nt_fail_model(failure, &item->place,
                                 "'%s' has size %u, so it cannot stand for '%s' of size %u",
                                 taught->name, taught->size, acted->name, acted->size);
        if (taught->indices != acted->indices)
            return nt_fail_model(failure, &item->place,
                                 "'%s' cannot stand for '%s', since their 'indices' differ",
                                 taught->name, acted->name);
        acted->twins[NT_PASS_SHADOW] = taught;
    }
    for (nt_node *node = plan->first; node; node = node->next) {
        for (const nt_edge *edge = node->edges; edge; edge = edge->next) {
            const nt_signal *source = edge->signal;
            node->shadowed |=
                source->node ? source->node->shadowed : source->twins[NT_PASS_SHADOW] != NULL;
        }
    }
    for (nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (node->adapts && !nt_pass_signal(plan, NT_PASS_SHADOW, node->main_port, failure))
            return false;
    }
    return true;
}
