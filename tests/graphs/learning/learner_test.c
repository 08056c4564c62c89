/* What the learner trains on: horizons, replay, other inputs, streams, and frozen nodes. */
#include "tests/support/drive.h"

#define PORTS "inputs: {x: 4, label: {size: 2, kind: target}}\noutputs: {y: head}\n"
#define LINEAR PORTS "nodes: {head: {op: dense, from: x, units: 2, init: zero}}\n"
#define CELL_NODES                                                                                 \
    "nodes:\n  scaled: {op: standardize, from: x, warm_up: 20ms}\n  lags: {op: history, from: "    \
    "scaled, lags: [0ms, 3ms]}\n  core: {op: cfc, from: lags, units: 9}\n  head: {op: dense, "     \
    "from: core, units: 2}\n"
#define GOAL "learn: {output: head, target: label, "

TEST(a_label_belongs_to_the_output_of_its_horizon) {
    static const char *const ways_to_learn[] = {"window: 1ms",
                                                "window: 6ms, burn_in: 2ms, every: 2ms, delay: 2ms",
                                                "window: 3ms, replay: {length: 20ms, windows: 4}",
                                                "replay: {length: 1s, windows: 2}, latest: true"};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(ways_to_learn); ++i) {
            nt_engine *engine =
                open_text(text_of(HEAD "batch: 2\n" LINEAR GOAL
                                       "horizon: 5ms, optimizer: sgd, learning_rate: 0.2, %s}",
                                  ways_to_learn[i]),
                          way);
            teach(engine, 500, 5);
            assert_below(
                difference(tensor(engine, "head.weight"), (float[]){2, 0, 0, 0, 0, 2, 0, 0}, 8),
                1e-4);
            assert_int_equal(loss_of(engine, 0).ticks, 495);
            assert_below(loss_of(engine, 0).latest, 1e-7);
            nt_close(engine);
        }
    }
}

TEST(the_loss_is_that_of_the_output_as_it_was_sent) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD LINEAR GOAL "horizon: 3ms, learning_rate: 0.1}", way);
        double total = 0;
        for (uint64_t tick = 0; tick < 40; ++tick) {
            teach(engine, 1, 3);
            for (size_t k = 0; tick < 37 && k < 2; ++k)
                total += pow(output(engine, "y")[k] - 2 * noise_at(tick, k, 0), 2) / 2;
        }
        check(engine, nt_finish(engine));
        assert_string_equal(loss_of(engine, 0).name, "learn");
        assert_below(fabs(loss_of(engine, 0).mean * 37 / total - 1), 1e-5);
        nt_stats_clear(engine);
        assert_true(isnan(loss_of(engine, 0).mean));
        nt_close(engine);
    }
}

/* With a rate of 1 the bias adds up the gradients, each over the 2 ticks that an update scores. */
TEST(a_given_gradient_is_used_once_though_windows_overlap) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(HEAD LINEAR "learn: {output: head, gradient: label, horizon: 1ms, window: "
                                  "8ms, every: 2ms, optimizer: sgd, learning_rate: 1}",
                      way);
        double total = 0;
        for (uint64_t tick = 0; tick < 20; ++tick) {
            const float gradient = put_noise(engine, "label", tick, 1)[0];
            total += tick ? gradient : 0;
            step(engine, 1);
        }
        assert_below(fabs(*(const float *)tensor(engine, "head.bias") + total / 2), 1e-5);
        nt_close(engine);
    }
}

TEST(no_label_falls_between_two_updates) {
    nt_engine *engine = open_text(HEAD LINEAR GOAL "every: 10ms}", way_at(0));
    for (int round = 0; round < 20; ++round) {
        teach(engine, 1, 0);
        step(engine, 9);
    }
    assert_int_equal(*(const int64_t *)tensor(engine, "learn.steps"), 20);
    nt_close(engine);
}

TEST(replay_keeps_teaching_labels_for_its_length_and_no_longer) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD LINEAR GOAL "replay: {length: 50ms, windows: 64}}", way);
        teach(engine, 30, 0);
        step(engine, 30);
        assert_int_equal(*(const int64_t *)tensor(engine, "learn.steps"), 60);
        step(engine, 19);
        const uint32_t last = parameter_crc(engine);
        step(engine, 100);
        assert_int_equal(parameter_crc(engine), last);
        nt_close(engine);
    }
}

TEST(training_on_other_inputs_equals_acting_on_them) {
    static const char *const ways_to_learn[] = {
        "window: 1ms",
        "horizon: 2ms, window: 5ms, replay: {length: 30ms, windows: 3}, every: 2ms, delay: 1ms"};
    const char *nodes = CELL_NODES "  fit: {op: rls, from: core, target: label, horizon: 2ms}\n";
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(ways_to_learn); ++i) {
            const char *head = text_of(
                HEAD "inputs: {x: 4, measured: 4, label: 2}\noutputs: {y: head}\n%s" GOAL "%s",
                nodes, ways_to_learn[i]);
            nt_engine *plain = open_text(text_of("%s}", head), way);
            nt_engine *engine = open_text(text_of("%s, inputs: {x: measured}}", head), way);
            for (uint64_t tick = 0; tick < 60; ++tick) {
                put(plain, "x", put_noise(engine, "measured", tick, 1));
                put(plain, "label", put_noise(engine, "label", tick, 2));
                put_noise(engine, "x", tick, 3);
                step(plain, 1);
                step(engine, 1);
            }
            assert_int_equal(parameter_crc(engine), parameter_crc(plain));
            assert_int_equal(tensor_crc(engine, "core.shadow_state"),
                             tensor_crc(plain, "core.state"));
            assert_int_not_equal(frame_crc(engine), frame_crc(plain));
            assert_true(loss_of(engine, 0).mean == loss_of(plain, 0).mean);
            nt_close(plain);
            nt_close(engine);
        }
    }
}

#define STREAM_MODEL                                                                               \
    "inputs: {x: 4, dt: 1}\noutputs: {y: core}\nnodes:\n  lags: {op: history, from: x, lags: "     \
    "[0ms, 3ms]}\n  core: {op: cfc, from: lags, units: %zu, dt: dt}\n"

/* Streams and units are equal in number and not, since a mix-up of axes can hide in either. */
static void compare_streams(const nt_options *way, size_t units) {
    enum {
        STREAMS = 4
    };
    nt_engine *all = open_text(text_of(HEAD "batch: %d\n" STREAM_MODEL, STREAMS, units), way);
    nt_engine *each[STREAMS];
    for (size_t s = 0; s < STREAMS; ++s)
        each[s] = open_text(text_of(HEAD STREAM_MODEL, units), way);
    for (uint64_t tick = 0; tick < 20; ++tick) {
        const float dt[STREAMS] = {0.001F, 0.01F, (float)(tick % 2) * 0.004F, 0.1F};
        const float *x = put_noise(all, "x", tick, 0);
        put(all, "dt", dt);
        if (tick == 11) {
            check(all, nt_reset_stream(all, 1));
            check(each[1], nt_reset(each[1], NT_RESET_STATE));
        }
        step(all, 1);
        for (size_t s = 0; s < STREAMS; ++s) {
            put(each[s], "x", x + 4 * s);
            put_one(each[s], "dt", dt[s]);
            step(each[s], 1);
            assert_below(difference(output(all, "y") + s * units, output(each[s], "y"), units),
                         1e-6);
        }
    }
    assert_int_equal(nt_reset_stream(all, STREAMS), NT_ERROR_ARGUMENT);
    for (size_t s = 0; s < STREAMS; ++s)
        nt_close(each[s]);
    nt_close(all);
}

TEST(a_batch_equals_separate_runs_and_a_reset_touches_one_stream) {
    FOR_EACH_WAY() {
        compare_streams(way, 4);
        compare_streams(way, 7);
    }
}

TEST(no_window_or_label_crosses_a_reset) {
    const char *model =
        HEAD PORTS "nodes:\n  lags: {op: history, from: x, lags: [0ms, 3ms]}\n  head: {op: cfc, "
                   "from: lags, units: 2}\n" GOAL "horizon: 2ms, window: 8ms, learning_rate: 0}";
    FOR_EACH_WAY() {
        nt_engine *used = open_text(model, way);
        nt_engine *fresh = open_text(model, way);
        teach(used, 20, 0);
        check(used, nt_reset_stream(used, 0));
        for (uint64_t tick = 0; tick < 14; ++tick) {
            put(used, "x", put_noise(fresh, "x", tick, 1));
            put(used, "label", put_noise(fresh, "label", tick, 2));
            step(used, 1);
            step(fresh, 1);
            if (tick >= 2)
                assert_int_equal(tensor_crc(used, "head.w_in.gradient"),
                                 tensor_crc(fresh, "head.w_in.gradient"));
        }
        assert_int_equal(loss_of(used, 0).ticks, 18 + 12);
        nt_close(used);
        nt_close(fresh);
    }
}

TEST(frozen_nodes_and_parameters_stay_while_gradients_pass_through) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(HEAD PORTS CELL_NODES GOAL "window: 4ms, frozen: [head, core.tau]}", way);
        static const char *const names[] = {"head.weight", "head.bias", "core.tau", "core.w_in",
                                            "core.w_rec"};
        uint32_t before[NT_COUNT(names)];
        for (size_t i = 0; i < NT_COUNT(names); ++i)
            before[i] = tensor_crc(engine, names[i]);
        teach(engine, 10, 0);
        for (size_t i = 0; i < NT_COUNT(names); ++i)
            assert_int_equal(tensor_crc(engine, names[i]) == before[i], i < 3);
        nt_close(engine);
    }
}

TEST(a_learner_between_two_spiking_networks) {
    const char *model =
        HEAD "inputs: {x: 4}\noutputs: {after: second.rates}\nnodes:\n"
             "  first: {op: lif, generate: {neurons: 40, degree: 0, groups: {in: 4}}, drive: "
             "{from: x, group: in}, rates: {neurons: in}}\n"
             "  scaled: {op: standardize, from: first.neuron_rates, low: 0, high: 200}\n"
             "  core: {op: cfc, from: scaled, units: 8}\n  head: {op: dense, from: core, units: 4, "
             "init: zero}\n"
             "  second: {op: lif, generate: {neurons: 40, degree: 0, groups: {in: 4}}, drive: "
             "{from: head, group: in}, rates: {groups: in}}\n"
             "learn: {output: head, target: x, window: 8ms, replay: {length: 1s, windows: 4}, "
             "learning_rate: 0.01}";
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model, way);
        put(engine, "x", (float[]){0.1F, 0.2F, 0.3F, 0.4F});
        step(engine, 1);
        assert_true(*output(engine, "after") == 0);
        step(engine, 400);
        assert_below(loss_of(engine, 0).latest, 1e-3);
        assert_true(*output(engine, "after") > 50);
        assert_int_equal(nt_reset_stream(engine, 0), NT_ERROR_ARGUMENT);
        assert_contains(nt_last_error(engine),
                        "node 'first' (op: lif) can only be reset by nt_reset");
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(no_label_falls_between_two_updates),
          cmocka_unit_test(a_label_belongs_to_the_output_of_its_horizon),
          cmocka_unit_test(the_loss_is_that_of_the_output_as_it_was_sent),
          cmocka_unit_test(a_given_gradient_is_used_once_though_windows_overlap),
          cmocka_unit_test(replay_keeps_teaching_labels_for_its_length_and_no_longer),
          cmocka_unit_test(training_on_other_inputs_equals_acting_on_them),
          cmocka_unit_test(a_batch_equals_separate_runs_and_a_reset_touches_one_stream),
          cmocka_unit_test(no_window_or_label_crosses_a_reset),
          cmocka_unit_test(frozen_nodes_and_parameters_stay_while_gradients_pass_through),
          cmocka_unit_test(a_learner_between_two_spiking_networks))
