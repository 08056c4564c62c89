/* Every learner, with its default keys, under the things that happen to a robot. Each trial draws
 * its plant, and the place, size, channel and unit of its trouble. */
#include "tests/support/editing.h"
#include "tests/support/plant.h"

/* A GPU takes far longer over such small ticks. */
#define TRIALS (testing_cuda() ? 1U : 4U)
#define LEARN "learn: {output: fit, target: label"
#define LINEAR "nodes: {fit: {op: dense, from: x, units: 2}}\n"

typedef struct learner {
    const char *model;
    uint64_t learned; /* the tick by which it has the plant, and its error then */
    double error;
} learner;

static const learner learners[] = {
    {"nodes: {fit: {op: rls, from: x, target: label}}", 500, 0.01},
    {"nodes: {lags: {op: history, from: x, lags: [0ms, 1ms, 90ms]}, fit: {op: rls, from: lags, "
     "target: label}}",
     800, 0.01},
    {"nodes: {scaled: {op: standardize, from: x, warm_up: 1s}, fit: {op: rls, from: scaled, "
     "target: label}}",
     2000, 0.02},
    {LINEAR LEARN "}", 7000, 0.03},
    {LINEAR LEARN ", replay: {length: 2s, windows: 4}}", 7000, 0.03},
    {"nodes: {hidden: {op: dense, from: x, units: 8, activation: tanh}, fit: {op: dense, from: "
     "hidden, units: 2}}\n" LEARN "}",
     7000, 0.15},
};

#define FOR_EACH_TRIAL()                                                                           \
    for (const learner *l = learners; l < learners + NT_COUNT(learners); ++l)                      \
        for (uint64_t trial = 0, seed = 4 * (uint64_t)(l - learners); trial < TRIALS;              \
             ++trial, ++seed)

static nt_engine *open_learner(const learner *l) {
    return open_text(text_of(PLANT_PORTS "%s", l->model), way_at(0));
}

static void assert_fits(nt_engine *engine, const plant *p, const learner *l, uint64_t from) {
    run_plant(engine, p, from);
    const double error = run_plant(engine, p, from + 500).rms;
    if (!(error < l->error) || stats_of(engine).rollbacks)
        fail_msg("error %g after tick %d, and %d rollbacks, for trouble at %d of size %g in %s",
                 error, (int)from, (int)stats_of(engine).rollbacks, (int)p->from, p->size,
                 l->model);
}

TEST(no_unit_or_offset_matters) {
    FOR_EACH_TRIAL() {
        plant p = draw_plant(seed);
        draw_units(&p);
        nt_engine *engine = open_learner(l);
        assert_fits(engine, &p, l, l->learned);
        nt_close(engine);
    }
}

static void glitch(const plant *p, plant_tick *t) {
    *(p->channel < PLANT_INPUTS ? &t->x_error[p->channel]
                                : &t->label_error[p->channel - PLANT_INPUTS]) = p->size;
}

static void draw_glitch(plant *p, uint64_t at) {
    p->trouble = glitch;
    p->from = at;
    p->until = at + 1;
    p->channel = (size_t)draw_between(&p->seed, 0, PLANT_INPUTS + PLANT_LABELS);
    p->size = pow(10, draw_between(&p->seed, 3, 11)) * (at % 2 ? -1 : 1);
}

TEST(one_wild_sample_is_counted_and_leaves_the_fit_as_it_was) {
    FOR_EACH_TRIAL() {
        plant p = draw_plant(100 + seed);
        draw_glitch(&p, l->learned + (uint64_t)draw_between(&p.seed, 0, 999));
        nt_engine *engine = open_learner(l);
        run_plant(engine, &p, p.from);
        assert_below(run_plant(engine, &p, p.from + 100).greatest_answer, 4);
        assert_fits(engine, &p, l, p.from + 101);
        /* A tanh takes the wildness out of an input. */
        const nt_stats stats = stats_of(engine);
        assert_true(stats.outliers + stats.clipped_gradients + stats.clipped_values > 0 ||
                    (p.channel < PLANT_INPUTS && strstr(l->model, "tanh")));
        nt_close(engine);
    }
}

TEST(a_wild_sample_among_the_very_first_does_no_more_harm) {
    FOR_EACH_TRIAL() {
        for (uint64_t at = trial; at < 60; at = 7 * at + 9) {
            plant p = draw_plant(200 + seed + 50 * at);
            draw_glitch(&p, at);
            nt_engine *engine = open_learner(l);
            assert_fits(engine, &p, l, l->learned);
            nt_close(engine);
        }
    }
}

/* A slow sensor holds its garbage, and a loose cable gives it again and again. */
static void glitch_often(const plant *p, plant_tick *t) {
    if (t->tick < p->from + 100 || t->tick % 300 == 0)
        glitch(p, t);
}

TEST(a_wild_sample_that_is_held_or_recurs_never_becomes_usual) {
    FOR_EACH_TRIAL() {
        plant p = draw_plant(1400 + seed);
        draw_glitch(&p, l->learned);
        p.trouble = glitch_often;
        p.size = copysign(1e10, p.size); /* so large that f32 keeps nothing of the signal */
        p.until = p.from + 15000;
        nt_engine *engine = open_learner(l);
        assert_fits(engine, &p, l, p.until + 100);
        nt_close(engine);
    }
}

/* The first input is a flag, which is raised for one tick at a time, and has a large effect. */
static void pulse(const plant *p, plant_tick *t) {
    t->x[0] = t->tick % 400 == 399 ? p->size : 0;
}

TEST(a_rare_event_is_learned_by_least_squares) {
    for (uint64_t seed = 0; seed < TRIALS; ++seed) {
        plant p = draw_plant(1500 + seed);
        p.trouble = pulse;
        p.until = UINT64_MAX;
        p.size = 30;
        nt_engine *engine = open_learner(&learners[0]);
        run_plant(engine, &p, 8000);
        assert_below(run_plant(engine, &p, 9000).worst, 0.1);
        nt_close(engine);
    }
}

static void shake(const plant *p, plant_tick *t) {
    const bool bursts = t->tick >= 5000 && t->tick < 5200;
    for (size_t i = 0; i < PLANT_INPUTS; ++i)
        t->x[i] = noise_at(t->tick, i, p->seed + 1) * (bursts ? 40.0F : 1.0F);
    t->gain = t->tick < 10000 ? 1 : -1;
}

TEST(a_signal_that_looks_like_noise_after_a_burst_is_not_taken_for_a_stop) {
    plant p = draw_plant(1600);
    p.trouble = shake;
    p.until = UINT64_MAX;
    nt_engine *engine = open_learner(&learners[3]);
    assert_fits(engine, &p, &learners[3], 25000);
    nt_close(engine);
}

static void ask_far(const plant *p, plant_tick *t) {
    t->x[p->channel] *= p->size;
    t->label_error[0] = t->label_error[1] = NAN;
}

TEST(answers_stay_near_the_labels_from_the_start_and_when_asked_far_away) {
    FOR_EACH_TRIAL() {
        plant p = draw_plant(300 + seed);
        p.trouble = ask_far;
        p.from = l->learned;
        p.until = UINT64_MAX;
        p.channel = trial % PLANT_INPUTS;
        p.size = pow(10, draw_between(&p.seed, 1, 6));
        nt_engine *engine = open_learner(l);
        assert_below(run_plant(engine, &p, p.from + 500).greatest_answer, 4);
        assert_true(stats_of(engine).clipped_values > 0 || strstr(l->model, "tanh"));
        nt_close(engine);
    }
}

/* With a `channel`, only that joint is parked. Its sensors go on giving noise. */
static void park(const plant *p, plant_tick *t) {
    for (size_t i = 0; i < PLANT_INPUTS; ++i) {
        if (p->channel < PLANT_INPUTS && i != p->channel)
            continue;
        t->x[i] = p->weight[0][i];
        t->x_error[i] = p->size * noise_at(t->tick, i, p->seed + 1);
    }
}

TEST(a_long_stop_erases_nothing) {
    FOR_EACH_TRIAL() {
        /* One joint's stop changes what hidden units see, and there is no replay of the rest. */
        const bool hidden = strstr(l->model, "hidden");
        plant p = draw_plant(400 + seed);
        p.trouble = park;
        p.from = l->learned;
        p.until = p.from + 30000;
        p.channel = trial % 2 && !hidden ? seed % PLANT_INPUTS : PLANT_INPUTS;
        p.size = draw_between(&p.seed, 0.002, 0.015);
        nt_engine *engine = open_learner(l);
        run_plant(engine, &p, p.until);
        nt_set_learning(engine, false);
        assert_below(run_plant(engine, &p, p.until + 500).rms, 2 * l->error + 0.02);
        nt_close(engine);
    }
}

TEST(a_start_that_is_parked_spoils_nothing) {
    FOR_EACH_TRIAL() {
        plant p = draw_plant(500 + seed);
        p.trouble = park;
        p.until = (uint64_t)draw_between(&p.seed, 1500, 4000);
        p.channel = PLANT_INPUTS;
        p.size = trial ? pow(10, draw_between(&p.seed, -5, -2)) : 0;
        nt_engine *engine = open_learner(l);
        assert_below(run_plant(engine, &p, p.until + 1000).greatest_answer, 4);
        assert_fits(engine, &p, l, p.until + 2000 + l->learned);
        nt_close(engine);
    }
}

static void change_gain(const plant *p, plant_tick *t) {
    t->gain = p->size;
}

/* Plain forgetting would take 9,000 ticks to bring an rls this close. */
TEST(a_lasting_change_is_followed) {
    FOR_EACH_TRIAL() {
        plant p = draw_plant(600 + seed);
        p.trouble = change_gain;
        p.from = l->learned + 2000;
        p.until = UINT64_MAX;
        p.size = draw_between(&p.seed, 0.5, 1) * (trial % 2 ? -1 : 0.5);
        nt_engine *engine = open_learner(l);
        assert_fits(engine, &p, l, p.from + 7000);
        nt_close(engine);
    }
}

static void swing_wider(const plant *p, plant_tick *t) {
    t->x[p->channel] *= p->size;
}

/* Its input outgrows the units that it was trained in. */
TEST(a_wider_motion_keeps_what_was_learned) {
    FOR_EACH_TRIAL() {
        if (strstr(l->model, "tanh") || strstr(l->model, "standardize"))
            continue;
        plant p = draw_plant(1200 + seed);
        draw_units(&p);
        p.trouble = swing_wider;
        p.from = l->learned;
        p.until = p.from + 300;
        p.channel = trial % PLANT_INPUTS;
        p.size = draw_between(&p.seed, 4, 8);
        nt_engine *engine = open_learner(l);
        run_plant(engine, &p, p.until + 100);
        assert_below(run_plant(engine, &p, p.until + 400).rms, 0.1);
        nt_close(engine);
    }
}

static void thin_out(const plant *p, plant_tick *t) {
    if (t->tick % (uint64_t)p->size != 3)
        t->label_error[p->channel] = NAN;
}

TEST(a_slow_label_channel_learns_at_its_own_rate) {
    for (uint64_t seed = 0; seed < 8; ++seed) {
        plant p = draw_plant(700 + seed);
        draw_units(&p);
        p.trouble = thin_out;
        p.until = UINT64_MAX;
        p.channel = seed % PLANT_LABELS;
        p.size = floor(draw_between(&p.seed, 4, 300));
        nt_engine *engine = open_learner(&learners[0]);
        assert_fits(engine, &p, &learners[0], 40 * (uint64_t)p.size);
        nt_close(engine);
    }
}

TEST(a_healthy_learner_is_never_rolled_back) {
    static const char *const ways_to_learn[] = {
        "", ", learning_rate: 0.01", ", optimizer: sgd, learning_rate: 0.05",
        ", every: 4ms, delay: 2ms, learning_rate: 0.005", ", loss: huber, rollback: 100ms"};
    for (uint64_t seed = 0; seed < 4 * NT_COUNT(ways_to_learn); ++seed) {
        plant p = draw_plant(800 + seed);
        for (size_t i = 0; i < PLANT_INPUTS; ++i)
            p.pace[i] /= (double)(1 + seed % 4 * 3);
        p.trouble = change_gain;
        p.from = (uint64_t)draw_between(&p.seed, 2000, 4000);
        p.until = UINT64_MAX;
        p.size = pow(10, draw_between(&p.seed, -2, 2)) * (seed % 2 ? -1 : 1);
        nt_engine *engine =
            open_text(text_of(PLANT_PORTS "nodes: {fit: {op: dense, from: x, units: 2, init: "
                                          "zero}}\n" LEARN "%s}",
                              ways_to_learn[seed / 4]),
                      way_at(0));
        run_plant(engine, &p, 7000);
        assert_int_equal(stats_of(engine).rollbacks, 0);
        nt_close(engine);
    }
}

TEST(a_diverged_learners_answer_is_never_sent) {
    for (uint64_t seed = 0; seed < 16; ++seed) {
        plant p = draw_plant(900 + seed);
        nt_engine *engine = open_text(text_of(PLANT_PORTS LINEAR LEARN
                                              ", optimizer: %s, every: %dms, learning_rate: 0.02}",
                                              seed % 2 ? "sgd" : "adamw", seed % 4 < 2 ? 1 : 10),
                                      way_at(0));
        run_plant(engine, &p, (uint64_t)draw_between(&p.seed, 100, 3000));
        command(engine, NT_SET,
                text_of("learn.learning_rate=%g", pow(10, draw_between(&p.seed, 1.5, 9))));
        assert_below(run_plant(engine, &p, 5000).greatest_answer, 4);
        assert_true(stats_of(engine).rollbacks > 0);
        nt_close(engine);
    }
}

/* Units, bounds and surveys are all in the checkpoint. */
TEST(a_resumed_learner_goes_on_as_if_unbroken) {
    FOR_EACH_TRIAL() {
        plant p = draw_plant(1000 + seed);
        draw_units(&p);
        nt_engine *engines[] = {open_learner(l), open_learner(l)};
        run_plant(engines[0], &p, (uint64_t)draw_between(&p.seed, 1, 700));
        nt_snapshot *snapshot = nt_snapshot_take(engines[0]);
        check(engines[1], nt_snapshot_restore(engines[1], snapshot));
        nt_snapshot_free(snapshot);
        assert_true(run_plant(engines[0], &p, 900).rms == run_plant(engines[1], &p, 900).rms);
        assert_same_tensors(engines[0], engines[1]);
        nt_close(engines[0]);
        nt_close(engines[1]);
    }
}

/* Steps in the signals' own units would undo the fit at once. */
TEST(a_fit_in_odd_units_outlasts_an_edit_and_a_start_from_its_weights) {
    const learner *l = &learners[3];
    for (uint64_t seed = 0; seed < 4; ++seed) {
        plant p = draw_plant(1300 + seed);
        draw_units(&p);
        nt_engine *engine = open_learner(l);
        run_plant(engine, &p, l->learned);
        command(engine, NT_SET, "fade=0s");
        command(engine, NT_SET, "learn.frozen=fit.bias");
        assert_below(run_plant(engine, &p, l->learned + 300).rms, 2 * l->error);
        command(engine, NT_REVERT, NULL);
        assert_below(run_plant(engine, &p, l->learned + 600).rms, 2 * l->error);
        const char *path = text_of("trained%d", (int)seed);
        check(engine, nt_save(engine, path));
        nt_close(engine);
        engine = open_text(text_of(PLANT_PORTS "weights: %s\n%s", path, l->model), way_at(0));
        assert_below(run_plant(engine, &p, 300).rms, 2 * l->error);
        nt_close(engine);
    }
}

/* They know more than a parked robot's labels show, so those must neither bound nor redraw them. */
TEST(weights_from_the_host_keep_their_answers_through_a_parked_start) {
    for (uint64_t seed = 0; seed < 4; ++seed) {
        plant p = draw_plant(1100 + seed);
        p.trouble = park;
        p.until = 3000;
        p.channel = PLANT_INPUTS;
        const bool by_rls = seed % 2;
        nt_engine *engine = open_learner(&learners[by_rls ? 0 : 3]);
        double wide[PLANT_LABELS][PLANT_INPUTS + 1] = {0};
        float narrow[PLANT_LABELS][PLANT_INPUTS];
        for (size_t k = 0; k < (size_t)PLANT_LABELS * PLANT_INPUTS; ++k)
            narrow[k / 3][k % 3] = (float)(wide[k / 3][k % 3] = p.weight[k / 3][k % 3]);
        set_tensor(engine, "fit.weight", by_rls ? (const void *)wide : narrow);
        if (!by_rls)
            set_tensor(engine, "fit.bias", (float[PLANT_LABELS]){0});
        run_plant(engine, &p, p.until);
        nt_set_learning(engine, false);
        assert_below(run_plant(engine, &p, p.until + 500).worst, 0.05);
        nt_close(engine);
    }
}

/* AdamW's default step would be a tenth of such weights. */
TEST(weights_from_the_host_for_small_labels_get_small_steps) {
    plant p = draw_plant(1700);
    float weights[PLANT_LABELS][PLANT_INPUTS];
    for (size_t k = 0; k < (size_t)PLANT_LABELS * PLANT_INPUTS; ++k) {
        p.scale[PLANT_INPUTS + k / 3] = 0.01;
        weights[k / 3][k % 3] = (float)(0.01 * p.weight[k / 3][k % 3]);
    }
    nt_engine *engine = open_learner(&learners[3]);
    set_tensor(engine, "fit.weight", weights);
    set_tensor(engine, "fit.bias", (float[PLANT_LABELS]){0});
    run_plant(engine, &p, 3000);
    assert_below(run_plant(engine, &p, 15000).rms, learners[3].error);
    nt_close(engine);
}

TEST(a_checkpoint_as_weights_brings_its_range_through_a_parked_start) {
    const learner *l = &learners[0];
    plant p = draw_plant(1800);
    nt_engine *engine = open_learner(l);
    run_plant(engine, &p, 3000);
    check(engine, nt_save(engine, "moving"));
    nt_close(engine);
    p.trouble = park;
    p.until = 5000;
    p.channel = PLANT_INPUTS;
    p.size = 0.005;
    engine = open_text(text_of(PLANT_PORTS "weights: moving\n%s", l->model), way_at(0));
    run_plant(engine, &p, p.until);
    nt_set_learning(engine, false);
    assert_below(run_plant(engine, &p, p.until + 500).worst, 0.05);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(no_unit_or_offset_matters),
          cmocka_unit_test(one_wild_sample_is_counted_and_leaves_the_fit_as_it_was),
          cmocka_unit_test(a_wild_sample_among_the_very_first_does_no_more_harm),
          cmocka_unit_test(a_wild_sample_that_is_held_or_recurs_never_becomes_usual),
          cmocka_unit_test(a_rare_event_is_learned_by_least_squares),
          cmocka_unit_test(a_signal_that_looks_like_noise_after_a_burst_is_not_taken_for_a_stop),
          cmocka_unit_test(answers_stay_near_the_labels_from_the_start_and_when_asked_far_away),
          cmocka_unit_test(a_long_stop_erases_nothing),
          cmocka_unit_test(a_start_that_is_parked_spoils_nothing),
          cmocka_unit_test(a_lasting_change_is_followed),
          cmocka_unit_test(a_wider_motion_keeps_what_was_learned),
          cmocka_unit_test(a_slow_label_channel_learns_at_its_own_rate),
          cmocka_unit_test(a_healthy_learner_is_never_rolled_back),
          cmocka_unit_test(a_diverged_learners_answer_is_never_sent),
          cmocka_unit_test(a_resumed_learner_goes_on_as_if_unbroken),
          cmocka_unit_test(a_fit_in_odd_units_outlasts_an_edit_and_a_start_from_its_weights),
          cmocka_unit_test(weights_from_the_host_keep_their_answers_through_a_parked_start),
          cmocka_unit_test(weights_from_the_host_for_small_labels_get_small_steps),
          cmocka_unit_test(a_checkpoint_as_weights_brings_its_range_through_a_parked_start))
