/* A circuit's plastic projections, against the rule worked out from its spikes. */
#include "tests/support/editing.h"
#include "tests/support/spike_log.h"

#define NEURONS 60
#define TICKS 40
#define STEPS 50

static double clamp(double x, double low, double high) {
    return fmin(fmax(x, low), high);
}

static float reward_at(int tick) {
    return tick % 3 == 2 ? 2 * noise_at((uint64_t)tick, 0, 5) : 0;
}

/* Goes step by step, with the default constants but for a learning rate of 0.3. */
static double expected_gain(const bool (*fired)[NEURONS], uint32_t source, uint32_t target) {
    double gain = 1;
    double trace = 0;
    double source_at = -1e9;
    double target_at = -1e9;
    for (int at = 0; at < TICKS * STEPS; ++at) {
        trace *= exp(-1 / 50000.0);
        const double reward = at % STEPS ? 0 : reward_at(at / STEPS);
        if (reward != 0)
            gain = clamp(gain + 0.3 * tanh(reward) * trace - 0.0001 * (gain - 1), 0.9, 1.1);
        if (fired[at][source] && at - target_at <= 1000)
            trace -= 0.05 * exp(-(at - target_at) / 200);
        if (fired[at][target] && at - source_at <= 1000)
            trace += 0.1 * exp(-(at - source_at) / 200);
        source_at = fired[at][source] ? at : source_at;
        target_at = fired[at][target] ? at : target_at;
    }
    return gain;
}

static void check_gains(const char *keys, const nt_options *way) {
    nt_engine *engine = open_text(text_of("version: 1\nperiod: 5ms\ninputs: {r: 1}\nnodes: {net: "
                                          "{op: lif_exp, poisson: {rate: 900, weight: 2.4},\n"
                                          "  %s, plasticity: {reward: r, learning_rate: 0.3}}}}\n",
                                          keys),
                                  way);
    spike_log log = {0};
    for (int tick = 0; tick < TICKS; ++tick) {
        put_one(engine, "r", reward_at(tick));
        step(engine, 1);
        log_spikes(&log, engine, "net");
    }
    bool(*fired)[NEURONS] = scratch((size_t)TICKS * STEPS, sizeof *fired);
    for (size_t i = 0; i < log.count; ++i)
        fired[log.spikes[i].step][log.spikes[i].neuron] = true;
    const uint32_t *ends = tensor(engine, "net.plastic_edges");
    const float *gains = tensor(engine, "net.gain");
    size_t moved = 0;
    for (size_t i = 0; i < nt_tensor_find(engine, "net.gain")->count; ++i) {
        assert_true(ends[3 * i] < 40);
        const double expected =
            expected_gain((const bool(*)[NEURONS])fired, ends[3 * i], ends[3 * i + 1]);
        assert_below(fabs(gains[i] - expected), 2e-6);
        moved += fabs(expected - 1) > 0.01;
    }
    assert_true(moved > 100);
    nt_close(engine);
}

TEST(gains_follow_the_rule) {
    FOR_EACH_WAY() {
        check_gains("populations: {a: 40, b: 20}, groups: {all: {}},\n"
                    "projections: {from: a, to: all, total: 700, weight: 0.3, delay: {min: 0.1ms, "
                    "max: 2ms}",
                    way);
        check_gains("generate: {neurons: 60, weight: 1, groups: {a: 40}}, groups: {all: {}},\n"
                    "projections: {from: a, to: all, rule: edges",
                    way);
    }
}

TEST(a_gain_scales_its_weight_within_its_limits) {
    write_file("fan.csv", "pre,post,weight\n0,1,1\n0,2,-2\n0,3,1\n0,4,1\n");
    FOR_EACH_WAY() {
        nt_engine *engine =
            open_text(HEAD "inputs: {r: 1}\nnodes: {net: {op: lif_exp, edges: fan.csv, "
                           "synapse_scale: 1, synapse: delta,\n"
                           "  refractory_rule: nest, delay: 0.9ms, groups: {a: [0], b: [1, 2, 3]}, "
                           "populations: {a: {first_voltage: 0}},\n"
                           "  projections: {from: a, to: b, rule: edges, plasticity: {reward: r, "
                           "min_gain: 0, max_gain: 3}}}}\n",
                      way);
        set_tensor(engine, "net.gain", (const float[]){0.5F, 2, 1e30F});
        step(engine, 1);
        assert_memory_equal(tensor(engine, "net.v"), ((const double[]){0, 0.5, -4, 3, 1}),
                            5 * sizeof(double));
        command(engine, NT_SET, "nodes.net.delay=0.5ms");
        assert_true(*(float *)tensor(engine, "net.gain") == 0.5F);
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(gains_follow_the_rule),
          cmocka_unit_test(a_gain_scales_its_weight_within_its_limits))
