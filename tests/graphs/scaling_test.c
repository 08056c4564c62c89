/* The hard cases of standardize and the norms. */
#include "tests/support/drive.h"

TEST(a_row_of_1000_and_a_little_normalises_correctly) {
    static const size_t shapes[][2] = {{1, 130}, {9, 128}, {2, 1100}};
    FOR_EACH_WAY() {
        for (size_t k = 0; k < NT_COUNT(shapes); ++k) {
            const size_t width = shapes[k][1];
            const size_t count = shapes[k][0] * width;
            nt_engine *engine = open_text(text_of(HEAD "batch: %zu\ninputs: {x: %zu}\noutputs: {y: "
                                                       "y}\nnodes: {y: {op: layer_norm, from: x}}",
                                                  shapes[k][0], width),
                                          way);
            float *x = scratch(count, sizeof *x);
            double *expected = scratch(width, sizeof *expected);
            double mean = 0;
            double variance = 0;
            for (size_t i = 0; i < count; ++i)
                x[i] = 1000 + 0.01F * noise_at(0, i, 0);
            for (size_t i = 0; i < width; ++i)
                mean += x[i] / (double)width;
            for (size_t i = 0; i < width; ++i)
                variance += pow(x[i] - mean, 2) / (double)width;
            for (size_t i = 0; i < width; ++i)
                expected[i] = (x[i] - mean) / sqrt(variance + 1e-5);
            put(engine, "x", x);
            step(engine, 1);
            assert_below(relative_error(output(engine, "y"), expected, width), 1e-5);
            nt_close(engine);
        }
    }
}

TEST(a_warm_up_waits_for_its_start_skips_gaps_and_then_stays) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(HEAD "inputs: {x: 2, moving: 1}\noutputs: {y: y, back: back}\nnodes:\n  y: "
                           "{op: standardize, from: x, warm_up: 4ms, when: moving, floor: [0.001, "
                           "0.5], clip: 5}\n  back: {op: scale, from: y, undo: y}",
                      way);
        put(engine, "x", (float[]){-100, 3});
        step(engine, 10);
        assert_memory_equal(output(engine, "y"), ((float[]){-5, 3}), 2 * sizeof(float));
        put_one(engine, "moving", 1);
        static const float samples[] = {1000, 1004, NAN, 1000, 1004, 5000, 1003};
        for (size_t i = 0; i < NT_COUNT(samples); ++i) {
            put(engine, "x", (float[]){samples[i], i < 6 ? 7 : 8});
            step(engine, 1);
        }
        assert_memory_equal(tensor(engine, "y.mean"), ((float[]){1002, 7}), 2 * sizeof(float));
        assert_memory_equal(tensor(engine, "y.spread"), ((float[]){2, 0.5F}), 2 * sizeof(float));
        assert_memory_equal(output(engine, "y"), ((float[]){0.5F, 2}), 2 * sizeof(float));
        assert_memory_equal(output(engine, "back"), ((float[]){1003, 8}), 2 * sizeof(float));
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(a_row_of_1000_and_a_little_normalises_correctly),
          cmocka_unit_test(a_warm_up_waits_for_its_start_skips_gaps_and_then_stays))
