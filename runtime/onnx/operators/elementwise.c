/* Operators on each value: functions, activations, arithmetic and logic. */
#include <float.h>

#include "runtime/onnx/operators/operators.h"

#define SELU_ALPHA 1.67326319217681884765625
#define SELU_GAMMA 1.05070102214813232421875

/* Integers are held as floats. */
static const nt_array *keep_whole(nt_lowering *l, const nt_array *y) {
    return nt_onnx_is_float(y->type) ? y : nt_array_apply(l, NT_TRUNC, y);
}

static const nt_array *as_bool(nt_lowering *l, const nt_array *y) {
    return nt_array_retype(l, y, NT_ONNX_BOOL);
}

const nt_array *nt_lower_function(nt_call *c) {
    return keep_whole(c->l, nt_array_apply(c->l, (nt_function)c->variant, nt_call_input(c, 0)));
}

/* Exporters write squares and roots as powers. */
static const nt_array *power(nt_lowering *l, const nt_array *x, const nt_array *y) {
    const double exponent =
        y->count == 1 && nt_array_is_constant(l, y) ? nt_array_number(l, y, 0) : 0;
    if (exponent != 2 && exponent != 0.5)
        return nt_array_combine(l, NT_POW, x, y);
    x = nt_array_broadcast(l, x, nt_shape_broadcast(l, &x->shape, &y->shape));
    return nt_array_apply(l, exponent == 2 ? NT_SQUARE : NT_SQRT, x);
}

/* A quotient of floats can round up to the next integer, and the remainder cannot. */
static const nt_array *quotient(nt_lowering *l, const nt_array *x, const nt_array *y) {
    const nt_array *multiple = nt_array_combine(l, NT_SUB, x, nt_array_combine(l, NT_FMOD, x, y));
    return nt_array_combine(l, NT_DIV, multiple, y);
}

static const nt_array *step(nt_lowering *l, nt_binary_function function, const nt_array *x,
                            const nt_array *y) {
    const bool whole = !nt_onnx_is_float(x->type);
    if (function == NT_POW && whole)
        return nt_array_apply(l, NT_TRUNC, nt_array_adjust(l, NT_MUL, power(l, x, y), 1 + 0x1p-23));
    if (function == NT_POW)
        return power(l, x, y);
    return function == NT_DIV && whole ? quotient(l, x, y) : nt_array_combine(l, function, x, y);
}

const nt_array *nt_lower_arithmetic(nt_call *c) {
    const nt_binary_function function = (nt_binary_function)(c->variant & NT_VARIANT_FUNCTION);
    const nt_array *y = nt_call_input(c, 0);
    nt_lowering_require(c->l, c->input_count == 2 || c->variant & NT_VARIANT_VARIADIC,
                        "it needs two inputs");
    /* Before opset 7, PRelu's slope went with the second axis. */
    nt_lowering_require(c->l, function != NT_PRELU || c->opset >= 7, "it needs opset 7 or later");
    for (size_t i = 1; i < c->input_count; ++i)
        y = step(c->l, function, y, nt_call_input(c, i));
    return y;
}

const nt_array *nt_lower_mean(nt_call *c) {
    c->variant = NT_ADD | NT_VARIANT_VARIADIC;
    return nt_array_adjust(c->l, NT_DIV, nt_lower_arithmetic(c), (double)c->input_count);
}

const nt_array *nt_lower_mod(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *y = nt_call_input(c, 1);
    const nt_array *rest = nt_array_combine(l, NT_FMOD, nt_call_input(c, 0), y);
    if (nt_call_integer(c, "fmod", 0))
        return rest;
    const nt_array *opposed = nt_array_adjust(l, NT_LESS, nt_array_combine(l, NT_MUL, rest, y), 0);
    return nt_array_combine(l, NT_ADD, rest, nt_array_combine(l, NT_MASK, y, opposed));
}

const nt_array *nt_lower_comparison(nt_call *c) {
    const bool swapped = c->variant & NT_VARIANT_SWAPPED;
    const nt_binary_function function = (nt_binary_function)(c->variant & NT_VARIANT_FUNCTION);
    return as_bool(c->l, nt_array_combine(c->l, function, nt_call_input(c, swapped),
                                          nt_call_input(c, !swapped)));
}

const nt_array *nt_lower_not(nt_call *c) {
    return nt_array_not(c->l, nt_call_input(c, 0));
}

const nt_array *nt_lower_xor(nt_call *c) {
    return nt_array_not(c->l,
                        nt_array_combine(c->l, NT_EQUAL, nt_call_input(c, 0), nt_call_input(c, 1)));
}

const nt_array *nt_lower_where(nt_call *c) {
    return nt_array_where(c->l, nt_call_input(c, 0), nt_call_input(c, 1), nt_call_input(c, 2));
}

const nt_array *nt_lower_is_nan(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    return as_bool(c->l, nt_array_not(c->l, nt_array_combine(c->l, NT_EQUAL, x, x)));
}

const nt_array *nt_lower_is_inf(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const nt_array *above =
        nt_array_adjust(l, NT_EQUAL, x, nt_call_integer(c, "detect_positive", 1) ? INFINITY : NAN);
    const nt_array *below =
        nt_array_adjust(l, NT_EQUAL, x, nt_call_integer(c, "detect_negative", 1) ? -INFINITY : NAN);
    return as_bool(l, nt_array_combine(l, NT_MAX, above, below));
}

static const nt_array *bound(nt_call *c, const nt_array *x, nt_binary_function function,
                             const char *name, size_t input) {
    const nt_onnx_attribute *attribute = nt_call_attribute(c, name);
    const nt_array *limit =
        attribute ? nt_array_scalar(c->l, x->type, attribute->f) : nt_call_optional(c, input);
    return limit ? nt_array_combine(c->l, function, x, limit) : x;
}

const nt_array *nt_lower_clip(nt_call *c) {
    return bound(c, bound(c, nt_call_input(c, 0), NT_MAX, "min", 1), NT_MIN, "max", 2);
}

const nt_array *nt_lower_leaky_relu(nt_call *c) {
    const double slope = nt_call_float(c, "alpha", 0.01);
    return slope == (double)0.01F ? nt_array_apply(c->l, NT_LEAKY_RELU, nt_call_input(c, 0))
                                  : nt_array_adjust(c->l, NT_PRELU, nt_call_input(c, 0), slope);
}

static const nt_array *elu(nt_lowering *l, const nt_array *x, double alpha) {
    const nt_array *y = nt_array_apply(l, NT_ELU, x);
    return alpha == 1 ? y : nt_array_adjust(l, NT_PRELU, y, alpha);
}

const nt_array *nt_lower_elu(nt_call *c) {
    return elu(c->l, nt_call_input(c, 0), nt_call_float(c, "alpha", 1));
}

const nt_array *nt_lower_selu(nt_call *c) {
    const double alpha = nt_call_float(c, "alpha", SELU_ALPHA);
    const double gamma = nt_call_float(c, "gamma", SELU_GAMMA);
    if (fabs(alpha - SELU_ALPHA) < 2 * FLT_EPSILON && fabs(gamma - SELU_GAMMA) < 2 * FLT_EPSILON)
        return nt_array_apply(c->l, NT_SELU, nt_call_input(c, 0));
    return nt_array_adjust(c->l, NT_MUL, elu(c->l, nt_call_input(c, 0), alpha), gamma);
}

const nt_array *nt_lower_celu(nt_call *c) {
    const double alpha = nt_call_float(c, "alpha", 1);
    nt_lowering_require(c->l, alpha > 0, "its 'alpha' must be above 0");
    const nt_array *y = elu(c->l, nt_array_adjust(c->l, NT_DIV, nt_call_input(c, 0), alpha), 1);
    return nt_array_adjust(c->l, NT_MUL, y, alpha);
}

const nt_array *nt_lower_thresholded_relu(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_array *threshold = nt_array_scalar(c->l, x->type, nt_call_float(c, "alpha", 1));
    return nt_array_combine(c->l, NT_MASK, x, nt_array_combine(c->l, NT_LESS, threshold, x));
}

const nt_array *nt_lower_hard_sigmoid(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *x = nt_call_input(c, 0);
    const double slope = nt_call_float(c, "alpha", 0.2);
    const double middle = nt_call_float(c, "beta", 0.5);
    if (slope == (double)(1.0F / 6) && middle == 0.5)
        return nt_array_apply(l, NT_HARD_SIGMOID, x);
    return nt_array_apply(l, NT_CRELU,
                          nt_array_adjust(l, NT_ADD, nt_array_adjust(l, NT_MUL, x, slope), middle));
}

const nt_array *nt_lower_gelu(nt_call *c) {
    const bool by_tanh = nt_call_choice(c, "approximate", (const char *[]){"none", "tanh", NULL});
    return nt_array_apply(c->l, by_tanh ? NT_GELU_TANH : NT_GELU, nt_call_input(c, 0));
}
