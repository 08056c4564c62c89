/* Gravity, the phase clock and the filters. ops_test.c has the filters' equations and gradients. */
#include "tests/support/drive.h"

static void assert_near(const float *ours, const double *right, size_t count) {
    for (size_t i = 0; i < count; ++i)
        assert_below(fabs(ours[i] - right[i]), 2e-6 * fmax(1, fabs(right[i])));
}

/* By Rodrigues' formula, with the angle negated since the body looks back at the world. */
TEST(gravity_is_the_worlds_down_as_the_body_sees_it) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(HEAD "inputs: {first: 4, last: 4}\noutputs: {a: a, b: b}\nnodes:\n"
                           "  a: {op: gravity, from: first, order: wxyz}\n"
                           "  b: {op: gravity, from: last, order: xyzw}\n",
                      way);
        step(engine, 1);
        assert_near(output(engine, "a"), (const double[]){0, 0, -1}, 3);
        for (uint64_t tick = 0; tick < 50; ++tick) {
            double u[3];
            for (size_t i = 0; i < 3; ++i)
                u[i] = noise_at(tick, i, 1);
            const double length = hypot(hypot(u[0], u[1]), u[2]);
            const double angle = 6 * noise_at(tick, 3, 1);
            const double scale = 3 * noise_at(tick, 4, 1);
            float q[5];
            for (size_t i = 0; i < 3; ++i)
                q[1 + i] = (float)(scale * sin(angle / 2) * (u[i] /= length));
            q[0] = q[4] = (float)(scale * cos(angle / 2));
            put(engine, "first", q);
            put(engine, "last", q + 1);
            step(engine, 1);
            const double along = -u[2] * (1 - cos(angle));
            const double right[] = {u[1] * sin(angle) + u[0] * along,
                                    -u[0] * sin(angle) + u[1] * along, -cos(angle) + u[2] * along};
            assert_near(output(engine, "a"), right, 3);
            assert_near(output(engine, "b"), right, 3);
        }
        nt_close(engine);
    }
}

TEST(a_phase_keeps_time_follows_its_speed_and_goes_on_at_a_new_period) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(HEAD "inputs: {v: 1}\noutputs: {y: p, s: p.sin, c: p.cos}\nfade: 0s\n"
                           "nodes: {p: {op: phase, period: 7ms, offsets: [0, 0.5], speed: v}}\n",
                      way);
        double cycles = 0;
        for (int tick = 0; tick < 300; ++tick) {
            const float speed = tick < 100 ? 1 : tick < 120 ? 0 : -0.375F;
            if (tick == 200)
                check(engine, nt_command_run(engine, NT_SET, "nodes.p.period=100Hz"));
            if (tick == 250) {
                check(engine, nt_reset_stream(engine, 0));
                cycles = 0;
            }
            put_one(engine, "v", speed);
            step(engine, 1);
            const double turn = 2 * M_PI * cycles;
            assert_near(output(engine, "s"), (const double[]){sin(turn), -sin(turn)}, 2);
            assert_near(output(engine, "c"), (const double[]){cos(turn), -cos(turn)}, 2);
            const float y = *output(engine, "y");
            assert_true(y >= 0 && y < 1);
            assert_below(fabs(remainder(y - cycles, 1)), 1e-6);
            cycles += speed / (tick < 200 ? 7.0 : 10.0);
        }
        nt_close(engine);
    }
}

#define FILTERS                                                                                    \
    "{low: {op: low_pass, from: x, cutoff: 50Hz}, slope: {op: derivative, from: x}, "              \
    "sum: {op: integrator, from: x, gain: 100, min: -1, max: 0.5}, all: {op: concat, from: [low, " \
    "slope, sum]}}"

TEST(filters_hold_over_a_missing_sample_and_do_not_wind_up) {
    const double gain = -expm1(-2 * M_PI * 50e-3);
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD "inputs: {x: {size: 1, kind: target}}\ntaps: [all]\nnodes: " FILTERS, way);
        const nt_port all = nt_tap(engine, "all");
        step(engine, 1);
        put_one(engine, "x", 2);
        step(engine, 1);
        assert_near(nt_view(engine, all), (const double[]){2, 0, 0.2}, 3);
        step(engine, 1);
        put_one(engine, "x", 4);
        step(engine, 1);
        assert_near(nt_view(engine, all), (const double[]){2 + 2 * gain, 0, 0.5}, 3);
        put_one(engine, "x", -1);
        step(engine, 1);
        assert_near(nt_view(engine, all),
                    (const double[]){2 + 2 * gain - gain * (3 + 2 * gain), -5000, 0.4}, 3);
        nt_close(engine);
    }
}

TEST(a_filter_that_an_edit_adds_starts_from_the_present) {
    nt_engine *engine = open_text(HEAD "inputs: {x: 1}\noutputs: {y: all}\nfade: 0s\n"
                                       "nodes: {all: {op: concat, from: [x, x, x]}}\n",
                                  way_at(0));
    put_one(engine, "x", 3);
    step(engine, 5);
    check(engine, nt_command_run(engine, NT_SET, "nodes=" FILTERS));
    step(engine, 1);
    assert_near(output(engine, "y"), (const double[]){3, 0, 0.3}, 3);
    check(engine, nt_command_run(engine, NT_SET, "nodes.sum.gain=-200"));
    step(engine, 1);
    assert_near(output(engine, "y"), (const double[]){3, 0, -0.3}, 3);
    nt_close(engine);
}

TEST(bad_keys_are_refused) {
    static const char *const cases[][2] = {
        {"gravity, from: q", "needs the key 'order'"},
        {"gravity, from: x, order: wxyz", "'x' has size 2, and size 4 is needed"},
        {"gravity, from: q, order: wxyz",
         "'order' is wxyz, but the channels of 'q' are qx, qy, qz and qw"},
        {"phase, period: 1s, speed: x", "'x' has size 2, and size 1 is needed"},
        {"phase, period: 1s, offsets: [0, 3.14]", "at most 1"},
        {"low_pass, from: x", "needs either 'tau' or 'cutoff'"},
        {"low_pass, from: x, tau: 1s, cutoff: 1Hz", "needs either 'tau' or 'cutoff'"},
        {"integrator, from: x, max: 1", "needs the key 'min'"},
        {"integrator, from: x, min: [0, 2], max: 1", "'min' is above 'max' for channel 1"},
        {"history, from: x, lags: 1ms, length: 2", "needs the key 'lags', or else 'length'"},
        {"history, from: [], length: 2", "at least one source"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(
            text_of(HEAD "inputs: {x: 2, q: {columns: [qx, qy, qz, qw]}}\nnodes: {y: {op: %s}}",
                    cases[i][0]),
            NULL, NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(gravity_is_the_worlds_down_as_the_body_sees_it),
          cmocka_unit_test(a_phase_keeps_time_follows_its_speed_and_goes_on_at_a_new_period),
          cmocka_unit_test(filters_hold_over_a_missing_sample_and_do_not_wind_up),
          cmocka_unit_test(a_filter_that_an_edit_adds_starts_from_the_present),
          cmocka_unit_test(bad_keys_are_refused))
