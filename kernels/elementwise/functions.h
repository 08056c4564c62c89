/* The table of elementwise functions. The elementwise kernel, the activations inside other kernels
 * and the choices of the model keys all come from its rows. */
#ifndef NT_KERNELS_ELEMENTWISE_FUNCTIONS_H
#define NT_KERNELS_ELEMENTWISE_FUNCTIONS_H

#include <math.h>

#include "kernels/support/portable.h"

NT_BEGIN_C

#define NT_LECUN_GAIN 1.7159F
#define NT_LECUN_SLOPE 0.666F

NT_SHARED float nt_sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

NT_SHARED float nt_tanh_slope(float x) {
    return 4 * nt_sigmoid(2 * x) * nt_sigmoid(-2 * x);
}

NT_SHARED float nt_normal_cdf(float x) {
    return 0.5F * erfcf(x * -0.70710678F);
}

/* ROW(ID, name, operands, scalar form, vector form). A form is the value and then the slope for
 * each operand, as expressions of the operand `x`. The scalar form serves the scalar twin and the
 * GPU. The vector form may use vector_math.h, and the vectors `zero` and `one`.
 *
 * A new row also needs its f64 equation in tests/support/op_table.c, and a line in docs/ops.md. */
// clang-format off
#define NT_FUNCTIONS(ROW)                                                                          \
    ROW(LINEAR, "linear", 1,                                                                       \
        (x, 1),                                                                                    \
        (x, one))                                                                                  \
    ROW(RELU, "relu", 1,                                                                           \
        (x < 0 ? 0 : x, x > 0 ? 1 : 0),                                                            \
        (nt_vec_max(zero, x), nt_vec_select(nt_vec_less(zero, x), one, zero)))                     \
    ROW(CRELU, "crelu", 1,                                                                         \
        (x < 0 ? 0 : x > 1 ? 1 : x,                                                                \
         x > 0 && x < 1 ? 1 : 0),                                                                  \
        (nt_vec_clamp(x, 0, 1),                                                                    \
         nt_vec_select(nt_vec_less(zero, nt_vec_min(x, 1 - x)), one, zero)))                       \
    ROW(TANH, "tanh", 1,                                                                           \
        (tanhf(x), nt_tanh_slope(x)),                                                              \
        (nt_vec_tanh(x), nt_vec_tanh_slope(x)))                                                    \
    ROW(SIGMOID, "sigmoid", 1,                                                                     \
        (nt_sigmoid(x), nt_sigmoid(x) * nt_sigmoid(-x)),                                           \
        (nt_vec_sigmoid(x), nt_vec_sigmoid(x) * nt_vec_sigmoid(-x)))                               \
    ROW(SILU, "silu", 1,                                                                           \
        (x * nt_sigmoid(x), nt_sigmoid(x) * (1 + x * nt_sigmoid(-x))),                             \
        (x * nt_vec_sigmoid(x), nt_vec_sigmoid(x) * (1 + x * nt_vec_sigmoid(-x))))                 \
    ROW(GELU, "gelu", 1,                                                                           \
        (x * nt_normal_cdf(x),                                                                     \
         nt_normal_cdf(x) + x * 0.39894228F * expf(-0.5F * x * x)),                                \
        (x * nt_vec_normal_cdf(x),                                                                 \
         nt_vec_normal_cdf(x) + x * 0.39894228F * nt_vec_exp(-0.5F * x * x)))                      \
    ROW(LECUN_TANH, "lecun_tanh", 1,                                                               \
        (NT_LECUN_GAIN * tanhf(NT_LECUN_SLOPE * x),                                                \
         NT_LECUN_GAIN * NT_LECUN_SLOPE * nt_tanh_slope(NT_LECUN_SLOPE * x)),                      \
        (NT_LECUN_GAIN * nt_vec_tanh(NT_LECUN_SLOPE * x),                                          \
         NT_LECUN_GAIN * NT_LECUN_SLOPE * nt_vec_tanh_slope(NT_LECUN_SLOPE * x)))                  \
    ROW(ELU, "elu", 1,                                                                             \
        (x < 0 ? expm1f(x) : x, x < 0 ? expf(x) : 1),                                              \
        (nt_vec_select(nt_vec_less(x, zero), nt_vec_expm1(x), x),                                  \
         nt_vec_select(nt_vec_less(x, zero), nt_vec_exp(x), one)))
// clang-format on

#define NT_FUNCTION_ID(id, ...) NT_##id,
typedef enum nt_function {
    NT_FUNCTIONS(NT_FUNCTION_ID)
} nt_function;
#undef NT_FUNCTION_ID

/* The parts of a form. */
#define NT_FORM_VALUE(value, ...) value
#define NT_FORM_SLOPE(value, slope) slope

/* NT_IF_UNARY_##operands(text) keeps the text only for a row of one operand. No other row can be an
 * activation, so no other adds code to the kernels that apply one. */
#define NT_IF_UNARY_1(...) __VA_ARGS__
#define NT_IF_UNARY_2(...)

/* The names of the functions of one operand, indexed by nt_function, and ended by NULL. */
extern const char *const nt_unary_names[];

/* A row's case in a switch over those functions. */
#define NT_UNARY_CASE(id, operands, part, form)                                                    \
    NT_IF_UNARY_##operands(case NT_##id : return part form;)

NT_SHARED float nt_unary(nt_function function, float x) {
#define NT_ROW(id, name, operands, scalar, vector)                                                 \
    NT_UNARY_CASE(id, operands, NT_FORM_VALUE, scalar)
    switch (function) {
        NT_FUNCTIONS(NT_ROW)
    default:
        return x;
    }
#undef NT_ROW
}

/* The derivative at x. */
NT_SHARED float nt_unary_slope(nt_function function, float x) {
#define NT_ROW(id, name, operands, scalar, vector)                                                 \
    NT_UNARY_CASE(id, operands, NT_FORM_SLOPE, scalar)
    switch (function) {
        NT_FUNCTIONS(NT_ROW)
    default:
        return 1;
    }
#undef NT_ROW
}

NT_END_C

#endif
