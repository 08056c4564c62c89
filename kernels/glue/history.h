/* Chosen lags of a signal, side by side. A lag that reaches past the start of a stream gives its
 * first value, or 0. */
#ifndef NT_KERNELS_GLUE_HISTORY_H
#define NT_KERNELS_GLUE_HISTORY_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_history_arguments {
    uint32_t steps;
    uint32_t streams;
    uint32_t size;
    uint32_t lag_count;
    uint32_t lag_stride; /* in y, from one lag to the next */
    uint32_t row_stride;
    bool from_zeros;
    const uint32_t *lags;
    const nt_clock *clock; /* at the first step */
    nt_ring past;
    const float *x;        /* [steps, streams, size] */
    float *y;              /* [steps, streams], with `size` values for each lag */
    const float *gradient; /* of y */
    nt_sink x_gradient;
} nt_history_arguments;

typedef nt_history_arguments nt_history_back_arguments;

NT_SHARED size_t nt_history_tasks(const nt_history_arguments *a) {
    return nt_pieces((size_t)a->steps * a->streams * a->lag_count, a->size);
}

NT_SHARED void nt_history_task(const nt_history_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->size);
    uint32_t row = (uint32_t)piece.row / a->lag_count;
    uint32_t step = row / a->streams;
    uint32_t stream = row % a->streams;
    const uint32_t which = (uint32_t)piece.row % a->lag_count;
    const uint32_t age = nt_clock_streams(a->clock)[stream].age + step;
    const uint32_t lag = a->lags[which] < age ? a->lags[which] : age;
    const bool is_zero = a->from_zeros && a->lags[which] > age;
    const float *from = lag <= step ? a->x + (size_t)(step - lag) * a->streams * a->size
                                    : nt_ring_row(a->past, a->clock->tick, lag - step);
    float *to = a->y + (size_t)row * a->row_stride + (size_t)which * a->lag_stride;
    NT_ACROSS(i, piece.begin, piece.end) {
        to[i] = is_zero ? 0 : from[stream * a->size + i];
    }
}

NT_SHARED size_t nt_history_back_tasks(const nt_history_arguments *a) {
    return nt_pieces((size_t)a->steps * a->streams, a->size);
}

NT_SHARED void nt_history_back_task(const nt_history_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->size);
    uint32_t step = (uint32_t)piece.row / a->streams;
    uint32_t stream = (uint32_t)piece.row % a->streams;
    bool starts_stream = !a->from_zeros && nt_clock_streams(a->clock)[stream].age + step == 0;
    NT_ACROSS(i, piece.begin, piece.end) {
        float sum = 0;
        for (uint32_t k = 0; k < a->lag_count; ++k) {
            uint32_t last = step + a->lags[k];
            for (size_t reader = starts_stream ? step : last; reader <= last && reader < a->steps;
                 ++reader)
                sum += a->gradient[(reader * a->streams + stream) * a->row_stride +
                                   (size_t)k * a->lag_stride + i];
        }
        nt_sink_put(a->x_gradient, piece.row * a->size + i, sum);
    }
}

NT_KERNEL_DECLARE(history);
NT_KERNEL_DECLARE(history_back);

NT_END_C

#endif
