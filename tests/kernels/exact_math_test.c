/* The shared exp and tanh are good to 1 ulp. */
#include "kernels/support/exact_math.h"

#include "kernels/support/random.h"
#include "tests/support/harness.h"

static double ulps(double ours, long double truth) {
    double size = fabs((double)truth);
    return (double)(fabsl(ours - truth) / (nextafter(size, INFINITY) - size));
}

static void assert_within_an_ulp(double (*ours)(double), long double (*truth)(long double),
                                 double widest) {
    uint64_t random = 1;
    for (int i = 0; i < 100000; ++i) {
        double x = (2 * nt_random_unit(&random) - 1) * ldexp(widest, -(i % 14));
        assert_true(ulps(ours(x), truth(x)) < 1);
    }
}

TEST(exp_is_within_an_ulp) {
    assert_within_an_ulp(nt_exact_exp, expl, 700);
    assert_true(nt_exact_exp(0) == 1);
    assert_true(nt_exact_exp(-1e300) == 0);
}

TEST(tanh_is_within_an_ulp) {
    assert_within_an_ulp(nt_exact_tanh, tanhl, 25);
    assert_true(nt_exact_tanh(1e-30) == 1e-30);
    assert_true(nt_exact_tanh(-INFINITY) == -1);
    assert_true(nt_exact_tanh(NAN) == 0);
}

TEST_MAIN(cmocka_unit_test(exp_is_within_an_ulp), cmocka_unit_test(tanh_is_within_an_ulp))
