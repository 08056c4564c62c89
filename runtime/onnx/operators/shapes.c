/* Operators that only move values, to places that follow from shapes. */
#include "runtime/onnx/operators/operators.h"

const nt_array *nt_lower_identity(nt_call *c) {
    return nt_call_input(c, 0);
}

const nt_array *nt_lower_dropout(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    nt_call_attribute(c, "ratio");
    nt_call_attribute(c, "seed");
    const bool trains = nt_call_optional(c, 2) && nt_call_number(c, 2, "training_mode") != 0;
    nt_lowering_require(c->l, !trains, "it drops values at random; export the model in eval mode");
    if (c->output_count > 1)
        c->outputs[1] = nt_array_filled(c->l, NT_ONNX_BOOL, x->shape, 1);
    return x;
}

const nt_array *nt_lower_cast(nt_call *c) {
    nt_call_attribute(c, "saturate"); /* it is for 8-bit floats */
    return nt_array_cast(c->l, nt_call_input(c, 0),
                         (int)nt_call_size(c, nt_call_integer(c, "to", 0)));
}

const nt_array *nt_lower_cast_like(nt_call *c) {
    nt_call_attribute(c, "saturate");
    return nt_array_cast(c->l, nt_call_input(c, 0), nt_call_input(c, 1)->type);
}

const nt_array *nt_lower_reshape(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_integers sizes = nt_call_known(c, 1, "shape");
    const bool zero_copies = !nt_call_integer(c, "allowzero", 0);
    nt_shape shape = {0};
    size_t *rest = NULL;
    for (size_t axis = 0; axis < sizes.count; ++axis) {
        const bool is_rest = sizes.items[axis] == -1 && !rest;
        const bool copied = !sizes.items[axis] && zero_copies && axis < x->shape.rank;
        nt_shape_append(c->l, &shape,
                        copied ? x->shape.dims[axis]
                               : nt_call_size(c, is_rest ? 1 : sizes.items[axis]));
        rest = is_rest ? &shape.dims[axis] : rest;
    }
    const size_t others = nt_shape_count(c->l, &shape);
    if (rest && others)
        *rest = x->count / others;
    return nt_array_reshape(c->l, x, shape);
}

const nt_array *nt_lower_flatten(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const size_t rank = x->shape.rank;
    const int64_t given = nt_call_integer(c, "axis", 1);
    const size_t axis = nt_position(c->l, given, rank + (given >= 0), "axis");
    return nt_array_reshape(
        c->l, x, NT_SHAPE(nt_shape_span(&x->shape, 0, axis), nt_shape_span(&x->shape, axis, rank)));
}

const nt_array *nt_lower_squeeze(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_integers axes = nt_call_list(c, "axes", 1);
    const unsigned set = nt_call_axis_set(c, axes, x->shape.rank);
    nt_shape shape = {0};
    for (size_t axis = 0; axis < x->shape.rank; ++axis) {
        if (axes.count ? !(set >> axis & 1) : x->shape.dims[axis] != 1)
            nt_shape_append(c->l, &shape, x->shape.dims[axis]);
    }
    return nt_array_reshape(c->l, x, shape);
}

const nt_array *nt_lower_unsqueeze(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_integers axes = nt_call_list(c, "axes", 1);
    nt_shape shape = {.rank = x->shape.rank + axes.count};
    const unsigned set = nt_call_axis_set(c, axes, shape.rank);
    nt_lowering_require(c->l, (size_t)__builtin_popcount(set) == axes.count,
                        "it names an axis twice");
    for (size_t axis = 0, next = 0; axis < shape.rank; ++axis)
        shape.dims[axis] = set >> axis & 1 ? 1 : x->shape.dims[next++];
    return nt_array_reshape(c->l, x, shape);
}

const nt_array *nt_lower_transpose(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const size_t rank = x->shape.rank;
    const nt_integers given = nt_call_integers(c, "perm");
    const bool whole = given.count == rank && nt_call_axis_set(c, given, rank) + 1 == 1U << rank;
    nt_lowering_require(c->l, !given.count || whole, "its 'perm' must have each of %zu axes once",
                        rank);
    size_t order[NT_ARRAY_MAX_RANK] = {0};
    for (size_t axis = 0; axis < rank; ++axis)
        order[axis] =
            given.count ? nt_position(c->l, given.items[axis], rank, "axis") : rank - 1 - axis;
    return nt_array_transpose(c->l, x, order);
}

const nt_array *nt_lower_expand(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_shape shape = nt_call_shape(c, 1);
    return nt_array_broadcast(c->l, x, nt_shape_broadcast(c->l, &x->shape, &shape));
}

const nt_array *nt_lower_tile(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_shape repeats = nt_call_shape(c, 1);
    nt_lowering_require(c->l, repeats.rank == x->shape.rank,
                        "it needs a count of repeats for each axis");
    for (size_t axis = 0; axis < repeats.rank; ++axis) {
        const size_t count = repeats.dims[axis] * x->shape.dims[axis];
        size_t *positions = nt_lowering_take(c->l, count, sizeof *positions);
        for (size_t i = 0; i < count; ++i)
            positions[i] = i % x->shape.dims[axis];
        x = nt_array_take(c->l, x, axis, positions, count, NULL);
    }
    return x;
}

const nt_array *nt_lower_concat(nt_call *c) {
    const size_t axis = nt_call_axis(c, 1, nt_call_input(c, 0)->shape.rank);
    for (size_t i = 1; i < c->input_count; ++i)
        nt_call_input(c, i);
    return nt_array_concat(c->l, c->inputs, c->input_count, axis);
}

const nt_array *nt_lower_split(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const size_t axis = nt_call_axis(c, 0, x->shape.rank);
    const size_t total = x->shape.dims[axis];
    const nt_integers sizes = nt_call_list(c, "split", 1);
    const size_t count = sizes.count
                             ? sizes.count
                             : (size_t)nt_call_integer(c, "num_outputs", (int64_t)c->output_count);
    nt_lowering_require(c->l, count == c->output_count, "it has %zu outputs for %zu pieces",
                        c->output_count, count);
    size_t start = 0;
    for (size_t i = 0; i < count; ++i) {
        const size_t size = sizes.count ? nt_call_size(c, sizes.items[i])
                                        : nt_min_size(nt_divide_up(total, count), total - start);
        c->outputs[i] = nt_array_slice(c->l, x, axis, start, size);
        start += size;
    }
    nt_lowering_require(c->l, start == total, "its pieces come to %zu of %zu", start, total);
    return c->outputs[0];
}

enum {
    PAD_CONSTANT,
    PAD_REFLECT,
    PAD_EDGE,
    PAD_WRAP
};

static size_t padded_position(int mode, int64_t at, int64_t size) {
    if (at >= 0 && at < size)
        return (size_t)at;
    if (mode == PAD_CONSTANT || size <= 0)
        return NT_ARRAY_FILL;
    if (mode == PAD_EDGE || size == 1)
        return at < 0 ? 0 : (size_t)size - 1;
    const int64_t period = mode == PAD_WRAP ? size : 2 * size - 2;
    at = (at % period + period) % period;
    return (size_t)(at < size ? at : period - at);
}

/* A negative pad cuts, and that comes first. */
static const nt_array *pad_axis(nt_call *c, const nt_array *x, size_t axis, const int64_t pads[2],
                                int mode, const nt_array *fill) {
    const int64_t cut = pads[0] < 0 ? -pads[0] : 0;
    const int64_t kept = (int64_t)x->shape.dims[axis] - cut + (pads[1] < 0 ? pads[1] : 0);
    const size_t count = nt_call_size(c, (int64_t)x->shape.dims[axis] + pads[0] + pads[1]);
    size_t *positions = nt_lowering_take(c->l, count, sizeof *positions);
    for (size_t i = 0; i < count; ++i) {
        const size_t position = padded_position(mode, (int64_t)i - pads[0] - cut, kept);
        positions[i] = position == NT_ARRAY_FILL ? position : position + (size_t)cut;
    }
    return nt_array_take(c->l, x, axis, positions, count, fill);
}

const nt_array *nt_lower_pad(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const int mode =
        nt_call_choice(c, "mode", (const char *[]){"constant", "reflect", "edge", "wrap", NULL});
    const nt_integers pads = nt_call_list(c, "pads", 1);
    const nt_integers axes = nt_call_list(c, "axes", 3);
    const size_t count = axes.given ? axes.count : x->shape.rank;
    nt_lowering_require(c->l, pads.count == 2 * count, "it needs two pads for each of %zu axes",
                        count);
    const nt_array *fill = nt_call_optional(c, 2);
    if (!fill || !fill->count)
        fill = nt_array_scalar(c->l, x->type, nt_call_float(c, "value", 0));
    for (size_t i = 0; i < count; ++i) {
        const size_t axis =
            axes.given ? nt_position(c->l, axes.items[i], x->shape.rank, "axis") : i;
        x = pad_axis(c, x, axis, (int64_t[]){pads.items[i], pads.items[count + i]}, mode, fill);
    }
    return x;
}

const nt_array *nt_lower_trilu(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_ranked(c, 0, 2);
    const size_t *last = x->shape.dims + x->shape.rank - 2;
    const nt_array *diagonal = nt_array_deepen(l, nt_array_counting(l, last[0]));
    if (nt_call_optional(c, 1))
        diagonal = nt_array_adjust(l, NT_ADD, diagonal, nt_call_number(c, 1, "k"));
    const nt_array *columns = nt_array_counting(l, last[1]);
    const nt_array *kept = nt_call_integer(c, "upper", 1)
                               ? nt_array_combine(l, NT_LESS_EQUAL, diagonal, columns)
                               : nt_array_combine(l, NT_LESS_EQUAL, columns, diagonal);
    return nt_array_where(l, kept, x, nt_array_scalar(l, x->type, 0));
}
