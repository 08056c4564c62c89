/* Decodes and encodes tensors. Their bytes are little-endian, as are all our targets. */
#include "runtime/onnx/arrays/stored.h"

#include <math.h>

#define HALF_INFINITY 0x7c00
#define HALF_SIGN 0x8000

/* 0 for a type that is not read. */
static size_t type_bytes(int type) {
    static const uint8_t bytes[] = {
        [NT_ONNX_BOOL] = 1, [NT_ONNX_U8] = 1,  [NT_ONNX_I8] = 1,   [NT_ONNX_U16] = 2,
        [NT_ONNX_I16] = 2,  [NT_ONNX_F16] = 2, [NT_ONNX_BF16] = 2, [NT_ONNX_F32] = 4,
        [NT_ONNX_I32] = 4,  [NT_ONNX_U32] = 4, [NT_ONNX_F64] = 8,  [NT_ONNX_I64] = 8,
        [NT_ONNX_U64] = 8};
    return type >= 0 && (size_t)type < NT_COUNT(bytes) ? bytes[type] : 0;
}

static double from_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits & HALF_SIGN ? -size : size;
}

static uint16_t to_half(double number) {
    const double size = fabs(number);
    const int sign = signbit(number) ? HALF_SIGN : 0;
    if (!(size < 65520))
        return (uint16_t)(sign | HALF_INFINITY | (isnan(size) ? 512 : 0));
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* The leading bit, and a carry out of the fraction, add to the exponent. */
    return (uint16_t)(sign |
                      (((exponent + 14) << 10) + (int)nearbyint(ldexp(size, 10 - exponent))));
}

typedef union word {
    uint64_t bits;
    uint32_t low;
    float f32;
    double f64;
} word;

static double from_bits(int type, uint64_t bits) {
    switch (type) {
    case NT_ONNX_F32:
        return (word){.low = (uint32_t)bits}.f32;
    case NT_ONNX_BF16:
        return (word){.low = (uint32_t)bits << 16}.f32;
    case NT_ONNX_F16:
        return from_half((uint16_t)bits);
    case NT_ONNX_F64:
        return (word){bits}.f64;
    case NT_ONNX_I8:
        return (int8_t)bits;
    case NT_ONNX_I16:
        return (int16_t)bits;
    case NT_ONNX_I32:
        return (int32_t)bits;
    case NT_ONNX_I64:
        return (double)(int64_t)bits;
    case NT_ONNX_BOOL:
        return bits != 0;
    default:
        return (double)bits;
    }
}

static uint64_t to_bits(int type, double number) {
    const uint32_t narrow = (word){.f32 = (float)number}.low;
    switch (type) {
    case NT_ONNX_F64:
        return (word){.f64 = number}.bits;
    case NT_ONNX_F16:
        return to_half(number);
    case NT_ONNX_BF16:
        return isnan(number) ? 0x7fc0 : (narrow + 0x7fff + (narrow >> 16 & 1)) >> 16;
    default:
        return narrow;
    }
}

double nt_onnx_round(int type, double number) {
    return from_bits(type, to_bits(type, number));
}

typedef struct field {
    const void *data;
    size_t bytes;
    size_t stride;
} field;

static field field_of(const nt_onnx_tensor *t) {
    if (t->has_raw_data)
        return (field){t->raw_data.data, t->raw_data.len, type_bytes(t->data_type)};
    switch (t->data_type) {
    case NT_ONNX_F32:
        return (field){t->float_data, 4 * t->n_float_data, 4};
    case NT_ONNX_F64:
        return (field){t->double_data, 8 * t->n_double_data, 8};
    case NT_ONNX_I64:
        return (field){t->int64_data, 8 * t->n_int64_data, 8};
    case NT_ONNX_U32:
    case NT_ONNX_U64:
        return (field){t->uint64_data, 8 * t->n_uint64_data, 8};
    default:
        return (field){t->int32_data, 4 * t->n_int32_data, 4};
    }
}

const nt_array *nt_stored_read(nt_lowering *l, nt_onnx_tensor *tensor, const char *name) {
    const char *called = name ? name : nt_onnx_text(tensor->name);
    nt_lowering_require(l, type_bytes(tensor->data_type),
                        "'%.200s' has the element type %d, which is not read", called,
                        tensor->data_type);
    nt_lowering_require(l, !tensor->data_location, "'%.200s' has external data inside a branch",
                        called);
    nt_shape shape = {0};
    const field from = field_of(tensor);
    double bytes = (double)from.stride;
    for (size_t axis = 0; axis < tensor->n_dims; ++axis) {
        nt_lowering_require(l, tensor->dims[axis] >= 0,
                            "'%.200s' is damaged: it has a negative size", called);
        nt_shape_append(l, &shape, (size_t)tensor->dims[axis]);
        bytes *= (double)tensor->dims[axis];
    }
    nt_lowering_require(l, bytes == (double)from.bytes,
                        "'%.200s' is damaged: it has the shape %s, and %zu bytes", called,
                        nt_shape_text(l, &shape), from.bytes);
    double *numbers = NULL;
    const nt_array *a = nt_array_constant(l, tensor->data_type, shape, &numbers);
    for (size_t i = 0; i < a->count; ++i) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)from.data + i * from.stride, from.stride);
        numbers[i] = from_bits(a->type, bits);
    }
    if (name && a->count && nt_onnx_is_float(a->type)) {
        nt_item_source(l, a->items[0])->name = name;
        nt_item_source(l, a->items[0])->stored = tensor;
    }
    return a;
}

void nt_stored_write(nt_lowering *l, nt_onnx_tensor *tensor, int type, const double *numbers,
                     size_t count) {
    const size_t stride = type_bytes(type);
    uint8_t *bytes = nt_lowering_take(l, count, stride);
    for (size_t i = 0; i < count; ++i)
        memcpy(bytes + i * stride, &(uint64_t){to_bits(type, numbers[i])}, stride);
    tensor->data_type = type;
    tensor->has_raw_data = true;
    tensor->raw_data = (ProtobufCBinaryData){count * stride, bytes};
    tensor->n_float_data = tensor->n_double_data = tensor->n_int32_data = 0;
}

bool nt_onnx_port_shape(const nt_onnx_port *port, nt_shape *shape) {
    const NtOnnx__Shape *given =
        port->type && port->type->tensor_type ? port->type->tensor_type->shape : NULL;
    if (!given || given->n_dim > NT_ARRAY_MAX_RANK)
        return false;
    shape->rank = given->n_dim;
    for (size_t axis = 0; axis < given->n_dim; ++axis) {
        const NtOnnx__Dimension *dim = given->dim[axis];
        shape->dims[axis] = dim->has_dim_value && dim->dim_value >= 0 ? (size_t)dim->dim_value : 1;
    }
    return true;
}
