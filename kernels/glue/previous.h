/* A value from the tick before, or the start value where a stream has none that is finite. */
#ifndef NT_KERNELS_GLUE_PREVIOUS_H
#define NT_KERNELS_GLUE_PREVIOUS_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_previous_arguments {
    uint32_t streams;
    uint32_t size;
    const nt_clock *clock;
    const float *start;  /* [size] */
    const float *before; /* [streams, size] */
    float *y;
} nt_previous_arguments;

NT_SHARED size_t nt_previous_tasks(const nt_previous_arguments *a) {
    return nt_pieces(a->streams, a->size);
}

NT_SHARED void nt_previous_task(const nt_previous_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->size);
    const bool goes_on = nt_clock_streams(a->clock)[piece.row].age;
    NT_ACROSS(i, piece.begin, piece.end) {
        const float before = a->before[piece.row * a->size + i];
        a->y[piece.row * a->size + i] = goes_on && isfinite(before) ? before : a->start[i];
    }
}

NT_KERNEL_DECLARE(previous);

NT_END_C

#endif
