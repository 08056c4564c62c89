/* Keeps the gradient learner's answers within their bounds, in place. */
#ifndef NT_KERNELS_LOSS_BOUND_H
#define NT_KERNELS_LOSS_BOUND_H

#include "kernels/support/label_range.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_bound_arguments {
    uint32_t rows;
    uint32_t size;
    const nt_label_range *ranges; /* [size] */
    float *y;                     /* these three are [rows, size] */
    float *unbounded;             /* gets y as it was, or is NULL */
    float *echo;                  /* gets y as it becomes, or is NULL */
} nt_bound_arguments;

NT_SHARED size_t nt_bound_tasks(const nt_bound_arguments *a) {
    return nt_pieces(a->rows, a->size);
}

NT_SHARED void nt_bound_task(const nt_bound_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->size);
    NT_ACROSS(i, piece.begin, piece.end) {
        const size_t at = piece.row * a->size + i;
        const float y = a->y[at];
        const float bounded = (float)nt_range_bound(a->ranges[i], y);
        a->y[at] = bounded;
        if (a->unbounded)
            a->unbounded[at] = y;
        if (a->echo)
            a->echo[at] = bounded;
    }
}

NT_KERNEL_DECLARE(bound);

NT_END_C

#endif
