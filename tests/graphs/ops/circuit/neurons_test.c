/* A circuit's neurons and their inputs, where the results are known. */
#include "tests/support/editing.h"
#include "tests/support/spike_log.h"

#define EACH_STEP "version: 1\nperiod: 0.1ms\n"
#define CORTICAL                                                                                   \
    "    op: lif_exp\n    refractory_rule: nest\n    rest: -65\n    reset: -65\n"                  \
    "    threshold: -50\n    tau: 10ms\n    synapse_tau: 0.5ms\n    capacitance: 250\n"            \
    "    refractory: 2ms\n"
#define PAIR                                                                                       \
    "    populations: {first: {size: 1, current: 500}, second: 1}\n"                               \
    "    projections: {from: first, to: second, rule: one_to_one, weight: 87.80849352920843, "     \
    "delay: 1.5ms}\n"

static const double *voltages(nt_engine *engine) {
    return tensor(engine, "net.v");
}

/* The figures are NEST's. */
static void check_pair(const char *text, const nt_options *way) {
    nt_engine *engine = open_text(text, way);
    const spike_log early = run_logged(engine, "net", 154);
    assert_string_equal(spike_text(&early), " 0@138");
    assert_true(voltages(engine)[1] == 0);
    step(engine, 1);
    assert_below(fabs(voltages(engine)[1] - 0.031670042919), 1e-9);
    step(engine, 15);
    assert_below(fabs(voltages(engine)[1] - 0.149991988748), 1e-9);
    assert_true(*output(engine, "v") == (float)(voltages(engine)[1] - 65));
    const spike_log late = run_logged(engine, "net", 300);
    assert_string_equal(spike_text(&late), " 0@297 0@456");
    nt_close(engine);
}

#define PROBED "    voltages: second\noutputs: {v: net.voltages}\n"

TEST(two_neurons_do_as_they_do_in_nest) {
    write_file("pair.csv", "pre,post,weight,lag\n0,1,87.80849352920843,1.5\n");
    FOR_EACH_WAY() {
        check_pair(EACH_STEP "nodes:\n  net:\n" CORTICAL PAIR PROBED, way);
        check_pair(EACH_STEP
                   "nodes:\n  net:\n" CORTICAL
                   "    edges: pair.csv\n    columns: {delay: lag}\n    synapse_scale: 1\n"
                   "    groups: {first: [0], second: [1]}\n"
                   "    populations: {first: {current: 500}}\n" PROBED,
                   way);
    }
}

/* The first neuron starts above the threshold, and reaches itself and the second. */
static const char *delta_spikes(const char *rule, const char *delay, const nt_options *way) {
    nt_engine *engine = open_text(
        text_of(
            HEAD
            "nodes:\n  net:\n    op: lif_exp\n    synapse: delta\n    refractory_rule: %s\n"
            "    refractory: 0.5ms\n    groups: {both: {}}\n"
            "    populations: {first: {size: 1, first_voltage: 0}, second: 1}\n"
            "    projections: {from: first, to: both, rule: all_to_all, weight: 10, delay: %s}\n",
            rule, delay),
        way);
    const spike_log log = run_logged(engine, "net", 1);
    nt_close(engine);
    return spike_text(&log);
}

TEST(each_rule_has_its_own_timing_for_jumps_and_refractoriness) {
    FOR_EACH_WAY() {
        assert_string_equal(delta_spikes("nest", "0.5ms", way), " 0@0 1@5");
        assert_string_equal(delta_spikes("nest", "0.6ms", way), " 0@0 0@6 1@6");
        assert_string_equal(delta_spikes("brian2", "0.4ms", way), " 0@0 1@5");
        assert_string_equal(delta_spikes("brian2", "0.5ms", way), " 0@0 0@6 1@6");
    }
}

static double response(double weight, double synapse_tau, double ms) {
    return weight * synapse_tau / (20 - synapse_tau) * (exp(-ms / 20) - exp(-ms / synapse_tau));
}

TEST(inhibition_can_have_its_own_time_constant) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD "nodes:\n  net:\n    op: lif_exp\n    delay: 0.9ms\n"
                 "    populations: {first: {size: 1, first_voltage: 0}, rest: {size: 40, "
                 "inhibitory_tau: 10ms}}\n"
                 "    projections: [{from: first, to: rest, rule: all_to_all, weight: 2},\n"
                 "                  {from: first, to: rest, rule: all_to_all, weight: -3}]\n",
            way);
        step(engine, 7);
        for (size_t i = 1; i <= 40; i += 39)
            assert_below(fabs(voltages(engine)[i] - response(2, 5, 6) - response(-3, 10, 6)),
                         1e-12);
        nt_close(engine);
    }
}

TEST(a_drive_is_a_current_for_each_neuron_or_for_all) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD "inputs: {each: 40, all: 1}\nnodes:\n  wild: {op: activation, from: all, "
                 "function: log}\n"
                 "  net:\n    op: lif_exp\n    capacitance: 200\n    populations: {a: 40, b: 40}\n"
                 "    drive: [{from: each, group: b, gain: 10}, all, wild]\n",
            way);
        const float *each = put_noise(engine, "each", 0, 1);
        put_one(engine, "all", -3);
        step(engine, 5);
        for (size_t i = 0; i < 80; ++i) {
            const double current = -3 + (i < 40 ? 0 : 10.0 * each[i - 40]);
            assert_below(fabs(voltages(engine)[i] - current * 0.1 * (1 - exp(-0.25))), 1e-12);
        }
        check(engine, nt_finish(engine));
        assert_true(stats_of(engine).clipped_values >= 4);
        nt_close(engine);
    }
}

#define COUNTERS 2000

/* With next to no leak, each voltage counts its neuron's events. */
static const char *counters(const char *keys) {
    return text_of(
        HEAD "inputs: {one: 1, each: %d}\nnodes:\n  net:\n    op: lif_exp\n    synapse: delta\n"
             "    refractory_rule: nest\n    tau: 3600s\n    threshold: 1e6\n"
             "    populations: {all: %d}\n    %s\n",
        COUNTERS, COUNTERS, keys);
}

static void assert_moments(const double *values, double mean, double variance) {
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < COUNTERS; ++i) {
        sum += values[i] - mean;
        squares += pow(values[i] - mean, 2);
    }
    assert_below(fabs(sum / COUNTERS), 4 * sqrt(variance / COUNTERS) + 1e-5 * fabs(mean) + 1e-9);
    assert_below(fabs(squares / COUNTERS - variance), 0.13 * variance + 1e-6);
}

TEST(poisson_input_has_its_mean_and_variance_at_any_rate) {
    static const double rates[] = {100, 23200, 4e5, 1e6, 1e8};
    static const char *const forms[] = {"rate: %g", "rate: 0, from: one", "from: each"};
    static float each[COUNTERS];
    for (size_t i = 0; i < NT_COUNT(rates) * NT_COUNT(forms); ++i) {
        const double rate = rates[i / NT_COUNT(forms)];
        const char *form =
            i % NT_COUNT(forms) ? forms[i % NT_COUNT(forms)] : text_of("rate: %g", rate / 2);
        const char *text = counters(text_of("poisson: {%s, sources: 2, weight: -0.5}", form));
        nt_engine *engine = open_text(text, way_at(0));
        for (size_t k = 0; k < COUNTERS; ++k)
            each[k] = (float)rate / 2;
        put(engine, "each", each);
        put_one(engine, "one", *each);
        step(engine, 10);
        assert_moments(voltages(engine), -0.5 * rate / 100, 0.25 * rate / 100);
        command(engine, NT_SET, "nodes.net.background=dc");
        check(engine, nt_reset(engine, NT_RESET_STATE));
        put(engine, "each", each);
        put_one(engine, "one", *each);
        step(engine, 10);
        assert_below(fabs(voltages(engine)[7] / (-0.5 * rate / 100) - 1), 1e-5);
        assert_int_equal(nt_describe(engine)->generation, 0);
        nt_close(engine);
    }
}

TEST(first_voltages_are_drawn_for_each_trial_and_can_be_written) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(counters("first_voltage: {mean: -60, sd: 5}"), way);
        const uint32_t first = tensor_crc(engine, "net.v");
        assert_moments(voltages(engine), -8, 25);
        check(engine, nt_reset(engine, NT_RESET_NEXT_TRIALS));
        assert_int_not_equal(tensor_crc(engine, "net.v"), first);
        assert_moments(voltages(engine), -8, 25);
        set_tensor(engine, "net.v", scratch(COUNTERS, sizeof(double)));
        assert_moments(voltages(engine), 0, 0);
        check(engine, nt_reset(engine, NT_RESET_STATE));
        assert_int_equal(tensor_crc(engine, "net.v"), first);
        nt_close(engine);
    }
}

TEST(each_trials_negative_rates_are_counted) {
    nt_engine *engine =
        open_text(HEAD "batch: 2\ninputs: {hz: {size: 700, kind: event}}\n"
                       "nodes: {net: {op: lif_exp, populations: {a: 700}, current: 1,\n"
                       "  activate: {group: a, from: hz}, poisson: {from: hz, weight: 1}}}\n",
                  way_at(0));
    float hertz[2 * 700] = {[0] = -1, [1399] = -1};
    put(engine, "hz", hertz);
    step(engine, 4);
    check(engine, nt_finish(engine));
    assert_int_equal(stats_of(engine).clipped_values, 4);
    nt_close(engine);
}

TEST(what_decays_comes_to_rest) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD
            "nodes: {net: {op: lif_exp, tau: 1ms, first_voltage: -50, populations: {all: 33}}}\n",
            way);
        step(engine, 60);
        assert_true(voltages(engine)[0] == 0 && voltages(engine)[32] == 0);
        nt_close(engine);
    }
}

TEST(keys_that_do_not_fit_are_refused) {
    static const char *const cases[][2] = {
        {"populations: {a: {size: 2, reset: -40}}", "must be above 'reset', which is -40 mV"},
        {"populations: {a: {size: 2, refractory: 0.25ms}}", "'refractory' is 0.25 ms"},
        {"populations: {a: 2, b: {tau: 1ms}}", "give every population a 'size'"},
        {"populations: {a: 2}, generate: {neurons: 4}", "and not both"},
        {"populations: {a: 2}, edges: x.csv", "also has populations with sizes"},
        {"populations: {a: 200000000, b: 200000000}", "400000000 neurons"},
        {"populations: {a: 4}, scale: 0.1", "leaves population 'a' no neurons"},
        {"generate: {neurons: 4}, scale: 0.5", "can be scaled"},
        {"generate: {neurons: 4}, populations: {a: {}}", "a population is one of the 'groups'"},
        {"generate: {neurons: 4}, groups: {a: {}, b: [2]}, populations: {a: {}, b: {}}",
         "neuron '2' is in both 'a' and 'b'"},
        {"populations: {a: 2}, poisson: {weight: 1}", "needs 'rate' or 'from'"},
        {"populations: {a: 2}, drive: x", "'x' has 3 channels"},
        {"populations: {a: 2}, first_voltage: {sd: 1}", "give a value"},
        {"populations: {a: 3}, step: 10us, activate: {group: a, train: x}", "a tick here has 100"},
        {"populations: {a: 2}, step: 0.3ms", "'period' is 1 ms"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(
            text_of(HEAD "inputs: {x: 3}\nnodes: {net: {op: lif_exp, %s}}\n", cases[i][0]),
            way_at(0), NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(two_neurons_do_as_they_do_in_nest),
          cmocka_unit_test(each_rule_has_its_own_timing_for_jumps_and_refractoriness),
          cmocka_unit_test(inhibition_can_have_its_own_time_constant),
          cmocka_unit_test(a_drive_is_a_current_for_each_neuron_or_for_all),
          cmocka_unit_test(poisson_input_has_its_mean_and_variance_at_any_rate),
          cmocka_unit_test(first_voltages_are_drawn_for_each_trial_and_can_be_written),
          cmocka_unit_test(each_trials_negative_rates_are_counted),
          cmocka_unit_test(what_decays_comes_to_rest),
          cmocka_unit_test(keys_that_do_not_fit_are_refused))
