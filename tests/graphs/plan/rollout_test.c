/* A rollout must be what the live nodes do. Here the action is pinned, and `next` is fed back as
 * the state, so a plan's path and cost are known some ticks later. */
#include "tests/support/editing.h"
#include "tests/support/op_table.h"

#define STATES 6
#define STEPS 5
#define LEAD 3 /* ticks before the plan that is checked, so that cells have a state */

/* `nodes` read `pre`, and end in `it`. */
static const char *model_of(const char *nodes, size_t inputs, size_t units, const char *keys) {
    while (strstr(nodes, "UNITS"))
        nodes = edited(nodes, "UNITS", text_of("%zu", units));
    while (strstr(nodes, "TWICE"))
        nodes = edited(nodes, "TWICE", text_of("%zu", 2 * units));
    return text_of(
        HEAD
        "inputs: {x: %d, dt: 1, unlabelled: {size: %zu, kind: target}, pick: 1, goal: %d,\n"
        " left: &list {size: %d, indices: %d}, right: *list}\n"
        "nodes: {plan: {op: mppi, from: x, next: next, cost: [miss, plan], final_cost: last,\n"
        "  min: [0.25, -0.5], max: [0.25, -0.5], horizon: %dms, rollouts: 19, %s},\n"
        " both: {op: concat, from: [x, plan]}, pre: {op: dense, from: both, units: %zu},\n %s,\n"
        " out: {op: dense, from: it, units: %d, activation: tanh},\n"
        " next: {op: formula, of: 0.5 * x + out}, aim: {op: formula, of: 2 * goal},\n"
        " miss: {op: formula, of: (next - aim)^2}, last: {op: formula, of: '3 * abs(next[1])'}}\n"
        "outputs: {next: next, path: plan.path, cost: plan.cost, miss: miss, last: last}\n",
        STATES, units, STATES, OP_PLACES, OP_FEATURES, STEPS, keys, inputs, nodes, STATES);
}

static void advance(nt_engine *engine) {
    step(engine, 1);
    put(engine, "x", output(engine, "next"));
}

/* Returns the greater of the errors of the path and of the cost. */
static double error_of(nt_engine *engine) {
    float path[STEPS * STATES];
    double live[STEPS * STATES];
    float planned = 0;
    double cost = 0;
    put_noise(engine, "x", 0, 1);
    put_noise(engine, "goal", 0, 2);
    put_one(engine, "dt", 0.002F);
    nt_set_learning(engine, false);
    for (int tick = 0; tick < LEAD; ++tick)
        advance(engine);
    for (size_t k = 0; k < STEPS; ++k) {
        advance(engine);
        if (!k) {
            memcpy(path, output(engine, "path"), sizeof path);
            planned = *output(engine, "cost");
        }
        for (size_t i = 0; i < STATES; ++i) {
            live[k * STATES + i] = output(engine, "next")[i];
            cost += output(engine, "miss")[i];
        }
        cost += 0.25 - 0.5;
    }
    cost += *output(engine, "last");
    nt_close(engine);
    return relative_error(path, live, NT_COUNT(live)) + relative_error(&planned, &cost, 1);
}

static void assert_rolls_out(const char *nodes, size_t inputs, size_t units,
                             const nt_options *way) {
    for (int halves = 0; halves <= testing_cuda(); ++halves) {
        const char *keys = halves ? "precision: f16" : "precision: f32";
        const double error = error_of(open_text(model_of(nodes, inputs, units, keys), way));
        if (!(error < (halves ? 5e-3 : 2e-5)))
            fail_msg("%s, %zu to %zu, %s, is off by %g with %s", nodes, inputs, units, keys, error,
                     way_name(way));
    }
}

TEST(each_op_is_rolled_out_rightly_or_refused) {
    size_t rolled = 0;
    for (const op_row *row = op_table; row->name; ++row) {
        write_file("m.yaml", model_of(row->nodes, 12, 12, ""));
        nt_error error;
        nt_engine *engine = nt_open("m.yaml", &scalar_twin, &error);
        if (!engine) {
            assert_contains(error.message, "planner 'plan' cannot roll out node");
            continue;
        }
        ++rolled;
        assert_below(error_of(engine), 2e-5);
        assert_rolls_out(row->nodes, 12, 12, way_at(0));
    }
    assert_true(rolled >= 40);
}

/* On a GPU the last is too large for shared memory. */
TEST(layers_of_any_width_follow_each_other) {
    static const size_t widths[][2] = {{1, 1},  {7, 16},   {17, 33},  {64, 32},
                                       {65, 9}, {30, 130}, {400, 401}};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(widths); ++i)
            assert_rolls_out("a: {op: dense, from: pre, units: UNITS, activation: tanh}, "
                             "it: {op: dense, from: a, units: 20, activation: relu}",
                             widths[i][0], widths[i][1], way);
    }
}

TEST(a_wide_layer_does_without_shared_memory) {
    assert_rolls_out("it: {op: dense, from: pre, units: UNITS}", 3, 700, way_at(0));
}

/* A GPU takes these through its registers, along with the term after them, and its carry. */
TEST(a_network_of_narrow_layers_ends_in_any_term) {
    static const char *const terms[] = {"0.1 * rate + x",   "x + rate",        "rate + x",
                                        "rate * goal * dt", "x * goal + rate", "x - rate[0]",
                                        "rate * rate",      "tanh(rate)",      "rate"};
    static const char *const activations[] = {"tanh", "relu", "silu", "elu"};
    static const size_t extra_inputs[] = {1, 20, 30, 56};
    for (size_t i = 0; i < 4 * NT_COUNT(terms); ++i) {
        const char *f = activations[(i + i / 4) % 4];
        const char *model = model_of(
            text_of("more: {op: constant, size: %zu}, all: {op: concat, from: [both, more]},"
                    "a: {op: dense, from: all, units: 64, activation: %s}, b: {op: dense, from: a, "
                    "units: 50, activation: %s},"
                    "c: {op: dense, from: b, units: 7, activation: %s}, rate: {op: dense, from: "
                    "%c, units: 6}, it: {op: slice, from: x}",
                    extra_inputs[i % 4], f, f, f, "abc"[i % 3]),
            1, 1, "precision: f16");
        const double error = error_of(
            open_text(edited(model, "0.5 * x + out", text_of("'%s'", terms[i / 4])), way_at(0)));
        if (!(error < (testing_cuda() ? 5e-3 : 2e-5)))
            fail_msg("case %zu, with %s, is off by %g", i, terms[i / 4], error);
    }
}

/* Such as a pressure in pascals, which an f16 cannot hold. */
TEST(by_default_a_layer_takes_inputs_of_any_size) {
    const char *model = model_of("vast: {op: scale, from: pre, by: 1e7}, a: {op: dense, from: "
                                 "vast, units: 16}, it: {op: scale, from: a, by: 1e-7}",
                                 16, 16, "");
    assert_below(error_of(open_text(model, way_at(0))), 2e-5);
}

TEST(delays_and_loops_are_carried) {
    FOR_EACH_WAY() {
        assert_rolls_out(
            "a: {op: previous, from: plan}, b: {op: previous, from: a},"
            "sum: {op: previous, from: more, size: 3}, more: {op: formula, of: 0.5 * sum + pre},"
            "old: {op: previous, from: x}, it: {op: concat, from: [b, more, old, a]}",
            3, 3, way);
    }
}

TEST(terms_that_merge_keep_their_meaning) {
    static const char *const formulas[] = {"pre * pre * pre * pre + pre",
                                           "(pre + 1) * (pre - 2)",
                                           "1 - pre * pre[0]",
                                           "-(pre * 2) - pre[1] * pre[2]",
                                           "(pre[0] * pre[1]) * pre + 3",
                                           "pre * (pre * dt + dt)",
                                           "where(pre > 0, pre, sin(pre)) / (2 + dt)",
                                           "(pre - dt)^2 * 3 * pre"};
    for (size_t i = 0; i < NT_COUNT(formulas); ++i)
        assert_rolls_out(text_of("it: {op: formula, of: '%s'}", formulas[i]), 5, 5, way_at(0));
}

TEST(an_onnx_graph_is_rolled_out_with_its_state) {
    static const char *const files[][2] = {{"torch_mlp", ""},
                                           {"torch_residual", ""},
                                           {"jax_brax_norm", ""},
                                           {"torch_gru", "state: {h_in: h_out}"},
                                           {"torch_lstm", "state: {h_in: h_out, c_in: c_out}"}};
    if (!*ONNX_FILES)
        skip();
    for (size_t i = 0; i < NT_COUNT(files); ++i)
        assert_rolls_out(text_of("it: {op: onnx, from: pre, file: '" ONNX_FILES "/%s.onnx', %s}",
                                 files[i][0], files[i][1]),
                         6, 6, way_at(0));
}

TEST(it_plans_with_what_was_learned_a_tick_before) {
#define LEARN "learn: {output: it, target: unlabelled, learning_rate: 0.05"
    static const struct {
        const char *nodes;
        const char *learn;
    } learners[] = {
        {"it: {op: rls, from: pre, target: unlabelled}", ""},
        {"it: {op: rls, from: pre, target: unlabelled, per_channel: true}", ""},
        {"z: {op: standardize, from: pre}, it: {op: rls, from: z, target: unlabelled}", ""},
        {"it: {op: dense, from: pre, units: 4}", LEARN "}"},
        {"it: {op: gru, from: pre, units: 4}", LEARN ", every: 4ms, delay: 3ms}"}};
    for (size_t i = 0; i < NT_COUNT(learners); ++i) {
        const char *model = model_of(learners[i].nodes, 8, 4, "precision: f32");
        nt_engine *engine = open_text(text_of("%s%s", model, learners[i].learn), way_at(0));
        for (uint64_t tick = 0; tick < 200; ++tick) {
            const float *x = put_noise(engine, "x", tick, 3);
            put(engine, "unlabelled", (float[]){x[0], x[1], x[2] - x[3], 0.1F * x[4]});
            step(engine, 1);
            double live[STATES];
            for (size_t k = 0; k < STATES; ++k)
                live[k] = output(engine, "next")[k];
            if (!(relative_error(output(engine, "path"), live, STATES) < 1e-4))
                fail_msg("%s is off at tick %d", learners[i].nodes, (int)tick);
        }
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(each_op_is_rolled_out_rightly_or_refused),
          cmocka_unit_test(layers_of_any_width_follow_each_other),
          cmocka_unit_test(a_wide_layer_does_without_shared_memory),
          cmocka_unit_test(a_network_of_narrow_layers_ends_in_any_term),
          cmocka_unit_test(by_default_a_layer_takes_inputs_of_any_size),
          cmocka_unit_test(delays_and_loops_are_carried),
          cmocka_unit_test(terms_that_merge_keep_their_meaning),
          cmocka_unit_test(an_onnx_graph_is_rolled_out_with_its_state),
          cmocka_unit_test(it_plans_with_what_was_learned_a_tick_before))
