/* Reads and checks an operator's inputs and attributes. */
#include "runtime/onnx/operators/call.h"

#include <inttypes.h>

/* Exporters write the largest int64 for "to the end". Sums of two of these still fit. */
#define FAR 0x1p60

const nt_array *nt_call_input(const nt_call *c, size_t input) {
    const nt_array *a = nt_call_optional(c, input);
    nt_lowering_require(c->l, a, "it lacks its input %zu", input + 1);
    return a;
}

const nt_array *nt_call_ranked(const nt_call *c, size_t input, size_t least_rank) {
    const nt_array *a = nt_call_input(c, input);
    nt_lowering_require(c->l, a->shape.rank >= least_rank,
                        "its input %zu has the shape %s, and needs %zu axes", input + 1,
                        nt_shape_text(c->l, &a->shape), least_rank);
    return a;
}

static const nt_array *known_input(const nt_call *c, size_t input, const char *what) {
    const nt_array *a = nt_call_input(c, input);
    nt_lowering_require(c->l, nt_array_is_constant(c->l, a),
                        "its '%s' must be known at load, but depends on an input", what);
    return a;
}

double nt_call_number(const nt_call *c, size_t input, const char *what) {
    const nt_array *a = known_input(c, input, what);
    nt_lowering_require(c->l, a->count == 1, "its '%s' must be a single value", what);
    nt_item_source(c->l, a->items[0])->folded = true;
    return nt_array_number(c->l, a, 0);
}

static int64_t within_reach(double number) {
    return (int64_t)fmax(fmin(number, FAR), -FAR);
}

nt_integers nt_call_known(const nt_call *c, size_t input, const char *what) {
    const nt_array *a = known_input(c, input, what);
    int64_t *items = nt_lowering_take(c->l, a->count, sizeof *items);
    for (size_t i = 0; i < a->count; ++i)
        items[i] = within_reach(nt_array_number(c->l, a, i));
    return (nt_integers){true, a->count, items};
}

const nt_onnx_attribute *nt_call_attribute(nt_call *c, const char *name) {
    for (size_t i = 0; i < c->attribute_count; ++i) {
        const nt_onnx_attribute *attribute = c->attributes[i];
        if (attribute && strcmp(nt_onnx_text(attribute->name), name) == 0) {
            c->attributes[i] = NULL;
            return attribute;
        }
    }
    return NULL;
}

int64_t nt_call_integer(nt_call *c, const char *name, int64_t otherwise) {
    const nt_onnx_attribute *attribute = nt_call_attribute(c, name);
    return attribute ? within_reach((double)attribute->i) : otherwise;
}

double nt_call_float(nt_call *c, const char *name, double otherwise) {
    const nt_onnx_attribute *attribute = nt_call_attribute(c, name);
    return attribute ? attribute->f : (float)otherwise;
}

const char *nt_call_text(nt_call *c, const char *name, const char *otherwise) {
    const nt_onnx_attribute *attribute = nt_call_attribute(c, name);
    return attribute ? nt_onnx_text(attribute->s) : otherwise;
}

nt_integers nt_call_integers(nt_call *c, const char *name) {
    const nt_onnx_attribute *attribute = nt_call_attribute(c, name);
    if (!attribute)
        return (nt_integers){0};
    int64_t *items = nt_lowering_take(c->l, attribute->n_ints, sizeof *items);
    for (size_t i = 0; i < attribute->n_ints; ++i)
        items[i] = within_reach((double)attribute->ints[i]);
    return (nt_integers){true, attribute->n_ints, items};
}

int nt_call_choice(nt_call *c, const char *name, const char *const *choices) {
    const char *text = nt_call_text(c, name, choices[0]);
    for (int i = 0; choices[i]; ++i) {
        if (strcmp(choices[i], text) == 0)
            return i;
    }
    nt_lowering_refuse(c->l, "its '%s' cannot be '%.40s'", name, text);
}

nt_integers nt_call_list(nt_call *c, const char *name, size_t input) {
    return nt_call_optional(c, input) ? nt_call_known(c, input, name) : nt_call_integers(c, name);
}

size_t nt_call_axis(nt_call *c, int64_t otherwise, size_t rank) {
    return nt_position(c->l, nt_call_integer(c, "axis", otherwise), rank, "axis");
}

unsigned nt_call_axis_set(const nt_call *c, nt_integers axes, size_t rank) {
    nt_lowering_require(c->l, rank <= NT_ARRAY_MAX_RANK, "a tensor can have at most %d axes",
                        NT_ARRAY_MAX_RANK);
    unsigned set = 0;
    for (size_t i = 0; i < axes.count; ++i)
        set |= 1U << nt_position(c->l, axes.items[i], rank, "axis");
    return set;
}

size_t nt_call_size(const nt_call *c, int64_t size) {
    nt_lowering_require(c->l, size >= 0 && size <= INT32_MAX, "%" PRId64 " cannot be a size", size);
    return (size_t)size;
}

nt_shape nt_call_shape(const nt_call *c, size_t input) {
    const nt_integers sizes = nt_call_known(c, input, "shape");
    nt_shape shape = {0};
    for (size_t i = 0; i < sizes.count; ++i)
        nt_shape_append(c->l, &shape, nt_call_size(c, sizes.items[i]));
    return shape;
}
