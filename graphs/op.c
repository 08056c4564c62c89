/* The calls with which an op describes a node. */
#include "graphs/op.h"

#include "kernels/support/random.h"

const nt_signal *nt_node_source(nt_node *node, const nt_value *source, nt_failure *failure) {
    nt_signal *signal = nt_plan_source(node->plan, source, failure);
    if (signal)
        signal->consumed = true;
    return signal;
}

/* Takes a record and the name `node.part` from the plan's pool. */
static void *new_part(nt_node *node, size_t size, const char *part, const char **name) {
    void *record = nt_pool_take(&node->plan->pool, 1, size);
    *name = nt_pool_format(&node->plan->pool, "%s.%s", node->name, part);
    node->arena.exhausted |= !record || !*name;
    return node->arena.exhausted ? NULL : record;
}

nt_signal *nt_node_port(nt_node *node, const char *name, nt_element element, uint32_t size,
                        size_t capacity, uint64_t meaning) {
    const char *full_name = NULL;
    nt_signal *signal = new_part(node, sizeof *signal, name, &full_name);
    if (!signal)
        return NULL;
    *signal = (nt_signal){.name = full_name,
                          .node = node,
                          .element = element,
                          .size = size,
                          .bytes = nt_element_bytes(element, capacity),
                          .meaning = nt_hash_text(meaning + size, full_name)};
    nt_arena_add(&node->arena, &signal->storage, signal->bytes, 1);
    NT_APPEND(nt_signal, node->plan->signals, signal);
    if (!node->main_port)
        node->main_port = signal;
    return signal;
}

void *nt_node_tensor(nt_node *node, nt_tensor_spec spec) {
    const char *full_name = NULL;
    nt_tensor *tensor = new_part(node, sizeof *tensor, spec.name, &full_name);
    if (!tensor)
        return NULL;
    *tensor = (nt_tensor){.name = full_name,
                          .node = node,
                          .element = spec.element,
                          .role = spec.role,
                          .count = spec.shape[0] != 0,
                          .meaning = nt_hash_text(spec.meaning, node->op->name),
                          .binding = spec.binding,
                          .after_act = spec.binding};
    for (; tensor->rank < NT_MOST_RANK && spec.shape[tensor->rank]; ++tensor->rank) {
        tensor->shape[tensor->rank] = spec.shape[tensor->rank];
        tensor->count *= spec.shape[tensor->rank];
    }
    tensor->bytes = nt_element_bytes(spec.element, tensor->count);
    if (tensor->count)
        NT_APPEND(nt_tensor, node->plan->tensors, tensor);
    return nt_arena_add(&node->arena, spec.binding, tensor->bytes, 1);
}

void nt_node_pending(nt_node *node, const void *binding, const void *pending) {
    for (nt_tensor *tensor = node->plan->tensors; tensor; tensor = tensor->next) {
        if (tensor->binding == binding)
            tensor->after_act = pending;
    }
}

uint64_t nt_node_seed(const nt_node *node) {
    return nt_hash_text(node->plan->model->seed, node->name);
}
