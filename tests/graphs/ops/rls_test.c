/* The RLS readout against the covariance form of its equations and its scalar twin, and in the
 * cases that break those equations. */
#include "kernels/rls/state.h"
#include "tests/support/drive.h"

/* As a target, `x` lets a NaN past the guard. */
#define RLS(features, outputs, keys)                                                               \
    "inputs: {x: {kind: target, size: " features "}, label: {size: " outputs                       \
    ", kind: target}}\noutputs: {y: fit}\nnodes: {fit: {op: rls, from: x, target: label, " keys    \
    "}}"
#define OUTPUTS 2

/* Textbook RLS, with the constant as feature 0. */
typedef struct follower {
    size_t n;
    double *p, *weight, *pf;
} follower;

static void follow(const follower *f, const double *x, const float *label) {
    const size_t n = f->n;
    double surprise = 1;
    double errors[OUTPUTS] = {label[0], label[1]};
    for (size_t i = 0; i < n; ++i) {
        f->pf[i] = 0;
        for (size_t j = 0; j < n; ++j)
            f->pf[i] += f->p[i * n + j] * x[j];
        surprise += x[i] * f->pf[i];
        for (size_t out = 0; out < OUTPUTS; ++out)
            errors[out] -= f->weight[out * n + i] * x[i];
    }
    for (size_t k = 0; k < OUTPUTS * n; ++k)
        f->weight[k] += errors[k / n] * f->pf[k % n] / surprise;
    for (size_t k = 0; k < n * n; ++k)
        f->p[k] -= f->pf[k / n] * f->pf[k % n] / surprise;
}

static double weight_of(const double *weight, size_t n, size_t k) {
    return weight[k - k % n + (k % n + n - 1) % n];
}

static follower take_over(nt_engine *engine, size_t n) {
    const follower f = {n, scratch(n * n, sizeof(double)), scratch(OUTPUTS * n, sizeof(double)),
                        scratch(n, sizeof(double))};
    const double *factor = tensor(engine, "fit.factors");
    const double *information = tensor(engine, "fit.directions");
    const double *weight = tensor(engine, "fit.weight");
    for (size_t j = 0; j < n; ++j) {
        const double *column = factor + nt_factor_column(j);
        for (size_t k = 0; k < (j + 1) * (j + 1); ++k)
            f.p[k / (j + 1) * n + k % (j + 1)] +=
                column[k / (j + 1)] * column[k % (j + 1)] / information[j];
    }
    for (size_t k = 0; k < OUTPUTS * n; ++k)
        f.weight[k] = weight_of(weight, n, k);
    return f;
}

/* Once its screens have settled, and with no forgetting, ordinary samples count in full. */
static void compare(const nt_options *way, size_t size, size_t streams) {
    nt_engine *engine = open_text(
        text_of(HEAD "batch: %zu\n" RLS("%zu", "2", "horizon: 2ms, forgetting: 1, prior: 0.01"),
                streams, size),
        way);
    const size_t n = size + 1;
    const uint64_t settled = 100;
    follower f = {0};
    double *features = scratch(n, sizeof *features);
    float *x = scratch(streams * size, sizeof *x);
    for (uint64_t tick = 0; tick < settled + 20; ++tick) {
        float labels[3 * OUTPUTS] = {0};
        if (tick == settled)
            f = take_over(engine, n);
        for (size_t k = 0; k < streams * size; ++k)
            x[k] = noise_at(tick, k, 0);
        for (size_t k = 0; k < streams * OUTPUTS; ++k)
            labels[k] = tick % 6 == 5 ? NAN : noise_at(tick, k, 1);
        put(engine, "x", x);
        put(engine, "label", labels);
        step(engine, 1);
        for (size_t stream = 0; tick >= settled && tick % 6 != 5 && stream < streams; ++stream) {
            for (size_t i = 0; i < n; ++i)
                features[i] = i ? noise_at(tick - 2, stream * size + i - 1, 0) : 1;
            follow(&f, features, labels + stream * OUTPUTS);
        }
    }
    const double *weight = tensor(engine, "fit.weight");
    for (size_t k = 0; k < OUTPUTS * n; ++k)
        assert_below(fabs(weight_of(weight, n, k) - f.weight[k]), 1e-9);
    nt_close(engine);
}

TEST(it_agrees_with_the_covariance_form) {
    FOR_EACH_WAY() {
        compare(way, 1, 1);
        compare(way, 7, 3);
        compare(way, 130, 2);
    }
    compare(way_at(0), 600, 1);
}

/* Labels come at several rates, features grow and glitch, and the plant changes. */
static void feed_roughly(nt_engine *engine, uint64_t tick, size_t size, size_t outputs) {
    float x[70];
    float labels[40];
    for (size_t k = 0; k < size; ++k)
        x[k] = (float)k + noise_at(tick, k, 0) * (k % 2 ? 1 : 1 + (float)tick / 9);
    for (size_t k = 0; k < outputs; ++k)
        labels[k] = tick % (1 + k % 4 * 3) ? NAN : x[k % size] * (tick < 1200 ? 2.0F : -1.0F);
    x[1] += tick == 500 ? 1e6F : 0;
    labels[0] += tick == 600 ? 1e6F : 0.01F * noise_at(tick, 0, 1);
    put(engine, "x", x);
    put(engine, "label", labels);
    step(engine, 1);
}

TEST(every_rule_agrees_with_the_scalar_twin) {
    static const size_t shapes[][2] = {{2, 2}, {9, 40}, {70, 5}};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(shapes); ++i) {
            const char *model =
                text_of(HEAD RLS("%zu", "%zu", "forgetting: 0.998"), shapes[i][0], shapes[i][1]);
            nt_engine *engines[] = {open_text(model, way), open_text(model, &scalar_twin)};
            for (uint64_t tick = 0; tick < 1400; ++tick) {
                for (size_t k = 0; k < 2; ++k)
                    feed_roughly(engines[k], tick, shapes[i][0], shapes[i][1]);
                assert_below(
                    difference(output(engines[0], "y"), output(engines[1], "y"), shapes[i][1]),
                    1e-4);
            }
            assert_true(((const nt_rls_status *)tensor(engines[0], "fit.status"))->splits > 0);
            assert_int_equal(stats_of(engines[0]).outliers, stats_of(engines[1]).outliers);
            nt_close(engines[0]);
            nt_close(engines[1]);
        }
    }
}

typedef struct sample {
    const float *x;
    float label;
} sample;

static bool write_sample(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    const sample *held = user;
    put(engine, "x", held->x);
    put_one(engine, "label", held->label);
    return true;
}

static void hold(nt_engine *engine, uint64_t ticks, sample held) {
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = ticks,
                                                   .before = write_sample,
                                                   .user = &held,
                                                   .pace = NT_PACE_OPEN_LOOP}));
}

/* A GPU gets through the hour at a period of 100 ms, and forgets as much in it. */
TEST(it_stays_finite_through_an_hour_of_constant_input) {
    const uint64_t each_second = testing_cuda() ? 10 : 1000;
    nt_engine *engine = open_text(text_of(HEAD RLS("5", "1", "prior: 1e6, forgetting: %.9f"),
                                          pow(0.9995, 1000.0 / (double)each_second)),
                                  way_at(0));
    static const float x[] = {0, 0.001F, 1, 1, 40000};
    hold(engine, 3600 * each_second, (sample){x, 3});
    assert_below(fabsf(*output(engine, "y") - 3), 1e-5);
    hold(engine, 20 * each_second, (sample){x, -2});
    assert_below(fabsf(*output(engine, "y") + 2), 1e-2);
    nt_close(engine);
}

TEST(it_follows_a_change_of_plant_with_idle_and_collinear_features) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD RLS("6", "1", "prior: 1e6, forgetting: 0.99"), way);
        for (uint64_t tick = 0; tick < 4000; ++tick) {
            const float a = noise_at(tick, 0, 0);
            const float b = noise_at(tick, 1, 0);
            const float truth = tick < 3000 ? 3 * a - b : 1 - a + 2 * b;
            put(engine, "x", (float[]){a, b, 0, 0.7F, 2 * a, a + b});
            put_one(engine, "label", truth);
            step(engine, 1);
            if (tick % 3000 >= 900)
                assert_below(fabsf(*output(engine, "y") - truth), 0.01);
        }
        nt_close(engine);
    }
}

TEST(features_that_are_not_finite_teach_nothing) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD RLS("2", "1", "prior: 1"), way);
        teach(engine, 5, 0);
        const uint32_t before = parameter_crc(engine) + tensor_crc(engine, "fit.factors");
        hold(engine, 2, (sample){(float[]){NAN, 1}, 1});
        assert_int_equal(parameter_crc(engine) + tensor_crc(engine, "fit.factors"), before);
        assert_true(isfinite(loss_of(engine, 0).mean));
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(it_agrees_with_the_covariance_form),
          cmocka_unit_test(every_rule_agrees_with_the_scalar_twin),
          cmocka_unit_test(it_stays_finite_through_an_hour_of_constant_input),
          cmocka_unit_test(it_follows_a_change_of_plant_with_idle_and_collinear_features),
          cmocka_unit_test(features_that_are_not_finite_teach_nothing))
