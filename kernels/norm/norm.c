/* The norms' kernels, and how their parameter gradients are split. */
#include "kernels/norm/norm.h"

/* On a GPU a part is a block, and all are resident at once. On a CPU, parts keep sums short. */
uint32_t nt_norm_parts(uint32_t rows, uint32_t width, const nt_target *target) {
    if (!target->cuda)
        return (uint32_t)nt_divide_up(rows, 512);
    size_t resident = (size_t)target->multiprocessors * (width <= 128 ? 4 : 2);
    return (uint32_t)nt_min_size(nt_divide_up(rows, width <= 512 ? 8 : 1), resident);
}

NT_TASKS_SIMD_KERNEL(norm);
NT_TASKS_SIMD_KERNEL(norm_back);
