/* Outputs stay finite, within their limits and within their rate, whatever the model does. */
#include "kernels/support/random.h"
#include "tests/support/editing.h"

/* As a target, `x` lets a NaN in. */
#define PASSING(keys)                                                                              \
    HEAD "inputs: {x: {size: 2, kind: target}}\nnodes: {it: {op: scale, from: x}}\noutputs: {y: "  \
         "{from: it" keys "}}\n"

static void expect(nt_engine *engine, const float *x, const float *y, unsigned flags) {
    put(engine, "x", x);
    step(engine, 1);
    assert_memory_equal(output(engine, "y"), y, 2 * sizeof *y);
    assert_int_equal(nt_tick_flags(engine), flags);
}

TEST(limits_and_fallbacks_go_by_channel) {
    nt_engine *engine = open_text(PASSING(", min: [-1, 2], max: [1, 5]"), way_at(0));
    expect(engine, (float[]){0.5F, 3}, (float[]){0.5F, 3}, 0);
    expect(engine, (float[]){3, 0.5F}, (float[]){1, 2}, NT_OUTPUT_LIMITED);
    expect(engine, (float[]){NAN, NAN}, (float[]){0, 2}, NT_OUTPUT_REPLACED);
    assert_true(stats_of(engine).limited_outputs == 2 && stats_of(engine).replaced_outputs == 2);
    nt_close(engine);
    engine = open_text(PASSING(""), way_at(0));
    expect(engine, (float[]){NAN, 1e12F}, (float[]){0, 1e12F}, NT_OUTPUT_REPLACED);
    expect(engine, (float[]){1, 2}, (float[]){1, 2}, 0);
    nt_close(engine);
}

TEST(a_rate_starts_from_the_fallback_and_goes_on_from_a_checkpoint) {
    nt_engine *engine = open_text(PASSING(", max_rate: [250, 1000], fallback: 1"), way_at(0));
    expect(engine, (float[]){9, -9}, (float[]){1.25F, 0}, NT_OUTPUT_LIMITED);
    expect(engine, (float[]){1.5F, -1}, (float[]){1.5F, -1}, 0);
    check(engine, nt_save(engine, "c"));
    nt_close(engine);
    engine = open_text(PASSING(", max_rate: [250, 1000], fallback: 1"), way_at(0));
    check(engine, nt_load(engine, "c"));
    expect(engine, (float[]){NAN, NAN}, (float[]){1.25F, 0}, NT_OUTPUT_REPLACED);
    nt_engine *unlimited = open_text(PASSING(""), way_at(0));
    check(unlimited, nt_load(unlimited, "c"));
    check(unlimited, nt_save(unlimited, "c"));
    check(engine, nt_load(engine, "c"));
    nt_close(unlimited);
    nt_close(engine);
}

TEST(with_no_fallback_a_rate_starts_at_the_first_answer_and_holds_through_a_nan) {
    nt_engine *engine = open_text(PASSING(", max: 5, max_rate: 250"), way_at(0));
    check(engine, nt_save(engine, "unstarted"));
    check(engine, nt_load(engine, "unstarted"));
    expect(engine, (float[]){1.5F, 9}, (float[]){1.5F, 5}, NT_OUTPUT_LIMITED);
    expect(engine, (float[]){NAN, 0}, (float[]){1.5F, 4.75F},
           NT_OUTPUT_REPLACED | NT_OUTPUT_LIMITED);
    check(engine, nt_load(engine, "unstarted"));
    expect(engine, (float[]){0, 0}, (float[]){1.25F, 4.5F}, NT_OUTPUT_LIMITED);
    nt_close(engine);
}

static void disturb(nt_engine *engine, uint64_t *seed) {
    const double number = 4 * nt_random_unit(seed) - 2;
    switch ((int)(9 * nt_random_unit(seed))) {
    case 0:
        check(engine, nt_load(engine, "early"));
        break;
    case 1:
        check(engine, nt_reset(engine, number > 0 ? NT_RESET_ALL : NT_RESET_STATE));
        break;
    case 2:
        check(engine, nt_reset_stream(engine, number > 0));
        break;
    case 3:
        command(engine, NT_SET, text_of("outputs.y.max=%g", number));
        break;
    case 4:
        command(engine, NT_SET, text_of("nodes.it.offset=%g", number));
        command(engine, NT_REVERT, NULL);
        break;
    case 5:
        command(engine, NT_SET, text_of("nodes.it.offset=%g", number));
        break;
    case 6:
        command(engine, NT_SET, text_of("outputs.y.max_rate=%g", 18 + number));
        break;
    default:
        command(engine, NT_SET, number > 0 ? "outputs.y.fallback=pose" : "outputs.y.fallback=-2.5");
    }
}

TEST(nothing_makes_an_output_with_a_rate_jump) {
    nt_engine *engine = open_text(
        HEAD
        "batch: 2\ninputs: {x: {size: 2, kind: target}, pose: 2}\nnodes: {it: {op: scale, from: "
        "x}}\noutputs: {y: {from: it, max_rate: 20}}\nfade: 5ms",
        way_at(0));
    uint64_t seed = 11;
    float before[4];
    put(engine, "x", (float[]){3, -3, 1, 2});
    step(engine, 1);
    check(engine, nt_save(engine, "early"));
    for (uint64_t round = 0; round < 120; ++round) {
        memcpy(before, output(engine, "y"), sizeof before);
        for (int events = 0; round % 2 && events < 3; ++events)
            disturb(engine, &seed);
        put_noise(engine, "pose", round, 1);
        if (round % 5)
            put_noise(engine, "x", round / 30, 0);
        step(engine, 1);
        for (size_t i = 0; i < NT_COUNT(before); ++i)
            assert_below(fabsf(output(engine, "y")[i] - before[i]), 0.020001);
    }
    nt_close(engine);
}

TEST(a_rate_that_an_edit_adds_and_limits_that_it_narrows_go_on_from_what_was_sent) {
    nt_engine *engine = open_text(PASSING(""), way_at(0));
    expect(engine, (float[]){2, -2}, (float[]){2, -2}, 0);
    check(engine, nt_reset(engine, NT_RESET_ALL));
    command(engine, NT_SET, "outputs.y.min=-3");
    command(engine, NT_SET, "outputs.y.max_rate=500");
    command(engine, NT_SET, "outputs.y.max=1");
    expect(engine, (float[]){9, 9}, (float[]){1.5F, -1.5F}, NT_OUTPUT_LIMITED | NT_EDITED);
    expect(engine, (float[]){9, 9}, (float[]){1, -1}, NT_OUTPUT_LIMITED);
    expect(engine, (float[]){9, 9}, (float[]){1, -0.5F}, NT_OUTPUT_LIMITED);
    nt_close(engine);
}

#define POSED(keys)                                                                                \
    HEAD "inputs: {x: {size: 2, kind: target}, pose: {columns: [a, b]}}\nnodes: {it: {op: scale, " \
         "from: x}}\noutputs: {y: {from: it, fallback: pose" keys "}}\n"

TEST(a_rate_goes_on_through_an_edit_that_renames_the_columns) {
    nt_engine *engine =
        open_text(PASSING(", max_rate: 1000, columns: [a, b]") "fade: 0s", way_at(0));
    const nt_port y = 1; /* not looked up, since that would refuse the edit */
    put(engine, "x", (float[]){5, -5});
    step(engine, 1);
    put(engine, "x", (float[]){-9, 9});
    command(engine, NT_SET, "outputs.y.columns=[c, d]");
    step(engine, 1);
    assert_string_equal(nt_port_at(engine, y)->name, "y");
    assert_memory_equal(nt_view(engine, y), ((float[]){4, -4}), 8);
    nt_close(engine);
}

TEST(a_fallback_follows_an_input_within_the_limits_and_in_the_hosts_order) {
    nt_engine *engine = open_text(POSED(", max: 5"), way_at(0));
    put(engine, "pose", (float[]){1, 9});
    expect(engine, (float[]){NAN, NAN}, (float[]){1, 5}, NT_OUTPUT_REPLACED);
    command(engine, NT_SET, "inputs.pose.columns=[b, a]");
    put(engine, "pose", (float[]){2, 3});
    expect(engine, (float[]){NAN, 0}, (float[]){2, 0}, NT_OUTPUT_REPLACED | NT_EDITED);
    check(engine, nt_reset(engine, NT_RESET_ALL));
    expect(engine, (float[]){NAN, NAN}, (float[]){2, 3}, NT_OUTPUT_REPLACED);
    nt_close(engine);
    assert_refused(PASSING(", fallback: xx"), NULL, NT_ERROR_MODEL,
                   "no input 'xx' (did you mean 'x'");
    assert_refused(PASSING(", fallback: x"), NULL, NT_ERROR_MODEL, "of kind 'level'");
    assert_refused(PASSING(", fallback: [1, x]"), NULL, NT_ERROR_MODEL, "a finite number, not 'x'");
    assert_refused(edited(POSED(""), "a, b", "a"), NULL, NT_ERROR_MODEL, "'pose' has size 1");
}

TEST(a_rate_starts_from_the_first_measured_pose_also_after_a_load_if_that_has_moved) {
    const char *model = POSED(", max_rate: 250");
    nt_engine *engine = open_text(model, way_at(0));
    put(engine, "pose", (float[]){NAN, NAN});
    expect(engine, (float[]){4, 4}, (float[]){4, 4}, NT_INPUT_REPLACED);
    put(engine, "pose", (float[]){1, 2});
    expect(engine, (float[]){4, 4}, (float[]){1.25F, 2.25F}, NT_OUTPUT_LIMITED);
    expect(engine, (float[]){4, 4}, (float[]){1.5F, 2.5F}, NT_OUTPUT_LIMITED);
    check(engine, nt_save(engine, "posed"));
    nt_close(engine);
    engine = open_text(model, way_at(0));
    check(engine, nt_load(engine, "posed"));
    put(engine, "pose", (float[]){1.125F, -3});
    expect(engine, (float[]){4, 4}, (float[]){1.75F, -2.75F}, NT_OUTPUT_LIMITED);
    nt_close(engine);
}

TEST(a_rate_holds_where_a_step_is_below_what_f32_can_tell) {
    nt_engine *engine =
        open_text(PASSING(", max_rate: [1, 0.02], fallback: [30000, 1000]"), way_at(0));
    for (int tick = 0; tick < 1000; ++tick) {
        put(engine, "x", (float[]){40000, 2000});
        step(engine, 1);
    }
    assert_memory_equal(output(engine, "y"), ((float[]){30001, 1000.02F}), 2 * sizeof(float));
    nt_close(engine);
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    put_noise(engine, "x", tick, 0);
    put_noise(engine, "label", tick, 1);
    return true;
}

static bool check_sent(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    float *before = user;
    const float *y = output(engine, "y");
    for (size_t i = 0; i < 4; ++i) {
        assert_below(fabsf(y[i]), 2.000001);
        assert_below(fabsf(y[i] - before[i]), 0.500001);
        before[i] = y[i];
    }
    return true;
}

TEST(a_learner_that_explodes_sends_nothing_wild) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD "batch: 2\ninputs: {x: 2, label: 2}\nnodes: {it: {op: dense, from: x, units: "
                 "2}}\noutputs: {y: {from: it, min: -2, max: 2, max_rate: 500, fallback: "
                 "0}}\nlearn: {output: "
                 "it, gradient: label, optimizer: sgd, learning_rate: 1e30, rollback: 0s}",
            way);
        float before[4] = {0};
        check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                       .ticks = 100,
                                                       .before = feed,
                                                       .after = check_sent,
                                                       .user = before,
                                                       .pace = NT_PACE_OPEN_LOOP}));
        assert_true(stats_of(engine).limited_outputs > 300);
        nt_close(engine);
    }
}

TEST(limits_that_make_no_sense_are_refused) {
    assert_refused(PASSING(", min: [0, 3], max: 2"), NULL, NT_ERROR_MODEL,
                   "model.yaml:5:43: 'min' is above 'max' for channel 1 of output 'y'");
    assert_refused(PASSING(", max: 2, fallback: 3"), NULL, NT_ERROR_MODEL,
                   "'fallback' is outside the limits for channel 0");
    assert_refused(PASSING(", max: [1, 2, 3]"), NULL, NT_ERROR_MODEL,
                   "one for each of the 2 channels");
}

TEST(limits_hold_between_an_edit_and_the_next_act) {
    nt_engine *engine = open_text(
        HEAD
        "inputs: {x: {size: 2, kind: target}}\nnodes: {it: {op: scale, from: x}}\noutputs: {y: x}",
        way_at(0));
    put(engine, "x", (float[]){NAN, 9});
    step(engine, 1);
    command(engine, NT_SET, "outputs={y: {from: x, min: 1, max: 5}, z: {from: it, min: 0.5}}");
    assert_memory_equal(output(engine, "y"), ((float[]){1, 5}), 8);
    assert_memory_equal(output(engine, "z"), ((float[]){0.5F, 0.5F}), 8);
    nt_close(engine);
}

TEST_MAIN(
    cmocka_unit_test(limits_and_fallbacks_go_by_channel),
    cmocka_unit_test(a_rate_starts_from_the_fallback_and_goes_on_from_a_checkpoint),
    cmocka_unit_test(with_no_fallback_a_rate_starts_at_the_first_answer_and_holds_through_a_nan),
    cmocka_unit_test(nothing_makes_an_output_with_a_rate_jump),
    cmocka_unit_test(a_rate_that_an_edit_adds_and_limits_that_it_narrows_go_on_from_what_was_sent),
    cmocka_unit_test(a_rate_goes_on_through_an_edit_that_renames_the_columns),
    cmocka_unit_test(a_fallback_follows_an_input_within_the_limits_and_in_the_hosts_order),
    cmocka_unit_test(
        a_rate_starts_from_the_first_measured_pose_also_after_a_load_if_that_has_moved),
    cmocka_unit_test(a_rate_holds_where_a_step_is_below_what_f32_can_tell),
    cmocka_unit_test(a_learner_that_explodes_sends_nothing_wild),
    cmocka_unit_test(limits_that_make_no_sense_are_refused),
    cmocka_unit_test(limits_hold_between_an_edit_and_the_next_act))
