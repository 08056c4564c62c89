/* Finds the outputs that copy an action, and those that may take it to the plant. */
#include "graphs/plan/actions.h"

#include <math.h>
#include <stdlib.h>

#include "graphs/plan/declare.h"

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

static bool is_trained_by(const nt_node *node, const nt_learner *learner) {
    bool found = false;
    for (const nt_tensor *tensor = node->plan->tensors; tensor; tensor = tensor->next)
        found |= tensor->node == node && tensor->claim && tensor->claim->learner == learner->node;
    return found;
}

/* Whether the node learns what labels follow from its sources. One that learns from other inputs,
 * such as an inverse model, is asked about its sources in order to bring them about. */
static bool predicts(const nt_node *node) {
    const nt_plan *plan = node->plan;
    if (!nt_node_adapts_here(node))
        return false;
    if (node->traits.adapts)
        return nt_flagged_value(&node->op->keys, node->config, NT_KEY_HORIZON);
    bool found = false;
    for (size_t i = 0; i < plan->learner_count; ++i)
        found |= plan->learners[i].labels && is_trained_by(node, &plan->learners[i]);
    return found;
}

static void mark_ports(const nt_signal *first, bool *marked) {
    for (const nt_signal *port = first; port; port = port->next_port)
        marked[port->index] = true;
}

typedef enum extent {
    UP_TO_PREDICTIONS,
    THROUGH_ALL_NODES
} extent;

/* Adds the signals that depend on the marked ones. A loop takes another round. */
static void mark_dependents(const nt_plan *plan, extent how_far, bool *marked) {
    for (bool news = true; news;) {
        news = false;
        for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
            if (marked[node->main_port->index] || !reads_any(node, marked))
                continue;
            if (how_far == UP_TO_PREDICTIONS && predicts(node))
                continue;
            mark_ports(node->main_port, marked);
            news = true;
        }
    }
}

/* Each has a flag for each signal. */
typedef struct dependents {
    bool *of_action;
    bool *of_labels;
    bool *of_learning;
} dependents;

static void mark_labels(const nt_plan *plan, bool *marked) {
    const nt_signal *input = plan->signals;
    for (size_t i = 0; i < plan->model->input_count; ++i, input = input->next)
        marked[input->index] = plan->model->inputs[i].hold == NT_HOLD_TARGET;
    mark_dependents(plan, UP_TO_PREDICTIONS, marked);
}

/* A planner's path and cost come from its model, though the nodes of that are not its sources. */
static void mark_learning(const nt_plan *plan, const nt_action *action, bool *marked) {
    for (const nt_signal *signal = plan->signals; signal; signal = signal->next)
        marked[signal->index] = signal->learned || (signal->node && signal->node->traits.adapts);
    mark_ports(action->port->next_port, marked);
    mark_dependents(plan, THROUGH_ALL_NODES, marked);
}

static const nt_signal *spread_of(const nt_plan *plan, size_t output) {
    const nt_export *export = plan->exports;
    while (export->kind != NT_EXPORT_OUTPUT || output--)
        export = export->next;
    return export->spread ? export->spread->signal : NULL;
}

static bool add_drives(nt_plan *plan, nt_action *action, const dependents *found, size_t output) {
    const nt_signal *shown = shown_by(plan, output);
    const nt_signal *spread = spread_of(plan, output);
    for (uint32_t i = 0; i < shown->size; ++i) {
        const uint32_t origin =
            origin_of((nt_source_channel){shown, i, 0}, action->port->node->beat).signal->index;
        if (!found->of_action[origin])
            continue;
        nt_action_drive *drive = nt_pool_take(&plan->pool, 1, sizeof *drive);
        if (!drive)
            return false;
        *drive =
            (nt_action_drive){.next = action->drives,
                              .output = output,
                              .output_channel = i,
                              .reads_labels = found->of_labels[origin],
                              .has_learned_spread = spread && found->of_learning[spread->index]};
        action->drives = drive;
    }
    return true;
}

/* The other ports of the action's own node, such as a planned path, do not stand for the action. */
static bool follow(nt_plan *plan, nt_action *action, const dependents *found, extent how_far) {
    found->of_action[action->port->index] = true;
    mark_dependents(plan, how_far, found->of_action);
    for (size_t i = 0; i < plan->model->output_count; ++i) {
        if (!add_drives(plan, action, found, i))
            return false;
    }
    return true;
}

/* A prediction is only watched, unless the action has no other way to the plant. */
static bool find_drives(nt_plan *plan, nt_action *action) {
    const size_t signals = (size_t)plan->last_of.signal->index + 1;
    bool *flags = nt_allocate(3 * signals, sizeof *flags);
    if (!flags)
        return false;
    const dependents found = {flags, flags + signals, flags + 2 * signals};
    mark_labels(plan, found.of_labels);
    mark_learning(plan, action, found.of_learning);
    bool room = follow(plan, action, &found, UP_TO_PREDICTIONS);
    if (room && !action->drives)
        room = follow(plan, action, &found, THROUGH_ALL_NODES);
    free(flags);
    return room;
}

bool nt_plan_follow_actions(nt_plan *plan) {
    for (nt_action *action = plan->actions; action; action = action->next) {
        if (action->port->reach && !find_drives(plan, action))
            return false;
        plan->awaits_guards |= action->drives || action->has_rate;
    }
    return true;
}

/* A list of the wrong length is left for the guard to refuse. */
static bool limits_channel(const nt_value *limit, uint32_t channel) {
    const size_t at = limit->count == 1 ? 0 : channel;
    return at < limit->count && isfinite(limit->items[at].number);
}

static bool check_spreads(const nt_action *action, const nt_model *model, nt_failure *failure) {
    for (const nt_action_drive *drive = action->drives; drive; drive = drive->next) {
        const nt_model_output *output = &model->outputs[drive->output];
        if (drive->has_learned_spread && limits_channel(output->max_spread, drive->output_channel))
            return nt_fail_model(
                failure, &output->max_spread->place,
                "'max_spread' would hold output '%s' at its fallback for good: its spread falls "
                "only by learning, and nothing is learned while the action of planner '%s' is not "
                "sent; remove 'max_spread', or learn from what was sent, with 'learn.inputs' and a "
                "'previous' of the output",
                output->name, action->port->node->name);
    }
    return true;
}

bool nt_plan_check_action_spreads(const nt_plan *plan, const nt_model *model, nt_failure *failure) {
    for (const nt_action *action = plan->actions; action; action = action->next) {
        if (!check_spreads(action, model, failure))
            return false;
    }
    return true;
}

bool nt_plan_has_rates_of(const nt_plan *plan, const nt_model *model) {
    bool same = true;
    for (const nt_action *action = plan->actions; action; action = action->next)
        same &= action->has_rate == has_rate_in(action, model);
    return same;
}
