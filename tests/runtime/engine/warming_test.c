/* When the caches are warmed, and that a host cannot tell. ops_test.c and random_models_test.c show
 * that warming changes no op's results. No case depends on how long anything takes. */
#include "runtime/engine/warming.h"

#include "runtime/engine/engine.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

#define US NT_MICROSECOND_NS
#define PERIOD_NS (20 * NT_MILLISECOND_NS)

#define SLOW_MODEL                                                                                 \
    "version: 1\nperiod: 20ms\ninputs: {x: 4, label: {size: 2, kind: target}}\nnodes:\n"           \
    "  core: {op: cfc, from: x, units: 3}\n  head: {op: dense, from: core, units: 2}\n"            \
    "outputs: {y: head}\nlearn: {output: head, target: label}\n"

static nt_warming after_one(int64_t duration_ns) {
    nt_warming warming = {0};
    nt_warming_note(&warming, duration_ns);
    return warming;
}

static int64_t lead_for(int64_t cold_ns, int64_t period_ns) {
    const nt_warming warming = after_one(cold_ns);
    return nt_warming_lead_ns(&warming, period_ns);
}

TEST(a_short_period_or_a_large_model_is_not_warmed) {
    assert_int_equal(nt_warming_lead_ns(&(nt_warming){0}, PERIOD_NS), 0);
    assert_int_equal(lead_for(50 * US, PERIOD_NS), 100 * US);
    assert_int_equal(lead_for(50 * US, 1000 * US), 100 * US);
    assert_int_equal(lead_for(50 * US, 999 * US), 0);
    assert_int_equal(lead_for(1001 * US, NT_SECOND_NS), 0);
}

TEST(a_late_waking_leaves_it_out) {
    const nt_warming warming = after_one(100 * US);
    assert_true(nt_warming_fits(&warming, 200 * US));
    assert_false(nt_warming_fits(&warming, 100 * US));
    assert_false(nt_warming_fits(&warming, -1));
}

TEST(one_preempted_act_does_not_end_it_but_a_lasting_slowness_does) {
    nt_warming warming = after_one(100 * US);
    nt_warming_note(&warming, PERIOD_NS);
    assert_int_equal(nt_warming_lead_ns(&warming, PERIOD_NS), 400 * US);
    for (int tick = 0; tick < 8; ++tick)
        nt_warming_note(&warming, PERIOD_NS);
    assert_int_equal(nt_warming_lead_ns(&warming, PERIOD_NS), 0);
    for (int tick = 0; tick < 100; ++tick)
        nt_warming_note(&warming, 100 * US);
    assert_in_range(nt_warming_lead_ns(&warming, PERIOD_NS), 200 * US, 201 * US);
}

static nt_backend_calls real_calls;
static nt_backend_calls counting_calls;
static int warmings;

static void count_and_warm(nt_backend *backend, unsigned slot) {
    ++warmings;
    real_calls.warm(backend, slot);
}

static nt_engine *open_counting(const char *model) {
    nt_engine *engine = open_text(model, way_at(0));
    real_calls = counting_calls = *engine->backend->calls;
    counting_calls.warm = count_and_warm;
    engine->backend->calls = &counting_calls;
    warmings = 0;
    return engine;
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    put_noise(engine, "x", tick, 1);
    put_noise(engine, "label", tick, 2);
    return true;
}

static bool until_warmed_often(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    (void)tick;
    (void)user;
    return warmings < 5;
}

TEST(a_run_that_sleeps_warms_and_ends_with_the_same_bits) {
    nt_engine *engine = open_counting(SLOW_MODEL);
    nt_engine *unwarmed = open_text(SLOW_MODEL, way_at(0));
    nt_run_options options = {sizeof options, PATIENCE_NS / PERIOD_NS, feed,
                              .after = until_warmed_often};
    check(engine, nt_run(engine, &options));
    assert_int_equal(warmings, 5);
    options = (nt_run_options){sizeof options, nt_tick(engine), feed, .pace = NT_PACE_FREE};
    check(unwarmed, nt_run(unwarmed, &options));
    assert_int_equal(frame_crc(engine), frame_crc(unwarmed));
    assert_same_tensors(engine, unwarmed);
    nt_close(unwarmed);
    nt_close(engine);
}

TEST(a_run_that_never_sleeps_does_not) {
    nt_engine *engine = open_counting(SLOW_MODEL);
    nt_run_options options = {sizeof options, 8, feed, .spin_ns = PERIOD_NS};
    check(engine, nt_run(engine, &options));
    options = (nt_run_options){sizeof options, 8, feed, .pace = NT_PACE_FREE};
    check(engine, nt_run(engine, &options));
    assert_int_equal(warmings, 0);
    nt_close(engine);
}

/* It comes before the first tick, between a write and its act, and before a settle. */
TEST(a_host_may_warm_at_any_time_and_keeps_its_view) {
    nt_engine *engine = open_counting(LEARNING_MODEL);
    nt_engine *unwarmed = open_text(LEARNING_MODEL, way_at(0));
    for (uint64_t tick = 0; tick < 60; ++tick) {
        feed(unwarmed, tick, NULL);
        step(unwarmed, 1);
        feed(engine, tick, NULL);
        check(engine, nt_warm_caches(engine));
        check(engine, nt_act(engine));
        const float *view = nt_view(engine, nt_output(engine, "y"));
        feed(engine, tick + 1, NULL);
        check(engine, nt_warm_caches(engine));
        assert_memory_equal(view, output(unwarmed, "y"), 4 * sizeof *view);
    }
    assert_int_equal(warmings, 120);
    assert_int_equal(stats_of(engine).ticks, 60);
    assert_int_equal(stats_of(engine).clipped_values, stats_of(unwarmed).clipped_values);
    assert_same_tensors(engine, unwarmed);
    nt_close(unwarmed);
    nt_close(engine);
}

static bool try_to_warm(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    *(nt_status *)user = nt_warm_caches(engine);
    return false;
}

TEST(but_not_from_a_callback) {
    nt_engine *engine = open_counting(SLOW_MODEL);
    nt_status status = NT_OK;
    const nt_run_options options = {sizeof options, .after = try_to_warm, .user = &status};
    check(engine, nt_run(engine, &options));
    assert_int_equal(status, NT_ERROR_ARGUMENT);
    assert_contains(nt_last_error(engine), "nt_warm_caches cannot be called from within nt_run");
    assert_int_equal(warmings, 0);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(a_short_period_or_a_large_model_is_not_warmed),
          cmocka_unit_test(a_late_waking_leaves_it_out),
          cmocka_unit_test(one_preempted_act_does_not_end_it_but_a_lasting_slowness_does),
          cmocka_unit_test(a_run_that_sleeps_warms_and_ends_with_the_same_bits),
          cmocka_unit_test(a_run_that_never_sleeps_does_not),
          cmocka_unit_test(a_host_may_warm_at_any_time_and_keeps_its_view),
          cmocka_unit_test(but_not_from_a_callback))
