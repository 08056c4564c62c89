/* Interposes the allocator, to show that ticks allocate nothing. On a GPU the driver may, inside
 * its launch call, so there only calls from this program's own code count. The linker also wraps
 * the calls with which that code frees, locks, sleeps or pins memory. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/support/editing.h"
#include "tests/support/networks.h"

static atomic_long allocations;
static atomic_long pins;
static atomic_long unpins;
static _Thread_local long own_allocations;
static _Thread_local long own_frees;
static _Thread_local long own_waits;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAP(counter, type, name, parameters, call)                                                \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        ++(counter);                                                                               \
        call;                                                                                      \
    }
WRAP(own_frees, void, free, (void *memory), __real_free(memory))
WRAP(own_waits, int, pthread_mutex_lock, (pthread_mutex_t * mutex),
     return __real_pthread_mutex_lock(mutex))
WRAP(own_waits, int, nanosleep, (const struct timespec *time, struct timespec *left),
     return __real_nanosleep(time, left))

/* Weak, since a build without CUDA has neither. */
#pragma weak __real_cudaHostAlloc
#pragma weak __real_cudaFreeHost
WRAP(pins, int, cudaHostAlloc, (void **memory, size_t size, unsigned flags),
     return __real_cudaHostAlloc(memory, size, flags))
WRAP(unpins, int, cudaFreeHost, (void *memory), return __real_cudaFreeHost(memory))
/* NOLINTEND(bugprone-reserved-identifier) */

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                              void (*)(const volatile void *));
/* NOLINTEND(bugprone-reserved-identifier) */

static _Thread_local bool ticks_here;

/* A sanitizer allocates as each thread starts, which for nanomsg's may be well after open. So only
 * the thread that ticks counts here, and every thread in a plain build. */
static void on_allocate(const volatile void *memory, size_t size) {
    (void)memory;
    (void)size;
    allocations += ticks_here;
    ++own_allocations;
}

static void on_free(const volatile void *memory) {
    (void)memory;
}

__attribute__((constructor)) static void install_hooks(void) {
    ticks_here = true;
    __sanitizer_install_malloc_and_free_hooks(on_allocate, on_free);
}
#else
/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
extern const char __executable_start[], etext[];

static void note(const char *caller) {
    const bool counts = !testing_cuda() || (caller >= __executable_start && caller < etext);
    allocations += counts;
    own_allocations += counts;
}

#define INTERPOSED __attribute__((visibility("default")))

INTERPOSED void *malloc(size_t size) {
    note(__builtin_return_address(0));
    return __libc_malloc(size);
}

INTERPOSED void *calloc(size_t count, size_t size) {
    note(__builtin_return_address(0));
    return __libc_calloc(count, size);
}

INTERPOSED void *realloc(void *memory, size_t size) {
    note(__builtin_return_address(0));
    return __libc_realloc(memory, size);
}

INTERPOSED void *aligned_alloc(size_t alignment, size_t size) {
    note(__builtin_return_address(0));
    return __libc_memalign(alignment, size);
}

INTERPOSED int posix_memalign(void **memory, size_t alignment, size_t size) {
    note(__builtin_return_address(0));
    *memory = __libc_memalign(alignment, size);
    return !*memory;
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
#endif

static bool write_inputs(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    float value = (float)(tick % 4);
    put(engine, "x", (float[]){value, 0.1F, 0.2F, 0.3F});
    put_one(engine, "reward", value);
    put_one(engine, "pulse", value);
    return true;
}

static bool read_outputs(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    (void)user;
    float y[2];
    uint32_t spikes[1200];
    size_t count = 0;
    check(engine, nt_read(engine, nt_output(engine, "y"), y, 2));
    check(engine, nt_read_spikes(engine, nt_spikes(engine, NULL), spikes, 1200, &count));
    assert_int_equal(nt_read(engine, nt_output(engine, "y"), y, 1), NT_ERROR_ARGUMENT);
    return true;
}

TEST(ten_thousand_ticks_allocate_nothing) {
    FOR_EACH_WAY() {
        allocations = 0;
        nt_engine *engine = open_text(
            SMALL_MODEL "taps: [net.v]\nstream: {address: ipc://s, topics: {net.v: 50ms}}", way);
        assert_true(allocations > 50);
        allocations = 0;
        for (uint64_t tick = 0; tick < 10000; ++tick) {
            check(engine, nt_warm_caches(engine));
            write_inputs(engine, tick, NULL);
            check(engine, nt_act(engine));
            read_outputs(engine, tick, NULL);
            check(engine, nt_settle(engine));
        }
        for (nt_pace pace = NT_PACE_REAL_TIME; pace <= NT_PACE_OPEN_LOOP; ++pace)
            check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                           .ticks = 100,
                                                           .before = write_inputs,
                                                           .after = read_outputs,
                                                           .pace = pace}));
        nt_stats stats;
        nt_stats_read(engine, &stats, sizeof stats);
        assert_int_equal(allocations, 0);
        assert_int_equal(stats.ticks, 10300);
        nt_close(engine);
    }
}

TEST(nor_do_those_of_an_onnx_policy) {
    static const char *const files[] = {
        ONNX_FILES "/torch_lstm.onnx", ONNX_FILES "/torch_adaptation.onnx",
        ONNX_FILES "/dynamo_tracking.onnx", ONNX_FILES "/jax_gru.onnx"};
    if (!*ONNX_FILES)
        skip();
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(files); ++i) {
            nt_engine *engine = nt_open(files[i], way, NULL);
            assert_non_null(engine);
            allocations = 0;
            step(engine, 200);
            check(engine,
                  nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options), .ticks = 2}));
            assert_int_equal(allocations, 0);
            nt_close(engine);
        }
    }
}

static void assert_no_allocation_in(const char *path) {
    FOR_EACH_WAY() {
        nt_engine *engine = nt_open(path, way, NULL);
        assert_non_null(engine);
        allocations = 0;
        step(engine, 200);
        assert_int_equal(allocations, 0);
        nt_close(engine);
    }
}

/* The first of these has loops, slow nodes, a bank and two learners. */
TEST(nor_do_those_of_a_whole_controller) {
    assert_no_allocation_in(CONFIGS "/../tests/fuzz/corpus/model/controller");
    assert_no_allocation_in(CONFIGS "/../tests/fuzz/corpus/model/planner");
}

TEST(nor_do_those_of_a_batch_of_trials) {
    write_file("trials.yaml",
               HEAD "batch: 3\nnodes:\n  net: {op: lif_exp, generate: {neurons: 900, "
                    "groups: {in: 90}}, activate: {group: in, rate: 150}, voltages: in}\n"
                    "stream: {address: ipc://trials, steps: 1ms}\n");
    assert_no_allocation_in("trials.yaml");
}

TEST(nor_do_those_of_coupled_and_plastic_circuits) {
    assert_no_allocation_in(CONFIGS "/../tests/fuzz/corpus/model/circuit");
}

TEST(nor_do_ticks_that_learn) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(LEARNING_MODEL, way);
        allocations = 0;
        for (int round = 0; round < 100; ++round) {
            nt_set_learning(engine, round % 10 != 3);
            check(engine, nt_reset_stream(engine, 1));
            teach(engine, 100, 0);
        }
        assert_true(loss_of(engine, 0).ticks > 9000);
        assert_int_equal(allocations, 0);
        assert_true(stats_of(engine).updates > 2000);
        nt_close(engine);
    }
}

TEST(nor_does_an_output_that_its_spread_holds) {
    nt_engine *engine =
        open_text(HEAD "inputs: {x: 1}\nnodes: {it: {op: scale, from: x}}\n"
                       "outputs: {y: {from: it, spread: x, max_spread: 2, fallback: 0}}",
                  way_at(0));
    allocations = 0;
    for (int tick = 0; tick < 1000; ++tick) {
        put_one(engine, "x", (float)(tick % 4));
        step(engine, 1);
    }
    assert_int_equal(allocations, 0);
    assert_true(stats_of(engine).unsure_outputs > 500);
    nt_close(engine);
}

TEST(nor_does_a_sparse_layer) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(SPARSE_MODEL, way);
        allocations = 0;
        for (uint32_t tick = 0; tick < 1000; ++tick) {
            check(engine, nt_write_indices(engine, 0, 0, (uint32_t[]){tick % 60, 7}, 2));
            put_one(engine, "label", 1);
            step(engine, 1);
        }
        assert_int_equal(allocations, 0);
        assert_true(stats_of(engine).skipped_indices && stats_of(engine).updates > 900);
        nt_close(engine);
    }
}

TEST(nor_do_the_shipped_plugins) {
    nt_engine *engine = open_text(
        SMALL_MODEL "plugins:\n  arm: {use: arm, torque: y, report_every: 9ms}\n"
                    "  noise: {use: signal, input: reward, shape: poisson, rate: 5}\n"
                    "  far: {use: remote, input: pulse, address: ipc://far}\n"
                    "  eye: {use: retina, input: x, group: in, grid: [2, 2], timeout: 5ms}\n"
                    "  choice: {use: decoder, from: rates, groups: 2, mode: winner, rest: 9ms}",
        way_at(0));
    nt_inbox *camera = nt_inbox_open(engine, "eye", 4);
    allocations = 0;
    for (int round = 0; round < 100; ++round) {
        assert_true(nt_inbox_put(camera, (uint8_t[]){1, 2, 3, 4}, 4, (uint32_t[]){2, 2, 1}));
        step(engine, 10);
    }
    assert_int_equal(allocations, 0);
    nt_close(engine);
}

/* The CUDA runtime is linked in, and its launch call locks and frees. */
static void assert_ticks_are_clean(nt_engine *engine, const listener *heard, int count) {
    own_allocations = own_frees = own_waits = 0;
    tick_until(engine, heard, count);
    put(engine, "x", (float[8]){NAN, INFINITY, 1e30F});
    step(engine, 1);
    assert_int_equal(own_allocations, 0);
    if (!testing_cuda())
        assert_int_equal(own_frees + own_waits, 0);
}

TEST(no_edit_save_or_rollback_makes_a_tick_allocate_lock_or_sleep) {
    static const struct {
        nt_command command;
        const char *argument;
    } orders[] = {{NT_SET, "stream.address=ipc://s"},
                  {NT_SET, "learn.clip=5"},
                  {NT_SAVE, "c"},
                  {NT_SET, "nodes.core.units=30"},
                  {NT_SET, "nodes.core.units=0"},
                  {NT_REVERT, NULL},
                  {NT_FREEZE, NULL},
                  {NT_UNFREEZE, NULL},
                  {NT_SET, "learn.learning_rate=1000"}};
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(LEARNING_MODEL, hasty(way));
        listener heard = {0};
        own_allocations = own_waits = 0;
        serve(engine, (nt_services){.checkpoint = "c"}, &heard);
        for (int i = 0; i < (int)NT_COUNT(orders); ++i) {
            nt_command_post(engine, orders[i].command, orders[i].argument, NULL);
            assert_true(own_allocations && own_waits);
            assert_ticks_are_clean(engine, &heard, i + 1);
        }
        assert_ticks_are_clean(engine, &heard, NT_COUNT(orders) + 1);
        assert_true(heard.kind == NT_NOTICE_ROLLBACK && heard.failures == 1);
        nt_close(engine);
    }
}

/* Either would hold up the launches of the ticks beside it. */
TEST(a_rebuild_pins_and_unpins_nothing_unless_its_frames_grow_much) {
    if (!testing_cuda())
        skip();
    pins = unpins = 0;
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    const char *wide = edited(SMALL_MODEL, "inputs: {", "inputs: {wide: 20000, ");
    const char *wider = edited(wide, "20000", "21000");
    const struct {
        const char *model;
        long pins, unpins;
    } edits[] = {{SMALL_MODEL "taps: [net.v]", 2, 0},
                 {SMALL_MODEL, 2, 0},
                 {wide, 4, 2},
                 {wider, 4, 2},
                 {SMALL_MODEL, 4, 2},
                 {wide, 4, 2}};
    for (size_t i = 0; i < NT_COUNT(edits); ++i) {
        reload(engine, edits[i].model);
        step(engine, 3);
        assert_int_equal(pins, edits[i].pins);
        assert_int_equal(unpins, edits[i].unpins);
    }
    nt_close(engine);
    assert_int_equal(unpins, pins);
}

TEST_MAIN(cmocka_unit_test(a_rebuild_pins_and_unpins_nothing_unless_its_frames_grow_much),
          cmocka_unit_test(ten_thousand_ticks_allocate_nothing),
          cmocka_unit_test(nor_do_those_of_an_onnx_policy),
          cmocka_unit_test(nor_do_those_of_a_whole_controller),
          cmocka_unit_test(nor_do_those_of_a_batch_of_trials),
          cmocka_unit_test(nor_do_those_of_coupled_and_plastic_circuits),
          cmocka_unit_test(nor_do_ticks_that_learn),
          cmocka_unit_test(nor_does_an_output_that_its_spread_holds),
          cmocka_unit_test(nor_does_a_sparse_layer), cmocka_unit_test(nor_do_the_shipped_plugins),
          cmocka_unit_test(no_edit_save_or_rollback_makes_a_tick_allocate_lock_or_sleep))
