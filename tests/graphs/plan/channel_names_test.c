/* How channels keep their names through nodes, are picked by them, and are kept from being mixed
 * up.
 */
#include "tests/support/drive.h"

#define INPUTS                                                                                     \
    HEAD "inputs: {q: {columns: [hip, knee]}, v: {columns: [hip, knee]}, back: {columns: [knee, "  \
         "hip]}, "                                                                                 \
         "t: {columns: [left, right], kind: target}, plain: 2, one: 1}\n"

static const char *model_of(const char *keys) {
    return text_of(INPUTS "outputs: {y: y}\nnodes: {y: {op: %s}}", keys);
}

static const char *names_of(nt_engine *engine) {
    const nt_port_info *port = nt_port_at(engine, nt_output(engine, "y"));
    const char *all = "";
    for (size_t i = 0; port->names && i < port->size; ++i)
        all = text_of("%s%s%s", all, i ? " " : "", port->names[i]);
    assert_null(port->columns);
    return all;
}

TEST(names_pass_through_the_nodes_that_keep_channels_apart) {
    static const char *const cases[][2] = {
        {"activation, from: q, function: tanh", "hip knee"},
        {"scale, from: back, by: 2", "knee hip"},
        {"standardize, from: q", "hip knee"},
        {"layer_norm, from: q", "hip knee"},
        {"low_pass, from: q, tau: 1s", "hip knee"},
        {"previous, from: q", "hip knee"},
        {"slice, from: q, start: 1", "knee"},
        {"add, from: [plain, q, t]", "hip knee"},
        {"combine, from: [one, q], function: mul", "hip knee"},
        {"formula, of: 'back[hip] * plain + v'", "hip knee"},
        {"concat, from: [q, one, t, plain]", "hip knee one left right plain.0 plain.1"},
        {"concat, from: [q, v]", "q.hip q.knee v.hip v.knee"},
        {"gather, from: [t, q, v], channels: [right, v.hip, 3]", "right hip knee"},
        {"history, from: [q, one], length: 2, layout: by_term",
         "hip[t-1] knee[t-1] hip knee one[t-1] one"},
        {"rls, from: q, target: t", "left right"},
        {"forecast, from: q, target: t", "left right"},
        {"dense, from: q, units: 2", ""},
        {"concat, from: [plain, one]", ""},
        {"dense, from: q, units: 2, names: [up, down]", "up down"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_engine *engine = open_text(model_of(cases[i][0]), NULL);
        assert_string_equal(names_of(engine), cases[i][1]);
        nt_close(engine);
    }
}

TEST(a_gather_reorders_by_name_and_an_edit_may_rename) {
    nt_engine *engine = open_text(model_of("gather, from: [back, t], channels: [hip, knee]"), NULL);
    put(engine, "back", (const float[]){1, 2});
    step(engine, 1);
    assert_memory_equal(output(engine, "y"), ((const float[]){2, 1}), 2 * sizeof(float));
    check(engine, nt_command_run(engine, NT_SET, "nodes.y.names=[a, b]"));
    assert_string_equal(names_of(engine), "a b");
    nt_close(engine);
}

TEST(what_was_learned_by_name_outlasts_a_new_order_of_the_columns) {
    nt_engine *engine =
        open_text(HEAD "inputs: {x: {columns: [a, b]}, label: {size: 1, kind: target}}\n"
                       "outputs: {y: y}\nnodes:\n"
                       "  own: {op: gather, from: x, channels: [b, a]}\n"
                       "  y: {op: rls, from: own, target: label}\n",
                  NULL);
    teach(engine, 100, 0);
    check(engine, nt_command_run(engine, NT_SET, "inputs.x.columns=[b, a]"));
    put(engine, "x", (const float[]){0.25F, -0.5F});
    step(engine, 1);
    assert_below(fabsf(*output(engine, "y") - 0.5F), 1e-3);
    nt_close(engine);
}

TEST(the_same_names_in_another_order_are_refused) {
    static const char *const cases[] = {"add, from: [plain, q, back]",
                                        "combine, from: [q, back], function: sub",
                                        "formula, of: q * one - back"};
    static const char why[] =
        "'q' and 'back' have the same channels in another order: channel 0 is "
        "'hip' in one and 'knee' in the other";
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(model_of(cases[i]), NULL, NT_ERROR_MODEL, why);
    static const char *const sections[] = {"outputs: {o: {from: y, columns: [knee, hip]}}",
                                           "learn: {output: y, target: back}",
                                           "learn: {inputs: {q: back}}"};
    for (size_t i = 0; i < NT_COUNT(sections); ++i)
        assert_refused(text_of(INPUTS "nodes: {y: {op: layer_norm, from: q}}\n%s", sections[i]),
                       NULL, NT_ERROR_MODEL, "the same channels in another order");
}

TEST(bad_names_are_refused) {
    static const char *const cases[][2] = {
        {"gather, from: q, channels: [kne]",
         "no channel of 'from' is called 'kne' (did you mean 'knee'?)"},
        {"gather, from: [q, v], channels: [hip]",
         "several channels are called 'hip'; write SOURCE.hip"},
        {"gather, from: plain, channels: [hip]", "give an input 'columns', or a node 'names'"},
        {"scale, from: q, names: [a]", "has 2 channels, but 1 names"},
        {"scale, from: q, names: [a, a]", "'a' is named twice"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(model_of(cases[i][0]), NULL, NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(names_pass_through_the_nodes_that_keep_channels_apart),
          cmocka_unit_test(a_gather_reorders_by_name_and_an_edit_may_rename),
          cmocka_unit_test(what_was_learned_by_name_outlasts_a_new_order_of_the_columns),
          cmocka_unit_test(the_same_names_in_another_order_are_refused),
          cmocka_unit_test(bad_names_are_refused))
