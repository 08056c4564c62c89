/* A bad model gets its file, line, column, cause and nearest fix. */
#include "tests/support/harness.h"

#define DENSE(keys) HEAD "inputs: {x: 2}\nnodes:\n  core: {op: dense, " keys "}\n"
#define GOOD DENSE("from: x, units: 3")
#define LIF(keys)                                                                                  \
    HEAD "inputs: {x: 2}\nnodes:\n  net:\n    op: lif\n    generate: {neurons: 9, groups: "        \
         "{first: 3}}\n    " keys "\n"

static void refuse_all(const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; ++i)
        assert_refused(cases[i][0], NULL, NT_ERROR_MODEL, cases[i][1]);
}

TEST(bad_yaml) {
    static const char *const cases[][2] = {
        {"", "model.yaml:1:1: there is nothing here"},
        {"[1, 2]", "model.yaml:1:1: the model must be a mapping of keys, not a list"},
        {HEAD "nodes:\n\tcore: 1\n", "model.yaml:4:1: this line is indented with a tab"},
        {HEAD "nodes: {a: [1, 2\n", "model.yaml:4:1: did not find expected ',' or ']', while "
                                    "parsing a flow sequence from line 3"},
        {HEAD "period: 2ms\n", "model.yaml:3:1: key 'period' is given twice; it is also on line 2"},
        {GOOD "---\n" GOOD, "model.yaml:6:1: a second document starts here"},
        {HEAD "seed: \"1\\0\"\n", "model.yaml:3:7: a value cannot hold a NUL"},
        {HEAD "seed: caf\xe9 x\n",
         "model.yaml:3:11: invalid trailing UTF-8 octet; a model must be UTF-8"},
        {HEAD "nodes: &a {b: *a}\n", "model.yaml:3:15: alias '*a' names no complete '&a'"},
        {HEAD "[a]: 1\n", "model.yaml:3:1: a key must be a name, not a list"},
        {HEAD "\"\\e[2J\": 1\n", "unknown key '?[2J'"},
    };
    refuse_all(cases, NT_COUNT(cases));
}

TEST(yaml_that_would_explode) {
    char *deep = scratch(80001, 1);
    assert_refused(memset(deep, '[', 80000), NULL, NT_ERROR_MODEL,
                   "model.yaml:1:33: this is nested more than 32 deep");
    const char *bomb = "a0: &a0 [x, x]\n";
    for (int i = 1; i < 40; ++i)
        bomb = text_of("%sa%d: &a%d [*a%d, *a%d]\n", bomb, i, i, i - 1, i - 1);
    assert_refused(bomb, NULL, NT_ERROR_MODEL, "over 2,000,000 values");
}

TEST(bad_keys_and_values) {
    static const char *const cases[][2] = {
        {"version: 2\nnovelty: 1\n", "model.yaml:1:10: this model has version 2"},
        {"version: 1\n", "model.yaml:1:1: the model needs the key 'period'"},
        {"version: 1\nperiod: 1\n", "model.yaml:2:9: 'period' must be a duration with its unit"},
        {GOOD "seed: 0\n", "model.yaml:6:7: 'seed' must be at least 1, not 0"},
        {GOOD "seed: ''\n", "'seed' has no value"},
        {GOOD "backend: gpu\n", "model.yaml:6:10: unknown backend 'gpu'"},
        {GOOD "ouputs: {}\n",
         "model.yaml:6:1: unknown key 'ouputs' in the model (did you mean 'outputs'?)"},
        {DENSE("from: x, unit: 3"),
         "model.yaml:5:30: unknown key 'unit' in node 'core' (did you mean 'units'?)"},
        {DENSE("from: x"), "model.yaml:5:3: node 'core' needs the key 'units'"},
        {DENSE("from: x, units: 2.5"),
         "model.yaml:5:37: 'units' must be a whole number, not '2.5'"},
        {DENSE("from: x, units: [3]"), "'units' takes a single value here, not a list"},
        {DENSE("from: x, units: 1e9"), "'units' must be at most 16777216"},
        {DENSE("from: x, units: 3, activation: rleu"),
         "unknown activation 'rleu' (did you mean 'relu'?)"},
        {DENSE("from: x, units: 3, bias: maybe"), "'bias' must be true or false"},
        {HEAD "nodes: {a: {op: LIF}}", "model.yaml:3:17: unknown op 'LIF' (did you mean 'lif'?)"},
        {HEAD "nodes: {a: {units: 1}}",
         "model.yaml:3:9: node 'a' needs the key 'op' (choose from: "},
        {HEAD "nodes: {a.b: {op: lif}}", "'a.b' cannot be a name"},
        {HEAD "nodes: {a: {op: lif}}", "this node needs a network"},
        {HEAD "inputs: {x: {size: 2, columns: [a]}}\nnodes: {}",
         "input 'x' has size 2, but 1 columns"},
        {LIF("refractory: 2.5ms"), "model.yaml:8:17: 'refractory' counts in ticks, and 2.5ms is "
                                   "not a whole number of periods of 1ms"},
        {LIF("tau: 0ms"), "'tau' must be above 0s"},
        {LIF("threshold: nan"), "'threshold' must be a finite number"},
        {LIF("edges: e.csv"), "the node also has 'generate'"},
        {LIF("noise: {kick: 1}"),
         "unknown key 'kick' in 'noise' of node 'net' (did you mean 'kicks'?)"},
    };
    refuse_all(cases, NT_COUNT(cases));
}

TEST(bad_wiring) {
    static const char *const cases[][2] = {
        {DENSE("from: xx, units: 3"),
         "model.yaml:5:27: unknown input or node 'xx' (did you mean 'x'?)"},
        {GOOD "outputs: {y: core.z}",
         "model.yaml:6:14: unknown port 'core.z' (did you mean 'core.y'?)"},
        {GOOD "outputs: {y: {from: core, columns: [a]}}",
         "output 'y' names 1 columns, but 'core.y' has 3 channels"},
        {GOOD "taps: [core.wieght]", "model.yaml:6:8: there is no tensor or port 'core.wieght' to "
                                     "tap (did you mean 'core.weight'?)"},
        {GOOD "  x: {op: dense, from: core, units: 1}", "'x' names both an input and a node"},
        {DENSE("from: next, units: 1") "  next: {op: dense, from: core, units: 1}",
         "model.yaml:6:27: 'core' closes a loop"},
        {LIF("drive: {from: x, group: frist}"),
         "model.yaml:8:29: unknown group 'frist' (did you mean 'first'?)"},
        {LIF("drive: {from: x, group: first}"),
         "'x' has 2 channels, but group 'first' has 3 neurons"},
        {LIF("stimulate: {from: x, group: first, amount: 1}"),
         "'x' has size 2, and size 1 is needed"},
        {LIF("rates: {alpha: 0.1}"), "'rates' needs 'groups' or 'neurons'"},
        {LIF("tau: 5ms") "outputs: {y: net}", "'net.spikes' holds spikes"},
    };
    refuse_all(cases, NT_COUNT(cases));
}

static nt_options overriding(const char *const *overrides, size_t count) {
    return (nt_options){
        .size = sizeof(nt_options), .overrides = overrides, .override_count = count};
}

TEST(an_override_changes_its_own_path_alone) {
    const char *overrides[] = {"nodes.b.units=5", "nodes.b.bias=false",
                               "outputs.y={from: b, columns: [p, q, r, s, t]}",
                               "outputs.y.columns.1=z", "outputs.gone=null"};
    nt_options options = overriding(overrides, NT_COUNT(overrides));
    nt_engine *engine = open_text(HEAD "inputs: {x: 2}\nnodes:\n  a: &same {op: dense, from: x, "
                                       "units: 3}\n  b: *same\noutputs: {gone: a}",
                                  &options);
    assert_int_equal(nt_tensor_find(engine, "a.bias")->count, 3);
    assert_null(nt_tensor_find(engine, "b.bias"));
    assert_string_equal(nt_port_at(engine, nt_output(engine, "y"))->columns[1], "z");
    assert_int_equal(nt_output(engine, "gone"), NT_NO_PORT);
    nt_close(engine);
}

TEST(bad_overrides) {
    static const char *const cases[][2] = {
        {"nodes.core.unit=4",
         "override 'nodes.core.unit=4': unknown key 'unit' in node 'core' (did you mean 'units'?)"},
        {"nodes.croe.units=4", "there is no 'croe' in 'nodes' (did you mean 'core'?)"},
        {"nodes.core.units=many",
         "override 'nodes.core.units=many': 'units' must be a whole number"},
        {"period.x=1", "'period' is a single value, with no 'x' inside"},
        {"nodes..units=1", "a path is 1 to 32 keys"},
        {"period", "write it as PATH=VALUE"},
        {"period=", "there is nothing here"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_options options = overriding(cases[i], 1);
        assert_refused(GOOD, &options, NT_ERROR_MODEL, cases[i][1]);
    }
}

TEST(bad_options) {
    assert_refused(GOOD, &(nt_options){.size = 0}, NT_ERROR_ARGUMENT, "set the field 'size'");
    assert_refused(GOOD, &(nt_options){.size = sizeof(nt_options), .backend = "cdua"},
                   NT_ERROR_ARGUMENT, "did you mean 'cuda'?");
    assert_refused(GOOD, &(nt_options){.size = sizeof(nt_options), .threads = 5000},
                   NT_ERROR_ARGUMENT, "at most 256 threads");
    assert_refused(GOOD,
                   &(nt_options){.size = sizeof(nt_options), .backend = "cuda", .device = 999},
                   NT_ERROR_DEVICE, "");
    nt_error error;
    assert_null(nt_open("absent.yaml", NULL, &error));
    assert_string_equal(error.message, "absent.yaml: cannot be opened: No such file or directory");
    /* A program built when the struct was shorter. */
    nt_close(
        open_text(GOOD, &(nt_options){.size = offsetof(nt_options, threads), .threads = 5000}));
}

#define NODE(keys) HEAD "inputs: {x: 2, z: 3}\nnodes:\n  it: {" keys "}\n"
#define LEARN(keys) NODE("op: cfc, from: x, units: 3") "learn: {" keys "}"
#define GOAL(keys) LEARN("output: it, target: z, " keys)

TEST(bad_learning_ops) {
    static const char *const cases[][2] = {
        {NODE("op: cfc, from: x, units: 3, dt: z"),
         "model.yaml:5:40: 'z' has size 3, and size 1 is needed here"},
        {NODE("op: cfc, from: x, units: 3, tau_min: 1s"),
         "'tau_min' (1s) is above 'tau_max' (200ms)"},
        {NODE("op: add, from: [x, z]"), "'z' has size 3, so it cannot be added to 'x' of size 2"},
        {HEAD "inputs: {x: {size: 2, min: [0, 2], max: 1}}\nnodes: {y: {op: slice, from: x}}",
         "'min' is above 'max' for channel 1 of input 'x'"},
        {NODE("op: concat, from: []"), "these come to 0 channels"},
        {NODE("op: slice, from: x, start: 1, size: 2"),
         "runs past the end of 'x', which has 2 channels"},
        {NODE("op: history, from: x, lags: [1500us]"), "1500us is not a whole number of periods"},
        {NODE("op: history, from: x, lags: []"), "0 lags of 2 channels"},
        {NODE("op: scale, from: x, by: [1, 2, 3]"), "give one, or one for each of the 2 channels"},
        {NODE("op: scale, from: x, by: []"), "this has 0 numbers"},

        {NODE("op: scale, from: x, undo: x"), "'x' must be a standardize node of size 2"},
        {NODE("op: standardize, from: x, low: 0"), "a range needs both 'low' and 'high'"},
        {NODE("op: standardize, from: x, low: [0, 1], high: 1"), "for channel 1 it is not"},
        {NODE("op: standardize, from: x, low: 0, high: 1, warm_up: 1s"),
         "this key is for a warm-up"},
        {NODE("op: rls, from: x, target: it"), "'it' closes a loop"},
        {LIF("tau: 5ms") "batch: 2",
         "model.yaml:9:8: 'batch' must be 1, since node 'net' (op: lif) runs a single stream"},
        {NODE("op: dense, from: x, units: 1000000") "batch: 65536", "more than 2^30 values"},
    };
    refuse_all(cases, NT_COUNT(cases));
}

TEST(bad_learn_sections) {
    static const char *const cases[][2] = {
        {LEARN("output: it"),
         "model.yaml:6:8: 'learn' needs an 'output', and a 'target' or 'gradient'"},
        {LEARN("output: it, target: x"), "'x' has size 2, and the output 'it' has size 3"},
        {LEARN("output: z, target: z"), "nothing can be trained"},
        {LEARN("output: z, target: z, window: 2ms"), "nothing can be trained"},
        {LEARN("output: it, gradient: z, replay: {length: 1s}"), "it cannot go with 'replay'"},
        {LEARN("inputs: {x: x}, window: 2ms"), "'learn' needs an 'output'"},
        {GOAL("gradient: z"), "give 'target' or 'gradient', not both"},
        {GOAL("rate: 1"), "unknown key 'rate' in 'learn'"},
        {GOAL("frozen: it"), "nothing can be trained"},
        {GOAL("frozen: it.taus"),
         "'it.taus' is no node or parameter that gradients train (did you mean 'it.tau'?)"},
        {GOAL("every: 2ms, delay: 3ms"), "'delay' cannot be longer than 'every'"},
        {GOAL("window: 4ms, burn_in: 4ms"), "'burn_in' must be shorter than 'window'"},
        {GOAL("window: 5s"), "a window can have at most 4096 ticks"},
        {GOAL("delay: 1ms") "\ntaps: it.tau.gradient",
         "'it.tau.gradient' is written beside the ticks"},
        {GOAL("latest: false"), "there is nothing to learn from"},
        {GOAL("momentum: 0.9"), "optimizer 'adamw' does not have this key"},
        {GOAL("inputs: {x: z}"), "'z' has size 3, so it cannot stand for 'x' of size 2"},
        {GOAL("inputs: {id: x}"), "the model has no input 'id'"},
        {GOAL("replay: {length: 20000s}"), "more than the 2^24 ticks"},
        {HEAD "inputs: {x: 1}\nnodes: {learn: {op: dense, from: x, units: 1}}\nlearn: {}",
         "a node cannot be called 'learn'"},
        {HEAD "inputs: {x: 3, z: 3}\nnodes:\n  net: {op: lif, generate: {neurons: 9, groups: {in: "
              "3}}, drive: {from: x, group: in}, rates: {groups: in}}\n  it: {op: rls, from: net, "
              "target: z}\nlearn: {inputs: {x: z}}",
         "node 'net' (op: lif) cannot run a second time"},
    };
    refuse_all(cases, NT_COUNT(cases));
}

TEST_MAIN(cmocka_unit_test(bad_learning_ops), cmocka_unit_test(bad_learn_sections),
          cmocka_unit_test(bad_yaml), cmocka_unit_test(yaml_that_would_explode),
          cmocka_unit_test(bad_keys_and_values), cmocka_unit_test(bad_wiring),
          cmocka_unit_test(an_override_changes_its_own_path_alone), cmocka_unit_test(bad_overrides),
          cmocka_unit_test(bad_options))
