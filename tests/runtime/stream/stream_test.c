/* An engine's stream, as the C subscriber gets it. */
#include <glob.h>
#include <neurotick/stream.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

#define AT_S "stream: {address: ipc://s, "

static nt_subscriber *join(const nt_engine *engine, const char *prefix) {
    const size_t before = nt_stream_subscribers(engine);
    nt_subscriber *subscriber = nt_subscribe(nt_stream_address(engine), prefix, NULL);
    for (const int64_t start = nt_now_ns(); nt_stream_subscribers(engine) == before; usleep(1000))
        assert_true(nt_now_ns() - start < PATIENCE_NS);
    return subscriber;
}

static nt_record next(nt_subscriber *subscriber, const char *topic) {
    nt_record record;
    const int64_t start = nt_now_ns();
    do
        assert_true(nt_subscriber_next(subscriber, &record, sizeof record, PATIENCE_NS) &&
                    nt_now_ns() - start < PATIENCE_NS);
    while (strcmp(record.topic, topic) != 0);
    return record;
}

static void assert_next_has(nt_subscriber *subscriber, const char *topic, const char *part) {
    assert_contains(next(subscriber, topic).data, part);
}

/* The guards' events may come between. */
static void await_event(nt_subscriber *subscriber, const char *part) {
    while (!strstr(next(subscriber, "event").data, part)) {
    }
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    put(engine, "x", (float[]){(float)(tick % 4), 0.1F, 0.2F, 0.3F});
    return true;
}

static void run(nt_engine *engine, nt_pace pace, uint64_t ticks) {
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = ticks,
                                                   .before = feed,
                                                   .pace = pace}));
}

static void assert_same_record(nt_record record, uint64_t tick, const void *values, size_t count) {
    assert_int_equal(record.tick, tick);
    assert_int_equal(record.count, count);
    assert_memory_equal(record.data, values, 4 * count);
}

TEST(each_pace_streams_what_an_engine_with_no_stream_gives) {
    static const char *const topics[] = {"spikes.net", "output.y", "input.x", "tap.net.v"};
    for (nt_pace pace = NT_PACE_REAL_TIME; pace <= NT_PACE_OPEN_LOOP; ++pace) {
        nt_engine *engine = open_text(SMALL_MODEL AT_S "topics: {net.v: 25ms, x: 3ms}}", way_at(0));
        nt_engine *twin = open_text(SMALL_MODEL "taps: [net.v]", way_at(0));
        nt_subscriber *subscribers[NT_COUNT(topics)];
        for (size_t i = 0; i < NT_COUNT(topics); ++i)
            subscribers[i] = join(engine, topics[i]);
        run(engine, pace, 150);
        size_t all = 0;
        for (uint64_t tick = 0; tick < 150; ++tick) {
            uint32_t spikes[1200];
            size_t count = 0;
            feed(twin, tick, NULL);
            step(twin, 1);
            check(twin, nt_read_spikes(twin, nt_spikes(twin, NULL), spikes, 1200, &count));
            all += count;
            assert_same_record(next(subscribers[0], topics[0]), tick, spikes, count);
            assert_same_record(next(subscribers[1], topics[1]), tick, output(twin, "y"), 2);
            if (tick % 3 == 0)
                assert_same_record(next(subscribers[2], topics[2]), tick,
                                   (float[]){(float)(tick % 4), 0.1F, 0.2F, 0.3F}, 4);
            if (tick % 25 == 0)
                assert_same_record(next(subscribers[3], topics[3]), tick,
                                   nt_view(twin, nt_tap(twin, "net.v")), 1200);
        }
        assert_true(all > 1000);
        assert_same_tensors(engine, twin);
        for (size_t i = 0; i < NT_COUNT(topics); ++i)
            nt_unsubscribe(subscribers[i]);
        nt_close(engine);
        nt_close(twin);
    }
}

TEST(a_record_larger_than_a_message_arrives_whole) {
    nt_engine *engine = open_text(HEAD "inputs: {x: 4}\nnodes: {wide: {op: dense, from: x, units: "
                                       "18000}}\noutputs: {y: wide}\n" AT_S "}",
                                  way_at(0));
    nt_subscriber *subscriber = join(engine, "output");
    run(engine, NT_PACE_FREE, 1);
    assert_same_record(next(subscriber, "output.y"), 0, output(engine, "y"), 18000);
    nt_subscriber_stats stats;
    nt_subscriber_stats_read(subscriber, &stats, sizeof stats);
    assert_true(stats.messages == 2 && stats.bytes > 72000 && !stats.lost_messages);
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

TEST(a_late_joiner_is_told_the_model_and_its_losses) {
    nt_engine *engine = open_text(LEARNING_MODEL AT_S "}", way_at(0));
    teach(engine, 50, 0);
    nt_subscriber *subscriber = join(engine, NULL);
    assert_next_has(subscriber, "schema",
                    "\"output.y\":{\"type\":\"f32\",\"every\":1,\"shape\":[2,2],\"target\":\"input."
                    "label\",\"horizon\":2}");
    teach(engine, 1, 0);
    const nt_record loss = next(subscriber, "loss.learn");
    assert_true(loss.type == NT_F64 && loss.count == 3 && loss.tick % 10 == 0 &&
                ((const double *)loss.data)[2] > 0);
    assert_next_has(subscriber, "stats", "\"act_histogram\":[[");
    assert_next_has(subscriber, "schema", "\"generation\":0");
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

#define FORECAST_MODEL                                                                             \
    HEAD "inputs: {x: 4}\nnodes:\n  wide: {op: dense, from: x, units: 20}\n"                       \
         "  ahead: {op: forecast, from: x, target: x, horizon: [2ms, 5ms]}\n"                      \
         "outputs: {y: {from: ahead, max: 2}, w: wide}\n"

/* On a GPU only ports are in the host's memory, so there the spread needs a tap. */
TEST(the_preview_and_a_spread_are_what_taps_give) {
    nt_engine *twin = open_text(FORECAST_MODEL "taps: [ahead, ahead.spread]", way_at(0));
    nt_engine *engine = open_text(text_of(FORECAST_MODEL "%s" AT_S "preview: 1ms}",
                                          testing_cuda() ? "taps: [ahead.spread]\n" : ""),
                                  way_at(0));
    nt_subscriber *told = join(engine, "schema");
    nt_subscriber *previews = join(engine, "preview");
    nt_subscriber *spreads = join(engine, "tap.ahead.spread");
    const char *schema = next(told, "schema").data;
    assert_contains(schema,
                    "\"truth\":\"input.x\",\"horizons\":[2,5],\"spread\":\"tap.ahead.spread\"");
    assert_contains(schema,
                    "\"parts\":[{\"name\":\"x\",\"count\":4},{\"name\":\"wide\",\"count\":16},"
                    "{\"name\":\"ahead\",\"count\":8}]");
    assert_contains(schema, "{\"name\":\"y\",\"from\":\"ahead.y\",\"size\":8}");
    for (uint64_t tick = 0; tick < 30; ++tick) {
        float wanted[28] = {(float)(tick % 4), 0.1F, 0.2F, 0.3F};
        run(engine, NT_PACE_FREE, 1);
        run(twin, NT_PACE_FREE, 1);
        memcpy(wanted + 4, output(twin, "w"), 16 * sizeof(float));
        memcpy(wanted + 20, nt_view(twin, nt_tap(twin, "ahead")), 8 * sizeof(float));
        assert_same_record(next(previews, "preview"), tick, wanted, NT_COUNT(wanted));
        assert_same_record(next(spreads, "tap.ahead.spread"), tick,
                           nt_view(twin, nt_tap(twin, "ahead.spread")), 8);
    }
    nt_unsubscribe(told);
    nt_unsubscribe(previews);
    nt_unsubscribe(spreads);
    nt_close(engine);
    nt_close(twin);
}

TEST(health_counts_by_port_through_edits_until_it_is_cleared) {
    nt_engine *engine = open_text(
        HEAD "inputs: {x: {size: 4, max: 2.5}}\nnodes: {same: {op: scale, from: x, by: 1}}\n"
             "outputs: {y: {from: same, max: [9, 9, 0, 9]}}\n" AT_S "stats: 1ms}",
        way_at(0));
    nt_subscriber *subscriber = join(engine, "health");
    run(engine, NT_PACE_FREE, 4);
    command(engine, NT_SET, "outputs.y.min=-5");
    run(engine, NT_PACE_FREE, 1);
    nt_record record = next(subscriber, "health");
    while (record.tick < 4)
        record = next(subscriber, "health");
    assert_contains(record.data, "\"saturated_values\":1,\"saturated_channel\":0");
    assert_contains(record.data,
                    "\"y\":{\"clipped_values\":5,\"clipped_channel\":2,\"slowed_values\":0");
    assert_contains(record.data, "\"on\":true");
    assert_contains(record.data, "\"unlearned_after_guards\":0");
    nt_stats_clear(engine);
    nt_set_learning(engine, false);
    run(engine, NT_PACE_FREE, 1);
    record = next(subscriber, "health");
    assert_contains(record.data, "\"clipped_values\":1,");
    assert_contains(record.data, "\"on\":false");
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

TEST(the_columns_of_a_neuron_table_come_in_pages) {
    write_file("n.csv", "id,type,side\nc,L1,left\na,Mi1,\nb,L1,right\n");
    write_file("e.csv", "pre,post,weight\na,b,1\n");
    nt_engine *engine = open_text(
        HEAD "nodes: {net: {op: lif, edges: e.csv, neurons: n.csv}}\n" AT_S "}", way_at(0));
    nt_subscriber *subscriber = join(engine, NULL);
    assert_next_has(subscriber, "schema", "\"columns\":[\"type\",\"side\"]");
    assert_next_has(subscriber, "neurons.net", "\"ids\":[\"a\",\"b\",\"c\"]");
    assert_next_has(subscriber, "columns.net",
                    "{\"column\":0,\"first\":0,\"values\":[\"Mi1\",\"L1\"],\"cells\":[0,1,1]}");
    assert_next_has(subscriber, "columns.net", "[\"\",\"right\",\"left\"],\"cells\":[0,1,2]}");
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

TEST(a_reload_publishes_columns_that_alone_have_changed) {
    static const char model[] =
        HEAD "nodes: {net: {op: lif, edges: e.csv, neurons: n.csv}}\n" AT_S "}";
    static const char *const cases[][3] = {
        {"id,colour\na,green\nb,red\n", "rebuilt", "[\"green\",\"red\"]"},
        {"id,colour\na,green\nb,\"red\"\n", "nothing changed", "[\"green\",\"red\"]"},
        {"id,hue\na,green\nb,red\n", "rebuilt", "[\"green\",\"red\"]"},
        {"id\na\nb\n", "rebuilt", NULL},
        {"id,side\na,left\nb,\n", "rebuilt", "[\"left\",\"\"]"}};
    write_file("n.csv", "id,colour\na,red\nb,red\n");
    write_file("e.csv", "pre,post,weight\na,b,1\n");
    nt_engine *engine = open_text(model, way_at(0));
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        step(engine, 1);
        write_file("n.csv", cases[i][0]);
        const char *answer = reload(engine, model);
        assert_contains(answer, cases[i][1]);
        assert_null(strstr(answer, "fresh"));
        assert_null(strstr(answer, "fade"));
        if (!cases[i][2])
            continue;
        nt_subscriber *subscriber = join(engine, "columns");
        assert_contains(next(subscriber, "columns.net").data, cases[i][2]);
        nt_unsubscribe(subscriber);
    }
    nt_close(engine);
}

TEST(edits_add_change_move_and_end_it) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    assert_null(nt_stream_address(engine));
    reload(engine, SMALL_MODEL AT_S "}");
    nt_subscriber *subscriber = join(engine, NULL);
    step(engine, 3);
    reload(engine, SMALL_MODEL AT_S "outputs: 10ms, spikes: 0s}");
    assert_int_equal(nt_describe(engine)->generation, 0);
    step(engine, 20);
    static const uint64_t ticks[] = {0, 1, 2, 10, 20};
    for (size_t i = 0; i < NT_COUNT(ticks); ++i) {
        const nt_record record = next(subscriber, "output.y");
        assert_true(record.tick == ticks[i] && record.generation == (i > 2));
    }
    const char *schema = next(subscriber, "schema").data;
    assert_true(strstr(schema, "\"every\":10") && !strstr(schema, "spikes.net"));

    const uint32_t voltages = tensor_crc(engine, "net.v");
    reload(engine, SMALL_MODEL AT_S "topics: {net.v: 1ms}}");
    assert_int_equal(tensor_crc(engine, "net.v"), voltages);
    step(engine, 1);
    assert_int_equal(next(subscriber, "tap.net.v").tick, 23);
    nt_unsubscribe(subscriber);

    command(engine, NT_SET, "stream.address=ipc://moved");
    assert_true(access("moved", F_OK) == 0 && access("s", F_OK) != 0);
    command(engine, NT_UNSET, "stream.address");
    reload(engine, SMALL_MODEL);
    step(engine, 1);
    assert_true(!nt_stream_address(engine) && access("moved", F_OK) != 0 && access("s", F_OK) != 0);
    reload(engine, SMALL_MODEL AT_S "}");
    subscriber = join(engine, "schema");
    assert_int_equal(next(subscriber, "schema").generation, 5);
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

TEST(no_tick_is_lost_to_edits_beside_it) {
    nt_engine *engine = open_text(LEARNING_MODEL AT_S "}", hasty(way_at(0)));
    nt_subscriber *subscriber = join(engine, "output.y");
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    for (int edit = 1; edit <= 6; ++edit) {
        nt_command_post(engine, NT_SET,
                        text_of(edit % 2 ? "nodes.core.units=%d" : "learn.clip=%d", edit), NULL);
        while (heard.count < edit) {
            step(engine, 1);
            assert_int_equal(next(subscriber, "output.y").tick, nt_tick(engine) - 1);
        }
    }
    assert_int_equal(heard.failures, 0);
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

TEST(events_tell_of_edits_guards_and_rollbacks) {
    nt_engine *engine = open_text(LEARNING_MODEL AT_S "outputs: 0s, loss: 0s}", way_at(0));
    nt_subscriber *subscriber = join(engine, "event");
    assert_command_fails(engine, NT_RELOAD, LEARNING_MODEL "stream: {spike: 1ms}",
                         "did you mean 'spikes'");
    const char *refusal = next(subscriber, "event").data;
    assert_contains(refusal, "\"type\":\"reload\",\"ok\":false");
    assert_contains(refusal, ":17:10: unknown key 'spike'");
    for (int tick = 0; tick < 600; ++tick) {
        put(engine, "x", (float[8]){NAN});
        step(engine, 1);
    }
    assert_next_has(subscriber, "event", "an input was not finite");
    assert_int_equal(next(subscriber, "event").tick, 500);
    teach(engine, 300, 0);
    command(engine, NT_SET, "learn.learning_rate=1000");
    await_event(subscriber, "\"type\":\"set\",\"ok\":true");
    for (int round = 0; round < 100 && !stats_of(engine).rollbacks; ++round)
        teach(engine, 50, 0);
    teach(engine, 1, 0);
    await_event(subscriber, "\"type\":\"rollback\"");
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

/* A period of a second makes the ring small. */
TEST(a_full_ring_drops_and_counts_at_both_ends_but_a_free_run_waits) {
    nt_engine *engine = open_text(
        "version: 1\nperiod: 1s\ninputs: {x: 4}\nnodes: {wide: {op: dense, from: x, units: 2000}}\n"
        "outputs: {y: wide}\n" AT_S "}",
        way_at(0));
    run(engine, NT_PACE_FREE, 500);
    assert_int_equal(stats_of(engine).stream_drops, 0);
    for (int round = 0; round < 10000 && !stats_of(engine).stream_drops; ++round)
        step(engine, 100);
    nt_subscriber *subscriber = join(engine, "schema");
    next(subscriber, "schema");
    nt_subscriber_stats stats;
    nt_subscriber_stats_read(subscriber, &stats, sizeof stats);
    assert_true(stats.dropped_records > 0 &&
                stats.dropped_records == stats_of(engine).stream_drops);
    nt_unsubscribe(subscriber);
    nt_close(engine);
}

static void assert_address_refused(const char *address, nt_status status, const char *part) {
    assert_refused(text_of(SMALL_MODEL "stream: {address: '%s'}", address), way_at(0), status,
                   part);
}

TEST(an_address_that_would_do_harm_is_refused) {
    write_file("notes", "precious");
    assert_address_refused("ipc://notes", NT_ERROR_SYSTEM, "notes: cannot listen");
    struct stat notes;
    assert_true(stat("notes", &notes) == 0 && notes.st_size == 8);
    assert_address_refused(text_of("ipc://%0108d", 0), NT_ERROR_MODEL, "1 to 107 bytes");
    assert_address_refused("ipc://", NT_ERROR_MODEL, "1 to 107 bytes");
    assert_address_refused("ipc://no/folder", NT_ERROR_SYSTEM, "No such file");
    assert_address_refused("tcp://127.0.0.1:8471", NT_ERROR_MODEL, "`neurotick relay`");
    assert_refused(SMALL_MODEL AT_S "topics: {net.w: 1ms}}", way_at(0), NT_ERROR_MODEL,
                   "did you mean 'net.v'");

    nt_engine *first =
        open_text(text_of(SMALL_MODEL "stream: {address: ipc://%0107d}", 0), way_at(0));
    nt_subscriber *subscriber = join(first, "spikes");
    assert_address_refused(nt_stream_address(first), NT_ERROR_SYSTEM, "cannot listen");
    assert_command_fails(first, NT_SET, "stream.address=ipc://notes", "notes: cannot listen");
    step(first, 1);
    assert_int_equal(next(subscriber, "spikes.net").tick, 0);
    nt_unsubscribe(subscriber);
    nt_close(first);

    nt_error error;
    assert_null(nt_subscribe(text_of("ipc://%0108d", 0), NULL, &error));
    assert_contains(error.message, "1 to 107 bytes");
}

static const char *const socket_users[] = {
    "stream.address=ipc://s", "plugins.far={use: remote, input: x, address: ipc://far}"};

TEST(too_few_descriptors_is_an_error) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    for (size_t i = 0; i < NT_COUNT(socket_users); ++i) {
        nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
        nt_status status = NT_ERROR_SYSTEM;
        /* Any lower, and the CUDA driver could no longer poll those that it has. */
        const int first_free = dup(STDERR_FILENO);
        close(first_free);
        rlim_t max = (rlim_t)first_free;
        for (; status != NT_OK && max < limit.rlim_cur; ++max) {
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){max, limit.rlim_max});
            status = nt_command_run(engine, NT_SET, socket_users[i]);
            setrlimit(RLIMIT_NOFILE, &limit);
        }
        check(engine, status);
        assert_true(max > (rlim_t)first_free + 1);
        nt_close(engine);
    }
}

static size_t threads_under(int policy) {
    glob_t tasks;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    size_t count = 0;
    for (size_t i = 0; i < tasks.gl_pathc; ++i)
        count += sched_getscheduler((pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, NULL, 10)) ==
                 policy;
    globfree(&tasks);
    return count;
}

/* SCHED_BATCH stands for a real-time policy, and needs no permission. */
TEST(no_thread_of_a_socket_takes_the_hosts_policy) {
    for (size_t i = 0; i < NT_COUNT(socket_users); ++i) {
        nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
        if (pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0}) != 0)
            skip();
        command(engine, NT_SET, socket_users[i]);
        const size_t count = threads_under(SCHED_BATCH);
        pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
        assert_int_equal(count, 1);
        nt_close(engine);
    }
}

TEST(by_default_each_engine_has_a_private_socket) {
    char folder[4096];
    assert_non_null(getcwd(folder, sizeof folder));
    setenv("XDG_RUNTIME_DIR", folder, 1);
    nt_engine *engines[] = {open_text(SMALL_MODEL "stream: {}", way_at(0)),
                            open_text(SMALL_MODEL "stream: {}", way_at(0))};
    assert_string_not_equal(nt_stream_address(engines[0]), nt_stream_address(engines[1]));
    for (size_t i = 0; i < 2; ++i) {
        struct stat socket;
        assert_contains(nt_stream_address(engines[i]), text_of("ipc://%s/neurotick/", folder));
        assert_true(stat(nt_stream_address(engines[i]) + strlen("ipc://"), &socket) == 0 &&
                    (socket.st_mode & 0777) == 0600);
        nt_close(engines[i]);
    }
    assert_int_equal(rmdir("neurotick"), 0);
}

TEST_MAIN(cmocka_unit_test(each_pace_streams_what_an_engine_with_no_stream_gives),
          cmocka_unit_test(a_record_larger_than_a_message_arrives_whole),
          cmocka_unit_test(a_late_joiner_is_told_the_model_and_its_losses),
          cmocka_unit_test(the_preview_and_a_spread_are_what_taps_give),
          cmocka_unit_test(health_counts_by_port_through_edits_until_it_is_cleared),
          cmocka_unit_test(the_columns_of_a_neuron_table_come_in_pages),
          cmocka_unit_test(a_reload_publishes_columns_that_alone_have_changed),
          cmocka_unit_test(edits_add_change_move_and_end_it),
          cmocka_unit_test(no_tick_is_lost_to_edits_beside_it),
          cmocka_unit_test(events_tell_of_edits_guards_and_rollbacks),
          cmocka_unit_test(a_full_ring_drops_and_counts_at_both_ends_but_a_free_run_waits),
          cmocka_unit_test(an_address_that_would_do_harm_is_refused),
          cmocka_unit_test(too_few_descriptors_is_an_error),
          cmocka_unit_test(no_thread_of_a_socket_takes_the_hosts_policy),
          cmocka_unit_test(by_default_each_engine_has_a_private_socket))
