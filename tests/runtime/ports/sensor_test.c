/* Sensors that stop, start late or give bad values teach nothing wrong, and set-points stay
 * ordinary. */
#include <unistd.h>

#include "kernels/support/random.h"
#include "tests/support/editing.h"

#define FIT(keys)                                                                                  \
    HEAD "inputs: {x: {size: 1" keys "}, label: {size: 1, kind: target}, other: 1}\n"              \
         "nodes: {fit: {op: rls, from: x, target: label}, echo: {op: scale, from: other}}\n"       \
         "outputs: {y: fit}\n"

static uint32_t draw(uint64_t *seed, uint32_t min, uint32_t max) {
    return min + (uint32_t)(nt_random_unit(seed) * (max - min + 1));
}

static nt_input_stats input_stats(nt_engine *engine, const char *name) {
    nt_input_stats stats;
    assert_true(nt_input_stats_read(engine, nt_input(engine, name), &stats, sizeof stats));
    return stats;
}

/* An rls takes note of its first labels before it changes a weight. */
static uint32_t learned_crc(nt_engine *engine) {
    return parameter_crc(engine) +
           (nt_tensor_find(engine, "fit.channels") ? tensor_crc(engine, "fit.channels") : 0);
}

/* Runs a tick with a label, and returns whether anything was learned. */
static bool learns(nt_engine *engine) {
    const uint32_t before = learned_crc(engine);
    put_noise(engine, "label", nt_tick(engine), 9);
    step(engine, 1);
    return learned_crc(engine) != before;
}

static bool learns_from_noise(nt_engine *engine) {
    put_noise(engine, "x", nt_tick(engine), 0);
    return learns(engine);
}

/* Writes `x` at gaps between the two for so many ticks, and asserts that no guard is alarmed. */
static void write_at_gaps(nt_engine *engine, uint64_t *seed, uint32_t min, uint32_t max,
                          uint32_t ticks) {
    for (uint32_t tick = 0, next = 0; tick < ticks; ++tick) {
        if (tick == next) {
            put_noise(engine, "x", nt_tick(engine), 0);
            next += draw(seed, min, max);
        }
        put_noise(engine, "label", nt_tick(engine), 9);
        step(engine, 1);
        assert_int_equal(nt_tick_flags(engine) & ~(unsigned)NT_EDITED, 0);
    }
}

static void assert_goes_stale(nt_engine *engine, uint32_t within) {
    step(engine, (int)within);
    for (int tick = 0; tick < 20; ++tick) {
        assert_false(learns(engine));
        assert_int_equal(nt_tick_flags(engine), NT_INPUT_STALE);
    }
    assert_true(learns_from_noise(engine));
    assert_int_equal(nt_tick_flags(engine), 0);
}

TEST(a_sensor_of_any_cadence_is_stale_soon_after_it_stops_and_each_time) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 8; ++trial) {
        const uint32_t gap = trial ? draw(&seed, 1, 80) : 1;
        const uint32_t jitter = trial ? draw(&seed, 0, gap) : 0;
        nt_engine *engine = open_text(FIT(""), way_at(0));
        for (int life = 0; life < 6; ++life) {
            write_at_gaps(engine, &seed, gap, gap + jitter, life ? 3 * gap : 600 + 20 * gap);
            assert_true(life || stats_of(engine).unlearned_ticks == 0);
            assert_goes_stale(engine, 2 * (gap + jitter) + 1);
        }
        const nt_input_stats x = input_stats(engine, "x");
        assert_true(x.stale_ticks >= 120 && x.unlearned_ticks == x.stale_ticks);
        assert_int_equal(stats_of(engine).stale_inputs, x.stale_ticks);
        assert_int_equal(stats_of(engine).unlearned_ticks, x.stale_ticks);
        nt_stats_clear(engine);
        assert_int_equal(input_stats(engine, "x").stale_ticks, 0);
        nt_close(engine);
    }
}

TEST(a_sensor_that_slows_down_for_good_is_ordinary_again) {
    uint64_t seed = 2;
    nt_engine *engine = open_text(FIT(""), way_at(0));
    write_at_gaps(engine, &seed, 1, 1, 600);
    for (int write = 0; write < 5; ++write) {
        put_one(engine, "x", 1);
        step(engine, 10);
    }
    write_at_gaps(engine, &seed, 10, 10, 2100);
    assert_goes_stale(engine, 21);
    nt_close(engine);
}

TEST(a_sensor_that_sputters_before_it_stops_is_stale) {
    uint64_t seed = 9;
    for (int trial = 0; trial < 6; ++trial) {
        nt_engine *engine = open_text(FIT(""), way_at(0));
        write_at_gaps(engine, &seed, 1, 1, 600);
        for (uint32_t writes = draw(&seed, 4, 12); writes > 0; --writes) {
            step(engine, (int)draw(&seed, 5, 200));
            put_one(engine, "x", 1);
        }
        assert_goes_stale(engine, 402);
        nt_close(engine);
    }
}

TEST(a_set_point_that_a_log_gave_at_each_tick_is_ordinary_for_the_next_host) {
    uint64_t seed = 10;
    nt_engine *trainer = open_text(FIT(""), way_at(0));
    write_at_gaps(trainer, &seed, 1, 1, 600);
    check(trainer, nt_save(trainer, "trained"));
    nt_close(trainer);
    for (int writes = 0; writes < 3; ++writes) {
        nt_engine *engine = open_text(FIT(""), way_at(0));
        check(engine, nt_load(engine, "trained"));
        write_at_gaps(engine, &seed, 1, 1, (uint32_t)writes);
        if (writes == 1) {
            step(engine, (int)draw(&seed, 300, 900));
            write_at_gaps(engine, &seed, 300, 900, 3000);
            assert_int_equal(stats_of(engine).unlearned_ticks, 0);
        } else {
            assert_goes_stale(engine, 3);
        }
        nt_close(engine);
    }
}

TEST(a_set_point_stays_ordinary) {
    uint64_t seed = 3;
    for (int kind = 0; kind < 3; ++kind) {
        nt_engine *engine = open_text(FIT(""), way_at(0));
        if (kind == 0)
            write_at_gaps(engine, &seed, 300, 900, 9000);
        for (int burst = 0; kind == 1 && burst < 10; ++burst) {
            write_at_gaps(engine, &seed, 1, 2, draw(&seed, 5, burst ? 1500 : 400));
            write_at_gaps(engine, &seed, 9999, 9999, draw(&seed, 300, 900));
        }
        write_at_gaps(engine, &seed, 9999, 9999, 3000);
        assert_true(learns(engine));
        assert_int_equal(stats_of(engine).unlearned_ticks, 0);
        nt_close(engine);
    }
}

TEST(a_timeout_settles_it) {
    uint64_t seed = 4;
    nt_engine *engine = open_text(FIT(", timeout: never"), way_at(0));
    assert_true(learns(engine));
    write_at_gaps(engine, &seed, 1, 1, 600);
    write_at_gaps(engine, &seed, 9999, 9999, 100);
    command(engine, NT_SET, "inputs.x.timeout=299.5ms");
    write_at_gaps(engine, &seed, 9999, 9999, 300);
    assert_goes_stale(engine, 0);
    check(engine, nt_reset(engine, NT_RESET_STATE));
    assert_goes_stale(engine, 0);
    nt_close(engine);
    assert_refused(FIT(", timeout: 5"), NULL, NT_ERROR_MODEL,
                   "3:32: 'timeout' must be auto, never");
    assert_refused(FIT(", timeout: 0s"), NULL, NT_ERROR_MODEL, "above 0");
    assert_refused(FIT(", kind: event, timeout: 1s"), NULL, NT_ERROR_MODEL, "only a level");
}

TEST(learning_waits_for_the_first_input_and_briefly_for_the_others) {
    nt_engine *engine = open_text(
        HEAD "inputs: {x: 1, goal: 1, label: {size: 1, kind: target}}\nnodes: {both: {op: concat, "
             "from: [x, goal]}, fit: {op: rls, from: both, target: label}}",
        way_at(0));
    for (int tick = 0; tick < 300; ++tick)
        assert_false(learns(engine));
    for (int tick = 0; tick < 110; ++tick)
        assert_int_equal(learns_from_noise(engine), tick >= 99);
    assert_true(input_stats(engine, "x").awaited_ticks == 300 && nt_tick_flags(engine) == 0);
    nt_close(engine);
}

TEST(gradients_wait_only_for_an_input_that_the_host_has_looked_up) {
    nt_engine *engine = open_text(HEAD "inputs: {x: 1, label: 1}\nnodes: {y: {op: dense, from: x, "
                                       "units: 1}}\nlearn: {output: y, target: label}",
                                  way_at(0));
    assert_true(learns(engine));
    assert_int_not_equal(nt_input(engine, "x"), NT_NO_PORT);
    assert_false(learns(engine));
    assert_true(learns_from_noise(engine));
    nt_close(engine);
}

TEST(a_list_goes_stale_in_its_own_stream) {
    nt_engine *engine = open_text(
        HEAD "batch: 2\ninputs: {x: {size: 2, indices: 4}, label: {size: 1, kind: target}}\n"
             "nodes: {y: {op: sparse, from: x, units: 1}}\nlearn: {output: y, target: label}",
        way_at(0));
    for (uint32_t tick = 0; tick < 700; ++tick) {
        for (size_t stream = 0; stream < (tick < 600 ? 2 : 1); ++stream)
            check(engine,
                  nt_write_indices(engine, nt_input(engine, "x"), stream, &(uint32_t){1}, 1));
        const uint32_t before = parameter_crc(engine);
        put(engine, "label", tick % 2 ? (float[]){NAN, 1} : (float[]){-1, NAN});
        step(engine, 1);
        assert_int_equal(parameter_crc(engine) != before, tick < 603 || tick % 2 == 0);
    }
    assert_int_equal(nt_tick_flags(engine), NT_INPUT_STALE);
    nt_close(engine);
}

static const char *lagged(const char *learner, size_t size, uint32_t lag, uint32_t horizon) {
    return text_of(HEAD "inputs: {x: {size: %zu, min: -5, max: 5}, label: {size: 1, kind: target}}"
                        "\nnodes:\n  lags: {op: history, from: x, lags: [0ms, %ums]}\n"
                        "  %s target: label, horizon: %ums}\n",
                   size, lag, learner, horizon);
}

static const char *const learners[] = {
    "fit: {op: rls, from: lags,",
    "fit: {op: dense, from: lags, units: 1}\nlearn: {output: fit, optimizer: sgd,"};

TEST(a_stand_in_costs_just_the_ticks_at_which_a_learner_would_see_it) {
    static const float bad_values[] = {NAN, -INFINITY, 6, -1e30F};
    uint64_t seed = 5;
    for (size_t trial = 0; trial < 8; ++trial) {
        const uint32_t size = draw(&seed, 1, 4);
        const uint32_t lag = draw(&seed, 1, 70);
        const uint32_t horizon = trial < 2 ? 0 : draw(&seed, 1, 40);
        const uint32_t at = draw(&seed, 100, 150);
        nt_engine *engine = open_text(lagged(learners[trial % 2], size, lag, horizon), way_at(0));
        for (uint32_t tick = 0; tick < 300; ++tick) {
            float x[4];
            memcpy(x, put_noise(engine, "x", tick, 0), size * sizeof *x);
            x[at % size] = tick == at ? bad_values[trial / 2] : x[at % size];
            put(engine, "x", x);
            const bool seen = tick == at || tick == at + lag || tick == at + horizon ||
                              tick == at + lag + horizon;
            const bool learned = learns(engine);
            assert_true(tick < 90 || learned == !seen);
        }
        const nt_input_stats x = input_stats(engine, "x");
        assert_int_equal(trial < 4 ? x.refused_channel : x.saturated_channel, at % size);
        assert_true(x.refused_values == (trial < 4) && x.saturated_values == (trial >= 4));
        nt_close(engine);
    }
}

TEST(a_history_repeats_a_bad_first_sample_until_its_lags_have_passed) {
    nt_engine *engine = open_text(lagged(learners[1], 1, 50, 0), way_at(0));
    for (int life = 0; life < 2; ++life) {
        put_one(engine, "x", NAN);
        assert_false(learns(engine));
        for (int tick = 1; tick < 60; ++tick)
            assert_int_equal(learns_from_noise(engine), tick > 50);
        check(engine, nt_reset_stream(engine, 0));
    }
    assert_true(learns_from_noise(engine));
    put_one(engine, "x", NAN);
    step(engine, 1);
    check(engine, nt_reset_stream(engine, 0));
    for (int tick = 0; tick < 60; ++tick)
        assert_true(learns_from_noise(engine));
    nt_close(engine);
}

/* How many ticks are lost after so many NaNs in `x`. */
static uint64_t cost_of_dropout(const char *nodes, int length) {
    nt_engine *engine = open_text(
        text_of(HEAD "inputs: {x: 2, other: 2, label: {size: 1, kind: target}}\nnodes:\n  %s",
                nodes),
        way_at(0));
    for (int tick = 0; tick < 1200; ++tick) {
        put_noise(engine, "other", (uint64_t)tick, 1);
        put(engine, "x", (float[]){1, tick >= 10 && tick < 10 + length ? NAN : 0.5F});
        step(engine, 1);
    }
    const uint64_t lost = stats_of(engine).unlearned_ticks;
    nt_close(engine);
    return lost;
}

#define READ_OUT(node) "it: " node "\n  fit: {op: rls, from: it, target: label}"

TEST(a_stand_in_lasts_as_long_as_whatever_carries_it_to_a_learner) {
    static const struct {
        const char *nodes;
        uint64_t after_one, after_many;
    } cases[] = {
        {READ_OUT("{op: cfc, from: x, units: 3, tau_max: 40ms}"), 16, 200},
        {READ_OUT("{op: cfc_gated, from: x, units: 3}"), 16, 256},
        {READ_OUT("{op: lif, generate: {neurons: 9, groups: {in: 2}}, drive: {from: x, group: in},"
                  " tau: 9.9ms, rates: {groups: in, alpha: 0.1}}"),
         16, 100},
        {READ_OUT("{op: slice, from: x, start: 1}"), 0, 0},
        {READ_OUT("{op: gather, from: [other, x], channels: [0, 3]}"), 0, 0},
        {"it: {op: history, from: x, lags: [0ms, 7ms]}\n  fit: {op: standardize, from: it}", 1, 7},
        {"it: {op: history, from: x, lags: [0ms, 7ms]}\n  fit: {op: rls, from: other, target: it}",
         1, 7},
        {READ_OUT("{op: history, from: other, lags: [0ms, 9ms]}") "\nlearn: {inputs: {other: x}}",
         1, 9},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        assert_int_equal(cost_of_dropout(cases[i].nodes, 1), 1 + cases[i].after_one);
        assert_int_equal(cost_of_dropout(cases[i].nodes, 99), 99 + cases[i].after_many);
    }
}

TEST(an_input_or_channel_that_nothing_learns_from_stops_nothing) {
    assert_int_equal(cost_of_dropout(READ_OUT("{op: scale, from: other}"), 99), 0);
    assert_int_equal(cost_of_dropout(READ_OUT("{op: slice, from: x, size: 1}"), 99), 0);
    assert_int_equal(
        cost_of_dropout(READ_OUT("{op: gather, from: [other, x], channels: [2, 1]}"), 99), 0);
    assert_int_equal(
        cost_of_dropout(READ_OUT("{op: scale, from: x}") "\nlearn: {inputs: {x: other}}", 99), 0);
}

TEST(so_many_lags_that_they_become_a_span_still_cover_a_stand_in) {
    const char *lags = "0ms";
    for (int lag = 2; lag <= 600; lag += 2)
        lags = text_of("%s, %dms", lags, lag);
    const char *nodes =
        text_of("it: {op: history, from: x, lags: [%s]}\n  fit: {op: standardize, from: it}", lags);
    assert_int_equal(cost_of_dropout(nodes, 1), 601);
}

TEST(a_bad_value_is_not_learned_from_while_it_is_held) {
    nt_engine *engine = open_text(FIT(", max: 2"), way_at(0));
    assert_true(learns_from_noise(engine));
    put_one(engine, "x", 3);
    for (int tick = 0; tick < 9; ++tick)
        assert_false(learns(engine));
    put_one(engine, "x", 1);
    assert_true(learns(engine));
    command(engine, NT_SET, "inputs.x.max=0.5");
    assert_false(learns(engine));
    nt_close(engine);
}

/* It has bad values, and stops for a while. */
static bool feed_badly(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    if (tick < 640 || tick > 700)
        put_one(engine, "x", tick % 97 == 0 ? NAN : 5.1F * noise_at(tick, 0, 0));
    put_noise(engine, "label", tick, 9);
    return true;
}

static void run_badly(nt_engine *engine, uint64_t until, nt_pace pace) {
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = until - nt_tick(engine),
                                                   .before = feed_badly,
                                                   .pace = pace}));
}

TEST(a_run_that_is_saved_edited_or_open_loop_withholds_the_same_ticks) {
    uint64_t seed = 6;
    const char *model = lagged(learners[0], 1, 37, 5);
    nt_engine *unbroken = open_text(model, way_at(0));
    run_badly(unbroken, 800, NT_PACE_FREE);
    assert_true(stats_of(unbroken).stale_inputs > 50);
    for (int trial = 0; trial < 5; ++trial) {
        nt_engine *first = open_text(model, way_at(0));
        nt_engine *second = open_text(model, way_at(0));
        run_badly(first, draw(&seed, 590, 690), NT_PACE_OPEN_LOOP);
        check(first, nt_save(first, text_of("c%d", trial)));
        check(second, nt_load(second, text_of("c%d", trial)));
        command(second, NT_SET, "nodes.more={op: scale, from: x}");
        run_badly(second, 800, NT_PACE_OPEN_LOOP);
        assert_int_equal(parameter_crc(second), parameter_crc(unbroken));
        assert_int_equal(stats_of(first).unlearned_ticks + stats_of(second).unlearned_ticks,
                         stats_of(unbroken).unlearned_ticks);
        nt_close(first);
        nt_close(second);
    }
    nt_close(unbroken);
}

TEST(a_stand_in_outlasts_an_edit_that_lengthens_the_reach) {
    nt_engine *engine = open_text(lagged(learners[0], 1, 30, 0), way_at(0));
    teach(engine, 50, 0);
    put_one(engine, "x", NAN);
    step(engine, 1);
    command(engine, NT_SET, "nodes.late={op: rls, from: lags, target: label, horizon: 10ms}");
    for (int tick = 1; tick < 60; ++tick)
        learns_from_noise(engine);
    assert_int_equal(input_stats(engine, "x").unlearned_ticks, 4);
    assert_true(stats_of(engine).unlearned_after_edits >= 10);
    nt_close(engine);
}

TEST(a_label_that_spans_skipped_periods_is_not_learned) {
    uint64_t seed = 7;
    for (size_t trial = 0; trial < 6; ++trial) {
        const uint32_t horizon = trial < 2 ? 0 : draw(&seed, 1, 30);
        nt_engine *engine = open_text(lagged(learners[trial % 2], 1, 3, horizon), way_at(0));
        teach(engine, (int)draw(&seed, 50, 90), 0);
        nt_skip_periods(engine, 4);
        for (uint32_t tick = 0; tick < 40; ++tick)
            assert_int_equal(learns_from_noise(engine), tick >= horizon);
        const nt_stats stats = stats_of(engine);
        assert_true(stats.unlearned_after_skips == horizon && stats.unlearned_ticks == horizon &&
                    stats.skipped_periods == 4);
        nt_close(engine);
    }
}

TEST(a_host_that_skips_all_the_time_learns_across_the_short_skips) {
    uint64_t seed = 8;
    nt_engine *engine = open_text(lagged(learners[0], 1, 3, 100), way_at(0));
    for (uint32_t tick = 0, next = 0; tick < 1500; ++tick) {
        if (tick == next) {
            nt_skip_periods(engine, draw(&seed, 1, 3));
            next += draw(&seed, 20, 60);
        }
        const bool learned = learns_from_noise(engine);
        assert_true(tick < 1000 ? !learned : learned || tick < 1100);
    }
    nt_skip_periods(engine, 30);
    for (int tick = 0; tick < 900; ++tick)
        assert_int_equal(learns_from_noise(engine), tick >= 100);
    nt_skip_periods(engine, 1);
    assert_false(learns_from_noise(engine));
    nt_close(engine);
}

static bool stall_once(nt_engine *engine, uint64_t tick, void *user) {
    if (tick == 25) {
        *(uint32_t *)user = parameter_crc(engine);
        usleep(5000);
    }
    put_noise(engine, "x", tick, 0);
    put_noise(engine, "label", tick, 9);
    return true;
}

TEST(a_real_time_run_notes_the_periods_that_it_skips) {
    nt_engine *engine = open_text(lagged(learners[0], 1, 3, 10), way_at(0));
    uint32_t at_stall = 0;
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = 36,
                                                   .before = stall_once,
                                                   .user = &at_stall}));
    assert_int_equal(parameter_crc(engine), at_stall);
    assert_true(stats_of(engine).unlearned_after_skips >= 11);
    for (int tick = 0; tick < 10; ++tick)
        learns_from_noise(engine);
    assert_true(learns_from_noise(engine));
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(a_host_that_skips_all_the_time_learns_across_the_short_skips),
          cmocka_unit_test(gradients_wait_only_for_an_input_that_the_host_has_looked_up),
          cmocka_unit_test(a_sensor_of_any_cadence_is_stale_soon_after_it_stops_and_each_time),
          cmocka_unit_test(a_sensor_that_slows_down_for_good_is_ordinary_again),
          cmocka_unit_test(a_sensor_that_sputters_before_it_stops_is_stale),
          cmocka_unit_test(a_set_point_that_a_log_gave_at_each_tick_is_ordinary_for_the_next_host),
          cmocka_unit_test(a_set_point_stays_ordinary), cmocka_unit_test(a_timeout_settles_it),
          cmocka_unit_test(learning_waits_for_the_first_input_and_briefly_for_the_others),
          cmocka_unit_test(a_list_goes_stale_in_its_own_stream),
          cmocka_unit_test(a_stand_in_costs_just_the_ticks_at_which_a_learner_would_see_it),
          cmocka_unit_test(a_history_repeats_a_bad_first_sample_until_its_lags_have_passed),
          cmocka_unit_test(a_stand_in_lasts_as_long_as_whatever_carries_it_to_a_learner),
          cmocka_unit_test(an_input_or_channel_that_nothing_learns_from_stops_nothing),
          cmocka_unit_test(so_many_lags_that_they_become_a_span_still_cover_a_stand_in),
          cmocka_unit_test(a_bad_value_is_not_learned_from_while_it_is_held),
          cmocka_unit_test(a_run_that_is_saved_edited_or_open_loop_withholds_the_same_ticks),
          cmocka_unit_test(a_stand_in_outlasts_an_edit_that_lengthens_the_reach),
          cmocka_unit_test(a_label_that_spans_skipped_periods_is_not_learned),
          cmocka_unit_test(a_real_time_run_notes_the_periods_that_it_skips))
