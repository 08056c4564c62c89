/* Slow nodes. One that runs every 4 ms must do just what it does in a model with that period. */
#include "runtime/engine/engine.h"
#include "tests/support/drive.h"

#define EVERY 4
#define PORTS                                                                                      \
    "version: 1\nbatch: 2\nfade: 0s\ninputs: {x: {size: 3, timeout: never}, label: {size: 2, "     \
    "kind: target}}\n"                                                                             \
    "outputs: {y: y}\n"

/* Each node has the keys of `slow`. */
static const char *const models[] = {
    "  h: {op: history, from: x, lags: [0s, 4ms, 12ms], <<: *slow}\n"
    "  y: {op: rls, from: h, target: label, horizon: 8ms, <<: *slow}\n",
    "  y: {op: forecast, from: x, target: label, horizon: 8ms, budget: 5us, <<: *slow}\n",
    "  p: {op: phase, period: 30ms, <<: *slow}\n  d: {op: derivative, from: x, <<: *slow}\n"
    "  l: {op: low_pass, from: d, tau: 9ms, <<: *slow}\n"
    "  i: {op: integrator, from: last, min: -9, max: 9, <<: *slow}\n"
    "  last: {op: previous, from: y, size: 3, <<: *slow}\n"
    "  y: {op: formula, of: l / 500 + i + p.sin, <<: *slow}\n",
    "  c: {op: cfc, from: x, units: 9, <<: *slow}\n  y: {op: dense, from: c, units: 2, <<: *slow}\n"
    "learn: {output: y, target: label}\n",
    "  c: {op: gru, from: x, units: 9, <<: *slow}\n  y: {op: dense, from: c, units: 2, <<: *slow}\n"
    "learn: {output: y, target: label, horizon: 8ms, window: 12ms, every: 8ms, delay: 4ms, "
    "replay: {length: 80ms, windows: 3}}\n",
};

static nt_engine *open_model(const char *nodes, bool slow, const nt_options *way) {
    nt_options waiting = *way;
    waiting.wait_for_updates = true;
    return open_text(text_of(PORTS "period: %s\nx-slow: &slow {every: 4ms}\nnodes:\n%s",
                             slow ? "1ms" : "4ms", nodes),
                     &waiting);
}

static void feed(nt_engine *engine, uint64_t sample) {
    put_noise(engine, "x", sample, 1);
    put_noise(engine, "label", sample - 2, 1);
    step(engine, 1);
}

/* Between its runs, the inputs are ones that it must not see. */
static void feed_slow(nt_engine *engine) {
    const uint64_t tick = nt_tick(engine);
    feed(engine, tick % EVERY ? 9999 + tick : tick / EVERY);
}

TEST(slow_nodes_and_their_learners_do_as_at_a_longer_period) {
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(models); ++i) {
            nt_engine *slow = open_model(models[i], true, way);
            nt_engine *plain = open_model(models[i], false, way);
            const uint32_t untrained = parameter_crc(slow);
            for (uint64_t tick = 0; tick < (uint64_t)60 * EVERY; ++tick) {
                if (tick == 161)
                    check(slow, nt_reset_stream(slow, 1));
                if (tick == 164)
                    check(plain, nt_reset_stream(plain, 1));
                if (tick % 7 == 0)
                    check(slow, nt_warm_caches(slow));
                feed_slow(slow);
                if (tick % EVERY == 0)
                    feed(plain, tick / EVERY);
                assert_int_equal(frame_crc(slow), frame_crc(plain));
            }
            assert_int_equal(parameter_crc(slow), parameter_crc(plain));
            assert_int_equal(parameter_crc(slow) != untrained, i != 2);
            assert_int_equal(stats_of(slow).updates, stats_of(plain).updates);
            assert_true(i == 2 || loss_of(slow, 0).mean == loss_of(plain, 0).mean);
            nt_close(slow);
            nt_close(plain);
        }
    }
}

TEST(a_load_and_an_edit_between_two_runs_change_nothing) {
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(models); ++i) {
            nt_engine *engines[3];
            for (size_t k = 0; k < NT_COUNT(engines); ++k)
                engines[k] = open_model(models[i], true, way);
            for (uint64_t tick = 0; tick < 90; ++tick) {
                if (tick == 50) {
                    check(engines[0], nt_save(engines[0], "slow.safetensors"));
                    check(engines[1], nt_load(engines[1], "slow.safetensors"));
                    check(engines[2],
                          nt_command_run(engines[2], NT_SET, "nodes.more={op: scale, from: x}"));
                }
                for (size_t k = 0; k < NT_COUNT(engines); k += tick < 50 ? 2 : 1) {
                    feed_slow(engines[k]);
                    assert_int_equal(frame_crc(engines[k]), frame_crc(engines[0]));
                }
            }
            for (size_t k = 0; k < NT_COUNT(engines); ++k)
                nt_close(engines[k]);
        }
    }
}

#define NESTED                                                                                     \
    HEAD "fade: 0s\ninputs: {x: 1}\noutputs: {y: y}\nnodes:\n  a: {op: scale, from: x, every: "    \
         "2ms}\n"                                                                                  \
         "  b: {op: scale, from: a, every: 3ms}\n  y: {op: concat, from: [x, a, b]}\n"

static bool write_tick(nt_engine *engine, uint64_t tick, void *unused) {
    (void)unused;
    put_one(engine, "x", (float)tick);
    return true;
}

static bool check_held(nt_engine *engine, uint64_t tick, void *unused) {
    (void)unused;
    const uint64_t b = tick - tick % 3;
    const float right[] = {(float)tick, (float)(tick - tick % 2), (float)(b - b % 2)};
    assert_memory_equal(output(engine, "y"), right, sizeof right);
    return true;
}

TEST(several_rates_hold_their_values_at_any_pace) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(NESTED, way);
        for (nt_pace pace = NT_PACE_REAL_TIME; pace <= NT_PACE_OPEN_LOOP; ++pace)
            check(engine, nt_run(engine, &(nt_run_options){sizeof(nt_run_options), 41, write_tick,
                                                           check_held, .pace = pace}));
        nt_close(engine);
    }
}

TEST(a_slow_node_that_an_edit_brings_has_a_value_at_once) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(NESTED, way);
        put_one(engine, "x", 5);
        step(engine, 1);
        check(engine, nt_command_run(engine, NT_SET, "nodes.b.by=2"));
        check(engine, nt_settle(engine));
        step(engine, 1);
        assert_true(output(engine, "y")[2] == 10);
        assert_int_equal(nt_tick_flags(engine), NT_EDITED);
        nt_close(engine);
    }
}

TEST(the_other_ticks_have_none_of_its_steps) {
    nt_engine *engine = open_model(models[3], true, way_at(0));
    const nt_plan *plan = &engine->instance->plan;
    nt_steps steps = {0};
    nt_arena tables = {0};
    nt_frame frame = nt_frames_at(&engine->backend->slots, 0);
    frame.across_bus = false;
    nt_plan_emit(plan, NT_ROUTINE_ACT, frame, &steps, &tables);
    nt_plan_emit(plan, NT_ROUTINE_SETTLE, frame, &steps, &tables);
    assert_int_equal(steps.count, 1); /* the copy of its output */
    nt_steps_release(&steps);
    nt_arena_release(&tables);
    nt_close(engine);
}

TEST(a_stand_in_that_a_slow_node_holds_is_not_learned_from) {
    nt_engine *engine = open_text(HEAD "inputs: {x: 1, label: {size: 1, kind: target}}\nnodes:\n"
                                       "  h: {op: history, from: x, lags: 10ms, every: 5ms}\n"
                                       "  y: {op: rls, from: h, target: label}\n",
                                  way_at(0));
    teach(engine, 50, 0);
    put_one(engine, "x", NAN);
    step(engine, 1);
    teach(engine, 9, 0);
    assert_int_equal(stats_of(engine).unlearned_ticks, 0);
    teach(engine, 5, 0);
    assert_int_equal(stats_of(engine).unlearned_ticks, 5);
    nt_close(engine);
}

TEST(bad_rates_are_refused) {
    static const char *const cases[][2] = {
        {"y: {op: scale, from: x, every: 1.5ms}}", "not a whole number of periods"},
        {"y: {op: history, from: x, lags: 3ms, every: 2ms}}",
         "3ms is not a whole number of periods of 2ms"},
        {"y: {op: scale, from: hit, every: 2ms}}", "would miss those between its runs"},
        {"y: {op: lif, generate: {neurons: 9, degree: 2}, every: 2ms}}", "must run at every tick"},
        {"d: {op: dense, from: x, units: 1, every: 2ms}, y: {op: scale, from: d}}\n"
         "learn: {output: y, target: x}",
         "gradients pass only between nodes with the same 'every'"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(
            text_of(HEAD "inputs: {x: 1, hit: {size: 1, kind: event}}\nnodes: {%s", cases[i][0]),
            NULL, NT_ERROR_MODEL, cases[i][1]);
    const char *model = HEAD "inputs: {x: 1}\nnodes:\n";
    for (int i = 0; i <= NT_MAX_BEATS; ++i)
        model = text_of("%s  n%d: {op: scale, from: x, every: %dms}\n", model, i, i + 2);
    assert_refused(model, NULL, NT_ERROR_MODEL, "at most 6 different 'every'");
}

TEST_MAIN(cmocka_unit_test(slow_nodes_and_their_learners_do_as_at_a_longer_period),
          cmocka_unit_test(a_load_and_an_edit_between_two_runs_change_nothing),
          cmocka_unit_test(several_rates_hold_their_values_at_any_pace),
          cmocka_unit_test(a_slow_node_that_an_edit_brings_has_a_value_at_once),
          cmocka_unit_test(the_other_ticks_have_none_of_its_steps),
          cmocka_unit_test(a_stand_in_that_a_slow_node_holds_is_not_learned_from),
          cmocka_unit_test(bad_rates_are_refused))
