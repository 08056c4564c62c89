/* A learner that diverges goes back to its last good parameters, and one that does not is left. */
#include "tests/support/editing.h"

#define LIMIT 3

static const char *model_with(const char *head, const char *learn) {
    return text_of(
        HEAD
        "inputs: {x: 3, dt: 1, label: {size: 2, kind: target}}\nnodes:\n"
        "  core: {op: cfc, from: x, units: 8, tau_max: 5ms}\n"
        "  both: {op: concat, from: [x, core]}\n"
        "  head: {op: dense, from: both, units: 2%s}\n  half: {op: scale, from: head, by: 2.5}\n"
        "  side: {op: scale, from: x}\n"
        "outputs: {y: {from: half, min: -%d, max: %d}, z: side}\n"
        "learn: {output: half, target: label, %s}\n",
        head, LIMIT, LIMIT, learn);
}

/* The mean squared error of what is sent, which must be finite and within its limits. */
static double error_over(nt_engine *engine, int ticks) {
    double sum = 0;
    for (int i = 0; i < ticks; ++i) {
        const uint64_t tick = nt_tick(engine);
        teach(engine, 1, 0);
        const float *y = output(engine, "y");
        assert_true(fabsf(y[0]) <= LIMIT && fabsf(y[1]) <= LIMIT);
        assert_true(*output(engine, "z") == noise_at(tick, 0, 0));
        sum += pow(y[0] - 2 * noise_at(tick, 0, 0), 2);
    }
    return sum / ticks;
}

TEST(a_rate_a_million_times_too_high_for_a_second_does_no_lasting_harm) {
    static const struct {
        const char *head;
        const char *learn;
        const char *rate;
    } cases[] = {
        {"", "", "0.001"},
        {"", "optimizer: sgd, momentum: 0.5, ", "0.003"},
        {"", "loss: huber, clip: 1, ", "0.001"},
        {", activation: tanh", "", "0.001"},
        {"", "clamp: 5, ", "0.001"},
        {", activation: tanh", "clamp: 3, ", "0.001"},
        {"", "window: 8ms, replay: {length: 9s, windows: 4}, every: 4ms, delay: 3ms, ", "0.004"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_engine *engine =
            open_text(model_with(cases[i].head,
                                 text_of("%slearning_rate: %s", cases[i].learn, cases[i].rate)),
                      way_at(0));
        error_over(engine, 5000);
        const double before = error_over(engine, 1000);
        assert_below(before, 0.05);
        assert_int_equal(stats_of(engine).rollbacks, 0);
        command(engine, NT_SET, text_of("learn.learning_rate=%se6", cases[i].rate));
        assert_below(error_over(engine, 1000), 0.5);
        assert_int_equal(stats_of(engine).rollbacks, 1);
        command(engine, NT_UNSET, "learn.learning_rate");
        error_over(engine, 2000);
        assert_below(error_over(engine, 1000), 2 * before + 1e-4);
        assert_int_equal(stats_of(engine).rollbacks, 1);
        nt_close(engine);
    }
}

TEST(a_step_that_would_diverge_is_not_taken_and_the_rollback_fades) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD "fade: 9ms\ninputs: {x: 1, label: 1}\nnodes: {it: {op: "
                                           "dense, from: x, units: 1, init: zero}}\n"
                                           "outputs: {y: it}\nlearn: {output: it, target: label, "
                                           "optimizer: sgd, learning_rate: 0.25}",
                                      way);
        put_one(engine, "label", 1);
        step(engine, 2);
        command(engine, NT_SET, "learn.learning_rate=1e6");
        step(engine, 1);
        assert_true(*output(engine, "y") == 0.75F);
        /* The first step had reached 0.5, and the good parameters are the zeros before it. */
        for (int tick = 1; tick <= 10; ++tick) {
            step(engine, 1);
            assert_below(fabs(*output(engine, "y") - (0.5 - 0.05 * tick)), 1e-6);
            assert_int_equal(nt_tick_flags(engine),
                             (tick == 1 ? NT_ROLLED_BACK : 0) | (tick < 10 ? NT_OUTPUT_FADING : 0));
        }
        nt_close(engine);
    }
}

TEST(weights_that_overflow_leave_nothing_behind_in_a_cell) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(model_with("", "rollback: 100ms, optimizer: sgd, learning_rate: 0.01"), way);
        error_over(engine, 1000);
        set_tensor(engine, "core.bias.momentum", (float[8]){INFINITY});
        set_tensor(engine, "head.bias.momentum", (float[2]){INFINITY});
        error_over(engine, 50);
        assert_true(stats_of(engine).replaced_outputs > 0 && stats_of(engine).rollbacks == 1);
        error_over(engine, 200);
        assert_below(error_over(engine, 100), 1e-2);
        nt_close(engine);
    }
}

TEST(a_world_that_changes_is_no_divergence) {
    nt_engine *engine = open_text(
        HEAD
        "inputs: {x: 1, label: 1}\nnodes: {it: {op: dense, from: x, units: 1, init: zero}}\n"
        "outputs: {y: it}\nlearn: {output: it, target: label, optimizer: sgd, learning_rate: 0.05}",
        way_at(0));
    static const float gains[] = {0, 1, 1000, -1000, 0.001F};
    for (size_t i = 0; i < NT_COUNT(gains); ++i) {
        for (int tick = 0; tick < 4000; ++tick) {
            put_one(engine, "label", gains[i] * *put_noise(engine, "x", nt_tick(engine), 0));
            step(engine, 1);
        }
        assert_below(fabsf(*(const float *)tensor(engine, "it.weight") - gains[i]), 0.01);
    }
    assert_int_equal(stats_of(engine).rollbacks, 0);
    nt_close(engine);
}

TEST(a_gradient_that_is_not_finite_is_skipped_and_counted) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            edited(edited(model_with("", "every: 1ms"), "kind: target", "kind: target, max: 3e38"),
                   "target: label", "gradient: label"),
            way);
        teach(engine, 20, 0);
        const uint32_t before = parameter_crc(engine);
        put(engine, "label", (float[]){1e30F, 0});
        step(engine, 1);
        assert_int_equal(parameter_crc(engine), before);
        teach(engine, 1, 0);
        assert_int_equal(nt_tick_flags(engine), NT_GRADIENT_SKIPPED);
        assert_true(stats_of(engine).skipped_gradients == 1 && !stats_of(engine).rollbacks);
        assert_int_not_equal(parameter_crc(engine), before);
        nt_close(engine);
    }
}

TEST(bad_values_in_any_input_leave_the_error_where_it_was) {
    static const float bad[] = {NAN, INFINITY, -INFINITY, 1e30F, -1e30F};
    static const char *const inputs[] = {"x", "dt", "label"};
    nt_engine *engine = open_text(
        edited(model_with("", "window: 4ms, learning_rate: 0.003"), "from: x,", "from: x, dt: dt,"),
        way_at(0));
    put_one(engine, "dt", 0.001F);
    error_over(engine, 3000);
    const double before = error_over(engine, 1000);
    for (size_t i = 0; i < 20 * NT_COUNT(bad) * NT_COUNT(inputs); ++i) {
        const float value = bad[i % NT_COUNT(bad)];
        put(engine, inputs[i / 100], (float[]){value, value, value});
        step(engine, 1);
        assert_true(fabsf(output(engine, "y")[0]) <= LIMIT);
    }
    assert_below(error_over(engine, 1000), 2 * before);
    assert_true(!stats_of(engine).replaced_outputs && !stats_of(engine).rollbacks);
    nt_close(engine);
}

/* The rate is too high throughout, so each tick of a rollback and its pause gets its turn. */
TEST(a_checkpoint_goes_on_through_rollbacks_as_if_unbroken) {
    const char *model = text_of(
        "%sfade: 5ms", model_with("", "learning_rate: 100, rollback: 8ms, every: 2ms, delay: 1ms"));
    nt_engine *unbroken = open_text(model, way_at(0));
    nt_engine *engines[] = {open_text(model, way_at(0)), open_text(model, way_at(0))};
    for (int tick = 0; tick < 60; ++tick) {
        nt_engine *engine = engines[tick % 2];
        assert_int_equal(run_on_noise(engine, 1), run_on_noise(unbroken, 1));
        assert_int_equal(nt_tick_flags(engine), nt_tick_flags(unbroken));
        nt_snapshot *snapshot = nt_snapshot_take(engine);
        check(engine, nt_snapshot_restore(engines[1 - tick % 2], snapshot));
        nt_snapshot_free(snapshot);
    }
    assert_true(stats_of(unbroken).rollbacks >= 3);
    nt_close(unbroken);
    nt_close(engines[0]);
    nt_close(engines[1]);
}

TEST(a_rollback_never_goes_back_to_before_the_hosts_own_weights) {
    nt_engine *engine = open_text(model_with("", "learning_rate: 0"), way_at(0));
    teach(engine, 10, 0);
    const float bias[] = {500, 500};
    set_tensor(engine, "head.bias", bias);
    teach(engine, 10, 0);
    assert_memory_equal(tensor(engine, "head.bias"), bias, sizeof bias);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(a_rate_a_million_times_too_high_for_a_second_does_no_lasting_harm),
          cmocka_unit_test(a_step_that_would_diverge_is_not_taken_and_the_rollback_fades),
          cmocka_unit_test(weights_that_overflow_leave_nothing_behind_in_a_cell),
          cmocka_unit_test(a_world_that_changes_is_no_divergence),
          cmocka_unit_test(a_gradient_that_is_not_finite_is_skipped_and_counted),
          cmocka_unit_test(bad_values_in_any_input_leave_the_error_where_it_was),
          cmocka_unit_test(a_checkpoint_goes_on_through_rollbacks_as_if_unbroken),
          cmocka_unit_test(a_rollback_never_goes_back_to_before_the_hosts_own_weights))
