/* Values on their way through a tick: between layers and spiking networks, and out to the host. */
#include "graphs/backends/arrival.h"

#include "tests/support/harness.h"

static void check_layer(nt_engine *engine, const float *x, const float *y) {
    const size_t *shape = nt_tensor_find(engine, "layer.weight")->shape;
    const float *weight = tensor(engine, "layer.weight");
    const float *bias = tensor(engine, "layer.bias");
    double *expected = scratch(shape[0], sizeof *expected);
    for (size_t out = 0; out < shape[0]; ++out) {
        double sum = bias[out];
        for (size_t in = 0; in < shape[1]; ++in)
            sum += (double)weight[out * shape[1] + in] * x[in];
        expected[out] = sum;
    }
    assert_below(relative_error(y, expected, shape[0]), 1e-5);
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
        check_layer(engine, output(engine, "rates"), output(engine, "y"));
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

          cmocka_unit_test(a_layer_drives_a_network_whose_rates_feed_another_in_the_same_tick))
