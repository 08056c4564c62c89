/* Bad input values are replaced, flagged, and never learned from. */
#include "tests/support/drive.h"

static const float bad_values[] = {NAN, INFINITY, -INFINITY, 1e30F};

TEST(each_kind_gets_its_own_replacement) {
    nt_engine *engine =
        open_text(HEAD "inputs:\n  level: {size: 2, min: [-1, 0], max: [1, 100]}\n  event: {size: "
                       "2, kind: event}\n  label: {size: 2, kind: target}\nnodes: {all: {op: "
                       "concat, from: [level, event, label]}}\ntaps: all",
                  way_at(0));
    for (size_t i = 0; i <= NT_COUNT(bad_values); ++i) {
        put(engine, "level", (float[]){0.5F, 50});
        step(engine, 1);
        assert_int_equal(nt_tick_flags(engine), 0);
        const float bad = i < NT_COUNT(bad_values) ? bad_values[i] : 2e12F;
        put(engine, "level", (float[]){bad, 60});
        put(engine, "event", (float[]){bad, 3});
        put(engine, "label", (float[]){4, bad});
        step(engine, 1);
        const float *all = nt_view(engine, nt_tap(engine, "all"));
        assert_memory_equal(all, ((float[]){isfinite(bad) ? 1 : 0.5F, 60, 0, 3, 4}),
                            5 * sizeof(float));
        assert_true(isnan(all[5]));
        assert_int_equal(nt_tick_flags(engine), NT_INPUT_REPLACED);
    }
    /* A NaN is how a target says that it has no label. */
    assert_int_equal(stats_of(engine).replaced_inputs, 3 * 5 - 1);
    nt_close(engine);
}

TEST(a_reading_saturates_at_each_end_that_the_model_gives) {
    nt_engine *engine = open_text(
        HEAD
        "batch: 2\ninputs: {level: {size: 2, min: [-1, -2]}, event: {size: 1, kind: event, max: "
        "3}, label: {size: 1, kind: target, max: 3}}\nnodes: {all: {op: concat, from: [level, "
        "event, label]}}\ntaps: all",
        way_at(0));
    put(engine, "level", (float[]){7, 7, 7, 7});
    put(engine, "level", (float[]){-1.5F, -1e30F, 1e30F, 0});
    put(engine, "event", (float[]){-1e30F, 4});
    put(engine, "label", (float[]){3, 4});
    step(engine, 1);
    const float *all = nt_view(engine, nt_tap(engine, "all"));
    assert_memory_equal(all, ((float[]){-1, -2, 0, 3, 7, 0, 3}), 7 * sizeof(float));
    assert_true(isnan(all[7]) && nt_tick_flags(engine) == NT_INPUT_REPLACED);
    assert_true(stats_of(engine).saturated_inputs == 3 && stats_of(engine).replaced_inputs == 6);
    nt_close(engine);
}

#define ECHO(keys)                                                                                 \
    HEAD "inputs: {x: {size: 2, " keys "}}\nnodes: {y: {op: scale, from: x}}\noutputs: {y: x}"

TEST(a_level_is_within_its_range_from_the_start_and_after_a_load) {
    nt_engine *wide = open_text(ECHO("min: 10"), way_at(0));
    nt_engine *narrow = open_text(ECHO("min: 10, max: 20"), way_at(0));
    put(wide, "x", (float[]){NAN, 15});
    step(wide, 1);
    assert_memory_equal(output(wide, "y"), ((float[]){10, 15}), 2 * sizeof(float));
    put(wide, "x", (float[]){30, 16});
    check(wide, nt_save(wide, "c"));
    check(narrow, nt_load(narrow, "c"));
    step(narrow, 1);
    assert_memory_equal(output(narrow, "y"), ((float[]){20, 16}), 2 * sizeof(float));
    nt_close(wide);
    nt_close(narrow);
}

TEST(a_cell_holds_through_a_tick_with_no_sample) {
    nt_engine *engine = open_text(
        HEAD
        "inputs: {x: 1, dt: 1}\nnodes: {y: {op: cfc, from: x, units: 1, dt: dt}}\noutputs: {y: y}",
        way_at(0));
    put_one(engine, "x", 1);
    put_one(engine, "dt", 0.01F);
    step(engine, 1);
    const float before = *output(engine, "y");
    put_one(engine, "x", NAN);
    put_one(engine, "dt", 0);
    step(engine, 1);
    assert_true(before != 0 && *output(engine, "y") == before);
    nt_close(engine);
}

/* The second stream is all NaN, and the first has a bad value at every eleventh tick. Had either
 * taught anything, with its stale input, the fit would not be exact. */
static void teach_with_gaps(nt_engine *engine, uint64_t late) {
    for (uint64_t tick = 0; tick < 1500; ++tick) {
        const float x =
            tick % 11 == 10 ? bad_values[tick % NT_COUNT(bad_values)] : noise_at(tick, 0, 0);
        put(engine, "x", (float[]){x, NAN});
        put(engine, "label", (float[]){2 * noise_at(tick - late, 0, 0), 7});
        step(engine, 1);
    }
}

TEST(nothing_is_learned_from_a_replaced_input_and_the_rest_still_teaches) {
    static const char *const ways_to_learn[] = {"", ", every: 2ms",
                                                ", window: 32ms, every: 4ms, replay: {length: 1s}"};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(ways_to_learn); ++i) {
            nt_engine *engine = open_text(
                text_of(HEAD "batch: 2\ninputs: {x: 1, label: {size: 1, kind: target}}\nnodes:\n  "
                             "y: {op: dense, from: x, units: 1}\n  fit: {op: rls, from: x, target: "
                             "label, horizon: %zums, prior: 1e6}\nlearn: {output: y, target: "
                             "label, horizon: %zums, optimizer: sgd, learning_rate: 0.5%s}",
                        i, i, ways_to_learn[i]),
                way);
            teach_with_gaps(engine, i);
            assert_below(fabsf(*(const float *)tensor(engine, "y.weight") - 2), 1e-4);
            assert_below(fabs(*(const double *)tensor(engine, "fit.weight") - 2), 1e-4);
            nt_close(engine);
        }
    }
}

TEST(a_bad_write_leaves_a_good_one_of_the_same_tick) {
    static const char *const models[] = {ECHO("kind: event"), ECHO("kind: target")};
    for (size_t i = 0; i < NT_COUNT(models); ++i) {
        nt_engine *engine = open_text(models[i], way_at(0));
        put(engine, "x", (float[]){1, 2});
        put(engine, "x", (float[]){INFINITY, 3});
        step(engine, 1);
        assert_memory_equal(output(engine, "y"), ((float[]){1, 3}), 8);
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(each_kind_gets_its_own_replacement),
          cmocka_unit_test(a_reading_saturates_at_each_end_that_the_model_gives),
          cmocka_unit_test(a_level_is_within_its_range_from_the_start_and_after_a_load),
          cmocka_unit_test(a_cell_holds_through_a_tick_with_no_sample),
          cmocka_unit_test(nothing_is_learned_from_a_replaced_input_and_the_rest_still_teaches),
          cmocka_unit_test(a_bad_write_leaves_a_good_one_of_the_same_tick))
