/* The products' scalar twin. */
#include "kernels/dense/product.h"

uint32_t nt_product_parts(uint32_t rows, uint32_t columns, uint32_t depth,
                          const nt_target *target) {
    if (!target->cuda)
        return 1;
    size_t tiles = nt_divide_up(rows, 64) * nt_divide_up(columns, 64);
    return (uint32_t)nt_min_size(nt_divide_up(depth, 128),
                                 nt_divide_up((size_t)2 * target->multiprocessors, tiles));
}

void nt_product_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_product_arguments *a = arguments;
    nt_strides left = nt_left_strides(a);
    nt_strides right = nt_right_strides(a);
    for (size_t row = 0; row < a->rows; ++row) {
        for (uint32_t column = 0; column < a->columns; ++column) {
            size_t index = row * a->columns + column;
            double sum = nt_product_start(a, index, column);
            for (size_t k = 0; k < a->depth; ++k)
                sum += (double)a->left[row * left.outer + k * left.depth] *
                       a->right[column * right.outer + k * right.depth];
            if (a->linear)
                a->linear[index] = (float)sum;
            a->out[index] = nt_unary(a->activation, (float)sum);
        }
        if (!a->left_sums)
            continue;
        double sum = 0;
        for (size_t k = 0; k < a->depth; ++k)
            sum += a->left[row * left.outer + k * left.depth];
        a->left_sums[row] = (float)sum;
    }
}

NT_KERNEL(product, NT_SIMD_BUILDS(nt_product));
NT_KERNEL(products, NT_SAME_BUILDS(NULL));
