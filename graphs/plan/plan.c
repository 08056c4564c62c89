/* Makes a plan from a model: follows the wiring, orders the nodes and lays out their memory. */
#include "graphs/plan/plan.h"

#include "graphs/model/suggest.h"
#include "graphs/plan/op.h"
#include "graphs/plan/reach.h"
#include "kernels/support/random.h"

size_t nt_element_bytes(nt_element element, size_t count) {
    if (element == NT_ELEMENT_BIT)
        return nt_divide_up(count, 32) * sizeof(uint32_t);
    if (element == NT_ELEMENT_I16)
        return count * sizeof(int16_t);
    return count * (element == NT_ELEMENT_F64 || element == NT_ELEMENT_I64 ? 8 : 4);
}

static nt_node *find_node(const nt_plan *plan, const char *name, size_t length) {
    return nt_name_map_find(&plan->by_name.nodes, name, length);
}

bool nt_plan_add_signal(nt_plan *plan, nt_signal *signal) {
    NT_APPEND_LAST(plan->signals, plan->last_of.signal, next, signal);
    return nt_name_map_add(&plan->by_name.signals, signal->name, signal);
}

nt_signal *nt_plan_find_signal(const nt_plan *plan, const char *name) {
    nt_signal *signal = nt_name_map_find(&plan->by_name.signals, name, strlen(name));
    const nt_node *node = signal ? NULL : find_node(plan, name, strlen(name));
    return node ? node->main_port : signal;
}

nt_tensor *nt_plan_find_tensor(const nt_plan *plan, const char *name) {
    return nt_name_map_find(&plan->by_name.tensors, name, strlen(name));
}

/* The engine keeps a few frames. */
static bool check_memory(const nt_node *latest, nt_failure *failure) {
    const nt_plan *plan = latest->plan;
    double bytes = 2 * ((double)plan->input_bytes + (double)plan->output_bytes);
    for (const nt_node *node = plan->first; node; node = node->next)
        bytes += (double)node->arena.bytes;
    return bytes <= (double)plan->max_bytes ||
           nt_fail_at(failure, NT_FAILED_MEMORY, &latest->place,
                      "with '%s' the model" NT_NEEDS_MEMORY, latest->name, bytes / 1e9,
                      (double)plan->max_bytes / 1e9);
}

/* The sum is over all nodes, so small ones wait for the check at the end of the stage. */
static bool check_node_memory(const nt_node *node, nt_failure *failure) {
    return node->arena.bytes < node->plan->max_bytes / 8192 || check_memory(node, failure);
}

/* An op's describe asks for its sources, which describes them in turn. So nodes finish in an
 * order in which they can run. */
bool nt_plan_describe_node(nt_node *node, nt_failure *failure) {
    if (node->stage == NT_NODE_DESCRIBED)
        return true;
    nt_plan *plan = node->plan;
    if (!node->op->replayable && node != plan->learner && node->pass->streams > 1)
        return nt_fail_model(failure, &plan->model->batch_place,
                             "'batch' must be 1, since node '%s' (op: %s) runs a single stream",
                             node->name, node->op->name);
    node->stage = NT_NODE_DESCRIBING;
    node->data = nt_pool_take(&plan->pool, 1, node->op->data_size);
    if (!node->data)
        return nt_fail_memory(failure);
    if (!node->op->describe(node, failure) ||
        (node->op->derive && !node->op->derive(node, node->config, &node->arena, failure)))
        return false;
    if (node->main_port &&
        !nt_node_check_values(node, nt_signal_words(node->main_port), &node->place, failure))
        return false;
    if (node->arena.exhausted || !node->summary)
        return nt_fail_at(failure, NT_FAILED_MEMORY, &node->place, "out of memory for node '%s'",
                          node->name);
    node->stage = NT_NODE_DESCRIBED;
    node->previous = plan->last;
    *(plan->last ? &plan->last->next : &plan->first) = node;
    plan->last = node;
    return check_node_memory(node, failure);
}

static void explain_unknown_source(const nt_plan *plan, const nt_node *node, const nt_value *source,
                                   nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = source->text};
    for (const nt_signal *signal = plan->signals; signal; signal = signal->next) {
        if (signal->node == node)
            nt_suggestion_offer(&suggestion, signal->name);
    }
    for (size_t i = 0; !node && i < plan->node_count; ++i)
        nt_suggestion_offer(&suggestion, plan->nodes[i].name);
    nt_failure_set(failure, NT_FAILED_MODEL, &source->place, "unknown %s '%s'",
                   node ? "port" : "input or node", source->text);
    nt_suggestion_append(&suggestion, failure);
}

static nt_signal *find_source(nt_plan *plan, const nt_value *source, nt_failure *failure) {
    nt_node *node = find_node(plan, source->text, strcspn(source->text, "."));
    if (node && node->stage == NT_NODE_DESCRIBING) {
        nt_failure_set(failure, NT_FAILED_MODEL, &source->place,
                       "'%s' closes a loop: node '%s' would need its own output within one tick",
                       source->text, node->name);
        return NULL;
    }
    if (node && !nt_plan_describe_node(node, failure))
        return NULL;
    nt_signal *signal = nt_plan_find_signal(plan, source->text);
    if (!signal)
        explain_unknown_source(plan, node, source, failure);
    return signal;
}

nt_signal *nt_plan_source(nt_plan *plan, const nt_value *source, nt_failure *failure) {
    nt_signal *signal = find_source(plan, source, failure);
    if (!signal || (signal->element == NT_ELEMENT_F32 && !signal->indices))
        return signal;
    nt_failure_set(
        failure, NT_FAILED_MODEL, &source->place,
        signal->indices
            ? "'%s' is a list of indices, and numbers are needed here"
            : "'%s' holds spikes, and numbers are needed here; give the node `rates` and use those",
        signal->name);
    return NULL;
}

nt_signal *nt_plan_list_source(nt_plan *plan, const nt_value *source, nt_failure *failure) {
    nt_signal *signal = find_source(plan, source, failure);
    if (!signal || signal->element == NT_ELEMENT_BIT || signal->indices)
        return signal;
    nt_failure_set(
        failure, NT_FAILED_MODEL, &source->place,
        "'%s' holds numbers, and a list is needed here: an input with 'indices', or NODE.spikes",
        signal->name);
    return NULL;
}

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
                          .input_offset = plan->input_bytes};
    for (uint32_t i = 0; input->columns && i < input->size; ++i)
        signal->fingerprint = nt_hash_text(signal->fingerprint, input->columns[i]);
    plan->input_bytes += nt_round_up(signal->bytes, 16);
    return nt_plan_add_signal(plan, signal) || nt_fail_memory(failure);
}

static void start_node(nt_plan *plan, nt_node *node, const nt_model_node *given) {
    *node = (nt_node){.plan = plan,
                      .pass = &plan->passes[NT_PASS_LIVE],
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

bool nt_plan_describe(nt_plan *plan, const nt_model *model, size_t max_bytes, nt_failure *failure) {
    plan->max_bytes = max_bytes;
    plan->model = model;
    plan->input_bytes = nt_clock_bytes(model->batch);
    for (unsigned kind = 0; kind < NT_PASSES; ++kind)
        plan->passes[kind] = (nt_pass){(nt_pass_kind)kind, 1, model->batch};
    plan->nodes = nt_pool_take(&plan->pool, model->node_count + 1, sizeof(nt_node));
    if (!plan->nodes)
        return nt_fail_memory(failure);
    plan->node_count = model->node_count;
    for (size_t i = 0; i < model->node_count; ++i) {
        start_node(plan, &plan->nodes[i], &model->nodes[i]);
        if (!nt_name_map_add(&plan->by_name.nodes, model->nodes[i].name, &plan->nodes[i]))
            return nt_fail_memory(failure);
    }
    for (size_t i = 0; i < model->input_count; ++i) {
        if (!add_input(plan, &model->inputs[i], failure))
            return false;
    }
    for (size_t i = 0; i < plan->node_count; ++i) {
        if (!nt_plan_describe_node(&plan->nodes[i], failure))
            return false;
    }
    if (model->learner)
        start_node(plan, plan->learner = &plan->nodes[plan->node_count], model->learner);
    if ((plan->learner && !nt_plan_describe_node(plan->learner, failure)) ||
        !nt_plan_export(plan, failure) || !check_memory(plan->last, failure))
        return false;
    for (nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next)
        draw_first_values(tensor);
    return true;
}

bool nt_plan_lay_out(nt_plan *plan, const nt_target *target, nt_failure *failure) {
    plan->target = *target;
    if (target->cuda)
        NT_ARENA_SCRATCH(&plan->arena, plan->staged_inputs, plan->input_bytes);
    for (nt_node *node = plan->first; node; node = node->next) {
        if ((node->op->lay_out && !node->op->lay_out(node)) || node->arena.exhausted)
            return nt_fail_at(failure, NT_FAILED_MEMORY, &node->place,
                              "out of memory for node '%s'", node->name);
        if (!check_node_memory(node, failure))
            return false;
    }
    return check_memory(plan->last, failure) &&
           (nt_plan_find_reach(plan) || nt_fail_memory(failure));
}

bool nt_plan_derive(const nt_plan *plan, const nt_model *model, nt_arena *blocks,
                    nt_failure *failure) {
    for (const nt_node *node = plan->first; node; node = node->next) {
        const nt_model_node *given =
            node == plan->learner ? model->learner : &model->nodes[node->live - plan->nodes];
        if (node->op->derive && !node->op->derive(node, given->config, blocks, failure))
            return false;
    }
    return !blocks->exhausted || nt_fail_memory(failure);
}

/* It does not follow the running order, which lacks a node that failed. */
void nt_plan_release(nt_plan *plan) {
    for (size_t i = 0; plan->nodes && i <= plan->node_count; ++i) {
        nt_node *node = &plan->nodes[i];
        nt_arena_release(&node->arena);
        for (unsigned kind = 0; kind < NT_PASSES; ++kind) {
            if (node->copies[kind])
                nt_arena_release(&node->copies[kind]->arena);
        }
    }
    nt_arena_release(&plan->arena);
    nt_name_map_release(&plan->by_name.nodes);
    nt_name_map_release(&plan->by_name.signals);
    nt_name_map_release(&plan->by_name.tensors);
    nt_pool_release(&plan->pool);
    *plan = (nt_plan){0};
}
