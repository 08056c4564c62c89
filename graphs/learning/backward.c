/* Works out which nodes go backward, and emits their steps. */
#include "graphs/learning/backward.h"
#include "graphs/model/suggest.h"
#include "kernels/reduce/reduce.h"
#include <string.h>

/* A node's name also stands for its parts, which are called `node/part`. */
static bool names(const nt_value *item, const nt_tensor *tensor) {
    const char *node = tensor->node->name;
    const size_t length = strlen(item->text);
    return strcmp(item->text, tensor->name) == 0 ||
           (strncmp(item->text, node, length) == 0 && (!node[length] || node[length] == '/'));
}

static bool check_frozen(const nt_plan *plan, const nt_value *item, nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = item->text};
    const nt_node *offered = NULL;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (!(tensor->flags & NT_TENSOR_TRAINABLE))
            continue;
        if (names(item, tensor))
            return true;
        if (offered != tensor->node)
            nt_suggestion_offer(&suggestion, (offered = tensor->node)->name);
        nt_suggestion_offer(&suggestion, tensor->name);
    }
    return nt_fail_suggesting(failure, NT_FAILED_MODEL, &item->place, &suggestion,
                              "'%s' is no node or parameter that gradients train", item->text);
}

bool nt_backward_check_frozen(const nt_plan *plan, const nt_value *frozen, nt_failure *failure) {
    for (size_t i = 0; i < frozen->count; ++i) {
        if (!check_frozen(plan, &frozen->items[i], failure))
            return false;
    }
    return true;
}

bool nt_backward_trains(const nt_value *frozen, const nt_tensor *tensor) {
    bool trained = tensor->flags & NT_TENSOR_TRAINABLE;
    for (size_t i = 0; trained && i < frozen->count; ++i)
        trained = !names(&frozen->items[i], tensor);
    return trained;
}

/* An input has no gradient, nor has what a learner gathers from a recording, or what runs at other
 * ticks than `output`. */
static bool can_have_gradient(const nt_signal *signal, const nt_signal *output) {
    return signal->node && !nt_node_is_learner(signal->node) &&
           signal->node->beat == output->node->beat;
}

bool nt_backward_passes(const nt_node *node, const nt_signal *output) {
    const nt_pass *pass = output->node->pass;
    return nt_node_goes_backward(node) &&
           (pass->replays ? node->pass == pass : !node->pass->replays);
}

static bool needs_gradient(const nt_node *node, const nt_value *frozen) {
    for (const nt_tensor *tensor = node->live->tensors.first; tensor;
         tensor = tensor->next_of_node) {
        if (nt_backward_trains(frozen, tensor))
            return true;
    }
    for (const nt_edge *edge = node->edges; edge; edge = edge->next) {
        if (edge->differentiable && edge->signal->has_gradient)
            return true;
    }
    return false;
}

/* The walk back meets the readers of a signal in the order in which they will write its gradient.
 * The walk forward then clears the ports that no trained parameter lies behind. */
bool nt_backward_mark(nt_signal *output, const nt_value *frozen) {
    if (!can_have_gradient(output, output))
        return false;
    output->has_gradient = true;
    for (const nt_node *node = output->node; node; node = node->previous) {
        for (nt_edge *edge = node->edges; nt_backward_passes(node, output) && edge;
             edge = edge->next) {
            if (edge->differentiable && can_have_gradient(edge->signal, output)) {
                edge->adds = edge->signal->has_gradient;
                edge->signal->has_gradient = true;
            }
        }
    }
    for (nt_node *node = output->node->plan->first; node; node = node->next) {
        if (!nt_backward_passes(node, output))
            continue;
        const bool needed = needs_gradient(node, frozen);
        for (nt_signal *port = node->main_port; port; port = port->next_port) {
            port->has_gradient &= needed;
            if (port->has_gradient)
                nt_arena_scratch(&node->arena, &port->gradient, port->bytes, 1);
        }
    }
    return output->has_gradient;
}

void nt_backward_emit_node(nt_emitter *emitter, const nt_node *node) {
    nt_emit_node(emitter, node, NT_PHASE_BACKWARD);
    nt_reduce_axis0_arguments reduce = {0};
    for (const nt_partials *p = node->partials; p; p = p->next) {
        if (p->parts > 1 && nt_tensor_gradient(p->tensor))
            reduce.jobs[reduce.count++] =
                (nt_reduce_job){p->parts, (uint32_t)p->tensor->count, p->values,
                                nt_tensor_data(nt_tensor_gradient(p->tensor))};
        if (reduce.count == NT_REDUCE_JOBS || (reduce.count && !p->next)) {
            nt_emit(emitter, &nt_reduce_axis0_kernel, &reduce);
            reduce.count = 0;
        }
    }
}

void nt_backward_emit(nt_emitter *emitter, const nt_signal *output) {
    for (const nt_node *node = output->node; node; node = node->previous) {
        if (nt_backward_passes(node, output))
            nt_backward_emit_node(emitter, node);
    }
}
