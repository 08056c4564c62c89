/* The quadruped's model, on made-up sensors, with the published policy where there is test data. */
#include "tests/support/drive.h"

#define MODEL CONFIGS "/../examples/quadruped/model.yaml"
#define JOINTS 12

/* With `slow`, the policy runs at 50 Hz inside a loop at 200 Hz. */
static nt_engine *open_controller(const nt_options *way, bool slow) {
    const char *overrides[] = {
        strlen(TEST_DATA) * strlen(ONNX_FILES) > 0
            ? "nodes.policy.file=" TEST_DATA "/data/policies/go1_joystick.onnx"
            : "nodes.policy={op: dense, from: observation, units: 12, activation: tanh, names: "
              "[FR_hip, FR_thigh, FR_calf, FL_hip, FL_thigh, FL_calf, RR_hip, RR_thigh, RR_calf, "
              "RL_hip, RL_thigh, RL_calf]}",
        "stream=null", "fade=0s", "period=5ms", "nodes.policy.every=20ms"};
    nt_options options = *way;
    options.overrides = overrides;
    options.override_count = NT_COUNT(overrides) - (slow ? 0 : 2);
    nt_error error;
    nt_engine *engine = nt_open(MODEL, &options, &error);
    if (!engine)
        fail_msg("%s", error.message);
    return engine;
}

/* The motors give half of what `targets` asked for, and the joints tremble about the pose. */
static void sense(nt_engine *engine, const float *targets) {
    static const float pose[] = {0, 0.9F, -1.8F};
    const uint64_t tick = nt_tick(engine);
    float angles[JOINTS];
    float torques[JOINTS];
    for (size_t j = 0; j < JOINTS; ++j) {
        angles[j] = pose[j % 3] + 0.1F * noise_at(tick, j, 1);
        torques[j] = tick ? 17.5F * (targets[j] - angles[j]) : 0;
    }
    put(engine, "angle", angles);
    put(engine, "torque", torques);
    put(engine, "orientation", (const float[]){1, 0.05F * noise_at(tick, 0, 2), 0.02F, 0});
    put_noise(engine, "velocity", tick, 3);
    put_noise(engine, "gyro", tick, 4);
    put_noise(engine, "speed", tick, 5);
    put(engine, "command", (const float[]){0.5F, 0, 0});
    step(engine, 1);
}

TEST(every_way_follows_the_scalar_twin) {
    FOR_EACH_WAY() {
        for (int slow = 0; slow < 2; ++slow) {
            nt_engine *engine = open_controller(way, slow);
            nt_engine *twin = open_controller(&scalar_twin, slow);
            float targets[JOINTS] = {0};
            for (int tick = 0; tick < 150; ++tick) {
                sense(engine, targets);
                sense(twin, targets);
                memcpy(targets, output(twin, "target"), sizeof targets);
                assert_below(difference(output(engine, "target"), targets, JOINTS), 1e-4);
            }
            const double *weights = tensor(engine, "help.weight");
            for (size_t j = 0; j < JOINTS; ++j)
                assert_below(fabs(weights[2 * j] - 1), 0.05);
            nt_close(engine);
            nt_close(twin);
        }
    }
}

TEST(a_load_and_an_edit_go_on_exactly) {
    FOR_EACH_WAY() {
        nt_engine *engines[3];
        for (size_t k = 0; k < NT_COUNT(engines); ++k)
            engines[k] = open_controller(way, true);
        float targets[JOINTS] = {0};
        for (int tick = 0; tick < 60; ++tick) {
            if (tick == 30) {
                check(engines[0], nt_save(engines[0], "walk.safetensors"));
                check(engines[1], nt_load(engines[1], "walk.safetensors"));
                check(engines[2],
                      nt_command_run(engines[2], NT_SET, "nodes.more={op: scale, from: gyro}"));
            }
            for (size_t k = 0; k < NT_COUNT(engines); k += tick < 30 ? 2 : 1) {
                sense(engines[k], targets);
                assert_int_equal(frame_crc(engines[k]), frame_crc(engines[0]));
            }
            memcpy(targets, output(engines[0], "target"), sizeof targets);
        }
        for (size_t k = 0; k < NT_COUNT(engines); ++k)
            nt_close(engines[k]);
    }
}

TEST_MAIN(cmocka_unit_test(every_way_follows_the_scalar_twin),
          cmocka_unit_test(a_load_and_an_edit_go_on_exactly))
