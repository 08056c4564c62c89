/* op: lif_exp, on networks whose spikes are known. tests/python/brian2_test.py is the judge of the
 * rest. */
#include <neurotick/plugin.h>
#include <neurotick/stream.h>

#include "tests/support/harness.h"

#define STEPS 10

/* Neuron 0 gets given kicks, and a spike of it makes neuron 1 fire a step after it lands. */
static const char *pair(const char *keys) {
    write_file("pair.csv", "pre,post,weight\n0,1,10000\n");
    return text_of(
        HEAD
        "inputs: {kicks: {size: 1, kind: event}, mute: 1}\nnodes:\n  net:\n    op: lif_exp\n    "
        "edges: pair.csv\n"
        "    groups: {first: [0], both: {}}\n    rates: {groups: both, neurons: first, alpha: 1}\n"
        "    activate: {ids: 0, train: kicks}\n%soutputs: {both: net.rates, first: "
        "net.neuron_rates}\n",
        keys);
}

/* Runs a tick for each of `kicks`, and lists the spikes as " neuron@step". */
static const char *spikes_under(nt_engine *engine, const float *kicks, size_t ticks) {
    const char *list = "";
    for (size_t i = 0; i < ticks; ++i) {
        const int first = (int)nt_tick(engine) * STEPS;
        put_one(engine, "kicks", kicks[i]);
        step(engine, 1);
        for (uint32_t neuron = 0; neuron < 2; ++neuron) {
            for (uint32_t left = nt_spike_steps(engine, nt_spikes(engine, NULL), neuron); left;
                 left &= left - 1)
                list = text_of("%s %u@%d", list, neuron, first + (int)nt_lowest_bit(left));
        }
    }
    return list;
}

#define SPIKES_UNDER(engine, ...)                                                                  \
    spikes_under(engine, (const float[]){__VA_ARGS__}, NT_COUNT(((const float[]){__VA_ARGS__})))

TEST(a_spike_lands_after_the_delay_unless_its_target_is_frozen) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(pair(""), way);
        assert_string_equal(SPIKES_UNDER(engine, 1, 0, 1 << 2, 0, 0, 0), " 0@1 0@23 1@20");
        check(engine, nt_reset(engine, NT_RESET_ALL));
        assert_string_equal(SPIKES_UNDER(engine, 1, 0, 1 << 3, 0, 0, 0), " 0@1 0@24 1@20 1@43");
        nt_close(engine);
    }
}

TEST(an_activated_neuron_loses_only_the_kick_of_the_step_at_which_it_fires) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(pair(""), way);
        assert_string_equal(SPIKES_UNDER(engine, 0x17), " 0@1 0@3 0@5");
        assert_true(*output(engine, "first") == 3000 && *output(engine, "both") == 1500);
        assert_string_equal(SPIKES_UNDER(engine, -1), "");
        check(engine, nt_command_run(engine, NT_SET, "nodes.net.activate.refractory=true"));
        assert_int_equal(nt_describe(engine)->generation, 0);
        assert_string_equal(SPIKES_UNDER(engine, 0x3ff), " 0@28 1@20");
        nt_close(engine);
    }
}

TEST(a_silenced_neuron_fires_and_sends_nothing) {
    static const char *const always[] = {"    silence: first\n", "    silence: {ids: [0]}\n"};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(always); ++i) {
            nt_engine *engine = open_text(pair(always[i]), way);
            assert_string_equal(SPIKES_UNDER(engine, 1, 0, 0, 0), " 0@1");
            nt_close(engine);
        }
        nt_engine *engine = open_text(pair("    silence: {group: first, from: mute}\n"), way);
        assert_string_equal(SPIKES_UNDER(engine, 1), " 0@1");
        put_one(engine, "mute", 1);
        assert_string_equal(SPIKES_UNDER(engine, 0, 0, 1, 0, 0, 0), " 1@20 0@31");
        nt_close(engine);
    }
}

TEST(spikes_in_flight_outlast_a_checkpoint_and_a_rebuild) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(pair(""), &scalar_twin);
        assert_string_equal(SPIKES_UNDER(engine, 1 << 4), " 0@5");
        check(engine, nt_save(engine, "flight.safetensors"));
        nt_close(engine);
        engine = open_text(pair(""), way);
        SPIKES_UNDER(engine, 1);
        check(engine, nt_load(engine, "flight.safetensors"));
        assert_string_equal(SPIKES_UNDER(engine, 1 << 6), " 0@17");
        check(engine, nt_command_run(engine, NT_SET, "taps=[net.v]"));
        assert_int_equal(nt_describe(engine)->generation, 1);
        assert_int_equal(nt_spike_steps(engine, nt_spikes(engine, NULL), 0), 1 << 7);
        assert_string_equal(SPIKES_UNDER(engine, 0, 0), " 1@24");
        nt_close(engine);
    }
}

TEST(what_decays_comes_to_rest) {
    nt_engine *engine = open_text(pair("    synapse_scale: 0.0001\n"), way_at(0));
    SPIKES_UNDER(engine, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    assert_below(fabs(((double *)tensor(engine, "net.v"))[1] / ((exp(-0.5) - exp(-2)) / 3) - 1),
                 1e-12);
    step(engine, 1000);
    assert_true(((double *)tensor(engine, "net.v"))[1] == 0 &&
                ((double *)tensor(engine, "net.g"))[1] == 0);
    nt_close(engine);
}

/* ---- Poisson kicks. With no leak, and a kick of 1, each voltage counts them. ---- */

#define COUNTERS 64
#define TRIALS 20000

static nt_engine *open_counters(unsigned seed) {
    return open_text(
        text_of("version: 1\nperiod: 100us\nseed: %u\ninputs: {hertz: %d}\ntaps: net.v\nnodes:\n"
                "  net: {op: lif_exp, generate: {neurons: %d, degree: 0}, groups: {all: {}}, tau: "
                "3600s,\n"
                "        kick: 1, threshold: 1000000, activate: {group: all, from: hertz}}\n",
                seed, COUNTERS, COUNTERS),
        way_at(0));
}

/* A word for each step, with a bit for each neuron that was kicked. */
static uint64_t *draw(nt_engine *engine, float hertz, float rise, size_t steps) {
    uint64_t *kicks = scratch(steps, sizeof *kicks);
    float rates[COUNTERS];
    double before[COUNTERS];
    for (size_t i = 0; i < COUNTERS; ++i)
        rates[i] = hertz + rise * (float)i;
    put(engine, "hertz", rates);
    memcpy(before, tensor(engine, "net.v"), sizeof before);
    for (size_t t = 0; t < steps; ++t) {
        step(engine, 1);
        const double *v = nt_view(engine, nt_tap(engine, "net.v"));
        for (size_t i = 0; i < COUNTERS; ++i)
            kicks[t] |= (uint64_t)(v[i] > before[i] + 0.5) << i;
        memcpy(before, v, sizeof before);
    }
    return kicks;
}

/* By how many standard deviations the steps with a kick in both are off a share of `chance`. */
static double surprise(const uint64_t *a, size_t i, const uint64_t *b, size_t j, size_t steps,
                       double chance) {
    double both = 0;
    for (size_t t = 0; t < steps; ++t)
        both += (double)(a[t] >> i & b[t] >> j & 1);
    return fabs(both - chance * (double)steps) / sqrt((double)steps * chance * (1 - chance));
}

TEST(poisson_kicks_come_at_each_neurons_live_rate) {
    nt_engine *engine = open_counters(1);
    const uint64_t *kicks = draw(engine, 50, 100, TRIALS);
    for (size_t i = 0; i < COUNTERS; ++i)
        assert_below(surprise(kicks, i, kicks, i, TRIALS, 0.005 + 0.01 * (double)i), 4);
    assert_true(*draw(engine, 0, -1, 1) == 0 && *draw(engine, 10000, 1000, 1) == UINT64_MAX);
    nt_close(engine);
}

TEST(they_are_independent_across_neurons_steps_and_seeds) {
    const uint64_t *kicks[2];
    for (unsigned seed = 0; seed < 2; ++seed) {
        nt_engine *engine = open_counters(seed + 1);
        kicks[seed] = draw(engine, 1000, 0, TRIALS);
        nt_close(engine);
    }
    for (size_t i = 0; i < COUNTERS; ++i) {
        for (size_t j = 0; j < i; ++j)
            assert_below(surprise(kicks[0], i, kicks[0], j, TRIALS, 0.01), 5);
        for (size_t lag = 1; lag <= 20; ++lag) {
            assert_below(surprise(kicks[0], i, kicks[0] + lag, i, TRIALS - lag, 0.01), 5);
            assert_below(
                surprise(kicks[0], i, kicks[0] + lag, (i + 1) % COUNTERS, TRIALS - lag, 0.01), 5);
        }
        assert_below(surprise(kicks[0], i, kicks[1], i, TRIALS, 0.01), 5);
    }
}

TEST(they_do_not_depend_on_the_period) {
    uint32_t crc[2];
    for (size_t i = 0; i < 2; ++i) {
        nt_engine *engine = open_text(
            text_of("version: 1\nperiod: %s\nnodes:\n  net: {op: lif_exp, generate: {neurons: 500, "
                    "groups: {in: 100}}, activate: {group: in, rate: 150}}\n",
                    i ? "1.8ms" : "0.3ms"),
            way_at(0));
        step(engine, i ? 50 : 300);
        assert_true(*(int64_t *)tensor(engine, "net.last_spike") > 0);
        crc[i] = tensor_crc(engine, "net.last_spike");
        nt_close(engine);
    }
    assert_int_equal(crc[0], crc[1]);
}

/* ---- Those who watch ---- */

static const nt_plugin_port *watched;
static uint32_t seen;
static uint32_t listed; /* the same, by `spike_times` */

static void *create(const nt_plugin_host *host) {
    watched = host->watch(host, "net.spikes", 0);
    return (void *)host;
}

static void after_act(void *plugin, uint64_t tick) {
    (void)tick;
    const nt_plugin_host *host = plugin;
    seen = host->spike_steps(host, watched, 0) | host->spike_steps(host, watched, 2);
    uint32_t neurons[2];
    uint32_t steps[2];
    listed = 0;
    for (size_t i = nt_min_size(2, host->spike_times(host, watched, neurons, steps, 2)); i--;)
        listed |= (uint32_t)(neurons[i] == 0) << steps[i];
}

TEST(plugins_and_subscribers_get_the_steps) {
    static const nt_plugin_class watcher = {NT_PLUGIN_HEAD, "watcher", create,
                                            .after_act = after_act};
    nt_options options = *way_at(0);
    options.plugins = (const nt_plugin_class *[]){&watcher};
    options.plugin_count = 1;
    nt_engine *engine = open_text(
        text_of(
            "%splugins: {w: {use: watcher}}\nstream: {address: 'ipc://steps.pub', steps: 1ms}\n",
            pair("")),
        &options);
    nt_subscriber *subscriber = nt_subscribe(nt_stream_address(engine), "steps.net", NULL);
    nt_record record = {0};
    for (int round = 0; round < 1000 && record.count < 3; ++round) {
        SPIKES_UNDER(engine, 1 << 1 | 1 << 6);
        assert_int_equal(seen, 1 << 2 | 1 << 7);
        assert_true(listed == seen && watched->steps == STEPS);
        nt_subscriber_next(subscriber, &record, sizeof record, 20000000);
    }
    assert_int_equal(record.count, 3);
    const uint32_t *indices = record.data;
    assert_true(indices[0] == 2 && indices[1] == 7 &&
                (indices[2] == STEPS + 1 || indices[2] == STEPS + 6));
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

TEST(mistakes_are_named) {
    static const char *const mistakes[][2] = {
        {"delay: 1.85ms", "'delay' is 1.85 ms, and must be a whole number of steps"},
        {"refractory: 2.25ms", "'refractory' is 2.25 ms"},
        {"step: 0.3ms", "'period' is 1 ms"},
        {"step: 10us", "has bits for 24 steps"},
        {"threshold: -52", "above 'reset'"},
        {"silence: frist", "did you mean 'first'"},
        {"silence: {ids: [0, 7]}", "no neuron with the id '7'"},
        {"silence: {from: mute}", "one of 'group' and 'ids'"},
    };
    for (size_t i = 0; i < NT_COUNT(mistakes); ++i)
        assert_refused(pair(text_of("    %s\n", mistakes[i][0])), way_at(0), NT_ERROR_MODEL,
                       mistakes[i][1]);
    nt_engine *engine = open_text(pair(""), way_at(0));
    assert_int_equal(nt_command_run(engine, NT_SET, "nodes.net.activate.rate=5"), NT_ERROR_MODEL);
    assert_contains(nt_last_error(engine), "or else 'train'");
    assert_int_equal(nt_tensor_write(engine, "net.step", &(int64_t){INT64_MAX}, 8),
                     NT_ERROR_ARGUMENT);
    assert_contains(nt_last_error(engine), "'net.step' counts ticks");
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(a_spike_lands_after_the_delay_unless_its_target_is_frozen),
          cmocka_unit_test(an_activated_neuron_loses_only_the_kick_of_the_step_at_which_it_fires),
          cmocka_unit_test(a_silenced_neuron_fires_and_sends_nothing),
          cmocka_unit_test(spikes_in_flight_outlast_a_checkpoint_and_a_rebuild),
          cmocka_unit_test(what_decays_comes_to_rest),
          cmocka_unit_test(poisson_kicks_come_at_each_neurons_live_rate),
          cmocka_unit_test(they_are_independent_across_neurons_steps_and_seeds),
          cmocka_unit_test(they_do_not_depend_on_the_period),
          cmocka_unit_test(plugins_and_subscribers_get_the_steps),
          cmocka_unit_test(mistakes_are_named))
