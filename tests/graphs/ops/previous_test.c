/* Loops, through a node's previous value or an output as it was sent. */
#include "tests/support/drive.h"

#define COUNTER                                                                                    \
    HEAD "batch: 2\ninputs: {x: 2}\noutputs: {y: sum}\nnodes:\n"                                   \
         "  sum: {op: formula, of: last + x}\n"                                                    \
         "  last: {op: previous, from: sum, start: [10, 20]}\n"

#define LIMITED                                                                                    \
    HEAD "inputs: {x: 1}\noutputs: {y: {from: sum, max: 3, max_rate: 1500, fallback: 0}, seen: "   \
         "sent}\nnodes:\n"                                                                         \
         "  sent: {op: previous, output: y, size: 1, start: -1}\n"                                 \
         "  sum: {op: formula, of: sent + x}\n"

static void assert_output(nt_engine *engine, const char *name, const float *right, size_t count) {
    assert_memory_equal(output(engine, name), right, count * sizeof *right);
}

TEST(a_loop_starts_from_its_start_value_in_each_stream) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(COUNTER, way);
        put(engine, "x", (const float[]){1, 2, 3, 4});
        step(engine, 3);
        assert_output(engine, "y", (const float[]){13, 26, 19, 32}, 4);
        check(engine, nt_reset_stream(engine, 1));
        check(engine, nt_warm_caches(engine));
        step(engine, 1);
        assert_output(engine, "y", (const float[]){14, 28, 13, 24}, 4);
        nt_close(engine);
    }
}

TEST(a_value_that_is_not_finite_does_not_stay_in_a_loop) {
    nt_engine *engine = open_text(HEAD "inputs: {x: 1}\noutputs: {y: sum}\nnodes:\n"
                                       "  last: {op: previous, from: sum, size: 1, start: 5}\n"
                                       "  sum: {op: formula, of: last + 1 / x}\n",
                                  way_at(0));
    step(engine, 1);
    assert_true(nt_tick_flags(engine) & NT_OUTPUT_REPLACED);
    put_one(engine, "x", 1);
    step(engine, 1);
    assert_output(engine, "y", (const float[]){6}, 1);
    nt_close(engine);
}

static bool note_sent(nt_engine *engine, uint64_t tick, void *sent) {
    ((float *)sent)[tick] = *output(engine, "y");
    return true;
}

TEST(an_output_comes_back_as_its_guard_sent_it_at_any_pace) {
    static const float right[] = {1, 2.5F, 3, 3};
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(LIMITED, way);
        for (nt_pace pace = NT_PACE_REAL_TIME; pace <= NT_PACE_OPEN_LOOP; ++pace) {
            nt_engine *paced = open_text(LIMITED, way);
            float sent[NT_COUNT(right)] = {0};
            put_one(paced, "x", 2);
            check(paced, nt_run(paced, &(nt_run_options){sizeof(nt_run_options), NT_COUNT(right),
                                                         NULL, note_sent, sent, .pace = pace}));
            assert_memory_equal(sent, right, sizeof right);
            nt_close(paced);
        }
        put_one(engine, "x", 2);
        for (size_t tick = 0; tick < NT_COUNT(right); ++tick) {
            step(engine, 1);
            assert_output(engine, "seen", tick ? &right[tick - 1] : &(float){-1}, 1);
        }
        nt_close(engine);
    }
}

TEST(a_load_and_an_edit_keep_what_goes_round) {
    static const char *const models[] = {COUNTER, LIMITED};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(models); ++i) {
            nt_engine *engines[3];
            for (size_t k = 0; k < NT_COUNT(engines); ++k)
                engines[k] = open_text(text_of("%sfade: 0s\n", models[i]), way);
            for (uint64_t tick = 0; tick < 12; ++tick) {
                if (tick == 6) {
                    check(engines[0], nt_save(engines[0], "loop.safetensors"));
                    check(engines[1], nt_load(engines[1], "loop.safetensors"));
                    check(engines[1], nt_command_run(engines[1], NT_SET, "inputs.x.max=9"));
                    check(engines[2],
                          nt_command_run(engines[2], NT_SET, "nodes.more={op: scale, from: x}"));
                }
                for (size_t k = 0; k < NT_COUNT(engines); k += tick < 6 ? 2 : 1) {
                    put_noise(engines[k], "x", tick, 1);
                    step(engines[k], 1);
                    assert_int_equal(frame_crc(engines[k]), frame_crc(engines[0]));
                }
            }
            for (size_t k = 0; k < NT_COUNT(engines); ++k)
                nt_close(engines[k]);
        }
    }
}

/* The label is x plus half of the label before, which the loop has only as its own answer. */
TEST(a_layer_learns_with_its_own_answer_as_data) {
    static const char *const ways_to_learn[] = {"", ", window: 4ms, every: 2ms"};
    for (size_t i = 0; i < NT_COUNT(ways_to_learn); ++i) {
        nt_engine *engine = open_text(
            text_of(
                HEAD
                "inputs: {x: 1, label: {size: 1, kind: target}}\noutputs: {y: y}\nnodes:\n"
                "  both: {op: concat, from: [x, last]}\n  last: {op: previous, from: y, size: 1}\n"
                "  y: {op: dense, from: both, units: 1}\n"
                "learn: {output: y, target: label, learning_rate: 0.01%s}\n",
                ways_to_learn[i]),
            way_at(0));
        float label = 0;
        for (uint64_t tick = 0; tick < 2500; ++tick) {
            label = *put_noise(engine, "x", tick, 1) + label / 2;
            put_one(engine, "label", label);
            step(engine, 1);
        }
        assert_below(difference(tensor(engine, "y.weight"), (const float[]){1, 0.5F}, 2), 0.03);
        nt_close(engine);
    }
}

/* What it is asked about passes round a loop, so what it learns from has a loop of its own. */
TEST(a_learner_can_train_on_one_node_and_answer_for_another) {
    nt_engine *engine = open_text(
        HEAD "inputs: {x: 1, z: 1, label: {size: 1, kind: target}}\noutputs: {y: y}\nnodes:\n"
             "  wanted: {op: scale, from: x}\n  seen: {op: scale, from: z}\n"
             "  last: {op: previous, from: sum, size: 1}\n"
             "  sum: {op: formula, of: wanted + last / 2}\n"
             "  y: {op: rls, from: sum, target: label}\nlearn: {inputs: {wanted: seen}}\n",
        way_at(0));
    float wanted = 0;
    float seen = 0;
    for (uint64_t tick = 0; tick < 400; ++tick) {
        wanted = *put_noise(engine, "x", tick, 1) + wanted / 2;
        seen = *put_noise(engine, "z", tick, 2) + seen / 2;
        put_one(engine, "label", 3 * seen);
        step(engine, 1);
    }
    assert_below(fabsf(*output(engine, "y") - 3 * wanted), 1e-2);
    nt_close(engine);
}

TEST(a_stand_in_that_comes_round_a_loop_is_not_learned_from) {
    nt_engine *engine = open_text(HEAD "inputs: {x: 1, label: {size: 1, kind: target}}\nnodes:\n"
                                       "  last: {op: previous, from: sum, size: 1}\n"
                                       "  y: {op: rls, from: last, target: label}\n"
                                       "  sum: {op: formula, of: x + last / 2}\n",
                                  way_at(0));
    teach(engine, 50, 0);
    put_one(engine, "x", NAN);
    step(engine, 1);
    assert_int_equal(stats_of(engine).unlearned_ticks, 0);
    teach(engine, 50, 0);
    assert_in_range(stats_of(engine).unlearned_ticks, 4, 12);
    nt_close(engine);
}

TEST(bad_loops_are_refused) {
    static const char *const cases[][2] = {
        {"from: sum", "A loop needs a 'previous' node that has a 'size'"},
        {"output: y", "A loop needs a 'previous' node that has a 'size'"},
        {"from: sum, size: 1", "'sum' has size 2, and node 'last' has size 1"},
        {"from: summ, size: 2", "unknown input or node 'summ'"},
        {"output: z, size: 2", "the model has no output 'z'"},
        {"size: 2", "needs either 'from' or 'output'"},
        {"from: sum, size: 2, start: [1, 2, 3]", "one for each of the 2 channels"},
        {"from: x, names: [b, a]", "the same channels in another order"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(text_of(HEAD
                               "inputs: {x: {columns: [a, b]}}\noutputs: {y: sum}\nnodes:\n"
                               "  sum: {op: formula, of: last + x}\n  last: {op: previous, %s}\n",
                               cases[i][0]),
                       NULL, NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(a_loop_starts_from_its_start_value_in_each_stream),
          cmocka_unit_test(a_value_that_is_not_finite_does_not_stay_in_a_loop),
          cmocka_unit_test(an_output_comes_back_as_its_guard_sent_it_at_any_pace),
          cmocka_unit_test(a_load_and_an_edit_keep_what_goes_round),
          cmocka_unit_test(a_layer_learns_with_its_own_answer_as_data),
          cmocka_unit_test(a_learner_can_train_on_one_node_and_answer_for_another),
          cmocka_unit_test(a_stand_in_that_comes_round_a_loop_is_not_learned_from),
          cmocka_unit_test(bad_loops_are_refused))
