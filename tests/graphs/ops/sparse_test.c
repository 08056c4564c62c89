/* What is special to the sparse layer: lists and spikes as input, and training by rows. Its
 * arithmetic is in the op table. */
#include <neurotick/plugin.h>

#include "kernels/support/random.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

#define ROWS 50
#define WIDTH 12

/* The label is a smooth function of the two features, which stay below `below`. */
static double learn_pairs(nt_engine *engine, int ticks, uint32_t below) {
    double error = 0;
    for (int i = 0; i < ticks; ++i) {
        const uint64_t draw = nt_mix(nt_tick(engine) + 1);
        const uint32_t seen[] = {(uint32_t)draw % below, (uint32_t)(draw >> 32) % below};
        const float label = (float)(sin(seen[0]) + sin(seen[1])) / 4;
        check(engine, nt_write_indices(engine, nt_input(engine, "seen"), 0, seen, 2));
        put_one(engine, "label", label);
        step(engine, 1);
        error += pow(*output(engine, "y") - label, 2) / ticks;
    }
    return error;
}

/* Row f of its table is f + 1. */
static nt_engine *open_adder(const char *head, const nt_options *way) {
    nt_engine *engine = open_text(
        text_of(HEAD "%s\nnodes: {sum: {op: sparse, from: seen, units: 1}}\noutputs: {y: sum}",
                head),
        way);
    set_tensor(engine, "sum.table", (float[]){1, 2, 3, 4, 5});
    return engine;
}

TEST(a_list_holds_or_empties_and_skips_what_is_out_of_range) {
    for (int event = 0; event < 2; ++event) {
        nt_engine *engine =
            open_adder(text_of("batch: 2\ninputs: {seen: {size: 3, indices: 5, kind: %s}}",
                               event ? "event" : "level"),
                       way_at(0));
        const nt_port seen = nt_input(engine, "seen");
        step(engine, 1);
        assert_memory_equal(output(engine, "y"), ((float[]){0, 0}), 8);
        check(engine, nt_write_indices(engine, seen, 1, (uint32_t[]){4, UINT32_MAX, 4}, 3));
        step(engine, 1);
        assert_memory_equal(output(engine, "y"), ((float[]){0, 10}), 8);
        put(engine, "seen", (float[]){0, -1, 1.5F, NAN, 5, 2});
        step(engine, 1);
        assert_memory_equal(output(engine, "y"), ((float[]){1, 3}), 8);
        step(engine, 1);
        assert_true(output(engine, "y")[1] == (event ? 0 : 3));
        assert_int_equal(stats_of(engine).skipped_indices, 4);
        assert_int_equal(nt_write_indices(engine, seen, 2, NULL, 0), NT_ERROR_ARGUMENT);
        assert_int_equal(nt_write_indices(engine, seen, 0, (uint32_t[4]){0}, 4), NT_ERROR_ARGUMENT);
        nt_close(engine);
    }
}

static struct {
    const nt_plugin_host *host;
    const nt_plugin_port *port;
} lister;

static void *create(const nt_plugin_host *host) {
    lister.host = host;
    lister.port = host->feed_indices(host, "seen", 2, 5, NT_PLUGIN_EVENT);
    return &lister;
}

static void before_act(void *plugin, uint64_t tick) {
    (void)plugin;
    lister.host->write_indices(lister.host, lister.port, 0, (uint32_t[]){(uint32_t)tick, 3, 0}, 3);
}

static void destroy(void *plugin) {
    (void)plugin;
}

TEST(a_plugin_feeds_a_list) {
    static const nt_plugin_class own = {NT_PLUGIN_HEAD, "lister", create, destroy,
                                        .before_act = before_act};
    nt_options options = *way_at(0);
    options.plugins = (const nt_plugin_class *[]){&own};
    options.plugin_count = 1;
    nt_engine *engine = open_adder("plugins: {it: {use: lister}}", &options);
    for (int tick = 0; tick < 7; ++tick) {
        step(engine, 1);
        assert_true(*output(engine, "y") == (float)(tick < 5 ? tick + 1 + 4 : 4 + 1));
    }
    assert_int_equal(stats_of(engine).skipped_indices, 7);
    nt_close(engine);
}

/* A second model gets the first one's spikes as a list. */
TEST(spikes_count_as_the_list_of_their_neurons_also_in_replay) {
    const char *rest = "  read: {op: sparse, from: %s, units: 3, spread: 0}\noutputs: {y: read}\n"
                       "learn: {output: read, target: label, window: 3ms, every: 4ms, delay: 2ms,"
                       " replay: {length: 20ms, windows: 3}}";
    FOR_EACH_WAY() {
        nt_engine *spiking = open_text(
            text_of(HEAD "inputs: {label: 3}\nnodes:\n  net: {op: lif, generate: {neurons: 1100}, "
                         "synapse_scale: 0.005, baseline_max: 0.2}\n%s",
                    edited(rest, "%s", "net.spikes")),
            way);
        nt_engine *listed = open_text(
            text_of(HEAD "inputs: {label: 3, seen: {size: 1100, indices: 1100}}\nnodes:\n%s",
                    edited(rest, "%s", "seen")),
            way);
        for (uint64_t tick = 0; tick < 60; ++tick) {
            uint32_t fired[1100];
            size_t count = 0;
            put(listed, "label", put_noise(spiking, "label", tick, 0));
            step(spiking, 1);
            check(spiking, nt_read_spikes(spiking, nt_spikes(spiking, NULL), fired, 1100, &count));
            check(listed, nt_write_indices(listed, nt_input(listed, "seen"), 0, fired, count));
            step(listed, 1);
        }
        assert_true(difference(scratch(3300, sizeof(float)), tensor(listed, "read.table"), 3300) >
                    0);
        assert_below(difference(tensor(spiking, "read.table"), tensor(listed, "read.table"), 3300),
                     1e-4);
        nt_close(spiking);
        nt_close(listed);
    }
}

TEST(only_the_rows_in_use_are_stepped_unless_it_is_not_lazy) {
    for (int lazy = 0; lazy < 2; ++lazy) {
        nt_engine *engine = open_text(
            edited(SPARSE_MODEL, "factors: 10", lazy ? "factors: 10" : "factors: 10, lazy: false"),
            way_at(0));
        learn_pairs(engine, 200, ROWS);
        const float *before = tensor(engine, "wide.table");
        const float *shared_before = tensor(engine, "wide.shared");
        learn_pairs(engine, 30, 3);
        const float *after = tensor(engine, "wide.table");
        const float *shared = tensor(engine, "wide.shared");
        const float *gradient = tensor(engine, "wide.table.gradient");
        for (size_t row = 0; row < ROWS; ++row) {
            const size_t at = row * WIDTH;
            assert_int_equal(difference(after + at, before + at, WIDTH) > 0, row < 3 || !lazy);
            assert_true(row < 3 || gradient[at] == 0);
            assert_true(row >= 10 || (difference(shared + at, shared_before + at, WIDTH) > 0) ==
                                         (row < 3 || !lazy));
        }
        nt_close(engine);
    }
}

TEST(a_clamp_holds_for_rows_too) {
    nt_engine *engine = open_text(edited(SPARSE_MODEL, "0.003", "0.01, clamp: 0.125"), way_at(0));
    learn_pairs(engine, 1000, ROWS);
    const float *table = tensor(engine, "wide.table");
    float max = 0;
    for (size_t i = 0; i < (size_t)ROWS * WIDTH; ++i)
        max = fmaxf(max, fabsf(table[i]));
    assert_true(max == 0.125F);
    nt_close(engine);
}

TEST(it_resumes_exactly_and_an_edit_keeps_its_table) {
    const char *model =
        edited(SPARSE_MODEL, "0.003",
               "0.003, every: 2ms, delay: 2ms, rollback: 20ms, replay: {length: 30ms, windows: 4}");
    FOR_EACH_WAY() {
        nt_engine *whole = open_text(model, way);
        nt_engine *resumed = open_text(model, way);
        learn_pairs(whole, 101, ROWS);
        check(whole, nt_save(whole, "c"));
        learn_pairs(resumed, 33, 7);
        check(resumed, nt_load(resumed, "c"));
        assert_true(learn_pairs(whole, 100, ROWS) == learn_pairs(resumed, 100, ROWS));
        assert_same_tensors(whole, resumed);
        const uint32_t table = tensor_crc(whole, "wide.table");
        reload(whole, edited(model, "outputs:", "  extra: {op: rms_norm, from: wide}\noutputs:"));
        assert_int_equal(tensor_crc(whole, "wide.table"), table);
        assert_int_equal(tensor_crc(whole, "wide.shared.mean"),
                         tensor_crc(resumed, "wide.shared.mean"));
        learn_pairs(whole, 100, ROWS);
        assert_int_not_equal(tensor_crc(whole, "wide.table"), table);
        nt_close(whole);
        nt_close(resumed);
    }
}

TEST(a_table_that_diverges_is_rolled_back) {
    nt_engine *engine = open_text(SPARSE_MODEL, way_at(0));
    const double fresh = learn_pairs(engine, 100, ROWS);
    learn_pairs(engine, 5000, ROWS);
    assert_int_equal(stats_of(engine).rollbacks, 0);
    command(engine, NT_SET, "learn.learning_rate=3000");
    learn_pairs(engine, 300, ROWS);
    assert_int_equal(stats_of(engine).rollbacks, 1);
    command(engine, NT_FREEZE, NULL);
    step(engine, 1000);
    assert_below(learn_pairs(engine, 500, ROWS), fresh / 20);
    nt_close(engine);
}

/* More samples than a GPU's short sort can number, with one feature in every list. */
TEST(a_huge_batch_repeats_and_agrees_with_the_twin) {
    const size_t streams = 33000;
    const char *model =
        HEAD "batch: 33000\ninputs: {a: &list {size: 2, indices: 3000}, b: *list, label: 8}\n"
             "nodes: {it: {op: sparse, from: [a, b], units: 4, factors: 7, quantize: 256}}\n"
             "learn: {output: it, target: label, loss: sigmoid_mse, reduction: sum}";
    float *lists = scratch(2 * streams, sizeof *lists);
    for (size_t i = 0; i < 2 * streams; ++i)
        lists[i] = i % 2 ? 5 : (float)(nt_mix(i) % 3000);
    const float *gradients[3];
    for (size_t run = 0; run < 3; ++run) {
        nt_engine *engine = open_text(model, run ? way_at(0) : &scalar_twin);
        put(engine, "a", lists);
        put(engine, "b", lists);
        float *labels = scratch(8 * streams, sizeof *labels);
        for (size_t i = 0; i < 8 * streams; ++i)
            labels[i] = noise_at(0, i, 0);
        put(engine, "label", labels);
        step(engine, 1);
        gradients[run] = tensor(engine, "it.table.gradient");
        nt_close(engine);
    }
    assert_true(difference(scratch(12000, sizeof(float)), gradients[0], 12000) > 0);
    assert_below(difference(gradients[1], gradients[0], 12000), 1e-5);
    assert_memory_equal(gradients[1], gradients[2], 12000 * sizeof(float));
}

TEST(mistakes_are_named) {
    static const char *const cases[][3] = {
        {"from: seen", "from: label", "'label'"},
        {"from: wide", "from: seen", "list of indices"},
        {"units: 12", "units: 11", "even number"},
        {"factors: 10", "factors: 51", "the 50 features"},
        {"indices: 50", "indices: 50, min: 0", "has no 'columns', 'min'"},
        {"quantize: 512", "variants: 2", "give both"},
        {"units: 12", "units: 16777216, quantize: 0", "'quantize'"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(edited(SPARSE_MODEL, cases[i][0], cases[i][1]), way_at(0), NT_ERROR_MODEL,
                       cases[i][2]);
}

TEST_MAIN(cmocka_unit_test(a_list_holds_or_empties_and_skips_what_is_out_of_range),
          cmocka_unit_test(a_plugin_feeds_a_list),
          cmocka_unit_test(spikes_count_as_the_list_of_their_neurons_also_in_replay),
          cmocka_unit_test(only_the_rows_in_use_are_stepped_unless_it_is_not_lazy),
          cmocka_unit_test(a_clamp_holds_for_rows_too),
          cmocka_unit_test(it_resumes_exactly_and_an_edit_keeps_its_table),
          cmocka_unit_test(a_table_that_diverges_is_rolled_back),
          cmocka_unit_test(a_huge_batch_repeats_and_agrees_with_the_twin),
          cmocka_unit_test(mistakes_are_named))
