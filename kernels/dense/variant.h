/* A layer in which each row picks its own set of weights, which may be quantised as they are read.
 * A row whose pick is none of the variants gives 0, and has no gradients. */
#ifndef NT_KERNELS_DENSE_VARIANT_H
#define NT_KERNELS_DENSE_VARIANT_H

#include "kernels/dense/quantize.h"
#include "kernels/elementwise/functions.h"

NT_BEGIN_C

typedef struct nt_variant_arguments {
    uint32_t rows;
    uint32_t inputs;
    uint32_t outputs;
    uint32_t variants;
    uint32_t parts; /* the rows are split in so many, each with gradients of its own */
    float scale;
    nt_function activation;
    const float *picks;  /* [rows], or NULL for variant 0 */
    const float *x;      /* [rows, inputs] */
    const float *weight; /* [variants, outputs, inputs] */
    const float *bias;   /* [variants, outputs], or NULL */
    float *y;
    float *linear;         /* `y` before the activation, or NULL */
    const float *gradient; /* of that */
    nt_sink x_gradient;
    float *weight_gradients; /* [parts, variants, outputs, inputs] */
    float *bias_gradients;   /* [parts, variants, outputs], or NULL */
} nt_variant_arguments;

typedef nt_variant_arguments nt_variant_back_arguments, nt_variant_weights_arguments;

/* How many outputs one task takes: forward, and for the gradients of weights. */
#define NT_VARIANT_DOTS 4
#define NT_VARIANT_PATCH 16

/* `variants` if it is none. */
NT_SHARED uint32_t nt_variant_of(const nt_variant_arguments *a, size_t row) {
    const float pick = a->picks ? a->picks[row] : 0;
    return pick >= 0 && pick < (float)a->variants && pick == truncf(pick) ? (uint32_t)pick
                                                                          : a->variants;
}

NT_SHARED const float *nt_variant_row(const nt_variant_arguments *a, uint32_t variant,
                                      uint32_t output) {
    return a->weight + ((size_t)variant * a->outputs + output) * a->inputs;
}

/* From the sum over the inputs, in quanta. */
NT_SHARED void nt_variant_finish(const nt_variant_arguments *a, size_t row, uint32_t variant,
                                 uint32_t output, float sum) {
    const bool picked = variant < a->variants;
    const float bias = picked && a->bias ? a->bias[variant * a->outputs + output] : 0;
    const float linear = sum * nt_quantum(a->scale) + bias;
    if (a->linear)
        a->linear[row * a->outputs + output] = linear;
    a->y[row * a->outputs + output] = picked ? nt_unary(a->activation, linear) : 0;
}

NT_SHARED size_t nt_variant_tasks(const nt_variant_arguments *a) {
    return a->rows * nt_divide_up(a->outputs, NT_VARIANT_DOTS);
}

NT_SHARED void nt_variant_task(const nt_variant_arguments *a, size_t index) {
    const uint32_t across = (a->outputs + NT_VARIANT_DOTS - 1) / NT_VARIANT_DOTS;
    const size_t row = (uint32_t)index / across;
    const uint32_t first = (uint32_t)index % across * NT_VARIANT_DOTS;
    const uint32_t variant = nt_variant_of(a, row);
    const uint32_t inputs = variant < a->variants ? a->inputs : 0;
    const float *x = a->x + row * a->inputs;
    const float *weights[NT_VARIANT_DOTS];
    nt_total sums[NT_VARIANT_DOTS] = {0};
    for (uint32_t k = 0; k < NT_VARIANT_DOTS; ++k)
        weights[k] =
            nt_variant_row(a, inputs ? variant : 0, first + k < a->outputs ? first + k : first);
    NT_UNROLL
    NT_ACROSS(i, 0, inputs) {
        for (uint32_t k = 0; k < NT_VARIANT_DOTS; ++k)
            sums[k] += (nt_total)x[i] * nt_in_quanta(weights[k][i], a->scale);
    }
    for (uint32_t k = 0; k < NT_VARIANT_DOTS; ++k) {
        NT_SUM_LANES(sums[k]);
    }
    NT_ACROSS(k, 0, a->outputs - first < NT_VARIANT_DOTS ? a->outputs - first : NT_VARIANT_DOTS) {
        const nt_total sum = k == 0 ? sums[0] : k == 1 ? sums[1] : k == 2 ? sums[2] : sums[3];
        nt_variant_finish(a, row, variant, first + k, (float)sum);
    }
}

/* A task takes so many inputs of a row at once, a warp's 32 apart. */
#define NT_VARIANT_STRIP 4

NT_SHARED size_t nt_variant_back_tasks(const nt_variant_arguments *a) {
    return a->rows * nt_divide_up(a->inputs, (size_t)NT_VARIANT_STRIP * 32);
}

NT_SHARED void nt_variant_back_task(const nt_variant_arguments *a, size_t index) {
    const uint32_t across = (a->inputs + NT_VARIANT_STRIP * 32 - 1) / (NT_VARIANT_STRIP * 32);
    const size_t row = (uint32_t)index / across;
    const uint32_t first = (uint32_t)index % across * NT_VARIANT_STRIP * 32;
    const uint32_t variant = nt_variant_of(a, row);
    const uint32_t outputs = variant < a->variants ? a->outputs : 0;
    NT_ACROSS(i, first, first + 32) {
        nt_total sums[NT_VARIANT_STRIP] = {0};
        NT_UNROLL
        for (uint32_t output = 0; output < outputs; ++output) {
            const float *weights = nt_variant_row(a, variant, output);
            const nt_total gradient = a->gradient[row * a->outputs + output];
            for (uint32_t k = 0; k < NT_VARIANT_STRIP; ++k)
                sums[k] += gradient *
                           nt_in_quanta(i + 32 * k < a->inputs ? weights[i + 32 * k] : 0, a->scale);
        }
        for (uint32_t k = 0; k < NT_VARIANT_STRIP; ++k) {
            if (i + 32 * k < a->inputs)
                nt_sink_put(a->x_gradient, row * a->inputs + i + (size_t)32 * k,
                            (float)sums[k] * nt_quantum(a->scale));
        }
    }
}

/* The tasks of one part. The bias counts as one more input, which is always 1. */
NT_SHARED size_t nt_variant_patches(const nt_variant_arguments *a) {
    return nt_pieces(a->variants * nt_divide_up(a->outputs, NT_VARIANT_PATCH), a->inputs + 1);
}

NT_SHARED size_t nt_variant_weights_tasks(const nt_variant_arguments *a) {
    return a->parts * nt_variant_patches(a);
}

NT_SHARED void nt_variant_weights_task(const nt_variant_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->inputs + 1);
    const uint32_t across = (a->outputs + NT_VARIANT_PATCH - 1) / NT_VARIANT_PATCH;
    const uint32_t first = (uint32_t)piece.row % across * NT_VARIANT_PATCH;
    const uint32_t set = (uint32_t)piece.row / across; /* counts the variants of each part */
    const uint32_t share = (a->rows + a->parts - 1) / a->parts;
    const size_t begin = (size_t)(set / a->variants) * share;
    const float pick = (float)(set % a->variants);
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_total sums[NT_VARIANT_PATCH] = {0};
        for (size_t row = begin; row < nt_min_size(begin + share, a->rows); ++row) {
            if (a->picks && a->picks[row] != pick)
                continue;
            const nt_total x = i < a->inputs ? a->x[row * a->inputs + i] : 1;
            for (uint32_t k = 0; k < NT_VARIANT_PATCH; ++k)
                sums[k] +=
                    x * (first + k < a->outputs ? a->gradient[row * a->outputs + first + k] : 0);
        }
        for (uint32_t k = 0; k < NT_VARIANT_PATCH; ++k) {
            const size_t output = (size_t)set * a->outputs + first + k;
            if (first + k < a->outputs && i < a->inputs)
                a->weight_gradients[output * a->inputs + i] = (float)sums[k];
            else if (first + k < a->outputs && a->bias_gradients)
                a->bias_gradients[output] = (float)sums[k];
        }
    }
}

/* With so many rows for each set of weights, it is less work to round those beforehand, and on a
 * GPU to take a variant's rows together. */
#define NT_VARIANT_MANY_ROWS 8

/* Whether variant.cu's kernels suit it. */
NT_SHARED bool nt_variant_has_many_rows(const nt_variant_arguments *a) {
    return a->rows >= NT_VARIANT_MANY_ROWS * a->variants && a->inputs % 4 == 0;
}

/* The `parts` that fill the target. On a CPU it is 1. */
uint32_t nt_variant_parts(const nt_variant_arguments *a, const nt_target *target);

NT_KERNEL_DECLARE(variant);
NT_KERNEL_DECLARE(variant_back);
NT_KERNEL_DECLARE(variant_weights);
NT_SIMD_DECLARE(nt_cpu_function, nt_variant);
NT_SIMD_DECLARE(nt_cpu_function, nt_variant_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_variant_weights);

NT_END_C

#endif
