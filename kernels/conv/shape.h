/* The sizes of a convolution in two dimensions. One in a single dimension is one line high. */
#ifndef NT_KERNELS_CONV_SHAPE_H
#define NT_KERNELS_CONV_SHAPE_H

#include "kernels/support/portable.h"

typedef struct nt_conv_axis {
    uint32_t length;
    uint32_t positions;
    uint32_t taps;
    uint32_t stride;
    uint32_t dilation;
    uint32_t padding; /* the zeros before x; those after it follow from `positions` */
} nt_conv_axis;

/* x is [rows, groups, channels, area], y is [rows, groups, filters, positions], and the weight is
 * [groups, filters, channels, taps]. The last axis of each is itself [down, across]. */
typedef struct nt_conv_shape {
    uint32_t rows;
    uint32_t groups;
    uint32_t channels; /* of one group */
    uint32_t filters;  /* of one group */
    nt_conv_axis down;
    nt_conv_axis across;
} nt_conv_shape;

NT_SHARED uint32_t nt_conv_area(const nt_conv_shape *s) {
    return s->down.length * s->across.length;
}

NT_SHARED uint32_t nt_conv_positions(const nt_conv_shape *s) {
    return s->down.positions * s->across.positions;
}

NT_SHARED uint32_t nt_conv_taps(const nt_conv_shape *s) {
    return s->down.taps * s->across.taps;
}

/* The weights of one filter. */
NT_SHARED uint32_t nt_conv_depth(const nt_conv_shape *s) {
    return s->channels * nt_conv_taps(s);
}

/* With the zeros that are read. */
NT_SHARED size_t nt_conv_padded_length(const nt_conv_axis *axis) {
    const size_t last =
        (size_t)(axis->positions - 1) * axis->stride + (size_t)(axis->taps - 1) * axis->dilation;
    return nt_max_size(last + 1, (size_t)axis->padding + axis->length);
}

NT_SHARED size_t nt_conv_padded_area(const nt_conv_shape *s) {
    return nt_conv_padded_length(&s->down) * nt_conv_padded_length(&s->across);
}

/* Divides by a size of the `down` axis, at no cost to a convolution that is one line high. */
NT_SHARED uint32_t nt_conv_divide(uint32_t value, uint32_t lines) {
    return lines == 1 ? value : value / lines;
}

/* Where on an axis a tap reads. In the padding on either side, that is `length` or more. */
NT_SHARED uint32_t nt_conv_axis_place(const nt_conv_axis *axis, uint32_t position, uint32_t tap) {
    return position * axis->stride + tap * axis->dilation - axis->padding;
}

/* Which value of a channel a tap reads. In the padding, that is the area or more. */
NT_SHARED uint32_t nt_conv_place(const nt_conv_shape *s, uint32_t position, uint32_t tap) {
    const uint32_t line = s->down.positions == 1 ? 0 : position / s->across.positions;
    const uint32_t tap_line = s->down.taps == 1 ? 0 : tap / s->across.taps;
    const uint32_t down = nt_conv_axis_place(&s->down, line, tap_line);
    const uint32_t across = nt_conv_axis_place(&s->across, position - line * s->across.positions,
                                               tap - tap_line * s->across.taps);
    return down < s->down.length && across < s->across.length ? down * s->across.length + across
                                                              : UINT32_MAX;
}

#endif
