/* A weight matrix with an optional bias: the part that dense layers and cells share. */
#ifndef NT_GRAPHS_OPS_LAYER_H
#define NT_GRAPHS_OPS_LAYER_H

#include "graphs/plan/rollout/rollout.h"
#include "kernels/dense/product.h"

#define NT_WEIGHT_NS 0.1 /* what using one costs a CPU */

typedef struct nt_layer {
    uint32_t inputs;
    uint32_t outputs;
    uint32_t variants; /* 0 for a plain matrix */
    nt_tensor *weight;
    nt_tensor *bias; /* or NULL */
    nt_affine affine;
    const nt_partials *weight_gradients;
    const nt_partials *bias_gradients;
} nt_layer;

typedef struct nt_layer_spec {
    const char *weight; /* the tensors' names; NULL for no bias */
    const char *bias;
    uint32_t inputs;
    const nt_value *units;
    uint32_t gates; /* if not 0, each unit has so many outputs, which come gate after gate */
    uint64_t fingerprint;
    double bound; /* the first values are uniform within this of 0 */
    uint64_t *seed;
    uint32_t variants; /* if not 0, the tensors have this as their first axis */
} nt_layer_spec;

bool nt_layer_describe(nt_layer *layer, nt_node *node, nt_layer_spec spec, nt_failure *failure);

/* Lets the learner train a plain matrix in the units of `x`, which it multiplies, and with
 * `is_port` in those of the labels. */
void nt_layer_offer_units(nt_layer *layer, const nt_node *node, const nt_signal *x, bool is_port);

/* Makes one wide layer of all its variants. */
void nt_layer_stack(nt_layer *layer, nt_node *node);

/* Its product with `x`, in a rollout. */
nt_slots nt_layer_lower(const nt_layer *layer, nt_rollout *r, nt_function activation, nt_slots x);

void nt_layer_lay_out(nt_layer *layer, nt_node *node);

/* The same for gradients that other kernels write, in so many parts. */
void nt_layer_lay_out_parts(nt_layer *layer, nt_node *node, uint32_t parts);

/* The arguments of y = weight x + bias. */
nt_product_arguments nt_layer_forward(const nt_layer *layer, uint32_t rows, const float *x,
                                      float *y);

/* From y's gradient to that of x, and to those of the parameters. `out` is NULL where none is
 * wanted. */
nt_product_arguments nt_layer_back(const nt_layer *layer, uint32_t rows, const float *gradient,
                                   nt_sink sink);
nt_product_arguments nt_layer_gradients(const nt_layer *layer, uint32_t rows, const float *x,
                                        const float *gradient);

/* Emits those of the products that are wanted. None may depend on another. */
void nt_layer_emit_backward(nt_emitter *emitter, nt_products_arguments products);

#endif
