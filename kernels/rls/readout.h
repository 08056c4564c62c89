/* What an rls node answers: a linear readout in f64, kept near the labels that it has seen. */
#ifndef NT_KERNELS_RLS_READOUT_H
#define NT_KERNELS_RLS_READOUT_H

#include "kernels/support/easing.h"
#include "kernels/support/label_range.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

/* The last weight of a channel, after those of the `size` features, is that of a constant 1. */
typedef struct nt_rls_arguments {
    uint32_t rows;
    uint32_t size;
    uint32_t outputs;
    bool per_channel;     /* each output has features of its own: x is [rows, size, outputs] */
    const double *weight; /* [outputs, size + 1] */
    const nt_label_range *ranges; /* [outputs] */
    const nt_easing *easing;      /* [rows, outputs], or NULL unless it learns from other inputs */
    const float *x;               /* [rows, size] */
    float *y;                     /* [rows, outputs] */
    const float *gradient;        /* of y */
    nt_sink x_gradient;
} nt_rls_arguments;

typedef nt_rls_arguments nt_rls_back_arguments;

NT_SHARED double nt_rls_estimate(const double *weight, const float *x, uint32_t size,
                                 size_t stride) {
    double sum = 0;
    NT_ACROSS(i, 0, size) {
        sum += weight[i] * x[i * stride];
    }
    NT_SUM_LANES(sum);
    return sum + weight[size];
}

NT_SHARED float nt_rls_answer(const nt_rls_arguments *a, size_t row, size_t out, double estimate) {
    const double bounded = nt_range_bound(a->ranges[out], estimate);
    if (!a->easing)
        return (float)bounded;
    return (float)(nt_easing_share(&a->easing[row * a->outputs + out]) * bounded);
}

NT_SHARED size_t nt_rls_tasks(const nt_rls_arguments *a) {
    return (size_t)a->rows * a->outputs;
}

NT_SHARED void nt_rls_task(const nt_rls_arguments *a, size_t index) {
    const size_t row = (uint32_t)index / a->outputs;
    const size_t out = index - row * a->outputs;
    const size_t stride = a->per_channel ? a->outputs : 1;
    const float *x = a->x + row * a->size * stride + (a->per_channel ? out : 0);
    const double y = nt_rls_estimate(a->weight + out * (a->size + 1), x, a->size, stride);
    if (NT_LANE == 0)
        a->y[index] = nt_rls_answer(a, row, out, y);
}

NT_SHARED size_t nt_rls_back_tasks(const nt_rls_arguments *a) {
    return nt_pieces(a->rows, a->size);
}

/* The gradient passes straight through the bounds, so that it can lead an answer back inside. */
NT_SHARED void nt_rls_back_task(const nt_rls_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->size);
    NT_ACROSS(i, piece.begin, piece.end) {
        const size_t at = piece.row * a->size + i;
        double sum = 0;
        for (size_t out = 0; out < a->outputs; ++out) {
            const double passed =
                a->gradient[piece.row * a->outputs + out] * a->weight[out * (a->size + 1) + i];
            sum += passed;
            if (a->per_channel)
                nt_sink_put(a->x_gradient, at * a->outputs + out, (float)passed);
        }
        if (!a->per_channel)
            nt_sink_put(a->x_gradient, at, (float)sum);
    }
}

NT_KERNEL_DECLARE(rls);
NT_KERNEL_DECLARE(rls_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_rls);

NT_END_C

#endif
