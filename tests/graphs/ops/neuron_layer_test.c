/* Layers of neurons: their equations to the bit, their spike port, and what keeps their state. */
#include "tests/support/drive.h"

#define DT 0.25F

typedef struct layer {
    const char *model;
    bool leaks, has_current, spikes, subtracts;
} layer;

static const layer layers[] = {
    {"i", false, false, false, false},     {"li", true, false, false, false},
    {"cuba_li", true, true, false, false}, {"if", false, false, true, false},
    {"lif", true, false, true, false},     {"cuba_lif", true, true, true, false},
    {"if", false, false, true, true},      {"cuba_lif", true, true, true, true},
};

enum {
    R,
    TAU_MEM,
    V_LEAK,
    TAU_SYN,
    W_IN,
    V_THRESHOLD,
    V_RESET,
    PARAMETERS
};

/* Gives each neuron values of its own, in the parameters that its model has. */
static void draw_parameters(nt_engine *engine, const layer *l, size_t size, float **p) {
    static const char *const names[] = {"r",    "tau_mem",     "v_leak", "tau_syn",
                                        "w_in", "v_threshold", "v_reset"};
    static const float centres[] = {3, 1, 0, 1, 2, 0.4F, -0.1F};
    const bool has[] = {true,           l->leaks,  l->leaks, l->has_current,
                        l->has_current, l->spikes, l->spikes};
    for (size_t k = 0; k < PARAMETERS; ++k) {
        p[k] = scratch(size, sizeof(float));
        for (size_t n = 0; n < size; ++n)
            p[k][n] = centres[k] + 0.3F * noise_at(k, n, 7);
        if (has[k])
            set_tensor(engine, text_of("it.%s", names[k]), p[k]);
    }
}

typedef struct neuron {
    float v, i;
} neuron;

static bool step_neuron(const layer *l, float *const *p, size_t n, float x, neuron *own) {
    own->i = l->has_current ? own->i + DT / p[TAU_SYN][n] * (p[W_IN][n] * x - own->i) : x;
    own->v += l->leaks ? DT / p[TAU_MEM][n] * (p[V_LEAK][n] - own->v + p[R][n] * own->i)
                       : DT * p[R][n] * own->i;
    if (!l->spikes || own->v <= p[V_THRESHOLD][n])
        return false;
    own->v = l->subtracts ? own->v - p[V_THRESHOLD][n] : p[V_RESET][n];
    return true;
}

static nt_engine *open_layer(const layer *l, size_t size, size_t batch, const nt_options *way) {
    const char *op = l->spikes ? text_of("spiking_layer, size: %zu, reset: %s", size,
                                         l->subtracts ? "subtract" : "value")
                               : "voltage_layer";
    return open_text(text_of(HEAD "batch: %zu\ninputs: {x: %zu}\noutputs: {y: it, v: it.v}\n"
                                  "nodes: {it: {op: %s, from: x, model: %s, dt: %g}}",
                             batch, size, op, l->model, (double)DT),
                     way);
}

/* Returns the number of spikes. The last stream is reset half way. */
static size_t check_layer(const layer *l, size_t size, size_t batch, const nt_options *way) {
    nt_engine *engine = open_layer(l, size, batch, way);
    float *p[PARAMETERS];
    draw_parameters(engine, l, size, p);
    neuron *neurons = scratch(batch * size, sizeof *neurons);
    float *x = scratch(batch * size, sizeof *x);
    size_t spikes = 0;
    for (uint64_t tick = 0; tick < 20; ++tick) {
        if (tick == 10) {
            check(engine, nt_reset_stream(engine, batch - 1));
            memset(neurons + (batch - 1) * size, 0, size * sizeof *neurons);
            check(engine, nt_warm_caches(engine));
        }
        for (size_t at = 0; at < batch * size; ++at)
            x[at] = noise_at(tick, at, 1);
        put(engine, "x", x);
        step(engine, 1);
        const uint32_t *bits = l->spikes ? nt_view(engine, nt_spikes(engine, "it")) : NULL;
        for (size_t at = 0; at < batch * size; ++at) {
            const bool fires = step_neuron(l, p, at % size, x[at], &neurons[at]);
            assert_true(output(engine, "v")[at] == neurons[at].v);
            assert_true(output(engine, "y")[at] == (bits ? (float)fires : neurons[at].v));
            assert_true(!bits || (bits[at / 32] >> at % 32 & 1) == fires);
            spikes += fires;
        }
        if (bits && batch * size % 32)
            assert_int_equal(bits[batch * size / 32] >> batch * size % 32, 0);
    }
    nt_close(engine);
    return spikes;
}

TEST(each_model_follows_its_equations_to_the_bit) {
    static const size_t shapes[][2] = {{1, 1}, {7, 5}, {32, 2}, {45, 3}, {3301, 1}};
    FOR_EACH_WAY() {
        for (const layer *l = layers; l < layers + NT_COUNT(layers); ++l) {
            size_t spikes = 0;
            for (size_t k = 0; k < NT_COUNT(shapes); ++k)
                spikes += check_layer(l, shapes[k][0], shapes[k][1], way);
            assert_int_equal(spikes > 1000, l->spikes);
        }
    }
}

#define COUNTER                                                                                    \
    HEAD "fade: 0s\ninputs: {x: 2}\noutputs: {y: it, v: it.v}\n"                                   \
         "nodes: {it: {op: spiking_layer, from: x, size: 2, model: if, r: [250, 500]}}\n"

static void assert_pair(const float *ours, float first, float second) {
    assert_memory_equal(ours, ((const float[]){first, second}), 2 * sizeof *ours);
}

TEST(the_period_is_the_step_until_an_edit_and_a_tie_is_no_spike) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(COUNTER, way);
        put(engine, "x", (const float[]){1, 1});
        step(engine, 2);
        assert_pair(output(engine, "y"), 0, 0);
        assert_pair(tensor(engine, "it.v"), 0.5F, 1);
        check(engine, nt_command_run(engine, NT_SET, "nodes.it.dt=0.0005"));
        step(engine, 1);
        assert_pair(output(engine, "y"), 0, 1);
        assert_pair(output(engine, "v"), 0.625F, 0);
        check(engine, nt_command_run(engine, NT_SET, "nodes.it.reset=subtract"));
        step(engine, 4);
        assert_pair(output(engine, "v"), 0.125F, 1);
        assert_string_equal(nt_neuron_id(engine, "it", 1), "1");
        nt_close(engine);
    }
}

TEST(a_load_goes_on_as_the_saved_model_does) {
    static const char model[] =
        HEAD "batch: 2\ninputs: {x: 9}\noutputs: {y: out}\nnodes:\n"
             "  it: {op: spiking_layer, from: x, size: 9, model: cuba_lif, r: 90, v_leak: 9}\n"
             "  out: {op: voltage_layer, from: it, model: cuba_li}\n";
    FOR_EACH_WAY() {
        nt_engine *engines[] = {open_text(model, way), open_text(model, way)};
        for (uint64_t tick = 0; tick < 40; ++tick) {
            if (tick == 20) {
                check(engines[0], nt_save(engines[0], "layers.safetensors"));
                check(engines[1], nt_load(engines[1], "layers.safetensors"));
            }
            for (size_t k = 0; k < (tick < 20 ? 1 : 2); ++k) {
                put_noise(engines[k], "x", tick, 1);
                step(engines[k], 1);
                assert_int_equal(frame_crc(engines[k]), frame_crc(engines[0]));
            }
        }
        assert_true(*output(engines[1], "y") > 0);
        assert_same_tensors(engines[0], engines[1]);
        nt_close(engines[0]);
        nt_close(engines[1]);
    }
}

TEST(a_value_that_is_not_finite_does_not_stay) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            HEAD
            "inputs: {x: 2}\noutputs: {y: it}\nnodes:\n  wild: {op: formula, of: sqrt(x) / x}\n"
            "  it: {op: voltage_layer, from: wild, model: cuba_li, dt: 1, tau_mem: 2, tau_syn: "
            "2}\n",
            way);
        put(engine, "x", (const float[]){-1, 1});
        step(engine, 1);
        put(engine, "x", (const float[]){1, 1});
        step(engine, 1);
        assert_pair(output(engine, "y"), 0.25F, 0.5F);
        nt_close(engine);
    }
}

TEST(bad_keys_are_refused) {
    static const char *const cases[][2] = {
        {"spiking_layer, size: 3", "'x' has size 2, and size 3 is needed"},
        {"spiking_layer, size: 2, model: if, tau_mem: 1", "the model 'if' has no 'tau_mem'"},
        {"spiking_layer, size: 2, every: 2ms", "must run at every tick"},
        {"spiking_layer, size: 2, v_reset: [1, 2, 3]", "one for each of the 2 channels"},
        {"voltage_layer, tau_syn: 1", "the model 'li' has no 'tau_syn'"},
        {"voltage_layer, tau_mem: 0", "'tau_mem'"},
        {"voltage_layer, dt: 0", "'dt'"},
        {"voltage_layer, v_threshold: 1", "unknown key 'v_threshold'"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(text_of(HEAD "inputs: {x: 2}\nnodes: {it: {from: x, op: %s}}", cases[i][0]),
                       NULL, NT_ERROR_MODEL, cases[i][1]);
}

TEST_MAIN(cmocka_unit_test(each_model_follows_its_equations_to_the_bit),
          cmocka_unit_test(the_period_is_the_step_until_an_edit_and_a_tie_is_no_spike),
          cmocka_unit_test(a_load_goes_on_as_the_saved_model_does),
          cmocka_unit_test(a_value_that_is_not_finite_does_not_stay),
          cmocka_unit_test(bad_keys_are_refused))
