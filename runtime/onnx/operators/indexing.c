/* Operators that move values to places that a tensor names. Where that is known only in a tick, an
 * index out of range gives 0, or writes nothing. */
#include "runtime/onnx/operators/indexing.h"

/* Each index of a table costs a step. */
#define MOST_LOOKUPS 16

static size_t known_position(nt_lowering *l, const nt_array *indices, size_t i, size_t size) {
    return nt_position(l, (int64_t)fmax(fmin(nt_array_number(l, indices, i), 0x1p60), -0x1p60),
                       size, "index");
}

static const nt_array *from_the_start(nt_lowering *l, const nt_array *indices, size_t size) {
    const nt_array *negative = nt_array_adjust(l, NT_LESS, indices, 0);
    return nt_array_combine(l, NT_ADD, indices, nt_array_adjust(l, NT_MUL, negative, (double)size));
}

/* [..., size], with a 1 at each index. */
static const nt_array *one_hot(nt_lowering *l, const nt_array *indices, size_t size) {
    return nt_array_combine(l, NT_EQUAL, nt_array_deepen(l, from_the_start(l, indices, size)),
                            nt_array_counting(l, size));
}

static const nt_array *look_up(nt_lowering *l, const nt_array *table, const nt_array *index) {
    const size_t width = table->shape.dims[1];
    nt_source *from[2];
    from[0] = nt_array_signal(l, nt_array_scalar(l, NT_ONNX_F32, 1));
    from[1] = nt_array_signal(l, index);
    nt_part *part = nt_part_add(l, NT_PART_LOOKUP, width, from, 2);
    nt_part_set(l, part, "units", (double)width);
    nt_part_set(l, part, "variants", (double)table->shape.dims[0]);
    nt_part_put(part->tensors, "weight", table);
    return nt_array_of(l, part->ports[0], table->type, NT_SHAPE(width));
}

/* The rows of `table` [n, width] that the vector `indices` names. */
static const nt_array *take_rows(nt_lowering *l, const nt_array *table, const nt_array *indices) {
    const size_t size = table->shape.dims[0];
    if (nt_array_is_constant(l, indices)) {
        size_t *positions = nt_lowering_take(l, indices->count, sizeof *positions);
        for (size_t i = 0; i < indices->count; ++i)
            positions[i] = known_position(l, indices, i, size);
        return nt_array_take(l, table, 0, positions, indices->count, NULL);
    }
    if (!table->count || !nt_array_is_constant(l, table) || indices->count > MOST_LOOKUPS ||
        size > NT_MAX_STREAMS) {
        const nt_array *chosen = one_hot(l, nt_array_deepen(l, indices), size);
        return nt_array_choose(l, nt_array_move_axis(l, table, 0, 1), chosen);
    }
    const nt_array *rows[MOST_LOOKUPS];
    indices = from_the_start(l, indices, size);
    for (size_t i = 0; i < indices->count; ++i)
        rows[i] = look_up(l, table, nt_array_row(l, indices, i));
    return nt_array_stack(l, rows, indices->count);
}

static void append_axes(nt_lowering *l, nt_shape *shape, const nt_array *a, size_t first,
                        size_t end) {
    for (size_t axis = first; axis < end; ++axis)
        nt_shape_append(l, shape, a->shape.dims[axis]);
}

const nt_array *nt_array_gather(nt_lowering *l, const nt_array *x, size_t axis,
                                const nt_array *indices) {
    const size_t outer = nt_shape_span(&x->shape, 0, axis);
    const size_t inner = nt_shape_span(&x->shape, axis + 1, x->shape.rank);
    const nt_array *table = nt_array_reshape(l, nt_array_move_axis(l, x, axis, 0),
                                             NT_SHAPE(x->shape.dims[axis], outer * inner));
    const nt_array *y = take_rows(l, table, nt_array_reshape(l, indices, NT_SHAPE(indices->count)));
    y = nt_array_move_axis(l, nt_array_reshape(l, y, NT_SHAPE(indices->count, outer, inner)), 0, 1);
    nt_shape shape = {0};
    append_axes(l, &shape, x, 0, axis);
    append_axes(l, &shape, indices, 0, indices->shape.rank);
    append_axes(l, &shape, x, axis + 1, x->shape.rank);
    return nt_array_reshape(l, y, shape);
}

const nt_array *nt_lower_gather(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    return nt_array_gather(c->l, x, nt_call_axis(c, 0, x->shape.rank), nt_call_input(c, 1));
}

/* The number of the row of `x`, over its axes before `end`, that each tuple of `indices` names. */
static const nt_array *row_numbers(nt_call *c, const nt_array *x, const nt_array *indices,
                                   size_t batch_axes, size_t *end) {
    nt_lowering *l = c->l;
    const size_t last = indices->shape.rank - 1;
    const size_t depth = indices->shape.dims[last];
    *end = batch_axes + depth;
    nt_lowering_require(l, batch_axes <= last && *end <= x->shape.rank,
                        "its indices have too many axes");
    const size_t batches = nt_shape_span(&indices->shape, 0, batch_axes);
    const size_t each = nt_shape_span(&indices->shape, batch_axes, last);
    const nt_array *tuples =
        nt_array_move_axis(l, nt_array_reshape(l, indices, NT_SHAPE(batches, each, depth)), 2, 0);
    const nt_array *rows = nt_array_broadcast(l, nt_array_deepen(l, nt_array_counting(l, batches)),
                                              NT_SHAPE(batches, each));
    for (size_t i = 0; i < depth; ++i) {
        const size_t size = x->shape.dims[batch_axes + i];
        rows = nt_array_combine(l, NT_ADD, nt_array_adjust(l, NT_MUL, rows, (double)size),
                                from_the_start(l, nt_array_row(l, tuples, i), size));
    }
    return nt_array_reshape(l, rows, NT_SHAPE(rows->count));
}

static const nt_array *as_table(nt_lowering *l, const nt_array *x, size_t end) {
    return nt_array_reshape(
        l, x,
        NT_SHAPE(nt_shape_span(&x->shape, 0, end), nt_shape_span(&x->shape, end, x->shape.rank)));
}

const nt_array *nt_lower_gather_nd(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_array *indices = nt_call_ranked(c, 1, 1);
    size_t end = 0;
    const nt_array *rows =
        row_numbers(c, x, indices, nt_call_size(c, nt_call_integer(c, "batch_dims", 0)), &end);
    nt_shape shape = {0};
    append_axes(c->l, &shape, indices, 0, indices->shape.rank - 1);
    append_axes(c->l, &shape, x, end, x->shape.rank);
    return nt_array_reshape(c->l, take_rows(c->l, as_table(c->l, x, end), rows), shape);
}

/* The number of the value of `x` that each of `indices` names along `axis`. */
static const nt_array *element_numbers(nt_call *c, const nt_array *x, const nt_array *indices) {
    nt_lowering *l = c->l;
    const size_t along = nt_call_axis(c, 0, x->shape.rank);
    nt_lowering_require(l, indices->shape.rank == x->shape.rank,
                        "its indices need as many axes as its data");
    nt_shape shape = x->shape;
    const size_t size = shape.dims[along];
    nt_lowering_require(l, size, "its data is empty");
    const nt_array *starts = nt_array_reshape(l, nt_array_counting(l, x->count), shape);
    for (size_t axis = 0; axis < shape.rank; ++axis)
        starts = nt_array_slice(l, starts, axis, 0, axis == along ? 1 : indices->shape.dims[axis]);
    const double stride = (double)nt_shape_span(&shape, along + 1, shape.rank);
    const nt_array *numbers = nt_array_combine(
        l, NT_ADD, starts, nt_array_adjust(l, NT_MUL, from_the_start(l, indices, size), stride));
    return nt_array_reshape(l, numbers, NT_SHAPE(indices->count));
}

const nt_array *nt_lower_gather_elements(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_array *indices = nt_call_input(c, 1);
    const nt_array *y =
        take_rows(c->l, as_table(c->l, x, x->shape.rank), element_numbers(c, x, indices));
    return nt_array_reshape(c->l, y, indices->shape);
}

/* Writes each row of `updates` to that row of `table`. Of two for one row, the later stays. */
static const nt_array *put_rows(nt_lowering *l, const nt_array *table, const nt_array *rows,
                                const nt_array *updates) {
    const size_t size = table->shape.dims[0];
    const nt_array *both = nt_array_concat(l, (const nt_array *[]){table, updates}, 2, 0);
    if (!nt_array_is_constant(l, rows)) {
        const nt_array *order =
            nt_array_adjust(l, NT_ADD, nt_array_counting(l, rows->count), (double)size);
        const nt_array *writers = nt_array_combine(
            l, NT_MASK, order, nt_array_move_axis(l, one_hot(l, rows, size), 0, 1));
        return take_rows(l, both,
                         nt_array_combine(l, NT_MAX, nt_array_reduce(l, NT_PART_MAX, writers),
                                          nt_array_counting(l, size)));
    }
    size_t *positions = nt_lowering_take(l, size, sizeof *positions);
    for (size_t row = 0; row < size; ++row)
        positions[row] = row;
    for (size_t i = 0; i < rows->count; ++i)
        positions[known_position(l, rows, i, size)] = size + i;
    return nt_array_take(l, both, 0, positions, size, NULL);
}

static const nt_array *scatter(nt_call *c, const nt_array *x, size_t end, const nt_array *rows) {
    static const nt_part_reduction reductions[] = {NT_PART_SUM, NT_PART_PRODUCT, NT_PART_MAX,
                                                   NT_PART_MIN};
    static const double neutral[] = {0, 1, -INFINITY, INFINITY};
    nt_lowering *l = c->l;
    const int how =
        nt_call_choice(c, "reduction", (const char *[]){"none", "add", "mul", "max", "min", NULL});
    const nt_array *table = as_table(l, x, end);
    const size_t *dims = table->shape.dims;
    const nt_array *updates =
        nt_array_reshape(l, nt_call_input(c, 2), NT_SHAPE(rows->count, dims[1]));
    if (!how)
        return nt_array_reshape(l, put_rows(l, table, rows, updates), x->shape);
    const nt_array *hits =
        nt_array_move_axis(l, one_hot(l, nt_array_deepen(l, rows), dims[0]), 0, 2);
    const nt_array *terms =
        nt_array_where(l, nt_array_move_axis(l, hits, 0, 1), nt_array_move_axis(l, updates, 0, 1),
                       nt_array_scalar(l, x->type, neutral[how - 1]));
    terms = nt_array_concat(l, (const nt_array *[]){nt_array_deepen(l, table), terms}, 2, 2);
    return nt_array_reshape(l, nt_array_reduce(l, reductions[how - 1], terms), x->shape);
}

const nt_array *nt_lower_scatter_nd(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    size_t end = 0;
    const nt_array *rows = row_numbers(c, x, nt_call_ranked(c, 1, 1), 0, &end);
    return scatter(c, x, end, rows);
}

const nt_array *nt_lower_scatter_elements(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    return scatter(c, x, x->shape.rank, element_numbers(c, x, nt_call_input(c, 1)));
}

const nt_array *nt_lower_one_hot(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *indices = nt_array_cast(l, nt_call_input(c, 0), NT_ONNX_I64);
    const size_t depth =
        nt_call_size(c, (int64_t)fmax(fmin(nt_call_number(c, 1, "depth"), 0x1p60), -1));
    const nt_array *values = nt_array_reshape(l, nt_call_input(c, 2), NT_SHAPE(2));
    const size_t last = indices->shape.rank;
    const nt_array *y = nt_array_where(l, one_hot(l, indices, depth), nt_array_row(l, values, 1),
                                       nt_array_row(l, values, 0));
    return nt_array_move_axis(l, y, last, nt_call_axis(c, -1, last + 1));
}
