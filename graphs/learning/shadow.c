/* Finds the nodes that depend on a replaced input, and copies just those. */
#include "graphs/learning/shadow.h"
#include "graphs/model/suggest.h"
#include "graphs/plan/channel_names.h"
#include "graphs/plan/describe.h"
#include <string.h>

static nt_signal *shadow_signal(nt_pass *pass, nt_signal *live, nt_failure *failure) {
    const nt_node *node = live->node;
    const bool *differs = ((const nt_shadow *)pass)->differs;
    const nt_node *feeder = node && node->traits.has_one_state ? node->traits.repeats->node : NULL;
    if (feeder && differs[feeder - feeder->plan->nodes]) {
        (void)nt_fail_model(failure, &feeder->place,
                            "node '%s' has one 'state', so nothing that learns can see an input of "
                            "'%s.inputs' through it",
                            feeder->name, pass->owner->name);
        return NULL;
    }
    if (!node || !differs[node - node->plan->nodes])
        return live;
    if (node->op->can & (NT_OP_COPYABLE | NT_OP_RUNS_TWICE))
        return nt_pass_copy(pass, live, failure);
    (void)nt_fail_model(failure, &node->place,
                        "node '%s' (op: %s) cannot run a second time, so nothing that learns can "
                        "see an input of '%s.inputs' through it",
                        node->name, node->op->name, pass->owner->name);
    return NULL;
}

static nt_signal *find_signal(const nt_plan *plan, const char *name, const nt_place *place,
                              nt_failure *failure) {
    nt_signal *found = nt_plan_find_signal(plan, name);
    if (found && found->element == NT_ELEMENT_F32)
        return found;
    nt_suggestion suggestion = {.unknown = name};
    for (const nt_signal *signal = plan->signals; signal; signal = signal->next) {
        if (signal->element == NT_ELEMENT_F32)
            nt_suggestion_offer(&suggestion, nt_signal_short_name(signal));
    }
    (void)nt_fail_suggesting(failure, NT_FAILED_MODEL, place, &suggestion,
                             "the model has no input '%s', nor a node with such numbers", name);
    return NULL;
}

static bool replace_inputs(nt_pass *pass, const nt_value *inputs, nt_failure *failure) {
    const nt_plan *plan = pass->owner->plan;
    for (size_t i = 0; i < inputs->count; ++i) {
        const nt_value *item = &inputs->items[i];
        nt_signal *acted = find_signal(plan, item->name, &item->name_place, failure);
        nt_signal *learned = acted ? find_signal(plan, item->text, &item->place, failure) : NULL;
        if (!learned)
            return false;
        if (learned->size != acted->size)
            return nt_fail_model(failure, &item->place,
                                 "'%s' has size %u, so it cannot stand for '%s' of size %u",
                                 learned->name, learned->size, acted->name, acted->size);
        if (learned->indices != acted->indices)
            return nt_fail_model(failure, &item->place,
                                 "'%s' cannot stand for '%s', since their 'indices' differ",
                                 learned->name, acted->name);
        if (!nt_signals_check_order(acted, learned, &item->place, failure))
            return false;
        pass->signals[acted->index] = learned;
    }
    return true;
}

static bool reads_a_difference(const nt_shadow *shadow, const nt_node *node) {
    bool differs = false;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next) {
        const nt_signal *source = edge->signal;
        differs |= shadow->pass.signals[source->index] ||
                   (source->node && shadow->differs[source->node - node->plan->nodes]);
    }
    return differs;
}

/* A loop takes another round. */
static void mark_dependents(nt_shadow *shadow) {
    const nt_plan *plan = shadow->pass.owner->plan;
    for (bool news = true; news;) {
        news = false;
        for (const nt_node *node = plan->first; node; node = node->next) {
            if (node != node->live || nt_node_is_learner(node) ||
                shadow->differs[node - plan->nodes] || !reads_a_difference(shadow, node))
                continue;
            shadow->differs[node - plan->nodes] = news = true;
        }
    }
}

bool nt_shadow_open(nt_shadow *shadow, nt_node *owner, const nt_value *inputs,
                    nt_failure *failure) {
    static const nt_pass_calls calls = {.signal = shadow_signal};
    nt_plan *plan = owner->plan;
    *shadow = (nt_shadow){{.owner = owner,
                           .calls = &calls,
                           .steps = 1,
                           .streams = plan->model->batch,
                           .adapts = true,
                           .state_prefix = "shadow_"},
                          nt_pool_take(&plan->pool, plan->node_count, sizeof(bool))};
    if (!shadow->differs)
        return nt_fail_memory(failure);
    if (!nt_pass_open(&shadow->pass, failure) || !replace_inputs(&shadow->pass, inputs, failure))
        return false;
    mark_dependents(shadow);
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (node->traits.adapts && !nt_pass_signal(&shadow->pass, node->main_port, failure))
            return false;
    }
    return true;
}
