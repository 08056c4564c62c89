/* Models as other YAML tools write them, and durations as rates and ticks. */
#include <float.h>

#include "tests/support/harness.h"

#define LAYERS                                                                                     \
    "inputs: {x: 2}\noutputs: {y: b}\nnodes:\n"                                                    \
    "  a: &a {op: dense, from: x, units: 3, activation: tanh}\n"
#define PLAIN_B "  b: {op: dense, from: a, units: 3, activation: tanh}\n"

/* Of 40 ticks of a ramp. */
static uint32_t outputs_of(const char *text) {
    nt_engine *engine = open_text(text, NULL);
    uint32_t crc = 0;
    for (int tick = 0; tick < 40; ++tick) {
        put(engine, "x", (float[]){(float)tick, 1});
        step(engine, 1);
        crc = 31 * crc + frame_crc(engine);
    }
    nt_close(engine);
    return crc;
}

TEST(scalars_follow_the_core_schema) {
    const uint32_t plain = outputs_of(HEAD "seed: 42\n" LAYERS PLAIN_B);
    assert_int_not_equal(outputs_of(HEAD LAYERS PLAIN_B), plain);
    static const char *const spellings[] = {"seed: 0x2A\n",
                                            "seed: 0o52\n",
                                            "seed: +042\n",
                                            "seed: !!int '42'\n",
                                            "seed: 42\nbatch: Null\n",
                                            "seed: 42\nlearn: NULL\n",
                                            "seed: 42\nbatch:\n",
                                            "seed: 42\ntaps: !!null ''\n"};
    for (size_t i = 0; i < NT_COUNT(spellings); ++i)
        assert_int_equal(outputs_of(text_of(HEAD "%s" LAYERS PLAIN_B, spellings[i])), plain);
    static const char *const refused[][2] = {{"seed: 0x\n", "whole number"},
                                             {"seed: 0o9\n", "whole number"},
                                             {"seed: .inf\n", "whole number"},
                                             {"seed: !!str null\n", "whole number"},
                                             {"seed: !env SEED\n", "the tag '!env'"}};
    for (size_t i = 0; i < NT_COUNT(refused); ++i)
        assert_refused(text_of(HEAD "%s" LAYERS PLAIN_B, refused[i][0]), NULL, NT_ERROR_MODEL,
                       refused[i][1]);
}

TEST(a_merge_key_fills_in_what_a_mapping_lacks) {
    const uint32_t plain = outputs_of(HEAD LAYERS PLAIN_B);
    static const char *const models[] = {
        HEAD LAYERS "  b: {<<: *a, from: a}\n",
        HEAD LAYERS "  b: {from: a, <<: *a}\n",
        HEAD LAYERS "  b: {<<: [{from: a}, *a, {units: 9}]}\n",
        HEAD "usual: &usual {<<: {op: dense}, units: 3}\n" LAYERS
             "  b: {<<: *usual, from: a, activation: tanh}\n",
    };
    for (size_t i = 0; i < NT_COUNT(models); ++i)
        assert_int_equal(outputs_of(models[i]), plain);
    const char *override = "nodes.b.activation=null";
    nt_options options = {sizeof options, .overrides = &override, .override_count = 1};
    nt_engine *engine = open_text(models[0], &options);
    nt_engine *twin = open_text(HEAD LAYERS "  b: {op: dense, from: a, units: 3}\n", NULL);
    assert_string_equal(nt_node_at(engine, 0)->summary, nt_node_at(twin, 0)->summary);
    assert_string_equal(nt_node_at(engine, 1)->summary, nt_node_at(twin, 1)->summary);
    nt_close(engine);
    nt_close(twin);
    assert_refused(HEAD LAYERS "  b: {<<: a}\n", NULL, NT_ERROR_MODEL,
                   ":7:7: '<<' takes a mapping");
    assert_refused(HEAD LAYERS "  b: {'<<': *a, op: scale}\n", NULL, NT_ERROR_MODEL, "key '<<'");
    assert_refused(HEAD "unused: &u {}\n" LAYERS PLAIN_B, NULL, NT_ERROR_MODEL, "key 'unused'");
}

TEST(an_infinite_limit_is_none_and_an_empty_one_is_refused) {
    nt_engine *engine = open_text(HEAD "inputs: {x: {size: 2, min: -.inf, max: [.Inf, 5]}}\n"
                                       "nodes: {n: {op: scale, from: x, by: 1e30}}\n"
                                       "outputs: {seen: x, y: {from: n, max: .inf, fallback: 7}}\n",
                                  NULL);
    put(engine, "x", (float[]){1e10F, 6});
    step(engine, 1);
    assert_true(output(engine, "y")[0] == 7);
    put(engine, "x", (float[]){FLT_MAX, -FLT_MAX});
    step(engine, 1);
    assert_memory_equal(output(engine, "seen"), ((float[]){1e10F, 5}), 2 * sizeof(float));
    nt_close(engine);
    assert_refused(HEAD "inputs: {x: 1}\nnodes: {n: {op: scale, from: x}}\n"
                        "outputs:\n  y:\n    from: n\n    max:\n",
                   NULL, NT_ERROR_MODEL, "'max' has no value");
}

static const char *lagged(const char *period, const char *lag) {
    return text_of("version: 1\nperiod: %s\nfade: 2ticks\ninputs: {x: {size: 2, timeout: 3ticks}}\n"
                   "nodes: {h: {op: history, from: x, lags: %s}}\noutputs: {y: h}\n",
                   period, lag);
}

TEST(a_period_can_be_a_rate_and_a_duration_a_count_of_ticks) {
    const uint32_t plain = outputs_of(lagged("1ms", "30ms"));
    assert_int_not_equal(outputs_of(lagged("1ms", "29ms")), plain);
    static const char *const cases[][2] = {
        {"60Hz", "500ms"},  {"30 Hz", "1s"}, {"1/60s", "1/2 s"}, {"3kHz", "10ms"},
        {"7ms", "30ticks"}, {"2s", "1min"},  {"120Hz", "4Hz"},   {"16.666667ms", "0.5s"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_int_equal(outputs_of(lagged(cases[i][0], cases[i][1])), plain);
    static const char *const refused[][3] = {{"60Hz", "40ms", "the nearest is 2ticks"},
                                             {"1ms", "1.5ticks", "not a whole number"},
                                             {"1ms", "3", "3ticks"},
                                             {"0Hz", "0", "'period' must be"},
                                             {"1/0s", "0", "'period' must be"},
                                             {"2ticks", "0", "'period' must be"}};
    for (size_t i = 0; i < NT_COUNT(refused); ++i)
        assert_refused(lagged(refused[i][0], refused[i][1]), NULL, NT_ERROR_MODEL, refused[i][2]);
}

TEST_MAIN(cmocka_unit_test(scalars_follow_the_core_schema),
          cmocka_unit_test(a_merge_key_fills_in_what_a_mapping_lacks),
          cmocka_unit_test(an_infinite_limit_is_none_and_an_empty_one_is_refused),
          cmocka_unit_test(a_period_can_be_a_rate_and_a_duration_a_count_of_ticks))
