/* Operators over sliding windows: Conv, and the pools. */
#include "runtime/onnx/operators/operators.h"

/* How a window slides along one axis. */
typedef struct slide {
    size_t length, kernel, stride, dilation, before, after;
    size_t count; /* of its positions */
} slide;

typedef struct slides {
    size_t count;
    slide along[NT_ARRAY_MAX_RANK];
} slides;

enum {
    PADS_GIVEN,
    PADS_NONE,
    PADS_MORE_AFTER,
    PADS_MORE_BEFORE
};

static size_t listed(nt_call *c, nt_integers list, size_t i, size_t otherwise) {
    nt_lowering_require(c->l, !list.count || i < list.count, "one of its lists lacks an axis");
    return list.count ? nt_call_size(c, list.items[i]) : otherwise;
}

static void count_positions(nt_lowering *l, slide *s, int padding, bool rounds_up) {
    nt_lowering_require(l, s->kernel && s->stride && s->dilation && s->length,
                        "its sizes, strides and dilations cannot be 0");
    const size_t reach = (s->kernel - 1) * s->dilation + 1;
    if (padding >= PADS_MORE_AFTER) {
        const size_t covered = (nt_divide_up(s->length, s->stride) - 1) * s->stride + reach;
        const size_t total = covered > s->length ? covered - s->length : 0;
        s->before = (total + (padding == PADS_MORE_BEFORE)) / 2;
        s->after = total - s->before;
    }
    const size_t padded = s->before + s->length + s->after;
    nt_lowering_require(l, reach <= padded, "its window of %zu is longer than its input of %zu",
                        reach, padded);
    s->count = (padded - reach) / s->stride + 1;
    /* One more must start within the input. */
    s->count +=
        rounds_up && (padded - reach) % s->stride && s->count * s->stride < s->before + s->length;
}

static slides read_slides(nt_call *c, const nt_array *x, const nt_array *weight, bool rounds_up) {
    const int padding = nt_call_choice(
        c, "auto_pad", (const char *[]){"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL});
    const nt_integers kernel = nt_call_integers(c, "kernel_shape");
    const nt_integers strides = nt_call_integers(c, "strides");
    const nt_integers dilations = nt_call_integers(c, "dilations");
    nt_integers pads = nt_call_integers(c, "pads");
    pads.count = padding == PADS_GIVEN ? pads.count : 0;
    slides all = {.count = x->shape.rank - 2};
    for (size_t i = 0; i < all.count; ++i) {
        all.along[i] =
            (slide){.length = x->shape.dims[2 + i],
                    .kernel = weight ? weight->shape.dims[2 + i] : listed(c, kernel, i, 0),
                    .stride = listed(c, strides, i, 1),
                    .dilation = listed(c, dilations, i, 1),
                    .before = listed(c, pads, i, 0),
                    .after = listed(c, pads, all.count + i, 0)};
        count_positions(c->l, &all.along[i], padding, rounds_up);
    }
    return all;
}

/* [batch, channels, positions..., window] of x [batch, channels, lengths...]. */
static const nt_array *unfold(nt_lowering *l, const nt_array *x, const slides *all, double fill) {
    x = nt_array_deepen(l, x);
    for (size_t axis = 2; axis < 2 + all->count; ++axis) {
        const slide *s = &all->along[axis - 2];
        const size_t count = nt_shape_count(l, &NT_SHAPE(s->count, s->kernel));
        size_t *positions = nt_lowering_take(l, count, sizeof *positions);
        for (size_t i = 0; i < count; ++i) {
            const size_t at = i / s->kernel * s->stride + i % s->kernel * s->dilation;
            positions[i] =
                at >= s->before && at - s->before < s->length ? at - s->before : NT_ARRAY_FILL;
        }
        nt_shape shape = x->shape;
        const size_t outer = nt_shape_span(&shape, 0, axis) * s->count;
        const size_t inner = nt_shape_span(&shape, axis + 1, shape.rank);
        x = nt_array_take(l, x, axis, positions, count, nt_array_scalar(l, x->type, fill));
        x = nt_array_move_axis(l, nt_array_reshape(l, x, NT_SHAPE(outer, s->kernel, inner)), 1, 2);
        shape.dims[axis] = s->count;
        shape.dims[shape.rank - 1] *= s->kernel;
        x = nt_array_reshape(l, x, shape);
    }
    return x;
}

/* The one axis that the window slides along, or NULL. Exporters often add a second of size 1. */
static const slide *sole_slide(const slides *all) {
    const slide *found = NULL;
    for (const slide *s = all->along; s < all->along + all->count; ++s) {
        if (s->length == 1 && s->kernel == 1 && !s->before && !s->after)
            continue;
        if (found)
            return NULL;
        found = s;
    }
    return found;
}

static const nt_array *add_conv1d(nt_lowering *l, const nt_array *x, const nt_array *weight,
                                  const slide *s, size_t groups) {
    const nt_shape shape = NT_SHAPE(weight->shape.dims[0], s->count);
    nt_part *part = nt_part_add_on(l, NT_PART_CONV, nt_shape_count(l, &shape), x);
    double *pads = NULL;
    nt_part_put(part->keys, "padding", nt_array_constant(l, NT_ONNX_I64, NT_SHAPE(2), &pads));
    pads[0] = (double)s->before;
    pads[1] = (double)s->after;
    nt_part_set(l, part, "channels", (double)x->shape.dims[1]);
    nt_part_set(l, part, "filters", (double)shape.dims[0]);
    nt_part_set(l, part, "kernel", (double)s->kernel);
    nt_part_set(l, part, "stride", (double)s->stride);
    nt_part_set(l, part, "dilation", (double)s->dilation);
    nt_part_set(l, part, "groups", (double)groups);
    nt_part_put(part->tensors, "weight", weight);
    return nt_array_of(l, part->ports[0], x->type, shape);
}

/* Any other is a product of each window with the filters of its group. */
static const nt_array *convolve(nt_lowering *l, const nt_array *x, const nt_array *weight,
                                const slides *all, size_t groups) {
    const nt_array *windows = unfold(l, x, all, 0);
    const size_t last = windows->shape.rank - 1;
    const size_t positions = nt_shape_span(&windows->shape, 2, last);
    const size_t channels = weight->shape.dims[1];
    const size_t window = windows->shape.dims[last];
    const size_t batch = x->shape.dims[0];
    windows = nt_array_reshape(l, windows, NT_SHAPE(batch, groups, channels, positions, window));
    windows = nt_array_move_axis(l, nt_array_move_axis(l, windows, 2, 3), 0, 1);
    windows = nt_array_reshape(l, windows, NT_SHAPE(groups, batch * positions, channels * window));
    const size_t filters = weight->shape.dims[0];
    weight = nt_array_reshape(l, weight, NT_SHAPE(groups, filters / groups, channels * window));
    const nt_array *y = nt_array_matmul(l, windows, nt_array_move_axis(l, weight, 1, 2));
    y = nt_array_reshape(l, nt_array_move_axis(l, y, 1, 2), NT_SHAPE(filters, batch, positions));
    return nt_array_move_axis(l, y, 0, 1);
}

const nt_array *nt_lower_conv(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_ranked(c, 0, 3);
    const nt_array *weight = nt_call_input(c, 1);
    const nt_array *bias = nt_call_optional(c, 2);
    const size_t groups = nt_call_size(c, nt_call_integer(c, "group", 1));
    const size_t filters = weight->shape.dims[0];
    nt_lowering_require(l,
                        groups && weight->shape.rank == x->shape.rank && filters % groups == 0 &&
                            weight->shape.dims[1] * groups == x->shape.dims[1],
                        "filters of the shape %s do not fit an input of %s",
                        nt_shape_text(l, &weight->shape), nt_shape_text(l, &x->shape));
    const slides all = read_slides(c, x, weight, false);
    const slide *sole = sole_slide(&all);
    const bool is_layer = sole && x->shape.dims[0] == 1 && nt_array_is_constant(l, weight);
    const nt_array *y =
        is_layer ? add_conv1d(l, x, weight, sole, groups) : convolve(l, x, weight, &all, groups);
    if (bias)
        y = nt_array_combine(l, NT_ADD, y, nt_array_reshape(l, bias, NT_SHAPE(filters, 1)));
    nt_shape shape = NT_SHAPE(x->shape.dims[0], filters);
    for (size_t i = 0; i < all.count; ++i)
        nt_shape_append(l, &shape, all.along[i].count);
    return nt_array_reshape(l, y, shape);
}

/* How many values each window of an average has. What overhangs the padding never counts. */
static const nt_array *window_sizes(nt_lowering *l, const nt_array *x, slides all,
                                    bool with_padding) {
    nt_shape shape = NT_SHAPE(1, 1);
    for (slide *s = all.along; s < all.along + all.count; ++s) {
        s->length += with_padding ? s->before + s->after : 0;
        s->before = with_padding ? 0 : s->before;
        nt_shape_append(l, &shape, s->length);
    }
    return nt_array_reduce(l, NT_PART_SUM,
                           unfold(l, nt_array_filled(l, x->type, shape, 1), &all, 0));
}

const nt_array *nt_lower_pool(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_ranked(c, 0, 3);
    const slides all = read_slides(c, x, NULL, nt_call_integer(c, "ceil_mode", 0));
    nt_call_attribute(c, "storage_order"); /* it is for the indices, which are not given */
    if (c->variant == NT_PART_MAX)
        return nt_array_reduce(l, NT_PART_MAX, unfold(l, x, &all, -INFINITY));
    const nt_array *sizes = window_sizes(l, x, all, nt_call_integer(c, "count_include_pad", 0));
    return nt_array_combine(l, NT_DIV, nt_array_reduce(l, NT_PART_SUM, unfold(l, x, &all, 0)),
                            sizes);
}
