/* The hard cases of combine, constant, gather, reduce and scale. ops_test.c has their ordinary
 * outputs and gradients. */
#include "kernels/elementwise/functions.h"
#include "kernels/support/random.h"
#include "tests/support/editing.h"
#include "tests/support/functions.h"

#define MODEL(inputs, nodes) HEAD "inputs: {" inputs "}\noutputs: {y: y}\nnodes: {" nodes "}\n"

static void assert_values(const float *ours, const float *expected, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        if (ours[i] != expected[i])
            fail_msg("value %zu is %.9g, and should be %.9g", i, ours[i], expected[i]);
    }
}

#define ASSERT_VALUES(ours, ...)                                                                   \
    assert_values(ours, (const float[]){__VA_ARGS__}, NT_COUNT(((const float[]){__VA_ARGS__})))

TEST(bad_keys_are_refused_with_their_place) {
    static const char *const cases[][2] = {
        {"combine, function: add, from: x", "5:41: 'from' must list the two operands of 'add'"},
        {"combine, function: add, from: [x, x, x]", "and this lists 3"},
        {"combine, function: add, from: [x, z]", "5:45: 'z' has size 4, and 'x' has size 6"},
        {"combine, function: relu, from: [x, x]", "unknown function 'relu'"},
        {"activation, function: mul, from: x", "unknown function 'mul'"},
        {"dense, from: x, units: 1, activation: sqrt", "unknown activation 'sqrt'"},
        {"constant, size: 3, values: [1, 2]", "one for each of the 3 channels"},
        {"constant, size: 2e7", "'size' must be at most 16777216"},
        {"constant, size: 3, values: [1, 2]", "5:38: this has 2 numbers"},
        {"constant, size: 2, values: [1, 1e39]", "5:42: 'values' must be a finite number"},
        {"gather, from: [x, z], channels: [9, 10]",
         "5:47: there is no channel 10, since those of 'from' are 0 to 9"},
        {"gather, from: x, channels: -1", "no channel of 'from' is called '-1'"},
        {"gather, from: x, channels: []", "this lists 0 channels"},
        {"gather, from: [], channels: 0", "'from' must list at least one source"},
        {"gather, from: [vast, vast], channels: 0", "these come to 18000000 channels"},
        {"reduce, from: x, function: sum, positions: 4",
         "5:54: 'x' has 6 channels, which do not divide into 4 positions"},
        {"reduce, from: x, function: sum, positions: 0", "'positions' must be at least 1"},
        {"reduce, from: x, function: median", "unknown function 'median'"},
        {"scale, from: z, spread: [1, 0, 1, 1]", "5:39: 'spread' divides"},
        {"scale, from: z, spread: 1e-50", "'spread' divides"},
        {"scale, from: z, centre: [1, 2]", "this has 2 numbers"},
        {"scale, from: z, centre: 1, undo: x", "'undo' cannot go with 'centre' or 'spread'"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(text_of(HEAD "inputs: {x: 6, z: 4, vast: 9000000}\nnodes:\n  y: {op: %s}\n",
                               cases[i][0]),
                       NULL, NT_ERROR_MODEL, cases[i][1]);
}

/* The output guard replaces what is not finite, and a tap does not. */
static const float *tapped(nt_engine *engine) {
    return nt_view(engine, nt_tap(engine, "y.y"));
}

static void check_function(const nt_options *way, const char *name, bool binary) {
    static const float x[] = {-40, -2.5F, -1, -0.3F, 0, 0.5F, 1, 1.5F, 30, 200};
    static const float z[] = {2, 3, 0.5F, -0.3F, 0, -2, 1, 0, 7, -0.25F};
    nt_engine *engine = open_text(
        text_of(HEAD "inputs: {x: 10, z: 10}\ntaps: y.y\nnodes: {y: {op: %s, function: %s}}",
                binary ? "combine, from: [x, z]" : "activation, from: x", name),
        way);
    put(engine, "x", x);
    put(engine, "z", z);
    step(engine, 1);
    const float *y = tapped(engine);
    for (size_t i = 0; i < NT_COUNT(x); ++i) {
        const float truth =
            (float)(binary ? op_binary_function(name, x[i], z[i]) : op_function(name, x[i]));
        const bool same = y[i] == truth || (isnan(y[i]) && isnan(truth));
        if (!same && !(isfinite(truth) && fabsf(y[i] - truth) <= 1e-6F * fabsf(truth) + 1e-12F))
            fail_msg("%s at %g on %s is %.9g, and should be %.9g", name, x[i], way_name(way), y[i],
                     truth);
    }
    nt_close(engine);
}

TEST(each_function_is_reached_by_its_name) {
    FOR_EACH_WAY() {
        for (const char *const *name = nt_function_names; *name; ++name)
            check_function(way, *name, false);
        for (const char *const *name = nt_binary_names; *name; ++name)
            check_function(way, *name, true);
    }
}

#define SHIFT                                                                                      \
    MODEL("x: 2, label: {size: 2, kind: target}", "k: {op: constant, size: 2, values: [1, 2]}, "   \
                                                  "y: {op: combine, from: [x, k], function: add}") \
    "batch: 2\nfade: 0s\n"

/* With x at 0, each stream shows the constant as it stood before the tick. */
static void assert_shows_its_value(nt_engine *engine) {
    const float *value = tensor(engine, "k.value");
    step(engine, 1);
    ASSERT_VALUES(output(engine, "y"), value[0], value[1], value[0], value[1]);
}

TEST(a_constant_takes_no_step_yet_follows_writes_loads_edits_and_resets) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(SHIFT, way);
        assert_int_equal(nt_describe(engine)->act_launches, 1);
        assert_int_equal(nt_describe(engine)->settle_launches, 0);
        assert_shows_its_value(engine);
        set_tensor(engine, "k.value", (float[]){3, 4});
        assert_shows_its_value(engine);
        check(engine, nt_save(engine, "shift"));
        check(engine, nt_reset(engine, NT_RESET_ALL));
        step(engine, 1);
        ASSERT_VALUES(output(engine, "y"), 1, 2, 1, 2);
        check(engine, nt_load(engine, "shift"));
        step(engine, 1);
        ASSERT_VALUES(output(engine, "y"), 3, 4, 3, 4);
        reload(engine, edited(edited(SHIFT, "add", "sub"), "[1, 2]", "[5, 6]"));
        step(engine, 1);
        ASSERT_VALUES(output(engine, "y"), -3, -4, -3, -4);
        nt_close(engine);
    }
}

TEST(a_trained_constant_shows_each_update_at_once) {
    static const char *const schedules[] = {"", ", every: 3ms, delay: 2ms",
                                            ", window: 2ms, horizon: 3ms"};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(schedules); ++i) {
            nt_engine *engine = open_text(
                text_of(
                    SHIFT
                    "learn: {output: y, gradient: label, optimizer: sgd, learning_rate: 0.01%s}",
                    schedules[i]),
                way);
            for (int tick = 0; tick < 30; ++tick) {
                put(engine, "label", (float[]){1, -1, 1, -1});
                assert_shows_its_value(engine);
            }
            assert_true(output(engine, "y")[0] < 0.99F && output(engine, "y")[1] > 2.01F);
            nt_close(engine);
        }
    }
}

/* The learner bounds the port in place, which must not reach the parameter or the next tick. */
TEST(a_constant_can_be_the_output_that_is_trained) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            MODEL("label: {size: 1, kind: target}",
                  "y: {op: constant, size: 1, values: 3}") "learn: {output: y, target: label, "
                                                           "optimizer: sgd, learning_rate: 0.02}",
            way);
        for (uint64_t tick = 0; tick < 600; ++tick) {
            put_one(engine, "label", 1 + 0.1F * noise_at(tick, 0, 0));
            step(engine, 1);
        }
        assert_below(fabsf(*output(engine, "y") - 1), 0.05);
        assert_below(fabsf(*(const float *)tensor(engine, "y.value") - 1), 0.05);
        nt_close(engine);
    }
}

TEST(a_model_may_be_one_constant) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(MODEL("", "y: {op: constant, size: 2, values: [7, 8]}"), way);
        for (int tick = 0; tick < 4; ++tick) {
            step(engine, 1);
            ASSERT_VALUES(output(engine, "y"), 7, 8);
        }
        nt_close(engine);
    }
}

/* Runs of several lengths and strides, which wrap round from source to source. */
static const char *list_channels(size_t *channels, size_t count, size_t available) {
    static const ptrdiff_t strides[] = {1, 0, -1, 3, 1, -7};
    char *text = scratch(count, 9);
    char *end = text;
    uint64_t seed = count;
    for (size_t i = 0; i < count;) {
        size_t channel = nt_random_next(&seed) % available;
        const size_t stride =
            available + (size_t)strides[nt_random_next(&seed) % NT_COUNT(strides)];
        for (size_t left = 1 + nt_random_next(&seed) % 40; left && i < count; --left, ++i) {
            end += sprintf(end, "%s%zu", i ? "," : "", channel);
            channels[i] = channel;
            channel = (channel + stride) % available;
        }
    }
    return text;
}

/* The sources are an input, and one constant twice. Gradients are whole, so their sums are exact.
 */
static void check_gather(const nt_options *way, size_t count) {
    enum {
        WIDTH = 50,
        STREAMS = 2
    };
    size_t *channels = scratch(count, sizeof *channels);
    nt_engine *engine = open_text(
        text_of(MODEL("x: %d, dy: %zu",
                      "k: {op: constant, size: %d}, y: {op: gather, from: [k, x, k], channels: "
                      "[%s]}") "batch: %d\nlearn: {output: y, gradient: dy, reduction: sum, "
                               "optimizer: sgd, learning_rate: 0}",
                WIDTH, count, WIDTH, list_channels(channels, count, (size_t)3 * WIDTH), STREAMS),
        way);
    assert_true(nt_describe(engine)->act_launches <= (testing_cuda() ? 3 : 2));
    float k[WIDTH];
    for (size_t i = 0; i < WIDTH; ++i)
        k[i] = (float)i;
    set_tensor(engine, "k.value", k);
    float *dy = scratch(STREAMS * count, sizeof *dy);
    float *y = scratch(STREAMS * count, sizeof *y);
    for (uint64_t tick = 0; tick < 2; ++tick) {
        const float *x = put_noise(engine, "x", tick, 1);
        float gradient[WIDTH] = {0};
        for (size_t i = 0; i < STREAMS * count; ++i) {
            const size_t channel = channels[i % count] % WIDTH;
            const bool of_input = channels[i % count] / WIDTH == 1;
            y[i] = of_input ? x[i / count * WIDTH + channel] : k[channel];
            dy[i] = (float)(nt_mix(i + tick) % 9) - 4;
            gradient[channel] += of_input ? 0 : dy[i];
        }
        put(engine, "dy", dy);
        step(engine, 1);
        assert_values(output(engine, "y"), y, STREAMS * count);
        assert_values(tensor(engine, "k.value.gradient"), gradient, WIDTH);
    }
    nt_close(engine);
}

TEST(a_gather_copies_any_pattern_and_sums_its_gradients) {
    FOR_EACH_WAY() {
        check_gather(way, 1);
        check_gather(way, 1500);
    }
}

TEST(gathers_can_have_a_million_channels) {
    check_gather(way_at(0), 1000000);
}

TEST(a_gather_is_one_step_for_any_number_of_sources) {
    const size_t sources = 200000;
    char *from = scratch(sources, 2);
    for (size_t i = 0; i + 1 < 2 * sources; ++i)
        from[i] = "x,z,"[i % 4];
    nt_engine *engine = open_text(
        text_of(MODEL("x: 1, z: 1", "y: {op: gather, from: [%s], channels: [199999, 0, 70000]}"),
                from),
        way_at(0));
    assert_int_equal(nt_describe(engine)->act_launches, 1);
    put_one(engine, "x", 1);
    put_one(engine, "z", 2);
    step(engine, 1);
    ASSERT_VALUES(output(engine, "y"), 2, 1, 1);
    nt_close(engine);
}

static bool warns_of_leak(const char *channels) {
    nt_engine *engine = open_text(
        text_of(MODEL("x: 3",
                      "k: {op: constant, size: 2}, s: {op: scale, from: x, centre: 1, spread: 2}, "
                      "g: {op: gather, from: [k, s], channels: %s}, label: {op: gather, from: x, "
                      "channels: 1}, "
                      "y: {op: rls, from: g, target: label}"),
                channels),
        way_at(0));
    const char *warnings = nt_describe(engine)->warnings;
    const bool warns = warnings && strstr(warnings, "has its own label");
    nt_close(engine);
    return warns;
}

TEST(a_label_among_the_features_is_found_through_a_gather) {
    assert_true(warns_of_leak("[3, 0]"));
    assert_false(warns_of_leak("[4, 1, 2, 0]"));
}

TEST(weights_after_a_gather_belong_to_its_order) {
    const char *model = MODEL(
        "x: 2", "g: {op: gather, from: x, channels: [0, 1]}, y: {op: dense, from: g, units: 1}");
    nt_engine *engine = open_text(model, way_at(0));
    check(engine, nt_save(engine, "order"));
    nt_close(engine);
    engine = open_text(edited(model, "[0, 1]", "[1, 0]"), way_at(0));
    assert_int_not_equal(nt_load(engine, "order"), NT_OK);
    nt_close(engine);
}

/* A checkpoint notes the order of a learned port's columns, and a gather changes that order. */
TEST(an_output_may_show_saved_weights_in_another_order_through_a_gather) {
    const char *model = HEAD
        "inputs: {x: 2}\noutputs: {y: {from: y, columns: [p, q]}}\n"
        "nodes: {y: {op: dense, from: x, units: 2}, g: {op: gather, from: y, channels: [1, 0]}}\n";
    nt_engine *engine = open_text(model, way_at(0));
    check(engine, nt_save(engine, "columns"));
    nt_close(engine);
    model = text_of("%sweights: columns", model);
    assert_refused(edited(model, "[p, q]", "[q, p]"), way_at(0), NT_ERROR_DATA, "in another place");
    nt_close(open_text(edited(model, "y, columns: [p, q]", "g, columns: [q, p]"), way_at(0)));
}

/* The last channels of a row are given, and the others are `rest`. Returns the result, and leaves
 * the gradient of the given ones in their place. */
static float reduce_row(const nt_options *way, const char *function, size_t width, float rest,
                        float given[3]) {
    nt_engine *engine =
        open_text(text_of(HEAD "inputs: {dy: 1}\ntaps: y.y\nnodes: {k: {op: constant, size: %zu}, "
                               "y: {op: reduce, from: k, function: %s}}\n"
                               "learn: {output: y, gradient: dy, optimizer: sgd, learning_rate: 0}",
                          width, function),
                  way);
    float *row = scratch(width, sizeof *row);
    for (size_t i = 0; i < width; ++i)
        row[i] = i + 3 < width ? rest : given[i + 3 - width];
    set_tensor(engine, "k.value", row);
    put_one(engine, "dy", 1);
    step(engine, 1);
    const float result = *tapped(engine);
    memcpy(given, (const float *)tensor(engine, "k.value.gradient") + width - 3, 3 * sizeof *given);
    nt_close(engine);
    return result;
}

TEST(reductions_of_ties_zeros_and_wild_values) {
    static const struct {
        const char *function;
        float rest, given[3], result, gradient[3];
    } cases[] = {
        {"max", -9, {-5, -2, -2}, -2, {0, 1, 0}},
        {"min", 9, {2, 5, 2}, 2, {1, 0, 0}},
        {"max", -INFINITY, {-INFINITY, -INFINITY, -3}, -3, {0, 0, 1}},
        {"product", 1, {2, 0, 3}, 0, {0, 6, 0}},
        {"product", 1, {0, 0, 3}, 0, {0, 0, 0}},
        {"product", 1, {0x1p-100F, 0x1p-100F, 0x1p100F}, 0x1p-100F, {1, 1, 0}},
    };
    FOR_EACH_WAY() {
        for (size_t width = 3; width < 100; width += 34) {
            for (size_t i = 0; i < NT_COUNT(cases); ++i) {
                float values[3];
                memcpy(values, cases[i].given, sizeof values);
                assert_true(reduce_row(way, cases[i].function, width, cases[i].rest, values) ==
                            cases[i].result);
                assert_values(values, cases[i].gradient, 3);
            }
            assert_true(isnan(reduce_row(way, "max", width, 1, (float[]){NAN, 2, 3})));
            assert_true(isnan(reduce_row(way, "min", width, 1, (float[]){2, NAN, 0})));
        }
    }
}

TEST(a_scale_takes_its_centre_off_before_anything_is_rounded) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            MODEL("x: 2",
                  "y: {op: scale, from: x, centre: [4000000, -1], spread: [3, -2], offset: 1}"),
            way);
        put(engine, "x", (float[]){4000000.75F, 4});
        step(engine, 1);
        ASSERT_VALUES(output(engine, "y"), 1.25F, -1.5F);
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(bad_keys_are_refused_with_their_place),
          cmocka_unit_test(each_function_is_reached_by_its_name),
          cmocka_unit_test(a_constant_takes_no_step_yet_follows_writes_loads_edits_and_resets),
          cmocka_unit_test(a_trained_constant_shows_each_update_at_once),
          cmocka_unit_test(a_constant_can_be_the_output_that_is_trained),
          cmocka_unit_test(a_model_may_be_one_constant),
          cmocka_unit_test(a_gather_copies_any_pattern_and_sums_its_gradients),
          cmocka_unit_test(gathers_can_have_a_million_channels),
          cmocka_unit_test(a_gather_is_one_step_for_any_number_of_sources),
          cmocka_unit_test(a_label_among_the_features_is_found_through_a_gather),
          cmocka_unit_test(weights_after_a_gather_belong_to_its_order),
          cmocka_unit_test(an_output_may_show_saved_weights_in_another_order_through_a_gather),
          cmocka_unit_test(reductions_of_ties_zeros_and_wild_values),
          cmocka_unit_test(a_scale_takes_its_centre_off_before_anything_is_rounded))
