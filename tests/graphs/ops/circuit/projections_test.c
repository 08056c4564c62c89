/* A circuit's synapses: the rules, their weights and delays, tables, and coupled networks. */
#include "tests/support/editing.h"
#include "tests/support/spike_log.h"

#define SOURCES 200
#define TARGETS 300
#define LAST_STEP 100

/* A plastic projection lists its synapses. */
static const uint32_t *ends_of(const char *keys, size_t *count) {
    nt_engine *engine = open_text(
        text_of(HEAD "inputs: {r: 1}\nnodes: {net: {op: lif_exp, populations: {a: %d, b: %d},\n"
                     "  projections: {weight: 1, plasticity: {reward: r}, %s}}}\n",
                SOURCES, TARGETS, keys),
        way_at(0));
    *count = nt_tensor_find(engine, "net.gain")->count;
    const uint32_t *ends = tensor(engine, "net.plastic_edges");
    nt_close(engine);
    return ends;
}

/* Checks the mean and variance of the degrees of one end, which is 0 for sources. */
static void assert_degrees(const uint32_t *ends, size_t count, size_t end, double variance) {
    const size_t neurons = end ? TARGETS : SOURCES;
    double degrees[TARGETS] = {0};
    for (size_t i = 0; i < count; ++i) {
        assert_in_range(ends[3 * i + end], end * SOURCES, end * SOURCES + neurons - 1);
        ++degrees[ends[3 * i + end] - end * SOURCES];
    }
    double squares = 0;
    for (size_t i = 0; i < neurons; ++i)
        squares += pow(degrees[i] - (double)count / (double)neurons, 2);
    assert_below(fabs(squares / (double)neurons - variance), 0.35 * variance + 1e-9);
}

static size_t joined_pairs(const uint32_t *ends, size_t count) {
    bool *joined = scratch((size_t)SOURCES * TARGETS, sizeof *joined);
    size_t pairs = 0;
    for (size_t i = 0; i < count; ++i) {
        bool *pair = &joined[ends[3 * i] * TARGETS + ends[3 * i + 1] - SOURCES];
        pairs += !*pair;
        *pair = true;
    }
    return pairs;
}

TEST(each_rule_gives_its_degrees) {
    static const struct {
        const char *rule;
        double synapses, out_variance, in_variance, covered;
    } cases[] = {
        {"rule: all_to_all", 60000, 0, 0, 1},      {"probability: 1", 60000, 0, 0, 1},
        {"probability: 0.5", 30000, 75, 50, 0.5},  {"probability: 0.02", 1200, 5.9, 3.9, 0.02},
        {"indegree: 100", 30000, 150, 0, 0.3942},  {"outdegree: 150", 30000, 0, 100, 0.394},
        {"total: 30000", 30000, 150, 100, 0.3935}, {"coverage: 0.5", 41588, 208, 139, 0.5}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        size_t count = 0;
        const uint32_t *ends = ends_of(text_of("from: a, to: b, %s", cases[i].rule), &count);
        const bool by_chance = strstr(cases[i].rule, "probability: 0");
        assert_below(fabs((double)count - cases[i].synapses),
                     by_chance ? 4 * sqrt(cases[i].synapses) : 0.5);
        assert_degrees(ends, count, 0, cases[i].out_variance);
        assert_degrees(ends, count, 1, cases[i].in_variance);
        assert_below(fabs((double)joined_pairs(ends, count) / 60000 - cases[i].covered), 0.008);
        assert_true(!by_chance || joined_pairs(ends, count) == count);
    }
}

TEST(autapses_can_be_left_out) {
    static const char *const rules[] = {"rule: all_to_all", "probability: 0.9", "indegree: 199",
                                        "outdegree: 199", "total: 39800"};
    for (size_t i = 0; i < 2 * NT_COUNT(rules); ++i) {
        size_t count = 0;
        const uint32_t *ends = ends_of(
            text_of("from: a, to: a, autapses: %s, %s", i % 2 ? "true" : "false", rules[i / 2]),
            &count);
        size_t own = 0;
        for (size_t k = 0; k < count; ++k)
            own += ends[3 * k] == ends[3 * k + 1];
        assert_in_range(own, i % 2 ? 140 : 0, i % 2 ? 260 : 0);
        assert_true(i % 2 || i == 2 || count == 39800);
    }
}

#define PROBES 4000

typedef struct landings {
    double weights[PROBES];
    double delays[PROBES];
} landings;

/* One neuron fires at step 0, and has a synapse to each probe, whose voltage then shows it. */
static const landings *land(const char *keys, const nt_options *way) {
    nt_engine *engine =
        open_text(text_of("version: 1\nperiod: 0.1ms\nnodes: {net: {op: lif_exp, synapse: delta, "
                          "refractory_rule: nest,\n"
                          "  threshold: 1e5, tau: 3600s, populations: {b: %d, a: {size: 1, "
                          "first_voltage: 1e6}},\n"
                          "  projections: {from: a, to: b, rule: all_to_all, %s}}}\n",
                          PROBES, keys),
                  way);
    landings *seen = scratch(1, sizeof *seen);
    static double v[PROBES + 1];
    for (int at = 0; at <= LAST_STEP; ++at) {
        step(engine, 1);
        check(engine, nt_tensor_read(engine, "net.v", v, sizeof v));
        for (size_t i = 0; i < PROBES; ++i) {
            seen->delays[i] = seen->weights[i] != 0 ? seen->delays[i] : at;
            seen->weights[i] = seen->weights[i] != 0 ? seen->weights[i] : v[i];
        }
    }
    nt_close(engine);
    return seen;
}

static void assert_drawn(const double *values, double mean, double sd, double min, double max) {
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < PROBES; ++i) {
        assert_true(values[i] >= min && values[i] <= max);
        sum += values[i] - mean;
        squares += pow(values[i] - mean, 2);
    }
    assert_below(fabs(sum / PROBES), 4 * sd / sqrt(PROBES));
    assert_below(fabs(sqrt(squares / PROBES) / sd - 1), 0.07);
}

/* The moments are those of the distributions once they are cut, and rounded. */
TEST(weights_and_delays_follow_their_distributions) {
    const landings *seen =
        land("weight: {mean: -1, sd: 1}, delay: {mean: 0.75ms, sd: 0.375ms}", way_at(0));
    assert_drawn(seen->weights, -1.2876, 0.7935, -8, 0);
    assert_drawn(seen->delays, 7.77, 3.5, 1, 32);
    seen = land("weight: {mean: -2, sd: 1, distribution: lognormal}, delay: {min: 1ms, max: 3ms}",
                way_at(0));
    assert_drawn(seen->weights, -2, 1, -40, 0);
    assert_drawn(seen->delays, 20, 5.79, 10, 30);
    seen = land("weight: {mean: 1, sd: 3, min: -100}, delay: {mean: 2ms, sd: 1ms, min: 2ms}",
                way_at(0));
    assert_drawn(seen->weights, 1, 3, -20, 20);
    assert_drawn(seen->delays, 27.98, 6.03, 20, 85);
}

#define TABLE(keys)                                                                                \
    HEAD "nodes: {net: {op: lif_exp, edges: table.csv, synapse: delta, refractory_rule: nest, "    \
         "refractory: 0ms,\n  groups: {first: [a]}, populations: {first: {first_voltage: "         \
         "0}}, " keys "}}\n"

TEST(each_row_of_a_table_keeps_its_own_delay) {
    write_file("cells.csv", "id\na\nb\nc\n");
    write_file("table.csv", "pre,post,weight,Delay (ms)\nb,c,50,0.1\na,b,50,2.349\nx,a,9,9\n"
                            "a,b,50,0.25\na,c,20,4\na,c,20,4\n");
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            TABLE("columns: {delay: Delay (ms)}, neurons: cells.csv, unlisted: drop"), way);
        const spike_log log = run_logged(engine, "net", 5);
        assert_string_equal(spike_text(&log), " 0@0 1@3 2@4 1@23 2@24 2@40");
        nt_close(engine);
    }
    nt_engine *engine = open_text(TABLE(""), way_at(0));
    assert_contains(nt_describe(engine)->warnings, "`columns: {delay: Delay (ms)}`");
    nt_close(engine);
}

TEST(bad_delays_in_a_table_are_refused) {
    static const struct {
        const char *file;
        nt_status status;
        const char *message;
    } cases[] = {
        {"pre,post,weight,d\na,b,1,0.0015\n", NT_ERROR_MODEL,
         "from 'a' to 'b' has a delay of 0.0015 ms"},
        {"pre,post,weight,d\na,b,1,1e30\n", NT_ERROR_MODEL, "1 to 4096 steps"},
        {"pre,post,weight,d\na,b,1,1\nb,a,1,-1\n", NT_ERROR_DATA, "table.csv:3"},
        {"pre,post,weight,d\na,b,1,\n", NT_ERROR_DATA, "table.csv:2"},
        {"pre,post,weight,d,type\na,b,1,1,gap\n", NT_ERROR_DATA, "has gap junctions"},
        {",a,b\na,0,1\nb,1,0\n", NT_ERROR_MODEL, "delays need an edge list"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        write_file("table.csv", cases[i].file);
        assert_refused(TABLE("columns: {delay: d}"), way_at(0), cases[i].status, cases[i].message);
    }
    write_file("table.csv", "pre,post,weight,d\na,b,1,1\n");
    assert_refused(HEAD "nodes: {net: {op: lif, edges: table.csv, columns: {delay: d}}}\n",
                   way_at(0), NT_ERROR_MODEL, "need `op: lif_exp`");
}

#define RELAY "op: lif_exp, synapse: delta, refractory_rule: nest, refractory: 0ms"

TEST(two_networks_pass_a_spike_to_and_fro) {
    static const char *const periods[] = {"0.2ms", "1ms", "5ms"};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(periods); ++i) {
            nt_engine *engine =
                open_text(text_of("version: 1\nperiod: %s\nbatch: 2\nnodes:\n"
                                  "  ping: {" RELAY
                                  ", populations: {idle: 600, a: {size: 1, first_voltage: 0}},\n"
                                  "    projections: {network: pong, from: b, to: a, rule: "
                                  "one_to_one, weight: 9, delay: 5.1ms}}\n"
                                  "  pong: {" RELAY ", populations: {b: 1},\n"
                                  "    projections: {network: ping, from: a, to: b, total: 1, "
                                  "weight: 9, delay: 5.4ms}}\n",
                                  periods[i]),
                          way);
            const spike_log log =
                run_logged(engine, "ping", (int)(25000000 / nt_describe(engine)->period_ns));
            assert_string_equal(spike_text(&log),
                                " 600@0 1201@0 600@105 1201@105 600@210 1201@210");
            nt_close(engine);
        }
    }
}

TEST(a_circuit_hears_a_lif_network) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD "inputs: {x: {size: 1, kind: event}}\nnodes:\n"
                                           "  net: {" RELAY ", populations: {b: 1},\n"
                                           "    projections: {network: old, from: a, to: b, rule: "
                                           "all_to_all, weight: 9, delay: 1ms}}\n"
                                           "  old: {op: lif, generate: {neurons: 9, degree: 0}, "
                                           "groups: {a: [7]}, drive: {from: x, group: a}}\n",
                                      way);
        put_one(engine, "x", 2);
        const spike_log log = run_logged(engine, "net", 4);
        assert_string_equal(spike_text(&log), " 0@19");
        nt_close(engine);
    }
}

TEST(a_spike_of_a_longer_step_is_sent_when_that_ends) {
    nt_engine *engine = open_text(
        HEAD "nodes:\n  slow: {" RELAY ", step: 0.2ms, populations: {a: 1}, first_voltage: 0}\n"
             "  net: {" RELAY ", populations: {b: 1},\n"
             "    projections: {network: slow, from: a, to: b, total: 1, weight: 9, delay: 1ms}}\n",
        way_at(0));
    const spike_log log = run_logged(engine, "net", 3);
    assert_string_equal(spike_text(&log), " 0@11");
    nt_close(engine);
}

/* The mean voltage of 4,000 neurons at full scale, which never fire. Their sources fire at 100 Hz.
 */
static double mean_voltage(double scale, const char *rule) {
    nt_engine *engine = open_text(
        text_of(HEAD
                "nodes: {net: {op: lif_exp, scale: %g, rest: 0, reset: 0, threshold: 1e6,\n"
                "  synapse_tau: 2ms, inhibitory_tau: 10ms, tau: 5ms,\n"
                "  populations: {b: 4000, a: {size: 4000, threshold: 1, full_scale_rate: 100}},\n"
                "  activate: {group: a, rate: 100}, voltages: b,\n"
                "  poisson: {group: b, sources: 1, rate: 500, weight: 1},\n"
                "  projections: {from: a, to: b, %s}}}\noutputs: {v: net.voltages}\n",
                scale, rule),
        way_at(0));
    const size_t count = (size_t)(4000 * scale);
    double sum = 0;
    step(engine, 60);
    for (int tick = 0; tick < 100; ++tick) {
        step(engine, 1);
        const float *v = output(engine, "v");
        for (size_t i = 0; i < count; ++i)
            sum += v[i];
    }
    nt_close(engine);
    return sum / 100 / (double)count;
}

TEST(scaling_keeps_the_mean_input_however_the_counts_round) {
    static const struct {
        const char *rule;
        double mean; /* of rate * weight * tau, over the projection and the Poisson input */
    } cases[] = {{"indegree: 4, weight: 2", 2.6},
                 {"outdegree: 15, weight: 1", 4},
                 {"total: 20000, weight: -1", -4}};
    static const double scales[] = {0.1, 1, 2};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        for (size_t k = 0; k < NT_COUNT(scales); ++k)
            assert_below(fabs(mean_voltage(scales[k], cases[i].rule) - cases[i].mean), 0.15);
    }
}

TEST(a_lone_source_is_no_autapse_of_others) {
    nt_engine *engine = open_text(
        HEAD
        "nodes: {net: {" RELAY ", populations: {a: {size: 1, first_voltage: 0}, b: 1},\n"
        "  projections: {from: a, to: b, indegree: 1, autapses: false, weight: 9, delay: 1ms}}}\n",
        way_at(0));
    const spike_log log = run_logged(engine, "net", 2);
    assert_string_equal(spike_text(&log), " 0@0 1@10");
    nt_close(engine);
    assert_refused(HEAD
                   "nodes: {net: {op: lif_exp, populations: {a: 1, b: 5}, groups: {all: {}},\n"
                   "  projections: {from: a, to: all, indegree: 1, autapses: false, weight: 1}}}\n",
                   way_at(0), NT_ERROR_MODEL, "two neurons or more");
}

TEST(bad_projections_are_refused) {
    static const char *const cases[][2] = {
        {"weight: 1", "exactly one of 'rule'"},
        {"weight: 1, total: 3, indegree: 2", "exactly one of 'rule'"},
        {"total: 3", "needs a 'weight'"},
        {"weight: 1, rule: one_to_one", "'a' has 1 neurons and 'b' has 100000"},
        {"weight: 1, total: 1, network: other}, step: 0.2ms, groups: {", "could fire twice"},
        {"weight: 1, indegree: 100000", "1e+10 synapses"},
        {"weight: {min: 2, max: 1}, total: 1", "'min' is above 'max'"},
        {"weight: {mean: 1, sd: 0.1, min: 5}, total: 1", "next to none"},
        {"weight: {mean: 1, min: 5}, total: 1", "not between"},
        {"weight: {mean: 0, sd: 1, distribution: lognormal}, total: 1", "cannot be 0"},
        {"weight: 1, total: 1, delay: 0.15ms", "whole number of steps"},
        {"weight: 1, total: 1, delay: {mean: 300ms, sd: 100ms}", "a lower 'max'"},
        {"weight: 1, total: 1, network: other, delay: {mean: 2ms, sd: 1ms}",
         "this one can be 0.1 ms"},
        {"weight: 1, total: 1, network: net", "that is this node"},
        {"weight: 1, total: 1, network: x", "no node of that name"},
        {"weight: 1, total: 1, network: hushed", "can silence its neuron '0'"},
        {"rule: edges", "and no other key"},
        {"rule: edges, plasticity: {reward: x}", "no edge joins"},
        {"weight: 1, total: 1}, scale: 2, groups: {", "needs its 'full_scale_rate'"},
        {"weight: 1, rule: all_to_all}, scale: 2, groups: {", "to be scaled"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(
            text_of(HEAD "inputs: {x: 1}\nnodes:\n  other: {op: lif_exp, populations: {a: 1}}\n"
                         "  hushed: {op: lif_exp, populations: {a: 1}, silence: a}\n"
                         "  net: {op: lif_exp, populations: {a: 1, b: 100000}, projections: {from: "
                         "a, to: b, %s}}\n",
                    cases[i][0]),
            way_at(0), NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(each_rule_gives_its_degrees), cmocka_unit_test(autapses_can_be_left_out),
          cmocka_unit_test(weights_and_delays_follow_their_distributions),
          cmocka_unit_test(each_row_of_a_table_keeps_its_own_delay),
          cmocka_unit_test(bad_delays_in_a_table_are_refused),
          cmocka_unit_test(two_networks_pass_a_spike_to_and_fro),
          cmocka_unit_test(a_circuit_hears_a_lif_network),
          cmocka_unit_test(a_spike_of_a_longer_step_is_sent_when_that_ends),
          cmocka_unit_test(scaling_keeps_the_mean_input_however_the_counts_round),
          cmocka_unit_test(a_lone_source_is_no_autapse_of_others),
          cmocka_unit_test(bad_projections_are_refused))
