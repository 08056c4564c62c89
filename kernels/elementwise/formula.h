/* Works out a formula for each value, on a stack. Going backward it does so again, and carries each
 * partial result's slope by one operand along, so nothing is kept from act. */
#ifndef NT_KERNELS_ELEMENTWISE_FORMULA_H
#define NT_KERNELS_ELEMENTWISE_FORMULA_H

#include "kernels/elementwise/back_tasks.h"

NT_BEGIN_C

/* With the deeper operand of each function first, so many steps need no higher a stack. */
#define NT_FORMULA_STEPS 256
#define NT_FORMULA_STACK 8

typedef enum nt_formula_kind {
    NT_FORMULA_NUMBER, /* these two push a value */
    NT_FORMULA_OPERAND,
    NT_FORMULA_UNARY,   /* `function` of the top one */
    NT_FORMULA_BINARY,  /* of the top two, with `y` uppermost */
    NT_FORMULA_SWAPPED, /* with `x` uppermost */
} nt_formula_kind;

typedef struct nt_formula_step {
    const float *values; /* an operand's, at row * row_stride + channel * channel_stride */
    uint32_t row_stride;
    uint32_t channel_stride; /* 0 or 1 */
    float number;
    uint8_t kind;
    uint8_t function;
    uint16_t operand;
} nt_formula_step;

typedef struct nt_formula_arguments {
    uint32_t rows;
    uint32_t width;
    uint32_t step_count;
    const nt_formula_step *steps;
    nt_sink to; /* the output, which is never added to; or the operand's gradient */
    /* Going backward. */
    nt_formula_step operand; /* `to` is laid out as its values are */
    const float *gradient;   /* of the output */
} nt_formula_arguments;

typedef nt_formula_arguments nt_formula_rare_arguments, nt_formula_back_arguments;

/* Its values move at each push and pop, since a GPU cannot index its registers. */
typedef struct nt_formula_stack {
    float values[NT_FORMULA_STACK];
} nt_formula_stack;

NT_SHARED void nt_formula_push(nt_formula_stack *stack, float value) {
    NT_UNROLL
    for (int i = NT_FORMULA_STACK - 1; i > 0; --i)
        stack->values[i] = stack->values[i - 1];
    stack->values[0] = value;
}

NT_SHARED float nt_formula_pop(nt_formula_stack *stack) {
    const float value = stack->values[0];
    NT_UNROLL
    for (int i = 1; i < NT_FORMULA_STACK; ++i)
        stack->values[i - 1] = stack->values[i];
    return value;
}

NT_SHARED float nt_formula_leaf(nt_formula_step step, size_t row, uint32_t channel) {
    return step.kind == NT_FORMULA_NUMBER
               ? step.number
               : step.values[row * step.row_stride + (size_t)channel * step.channel_stride];
}

NT_SHARED float nt_formula_unary(nt_function function, float x, bool rare) {
    if (rare && function >= NT_FIRST_RARE)
        return nt_rare(function, x);
    return function < NT_FIRST_COMMON ? nt_unary(function, x) : nt_common(function, x);
}

/* Without `rare`, it has no code for those functions. */
NT_SHARED void nt_formula_piece(const nt_formula_arguments *a, nt_piece piece, bool rare) {
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_formula_stack stack = {{0}};
        for (uint32_t k = 0; k < a->step_count; ++k) {
            const nt_formula_step step = a->steps[k];
            if (step.kind <= NT_FORMULA_OPERAND) {
                nt_formula_push(&stack, nt_formula_leaf(step, piece.row, i));
            } else if (step.kind == NT_FORMULA_UNARY) {
                stack.values[0] =
                    nt_formula_unary((nt_function)step.function, stack.values[0], rare);
            } else {
                const float upper = nt_formula_pop(&stack);
                const float lower = stack.values[0];
                const bool swapped = step.kind == NT_FORMULA_SWAPPED;
                stack.values[0] = nt_binary((nt_binary_function)step.function,
                                            swapped ? upper : lower, swapped ? lower : upper);
            }
        }
        a->to.values[piece.row * a->width + i] = stack.values[0];
    }
}

NT_SHARED size_t nt_formula_tasks(const nt_formula_arguments *a) {
    return nt_pieces(a->rows, a->width);
}

NT_SHARED void nt_formula_task(const nt_formula_arguments *a, size_t index) {
    nt_formula_piece(a, nt_piece_at(index, a->width), false);
}

NT_SHARED size_t nt_formula_rare_tasks(const nt_formula_arguments *a) {
    return nt_formula_tasks(a);
}

NT_SHARED void nt_formula_rare_task(const nt_formula_arguments *a, size_t index) {
    nt_formula_piece(a, nt_piece_at(index, a->width), true);
}

NT_SHARED float nt_formula_unary_slope(nt_function function, float x) {
    if (function >= NT_FIRST_RARE)
        return nt_rare_slope(function, x);
    return function < NT_FIRST_COMMON ? nt_unary_slope(function, x) : nt_common_slope(function, x);
}

/* The slope of one value by `a->operand`. */
NT_SHARED float nt_formula_slope(const nt_formula_arguments *a, size_t row, uint32_t channel) {
    nt_formula_stack values = {{0}};
    nt_formula_stack slopes = {{0}};
    for (uint32_t k = 0; k < a->step_count; ++k) {
        const nt_formula_step step = a->steps[k];
        if (step.kind <= NT_FORMULA_OPERAND) {
            const bool varies =
                step.kind == NT_FORMULA_OPERAND && step.operand == a->operand.operand;
            nt_formula_push(&values, nt_formula_leaf(step, row, channel));
            nt_formula_push(&slopes, varies ? 1 : 0);
        } else if (step.kind == NT_FORMULA_UNARY) {
            const nt_function function = (nt_function)step.function;
            slopes.values[0] = nt_pass_gradient(slopes.values[0],
                                                nt_formula_unary_slope(function, values.values[0]));
            values.values[0] = nt_formula_unary(function, values.values[0], true);
        } else {
            const nt_binary_function function = (nt_binary_function)step.function;
            const bool swapped = step.kind == NT_FORMULA_SWAPPED;
            const float upper = nt_formula_pop(&values);
            const float upper_slope = nt_formula_pop(&slopes);
            const float x = swapped ? upper : values.values[0];
            const float y = swapped ? values.values[0] : upper;
            const float x_slope = swapped ? upper_slope : slopes.values[0];
            const float y_slope = swapped ? slopes.values[0] : upper_slope;
            slopes.values[0] = nt_pass_gradient(x_slope, nt_binary_x_slope(function, x, y)) +
                               nt_pass_gradient(y_slope, nt_binary_y_slope(function, x, y));
            values.values[0] = nt_binary(function, x, y);
        }
    }
    return slopes.values[0];
}

NT_SHARED bool nt_formula_sums(const nt_formula_arguments *a) {
    return !a->operand.channel_stride;
}

NT_SHARED size_t nt_formula_sum_at(const nt_formula_arguments *a, size_t row) {
    return row * a->operand.row_stride;
}

NT_BACK_TASKS(formula)

NT_KERNEL_DECLARE(formula);
NT_KERNEL_DECLARE(formula_rare);
NT_KERNEL_DECLARE(formula_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_formula);
NT_SIMD_DECLARE(nt_cpu_function, nt_formula_rare);
NT_SIMD_DECLARE(nt_cpu_function, nt_formula_back);

NT_END_C

#endif
