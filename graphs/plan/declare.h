/* The calls with which an op describes a node: its sources, ports, pasts and tensors. */
#ifndef NT_GRAPHS_PLAN_DECLARE_H
#define NT_GRAPHS_PLAN_DECLARE_H

#include "graphs/plan/channel_names.h"
#include "graphs/plan/describe.h"
#include "graphs/plan/steps.h"
#include "kernels/support/tasks.h"

/* ---- Signals ---- */

/* The f32 signal that a source key names, in the node's pass, or NULL with a failure. */
const nt_signal *nt_node_source(nt_node *node, const nt_value *source, nt_failure *failure);

/* The same for one that gets no gradient, such as a label. It must have `size`, unless that is 0.
 */
const nt_signal *nt_node_data(nt_node *node, const nt_value *source, uint32_t size,
                              nt_failure *failure);

/* The same for a live signal that the node has found by other ways. */
const nt_signal *nt_node_read(nt_node *node, const nt_signal *signal, nt_failure *failure);

/* The same for a list of indices, or spikes. */
const nt_signal *nt_node_list(nt_node *node, const nt_value *source, nt_failure *failure);

/* Declares a port of `size` channels, whose kernels may write `capacity` of them in a row. An op
 * that reads its own port back, in act or going backward, must set its `consumed`. */
nt_signal *nt_node_port(nt_node *node, const char *name, nt_element element, uint32_t size,
                        size_t capacity, uint64_t fingerprint);

static inline nt_signal *nt_node_output(nt_node *node, const char *name, uint32_t size,
                                        uint64_t fingerprint) {
    return nt_node_port(node, name, NT_ELEMENT_F32, size, size, fingerprint);
}

/* The port `y` of an op that works on each channel of `x`, and so keeps their names. */
nt_signal *nt_node_output_like(nt_node *node, const nt_signal *x, uint64_t fingerprint);

/* Where a frame's inputs have the model's output of that number, as it was last sent. NULL when
 * out of memory. */
const nt_sent_output *nt_node_sent_output(nt_node *node, size_t output, uint32_t size);

/* The `depth` ticks of a signal before the pass's first step, as the state tensor `name`. Before a
 * stream's start they hold nothing of meaning. NULL when out of memory. */
const nt_past *nt_node_past(nt_node *node, const char *name, const nt_signal *signal,
                            uint32_t depth);

/* The same for a signal whose rows are not the pass's streams. */
const nt_past *nt_node_past_of_rows(nt_node *node, const char *name, const nt_signal *signal,
                                    uint32_t depth, uint32_t rows);

/* Fails unless a duration in ticks is short enough to keep a past for. */
bool nt_check_past_ticks(const nt_value *ticks, nt_failure *failure);

/* ---- Tensors. Each of these returns NULL when out of memory. ---- */

typedef struct nt_tensor_spec {
    const char *name;
    nt_element element;
    nt_tensor_role role;
    size_t shape[NT_MAX_RANK]; /* ends at its first 0; a tensor of no elements is not listed */
    uint64_t fingerprint;
    void *binding; /* the address of the pointer that will hold it, or NULL */
} nt_tensor_spec;

/* Declares a tensor, whose zeroed `initial_values` the op fills. A copy of a node gets the live
 * one's tensor, unless that is state. */
nt_tensor *nt_node_declare(nt_node *node, nt_tensor_spec spec);

/* The first values to fill: NULL for a copy of a node, as for a NULL tensor. */
static inline void *nt_node_initial_values(const nt_node *node, const nt_tensor *tensor) {
    return tensor && tensor->node == node ? tensor->initial_values : NULL;
}

static inline void *nt_node_tensor(nt_node *node, nt_tensor_spec spec) {
    return nt_node_initial_values(node, nt_node_declare(node, spec));
}

/* Declares an f32 parameter that gradients train. `columns` is 0 for a vector. */
nt_tensor *nt_node_weights(nt_node *node, const char *name, size_t rows, size_t columns,
                           uint64_t fingerprint);

/* Gives an f32 tensor first values that are uniform within `bound` of 0. */
void nt_node_fill_uniform(const nt_node *node, nt_tensor *tensor, double bound, uint64_t *seed);

/* For a tensor that changes in settle: one that stays the same while the node's pass runs. */
const nt_tensor *nt_node_steady(nt_node *node, const nt_tensor *tensor);

/* In lay_out, for a node that goes backward: where it writes a parameter's gradient. */
const nt_partials *nt_node_partials(nt_node *node, const nt_tensor *tensor, uint32_t parts);

static inline float *nt_partials_data(const nt_partials *partials) {
    return !partials          ? NULL
           : partials->values ? partials->values
                              : nt_tensor_data(nt_tensor_gradient(partials->tensor));
}

/* Says that act leaves the new value of the tensor at `binding` in the memory at `pending`. */
void nt_node_pending(nt_node *node, const void *binding, const void *pending);

/* In emit: whether the tensor at `binding` rides in the frame. */
bool nt_node_is_tapped(const nt_node *node, const void *binding);

/* ---- For learners ---- */

/* Says that the learner trains a parameter, which no other may. `claim` must last as long as the
 * plan. */
bool nt_learner_claim(nt_claim *claim, nt_tensor *parameter, nt_failure *failure);

/* Asks for an update `every` so many of its runs, whose job has `delay` of them to run. */
void nt_learner_ask_for_updates(nt_node *learner, uint32_t every, uint32_t delay);

/* ---- The rest ---- */

/* From lay_out on: whether this is the one among a node's copies that applies its op's own rule. */
bool nt_node_adapts_here(const nt_node *node);

/* The node's `index`-th source, counting calls of nt_node_source, and where its gradient goes. */
const nt_edge *nt_node_edge(const nt_node *node, size_t index);
nt_sink nt_node_sink(const nt_node *node, size_t index);

/* A seed for the node, which follows from the model's seed and the node's name. */
uint64_t nt_node_seed(const nt_node *node);

/* Sets the line that `neurotick check` shows. */
#define nt_node_summarise(node, ...)                                                               \
    ((node)->traits.summary = nt_pool_format(&(node)->plan->pool, __VA_ARGS__))

#endif
