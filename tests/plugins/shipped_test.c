/* The shipped plugins, loaded as a user's model would load them. */
#include "tests/support/editing.h"

#define TURN 6.283185307179586

static const char *echoing(const char *plugin) {
    return text_of(HEAD "plugins:\n  it: {%s}\nnodes: {copy: {op: scale, from: it}}\noutputs: {y: "
                        "copy}\nfade: 0s\n",
                   plugin);
}

static const float *next_y(nt_engine *engine) {
    step(engine, 1);
    return output(engine, "y");
}

TEST(a_constant_and_steps) {
    nt_engine *engine = open_text(echoing("use: signal, size: 2, value: [3, -1]"), way_at(0));
    assert_memory_equal(next_y(engine), ((float[]){3, -1}), 8);
    reload(engine, echoing("use: signal, size: 2, shape: steps, values: [5, 6, 7], hold: 2ms"));
    static const float steps[] = {5, 6, 6, 7, 7, 5, 5};
    for (size_t i = 0; i < NT_COUNT(steps); ++i)
        assert_true(next_y(engine)[1] == steps[i]);
    nt_close(engine);
}

TEST(a_sine_goes_on_from_its_phase_at_a_new_frequency) {
    nt_engine *engine = open_text(echoing("use: signal, size: 2, shape: sine, frequency: 10, "
                                          "amplitude: [1, 2], offset: 4, phase: [0, 1]"),
                                  way_at(0));
    for (int tick = 0; tick < 60; ++tick) {
        if (tick == 30)
            command(engine, NT_SET, "plugins.it.frequency=50");
        const double angle = TURN * (tick < 30 ? 0.01 * tick : 0.3 + 0.05 * (tick - 30));
        const float *y = next_y(engine);
        assert_below(fabs(y[0] - 4 - sin(angle)) + fabs(y[1] - 4 - 2 * sin(angle + 1)), 1e-5);
    }
    nt_close(engine);
}

/* Each bound is about five standard errors. */
TEST(poisson_events_have_their_mean_and_variance_and_are_independent) {
    nt_engine *engine = open_text(
        echoing("use: signal, size: 4, shape: poisson, rate: [3000, 3000, 20, 0], amount: 1"),
        way_at(0));
    const int ticks = 20000;
    double sums[4] = {0};
    double squares = 0;
    double across = 0;
    double along = 0;
    double before = 0;
    for (int tick = 0; tick < ticks; ++tick) {
        const float *y = next_y(engine);
        for (int i = 0; i < 4; ++i)
            sums[i] += y[i];
        squares += pow(y[0] - 3, 2);
        across += (y[0] - 3.0) * (y[1] - 3.0);
        along += (y[0] - 3.0) * before;
        before = y[0] - 3;
    }
    assert_below(fabs(sums[0] / ticks - 3), 0.06);
    assert_below(fabs(squares / ticks - 3), 0.16);
    assert_below(fabs(across / ticks) + fabs(along / ticks), 0.15);
    assert_true(fabs(sums[2] - 400) < 100 && sums[3] == 0);
    nt_close(engine);
}

static nt_engine *open_decoder(const char *keys) {
    return open_text(text_of("%sinputs: {hz: 4}",
                             echoing(text_of("use: decoder, from: hz, groups: 4, %s", keys))),
                     way_at(0));
}

/* The decoder's answer comes a tick after its rates. */
static const float *decode(nt_engine *engine, const float *hz) {
    put(engine, "hz", hz);
    step(engine, 1);
    return next_y(engine);
}

TEST(a_decoder_measures_rest_and_then_gives_what_is_beyond_it) {
    nt_engine *engine = open_decoder("settle: 2ms, rest: 4ms, gain: [1, 2, 3, 4], threshold: 1");
    assert_true(*decode(engine, (float[]){99, 99, 99, 99}) == 0);
    assert_true(*decode(engine, (float[]){8, 20, 30, 40}) == 0);
    assert_true(*decode(engine, (float[]){12, 20, 30, 40}) == 0);
    assert_memory_equal(decode(engine, (float[]){15, 17, 30.5F, 42}), ((float[]){4, -4, 0, 4}), 16);
    nt_close(engine);
    engine = open_decoder("mode: opposed, resting: [1, 2, 3, 4]");
    assert_memory_equal(decode(engine, (float[]){11, 5, 3, 9}), ((float[]){7, -5}), 8);
    nt_close(engine);
}

TEST(a_decoder_measures_again_once_its_levels_are_no_longer_given) {
    nt_engine *engine = open_decoder("resting: 10");
    const float hz[] = {30, 30, 30, 30};
    for (int round = 0; round < 1000; ++round)
        assert_true(*decode(engine, hz) == 20);
    command(engine, NT_SET, "plugins.it.gain=2");
    assert_true(*next_y(engine) == 40);
    command(engine, NT_SET, "plugins.it.resting=null");
    for (int round = 0; round < 1000; ++round)
        assert_true(*decode(engine, hz) == 0);
    nt_close(engine);
}

TEST(a_nan_in_a_tap_does_not_stay_in_a_plugin) {
    static const char *const plugins[] = {"use: template, size: 1, input: it, rate: 1",
                                          "use: decoder, groups: 1, settle: 0s, rest: 2ms"};
    for (size_t i = 0; i < NT_COUNT(plugins); ++i) {
        nt_engine *engine = open_text(text_of("%sinputs: {x: {size: 1, kind: target}}",
                                              echoing(text_of("%s, from: x", plugins[i]))),
                                      way_at(0));
        step(engine, 3);
        for (int tick = 0; tick < 3; ++tick) {
            put_one(engine, "x", tick < 2 ? 0 : 8);
            step(engine, 1);
        }
        assert_true(*next_y(engine) == 8);
        nt_close(engine);
    }
}

TEST(a_winner_stays_until_it_is_clearly_beaten_or_fades) {
    static const float rounds[][5] = {{0, 4, 0, 0, -1},   {0, 6, 0, 0, 1},    {0, 6, 7.5F, 0, 1},
                                      {0, 6, 8.5F, 0, 2}, {0, 0, 3.5F, 0, 2}, {0, 0, 2.5F, 0, -1},
                                      {9, 0, 0, 0, 0}};
    nt_engine *engine = open_decoder("mode: winner, resting: 0, threshold: 5, margin: 2");
    for (size_t i = 0; i < NT_COUNT(rounds); ++i)
        assert_true(*decode(engine, rounds[i]) == rounds[i][4]);
    nt_close(engine);
}

static const char *seeing(const char *keys) {
    return edited(echoing(text_of("use: retina, group: eye, gain: 255, %s", keys)), "nodes: {",
                  "nodes: {net: {op: lif, generate: {neurons: 9, groups: {eye: 6}}}, ");
}

TEST(a_retina_takes_the_nearest_pixel_and_mirrors_the_left_eye) {
    write_file("eye.csv", "id,side,x,y\n0,right,-2,10\n1,right,2,10\n2,left,2,30\n3,right,0.4,"
                          "21\n5,right,,\n8,right,99,99\n");
    nt_engine *engine = open_text(seeing("coordinates: eye.csv, timeout: 3ms"), way_at(0));
    nt_inbox *camera = nt_inbox_open(engine, "it", 99);
    assert_true(*next_y(engine) == 0);
    nt_inbox_put(camera, (uint8_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 12,
                 (uint32_t[]){3, 4, 1});
    assert_memory_equal(next_y(engine), ((float[]){1, 4, 9, 7, 0, 0}), 24);
    nt_inbox_put(camera, (uint8_t[]){100, 10, 1}, 3, (uint32_t[]){1, 1, 3});
    for (int tick = 0; tick < 3; ++tick)
        assert_below(fabs(next_y(engine)[3] - (21.26 + 7.152 + 0.0722)), 1e-5);
    assert_true(next_y(engine)[3] == 0);
    nt_inbox_put(camera, (uint8_t[]){7}, 1, (uint32_t[]){1, 1, 1});
    assert_true(*next_y(engine) == 7);
    nt_inbox_put(camera, (uint8_t[]){7}, 1, (uint32_t[]){1U << 31, 1U << 31, 4});
    assert_true(*next_y(engine) == 0);
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    nt_close(engine);
    assert_int_equal(heard.count, 3);
    assert_contains(heard.text, "it: a frame's shape must be");
}

TEST(a_retina_is_stale_until_its_camera_starts_and_once_it_stops) {
    nt_engine *engine = open_text(seeing("grid: [3, 2]"), way_at(0));
    nt_inbox *camera = nt_inbox_open(engine, "it", 1);
    for (int tick = 0; tick < 1100; ++tick) {
        if (tick >= 30 && tick <= 990 && tick % 30 == 0)
            nt_inbox_put(camera, (uint8_t[]){7}, 1, (uint32_t[]){1, 1, 1});
        assert_true(*next_y(engine) == (tick < 30 ? 0 : 7));
        assert_int_equal(nt_tick_flags(engine), tick < 30 || tick > 990 + 61 ? NT_INPUT_STALE : 0);
    }
    nt_close(engine);
}

TEST(a_plugin_says_when_its_saved_state_does_not_fit) {
    nt_engine *saved =
        open_text(echoing("use: signal, size: 6, shape: sine, frequency: 1"), way_at(0));
    check(saved, nt_save(saved, "other_plugin"));
    nt_engine *engine = open_text(echoing("use: remote, size: 6, address: ipc://none"), way_at(0));
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    check(engine, nt_load(engine, "other_plugin"));
    nt_close(engine);
    nt_close(saved);
    assert_contains(heard.text, "it: the state that was saved for it is of another plugin");
}

TEST(an_edit_does_not_make_an_old_frame_new) {
    nt_engine *engine = open_text(seeing("grid: [3, 2], timeout: 3ms"), way_at(0));
    nt_inbox_put(nt_inbox_open(engine, "it", 1), (uint8_t[]){7}, 1, (uint32_t[]){1, 1, 1});
    assert_true(*next_y(engine) == 7);
    command(engine, NT_SET, "plugins.it.gain=510");
    assert_true(*next_y(engine) == 14);
    step(engine, 1);
    command(engine, NT_SET, "plugins.it.gain=255");
    assert_true(*next_y(engine) == 0);
    nt_close(engine);
}

TEST(a_retina_plays_image_files_and_sees_them_change) {
    write_file("grey.pgm", "P5 3 2 255\nabcdef");
    write_file("colour.ppm", "P6 1 1 255\nddd");
    const char *model = seeing("grid: [3, 2], images: [grey.pgm, colour.ppm], hold: 2ms");
    nt_error error;
    nt_engine *engine = nt_open_text(model, "model.yaml", way_at(0), &error);
    if (!engine) {
        assert_contains(error.message, "this build reads no image files");
        skip();
    }
    assert_memory_equal(next_y(engine), ((float[]){'a', 'b', 'c', 'd', 'e', 'f'}), 24);
    step(engine, 1);
    assert_below(fabsf(next_y(engine)[5] - 'd'), 1e-4);
    write_file("colour.ppm", "P5 1 1 255\nz");
    assert_contains(reload(engine, NULL), "plugin 'it' was made anew");
    assert_true(*next_y(engine) == 'z');
    write_file("colour.ppm", "not an image");
    assert_command_fails(engine, NT_RELOAD, NULL, "colour.ppm is not a whole PNG");
    nt_close(engine);
}

TEST(the_template_smooths) {
    nt_engine *engine =
        open_text(text_of("%sinputs: {x: 1}",
                          echoing("use: template, from: x, size: 1, input: it, rate: 0.5")),
                  way_at(0));
    put_one(engine, "x", 8);
    step(engine, 2);
    assert_true(*next_y(engine) == 6);
    nt_close(engine);
}

static double arm_error(nt_engine *engine, int ticks) {
    double squares = 0;
    for (int tick = 0; tick < ticks; ++tick) {
        step(engine, 1);
        squares += pow(*output(engine, "error_mrad"), 2);
    }
    return sqrt(squares / ticks);
}

TEST(the_demos_arm_tracks_far_better_once_the_model_helps_also_with_its_payload) {
    nt_engine *engine = nt_open(CONFIGS "/demo.yaml", way_at(0), NULL);
    assert_non_null(engine);
    const double alone = arm_error(engine, 2000);
    assert_true(alone > 20 && alone < 200);
    arm_error(engine, 1000);
    assert_below(arm_error(engine, 5000), alone / 20);
    assert_true(arm_error(engine, 500) > alone / 20);
    arm_error(engine, 2000);
    /* It meets poses that are new with the payload at any time, so any one second may be worse. */
    int good_seconds = 0;
    for (int second = 0; second < 4; ++second)
        good_seconds += arm_error(engine, 1000) < alone / 20;
    assert_in_range(good_seconds, 3, 4);
    assert_true(*output(engine, "rates") > 20);
    nt_close(engine);
}

/* The tutorial's arm, whose policy is right, for its first second. */
static double kicked_arm_error(const char *learner, int late_ms, const char *limit) {
    nt_engine *engine = open_text(
        text_of("version: 1\nperiod: 2ms\nplugins: {arm: {use: arm, help_from: %dms}}\nnodes:\n"
                "  policy: {op: onnx, file: %s, from: desired}\n"
                "  missing: {op: formula, of: applied - policy}\n"
                "  correction: {op: %s, from: desired, target: missing}\n"
                "  corrected: {op: formula, of: policy + correction}\n"
                "learn: {inputs: {desired: measured}}\n"
                "outputs: {torque: {from: %s, min: -30, max: 30, fallback: 0%s}, "
                "error_mrad: error}\n",
                late_ms, CONFIGS "/../examples/tutorials/policy.onnx", learner ? learner : "rls",
                learner ? "corrected" : "policy", limit),
        way_at(0));
    const double error = arm_error(engine, 500);
    nt_close(engine);
    return error;
}

TEST(a_kick_at_the_start_leaves_the_arm_no_worse_with_a_learner_than_without) {
    static const struct {
        int late_ms;
        const char *limit;
    } kicks[] = {{0, ""},  {0, ", max_rate: 2000"}, {4, ""}, {10, ""},
                 {40, ""}, {6, ", max_rate: 1000"}};
    for (size_t i = 0; i < NT_COUNT(kicks); ++i) {
        const double alone = kicked_arm_error(NULL, kicks[i].late_ms, kicks[i].limit);
        assert_below(kicked_arm_error("forecast", kicks[i].late_ms, kicks[i].limit), 1.15 * alone);
        assert_below(kicked_arm_error("rls", kicks[i].late_ms, kicks[i].limit), 1.15 * alone);
    }
}

TEST(parameters_that_make_no_sense_are_refused) {
    write_file("far.csv", "id,x,y\n0,0,1e308\n1,1,-1e308\n");
    write_file("flat.csv", "id,x\n0,1\n");
    write_file("others.csv", "id,x,y\nnobody,1,1\n");
    const char *const cases[][2] = {
        {echoing("use: signal, size: 1, shape: sin"), "unknown shape 'sin' (did you mean 'sine'?)"},
        {echoing("use: signal, size: 1, shape: sine"), "plugin 'it' needs the key 'frequency'"},
        {echoing("use: signal, size: 3, value: [1, 2]"), "'value' has 2 numbers; give one, or 3"},
        {echoing("use: signal, size: 2.5, value: 1"), "whole number"},
        {seeing("coordinates: far.csv"), "6 of its 6 neurons have no coordinates"},
        {echoing("use: signal, size: 1, value: []"), "'value' has 0 numbers"},
        {echoing("use: signal, size: 1, shape: steps, hold: 1ms"), "steps need 'values'"},
        {echoing("use: signal, size: 1, shape: steps, values: 1, hold: 1500us"),
         "not a whole number of periods"},
        {echoing("use: signal, size: 1, shape: poisson, rate: 1e9"),
         "between 0 and 100 events a tick"},
        {echoing("use: decoder, from: copy, groups: 3, mode: opposed"),
         "opposed groups come in pairs"},
        {edited(seeing("grid: [3, 2]"), "group: eye", "group: eyes"), "model.yaml:4:28: "},
        {seeing("grid: [3, 2], node: copy"), "the model has no spiking node 'copy'"},
        {seeing("grid: [2, 2]"), "come to the group's 6 neurons"},
        {seeing("hold: 1s"), "it needs either 'coordinates' or 'grid'"},
        {seeing("coordinates: none.csv"), "cannot find 'none.csv'"},
        {seeing("coordinates: flat.csv"), "'y'"},
        {seeing("coordinates: others.csv"), "6 of its 6 neurons have no coordinates"},
        {text_of("%sbatch: 2", echoing("use: arm")), "it needs a 'batch' of 1"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_error error;
        assert_null(nt_open_text(cases[i][0], "model.yaml", way_at(0), &error));
        assert_contains(error.message, cases[i][1]);
    }
}

TEST_MAIN(
    cmocka_unit_test(a_retina_is_stale_until_its_camera_starts_and_once_it_stops),
    cmocka_unit_test(a_plugin_says_when_its_saved_state_does_not_fit),
    cmocka_unit_test(a_constant_and_steps),
    cmocka_unit_test(a_sine_goes_on_from_its_phase_at_a_new_frequency),
    cmocka_unit_test(poisson_events_have_their_mean_and_variance_and_are_independent),
    cmocka_unit_test(a_decoder_measures_rest_and_then_gives_what_is_beyond_it),
    cmocka_unit_test(a_winner_stays_until_it_is_clearly_beaten_or_fades),
    cmocka_unit_test(a_retina_takes_the_nearest_pixel_and_mirrors_the_left_eye),
    cmocka_unit_test(a_retina_plays_image_files_and_sees_them_change),
    cmocka_unit_test(a_decoder_measures_again_once_its_levels_are_no_longer_given),
    cmocka_unit_test(a_nan_in_a_tap_does_not_stay_in_a_plugin),
    cmocka_unit_test(an_edit_does_not_make_an_old_frame_new),
    cmocka_unit_test(the_template_smooths),
    cmocka_unit_test(the_demos_arm_tracks_far_better_once_the_model_helps_also_with_its_payload),
    cmocka_unit_test(a_kick_at_the_start_leaves_the_arm_no_worse_with_a_learner_than_without),
    cmocka_unit_test(parameters_that_make_no_sense_are_refused))
