/* A convolution, forward. */
#ifndef NT_KERNELS_CONV_CONV_H
#define NT_KERNELS_CONV_CONV_H

#include "kernels/conv/shape.h"
#include "kernels/elementwise/functions.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_conv_arguments {
    nt_conv_shape shape;
    nt_function activation;
    const float *x;
    const float *weight;
    const float *bias; /* [groups, filters], or NULL */
    float *y;
    float *linear; /* `y` before the activation, or NULL */
    /* For vector code. */
    const float *turned; /* the weight as [channels, taps, groups, filters], and then the slack */
    const uint32_t *offsets; /* [channels, taps]: where each weight reads in the padded x */
    float *padded; /* room for x with its padding, which starts as zeros; NULL if it has none */
} nt_conv_arguments;

/* The floats that the widest vector may reach past the last weight. */
#define NT_CONV_SLACK 16

/* A task takes so many positions of one line of one filter, which share the loads of its weights.
 */
#define NT_CONV_DOTS 4

NT_SHARED size_t nt_conv_tasks(const nt_conv_arguments *a) {
    const nt_conv_shape *s = &a->shape;
    return (size_t)s->rows * s->groups * s->filters * s->down.positions *
           nt_divide_up(s->across.positions, NT_CONV_DOTS);
}

NT_SHARED void nt_conv_task(const nt_conv_arguments *a, size_t index) {
    const nt_conv_shape *s = &a->shape;
    const uint32_t pieces = (s->across.positions + NT_CONV_DOTS - 1) / NT_CONV_DOTS;
    const uint32_t line = (uint32_t)index / pieces;               /* counts those of all maps */
    const uint32_t map = nt_conv_divide(line, s->down.positions); /* the filters of all rows */
    const uint32_t first = (uint32_t)index % pieces * NT_CONV_DOTS;
    const uint32_t filter = map % (s->groups * s->filters);
    const float *x = a->x + (size_t)(map / s->filters) * s->channels * nt_conv_area(s);
    const float *weights = a->weight + (size_t)filter * nt_conv_depth(s);
    nt_total sums[NT_CONV_DOTS] = {0};
    NT_ACROSS(k, 0, nt_conv_depth(s)) {
        const uint32_t tap_line = k / s->across.taps; /* counts those of all channels */
        const uint32_t channel = nt_conv_divide(tap_line, s->down.taps);
        const uint32_t down = nt_conv_axis_place(&s->down, line - map * s->down.positions,
                                                 tap_line - channel * s->down.taps);
        const uint32_t start = (channel * s->down.length + down) * s->across.length;
        const uint32_t length = down < s->down.length ? s->across.length : 0;
        for (uint32_t i = 0; i < NT_CONV_DOTS; ++i) {
            const uint32_t place =
                nt_conv_axis_place(&s->across, first + i, k - tap_line * s->across.taps);
            sums[i] += (nt_total)weights[k] * (place < length ? x[start + place] : 0);
        }
    }
    for (uint32_t i = 0; i < NT_CONV_DOTS; ++i) {
        NT_SUM_LANES(sums[i]);
    }
    NT_ACROSS(i, 0, nt_min_size(s->across.positions - first, NT_CONV_DOTS)) {
        /* Indexing by `i` would move a GPU's sums out of their registers. */
        const nt_total sum = i == 0 ? sums[0] : i == 1 ? sums[1] : i == 2 ? sums[2] : sums[3];
        const float linear = (float)(sum + (a->bias ? a->bias[filter] : 0));
        const size_t at = (size_t)line * s->across.positions + first + i;
        if (a->linear)
            a->linear[at] = linear;
        a->y[at] = nt_unary(a->activation, linear);
    }
}

NT_KERNEL_DECLARE(conv);
NT_SIMD_DECLARE(nt_cpu_function, nt_conv);

NT_END_C

#endif
