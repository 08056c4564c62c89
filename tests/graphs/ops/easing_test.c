/* How an rls or a forecast eases its answers, when it learns from other inputs. */
#include "kernels/support/random.h"
#include "tests/support/drive.h"

#define TURN 6.283185307179586
#define VALUES 4 /* two streams of two channels */

static const char *const learners[] = {"rls", "rls, per_channel: true", "forecast, budget: 6us",
                                       "forecast, budget: 6us, per_channel: true"};

static nt_engine *open_learner(const char *learner, const char *keys, const nt_options *way) {
    return open_text(text_of(HEAD "batch: 2\ninputs: {x: 2, z: 2, label: {size: 2, kind: target}}\n"
                                  "outputs: {y: y}\nnodes: {y: {op: %s, from: x, target: label}}\n"
                                  "learn: {inputs: {x: z}}\n%s",
                             learner, keys),
                     way);
}

/* The label is 10 + z, and z lies within 1 of 0. So a far question is answered at the upper bound,
 * which is 11.5, or at the lower, 8.5. Returns the last answers. */
static const float *ask(nt_engine *engine, const float *question, uint64_t first, uint64_t end) {
    for (uint64_t tick = first; tick < end; ++tick) {
        const float *z = put_noise(engine, "z", tick, 2);
        put(engine, "label", (float[]){10 + z[0], 10 + z[1], 10 + z[2], 10 + z[3]});
        put(engine, "x", question);
        step(engine, 1);
    }
    return output(engine, "y");
}

static const float familiar[VALUES] = {0.8F, -0.5F, 0.6F, 0.9F};

static void assert_answers_in_full(const float *answers) {
    for (size_t i = 0; i < VALUES; ++i)
        assert_below(fabsf(answers[i] - 10 - familiar[i]), 0.05);
}

TEST(a_new_fit_starts_softly) {
    for (size_t i = 0; i < NT_COUNT(learners); ++i) {
        nt_engine *engine = open_learner(learners[i], "", way_at(0));
        assert_below(fabsf(*ask(engine, familiar, 0, 7)), 4);
        nt_close(engine);
    }
}

TEST(it_soon_answers_familiar_questions_in_full) {
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(learners); ++i) {
            nt_engine *engine = open_learner(learners[i], "", way);
            assert_below(fabsf(*ask(engine, familiar, 0, 40) - 10), 1.5);
            assert_answers_in_full(ask(engine, familiar, 40, 1200));
            remove("taught");
            check(engine, nt_save(engine, "taught"));
            nt_engine *heir = open_learner(learners[i], "weights: taught", way);
            for (uint64_t tick = 0; tick < 20; ++tick)
                assert_answers_in_full(ask(heir, familiar, tick, tick + 1));
            nt_close(engine);
            nt_close(heir);
        }
    }
}

/* Only the second stream asks about what was never seen, and a bank hears that in one channel. */
TEST(an_unfamiliar_question_gets_what_the_labels_bear_out_until_learning_stops) {
    static const float far[VALUES] = {0.8F, -0.5F, 0.6F, 40};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(learners); ++i) {
            nt_engine *engine = open_learner(learners[i], "", way);
            ask(engine, familiar, 0, 1200);
            ask(engine, far, 1200, 1600);
            double mean = 0;
            for (uint64_t tick = 1600; tick < 1700; ++tick) {
                const float *answers = ask(engine, far, tick, tick + 1);
                assert_below(fabsf(answers[0] - 10.8F), 0.05);
                if (strstr(learners[i], "per_channel"))
                    assert_below(fabsf(answers[2] - 10.6F), 0.05);
                mean += answers[3] / 100;
            }
            assert_below(fabs(mean - 10), 0.2);

            remove("wary");
            check(engine, nt_save(engine, "wary"));
            nt_engine *loaded = open_learner(learners[i], "", way);
            check(loaded, nt_load(loaded, "wary"));
            for (uint64_t tick = 1700; tick < 1705; ++tick)
                assert_memory_equal(ask(engine, far, tick, tick + 1),
                                    ask(loaded, far, tick, tick + 1), sizeof far);
            nt_set_learning(engine, false);
            assert_below(fabsf(ask(engine, far, 1705, 1800)[3] - 11.5F), 0.05);
            nt_close(engine);
            nt_close(loaded);
        }
    }
}

/* What happens to the tutorial's arm. Times count ticks of 2 ms, from the start of its motion. */
typedef struct trial {
    int parked;  /* before that start */
    int dropout; /* for which the model's torque is lost */
    int payload_from;
    double payload;
    double max_rate;
} trial;

/* A motion has two angles, two speeds and two accelerations. */
static void path_at(int tick, float *motion) {
    static const double centres[2] = {0.3, 0.9};
    static const double reaches[2] = {0.6, 0.7};
    static const double hertz[2] = {0.43, 0.71};
    for (int i = 0; i < 2; ++i) {
        const double pace = tick < 0 ? 0 : TURN * hertz[i];
        const double phase = pace * tick * 0.002;
        motion[i] = (float)(centres[i] - reaches[i] * cos(phase));
        motion[2 + i] = (float)(reaches[i] * pace * sin(phase));
        motion[4 + i] = (float)(reaches[i] * pace * pace * cos(phase));
    }
}

/* The equations of plugins/arm.c, whose arm cannot be parked. */
static void accelerate(double *m, const float *torque, double payload) {
    const double tip = 0.8 + payload;
    const double outer = tip * 0.09;
    const double m01 = outer + tip * 0.105 * cos(m[1]);
    const double m00 = (1.2 + tip) * 0.1225 + 2 * m01 - outer;
    const double swing = tip * 0.105 * sin(m[1]);
    const double weight = tip * 9.81 * 0.3 * cos(m[0] + m[1]);
    const double net[2] = {torque[0] + swing * m[3] * (2 * m[2] + m[3]) - weight -
                               (1.2 + tip) * 9.81 * 0.35 * cos(m[0]) - 0.3 * m[2],
                           torque[1] - swing * m[2] * m[2] - weight - 0.3 * m[3]};
    const double determinant = m00 * outer - m01 * m01;
    m[4] = (outer * net[0] - m01 * net[1]) / determinant;
    m[5] = (m00 * net[1] - m01 * net[0]) / determinant;
}

static nt_engine *open_arm(const char *learner, double max_rate) {
    return open_text(
        text_of("version: 1\nperiod: 2ms\n"
                "inputs: {desired: 6, measured: 6, applied: {size: 2, kind: target}}\nnodes:\n"
                "  policy: {op: onnx, file: %s, from: desired}\n"
                "  missing: {op: formula, of: applied - policy}\n"
                "  correction: {op: %s, from: desired, target: missing}\n"
                "  corrected: {op: formula, of: policy + correction}\n"
                "learn: {inputs: {desired: measured}}\n"
                "outputs: {torque: {from: %s, min: -30, max: 30, fallback: 0, max_rate: %g}}\n",
                CONFIGS "/../examples/tutorials/policy.onnx", learner ? learner : "rls",
                learner ? "corrected" : "policy", max_rate),
        way_at(0));
}

/* The RMS error of the angles in the first 1.5 s of motion, in mrad. */
static double arm_error(const char *learner, trial t) {
    static const double stiffness[2] = {120, 40};
    static const double damping[2] = {14, 3.5};
    const int ticks = 750;
    nt_engine *engine = open_arm(learner, t.max_rate);
    float desired[6];
    float measured[6];
    float applied[2] = {NAN, NAN};
    path_at(-1, measured);
    double now[6] = {measured[0], measured[1]};
    double squares = 0;
    for (int tick = -t.parked; tick < ticks; ++tick) {
        path_at(tick, desired);
        put(engine, "desired", desired);
        put(engine, "measured", measured);
        put(engine, "applied", applied);
        step(engine, 1);
        const bool lost = tick >= 0 && tick < t.dropout;
        for (int i = 0; i < 2; ++i) {
            const double error = desired[i] - now[i];
            applied[i] = (float)(stiffness[i] * error + damping[i] * (desired[2 + i] - now[2 + i]) +
                                 (lost ? 0 : output(engine, "torque")[i]));
            squares += tick < 0 ? 0 : error * error;
        }
        accelerate(now, applied, tick < t.payload_from ? 0 : t.payload);
        for (int i = 0; i < 6; ++i)
            measured[i] = (float)now[i];
        for (int i = 0; i < 2; ++i) {
            now[2 + i] += now[4 + i] * 0.002;
            now[i] += now[2 + i] * 0.002;
        }
    }
    nt_close(engine);
    return 1000 * sqrt(squares / (2 * ticks));
}

static double draw(uint64_t *seed, double min, double max) {
    return min * pow(max / min, nt_random_unit(seed));
}

static trial draw_loaded(uint64_t *seed) {
    trial t = {.payload_from = (int)draw(seed, 25, 200)};
    t.payload = draw(seed, 1.5, 3);
    t.max_rate = draw(seed, 50, 300);
    return t;
}

static trial draw_parked(uint64_t *seed) {
    trial t = {.parked = (int)draw(seed, 300, 600)};
    t.dropout = (int)draw(seed, 1, 20);
    t.max_rate = draw(seed, 500, 20000);
    return t;
}

/* The bounds are on each learner's error over that of the policy alone. */
static void compare_with_the_policy(trial (*draw_trial)(uint64_t *), double max_mean,
                                    double max_worst) {
    static const char *const ops[] = {"rls", "forecast"};
    const int trials = 20;
    if (!*ONNX_FILES)
        skip();
    double means[2] = {0};
    double worsts[2] = {0};
    uint64_t seed = 1;
    for (int n = 0; n < trials; ++n) {
        const trial t = draw_trial(&seed);
        const double alone = arm_error(NULL, t);
        for (size_t i = 0; i < NT_COUNT(ops); ++i) {
            const double ratio = arm_error(ops[i], t) / alone;
            means[i] += ratio / trials;
            worsts[i] = fmax(worsts[i], ratio);
        }
    }
    for (size_t i = 0; i < NT_COUNT(ops); ++i)
        print_message("%s: mean %.2f, worst %.2f\n", ops[i], means[i], worsts[i]);
    assert_below(fmax(means[0], means[1]), max_mean);
    assert_below(fmax(worsts[0], worsts[1]), max_worst);
}

TEST(a_learner_helps_an_arm_with_an_early_payload_and_a_rate_limit) {
    compare_with_the_policy(draw_loaded, 0.6, 1.05);
}

TEST(a_kick_after_a_pause_leaves_the_arm_no_worse_with_a_learner) {
    compare_with_the_policy(draw_parked, 1, 1.15);
}

TEST_MAIN(
    cmocka_unit_test(a_new_fit_starts_softly),
    cmocka_unit_test(it_soon_answers_familiar_questions_in_full),
    cmocka_unit_test(an_unfamiliar_question_gets_what_the_labels_bear_out_until_learning_stops),
    cmocka_unit_test(a_learner_helps_an_arm_with_an_early_payload_and_a_rate_limit),
    cmocka_unit_test(a_kick_after_a_pause_leaves_the_arm_no_worse_with_a_learner))
