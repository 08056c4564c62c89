/* The calls of neurotick.h that a host makes by itself. */
#include "tests/support/networks.h"

TEST(inputs_hold_clear_or_lose_their_label) {
    nt_engine *engine =
        open_text(HEAD "inputs: {a: 1, b: {size: 1, kind: event}, c: {size: 1, kind: target}}\n"
                       "nodes: {n: {op: dense, from: a, units: 1}}\noutputs: {a: a, b: b, c: c}",
                  way_at(0));
    put_one(engine, "a", 1);
    put_one(engine, "b", 2);
    put_one(engine, "c", 3);
    check(engine, nt_act(engine));
    assert_true(*output(engine, "a") == 1 && *output(engine, "b") == 2 &&
                *output(engine, "c") == 3);
    for (int tick = 0; tick < 3; ++tick) {
        step(engine, 1);
        assert_true(*output(engine, "a") == 1 && *output(engine, "b") == 0 &&
                    isnan(*output(engine, "c")));
    }
    assert_int_equal(nt_tick(engine), 4);
    nt_close(engine);
}

TEST(a_write_before_settle_belongs_to_the_next_tick) {
    nt_engine *early = open_text(SMALL_MODEL, way_at(0));
    nt_engine *plain = open_text(SMALL_MODEL, way_at(0));
    for (int tick = 0; tick < 80; ++tick) {
        check(early, nt_act(early));
        put_one(early, "reward", (float)(tick % 3));
        if (tick % 2)
            check(early, nt_settle(early));
        step(plain, 1);
        put_one(plain, "reward", (float)(tick % 3));
        assert_int_equal(frame_crc(early), frame_crc(plain));
    }
    assert_same_tensors(early, plain);
    nt_close(early);
    nt_close(plain);
}

TEST(the_spike_list_is_the_bitset_in_order) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    nt_port port = nt_spikes(engine, "net");
    step(engine, 40);
    uint32_t list[1200];
    size_t count = 0;
    check(engine, nt_read_spikes(engine, port, list, NT_COUNT(list), &count));
    const uint32_t *bits = nt_view(engine, port);
    size_t listed = 0;
    for (uint32_t i = 0; i < 1200; ++i) {
        if (bits[i / 32] >> i % 32 & 1)
            assert_int_equal(list[listed++], i);
    }
    assert_true(listed == count && count > 2);
    uint32_t short_list[3] = {0, 0, 77777};
    check(engine, nt_read_spikes(engine, port, short_list, 2, &listed));
    assert_true(listed == count && short_list[1] == list[1] && short_list[2] == 77777);
    nt_close(engine);
}

TEST(a_tap_shows_what_act_leaves_and_changes_nothing) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    nt_engine *untapped = open_text(SMALL_MODEL, way_at(0));
    const float drive[] = {0.5F, 0, 0, 3};
    put(engine, "x", drive);
    put(untapped, "x", drive);
    nt_port v = nt_tap(engine, "net.v");
    nt_port rates = nt_tap(engine, "net.neuron_rates");
    step(engine, 1);
    float voltages[1200];
    check(engine, nt_read(engine, v, voltages, 1200));
    assert_true(voltages[0] > 0.45F && voltages[3] == 0);
    assert_int_equal(nt_port_at(engine, rates)->size, 20);
    assert_int_equal(nt_tap(engine, "net.v"), v);
    assert_int_equal(nt_tap(engine, "net.trace"), NT_NO_PORT);
    assert_contains(nt_last_error(engine), "must be made before the first tick");
    step(engine, 49);
    step(untapped, 50);
    assert_same_tensors(engine, untapped);
    nt_close(engine);
    nt_close(untapped);
}

TEST(reset_keeps_or_forgets_what_was_learned) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    nt_engine *fresh = open_text(SMALL_MODEL, way_at(0));
    put_one(engine, "reward", 1);
    step(engine, 200);
    uint32_t learned = tensor_crc(engine, "net.gain");
    assert_int_not_equal(learned, tensor_crc(fresh, "net.gain"));
    check(engine, nt_reset(engine, NT_RESET_STATE));
    assert_int_equal(nt_tick(engine), 0);
    assert_int_equal(tensor_crc(engine, "net.gain"), learned);
    assert_int_equal(tensor_crc(engine, "net.v"), tensor_crc(fresh, "net.v"));
    check(engine, nt_reset(engine, NT_RESET_ALL));
    step(engine, 100);
    step(fresh, 100);
    assert_same_tensors(engine, fresh);
    nt_close(engine);
    nt_close(fresh);
}

TEST(a_snapshot_carries_held_inputs_and_outlives_its_engine) {
    nt_engine *first = open_text(SMALL_MODEL, way_at(0));
    put_one(first, "reward", 1);
    step(first, 60);
    put_one(first, "pulse", 9);
    check(first, nt_act(first));
    nt_snapshot *snapshot = nt_snapshot_take(first);
    step(first, 30);
    uint32_t gains = tensor_crc(first, "net.gain");
    uint32_t voltages = tensor_crc(first, "net.v");
    nt_close(first);

    nt_engine *second = open_text(SMALL_MODEL, &scalar_twin);
    check(second, nt_snapshot_restore(second, snapshot));
    assert_int_equal(nt_tick(second), 61);
    step(second, 30);
    assert_true(tensor_crc(second, "net.gain") == gains && tensor_crc(second, "net.v") == voltages);
    nt_close(second);
    nt_snapshot_free(snapshot);
}

TEST(a_snapshot_of_another_model_changes_nothing) {
    static const char *const cases[][2] = {
        {"nodes.net.generate.seed=9", "its 'net.gain' is F32 [172], and this one's is F32 [119]"},
        {"nodes.head.bias=false", "its 'head.bias' is missing"},
        {"nodes.more={op: dense, from: x, units: 1}", "this one has no 'more.weight'"},
        {"inputs.more=1", "this one has no 'input:more'"},
    };
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    step(engine, 10);
    uint32_t voltages = tensor_crc(engine, "net.v");
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_engine *other = open_text(
            SMALL_MODEL,
            &(nt_options){.size = sizeof(nt_options), .overrides = cases[i], .override_count = 1});
        nt_snapshot *snapshot = nt_snapshot_take(other);
        assert_int_equal(nt_snapshot_restore(engine, snapshot), NT_ERROR_ARGUMENT);
        assert_contains(nt_last_error(engine), cases[i][1]);
        nt_snapshot_free(snapshot);
        nt_close(other);
    }
    assert_true(nt_tick(engine) == 10 && tensor_crc(engine, "net.v") == voltages);
    nt_close(engine);
}

static void assert_wrong(const nt_engine *engine, bool failed, const char *part) {
    assert_true(failed);
    assert_contains(nt_last_error(engine), part);
}

TEST(wrong_calls_say_what_is_wrong) {
    nt_engine *e = open_text(SMALL_MODEL, way_at(0));
    float values[1200] = {0};
    size_t count = 0;
    uint32_t neuron = 0;
    assert_wrong(e, nt_input(e, "pluse") == NT_NO_PORT, "no input 'pluse' (did you mean 'pulse'?)");
    assert_wrong(e, nt_write(e, NT_NO_PORT, values, 1), "-1 is not a port");
    assert_wrong(e, nt_write(e, nt_input(e, "x"), values, 3),
                 "port 'x' has 4 channels, and the call has room for 3");
    assert_wrong(e, nt_write(e, nt_output(e, "y"), values, 2), "'y' is not an input");
    assert_wrong(e, nt_read(e, nt_output(e, "y"), values, 2), "no value until a tick has acted");
    step(e, 1);
    assert_wrong(e, nt_read(e, nt_input(e, "x"), values, 4), "'x' is an input");
    assert_wrong(e, nt_read(e, nt_spikes(e, NULL), values, 1200), "does not hold f32");
    assert_wrong(e, nt_read_spikes(e, nt_output(e, "y"), NULL, 0, &count), "does not hold spikes");
    assert_wrong(e, nt_tensor_read(e, "net.gains", values, 4), "(did you mean 'net.gain'?)");
    assert_wrong(e, nt_tensor_read(e, "net.v", values, 4), "has 4800 bytes");
    assert_wrong(e, nt_tensor_write(e, "net.baseline", values, 4800), "cannot be written");
    assert_wrong(e, !nt_group(e, "head", "out"), "no spiking node 'head'");
    assert_wrong(e, !nt_group(e, NULL, "midle"), "(did you mean 'middle'?)");
    assert_wrong(e, nt_neuron_index(e, NULL, "1200", &neuron), "node 'net' has no neuron '1200'");
    check(e, nt_neuron_index(e, NULL, "1199", &neuron));
    assert_int_equal(neuron, 1199);
    assert_null(nt_neuron_id(e, NULL, 1200));
    nt_close(e);
}

TEST_MAIN(cmocka_unit_test(inputs_hold_clear_or_lose_their_label),
          cmocka_unit_test(a_write_before_settle_belongs_to_the_next_tick),
          cmocka_unit_test(the_spike_list_is_the_bitset_in_order),
          cmocka_unit_test(a_tap_shows_what_act_leaves_and_changes_nothing),
          cmocka_unit_test(reset_keeps_or_forgets_what_was_learned),
          cmocka_unit_test(a_snapshot_carries_held_inputs_and_outlives_its_engine),
          cmocka_unit_test(a_snapshot_of_another_model_changes_nothing),
          cmocka_unit_test(wrong_calls_say_what_is_wrong))
