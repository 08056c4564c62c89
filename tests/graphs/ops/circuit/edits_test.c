/* An edit does to a circuit what it does to the same network on the sparse path. */
#include "tests/support/editing.h"
#include "tests/support/spike_log.h"

/* Its keys are the batch, and more keys of `net`. Input lands at every step. */
#define NETWORK                                                                                    \
    "version: 1\nperiod: 1ms\nbatch: %d\nnodes: {net: {op: lif_exp,\n"                             \
    "  generate: {neurons: 400, weight: 25, groups: {a: 70, b: 70}},\n"                            \
    "  activate: [{group: a, rate: 400}, {group: b, rate: 300, refractory: true}]%s}}\n"
#define AS_CIRCUIT ", current: 0"
#define TICKS_BETWEEN 4

static nt_engine *open_network(int batch, const char *keys, const nt_options *way) {
    nt_engine *engine = open_text(text_of(NETWORK, batch, keys), way);
    assert_int_equal(nt_tensor_find(engine, "net.arriving") != NULL, strstr(keys, "current") != 0);
    step(engine, 10);
    return engine;
}

/* Voltages show a lost input long before spikes do. */
static void assert_same_course(nt_engine *circuit, nt_engine *sparse, const char *after) {
    const spike_log ours = run_logged(circuit, "net", TICKS_BETWEEN);
    const spike_log theirs = run_logged(sparse, "net", TICKS_BETWEEN);
    assert_true(theirs.count > 20);
    if (tensor_crc(circuit, "net.v") != tensor_crc(sparse, "net.v"))
        fail_msg("other voltages after %s on %s", after, nt_describe(circuit)->device);
    assert_same_spikes(&ours, &theirs);
}

/* Sets a key to each value in turn, twice over. */
static void swing(const char *key, const char *one, const char *other) {
    FOR_EACH_WAY() {
        nt_engine *sparse = open_network(2, "", way);
        nt_engine *circuit = open_network(2, AS_CIRCUIT, way);
        for (int turn = 0; turn < 4; ++turn) {
            const char *edit = text_of("nodes.net.%s=%s", key, turn % 2 ? other : one);
            command(sparse, NT_SET, edit);
            command(circuit, NT_SET, edit);
            assert_same_course(circuit, sparse, edit);
        }
        assert_int_equal(nt_describe(circuit)->generation, 0);
        nt_close(circuit);
        nt_close(sparse);
    }
}

TEST(a_longer_refractory_period_loses_no_input_that_has_landed) {
    swing("refractory", "4ms", "7ms");
}

TEST(a_shorter_one_brings_back_none_that_was_lost) {
    swing("refractory", "0.5ms", "0ms");
}

TEST(nor_does_that_of_activated_neurons) {
    swing("activate.0.refractory", "true", "false");
    swing("activate.1.refractory", "false", "true");
}

TEST(input_that_has_landed_keeps_its_weight) {
    swing("synapse_scale", "0.4", "0.2");
}

TEST(the_other_live_keys_act_alike) {
    swing("rest", "-50", "-55");
    swing("reset", "-48", "-60");
    swing("threshold", "-49", "-44");
    swing("tau", "5ms", "30ms");
    swing("synapse_tau", "20ms", "2ms");
    swing("kick", "5", "70");
    swing("activate.0.rate", "900", "100");
}

TEST(so_does_an_edit_that_also_rebuilds) {
    const char *keys = ", refractory: 6ms, synapse_scale: 0.3, rates: {groups: a}";
    FOR_EACH_WAY() {
        nt_engine *sparse = open_network(1, "", way);
        nt_engine *circuit = open_network(1, AS_CIRCUIT, way);
        reload(sparse, text_of(NETWORK, 1, keys));
        reload(circuit, text_of(NETWORK, 1, text_of(AS_CIRCUIT "%s", keys)));
        assert_int_equal(nt_describe(circuit)->generation, 1);
        assert_same_course(circuit, sparse, "a rebuild");
        nt_close(circuit);
        nt_close(sparse);
    }
}

static nt_engine *resume_with(const char *keys, const char *later_keys, const nt_options *way) {
    nt_engine *engine = open_network(1, keys, way);
    check(engine, nt_save(engine, "edits.safetensors"));
    nt_close(engine);
    engine = open_network(1, text_of("%s%s", keys, later_keys), way);
    check(engine, nt_load(engine, "edits.safetensors"));
    remove("edits.safetensors");
    return engine;
}

TEST(and_a_checkpoint_that_is_loaded_under_other_keys) {
    const char *keys = ", refractory: 0.3ms, synapse_scale: 0.3";
    FOR_EACH_WAY() {
        nt_engine *sparse = resume_with("", keys, way);
        nt_engine *circuit = resume_with(AS_CIRCUIT, keys, way);
        assert_same_course(circuit, sparse, "a load");
        nt_close(circuit);
        nt_close(sparse);
    }
}

TEST_MAIN(cmocka_unit_test(a_longer_refractory_period_loses_no_input_that_has_landed),
          cmocka_unit_test(a_shorter_one_brings_back_none_that_was_lost),
          cmocka_unit_test(nor_does_that_of_activated_neurons),
          cmocka_unit_test(input_that_has_landed_keeps_its_weight),
          cmocka_unit_test(the_other_live_keys_act_alike),
          cmocka_unit_test(so_does_an_edit_that_also_rebuilds),
          cmocka_unit_test(and_a_checkpoint_that_is_loaded_under_other_keys))
