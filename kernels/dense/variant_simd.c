/* The layer with variants, on vectors. */
#include "kernels/dense/variant.h"

#include "kernels/dense/quantize_simd.h"

static void take_dots(const nt_variant_arguments *a, size_t row, uint32_t first) {
    const uint32_t variant = nt_variant_of(a, row);
    const size_t inputs = variant < a->variants ? a->inputs : 0;
    const uint32_t count = (uint32_t)nt_min_size(NT_VARIANT_DOTS, a->outputs - first);
    const float *x = a->x + row * a->inputs;
    const float *weights[NT_VARIANT_DOTS];
    nt_vec sums[NT_VARIANT_DOTS] = {0};
    for (uint32_t k = 0; k < NT_VARIANT_DOTS; ++k)
        weights[k] = nt_variant_row(a, inputs ? variant : 0, k < count ? first + k : first);
    for (size_t i = 0; i < inputs; i += NT_LANES) {
        const nt_vec xs = nt_vec_load_up_to(x + i, inputs - i);
#pragma GCC unroll 4
        for (uint32_t k = 0; k < NT_VARIANT_DOTS; ++k)
            sums[k] = nt_vec_fma(
                nt_vec_in_quanta(nt_vec_load_up_to(weights[k] + i, inputs - i), a->scale), xs,
                sums[k]);
    }
    for (uint32_t k = 0; k < count; ++k)
        nt_variant_finish(a, row, variant, first + k, nt_vec_sum(sums[k]));
}

void NT_SIMD_NAME(nt_variant)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_variant_arguments a = *(const nt_variant_arguments *)arguments;
    for (size_t row = 0; row < a.rows; ++row) {
        for (uint32_t first = 0; first < a.outputs; first += NT_VARIANT_DOTS)
            take_dots(&a, row, first);
    }
}

void NT_SIMD_NAME(nt_variant_back)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_variant_arguments a = *(const nt_variant_arguments *)arguments;
    for (size_t row = 0; row < a.rows; ++row) {
        const uint32_t variant = nt_variant_of(&a, row);
        for (size_t i = 0; i < a.inputs; i += NT_LANES) {
            nt_vec sum = nt_vec_splat(0);
            for (uint32_t output = 0; variant < a.variants && output < a.outputs; ++output) {
                const nt_vec weights =
                    nt_vec_load_up_to(nt_variant_row(&a, variant, output) + i, a.inputs - i);
                sum = nt_vec_fma(nt_vec_in_quanta(weights, a.scale),
                                 nt_vec_splat(a.gradient[row * a.outputs + output]), sum);
            }
            nt_vec_put(a.x_gradient.values + row * a.inputs + i, a.inputs - i, a.x_gradient.adds,
                       sum * nt_quantum(a.scale));
        }
    }
}

void NT_SIMD_NAME(nt_variant_weights)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_variant_arguments a = *(const nt_variant_arguments *)arguments;
    const size_t all_outputs = (size_t)a.variants * a.outputs;
    memset(a.weight_gradients, 0, all_outputs * a.inputs * sizeof(float));
    if (a.bias_gradients)
        memset(a.bias_gradients, 0, all_outputs * sizeof(float));
    for (size_t row = 0; row < a.rows; ++row) {
        const size_t variant = nt_variant_of(&a, row);
        for (size_t output = 0; variant < a.variants && output < a.outputs; ++output) {
            const float gradient = a.gradient[row * a.outputs + output];
            const size_t own = variant * a.outputs + output;
            for (size_t i = 0; i < a.inputs; i += NT_LANES)
                nt_vec_put(a.weight_gradients + own * a.inputs + i, a.inputs - i, true,
                           gradient * nt_vec_load_up_to(a.x + row * a.inputs + i, a.inputs - i));
            if (a.bias_gradients)
                a.bias_gradients[own] += gradient;
        }
    }
}
