/* The draws of kernels/circuit/draws.h, against the C library's functions. */
#include "kernels/circuit/draws.h"
#include "tests/support/harness.h"

TEST(log_is_within_two_ulps) {
    uint64_t random = 1;
    for (int i = 0; i < 200000; ++i) {
        const double x = ldexp(0.5 + nt_random_unit(&random), i % 2 ? 0 : i % 2000 - 1000);
        assert_below(fabs(nt_exact_log(x) - log(x)), 0x1p-51 * fabs(log(x)));
    }
    assert_true(nt_exact_log(1) == 0);
}

TEST(the_normal_quantile_inverts_the_distribution) {
    for (int i = -7000; i <= 5000; ++i) {
        const double z = i / 1000.0;
        assert_below(fabs(nt_normal_quantile(erfc(-z / sqrt(2)) / 2) - z), 2e-9 * (1 + fabs(z)));
    }
}

/* Evenly spaced bits give each count its share to within their spacing. */
TEST(poisson_counts_have_their_chances_at_any_mean) {
    static const double means[] = {0.001, 0.2, 2.32, 20, 47, 63, 64, 300, 1e5};
    enum {
        DRAWS = 1 << 16
    };
    for (size_t i = 0; i < NT_COUNT(means); ++i) {
        const double mean = means[i];
        nt_poisson_table table;
        nt_poisson_tabulate(&table, mean, NT_POISSON_TABULATED);
        double below = 0;
        double next = 0;
        for (int32_t k = 0; k < DRAWS; ++k) {
            const int32_t bits = k << 15 | 1 << 14;
            const double count = nt_poisson_count(mean, bits);
            assert_true(nt_poisson_look_up(&table, mean, bits) == count);
            while (next < count) {
                below += exp(next * log(mean) - mean - lgamma(next + 1));
                assert_below(fabs(below - (double)k / DRAWS),
                             mean < NT_POISSON_LARGE ? 2e-5 : 4e-5);
                ++next;
            }
        }
        assert_true(next > mean);
    }
    assert_true(nt_poisson_count(0, INT32_MAX) == 0);
    assert_below(nt_poisson_count(63.9, INT32_MAX), 130);
}

/* Neighbouring neurons, and one neuron's steps, must draw independently. */
TEST(the_poisson_hash_has_no_pattern_over_neurons_or_steps) {
    enum {
        SIDE = 1000,
        BINS = 16
    };
    static uint32_t bins[SIDE][SIDE];
    for (uint32_t at = 0; at < SIDE * SIDE; ++at) {
        uint32_t bits = at % SIDE;
        const uint64_t key = nt_random_at(7, at / SIDE);
        NT_POISSON_HASH(bits, key);
        bins[at / SIDE][at % SIDE] = bits >> 27;
    }
    static const uint32_t offsets[][2] = {{0, 1}, {0, 2}, {0, 256}, {1, 0}, {1, 1}};
    for (size_t i = 0; i < NT_COUNT(offsets); ++i) {
        double pairs[BINS * BINS] = {0};
        for (uint32_t at = 0; at < SIDE * SIDE; ++at)
            ++pairs[bins[at / SIDE][at % SIDE] * BINS +
                    bins[(at / SIDE + offsets[i][0]) % SIDE][(at + offsets[i][1]) % SIDE]];
        const double expected = (double)SIDE * SIDE / (BINS * BINS);
        double chi_square = 0;
        for (size_t k = 0; k < NT_COUNT(pairs); ++k)
            chi_square += pow(pairs[k] - expected, 2) / expected;
        assert_below(fabs(chi_square - 255), 100);
    }
}

TEST_MAIN(cmocka_unit_test(log_is_within_two_ulps),
          cmocka_unit_test(the_normal_quantile_inverts_the_distribution),
          cmocka_unit_test(poisson_counts_have_their_chances_at_any_mean),
          cmocka_unit_test(the_poisson_hash_has_no_pattern_over_neurons_or_steps))
