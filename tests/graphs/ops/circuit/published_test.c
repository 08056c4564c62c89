/* The shipped Brunel network and microcircuit, against the rates and irregularity that NEST gives.
 * The rows for full scale are from a plain C program whose rates agree with NEST's. */
#include "tests/support/harness.h"

#define POPULATIONS 8

typedef struct train {
    double spikes, last, sum, squares; /* the last two are of its intervals */
} train;

typedef struct activity {
    double rate, cv;
} activity;

static nt_engine *open_shipped(const char *name, const char *scale, const char *background) {
    const char *overrides[] = {text_of("nodes.cortex.scale=%s", scale ? scale : ""),
                               text_of("nodes.cortex.background=%s", scale ? background : "")};
    nt_options options = *way_at(0);
    options.overrides = overrides;
    options.override_count = scale ? NT_COUNT(overrides) : 0;
    nt_error error;
    nt_engine *engine = nt_open(text_of(CONFIGS "/%s.yaml", name), &options, &error);
    if (!engine)
        fail_msg("%s", error.message);
    return engine;
}

static const train *observe(nt_engine *engine, int warm_up_ms, int ms) {
    const nt_port port = nt_spikes(engine, NULL);
    const size_t size = nt_port_at(engine, port)->size;
    train *trains = scratch(size, sizeof *trains);
    uint32_t *neurons = scratch(size, sizeof *neurons);
    uint32_t *steps = scratch(size, sizeof *steps);
    step(engine, warm_up_ms);
    for (int tick = 0; tick < ms; ++tick) {
        size_t count = 0;
        step(engine, 1);
        check(engine, nt_read_spike_times(engine, port, neurons, steps, size, &count));
        for (size_t i = 0; i < count; ++i) {
            train *own = &trains[neurons[i]];
            const double now = 10.0 * tick + steps[i];
            const double interval = own->spikes++ > 0 ? now - own->last : 0;
            own->sum += interval;
            own->squares += interval * interval;
            own->last = now;
        }
    }
    return trains;
}

static activity activity_of(const train *trains, const nt_group_info *group, double seconds) {
    activity sum = {0};
    size_t with_intervals = 0;
    for (size_t i = 0; i < group->count; ++i) {
        const train *own = &trains[group->neurons[i]];
        sum.rate += own->spikes;
        if (own->spikes < 3)
            continue;
        const double mean = own->sum / (own->spikes - 1);
        sum.cv += sqrt(fmax(own->squares / (own->spikes - 1) - mean * mean, 0)) / mean;
        ++with_intervals;
    }
    return (activity){sum.rate / (double)group->count / seconds, sum.cv / (double)with_intervals};
}

TEST(the_brunel_network_fires_as_in_nest) {
    nt_engine *engine = open_shipped("brunel", NULL, NULL);
    const activity all = activity_of(observe(engine, 200, 1000), nt_group(engine, NULL, "all"), 1);
    print_message("%.2f Hz, CV %.3f\n", all.rate, all.cv);
    assert_below(fabs(all.rate / 32.08 - 1), 0.02);
    assert_below(fabs(all.cv - 0.17), 0.03);
    nt_close(engine);
}

typedef struct expected {
    const char *scale, *background, *summary;
    double rates[POPULATIONS], cvs[POPULATIONS];
    double mean_rate; /* at full scale */
} expected;

static void check_microcircuit(const expected *e) {
    const bool full = e->mean_rate > 0;
    const int seconds = full ? 10 : 2;
    nt_engine *engine = open_shipped("microcircuit", e->scale, e->background);
    assert_contains(nt_node_at(engine, 0)->summary, e->summary);
    const train *trains = observe(engine, 500, 1000 * seconds);
    double mean_rate = 0;
    for (size_t i = 0; i < POPULATIONS; ++i) {
        const nt_group_info *group = nt_group_at(engine, NULL, i);
        const activity own = activity_of(trains, group, seconds);
        const bool varies = i == 0 || i == 4 || i == 6;
        print_message("%s %s %s: %.3f Hz, CV %.3f\n", e->scale, e->background, group->name,
                      own.rate, own.cv);
        assert_below(fabs(own.rate / e->rates[i] - 1),
                     full ? (varies ? 0.12 : 0.03) : (varies ? 0.15 : 0.06));
        assert_below(fabs(own.cv - e->cvs[i]), full ? 0.03 : 0.08);
        mean_rate += own.rate * (double)group->count / 77169;
    }
    if (full)
        assert_below(fabs(mean_rate / e->mean_rate - 1), 0.015);
    nt_close(engine);
}

TEST(the_scaled_microcircuit_fires_as_in_nest) {
    static const expected cases[] = {{"0.1",
                                      "poisson",
                                      "7717 neurons, 2988807 synapses",
                                      {0.49, 2.14, 4.01, 5.03, 6.66, 7.81, 0.86, 7.02},
                                      {0.54, 0.65, 0.69, 0.72, 0.72, 0.70, 0.58, 0.69},
                                      0},
                                     {"0.2",
                                      "poisson",
                                      "15435 neurons",
                                      {0.61, 2.50, 4.30, 5.52, 7.13, 8.26, 1.03, 7.48},
                                      {0.57, 0.66, 0.70, 0.72, 0.71, 0.69, 0.62, 0.69},
                                      0},
                                     {"0.2",
                                      "dc",
                                      "15435 neurons",
                                      {0.60, 2.22, 3.77, 4.89, 7.14, 7.59, 0.84, 6.74},
                                      {0.57, 0.63, 0.66, 0.69, 0.67, 0.66, 0.59, 0.65},
                                      0}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        check_microcircuit(&cases[i]);
}

TEST(so_does_the_whole_one_on_a_gpu) {
    static const expected cases[] = {{"1",
                                      "poisson",
                                      "77169 neurons, 298880970 synapses",
                                      {0.91, 2.97, 4.38, 5.87, 7.58, 8.63, 1.11, 7.83},
                                      {0.78, 0.85, 0.85, 0.84, 0.81, 0.78, 0.78, 0.79},
                                      3.230},
                                     {"1",
                                      "dc",
                                      "77169 neurons, 298880970 synapses",
                                      {0.93, 2.97, 4.17, 5.70, 7.98, 8.46, 1.10, 7.65},
                                      {0.78, 0.84, 0.83, 0.82, 0.79, 0.75, 0.77, 0.76},
                                      3.178}};
    if (!testing_cuda())
        skip();
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        check_microcircuit(&cases[i]);
}

TEST_MAIN(cmocka_unit_test(the_brunel_network_fires_as_in_nest),
          cmocka_unit_test(the_scaled_microcircuit_fires_as_in_nest),
          cmocka_unit_test(so_does_the_whole_one_on_a_gpu))
