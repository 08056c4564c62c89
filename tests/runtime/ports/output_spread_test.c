/* An output leans on its fallback as far as its spread says that the model is unsure. */
#include "tests/support/editing.h"

/* As targets, `x` and `s` let a NaN in. */
#define MODEL(fade, keys)                                                                          \
    HEAD "inputs: {x: {size: 2, kind: target}, s: {size: 2, kind: target}, one: 1, pose: 2}\n"     \
         "nodes: {it: {op: scale, from: x}, doubt: {op: scale, from: s}}\n"                        \
         "outputs: {y: {from: it, " keys "}}\nfade: " fade "\n"
#define GUARDED "spread: doubt, max_spread: 4, fallback: 0"

/* The model answers 8 and -8. */
static void expect(nt_engine *engine, const float *spread, const float *y, unsigned flags) {
    put(engine, "x", (float[]){8, -8});
    put(engine, "s", spread);
    step(engine, 1);
    assert_float_equal(output(engine, "y")[0], y[0], 0);
    assert_float_equal(output(engine, "y")[1], y[1], 0);
    assert_true(isfinite(output(engine, "y")[0]) && isfinite(output(engine, "y")[1]));
    assert_int_equal(nt_tick_flags(engine), flags);
}

static const float sure[] = {0, 0};

TEST(a_channel_blends_from_half_of_its_limit_to_the_limit) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(MODEL("0s", "spread: doubt, max_spread: [4, 8], fallback: [0, 4]"), way);
        expect(engine, (float[]){2, 4}, (float[]){8, -8}, 0);
        expect(engine, (float[]){3, 7}, (float[]){4, 1}, NT_OUTPUT_UNSURE);
        expect(engine, (float[]){4, 1e12F}, (float[]){0, 4}, NT_OUTPUT_UNSURE);
        expect(engine, (float[]){NAN, 0}, (float[]){0, -8}, NT_OUTPUT_UNSURE);
        expect(engine, (float[]){-3, -1}, (float[]){4, -8}, NT_OUTPUT_UNSURE);
        assert_true(stats_of(engine).unsure_outputs == 6 && !stats_of(engine).replaced_outputs);
        nt_close(engine);
    }
}

TEST(the_model_comes_back_over_a_fade_so_a_flickering_spread_does_not_chatter) {
    nt_engine *engine = open_text(MODEL("3ms", GUARDED), way_at(0));
    expect(engine, sure, (float[]){8, -8}, 0);
    for (int round = 0; round < 3; ++round) {
        expect(engine, (float[]){9, 0}, (float[]){0, -8}, NT_OUTPUT_UNSURE);
        expect(engine, sure, (float[]){2, -8}, NT_OUTPUT_UNSURE);
    }
    expect(engine, sure, (float[]){4, -8}, NT_OUTPUT_UNSURE);
    expect(engine, sure, (float[]){6, -8}, NT_OUTPUT_UNSURE);
    expect(engine, sure, (float[]){8, -8}, 0);
    nt_close(engine);
}

TEST(an_answer_is_limited_before_the_blend_and_the_rate_comes_after) {
    nt_engine *engine = open_text(MODEL("0s", GUARDED ", max: 2"), way_at(0));
    expect(engine, (float[]){3, 3}, (float[]){1, -4}, NT_OUTPUT_UNSURE | NT_OUTPUT_LIMITED);
    expect(engine, (float[]){4, 3}, (float[]){0, -4}, NT_OUTPUT_UNSURE);
    command(engine, NT_SET, "outputs.y.max_rate=1000");
    expect(engine, (float[]){4, 4}, (float[]){0, -3},
           NT_OUTPUT_UNSURE | NT_OUTPUT_LIMITED | NT_EDITED);
    nt_close(engine);
}

TEST(each_stream_goes_by_its_own_spread_and_pose) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            MODEL("0s", "spread: one, max_spread: [4, 6], fallback: pose") "batch: 3", way);
        put(engine, "x", (float[]){8, 8, 8, 8, NAN, 8});
        put(engine, "pose", (float[]){1, 2, 4, 5, 6, 7});
        put(engine, "one", (float[]){6, 3, 0});
        step(engine, 1);
        assert_memory_equal(output(engine, "y"), ((float[]){1, 2, 6, 8, 6, 8}), 6 * sizeof(float));
        assert_int_equal(nt_tick_flags(engine), NT_OUTPUT_UNSURE | NT_OUTPUT_REPLACED);
        nt_close(engine);
    }
}

TEST(a_rate_does_not_start_from_an_answer_that_is_held) {
    nt_engine *engine = open_text(
        MODEL("0s", "spread: doubt, max_spread: 4, fallback: pose, max_rate: 1"), way_at(0));
    expect(engine, (float[]){9, 0}, (float[]){0, -8}, NT_OUTPUT_UNSURE);
    nt_close(engine);
}

TEST(a_blend_goes_on_through_edits_of_the_limit_and_of_the_model) {
    nt_engine *engine = open_text(MODEL("3ms", GUARDED), way_at(0));
    const float wide[] = {5, 5};
    expect(engine, wide, (float[]){0, 0}, NT_OUTPUT_UNSURE);
    command(engine, NT_SET, "outputs.y.max_spread=[.inf, 4]");
    expect(engine, (float[]){NAN, 5}, (float[]){2, 0}, NT_OUTPUT_UNSURE | NT_EDITED);
    command(engine, NT_SET, "taps=[doubt]");
    expect(engine, wide, (float[]){4, 0}, NT_OUTPUT_UNSURE | NT_EDITED);
    assert_memory_equal(nt_view(engine, nt_tap(engine, "doubt")), wide, sizeof wide);
    command(engine, NT_SET, "outputs.y.max_spread=1");
    expect(engine, wide, (float[]){0, 0}, NT_OUTPUT_UNSURE | NT_EDITED);
    nt_close(engine);
}

TEST(a_checkpoint_keeps_a_blend_and_loads_with_or_without_the_guard) {
    nt_engine *engine = open_text(MODEL("3ms", GUARDED), way_at(0));
    expect(engine, (float[]){9, 3}, (float[]){0, -4}, NT_OUTPUT_UNSURE);
    check(engine, nt_save(engine, "c"));
    nt_close(engine);
    engine = open_text(MODEL("3ms", GUARDED), way_at(0));
    check(engine, nt_load(engine, "c"));
    expect(engine, sure, (float[]){2, -6}, NT_OUTPUT_UNSURE);
    nt_engine *plain = open_text(MODEL("3ms", "fallback: 0"), way_at(0));
    check(plain, nt_load(plain, "c"));
    check(plain, nt_save(plain, "c"));
    check(engine, nt_load(engine, "c"));
    expect(engine, sure, (float[]){8, -8}, 0);
    nt_close(plain);
    nt_close(engine);
}

TEST(a_rollback_leaves_a_held_channel_at_its_fallback) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD "inputs: {x: 1, label: 1, s: 1}\nnodes: {it: {op: dense, from: x, units: 1, init: "
                 "zero}}\noutputs: {y: {from: it, spread: s, max_spread: 1, fallback: -1}}\n"
                 "learn: {output: it, target: label, optimizer: sgd, learning_rate: 0.25}",
            way);
        put_one(engine, "label", 1);
        step(engine, 2);
        assert_true(*output(engine, "y") == 0.5F);
        command(engine, NT_SET, "learn.learning_rate=1e6");
        put_one(engine, "s", 1);
        for (int tick = 0; tick < 10; ++tick) {
            step(engine, 1);
            assert_true(*output(engine, "y") == -1);
        }
        assert_int_equal(stats_of(engine).rollbacks, 1);
        nt_close(engine);
    }
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    put_noise(engine, "x", tick, 0);
    put_noise(engine, "s", tick, 1);
    return true;
}

static bool sum_up(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    uint32_t *crc = user;
    *crc = *crc * 31 + frame_crc(engine) + nt_tick_flags(engine);
    return true;
}

TEST(an_open_loop_run_sends_what_single_steps_do) {
    const char *model = MODEL("3ms", "spread: doubt, max_spread: 0.9, fallback: 2");
    FOR_EACH_WAY() {
        nt_engine *stepped = open_text(model, way);
        nt_engine *run = open_text(model, way);
        uint32_t crcs[2] = {0};
        for (uint64_t tick = 0; tick < 300; ++tick) {
            feed(stepped, tick, NULL);
            step(stepped, 1);
            sum_up(stepped, tick, &crcs[0]);
        }
        check(run, nt_run(run, &(nt_run_options){.size = sizeof(nt_run_options),
                                                 .ticks = 300,
                                                 .before = feed,
                                                 .after = sum_up,
                                                 .user = &crcs[1],
                                                 .pace = NT_PACE_OPEN_LOOP}));
        assert_int_equal(crcs[0], crcs[1]);
        assert_in_range(stats_of(run).unsure_outputs, 100, 599);
        nt_close(stepped);
        nt_close(run);
    }
}

/* Teaches y = 2x, and returns what is sent for the last x. */
static float forecast_for(nt_engine *engine, int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
        const float x = sinf(0.05F * (float)nt_tick(engine));
        put_one(engine, "x", x);
        put_one(engine, "label", 2 * x);
        step(engine, 1);
    }
    return *output(engine, "y");
}

TEST(a_forecast_is_held_by_its_own_spread_until_it_has_learned) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD "inputs: {x: 1, label: {size: 1, kind: target}}\n"
                                           "nodes: {it: {op: forecast, from: x, target: label}}\n"
                                           "outputs: {y: {from: it, fallback: 7}}\n",
                                      way);
        command(engine, NT_SET, "outputs.y.max_spread=0.1");
        assert_true(forecast_for(engine, 2) == 7);
        assert_below(fabsf(forecast_for(engine, 999) - 2 * sinf(50)), 0.05);
        assert_int_equal(nt_tick_flags(engine), 0);
        command(engine, NT_UNSET, "outputs.y.max_spread");
        assert_below(fabsf(forecast_for(engine, 20) - 2 * sinf(51)), 0.05);
        command(engine, NT_SET, "outputs.y.max_spread=1e-20");
        assert_true(forecast_for(engine, 1) == 7);
        nt_close(engine);
    }
}

TEST(keys_that_make_no_sense_are_refused) {
    const char *const cases[][2] = {
        {MODEL("0s", "max_spread: 1, spread: s"),
         "model.yaml:5:37: output 'y' has a 'max_spread', so it needs a 'fallback'"},
        {MODEL("0s", "spread: s, fallback: 0"), "so it needs a 'max_spread'"},
        {MODEL("0s", "max_spread: 1, fallback: 0"),
         "model.yaml:5:37: output 'y' has a 'max_spread', but 'it' has no port 'spread'"},
        {edited(MODEL("0s", GUARDED), "spread: doubt", "spread: doubts"), "did you mean 'doubt'"},
        {edited(MODEL("0s", GUARDED), "s: {size: 2", "s: {size: 3"), "'doubt.y' has 3 channels"},
        {edited(MODEL("0s", GUARDED), "4", "0"), "above 0"},
        {edited(MODEL("0s", GUARDED), "4", "[1, 2, 3]"), "one for each of the 2 channels"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(cases[i][0], NULL, NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(
    cmocka_unit_test(a_channel_blends_from_half_of_its_limit_to_the_limit),
    cmocka_unit_test(the_model_comes_back_over_a_fade_so_a_flickering_spread_does_not_chatter),
    cmocka_unit_test(an_answer_is_limited_before_the_blend_and_the_rate_comes_after),
    cmocka_unit_test(each_stream_goes_by_its_own_spread_and_pose),
    cmocka_unit_test(a_rate_does_not_start_from_an_answer_that_is_held),
    cmocka_unit_test(a_blend_goes_on_through_edits_of_the_limit_and_of_the_model),
    cmocka_unit_test(a_checkpoint_keeps_a_blend_and_loads_with_or_without_the_guard),
    cmocka_unit_test(a_rollback_leaves_a_held_channel_at_its_fallback),
    cmocka_unit_test(an_open_loop_run_sends_what_single_steps_do),
    cmocka_unit_test(a_forecast_is_held_by_its_own_spread_until_it_has_learned),
    cmocka_unit_test(keys_that_make_no_sense_are_refused))
