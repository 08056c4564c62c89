/* The normalisations. Each is spelt out, and patterns.c makes one part of what it can. */
#include "runtime/onnx/operators/operators.h"

static const nt_array *mean_of_rows(nt_lowering *l, const nt_array *rows) {
    return nt_array_deepen(l, nt_array_reduce(l, NT_PART_MEAN, rows));
}

static const nt_array *root_with_epsilon(nt_call *c, const nt_array *variance) {
    return nt_array_apply(
        c->l, NT_SQRT, nt_array_adjust(c->l, NT_ADD, variance, nt_call_float(c, "epsilon", 1e-5)));
}

typedef struct normalised {
    const nt_array *y, *mean, *spread;
} normalised;

/* Over each of `count` equal pieces of `x`. */
static normalised normalise(nt_call *c, const nt_array *x, size_t count, bool centres) {
    nt_lowering *l = c->l;
    const nt_array *rows = nt_array_reshape(l, x, NT_SHAPE(count, count ? x->count / count : 0));
    normalised n = {.mean = mean_of_rows(l, rows)};
    rows = centres ? nt_array_combine(l, NT_SUB, rows, n.mean) : rows;
    n.spread = root_with_epsilon(c, mean_of_rows(l, nt_array_apply(l, NT_SQUARE, rows)));
    n.y = nt_array_reshape(l, nt_array_combine(l, NT_DIV, rows, n.spread), x->shape);
    return n;
}

const nt_array *nt_lower_layer_normalization(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const size_t first = nt_call_axis(c, -1, x->shape.rank);
    nt_call_attribute(c, "stash_type"); /* sums are in f32 */
    const normalised n =
        normalise(c, x, nt_shape_span(&x->shape, 0, first), c->variant == NT_PART_LAYER_NORM);
    nt_shape shape = x->shape;
    for (size_t axis = first; axis < shape.rank; ++axis)
        shape.dims[axis] = 1;
    c->outputs[1] = nt_array_reshape(l, n.mean, shape);
    c->outputs[2] = nt_array_reshape(l, nt_array_apply(l, NT_RECIPROCAL, n.spread), shape);
    const nt_array *y = nt_array_combine(l, NT_MUL, n.y, nt_call_input(c, 1));
    return nt_call_optional(c, 2) ? nt_array_combine(l, NT_ADD, y, nt_call_input(c, 2)) : y;
}

/* An input with a value for each channel, or for each of their groups, shaped to go with `x`. */
static const nt_array *by_channel(nt_call *c, size_t input, const nt_array *x) {
    nt_lowering *l = c->l;
    const nt_array *a = nt_call_input(c, input);
    const size_t channels = x->shape.rank > 1 ? x->shape.dims[1] : 1;
    nt_shape shape = NT_SHAPE(channels);
    while (shape.rank + 1 < x->shape.rank)
        nt_shape_append(l, &shape, 1);
    a = nt_array_reshape(l, a, NT_SHAPE(a->count, 1));
    return nt_array_reshape(
        l, nt_array_broadcast(l, a, NT_SHAPE(a->count, a->count ? channels / a->count : 0)), shape);
}

static const nt_array *scale_channels(nt_call *c, const nt_array *x) {
    const nt_array *y = nt_array_combine(c->l, NT_MUL, x, by_channel(c, 1, x));
    return nt_array_combine(c->l, NT_ADD, y, by_channel(c, 2, x));
}

const nt_array *nt_lower_batch_normalization(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    nt_call_attribute(c, "momentum");
    nt_lowering_require(
        l, !nt_call_integer(c, "training_mode", 0) && nt_call_integer(c, "is_test", c->opset >= 7),
        "it is in training mode; export the model in eval mode");
    nt_lowering_require(l, nt_call_integer(c, "spatial", 1), "it must be spatial");
    const nt_array *centred = nt_array_combine(l, NT_SUB, x, by_channel(c, 3, x));
    return scale_channels(
        c, nt_array_combine(l, NT_DIV, centred, root_with_epsilon(c, by_channel(c, 4, x))));
}

const nt_array *nt_lower_instance_normalization(nt_call *c) {
    const nt_array *x = nt_call_ranked(c, 0, 2);
    return scale_channels(c, normalise(c, x, nt_shape_span(&x->shape, 0, 2), true).y);
}

const nt_array *nt_lower_group_normalization(nt_call *c) {
    const nt_array *x = nt_call_ranked(c, 0, 2);
    const size_t groups = nt_call_size(c, nt_call_integer(c, "num_groups", 0));
    nt_call_attribute(c, "stash_type");
    nt_lowering_require(c->l, groups && x->shape.dims[1] % groups == 0,
                        "its groups do not divide its channels");
    return scale_channels(c, normalise(c, x, x->shape.dims[0] * groups, true).y);
}
