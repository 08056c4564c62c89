/* The host. It passes the sensors to the model and the targets to the motors, by their names, and
 * knows nothing of the controller. The rest of this file is the world: noise, a fault and a score.
 */
#include "trial.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mujoco/mujoco.h>
#include <neurotick/neurotick.h>

#define JOINTS 12
#define TICK_SECONDS 0.02
#define COMMAND_TICKS 250
#define COMMANDS 8
#define FAULT_TICK 500
#define SCORED_COMMANDS 5
#define SCORED_TICKS 200 /* the last of each */

/* Forward, left, and the rate of yaw. */
static const float commands[COMMANDS][3] = {{0.5F, 0, 0},  {0.8F, 0, 0},    {0.5F, 0, 0},
                                            {1, 0, 0},     {0.5F, 0, 0.5F}, {0.3F, 0.3F, 0},
                                            {-0.5F, 0, 0}, {0.8F, 0, -0.5F}};

enum {
    VELOCITY,
    GYRO,
    ORIENTATION,
    ANGLE,
    SPEED,
    TORQUE,
    COMMAND,
    INPUTS
};

static const char *const input_names[INPUTS] = {"velocity", "gyro",   "orientation", "angle",
                                                "speed",    "torque", "command"};
static const char *const sensor_names[] = {"local_linvel", "gyro", "orientation"};

typedef struct world {
    const trial *trial;
    mjModel *robot;
    mjData *state;
    unsigned short random[3];
    nt_port inputs[INPUTS];
    nt_port target;
    int motors[JOINTS];           /* for each of the model's columns */
    const mjtNum *sensors[ANGLE]; /* in `state` */
    double error_sums[COMMANDS][2];
    double square_sum;
    bool fell;
    bool failed;
} world;

static double noise(world *w, double bound) {
    return bound * (2 * erand48(w->random) - 1);
}

static bool write_input(world *w, nt_engine *engine, int input, const mjtNum *values, size_t count,
                        double noise_bound) {
    float readings[JOINTS];
    for (size_t i = 0; i < count; ++i)
        readings[i] = (float)(values[i] + noise(w, noise_bound));
    return nt_write(engine, w->inputs[input], readings, count) == NT_OK;
}

/* The orientation is off by up to 0.02 rad about each level axis. */
static bool write_sensors(nt_engine *engine, uint64_t tick, void *user) {
    world *w = user;
    mjtNum joints[3][JOINTS];
    for (int j = 0; j < JOINTS; ++j) {
        const int joint = w->robot->actuator_trnid[2 * (size_t)w->motors[j]];
        joints[0][j] = w->state->qpos[w->robot->jnt_qposadr[joint]];
        joints[1][j] = w->state->qvel[w->robot->jnt_dofadr[joint]];
        joints[2][j] = w->state->actuator_force[w->motors[j]];
    }
    mjtNum orientation[4];
    mjtNum tilt[3] = {0};
    for (int axis = 0; axis < 2; ++axis)
        tilt[axis] = noise(w, 0.02);
    mju_copy4(orientation, w->sensors[ORIENTATION]);
    mju_quatIntegrate(orientation, tilt, 1);
    w->failed = !write_input(w, engine, VELOCITY, w->sensors[VELOCITY], 3, 0.05) ||
                !write_input(w, engine, GYRO, w->sensors[GYRO], 3, 0.1) ||
                !write_input(w, engine, ORIENTATION, orientation, 4, 0) ||
                !write_input(w, engine, ANGLE, joints[0], JOINTS, 0.01) ||
                !write_input(w, engine, SPEED, joints[1], JOINTS, 0.5) ||
                !write_input(w, engine, TORQUE, joints[2], JOINTS, 0.5) ||
                nt_write(engine, w->inputs[COMMAND], commands[tick / COMMAND_TICKS], 3);
    return !w->failed;
}

static void weaken(const world *w) {
    mjModel *robot = w->robot;
    const double strength = w->trial->strength;
    for (size_t i = 0; i < (size_t)robot->nu; ++i) {
        const char *name = mj_id2name(robot, mjOBJ_ACTUATOR, (int)i);
        if (!name || fnmatch(w->trial->motors, name, 0) != 0)
            continue;
        mjtNum *const rows[] = {robot->actuator_gainprm + i * mjNGAIN,
                                robot->actuator_biasprm + i * mjNBIAS,
                                robot->actuator_forcerange + i * 2};
        const int counts[] = {mjNGAIN, mjNBIAS, 2};
        for (int k = 0; k < 3; ++k)
            mju_scl(rows[k], rows[k], strength, counts[k]);
    }
}

/* A fall is a tilt over 60 degrees, or a trunk below 0.12 m. A simulation that blows up starts
 * again by itself, so that counts too. */
static void score(world *w, uint64_t tick) {
    const mjtNum *q = w->sensors[ORIENTATION];
    const mjWarningStat *warnings = w->state->warning;
    w->fell = warnings[mjWARN_BADQACC].number || warnings[mjWARN_BADCTRL].number ||
              !(1 - 2 * (q[1] * q[1] + q[2] * q[2]) >= 0.5 && w->state->qpos[2] >= 0.12);
    if (tick % COMMAND_TICKS < COMMAND_TICKS - SCORED_TICKS ||
        tick / COMMAND_TICKS < COMMANDS - SCORED_COMMANDS)
        return;
    for (int axis = 0; axis < 2; ++axis) {
        const double error = w->sensors[VELOCITY][axis] - commands[tick / COMMAND_TICKS][axis];
        w->error_sums[tick / COMMAND_TICKS][axis] += error;
        w->square_sum += error * error;
    }
}

static bool move(nt_engine *engine, uint64_t tick, void *user) {
    world *w = user;
    float targets[JOINTS];
    w->failed = nt_read(engine, w->target, targets, JOINTS) != NT_OK;
    if (w->failed)
        return false;
    for (int j = 0; j < JOINTS; ++j)
        w->state->ctrl[w->motors[j]] = targets[j];
    if (tick == FAULT_TICK)
        weaken(w);
    for (long i = lround(TICK_SECONDS / w->robot->opt.timestep); i > 0; --i)
        mj_step(w->robot, w->state);
    mj_forward(w->robot, w->state);
    score(w, tick);
    return !w->fell;
}

static int find(const world *w, mjtObj kind, const char *name) {
    const int id = mj_name2id(w->robot, (int)kind, name);
    if (id < 0)
        fprintf(stderr, "%s has no '%s'\n", w->trial->robot, name);
    return id;
}

/* The model's output names the motors, in the order that its inputs have too. */
static bool connect(world *w, nt_engine *engine) {
    for (int i = 0; i < INPUTS; ++i)
        w->inputs[i] = nt_input(engine, input_names[i]);
    w->target = nt_output(engine, "target");
    const nt_port_info *target = nt_port_at(engine, w->target);
    if (!target || !target->columns || target->size != JOINTS) {
        fprintf(stderr, "%s needs an output 'target' with %d columns\n", w->trial->model, JOINTS);
        return false;
    }
    for (int j = 0; j < JOINTS; ++j) {
        w->motors[j] = find(w, mjOBJ_ACTUATOR, target->columns[j]);
        if (w->motors[j] < 0)
            return false;
    }
    for (int i = 0; i < ANGLE; ++i) {
        const int sensor = find(w, mjOBJ_SENSOR, sensor_names[i]);
        if (sensor < 0)
            return false;
        w->sensors[i] = w->state->sensordata + w->robot->sensor_adr[sensor];
    }
    return true;
}

static bool stand_at_home(world *w) {
    const int home = find(w, mjOBJ_KEY, "home");
    if (home < 0)
        return false;
    mj_resetDataKeyframe(w->robot, w->state, home);
    for (int j = 0; j < JOINTS; ++j) {
        const int joint = w->robot->actuator_trnid[2 * (size_t)w->motors[j]];
        w->state->ctrl[w->motors[j]] = w->state->qpos[w->robot->jnt_qposadr[joint]];
    }
    mj_forward(w->robot, w->state);
    return true;
}

static bool walk(world *w, nt_engine *engine, outcome *result) {
    if (!connect(w, engine) || !stand_at_home(w))
        return false;
    if (w->trial->real_time)
        fprintf(stderr, "watch it with: neurotick view %s\n", nt_stream_address(engine));
    const nt_run_options run = {sizeof run,
                                (uint64_t)COMMANDS * COMMAND_TICKS,
                                write_sensors,
                                move,
                                w,
                                .pace = w->trial->real_time ? NT_PACE_REAL_TIME : NT_PACE_FREE};
    if (nt_run(engine, &run) != NT_OK || w->failed) {
        fprintf(stderr, "%s\n", nt_last_error(engine));
        return false;
    }
    *result = (outcome){w->fell, 0, sqrt(w->square_sum / (SCORED_COMMANDS * SCORED_TICKS)),
                        w->state->time};
    for (int i = 0; i < COMMANDS; ++i)
        result->mean +=
            hypot(w->error_sums[i][0], w->error_sums[i][1]) / (SCORED_COMMANDS * SCORED_TICKS);
    return true;
}

static void warn(const char *message) {
    fprintf(stderr, "MuJoCo: %s\n", message);
}

bool run_trial(const trial *t, outcome *result) {
    mju_user_warning = warn;
    const nt_options options = {sizeof options, .overrides = t->overrides,
                                .override_count = t->override_count, .no_stream = !t->real_time};
    nt_error error;
    world w = {.trial = t,
               .random = {0x330e, (unsigned short)t->seed, (unsigned short)(t->seed >> 16)}};
    nt_engine *engine = nt_open(t->model, &options, &error);
    w.robot = engine ? mj_loadXML(t->robot, NULL, error.message, sizeof error.message) : NULL;
    w.state = w.robot ? mj_makeData(w.robot) : NULL;
    if (!w.state)
        fprintf(stderr, "%s\n", error.message);
    const bool ran = w.state && walk(&w, engine, result);
    mj_deleteData(w.state);
    mj_deleteModel(w.robot);
    nt_close(engine);
    return ran;
}
