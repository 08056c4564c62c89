/* When updates land, switching learning off, and carrying a learner through snapshots and resets.
 */
#include <unistd.h>

#include "runtime/engine/engine.h"
#include "tests/support/drive.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    put_noise(engine, "x", tick, 0);
    put_noise(engine, "label", tick, 1);
    return true;
}

static void run(nt_engine *engine, uint64_t ticks, nt_pace pace) {
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = ticks,
                                                   .before = feed,
                                                   .pace = pace}));
}

TEST(an_update_lands_at_its_tick) {
    FOR_EACH_WAY() {
        for (int delay = 0; delay <= 4; ++delay) {
            nt_engine *engine =
                open_text(text_of(HEAD "inputs: {x: 1, label: 1}\noutputs: {y: y}\nnodes: {y: {op: "
                                       "dense, from: x, units: 1, init: zero}}\nlearn: {output: y, "
                                       "target: label, every: 4ms, delay: %dms}",
                                  delay),
                          way);
            put_one(engine, "label", 1);
            float before = 0;
            for (int tick = 0; tick < 30; ++tick) {
                step(engine, 1);
                assert_int_equal(*output(engine, "y") != before,
                                 tick > delay && (tick - delay) % 4 == 0);
                before = *output(engine, "y");
            }
            assert_int_equal(stats_of(engine).updates, (30 - delay) / 4);
            nt_close(engine);
        }
    }
}

/* A host that never waits gets the same bits, as long as it leaves each update the time. */
TEST(every_pace_gives_the_same_bits_while_no_update_is_late) {
    FOR_EACH_WAY() {
        nt_engine *first = open_text(LEARNING_MODEL, way);
        run(first, 100, NT_PACE_FREE);
        nt_engine *engine = open_text(LEARNING_MODEL, hasty(way));
        run(engine, 50, NT_PACE_OPEN_LOOP);
        check(engine, nt_finish(engine));
        for (uint64_t tick = 50; tick < 100; ++tick) {
            feed(engine, tick, NULL);
            check(engine, nt_act(engine));
            check(engine, nt_finish(engine));
        }
        assert_int_equal(stats_of(engine).late_updates, 0);
        assert_same_tensors(engine, first);
        assert_true(loss_of(engine, 0).mean == loss_of(first, 0).mean);
        nt_close(engine);
        nt_close(first);
    }
}

static bool never_done(nt_backend *backend) {
    (void)backend;
    return false;
}

TEST(a_late_update_is_postponed_and_counted_once) {
    nt_engine *engine = open_text(LEARNING_MODEL, hasty(way_at(0)));
    const nt_backend_calls *real = engine->backend->calls;
    nt_backend_calls slow = *real;
    slow.job_done = never_done;
    engine->backend->calls = &slow;
    const uint32_t before = tensor_crc(engine, "core.w_in");
    run(engine, 15, NT_PACE_REAL_TIME);
    teach(engine, 15, 0);
    assert_int_equal(tensor_crc(engine, "core.w_in"), before);
    assert_int_equal(stats_of(engine).late_updates, 1);
    engine->backend->calls = real;
    teach(engine, 1, 0);
    assert_int_equal(stats_of(engine).updates, 1);
    /* The next one is found and finished with nobody waiting for it. */
    for (int tick = 0; tick < 20000 && stats_of(engine).updates < 2; ++tick) {
        teach(engine, 1, 0);
        usleep(500);
    }
    assert_int_equal(stats_of(engine).updates, 2);
    assert_int_not_equal(tensor_crc(engine, "core.w_in"), before);
    nt_close(engine);
}

TEST(with_learning_off_no_parameter_changes_and_labels_are_dropped) {
    FOR_EACH_WAY() {
        nt_engine *engines[2];
        for (uint64_t i = 0; i < 2; ++i) {
            nt_engine *engine = engines[i] = open_text(LEARNING_MODEL, way);
            teach(engine, 9, 0);
            const uint32_t before = parameter_crc(engine);
            nt_set_learning(engine, false);
            for (int tick = 0; tick < 20; ++tick)
                teach(engine, 1, i);
            assert_int_equal(parameter_crc(engine), before);
            assert_int_equal(loss_of(engine, 0).ticks, 27);
            nt_set_learning(engine, true);
            teach(engine, 20, 0);
            assert_int_not_equal(parameter_crc(engine), before);
        }
        assert_int_equal(parameter_crc(engines[0]), parameter_crc(engines[1]));
        nt_close(engines[0]);
        nt_close(engines[1]);
    }
}

TEST(a_snapshot_at_any_point_of_an_update_goes_on_the_same) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(LEARNING_MODEL, way);
        nt_engine *other = open_text(LEARNING_MODEL, way);
        nt_engine *twin = open_text(LEARNING_MODEL, &scalar_twin);
        for (int round = 0; round < 4; ++round) {
            nt_snapshot *snapshot = nt_snapshot_take(engine);
            check(other, nt_snapshot_restore(other, snapshot));
            check(twin, nt_snapshot_restore(twin, snapshot));
            nt_snapshot_free(snapshot);
            teach(engine, 13, 0);
            teach(other, 13, 0);
            teach(twin, 13, 0);
            assert_same_tensors(engine, other);
            assert_below(difference(output(engine, "y"), output(twin, "y"), 4), 1e-4);
        }
        nt_close(engine);
        nt_close(other);
        nt_close(twin);
    }
}

TEST(a_snapshot_with_an_update_in_flight_restores_where_there_is_no_delay) {
    static const char *const no_delay[] = {"learn.delay=0ms"};
    nt_options options = *way_at(0);
    options.wait_for_updates = false;
    options.overrides = no_delay;
    options.override_count = 1;
    nt_engine *delayed = open_text(LEARNING_MODEL, way_at(0));
    nt_engine *engine = open_text(LEARNING_MODEL, &options);
    teach(delayed, 5, 0);
    nt_snapshot *snapshot = nt_snapshot_take(delayed);
    check(engine, nt_snapshot_restore(engine, snapshot));
    assert_int_equal(*(const uint32_t *)tensor(engine, "learn.labelled"), 0);
    teach(engine, 11, 0);
    assert_int_equal(*(const int64_t *)tensor(engine, "learn.steps"), 3);
    nt_snapshot_free(snapshot);
    nt_close(delayed);
    nt_close(engine);
}

TEST(a_reset_keeps_what_was_learned_unless_it_is_of_all) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(LEARNING_MODEL, way);
        nt_engine *fresh = open_text(LEARNING_MODEL, way);
        teach(engine, 30, 0);
        const uint32_t learned = parameter_crc(engine) + tensor_crc(engine, "fit.factors") +
                                 tensor_crc(engine, "core.w_in.mean");
        check(engine, nt_reset(engine, NT_RESET_STATE));
        assert_int_equal(parameter_crc(engine) + tensor_crc(engine, "fit.factors") +
                             tensor_crc(engine, "core.w_in.mean"),
                         learned);
        assert_int_equal(tensor_crc(engine, "core.state"), tensor_crc(fresh, "core.state"));
        check(engine, nt_reset(engine, NT_RESET_ALL));
        teach(engine, 30, 0);
        teach(fresh, 30, 0);
        assert_same_tensors(engine, fresh);
        nt_close(engine);
        nt_close(fresh);
    }
}

/* Replay draws by the tick, so this takes the latest window. */
TEST(a_run_across_tick_two_to_the_32_is_like_any_other) {
    static const char *const latest[] = {"learn.replay=null"};
    FOR_EACH_WAY() {
        nt_options options = *way;
        options.overrides = latest;
        options.override_count = 1;
        nt_engine *early = open_text(LEARNING_MODEL, &options);
        nt_engine *late = open_text(LEARNING_MODEL, &options);
        early->io.tick = nt_io_clock(&early->io)->tick = 1000;
        late->io.tick = nt_io_clock(&late->io)->tick = (UINT64_C(1) << 32) - 20;
        for (uint64_t tick = 0; tick < 50; ++tick) {
            feed(early, tick, NULL);
            feed(late, tick, NULL);
            step(early, 1);
            step(late, 1);
            assert_int_equal(frame_crc(late), frame_crc(early));
        }
        nt_close(early);
        nt_close(late);
    }
}

TEST_MAIN(cmocka_unit_test(a_snapshot_with_an_update_in_flight_restores_where_there_is_no_delay),
          cmocka_unit_test(an_update_lands_at_its_tick),
          cmocka_unit_test(every_pace_gives_the_same_bits_while_no_update_is_late),
          cmocka_unit_test(a_late_update_is_postponed_and_counted_once),
          cmocka_unit_test(with_learning_off_no_parameter_changes_and_labels_are_dropped),
          cmocka_unit_test(a_snapshot_at_any_point_of_an_update_goes_on_the_same),
          cmocka_unit_test(a_reset_keeps_what_was_learned_unless_it_is_of_all),
          cmocka_unit_test(a_run_across_tick_two_to_the_32_is_like_any_other))
