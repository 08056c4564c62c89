/* The calls with which an op describes a node. */
#include "graphs/plan/op.h"

#include "graphs/learning/gradient/passes.h"
#include "kernels/support/random.h"

static void *take(nt_node *node, size_t size) {
    void *record = nt_pool_take(&node->plan->pool, 1, size);
    node->arena.exhausted |= !record;
    return record;
}

/* `node.part`. A part with a dot in it is already a whole name. */
static const char *full_name(nt_node *node, const char *prefix, const char *part) {
    nt_pool *pool = &node->plan->pool;
    const char *name = strchr(part, '.')
                           ? nt_pool_format(pool, "%s", part)
                           : nt_pool_format(pool, "%s.%s%s", node->name, prefix, part);
    node->arena.exhausted |= !name;
    return name;
}

static const nt_signal *connect(nt_node *node, nt_signal *signal, bool differentiable,
                                nt_failure *failure) {
    signal = signal ? nt_pass_signal(node->plan, node->pass->kind, signal, failure) : NULL;
    if (!signal)
        return NULL;
    nt_edge *edge = take(node, sizeof *edge);
    if (!edge) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *edge = (nt_edge){.signal = signal, .differentiable = differentiable};
    NT_APPEND(nt_edge, node->edges, edge);
    signal->consumed = true;
    return signal;
}

const nt_signal *nt_node_source(nt_node *node, const nt_value *source, nt_failure *failure) {
    return connect(node, nt_plan_source(node->plan, source, failure), node->op->replayable,
                   failure);
}

const nt_signal *nt_node_list(nt_node *node, const nt_value *source, nt_failure *failure) {
    return connect(node, nt_plan_list_source(node->plan, source, failure), false, failure);
}

const nt_signal *nt_node_data(nt_node *node, const nt_value *source, uint32_t size,
                              nt_failure *failure) {
    const nt_signal *signal =
        connect(node, nt_plan_source(node->plan, source, failure), false, failure);
    if (!signal || !size || signal->size == size)
        return signal;
    nt_failure_set(failure, NT_FAILED_MODEL, &source->place,
                   "'%s' has size %u, and size %u is needed here", source->text, signal->size,
                   size);
    return NULL;
}

bool nt_node_check_values(const nt_node *node, size_t per_row, const nt_place *place,
                          nt_failure *failure) {
    return per_row <= NT_MAX_VALUES / nt_node_rows(node) ||
           nt_fail_model(
               failure, place,
               "node '%s' would have more than 2^30 values, for %u streams or windows of %u ticks",
               node->name, node->pass->streams, node->pass->steps);
}

const nt_edge *nt_node_edge(const nt_node *node, size_t index) {
    const nt_edge *edge = node->edges;
    while (!edge->differentiable || index--)
        edge = edge->next;
    return edge;
}

nt_sink nt_node_sink(const nt_node *node, size_t index) {
    const nt_edge *edge = nt_node_edge(node, index);
    return (nt_sink){edge->signal->node ? edge->signal->node->gradient : NULL, edge->adds};
}

nt_signal *nt_node_port(nt_node *node, const char *name, nt_element element, uint32_t size,
                        size_t capacity, uint64_t fingerprint) {
    nt_signal *signal = take(node, sizeof *signal);
    name = full_name(node, "", name);
    if (!signal || !name)
        return NULL;
    *signal = (nt_signal){.name = name,
                          .node = node,
                          .element = element,
                          .size = size,
                          .bytes = nt_element_bytes(element, capacity * nt_node_rows(node)),
                          .fingerprint = nt_hash_text(fingerprint + size, name)};
    nt_arena_scratch(&node->arena, &signal->storage, signal->bytes, 1);
    if (node == node->live && !nt_plan_add_signal(node->plan, signal)) {
        node->arena.exhausted = true;
        return NULL;
    }
    signal->live = nt_plan_find_signal(node->plan, name);
    signal->live->twins[node->pass->kind] = signal;
    if (!node->main_port)
        node->main_port = signal;
    return signal;
}

nt_tensor *nt_node_declare(nt_node *node, nt_tensor_spec spec) {
    bool shared = node != node->live && spec.role != NT_TENSOR_STATE;
    const char *name = full_name(node, node == node->live || shared ? "" : "shadow_", spec.name);
    if (name && shared)
        return nt_plan_find_tensor(node->plan, name);
    nt_tensor *tensor = take(node, sizeof *tensor);
    if (!tensor || !name)
        return NULL;
    void *binding = spec.binding ? spec.binding : &tensor->data;
    *tensor = (nt_tensor){.name = name,
                          .node = node,
                          .element = spec.element,
                          .role = spec.role,
                          .count = spec.shape[0] != 0,
                          .fingerprint = nt_hash_text(spec.fingerprint, node->op->name),
                          .binding = binding,
                          .after_act = binding};
    for (; tensor->rank < NT_MAX_RANK && spec.shape[tensor->rank]; ++tensor->rank) {
        tensor->shape[tensor->rank] = spec.shape[tensor->rank];
        node->arena.exhausted |=
            __builtin_mul_overflow(tensor->count, spec.shape[tensor->rank], &tensor->count) ||
            tensor->count > SIZE_MAX / 8;
    }
    tensor->bytes = nt_element_bytes(spec.element, tensor->count);
    if (tensor->count) {
        nt_plan *plan = node->plan;
        NT_APPEND_LAST(plan->tensors, plan->last_of.tensor, next, tensor);
        NT_APPEND_LAST(node->tensors, node->last_tensor, next_of_node, tensor);
        node->arena.exhausted |= !nt_name_map_add(&plan->by_name.tensors, name, tensor);
    }
    tensor->initial_values =
        node->arena.exhausted ? NULL : nt_arena_add(&node->arena, binding, tensor->bytes, 1);
    return tensor->initial_values ? tensor : NULL;
}

nt_tensor *nt_node_weights(nt_node *node, const char *name, size_t rows, size_t columns,
                           uint64_t fingerprint) {
    nt_tensor *tensor = nt_node_declare(node, (nt_tensor_spec){.name = name,
                                                               .element = NT_ELEMENT_F32,
                                                               .role = NT_TENSOR_PARAMETER,
                                                               .shape = {rows, columns},
                                                               .fingerprint = fingerprint});
    if (tensor)
        tensor->trainable = true;
    return tensor;
}

void nt_node_fill_uniform(const nt_node *node, nt_tensor *tensor, double bound, uint64_t *seed) {
    if (!nt_node_initial_values(node, tensor) || bound == 0)
        return;
    tensor->random_init = (nt_random_init){0, bound, *seed};
    *seed = nt_random_skip(*seed, tensor->count);
}

const nt_past *nt_node_past(nt_node *node, const char *name, const nt_signal *signal,
                            uint32_t depth) {
    return nt_node_past_of_rows(node, name, signal, depth, node->pass->streams);
}

const nt_past *nt_node_past_of_rows(nt_node *node, const char *name, const nt_signal *signal,
                                    uint32_t depth, uint32_t rows) {
    nt_past *past = signal ? take(node, sizeof *past) : NULL;
    if (!past)
        return NULL;
    *past = (nt_past){.signal = signal, .ring = {NULL, depth, rows * nt_signal_words(signal)}};
    if (node->pass->kind == NT_PASS_WINDOW)
        return nt_window_add_past(node, past) ? past : NULL;
    ((nt_signal *)signal)->consumed = true;
    NT_APPEND_LAST(node->plan->pasts, node->plan->last_of.past, next, past);
    nt_tensor_spec spec = {.name = name,
                           .element =
                               signal->element == NT_ELEMENT_BIT ? NT_ELEMENT_U32 : signal->element,
                           .role = NT_TENSOR_STATE,
                           .shape = {depth, rows, nt_signal_words(signal)},
                           .fingerprint = signal->fingerprint,
                           .binding = &past->ring.values};
    nt_tensor *tensor = nt_node_declare(node, spec);
    if (tensor)
        tensor->is_ring = true;
    return tensor ? past : NULL;
}

bool nt_check_past_ticks(const nt_value *ticks, nt_failure *failure) {
    return ticks->integer <= NT_MAX_PAST_TICKS ||
           nt_fail_model(failure, &ticks->place,
                         "%s is more than the 2^24 ticks that a model can look back", ticks->text);
}

const nt_tensor *nt_node_steady(nt_node *node, const nt_tensor *tensor) {
    bool may_change =
        tensor && tensor->role != NT_TENSOR_CONSTANT && node->pass->kind == NT_PASS_WINDOW;
    return may_change ? nt_pass_copy_tensor(node, tensor) : tensor;
}

const nt_partials *nt_node_partials(nt_node *node, const nt_tensor *tensor, uint32_t parts) {
    nt_partials *partials = tensor ? take(node, sizeof *partials) : NULL;
    if (!partials)
        return NULL;
    *partials = (nt_partials){.tensor = tensor, .parts = parts};
    if (parts > 1 || !tensor->gradient)
        NT_ARENA_SCRATCH(&node->arena, partials->values, parts * tensor->count);
    NT_APPEND(nt_partials, node->partials, partials);
    return partials;
}

bool nt_node_is_tapped(const nt_node *node, const void *binding) {
    const nt_export *export = node->plan->exports;
    while (export && !(export->tensor && export->tensor->binding == binding))
        export = export->next;
    return export;
}

void nt_node_pending(nt_node *node, const void *binding, const void *pending) {
    for (nt_tensor *tensor = node->tensors; tensor; tensor = tensor->next_of_node) {
        if (tensor->binding == binding)
            tensor->after_act = pending;
    }
}

bool nt_read_per_channel(const nt_value *list, uint32_t size, float *values, nt_failure *failure) {
    if (list->count != 1 && list->count != size)
        return nt_fail_model(failure, &list->place,
                             "this has %zu numbers; give one, or one for each of the %u channels",
                             list->count, size);
    for (size_t i = 0; values && i < size; ++i)
        values[i] = (float)list->items[list->count > 1 ? i : 0].number;
    return true;
}

uint64_t nt_node_seed(const nt_node *node) {
    return nt_hash_text(node->plan->model->seed, node->name);
}
