/* The hard cases of standardize and the norms. */
#include "tests/support/plant.h"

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
        /* The first two values are only borne out by the later ones. */
        static const float samples[] = {1000, 1004, 1000, 1004, NAN, 1000, 1004, 1020, 1003};
        for (size_t i = 0; i < NT_COUNT(samples); ++i) {
            put(engine, "x", (float[]){samples[i], i < 8 ? 7 : 8});
            step(engine, 1);
        }
        assert_memory_equal(tensor(engine, "y.mean"), ((float[]){1002, 7}), 2 * sizeof(float));
        assert_memory_equal(tensor(engine, "y.spread"), ((float[]){2, 0.5F}), 2 * sizeof(float));
        assert_memory_equal(output(engine, "y"), ((float[]){0.5F, 2}), 2 * sizeof(float));
        assert_memory_equal(output(engine, "back"), ((float[]){1003, 8}), 2 * sizeof(float));
        nt_close(engine);
    }
}

#define STANDARDIZE(keys)                                                                          \
    "inputs: {x: 40}\noutputs: {y: y}\nnodes: {y: {op: standardize, from: x" keys "}}\n"

typedef struct source {
    size_t channel; /* the others stay at 0 */
    double offset;
    double size;
} source;

/* Returns the root mean square of the outputs. */
static double feed_noise(nt_engine *engine, source s, int ticks) {
    const size_t streams = nt_describe(engine)->batch;
    float *x = scratch(40 * streams, sizeof *x);
    double squares = 0;
    for (int tick = 0; tick < ticks; ++tick) {
        for (size_t k = 0; k < streams; ++k)
            x[40 * k + s.channel] = (float)(s.offset + s.size * noise_at(nt_tick(engine), k, 0));
        put(engine, "x", x);
        step(engine, 1);
        squares += pow(output(engine, "y")[s.channel], 2);
    }
    return sqrt(squares / ticks);
}

static source draw_source(uint64_t *seed) {
    const double size = pow(10, draw_between(seed, -9, 5));
    return (source){(size_t)draw_between(seed, 0, 40), size * draw_between(seed, -1e4, 1e4), size};
}

TEST(any_unit_comes_out_at_unit_size_whatever_one_sample_does) {
    for (uint64_t trial = 0, seed = 1; trial < 12; ++trial) {
        nt_engine *engine = open_text(HEAD STANDARDIZE(", warm_up: 400ms"), way_at(0));
        const source s = draw_source(&seed);
        feed_noise(engine, s, trial < 4 ? (int)trial : (int)draw_between(&seed, 4, 390));
        feed_noise(engine, (source){s.channel, s.offset + 1e6 * s.size, 0}, 1);
        feed_noise(engine, s, 420);
        assert_below(fabs(feed_noise(engine, s, 300) - 1), 0.2);
        nt_close(engine);
    }
}

TEST(a_signal_that_outgrows_its_warm_up_is_counted_and_then_fits) {
    for (uint64_t trial = 0, seed = 2; trial < 9; ++trial) {
        nt_engine *engine = open_text(
            text_of(HEAD "batch: %d\n" STANDARDIZE(", warm_up: 200ms"), trial < 6 ? 1 : 11),
            way_at(0));
        const source s = draw_source(&seed);
        /* It is parked with a little noise, parked with none, or not yet switched on. */
        const source before[] = {
            {s.channel, s.offset, s.size / 100}, {s.channel, s.offset, 0}, {0}};
        feed_noise(engine, before[trial % 3], (int)draw_between(&seed, 210, 600));
        feed_noise(engine, s, 300);
        assert_true(stats_of(engine).clipped_values > 100 || trial % 3);
        nt_stats_clear(engine);
        assert_below(fabs(log(feed_noise(engine, s, 300))), 0.5);
        assert_int_equal(stats_of(engine).clipped_values, 0);
        nt_close(engine);
    }
}

TEST(a_default_warm_up_has_enough_samples_at_any_period) {
    nt_engine *engine = open_text("version: 1\nperiod: 7s\n" STANDARDIZE(""), way_at(0));
    const source s = {3, 20, 1};
    feed_noise(engine, s, 60);
    assert_below(fabs(feed_noise(engine, s, 300) - 1), 0.3);
    nt_close(engine);
}

TEST(a_scale_that_comes_with_weights_stays_in_any_batch) {
    nt_engine *engine = open_text(HEAD STANDARDIZE(", warm_up: 50ms"), way_at(0));
    feed_noise(engine, (source){7, 3, 1}, 60);
    check(engine, nt_save(engine, "scale"));
    const uint32_t trained = parameter_crc(engine);
    nt_close(engine);
    engine = open_text(HEAD "weights: scale\nbatch: 5\n" STANDARDIZE(", warm_up: 50ms"), way_at(0));
    feed_noise(engine, (source){7, 300, 100}, 300);
    assert_int_equal(parameter_crc(engine), trained);
    assert_true(stats_of(engine).clipped_values > 1000);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(a_row_of_1000_and_a_little_normalises_correctly),
          cmocka_unit_test(any_unit_comes_out_at_unit_size_whatever_one_sample_does),
          cmocka_unit_test(a_signal_that_outgrows_its_warm_up_is_counted_and_then_fits),
          cmocka_unit_test(a_default_warm_up_has_enough_samples_at_any_period),
          cmocka_unit_test(a_scale_that_comes_with_weights_stays_in_any_batch),
          cmocka_unit_test(a_warm_up_waits_for_its_start_skips_gaps_and_then_stays))
