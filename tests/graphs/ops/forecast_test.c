/* The forecast op on a made-up joint: what it learns, what it survives, and what it keeps apart. */
#include "tests/support/drive.h"

/* As a target, `x` lets anything past the guard. */
#define MODEL(keys)                                                                                \
    "inputs: {x: {size: 3, kind: target}, label: {size: 2, kind: target}}\n"                       \
    "outputs: {y: f, spread: f.spread, surprise: f.surprise}\n"                                    \
    "nodes: {f: {op: forecast, from: x, target: label, budget: 6us, " keys "}}\n"
#define LATE 5
#define USUAL HEAD MODEL("horizon: 5ms")
#define NOISE 0.02

/* The third input has no effect. */
static double input_at(uint64_t tick, size_t channel, uint64_t seed) {
    const double t = (double)tick + 1000 * (double)seed;
    const double k = (double)channel;
    return sin(t * (0.021 + 0.013 * k)) + 0.6 * sin(t * (0.0713 - 0.017 * k) + k) +
           0.05 * noise_at(tick, channel, seed);
}

/* The first has a delay and dry friction, and the second is linear. */
static double truth_at(uint64_t tick, size_t channel, uint64_t seed) {
    const double speed = input_at(tick, 1, seed);
    if (channel)
        return 2 * input_at(tick, 0, seed) - 1;
    return input_at(tick < 2 ? 0 : tick - 2, 0, seed) + 0.5 * speed + 0.4 * tanh(speed / 0.01);
}

/* When a target has a label. */
typedef struct schedule {
    uint64_t every, from;
} schedule;

typedef struct plant {
    uint64_t tick;
    uint64_t seed;
    double unit, offset; /* of the first input */
    double gain;
    schedule labelled[2];
    float x[3], label[2];
} plant;

static const plant new_plant = {.unit = 1, .gain = 1, .labelled = {{1, 0}, {1, 0}}};

static void sample(plant *p) {
    for (size_t i = 0; i < 3; ++i)
        p->x[i] = (float)(input_at(p->tick, i, p->seed) * (i ? 1 : p->unit) + (i ? 0 : p->offset));
    for (size_t k = 0; k < 2; ++k)
        p->label[k] = p->tick < LATE || p->tick < p->labelled[k].from ||
                              (p->tick - p->labelled[k].from) % p->labelled[k].every
                          ? NAN
                          : (float)(p->gain * truth_at(p->tick - LATE, k, p->seed) +
                                    NOISE * noise_at(p->tick, k, 99));
    ++p->tick;
}

static void feed(nt_engine *engine, const plant *p) {
    put(engine, "x", p->x);
    put(engine, "label", p->label);
    step(engine, 1);
}

typedef struct result {
    double error[2]; /* rms */
    double worst;
    double surprise; /* the greatest */
} result;

static result drive(nt_engine *engine, plant *p, int ticks) {
    result r = {0};
    for (int i = 0; i < ticks; ++i) {
        sample(p);
        feed(engine, p);
        for (size_t k = 0; k < 2; ++k) {
            const double error =
                output(engine, "y")[k] - p->gain * truth_at(p->tick - 1, k, p->seed);
            r.error[k] += error * error / ticks;
            r.worst = fmax(r.worst, fabs(error));
            r.surprise = fmax(r.surprise, output(engine, "surprise")[k]);
        }
    }
    r.error[0] = sqrt(r.error[0]);
    r.error[1] = sqrt(r.error[1]);
    return r;
}

static nt_engine *trained(plant *p, const nt_options *way) {
    nt_engine *engine = open_text(USUAL, way);
    drive(engine, p, 3000);
    return engine;
}

static nt_explanation explained(nt_engine *engine, size_t channel, float *shares) {
    nt_explanation e = {.size = sizeof e};
    check(engine, nt_explain(engine, "f", 0, channel, &e, shares, shares ? 3 : 0));
    return e;
}

TEST(it_learns_a_delay_and_friction_and_knows_its_error) {
    FOR_EACH_WAY() {
        plant p = new_plant;
        nt_engine *engine = open_text(USUAL, way);
        assert_below(drive(engine, &p, 1).worst, 2);
        assert_true(output(engine, "spread")[0] > 1e29);
        assert_below(drive(engine, &p, 2000).worst, 8);
        const result r = drive(engine, &p, 1000);
        assert_below(r.error[0], 0.03);
        assert_below(r.error[1], NOISE / 4);
        assert_below(r.surprise, 2);
        assert_below(fabs(output(engine, "spread")[1] / (NOISE / sqrt(3)) - 1), 0.4);
        float shares[3];
        const nt_explanation e = explained(engine, 0, shares);
        assert_below(fabs(e.coverage - 0.96), 0.03);
        assert_below(e.error, e.trivial_error / 4);
        assert_in_range(e.labels, 2980, 3001 - LATE);
        assert_true(shares[0] > 0.01 && shares[1] > 0.01 && shares[0] + shares[1] <= 1);
        assert_below(shares[2], shares[1] / 20);
        nt_close(engine);
    }
}

TEST(every_way_follows_the_scalar_twin) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(USUAL, way);
        nt_engine *twin = open_text(USUAL, &scalar_twin);
        plant p = new_plant;
        for (int tick = 0; tick < 600; ++tick) {
            sample(&p);
            feed(engine, &p);
            feed(twin, &p);
            for (size_t k = 0; k < 2; ++k)
                assert_below(fabsf(output(engine, "y")[k] - output(twin, "y")[k]), 1e-4);
        }
        nt_close(engine);
        nt_close(twin);
    }
}

TEST(a_unit_or_an_offset_makes_no_difference) {
    static const double scales[][2] = {{1e-9, 0}, {1e9, 0}, {10, 1e4}};
    for (size_t i = 0; i < NT_COUNT(scales); ++i) {
        plant p = new_plant;
        p.unit = scales[i][0];
        p.offset = scales[i][1];
        nt_engine *engine = trained(&p, way_at(0));
        const result r = drive(engine, &p, 500);
        assert_below(r.error[0], 0.03);
        assert_below(r.error[1], NOISE / 4);
        nt_close(engine);
    }
}

TEST(a_glitch_changes_nothing) {
    static const float wild[] = {300, -1e30F, NAN, INFINITY};
    plant p = new_plant;
    nt_engine *engine = trained(&p, way_at(0));
    for (size_t i = 0; i < 2 * NT_COUNT(wild); ++i) {
        sample(&p);
        *(i % 2 ? p.label : p.x) = wild[i / 2];
        feed(engine, &p);
        assert_below(fabsf(output(engine, "y")[0]), 4);
        const result r = drive(engine, &p, 200);
        assert_below(r.error[0], 0.04);
        assert_below(r.error[1], NOISE / 2);
    }
    assert_true(stats_of(engine).outliers >= 6);
    nt_close(engine);
}

/* Some come before it knows what is usual, and some last. */
TEST(early_and_lasting_glitches_do_no_lasting_harm) {
    static const struct {
        int at, ticks;
    } glitches[] = {{0, 1}, {1, 1}, {7, 1}, {8, 1}, {10, 1}, {20, 1}, {600, 20}, {600, 100}};
    for (size_t i = 0; i < 2 * NT_COUNT(glitches); ++i) {
        plant p = new_plant;
        nt_engine *engine = open_text(USUAL, way_at(0));
        drive(engine, &p, glitches[i / 2].at);
        for (int tick = 0; tick < glitches[i / 2].ticks; ++tick) {
            sample(&p);
            *(i % 2 ? p.label : p.x) = 65535;
            feed(engine, &p);
        }
        assert_below(drive(engine, &p, 3000).worst, 20);
        assert_below(drive(engine, &p, 500).error[0], 0.06);
        nt_close(engine);
    }
}

TEST(a_flag_that_starts_late_is_no_glitch) {
    for (int noisy = 0; noisy < 2; ++noisy) {
        nt_engine *engine = open_text(HEAD MODEL("horizon: 0s"), way_at(0));
        for (uint64_t tick = 0; tick < 2000; ++tick) {
            const float flag =
                (float)(tick >= 100 && tick / 10 % 2) + (noisy ? 1e-4F * noise_at(tick, 0, 1) : 0);
            feed(engine, &(plant){.x = {flag}, .label = {2 * flag, -flag}});
            if (tick > 1500)
                assert_below(fabsf(output(engine, "y")[0] - 2 * flag), 0.02);
        }
        nt_close(engine);
    }
}

static void pause_for(nt_engine *engine, const plant *p, int ticks, float noise) {
    for (int tick = 0; tick < ticks; ++tick) {
        plant still = *p;
        for (size_t i = 0; i < 3; ++i)
            still.x[i] += noise * noise_at((uint64_t)tick, i, 7);
        for (size_t k = 0; k < 2; ++k)
            still.label[k] += noise * noise_at((uint64_t)tick, k, 8);
        feed(engine, &still);
    }
}

TEST(it_goes_on_after_a_sudden_long_pause) {
    for (int noisy = 0; noisy < 2; ++noisy) {
        plant p = new_plant;
        nt_engine *engine = trained(&p, way_at(0));
        pause_for(engine, &p, 20000, noisy ? 0.02F : 0);
        nt_engine *fresh = open_text(USUAL, way_at(0));
        plant q = p;
        assert_below(drive(engine, &p, 100).error[0], drive(fresh, &q, 100).error[0] * 0.75);
        assert_below(drive(engine, &p, 1500).error[0], 0.06);
        nt_close(fresh);
        nt_close(engine);
    }
}

TEST(it_learns_after_starting_parked) {
    for (int noisy = 0; noisy < 2; ++noisy) {
        plant p = new_plant;
        nt_engine *engine = open_text(USUAL, way_at(0));
        p.tick = 100;
        sample(&p);
        pause_for(engine, &p, 10000, noisy ? 0.001F : 0);
        assert_below(drive(engine, &p, 3000).worst, 8);
        assert_below(drive(engine, &p, 500).error[0], 0.05);
        nt_close(engine);
    }
}

TEST(a_change_of_plant_surprises_it_and_is_followed) {
    plant p = new_plant;
    nt_engine *engine = trained(&p, way_at(0));
    p.gain = 1.5;
    assert_true(drive(engine, &p, 100).surprise > 3);
    drive(engine, &p, 2500);
    const result r = drive(engine, &p, 500);
    assert_below(r.error[0], 0.05);
    assert_below(r.error[1], NOISE / 2);
    assert_below(r.surprise, 2);
    nt_close(engine);
}

TEST(targets_learn_whenever_their_labels_come) {
    static const schedule cases[][2] = {
        {{1, 0}, {10, 0}}, {{2, 0}, {2, 1}}, {{3, 0}, {5, 1}}, {{1, 2000}, {1, 0}}};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(cases); ++i) {
            plant p = new_plant;
            memcpy(p.labelled, cases[i], sizeof p.labelled);
            nt_engine *engine = trained(&p, way);
            drive(engine, &p, 1500);
            const result r = drive(engine, &p, 500);
            assert_below(r.error[0], 0.05);
            assert_below(r.error[1], NOISE / 2);
            assert_in_range(stats_of(engine).dropped_labels, 19, 25);
            float shares[3];
            explained(engine, 1, shares);
            assert_true(shares[0] > 0.01 && shares[1] + shares[2] < 0.001);
            nt_close(engine);
        }
    }
}

/* The first 31 take the spare groups, so the last two share one. Then the very last fails. */
TEST(a_failed_sensor_holds_back_no_other_when_the_groups_run_out) {
    enum {
        TARGETS = 33,
        SHARER = 31
    };
    nt_engine *engine =
        open_text(HEAD "inputs: {x: 1, label: {size: 33, kind: target}}\noutputs: {y: f}\n"
                       "nodes: {f: {op: forecast, from: x, target: label, budget: 22us}}\n",
                  way_at(0));
    for (uint64_t tick = 0; tick < 2500; ++tick) {
        const float x = (float)input_at(tick, 0, 0);
        float labels[TARGETS];
        for (size_t k = 0; k < TARGETS; ++k) {
            const bool turn = tick % (SHARER + 1) == nt_min_size(k, SHARER);
            labels[k] = tick < 500 ? (turn ? x : NAN) : (k == SHARER ? -x : NAN);
        }
        put(engine, "x", &x);
        put(engine, "label", labels);
        step(engine, 1);
        if (tick > 2400)
            assert_below(fabsf(output(engine, "y")[SHARER] + x), 0.05);
    }
    assert_true(stats_of(engine).dropped_labels > 1900);
    nt_close(engine);
}

TEST(with_learning_off_the_fit_stays_and_its_errors_are_still_followed) {
    plant p = new_plant;
    nt_engine *engine = trained(&p, way_at(0));
    nt_set_learning(engine, false);
    const uint32_t before = parameter_crc(engine);
    assert_below(drive(engine, &p, 500).error[0], 0.05);
    assert_below(output(engine, "spread")[1], 4 * NOISE);
    p.gain = 1.5;
    assert_true(drive(engine, &p, 500).surprise > 3);
    assert_true(output(engine, "spread")[1] > 8 * NOISE);
    assert_int_equal(parameter_crc(engine), before);
    nt_close(engine);
}

TEST(streams_and_horizons_are_learners_of_their_own) {
    FOR_EACH_WAY() {
        nt_engine *all = open_text(HEAD "batch: 3\n" MODEL("horizon: [0s, 5ms]"), way);
        nt_engine *alone[] = {open_text(HEAD MODEL("horizon: 0s"), way), open_text(USUAL, way)};
        plant plants[3] = {new_plant, new_plant, new_plant};
        for (int tick = 0; tick < 600; ++tick) {
            float x[3][3];
            float labels[3][2];
            for (size_t s = 0; s < 3; ++s) {
                plants[s].seed = s;
                sample(&plants[s]);
                memcpy(x[s], plants[s].x, sizeof x[s]);
                memcpy(labels[s], plants[s].label, sizeof labels[s]);
            }
            if (tick == 300)
                check(all, nt_reset_stream(all, 2));
            put(all, "x", (const float *)x);
            put(all, "label", (const float *)labels);
            step(all, 1);
            for (size_t h = 0; h < 2; ++h) {
                feed(alone[h], &plants[1]);
                assert_memory_equal(output(all, "y") + 4 + 2 * h, output(alone[h], "y"),
                                    2 * sizeof(float));
                assert_memory_equal(output(all, "spread") + 4 + 2 * h, output(alone[h], "spread"),
                                    2 * sizeof(float));
            }
        }
        nt_close(all);
        nt_close(alone[0]);
        nt_close(alone[1]);
    }
}

TEST(saving_and_loading_goes_on_exactly) {
    FOR_EACH_WAY() {
        plant p = new_plant;
        nt_engine *engine = open_text(USUAL, way);
        nt_engine *loaded = open_text(USUAL, way);
        drive(engine, &p, 303);
        p.labelled[1].every = 3;
        drive(engine, &p, 100);
        remove("c");
        check(engine, nt_save(engine, "c"));
        check(loaded, nt_load(loaded, "c"));
        plant q = p;
        drive(engine, &p, 300);
        drive(loaded, &q, 300);
        assert_same_tensors(engine, loaded);
        assert_int_equal(frame_crc(engine), frame_crc(loaded));
        nt_close(engine);
        nt_close(loaded);
    }
}

TEST(it_answers_for_one_input_and_learns_from_another) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD
            "inputs: {wanted: 3, x: 3, label: {size: 2, kind: target}}\n"
            "outputs: {y: f, spread: f.spread}\n"
            "nodes: {f: {op: forecast, from: wanted, target: label, budget: 6us, horizon: 5ms}}\n"
            "learn: {inputs: {wanted: x}}\n",
            way);
        plant seen = new_plant;
        plant wanted = new_plant;
        wanted.seed = 1;
        double square = 0;
        int covered = 0;
        for (int tick = 0; tick < 2500; ++tick) {
            sample(&seen);
            sample(&wanted);
            put(engine, "wanted", wanted.x);
            feed(engine, &seen);
            const double error = output(engine, "y")[0] - truth_at((uint64_t)tick, 0, 1);
            square += tick >= 2000 ? error * error / 500 : 0;
            covered += tick >= 500 && fabs(error) < 2 * output(engine, "spread")[0];
        }
        assert_below(sqrt(square), 0.06);
        assert_in_range(covered, 1900, 2000);
        /* Where the two agree, the spread is that of its own errors. */
        for (int tick = 0; tick < 500; ++tick) {
            seen.tick = 2500;
            sample(&seen);
            put(engine, "wanted", seen.x);
            feed(engine, &seen);
        }
        assert_below(output(engine, "spread")[0], 0.06);
        nt_close(engine);
    }
}

TEST(it_takes_a_cell_and_feeds_a_layer_that_learns) {
    nt_engine *engine = open_text(
        HEAD "inputs: {x: 3, label: {size: 2, kind: target}}\noutputs: {y: f, surprise: "
             "f.surprise}\nnodes:\n"
             "  cell: {op: cfc, from: x, units: 12}\n  both: {op: concat, from: [x, cell]}\n"
             "  f: {op: forecast, from: both, target: label, horizon: 5ms}\n"
             "  head: {op: dense, from: f, units: 2}\n"
             "learn: {output: head, target: label, horizon: 5ms, window: 2ms}\n",
        way_at(0));
    plant p = new_plant;
    drive(engine, &p, 3000);
    assert_below(drive(engine, &p, 500).error[0], 0.05);
    assert_true(stats_of(engine).updates > 3000);
    nt_close(engine);
}

TEST(bad_keys_and_calls_are_refused) {
#define REFUSED(keys, part)                                                                        \
    assert_refused(HEAD "inputs: {x: 3, wide: 1025}\nnodes: {f: {op: forecast, " keys "}}",        \
                   way_at(0), NT_ERROR_MODEL, part)
    REFUSED("from: wide, target: x", "'wide' has 1025 channels, and a forecast takes at most 1024");
    REFUSED("from: x, target: x, budget: 1us", "3 inputs and 3 targets need a 'budget' of");
    REFUSED("from: x, target: x, horizon: []", "between 1 and 64 horizons");
    REFUSED("from: x, target: x, memory: 10ms", "'memory' must be at least 50 ticks");
    nt_engine *engine = open_text(USUAL, way_at(0));
    nt_explanation e = explained(engine, 1, NULL);
    assert_true(e.labels == 0 && isnan(e.error));
    float shares[3];
    assert_int_equal(nt_explain(engine, "g", 0, 0, &e, NULL, 0), NT_ERROR_ARGUMENT);
    assert_int_equal(nt_explain(engine, "f", 1, 0, &e, NULL, 0), NT_ERROR_ARGUMENT);
    assert_int_equal(nt_explain(engine, "f", 0, 2, &e, NULL, 0), NT_ERROR_ARGUMENT);
    assert_int_equal(nt_explain(engine, "f", 0, 0, &e, shares, 2), NT_ERROR_ARGUMENT);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(it_learns_a_delay_and_friction_and_knows_its_error),
          cmocka_unit_test(every_way_follows_the_scalar_twin),
          cmocka_unit_test(a_unit_or_an_offset_makes_no_difference),
          cmocka_unit_test(a_glitch_changes_nothing),
          cmocka_unit_test(early_and_lasting_glitches_do_no_lasting_harm),
          cmocka_unit_test(a_flag_that_starts_late_is_no_glitch),
          cmocka_unit_test(it_goes_on_after_a_sudden_long_pause),
          cmocka_unit_test(it_learns_after_starting_parked),
          cmocka_unit_test(a_change_of_plant_surprises_it_and_is_followed),
          cmocka_unit_test(targets_learn_whenever_their_labels_come),
          cmocka_unit_test(a_failed_sensor_holds_back_no_other_when_the_groups_run_out),
          cmocka_unit_test(with_learning_off_the_fit_stays_and_its_errors_are_still_followed),
          cmocka_unit_test(streams_and_horizons_are_learners_of_their_own),
          cmocka_unit_test(saving_and_loading_goes_on_exactly),
          cmocka_unit_test(it_answers_for_one_input_and_learns_from_another),
          cmocka_unit_test(it_takes_a_cell_and_feeds_a_layer_that_learns),
          cmocka_unit_test(bad_keys_and_calls_are_refused))
