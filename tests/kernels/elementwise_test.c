/* Each row of the table of elementwise functions, on each instruction set, against its f64 equation
 * from the tiniest inputs to wild ones. ops_test.c has the rows inside a layer, and on a GPU. */
#include "kernels/elementwise/elementwise.h"

#include <float.h>

#include "kernels/elementwise/combine.h"
#include "kernels/support/random.h"
#include "tests/support/harness.h"
#include "tests/support/op_table.h"

/* Both signs at each third of an octave, from 2^-100 to 2^100. None is at a kink. */
#define COUNT 1202

static float input_at(size_t i) {
    const size_t thirds = i / 2;
    return (float)((i % 2 ? -1.1 : 1.1) * exp2((double)thirds / 3 - 100));
}

static const float *apply(nt_simd simd, size_t function, const float *x, const float *gradient,
                          size_t count) {
    const nt_elementwise_arguments a = {.count = (uint32_t)count,
                                        .function = (nt_function)function,
                                        .x = x,
                                        .gradient = gradient,
                                        .to = {scratch(count, sizeof(float))}};
    nt_elementwise_kernel_for(a.function)->cpu[simd](&a, &(nt_target){.simd = simd});
    return a.to.values;
}

/* Near 0, a difference needs a step that rounding does not swallow, and that stays on x's side. */
static double true_slope(const char *name, double x) {
    const double step = 1e-8 * copysign(fmax(fabs(x), 1), x);
    return (op_function(name, x + step) - op_function(name, x)) / step;
}

static void check_activation(nt_simd simd, size_t function) {
    const char *name = nt_unary_names[function];
    float x[COUNT];
    float twos[COUNT];
    for (size_t i = 0; i < COUNT; ++i) {
        x[i] = input_at(i);
        twos[i] = 2;
    }
    const float *values = apply(simd, function, x, NULL, COUNT);
    const float *gradients = apply(simd, function, x, twos, COUNT);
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

TEST(activations_and_their_slopes_fit_the_equations) {
    for (nt_simd simd = NT_SIMD_SCALAR; simd < NT_SIMD_COUNT; ++simd) {
        for (size_t function = 0; nt_simd_available(simd) && nt_unary_names[function]; ++function)
            check_activation(simd, function);
    }
}

/* Where functions change their rule, overflow or underflow; and the floats that lie nearest to
 * multiples of pi / 2. */
static const float edges[] = {
    0,           1e-45F,     1e-39F, FLT_MIN,     1e-20F,   1e-8F,         0.3F,
    0.49999997F, 0.5F,       0.75F,  0.99999994F, 1,        1.0000001F,    1.5F,
    1.5707964F,  2,          2.5F,   2.9999998F,  3,        3.1415927F,    4.712389F,
    7,           20,         87,     88.7F,       88.8F,    89.4F,         104,
    252.89821F,  52516.434F, 1e5F,   8388607.5F,  16777216, 2.1999384e10F, 2e19F,
    FLT_MAX,     INFINITY,   NAN};

#define EDGES (2 * NT_COUNT(edges))
#define SAMPLES (EDGES + 20001)

/* Each edge with both signs. Then any bits at all, in turn with values of the usual sizes. */
static float sample_at(size_t i) {
    if (i < EDGES)
        return i % 2 ? -edges[i / 2] : edges[i / 2];
    uint64_t seed = nt_mix(i);
    if (i % 2)
        return (float)((2 * nt_random_unit(&seed) - 1) * exp2((double)(i % 9) - 1));
    float any = 0;
    memcpy(&any, &seed, sizeof any);
    return isnan(any) ? NAN : any;
}

static const float *filled(float value) {
    float *values = scratch(SAMPLES, sizeof *values);
    for (size_t i = 0; i < SAMPLES; ++i)
        values[i] = value;
    return values;
}

static bool is_near(float ours, double truth, double allowed) {
    if (!isfinite((float)truth))
        return isnan(truth) ? isnan(ours) : ours == (float)truth;
    return fabs(ours - truth) <= 1e-6 * fabs(truth) + FLT_MIN + allowed;
}

/* From a function's values a step below, at and a step above a point. It says nothing where the
 * two sides differ, as at a kink, a step or the edge of the function's domain. */
static bool slope_fits(float ours, const double values[3], double step, size_t *judged) {
    const double below = (values[1] - values[0]) / step;
    const double above = (values[2] - values[1]) / step;
    const double slope = (below + above) / 2;
    const double noise = 4 * DBL_EPSILON * fabs(values[1]) / step;
    if (!isfinite((float)values[1]) || !isfinite((float)slope) ||
        !(fabs(above - below) <= 1e-4 * fabs(slope) + noise))
        return true;
    ++*judged;
    return is_near(ours, slope, 1e-5 * fabs(slope) + noise);
}

#define STEP(x) (1e-7 * fabs((double)(x)))

/* An activation's tail is not held to a share of itself. Those up to elu level off at exp(-87),
 * which shows in a product with a vast x. */
static double tail_allowance(size_t function, float x) {
    if (function >= NT_FIRST_COMMON || !(x < -1))
        return 0;
    if (function <= NT_ELU)
        return 1e-7 - 2e-38 * x;
    return strcmp(nt_function_names[function], "gelu_tanh") == 0 ? 2e-8 : 1e-35;
}

/* A difference must be far shorter than the period of such a function's slope. */
static bool repeats(size_t function) {
    return (function >= NT_FLOOR && function <= NT_TRUNC) ||
           (function >= NT_SIN && function <= NT_TAN);
}

static void check_function(nt_simd simd, size_t function, const float *x) {
    const char *name = nt_function_names[function];
    const float *values = apply(simd, function, x, NULL, SAMPLES);
    const float *gradients = apply(simd, function, x, filled(-1), SAMPLES);
    size_t judged = 0;
    for (size_t i = function <= NT_ELU ? EDGES : 0; i < SAMPLES; ++i) {
        const double step = STEP(x[i]);
        const double near[] = {op_function(name, x[i] - step), op_function(name, x[i]),
                               op_function(name, x[i] + step)};
        const bool keeps_sign =
            function < NT_FIRST_COMMON || near[1] != 0 || !signbit(values[i]) == !signbit(near[1]);
        if (!is_near(values[i], near[1], tail_allowance(function, x[i])) || !keeps_sign)
            fail_msg("%s(%.9g) on %s is %.9g, and should be %.9g", name, x[i], nt_simd_names[simd],
                     values[i], near[1]);
        if (repeats(function) && step > 1e-4)
            continue;
        if (function >= NT_FIRST_COMMON && !slope_fits(-gradients[i], near, step, &judged))
            fail_msg("the slope of %s(%.9g) on %s is not %.9g", name, x[i], nt_simd_names[simd],
                     -gradients[i]);
    }
    assert_true(function < NT_FIRST_COMMON || judged > SAMPLES / 8);
}

TEST(functions_are_right_over_all_of_f32) {
    float *x = scratch(SAMPLES, sizeof *x);
    for (size_t i = 0; i < SAMPLES; ++i)
        x[i] = sample_at(i);
    for (nt_simd simd = NT_SIMD_SCALAR; simd < NT_SIMD_COUNT; ++simd) {
        for (size_t function = 0; nt_simd_available(simd) && nt_function_names[function];
             ++function)
            check_function(simd, function, x);
    }
}

static const float *combine(nt_simd simd, nt_combine_arguments a, const float *gradient,
                            bool to_y) {
    a.gradient = gradient;
    a.to_y = to_y;
    a.to.values = scratch(a.width, sizeof(float));
    (gradient ? &nt_combine_back_kernel : &nt_combine_kernel)
        ->cpu[simd](&a, &(nt_target){.simd = simd});
    return a.to.values;
}

static void check_binary_values(nt_simd simd, nt_combine_arguments a) {
    const char *name = nt_binary_names[a.function];
    const float *values = combine(simd, a, NULL, false);
    for (size_t i = 0; i < a.width; ++i) {
        const double truth = op_binary_function(name, a.x.values[i], a.y.values[i]);
        if (!is_near(values[i], truth, 0))
            fail_msg("%s(%.9g, %.9g) on %s is %.9g, and should be %.9g", name, a.x.values[i],
                     a.y.values[i], nt_simd_names[simd], values[i], truth);
    }
}

/* Far from 1, a slope's terms may leave the range of f32 though the slope does not. */
static bool is_moderate(double x) {
    return fabs(x) > 1e-12 && fabs(x) < 1e12;
}

static void check_binary_slopes(nt_simd simd, nt_combine_arguments a, bool to_y) {
    const char *name = nt_binary_names[a.function];
    const float *gradients = combine(simd, a, filled(-1), to_y);
    size_t judged = 0;
    for (size_t i = EDGES * EDGES; i < a.width; ++i) {
        const double x = a.x.values[i];
        const double y = a.y.values[i];
        const double step = STEP(to_y ? y : x);
        /* Differences must not span the jumps of fmod. */
        if (a.function == NT_FMOD && fabs(x / y) > 1e6)
            continue;
        double near[3];
        for (int k = -1; k <= 1; ++k)
            near[k + 1] = to_y ? op_binary_function(name, x, y + k * step)
                               : op_binary_function(name, x + k * step, y);
        if (is_moderate(x) && is_moderate(y) && (near[1] == 0 || is_moderate(near[1])) &&
            !slope_fits(-gradients[i], near, step, &judged))
            fail_msg("the slope of %s(%.9g, %.9g) for %s on %s is not %.9g", name, x, y,
                     to_y ? "y" : "x", nt_simd_names[simd], -gradients[i]);
    }
    assert_true(judged > SAMPLES / 16);
}

/* Every pair of edges comes first. */
TEST(functions_of_two_operands_are_right_over_all_of_f32) {
    float *x = scratch(SAMPLES, sizeof *x);
    float *y = scratch(SAMPLES, sizeof *y);
    for (size_t i = 0; i < SAMPLES; ++i) {
        x[i] = sample_at(i < EDGES * EDGES ? i / EDGES : i);
        y[i] = sample_at(i < EDGES * EDGES ? i % EDGES : i + i / 2 * 4 + i / 8 % 2 + 2);
    }
    for (nt_simd simd = NT_SIMD_SCALAR; simd < NT_SIMD_COUNT; ++simd) {
        for (size_t function = 0; nt_simd_available(simd) && nt_binary_names[function];
             ++function) {
            const nt_combine_arguments a = {1, SAMPLES, (nt_binary_function)function, .x = {x},
                                            .y = {y}};
            check_binary_values(simd, a);
            check_binary_slopes(simd, a, false);
            check_binary_slopes(simd, a, true);
        }
    }
}

static float binary_gradient(nt_simd simd, nt_binary_function function, float x, float y,
                             float gradient, bool to_y) {
    return *combine(simd, (nt_combine_arguments){1, 1, function, .x = {&x}, .y = {&y}}, &gradient,
                    to_y);
}

TEST(gradients_where_there_is_no_slope) {
    for (nt_simd simd = NT_SIMD_SCALAR; simd < NT_SIMD_COUNT; ++simd) {
        if (!nt_simd_available(simd))
            continue;
        assert_true(*apply(simd, NT_SQRT, &(float){-1}, &(float){0}, 1) == 0);
        assert_true(*apply(simd, NT_ASIN, &(float){1}, &(float){0}, 1) == 0);
        assert_true(*apply(simd, NT_ABS, &(float){0}, &(float){5}, 1) == 0);
        assert_true(binary_gradient(simd, NT_MASK, NAN, 0, INFINITY, false) == 0);
        assert_true(binary_gradient(simd, NT_DIV, 1, 0, 0, true) == 0);
        assert_true(binary_gradient(simd, NT_POW, 0, 0, 5, false) == 0);
        assert_true(binary_gradient(simd, NT_POW, -3, 2, 5, false) == -30);
        assert_true(binary_gradient(simd, NT_POW, -3, 2, 5, true) == 0);
        for (nt_binary_function function = NT_MIN; function <= NT_MAX; ++function) {
            assert_true(binary_gradient(simd, function, 2, 2, 5, false) == 5);
            assert_true(binary_gradient(simd, function, 2, 2, 5, true) == 0);
        }
    }
}

TEST(each_activation_has_a_row_in_the_op_table) {
    for (size_t function = NT_LINEAR + 1; nt_unary_names[function]; ++function) {
        const op_row *row = op_table;
        while (row->name && strcmp(row->name, text_of("dense %s", nt_unary_names[function])) != 0)
            ++row;
        if (!row->name)
            fail_msg("op_table.c has no DENSE(\"%s\")", nt_unary_names[function]);
    }
}

TEST_MAIN(cmocka_unit_test(activations_and_their_slopes_fit_the_equations),
          cmocka_unit_test(functions_are_right_over_all_of_f32),
          cmocka_unit_test(functions_of_two_operands_are_right_over_all_of_f32),
          cmocka_unit_test(gradients_where_there_is_no_slope),
          cmocka_unit_test(each_activation_has_a_row_in_the_op_table))
