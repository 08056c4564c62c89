/* Operators whose result is always known at load. */
#include "runtime/onnx/arrays/stored.h"
#include "runtime/onnx/operators/operators.h"

static const nt_array *from_attribute(nt_lowering *l, const nt_onnx_attribute *a, int type,
                                      bool is_list) {
    if (!is_list)
        return nt_array_scalar(l, type, type == NT_ONNX_F32 ? a->f : (double)a->i);
    double *numbers = NULL;
    const nt_array *y = nt_array_constant(
        l, type, NT_SHAPE(type == NT_ONNX_F32 ? a->n_floats : a->n_ints), &numbers);
    for (size_t i = 0; i < y->count; ++i)
        numbers[i] = type == NT_ONNX_F32 ? a->floats[i] : (double)a->ints[i];
    return y;
}

const nt_array *nt_lower_constant(nt_call *c) {
    static const char *const names[] = {"value_float", "value_floats", "value_int", "value_ints"};
    const nt_onnx_attribute *value = nt_call_attribute(c, "value");
    if (value && value->t)
        return nt_stored_read(c->l, value->t, c->in_main_graph ? c->l->at->output[0] : NULL);
    for (size_t i = 0; i < NT_COUNT(names); ++i) {
        value = nt_call_attribute(c, names[i]);
        if (value)
            return from_attribute(c->l, value, i < 2 ? NT_ONNX_F32 : NT_ONNX_I64, i % 2);
    }
    nt_lowering_refuse(c->l, "its value must be dense, and of numbers");
}

const nt_array *nt_lower_constant_of_shape(nt_call *c) {
    const nt_onnx_attribute *value = nt_call_attribute(c, "value");
    const nt_array *one = value && value->t ? nt_stored_read(c->l, value->t, NULL)
                                            : nt_array_scalar(c->l, NT_ONNX_F32, 0);
    return nt_array_broadcast(c->l, nt_array_reshape(c->l, one, (nt_shape){0}),
                              nt_call_shape(c, 0));
}

const nt_array *nt_lower_range(nt_call *c) {
    const double start = nt_call_number(c, 0, "start");
    const double limit = nt_call_number(c, 1, "limit");
    const double delta = nt_call_number(c, 2, "delta");
    const double count = fmax(ceil((limit - start) / delta), 0);
    nt_lowering_require(c->l, count <= INT32_MAX, "it has no end");
    const int type = nt_call_input(c, 0)->type;
    const nt_array *steps = nt_array_retype(c->l, nt_array_counting(c->l, (size_t)count), type);
    return nt_array_adjust(c->l, NT_ADD, nt_array_adjust(c->l, NT_MUL, steps, delta), start);
}

const nt_array *nt_lower_non_zero(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_ranked(c, 0, 1);
    nt_lowering_require(l, nt_array_is_constant(l, x),
                        "its size must be known at load, but depends on an input");
    size_t *found = nt_lowering_take(l, x->count, sizeof *found);
    size_t count = 0;
    for (size_t i = 0; i < x->count; ++i) {
        if (nt_array_number(l, x, i) != 0)
            found[count++] = i;
    }
    double *numbers = NULL;
    const nt_array *y = nt_array_constant(l, NT_ONNX_I64, NT_SHAPE(x->shape.rank, count), &numbers);
    for (size_t axis = 0; axis < x->shape.rank; ++axis) {
        const size_t stride = nt_shape_span(&x->shape, axis + 1, x->shape.rank);
        for (size_t i = 0; i < count; ++i)
            *numbers++ = (double)(found[i] / stride % x->shape.dims[axis]);
    }
    return y;
}

static size_t clamp_axis(int64_t axis, size_t rank) {
    axis += axis < 0 ? (int64_t)rank : 0;
    return axis < 0 ? 0 : nt_min_size((size_t)axis, rank);
}

const nt_array *nt_lower_shape(nt_call *c) {
    const nt_shape *shape = &nt_call_input(c, 0)->shape;
    const size_t start = clamp_axis(nt_call_integer(c, "start", 0), shape->rank);
    const size_t end = clamp_axis(nt_call_integer(c, "end", NT_ARRAY_MAX_RANK), shape->rank);
    double *numbers = NULL;
    const nt_array *y =
        nt_array_constant(c->l, NT_ONNX_I64, NT_SHAPE(end > start ? end - start : 0), &numbers);
    for (size_t i = 0; i < y->count; ++i)
        numbers[i] = (double)shape->dims[start + i];
    return y;
}

const nt_array *nt_lower_size(nt_call *c) {
    return nt_array_scalar(c->l, NT_ONNX_I64, (double)nt_call_input(c, 0)->count);
}
