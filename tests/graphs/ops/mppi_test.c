/* The planner, on the true equations of an arm with two joints. rollout_test.c has the ops in it.
 */
#include "kernels/mppi/choose.h"
#include "kernels/support/random.h"
#include "tests/graphs/ops/mppi_models.h"
#include "tests/support/editing.h"

#define ROLLOUTS 200
#define STEPS 12
#define KNOT 3
#define DT 0.02

/* Its inertia is [[0.5 + 0.3 c, 0.15 + 0.15 c], [the same, 0.15]], where c is the elbow's cosine,
 * and 0.05 more for each motor. */
static const char arm[] =
    "version: 1\nperiod: 20ms\nseed: 7\n"
    "inputs: {x: {columns: [q0, q1, w0, w1]}}\n"
    "nodes:\n"
    "  plan: {op: mppi, from: x, next: next, cost: cost, final_cost: rest, min: [-20, -8],\n"
    "         max: [20, 8], horizon: 240ms, smoothing: 60ms, rollouts: 200}\n"
    "  a: {op: formula, of: '0.55 + 0.3 * cos(x[q1])'}\n"
    "  b: {op: formula, of: '0.15 + 0.15 * cos(x[q1])'}\n"
    "  f1: {op: formula, of: 'plan[1] - 0.15 * sin(x[q1]) * x[w0]^2 - 2 * cos(x[q0] + x[q1])'}\n"
    "  f0: {op: formula, of: 'plan[0] + 0.15 * sin(x[q1]) * x[w1] * (2 * x[w0] + x[w1])\n"
    "                         - 7 * cos(x[q0]) - 2 * cos(x[q0] + x[q1])'}\n"
    "  w0: {op: formula, of: 'x[w0] + 0.02 * (0.2 * f0 - b * f1) / (0.2 * a - b^2)'}\n"
    "  w1: {op: formula, of: 'x[w1] + 0.02 * (a * f1 - b * f0) / (0.2 * a - b^2)'}\n"
    "  w: {op: concat, from: [w0, w1]}\n"
    "  old: {op: slice, from: x, size: 2}\n"
    "  q: {op: formula, of: old + 0.02 * w}\n"
    "  next: {op: concat, from: [q, w], names: [q0, q1, w0, w1]}\n"
    "  cost: {op: formula, of: (q - goal)^2, constants: {goal: [0.5, 1]}}\n"
    "  rest: {op: formula, of: 0.01 * w^2}\n"
    "outputs: {y: {from: plan, fallback: [1, 2]}, cost: plan.cost, samples: plan.samples}\n";

static const nt_mppi_channel channels[] = {{-20, 20, 20}, {-8, 8, 8}};

static void move(double *x, const double *torque) {
    const double a = 0.55 + 0.3 * cos(x[1]);
    const double b = 0.15 + 0.15 * cos(x[1]);
    const double weight = 2 * cos(x[0] + x[1]);
    const double f0 =
        torque[0] + 0.15 * sin(x[1]) * x[3] * (2 * x[2] + x[3]) - 7 * cos(x[0]) - weight;
    const double f1 = torque[1] - 0.15 * sin(x[1]) * x[2] * x[2] - weight;
    x[2] += DT * (0.2 * f0 - b * f1) / (0.2 * a - b * b);
    x[3] += DT * (a * f1 - b * f0) / (0.2 * a - b * b);
    x[0] += DT * x[2];
    x[1] += DT * x[3];
}

/* Only the draws of noise are the engine's. */
static double action_of(const float *plan, uint64_t tick, uint32_t rollout, uint32_t step,
                        uint32_t i) {
    static const double sizes[] = {1, 10.0 / 32, 3.0 / 32, 1.0 / 32};
    const uint32_t key = nt_mppi_key((uint32_t)nt_hash_text(7, "plan"), tick);
    const uint32_t index = step / KNOT * NT_MPPI_NEXT_KNOT + i * NT_MPPI_MAX_ROLLOUTS + rollout;
    const double share = (double)(step % KNOT) / KNOT;
    const double noise = (1 - share) * nt_mppi_normal(key, index) +
                         share * nt_mppi_normal(key, index + NT_MPPI_NEXT_KNOT);
    double size = rollout ? sizes[rollout % 4] : 0;
    size += rollout % 8 >= 4 ? (1 - size) * pow((double)step / STEPS, 3) : 0;
    return fmin(fmax(plan[2 * step + i] + size * channels[i].noise * noise, channels[i].min),
                channels[i].max);
}

typedef struct reference {
    double actions[2 * (STEPS + 1)];
    double cost;
    double samples;
} reference;

static double cost_of(const float *from, const float *plan, uint64_t tick, uint32_t rollout) {
    double x[] = {from[0], from[1], from[2], from[3]};
    double cost = 0;
    for (uint32_t k = 0; k < STEPS; ++k) {
        move(x, (double[]){action_of(plan, tick, rollout, k, 0),
                           action_of(plan, tick, rollout, k, 1)});
        cost += pow(x[0] - 0.5, 2) + pow(x[1] - 1, 2);
    }
    return cost + 0.01 * (x[2] * x[2] + x[3] * x[3]);
}

static reference plan_in_f64(const float *from, const float *plan, uint64_t tick) {
    double costs[ROLLOUTS];
    double least = INFINITY;
    for (uint32_t k = 0; k < ROLLOUTS; ++k)
        least = fmin(least, costs[k] = cost_of(from, plan, tick, k));
    double logs = 0;
    for (uint32_t k = 0; k < ROLLOUTS; ++k)
        logs += costs[k] > least ? log(costs[k] - least) : 0;
    reference r = {.cost = costs[0]};
    double sum = 0;
    double squares = 0;
    for (uint32_t k = 0; k < ROLLOUTS; ++k) {
        const double weight = exp((least - costs[k]) / (0.05 * exp(logs / (ROLLOUTS - 1))));
        sum += weight;
        squares += weight * weight;
        for (uint32_t i = 0; i < NT_COUNT(r.actions); ++i)
            r.actions[i] += weight * action_of(plan, tick, k, i / 2 - (i / 2 == STEPS), i % 2);
    }
    for (size_t i = 0; i < NT_COUNT(r.actions); ++i)
        r.actions[i] /= sum;
    r.samples = sum * sum / squares;
    return r;
}

static void control(nt_engine *engine, double *x, int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
        put(engine, "x", (float[]){(float)x[0], (float)x[1], (float)x[2], (float)x[3]});
        step(engine, 1);
        move(x, (double[]){output(engine, "y")[0], output(engine, "y")[1]});
    }
}

TEST(it_equals_a_reference_in_f64) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(arm, way);
        double x[] = {-1.5, 0, 0, 0};
        float plan[2 * STEPS] = {0};
        double worst = 0;
        for (uint64_t tick = 0; tick < 20; ++tick) {
            const reference r = plan_in_f64(
                (float[]){(float)x[0], (float)x[1], (float)x[2], (float)x[3]}, plan, tick);
            control(engine, x, 1);
            memcpy(plan, (float *)tensor(engine, "plan.plans") + (tick + 1) % 2 * NT_COUNT(plan),
                   sizeof plan);
            assert_below(relative_error(output(engine, "cost"), &r.cost, 1), 1e-5);
            assert_below(relative_error(output(engine, "samples"), &r.samples, 1), 1e-3);
            worst = fmax(worst, relative_error(output(engine, "y"), r.actions, 2));
            worst = fmax(worst, relative_error(plan, r.actions + 2, NT_COUNT(plan)));
        }
        assert_below(worst, 2e-4);
        nt_close(engine);
    }
}

TEST(it_reaches_a_goal_and_then_one_that_is_set_live) {
    nt_engine *engine = open_text(arm, way_at(0));
    double x[] = {-1.5, 0, 0, 0};
    control(engine, x, 100);
    assert_below(hypot(x[0] - 0.5, x[1] - 1), 0.05);
    command(engine, NT_SET, "nodes.cost.constants.goal=[-0.5, 0.2]");
    control(engine, x, 100);
    assert_below(hypot(x[0] + 0.5, x[1] - 0.2), 0.05);
    command(engine, NT_SET, "nodes.plan.max=[-3, 8]");
    control(engine, x, 1);
    assert_true(output(engine, "y")[0] <= -3);
    nt_close(engine);
}

static uint32_t crc_of_a_run(const char *model, const nt_options *way) {
    nt_engine *engine = open_text(model, way);
    control(engine, (double[]){-1.5, 0, 0, 0}, 10);
    const uint32_t crc = frame_crc(engine);
    nt_close(engine);
    return crc;
}

TEST(a_seed_repeats_with_any_number_of_threads) {
    nt_options way = *way_at(0);
    way.threads = 1;
    const uint32_t crc = crc_of_a_run(arm, &way);
    way.threads = 3;
    assert_int_equal(crc_of_a_run(arm, &way), crc);
    assert_int_not_equal(crc_of_a_run(edited(arm, "seed: 7", "seed: 8"), &way), crc);
}

TEST(it_goes_on_from_a_checkpoint) {
    nt_engine *first = open_text(arm, way_at(0));
    nt_engine *second = open_text(arm, way_at(0));
    run_on_noise(first, 7);
    check(first, nt_save(first, "arm.safetensors"));
    check(second, nt_load(second, "arm.safetensors"));
    assert_int_equal(run_on_noise(first, 5), run_on_noise(second, 5));
    nt_close(first);
    nt_close(second);
}

/* The cost is NaN, or minus infinity, once the state is below `edge`. */
TEST(rollouts_that_are_not_finite_count_for_nothing) {
    static const char *const models[] = {TOY("next + 0 * sqrt(next - edge)", ""),
                                         TOY("next + log(next > edge)", "")};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(models); ++i) {
            nt_engine *engine = open_text(models[i], way);
            put_one(engine, "edge", -0.02F);
            step(engine, 1);
            assert_true(*output(engine, "y") >= -0.2F && *output(engine, "samples") >= 1);
            assert_int_equal(nt_tick_flags(engine) & NT_OUTPUT_REPLACED, 0);
            put_one(engine, "edge", 1);
            step(engine, 1);
            assert_true(*output(engine, "y") == 0.75F && *output(engine, "samples") == 0);
            assert_int_equal(nt_tick_flags(engine) & NT_OUTPUT_REPLACED, NT_OUTPUT_REPLACED);
            put_one(engine, "edge", -100);
            step(engine, 30);
            assert_true(*output(engine, "y") < -0.5F);
            nt_close(engine);
        }
    }
}

TEST(the_costs_units_do_not_matter) {
    nt_engine *small = open_text(TOY("(next - 1)^2 / 1048576", ""), way_at(0));
    nt_engine *large = open_text(TOY("(next - 1)^2 * 1048576", ""), way_at(0));
    step(small, 3);
    step(large, 3);
    assert_below(fabsf(*output(small, "y") - *output(large, "y")), 1e-4);
    nt_close(small);
    nt_close(large);
}

TEST(a_slow_planner_takes_steps_of_its_own_period) {
    nt_engine *slow = open_text(TOY("(next - 0.1)^2", ", every: 4ms"), way_at(0));
    nt_engine *plain = open_text(edited(TOY("(next - 0.1)^2", ""), "1ms", "4ms"), way_at(0));
    for (int tick = 0; tick < 10; ++tick) {
        step(slow, 4);
        step(plain, 1);
        assert_true(*output(slow, "y") == *output(plain, "y"));
    }
    nt_close(slow);
    nt_close(plain);
}

/* The plant moves against the action, which it has to find out. */
TEST(it_explores_until_its_model_is_good) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(learner, way);
        assert_true(*(float *)tensor(engine, "plan.ignorance") == 1);
        float x = 0;
        for (int tick = 0; tick < 200; ++tick) {
            put_one(engine, "x", x);
            step(engine, 1);
            x -= 0.1F * *output(engine, "y");
        }
        assert_below(fabsf(x - 1), 0.02);
        assert_true(*(float *)tensor(engine, "plan.ignorance") == 0);
        nt_close(engine);
    }
}

TEST(what_it_cannot_plan_with_is_refused) {
    static const char *const cases[][3] = {
        {"next: next", "next: w", "'w' has size 2, and the state 'x' has size 4"},
        {"cost: cost, final_cost: rest,", "", "needs a 'cost' or a 'final_cost'"},
        {"max: [20, 8]", "max: [20, -9]", "'min' is above 'max' for channel 1"},
        {"240ms", "30s", "'horizon' is 1500 steps"},
        {"seed: 7", "batch: 2", "batch"},
        {"[q0, q1, w0, w1]}\n  cost", "[q1, q0, w0, w1]}\n  cost", "order"},
        {"op: slice, from: x, size: 2", "op: low_pass, from: w, tau: 1s",
         "cannot roll out node 'old' (op: low_pass)"},
        {"0.01 * w^2", "plan.cost", "only its action"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(edited(arm, cases[i][0], cases[i][1]), way_at(0), NT_ERROR_MODEL,
                       cases[i][2]);
    assert_refused(TOY("edge", ""), way_at(0), NT_ERROR_MODEL, "no cost of planner 'plan' depends");
    assert_refused(edited(TOY("next^2", ""), "0.1 * plan", "0.1 * edge"), way_at(0), NT_ERROR_MODEL,
                   "its model must read 'plan'");
}

TEST_MAIN(cmocka_unit_test(it_equals_a_reference_in_f64),
          cmocka_unit_test(it_reaches_a_goal_and_then_one_that_is_set_live),
          cmocka_unit_test(a_seed_repeats_with_any_number_of_threads),
          cmocka_unit_test(it_goes_on_from_a_checkpoint),
          cmocka_unit_test(rollouts_that_are_not_finite_count_for_nothing),
          cmocka_unit_test(the_costs_units_do_not_matter),
          cmocka_unit_test(a_slow_planner_takes_steps_of_its_own_period),
          cmocka_unit_test(it_explores_until_its_model_is_good),
          cmocka_unit_test(what_it_cannot_plan_with_is_refused))
