/* The host's calls for a plugin that bridges to a robot: mappings, the clock, and the guards. */
#include <neurotick/plugin.h>
#include <pthread.h>

#include "runtime/system/nap.h"
#include "tests/support/editing.h"

#define MODEL                                                                                      \
    HEAD "inputs: {x: 1, pose: 1, label: {size: 1, kind: target}}\n"                               \
         "nodes: {fit: {op: rls, from: x, target: label}}\n"                                       \
         "outputs: {y: {from: x, max_rate: 1000, fallback: 0}, bare: x,\n"                         \
         "          held: {from: x, max_rate: 1000, fallback: pose}}\n"                            \
         "plugins:\n"

/* The one instance, which the tests reach into. */
static struct {
    const nt_plugin_host *host;
    const nt_plugin_port *watched;
    const nt_plugin_port *label;
    double sum;
    bool withholds;
    float fallback;
    uint32_t flags;
    _Atomic uint64_t ticks;
} bridge;

static void *create(const nt_plugin_host *host) {
    bridge.host = host;
    bridge.sum = 0;
    bridge.ticks = 0;
    bridge.withholds = false;
    bridge.watched = host->watch(host, host->text(host, "from", "y"), 0);
    bridge.label = host->feed(host, "label", 0, NT_PLUGIN_LEVEL);
    const char *name = NULL;
    for (size_t i = 0; (name = host->key(host, "parts", i)); ++i)
        bridge.sum += host->number(host, text_of("parts.%s.gain", name), "100", 0, 100);
    if (host->count(host, "patience"))
        host->take_clock(host, (int64_t)host->ticks(host, "patience", NULL) * host->period_ns);
    return &bridge;
}

static void after_act(void *plugin, uint64_t tick) {
    (void)plugin;
    const nt_plugin_host *host = bridge.host;
    const float *fallback = host->fallback(host, bridge.watched);
    bridge.fallback = fallback ? *fallback : NAN;
    bridge.flags = host->flags(host);
    if (bridge.withholds)
        host->withhold(host, bridge.watched);
    bridge.ticks = tick + 1;
}

static const nt_plugin_class table = {NT_PLUGIN_HEAD, "bridge", create, .after_act = after_act};
static const nt_options options = {
    .size = sizeof options, .plugins = (const nt_plugin_class *const[]){&table}, .plugin_count = 1};

static const char *with(const char *keys) {
    return text_of(MODEL "  p: {use: bridge, %s}\n", keys);
}

TEST(paths_reach_into_mappings_and_their_keys_are_checked) {
    nt_engine *engine = open_text(with("parts: {a: {gain: 1}, b.c: {gain: 2}, b: {}}"), &options);
    assert_true(bridge.sum == 103);
    assert_int_equal(bridge.label->kind, NT_PLUGIN_TARGET);
    nt_close(engine);
    assert_refused(with("parts: {a: {gian: 1}}"), &options, NT_ERROR_MODEL,
                   "8:32: unknown key 'gian' in plugin 'p' (did you mean 'gain'?)");
    assert_refused(with("parts: {a: {gain: -1}}"), &options, NT_ERROR_MODEL,
                   "8:38: 'parts.a.gain'");
    assert_refused(with("parts: 3"), &options, NT_ERROR_MODEL, "'parts' takes a mapping");
}

static float step_to(nt_engine *engine, const char *name, int ticks) {
    put_one(engine, "x", 50);
    step(engine, ticks);
    return *output(engine, name);
}

TEST(a_withheld_output_starts_again_from_its_fallback) {
    nt_engine *engine = open_text(with("from: y"), &options);
    assert_true(bridge.watched->has_fallback);
    assert_true(step_to(engine, "y", 5) == 5);
    assert_int_equal(bridge.flags, NT_PLUGIN_OUTPUT_LIMITED);
    bridge.withholds = true;
    step(engine, 5);
    bridge.withholds = false;
    assert_true(step_to(engine, "y", 2) == 2);
    assert_true(bridge.fallback == 0);
    nt_close(engine);
}

TEST(and_from_the_pose_as_it_is_by_then) {
    nt_engine *engine = open_text(with("from: held"), &options);
    step(engine, 1);
    assert_true(isnan(bridge.fallback));
    put_one(engine, "pose", 10);
    assert_true(step_to(engine, "held", 1) == 11);
    bridge.withholds = true;
    step(engine, 5);
    bridge.withholds = false;
    put_one(engine, "pose", -20);
    assert_true(step_to(engine, "held", 1) == -19);
    assert_true(bridge.fallback == -20);
    nt_close(engine);

    engine = open_text(with("from: bare"), &options);
    bridge.withholds = true;
    assert_true(step_to(engine, "bare", 2) == 50);
    assert_true(!bridge.watched->has_fallback && isnan(bridge.fallback));
    nt_close(engine);
}

static void note_figure(void *user, const char *name, double value) {
    double *figures = user;
    const char *const names[] = {"ticks", "limited_outputs", "loss.fit"};
    for (size_t i = 0; i < 3; ++i)
        figures[i] = strcmp(name, names[i]) == 0 ? value : figures[i];
}

TEST(statistics_are_the_engines) {
    nt_engine *engine = open_text(with("from: y"), &options);
    put_one(engine, "label", 3);
    step_to(engine, "y", 7);
    double figures[3] = {0};
    bridge.host->statistics(bridge.host, note_figure, figures);
    nt_stats stats;
    nt_loss loss;
    nt_stats_read(engine, &stats, sizeof stats);
    assert_true(nt_loss_at(engine, 0, &loss, sizeof loss) && loss.recent > 0);
    assert_true(figures[0] == 7 && figures[2] == loss.recent);
    assert_true(figures[1] > 0 && figures[1] == (double)stats.limited_outputs);
    nt_close(engine);
}

/* So many cues come during the next tick. */
static atomic_int cues_to_give;

static bool give_cues(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    (void)tick;
    (void)user;
    for (int left = atomic_exchange(&cues_to_give, 0); left; --left)
        bridge.host->cue(bridge.host);
    return true;
}

static void *run(void *engine) {
    nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .before = give_cues});
    return NULL;
}

static void await_ticks(uint64_t count) {
    for (const int64_t end = nt_now_ns() + PATIENCE_NS; bridge.ticks < count;) {
        assert_true(nt_now_ns() < end);
        nt_nap(NT_MILLISECOND_NS);
    }
}

/* Cues the run once, and returns the ticks that there have been when it has stood still a while. */
static uint64_t cue_and_rest(void) {
    uint64_t ticks = bridge.ticks;
    bridge.host->cue(bridge.host);
    await_ticks(ticks + 1);
    for (const int64_t end = nt_now_ns() + PATIENCE_NS; ticks != bridge.ticks;) {
        assert_true(nt_now_ns() < end);
        ticks = bridge.ticks;
        nt_nap(200 * NT_MILLISECOND_NS);
    }
    return ticks;
}

TEST(each_cue_is_a_tick_and_those_that_get_none_are_skips) {
    nt_engine *engine = open_text(with("patience: 600s"), &options);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, engine), 0);
    await_ticks(3);
    cue_and_rest();
    const uint64_t start = cue_and_rest();
    nt_stats before;
    nt_stats after;
    nt_stats_read(engine, &before, sizeof before);
    assert_int_equal(cue_and_rest(), start + 1);
    cues_to_give = 3;
    bridge.host->cue(bridge.host);
    await_ticks(start + 3);
    nt_stop(engine);
    pthread_join(thread, NULL);
    nt_stats_read(engine, &after, sizeof after);
    assert_int_equal(after.ticks, start + 3);
    assert_int_equal(after.skipped_periods, before.skipped_periods + 2);
    nt_close(engine);
}

TEST(with_no_cue_it_ticks_on_after_its_patience) {
    nt_engine *engine = open_text(with("patience: 50ms"), &options);
    cues_to_give = 1;
    const int64_t start = nt_now_ns();
    check(engine,
          nt_run(engine, &(nt_run_options){sizeof(nt_run_options), 10, give_cues, .user = NULL}));
    assert_true(nt_now_ns() - start >= 57 * NT_MILLISECOND_NS);
    assert_int_equal(bridge.ticks, 10);
    nt_close(engine);
}

TEST(there_is_one_clock) {
    assert_refused(text_of("%s  q: {use: bridge, patience: 1s}\n", with("patience: 1s")), &options,
                   NT_ERROR_MODEL, "9:3: plugins 'p' and 'q' both clock the ticks");
    assert_refused(with("patience: 0s"), &options, NT_ERROR_MODEL, "a patience above 0");
}

TEST_MAIN(cmocka_unit_test(paths_reach_into_mappings_and_their_keys_are_checked),
          cmocka_unit_test(a_withheld_output_starts_again_from_its_fallback),
          cmocka_unit_test(and_from_the_pose_as_it_is_by_then),
          cmocka_unit_test(statistics_are_the_engines),
          cmocka_unit_test(each_cue_is_a_tick_and_those_that_get_none_are_skips),
          cmocka_unit_test(with_no_cue_it_ticks_on_after_its_patience),
          cmocka_unit_test(there_is_one_clock))
