/* The product of a few rows on each instruction set, at sizes on both sides of each way in which it
 * splits its columns. ops_test.c has it inside layers, and on a GPU. */
#include "kernels/dense/product.h"

#include "tests/support/drive.h"

#define ROWS 2

static float *noise(size_t count, uint64_t seed) {
    float *values = scratch(count, sizeof *values);
    for (size_t i = 0; i < count; ++i)
        values[i] = noise_at(0, i, seed);
    return values;
}

/* The float after the outputs must stay as it was. */
static const float *multiply(nt_simd simd, nt_product_arguments a) {
    const size_t count = (size_t)a.rows * a.columns;
    a.out = scratch(count + 1, sizeof *a.out);
    a.out[count] = 7;
    nt_product_kernel.cpu[simd](&a, &(nt_target){.simd = simd});
    assert_true(a.out[count] == 7);
    return a.out;
}

static void check_shape(nt_simd simd, uint32_t columns, uint32_t depth, bool has_bias) {
    const nt_product_arguments all = {.rows = ROWS,
                                      .columns = columns,
                                      .depth = depth,
                                      .parts = 1,
                                      .left = noise((size_t)ROWS * depth, 1),
                                      .right = noise((size_t)columns * depth, 2),
                                      .bias = has_bias ? noise(columns, 3) : NULL};
    const float *ours = multiply(simd, all);
    const float *twins = multiply(NT_SIMD_SCALAR, all);
    for (size_t column = 0; column < columns; ++column) {
        nt_product_arguments one = all;
        one.columns = 1;
        one.right += column * depth;
        one.bias = has_bias ? all.bias + column : NULL;
        const float *alone = multiply(simd, one);
        for (size_t row = 0; row < ROWS; ++row) {
            assert_memory_equal(&ours[row * columns + column], &alone[row], sizeof *alone);
            assert_below(fabsf(alone[row] - twins[row * columns + column]), 1e-5);
        }
    }
}

TEST(a_column_has_the_same_bits_wherever_it_falls) {
    static const uint32_t widths[] = {1, 3, 4, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 149};
    static const uint32_t depths[] = {1, 7, 16, 45, 270};
    for (nt_simd simd = NT_SIMD_SCALAR + 1; simd < NT_SIMD_COUNT; ++simd) {
        for (size_t w = 0; nt_simd_available(simd) && w < NT_COUNT(widths); ++w) {
            for (size_t d = 0; d < NT_COUNT(depths); ++d)
                check_shape(simd, widths[w], depths[d], (w + d) % 2);
        }
    }
}

TEST_MAIN(cmocka_unit_test(a_column_has_the_same_bits_wherever_it_falls))
