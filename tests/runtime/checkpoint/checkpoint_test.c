/* Checkpoints and `weights`: going on exactly, and refusing a file without harm. */
#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/support/random.h"
#include "runtime/checkpoint/snapshot.h"
#include "tests/support/editing.h"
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
        &(nt_safetensors){tensors, count, &note, .note_count = version != NULL}, path, NULL, NULL,
        &failure));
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
    write_tensors("newer", NULL, 0, "3");
    assert_not_loaded(engine, "newer", "has format version 3, and this neurotick reads up to 2");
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

static size_t count_kept(const char *path) {
    glob_t found = {0};
    glob(text_of("%s.kept-*", path), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void save_often(nt_engine *engine, const char *path) {
    for (int i = 0; i < 4; ++i) {
        step(engine, 1);
        check(engine, nt_save(engine, path));
    }
}

static void save_at_tick(const char *path, uint64_t tick) {
    nt_engine *engine = open_text(LAYER("2", "1"), way_at(0));
    step(engine, (int)tick);
    check(engine, nt_save(engine, path));
    nt_close(engine);
}

TEST(other_work_under_any_of_a_checkpoints_three_names_is_kept_once) {
    static const char *const suffixes[] = {"", ".previous", ".partial"};
    for (uint64_t seed = 0; seed < 6; ++seed) {
        const char *path = text_of("in_the_way%d", (int)seed);
        const uint64_t tick = 20 + nt_mix(seed) % 50;
        save_at_tick(text_of("%s%s", path, suffixes[seed % 3]), tick);
        nt_engine *engine = open_text(LAYER("2", "1"), way_at(0));
        if (seed >= 3) {
            save_at_tick("start", 2);
            check(engine, nt_load(engine, "start"));
        }
        save_often(engine, path);
        assert_int_equal(count_kept(path), 1);
        assert_int_equal(tick_of(text_of("%s.kept-1", path)), tick);
        nt_close(engine);
    }
}

TEST(a_host_that_goes_back_and_forth_among_its_own_files_leaves_no_copies) {
    static const char *const paths[] = {"best", "latest", "third"};
    save_at_tick("best", 5);
    save_at_tick("best", 5);
    nt_engine *engine = open_text(LAYER("2", "1"), way_at(0));
    check(engine, nt_load(engine, "best"));
    for (uint64_t round = 0; round < 40; ++round) {
        const char *path = paths[nt_mix(round) % NT_COUNT(paths)];
        step(engine, 1);
        check(engine, nt_save(engine, path));
        if (round % 3 == 0)
            check(engine, nt_load(engine, "best"));
        if (round % 7 == 0)
            check(engine, nt_reset(engine, NT_RESET_STATE));
    }
    for (size_t i = 0; i < NT_COUNT(paths); ++i)
        assert_int_equal(count_kept(paths[i]), 0);
    nt_close(engine);
}

TEST(snapshots_replace_their_engines_files_until_it_is_reset) {
    save_at_tick("taken", 50);
    nt_engine *engine = open_text(LAYER("2", "1"), way_at(0));
    for (size_t life = 1; life <= 2; ++life) {
        for (int i = 0; i < 4; ++i) {
            step(engine, (int)life);
            nt_snapshot *snapshot = nt_snapshot_take(engine);
            step(engine, 1);
            check(engine, nt_snapshot_restore(engine, snapshot));
            assert_int_equal(nt_snapshot_write(snapshot, "taken", NULL), NT_OK);
            nt_snapshot_free(snapshot);
        }
        save_often(engine, "taken");
        assert_int_equal(count_kept("taken"), 2 * life - 1);
        check(engine, nt_reset(engine, NT_RESET_ALL));
    }
    assert_true(tick_of("taken.kept-1") == 50 && tick_of("taken.kept-3") == 8);
    nt_close(engine);
}

TEST(an_export_replaces_an_export_and_no_checkpoint) {
    nt_engine *engine = open_text(LAYER("2", "1, quantize: 64"), way_at(0));
    check(engine, nt_save(engine, "trained_floats"));
    assert_int_equal(nt_save_integers(engine, "trained_floats"), NT_ERROR_ARGUMENT);
    check(engine, nt_load(engine, "trained_floats"));
    for (int i = 0; i < 4; ++i) {
        set_tensor(engine, "y.bias", &(float){(float)i});
        check(engine, nt_save_integers(engine, "integers"));
    }
    assert_int_equal(count_kept("integers"), 0);
    nt_close(engine);
}

#define JOINTS(labels, outputs)                                                                    \
    HEAD "inputs: {x: 3, a: {size: 1, kind: target}, b: {size: 1, kind: target},\n"                \
         "  label: {columns: " labels ", kind: target}}\n"                                         \
         "nodes: {head: {op: dense, from: x, units: 3}, out: {op: scale, from: head, by: 2},\n"    \
         "  parts: {op: concat, from: [a, b, a]}}\n"                                               \
         "outputs: {y: {from: out, columns: " outputs "}}\n"
#define LEARN "learn: {output: head, target: label}\n"

static void save_model(const char *model, const char *path) {
    nt_engine *engine = open_text(model, way_at(0));
    run_on_noise(engine, 5);
    check(engine, nt_save(engine, path));
    nt_close(engine);
}

static void assert_other_order(const char *trained, const char *model) {
    save_model(trained, "joints");
    nt_close(open_text(text_of("%sweights: joints", trained), way_at(0)));
    assert_refused(text_of("%sweights: joints", model), way_at(0), NT_ERROR_DATA, "order");
}

TEST(weights_for_another_order_of_labels_or_outputs_are_refused) {
    static const char *const orders[] = {"[p, r, q]", "[q, p, r]", "[q, r, p]", "[r, q, p]"};
    const char *named = JOINTS("[p, q, r]", "[p, q, r]") LEARN;
    const char *unnamed = JOINTS("[p, q, r]", "null") LEARN;
    for (size_t i = 0; i < NT_COUNT(orders); ++i) {
        const char *labels = text_of(JOINTS("%s", "null"), orders[i]);
        const char *outputs = text_of(JOINTS("[p, q, r]", "%s"), orders[i]);
        assert_other_order(unnamed, text_of("%s" LEARN, labels));
        assert_other_order(unnamed, labels);
        assert_other_order(unnamed, outputs);
        assert_other_order(JOINTS("[p, q, r]", "null"), text_of("%s" LEARN, labels));
        assert_other_order(named, outputs);
        nt_engine *engine = open_text(text_of("%s" LEARN, outputs), way_at(0));
        assert_not_loaded(engine, "joints", "in another place");
        nt_close(engine);
    }
    const char *joined = edited(unnamed, "target: label", "target: parts");
    assert_other_order(joined, edited(joined, "[a, b, a]", "[b, a, a]"));
    save_model(named, "joints");
    nt_close(open_text(JOINTS("[p, q, r]", "[u, v, w]") "weights: joints", way_at(0)));
}

TEST(weights_may_leave_out_whole_nodes_but_not_renamed_ones) {
    const char *first = LAYER("2", "3");
    save_model(first, "part");
    const char *more =
        edited(first, "nodes: {", "weights: part\nnodes: {z: {op: dense, from: y, units: 2}, ");
    nt_engine *engine = open_text(text_of("%sseed: 9", more), way_at(0));
    nt_engine *published = open_text(first, way_at(0));
    nt_engine *fresh = open_text(edited(more, "weights: part", "seed: 9"), way_at(0));
    assert_int_equal(tensor_crc(engine, "y.weight"), tensor_crc(published, "y.weight"));
    assert_int_not_equal(tensor_crc(engine, "y.weight"), tensor_crc(fresh, "y.weight"));
    assert_int_equal(tensor_crc(engine, "z.weight"), tensor_crc(fresh, "z.weight"));
    nt_close(engine);
    nt_close(published);
    nt_close(fresh);
    assert_refused(edited(edited(first, "{y: y}", "{y: yy}\nweights: part"), "{y: {op", "{yy: {op"),
                   way_at(0), NT_ERROR_DATA, "did you mean 'yy.weight'");
    write_tensors("empty", NULL, 0, NULL);
    assert_refused(text_of("%sweights: empty", first), way_at(0), NT_ERROR_DATA, "no parameters");
}

/* Two tensors of `count` floats each, with the second at `at`, and `bytes` after the header. */
static void write_layout(size_t count, size_t at, size_t bytes, const char *more) {
    const char *header = text_of(
        "{\"y.bias\": {\"dtype\": \"F32\", \"shape\": [%zu], \"data_offsets\": [%zu, %zu]},"
        "\"y.weight\": {\"dtype\": \"F32\", \"shape\": [%zu, 1], \"data_offsets\": [0, %zu%s}",
        count, at, at + 4 * count, count, 4 * count, more);
    const uint64_t length = strlen(header);
    char *file = scratch(sizeof length + length + bytes + 1, 1);
    memcpy(mempcpy(file, &length, sizeof length), header, length + 1);
    write_bytes("layout", file, sizeof length + length + bytes);
}

TEST(a_layout_that_the_format_forbids_is_refused) {
    for (uint64_t seed = 1; seed <= 8; ++seed) {
        const size_t count = 1 + nt_mix(seed) % 30;
        const size_t bytes = 4 * count;
        const size_t slip = 1 + nt_mix(seed + 100) % bytes;
        const char *model = text_of(LAYER("1", "%zu") "weights: layout", count);
        write_layout(count, bytes, 2 * bytes, "]}");
        nt_close(open_text(model, way_at(0)));
        write_layout(count, bytes - slip, 2 * bytes - slip, "]}");
        assert_refused(model, way_at(0), NT_ERROR_DATA, "overlap");
        write_layout(count, bytes + slip, 2 * bytes + slip, "]}");
        assert_refused(model, way_at(0), NT_ERROR_DATA, "before tensor 'y.bias' belong to none");
        write_layout(count, bytes, 2 * bytes + slip, "]}");
        assert_refused(model, way_at(0), NT_ERROR_DATA, "belong to no tensor");
        write_layout(count, bytes, 2 * bytes, ", 0]}");
        assert_refused(model, way_at(0), NT_ERROR_DATA, "is not whole");
        write_layout(count, bytes, 2 * bytes, "]}, \"__metadata__\": []");
        assert_refused(model, way_at(0), NT_ERROR_DATA, "its metadata is not");
    }
}

TEST_MAIN(cmocka_unit_test(other_work_under_any_of_a_checkpoints_three_names_is_kept_once),
          cmocka_unit_test(a_host_that_goes_back_and_forth_among_its_own_files_leaves_no_copies),
          cmocka_unit_test(snapshots_replace_their_engines_files_until_it_is_reset),
          cmocka_unit_test(an_export_replaces_an_export_and_no_checkpoint),
          cmocka_unit_test(weights_for_another_order_of_labels_or_outputs_are_refused),
          cmocka_unit_test(weights_may_leave_out_whole_nodes_but_not_renamed_ones),
          cmocka_unit_test(a_layout_that_the_format_forbids_is_refused),
          cmocka_unit_test(no_way_of_saving_replaces_another_kind_of_file_or_changes_a_mode),
          cmocka_unit_test(save_load_and_go_on_equals_an_unbroken_run),
          cmocka_unit_test(every_cut_and_every_flipped_bit_is_refused_and_the_engine_is_untouched),
          cmocka_unit_test(a_newer_version_or_another_model_is_refused_with_the_reason),
          cmocka_unit_test(a_save_keeps_the_previous_file_and_one_that_fails_keeps_both),
          cmocka_unit_test(weights_takes_the_parameters_of_a_checkpoint_and_nothing_else),
          cmocka_unit_test(weights_takes_any_safetensors_file_that_fits_exactly))
