/* Each LIF rule against a value worked out here, on networks of a few neurons. */
#include "kernels/support/processor.h"
#include "tests/support/harness.h"

/* With this tau the decay is exactly 1, so that voltages simply add up. */
#define NO_LEAK "    tau: 1e9s\n"

static nt_engine *open_network(const nt_options *way, const char *edges, const char *keys) {
    write_file("neurons.csv", "id\na\nb\nc\n");
    write_file("edges.csv", text_of("pre,post,weight\n%s", edges));
    return open_text(
        text_of(HEAD "inputs: {x: 3, one: {size: 1, kind: event}}\n"
                     "nodes:\n  net:\n    op: lif\n    edges: edges.csv\n    neurons: neurons.csv\n"
                     "    groups: {all: {}, a: [a], b: [b], cac: [c, a, c]}\n%s",
                keys),
        way);
}

#define DRIVEN "    drive: {from: x, group: all}\n"

/* Drives the three neurons for one tick, and returns their spikes as bits. */
static uint32_t tick(nt_engine *engine, float a, float b, float c) {
    put(engine, "x", (float[]){a, b, c});
    step(engine, 1);
    return *(const uint32_t *)nt_view(engine, nt_spikes(engine, NULL));
}

static float voltage(nt_engine *engine, int neuron) {
    return ((float *)tensor(engine, "net.v"))[neuron];
}

/* Whether all of 200 neurons, enough for whole vectors, spike when driven to `drive`. */
static bool spikes_at(const nt_options *way, const char *threshold, float drive) {
    nt_engine *engine = open_text(
        text_of(HEAD "inputs: {x: 1}\nnodes:\n  net:\n    op: lif\n"
                     "    generate: {neurons: 200, degree: 0, groups: {all: 200}}\n" NO_LEAK DRIVEN
                     "    threshold: %s\n",
                threshold),
        way);
    put_one(engine, "x", drive);
    step(engine, 1);
    size_t count = 0;
    spike_crc(engine, &count);
    assert_true(count == 0 || count == 200);
    nt_close(engine);
    return count;
}

TEST(the_threshold_is_reached_inclusively_and_in_f64) {
    FOR_EACH_WAY() {
        assert_true(spikes_at(way, "1", 1));
        assert_false(spikes_at(way, "1", nextafterf(1, 0)));
        /* 0.7F is just below 0.7, and 0.1F just above 0.1. */
        assert_false(spikes_at(way, "0.7", 0.7F));
        assert_true(spikes_at(way, "0.7", nextafterf(0.7F, 1)));
        assert_true(spikes_at(way, "0.1", 0.1F));
    }
}

#define LEAKING_NEURONS 256

static float leaked(float v, float decay, float baseline) {
    return (float)((double)v * decay + baseline);
}

/* A voltage, far smaller or far larger than the baseline, that one rounding would leak otherwise
 * than two. 0 if it finds none. */
static float find_tie(float decay, float baseline, bool small) {
    const float half_step = (nextafterf(baseline, 1) - baseline) / 2;
    for (int odd = 1; odd < 64; odd += 2) {
        const float v = small ? (float)odd * half_step / decay : (float)odd * -0x1p60F;
        if (fmaf(v, decay, baseline) != leaked(v, decay, baseline))
            return v;
    }
    return 0;
}

TEST(a_leak_is_rounded_to_f64_and_then_to_f32) {
    size_t ties[2] = {0};
    for (int tau = 2; tau < 40; ++tau) {
        const float decay = (float)exp(-1.0 / tau);
        FOR_EACH_WAY() {
            nt_engine *engine =
                open_text(text_of(HEAD "nodes: {net: {op: lif, generate: {neurons: %d, degree: 0}, "
                                       "baseline_max: 0.1, tau: %dms}}",
                                  LEAKING_NEURONS, tau),
                          way);
            step(engine, 1);
            const float *baselines = tensor(engine, "net.v");
            float v[LEAKING_NEURONS];
            for (size_t i = 0; i < LEAKING_NEURONS; ++i) {
                v[i] = find_tie(decay, baselines[i], i % 2);
                ties[i % 2] += v[i] != 0;
            }
            set_tensor(engine, "net.v", v);
            step(engine, 1);
            for (size_t i = 0; i < LEAKING_NEURONS; ++i)
                v[i] = leaked(v[i], decay, baselines[i]);
            assert_memory_equal(tensor(engine, "net.v"), v, sizeof v);
            nt_close(engine);
        }
    }
    assert_true(ties[0] && ties[1]);
}

TEST(a_refractory_neuron_leaks_and_receives_but_does_not_spike) {
    const double decay = (float)exp(-1 / 20.0);
    FOR_EACH_WAY() {
        nt_engine *engine = open_network(way, "a,a,3\n", DRIVEN "    refractory: 2ms\n");
        assert_int_equal(tick(engine, 2, 0, 0), 1);
        assert_true(voltage(engine, 0) == 3);
        assert_int_equal(tick(engine, 0, 0, 0), 0);
        assert_true(voltage(engine, 0) == (float)(3 * decay));
        assert_int_equal(tick(engine, 0, 0, 0), 0);
        assert_int_equal(tick(engine, 0, 0, 0), 1);
        nt_close(engine);
    }
}

TEST(the_floor_applies_to_each_edge_in_source_order) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_network(way, "b,c,0.75\na,c,-10\n", NO_LEAK DRIVEN "    floor: -0.5\n");
        assert_int_equal(tick(engine, 1, 1, 0), 3);
        assert_true(voltage(engine, 2) == 0.25F);
        nt_close(engine);
    }
}

TEST(fractional_and_repeated_rows_make_one_f32_weight) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_network(way, "a,b,-7.1\na,c,0.3\na,b,7.3\n",
                         NO_LEAK DRIVEN "    floor: -0.1\n    synapse_scale: 0.7\n");
        tick(engine, 1, 0, 0);
        assert_true(voltage(engine, 1) == (float)((float)(-7.1 + 7.3) * 0.7));
        assert_true(voltage(engine, 2) == (float)(0.3F * 0.7));
        nt_close(engine);
    }
}

/* 200 * 0.005 rounds to 1, while an FMA would keep the 2e-17 above it. */
TEST(an_addend_is_rounded_before_it_is_added) {
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_network(way, "a,b,200\n", NO_LEAK DRIVEN "    synapse_scale: 0.005\n");
        tick(engine, 1, -1, 0);
        assert_true(fma(200, 0.005, -1) != 0);
        assert_true(voltage(engine, 1) == 0);
        nt_close(engine);
    }
}

TEST(drives_keep_their_order_and_repeats) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_network(
            way, "",
            NO_LEAK
            "    threshold: 1e30\n    drive: [{from: x, group: cac}, {from: one, group: cac}]\n");
        put_one(engine, "one", 0.25F);
        tick(engine, 1e8F, 2, -1e8F);
        assert_true(voltage(engine, 0) == 2.25F);
        assert_true(voltage(engine, 1) == 0);
        assert_true(voltage(engine, 2) == 0.5F);
        nt_close(engine);
    }
}

TEST(stimulation_lasts_whole_ticks_up_to_its_cap) {
    static const struct {
        float asked;
        float ticks;
    } cases[] = {{0.9F, 0}, {2.7F, 2}, {1e12F, 5}, {INFINITY, 0}, {-3, 0}, {NAN, 0}};
    FOR_EACH_WAY() {
        nt_engine *engine = open_network(
            way, "", NO_LEAK "    stimulate: {from: one, group: cac, amount: 0.125, cap: 5ms}\n");
        for (size_t i = 0; i < NT_COUNT(cases); ++i) {
            check(engine, nt_reset(engine, NT_RESET_ALL));
            put_one(engine, "one", cases[i].asked);
            step(engine, 8);
            assert_true(voltage(engine, 2) == 0.125F * cases[i].ticks);
        }
        nt_close(engine);
    }
}

TEST(noise_goes_on_from_the_baselines_and_can_kick_twice) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_network(
            way, "",
            NO_LEAK
            "    threshold: 1e6\n    baseline_max: 0.5\n    noise: {kicks: 7, amount: 1}\n");
        float baseline[3];
        float v[3] = {0};
        uint32_t x = 1;
        for (int draw = 0; draw < 3 + 4 * 7; ++draw) {
            x ^= x << 13;
            x ^= x >> 17;
            x ^= x << 5;
            if (draw < 3)
                baseline[draw] = (float)(x / 4294967296.0 * 0.5);
            else
                v[x % 3] += 1;
            for (int i = 0; draw > 3 && draw % 7 == 2 && i < 3; ++i)
                v[i] += baseline[i];
        }
        step(engine, 4);
        assert_memory_equal(tensor(engine, "net.v"), v, sizeof v);
        nt_close(engine);
    }
}

TEST(rates_count_each_neuron_once) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_network(
            way, "",
            NO_LEAK DRIVEN "    rates: {groups: [all, cac], neurons: [cac, b], alpha: 0.5}\n"
                           "outputs: {groups: net.rates, neurons: net.neuron_rates}\n");
        tick(engine, 0, 0, 1);
        tick(engine, 0, 1, 0);
        assert_memory_equal(output(engine, "groups"), ((float[]){250, 125}), 2 * sizeof(float));
        assert_memory_equal(output(engine, "neurons"), ((float[]){250, 0, 500}), 3 * sizeof(float));
        nt_close(engine);
    }
}

#define PLASTIC                                                                                    \
    NO_LEAK DRIVEN                                                                                 \
        "    synapse_scale: 0.01\n    plasticity: {pre: all, post: all, reward: one, window: 10ms"

TEST(the_budget_keeps_the_heaviest_excitatory_edges) {
    nt_engine *engine = open_network(way_at(0), "a,a,9\na,b,2\na,c,-9\nb,a,2\nb,c,1\nc,a,5\n",
                                     PLASTIC ", budget: 2}\n");
    assert_memory_equal(tensor(engine, "net.plastic_edges"), ((uint32_t[]){0, 1, 1, 2, 0, 5}),
                        6 * sizeof(uint32_t));
    nt_close(engine);
}

/* Pairs a before b, rewards that, and sends a spike through the new gain. */
static void check_pairing(nt_engine *engine) {
    tick(engine, 1, 0, 0);
    tick(engine, 0, 0, 0);
    tick(engine, 0, 0, 0);
    assert_int_equal(tick(engine, 0, 1, 0), 2);
    float trace = (float)(0.1 * exp(-3 / 20.0));
    assert_memory_equal(tensor(engine, "net.trace"),
                        ((float[]){trace, (float)(-0.05 * exp(-3 / 20.0))}), 2 * sizeof(float));
    for (int wait = 0; wait < 10; ++wait)
        tick(engine, 0, 0, 0);
    /* The spike is 11 ticks after b's, so it pairs with nothing. */
    put_one(engine, "one", 2);
    assert_int_equal(tick(engine, 1, 0, 0), 1);
    trace = (float)(trace * exp(-11 / 5000.0));
    float gain = (float)(1 + 0.5 * tanh(2) * trace);
    assert_true(((float *)tensor(engine, "net.trace"))[0] == trace);
    assert_true(((float *)tensor(engine, "net.gain"))[0] == gain);
    assert_true(voltage(engine, 1) == (float)(4.0 * gain * 0.01));
}

TEST(a_rewarded_pair_changes_its_gain_also_across_tick_2_to_the_32) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_network(way, "a,b,4\nb,a,4\n", PLASTIC ", learning_rate: 0.5}\n");
        check_pairing(engine);
        check(engine, nt_reset(engine, NT_RESET_ALL));
        set_tensor(engine, "net.tick", &(int64_t){(INT64_C(1) << 32) - 2});
        check_pairing(engine);
        nt_close(engine);
    }
}

TEST(a_host_that_flushes_subnormals_changes_nothing) {
#if defined(__x86_64__)
    const nt_float_mode flushing = NT_FLOAT_EXACT | 0x8040;
#else
    const nt_float_mode flushing = 1U << 24;
#endif
    const float expected = (float)(1e-40F * (double)(float)exp(-1 / 20.0));
    FOR_EACH_WAY() {
        nt_engine *engine = open_network(way, "", DRIVEN);
        nt_float_mode before = nt_float_mode_swap(flushing);
        tick(engine, 1e-40F, 0, 0);
        assert_int_equal(nt_float_mode_swap(before), flushing);
        assert_true(expected > 0 && voltage(engine, 0) == expected);
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(the_threshold_is_reached_inclusively_and_in_f64),
          cmocka_unit_test(a_leak_is_rounded_to_f64_and_then_to_f32),
          cmocka_unit_test(a_refractory_neuron_leaks_and_receives_but_does_not_spike),
          cmocka_unit_test(the_floor_applies_to_each_edge_in_source_order),
          cmocka_unit_test(fractional_and_repeated_rows_make_one_f32_weight),
          cmocka_unit_test(an_addend_is_rounded_before_it_is_added),
          cmocka_unit_test(drives_keep_their_order_and_repeats),
          cmocka_unit_test(stimulation_lasts_whole_ticks_up_to_its_cap),
          cmocka_unit_test(noise_goes_on_from_the_baselines_and_can_kick_twice),
          cmocka_unit_test(rates_count_each_neuron_once),
          cmocka_unit_test(the_budget_keeps_the_heaviest_excitatory_edges),
          cmocka_unit_test(a_rewarded_pair_changes_its_gain_also_across_tick_2_to_the_32),
          cmocka_unit_test(a_host_that_flushes_subnormals_changes_nothing))
