/* Layers that share their weights among positions: convolutions of many shapes, and the key
 * `positions`. Their gradients are checked by the op table. */
#include "kernels/support/random.h"
#include "tests/support/editing.h"
#include "tests/support/op_table_layers.h"

#define SHAPES 150

static size_t below(uint64_t *random, size_t end) {
    return (size_t)(nt_random_next(random) % end);
}

static op_convolution random_convolution(uint64_t seed) {
    uint64_t random = nt_mix(seed);
    op_convolution c = {.activation = seed % 2 ? "linear" : "tanh"};
    c.groups = 1 + below(&random, 3);
    c.channels = c.groups * (1 + below(&random, 3));
    c.filters = c.groups * (1 + below(&random, 18));
    c.kernel = 1 + below(&random, 6);
    c.stride = 1 + below(&random, seed % 5 ? 4 : 40);
    c.dilation = 1 + below(&random, 4);
    c.length = 1 + below(&random, seed % 3 ? 20 : 120);
    c.padding[0] = below(&random, 2) * below(&random, 9);
    c.padding[1] = below(&random, 2) * below(&random, 9);
    while (c.padding[0] + c.length + c.padding[1] <= (c.kernel - 1) * c.dilation)
        ++c.padding[below(&random, 2)];
    return c;
}

static double *widened(const float *values, size_t count) {
    double *wide = scratch(count, sizeof *wide);
    for (size_t i = 0; i < count; ++i)
        wide[i] = values[i];
    return wide;
}

static const double *wide_tensor(nt_engine *engine, const char *name) {
    return widened(tensor(engine, name), nt_tensor_find(engine, name)->count);
}

static size_t padded_length(const op_convolution *c) {
    return c->padding[0] + c->length + c->padding[1];
}

static const char *axis_keys(const op_convolution *c, size_t axes) {
    if (axes == 1)
        return text_of("op: conv1d, kernel: %zu, stride: %zu, dilation: %zu, padding: [%zu, %zu]",
                       c->kernel, c->stride, c->dilation, c->padding[0], c->padding[1]);
    return text_of("op: conv2d, height: %zu, kernel: [%zu, %zu], stride: [%zu, %zu], "
                   "dilation: [%zu, %zu], padding: [%zu, %zu, %zu, %zu]",
                   c[0].length, c[0].kernel, c[1].kernel, c[0].stride, c[1].stride, c[0].dilation,
                   c[1].dilation, c[0].padding[0], c[0].padding[1], c[1].padding[0],
                   c[1].padding[1]);
}

/* `c` has one for each axis. The second tick would show what the first left in the padding. */
static void check_convolution(const op_convolution *c, size_t axes, size_t batch,
                              const nt_options *way) {
    const size_t inputs = c->channels * c->length * (axes == 2 ? c[1].length : 1);
    const char *model = text_of(
        HEAD "batch: %zu\ninputs: {x: %zu}\noutputs: {y: it}\nnodes: {it: {%s, from: x, "
             "channels: %zu, filters: %zu, groups: %zu, activation: %s}}",
        batch, inputs, axis_keys(c, axes), c->channels, c->filters, c->groups, c->activation);
    nt_engine *engine = open_text(model, way);
    float *x = scratch(batch * inputs, sizeof *x);
    for (uint64_t tick = 0; tick < 2; ++tick) {
        for (size_t i = 0; i < batch * inputs; ++i)
            x[i] = noise_at(tick, i, 0);
        put(engine, "x", x);
        step(engine, 1);
    }
    const double *weight = wide_tensor(engine, "it.weight");
    const double *bias = wide_tensor(engine, "it.bias");
    const size_t area = padded_length(c) * (axes == 2 ? padded_length(c + 1) : 1);
    double *y = scratch(batch * c->filters * area, sizeof *y);
    size_t size = 0;
    for (size_t row = 0; row < batch; ++row)
        size += (axes == 2 ? op_convolve_2d : op_convolve)(c, widened(x + row * inputs, inputs),
                                                           weight, bias, y + size);
    assert_int_equal(nt_port_at(engine, nt_output(engine, "y"))->size, size);
    const double error = relative_error(output(engine, "y"), y, size);
    if (!(error < 2e-6))
        fail_msg("%s is off by %g for:\n%s", way_name(way), error, model);
    nt_close(engine);
}

TEST(convolutions_of_random_shapes_follow_the_equation) {
    for (uint64_t seed = 0; seed < SHAPES; seed += testing_cuda() ? 7 : 1) {
        const op_convolution c = random_convolution(seed);
        FOR_EACH_WAY()
            check_convolution(&c, 1, 1 + seed % 4, way);
    }
}

TEST(so_do_those_in_two_dimensions) {
    for (uint64_t seed = 0; seed < SHAPES / 3; seed += testing_cuda() ? 3 : 1) {
        const op_convolution axes[] = {random_convolution(3 * seed + 1),
                                       random_convolution(3 * (SHAPES + seed) + 2)};
        FOR_EACH_WAY()
            check_convolution(axes, 2, 1 + seed % 2, way);
    }
}

TEST(so_does_one_that_is_worth_threads) {
    FOR_EACH_WAY()
        check_convolution(&(op_convolution){66, 47, 32, 6, 3, 1, {0, 0}, 1, "relu"}, 1, 7, way);
}

static const char *layer_model(const char *keys) {
    return text_of(
        HEAD "inputs: {x: {columns: [a, b, c, d, e, f]}, pick: 1}\nnodes:\n  it: {from: x, %s}\n"
             "  head: {op: dense, from: it, units: 1}\noutputs: {y: it, z: head}\n",
        keys);
}

TEST(a_filter_is_kept_where_it_moves_and_what_reads_it_is_not) {
    nt_engine *engine = open_text(
        layer_model("op: conv1d, channels: 2, filters: 2, kernel: 2, padding: [1, 0]"), way_at(0));
    assert_contains(command(engine, NT_SET, "nodes.it.padding=[0, 1]"),
                    "  kept: it\n  started fresh: head\n");
    assert_contains(command(engine, NT_SET, "nodes.it.dilation=2"), "started fresh: it, head\n");
    nt_close(engine);
}

TEST(the_order_of_columns_shows_through_positions) {
    static const struct {
        const char *keys;
        bool shows;
    } cases[] = {{"op: dense, units: 2", false},
                 {"op: dense, units: 2, positions: 3", true},
                 {"op: conv1d, channels: 2, filters: 2, kernel: 3", false},
                 {"op: conv1d, channels: 2, filters: 2, kernel: 3, groups: 2", true},
                 {"op: conv1d, channels: 2, filters: 2, kernel: 2", true}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        const char *model = layer_model(cases[i].keys);
        nt_engine *engine = open_text(model, way_at(0));
        assert_true(nt_input(engine, "x") >= 0 && nt_output(engine, "y") >= 0);
        const char *reordered = edited(model, "[a, b, c, d, e, f]", "[e, f, c, d, a, b]");
        if (cases[i].shows)
            assert_command_fails(engine, NT_RELOAD, reordered, "output 'y' is in use");
        else
            assert_contains(reload(engine, reordered), "started fresh: it, head");
        nt_close(engine);
    }
}

/* Each label is twice the input at its position. */
TEST(shared_weights_learn_from_every_position) {
    static const char *const layers[] = {
        "op: dense, units: 2, positions: 3", "op: dense, units: 2, positions: 3, quantize: 256",
        "op: conv1d, channels: 2, filters: 2, kernel: 3, padding: 1"};
    for (size_t i = 0; i < NT_COUNT(layers); ++i) {
        nt_engine *engine = open_text(
            text_of(HEAD
                    "inputs: {x: 6, label: {size: 6, kind: target}}\nnodes: {it: {from: x, %s}}\n"
                    "outputs: {y: it}\nlearn: {output: it, target: label, learning_rate: 0.01}",
                    layers[i]),
            way_at(0));
        teach(engine, 2000, 0);
        for (size_t k = 0; k < 6; ++k)
            assert_below(fabsf(output(engine, "y")[k] - 2 * noise_at(nt_tick(engine) - 1, k, 0)),
                         0.05);
        nt_close(engine);
    }
}

#define CONV "op: conv1d, channels: 2, "
#define CONV2D "op: conv2d, channels: 1, filters: 1, "

TEST(bad_keys_are_refused_with_their_place) {
    static const char *const cases[][2] = {
        {"op: dense, units: 1, positions: 4",
         ":5:49: 'positions' (4) must divide the size of 'x', which is 6"},
        {"op: rms_norm, positions: 7", "'positions' (7) must divide"},
        {"op: layer_norm, positions: 0", "'positions'"},
        {"op: dense, units: 9000000, positions: 2", "9000000 units at 2 positions are more than"},
        {"op: dense, units: 1, positions: 2, variants: 2, variant: pick",
         "both 'variants' and several 'positions'"},
        {"op: conv1d, channels: 4, filters: 1, kernel: 1",
         "'channels' (4) must divide the size of 'x'"},
        {CONV "filters: 3, kernel: 1, groups: 2",
         "'groups' (2) must divide both 'channels' (2) and 'filters' (3)"},
        {CONV "filters: 3, kernel: 1, groups: 3", "'groups' (3) must divide"},
        {CONV "filters: 1, kernel: 3, dilation: 2, padding: [1, 0]",
         "the kernel spans 5 values, and a channel of 'x' has only 4"},
        {CONV "filters: 1, kernel: 16777216, dilation: 16777216", "the kernel spans"},
        {CONV "filters: 1, kernel: 1, padding: [1, 2, 3]", "'padding' has 3 numbers"},
        {CONV "filters: 1, kernel: 1, padding: []", "'padding' has 0 numbers"},
        {CONV "filters: 1, kernel: 1, padding: -1", "'padding'"},
        {CONV "filters: 1, kernel: 1, stride: 0", "'stride'"},
        {CONV2D "height: 4, kernel: 1", "'height' (4) must divide the 6 values"},
        {CONV2D "height: 2, kernel: 3", "a column of 'x' has only 2"},
        {CONV2D "height: 2, kernel: [2, 4]", "a line of 'x' has only 3"},
        {CONV2D "height: 2, kernel: []", "this has 0 numbers"},
        {CONV2D "height: 2, kernel: 1, stride: [1, 1, 1]", "this has 3 numbers"},
        {CONV2D "height: 2, kernel: 1, padding: [1, 1, 1]", "'padding' has 3 numbers"},
        {CONV2D "height: 2, kernel: 1, padding: 16777216", "more than the 2^24 channels"},
        {CONV2D "height: 2, kernel: 65536, padding: 32768", "more than the 2^31 weights"},
        {CONV2D "height: 2, kernel: 1, padding: 99999, stride: 99999", "more than 2^30 values"},
        {CONV "filters: 2, kernel: 1, padding: 9000000", "2 filters at 18000003 positions"},
        {CONV "filters: 1000, kernel: 2000003, padding: 1000000", "more than the 2^31 weights"},
        {CONV "filters: 1, kernel: 100000, padding: 100000", "more than 2^30 values"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(layer_model(cases[i][0]), way_at(0), NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(convolutions_of_random_shapes_follow_the_equation),
          cmocka_unit_test(so_do_those_in_two_dimensions),
          cmocka_unit_test(so_does_one_that_is_worth_threads),
          cmocka_unit_test(a_filter_is_kept_where_it_moves_and_what_reads_it_is_not),
          cmocka_unit_test(the_order_of_columns_shows_through_positions),
          cmocka_unit_test(shared_weights_learn_from_every_position),
          cmocka_unit_test(bad_keys_are_refused_with_their_place))
