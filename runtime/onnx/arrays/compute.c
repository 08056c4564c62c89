/* Folds arithmetic on constants, and adds parts for any other. */
#include "runtime/onnx/arrays/compute.h"

#include "runtime/onnx/arrays/stored.h"

/* A weight that has gone into another constant can no longer be trained. */
static double consume(const nt_lowering *l, const nt_array *a, size_t i) {
    nt_item_source(l, a->items[i])->folded = true;
    return nt_array_number(l, a, i);
}

static double as_computed(int type, double number) {
    return nt_onnx_is_float(type) && type != NT_ONNX_F64 ? (float)number : number;
}

/* Shapes and indices need more digits than f32 has. */
static double fold_function(nt_function function, double x) {
    switch (function) {
    case NT_ABS:
        return fabs(x);
    case NT_NEG:
        return -x;
    case NT_FLOOR:
        return floor(x);
    case NT_CEIL:
        return ceil(x);
    case NT_TRUNC:
        return trunc(x);
    case NT_SQUARE:
        return x * x;
    case NT_RELU:
        return x < 0 ? 0 : x;
    default:
        if (function < NT_FIRST_COMMON)
            return nt_unary(function, (float)x);
        return function < NT_FIRST_RARE ? nt_common(function, (float)x)
                                        : nt_rare(function, (float)x);
    }
}

static double fold_binary(nt_binary_function function, double x, double y) {
    switch (function) {
    case NT_ADD:
        return x + y;
    case NT_SUB:
        return x - y;
    case NT_MUL:
        return x * y;
    case NT_DIV:
        return x / y;
    case NT_POW:
        return pow(x, y);
    case NT_MIN:
        return x < y || isnan(x) ? x : y;
    case NT_MAX:
        return x > y || isnan(x) ? x : y;
    case NT_FMOD:
        return fmod(x, y);
    case NT_EQUAL:
        return x == y;
    case NT_LESS:
        return x < y;
    case NT_LESS_EQUAL:
        return x <= y;
    case NT_MASK:
        return y != 0 ? x : 0;
    default:
        return nt_binary(function, (float)x, (float)y);
    }
}

static void check_type(nt_lowering *l, const nt_array *x) {
    nt_lowering_require(l, nt_onnx_is_computed(x->type),
                        "it computes with the element type %d; floats, int32, int64 and bool work",
                        x->type);
}

/* The items of `x`, at the same places in another source. */
static const nt_array *redirect(nt_lowering *l, const nt_array *x, const nt_source *source) {
    nt_item *items = NULL;
    const nt_array *y = nt_array_new(l, x->type, x->shape, &items);
    for (size_t i = 0; i < x->count; ++i)
        items[i] = (nt_item){source->id, x->items[i].index};
    return y;
}

const nt_array *nt_array_apply(nt_lowering *l, nt_function function, const nt_array *x) {
    check_type(l, x);
    if (nt_array_is_constant(l, x)) {
        double *numbers = NULL;
        const nt_array *y = nt_array_constant(l, x->type, x->shape, &numbers);
        for (size_t i = 0; i < x->count; ++i)
            numbers[i] = as_computed(x->type, fold_function(function, consume(l, x, i)));
        return y;
    }
    /* Applied before a transpose or a broadcast, it can join the layer that it follows. */
    nt_source *whole = nt_array_sole_source(l, x);
    const bool first = whole && whole->size <= x->count;
    nt_part *part = first ? nt_part_add(l, NT_PART_ACTIVATION, whole->size, &whole, 1)
                          : nt_part_add_on(l, NT_PART_ACTIVATION, x->count, x);
    part->function = (int)function;
    return first ? redirect(l, x, part->ports[0])
                 : nt_array_of(l, part->ports[0], x->type, x->shape);
}

static bool is_one_item(const nt_array *a) {
    size_t i = 1;
    while (i < a->count && nt_item_equal(a->items[i], a->items[0]))
        ++i;
    return i >= a->count;
}

static const nt_array *first_item(nt_lowering *l, const nt_array *a) {
    return nt_array_row(l, nt_array_reshape(l, a, NT_SHAPE(a->count)), 0);
}

const nt_array *nt_array_combine(nt_lowering *l, nt_binary_function function, const nt_array *x,
                                 const nt_array *y) {
    check_type(l, x);
    const nt_shape shape = nt_shape_broadcast(l, &x->shape, &y->shape);
    x = nt_array_broadcast(l, x, shape);
    y = nt_array_broadcast(l, y, shape);
    if (nt_array_is_constant(l, x) && nt_array_is_constant(l, y)) {
        double *numbers = NULL;
        const nt_array *z = nt_array_constant(l, x->type, shape, &numbers);
        for (size_t i = 0; i < z->count; ++i)
            numbers[i] =
                as_computed(x->type, fold_binary(function, consume(l, x, i), consume(l, y, i)));
        return z;
    }
    /* The combine op broadcasts a single value by itself. */
    const bool single_y = is_one_item(y);
    const bool single_x = !single_y && is_one_item(x);
    nt_source *from[2];
    from[0] = nt_array_signal(l, single_x ? first_item(l, x) : x);
    from[1] = nt_array_signal(l, single_y ? first_item(l, y) : y);
    nt_part *part = nt_part_add(l, NT_PART_COMBINE, x->count, from, 2);
    part->function = (int)function;
    return nt_array_of(l, part->ports[0], x->type, shape);
}

const nt_array *nt_array_adjust(nt_lowering *l, nt_binary_function function, const nt_array *x,
                                double y) {
    const bool same = ((function == NT_MUL || function == NT_DIV) && y == 1) ||
                      ((function == NT_ADD || function == NT_SUB) && y == 0);
    return same ? x : nt_array_combine(l, function, x, nt_array_scalar(l, x->type, y));
}

const nt_array *nt_array_where(nt_lowering *l, const nt_array *condition, const nt_array *x,
                               const nt_array *y) {
    nt_shape shape = nt_shape_broadcast(l, &x->shape, &y->shape);
    shape = nt_shape_broadcast(l, &shape, &condition->shape);
    if (!nt_array_is_constant(l, condition)) {
        const nt_array *chosen = nt_array_combine(l, NT_MASK, x, condition);
        return nt_array_combine(l, NT_ADD, chosen,
                                nt_array_combine(l, NT_MASK, y, nt_array_not(l, condition)));
    }
    condition = nt_array_broadcast(l, condition, shape);
    x = nt_array_broadcast(l, x, shape);
    y = nt_array_broadcast(l, y, shape);
    nt_item *items = NULL;
    const nt_array *z = nt_array_new(l, x->type, shape, &items);
    for (size_t i = 0; i < z->count; ++i)
        items[i] = (consume(l, condition, i) != 0 ? x : y)->items[i];
    return z;
}

static const nt_array *round_constant(nt_lowering *l, const nt_array *x, int type) {
    double *numbers = NULL;
    const nt_array *y = nt_array_constant(l, type, x->shape, &numbers);
    for (size_t i = 0; i < x->count; ++i)
        numbers[i] = nt_onnx_round(type, consume(l, x, i));
    return y;
}

const nt_array *nt_array_cast(nt_lowering *l, const nt_array *x, int type) {
    if (type == x->type)
        return x;
    const bool constant = nt_array_is_constant(l, x);
    if (constant && (type == NT_ONNX_F16 || type == NT_ONNX_BF16))
        return round_constant(l, x, type);
    nt_lowering_require(l, nt_onnx_is_computed(type) && type != NT_ONNX_BF16,
                        "a cast to the element type %d does not work in a tick", type);
    if (type == NT_ONNX_BOOL)
        x = nt_array_not(l, nt_array_not(l, nt_array_retype(l, x, NT_ONNX_F64)));
    else if (!nt_onnx_is_float(type) && nt_onnx_is_float(x->type))
        x = nt_array_apply(l, NT_TRUNC, x);
    return nt_array_retype(l, x, type);
}

static const nt_array *fold_rows(nt_lowering *l, nt_part_reduction function, const nt_array *x,
                                 nt_shape shape) {
    static const struct {
        nt_binary_function step;
        double start;
    } rules[] = {[NT_PART_SUM] = {NT_ADD, 0},
                 [NT_PART_MEAN] = {NT_ADD, 0},
                 [NT_PART_MAX] = {NT_MAX, -INFINITY},
                 [NT_PART_MIN] = {NT_MIN, INFINITY},
                 [NT_PART_PRODUCT] = {NT_MUL, 1}};
    const size_t width = x->shape.dims[shape.rank];
    double *numbers = NULL;
    const nt_array *y = nt_array_constant(l, x->type, shape, &numbers);
    nt_lowering_spend(l, x->count);
    for (size_t row = 0; row < y->count; ++row) {
        double total = rules[function].start;
        for (size_t i = 0; i < width; ++i)
            total = fold_binary(rules[function].step, total, consume(l, x, row * width + i));
        numbers[row] =
            as_computed(x->type, function == NT_PART_MEAN ? total / (double)width : total);
    }
    return y;
}

const nt_array *nt_array_reduce(nt_lowering *l, nt_part_reduction function, const nt_array *x) {
    check_type(l, x);
    nt_shape shape = x->shape;
    if (shape.dims[--shape.rank] == 1)
        return nt_array_reshape(l, x, shape);
    if (nt_array_is_constant(l, x))
        return fold_rows(l, function, x, shape);
    const size_t rows = nt_shape_count(l, &shape);
    nt_part *part = nt_part_add_on(l, NT_PART_REDUCE, rows, x);
    part->function = (int)function;
    nt_part_set(l, part, "positions", (double)rows);
    return nt_array_of(l, part->ports[0], x->type, shape);
}

/* Each row of `a` [batch, m, depth] times each of `b` [batch, n, depth], by way of all the
 * products. */
static const nt_array *dot_rows(nt_lowering *l, const nt_array *a, const nt_array *b) {
    const size_t *left = a->shape.dims;
    const size_t *right = b->shape.dims;
    a = nt_array_reshape(l, a, NT_SHAPE(left[0], left[1], 1, left[2]));
    b = nt_array_reshape(l, b, NT_SHAPE(right[0], 1, right[1], right[2]));
    return nt_array_reduce(l, NT_PART_SUM, nt_array_combine(l, NT_MUL, a, b));
}

static void check_depths(nt_lowering *l, bool fit, const nt_array *a, const nt_array *b) {
    nt_lowering_require(l, fit, "tensors of the shapes %s and %s cannot be multiplied",
                        nt_shape_text(l, &a->shape), nt_shape_text(l, &b->shape));
}

const nt_array *nt_array_linear(nt_lowering *l, const nt_array *x, const nt_array *weight,
                                const nt_array *bias) {
    check_type(l, x);
    nt_shape shape = x->shape;
    check_depths(l,
                 shape.rank && weight->shape.rank == 2 &&
                     shape.dims[shape.rank - 1] == weight->shape.dims[1],
                 x, weight);
    const size_t rows = nt_shape_span(&shape, 0, shape.rank - 1);
    const size_t units = shape.dims[shape.rank - 1] = weight->shape.dims[0];
    const size_t inputs = weight->shape.dims[1];
    const nt_array *y = NULL;
    if (nt_array_is_constant(l, x) || !units || !nt_array_is_constant(l, weight)) {
        y = dot_rows(l, nt_array_reshape(l, x, NT_SHAPE(1, rows, inputs)),
                     nt_array_reshape(l, weight, NT_SHAPE(1, units, inputs)));
        y = nt_array_reshape(l, y, shape);
    } else {
        nt_part *part = nt_part_add_on(l, NT_PART_DENSE, nt_shape_count(l, &shape), x);
        nt_part_set(l, part, "units", (double)units);
        nt_part_set(l, part, "positions", (double)rows);
        nt_part_put(part->tensors, "weight", weight);
        y = nt_array_of(l, part->ports[0], x->type, shape);
    }
    return bias ? nt_array_combine(l, NT_ADD, y, bias) : y;
}

/* As dot_rows, with a layer for each matrix that is constant. */
static const nt_array *multiply(nt_lowering *l, const nt_array *a, const nt_array *b) {
    const size_t batch = a->shape.dims[0];
    const bool fixed_a = nt_array_is_constant(l, a);
    if (fixed_a == nt_array_is_constant(l, b) || !batch)
        return dot_rows(l, a, b);
    const nt_array **each = nt_lowering_take(l, batch, sizeof(nt_array *));
    for (size_t i = 0; i < batch; ++i) {
        const nt_array *left = nt_array_row(l, a, i);
        const nt_array *right = nt_array_row(l, b, i);
        each[i] = fixed_a ? nt_array_move_axis(l, nt_array_linear(l, right, left, NULL), 0, 1)
                          : nt_array_linear(l, left, right, NULL);
    }
    return nt_array_stack(l, each, batch);
}

/* The last two axes of a matrix, after those of `batch` as one. */
static const nt_array *batched(nt_lowering *l, const nt_array *a, const nt_shape *batch) {
    const size_t *last = a->shape.dims + a->shape.rank - 2;
    nt_shape shape = *batch;
    nt_shape_append(l, &shape, last[0]);
    nt_shape_append(l, &shape, last[1]);
    a = nt_array_broadcast(l, a, shape);
    return nt_array_reshape(l, a, NT_SHAPE(nt_shape_count(l, batch), last[0], last[1]));
}

const nt_array *nt_array_matmul(nt_lowering *l, const nt_array *a, const nt_array *b) {
    check_depths(l, a->shape.rank && b->shape.rank, a, b);
    const size_t depth = a->shape.dims[a->shape.rank - 1];
    const nt_array *left = a->shape.rank > 1 ? a : nt_array_reshape(l, a, NT_SHAPE(1, depth));
    const nt_array *right = b->shape.rank > 1
                                ? nt_array_move_axis(l, b, b->shape.rank - 1, b->shape.rank - 2)
                                : nt_array_reshape(l, b, NT_SHAPE(1, b->count));
    check_depths(l, right->shape.dims[right->shape.rank - 1] == depth, a, b);
    nt_shape batches[] = {left->shape, right->shape};
    batches[0].rank -= 2;
    batches[1].rank -= 2;
    const size_t rows = left->shape.dims[batches[0].rank];
    const size_t columns = right->shape.dims[batches[1].rank];
    nt_shape shape = nt_shape_broadcast(l, &batches[0], &batches[1]);
    const nt_array *y = NULL;
    if (nt_shape_count(l, &batches[1]) == 1 && !nt_array_is_constant(l, a))
        y = nt_array_linear(l, left, nt_array_reshape(l, right, NT_SHAPE(columns, depth)), NULL);
    else
        y = multiply(l, batched(l, left, &shape), batched(l, right, &shape));
    if (a->shape.rank > 1)
        nt_shape_append(l, &shape, rows);
    if (b->shape.rank > 1)
        nt_shape_append(l, &shape, columns);
    return nt_array_reshape(l, y, shape);
}
