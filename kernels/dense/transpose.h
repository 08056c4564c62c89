/* Turns a matrix round. */
#ifndef NT_KERNELS_DENSE_TRANSPOSE_H
#define NT_KERNELS_DENSE_TRANSPOSE_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_transpose_arguments {
    uint32_t rows;
    uint32_t columns;
    const float *from; /* [columns, rows] */
    float *to;         /* [rows, columns] */
} nt_transpose_arguments;

NT_SHARED size_t nt_transpose_tasks(const nt_transpose_arguments *a) {
    return nt_pieces(a->rows, a->columns);
}

NT_SHARED void nt_transpose_task(const nt_transpose_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->columns);
    NT_ACROSS(i, piece.begin, piece.end) {
        a->to[piece.row * a->columns + i] = a->from[(size_t)i * a->rows + piece.row];
    }
}

NT_KERNEL_DECLARE(transpose);

NT_END_C

#endif
