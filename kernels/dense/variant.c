/* The scalar twins of the layer with variants. */
#include "kernels/dense/variant.h"

uint32_t nt_variant_parts(const nt_variant_arguments *a, const nt_target *target) {
    if (!target->cuda)
        return 1;
    const size_t patches =
        a->variants * nt_divide_up(a->outputs, NT_VARIANT_PATCH) * nt_divide_up(a->inputs, 128);
    return (uint32_t)nt_min_size(nt_divide_up(a->rows, 32),
                                 nt_divide_up((size_t)15 * target->multiprocessors, patches));
}

NT_TASKS_SIMD_KERNEL(variant);
NT_TASKS_SIMD_KERNEL(variant_back);
NT_TASKS_SIMD_KERNEL(variant_weights);
