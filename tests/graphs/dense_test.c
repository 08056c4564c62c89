/* The dense layer against f64, alone and wired to spiking networks. */
#include "graphs/backends/arrival.h"
#include "kernels/support/random.h"
#include "tests/support/harness.h"

static double activate(const char *name, double x) {
    if (strcmp(name, "relu") == 0)
        return fmax(x, 0);
    if (strcmp(name, "crelu") == 0)
        return fmin(fmax(x, 0), 1);
    if (strcmp(name, "tanh") == 0)
        return tanh(x);
    if (strcmp(name, "sigmoid") == 0)
        return 1 / (1 + exp(-x));
    if (strcmp(name, "silu") == 0)
        return x / (1 + exp(-x));
    return strcmp(name, "gelu") == 0 ? x * erfc(-x / sqrt(2)) / 2 : x;
}

static void check_layer(nt_engine *engine, const char *activation, const float *x, const float *y) {
    const size_t *shape = nt_tensor_find(engine, "layer.weight")->shape;
    const float *weight = tensor(engine, "layer.weight");
    const float *bias = tensor(engine, "layer.bias");
    double *expected = scratch(shape[0], sizeof *expected);
    for (size_t out = 0; out < shape[0]; ++out) {
        double sum = bias[out];
        for (size_t in = 0; in < shape[1]; ++in)
            sum += (double)weight[out * shape[1] + in] * x[in];
        expected[out] = activate(activation, sum);
    }
    double error = relative_error(y, expected, shape[0]);
    if (!(error < 1e-5))
        fail_msg("%s, %zu -> %zu on %s: error %g", activation, shape[1], shape[0],
                 nt_describe(engine)->device, error);
}

TEST(each_activation_and_size_agrees_with_f64) {
    static const char *const activations[] = {"linear",  "relu", "crelu", "tanh",
                                              "sigmoid", "silu", "gelu"};
    static const unsigned shapes[][2] = {{1, 7}, {7, 1}, {130, 7}, {1100, 130}};
    float x[1100];
    uint64_t random = 3;
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(activations) * NT_COUNT(shapes); ++i) {
            const unsigned *shape = shapes[i % NT_COUNT(shapes)];
            const char *activation = activations[i / NT_COUNT(shapes)];
            nt_engine *engine =
                open_text(text_of(HEAD "inputs: {x: %u}\nnodes: {layer: {op: dense, from: x, "
                                       "units: %u, activation: %s}}\noutputs: {y: layer}",
                                  shape[0], shape[1], activation),
                          way);
            for (int tick = 0; tick < 3; ++tick) {
                for (size_t k = 0; k < shape[0]; ++k)
                    x[k] = (float)(6 * nt_random_unit(&random) - 3);
                put(engine, "x", x);
                step(engine, 1);
                check_layer(engine, activation, x, output(engine, "y"));
            }
            nt_close(engine);
        }
    }
}

TEST(a_layer_drives_a_network_whose_rates_feed_another_in_the_same_tick) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD "inputs: {x: 1}\nnodes:\n"
                 "  layer: {op: dense, from: net.neuron_rates, units: 3}\n"
                 "  net:\n    op: lif\n    generate: {neurons: 600, degree: 0, groups: {in: 2}}\n"
                 "    drive: {from: first, group: in}\n    rates: {neurons: in}\n"
                 "  first: {op: dense, from: x, units: 2, init: zero, bias: false}\n"
                 "outputs: {y: layer, rates: net.neuron_rates, echo: x}",
            way);
        set_tensor(engine, "first.weight", (float[]){0.1F, 1});
        put_one(engine, "x", 2);
        step(engine, 1);
        assert_memory_equal(output(engine, "rates"), ((float[]){0, 40}), 2 * sizeof(float));
        assert_true(*output(engine, "echo") == 2);
        check_layer(engine, "linear", output(engine, "rates"), output(engine, "y"));
        nt_close(engine);
    }
}

/* The CUDA back end fills outputs with these bits, and takes their going as a sign of arrival. */
TEST(an_output_may_hold_any_bits) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(HEAD "inputs: {x: {size: 2, kind: target}}\nnodes: {layer: "
                                           "{op: dense, from: x, units: 1}}\noutputs: {echo: x}",
                                      way);
        for (uint32_t tick = 0; tick < 8; ++tick) {
            const uint32_t bits[] = {tick, NT_NOT_ARRIVED};
            float x[2];
            memcpy(x, bits, sizeof x);
            put(engine, "x", x);
            step(engine, 1);
            assert_memory_equal(output(engine, "echo"), bits, sizeof bits);
        }
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(an_output_may_hold_any_bits),
          cmocka_unit_test(each_activation_and_size_agrees_with_f64),
          cmocka_unit_test(a_layer_drives_a_network_whose_rates_feed_another_in_the_same_tick))
