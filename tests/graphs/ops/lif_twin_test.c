/* Every tuned LIF path against the scalar twin, bit for bit, on networks of awkward shapes. */
#include <math.h>

#include "kernels/support/random.h"
#include "tests/support/harness.h"

typedef struct trace {
    uint32_t *frames; /* the twin's CRC of each tick */
    bool recording;
    size_t spikes;
} trace;

/* New values every tick: small ones for drives, and now and then a pulse or a reward. */
static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    uint64_t random = tick;
    const nt_port_info *input = NULL;
    for (nt_port port = 0; (input = nt_port_at(engine, port))->kind == NT_PORT_INPUT; ++port) {
        float *values = malloc(input->size * sizeof *values);
        for (size_t k = 0; k < input->size; ++k)
            values[k] =
                (float)(nt_random_unit(&random) * (input->input_kind == NT_EVENT ? 8 : 0.3));
        if (input->input_kind != NT_EVENT || nt_random_next(&random) % 5 == 0)
            check(engine, nt_write(engine, port, values, input->size));
        free(values);
    }
    return true;
}

static bool follow(nt_engine *engine, uint64_t tick, void *user) {
    trace *t = user;
    size_t count = 0;
    if (t->recording) {
        t->frames[tick] = frame_crc(engine);
        spike_crc(engine, &count);
        t->spikes += count;
    } else if (t->frames[tick] != frame_crc(engine)) {
        fail_msg("%s differs from the twin at tick %d", nt_describe(engine)->device, (int)tick);
    }
    return true;
}

static void run(nt_engine *engine, trace *t, uint64_t ticks, nt_pace pace) {
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = ticks,
                                                   .before = feed,
                                                   .after = follow,
                                                   .user = t,
                                                   .pace = pace}));
}

/* Runs a third of the ticks singly and the rest free, then that rest again from the twin's
 * snapshot. Returns the twin's spikes a tick. */
static double compare_with_twin(const char *model, uint64_t ticks) {
    trace t = {.frames = scratch(ticks, sizeof(uint32_t)), .recording = true};
    nt_engine *twin = open_text(model, &scalar_twin);
    run(twin, &t, ticks / 3, NT_PACE_FREE);
    nt_snapshot *third = nt_snapshot_take(twin);
    run(twin, &t, ticks - ticks / 3, NT_PACE_FREE);
    t.recording = false;
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model, way);
        run(engine, &t, ticks / 3, NT_PACE_FREE);
        run(engine, &t, ticks - ticks / 3, NT_PACE_OPEN_LOOP);
        assert_same_tensors(engine, twin);
        check(engine, nt_snapshot_restore(engine, third));
        run(engine, &t, ticks - ticks / 3, NT_PACE_FREE);
        assert_same_tensors(engine, twin);
        nt_close(engine);
    }
    nt_snapshot_free(third);
    nt_close(twin);
    return (double)t.spikes / (double)ticks;
}

static const char *model_of(const char *network, unsigned neurons, const char *keys) {
    return text_of(
        HEAD
        "inputs: {x: %u, one: 1, pulse: {size: 1, kind: event}, reward: {size: 1, kind: event}}\n"
        "nodes:\n  net:\n    op: lif\n    %s\n"
        "    groups: {all: {}, tens: {id: {prefix: ['0', '1']}}}\n"
        "    baseline_max: 0.06\n    floor: -0.5\n"
        "    drive: [{from: x, group: all}, {from: one, group: tens}]\n"
        "    stimulate: {from: pulse, group: tens, amount: 0.1}\n"
        "    rates: {groups: [tens, all], neurons: tens}\n%s"
        "outputs: {rates: net.rates, each: net.neuron_rates}\n",
        neurons, network, keys);
}

static const char *generated(unsigned neurons, unsigned degree, const char *keys) {
    return model_of(text_of("generate: {neurons: %u, degree: %u}", neurons, degree), neurons, keys);
}

#define BUSY "    synapse_scale: 0.004\n    noise: {kicks: 40, amount: 0.3}\n"
#define PLASTIC "    plasticity: {pre: all, post: tens, reward: reward, learning_rate: 0.05}\n"
#define ALWAYS_FIRING "    threshold: -100\n    refractory: 0ms\n    synapse_scale: 0.013\n"

static const unsigned sizes[] = {1, 31, 32, 33, 1025};

TEST(sizes_around_a_word_and_a_tile) {
    for (size_t i = 0; i < NT_COUNT(sizes); ++i)
        assert_true(compare_with_twin(generated(sizes[i], 12, sizes[i] > 1 ? BUSY PLASTIC : BUSY),
                                      120) > 0.05 * sizes[i]);
}

TEST(everyone_fires_every_tick) {
    for (size_t i = 0; i < NT_COUNT(sizes); ++i)
        assert_true(
            compare_with_twin(
                generated(sizes[i], 40, sizes[i] > 1 ? ALWAYS_FIRING PLASTIC : ALWAYS_FIRING),
                60) == sizes[i]);
}

TEST(no_edges) {
    assert_true(compare_with_twin(generated(700, 0, BUSY), 60) > 30);
}

TEST(a_larger_network_with_taps_and_a_long_refractory_period) {
    const char *model = generated(9000, 30,
                                  "    synapse_scale: 0.004\n    refractory: 20ms\n    noise: "
                                  "{kicks: 1500, amount: 0.3}\n" PLASTIC);
    assert_true(compare_with_twin(
                    text_of("%staps: [net.v, net.gain, net.mean_rates, net.last_spike]\n", model),
                    150) > 200);
}

#define HUB_NEURONS 100001

/* Neuron 7 hears everyone and talks to everyone. No two weights are equal, so the order of its
 * sums shows, and there are more of them than a code book holds. */
static void write_hub(void) {
    FILE *file = open_file("hub.csv", "w");
    fputs("pre,post,weight\n", file);
    uint64_t random = 5;
    for (unsigned i = 0; i < HUB_NEURONS; ++i) {
        if (i != 7)
            fprintf(file, "%u,7,%.7f\n7,%u,%.7f\n", i, nt_random_unit(&random) - 0.45, i,
                    nt_random_unit(&random));
    }
    fclose(file);
}

TEST(a_hub_of_100000_edges_each_way) {
    write_hub();
    assert_true(compare_with_twin(model_of("edges: hub.csv", HUB_NEURONS, BUSY PLASTIC), 51) >
                5000);
    assert_true(compare_with_twin(model_of("edges: hub.csv", HUB_NEURONS, ALWAYS_FIRING), 6) ==
                HUB_NEURONS);
}

typedef double weigher(uint64_t *random);

static double balanced(uint64_t *random) {
    return 0.1 * (nt_random_unit(random) - 0.5);
}

static double inhibiting(uint64_t *random) {
    return nt_random_unit(random) - 0.7;
}

/* Large ones swallow the small, so a sum in any other order is far off. */
static double of_every_magnitude(uint64_t *random) {
    return ldexp(nt_random_unit(random) - 0.5, (int)(nt_random_next(random) % 60) - 40);
}

static double overflowing(uint64_t *random) {
    return 6e38 * (nt_random_unit(random) - 0.5);
}

#define SENDERS 2500

/* Receivers come first, 32 to a row as a GPU's warps have them: alone, in twos and in crowds, and
 * hearing more than one batch holds. */
static void write_receivers(weigher *weigh) {
    static const unsigned heard[][5] = {{63},
                                        {64},
                                        {65, 3},
                                        {96, 97},
                                        {129, 128, 20},
                                        {70, 70, 70, 70, 70},
                                        {700, 64, 80, 0, 129},
                                        {SENDERS},
                                        {1025, 1024}};
    const unsigned receivers = 32 * NT_COUNT(heard);
    FILE *file = open_file("receivers.csv", "w");
    fputs("pre,post,weight\n", file);
    uint64_t random = 11;
    for (unsigned receiver = 0; receiver < receivers; ++receiver) {
        const unsigned place = receiver % 32;
        const size_t count = nt_max_size(place % 7 ? 0 : heard[receiver / 32][place / 7], 1);
        for (unsigned sender = 0; sender < count; ++sender)
            fprintf(file, "%u,%u,%.9g\n", 10000 + sender, 2000 + receiver, weigh(&random));
    }
    fclose(file);
}

TEST(runs_of_inputs_of_many_lengths_and_weights) {
    static weigher *const weighers[] = {balanced, inhibiting, of_every_magnitude, overflowing};
    static const char *const floors[] = {"null", "0", "-0.5"};
    for (size_t i = 0; i < NT_COUNT(weighers); ++i) {
        write_receivers(weighers[i]);
        for (size_t k = 0; k < NT_COUNT(floors); ++k) {
            const char *model = text_of(
                HEAD "inputs: {x: %d}\nnodes:\n  net:\n    op: lif\n    edges: receivers.csv\n"
                     "    threshold: 1e-6\n    refractory: 0ms\n    floor: %s\n"
                     "    groups: {senders: {id: {prefix: '1'}}}\n"
                     "    drive: {from: x, group: senders}\ntaps: [net.v]\n",
                SENDERS, floors[k]);
            assert_true(compare_with_twin(model, 12) > 0.99 * SENDERS);
        }
    }
}

TEST(more_groups_and_stimuli_than_a_block_has_threads) {
    const char *groups = "all: {}";
    const char *names = "all";
    const char *stimuli = "{from: pulse, group: all, amount: 0.1}";
    for (unsigned i = 0; i < 600; ++i) {
        groups = text_of("%s, g%u: [%u, %u]", groups, i, i, 1099 - i);
        names = text_of("%s, g%u", names, i);
        stimuli = text_of("%s, {from: pulse, group: g%u, amount: 0.%u}", stimuli, i, i);
    }
    const char *model = text_of(HEAD "inputs: {pulse: {size: 1, kind: event}}\nnodes:\n  net:\n    "
                                     "op: lif\n    generate: {neurons: 1100}\n"
                                     "    synapse_scale: 0.002\n    groups: {%s}\n    rates: "
                                     "{groups: [%s]}\n    stimulate: [%s]\noutputs: {rates: net}\n",
                                groups, names, stimuli);
    assert_true(compare_with_twin(model, 60) > 30);
}

static const char *exponential(const char *network, unsigned neurons, const char *keys) {
    return text_of(
        HEAD "inputs: {x: %u, one: 1, pulse: {size: 1, kind: event}}\n"
             "nodes:\n  hertz: {op: scale, from: x, by: 400}\n  net:\n    op: lif_exp\n    %s\n"
             "    groups: {all: {}, tens: {id: {prefix: ['0', '1']}}}\n"
             "    activate:\n      - {group: tens, from: one, rate: 300}\n      - {ids: 0, train: "
             "pulse}\n%s"
             "    silence: {ids: 0, from: pulse}\n    rates: {groups: [tens, all], neurons: tens}\n"
             "outputs: {rates: net.rates, each: net.neuron_rates}\ntaps: [net.v, net.g, "
             "net.last_spike]\n",
        neurons, network, keys);
}

#define ALL_KICKED "      - {group: all, from: hertz, refractory: true}\n"

TEST(exponential_synapses_at_those_sizes) {
    for (size_t i = 0; i < NT_COUNT(sizes); ++i) {
        const char *network = text_of("generate: {neurons: %u, degree: 12}", sizes[i]);
        assert_true(compare_with_twin(exponential(network, sizes[i], ALL_KICKED), 120) >
                    0.04 * sizes[i]);
    }
}

TEST(exponential_synapses_that_rest_coast_and_fire_on_their_own) {
    static const char *const keys[] = {
        "", "    synapse_scale: 1.5\n    reset: -60\n    refractory: 7ms\n    delay: 1ms\n",
        "    step: 1ms\n    delay: 5ms\n    refractory: 0ms\n    tau: 1ms\n    synapse_tau: 1ms\n",
        "    step: 50us\n    reset: -44\n    kick: 3\n    tau: 10s\n    synapse_tau: 1us\n"};
    for (size_t i = 0; i < NT_COUNT(keys); ++i)
        assert_true(
            compare_with_twin(exponential("generate: {neurons: 2999, degree: 6}", 2999, keys[i]),
                              150) > 100);
}

TEST(exponential_synapses_through_that_hub) {
    write_hub();
    assert_true(compare_with_twin(exponential("edges: hub.csv", HUB_NEURONS, ALL_KICKED), 12) >
                4000);
}

TEST_MAIN(cmocka_unit_test(exponential_synapses_at_those_sizes),
          cmocka_unit_test(exponential_synapses_that_rest_coast_and_fire_on_their_own),
          cmocka_unit_test(exponential_synapses_through_that_hub),
          cmocka_unit_test(sizes_around_a_word_and_a_tile),
          cmocka_unit_test(everyone_fires_every_tick), cmocka_unit_test(no_edges),
          cmocka_unit_test(a_larger_network_with_taps_and_a_long_refractory_period),
          cmocka_unit_test(a_hub_of_100000_edges_each_way),
          cmocka_unit_test(runs_of_inputs_of_many_lengths_and_weights),
          cmocka_unit_test(more_groups_and_stimuli_than_a_block_has_threads))
