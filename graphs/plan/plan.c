/* Lists what a plan holds, finds it by name, and frees it. */
#include "graphs/plan/plan.h"
#include <string.h>

bool nt_plan_add_signal(nt_plan *plan, nt_signal *signal) {
    signal->index = plan->last_of.signal ? plan->last_of.signal->index + 1 : 0;
    NT_APPEND_LAST(plan->signals, plan->last_of.signal, next, signal);
    return nt_name_map_add(&plan->by_name.signals, signal->name, signal);
}

bool nt_plan_add_tensor(nt_plan *plan, nt_tensor *tensor) {
    tensor->index = plan->last_of.tensor ? plan->last_of.tensor->index + 1 : 0;
    NT_APPEND_LAST(plan->tensors, plan->last_of.tensor, next, tensor);
    NT_APPEND_LAST(tensor->node->tensors.first, tensor->node->tensors.last, next_of_node, tensor);
    return nt_name_map_add(&plan->by_name.tensors, tensor->name, tensor);
}

size_t nt_plan_frame_space(nt_plan *plan, size_t bytes) {
    size_t offset = plan->output_bytes;
    plan->output_bytes += nt_round_up(bytes, NT_CACHE_LINE);
    return offset;
}

size_t nt_plan_input_space(nt_plan *plan, size_t bytes) {
    const size_t offset = plan->input_bytes;
    plan->input_bytes += nt_round_up(bytes, NT_INPUT_ALIGNMENT);
    return offset;
}

nt_node *nt_plan_find_node(const nt_plan *plan, const char *name, size_t length) {
    return nt_name_map_find(&plan->by_name.nodes, name, length);
}

nt_signal *nt_plan_find_signal(const nt_plan *plan, const char *name) {
    nt_signal *signal = nt_name_map_find(&plan->by_name.signals, name, strlen(name));
    const nt_node *node = signal ? NULL : nt_plan_find_node(plan, name, strlen(name));
    return node ? node->main_port : signal;
}

nt_tensor *nt_plan_find_tensor(const nt_plan *plan, const char *name) {
    return nt_name_map_find(&plan->by_name.tensors, name, strlen(name));
}

const nt_node *nt_node_replaying_copy(const nt_node *node) {
    for (const nt_pass *pass = &node->plan->live_pass; pass; pass = pass->next) {
        if (pass->replays && nt_pass_copy_of(pass, node))
            return nt_pass_copy_of(pass, node);
    }
    return NULL;
}

size_t nt_node_total_bytes(const nt_node *node) {
    size_t bytes = node->arena.bytes;
    for (const nt_pass *pass = &node->plan->live_pass; pass; pass = pass->next)
        bytes += nt_pass_copy_of(pass, node) ? nt_pass_copy_of(pass, node)->arena.bytes : 0;
    return bytes;
}

/* It does not follow the running order, which lacks a node that failed. */
void nt_plan_release(nt_plan *plan) {
    for (const nt_pass *pass = plan->live_pass.next; pass; pass = pass->next) {
        for (size_t i = 0; i < plan->node_count; ++i) {
            if (pass->copies[i])
                nt_arena_release(&pass->copies[i]->arena);
        }
    }
    for (size_t i = 0; i < plan->node_count + plan->learner_count; ++i)
        nt_arena_release(&plan->nodes[i].arena);
    nt_arena_release(&plan->arena);
    nt_name_map_release(&plan->by_name.nodes);
    nt_name_map_release(&plan->by_name.signals);
    nt_name_map_release(&plan->by_name.tensors);
    nt_pool_release(&plan->pool);
    *plan = (nt_plan){0};
}
