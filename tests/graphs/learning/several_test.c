/* Several gradient learners in one model. Each must learn as it would alone. */
#include "tests/support/drive.h"

#define NODES                                                                                      \
    HEAD "fade: 0s\ninputs: {x: 3, label: {size: 2, kind: target}}\noutputs: {a: a, b: "           \
         "b}\nnodes:\n"                                                                            \
         "  core: {op: cfc, from: x, units: 8}\n  a: {op: dense, from: core, units: 2}\n"          \
         "  wide: {op: dense, from: x, units: 8, activation: tanh}\n"                              \
         "  b: {op: dense, from: wide, units: 2}\n"
#define A(keys) "{output: a, target: label" keys "}"
#define B(keys) "{output: b, target: label" keys "}"

static nt_engine *open_learning(const char *learn, const nt_options *way) {
    nt_options waiting = *way;
    waiting.wait_for_updates = true;
    return open_text(text_of(NODES "learn: %s\n", learn), &waiting);
}

static const char *const pairs[][2] = {
    {A(""), B(", optimizer: sgd, learning_rate: 0.05")},
    {A(", every: 3ms"), B(", every: 2ms, horizon: 1ms")},
    {A(""), B(", every: 4ms, delay: 2ms")},
    {A(", every: 4ms, delay: 3ms"), B(", every: 4ms, delay: 3ms, loss: huber")},
};

TEST(each_learns_as_it_would_alone) {
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(pairs); ++i) {
            nt_engine *both = open_learning(text_of("[%s, %s]", pairs[i][0], pairs[i][1]), way);
            const float *first[] = {tensor(both, "a.weight"), tensor(both, "b.weight")};
            teach(both, 120, 0);
            uint64_t updates = 0;
            for (size_t k = 0; k < 2; ++k) {
                const char *name = k ? "b.weight" : "a.weight";
                nt_engine *alone = open_learning(pairs[i][k], way);
                teach(alone, 120, 0);
                assert_true(difference(first[k], tensor(alone, name), 16) > 0.01);
                assert_below(difference(tensor(both, name), tensor(alone, name), 16), 1e-5);
                assert_below(fabs(loss_of(both, k).mean / loss_of(alone, 0).mean - 1), 1e-5);
                updates += stats_of(alone).updates;
                nt_close(alone);
            }
            assert_int_equal(stats_of(both).updates, updates);
            assert_string_equal(loss_of(both, 1).name, "learn2");
            nt_set_learning(both, false);
            const uint32_t learned = parameter_crc(both);
            teach(both, 12, 0);
            assert_int_equal(parameter_crc(both), learned);
            nt_close(both);
        }
    }
}

TEST(a_load_and_an_edit_go_on_exactly) {
    for (size_t i = 0; i < NT_COUNT(pairs); ++i) {
        const char *learn = text_of("[%s, %s]", pairs[i][0], pairs[i][1]);
        nt_engine *engines[3];
        for (size_t k = 0; k < NT_COUNT(engines); ++k)
            engines[k] = open_learning(learn, way_at(0));
        teach(engines[0], 41, 0);
        teach(engines[2], 41, 0);
        check(engines[0], nt_save(engines[0], "both.safetensors"));
        check(engines[1], nt_load(engines[1], "both.safetensors"));
        check(engines[1], nt_command_run(engines[1], NT_SET, "learn.1.rollback=1000ms"));
        check(engines[2], nt_command_run(engines[2], NT_SET, "nodes.more={op: scale, from: x}"));
        for (size_t k = 0; k < NT_COUNT(engines); ++k) {
            teach(engines[k], 30, 0);
            assert_int_equal(parameter_crc(engines[k]), parameter_crc(engines[0]));
        }
        for (size_t k = 0; k < NT_COUNT(engines); ++k)
            nt_close(engines[k]);
    }
}

TEST(a_later_learner_takes_what_an_earlier_one_trains_as_data) {
    const char *model = NODES "  c: {op: dense, from: wide, units: 2}\n"
                              "learn: [" B("") ", {output: c, target: label}]";
    nt_engine *both = open_text(model, way_at(0));
    nt_engine *alone = open_learning(B(""), way_at(0));
    teach(both, 1500, 0);
    teach(alone, 1500, 0);
    assert_int_equal(tensor_crc(both, "wide.weight"), tensor_crc(alone, "wide.weight"));
    assert_below(loss_of(both, 1).latest, 0.1);
    nt_close(both);
    nt_close(alone);
}

TEST(learners_that_would_get_in_each_others_way_are_refused) {
    static const char *const cases[][2] = {
        {A("") ", " A(""), "or trained by an earlier learner"},
        {B(", frozen: wide, horizon: 1ms") ", {output: wide, target: core}",
         "'learn2' would train node 'wide', which an earlier learner runs"},
        {A(", every: 2ms, delay: 1ms") ", " B(", every: 3ms, delay: 1ms"), "both have a 'delay'"},
        {A("") ", " B(", inputs: {x: x}"), "belongs in the first"},
        {A("") ", 3", "'learn2' must be a mapping"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(text_of(NODES "learn: [%s]", cases[i][0]), NULL, NT_ERROR_MODEL,
                       cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(each_learns_as_it_would_alone),
          cmocka_unit_test(a_load_and_an_edit_go_on_exactly),
          cmocka_unit_test(a_later_learner_takes_what_an_earlier_one_trains_as_data),
          cmocka_unit_test(learners_that_would_get_in_each_others_way_are_refused))
