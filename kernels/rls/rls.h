/* A recursive least squares readout, in f64. docs/ops.md has the equations.
 *
 * It keeps a root R of the covariance, P = R R^T, and updates that by Potter's method, so rounding
 * cannot make P indefinite. One sample takes two kernels: `rls_project` gives R^T f and the errors,
 * and then `rls_update` can work on each feature's row by itself. */
#ifndef NT_KERNELS_RLS_RLS_H
#define NT_KERNELS_RLS_RLS_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

/* The last feature, after the `size` given ones, is a constant 1. */
typedef struct nt_rls_arguments {
    uint32_t rows;
    uint32_t size;
    uint32_t outputs;
    const double *weight;  /* [outputs, size + 1] */
    const float *x;        /* [rows, size] */
    float *y;              /* [rows, outputs] */
    const float *gradient; /* of y */
    nt_sink x_gradient;
} nt_rls_arguments;

typedef nt_rls_arguments nt_rls_back_arguments;

NT_SHARED double nt_rls_estimate(const double *weight, const float *x, uint32_t size) {
    double sum = 0;
    NT_ACROSS(i, 0, size) {
        sum += weight[i] * x[i];
    }
    NT_SUM_LANES(sum);
    return sum + weight[size];
}

NT_SHARED size_t nt_rls_tasks(const nt_rls_arguments *a) {
    return (size_t)a->rows * a->outputs;
}

NT_SHARED void nt_rls_task(const nt_rls_arguments *a, size_t index) {
    size_t row = (uint32_t)index / a->outputs;
    double y = nt_rls_estimate(a->weight + (index - row * a->outputs) * (a->size + 1),
                               a->x + row * a->size, a->size);
    if (NT_LANE == 0)
        a->y[index] = (float)y;
}

NT_SHARED size_t nt_rls_back_tasks(const nt_rls_arguments *a) {
    return nt_pieces(a->rows, a->size);
}

NT_SHARED void nt_rls_back_task(const nt_rls_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->size);
    NT_ACROSS(i, piece.begin, piece.end) {
        double sum = 0;
        for (size_t out = 0; out < a->outputs; ++out)
            sum += a->gradient[piece.row * a->outputs + out] * a->weight[out * (a->size + 1) + i];
        nt_sink_put(a->x_gradient, piece.row * a->size + i, (float)sum);
    }
}

typedef struct nt_rls_settings {
    double prior;
    double growth; /* 1 / sqrt(forgetting) */
} nt_rls_settings;

typedef struct nt_rls_sample_arguments {
    uint32_t size;
    uint32_t outputs;
    uint32_t stream;
    uint32_t horizon;
    const nt_rls_settings *settings;
    const nt_clock *clock;
    nt_ring features;
    const float *labels; /* [streams, outputs] */
    double *weight;
    double *root;      /* [size + 1, size + 1] */
    double *projected; /* [size + 1] */
    double *errors;    /* [outputs]; 0 where there is no label */
} nt_rls_sample_arguments;

typedef nt_rls_sample_arguments nt_rls_project_arguments, nt_rls_update_arguments;

NT_SHARED bool nt_rls_has_sample(const nt_rls_sample_arguments *a) {
    bool labelled = false;
    for (size_t out = 0; !labelled && out < a->outputs; ++out)
        labelled = isfinite(a->labels[(size_t)a->stream * a->outputs + out]);
    return labelled && nt_clock_teaches(a->clock, a->stream, a->horizon);
}

NT_SHARED const float *nt_rls_features(const nt_rls_sample_arguments *a) {
    return nt_ring_row(a->features, a->clock->tick, a->horizon) + (size_t)a->stream * a->size;
}

NT_SHARED void nt_rls_find_error(const nt_rls_sample_arguments *a, size_t out) {
    double error = a->labels[(size_t)a->stream * a->outputs + out] -
                   nt_rls_estimate(a->weight + out * (a->size + 1), nt_rls_features(a), a->size);
    if (NT_LANE == 0)
        a->errors[out] = isfinite(error) ? error : 0;
}

NT_SHARED size_t nt_rls_project_tasks(const nt_rls_sample_arguments *a) {
    return (size_t)a->size + 1 + a->outputs;
}

NT_SHARED void nt_rls_project_task(const nt_rls_sample_arguments *a, size_t index) {
    const size_t n = a->size + 1;
    if (index >= n) {
        nt_rls_find_error(a, index - n);
        return;
    }
    const float *f = nt_rls_features(a);
    double sum = 0;
    NT_ACROSS(i, 0, a->size) {
        sum += a->root[i * n + index] * f[i];
    }
    NT_SUM_LANES(sum);
    if (NT_LANE == 0)
        a->projected[index] = sum + a->root[a->size * n + index];
}

/* How one feature's row of the root changes: row = keep * (row - along * projected). */
typedef struct nt_rls_change {
    double keep;
    double along;
} nt_rls_change;

/* From 1 + f^T P f, and the feature's (P f) and variance. It also moves the feature's weights. */
NT_SHARED nt_rls_change nt_rls_learn_feature(const nt_rls_sample_arguments *a, size_t feature,
                                             double surprise, double covariance, double variance) {
    const double gain = covariance / surprise;
    NT_ACROSS(out, 0, a->outputs) {
        a->weight[(size_t)out * (a->size + 1) + feature] += a->errors[out] * gain;
    }
    nt_rls_change change = {variance - covariance * gain < a->settings->prior ? a->settings->growth
                                                                              : 1,
                            covariance / (surprise + sqrt(surprise))};
    return change;
}

NT_SHARED size_t nt_rls_update_tasks(const nt_rls_sample_arguments *a) {
    return (size_t)a->size + 1;
}

NT_SHARED void nt_rls_update_task(const nt_rls_sample_arguments *a, size_t feature) {
    const uint32_t n = a->size + 1;
    double *row = a->root + feature * n;
    double length = 0;
    double covariance = 0;
    double variance = 0;
    NT_ACROSS(i, 0, n) {
        length += a->projected[i] * a->projected[i];
        covariance += row[i] * a->projected[i];
        variance += row[i] * row[i];
    }
    NT_SUM_LANES(length);
    NT_SUM_LANES(covariance);
    NT_SUM_LANES(variance);
    if (!nt_rls_has_sample(a) || !isfinite(length))
        return;
    const nt_rls_change change = nt_rls_learn_feature(a, feature, 1 + length, covariance, variance);
    NT_ACROSS(i, 0, n) {
        row[i] = change.keep * (row[i] - change.along * a->projected[i]);
    }
}

NT_KERNEL_DECLARE(rls);
NT_KERNEL_DECLARE(rls_back);
NT_KERNEL_DECLARE(rls_project);
NT_KERNEL_DECLARE(rls_update);
NT_SIMD_DECLARE(nt_cpu_function, nt_rls_project);
NT_SIMD_DECLARE(nt_cpu_function, nt_rls_update);

NT_END_C

#endif
