/* The table of elementwise functions. The elementwise kernels, the activations inside other kernels
 * and the choices of the model keys all come from its rows. */
#ifndef NT_KERNELS_ELEMENTWISE_FUNCTIONS_H
#define NT_KERNELS_ELEMENTWISE_FUNCTIONS_H

#include "kernels/elementwise/parts.h"

NT_BEGIN_C

/* ROW(ID, name, scalar form, vector form). A form is the value and then the slope for each operand,
 * as expressions of the operands `x` and `y`. The scalar form serves the scalar twin and the GPU.
 * The vector form may use parts_simd.h, and the vectors `zero` and `one`.
 *
 * A new row also needs its f64 equation in tests/support/functions.c, and a line in docs/ops.md. */
// clang-format off

/* Layers fuse these, so each adds code to the product kernels. */
#define NT_ACTIVATIONS(ROW)                                                                        \
    ROW(LINEAR, "linear",                                                                          \
        (x, 1),                                                                                    \
        (x, one))                                                                                  \
    ROW(RELU, "relu",                                                                              \
        (x < 0 ? 0 : x, x > 0 ? 1 : 0),                                                            \
        (nt_vec_max(zero, x), nt_vec_select(nt_vec_less(zero, x), one, zero)))                     \
    ROW(CRELU, "crelu",                                                                            \
        (x < 0 ? 0 : x > 1 ? 1 : x,                                                                \
         x > 0 && x < 1 ? 1 : 0),                                                                  \
        (nt_vec_clamp(x, 0, 1),                                                                    \
         nt_vec_select(nt_vec_less(zero, nt_vec_min(x, 1 - x)), one, zero)))                       \
    ROW(TANH, "tanh",                                                                              \
        (tanhf(x), nt_tanh_slope(x)),                                                              \
        (nt_vec_tanh(x), nt_vec_tanh_slope(x)))                                                    \
    ROW(SIGMOID, "sigmoid",                                                                        \
        (nt_sigmoid(x), nt_sigmoid(x) * nt_sigmoid(-x)),                                           \
        (nt_vec_sigmoid(x), nt_vec_sigmoid(x) * nt_vec_sigmoid(-x)))                               \
    ROW(SILU, "silu",                                                                              \
        (x * nt_sigmoid(x), nt_sigmoid(x) * (1 + x * nt_sigmoid(-x))),                             \
        (x * nt_vec_sigmoid(x), nt_vec_sigmoid(x) * (1 + x * nt_vec_sigmoid(-x))))                 \
    ROW(GELU, "gelu",                                                                              \
        (x * nt_normal_cdf(x),                                                                     \
         nt_normal_cdf(x) + x * 0.39894228F * expf(-0.5F * x * x)),                                \
        (x * nt_vec_normal_cdf(x),                                                                 \
         nt_vec_normal_cdf(x) + x * 0.39894228F * nt_vec_exp(-0.5F * x * x)))                      \
    ROW(LECUN_TANH, "lecun_tanh",                                                                  \
        (NT_LECUN_GAIN * tanhf(NT_LECUN_SLOPE * x),                                                \
         NT_LECUN_GAIN * NT_LECUN_SLOPE * nt_tanh_slope(NT_LECUN_SLOPE * x)),                      \
        (NT_LECUN_GAIN * nt_vec_tanh(NT_LECUN_SLOPE * x),                                          \
         NT_LECUN_GAIN * NT_LECUN_SLOPE * nt_vec_tanh_slope(NT_LECUN_SLOPE * x)))                  \
    ROW(ELU, "elu",                                                                                \
        (x < 0 ? expm1f(x) : x, x < 0 ? expf(x) : 1),                                              \
        (nt_vec_select(nt_vec_less(x, zero), nt_vec_expm1(x), x),                                  \
         nt_vec_select(nt_vec_less(x, zero), nt_vec_exp(x), one)))                                 \
    ROW(LEAKY_RELU, "leaky_relu",                                                                  \
        (x < 0 ? NT_LEAK * x : x, x > 0 ? 1 : NT_LEAK),                                            \
        (nt_vec_max(NT_LEAK * x, x), nt_vec_select(nt_vec_less(zero, x), one, NT_LEAK * one)))     \
    ROW(SELU, "selu",                                                                              \
        (x > 0 ? NT_SELU_GAIN * x : NT_SELU_DEPTH * expm1f(x),                                     \
         x > 0 ? NT_SELU_GAIN : NT_SELU_DEPTH * expf(x)),                                          \
        (nt_vec_select(nt_vec_less(zero, x), NT_SELU_GAIN * x, NT_SELU_DEPTH * nt_vec_expm1(x)),   \
         nt_vec_select(nt_vec_less(zero, x), NT_SELU_GAIN * one,                                   \
                       NT_SELU_DEPTH * nt_vec_full_exp(x))))                                       \
    ROW(SOFTPLUS, "softplus",                                                                      \
        (fmaxf(x, 0) + log1pf(expf(-fabsf(x))), nt_sigmoid(x)),                                    \
        (nt_vec_max(zero, x) + nt_vec_small_log1p(nt_vec_full_exp(-nt_vec_abs(x))),                \
         nt_vec_full_sigmoid(x)))                                                                  \
    ROW(SOFTSIGN, "softsign",                                                                      \
        (x / (1 + fabsf(x)), nt_square(1 / (1 + fabsf(x)))),                                       \
        (x / (1 + nt_vec_abs(x)), nt_vec_square(1 / (1 + nt_vec_abs(x)))))                         \
    ROW(MISH, "mish",                                                                              \
        (nt_mish(x), nt_mish_slope(x)),                                                            \
        (nt_vec_mish(x), nt_vec_mish_slope(x)))                                                    \
    ROW(GELU_TANH, "gelu_tanh",                                                                    \
        (x * nt_sigmoid(NT_GELU_LOGIT(x)), nt_gelu_tanh_slope(x)),                                 \
        (x * nt_vec_full_sigmoid(NT_GELU_LOGIT(x)), nt_vec_gelu_tanh_slope(x)))                    \
    ROW(HARD_SIGMOID, "hard_sigmoid",                                                              \
        (nt_hard_sigmoid(x), fabsf(x) < 3 ? 1.0F / 6 : 0),                                         \
        (nt_vec_hard_sigmoid(x), nt_vec_if_less(nt_vec_abs(x), 3 * one, one / 6)))                 \
    ROW(HARD_SWISH, "hard_swish",                                                                  \
        (x * nt_hard_sigmoid(x), fabsf(x) < 3 ? (x + 1.5F) / 3 : nt_hard_sigmoid(x)),              \
        (x * nt_vec_hard_sigmoid(x),                                                               \
         nt_vec_select(nt_vec_less(nt_vec_abs(x), 3 * one), (x + 1.5F) / 3,                        \
                       nt_vec_hard_sigmoid(x))))

/* The other functions of one operand that a GPU's act chain has room for. */
#define NT_COMMON_FUNCTIONS(ROW)                                                                   \
    ROW(EXP, "exp",                                                                                \
        (expf(x), expf(x)),                                                                        \
        (nt_vec_full_exp(x), nt_vec_full_exp(x)))                                                  \
    ROW(LOG, "log",                                                                                \
        (logf(x), 1 / x),                                                                          \
        (nt_vec_log(x), 1 / x))                                                                    \
    ROW(SQRT, "sqrt",                                                                              \
        (sqrtf(x), 0.5F / sqrtf(x)),                                                               \
        (nt_vec_sqrt(x), 0.5F / nt_vec_sqrt(x)))                                                   \
    ROW(ABS, "abs",                                                                                \
        (fabsf(x), nt_sign(x)),                                                                    \
        (nt_vec_copysign(x, one), nt_vec_sign(x)))                                                 \
    ROW(NEG, "neg",                                                                                \
        (-x, -1),                                                                                  \
        (-x, -one))                                                                                \
    ROW(RECIPROCAL, "reciprocal",                                                                  \
        (1 / x, -nt_square(1 / x)),                                                                \
        (1 / x, -nt_vec_square(1 / x)))                                                            \
    ROW(SQUARE, "square",                                                                          \
        (nt_square(x), 2 * x),                                                                     \
        (nt_vec_square(x), 2 * x))                                                                 \
    ROW(SIGN, "sign",                                                                              \
        (nt_sign(x), 0),                                                                           \
        (nt_vec_sign(x), zero))                                                                    \
    ROW(FLOOR, "floor",                                                                            \
        (floorf(x), 0),                                                                            \
        (nt_vec_floor(x), zero))                                                                   \
    ROW(CEIL, "ceil",                                                                              \
        (ceilf(x), 0),                                                                             \
        (-nt_vec_floor(-x), zero))                                                                 \
    ROW(ROUND, "round",                                                                            \
        (rintf(x), 0),                                                                             \
        (nt_vec_round(x), zero))                                                                   \
    ROW(TRUNC, "trunc",                                                                            \
        (truncf(x), 0),                                                                            \
        (nt_vec_copysign(nt_vec_floor(nt_vec_abs(x)), x), zero))                                   \
    ROW(ERF, "erf",                                                                                \
        (erff(x), 1.12837917F * expf(-x * x)),                                                     \
        (nt_vec_erf(x), 1.12837917F * nt_vec_full_exp(-x * x)))

/* On a GPU these are long, or need a stack, so they have a kernel of their own. */
#define NT_RARE_FUNCTIONS(ROW)                                                                     \
    ROW(SIN, "sin",                                                                                \
        (sinf(x), cosf(x)),                                                                        \
        (nt_vec_sin(x), nt_vec_cos(x)))                                                            \
    ROW(COS, "cos",                                                                                \
        (cosf(x), -sinf(x)),                                                                       \
        (nt_vec_cos(x), -nt_vec_sin(x)))                                                           \
    ROW(TAN, "tan",                                                                                \
        (tanf(x), 1 + nt_square(tanf(x))),                                                         \
        (nt_vec_sin(x) / nt_vec_cos(x), 1 / nt_vec_square(nt_vec_cos(x))))                         \
    ROW(ASIN, "asin",                                                                              \
        (asinf(x), 1 / sqrtf((1 - x) * (1 + x))),                                                  \
        (nt_vec_by_lane(asinf, x), 1 / nt_vec_sqrt((1 - x) * (1 + x))))                            \
    ROW(ACOS, "acos",                                                                              \
        (acosf(x), -1 / sqrtf((1 - x) * (1 + x))),                                                 \
        (nt_vec_by_lane(acosf, x), -1 / nt_vec_sqrt((1 - x) * (1 + x))))                           \
    ROW(ATAN, "atan",                                                                              \
        (atanf(x), 1 / (1 + x * x)),                                                               \
        (nt_vec_by_lane(atanf, x), 1 / (1 + x * x)))                                               \
    ROW(SINH, "sinh",                                                                              \
        (sinhf(x), coshf(x)),                                                                      \
        (nt_vec_by_lane(sinhf, x), nt_vec_by_lane(coshf, x)))                                      \
    ROW(COSH, "cosh",                                                                              \
        (coshf(x), sinhf(x)),                                                                      \
        (nt_vec_by_lane(coshf, x), nt_vec_by_lane(sinhf, x)))                                      \
    ROW(ASINH, "asinh",                                                                            \
        (asinhf(x), 1 / hypotf(x, 1)),                                                             \
        (nt_vec_by_lane(asinhf, x), 1 / nt_vec_pairs_by_lane(hypotf, x, one)))                     \
    ROW(ACOSH, "acosh",                                                                            \
        (acoshf(x), 1 / sqrtf(x - 1) / sqrtf(x + 1)),                                              \
        (nt_vec_by_lane(acoshf, x), 1 / nt_vec_sqrt(x - 1) / nt_vec_sqrt(x + 1)))                  \
    ROW(ATANH, "atanh",                                                                            \
        (atanhf(x), 1 / ((1 - x) * (1 + x))),                                                      \
        (nt_vec_by_lane(atanhf, x), 1 / ((1 - x) * (1 + x))))

/* At a tie, min and max give the gradient to `x`. */
#define NT_BINARY_FUNCTIONS(ROW)                                                                   \
    ROW(ADD, "add",                                                                                \
        (x + y, 1, 1),                                                                             \
        (x + y, one, one))                                                                         \
    ROW(SUB, "sub",                                                                                \
        (x - y, 1, -1),                                                                            \
        (x - y, one, -one))                                                                        \
    ROW(MUL, "mul",                                                                                \
        ((x * y), y, x),                                                                           \
        ((x * y), y, x))                                                                           \
    ROW(DIV, "div",                                                                                \
        (x / y, 1 / y, -x / y / y),                                                                \
        (x / y, 1 / y, -x / y / y))                                                                \
    ROW(POW, "pow",                                                                                \
        (powf(x, y), nt_base_slope(x, y), nt_exponent_slope(x, y)),                                \
        (nt_vec_pairs_by_lane(powf, x, y),                                                         \
         nt_vec_pairs_by_lane(nt_base_slope, x, y),                                                \
         nt_vec_pairs_by_lane(nt_exponent_slope, x, y)))                                           \
    ROW(MIN, "min",                                                                                \
        (x < y || isnan(x) ? x : y, y < x ? 0 : 1, y < x ? 1 : 0),                                 \
        (nt_vec_minimum(x, y), 1 - nt_vec_if_less(y, x, one), nt_vec_if_less(y, x, one)))          \
    ROW(MAX, "max",                                                                                \
        (x > y || isnan(x) ? x : y, x < y ? 0 : 1, x < y ? 1 : 0),                                 \
        (nt_vec_maximum(x, y), 1 - nt_vec_if_less(x, y, one), nt_vec_if_less(x, y, one)))          \
    ROW(FMOD, "fmod",                                                                              \
        (fmodf(x, y), 1, (fmodf(x, y) - x) / y),                                                   \
        (nt_vec_pairs_by_lane(fmodf, x, y), one, (nt_vec_pairs_by_lane(fmodf, x, y) - x) / y))     \
    ROW(EQUAL, "equal",                                                                            \
        (x == y ? 1 : 0, 0, 0),                                                                    \
        (nt_vec_select(nt_vec_equal(x, y), one, zero), zero, zero))                                \
    ROW(LESS, "less",                                                                              \
        (x < y ? 1 : 0, 0, 0),                                                                     \
        (nt_vec_if_less(x, y, one), zero, zero))                                                   \
    ROW(LESS_EQUAL, "less_equal",                                                                  \
        (x <= y ? 1 : 0, 0, 0),                                                                    \
        (nt_vec_select(nt_vec_equal(x, y), one, nt_vec_if_less(x, y, one)), zero, zero))           \
    ROW(PRELU, "prelu",                                                                            \
        (x < 0 ? x * y : x, x < 0 ? y : 1, x < 0 ? x : 0),                                         \
        (nt_vec_select(nt_vec_less(x, zero), x * y, x),                                            \
         nt_vec_select(nt_vec_less(x, zero), y, one),                                              \
         nt_vec_if_less(x, zero, x)))                                                              \
    ROW(MASK, "mask",                                                                              \
        (y != 0 ? x : 0, y != 0 ? 1 : 0, 0),                                                       \
        (nt_vec_select(nt_vec_equal(y, zero), zero, x),                                            \
         nt_vec_select(nt_vec_equal(y, zero), zero, one),                                          \
         zero))                                                                                    \
    ROW(ATAN2, "atan2",                                                                            \
        (atan2f(x, y), y / hypotf(x, y) / hypotf(x, y), -x / hypotf(x, y) / hypotf(x, y)),         \
        (nt_vec_pairs_by_lane(atan2f, x, y),                                                       \
         y / nt_vec_pairs_by_lane(hypotf, x, y) / nt_vec_pairs_by_lane(hypotf, x, y),              \
         -x / nt_vec_pairs_by_lane(hypotf, x, y) / nt_vec_pairs_by_lane(hypotf, x, y)))
// clang-format on

#define NT_FUNCTIONS(ROW) NT_ACTIVATIONS(ROW) NT_COMMON_FUNCTIONS(ROW) NT_RARE_FUNCTIONS(ROW)

#define NT_FUNCTION_ID(id, ...) NT_##id,
typedef enum nt_function {
    NT_FUNCTIONS(NT_FUNCTION_ID)
} nt_function;

typedef enum nt_binary_function {
    NT_BINARY_FUNCTIONS(NT_FUNCTION_ID)
} nt_binary_function;
#undef NT_FUNCTION_ID

/* The first rows of their lists. */
#define NT_FIRST_COMMON NT_EXP
#define NT_FIRST_RARE NT_SIN

/* The names of the activations, of all functions of one operand, and of those of two. Each list is
 * indexed by its enum, and ended by NULL. */
extern const char *const nt_unary_names[];
extern const char *const nt_function_names[];
extern const char *const nt_binary_names[];

/* The parts of a form. */
#define NT_FORM_VALUE(value, ...) value
#define NT_FORM_SLOPE(value, slope) slope
#define NT_FORM_X_SLOPE(value, x_slope, y_slope) x_slope
#define NT_FORM_Y_SLOPE(value, x_slope, y_slope) y_slope

/* A row's case in a switch. */
// clang-format off
#define NT_VALUE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_VALUE scalar;
#define NT_SLOPE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_SLOPE scalar;
#define NT_X_SLOPE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_X_SLOPE scalar;
#define NT_Y_SLOPE_CASE(id, name, scalar, vector) case NT_##id: return NT_FORM_Y_SLOPE scalar;
// clang-format on

/* NOLINTBEGIN(bugprone-branch-clone): rows may have the same slope */

/* An activation, and its derivative at x. */
NT_SHARED float nt_unary(nt_function function, float x) {
    switch (function) {
        NT_ACTIVATIONS(NT_VALUE_CASE)
    default:
        return x;
    }
}

NT_SHARED float nt_unary_slope(nt_function function, float x) {
    switch (function) {
        NT_ACTIVATIONS(NT_SLOPE_CASE)
    default:
        return 1;
    }
}

NT_SHARED float nt_common(nt_function function, float x) {
    switch (function) {
        NT_COMMON_FUNCTIONS(NT_VALUE_CASE)
    default:
        return x;
    }
}

NT_SHARED float nt_common_slope(nt_function function, float x) {
    switch (function) {
        NT_COMMON_FUNCTIONS(NT_SLOPE_CASE)
    default:
        return 1;
    }
}

NT_SHARED float nt_rare(nt_function function, float x) {
    switch (function) {
        NT_RARE_FUNCTIONS(NT_VALUE_CASE)
    default:
        return x;
    }
}

NT_SHARED float nt_rare_slope(nt_function function, float x) {
    switch (function) {
        NT_RARE_FUNCTIONS(NT_SLOPE_CASE)
    default:
        return 1;
    }
}

NT_SHARED float nt_binary(nt_binary_function function, float x, float y) {
    switch (function) {
        NT_BINARY_FUNCTIONS(NT_VALUE_CASE)
    default:
        return x;
    }
}

NT_SHARED float nt_binary_x_slope(nt_binary_function function, float x, float y) {
    switch (function) {
        NT_BINARY_FUNCTIONS(NT_X_SLOPE_CASE)
    default:
        return 1;
    }
}

NT_SHARED float nt_binary_y_slope(nt_binary_function function, float x, float y) {
    switch (function) {
        NT_BINARY_FUNCTIONS(NT_Y_SLOPE_CASE)
    default:
        return 0;
    }
}

/* NOLINTEND(bugprone-branch-clone) */

NT_END_C

#endif
