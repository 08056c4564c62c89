/* Seeded random models: each back end against the scalar twin, and a checkpoint or warming against
 * a plain run. */
#include "kernels/support/random.h"
#include "tests/support/drive.h"

#define MODELS 100
#define MAX_NODES 7
#define TICKS 24

typedef struct builder {
    uint64_t random;
    const char *nodes;
    unsigned count;
    unsigned widths[MAX_NODES + 1]; /* number 0 is the input */
    bool spikes;
} builder;

static unsigned below(builder *b, unsigned end) {
    return (unsigned)(nt_random_next(&b->random) % end);
}

#define ONE_OF(b, ...)                                                                             \
    ((const char *[]){__VA_ARGS__})[below(b, NT_COUNT(((const char *[]){__VA_ARGS__})))]

/* Smooth ones, since rounding can tip a kink either way. */
static const char *activation(builder *b) {
    return ONE_OF(b, "linear", "tanh", "sigmoid", "silu", "gelu", "lecun_tanh", "softplus", "mish",
                  "gelu_tanh");
}

/* Only the inputs drive it, so that its spikes are the same everywhere. */
static const char *spiking_keys(builder *b, unsigned units) {
    const unsigned neurons = units + 1 + below(b, 700);
    const unsigned degree = below(b, 20);
    const char *rest =
        below(b, 2)
            ? text_of("op: lif, synapse_scale: 0.01, baseline_max: 0.2, noise: {kicks: %u, amount: "
                      "0.5}, drive: {from: dial, group: g}",
                      below(b, 30))
            : text_of("op: lif_exp, delay: 1.%ums, activate: {group: g, rate: 300, from: dial}",
                      below(b, 10));
    return text_of("%s, generate: {neurons: %u, degree: %u, groups: {g: %u}}, rates: {neurons: g, "
                   "alpha: 0.001}",
                   rest, neurons, degree, units);
}

/* One of the numbers that divide `width`. */
static unsigned divisor(builder *b, unsigned width) {
    unsigned parts = 1 + below(b, width);
    while (width % parts)
        --parts;
    return parts;
}

static const char *convolution_keys(builder *b, unsigned from, unsigned *width) {
    const unsigned channels = divisor(b, b->widths[from]);
    const unsigned groups = divisor(b, channels);
    const unsigned filters = groups * (1 + below(b, 3));
    const unsigned padding = below(b, 3);
    const unsigned padded = b->widths[from] / channels + 2 * padding;
    const unsigned kernel = 1 + below(b, padded);
    const unsigned stride = 1 + below(b, 3);
    *width = filters * ((padded - kernel) / stride + 1);
    return text_of("op: conv1d, from: n%u, channels: %u, groups: %u, filters: %u, padding: %u, "
                   "kernel: %u, stride: %u",
                   from, channels, groups, filters, padding, kernel, stride);
}

static const char *gather_keys(builder *b, unsigned from, unsigned other, unsigned count) {
    const char *channels = "0";
    for (unsigned i = 1; i < count; ++i)
        channels = text_of("%s, %u", channels, below(b, b->widths[from] + b->widths[other]));
    return text_of("op: gather, from: [n%u, n%u], channels: [%s]", from, other, channels);
}

static const char *node_keys(builder *b, unsigned from, unsigned *width) {
    const unsigned units = 1 + below(b, below(b, 4) ? 20 : 90);
    const unsigned other = below(b, b->count + 1);
    const unsigned kind = below(b, b->spikes ? 21 : 19);
    const char *function = activation(b);
    *width = kind < 4 || kind >= 14 ? units : b->widths[from];
    const unsigned positions = divisor(b, b->widths[from]);
    switch (kind) {
    case 0:
        return text_of("op: dense, from: n%u, units: %u, activation: %s", from, units, function);
    case 1:
        return text_of("op: cfc, from: n%u, units: %u", from, units);
    case 2:
        return text_of("op: cfc_gated, from: n%u, units: %u, backbone_units: 7, backbone_layers: "
                       "%u, activation: %s, mode: %s",
                       from, units, other % 3, function, ONE_OF(b, "default", "no_gate", "pure"));
    case 3:
        return text_of("op: sparse, from: seen, units: %u, factors: %u", units, 1 + below(b, 9));
    case 4:
        return text_of("op: %s, from: n%u, epsilon: 0.1, positions: %u",
                       ONE_OF(b, "layer_norm", "rms_norm"), from, positions);
    case 5:
        return text_of("op: activation, from: n%u, function: %s", from, function);
    case 6:
        return text_of("op: add, from: [n%u, n%u]", from,
                       b->widths[other] == *width ? other : from);
    case 7:
        *width += b->widths[other];
        return text_of("op: concat, from: [n%u, n%u]", from, other);
    case 8:
        *width *= 2;
        return text_of("op: history, from: n%u, lags: [0ms, %ums]", from, 1 + below(b, 6));
    case 9:
        *width = 1 + below(b, *width);
        return text_of("op: slice, from: n%u, start: %u, size: %u", from, b->widths[from] - *width,
                       *width);
    case 10:
        return text_of("op: standardize, from: n%u, warm_up: 9ms, floor: 0.5", from);
    case 11:
        return text_of("op: combine, from: [n%u, n%u], function: %s", from,
                       b->widths[other] == *width || b->widths[other] == 1 ? other : from,
                       ONE_OF(b, "add", "sub", "mul"));
    case 12:
        *width = *width % 2 ? 1 : *width / 2;
        return text_of("op: reduce, from: n%u, positions: %u, function: %s", from, *width,
                       ONE_OF(b, "sum", "mean"));
    case 13:
        *width = units;
        return gather_keys(b, from, other, units);
    case 14:
        return text_of("op: constant, size: %u, values: 0.3", units);
    case 15:
        return text_of("op: lstm, from: n%u, units: %u", from, units);
    case 16:
        return text_of("op: gru, from: n%u, units: %u", from, units);
    case 17:
        return text_of("%s, activation: %s", convolution_keys(b, from, width), function);
    case 18:
        *width = positions * (1 + units % 4);
        return text_of("op: dense, from: n%u, units: %u, positions: %u", from, *width / positions,
                       positions);
    default:
        return spiking_keys(b, units);
    }
}

static const char *random_model(uint64_t seed) {
    builder b = {.random = nt_mix(seed), .nodes = ""};
    b.widths[0] = 1 + below(&b, 20);
    b.spikes = below(&b, 2);
    for (const unsigned count = 1 + below(&b, MAX_NODES); b.count < count; ++b.count) {
        const char *keys =
            node_keys(&b, below(&b, 4) ? b.count : below(&b, b.count + 1), &b.widths[b.count + 1]);
        b.nodes = text_of("%s  n%u: {%s}\n", b.nodes, b.count + 1, keys);
    }
    const unsigned batch = b.spikes ? 1 : 1 + below(&b, 5);
    const char *learning =
        ONE_OF(&b, "", ", every: 3ms, horizon: 2ms", ", window: 4ms, every: 5ms, delay: 3ms",
               ", window: 3ms, every: 2ms, replay: {length: 15ms, windows: 3}");
    const char *optimizer = ONE_OF(&b, "optimizer: sgd, momentum: 0.5", "epsilon: 0.01");
    return text_of(
        HEAD
        "batch: %u\ninputs: {n0: %u, dial: 1, seen: {size: 5, indices: 9}, label: {size: 2, kind: "
        "target}}\n"
        "nodes:\n%s  head: {op: dense, from: n%u, units: 2}\n  fit: {op: rls, from: n0, target: "
        "label, prior: 1}\n"
        "outputs: {y: head, fitted: fit, last: n%u}\nlearn: {output: head, target: label, %s%s}\n",
        batch, b.widths[0], b.nodes, b.count, b.count, optimizer, learning);
}

static void tick(nt_engine *engine) {
    const uint64_t now = nt_tick(engine);
    put_noise(engine, "n0", now, 1);
    put_noise(engine, "dial", now, 2);
    if (now % 5)
        put_noise(engine, "label", now, 3);
    const uint32_t seen[] = {(uint32_t)(now % 9), (uint32_t)(now * now % 11), 4};
    check(engine, nt_write_indices(engine, nt_input(engine, "seen"), 0, seen, now % 4));
    step(engine, 1);
}

static bool outputs_agree(nt_engine *engine, nt_engine *twin) {
    bool agree = true;
    const nt_port_info *info = NULL;
    for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
        for (uint32_t i = 0; info->kind == NT_PORT_SPIKES && i < info->size; ++i)
            agree &= nt_spike_steps(engine, port, i) == nt_spike_steps(twin, port, i);
        for (size_t i = 0; info->kind == NT_PORT_OUTPUT && i < info->size; ++i) {
            const float expected = ((const float *)nt_view(twin, port))[i];
            agree &= fabsf(((const float *)nt_view(engine, port))[i] - expected) <=
                     3e-5F * (1 + fabsf(expected));
        }
    }
    return agree;
}

TEST(each_way_agrees_with_the_scalar_twin) {
    for (uint64_t seed = 0; seed < MODELS; seed += testing_cuda() ? 3 : 1) {
        const char *model = random_model(seed);
        FOR_EACH_WAY() {
            nt_engine *twin = open_text(model, &scalar_twin);
            nt_engine *engine = open_text(model, way);
            while (nt_tick(engine) < TICKS) {
                tick(twin);
                tick(engine);
                if (!outputs_agree(engine, twin))
                    fail_msg("%s differs at tick %d of:\n%s", way_name(way), (int)nt_tick(twin),
                             model);
            }
            nt_close(engine);
            nt_close(twin);
        }
    }
}

TEST(a_checkpoint_at_any_tick_goes_on_as_if_unbroken) {
    for (uint64_t seed = 0; seed < MODELS; seed += testing_cuda() ? 3 : 1) {
        const char *model = random_model(MODELS + seed);
        nt_engine *engines[3]; /* unbroken, saved, loaded */
        for (size_t i = 0; i < NT_COUNT(engines); ++i)
            engines[i] = open_text(model, way_at(0));
        while (nt_tick(engines[0]) < seed % TICKS) {
            tick(engines[0]);
            tick(engines[1]);
        }
        check(engines[1], nt_save(engines[1], "c"));
        check(engines[2], nt_load(engines[2], "c"));
        for (int more = 0; more < TICKS; ++more) {
            for (size_t i = 0; i < NT_COUNT(engines); ++i) {
                tick(engines[i]);
                if (frame_crc(engines[i]) != frame_crc(engines[0]))
                    fail_msg("engine %zu differs at tick %d of:\n%s", i, (int)nt_tick(engines[i]),
                             model);
            }
        }
        assert_same_tensors(engines[2], engines[0]);
        for (size_t i = 0; i < NT_COUNT(engines); ++i)
            nt_close(engines[i]);
    }
}

TEST(warming_the_caches_changes_no_bit) {
    for (uint64_t seed = 0; seed < MODELS; seed += testing_cuda() ? 20 : 1) {
        const char *model = random_model(seed);
        nt_engine *warmed = open_text(model, way_at(0));
        nt_engine *plain = open_text(model, way_at(0));
        while (nt_tick(plain) < TICKS) {
            check(warmed, nt_warm_caches(warmed));
            tick(warmed);
            tick(plain);
            if (frame_crc(warmed) != frame_crc(plain))
                fail_msg("it differs at tick %d of:\n%s", (int)nt_tick(plain), model);
        }
        assert_same_tensors(warmed, plain);
        nt_close(plain);
        nt_close(warmed);
    }
}

TEST_MAIN(cmocka_unit_test(each_way_agrees_with_the_scalar_twin),
          cmocka_unit_test(warming_the_caches_changes_no_bit),
          cmocka_unit_test(a_checkpoint_at_any_tick_goes_on_as_if_unbroken))
