/* What an op is, and what its functions may call. A new op is one file in ops/, its kernels, and
 * a line in ops/registry.c. */
#ifndef NT_GRAPHS_OP_H
#define NT_GRAPHS_OP_H

#include "graphs/plan.h"
#include "graphs/steps.h"

struct nt_op {
    const char *name;
    const char *help;
    nt_key_table keys;
    size_t data_size;

    /* Finds the node's sources, and declares its ports and tensors with their first values. If
     * memory runs out it may return true early: the plan sees the exhausted arena. */
    bool (*describe)(nt_node *node, nt_failure *failure);
    /* Optional. Adds the tables and scratch of the plan's target. False when out of memory. */
    bool (*lay_out)(nt_node *node);
    /* Appends the steps of one phase. Act must leave a GPU's state as it was. */
    void (*emit)(const nt_node *node, nt_emitter *emitter);
};

/* Ended by NULL. */
extern const nt_op *const nt_ops[];

/* The f32 signal that a source key names, or NULL with a failure. */
const nt_signal *nt_node_source(nt_node *node, const nt_value *source, nt_failure *failure);

/* Declares a port of `size` channels, whose kernels may write `capacity` of them. */
nt_signal *nt_node_port(nt_node *node, const char *name, nt_element element, uint32_t size,
                        size_t capacity, uint64_t meaning);

typedef struct nt_tensor_spec {
    const char *name;
    nt_element element;
    nt_tensor_role role;
    size_t shape[NT_MOST_RANK]; /* ends at its first 0; a tensor of no elements is not listed */
    uint64_t meaning;
    void *binding; /* the address of the pointer that will hold it */
} nt_tensor_spec;

/* Declares a tensor, and returns its zeroed host image to fill. NULL when out of memory. */
void *nt_node_tensor(nt_node *node, nt_tensor_spec spec);

/* Says that act leaves the new value of the tensor at `binding` in the memory at `pending`. */
void nt_node_pending(nt_node *node, const void *binding, const void *pending);

/* A seed for the node, which follows from the model's seed and the node's name. */
uint64_t nt_node_seed(const nt_node *node);

/* Sets the line that `neurotick check` shows. */
#define nt_node_summarise(node, ...)                                                               \
    ((node)->summary = nt_pool_format(&(node)->plan->pool, __VA_ARGS__))

#endif
