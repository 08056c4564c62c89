/* A MuJoCo arm learns its own dynamics and plans through them. Halfway, it picks up a payload, and
 * its elbow's motor is wired backwards. Its argument is the number of seeds. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mujoco/mujoco.h>
#include <neurotick/neurotick.h>

#define SEEDS 10
#define PERIOD 0.02
#define LAP_TICKS 200
#define LAPS 30
#define SCORED_LAPS 5 /* at the end of each half */

static void change_plant(mjModel *arm) {
    mjData *scratch = mj_makeData(arm);
    arm->body_mass[mj_name2id(arm, mjOBJ_BODY, "payload")] = 0.5;
    arm->actuator_gear[6] *= -1; /* each motor has six */
    mj_setConst(arm, scratch);
    mj_deleteData(scratch);
}

static void sense(nt_engine *engine, const char *input, const mjtNum *values, double noise,
                  unsigned *seed) {
    float sensed[2];
    for (int i = 0; i < 2; ++i)
        sensed[i] = (float)(values[i] + noise * (2.0 * rand_r(seed) / RAND_MAX - 1));
    nt_write(engine, nt_input(engine, input), sensed, 2);
}

/* Returns the hand's mean distance from its goal, in mm. */
static double run_lap(nt_engine *engine, const mjModel *arm, mjData *state, unsigned *seed) {
    double sum = 0;
    for (int tick = 0; tick < LAP_TICKS; ++tick) {
        const double phase = 2 * M_PI * tick / LAP_TICKS;
        mj_kinematics(arm, state);
        const mjtNum *hand = state->xpos + 3 * (ptrdiff_t)mj_name2id(arm, mjOBJ_BODY, "payload");
        sum += hypot(hand[0] - 0.45 - 0.1 * sin(2 * phase), hand[2] - 0.25 * sin(phase));

        float motors[2];
        sense(engine, "angles", state->qpos, 0.002, seed);
        sense(engine, "speeds", state->qvel, 0.02, seed);
        nt_write(engine, nt_input(engine, "phase"), &(float){(float)phase}, 1);
        nt_step(engine);
        nt_read(engine, nt_output(engine, "motors"), motors, 2);
        state->ctrl[0] = motors[0];
        state->ctrl[1] = motors[1];
        for (long i = 0; i < lround(PERIOD / arm->opt.timestep); ++i)
            mj_step(arm, state);
    }
    return 1000 * sum / LAP_TICKS;
}

static double run_half(nt_engine *engine, const mjModel *arm, mjData *state, unsigned *seed) {
    double sum = 0;
    for (int lap = 0; lap < LAPS / 2; ++lap) {
        const double distance = run_lap(engine, arm, state, seed);
        sum += lap >= LAPS / 2 - SCORED_LAPS ? distance : 0;
    }
    return sum / SCORED_LAPS;
}

/* Gives the costs at the end of the two halves. */
static bool run_trial(const nt_options *options, unsigned seed, bool freezes, double *costs) {
    nt_error error = {0};
    mjModel *arm =
        mj_loadXML(EXAMPLES "/reacher/arm.xml", NULL, error.message, sizeof error.message);
    nt_engine *engine = arm ? nt_open(EXAMPLES "/reacher/model.yaml", options, &error) : NULL;
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        mj_deleteModel(arm);
        return false;
    }
    mjData *state = mj_makeData(arm);
    state->qpos[0] = -M_PI / 2;
    costs[0] = run_half(engine, arm, state, &seed);
    change_plant(arm);
    nt_set_learning(engine, !freezes);
    costs[1] = run_half(engine, arm, state, &seed);
    nt_close(engine);
    mj_deleteData(state);
    mj_deleteModel(arm);
    return true;
}

int main(int count, char **arguments) {
    char seeding[32];
    const long seeds = count > 1 ? strtol(arguments[1], NULL, 10) : SEEDS;
    const char *overrides[] = {seeding};
    const nt_options options = {sizeof options, .overrides = overrides, .override_count = 1};
    printf("The hand's mean distance from its goal, in mm\nseed  before  learning  frozen\n");
    for (unsigned seed = 1; seed <= seeds; ++seed) {
        double learning[2];
        double frozen[2];
        snprintf(seeding, sizeof seeding, "seed=%u", seed);
        if (!run_trial(&options, seed, false, learning) || !run_trial(&options, seed, true, frozen))
            return 1;
        printf("%4u  %6.1f  %8.1f  %6.1f\n", seed, learning[0], learning[1], frozen[1]);
    }
    return 0;
}
