/* The formula kernels on vectors. */
#include "kernels/elementwise/formula.h"

#include "kernels/elementwise/functions_simd.h"

/* Where a vector lies, and how many values its row has from there on. */
typedef struct place {
    size_t row;
    size_t channel;
    size_t left;
} place;

static inline nt_vec leaf(const nt_formula_step *step, place at) {
    if (step->kind == NT_FORMULA_NUMBER)
        return nt_vec_splat(step->number);
    const float *row = step->values + at.row * step->row_stride;
    return step->channel_stride ? nt_vec_load_up_to(row + at.channel, at.left) : nt_vec_splat(*row);
}

/* The top of the stack stays in a register. */
static inline nt_vec value_at(const nt_formula_arguments *a, place at) {
    nt_vec below[NT_FORMULA_STACK];
    size_t height = 0;
    nt_vec top = nt_vec_splat(0);
    for (const nt_formula_step *step = a->steps; step < a->steps + a->step_count; ++step) {
        if (step->kind <= NT_FORMULA_OPERAND) {
            below[height++] = top;
            top = leaf(step, at);
        } else if (step->kind == NT_FORMULA_UNARY) {
            top = nt_vec_function((nt_function)step->function, top);
        } else if (height) {
            const nt_vec lower = below[--height];
            const bool swapped = step->kind == NT_FORMULA_SWAPPED;
            top = nt_vec_binary((nt_binary_function)step->function, swapped ? top : lower,
                                swapped ? lower : top);
        }
    }
    return top;
}

void NT_SIMD_NAME(nt_formula)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_formula_arguments *a = arguments;
    for (size_t row = 0; row < a->rows; ++row) {
        for (size_t i = 0; i < a->width; i += NT_LANES)
            nt_vec_store_up_to(a->to.values + row * a->width + i, a->width - i,
                               value_at(a, (place){row, i, a->width - i}));
    }
}

void NT_SIMD_NAME(nt_formula_rare)(const void *arguments, const nt_target *target) {
    NT_SIMD_NAME(nt_formula)(arguments, target);
}

typedef struct sloped {
    nt_vec value;
    nt_vec slope;
} sloped;

static inline sloped join(nt_binary_function function, sloped x, sloped y) {
    return (sloped){
        nt_vec_binary(function, x.value, y.value),
        nt_vec_pass_gradient(x.slope, nt_vec_binary_x_slope(function, x.value, y.value)) +
            nt_vec_pass_gradient(y.slope, nt_vec_binary_y_slope(function, x.value, y.value))};
}

static inline nt_vec slope_at(const nt_formula_arguments *a, place at) {
    sloped below[NT_FORMULA_STACK];
    size_t height = 0;
    sloped top = {nt_vec_splat(0), nt_vec_splat(0)};
    for (const nt_formula_step *step = a->steps; step < a->steps + a->step_count; ++step) {
        if (step->kind <= NT_FORMULA_OPERAND) {
            const bool varies =
                step->kind == NT_FORMULA_OPERAND && step->operand == a->operand.operand;
            below[height++] = top;
            top = (sloped){leaf(step, at), nt_vec_splat(varies ? 1 : 0)};
        } else if (step->kind == NT_FORMULA_UNARY) {
            const nt_function function = (nt_function)step->function;
            top = (sloped){
                nt_vec_function(function, top.value),
                nt_vec_pass_gradient(top.slope, nt_vec_function_slope(function, top.value))};
        } else if (height) {
            const sloped lower = below[--height];
            const bool swapped = step->kind == NT_FORMULA_SWAPPED;
            top = join((nt_binary_function)step->function, swapped ? top : lower,
                       swapped ? lower : top);
        }
    }
    return top.slope;
}

/* Lanes past the row's end have a gradient of 0, so they pass 0 whatever their slope is. */
void NT_SIMD_NAME(nt_formula_back)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_formula_arguments *a = arguments;
    const bool sums = !a->operand.channel_stride;
    for (size_t row = 0; row < a->rows; ++row) {
        double sum = 0;
        for (size_t i = 0; i < a->width; i += NT_LANES) {
            const size_t at = row * a->width + i;
            const size_t left = a->width - i;
            const nt_vec passed = nt_vec_pass_gradient(nt_vec_load_up_to(a->gradient + at, left),
                                                       slope_at(a, (place){row, i, left}));
            if (sums)
                sum += nt_vec_sum(passed);
            else
                nt_vec_put(a->to.values + at, left, a->to.adds, passed);
        }
        if (sums)
            nt_sink_put(a->to, row * a->operand.row_stride, (float)sum);
    }
}
