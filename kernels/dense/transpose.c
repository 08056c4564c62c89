/* The plain loop that turns a matrix round. */
#include "kernels/dense/transpose.h"

static void transpose(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_transpose_arguments a = *(const nt_transpose_arguments *)arguments;
    for (size_t row = 0; row < a.rows; ++row) {
        for (size_t column = 0; column < a.columns; ++column)
            a.to[row * a.columns + column] = a.from[column * a.rows + row];
    }
}

const nt_kernel nt_transpose_kernel = {sizeof(nt_transpose_arguments), NT_SAME_BUILDS(transpose),
                                       NULL, false};
