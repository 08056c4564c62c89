/* Applies a function of two operands to each pair of values, or takes a gradient back to one of the
 * operands. */
#ifndef NT_KERNELS_ELEMENTWISE_COMBINE_H
#define NT_KERNELS_ELEMENTWISE_COMBINE_H

#include "kernels/elementwise/back_tasks.h"

NT_BEGIN_C

typedef struct nt_operand {
    const float *values; /* [rows, width], or [rows] if it is broadcast */
    bool broadcast;
} nt_operand;

typedef struct nt_combine_arguments {
    uint32_t rows;
    uint32_t width;
    nt_binary_function function;
    bool to_y; /* going back: the gradient is that of `y`, and not of `x` */
    nt_operand x;
    nt_operand y;
    const float *gradient; /* of the output, going back */
    nt_sink to;            /* the output, which is never added to; or the operand's gradient */
} nt_combine_arguments;

typedef nt_combine_arguments nt_combine_back_arguments;

NT_SHARED float nt_operand_at(nt_operand operand, size_t row, size_t at) {
    return operand.values[operand.broadcast ? row : at];
}

NT_SHARED size_t nt_combine_tasks(const nt_combine_arguments *a) {
    return nt_pieces(a->rows, a->width);
}

NT_SHARED void nt_combine_task(const nt_combine_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->width);
    NT_ACROSS(i, piece.begin, piece.end) {
        const size_t at = piece.row * a->width + i;
        a->to.values[at] = nt_binary(a->function, nt_operand_at(a->x, piece.row, at),
                                     nt_operand_at(a->y, piece.row, at));
    }
}

/* The gradient of a broadcast operand is a sum over its row. */
NT_SHARED bool nt_combine_sums(const nt_combine_arguments *a) {
    return a->to_y ? a->y.broadcast : a->x.broadcast;
}

NT_SHARED size_t nt_combine_sum_at(const nt_combine_arguments *a, size_t row) {
    (void)a;
    return row;
}

NT_SHARED float nt_combine_slope(const nt_combine_arguments *a, size_t row, uint32_t channel) {
    const size_t at = row * a->width + channel;
    const float x = nt_operand_at(a->x, row, at);
    const float y = nt_operand_at(a->y, row, at);
    return a->to_y ? nt_binary_y_slope(a->function, x, y) : nt_binary_x_slope(a->function, x, y);
}

NT_BACK_TASKS(combine)

NT_KERNEL_DECLARE(combine);
NT_KERNEL_DECLARE(combine_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_combine);
NT_SIMD_DECLARE(nt_cpu_function, nt_combine_back);

NT_END_C

#endif
