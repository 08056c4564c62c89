/* A circuit's spikes do not depend on how it is run. */
#include "tests/support/editing.h"
#include "tests/support/spike_log.h"

/* It has each kind of input and synapse, and a guest. Its keys are the period, the batch, the size
 * of one population, and more keys of `net`. */
#define BUSY                                                                                       \
    "version: 1\nperiod: %s\nbatch: %d\ninputs: {each: 70, one: 1, reward: 1}\nnodes:\n"           \
    "  guest: {op: lif_exp, populations: {g: 50}, poisson: {rate: 3000, weight: 1},\n"             \
    "    projections: {network: net, from: e, to: g, indegree: 5, weight: 1, delay: 8ms}}\n"       \
    "  net:\n    op: lif_exp\n    first_voltage: {min: -55, max: -45}\n    delay: 0.7ms\n"         \
    "    populations: {e: %d, i: {size: 301, tau: 10ms, refractory: 1ms, rest: -50}, d: 70}\n"     \
    "    groups: {few: [3, 1, 400], all: {}}\n"                                                    \
    "    drive: [{from: each, group: d, gain: 9}, one]\n"                                          \
    "    poisson: [{rate: 20000, weight: 0.08}, {group: i, from: one, sources: 900, weight: "      \
    "-0.1},\n"                                                                                     \
    "              {group: d, from: each, rate: 500, weight: 0.5}]\n"                              \
    "    activate: {group: few, rate: 300}\n    silence: {group: d, from: each}\n"                 \
    "    projections:\n"                                                                           \
    "      - {from: e, to: all, indegree: 30, weight: {mean: 0.3, sd: 0.1}, delay: {mean: 1.5ms, " \
    "sd: 1ms}}\n"                                                                                  \
    "      - {from: i, to: all, outdegree: 200, weight: {mean: -1, sd: 1, distribution: "          \
    "lognormal}}\n"                                                                                \
    "      - {from: d, to: i, probability: 0.2, weight: 0.4, delay: {min: 0.1ms, max: 9ms}}\n"     \
    "      - {from: i, to: i, total: 3000, weight: -0.2, autapses: false, plasticity: {reward: "   \
    "reward}}\n"                                                                                   \
    "      - {network: guest, from: g, to: d, rule: all_to_all, weight: 0.1, delay: {min: 7ms, "   \
    "max: 9ms},\n"                                                                                 \
    "         plasticity: {reward: reward, learning_rate: 0.5}}\n"                                 \
    "    rates: {groups: [e, i], neurons: few}\n    voltages: few\n%s"                             \
    "outputs: {rates: net.rates, each: net.neuron_rates, v: net.voltages}\n"

static const char *const forms[] = {"", "    refractory_rule: nest\n    inhibitory_tau: 8ms\n",
                                    "    refractory_rule: nest\n    synapse: delta\n",
                                    "    synapse: delta\n    inhibitory_tau: 1ms\n"};

static void compare_with_twin(const char *text, int ticks) {
    nt_engine *twin = open_text(text, &scalar_twin);
    const uint32_t frames = run_on_noise(twin, ticks);
    assert_true(*output(twin, "rates") > 0);
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(text, way);
        if (run_on_noise(engine, ticks) != frames)
            fail_msg("other frames on %s", way_name(way));
        assert_same_tensors(engine, twin);
        nt_close(engine);
    }
    nt_close(twin);
}

TEST(every_way_gives_the_same_bits) {
    for (size_t i = 0; i < NT_COUNT(forms); ++i)
        compare_with_twin(text_of(BUSY, i % 2 ? "1ms" : "7ms", i < 2 ? 1 : 3, 1500, forms[i]),
                          i % 2 ? 30 : 5);
    compare_with_twin(text_of(BUSY, "0.1ms", 1, 100, forms[1]), 120);
}

/* A small GPU then has fewer threads than neurons, with one synaptic channel and with two. */
TEST(so_do_a_few_ticks) {
    for (size_t i = 0; i < 2; ++i)
        compare_with_twin(
            text_of(BUSY, "0.3ms", 1, 1600, text_of("%s    threshold: -45.3\n", forms[i])), 2);
}

/* That is more neurons than a GPU has threads. */
TEST(a_large_network_does_too) {
    compare_with_twin(text_of(BUSY, "3.5ms", 3, 50000, forms[1]), 2);
}

/* A neuron can fire at each of an epoch's steps, and all can at once. */
TEST(so_does_one_in_which_all_fire_all_the_time) {
    compare_with_twin("version: 1\nperiod: 4ms\nnodes: {net: {op: lif_exp, populations: {a: 2100}, "
                      "refractory: 0ms,\n"
                      "  current: 1400, rates: {groups: a},\n"
                      "  projections: {from: a, to: a, indegree: 9, weight: {min: -99, max: 99}, "
                      "delay: {min: 0.4ms, max: 5ms}}}}\n"
                      "outputs: {rates: net.rates}\n",
                      3);
}

static spike_log run_steady(nt_engine *engine, int ms) {
    const size_t streams = nt_describe(engine)->batch;
    float *each = scratch(70 * streams, sizeof *each);
    for (size_t i = 0; i < 70 * streams; ++i)
        each[i] = noise_at(0, i % 70, 1);
    put(engine, "each", each);
    put(engine, "one", (const float[]){1, 1, 1});
    return run_logged(engine, "net",
                      (int)(ms * NT_MILLISECOND_NS / nt_describe(engine)->period_ns));
}

static spike_log spikes_of(const char *text, const nt_options *way, int ms) {
    nt_engine *engine = open_text(text, way);
    const spike_log log = run_steady(engine, ms);
    nt_close(engine);
    assert_true(log.count > 100);
    return log;
}

TEST(the_period_changes_no_spike) {
    static const char *const periods[] = {"0.3ms", "1ms", "3.5ms", "7ms"};
    for (size_t form = 0; form < NT_COUNT(forms); ++form) {
        const spike_log first =
            spikes_of(text_of(BUSY, "0.1ms", 1, 500, forms[form]), way_at(0), 42);
        for (size_t i = 0; i < NT_COUNT(periods); ++i) {
            const spike_log log =
                spikes_of(text_of(BUSY, periods[i], 1, 500, forms[form]), way_at(0), 42);
            assert_same_spikes(&log, &first);
        }
    }
}

static spike_log trial_of(const spike_log *log, uint32_t trial, uint32_t neurons) {
    spike_log own = {scratch(log->count, sizeof *own.spikes), 0, log->count};
    for (size_t i = 0; i < log->count; ++i) {
        if (log->spikes[i].neuron / neurons == trial)
            own.spikes[own.count++] =
                (logged_spike){log->spikes[i].neuron % neurons, log->spikes[i].step};
    }
    return own;
}

TEST(each_trial_of_a_batch_equals_its_single_run) {
    const spike_log batch = spikes_of(text_of(BUSY, "1ms", 3, 500, ""), way_at(0), 40);
    nt_engine *single = open_text(text_of(BUSY, "1ms", 1, 500, ""), way_at(0));
    size_t before = 0;
    for (uint32_t trial = 0; trial < 3; ++trial) {
        const spike_log own = trial_of(&batch, trial, 871);
        const spike_log alone = run_steady(single, 40);
        assert_same_spikes(&own, &alone);
        assert_int_not_equal(own.count, before);
        before = own.count;
        check(single, nt_reset(single, NT_RESET_NEXT_TRIALS));
    }
    nt_close(single);
}

TEST(input_on_its_way_outlasts_a_checkpoint_and_edits) {
    const char *text = text_of(BUSY, "1ms", 2, 1500, forms[1]);
    nt_engine *twin = open_text(text, &scalar_twin);
    run_on_noise(twin, 13);
    check(twin, nt_save(twin, "circuit.safetensors"));
    const uint32_t frames = run_on_noise(twin, 15);
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(text, way);
        run_on_noise(engine, 2);
        check(engine, nt_load(engine, "circuit.safetensors"));
        command(engine, NT_SET, "nodes.net.populations.i.threshold=-45");
        assert_int_equal(nt_describe(engine)->generation, 0);
        command(engine, NT_SET, "nodes.net.groups.spare=[0]");
        assert_int_equal(nt_describe(engine)->generation, 1);
        assert_int_equal(run_on_noise(engine, 15), frames);
        assert_same_tensors(engine, twin);
        nt_close(engine);
    }
    nt_close(twin);
}

#define FLY_LIKE                                                                                   \
    "version: 1\nperiod: %s\ninputs: {each: 70, one: 1}\nnodes: {net: {op: lif_exp, trial: 4,\n"   \
    "  generate: {neurons: 3000, weight: 25, groups: {a: 70, b: 70}},\n"                           \
    "  activate: [{group: a, rate: 150}, {group: b, rate: 90, from: one, refractory: true}],\n"    \
    "  silence: {group: b, from: each}%s}}\n"

TEST(both_paths_give_the_same_spikes) {
    const spike_log sparse = spikes_of(text_of(FLY_LIKE, "1ms", ""), way_at(0), 100);
    FOR_EACH_WAY() {
        const spike_log keyed = spikes_of(text_of(FLY_LIKE, "1ms", ", current: 0"), way, 100);
        assert_same_spikes(&keyed, &sparse);
        const spike_log slow = spikes_of(text_of(FLY_LIKE, "20ms", ""), way, 100);
        assert_same_spikes(&slow, &sparse);
    }
}

TEST(a_batch_keeps_its_neurons_from_path_to_path_and_another_batch_starts_afresh) {
    nt_engine *engine = open_text(text_of(FLY_LIKE "batch: 2\n", "1ms", ""), way_at(0));
    step(engine, 20);
    const double *before = tensor(engine, "net.v");
    command(engine, NT_SET, "nodes.net.current=0");
    assert_non_null(nt_tensor_find(engine, "net.arriving"));
    assert_memory_equal(tensor(engine, "net.v"), before, sizeof(double[2][3000]));
    assert_int_equal(*(const int64_t *)tensor(engine, "net.step"), 200);
    command(engine, NT_SET, "batch=3");
    assert_int_equal(*(const int64_t *)tensor(engine, "net.step"), 0);
    nt_close(engine);
}

TEST_MAIN(
    cmocka_unit_test(every_way_gives_the_same_bits), cmocka_unit_test(so_do_a_few_ticks),
    cmocka_unit_test(a_batch_keeps_its_neurons_from_path_to_path_and_another_batch_starts_afresh),
    cmocka_unit_test(a_large_network_does_too),
    cmocka_unit_test(so_does_one_in_which_all_fire_all_the_time),
    cmocka_unit_test(the_period_changes_no_spike),
    cmocka_unit_test(each_trial_of_a_batch_equals_its_single_run),
    cmocka_unit_test(input_on_its_way_outlasts_a_checkpoint_and_edits),
    cmocka_unit_test(both_paths_give_the_same_spikes))
