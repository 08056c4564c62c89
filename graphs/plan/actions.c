/* Finds the outputs that copy an action, and those that depend on it in any way. */
#include "graphs/plan/actions.h"

#include <stdlib.h>

/* NULL for a source that the model lacks, which the exports refuse. */
static const nt_signal *shown_by(const nt_plan *plan, size_t output) {
    return nt_plan_find_signal(plan, plan->model->outputs[output].source->text);
}

/* Goes back through the nodes that only pick channels, and that run whenever `beat` does. */
static nt_source_channel origin_of(nt_source_channel at, const nt_beat *beat) {
    for (const nt_node *node = at.signal->node; node && !at.lag; node = at.signal->node) {
        const nt_value *first = node->traits.first_channel;
        if (node->beat && node->beat != beat)
            break;
        if (node->traits.picks)
            at = node->traits.picks[at.channel];
        else if (first)
            at = (nt_source_channel){node->edges->signal, at.channel + (uint32_t)first->integer, 0};
        else
            break;
    }
    return at;
}

static bool add_copies(nt_plan *plan, nt_action *action, size_t output) {
    const nt_signal *shown = shown_by(plan, output);
    for (uint32_t i = 0; shown && i < shown->size; ++i) {
        const nt_source_channel origin =
            origin_of((nt_source_channel){shown, i, 0}, action->port->node->beat);
        if (origin.signal != action->port || origin.lag)
            continue;
        nt_action_copy *copy = nt_pool_take(&plan->pool, 1, sizeof *copy);
        if (!copy)
            return false;
        *copy = (nt_action_copy){action->copies, output, i, origin.channel};
        action->copies = copy;
    }
    return true;
}

static bool has_rate_in(const nt_action *action, const nt_model *model) {
    bool found = false;
    for (const nt_action_copy *copy = action->copies; copy; copy = copy->next)
        found |= model->outputs[copy->output].max_rate->given;
    return found;
}

const nt_action *nt_node_action(const nt_node *node) {
    nt_plan *plan = node->plan;
    nt_action *action = nt_pool_take(&plan->pool, 1, sizeof *action);
    if (!action)
        return NULL;
    const size_t bytes = NT_ACTION_LIMITS * sizeof(float) * node->main_port->size;
    *action = (nt_action){.next = plan->actions,
                          .port = node->main_port,
                          .limits_offset = nt_plan_input_space(plan, bytes)};
    for (size_t i = 0; i < plan->model->output_count; ++i) {
        if (!add_copies(plan, action, i))
            return NULL;
    }
    action->has_rate = has_rate_in(action, plan->model);
    return plan->actions = action;
}

static bool reads_any(const nt_node *node, const bool *signals) {
    bool reads = node->traits.repeats && signals[node->traits.repeats->index];
    for (const nt_edge *edge = node->edges; edge; edge = edge->next)
        reads |= signals[edge->signal->index];
    return reads;
}

/* A loop takes another round. The other ports of the action's own node, such as a planned path, do
 * not stand for the action. */
static void mark_dependents(const nt_plan *plan, const nt_signal *action, bool *depends) {
    depends[action->index] = true;
    for (bool news = true; news;) {
        news = false;
        for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
            if (depends[node->main_port->index] || !reads_any(node, depends))
                continue;
            for (const nt_signal *port = node->main_port; port; port = port->next_port)
                depends[port->index] = news = true;
        }
    }
}

static bool find_driven(nt_plan *plan, nt_action *action) {
    bool *drives = nt_pool_take(&plan->pool, plan->model->output_count, sizeof *drives);
    bool *depends = drives ? nt_allocate(plan->last_of.signal->index + 1, sizeof *depends) : NULL;
    if (!depends)
        return false;
    mark_dependents(plan, action->port, depends);
    for (size_t i = 0; i < plan->model->output_count; ++i)
        drives[i] = depends[shown_by(plan, i)->index];
    action->drives = drives;
    free(depends);
    return true;
}

bool nt_plan_follow_actions(nt_plan *plan) {
    for (nt_action *action = plan->actions; action; action = action->next) {
        if (action->port->reach && !find_driven(plan, action))
            return false;
        plan->awaits_guards |= action->drives || action->has_rate;
    }
    return true;
}

bool nt_plan_has_rates_of(const nt_plan *plan, const nt_model *model) {
    bool same = true;
    for (const nt_action *action = plan->actions; action; action = action->next)
        same &= action->has_rate == has_rate_in(action, model);
    return same;
}
