/* Commands that the control thread carries out beside the ticks: posted, watched and timed. */
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/engine/engine.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

#define RELOADS 1000

static const char *with_rate(int number) {
    return edited(LEARNING_MODEL, "window:", text_of("learning_rate: %de-6, window:", number));
}

static nt_engine *open_path(const char *path, const char *text) {
    write_file(path, text);
    nt_error error;
    nt_engine *engine = nt_open(path, hasty(way_at(0)), &error);
    if (!engine)
        fail_msg("%s", error.message);
    return engine;
}

/* What comes before `learn` is a good model too, and would drop the learner. */
static void write_slowly(const char *path, const char *text) {
    const char *rest = strstr(text, "learn:");
    rest = rest ? rest : text;
    FILE *file = open_file(path, "w");
    fwrite(text, 1, (size_t)(rest - text), file);
    fflush(file);
    usleep(60000);
    fputs(rest, file);
    fclose(file);
}

static void save_as_editor(int way, const char *path, const char *text) {
    if (way == 1) {
        write_file("temporary", text);
        assert_int_equal(rename("temporary", path), 0);
        return;
    }
    if (way == 2)
        assert_int_equal(rename(path, "backup~"), 0);
    if (way == 3)
        assert_int_equal(unlink(path), 0);
    if (way >= 2)
        usleep(40000);
    (way ? write_slowly : write_file)(path, text);
}

TEST(every_way_to_save_is_one_reload_of_the_whole_file) {
    mkdir("real", 0777);
    assert_int_equal(symlink("real/model.yaml", "link.yaml"), 0);
    nt_engine *engine = open_path("link.yaml", with_rate(0));
    listener heard = {0};
    serve(engine, (nt_services){.watch = true}, &heard);
    for (int i = 1; i <= 12; ++i) {
        if (i == 6) {
            write_file("other.yaml", with_rate(i));
            assert_true(symlink("other.yaml", "new") == 0 && rename("new", "link.yaml") == 0);
        } else {
            save_as_editor(i % 5, i < 6 ? "real/model.yaml" : "link.yaml", with_rate(i));
        }
        tick_until(engine, &heard, i);
        assert_contains(heard.text, text_of("\n  learn.learning_rate: %de-6 -> %de-6\n", i - 1, i));
    }
    assert_true(heard.count == 12 && !heard.failures && !nt_describe(engine)->generation);
    nt_close(engine);
}

TEST(the_watch_sees_data_files_and_an_edit_from_before_it_began) {
    write_file("edges.csv", "pre,post,weight\na,b,1\n");
    nt_engine *engine = open_path("net.yaml", network_model("edges: edges.csv"));
    write_file("net.yaml", network_model("edges: edges.csv, threshold: 2"));
    listener heard = {0};
    serve(engine, (nt_services){.watch = true}, &heard);
    assert_true(mkdir("elsewhere", 0777) == 0 && chdir("elsewhere") == 0);
    tick_until(engine, &heard, 1);
    assert_int_equal(chdir(".."), 0);
    assert_contains(heard.text, "nodes.net.threshold: 1 -> 2");
    write_file("edges.csv", "pre,post,weight\na,b,5\n");
    tick_until(engine, &heard, 2);
    assert_contains(heard.text, "its network was loaded anew\n  kept: net\n");
    nt_close(engine);
}

typedef struct editor {
    nt_engine *engine;
    listener heard;
    const char *versions[6];
    bool wrong; /* a notice was not the one for the version that had been written */
} editor;

/* The first 30 go through the watch, half of those slowly. The rest are posted, which is quicker.
 */
static void *keep_editing(void *argument) {
    editor *e = argument;
    for (int i = 0; i < RELOADS; ++i) {
        const char *text = e->versions[i % 6];
        if (i < 30)
            save_as_editor(i % 4 < 2 ? 4 : 0, "model.yaml", text);
        else
            e->wrong |= nt_command_post(e->engine, NT_RELOAD, text, NULL) != NT_OK;
        while (e->heard.count <= i)
            usleep(200);
        nt_stats stats;
        nt_loss loss;
        nt_stats_read(e->engine, &stats, sizeof stats);
        e->wrong |=
            e->heard.failures != (i + 1) / 3 || !nt_loss_at(e->engine, 1, &loss, sizeof loss);
    }
    nt_stop(e->engine);
    return NULL;
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    (void)user;
    put_noise(engine, "x", tick, 0);
    put_noise(engine, "label", tick, 0);
    return true;
}

static bool add_to_crc(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    *(uint32_t *)user = *(uint32_t *)user * 31 + frame_crc(engine);
    return true;
}

/* No edit here touches a result, with no `delay` no update can be late, and with no `horizon` no
 * label spans a skipped period. */
TEST(a_thousand_reloads_at_1_kHz_leave_every_bit) {
    const char *model = edited(LEARNING_MODEL, "delay: 3ms", "delay: 0s");
    model = edited(edited(model, "horizon: 2ms, ", ""), "horizon: 2ms, ", "");
    editor e = {.engine = open_path("model.yaml", model),
                .versions = {text_of("%sfade: 7ms", model), text_of("%sseed: 1", model),
                             edited(model, "op: cfc", "op: cfd"),
                             edited(model, "units: 9", "units: 9, input_gain: 2"), model,
                             edited(model, "y: sum", "y: core")}};
    uint32_t crcs[2] = {0};
    nt_run_options run = {.size = sizeof run, .before = feed, .after = add_to_crc, .user = crcs};
    assert_int_not_equal(nt_output(e.engine, "y"), NT_NO_PORT);
    serve(e.engine, (nt_services){.watch = true}, &e.heard);
    pthread_t thread = 0;
    assert_int_equal(pthread_create(&thread, NULL, keep_editing, &e), 0);
    check(e.engine, nt_run(e.engine, &run));
    pthread_join(thread, NULL);
    assert_false(e.wrong);
    assert_int_equal(stats_of(e.engine).reloads, RELOADS - RELOADS / 3);
    assert_int_equal(stats_of(e.engine).reload_errors, RELOADS / 3);
    assert_int_equal(nt_describe(e.engine)->generation, RELOADS / 2);

    nt_engine *twin = open_text(model, way_at(0));
    run.ticks = nt_tick(e.engine);
    run.pace = NT_PACE_FREE;
    run.user = crcs + 1;
    check(twin, nt_run(twin, &run));
    assert_int_equal(crcs[0], crcs[1]);
    assert_same_tensors(e.engine, twin);
    nt_close(e.engine);
    nt_close(twin);
}

TEST(ticks_go_on_while_the_control_thread_is_stuck_on_a_file) {
    nt_engine *engine = open_path("stuck.yaml", with_rate(1));
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    assert_true(unlink("stuck.yaml") == 0 && mkfifo("stuck.yaml", 0666) == 0);
    nt_reload_soon(engine);
    FILE *pipe = open_file("stuck.yaml", "w");
    run_on_noise(engine, 500);
    assert_int_equal(heard.count, 0);
    fputs(with_rate(2), pipe);
    fclose(pipe);
    tick_until(engine, &heard, 1);
    assert_contains(heard.text, "1e-6 -> 2e-6");
    nt_close(engine);
}

static void await_offer(const nt_engine *engine) {
    while (!engine->handover.offered)
        usleep(100);
}

TEST(a_port_that_is_bound_while_an_edit_waits_still_refuses_it) {
    nt_engine *engine = open_text(LEARNING_MODEL, way_at(0));
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    nt_command_post(engine, NT_SET, "outputs.y=core", NULL);
    await_offer(engine);
    const nt_port y = nt_output(engine, "y");
    tick_until(engine, &heard, 1);
    assert_contains(heard.text, "output 'y' is in use");
    assert_int_equal(nt_port_at(engine, y)->size, 4);
    nt_close(engine);
}

TEST(with_nobody_ticking_a_command_and_a_close_do_not_hang_and_no_save_is_lost) {
    nt_engine *engine = open_text(LEARNING_MODEL, way_at(0));
    run_on_noise(engine, 7);
    nt_command_post(engine, NT_SET, "nodes.core.units=4", NULL);
    await_offer(engine);
    assert_string_equal(command(engine, NT_GET, "nodes.core.units"), "4\n");
    nt_command_post(engine, NT_SAVE, "first", NULL);
    nt_command_post(engine, NT_SAVE, "second", NULL);
    nt_close(engine);
    engine = open_text(edited(LEARNING_MODEL, "units: 9", "units: 4"), way_at(0));
    check(engine, nt_load(engine, "first"));
    check(engine, nt_load(engine, "second"));
    assert_int_equal(nt_tick(engine), 7);
    nt_close(engine);
}

/* A twin loads the checkpoint, and must catch up with the engine that went on meanwhile. */
static nt_stats assert_saved_whole(const char *model) {
    nt_engine *engine = open_text(model, hasty(way_at(0)));
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    run_on_noise(engine, 150);
    nt_command_post(engine, NT_SAVE, "beside", NULL);
    tick_until(engine, &heard, 1);
    nt_engine *twin = open_text(model, way_at(0));
    check(twin, nt_load(twin, "beside"));
    run_on_noise(twin, (int)(nt_tick(engine) - nt_tick(twin)));
    assert_same_tensors(engine, twin);
    const nt_stats stats = stats_of(engine);
    nt_close(engine);
    nt_close(twin);
    return stats;
}

/* The period is short, so that a boundary may copy little. */
#define BRIEF                                                                                      \
    "version: 1\nperiod: 100us\ninputs: {x: 200, label: {size: 2, kind: target}}\n"                \
    "nodes: {y: {op: dense, from: x, units: 2}}\n"                                                 \
    "learn: {output: y, target: label, replay: {length: 100ms, windows: 2}}"

TEST(a_save_that_is_spread_over_ticks_is_still_of_one_tick) {
    nt_stats stats = assert_saved_whole(BRIEF);
    assert_true(testing_cuda() ? stats.boundary.count == 1 : stats.boundary.count > 10);
    assert_int_equal(stats.late_updates, 0);
    stats =
        assert_saved_whole(edited(BRIEF, "y: {op: dense, from: x,",
                                  "h: {op: dense, from: x, units: 60}, y: {op: dense, from: h,"));
    assert_int_equal(stats.late_updates, !testing_cuda());
    assert_saved_whole(SMALL_MODEL);
}

static bool job_is_over;

static bool job_done(nt_backend *backend) {
    return job_is_over && backend->calls->finish(backend, &(nt_failure){0});
}

/* A job is over only between a boundary and the next settle, which would start another. */
TEST(a_save_holds_updates_only_if_no_boundary_finds_the_job_over) {
    nt_engine *engine =
        open_text(edited(LEARNING_MODEL, "every: 4ms, delay: 3ms", "delay: 1ms"), hasty(way_at(0)));
    nt_backend_calls calls = *engine->backend->calls;
    calls.job_done = job_done;
    engine->backend->calls = &calls;
    job_is_over = true;
    run_on_noise(engine, 10);
    nt_command_post(engine, NT_SAVE, "held", NULL);
    await_offer(engine);
    job_is_over = false;
    run_on_noise(engine, 1);
    assert_true(engine->handover.offered && engine->updates.held);
    job_is_over = true;
    const uint64_t updates = stats_of(engine).updates;
    run_on_noise(engine, 1);
    assert_true(!engine->updates.held && stats_of(engine).updates == updates);
    run_on_noise(engine, 1);
    assert_int_equal(stats_of(engine).updates, updates + 1);
    nt_close(engine);
}

/* The rate is too high throughout, so each tick of a rollback and its fade gets a save. */
TEST(a_save_beside_the_ticks_goes_on_through_a_rollback_as_if_unbroken) {
    const char *model = HEAD "fade: 5ms\ninputs: {x: 3, label: 2}\n"
                             "nodes: {it: {op: dense, from: x, units: 2}}\noutputs: {y: it}\n"
                             "learn: {output: it, target: label, optimizer: sgd, "
                             "learning_rate: 1e6, rollback: 8ms}";
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model, hasty(way));
        nt_engine *twin = open_text(model, way);
        for (uint64_t saves = 0; saves < 30; ++saves) {
            put_noise(engine, "x", saves, 0);
            put_noise(engine, "label", saves, 1);
            check(engine, nt_act(engine));
            if (saves) {
                step(twin, 1);
                assert_int_equal(nt_tick_flags(engine), nt_tick_flags(twin));
                assert_memory_equal(output(engine, "y"), output(twin, "y"), 2 * sizeof(float));
            }
            nt_command_post(engine, NT_SAVE, "each", NULL);
            await_offer(engine);
            check(engine, nt_settle(engine));
            for (const int64_t start = nt_now_ns(); stats_of(engine).saves == saves; usleep(200))
                assert_true(nt_now_ns() - start < PATIENCE_NS);
            check(twin, nt_load(twin, "each"));
            put_noise(twin, "x", saves + 1, 0);
            put_noise(twin, "label", saves + 1, 1);
        }
        assert_true(stats_of(engine).rollbacks > 0);
        nt_close(engine);
        nt_close(twin);
    }
}

static bool feed_until_heard(nt_engine *engine, uint64_t tick, void *user) {
    put_noise(engine, "x", tick, 0);
    return ((const listener *)user)->count < 4;
}

TEST(an_open_loop_run_takes_edits_and_saves) {
    nt_engine *engine = open_text(SMALL_MODEL, way_at(0));
    nt_engine *twin = open_text(SMALL_MODEL, way_at(0));
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    nt_command_post(engine, NT_SET, "fade=5ms", NULL);
    nt_command_post(engine, NT_SAVE, "between", NULL);
    nt_command_post(engine, NT_SET, "nodes.head.init=zero", NULL);
    nt_command_post(engine, NT_UNSET, "nodes", NULL);
    nt_run_options run = {
        .size = sizeof run, .before = feed_until_heard, .user = &heard, .pace = NT_PACE_OPEN_LOOP};
    check(engine, nt_run(engine, &run));
    assert_true(!heard.failures && nt_describe(engine)->generation == 2);
    check(twin, nt_load(twin, "between"));
    run.ticks = nt_tick(engine) - nt_tick(twin);
    run.user = &(listener){0};
    check(twin, nt_run(twin, &run));
    assert_same_tensors(engine, twin);
    nt_close(engine);
    nt_close(twin);
}

TEST(an_autosave_that_fails_is_told_and_the_next_one_goes_ahead) {
    mkdir("disk", 0777);
    nt_engine *engine = open_text(LEARNING_MODEL, hasty(way_at(0)));
    listener heard = {0};
    serve(engine, (nt_services){.checkpoint = "disk/c", .autosave_ns = 1000000}, &heard);
    tick_until(engine, &heard, 2);
    assert_int_equal(rename("disk", "unplugged"), 0);
    while (!heard.failures)
        tick_until(engine, &heard, heard.count + 1);
    assert_int_equal(rename("unplugged", "disk"), 0);
    for (const int saves = (int)stats_of(engine).saves; heard.count - heard.failures <= saves;)
        tick_until(engine, &heard, heard.count + 1);
    check(engine, nt_serve(engine, NULL));
    assert_true(heard.kind == NT_NOTICE_AUTOSAVE &&
                stats_of(engine).save_errors == (uint64_t)heard.failures);
    check(engine, nt_load(engine, "disk/c"));
    nt_close(engine);
}

TEST(services_that_cannot_start_say_why_and_harm_nothing) {
    nt_engine *engine = open_text(LEARNING_MODEL, way_at(0));
    nt_engine *other = open_path("source.yaml", LEARNING_MODEL);
    const struct {
        nt_services services;
        const char *message;
    } cases[] = {
        {{.watch = true}, "no file to watch"},
        {{.autosave_ns = 1}, "autosave needs a 'checkpoint'"},
        {{.checkpoint = "nowhere/c"}, "nowhere/c: cannot be saved"},
        {{.socket = "source.yaml"},
         "source.yaml: cannot listen: something is there that is not a socket"},
        {{.socket = text_of("%0108d", 0)}, "a socket's path must have 1 to 107 bytes"},
        {{.socket = "taken"}, "taken: cannot listen: it is in use"},
    };
    listener heard = {0};
    serve(other, (nt_services){.socket = "taken"}, &heard);
    serve(other, (nt_services){.socket = "taken"}, &heard);
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_services services = cases[i].services;
        services.size = sizeof services;
        assert_int_not_equal(nt_serve(engine, &services), NT_OK);
        assert_contains(nt_last_error(engine), cases[i].message);
    }
    assert_command_fails(other, NT_SAVE, "./source.yaml", "saving would overwrite it");
    assert_string_equal(reload(other, NULL), "nothing changed\n");
    nt_close(engine);
    nt_close(other);
    assert_int_not_equal(access("taken", F_OK), 0);
}

TEST_MAIN(
    cmocka_unit_test(every_way_to_save_is_one_reload_of_the_whole_file),
    cmocka_unit_test(the_watch_sees_data_files_and_an_edit_from_before_it_began),
    cmocka_unit_test(a_thousand_reloads_at_1_kHz_leave_every_bit),
    cmocka_unit_test(ticks_go_on_while_the_control_thread_is_stuck_on_a_file),
    cmocka_unit_test(a_port_that_is_bound_while_an_edit_waits_still_refuses_it),
    cmocka_unit_test(with_nobody_ticking_a_command_and_a_close_do_not_hang_and_no_save_is_lost),
    cmocka_unit_test(a_save_that_is_spread_over_ticks_is_still_of_one_tick),
    cmocka_unit_test(a_save_holds_updates_only_if_no_boundary_finds_the_job_over),
    cmocka_unit_test(a_save_beside_the_ticks_goes_on_through_a_rollback_as_if_unbroken),
    cmocka_unit_test(an_open_loop_run_takes_edits_and_saves),
    cmocka_unit_test(an_autosave_that_fails_is_told_and_the_next_one_goes_ahead),
    cmocka_unit_test(services_that_cannot_start_say_why_and_harm_nothing))
