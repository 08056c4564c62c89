/* The control loop: PD control, plus a feed-forward torque that is learned from the measured
 * motion. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mujoco/mujoco.h>
#include <neurotick/neurotick.h>

#include "arm.h"

#define JOINTS 3

/* With the arm stretched out, these damp each joint about critically, and about half that with the
 * payload. */
static const double stiffness[JOINTS] = {300, 300, 100};
static const double damping[JOINTS] = {30, 30, 6};

/* Each joint swings about its centre as the sum of two waves, which start at rest and never repeat.
 */
typedef struct path {
    double centre[JOINTS];
    double reach[JOINTS][2];
    double pace[JOINTS][2];
} path;

typedef struct motion {
    float angle[JOINTS];
    float speed[JOINTS];
    float acceleration[JOINTS];
} motion;

static double draw(unsigned *seed, double min, double max) {
    return min + (max - min) * rand_r(seed) / RAND_MAX;
}

static path draw_path(unsigned seed) {
    path p = {.centre = {0, 0.4, 0.9}};
    for (int j = 0; j < JOINTS; ++j) {
        for (int k = 0; k < 2; ++k) {
            p.reach[j][k] = draw(&seed, 0.3, 0.5) / (1 + k);
            p.pace[j][k] = 2 * M_PI * draw(&seed, 0.2, 0.45) * (1 + k);
        }
    }
    return p;
}

static motion path_at(const path *p, double time) {
    motion m = {0};
    for (int j = 0; j < JOINTS; ++j) {
        m.angle[j] = (float)p->centre[j];
        for (int k = 0; k < 2; ++k) {
            const double reach = p->reach[j][k];
            const double pace = p->pace[j][k];
            m.angle[j] -= (float)(reach * cos(pace * time));
            m.speed[j] += (float)(reach * pace * sin(pace * time));
            m.acceleration[j] += (float)(reach * pace * pace * cos(pace * time));
        }
    }
    return m;
}

/* A third of the mass that moves. Only MuJoCo is told. */
static void pick_up_payload(mjModel *arm) {
    mjData *scratch = mj_makeData(arm);
    arm->body_mass[mj_name2id(arm, mjOBJ_BODY, "payload")] = mj_getTotalmass(arm) / 3;
    mj_setConst(arm, scratch);
    mj_deleteData(scratch);
}

/* Applies the torques for a period. The acceleration is that of the speeds, as a robot would get
 * it. */
static motion move(const mjModel *arm, mjData *state, const float *torque) {
    motion m;
    double speed[JOINTS];
    for (int j = 0; j < JOINTS; ++j) {
        m.angle[j] = (float)state->qpos[j];
        m.speed[j] = (float)(speed[j] = state->qvel[j]);
        state->ctrl[j] = torque[j];
    }
    mj_step(arm, state);
    for (int j = 0; j < JOINTS; ++j)
        m.acceleration[j] = (float)((state->qvel[j] - speed[j]) / arm->opt.timestep);
    return m;
}

static bool follow(mjModel *arm, mjData *state, nt_engine *engine, const path *p, bool learns,
                   errors *result) {
    const nt_port desired_port = nt_input(engine, "desired");
    const nt_port measured_port = nt_input(engine, "measured");
    const nt_port applied_port = nt_input(engine, "applied");
    const nt_port torque_port = nt_output(engine, "torque");
    const size_t values = sizeof(motion) / sizeof(float);
    for (int j = 0; j < JOINTS; ++j)
        state->qpos[j] = path_at(p, 0).angle[j];
    for (int tick = 0; tick < TICKS; ++tick) {
        if (tick == PAYLOAD_TICK)
            pick_up_payload(arm);
        const motion desired = path_at(p, state->time);
        float torque[JOINTS] = {0};
        if (learns && (nt_write(engine, desired_port, (const float *)&desired, values) ||
                       nt_act(engine) || nt_read(engine, torque_port, torque, JOINTS)))
            return false;
        for (int j = 0; j < JOINTS; ++j) {
            const double error = desired.angle[j] - state->qpos[j];
            const double total =
                torque[j] + stiffness[j] * error + damping[j] * (desired.speed[j] - state->qvel[j]);
            torque[j] = (float)mju_clip(total, arm->actuator_ctrlrange[2 * (size_t)j],
                                        arm->actuator_ctrlrange[2 * j + 1]);
            result->of_window[tick / WINDOW] += error * error / (JOINTS * WINDOW);
        }
        /* What this tick's torque did is the next one's lesson. */
        const motion measured = move(arm, state, torque);
        if (learns && (nt_settle(engine) ||
                       nt_write(engine, measured_port, (const float *)&measured, values) ||
                       nt_write(engine, applied_port, torque, JOINTS)))
            return false;
    }
    return true;
}

bool run_trial(unsigned seed, bool learns, errors *result) {
    char seeding[32];
    snprintf(seeding, sizeof seeding, "seed=%u", seed);
    const nt_options options = {sizeof options, .overrides = (const char *[]){seeding},
                                .override_count = 1};
    nt_error error;
    nt_engine *engine = nt_open(EXAMPLES "/mujoco_arm/model.yaml", &options, &error);
    mjModel *arm = engine ? mj_loadXML(EXAMPLES "/mujoco_arm/arm.xml", NULL, error.message,
                                       sizeof error.message)
                          : NULL;
    mjData *state = arm ? mj_makeData(arm) : NULL;
    const path p = draw_path(seed);
    *result = (errors){0};
    const bool ran = state && follow(arm, state, engine, &p, learns, result);
    if (!ran)
        fprintf(stderr, "%s\n", state ? nt_last_error(engine) : error.message);
    mj_deleteData(state);
    mj_deleteModel(arm);
    nt_close(engine);
    return ran;
}
