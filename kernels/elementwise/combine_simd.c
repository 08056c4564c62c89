/* The combine kernels on vectors. */
#include "kernels/elementwise/combine.h"

#include "kernels/elementwise/functions_simd.h"

static inline nt_vec load(nt_operand operand, size_t row, size_t at, size_t left) {
    return operand.broadcast ? nt_vec_splat(operand.values[row])
                             : nt_vec_load_up_to(operand.values + at, left);
}

void NT_SIMD_NAME(nt_combine)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_combine_arguments a = *(const nt_combine_arguments *)arguments;
    for (size_t row = 0; row < a.rows; ++row) {
        for (size_t i = 0; i < a.width; i += NT_LANES) {
            const size_t at = row * a.width + i;
            const size_t left = a.width - i;
            nt_vec_store_up_to(
                a.to.values + at, left,
                nt_vec_binary(a.function, load(a.x, row, at, left), load(a.y, row, at, left)));
        }
    }
}

/* Lanes past the row's end have a gradient of 0, so they pass 0 whatever their slope is. */
static inline nt_vec passed_back(const nt_combine_arguments *a, size_t row, size_t i) {
    const size_t at = row * a->width + i;
    const size_t left = a->width - i;
    const nt_vec x = load(a->x, row, at, left);
    const nt_vec y = load(a->y, row, at, left);
    return nt_vec_pass_gradient(nt_vec_load_up_to(a->gradient + at, left),
                                a->to_y ? nt_vec_binary_y_slope(a->function, x, y)
                                        : nt_vec_binary_x_slope(a->function, x, y));
}

void NT_SIMD_NAME(nt_combine_back)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_combine_arguments a = *(const nt_combine_arguments *)arguments;
    const bool sums = nt_combine_sums(&a);
    for (size_t row = 0; row < a.rows; ++row) {
        double sum = 0;
        for (size_t i = 0; i < a.width; i += NT_LANES) {
            const nt_vec passed = passed_back(&a, row, i);
            if (sums)
                sum += nt_vec_sum(passed);
            else
                nt_vec_put(a.to.values + row * a.width + i, a.width - i, a.to.adds, passed);
        }
        if (sums)
            nt_sink_put(a.to, row, (float)sum);
    }
}
