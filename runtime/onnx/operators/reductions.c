/* Operators along axes: sums and their kin, softmax, and ranks. */
#include "runtime/onnx/operators/operators.h"

/* The axes of `set` as one last axis. */
static const nt_array *as_rows(nt_lowering *l, const nt_array *x, unsigned set) {
    size_t order[NT_ARRAY_MAX_RANK] = {0};
    size_t sizes[] = {1, 1};
    size_t count = 0;
    for (unsigned reduced = 0; reduced < 2; ++reduced) {
        for (size_t axis = 0; axis < x->shape.rank; ++axis) {
            if ((set >> axis & 1) != reduced)
                continue;
            order[count++] = axis;
            sizes[reduced] *= x->shape.dims[axis];
        }
    }
    return nt_array_reshape(l, nt_array_transpose(l, x, order), NT_SHAPE(sizes[0], sizes[1]));
}

static nt_shape reduced_shape(nt_lowering *l, const nt_array *x, unsigned set, bool keeps_axes) {
    nt_shape shape = {0};
    for (size_t axis = 0; axis < x->shape.rank; ++axis) {
        const bool reduced = set >> axis & 1;
        if (!reduced || keeps_axes)
            nt_shape_append(l, &shape, reduced ? 1 : x->shape.dims[axis]);
    }
    return shape;
}

static unsigned reduced_axes(nt_call *c, const nt_array *x) {
    const nt_integers axes = nt_call_list(c, "axes", 1);
    const bool none_is_all = !nt_call_integer(c, "noop_with_empty_axes", 0);
    return !axes.count && none_is_all ? ~0U : nt_call_axis_set(c, axes, x->shape.rank);
}

const nt_array *nt_lower_reduction(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_part_reduction function = (nt_part_reduction)(c->variant & NT_VARIANT_FUNCTION);
    const nt_array *x = nt_call_input(c, 0);
    const unsigned set = reduced_axes(c, x);
    const nt_array *y = as_rows(l, x, set);
    if (c->variant & (NT_VARIANT_OF_SIZES | NT_VARIANT_OF_SQUARES))
        y = nt_array_apply(l, c->variant & NT_VARIANT_OF_SIZES ? NT_ABS : NT_SQUARE, y);
    y = nt_array_reduce(l, function, y);
    const bool then = c->variant & (NT_VARIANT_THEN_ROOT | NT_VARIANT_THEN_LOG);
    if (then)
        y = nt_array_apply(l, c->variant & NT_VARIANT_THEN_ROOT ? NT_SQRT : NT_LOG, y);
    if (!nt_onnx_is_float(x->type) && (then || function == NT_PART_MEAN))
        y = nt_array_apply(l, NT_TRUNC, y);
    return nt_array_reshape(l, y, reduced_shape(l, x, set, nt_call_integer(c, "keepdims", 1)));
}

const nt_array *nt_lower_global_pool(nt_call *c) {
    const nt_array *x = nt_call_ranked(c, 0, 2);
    const nt_array *y = nt_array_reduce(c->l, (nt_part_reduction)c->variant, as_rows(c->l, x, ~3U));
    return nt_array_reshape(c->l, y, reduced_shape(c->l, x, ~3U, true));
}

static const nt_array *reduce_keeping(nt_lowering *l, nt_part_reduction function,
                                      const nt_array *x) {
    return nt_array_deepen(l, nt_array_reduce(l, function, x));
}

const nt_array *nt_lower_log_sum_exp(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    nt_lowering_require(l, nt_onnx_is_float(x->type), "it needs floats");
    const unsigned set = reduced_axes(c, x);
    const nt_array *rows = as_rows(l, x, set);
    /* The shift must be finite, for a row of infinities. */
    const nt_array *shift = reduce_keeping(l, NT_PART_MAX, rows);
    shift = nt_array_adjust(l, NT_MIN, nt_array_adjust(l, NT_MAX, shift, -0x1p127), 0x1p127);
    const nt_array *sum = reduce_keeping(
        l, NT_PART_SUM, nt_array_apply(l, NT_EXP, nt_array_combine(l, NT_SUB, rows, shift)));
    const nt_array *y = nt_array_combine(l, NT_ADD, nt_array_apply(l, NT_LOG, sum), shift);
    return nt_array_reshape(l, y, reduced_shape(l, x, set, nt_call_integer(c, "keepdims", 1)));
}

static const nt_array *softmax_rows(nt_lowering *l, const nt_array *x, bool as_log) {
    const nt_array *shifted = nt_array_combine(l, NT_SUB, x, reduce_keeping(l, NT_PART_MAX, x));
    const nt_array *powers = nt_array_apply(l, NT_EXP, shifted);
    const nt_array *sum = reduce_keeping(l, NT_PART_SUM, powers);
    return as_log ? nt_array_combine(l, NT_SUB, shifted, nt_array_apply(l, NT_LOG, sum))
                  : nt_array_combine(l, NT_DIV, powers, sum);
}

/* Before opset 13, it is over all the axes from `axis` on. */
const nt_array *nt_lower_softmax(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const bool as_log = c->variant == NT_LOG;
    const size_t axis = nt_call_axis(c, c->opset < 13 ? 1 : -1, x->shape.rank);
    if (c->opset < 13)
        return nt_array_reshape(l, softmax_rows(l, as_rows(l, x, ~0U << axis), as_log), x->shape);
    const size_t last = x->shape.rank - 1;
    return nt_array_move_axis(l, softmax_rows(l, nt_array_move_axis(l, x, axis, last), as_log),
                              last, axis);
}

const nt_array *nt_lower_lp_normalization(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const size_t axis = nt_call_axis(c, -1, x->shape.rank);
    const size_t last = x->shape.rank - 1;
    const int64_t order = nt_call_integer(c, "p", 2);
    nt_lowering_require(l, order == 1 || order == 2, "its 'p' must be 1 or 2");
    x = nt_array_move_axis(l, x, axis, last);
    const nt_array *norm =
        reduce_keeping(l, NT_PART_SUM, nt_array_apply(l, order == 1 ? NT_ABS : NT_SQUARE, x));
    norm = order == 1 ? norm : nt_array_apply(l, NT_SQRT, norm);
    norm = nt_array_combine(l, NT_ADD, norm, nt_array_not(l, norm));
    return nt_array_move_axis(l, nt_array_combine(l, NT_DIV, x, norm), last, axis);
}

const nt_array *nt_lower_arg_extreme(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const unsigned set = 1U << nt_call_axis(c, 0, x->shape.rank);
    const bool latest = nt_call_integer(c, "select_last_index", 0);
    const nt_array *rows = as_rows(l, x, set);
    const nt_array *hits =
        nt_array_combine(l, NT_EQUAL, rows, reduce_keeping(l, (nt_part_reduction)c->variant, rows));
    /* A miss is 0. With this shift, that is never better than a hit. */
    const double shift = latest ? 0 : (double)rows->shape.dims[1] - 1;
    const nt_array *scores =
        nt_array_adjust(l, NT_SUB, nt_array_counting(l, rows->shape.dims[1]), shift);
    const nt_array *best = nt_array_reduce(l, latest ? NT_PART_MAX : NT_PART_MIN,
                                           nt_array_combine(l, NT_MASK, scores, hits));
    return nt_array_reshape(l, nt_array_adjust(l, NT_ADD, best, shift),
                            reduced_shape(l, x, set, nt_call_integer(c, "keepdims", 1)));
}

/* [count, count]: 1 in row i and column j if `function` holds of j and i, or `swapped` of i and j.
 */
static const nt_array *triangle(nt_lowering *l, size_t count, nt_binary_function function,
                                bool swapped) {
    const nt_array *columns = nt_array_counting(l, count);
    const nt_array *rows = nt_array_deepen(l, columns);
    return nt_array_combine(l, function, swapped ? rows : columns, swapped ? columns : rows);
}

/* [..., 1, n] of [..., n]. */
static const nt_array *as_one_row(nt_lowering *l, const nt_array *x) {
    return nt_array_move_axis(l, nt_array_deepen(l, x), x->shape.rank, x->shape.rank - 1);
}

/* A value's rank is the number of those that beat it, or tie with it and come earlier. */
const nt_array *nt_lower_top_k(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const size_t axis = nt_call_axis(c, -1, x->shape.rank);
    const size_t last = x->shape.rank - 1;
    const size_t size = x->shape.dims[axis];
    const double count =
        nt_call_optional(c, 1) ? nt_call_number(c, 1, "k") : (double)nt_call_integer(c, "k", 0);
    nt_lowering_require(l, count >= 0 && count <= (double)size, "it asks for %g of %zu values",
                        count, size);
    nt_call_attribute(c, "sorted");
    x = nt_array_move_axis(l, x, axis, last);
    const nt_array *own = nt_array_deepen(l, x);
    const nt_array *others = as_one_row(l, x);
    const nt_array *beaten = nt_call_integer(c, "largest", 1)
                                 ? nt_array_combine(l, NT_LESS, own, others)
                                 : nt_array_combine(l, NT_LESS, others, own);
    const nt_array *tied = nt_array_combine(l, NT_MASK, nt_array_combine(l, NT_EQUAL, own, others),
                                            triangle(l, size, NT_LESS, false));
    const nt_array *ranks =
        nt_array_reduce(l, NT_PART_SUM, nt_array_combine(l, NT_ADD, beaten, tied));
    const nt_array *chosen = nt_array_combine(
        l, NT_EQUAL, as_one_row(l, ranks), nt_array_deepen(l, nt_array_counting(l, (size_t)count)));
    c->outputs[1] =
        nt_array_move_axis(l, nt_array_choose(l, nt_array_counting(l, size), chosen), last, axis);
    return nt_array_move_axis(l, nt_array_choose(l, others, chosen), last, axis);
}

const nt_array *nt_lower_cumsum(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const nt_integers axes = nt_call_known(c, 1, "axis");
    nt_lowering_require(l, axes.count == 1, "it needs one axis");
    const size_t axis = nt_position(l, axes.items[0], x->shape.rank, "axis");
    const size_t last = x->shape.rank - 1;
    const nt_binary_function function =
        nt_call_integer(c, "exclusive", 0) ? NT_LESS : NT_LESS_EQUAL;
    const nt_array *counted =
        triangle(l, x->shape.dims[axis], function, nt_call_integer(c, "reverse", 0));
    const nt_array *y =
        nt_array_choose(l, as_one_row(l, nt_array_move_axis(l, x, axis, last)), counted);
    return nt_array_move_axis(l, y, last, axis);
}
