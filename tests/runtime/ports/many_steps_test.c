/* A batch whose ticks have 100 steps, as a host, a plugin and a subscriber read it. */
#include <neurotick/plugin.h>
#include <neurotick/stream.h>

#include "tests/support/editing.h"

#define NEURONS ((size_t)40)
#define STEPS 100
#define ROOM (2 * NEURONS * STEPS)

#define MODEL                                                                                      \
    "version: 1\nperiod: 10ms\nbatch: 2\nnodes:\n  net:\n    op: lif_exp\n    synapse: delta\n"    \
    "    populations: {all: 40}\n    poisson: {rate: 800, weight: 8}\n"

typedef struct spikes {
    uint32_t neurons[ROOM];
    uint32_t steps[ROOM];
    size_t count;
} spikes;

static const spikes *read_times(nt_engine *engine) {
    static spikes s;
    check(engine,
          nt_read_spike_times(engine, nt_spikes(engine, NULL), s.neurons, s.steps, ROOM, &s.count));
    assert_true(s.count > 2 * NEURONS);
    return &s;
}

TEST(the_calls_that_give_one_word_fail) {
    nt_engine *engine = open_text(MODEL, way_at(0));
    const nt_port port = nt_spikes(engine, NULL);
    step(engine, 1);
    static spikes s;
    check(engine, nt_read_spikes(engine, port, s.neurons, ROOM, &s.count));
    assert_in_range(s.count, NEURONS, read_times(engine)->count - 1);
    assert_int_equal(nt_spike_steps(engine, port, s.neurons[0]), 0);
    assert_contains(nt_last_error(engine), "has 100 steps in a tick");
    assert_int_equal(nt_read_spike_times(engine, port, s.neurons, NULL, ROOM, &s.count),
                     NT_ERROR_ARGUMENT);
    assert_int_equal(nt_read_spike_steps(engine, port, s.neurons, s.steps, ROOM, &s.count),
                     NT_ERROR_ARGUMENT);
    assert_contains(nt_last_error(engine), "use nt_read_spike_times");
    nt_close(engine);
}

static const nt_plugin_port *watched;
static bool asks_for_a_word;
static spikes seen;

static void *create(const nt_plugin_host *host) {
    watched = host->watch(host, "net.spikes", 0);
    return (void *)host;
}

static void after_act(void *plugin, uint64_t tick) {
    (void)tick;
    const nt_plugin_host *host = plugin;
    seen.count = host->spike_times(host, watched, seen.neurons, seen.steps, ROOM);
    if (asks_for_a_word)
        assert_int_equal(host->spike_steps(host, watched, seen.neurons[0]), 0);
}

TEST(a_plugin_gets_every_spike_or_is_told_why_not) {
    static const nt_plugin_class watcher = {NT_PLUGIN_HEAD, "watcher", create,
                                            .after_act = after_act};
    nt_options options = *way_at(0);
    options.plugins = (const nt_plugin_class *[]){&watcher};
    options.plugin_count = 1;
    nt_engine *engine = open_text(MODEL "plugins: {w: {use: watcher}}\n", &options);
    static listener heard;
    serve(engine, (nt_services){0}, &heard);
    step(engine, 1);
    const spikes *s = read_times(engine);
    assert_true(watched->steps == STEPS && seen.count == s->count);
    assert_memory_equal(seen.neurons, s->neurons, s->count * sizeof *s->neurons);
    assert_memory_equal(seen.steps, s->steps, s->count * sizeof *s->steps);
    asks_for_a_word = true;
    check(engine,
          nt_run(engine, &(nt_run_options){
                             .size = sizeof(nt_run_options), .ticks = 10, .pace = NT_PACE_FREE}));
    assert_int_equal(nt_tick(engine), 2);
    tick_until(engine, &heard, 1);
    assert_contains(heard.text, "use `spike_times`");
    nt_close(engine);
}

TEST(a_subscriber_gets_every_spike) {
    nt_engine *engine =
        open_text(MODEL "stream: {address: 'ipc://many.pub', steps: 10ms}\n", way_at(0));
    nt_subscriber *subscriber = nt_subscribe(nt_stream_address(engine), "steps.net", NULL);
    nt_record record = {0};
    for (int round = 0; round < 1000 && !record.count; ++round) {
        step(engine, 1);
        nt_subscriber_next(subscriber, &record, sizeof record, 20000000);
    }
    nt_engine *twin = open_text(MODEL, &scalar_twin);
    step(twin, (int)record.tick + 1);
    const spikes *s = read_times(twin);
    assert_int_equal(record.count, s->count);
    for (size_t i = 0; i < s->count; ++i)
        assert_int_equal(((const uint32_t *)record.data)[i], s->neurons[i] * STEPS + s->steps[i]);
    nt_unsubscribe(subscriber);
    nt_close(twin);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(the_calls_that_give_one_word_fail),
          cmocka_unit_test(a_plugin_gets_every_spike_or_is_told_why_not),
          cmocka_unit_test(a_subscriber_gets_every_spike))
