/* Checkpoints and `weights`: going on exactly, and refusing a file without harm. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/engine/snapshot.h"
#include "tests/support/drive.h"
#include "tests/support/networks.h"

#define LAYER(inputs, units)                                                                       \
    HEAD "inputs: {x: " inputs "}\noutputs: {y: y}\nnodes: {y: {op: dense, from: x, units: " units \
         "}}\n"

static void tick_on_noise(nt_engine *engine, int ticks) {
    while (ticks--) {
        const nt_port_info *info = NULL;
        for (nt_port port = 0; (info = nt_port_at(engine, port)) && info->kind == NT_PORT_INPUT;
             ++port) {
            if (nt_tick(engine) % 3 == 0)
                put_noise(engine, info->name, nt_tick(engine), (uint64_t)port);
        }
        step(engine, 1);
    }
}

TEST(save_load_and_go_on_equals_an_unbroken_run) {
    static const char *const models[] = {SMALL_MODEL, LEARNING_MODEL};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(models); ++i) {
            nt_engine *unbroken = open_text(models[i], way);
            nt_engine *loaded = open_text(models[i], way);
            nt_engine *twin = open_text(models[i], &scalar_twin);
            tick_on_noise(unbroken, 41);
            check(unbroken, nt_save(unbroken, "c"));
            check(loaded, nt_load(loaded, "c"));
            check(twin, nt_load(twin, "c"));
            tick_on_noise(unbroken, 30);
            tick_on_noise(loaded, 30);
            tick_on_noise(twin, 30);
            assert_int_equal(frame_crc(loaded), frame_crc(unbroken));
            assert_same_tensors(loaded, unbroken);
            assert_below(difference(output(twin, "y"), output(unbroken, "y"), 2), 1e-4);
            if (i == 0)
                assert_same_tensors(twin, unbroken);
            nt_close(unbroken);
            nt_close(loaded);
            nt_close(twin);
        }
    }
}

static void write_bytes(const char *path, const char *bytes, size_t count) {
    FILE *file = open_file(path, "wb");
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}

static void assert_not_loaded(nt_engine *engine, const char *path, const char *reason) {
    assert_int_equal(nt_load(engine, path), NT_ERROR_DATA);
    assert_contains(nt_last_error(engine), path);
    assert_contains(nt_last_error(engine), reason);
}

TEST(every_cut_and_every_flipped_bit_is_refused_and_the_engine_is_untouched) {
    nt_engine *engine = open_text(LAYER("2", "1"), way_at(0));
    check(engine, nt_save(engine, "good"));
    set_tensor(engine, "y.bias", &(float){5});
    step(engine, 3);
    char bytes[2000];
    FILE *file = open_file("good", "rb");
    const size_t count = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    assert_in_range(count, 100, sizeof bytes - 1);
    for (size_t length = 0; length < count; ++length) {
        write_bytes("cut", bytes, length);
        assert_not_loaded(engine, "cut", "cut short");
    }
    for (size_t bit = 0; bit < 8 * count; ++bit) {
        bytes[bit / 8] = (char)(bytes[bit / 8] ^ 1 << bit % 8);
        write_bytes("flipped", bytes, count);
        bytes[bit / 8] = (char)(bytes[bit / 8] ^ 1 << bit % 8);
        assert_not_loaded(engine, "flipped", bit / 8 == count - 1 ? "checksum does not match" : "");
    }
    assert_not_loaded(engine, "absent", "cannot be opened");
    assert_not_loaded(engine, ".", "not a regular file");
    step(engine, 1);
    assert_true(nt_tick(engine) == 4 && *output(engine, "y") == 5);
    nt_close(engine);
}

static void write_tensors(const char *path, nt_stored_tensor *tensors, size_t count,
                          const char *version) {
    nt_failure failure;
    nt_note note = {"neurotick.checkpoint", version};
    assert_true(nt_safetensors_write(
        &(nt_safetensors){tensors, count, &note, version != NULL, false}, path, &failure));
}

TEST(a_newer_version_or_another_model_is_refused_with_the_reason) {
    static const char *const others[][2] = {
        {LAYER("{columns: [a, b]}", "3"),
         "its 'y.weight' is F32 [3, 2], and this one's is F32 [1, 2]"},
        {LAYER("{columns: [b, a]}", "1"), "its 'y.weight' is for other channels"},
        {LAYER("{columns: [a, b]}", "1, bias: false"), "its 'y.bias' is missing"},
        {LAYER("{columns: [a, b]}, z: 1", "1"), "this one has no 'input:z'"},
    };
    nt_engine *engine = open_text(LAYER("{columns: [a, b]}", "1"), way_at(0));
    for (size_t i = 0; i < NT_COUNT(others); ++i) {
        nt_engine *other = open_text(others[i][0], way_at(0));
        check(other, nt_save(other, "other"));
        nt_close(other);
        assert_not_loaded(engine, "other", others[i][1]);
    }
    write_tensors("newer", NULL, 0, "2");
    assert_not_loaded(engine, "newer", "has format version 2, and this neurotick reads up to 1");
    write_tensors("plain", NULL, 0, NULL);
    assert_not_loaded(engine, "plain", "is not a neurotick checkpoint");
    nt_close(engine);
}

static uint64_t tick_of(const char *path) {
    nt_error error;
    nt_snapshot *snapshot = nt_snapshot_read(path, &error);
    if (!snapshot)
        fail_msg("%s", error.message);
    const uint64_t tick = snapshot ? snapshot->tick : 0;
    nt_snapshot_free(snapshot);
    return tick;
}

/* A limit on the size of files stands in for a full disk. */
TEST(a_save_keeps_the_previous_file_and_one_that_fails_keeps_both) {
    nt_engine *engine = open_text(LAYER("50", "50"), way_at(0));
    check(engine, nt_save(engine, "real"));
    assert_int_equal(symlink("real", "link") | chmod("real", 0600), 0);
    step(engine, 1);
    check(engine, nt_save(engine, "link"));
    step(engine, 1);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, limit.rlim_max});
    const nt_status status = nt_save(engine, "link");
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(status, NT_ERROR_SYSTEM);
    assert_contains(nt_last_error(engine), "link: cannot be saved: File too large");
    assert_true(tick_of("real") == 1 && tick_of("real.previous") == 0);
    struct stat file;
    assert_true(access("real.partial", F_OK) != 0 && stat("real", &file) == 0 &&
                (file.st_mode & 0777) == 0600);
    assert_int_equal(nt_save(engine, "nowhere/c"), NT_ERROR_SYSTEM);
    assert_int_equal(nt_save(engine, "."), NT_ERROR_SYSTEM);
    nt_close(engine);
}

TEST(weights_takes_the_parameters_of_a_checkpoint_and_nothing_else) {
    nt_engine *trained = open_text(LEARNING_MODEL, way_at(0));
    teach(trained, 50, 0);
    check(trained, nt_save(trained, "trained"));
    static const char *const changes[] = {"weights=trained", "batch=1", "learn=null"};
    nt_options options = *way_at(0);
    options.overrides = changes;
    options.override_count = NT_COUNT(changes);
    nt_engine *engine = open_text(LEARNING_MODEL, &options);
    assert_int_equal(parameter_crc(engine), parameter_crc(trained));
    assert_true(nt_tick(engine) == 0 && *(const float *)tensor(engine, "core.state") == 0);
    teach(engine, 5, 0);
    check(engine, nt_reset(engine, NT_RESET_ALL));
    assert_int_equal(parameter_crc(engine), parameter_crc(trained));
    nt_close(engine);
    nt_close(trained);
}

TEST(weights_takes_any_safetensors_file_that_fits_exactly) {
    float weight[] = {2, 3};
    nt_stored_tensor tensors[] = {{"y.weight", NT_ELEMENT_F32, 2, {1, 2}, 8, weight},
                                  {"y.bias", NT_ELEMENT_F32, 1, {1}, 4, &(float){4}},
                                  {"y.biass", NT_ELEMENT_F32, 1, {1}, 4, weight}};
    const char *model = LAYER("2", "1") "weights: w";
    assert_refused(model, way_at(0), NT_ERROR_DATA, "model.yaml:6:10: cannot find 'w'");
    write_tensors("w", tensors, 1, NULL);
    assert_refused(model, way_at(0), NT_ERROR_DATA, "model.yaml:6:10: w has no tensor 'y.bias'");
    write_tensors("w", tensors, 3, NULL);
    assert_refused(model, way_at(0), NT_ERROR_DATA,
                   "w has 'y.biass', which is no parameter of the model (did you mean 'y.bias'?)");
    write_tensors("w", tensors, 2, NULL);
    assert_refused(LAYER("3", "1") "weights: w", way_at(0), NT_ERROR_DATA,
                   "w has 'y.weight' as F32 [1, 2], and the model needs F32 [1, 3]");
    nt_engine *engine = open_text(model, way_at(0));
    put(engine, "x", (float[]){10, 100});
    step(engine, 1);
    assert_true(*output(engine, "y") == 324);
    nt_close(engine);
    weight[1] = NAN;
    write_tensors("w", tensors, 2, NULL);
    assert_refused(model, way_at(0), NT_ERROR_DATA, "a value in 'y.weight' that is not finite");
}

TEST(no_way_of_saving_replaces_another_kind_of_file_or_changes_a_mode) {
    nt_engine *engine = open_text(
        HEAD "inputs: {x: 2}\nnodes: {y: {op: dense, from: x, units: 1, quantize: 64}}", way_at(0));
    nt_snapshot *snapshot = nt_snapshot_take(engine);
    write_file("notes.txt", "kept");
    assert_int_equal(nt_save(engine, "notes.txt"), NT_ERROR_ARGUMENT);
    assert_int_equal(nt_save_integers(engine, "notes.txt"), NT_ERROR_ARGUMENT);
    assert_int_equal(nt_snapshot_write(snapshot, "notes.txt", NULL), NT_ERROR_ARGUMENT);
    check(engine, nt_save(engine, "shared"));
    assert_int_equal(chmod("shared", 0666), 0);
    check(engine, nt_save(engine, "shared"));
    struct stat status;
    assert_true(stat("shared", &status) == 0 && (status.st_mode & 0777) == 0666);
    nt_snapshot_free(snapshot);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(no_way_of_saving_replaces_another_kind_of_file_or_changes_a_mode),
          cmocka_unit_test(save_load_and_go_on_equals_an_unbroken_run),
          cmocka_unit_test(every_cut_and_every_flipped_bit_is_refused_and_the_engine_is_untouched),
          cmocka_unit_test(a_newer_version_or_another_model_is_refused_with_the_reason),
          cmocka_unit_test(a_save_keeps_the_previous_file_and_one_that_fails_keeps_both),
          cmocka_unit_test(weights_takes_the_parameters_of_a_checkpoint_and_nothing_else),
          cmocka_unit_test(weights_takes_any_safetensors_file_that_fits_exactly))
