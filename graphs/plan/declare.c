/* Records what an op declares in its node and its plan. */
#include "graphs/plan/declare.h"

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

static bool check_rate(const nt_node *node, const nt_signal *signal, nt_failure *failure) {
    const nt_model *model = node->plan->model;
    if (!node->beat || signal->node || model->inputs[signal->index].hold != NT_HOLD_EVENT)
        return true;
    return nt_fail_model(failure, &nt_node_in_model(node, model)->every->place,
                         "input '%s' is of kind 'event', and node '%s' would miss those between "
                         "its runs; pass them through a 'history' or an 'integrator' first",
                         signal->name, node->name);
}

static const nt_signal *connect(nt_node *node, nt_signal *signal, bool differentiable,
                                nt_failure *failure) {
    if (signal && !check_rate(node, signal, failure))
        return NULL;
    signal = signal ? nt_pass_signal(node->pass, signal, failure) : NULL;
    if (!signal)
        return NULL;
    nt_edge *edge = take(node, sizeof *edge);
    if (!edge) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *edge = (nt_edge){.signal = signal, .differentiable = differentiable};
    if (node->edges)
        node->edges->last->next = edge;
    else
        node->edges = edge;
    node->edges->last = edge;
    signal->consumed = true;
    return signal;
}

const nt_signal *nt_node_source(nt_node *node, const nt_value *source, nt_failure *failure) {
    return connect(node, nt_plan_source(node->plan, source, failure),
                   node->op->can & NT_OP_HAS_BACKWARD, failure);
}

const nt_signal *nt_node_read(nt_node *node, const nt_signal *signal, nt_failure *failure) {
    return connect(node, signal->live, false, failure);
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

const nt_edge *nt_node_edge(const nt_node *node, size_t index) {
    const nt_edge *edge = node->edges;
    while (!edge->differentiable || index--)
        edge = edge->next;
    return edge;
}

nt_sink nt_node_sink(const nt_node *node, size_t index) {
    const nt_edge *edge = nt_node_edge(node, index);
    return (nt_sink){edge->signal->gradient, edge->adds};
}

/* The parts of an imported graph run together, so only its own ports must last. */
static bool holds_ports(const nt_node *node) {
    return node->beat && !node->pass->replays && !strchr(node->name, '/');
}

/* What is held outlasts a new file or rate, since the node's next run replaces it anyway. */
static void hold(nt_node *node, nt_signal *port, const char *name) {
    const nt_tensor_spec spec = {.name = nt_pool_format(&node->plan->pool, "held_%s", name),
                                 .role = NT_TENSOR_STATE,
                                 .shape = {port->bytes / sizeof(float)},
                                 .binding = &port->storage};
    nt_tensor *tensor = spec.name ? nt_node_declare(node, spec) : NULL;
    node->arena.exhausted |= !tensor;
    if (!tensor)
        return;
    tensor->flags |= NT_TENSOR_HELD;
    tensor->fingerprint = port->fingerprint;
}

nt_signal *nt_node_port(nt_node *node, const char *name, nt_element element, uint32_t size,
                        size_t capacity, uint64_t fingerprint) {
    nt_signal *signal = take(node, sizeof *signal);
    const char *whole_name = full_name(node, "", name);
    if (!signal || !whole_name)
        return NULL;
    *signal = (nt_signal){.name = whole_name,
                          .node = node,
                          .element = element,
                          .size = size,
                          .bytes = nt_element_bytes(element, capacity * nt_node_rows(node)),
                          .fingerprint = nt_hash_text(fingerprint + size, whole_name),
                          .consumed = node->beat != NULL};
    if (holds_ports(node))
        hold(node, signal, name);
    else
        nt_arena_scratch(&node->arena, &signal->storage, signal->bytes, 1);
    if (node == node->live && !nt_plan_add_signal(node->plan, signal)) {
        node->arena.exhausted = true;
        return NULL;
    }
    signal->live = nt_plan_find_signal(node->plan, whole_name);
    if (node != node->live)
        node->pass->signals[signal->live->index] = signal;
    nt_signal **end = &node->main_port;
    while (*end)
        end = &(*end)->next_port;
    *end = signal;
    return signal;
}

nt_signal *nt_node_output_like(nt_node *node, const nt_signal *x, uint64_t fingerprint) {
    nt_signal *y = nt_node_output(node, "y", x->size, fingerprint);
    if (y)
        y->names = x->names;
    return y;
}

const nt_sent_output *nt_node_sent_output(nt_node *node, size_t output, uint32_t size) {
    nt_plan *plan = node->plan;
    nt_sent_output *sent = plan->sent_outputs;
    while (sent && sent->output != output)
        sent = sent->next;
    if (sent)
        return sent;
    sent = take(node, sizeof *sent);
    if (!sent)
        return NULL;
    const size_t bytes = (size_t)size * plan->model->batch * sizeof(float);
    *sent = (nt_sent_output){plan->sent_outputs, output, nt_plan_input_space(plan, bytes)};
    return plan->sent_outputs = sent;
}

static nt_tensor *find_stand_in(const nt_node *node, const char *name) {
    const nt_import *import = nt_node_import(node);
    for (size_t i = 0; import && i < import->tensor_count; ++i) {
        const nt_imported_tensor *given = &import->tensors[i];
        if (given->same_as && strcmp(given->name, name) == 0)
            return nt_plan_find_tensor(node->plan, given->same_as);
    }
    return NULL;
}

nt_tensor *nt_node_declare(nt_node *node, nt_tensor_spec spec) {
    bool shared = node != node->live && spec.role != NT_TENSOR_STATE;
    const char *name = full_name(node, shared ? "" : node->pass->state_prefix, spec.name);
    nt_tensor *other = name && shared ? nt_plan_find_tensor(node->plan, name) : NULL;
    other = other ? other : find_stand_in(node, spec.name);
    if (other || (name && shared))
        return other;
    nt_tensor *tensor = take(node, sizeof *tensor);
    void *binding = spec.binding ? spec.binding : take(node, sizeof(void *));
    if (!tensor || !name || !binding)
        return NULL;
    const nt_import *import = nt_node_import(node);
    spec.fingerprint += import ? import->digest : 0;
    spec.fingerprint += node->beat && spec.role == NT_TENSOR_STATE ? nt_mix(node->beat->every) : 0;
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
    if (tensor->count)
        node->arena.exhausted |= !nt_plan_add_tensor(node->plan, tensor);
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
        tensor->flags |= NT_TENSOR_TRAINABLE;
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
    *past = (nt_past){
        .node = node, .signal = signal, .ring = {NULL, depth, rows * nt_signal_words(signal)}};
    if (node->pass->calls && node->pass->calls->past)
        return node->pass->calls->past(node, past) ? past : NULL;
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
        tensor->flags |= NT_TENSOR_RING;
    return tensor ? past : NULL;
}

bool nt_check_past_ticks(const nt_value *ticks, nt_failure *failure) {
    return ticks->integer <= NT_MAX_PAST_TICKS ||
           nt_fail_model(failure, &ticks->place,
                         "%s is more than the 2^24 ticks that a model can look back", ticks->text);
}

const nt_tensor *nt_node_steady(nt_node *node, const nt_tensor *tensor) {
    const nt_pass_calls *calls = node->pass->calls;
    const bool may_change = tensor && tensor->role != NT_TENSOR_CONSTANT;
    return may_change && calls && calls->steady ? calls->steady(node, tensor) : tensor;
}

const nt_partials *nt_node_partials(nt_node *node, const nt_tensor *tensor, uint32_t parts) {
    nt_partials *partials = tensor ? take(node, sizeof *partials) : NULL;
    if (!partials)
        return NULL;
    *partials = (nt_partials){.tensor = tensor, .parts = parts};
    if (parts > 1 || !nt_tensor_gradient(tensor))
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
    for (nt_tensor *tensor = node->tensors.first; tensor; tensor = tensor->next_of_node) {
        if (tensor->binding == binding)
            tensor->after_act = pending;
    }
}

bool nt_learner_claim(nt_claim *claim, nt_tensor *parameter, nt_failure *failure) {
    if (parameter->claim)
        return nt_fail_model(failure, &claim->learner->place, "'%s' and '%s' would both train '%s'",
                             parameter->claim->learner->name, claim->learner->name,
                             parameter->name);
    parameter->claim = claim;
    return true;
}

void nt_learner_ask_for_updates(nt_node *learner, uint32_t every, uint32_t delay) {
    nt_node_learner(learner)->every = every;
    nt_node_learner(learner)->delay = delay;
}

bool nt_node_adapts_here(const nt_node *node) {
    for (const nt_pass *pass = &node->plan->live_pass; pass; pass = pass->next) {
        if (pass->adapts && nt_pass_copy_of(pass, node))
            return node->pass == pass;
    }
    return node == node->live;
}

uint64_t nt_node_seed(const nt_node *node) {
    return nt_hash_text(node->plan->model->seed, node->name);
}
