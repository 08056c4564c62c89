/* The matrix products of a layer, forward and backward. */
#ifndef NT_KERNELS_DENSE_PRODUCT_H
#define NT_KERNELS_DENSE_PRODUCT_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

/* Each gives `out` as [rows, columns], summed over `depth`. */
typedef enum nt_product_form {
    NT_PRODUCT_FORWARD, /* left [rows, depth], right [columns, depth], as in x weight^T */
    NT_PRODUCT_BACK,    /* left [rows, depth], right [depth, columns], as in dy weight */
    NT_PRODUCT_WEIGHTS, /* left [depth, rows], right [depth, columns], as in dy^T x */
} nt_product_form;

/* out = activation(left right + bias). Only NT_PRODUCT_FORWARD has those two, and only
 * NT_PRODUCT_BACK `adds` to the old `out`. */
typedef struct nt_product_arguments {
    nt_product_form form;
    uint32_t rows;
    uint32_t columns;
    uint32_t depth;
    uint32_t
        parts; /* the depth is split in so many, each with an `out` and `left_sums` of its own */
    nt_function activation;
    bool adds;
    bool fixed; /* `right` is a parameter, which no step of act writes */
    const float *left;
    const float *right;
    const float *bias; /* [columns], or NULL */
    float *out;
    float *linear;    /* `out` before the activation, or NULL */
    float *echo;      /* a second `out`, or NULL; for a GPU, and not in tiles */
    float *left_sums; /* [rows], over the depth, or NULL; for NT_PRODUCT_WEIGHTS */
} nt_product_arguments;

/* The distance from one row or column of an operand to the next, and from one depth to the next. */
typedef struct nt_strides {
    size_t outer;
    size_t depth;
} nt_strides;

NT_SHARED nt_strides nt_left_strides(const nt_product_arguments *a) {
    bool by_depth = a->form == NT_PRODUCT_WEIGHTS;
    nt_strides strides = {by_depth ? 1 : a->depth, by_depth ? a->rows : 1};
    return strides;
}

NT_SHARED nt_strides nt_right_strides(const nt_product_arguments *a) {
    bool by_depth = a->form != NT_PRODUCT_FORWARD;
    nt_strides strides = {by_depth ? 1 : a->depth, by_depth ? a->columns : 1};
    return strides;
}

NT_SHARED float nt_product_start(const nt_product_arguments *a, size_t index, uint32_t column) {
    return a->adds ? a->out[index] : a->bias ? a->bias[column] : 0;
}

/* The `parts` that fill the target, for NT_PRODUCT_WEIGHTS. On a CPU it is 1. */
uint32_t nt_product_parts(uint32_t rows, uint32_t columns, uint32_t depth, const nt_target *target);

NT_KERNEL_DECLARE(product);
NT_SIMD_DECLARE(nt_cpu_function, nt_product);

/* Whether a GPU does it in tiles, as a kernel that is no link. */
NT_SHARED bool nt_product_is_tiled(const nt_product_arguments *a) {
    if (a->form == NT_PRODUCT_WEIGHTS)
        return a->depth >= 8;
    return a->rows >= 8 && (size_t)a->rows * a->columns * a->depth > 1 << 20;
}

/* Tiled products of a backward pass that do not depend on each other, as one launch on a GPU. */
#define NT_PRODUCTS 3

typedef struct nt_products_arguments {
    uint32_t count;
    nt_product_arguments each[NT_PRODUCTS];
} nt_products_arguments;

NT_KERNEL_DECLARE(products);

NT_END_C

#endif
