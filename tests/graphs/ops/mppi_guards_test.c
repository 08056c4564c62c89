/* The planner behind its outputs' guards: what it keeps to, and which ticks are not learned from.
 */
#include "tests/graphs/ops/mppi_models.h"
#include "tests/support/editing.h"

/* The plant of `learner`, which is sent `y` / `scale`. */
typedef struct plant {
    float x;
    float scale;
} plant;

/* It is pushed to and fro, so that the planner never rests. */
static void disturb(nt_engine *engine, plant *p, int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
        if (nt_tick(engine) % 40 == 39) {
            p->x += nt_tick(engine) % 80 == 39 ? 1.0F : -1.0F;
            check(engine, nt_reset_stream(engine, 0));
        }
        put_one(engine, "x", p->x);
        step(engine, 1);
        p->x -= 0.1F * *output(engine, "y") / p->scale;
    }
}

static double gain_error(nt_engine *engine) {
    return fabs(*(double *)tensor(engine, "model.weight") / -0.1 - 1);
}

static const char *guarded(const char *node, const char *keys) {
    return edited(edited(learner, "{y: plan}", text_of("{y: {%s}, wanted: plan}", keys)),
                  " before:", text_of(" %s before:", node));
}

TEST(it_keeps_to_the_limits_and_the_rate_of_an_output_that_copies_its_action) {
    static const char *const cases[][2] = {
        {"", "from: plan, max_rate: 100, fallback: 0"},
        {"", "from: plan, max_rate: 100"},
        {"", "from: plan, min: -0.3, max: 0.2"},
        {"a: {op: slice, from: plan, size: 1}, b: {op: gather, from: [x, a], channels: [1]},",
         "from: b, min: -0.5, max: 0.5, max_rate: 150, fallback: 0.1"}};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(cases); ++i) {
            nt_engine *engine = open_text(guarded(cases[i][0], cases[i][1]), way);
            plant p = {0, 1};
            disturb(engine, &p, 200);
            assert_below(gain_error(engine), 0.01);
            for (int tick = 0; tick < 150; ++tick) {
                put_one(engine, "x", p.x);
                step(engine, 1);
                assert_true(*output(engine, "y") == *output(engine, "wanted"));
                p.x -= 0.1F * *output(engine, "y");
            }
            assert_below(fabsf(p.x - 1), 0.02);
            assert_true(!stats_of(engine).limited_outputs && !stats_of(engine).unlearned_ticks);
            nt_close(engine);
        }
    }
}

TEST(nothing_is_learned_from_an_action_that_a_guard_has_changed) {
    static const char twice[] = "twice: {op: formula, of: 2 * plan},";
    static const char *const cases[][2] = {
        {twice, "from: twice, max_rate: 600, fallback: 0"},
        {twice, "from: twice, min: -0.8, max: 0.8"},
        {"twice: {op: formula, of: 2 * plan + 0 * sqrt(0.5 - plan)},", "from: twice, fallback: 0"},
        {twice, "from: twice, spread: plan, max_spread: 1.5, fallback: 0"}};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(cases); ++i) {
            const char *model = guarded(cases[i][0], cases[i][1]);
            nt_engine *engine = open_text(edited(model, "inputs:", "fade: 0ms\ninputs:"), way);
            disturb(engine, &(plant){0, 2}, 400);
            assert_below(gain_error(engine), 0.01);
            assert_in_range(stats_of(engine).unlearned_after_guards, 20, 390);
            nt_close(engine);
        }
    }
}

TEST(a_guard_that_no_action_passes_withholds_nothing) {
    nt_engine *engine =
        open_text(edited(learner, "{y: plan}",
                         "{y: plan, a: {from: plan.cost, max: -1}, b: {from: change, max: -1}}"),
                  way_at(0));
    disturb(engine, &(plant){0, 1}, 50);
    assert_true(stats_of(engine).limited_outputs >= 50 && !stats_of(engine).unlearned_ticks);
    nt_close(engine);
}

/* `learner`, with more nodes and these outputs. */
static const char *watched(const char *nodes, const char *outputs) {
    return edited(edited(learner, "{y: plan}", text_of("{%s}", outputs)),
                  " before:", text_of(" %s before:", nodes));
}

#define WATCH "watch: {op: forecast, from: plan, target: change, horizon: 1ms},"
#define TWICE "twice: {op: formula, of: 2 * plan},"

TEST(an_output_that_only_watches_withholds_nothing) {
    static const struct {
        const char *nodes, *outputs;
        float scale;
    } cases[] = {{WATCH, "y: plan, z: {from: watch, max_spread: 1e-9, fallback: 1}", 1},
                 {WATCH TWICE, "y: twice, z: {from: watch, max_spread: 1e-9, fallback: 1}", 2},
                 {"", "y: plan, z: {from: next, max: -9}", 1},
                 {"both: {op: gather, from: [plan, x], channels: [0, 1]},",
                  "y: {from: both, max: [9, -9]}", 1}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_engine *engine = open_text(watched(cases[i].nodes, cases[i].outputs), way_at(0));
        disturb(engine, &(plant){0, cases[i].scale}, 200);
        assert_true(stats_of(engine).limited_outputs + stats_of(engine).unsure_outputs >= 200);
        assert_int_equal(stats_of(engine).unlearned_ticks, 0);
        assert_below(gain_error(engine), 0.01);
        nt_close(engine);
    }
}

TEST(a_prediction_by_trained_layers_withholds_nothing) {
    const char *model =
        watched("layer: {op: dense, from: plan, units: 1},", "y: plan, z: {from: layer, max: -9}");
    nt_engine *engine = open_text(
        text_of("%slearn: {output: layer, target: change, horizon: 1ms}\n", model), way_at(0));
    disturb(engine, &(plant){0, 1}, 50);
    assert_true(stats_of(engine).limited_outputs >= 50 && !stats_of(engine).unlearned_ticks);
    nt_close(engine);
}

TEST(a_residual_with_slow_labels_withholds_nothing) {
    static const char *const cases[][2] = {
        {"miss: {op: formula, of: label - model},", "y: plan, miss: miss"},
        {"miss: {op: formula, of: label + 0.1 * plan},", "y: plan, miss: miss"},
        {"miss: {op: formula, of: label - model}, all: {op: concat, from: [plan, miss]},",
         "y: all"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        const char *model = edited(watched(cases[i][0], cases[i][1]), "inputs: {x: 1}",
                                   "inputs: {x: 1, label: {size: 1, kind: target}}");
        nt_engine *engine = open_text(edited(model, "target: change", "target: label"), way_at(0));
        float x = 0;
        for (int tick = 0; tick < 200; ++tick) {
            put_one(engine, "x", x);
            step(engine, 1);
            const float change = -0.1F * *output(engine, "y");
            x += change;
            if (tick % 2)
                put_one(engine, "label", change);
        }
        assert_true(stats_of(engine).replaced_outputs >= 100);
        assert_int_equal(stats_of(engine).unlearned_ticks, 0);
        assert_below(gain_error(engine), 0.01);
        nt_close(engine);
    }
}

TEST(an_output_counts_if_it_may_be_the_way_to_the_plant) {
    static const char *const cases[][2] = {
        {"", "y: {from: next, max: -9}"},
        {"even: {op: standardize, from: plan},", "y: {from: even, max: -99}, wanted: plan"},
        {"all: {op: concat, from: [plan, label]},", "y: {from: all, max: [-9, 9]}"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_engine *engine = open_text(edited(watched(cases[i][0], cases[i][1]), "inputs: {x: 1}",
                                             "inputs: {x: 1, label: {size: 1, kind: target}}"),
                                      way_at(0));
        put_one(engine, "x", 0);
        step(engine, 10);
        assert_int_equal(stats_of(engine).unlearned_after_guards, 9);
        nt_close(engine);
    }
}

#define UNSURE "max_spread: 0.05, fallback: 0}"

TEST(a_spread_that_could_never_fall_is_refused) {
    static const char *const cases[][2] = {
        {WATCH, "y: {from: plan, spread: watch.spread, " UNSURE},
        {WATCH TWICE, "y: {from: twice, spread: watch.spread, " UNSURE},
        {WATCH "s: {op: slice, from: watch.spread, size: 1},",
         "y: {from: plan, spread: s, " UNSURE},
        {"", "y: {from: plan, spread: plan.cost, " UNSURE},
        {WATCH, "y: {from: watch, " UNSURE}};
    static const char why[] = "would hold output 'y' at its fallback for good";
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(watched(cases[i][0], cases[i][1]), way_at(0), NT_ERROR_MODEL, why);
    nt_engine *engine = open_text(watched(WATCH, "y: {from: plan, fallback: 0}"), way_at(0));
    assert_command_fails(engine, NT_SET, "outputs.y={from: plan, spread: watch.spread, " UNSURE,
                         why);
    reload(engine, edited(watched(cases[0][0], cases[0][1]), "0.05", ".inf"));
    assert_command_fails(engine, NT_SET, "outputs.y.max_spread=0.05", why);
    nt_close(engine);
}

/* The fallback wanders, so that there is something to learn while the spread holds the output. */
TEST(a_model_that_learns_from_what_was_sent_can_have_a_spread) {
    nt_engine *engine = open_text(
        HEAD "fade: 0ms\ninputs: {x: 1, safe: 1}\n"
             "nodes: {plan: {op: mppi, from: x, next: next, cost: cost, min: -1, max: 1, horizon: "
             "12ms},\n"
             " before: {op: previous, from: x}, change: {op: formula, of: x - before},\n"
             " sent: {op: previous, output: y, size: 1},\n"
             " model: {op: rls, from: plan, target: change},\n"
             " watch: {op: forecast, from: plan, target: change},\n"
             " next: {op: formula, of: x + model}, cost: {op: formula, of: (next - 1)^2}}\n"
             "learn: {inputs: {plan: sent}}\n"
             "outputs: {y: {from: plan, spread: watch.spread, max_spread: 0.05, fallback: safe}}\n",
        way_at(0));
    float x = 0;
    for (int tick = 0; tick < 600; ++tick) {
        put_one(engine, "x", x);
        put_one(engine, "safe", sinf((float)tick));
        step(engine, 1);
        x -= 0.1F * *output(engine, "y");
    }
    assert_in_range(stats_of(engine).unsure_outputs, 1, 400);
    assert_int_equal(stats_of(engine).unlearned_ticks, 0);
    assert_below(gain_error(engine), 0.05); /* the prior still shows, after so few large moves */
    assert_below(fabsf(x - 1), 0.02);
    nt_close(engine);
}

TEST(it_follows_edits_of_the_guard_and_learns_nothing_from_a_fade) {
    FOR_EACH_WAY() {
        const char *model = edited(guarded("", "from: plan"), "inputs:", "fade: 30ms\ninputs:");
        nt_engine *engine = open_text(model, way);
        plant p = {0, 1};
        disturb(engine, &p, 42);
        assert_contains(command(engine, NT_SET, "outputs.y.max_rate=200"), "rebuilt");
        disturb(engine, &p, 45);
        assert_true(*output(engine, "y") < -0.5F);
        assert_contains(command(engine, NT_SET, "outputs.y.max_rate=100"), "live");
        assert_contains(command(engine, NT_SET, "outputs.y.min=-0.2"), "live");
        disturb(engine, &p, 33);
        assert_true(!stats_of(engine).limited_outputs && !stats_of(engine).unlearned_ticks);
        assert_contains(reload(engine, edited(model, "(next - 1)^2", "(next + 9)^2")), "fade");
        disturb(engine, &p, 40);
        assert_in_range(stats_of(engine).unlearned_after_guards, 25, 30);
        assert_below(gain_error(engine), 0.01);
        nt_close(engine);
    }
}

TEST(an_action_that_an_edit_limits_before_it_is_read_is_not_learned_from) {
    nt_engine *engine = open_text(guarded("", "from: plan"), way_at(0));
    step(engine, 1);
    command(engine, NT_SET, "outputs.y.min=2");
    assert_true(*output(engine, "y") == 2);
    step(engine, 5);
    assert_true(*output(engine, "wanted") == 2);
    assert_int_equal(stats_of(engine).unlearned_after_guards, 1);
    nt_close(engine);
}

TEST(a_checkpoint_has_the_rate_and_the_ticks_to_withhold) {
    const char *model = edited(
        guarded("far: {op: formula, of: plan + 9},", "from: plan, max_rate: 50, fallback: 0"),
        "wanted: plan", "far: {from: far, max: 0}");
    nt_engine *first = open_text(model, way_at(0));
    nt_engine *second = open_text(model, way_at(0));
    run_on_noise(first, 7);
    check(first, nt_save(first, "guarded.safetensors"));
    check(second, nt_load(second, "guarded.safetensors"));
    assert_int_equal(run_on_noise(first, 5), run_on_noise(second, 5));
    assert_same_tensors(first, second);
    assert_int_equal(stats_of(second).unlearned_after_guards, 5);
    nt_close(first);
    nt_close(second);
}

/* Its plan is at first the nearest to 0 that the limits allow, which the rate is slow to reach. */
TEST(its_rollouts_keep_to_the_rate) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            edited(TOY("next^2", ""), "0.75}", "0.75, min: 0.25, max_rate: 100}, path: plan.path"),
            way);
        step(engine, 1);
        double path[48];
        for (size_t k = 0; k < NT_COUNT(path); ++k)
            path[k] = (k ? path[k - 1] : 0) + 0.1 * fmax(0.65 - 0.1 * (double)k, 0.25);
        assert_below(relative_error(output(engine, "path"), path, NT_COUNT(path)), 1e-6);
        nt_close(engine);
    }
}

TEST(a_slow_planner_that_is_learned_from_moves_by_what_one_tick_allows) {
    const char *fixed = edited(TOY("next", ", every: 4ms"), "0.75}", "0.75, max_rate: 10}");
    const char *learns =
        edited(fixed, " next: {",
               " m: {op: rls, from: plan, target: x, horizon: 4ms, every: 4ms}, next: {");
    for (int learned = 0; learned < 2; ++learned) {
        nt_engine *engine = open_text(learned ? learns : fixed, way_at(0));
        step(engine, 40);
        assert_below(fabs(0.75 - *output(engine, "y") - (learned ? 0.1 : 0.4)), 0.04);
        assert_int_equal(stats_of(engine).unlearned_after_guards, 0);
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(it_keeps_to_the_limits_and_the_rate_of_an_output_that_copies_its_action),
          cmocka_unit_test(nothing_is_learned_from_an_action_that_a_guard_has_changed),
          cmocka_unit_test(a_guard_that_no_action_passes_withholds_nothing),
          cmocka_unit_test(an_output_that_only_watches_withholds_nothing),
          cmocka_unit_test(a_prediction_by_trained_layers_withholds_nothing),
          cmocka_unit_test(a_residual_with_slow_labels_withholds_nothing),
          cmocka_unit_test(an_output_counts_if_it_may_be_the_way_to_the_plant),
          cmocka_unit_test(a_spread_that_could_never_fall_is_refused),
          cmocka_unit_test(a_model_that_learns_from_what_was_sent_can_have_a_spread),
          cmocka_unit_test(it_follows_edits_of_the_guard_and_learns_nothing_from_a_fade),
          cmocka_unit_test(an_action_that_an_edit_limits_before_it_is_read_is_not_learned_from),
          cmocka_unit_test(a_checkpoint_has_the_rate_and_the_ticks_to_withhold),
          cmocka_unit_test(its_rollouts_keep_to_the_rate),
          cmocka_unit_test(a_slow_planner_that_is_learned_from_moves_by_what_one_tick_allows))
