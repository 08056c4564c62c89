/* The state of an LSTM and a GRU: at the start, and through resets, checkpoints and edits. Their
 * arithmetic is in the op table. */
#include "tests/support/editing.h"

#define UNITS 5
#define STREAM_BYTES (UNITS * sizeof(float))

static const char *const ops[] = {"lstm", "gru", NULL};

static const char *model_of(const char *op, const char *more) {
    return text_of(HEAD
                   "batch: 2\ninputs: {x: 3, other: 3, label: {size: 1, kind: target}}\n"
                   "nodes:\n  cell: {op: %s, from: x, units: %d}\n"
                   "  head: {op: dense, from: cell, units: 1}\noutputs: {h: cell, y: head}\n%s",
                   op, UNITS, more);
}

static void run_ticks(nt_engine *engine, uint64_t first, uint64_t end) {
    for (uint64_t tick = first; tick < end; ++tick) {
        put_noise(engine, "x", tick, 0);
        step(engine, 1);
    }
}

TEST(a_stream_that_is_reset_starts_from_0_and_the_others_go_on) {
    for (const char *const *op = ops; *op; ++op) {
        FOR_EACH_WAY() {
            nt_engine *engine = open_text(model_of(*op, ""), way);
            nt_engine *unbroken = open_text(model_of(*op, ""), way);
            nt_engine *fresh = open_text(model_of(*op, ""), way);
            run_ticks(engine, 0, 4);
            run_ticks(unbroken, 0, 4);
            check(engine, nt_reset_stream(engine, 1));
            for (uint64_t tick = 4; tick < 7; ++tick) {
                run_ticks(engine, tick, tick + 1);
                run_ticks(unbroken, tick, tick + 1);
                run_ticks(fresh, tick, tick + 1);
                const float *h = output(engine, "h");
                assert_memory_equal(h, output(unbroken, "h"), STREAM_BYTES);
                assert_memory_equal(h + UNITS, output(fresh, "h") + UNITS, STREAM_BYTES);
                assert_memory_not_equal(h + UNITS, output(unbroken, "h") + UNITS, STREAM_BYTES);
            }
            check(engine, nt_reset(engine, NT_RESET_STATE));
            run_ticks(engine, 4, 7);
            assert_same_tensors(engine, fresh);
            nt_close(fresh);
            nt_close(unbroken);
            nt_close(engine);
        }
    }
}

TEST(a_checkpoint_goes_on_as_if_unbroken) {
    static const char *const learning[] = {"", ", window: 4ms, every: 3ms, delay: 2ms",
                                           ", inputs: {x: other}"};
    for (const char *const *op = ops; *op; ++op) {
        for (size_t i = 0; i < NT_COUNT(learning); ++i) {
            const char *model =
                model_of(*op, text_of("learn: {output: head, target: label%s}", learning[i]));
            nt_engine *saved = open_text(model, way_at(0));
            nt_engine *loaded = open_text(model, way_at(0));
            const uint32_t untrained = tensor_crc(saved, "cell.w_rec");
            run_on_noise(saved, 40);
            assert_int_not_equal(tensor_crc(saved, "cell.w_rec"), untrained);
            check(saved, nt_save(saved, "c"));
            check(loaded, nt_load(loaded, "c"));
            assert_int_equal(run_on_noise(loaded, 9), run_on_noise(saved, 9));
            assert_same_tensors(loaded, saved);
            nt_close(loaded);
            nt_close(saved);
        }
    }
}

/* Every gate is at a half, and the candidate is tanh(2 h). */
TEST(weights_and_state_that_are_written_count_at_the_next_tick) {
    nt_engine *engine =
        open_text(HEAD "inputs: {x: 1}\nnodes: {cell: {op: lstm, from: x, units: 1}}\n"
                       "outputs: {h: cell, c: cell.c}",
                  way_at(0));
    step(engine, 2);
    set_tensor(engine, "cell.bias", (float[4]){0});
    set_tensor(engine, "cell.bias_rec", (float[4]){0});
    set_tensor(engine, "cell.w_rec", (float[]){0, 0, 2, 0});
    set_tensor(engine, "cell.state", (float[]){0.25F});
    set_tensor(engine, "cell.cell_state", (float[]){3});
    step(engine, 1);
    const double c = 3 / 2.0 + tanh(2 * 0.25) / 2;
    assert_below(fabs(*output(engine, "c") - c), 1e-6);
    assert_below(fabs(*output(engine, "h") - tanh(c) / 2), 1e-6);
    nt_close(engine);
}

TEST(an_edit_keeps_the_state_unless_the_cell_changes) {
    for (const char *const *op = ops; *op; ++op) {
        nt_engine *engine = open_text(model_of(*op, ""), way_at(0));
        nt_engine *unedited = open_text(model_of(*op, ""), way_at(0));
        run_ticks(engine, 0, 4);
        command(engine, NT_SET, "nodes.head.activation=tanh");
        run_ticks(engine, 4, 6);
        run_ticks(unedited, 0, 6);
        assert_same_tensors(engine, unedited);
        assert_contains(command(engine, NT_SET, text_of("nodes.cell.op=%s", ops[op == ops])),
                        "started fresh: cell, head");
        nt_close(unedited);
        nt_close(engine);
    }
}

TEST(a_state_that_is_not_finite_does_not_last) {
    for (const char *const *op = ops; *op; ++op) {
        FOR_EACH_WAY() {
            nt_engine *engine = open_text(model_of(*op, ""), way);
            run_ticks(engine, 0, 2);
            const float *bias = tensor(engine, "cell.bias");
            float spoiled[4 * UNITS];
            for (size_t i = 0; i < NT_COUNT(spoiled); ++i)
                spoiled[i] = NAN;
            set_tensor(engine, "cell.bias", spoiled);
            run_ticks(engine, 2, 3);
            set_tensor(engine, "cell.bias", bias);
            run_ticks(engine, 3, 4);
            nt_engine *fresh = open_text(model_of(*op, ""), way);
            run_ticks(fresh, 3, 4);
            assert_memory_equal(output(engine, "h"), output(fresh, "h"), 2 * STREAM_BYTES);
            nt_close(fresh);
            nt_close(engine);
        }
    }
}

/* The label is an input of two ticks ago, whose variance is 4/3. */
TEST(windows_teach_a_cell_to_remember) {
    for (const char *const *op = ops; *op; ++op) {
        const char *model = model_of(
            *op,
            "learn: {output: head, target: label, window: 8ms, burn_in: 3ms, learning_rate: 0.01}");
        nt_engine *engine = open_text(model, way_at(0));
        teach(engine, 4000, 2);
        double error = 0;
        for (int i = 0; i < 100; ++i) {
            const float label = 2 * noise_at(nt_tick(engine) - 2, 0, 0);
            teach(engine, 1, 2);
            error += pow(*output(engine, "y") - label, 2) / 100;
        }
        assert_below(error, 0.05);
        nt_close(engine);
    }
}

TEST(sizes_past_a_limit_and_unknown_ports_are_refused) {
    static const char *const cases[][3] = {
        {"inputs: {x: 1}", "op: lstm, units: 20000", "'units'"},
        {"inputs: {x: 100000}", "op: lstm, units: 8000",
         "8000 units on 100000 inputs are more than the 2^31"},
        {"batch: 40000\ninputs: {x: 1}", "op: gru, units: 10000", "more than 2^30 values"},
        {"inputs: {x: 1}", "op: gru, units: 1", "unknown port 'cell.c'"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(text_of(HEAD "%s\nnodes: {cell: {from: x, %s}}\noutputs: {c: cell.c}",
                               cases[i][0], cases[i][1]),
                       way_at(0), NT_ERROR_MODEL, cases[i][2]);
}

TEST_MAIN(cmocka_unit_test(a_stream_that_is_reset_starts_from_0_and_the_others_go_on),
          cmocka_unit_test(a_checkpoint_goes_on_as_if_unbroken),
          cmocka_unit_test(weights_and_state_that_are_written_count_at_the_next_tick),
          cmocka_unit_test(an_edit_keeps_the_state_unless_the_cell_changes),
          cmocka_unit_test(a_state_that_is_not_finite_does_not_last),
          cmocka_unit_test(windows_teach_a_cell_to_remember),
          cmocka_unit_test(sizes_past_a_limit_and_unknown_ports_are_refused))
