/* Small models at the sizes that choose each of a family's kernels. They run for a few ticks only,
 * so that compute-sanitizer can finish them. */
#include "tests/support/drive.h"

#define TICKS 4

typedef struct shape {
    int batch;
    int width;         /* of `pre` */
    const char *nodes; /* they read `pre`, `dt`, `pick` or `seen`, and the last is `it` */
    const char *learn; /* more of its keys */
} shape;

static const char *model_of(const shape *s) {
    return text_of(
        HEAD
        "batch: %d\ninputs: {x: 3, dt: 1, pick: 1, seen: {size: 2, indices: 40}, "
        "label: {size: 2, kind: target}}\n"
        "nodes: {pre: {op: dense, from: x, units: %d}, %s, y: {op: dense, from: it, units: 2}}\n"
        "outputs: {y: y}\nlearn: {output: y, target: label, optimizer: sgd, learning_rate: "
        "0.02%s}\n",
        s->batch, s->width, s->nodes, s->learn);
}

static void feed(nt_engine *engine, const char *input, uint64_t tick, float scale, bool whole) {
    const nt_port port = nt_input(engine, input);
    const size_t size = nt_port_at(engine, port)->size;
    float *values = scratch(size, sizeof *values);
    for (size_t k = 0; k < size; ++k) {
        const float value = scale * fabsf(noise_at(tick, k, (uint64_t)port));
        values[k] = whole ? floorf(value) : value;
    }
    put(engine, input, values);
}

static void run_tick(nt_engine *engine, uint64_t tick) {
    feed(engine, "x", tick, 1, false);
    feed(engine, "dt", tick, 0.01F, false);
    feed(engine, "pick", tick, 2.99F, true);
    feed(engine, "seen", tick, 39.9F, true);
    feed(engine, "label", tick, -2, false);
    step(engine, 1);
}

static void compare_with_twin(const shape *s) {
    nt_engine *engine = open_text(model_of(s), way_at(0));
    nt_engine *twin = open_text(model_of(s), &scalar_twin);
    const uint32_t untrained = parameter_crc(twin);
    for (uint64_t tick = 0; tick < TICKS; ++tick) {
        run_tick(engine, tick);
        run_tick(twin, tick);
        if (!(difference(output(engine, "y"), output(twin, "y"), 2 * (size_t)s->batch) < 1e-3))
            fail_msg("other outputs at tick %d with %s", (int)tick, s->nodes);
    }
    assert_int_not_equal(parameter_crc(twin), untrained);
    const nt_tensor_info *info = NULL;
    for (size_t i = 0; (info = nt_tensor_at(twin, i)); ++i) {
        if (info->role == NT_PARAMETER && info->type == NT_F32 && info->rank == 2)
            assert_below(
                difference(tensor(engine, info->name), tensor(twin, info->name), info->count),
                1e-4);
    }
    nt_close(twin);
    nt_close(engine);
}

#define SHAPES(name, ...)                                                                          \
    TEST(name) {                                                                                   \
        static const shape shapes[] = {__VA_ARGS__};                                               \
        for (size_t i = 0; i < NT_COUNT(shapes); ++i)                                              \
            compare_with_twin(&shapes[i]);                                                         \
    }

#define BOTH_NORMS "a: {op: rms_norm, from: pre}, it: {op: layer_norm, from: a}"
#define WINDOW ", window: 3ms"

SHAPES(norms, {9, 36, BOTH_NORMS, ""}, {9, 132, BOTH_NORMS, ""}, {3, 516, BOTH_NORMS, ""},
       {2, 7, BOTH_NORMS, ""})

/* The second of each pair has tall tiles on a small GPU. */
SHAPES(products, {9, 999, "it: {op: dense, from: pre, units: 125, activation: tanh}", ""},
       {130, 130, "it: {op: dense, from: pre, units: 130, activation: tanh}", ""},
       {33, 3, "it: {op: cfc, from: pre, units: 181}", WINDOW},
       {70, 3, "it: {op: cfc, from: pre, units: 131}", WINDOW},
       {3, 260, "it: {op: conv1d, from: pre, channels: 65, filters: 130, kernel: 2}", ""},
       {9, 8, "it: {op: dense, from: pre, units: 5, quantize: 64}", ""},
       {300, 8, "it: {op: dense, from: pre, units: 5, variants: 3, variant: pick}", ""},
       {2, 8, "it: {op: dense, from: pre, units: 5, variants: 3, variant: pick, quantize: 64}", ""})

/* Terms of one sign show a bias in rounding, such as a tensor core's. */
TEST(a_large_product_is_as_accurate_as_f32) {
    const size_t depth = 512;
    const size_t side = 64;
    const char *text = HEAD "batch: 64\ninputs: {x: 512}\noutputs: {y: y}\n"
                            "nodes: {y: {op: dense, from: x, units: 64}}\n";
    float *values = scratch(side * depth, sizeof *values);
    nt_engine *engines[] = {open_text(text, way_at(0)), open_text(text, &scalar_twin)};
    for (size_t i = 0; i < NT_COUNT(engines); ++i) {
        for (size_t k = 0; k < side * depth; ++k)
            values[k] = fabsf(noise_at(0, k, 1));
        set_tensor(engines[i], "y.weight", values);
        feed(engines[i], "x", 0, 1, false);
        step(engines[i], 1);
    }
    const double error = difference(output(engines[0], "y"), output(engines[1], "y"), side * side);
    print_message("the relative error is %.2g\n", error);
    assert_below(error, 1e-6);
    nt_close(engines[0]);
    nt_close(engines[1]);
}

SHAPES(cluster, {1, 400, "it: {op: dense, from: pre, units: 100, activation: elu}", ""})

SHAPES(cells,
       {2, 3, "a: {op: cfc, from: pre, units: 9}, it: {op: cfc, from: a, units: 70}", WINDOW},
       {2, 3,
        "a: {op: cfc, from: pre, units: 9, dt: dt}, it: {op: cfc, from: a, units: 70, dt: dt}",
        WINDOW},
       {2, 3, "a: {op: gru, from: pre, units: 9}, it: {op: lstm, from: a, units: 7}", WINDOW},
       {2, 3, "it: {op: cfc_gated, from: pre, units: 9, backbone_layers: 0, masked: true}", WINDOW})

#define JOINED "it: {op: concat, from: [s, pre]}"
#define SPARSE(units) "s: {op: sparse, from: seen, units: " #units ", factors: 20}, " JOINED

SHAPES(sparse_tables, {2, 3, SPARSE(7), ""}, {2, 3, SPARSE(8), ""}, {150, 3, SPARSE(7), ""},
       {150, 3, SPARSE(8), ""}, {70, 3, SPARSE(453), ""}, {70, 3, SPARSE(1700), ""})

SHAPES(
    glue,
    {2, 12,
     "a: {op: conv1d, from: pre, channels: 2, filters: 3, kernel: 2}, it: {op: reduce, from: a, "
     "function: mean, positions: 3}",
     ""},
    {2, 4,
     "a: {op: low_pass, from: pre, tau: 3ms}, b: {op: history, from: a, length: 2}, it: {op: "
     "formula, of: b * tanh(b)}",
     WINDOW},
    {2, 4,
     "a: {op: gather, from: pre, channels: [3, 1, 1, 0]}, b: {op: activation, from: a, "
     "function: atan}, "
     "it: {op: combine, from: [b, pre], function: mul}",
     ""},
    {2, 4,
     "a: {op: rls, from: pre, target: label, per_channel: true}, it: {op: concat, from: [a, pre]}",
     ""},
    {2, 4, "a: {op: rls, from: pre, target: label}, it: {op: concat, from: [a, pre]}", ""})

TEST_MAIN(cmocka_unit_test(norms), cmocka_unit_test(products),
          cmocka_unit_test(a_large_product_is_as_accurate_as_f32), cmocka_unit_test(cluster),
          cmocka_unit_test(cells), cmocka_unit_test(sparse_tables), cmocka_unit_test(glue))
