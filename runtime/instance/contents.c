/* Lists an instance's nodes, groups and tensors, as the host sees them. */
#include "graphs/plan/op.h"
#include "runtime/instance/instance.h"

_Static_assert(+NT_LEARNING == +NT_TENSOR_LEARNING, "roles are tensor roles");

static bool list_node(nt_instance *instance, const nt_node *node, nt_instance_node *entry) {
    const nt_connectome *connectome = node->traits.connectome;
    size_t groups = connectome ? connectome->group_count : 0;
    const size_t bytes = nt_node_total_bytes(node);
    *entry = (nt_instance_node){{node->name, node->op->name, node->traits.summary, bytes},
                                connectome,
                                nt_pool_take(&instance->pool, groups, sizeof(nt_group_info))};
    for (size_t i = 0; entry->groups && i < groups; ++i) {
        const nt_neuron_group *group = &connectome->groups[i];
        entry->groups[i] = (nt_group_info){group->name, group->members, group->count};
    }
    instance->info.model_bytes += bytes;
    return entry->groups;
}

bool nt_instance_list_contents(nt_instance *instance, nt_failure *failure) {
    const nt_plan *plan = &instance->plan;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next)
        ++instance->tensor_count;
    nt_instance_tensor *entry = instance->tensors =
        nt_pool_take(&instance->pool, instance->tensor_count, sizeof *entry);
    instance->nodes = nt_pool_take(&instance->pool, plan->node_count + plan->learner_count,
                                   sizeof *instance->nodes);
    if (!entry || !instance->nodes)
        return nt_fail_memory(failure);
    for (const nt_tensor *t = plan->tensors; t; t = t->next)
        *entry++ = (nt_instance_tensor){
            {t->name, (nt_type)t->element, (nt_role)t->role, t->rank, t->shape, t->count, t->bytes},
            t,
            NULL};
    for (const nt_node *node = plan->first; node; node = node->next) {
        if (node == node->live &&
            !list_node(instance, node, &instance->nodes[instance->info.node_count++]))
            return nt_fail_memory(failure);
    }
    instance->info.period_ns = plan->model->period_ns;
    instance->info.warnings = plan->warnings;
    instance->info.fresh_nodes = instance->weights.fresh_nodes;
    instance->info.batch = plan->model->batch;
    instance->info.model_bytes += plan->arena.bytes;
    return true;
}
