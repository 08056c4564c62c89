/* How small steps join into few CUDA launches, and that they then still give the twin's answers. */
#include "runtime/engine/engine.h"
#include "tests/support/drive.h"

#define TICKS 100
#define PORTS HEAD "inputs: {x: 48, label: 12}\noutputs: {y: y, hidden: b}\nnodes:\n"

#define POLICY                                                                                     \
    PORTS "  n: {op: layer_norm, from: x}\n"                                                       \
          "  a: {op: dense, from: n, units: 509, activation: silu}\n"                              \
          "  b: {op: dense, from: a, units: 251, activation: silu}\n"                              \
          "  m: {op: layer_norm, from: b}\n"                                                       \
          "  c: {op: dense, from: m, units: 131, activation: silu}\n"                              \
          "  y: {op: dense, from: c, units: 12, activation: tanh}\n"

/* Layers side by side, of every depth that has code of its own, and more than one cluster holds. */
#define BRANCHES                                                                                   \
    PORTS "  n: {op: dense, from: x, units: 19, bias: false}\n"                                    \
          "  a: {op: dense, from: n, units: 1024, activation: elu}\n"                              \
          "  b: {op: dense, from: a, units: 251, activation: elu}\n"                               \
          "  c: {op: dense, from: a, units: 251}\n"                                                \
          "  d: {op: add, from: [b, c]}\n"                                                         \
          "  y: {op: dense, from: d, units: 12}\n"

static void check_against_twin(const char *model, const nt_options *way) {
    nt_engine *engine = open_text(model, way);
    nt_engine *twin = open_text(model, &scalar_twin);
    for (uint64_t tick = 0; tick < TICKS; ++tick) {
        put(twin, "x", put_noise(engine, "x", tick, 1));
        put(twin, "label", put_noise(engine, "label", tick, 2));
        step(engine, 1);
        step(twin, 1);
        assert_below(difference(output(engine, "y"), output(twin, "y"), 12), 1e-4);
        assert_below(difference(output(engine, "hidden"), output(twin, "hidden"), 251), 1e-4);
    }
    nt_close(twin);
    nt_close(engine);
}

TEST(a_walking_policy_is_one_kernel_on_a_gpu_with_clusters) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(POLICY, way);
        assert_int_equal(nt_describe(engine)->act_launches == 1, engine->backend->target.clusters);
        nt_close(engine);
    }
}

TEST(a_cluster_gives_the_twins_answers_also_while_its_weights_change) {
    FOR_EACH_WAY() {
        check_against_twin(BRANCHES, way);
        check_against_twin(POLICY "learn: {output: y, target: label, optimizer: sgd}\n", way);
    }
}

static bool write_noise(nt_engine *engine, uint64_t tick, void *crcs) {
    (void)crcs;
    put_noise(engine, "x", tick, 1);
    return true;
}

static bool keep_crc(nt_engine *engine, uint64_t tick, void *crcs) {
    ((uint32_t *)crcs)[tick] = frame_crc(engine);
    return true;
}

TEST(an_open_loop_has_no_cluster_and_gives_the_same_bits) {
    const char *const models[] = {POLICY, BRANCHES};
    const nt_pace paces[] = {NT_PACE_FREE, NT_PACE_OPEN_LOOP};
    for (size_t model = 0; model < NT_COUNT(models); ++model) {
        uint32_t crcs[2][TICKS] = {0};
        for (size_t i = 0; i < NT_COUNT(paces); ++i) {
            nt_engine *engine = open_text(models[model], way_at(0));
            check(engine,
                  nt_run(engine, &(nt_run_options){sizeof(nt_run_options), TICKS, write_noise,
                                                   keep_crc, crcs[i], .pace = paces[i]}));
            nt_close(engine);
        }
        assert_int_not_equal(crcs[0][0], crcs[0][1]);
        assert_memory_equal(crcs[0], crcs[1], sizeof crcs[0]);
    }
}

TEST_MAIN(cmocka_unit_test(a_walking_policy_is_one_kernel_on_a_gpu_with_clusters),
          cmocka_unit_test(a_cluster_gives_the_twins_answers_also_while_its_weights_change),
          cmocka_unit_test(an_open_loop_has_no_cluster_and_gives_the_same_bits))
