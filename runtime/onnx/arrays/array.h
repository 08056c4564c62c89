/* The arrays of a lowering, and what only moves their items. An array never changes. */
#ifndef NT_RUNTIME_ONNX_ARRAYS_ARRAY_H
#define NT_RUNTIME_ONNX_ARRAYS_ARRAY_H

#include "runtime/onnx/arrays/lowering.h"

#define NT_ARRAY_MAX_RANK 16

/* The standard's numbers for element types. */
enum {
    NT_ONNX_NO_TYPE = 0,
    NT_ONNX_F32 = 1,
    NT_ONNX_U8 = 2,
    NT_ONNX_I8 = 3,
    NT_ONNX_U16 = 4,
    NT_ONNX_I16 = 5,
    NT_ONNX_I32 = 6,
    NT_ONNX_I64 = 7,
    NT_ONNX_BOOL = 9,
    NT_ONNX_F16 = 10,
    NT_ONNX_F64 = 11,
    NT_ONNX_U32 = 12,
    NT_ONNX_U64 = 13,
    NT_ONNX_BF16 = 16,
};

static inline bool nt_onnx_is_float(int type) {
    return type == NT_ONNX_F32 || type == NT_ONNX_F16 || type == NT_ONNX_F64 ||
           type == NT_ONNX_BF16;
}

/* Whether f32 can stand for it. Narrow and unsigned integers wrap round. */
static inline bool nt_onnx_is_computed(int type) {
    return nt_onnx_is_float(type) || type == NT_ONNX_I32 || type == NT_ONNX_I64 ||
           type == NT_ONNX_BOOL;
}

typedef struct nt_shape {
    size_t rank;
    size_t dims[NT_ARRAY_MAX_RANK];
} nt_shape;

#define NT_SHAPE(...) ((nt_shape){NT_COUNT(((size_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* The product of the sizes from axis `first` up to `end`. */
size_t nt_shape_span(const nt_shape *shape, size_t first, size_t end);

bool nt_shape_equal(const nt_shape *a, const nt_shape *b);
void nt_shape_append(nt_lowering *l, nt_shape *shape, size_t size);
nt_shape nt_shape_broadcast(nt_lowering *l, const nt_shape *a, const nt_shape *b);

/* Such as "[1, 48]". */
const char *nt_shape_text(nt_lowering *l, const nt_shape *shape);

/* A position among `count`, where a negative one counts from the end. `what` is for the refusal. */
size_t nt_position(nt_lowering *l, int64_t given, size_t count, const char *what);

typedef struct nt_item {
    uint32_t source; /* its id */
    uint32_t index;
} nt_item;

typedef struct nt_array {
    int type;
    nt_shape shape;
    size_t count;
    const nt_item *items; /* in row-major order */
} nt_array;

static inline nt_source *nt_item_source(const nt_lowering *l, nt_item item) {
    return l->sources[item.source];
}

static inline bool nt_item_equal(nt_item a, nt_item b) {
    return a.source == b.source && a.index == b.index;
}

/* For an array that is constant. */
static inline double nt_array_number(const nt_lowering *l, const nt_array *a, size_t i) {
    return nt_item_source(l, a->items[i])->numbers[a->items[i].index];
}

/* Refuses a shape of too many items. */
size_t nt_shape_count(nt_lowering *l, const nt_shape *shape);

/* The caller fills `items`, or `numbers`. */
nt_array *nt_array_new(nt_lowering *l, int type, nt_shape shape, nt_item **items);
nt_array *nt_array_constant(nt_lowering *l, int type, nt_shape shape, double **numbers);

const nt_array *nt_array_scalar(nt_lowering *l, int type, double number);
const nt_array *nt_array_filled(nt_lowering *l, int type, nt_shape shape, double number);

/* The vector 0, 1, 2 and so on. */
const nt_array *nt_array_counting(nt_lowering *l, size_t count);

/* All of a source, in order. */
nt_array *nt_array_of(nt_lowering *l, const nt_source *source, int type, nt_shape shape);

bool nt_array_is_constant(nt_lowering *l, const nt_array *a);

/* The source that has all of its items, or NULL. */
nt_source *nt_array_sole_source(nt_lowering *l, const nt_array *a);

const nt_array *nt_array_retype(nt_lowering *l, const nt_array *a, int type);
const nt_array *nt_array_reshape(nt_lowering *l, const nt_array *a, nt_shape shape);
const nt_array *nt_array_broadcast(nt_lowering *l, const nt_array *a, nt_shape shape);

/* Its axis i is `order[i]` of `a`. */
const nt_array *nt_array_transpose(nt_lowering *l, const nt_array *a, const size_t *order);
const nt_array *nt_array_move_axis(nt_lowering *l, const nt_array *a, size_t from, size_t to);

/* Adds a last axis of size 1. */
const nt_array *nt_array_deepen(nt_lowering *l, const nt_array *a);

#define NT_ARRAY_FILL SIZE_MAX

/* Those positions along one axis. NT_ARRAY_FILL gives the one item of `fill`. */
const nt_array *nt_array_take(nt_lowering *l, const nt_array *a, size_t axis,
                              const size_t *positions, size_t count, const nt_array *fill);
const nt_array *nt_array_slice(nt_lowering *l, const nt_array *a, size_t axis, size_t start,
                               size_t count);

/* One position of the first axis, without that axis. */
const nt_array *nt_array_row(nt_lowering *l, const nt_array *a, size_t row);

const nt_array *nt_array_concat(nt_lowering *l, const nt_array *const *arrays, size_t count,
                                size_t axis);

/* Joins them along a new first axis. */
const nt_array *nt_array_stack(nt_lowering *l, const nt_array *const *arrays, size_t count);

#endif
