/* The sizes of a convolution in one dimension. */
#ifndef NT_KERNELS_CONV_SHAPE_H
#define NT_KERNELS_CONV_SHAPE_H

#include "kernels/support/portable.h"

/* x is [rows, groups, channels, length], y is [rows, groups, filters, positions], and the weight is
 * [groups, filters, channels, taps]. */
typedef struct nt_conv_shape {
    uint32_t rows;
    uint32_t groups;
    uint32_t channels; /* of one group */
    uint32_t filters;  /* of one group */
    uint32_t length;
    uint32_t positions;
    uint32_t taps;
    uint32_t stride;
    uint32_t dilation;
    uint32_t padding; /* the zeros before x; those after it follow from `positions` */
} nt_conv_shape;

/* The weights of one filter. */
NT_SHARED uint32_t nt_conv_depth(const nt_conv_shape *s) {
    return s->channels * s->taps;
}

/* Of a channel, with the zeros that are read. */
NT_SHARED size_t nt_conv_padded_length(const nt_conv_shape *s) {
    const size_t last =
        (size_t)(s->positions - 1) * s->stride + (size_t)(s->taps - 1) * s->dilation;
    return nt_max_size(last + 1, (size_t)s->padding + s->length);
}

/* Which value of a channel a tap reads. In the padding on either side, it is `length` or more. */
NT_SHARED uint32_t nt_conv_place(const nt_conv_shape *s, uint32_t position, uint32_t tap) {
    return position * s->stride + tap * s->dilation - s->padding;
}

#endif
