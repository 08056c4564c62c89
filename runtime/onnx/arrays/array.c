/* Shapes, and the moves of items. */
#include "runtime/onnx/arrays/array.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_ITEMS ((size_t)1 << 30)

size_t nt_shape_span(const nt_shape *shape, size_t first, size_t end) {
    size_t count = 1;
    for (size_t axis = first; axis < end; ++axis)
        count *= shape->dims[axis];
    return count;
}

/* The limit holds for an empty array's other axes too, so that no span overflows. */
size_t nt_shape_count(nt_lowering *l, const nt_shape *shape) {
    size_t bound = 1;
    for (size_t axis = 0; axis < shape->rank; ++axis) {
        if (__builtin_mul_overflow(bound, nt_max_size(shape->dims[axis], 1), &bound) ||
            bound > MAX_ITEMS)
            nt_lowering_refuse(l, "the shape %s has more than 2^30 values",
                               nt_shape_text(l, shape));
    }
    const size_t count = nt_shape_span(shape, 0, shape->rank);
    nt_lowering_spend(l, count ? 0 : bound);
    return count;
}

bool nt_shape_equal(const nt_shape *a, const nt_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

void nt_shape_append(nt_lowering *l, nt_shape *shape, size_t size) {
    nt_lowering_require(l, shape->rank < NT_ARRAY_MAX_RANK, "a tensor can have at most %d axes",
                        NT_ARRAY_MAX_RANK);
    shape->dims[shape->rank++] = size;
}

/* Counting from the last axis, and 1 before the first. */
static size_t size_from_end(const nt_shape *shape, size_t back) {
    return back < shape->rank ? shape->dims[shape->rank - 1 - back] : 1;
}

static _Noreturn void refuse_broadcast(nt_lowering *l, const nt_shape *a, const nt_shape *b) {
    nt_lowering_refuse(l, "the shapes %s and %s do not broadcast", nt_shape_text(l, a),
                       nt_shape_text(l, b));
}

nt_shape nt_shape_broadcast(nt_lowering *l, const nt_shape *a, const nt_shape *b) {
    nt_shape both = {.rank = nt_max_size(a->rank, b->rank)};
    for (size_t back = 0; back < both.rank; ++back) {
        const size_t left = size_from_end(a, back);
        const size_t right = size_from_end(b, back);
        if (left != right && left != 1 && right != 1)
            refuse_broadcast(l, a, b);
        both.dims[both.rank - 1 - back] = left == 1 ? right : left;
    }
    return both;
}

const char *nt_shape_text(nt_lowering *l, const nt_shape *shape) {
    const size_t size = 24 * (shape->rank + 1);
    char *text = nt_lowering_take(l, size, 1);
    size_t length = (size_t)snprintf(text, size, "[");
    for (size_t axis = 0; axis < shape->rank; ++axis)
        length += (size_t)snprintf(text + length, size - length, "%s%zu", axis ? ", " : "",
                                   shape->dims[axis]);
    text[length] = ']';
    return text;
}

size_t nt_position(nt_lowering *l, int64_t given, size_t count, const char *what) {
    nt_lowering_require(l, given >= -(int64_t)count && given < (int64_t)count,
                        "%s %" PRId64 " is out of range, since there are %zu", what, given, count);
    return (size_t)(given < 0 ? given + (int64_t)count : given);
}

static nt_array *view(nt_lowering *l, int type, nt_shape shape, const nt_item *items) {
    nt_array *a = nt_lowering_take(l, 1, sizeof *a);
    *a = (nt_array){type, shape, nt_shape_count(l, &shape), items};
    return a;
}

nt_array *nt_array_new(nt_lowering *l, int type, nt_shape shape, nt_item **items) {
    nt_array *a = view(l, type, shape, NULL);
    a->items = *items = nt_lowering_take(l, a->count, sizeof **items);
    return a;
}

nt_array *nt_array_of(nt_lowering *l, const nt_source *source, int type, nt_shape shape) {
    nt_item *items = NULL;
    nt_array *a = nt_array_new(l, type, shape, &items);
    for (size_t i = 0; i < a->count; ++i)
        items[i] = (nt_item){source->id, (uint32_t)i};
    return a;
}

nt_array *nt_array_constant(nt_lowering *l, int type, nt_shape shape, double **numbers) {
    nt_source *source = nt_lowering_add_source(l, nt_shape_count(l, &shape));
    source->numbers = *numbers = nt_lowering_take(l, source->size, sizeof **numbers);
    return nt_array_of(l, source, type, shape);
}

const nt_array *nt_array_scalar(nt_lowering *l, int type, double number) {
    double *numbers = NULL;
    const nt_array *a = nt_array_constant(l, type, (nt_shape){0}, &numbers);
    *numbers = number;
    return a;
}

const nt_array *nt_array_filled(nt_lowering *l, int type, nt_shape shape, double number) {
    return nt_array_broadcast(l, nt_array_scalar(l, type, number), shape);
}

const nt_array *nt_array_counting(nt_lowering *l, size_t count) {
    double *numbers = NULL;
    const nt_array *a = nt_array_constant(l, NT_ONNX_I64, NT_SHAPE(count), &numbers);
    for (size_t i = 0; i < count; ++i)
        numbers[i] = (double)i;
    return a;
}

bool nt_array_is_constant(nt_lowering *l, const nt_array *a) {
    size_t i = 0;
    while (i < a->count && nt_item_source(l, a->items[i])->numbers)
        ++i;
    nt_lowering_spend(l, i / 4);
    return i == a->count;
}

nt_source *nt_array_sole_source(nt_lowering *l, const nt_array *a) {
    size_t i = 0;
    while (i < a->count && a->items[i].source == a->items[0].source)
        ++i;
    nt_lowering_spend(l, i / 4);
    return i && i == a->count ? nt_item_source(l, a->items[0]) : NULL;
}

const nt_array *nt_array_retype(nt_lowering *l, const nt_array *a, int type) {
    return view(l, type, a->shape, a->items);
}

const nt_array *nt_array_reshape(nt_lowering *l, const nt_array *a, nt_shape shape) {
    nt_lowering_require(l, nt_shape_count(l, &shape) == a->count,
                        "a tensor of shape %s cannot have the shape %s",
                        nt_shape_text(l, &a->shape), nt_shape_text(l, &shape));
    return view(l, a->type, shape, a->items);
}

static const nt_array *strided(nt_lowering *l, const nt_array *a, nt_shape shape,
                               const size_t *strides) {
    nt_item *items = NULL;
    const nt_array *result = nt_array_new(l, a->type, shape, &items);
    size_t at[NT_ARRAY_MAX_RANK] = {0};
    size_t offset = 0;
    for (size_t i = 0; i < result->count; ++i) {
        items[i] = a->items[offset];
        for (size_t axis = shape.rank; axis--; at[axis] = 0) {
            offset += strides[axis];
            if (++at[axis] < shape.dims[axis])
                break;
            offset -= strides[axis] * shape.dims[axis];
        }
    }
    return result;
}

const nt_array *nt_array_broadcast(nt_lowering *l, const nt_array *a, nt_shape shape) {
    const nt_shape both = nt_shape_broadcast(l, &a->shape, &shape);
    if (!nt_shape_equal(&both, &shape))
        refuse_broadcast(l, &a->shape, &shape);
    if (nt_shape_count(l, &shape) == a->count)
        return nt_array_reshape(l, a, shape);
    size_t strides[NT_ARRAY_MAX_RANK] = {0};
    for (size_t axis = 0; axis < a->shape.rank; ++axis) {
        if (a->shape.dims[axis] != 1)
            strides[shape.rank - a->shape.rank + axis] =
                nt_shape_span(&a->shape, axis + 1, a->shape.rank);
    }
    return strided(l, a, shape, strides);
}

const nt_array *nt_array_transpose(nt_lowering *l, const nt_array *a, const size_t *order) {
    nt_shape shape = {.rank = a->shape.rank};
    size_t strides[NT_ARRAY_MAX_RANK] = {0};
    for (size_t axis = 0; axis < shape.rank; ++axis) {
        shape.dims[axis] = a->shape.dims[order[axis]];
        strides[axis] = nt_shape_span(&a->shape, order[axis] + 1, shape.rank);
    }
    return strided(l, a, shape, strides);
}

const nt_array *nt_array_move_axis(nt_lowering *l, const nt_array *a, size_t from, size_t to) {
    size_t order[NT_ARRAY_MAX_RANK] = {0};
    for (size_t axis = 0, next = 0; axis < a->shape.rank; ++axis) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
    return from == to ? a : nt_array_transpose(l, a, order);
}

const nt_array *nt_array_deepen(nt_lowering *l, const nt_array *a) {
    nt_shape shape = a->shape;
    nt_shape_append(l, &shape, 1);
    return nt_array_reshape(l, a, shape);
}

const nt_array *nt_array_take(nt_lowering *l, const nt_array *a, size_t axis,
                              const size_t *positions, size_t count, const nt_array *fill) {
    nt_shape shape = a->shape;
    shape.dims[axis] = count;
    nt_item *items = NULL;
    const nt_array *result = nt_array_new(l, a->type, shape, &items);
    const size_t inner = nt_shape_span(&shape, axis + 1, shape.rank);
    for (size_t row = 0; inner && row < result->count / inner; ++row) {
        const size_t position = positions[row % count];
        const size_t first = (row / count * a->shape.dims[axis] + position) * inner;
        for (size_t i = 0; i < inner; ++i)
            *items++ = position == NT_ARRAY_FILL && fill ? fill->items[0] : a->items[first + i];
    }
    return result;
}

const nt_array *nt_array_slice(nt_lowering *l, const nt_array *a, size_t axis, size_t start,
                               size_t count) {
    const size_t size = a->shape.dims[axis];
    nt_lowering_require(l, start <= size && count <= size - start,
                        "a tensor of shape %s is too short along axis %zu",
                        nt_shape_text(l, &a->shape), axis);
    nt_shape shape = a->shape;
    shape.dims[axis] = count;
    if (nt_shape_span(&shape, 0, axis) == 1)
        return view(l, a->type, shape,
                    a->items + start * nt_shape_span(&shape, axis + 1, shape.rank));
    size_t *positions = nt_lowering_take(l, count, sizeof *positions);
    for (size_t i = 0; i < count; ++i)
        positions[i] = start + i;
    return nt_array_take(l, a, axis, positions, count, NULL);
}

const nt_array *nt_array_row(nt_lowering *l, const nt_array *a, size_t row) {
    nt_shape shape = {0};
    for (size_t axis = 1; axis < a->shape.rank; ++axis)
        nt_shape_append(l, &shape, a->shape.dims[axis]);
    return nt_array_reshape(l, nt_array_slice(l, a, 0, row, 1), shape);
}

const nt_array *nt_array_concat(nt_lowering *l, const nt_array *const *arrays, size_t count,
                                size_t axis) {
    nt_shape shape = arrays[0]->shape;
    size_t total = 0;
    for (size_t i = 0; i < count; ++i) {
        total += shape.dims[axis] = arrays[i]->shape.dims[axis];
        nt_lowering_require(l, nt_shape_equal(&shape, &arrays[i]->shape),
                            "the shapes %s and %s cannot be joined along axis %zu",
                            nt_shape_text(l, &arrays[0]->shape),
                            nt_shape_text(l, &arrays[i]->shape), axis);
    }
    shape.dims[axis] = total;
    nt_item *items = NULL;
    const nt_array *result = nt_array_new(l, arrays[0]->type, shape, &items);
    const size_t outer = result->count ? nt_shape_span(&shape, 0, axis) : 0;
    for (size_t i = 0, start = 0; outer && i < count; ++i) {
        const size_t width = arrays[i]->count / outer;
        for (size_t row = 0; width && row < outer; ++row)
            memcpy(items + row * (result->count / outer) + start, arrays[i]->items + row * width,
                   width * sizeof *items);
        start += width;
    }
    return result;
}

const nt_array *nt_array_stack(nt_lowering *l, const nt_array *const *arrays, size_t count) {
    const nt_array **rows = nt_lowering_take(l, count, sizeof(nt_array *));
    for (size_t i = 0; i < count; ++i) {
        nt_shape shape = NT_SHAPE(1);
        for (size_t axis = 0; axis < arrays[i]->shape.rank; ++axis)
            nt_shape_append(l, &shape, arrays[i]->shape.dims[axis]);
        rows[i] = nt_array_reshape(l, arrays[i], shape);
    }
    return nt_array_concat(l, rows, count, 0);
}
