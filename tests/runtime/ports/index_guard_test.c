/* Lists of indices are checked alike by every build, and last wherever they were written to. */
#include "runtime/ports/index_guard.h"

#include "kernels/support/random.h"
#include "tests/support/editing.h"

TEST(every_build_replaces_the_same_values) {
    static const float kinds[] = {0,        -0.0F,     -1,    99,     100,  -2,
                                  0.5F,     -0.5F,     98.5F, 1e-40F, 3e9F, NAN,
                                  INFINITY, -INFINITY, -3e9F, 7,      41};
    static nt_index_copier *const builds[] = NT_SIMD_BUILDS(nt_copy_indices);
    float values[100];
    for (size_t i = 0; i < NT_COUNT(values); ++i)
        values[i] = kinds[i % NT_COUNT(kinds)];
    for (nt_simd simd = 0; simd < NT_SIMD_COUNT; ++simd) {
        for (size_t count = 0; nt_simd_available(simd) && count <= NT_COUNT(values); ++count) {
            for (size_t first = 0; first < 32; ++first) {
                float expected[140] = {0};
                float copied[140] = {0};
                assert_int_equal(
                    builds[simd](copied + first / 2, values, count, 99, first % 2),
                    nt_copy_indices_scalar(expected + first / 2, values, count, 99, false));
                assert_memory_equal(copied, expected, sizeof copied);
            }
        }
    }
}

/* Enough that lists go straight to a frame. */
#define STREAMS 2001
#define PLACES 5
#define INDICES 50

/* Row f of each table is f + 1. */
static nt_engine *open_adders(const char *text, const nt_options *way) {
    nt_engine *engine = open_text(text, way);
    float table[INDICES];
    for (size_t i = 0; i < INDICES; ++i)
        table[i] = (float)i + 1;
    set_tensor(engine, "a.table", table);
    set_tensor(engine, "b.table", table);
    return engine;
}

/* What each stream's list adds up to. */
typedef struct sums {
    float level[STREAMS];
    float event[STREAMS];
} sums;

static void write_lists(nt_engine *engine, const char *input, float *expected, uint64_t *seed) {
    static float values[STREAMS * PLACES];
    memset(expected, 0, STREAMS * sizeof *expected);
    for (size_t i = 0; i < NT_COUNT(values); ++i) {
        values[i] = (float)(nt_random_next(seed) % (INDICES + 2)) - 1;
        expected[i / PLACES] += values[i] < INDICES ? values[i] + 1 : 0;
    }
    put(engine, input, values);
}

static void write_one(nt_engine *engine, const char *input, float *expected, uint64_t *seed) {
    const size_t stream = nt_random_next(seed) % STREAMS;
    const uint32_t index = (uint32_t)(nt_random_next(seed) % INDICES);
    check(engine, nt_write_indices(engine, nt_input(engine, input), stream, &index, 1));
    expected[stream] = (float)index + 1;
}

static void run_and_check(nt_engine *engine, sums *expected, bool open_loop) {
    const nt_run_options three = {.size = sizeof three, .ticks = 3, .pace = NT_PACE_OPEN_LOOP};
    check(engine, open_loop ? nt_run(engine, &three) : nt_step(engine));
    if (!open_loop)
        assert_memory_equal(output(engine, "b"), expected->event, sizeof expected->event);
    assert_memory_equal(output(engine, "a"), expected->level, sizeof expected->level);
    memset(expected->event, 0, sizeof expected->event);
}

TEST(a_large_batch_keeps_its_lists_through_any_order_of_calls) {
    const char *text =
        text_of(HEAD "batch: %d\ninputs: {level: {size: %d, indices: %d}, between: 1, event: "
                     "{size: %d, indices: %d, kind: event}}\nnodes: {a: {op: sparse, from: level, "
                     "units: 1}, b: {op: sparse, from: event, units: 1}}\noutputs: {a: a, b: b}",
                STREAMS, PLACES, INDICES, PLACES, INDICES);
    FOR_EACH_WAY() {
        nt_engine *engine = open_adders(text, way);
        sums *now = scratch(1, sizeof *now);
        sums *saved = scratch(1, sizeof *saved);
        nt_snapshot *snapshot = nt_snapshot_take(engine);
        uint64_t seed = 1;
        for (int call = 0; call < 400; ++call) {
            const bool level = nt_random_next(&seed) % 2;
            const char *input = level ? "level" : "event";
            const uint64_t choice = nt_random_next(&seed) % 32;
            if (choice < 12) {
                write_lists(engine, input, level ? now->level : now->event, &seed);
            } else if (choice < 14) {
                write_one(engine, input, level ? now->level : now->event, &seed);
            } else if (choice < 27) {
                run_and_check(engine, now, choice == 14);
            } else if (choice < 29) {
                check(engine, nt_warm_caches(engine));
            } else if (choice == 29) {
                nt_snapshot_free(snapshot);
                snapshot = nt_snapshot_take(engine);
                *saved = *now;
            } else if (choice == 30) {
                check(engine, nt_snapshot_restore(engine, snapshot));
                *now = *saved;
            } else {
                reload(engine, text_of("%s\ntaps: %s", text, level ? "a" : "b"));
            }
        }
        nt_snapshot_free(snapshot);
        nt_close(engine);
    }
}

/* Its streams share one state until then. */
TEST(a_stream_of_a_batch_that_was_written_whole_goes_stale_alone) {
    nt_engine *engine = open_text(HEAD "batch: 2\ninputs: {x: {size: 1, indices: 4}}\nnodes: {y: "
                                       "{op: sparse, from: x, units: 1}}\noutputs: {y: y}",
                                  way_at(0));
    for (int tick = 0; tick < 600; ++tick) {
        put(engine, "x", (float[]){1, 2});
        step(engine, 1);
    }
    nt_snapshot *snapshot = nt_snapshot_take(engine);
    for (int restored = 0; restored < 2; ++restored) {
        put(engine, "x", (float[]){1, 2});
        step(engine, 1);
        for (int tick = 0; tick < 6; ++tick) {
            check(engine, nt_write_indices(engine, nt_input(engine, "x"), 0, &(uint32_t){1}, 1));
            step(engine, 1);
            assert_int_equal(nt_tick_flags(engine), tick < 3 ? 0 : NT_INPUT_STALE);
        }
        check(engine, nt_snapshot_restore(engine, snapshot));
    }
    nt_snapshot_free(snapshot);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(every_build_replaces_the_same_values),
          cmocka_unit_test(a_large_batch_keeps_its_lists_through_any_order_of_calls),
          cmocka_unit_test(a_stream_of_a_batch_that_was_written_whole_goes_stale_alone))
