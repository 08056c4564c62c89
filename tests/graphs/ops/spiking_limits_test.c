/* What the spiking ops cannot take whole is counted, or warned of. */
#include "kernels/support/random.h"
#include "tests/support/editing.h"

static const char *model_of(const char *op, unsigned channels, const char *keys) {
    return text_of(HEAD "inputs: {x: {size: %u, kind: event}}\nnodes:\n"
                        "  net: {op: %s, generate: {neurons: 1500, groups: {all: 1500}}, %s}\n",
                   channels, op, keys);
}

static uint64_t clipped(nt_engine *engine) {
    nt_stats stats;
    step(engine, 3); /* a GPU's counts come later */
    nt_stats_read(engine, &stats, sizeof stats);
    return stats.clipped_values;
}

static uint64_t clipped_after(nt_engine *engine, const float *values, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        put_one(engine, "x", values[i]);
        step(engine, 1);
    }
    return clipped(engine);
}

TEST(a_stimulus_that_its_cap_cuts_is_counted) {
    static const float asked[] = {5, 5.9F, 6, -1, 1e9F, 2};
    const char *model = model_of("lif", 1,
                                 "stimulate: [{from: x, group: all, amount: 0.1}, "
                                 "{from: x, group: all, amount: 0.1, cap: 5ms}]");
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model, way);
        assert_int_equal(clipped_after(engine, asked, NT_COUNT(asked)), 3);
        nt_close(engine);
    }
}

TEST(a_train_that_loses_kicks_is_counted) {
    static const float trains[] = {0, 1, 1023, 1024, 2.5F, -1};
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model_of("lif_exp", 1, "activate: {ids: 3, train: x}"), way);
        assert_int_equal(clipped_after(engine, trains, NT_COUNT(trains)), 3);
        nt_close(engine);
    }
}

TEST(rates_from_a_source_are_counted_against_the_live_rate) {
    enum {
        CHANNELS = 1500
    };
    const char *model = model_of("lif_exp", CHANNELS, "activate: {group: all, from: x, rate: 100}");
    uint64_t random = 8;
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model, way);
        uint64_t expected = 0;
        for (int rate = 100; rate < 10000; rate += 4000) {
            reload(engine, edited(model, "rate: 100", text_of("rate: %d", rate)));
            step(engine, 1);
            float hz[CHANNELS];
            for (size_t i = 0; i < CHANNELS; ++i) {
                const int drawn = 100 * (int)(nt_random_next(&random) % 130) - 1000;
                hz[i] = (float)drawn;
                expected += drawn + rate < 0 || drawn + rate > 10000;
            }
            put(engine, "x", hz);
            assert_int_equal(clipped(engine), expected);
        }
        assert_command_fails(engine, NT_SET, "nodes.net.activate.rate=10001",
                             "would be cut to 10000 Hz");
        nt_close(engine);
    }
}

static const char *warnings_for(const char *model) {
    nt_engine *engine = open_text(model, way_at(0));
    const char *warnings = nt_describe(engine)->warnings;
    warnings = text_of("%s", warnings ? warnings : "");
    nt_close(engine);
    return warnings;
}

TEST(keys_that_ask_for_too_much_are_warned_of) {
    static const char *const cases[][2] = {
        {"activate: {ids: [1, 2], rate: 12000}",
         "the rate of 2 neurons is cut to at most 10000 Hz"},
        {"activate: [{group: all, rate: 6000}, {ids: 9, rate: 6000}]", "'9' is given 12000 Hz"},
        {"activate: {ids: [4, 5, 4], rate: 10}", "such as '4', are listed twice"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_contains(warnings_for(model_of("lif_exp", 1, cases[i][0])), cases[i][1]);
    assert_string_equal(
        warnings_for(model_of("lif_exp", 1, "step: 50us, activate: {ids: 1, rate: 20000}")), "");
    write_file("e.csv", "pre,post,weight\na,b,1e6\nb,a,1e-6\na,a,0\n");
    assert_contains(warnings_for(HEAD "nodes: {net: {op: lif_exp, edges: e.csv}}"),
                    "1 weights below");
}

TEST(a_budget_says_how_many_edges_it_leaves_fixed) {
    write_file("e.csv", "pre,post,weight\na,b,1\nb,c,2\nc,a,3\nb,a,-4\n");
    nt_engine *engine =
        open_text(HEAD "inputs: {x: 1}\nnodes: {net: {op: lif, edges: e.csv, groups: {g: {}}, "
                       "plasticity: {pre: g, post: g, reward: x, budget: 1}}}",
                  way_at(0));
    assert_contains(nt_node_at(engine, 0)->summary, "1 plastic (its 'budget' leaves 2 more fixed)");
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(a_stimulus_that_its_cap_cuts_is_counted),
          cmocka_unit_test(a_train_that_loses_kicks_is_counted),
          cmocka_unit_test(rates_from_a_source_are_counted_against_the_live_rate),
          cmocka_unit_test(keys_that_ask_for_too_much_are_warned_of),
          cmocka_unit_test(a_budget_says_how_many_edges_it_leaves_fixed))
