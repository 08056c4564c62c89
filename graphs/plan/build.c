/* The stages of making a plan. */
#include "graphs/plan/build.h"
#include "graphs/plan/actions.h"
#include "graphs/plan/describe.h"
#include "graphs/plan/exports.h"
#include "graphs/plan/reach.h"
#include "graphs/plan/schedule.h"
#include "kernels/support/random.h"

static bool add_input(nt_plan *plan, const nt_model_input *input, nt_failure *failure) {
    const size_t count = (size_t)input->size * plan->model->batch;
    if (count > NT_MAX_VALUES)
        return nt_fail_model(failure, &plan->model->batch_place,
                             "input '%s' would have more than 2^30 values with this 'batch'",
                             input->name);
    nt_signal *signal = nt_pool_take(&plan->pool, 1, sizeof *signal);
    if (!signal)
        return nt_fail_memory(failure);
    *signal = (nt_signal){.name = input->name,
                          .live = signal,
                          .size = input->size,
                          .indices = input->indices,
                          .bytes = nt_element_bytes(NT_ELEMENT_F32, count),
                          .fingerprint = nt_hash_text(
                              input->indices ? nt_mix(input->indices) : input->size, input->name),
                          .names = input->columns};
    for (uint32_t i = 0; input->columns && i < input->size; ++i)
        signal->fingerprint = nt_hash_text(signal->fingerprint, input->columns[i]);
    signal->input_offset = nt_plan_input_space(plan, signal->bytes);
    return nt_plan_add_signal(plan, signal) || nt_fail_memory(failure);
}

static void start_node(nt_plan *plan, nt_node *node, const nt_model_node *given) {
    *node = (nt_node){.plan = plan,
                      .pass = &plan->live_pass,
                      .live = node,
                      .name = given->name,
                      .place = given->place,
                      .op = given->op,
                      .config = given->config};
}

/* It comes last, once the plan is known to fit. */
static void draw_first_values(nt_tensor *tensor) {
    nt_random_init d = tensor->random_init;
    for (size_t i = 0; (d.bound != 0 || d.centre != 0) && i < tensor->count; ++i)
        ((float *)tensor->initial_values)[i] =
            (float)(d.centre + (2 * nt_random_unit(&d.seed) - 1) * d.bound);
}

static bool start_nodes(nt_plan *plan) {
    const nt_model *model = plan->model;
    plan->nodes =
        nt_pool_take(&plan->pool, model->node_count + model->learner_count, sizeof(nt_node));
    plan->learners = nt_pool_take(&plan->pool, model->learner_count, sizeof(nt_learner));
    if (!plan->nodes || !plan->learners)
        return false;
    plan->node_count = model->node_count;
    plan->learner_count = model->learner_count;
    for (size_t i = 0; i < model->learner_count; ++i) {
        plan->learners[i].node = &plan->nodes[model->node_count + i];
        start_node(plan, plan->learners[i].node, &model->learners[i]);
    }
    for (size_t i = 0; i < model->node_count; ++i) {
        start_node(plan, &plan->nodes[i], &model->nodes[i]);
        if (!nt_name_map_add(&plan->by_name.nodes, model->nodes[i].name, &plan->nodes[i]))
            return false;
    }
    return true;
}

static bool close_loop(nt_node *node, bool last, nt_failure *failure) {
    if (!node->op->close_loop || last != (bool)(node->op->can & NT_OP_CLOSES_LAST))
        return true;
    return node->op->close_loop(node, failure) &&
           (!node->arena.exhausted || nt_fail_memory(failure));
}

/* Goes on from the node after `*closed`. Closing a copy's loop may add more copies. */
static bool close_loops(nt_plan *plan, nt_node **closed, nt_failure *failure) {
    for (nt_node *node = *closed ? (*closed)->next : plan->first; node; node = node->next) {
        if (!close_loop(node, false, failure))
            return false;
        *closed = node;
    }
    return true;
}

static bool describe_nodes(nt_plan *plan, nt_failure *failure) {
    const size_t count = plan->node_count + plan->learner_count;
    for (size_t i = 0; i < count; ++i) {
        if (!nt_plan_schedule_node(&plan->nodes[i], failure))
            return false;
    }
    nt_node *closed = NULL;
    for (size_t i = 0; i < count; ++i) {
        if (!nt_plan_describe_node(&plan->nodes[i], failure) ||
            (i + 1 >= plan->node_count && !close_loops(plan, &closed, failure)))
            return false;
    }
    for (size_t i = 0; i < plan->node_count; ++i) {
        if (!close_loop(&plan->nodes[i], true, failure))
            return false;
    }
    return nt_plan_schedule_updates(plan, failure);
}

bool nt_plan_describe(nt_plan *plan, const nt_model *model, size_t max_bytes, nt_failure *failure) {
    plan->max_bytes = max_bytes;
    plan->model = model;
    plan->input_bytes = nt_clock_bytes(model->batch);
    plan->live_pass = (nt_pass){.steps = 1, .streams = model->batch, .state_prefix = ""};
    if (!start_nodes(plan))
        return nt_fail_memory(failure);
    for (size_t i = 0; i < model->input_count; ++i) {
        if (!add_input(plan, &model->inputs[i], failure))
            return false;
    }
    if (!describe_nodes(plan, failure))
        return false;
    nt_plan_mark_learned(plan);
    if (!nt_plan_export(plan, failure) || !nt_plan_check_memory(plan->last, failure))
        return false;
    for (nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next)
        draw_first_values(tensor);
    return true;
}

bool nt_plan_lay_out(nt_plan *plan, const nt_target *target, nt_failure *failure) {
    plan->target = *target;
    if (target->cuda)
        NT_ARENA_SCRATCH(&plan->arena, plan->staged_inputs, plan->input_bytes);
    for (nt_signal *signal = plan->signals; signal; signal = signal->next) {
        if (nt_plan_ships(plan, signal))
            NT_ARENA_SCRATCH(
                &plan->arena, signal->staged,
                nt_steps_end((size_t)signal->size * plan->model->batch, signal->steps));
    }
    for (nt_node *node = plan->first; node; node = node->next) {
        if ((node->op->lay_out && !node->op->lay_out(node)) || node->arena.exhausted)
            return nt_fail_at(failure, NT_FAILED_MEMORY, &node->place,
                              "out of memory for node '%s'", node->name);
        if (!nt_plan_check_node_memory(node, failure))
            return false;
    }
    if (!nt_plan_check_memory(plan->last, failure))
        return false;
    if (!nt_plan_find_reach(plan) || !nt_plan_follow_actions(plan))
        return nt_fail_memory(failure);
    return nt_plan_check_action_spreads(plan, plan->model, failure);
}

bool nt_plan_derive(const nt_plan *plan, const nt_model *model, nt_arena *blocks,
                    nt_failure *failure) {
    if (!nt_plan_check_action_spreads(plan, model, failure))
        return false;
    for (const nt_node *node = plan->first; node; node = node->next) {
        const nt_model_node *given = nt_node_in_model(node, model);
        if (node->op->derive && !node->op->derive(node, given->config, blocks, failure))
            return false;
    }
    return !blocks->exhausted || nt_fail_memory(failure);
}
