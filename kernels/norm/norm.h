/* Layer norm and RMS norm, forward and backward. docs/ops.md has the equations.
 *
 * Layer norm works on each row less its first value, and takes the variance about the mean. Either
 * shortcut would turn a row of 1000 +- 0.01 into noise. */
#ifndef NT_KERNELS_NORM_NORM_H
#define NT_KERNELS_NORM_NORM_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_row_statistics {
    float mean; /* less the row's first value; 0 for RMS norm */
    float inverse_spread;
} nt_row_statistics;

typedef struct nt_norm_arguments {
    uint32_t rows;
    uint32_t width;
    uint32_t parts;
    float epsilon;
    const float *x;
    const float *gain;
    const float *bias; /* NULL makes it RMS norm */
    float *y;
    nt_row_statistics *statistics;
    const float *gradient; /* of y */
    nt_sink x_gradient;
    float *gain_gradients; /* [parts, width] */
    float *bias_gradients;
} nt_norm_arguments;

typedef nt_norm_arguments nt_norm_back_arguments;

/* The `parts` that suit the target. */
uint32_t nt_norm_parts(uint32_t rows, uint32_t width, const nt_target *target);

NT_SHARED size_t nt_norm_tasks(const nt_norm_arguments *a) {
    return a->rows;
}

NT_SHARED void nt_norm_task(const nt_norm_arguments *a, size_t row) {
    const float *x = a->x + row * a->width;
    const float shift = a->bias ? x[0] : 0;
    nt_total sum = 0;
    NT_ACROSS(i, 0, a->width) {
        sum += x[i] - shift;
    }
    NT_SUM_LANES(sum);
    const float mean = a->bias ? (float)(sum / (nt_total)a->width) : 0;
    nt_total squares = 0;
    NT_ACROSS(i, 0, a->width) {
        float centred = x[i] - shift - mean;
        squares += centred * centred;
    }
    NT_SUM_LANES(squares);
    const nt_row_statistics statistics = {
        mean, 1 / sqrtf((float)(squares / (nt_total)a->width) + a->epsilon)};
    NT_ACROSS(i, 0, a->width) {
        a->y[row * a->width + i] = (x[i] - shift - mean) * statistics.inverse_spread * a->gain[i] +
                                   (a->bias ? a->bias[i] : 0);
    }
    if (NT_LANE == 0)
        a->statistics[row] = statistics;
}

NT_SHARED size_t nt_norm_back_tasks(const nt_norm_arguments *a) {
    return a->parts;
}

/* A part takes every `parts`-th row. */
NT_SHARED void nt_norm_back_task(const nt_norm_arguments *a, size_t part) {
    for (size_t row = part; row < a->rows; row += a->parts) {
        const float *x = a->x + row * a->width;
        const float *dy = a->gradient + row * a->width;
        const float shift = a->bias ? x[0] : 0;
        const nt_row_statistics s = a->statistics[row];
        nt_total along_one = 0;
        nt_total along_normal = 0;
        NT_ACROSS(i, 0, a->width) {
            along_one += a->gain[i] * dy[i];
            along_normal += a->gain[i] * dy[i] * ((x[i] - shift - s.mean) * s.inverse_spread);
        }
        NT_SUM_LANES(along_one);
        NT_SUM_LANES(along_normal);
        const float level = a->bias ? (float)(along_one / (nt_total)a->width) : 0;
        const float tilt = (float)(along_normal / (nt_total)a->width);
        const nt_sink gains = {a->gain_gradients, row != part};
        const nt_sink biases = {a->bias_gradients, row != part};
        NT_ACROSS(i, 0, a->width) {
            const float normal = (x[i] - shift - s.mean) * s.inverse_spread;
            const float g = dy[i];
            if (a->x_gradient.values)
                nt_sink_put(a->x_gradient, row * a->width + i,
                            s.inverse_spread * (a->gain[i] * g - level - normal * tilt));
            nt_sink_put(gains, part * a->width + i, g * normal);
            if (a->bias)
                nt_sink_put(biases, part * a->width + i, g);
        }
    }
}

NT_KERNEL_DECLARE(norm);
NT_KERNEL_DECLARE(norm_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_norm);
NT_SIMD_DECLARE(nt_cpu_function, nt_norm_back);

NT_END_C

#endif
