/* Follows the wiring, and so orders the nodes. */
#include "graphs/plan/describe.h"
#include "graphs/model/suggest.h"
#include "graphs/plan/channel_names.h"

#include <stdlib.h>
#include <string.h>

bool nt_node_check_values(const nt_node *node, size_t per_row, const nt_place *place,
                          nt_failure *failure) {
    return per_row <= NT_MAX_VALUES / nt_node_rows(node) ||
           nt_fail_model(
               failure, place,
               "node '%s' would have more than 2^30 values, for %u streams or windows of %u ticks",
               node->name, node->pass->streams, node->pass->steps);
}

/* The engine keeps a few frames. */
bool nt_plan_check_memory(const nt_node *latest, nt_failure *failure) {
    const nt_plan *plan = latest->plan;
    double bytes = 2 * ((double)plan->input_bytes + (double)plan->output_bytes);
    for (const nt_node *node = plan->first; node; node = node->next)
        bytes += (double)node->arena.bytes;
    return bytes <= (double)plan->max_bytes ||
           nt_fail_at(failure, NT_FAILED_MEMORY, &latest->place,
                      "with '%s' the model" NT_NEEDS_MEMORY, latest->name, bytes / 1e9,
                      (double)plan->max_bytes / 1e9);
}

bool nt_plan_check_node_memory(const nt_node *node, nt_failure *failure) {
    return node->arena.bytes < node->plan->max_bytes / 8192 || nt_plan_check_memory(node, failure);
}

static bool give_values(nt_node *node, const nt_imported_tensor *given, nt_failure *failure) {
    nt_tensor *tensor = node->live->tensors.first;
    while (tensor && strcmp(tensor->name + strlen(node->name) + 1, given->name) != 0)
        tensor = tensor->next_of_node;
    const bool is_own = tensor && node == node->live;
    if (!tensor && given->same_as)
        tensor = nt_plan_find_tensor(node->plan, given->same_as);
    if (!tensor || tensor->count != given->count)
        return nt_fail_model(failure, &node->place, "the sources of '%s' do not fit its '%s'",
                             node->name, given->name);
    /* A node that shares the tensor has set the flag again. */
    tensor->flags &= given->use == NT_IMPORTED_TRAINABLE ? ~0U : ~(unsigned)NT_TENSOR_TRAINABLE;
    if (!is_own)
        return true;
    tensor->flags |= NT_TENSOR_GIVEN;
    tensor->role = given->use == NT_IMPORTED_CONSTANT ? NT_TENSOR_CONSTANT : tensor->role;
    tensor->random_init = (nt_random_init){0};
    memcpy(tensor->initial_values, given->values, tensor->bytes);
    return true;
}

static bool apply_import(nt_node *node, nt_failure *failure) {
    const nt_import *import = nt_node_import(node);
    if (!import)
        return true;
    for (size_t i = 0; i < import->tensor_count; ++i) {
        if (!give_values(node, &import->tensors[i], failure))
            return false;
    }
    node->traits.summary =
        nt_pool_format(&node->plan->pool, "%s%s", node->traits.summary, import->note);
    return node->traits.summary || nt_fail_memory(failure);
}

/* An op's describe asks for its sources, which describes them in turn. So nodes finish in an
 * order in which they can run. */
bool nt_plan_describe_node(nt_node *node, nt_failure *failure) {
    if (node->stage == NT_NODE_DESCRIBED)
        return true;
    nt_plan *plan = node->plan;
    if (!(node->op->can & NT_OP_BATCHES) && node->pass->streams > 1)
        return nt_fail_model(failure, &plan->model->batch_place,
                             "'batch' must be 1, since node '%s' (op: %s) runs a single stream",
                             node->name, node->op->name);
    node->stage = NT_NODE_DESCRIBING;
    node->traits.summary = "";
    node->data = nt_pool_take(&plan->pool, 1, node->op->data_size);
    if (!node->data)
        return nt_fail_memory(failure);
    if (!node->op->describe(node, failure) ||
        (node->op->derive && !node->op->derive(node, node->config, &node->arena, failure)))
        return false;
    if (node->main_port &&
        !nt_node_check_values(node, nt_signal_words(node->main_port), &node->place, failure))
        return false;
    if (node->arena.exhausted || !node->traits.summary)
        return nt_fail_at(failure, NT_FAILED_MEMORY, &node->place, "out of memory for node '%s'",
                          node->name);
    if (!apply_import(node, failure) || !nt_node_take_given_names(node, failure))
        return false;
    node->stage = NT_NODE_DESCRIBED;
    node->position = plan->last ? plan->last->position + 1 : 0;
    node->previous = plan->last;
    *(plan->last ? &plan->last->next : &plan->first) = node;
    plan->last = node;
    return nt_plan_check_node_memory(node, failure);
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
    nt_node *node = nt_plan_find_node(plan, source->text, strcspn(source->text, "."));
    if (node && node->stage == NT_NODE_DESCRIBING) {
        nt_failure_set(
            failure, NT_FAILED_MODEL, &source->place,
            "'%s' closes a loop: node '%s' would need its own output within one tick. A loop "
            "needs a 'previous' node that has a 'size'",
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

/* Returns whether that is news. */
static bool mark_learned(const nt_node *node) {
    bool learned = false;
    for (const nt_tensor *tensor = node->tensors.first; tensor; tensor = tensor->next_of_node)
        learned |= tensor->claim != NULL;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next)
        learned |= edge->signal->learned;
    if (!learned || !node->main_port || node->main_port->learned)
        return false;
    for (nt_signal *port = node->main_port; port; port = port->next_port)
        port->learned = true;
    return true;
}

/* A loop takes another round. */
void nt_plan_mark_learned(const nt_plan *plan) {
    for (bool news = true; news;) {
        news = false;
        for (const nt_node *node = plan->first; node; node = node->next)
            news |= mark_learned(node);
    }
}

static void mark_needed(const nt_node *reader, const nt_node *node, bool *needed) {
    for (const nt_edge *edge = node->edges; edge && !node->traits.repeats; edge = edge->next) {
        const nt_node *source = edge->signal->node;
        if (source && source->position > reader->position && !needed[source->position]) {
            needed[source->position] = true;
            mark_needed(reader, source, needed);
        }
    }
}

static void move_before(nt_node *node, nt_node *later) {
    nt_plan *plan = node->plan;
    node->previous->next = node->next;
    *(node->next ? &node->next->previous : &plan->last) = node->previous;
    *(later->previous ? &later->previous->next : &plan->first) = node;
    node->previous = later->previous;
    node->next = later;
    later->previous = node;
}

bool nt_plan_run_sources_before(nt_node *reader) {
    nt_plan *plan = reader->plan;
    bool *needed = nt_allocate(plan->last->position + 1, sizeof *needed);
    if (!needed)
        return false;
    mark_needed(reader, reader, needed);
    for (nt_node *node = reader->next, *next = NULL; node; node = next) {
        next = node->next;
        if (needed[node->position])
            move_before(node, reader);
    }
    for (nt_node *node = plan->first; node; node = node->next)
        node->position = node->previous ? node->previous->position + 1 : 0;
    free(needed);
    return true;
}

bool nt_pass_open(nt_pass *pass, nt_failure *failure) {
    nt_plan *plan = pass->owner->plan;
    pass->copies = nt_pool_take(&plan->pool, plan->node_count, sizeof(nt_node *));
    pass->signals = nt_pool_take(&plan->pool, plan->last_of.signal->index + 1, sizeof(nt_signal *));
    if (!pass->copies || !pass->signals)
        return nt_fail_memory(failure);
    NT_APPEND(nt_pass, plan->live_pass.next, pass);
    return true;
}

nt_signal *nt_pass_signal(nt_pass *pass, nt_signal *live, nt_failure *failure) {
    if (!pass->owner)
        return live;
    if (!pass->signals[live->index])
        pass->signals[live->index] = pass->calls->signal(pass, live, failure);
    return pass->signals[live->index];
}

nt_signal *nt_pass_copy(nt_pass *pass, const nt_signal *port, nt_failure *failure) {
    nt_node *live = port->node;
    nt_plan *plan = live->plan;
    nt_node *copy = pass->copies[live - plan->nodes] = nt_pool_take(&plan->pool, 1, sizeof *copy);
    if (!copy) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *copy = (nt_node){.plan = plan,
                      .pass = pass,
                      .live = live,
                      .name = live->name,
                      .place = live->place,
                      .beat = live->beat,
                      .op = live->op,
                      .config = live->config};
    return nt_plan_describe_node(copy, failure) ? pass->signals[port->index] : NULL;
}
