/* Each row of the table of elementwise functions, on each instruction set, against its f64 equation
 * from the tiniest inputs to wild ones. ops_test.c has the rows inside a layer, and on a GPU. */
#include "kernels/elementwise/elementwise.h"

#include "tests/support/harness.h"
#include "tests/support/op_table.h"

/* Both signs at each third of an octave, from 2^-100 to 2^100. None is at a kink. */
#define COUNT 1202

static float input_at(size_t i) {
    const size_t thirds = i / 2;
    return (float)((i % 2 ? -1.1 : 1.1) * exp2((double)thirds / 3 - 100));
}

static const float *apply(nt_simd simd, size_t function, const float *x, const float *gradient) {
    const nt_elementwise_arguments a = {.count = COUNT,
                                        .function = (nt_function)function,
                                        .x = x,
                                        .gradient = gradient,
                                        .to = {scratch(COUNT, sizeof(float))}};
    nt_elementwise_kernel.cpu[simd](&a, &(nt_target){.simd = simd});
    return a.to.values;
}

/* Near 0, a difference needs a step that rounding does not swallow, and that stays on x's side. */
static double true_slope(const char *name, double x) {
    const double step = 1e-8 * copysign(fmax(fabs(x), 1), x);
    return (op_function(name, x + step) - op_function(name, x)) / step;
}

static void check_function(nt_simd simd, size_t function) {
    const char *name = nt_unary_names[function];
    float x[COUNT];
    float twos[COUNT];
    for (size_t i = 0; i < COUNT; ++i) {
        x[i] = input_at(i);
        twos[i] = 2;
    }
    const float *values = apply(simd, function, x, NULL);
    const float *gradients = apply(simd, function, x, twos);
    for (size_t i = 0; i < COUNT; ++i) {
        const double value = op_function(name, x[i]);
        const double slope = true_slope(name, x[i]);
        /* Only a tail that has all but reached 0 may be off by more than a share of itself. */
        const double allowed = 1e-6 * fabs(value) + (x[i] < -1 ? 1e-7 : 0);
        if (!(fabs(values[i] - value) <= allowed && fabs(gradients[i] - 2 * slope) <= 2e-6))
            fail_msg("%s(%g) on %s is %.9g with slope %.9g, and should be %.9g with %.9g", name,
                     x[i], nt_simd_names[simd], values[i], gradients[i] / 2, value, slope);
    }
}

TEST(values_and_slopes_fit_the_equations) {
    for (nt_simd simd = NT_SIMD_SCALAR; simd < NT_SIMD_COUNT; ++simd) {
        for (size_t function = 0; nt_simd_available(simd) && nt_unary_names[function]; ++function)
            check_function(simd, function);
    }
}

TEST(each_function_has_a_row_in_the_op_table) {
    for (size_t function = NT_LINEAR + 1; nt_unary_names[function]; ++function) {
        const op_row *row = op_table;
        while (row->name && strcmp(row->name, text_of("dense %s", nt_unary_names[function])) != 0)
            ++row;
        if (!row->name)
            fail_msg("op_table.c has no DENSE(\"%s\")", nt_unary_names[function]);
    }
}

TEST_MAIN(cmocka_unit_test(values_and_slopes_fit_the_equations),
          cmocka_unit_test(each_function_has_a_row_in_the_op_table))
