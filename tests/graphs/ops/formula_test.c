/* The formula op: its grammar, its limits, and where its errors point. ops_test.c has its
 * gradients.
 */
#include "runtime/formats/formula.h"
#include "tests/support/drive.h"

/* The formula starts at column 27 of line 6. */
static const char *model_of(const char *formula) {
    return text_of(HEAD "inputs: {x: {columns: [a, b, c]}, one: 1, two: 2, left-knee: 1}\n"
                        "outputs: {y: y}\nnodes:\n    y: {op: formula, of: \"%s\",\n"
                        "        constants: {k: [10, 20, 30], h: 0.5}}\n",
                   formula);
}

static void assert_gives(const char *formula, const double *right, const nt_options *way) {
    nt_engine *engine = open_text(model_of(formula), way);
    put(engine, "x", (const float[]){-2, 0, 3});
    put_one(engine, "one", 4);
    put_one(engine, "left-knee", 7);
    step(engine, 1);
    const size_t size = nt_port_at(engine, nt_output(engine, "y"))->size;
    for (size_t i = 0; i < 3; ++i) {
        const double ours = output(engine, "y")[i % size];
        if (!(fabs(ours - right[i]) <= 1e-6 * fmax(1, fabs(right[i]))))
            fail_msg("%s gives %g in channel %zu, and not %g", formula, ours, i, right[i]);
    }
    nt_close(engine);
}

TEST(it_reads_as_arithmetic_does) {
    static const struct {
        const char *formula;
        double right[3];
    } cases[] = {
        {"k + 0.5 * x", {9, 20, 31.5}},
        {"x - one - 1", {-7, -5, -2}},
        {"k / one / 2", {1.25, 2.5, 3.75}},
        {"one - (x - (k - h))", {15.5, 23.5, 30.5}},
        {"-x^2", {-4, 0, -9}},
        {"2 ^ 3 ** 2 + 0 * x", {512, 512, 512}},
        {"2 ^ -x * +2", {8, 2, 0.25}},
        {"x*-1.5e1 + .5", {30.5, 0.5, -44.5}},
        {"x < 0", {1, 0, 0}},
        {"x + 1 <= 1", {1, 1, 0}},
        {"x > 0", {0, 0, 1}},
        {"x >= 0", {0, 1, 1}},
        {"(x == 0) + 2 * (x != 3)", {2, 3, 0}},
        {"clamp(x, -1, h) + clip(one, 0, 1)", {0, 1, 1.5}},
        {"where(x > 0, sqrt(x * 3), k)", {10, 20, 3}},
        {"max(x, min(h, one))", {0.5, 0.5, 3}},
        {"cos(pi * x) + atan2(one, one) / pi", {1.25, 1.25, -0.75}},
        {"x[c] * x[ 0 ] + k[1]", {14, 14, 14}},
        {"`left-knee` -one", {3, 3, 3}},
        {"x\\n + 1", {-1, 1, 4}},
    };
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(cases); ++i)
            assert_gives(cases[i].formula, cases[i].right, way);
    }
}

/* A full tree, which needs the highest stack, and a chain that leans to the right. */
TEST(the_largest_formulas_fit_the_stack) {
    const char *full = "x";
    for (int level = 0; level < 7; ++level)
        full = text_of("(%s+%s)", full, full);
    const char *leaning = "x";
    for (int level = 0; level < NT_FORMULA_DEPTH; ++level)
        leaning = text_of("1-(%s)", leaning);
    FOR_EACH_WAY() {
        assert_gives(full, (const double[]){-256, 0, 384}, way);
        assert_gives(leaning, (const double[]){-2, 0, 3}, way);
    }
    assert_refused(model_of(text_of("%s+x", full)), NULL, NT_ERROR_MODEL, "at most 256 numbers");
    assert_refused(model_of(text_of("(%s)", leaning)), NULL, NT_ERROR_MODEL, "at most 32 deep");
    char *signs = scratch(NT_FORMULA_BYTES + 2, 1);
    memset(signs, '-', NT_FORMULA_BYTES);
    assert_refused(model_of(signs), NULL, NT_ERROR_MODEL, "at most 32 deep");
    signs[NT_FORMULA_BYTES] = 'x';
    assert_refused(model_of(signs), NULL, NT_ERROR_MODEL, "at most 4096 bytes");
}

TEST(an_error_points_at_its_column) {
    static const char *const cases[][2] = {
        {"x + onne", "6:31: unknown input or node 'onne'"},
        {"1 + tanhh(x)", "6:31: unknown function 'tanhh' (did you mean 'tanh'?)"},
        {"x +", "6:30: the formula ends where a number, a name or '(' is needed"},
        {"2 x", "6:29: the formula needs an operator here, not 'x'"},
        {"x[\xc3\xa9] \xc3\x97 2", "6:32: the formula needs an operator here, not '\xc3\x97'"},
        {"(x + 1", "6:33: the formula ends where an operator or ')' is needed"},
        {"min(x)", "6:32: 'min' takes 2 arguments"},
        {"abs(x, 1)", "6:32: 'abs' takes 1 argument"},
        {"x * 1.2.3", "6:31: '1.2.3' is not a finite number"},
        {"1e39", "6:27: '1e39' is not a finite number"},
        {"0 < x < 1", "6:33: comparisons cannot be chained"},
        {"x + two", "6:31: 'two' has size 2, and 'x' has size 3"},
        {"x[d]", "6:29: 'x' has channels 0 to 2, and none is 'd'"},
        {"k[3]", "6:29: 'k' has channels 0 to 2"},
        {"x[", "6:29: the formula needs a name here, and then ']'"},
        {"x\\t+ * 2", "6:26: the formula needs a number, a name or '(' here, not '*', at '* 2'"},
        {"y + 1", "6:27: 'y' closes a loop"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(model_of(cases[i][0]), NULL, NT_ERROR_MODEL, cases[i][1]);
    assert_refused(HEAD "inputs: {x: 1}\nnodes: {y: {op: formula, of: min(x, 1)}}", NULL,
                   NT_ERROR_MODEL, "text with a comma needs quotes");
}

TEST(it_is_one_step_and_adds_no_launch_to_a_chain) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model_of("sin(x) * k + exp(h * x) / (1 + abs(one))"), way);
        assert_int_equal(nt_describe(engine)->act_launches, 1);
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(it_reads_as_arithmetic_does),
          cmocka_unit_test(the_largest_formulas_fit_the_stack),
          cmocka_unit_test(an_error_points_at_its_column),
          cmocka_unit_test(it_is_one_step_and_adds_no_launch_to_a_chain))
