/* Going backward, a convolution is a dense layer for each group, with a row for each position of
 * each row. These kernels move values into and out of that form. */
#ifndef NT_KERNELS_CONV_PATCHES_H
#define NT_KERNELS_CONV_PATCHES_H

#include "kernels/conv/shape.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_patches_arguments {
    nt_conv_shape shape;
    const float *x;
    const float *gradient; /* of y, before the activation */
    float *by_position;    /* the same, as [groups, rows, positions, filters] */
    /* [groups, rows, positions, channels, taps]: what each position reads, or the gradient of that
     */
    float *patches;
    nt_sink x_gradient;
} nt_patches_arguments;

typedef nt_patches_arguments nt_unfold_arguments, nt_fold_arguments;

/* The dense layers' row for position 0 of `block`, which counts the groups of all rows. */
NT_SHARED size_t nt_patches_row(const nt_conv_shape *s, uint32_t block) {
    return ((size_t)(block % s->groups) * s->rows + block / s->groups) * nt_conv_positions(s);
}

NT_SHARED size_t nt_unfold_tasks(const nt_patches_arguments *a) {
    return (size_t)a->shape.rows * a->shape.groups * nt_conv_positions(&a->shape);
}

/* Fills one row of `by_position`, and of `patches` unless `x` is NULL. */
NT_SHARED void nt_unfold_task(const nt_patches_arguments *a, size_t index) {
    const nt_conv_shape *s = &a->shape;
    const uint32_t block = (uint32_t)index / nt_conv_positions(s);
    const uint32_t position = (uint32_t)index % nt_conv_positions(s);
    const size_t row = nt_patches_row(s, block) + position;
    NT_ACROSS(filter, 0, s->filters) {
        a->by_position[row * s->filters + filter] =
            a->gradient[((size_t)block * s->filters + filter) * nt_conv_positions(s) + position];
    }
    for (uint32_t tap = 0; a->x && tap < nt_conv_taps(s); ++tap) {
        const uint32_t place = nt_conv_place(s, position, tap);
        const float *x = a->x + (size_t)block * s->channels * nt_conv_area(s);
        float *patch = a->patches + row * nt_conv_depth(s) + tap;
        NT_ACROSS(channel, 0, s->channels) {
            patch[(size_t)channel * nt_conv_taps(s)] =
                place < nt_conv_area(s) ? x[(size_t)channel * nt_conv_area(s) + place] : 0;
        }
    }
}

NT_SHARED size_t nt_fold_tasks(const nt_patches_arguments *a) {
    return (size_t)a->shape.rows * a->shape.groups * a->shape.channels;
}

/* Adds up one channel of `x_gradient` from `patches`. Within a tap, no two positions meet. */
NT_SHARED void nt_fold_task(const nt_patches_arguments *a, size_t index) {
    const nt_conv_shape *s = &a->shape;
    const size_t depth = nt_conv_depth(s);
    const size_t channel = (uint32_t)index % s->channels;
    const float *patches = a->patches + nt_patches_row(s, (uint32_t)index / s->channels) * depth +
                           channel * nt_conv_taps(s);
    float *sums = a->x_gradient.values + index * nt_conv_area(s);
    NT_ACROSS(place, 0, a->x_gradient.adds ? 0 : nt_conv_area(s)) {
        sums[place] = 0;
    }
    for (uint32_t tap = 0; tap < nt_conv_taps(s); ++tap) {
        NT_SYNC_LANES();
        NT_ACROSS(position, 0, nt_conv_positions(s)) {
            const uint32_t place = nt_conv_place(s, position, tap);
            if (place < nt_conv_area(s))
                sums[place] += patches[position * depth + tap];
        }
    }
}

NT_KERNEL_DECLARE(unfold);
NT_KERNEL_DECLARE(fold);

NT_END_C

#endif
