/* The RLS readout against the covariance form of its equations, and in the cases that break those.
 */
#include "tests/support/drive.h"

/* As a target, `x` lets a NaN past the guard. */
#define RLS(features, outputs, keys)                                                               \
    "inputs: {x: {kind: target, size: " features "}, label: {size: " outputs                       \
    ", kind: target}}\noutputs: {y: fit}\nnodes: {fit: {op: rls, from: x, target: label, " keys    \
    "}}"
#define OUTPUTS 2
#define PRIOR 10

typedef struct follower {
    size_t n;
    double *p, *weight, *pf, *keep;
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
    for (size_t i = 0; i < n; ++i) {
        for (size_t out = 0; out < OUTPUTS; ++out)
            f->weight[out * n + i] += isnan(errors[out]) ? 0 : errors[out] * f->pf[i] / surprise;
        f->keep[i] = f->p[i * n + i] - f->pf[i] * f->pf[i] / surprise < PRIOR ? 1 / sqrt(0.98) : 1;
    }
    for (size_t k = 0; k < n * n; ++k)
        f->p[k] =
            f->keep[k / n] * f->keep[k % n] * (f->p[k] - f->pf[k / n] * f->pf[k % n] / surprise);
}

static void compare(const nt_options *way, size_t size, size_t streams, uint64_t ticks) {
    nt_engine *engine = open_text(
        text_of(HEAD "batch: %zu\n" RLS("%zu", "2", "horizon: 2ms, forgetting: 0.98, prior: 10"),
                streams, size),
        way);
    const size_t n = size + 1;
    double *memory = calloc(n * (n + OUTPUTS + 3), sizeof *memory);
    assert_non_null(memory);
    const follower f = {n, memory, memory + n * n, memory + n * (n + OUTPUTS),
                        memory + n * (n + OUTPUTS + 1)};
    double *features = f.keep + n;
    float *x = scratch(streams * size, sizeof *x);
    for (size_t i = 0; i < n; ++i)
        f.p[i * n + i] = PRIOR;
    for (uint64_t tick = 0; tick < ticks; ++tick) {
        float labels[3 * OUTPUTS] = {0};
        for (size_t k = 0; k < streams * size; ++k)
            x[k] = noise_at(tick, k, 0);
        for (size_t k = 0; k < streams * OUTPUTS; ++k)
            labels[k] = tick % 6 == 5 || (tick % 4 == 3 && k == 1) ? NAN : noise_at(tick, k, 1);
        put(engine, "x", x);
        put(engine, "label", labels);
        step(engine, 1);
        for (size_t stream = 0; tick >= 2 && tick % 6 != 5 && stream < streams; ++stream) {
            for (size_t i = 0; i < n; ++i)
                features[i] = i < size ? noise_at(tick - 2, stream * size + i, 0) : 1;
            follow(&f, features, labels + stream * OUTPUTS);
        }
    }
    const double *weight = tensor(engine, "fit.weight");
    for (size_t i = 0; i < OUTPUTS * n; ++i)
        assert_below(fabs(weight[i] - f.weight[i]), 1e-9);
    free(memory);
    nt_close(engine);
}

TEST(it_agrees_with_the_covariance_form) {
    FOR_EACH_WAY() {
        compare(way, 1, 1, 100);
        compare(way, 7, 3, 100);
        compare(way, 130, 2, 30);
    }
    compare(way_at(0), 1100, 1, 7);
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
    const double *root = tensor(engine, "fit.root");
    for (size_t i = 0; i < 36; ++i)
        assert_below(fabs(root[i]), 1100);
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
        const uint32_t before = parameter_crc(engine) + tensor_crc(engine, "fit.root");
        hold(engine, 2, (sample){(float[]){NAN, 1}, 1});
        assert_int_equal(parameter_crc(engine) + tensor_crc(engine, "fit.root"), before);
        assert_true(isfinite(loss_of(engine, 0).mean));
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(it_agrees_with_the_covariance_form),
          cmocka_unit_test(it_stays_finite_through_an_hour_of_constant_input),
          cmocka_unit_test(it_follows_a_change_of_plant_with_idle_and_collinear_features),
          cmocka_unit_test(features_that_are_not_finite_teach_nothing))
