/* Banks of rls and forecast learners, against a node for each channel. */
#include "tests/support/drive.h"

#define MEMBERS 5
#define STREAMS 2
#define PORTS                                                                                      \
    HEAD "batch: 2\ninputs: {a: 5, b: 5, label: {size: 5, kind: target}}\noutputs: {y: "           \
         "y}\nnodes:\n"

static const char *bank_of(const char *keys) {
    return text_of(PORTS "  x: {op: concat, from: [a, b]}\n"
                         "  y: {op: %s, from: x, target: label, per_channel: true}\n",
                   keys);
}

static const char *nodes_of(const char *keys) {
    const char *model = PORTS "  y: {op: concat, from: [y0, y1, y2, y3, y4]}\n";
    for (int i = 0; i < MEMBERS; ++i)
        model = text_of("%s  x%d: {op: gather, from: [a, b], channels: [%d, %d]}\n"
                        "  l%d: {op: slice, from: label, start: %d, size: 1}\n"
                        "  y%d: {op: %s, from: x%d, target: l%d}\n",
                        model, i, i, MEMBERS + i, i, i, i, keys, i, i);
    return model;
}

/* Each channel has a law of its own. One has few labels, and one a wild one. */
static void feed(nt_engine *engine, uint64_t tick, uint64_t late) {
    float labels[STREAMS * MEMBERS];
    for (size_t k = 0; k < NT_COUNT(labels); ++k) {
        const float own = (float)(k % MEMBERS);
        labels[k] = own + (own - 2) * noise_at(tick - late, k, 1) + noise_at(tick - late, k, 2);
        labels[k] = own == 1 && tick % 3 ? NAN : own == 3 && tick == 70 ? 1e4F : labels[k];
    }
    put_noise(engine, "a", tick, 1);
    put_noise(engine, "b", tick, 2);
    put(engine, "label", labels);
    step(engine, 1);
}

static void compare(const char *keys, uint64_t late, const nt_options *way) {
    nt_engine *bank = open_text(bank_of(keys), way);
    nt_engine *nodes = open_text(nodes_of(keys), way);
    nt_engine *loaded = open_text(bank_of(keys), way);
    for (uint64_t tick = 0; tick < 150; ++tick) {
        if (tick == 100) {
            check(bank, nt_save(bank, "bank.safetensors"));
            check(loaded, nt_load(loaded, "bank.safetensors"));
        }
        feed(bank, tick, late);
        feed(nodes, tick, late);
        for (size_t k = 0; k < (size_t)STREAMS * MEMBERS; ++k)
            assert_below(fabsf(output(bank, "y")[k] - output(nodes, "y")[k]), 1e-5);
        if (tick >= 100)
            feed(loaded, tick, late);
    }
    assert_below(fabsf(output(bank, "y")[4] - 4 - 2 * noise_at(149, 4, 1) - noise_at(149, 4, 2)),
                 0.3);
    assert_same_tensors(bank, loaded);
    assert_int_equal(stats_of(bank).outliers, stats_of(nodes).outliers);
    assert_true(nt_describe(bank)->settle_launches <= 4);
    nt_close(bank);
    nt_close(nodes);
    nt_close(loaded);
}

TEST(a_bank_of_rls_is_a_node_for_each_channel) {
    FOR_EACH_WAY() {
        compare("rls, forgetting: 0.99", 0, way);
        compare("rls, horizon: 3ms", 3, way);
    }
}

TEST(so_is_a_bank_of_forecasts) {
    compare("forecast, budget: 3us, horizon: 2ms", 2, way_at(0));
}

TEST(a_member_explains_itself_by_its_own_channels) {
    nt_engine *engine = open_text(bank_of("forecast, budget: 3us, horizon: [0s, 1ms]"), way_at(0));
    for (uint64_t tick = 0; tick < 300; ++tick)
        feed(engine, tick, 1);
    float shares[2 * MEMBERS];
    nt_explanation e = {.size = sizeof e};
    check(engine, nt_explain(engine, "y", 1, MEMBERS + 4, &e, shares, NT_COUNT(shares)));
    for (size_t i = 0; i < NT_COUNT(shares); ++i)
        assert_int_equal(shares[i] > 0, i % MEMBERS == 4);
    assert_true(shares[4] > 2 * shares[MEMBERS + 4]);
    nt_close(engine);
}

TEST(features_that_cannot_be_dealt_out_are_refused) {
    static const char *const cases[][2] = {
        {"rls, from: odd", "no multiple of the 2 of 'label'"},
        {"forecast, from: odd", "no multiple of the 2 of 'label'"},
        {"rls, from: back", "the same channels in another order"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(
            text_of(HEAD "inputs: {odd: 3, back: {columns: [b, a]}, label: {columns: [a, b]}}\n"
                         "nodes: {y: {op: %s, target: label, per_channel: true}}",
                    cases[i][0]),
            NULL, NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(a_bank_of_rls_is_a_node_for_each_channel),
          cmocka_unit_test(so_is_a_bank_of_forecasts),
          cmocka_unit_test(a_member_explains_itself_by_its_own_channels),
          cmocka_unit_test(features_that_cannot_be_dealt_out_are_refused))
