/* Armed launch on a real GPU, with a host that dawdles, pauses or uses CUDA itself. The times that
 * it prints are for information. */
#include <dlfcn.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/engine/engine.h"
#include "tests/support/drive.h"
#include "tests/support/fake_device.h"
#include "tests/support/networks.h"

#if NT_WITH_CUDA
/* The CUDA runtime's, declared here so that the file builds the same without it. */
int cudaMalloc(void **memory, size_t bytes);
int cudaMemset(void *memory, int value, size_t bytes);
int cudaFree(void *memory);
int cudaDeviceSynchronize(void);
#endif

/* Its driven neurons have no rates, so the others can step ahead of the inputs. Two drives and a
 * stimulus reach each of them. */
#define STEPS_AHEAD_OF(neurons, driven, more)                                                      \
    HEAD "inputs: {x: 4, label: 1}\noutputs: {y: net.rates}\nnodes:\n"                             \
         "  eye: {op: dense, from: x, units: " #driven ", activation: tanh}\n"                     \
         "  net: {op: lif, generate: {neurons: " #neurons ", groups: {in: " #driven                \
         ", out: 400}},\n"                                                                         \
         "    baseline_max: 0.06, noise: {kicks: 50, amount: 0.5}, rates: {groups: out},\n"        \
         "    drive: [{from: eye, group: in}, {from: label, group: in}],\n"                        \
         "    stimulate: {from: label, group: in, amount: 0.3}}\n" more
#define STEPS_AHEAD(driven, more) STEPS_AHEAD_OF(3000, driven, more)

static const char *const models[] = {
    LEARNING_MODEL,
    HEAD
    "inputs: {x: 4, label: 2}\noutputs: {y: head}\nnodes:\n"
    "  net: {op: lif, generate: {neurons: 3000, groups: {in: 4, out: 900}}, baseline_max: 0.06, "
    "noise: {kicks: 50, amount: 0.5}, drive: {from: x, group: in}, rates: {groups: [in, out]}}\n"
    "  scaled: {op: scale, from: net.rates, by: 0.01}\n  core: {op: cfc, from: scaled, units: "
    "16}\n  head: {op: dense, from: core, units: 2}\nlearn: {output: head, target: label}\n",
    STEPS_AHEAD(70, ""),
};

static nt_engine *open_armed(const char *model, const char *wait) {
    return open_text(text_of("%slaunch: armed\narmed_wait: %s\n", model, wait), way_at(0));
}

static uint32_t run_ticks(nt_engine *engine, int ticks, int64_t dawdle_ns) {
    uint64_t random = 1;
    uint32_t crc = 0;
    while (ticks--) {
        dawdle(&random, dawdle_ns);
        teach(engine, 1, 0);
        crc = crc * 31 + frame_crc(engine);
    }
    return crc;
}

static void close_both_the_same(nt_engine *armed, nt_engine *on_time) {
    assert_same_tensors(armed, on_time);
    nt_close(armed);
    nt_close(on_time);
}

TEST(a_host_that_comes_around_the_give_up_time_gets_the_bits_of_on_time) {
    for (size_t i = 0; i < NT_COUNT(models); ++i) {
        const int ticks = i == 0 ? 100000 : 20000;
        nt_engine *armed = open_armed(models[i], "10us");
        nt_engine *on_time = open_text(models[i], way_at(0));
        assert_int_equal(run_ticks(armed, ticks, 80000), run_ticks(on_time, ticks, 0));
        const nt_stats stats = stats_of(armed);
        print_message("%zu answered, and %zu gave up\n", (size_t)stats.armed_acts,
                      (size_t)stats.give_ups);
        assert_true(stats.armed_acts > 0 && stats.give_ups > 0);
        assert_int_equal(stats.armed_acts + stats.second_attempts, ticks - 1);
        close_both_the_same(armed, on_time);
    }
}

static size_t networks_that_step_ahead(const nt_engine *engine) {
    size_t count = 0;
    for (const nt_signal *s = engine->instance->plan.signals; s; s = s->next)
        count += s->late != NULL;
    return count;
}

static void check_steps_ahead(const char *model, size_t networks, const char *wait) {
    nt_engine *armed = open_armed(model, wait);
    nt_engine *on_time = open_text(model, way_at(0));
    assert_int_equal(networks_that_step_ahead(armed), networks);
    assert_int_equal(run_ticks(armed, 12, 0), run_ticks(on_time, 12, 0));
    const int64_t *last_spike = tensor(armed, "net.last_spike");
    assert_true(last_spike[0] > 0 && last_spike[4] > 0);
    assert_int_equal(stats_of(armed).armed_acts + stats_of(armed).second_attempts, 11);
    close_both_the_same(armed, on_time);
}

TEST(a_network_that_steps_ahead_of_its_inputs_gets_the_bits_of_on_time) {
    check_steps_ahead(STEPS_AHEAD(64, "taps: net.v\n"), 1, "100ms");
    check_steps_ahead(STEPS_AHEAD(1365, ""), 1, "100ms");
    check_steps_ahead(STEPS_AHEAD(1366, ""), 0, "100ms");
    check_steps_ahead(
        STEPS_AHEAD(5, "  alone: {op: lif, generate: {neurons: 99}, baseline_max: 0.5}\n"), 2,
        "100ms");
}

/* A sanitizer records each barrier of a wait, so it gets this case. */
TEST(so_does_one_that_waits_briefly) {
    check_steps_ahead(STEPS_AHEAD_OF(490, 40, ""), 1, "200us");
}

TEST(large_inputs_come_by_the_bell) {
    nt_engine *engine = open_armed(
        HEAD "inputs: {x: 10000}\nnodes: {y: {op: scale, from: x, by: 2}}\noutputs: {y: y}\n",
        "100ms");
    float *x = scratch(10000, sizeof *x);
    for (uint64_t tick = 0; tick < 50; ++tick) {
        for (size_t k = 0; k < 10000; ++k)
            x[k] = noise_at(tick, k, 0);
        put(engine, "x", x);
        step(engine, 1);
        const float *y = output(engine, "y");
        for (size_t k = 0; k < 10000; ++k)
            assert_true(y[k] == 2 * x[k]);
    }
    assert_true(stats_of(engine).armed_acts > 0);
    nt_close(engine);
}

TEST(a_pause_of_ten_seconds_costs_one_second_attempt) {
    nt_engine *on_time = open_text(models[1], way_at(0));
    nt_engine *armed = open_armed(models[1], "100ms");
    run_ticks(on_time, 11, 0);
    run_ticks(armed, 10, 0);
    nt_stats_clear(armed);
    sleep(10);
    assert_int_equal(run_ticks(armed, 1, 0), frame_crc(on_time));
    assert_int_equal(stats_of(armed).second_attempts, 1);
    close_both_the_same(armed, on_time);
}

TEST(a_call_that_blocks_disarms_and_its_change_counts) {
    nt_engine *engine = open_armed(
        HEAD "inputs: {x: 1}\nnodes: {y: {op: dense, from: x, units: 1}}\noutputs: {y: y}\n",
        "100ms");
    for (int tick = 0; tick < 20; ++tick) {
        set_tensor(engine, "y.bias", &(float){(float)tick});
        if (tick % 2)
            check(engine, nt_settle(engine));
        step(engine, 1);
        assert_true(*output(engine, "y") == (float)tick);
    }
    assert_int_equal(stats_of(engine).armed_acts + stats_of(engine).second_attempts, 10);
    assert_true(stats_of(engine).disarms > 0);
    const int64_t start = nt_now_ns();
    nt_close(engine);
    print_message("closing took %.2f ms\n", (double)(nt_now_ns() - start) / 1e6);
}

typedef struct neighbour {
    atomic_bool stop;
    atomic_int rounds;
    int errors;
    int64_t longest_ns;
} neighbour;

static void *use_cuda(void *argument) {
    neighbour *n = argument;
    for (; !n->stop; ++n->rounds) {
#if NT_WITH_CUDA
        void *memory = NULL;
        n->errors += n->rounds % 2 && cudaMalloc(&memory, (size_t)1 << 22) != 0;
        n->errors += memory && cudaMemset(memory, 1, (size_t)1 << 22) != 0;
        const int64_t start = nt_now_ns();
        n->errors += (memory ? cudaFree(memory) : cudaDeviceSynchronize()) != 0;
        const int64_t waited = nt_now_ns() - start;
        n->longest_ns = waited > n->longest_ns ? waited : n->longest_ns;
#endif
        usleep(3000);
    }
    return NULL;
}

/* The other thread must get on both while ticks come and while an act waits in vain. */
TEST(another_thread_can_free_and_synchronise) {
    nt_engine *on_time = open_text(models[1], way_at(0));
    nt_engine *armed = open_armed(models[1], "2ms");
    neighbour n = {0};
    pthread_t thread = 0;
    assert_int_equal(pthread_create(&thread, NULL, use_cuda, &n), 0);
    while (n.rounds < 100) {
        const int before = n.rounds;
        run_ticks(armed, 20, NT_MILLISECOND_NS);
        while (before % 3 == 0 && n.rounds < before + 2)
            usleep(100);
    }
    n.stop = true;
    pthread_join(thread, NULL);
    print_message("the longest call took %.2f ms, and the longest act %.2f\n",
                  (double)n.longest_ns / 1e6, (double)stats_of(armed).act.max_ns / 1e6);
    assert_int_equal(n.errors, 0);
    run_ticks(on_time, (int)nt_tick(armed), 0);
    close_both_the_same(armed, on_time);
}

static uint32_t open_edit_and_run(const nt_options *way) {
    nt_engine *engine = open_text(models[1], way);
    run_ticks(engine, 20, 0);
    check(engine, nt_command_run(engine, NT_SET, "nodes.core.units=20"));
    const uint32_t crc = run_ticks(engine, 40, 0);
    nt_close(engine);
    return crc;
}

TEST(nor_does_it_disturb_opening_or_an_edit) {
    const uint32_t alone = open_edit_and_run(way_at(0));
    neighbour n = {0};
    pthread_t thread = 0;
    assert_int_equal(pthread_create(&thread, NULL, use_cuda, &n), 0);
    while (n.rounds < 100) {
        FOR_EACH_WAY() {
            assert_int_equal(open_edit_and_run(way), alone);
        }
    }
    n.stop = true;
    pthread_join(thread, NULL);
    assert_int_equal(n.errors, 0);
}

TEST(a_host_keeps_a_context_of_its_own) {
    nt_engine *usual = open_text(models[1], way_at(0));
    const uint32_t expected = run_ticks(usual, 50, 0);
    nt_close(usual);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*create)(void **, unsigned, int) = NULL;
    int (*get_current)(void **) = NULL;
    int (*destroy)(void *) = NULL;
    *(void **)&create = dlsym(driver, "cuCtxCreate_v2");
    *(void **)&get_current = dlsym(driver, "cuCtxGetCurrent");
    *(void **)&destroy = dlsym(driver, "cuCtxDestroy_v2");
    /* The engine opens before the context is made, and after. */
    nt_engine *engines[2] = {open_text(models[1], way_at(0))};
    void *own = NULL;
    assert_int_equal(create(&own, 0, 0), 0);
    engines[1] = open_armed(models[1], "1ms");
    for (size_t i = 0; i < NT_COUNT(engines); ++i) {
        assert_int_equal(run_ticks(engines[i], 50, 0), expected);
        nt_close(engines[i]);
        void *current = NULL;
        assert_int_equal(get_current(&current), 0);
        assert_ptr_equal(current, own);
    }
    assert_int_equal(destroy(own), 0);
    dlclose(driver);
}

TEST_MAIN(cmocka_unit_test(a_host_keeps_a_context_of_its_own),
          cmocka_unit_test(a_host_that_comes_around_the_give_up_time_gets_the_bits_of_on_time),
          cmocka_unit_test(a_network_that_steps_ahead_of_its_inputs_gets_the_bits_of_on_time),
          cmocka_unit_test(so_does_one_that_waits_briefly),
          cmocka_unit_test(large_inputs_come_by_the_bell),
          cmocka_unit_test(a_pause_of_ten_seconds_costs_one_second_attempt),
          cmocka_unit_test(a_call_that_blocks_disarms_and_its_change_counts),
          cmocka_unit_test(another_thread_can_free_and_synchronise),
          cmocka_unit_test(nor_does_it_disturb_opening_or_an_edit))
