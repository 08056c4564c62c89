/* nt_run and the statistics. Times are only ever bounded from below, which no load can upset. */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/stats/histogram.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

#define RUN(...) (&(nt_run_options){.size = sizeof(nt_run_options), __VA_ARGS__})

static bool stall_once(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    ((int64_t *)user)[tick] = nt_now_ns();
    if (tick == 10)
        usleep(20500);
    return true;
}

TEST(an_overrun_is_skipped_and_counted_with_no_burst) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    int64_t began[40];
    int64_t start = nt_now_ns();
    check(engine, nt_run(engine, RUN(.ticks = 40, .before = stall_once, .user = began)));
    for (int tick = 0; tick < 40; ++tick)
        assert_true(began[tick] - start >= (tick + (tick > 10 ? 20 : 0)) * NT_MILLISECOND_NS);
    nt_stats stats = stats_of(engine);
    assert_true(stats.ticks == 40 && stats.wake.count == 40 && stats.overruns >= 1 &&
                stats.skipped_periods >= 20);
    nt_stats_clear(engine);
    assert_int_equal(stats_of(engine).ticks + stats_of(engine).overruns, 0);
    nt_close(engine);
}

static bool pulse_until_70(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    if (tick % 9 == 7)
        put_one(engine, "pulse", 3);
    return tick < 70;
}

/* The pulse written for tick 70, which does not run, must still reach it later. */
TEST(every_pace_gives_the_same_results_when_cut_short) {
    nt_engine *first = NULL;
    for (nt_pace pace = NT_PACE_REAL_TIME; pace <= NT_PACE_OPEN_LOOP; ++pace) {
        nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
        check(engine, nt_run(engine, RUN(.before = pulse_until_70, .pace = pace)));
        assert_true(nt_tick(engine) == 70 && stats_of(engine).ticks == 70);
        step(engine, 2);
        assert_int_equal(*(int64_t *)tensor(engine, "net.remaining"), 1);
        first = first ? first : engine;
        assert_same_tensors(engine, first);
        if (engine != first)
            nt_close(engine);
    }
    nt_close(first);
}

static void *watch_then_stop(void *engine) {
    while (stats_of(engine).ticks < 100)
        usleep(1000);
    nt_stop(engine);
    return NULL;
}

TEST(another_thread_can_watch_and_stop_a_run) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(SMALL_MODEL, way);
        pthread_t watcher = 0;
        pthread_create(&watcher, NULL, watch_then_stop, engine);
        check(engine, nt_run(engine, RUN(.pace = NT_PACE_OPEN_LOOP)));
        pthread_join(watcher, NULL);
        uint64_t stopped_at = nt_tick(engine);
        assert_true(stopped_at >= 100 && stats_of(engine).ticks == stopped_at);
        check(engine, nt_run(engine, RUN(.ticks = 3)));
        assert_int_equal(nt_tick(engine), stopped_at + 3);
        nt_close(engine);
    }
}

static bool try_forbidden_calls(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    *(bool *)user = nt_step(engine) && nt_run(engine, NULL) && nt_reset(engine, NT_RESET_ALL);
    return false;
}

TEST(a_callback_cannot_tick_or_block_an_open_loop) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    bool refused = false;
    check(engine, nt_run(engine, RUN(.before = try_forbidden_calls, .user = &refused,
                                     .pace = NT_PACE_OPEN_LOOP)));
    assert_true(refused);
    nt_close(engine);
}

static bool note_core_count(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    (void)tick;
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    *(int *)user = CPU_COUNT(&cpus);
    return true;
}

TEST(pinning_lasts_for_the_run) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(1));
    int before = 0;
    int during = 0;
    int after = 0;
    note_core_count(NULL, 0, &before);
    check(engine, nt_run(engine, RUN(.ticks = 2, .pin = true, .cpu = sched_getcpu(),
                                     .after = note_core_count, .user = &during)));
    note_core_count(NULL, 0, &after);
    assert_true(during == 1 && after == before);
    assert_int_equal(nt_run(engine, RUN(.ticks = 1, .pin = true, .cpu = 100000)), NT_ERROR_SYSTEM);
    assert_contains(nt_last_error(engine), "cannot pin to CPU 100000");
    assert_int_equal(nt_tick(engine), 2);
    nt_close(engine);
}

TEST(a_priority_that_is_not_permitted_says_how_to_get_it) {
    nt_engine *engine = open_text(SMALL_MODEL, &scalar_twin);
    pid_t child = fork();
    if (child == 0) {
        const uid_t nobody = 65534;
        bool unprivileged = setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0, 0}) == 0 &&
                            (geteuid() != 0 || setuid(nobody) == 0);
        bool refused = nt_run(engine, RUN(.ticks = 1, .priority = 50)) == NT_ERROR_SYSTEM;
        _exit(!(unprivileged && refused && nt_tick(engine) == 0 &&
                strstr(nt_last_error(engine), "raise rtprio")));
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    nt_close(engine);
}

TEST(a_thread_with_a_real_time_priority_can_open_an_engine) {
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}) != 0)
        skip();
    nt_error error = {0};
    nt_engine *engine = nt_open_text(LEARNING_MODEL, "model.yaml", way_at(0), &error);
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
    assert_string_equal(error.message, "");
    teach(engine, 20, 0);
    assert_true(stats_of(engine).updates > 0);
    nt_close(engine);
}

TEST(percentiles_are_within_one_percent_above) {
    nt_histogram *histogram = scratch(1, sizeof *histogram);
    for (int64_t i = 1; i <= 10000; ++i)
        nt_histogram_add(histogram, 100 * i);
    nt_latency latency = nt_histogram_summary(histogram);
    assert_true(latency.count == 10000 && latency.mean_ns == 500050 && latency.max_ns == 1000000);
    assert_in_range(latency.p50_ns, 500000, 505000);
    assert_in_range(latency.p99_ns, 990000, 999900);
    assert_in_range(latency.p999_ns, 999000, 1000000);
    nt_bucket buckets[2];
    assert_true(nt_histogram_list(histogram, buckets, 2) > 2);
    assert_true(buckets[0].up_to_ns == 100 && buckets[1].up_to_ns == 200 && buckets[1].count == 1);
}

static bool start_stream(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    command(engine, NT_SET, "stream.address=ipc://s");
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *task = NULL; tasks && (task = readdir(tasks));) {
        const pid_t id = (pid_t)strtol(task->d_name, NULL, 10);
        cpu_set_t cpus;
        *(int *)user +=
            id && sched_getaffinity(id, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1;
    }
    return tasks && closedir(tasks) == 0;
}

TEST(threads_that_a_pinned_run_starts_are_not_pinned) {
    cpu_set_t cpus;
    if (testing_cuda() || sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) < 2)
        skip();
    nt_engine *engine = open_text(LEARNING_MODEL, way_at(0));
    int pinned = 0;
    check(engine, nt_run(engine, RUN(.ticks = 1, .after = start_stream, .user = &pinned,
                                     .pin = true, .cpu = sched_getcpu())));
    assert_int_equal(pinned, 1);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(threads_that_a_pinned_run_starts_are_not_pinned),
          cmocka_unit_test(an_overrun_is_skipped_and_counted_with_no_burst),
          cmocka_unit_test(every_pace_gives_the_same_results_when_cut_short),
          cmocka_unit_test(another_thread_can_watch_and_stop_a_run),
          cmocka_unit_test(a_callback_cannot_tick_or_block_an_open_loop),
          cmocka_unit_test(pinning_lasts_for_the_run),
          cmocka_unit_test(a_priority_that_is_not_permitted_says_how_to_get_it),
          cmocka_unit_test(a_thread_with_a_real_time_priority_can_open_an_engine),
          cmocka_unit_test(percentiles_are_within_one_percent_above))
