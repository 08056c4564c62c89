/* Spiking networks under wild values from a node, and several networks in one model. */
#include <float.h>

#include "kernels/support/random.h"
#include "runtime/checkpoint/snapshot.h"
#include "tests/support/editing.h"

/* `wild` is 1e30 times the sum of `a` and `b`, added up after each may have overflowed. */
#define WILD                                                                                       \
    HEAD "inputs: {light: 1, a: {size: 1, kind: event}, b: {size: 1, kind: event}}\nnodes:\n"      \
         "  big_a: {op: scale, from: a, by: 1e30}\n  big_b: {op: scale, from: b, by: 1e30}\n"      \
         "  wild: {op: add, from: [big_a, big_b]}\n"

static const float not_finite[][2] = {{1e10F, 0}, {-1e10F, 0}, {1e10F, -1e10F}};

static const char *wild_model(const char *op, uint32_t neurons, const char *keys) {
    return text_of(WILD "  net:\n    op: %s\n    generate: {neurons: %u, groups: {all: %u}}\n"
                        "    rates: {groups: all, alpha: 0.01}\n%soutputs: {y: net.rates}\n",
                   op, neurons, neurons, keys);
}

static void step_wildly(nt_engine *engine, const float *terms, int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
        put_one(engine, "a", terms[0]);
        put_one(engine, "b", terms[1]);
        step(engine, 1);
    }
}

TEST(a_value_that_is_not_finite_is_no_input) {
    static const char *const uses[][2] = {
        {"lif", "    drive: [{from: light, group: all}, {from: wild, group: all}]\n"},
        {"lif", "    drive: {from: light, group: all}\n"
                "    stimulate: {from: wild, group: all, amount: 0.5}\n"},
        {"lif", "    drive: {from: light, group: all}\n"
                "    plasticity: {pre: all, post: all, reward: wild}\n"},
        {"lif_exp", "    activate: {group: all, rate: 300, from: wild}\n"},
        {"lif_exp", "    activate: [{group: all, rate: 300}, {group: all, train: wild}]\n"},
        {"lif_exp",
         "    activate: {group: all, rate: 300}\n    silence: {group: all, from: wild}\n"}};
    uint64_t random = 1;
    FOR_EACH_WAY() {
        for (size_t use = 0; use < NT_COUNT(uses); ++use) {
            const uint32_t neurons = 20 + (uint32_t)(nt_random_next(&random) % 700);
            const char *model = wild_model(uses[use][0], neurons, uses[use][1]);
            nt_engine *engines[] = {open_text(model, way), open_text(model, &scalar_twin)};
            put_one(engines[0], "light", 0.2F);
            put_one(engines[1], "light", 0.2F);
            for (size_t kind = 0; kind < NT_COUNT(not_finite); ++kind) {
                const int before = 8 + (int)(nt_random_next(&random) % 10);
                step(engines[0], before);
                step_wildly(engines[0], not_finite[kind], 2);
                step(engines[1], before + 2);
                assert_int_equal(tensor_crc(engines[0], "net.v"), tensor_crc(engines[1], "net.v"));
                assert_true(*output(engines[0], "y") == *output(engines[1], "y"));
            }
            assert_true(*output(engines[0], "y") > 0);
            if (strstr(model, "plasticity"))
                assert_int_equal(parameter_crc(engines[0]), parameter_crc(engines[1]));
            check(engines[0], nt_finish(engines[0]));
            assert_true(stats_of(engines[0]).clipped_values >= NT_COUNT(not_finite));
            nt_close(engines[0]);
            nt_close(engines[1]);
        }
    }
}

TEST(a_network_recovers_from_huge_drives_within_twenty_time_constants) {
    uint64_t random = 2;
    FOR_EACH_WAY() {
        const uint32_t neurons = 20 + (uint32_t)(nt_random_next(&random) % 700);
        const double threshold = pow(10, 4 * nt_random_unit(&random));
        const char *model = wild_model(
            "lif", neurons,
            text_of(
                "    synapse_scale: 0\n    threshold: %g\n    drive: [{from: light, group: all},"
                " {from: wild, group: all}, {from: wild, group: all}]\n",
                threshold));
        nt_engine *engines[] = {open_text(model, way), open_text(model, &scalar_twin)};
        const float sizes[] = {-3e8F, 3e8F, -(float)pow(10, 8 - 20 * nt_random_unit(&random))};
        for (size_t i = 0; i < NT_COUNT(sizes); ++i) {
            for (size_t k = 0; k < NT_COUNT(engines); ++k) {
                put_one(engines[k], "light", (float)(0.2 * threshold));
                step_wildly(engines[k], (float[]){sizes[i], 0}, 5);
            }
            assert_same_tensors(engines[0], engines[1]);
            step(engines[1], 442);
            step(engines[0], 400);
            size_t spikes = 0;
            for (int tick = 0; tick < 42; ++tick) {
                size_t count = 0;
                step(engines[0], 1);
                spike_crc(engines[0], &count);
                spikes += count;
            }
            /* This light makes a neuron fire at every sixth tick. */
            assert_int_equal(spikes, 7 * neurons);
        }
        nt_close(engines[0]);
        nt_close(engines[1]);
    }
}

static const char *network(const char *name, const char *keys) {
    return text_of("  %s: {generate: {neurons: 600, degree: 0, groups: {all: 600}}, %s}\n", name,
                   keys);
}

#define BASELINES "op: lif, baseline_max: 0.1"
#define NOISE "op: lif, noise: {kicks: 50, amount: 0.3}"
#define BOTH NOISE ", baseline_max: 0.1"

static uint32_t voltages(nt_engine *engine, const char *node) {
    return tensor_crc(engine, text_of("%s.v", node));
}

TEST(like_networks_draw_apart_and_the_first_as_if_alone) {
    static const char *const draws[] = {BASELINES, NOISE,
                                        "op: lif_exp, activate: {group: all, rate: 100}, kick: 1"};
    uint64_t random = 3;
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(draws); ++i) {
            const char *one =
                text_of(HEAD "seed: %u\nnodes:\n%s", (uint32_t)nt_random_next(&random) | 1,
                        network("m", draws[i]));
            const char *three =
                text_of("%s%s%s", one, network("a", draws[i]), network("z", draws[i]));
            nt_engine *engines[] = {open_text(three, way), open_text(three, &scalar_twin),
                                    open_text(one, way)};
            for (size_t k = 0; k < NT_COUNT(engines); ++k)
                step(engines[k], 20);
            assert_same_tensors(engines[0], engines[1]);
            assert_int_equal(voltages(engines[0], "m"), voltages(engines[2], "m"));
            assert_int_not_equal(voltages(engines[0], "m"), voltages(engines[0], "a"));
            assert_int_not_equal(voltages(engines[0], "m"), voltages(engines[0], "z"));
            assert_int_not_equal(voltages(engines[0], "a"), voltages(engines[0], "z"));
            for (size_t k = 0; k < NT_COUNT(engines); ++k)
                nt_close(engines[k]);
        }
    }
}

static nt_engine *open_pair(const nt_options *way, const char *first, const char *second,
                            const char *keys) {
    return open_text(
        text_of(HEAD "seed: 9\nnodes:\n%s%s", network(first, keys), network(second, keys)), way);
}

static void assert_goes_on_alike(nt_engine *saved, nt_snapshot *snapshot, nt_engine *loaded) {
    check(loaded, nt_snapshot_restore(loaded, snapshot));
    nt_snapshot_free(snapshot);
    step(saved, 30);
    step(loaded, 30);
    assert_int_equal(voltages(saved, "left"), voltages(loaded, "left"));
    assert_int_equal(voltages(saved, "right"), voltages(loaded, "right"));
    nt_close(saved);
    nt_close(loaded);
}

TEST(a_snapshot_keeps_its_networks_in_any_order) {
    FOR_EACH_WAY() {
        nt_engine *saved = open_pair(way, "left", "right", BOTH);
        step(saved, 10);
        assert_goes_on_alike(saved, nt_snapshot_take(saved), open_pair(way, "right", "left", BOTH));
    }
}

/* Release 0.1.0 seeded each network from the model, and saved no `own_baselines`. */
TEST(networks_that_shared_a_seed_go_on_as_they_were_saved) {
    FOR_EACH_WAY() {
        nt_engine *saved = open_pair(way, "left", "right", BOTH ", seed: 9");
        step(saved, 10);
        assert_int_equal(voltages(saved, "left"), voltages(saved, "right"));
        nt_snapshot *snapshot = nt_snapshot_take(saved);
        nt_safetensors *contents = &snapshot->contents;
        size_t count = 0;
        for (size_t i = 0; i < contents->tensor_count; ++i) {
            contents->tensors[count] = contents->tensors[i];
            snapshot->kept[count] = snapshot->kept[i];
            count += !strstr(contents->tensors[i].name, "own_baselines");
        }
        assert_int_equal(count + 2, contents->tensor_count);
        contents->tensor_count = count;
        assert_goes_on_alike(saved, snapshot, open_pair(way, "left", "right", BOTH));
    }
}

TEST(an_edit_that_puts_a_network_ahead_leaves_the_running_one_alone) {
    const char *alone = text_of(HEAD "nodes:\n%s", network("right", BOTH));
    FOR_EACH_WAY() {
        nt_engine *engines[] = {open_text(alone, way), open_text(alone, way)};
        step(engines[0], 10);
        reload(engines[0], edited(alone, "nodes:\n", text_of("nodes:\n%s", network("left", BOTH))));
        step(engines[0], 20);
        step(engines[1], 30);
        assert_int_equal(voltages(engines[0], "right"), voltages(engines[1], "right"));
        assert_int_not_equal(voltages(engines[0], "left"), voltages(engines[0], "right"));
        nt_close(engines[0]);
        nt_close(engines[1]);
    }
}

TEST_MAIN(cmocka_unit_test(a_value_that_is_not_finite_is_no_input),
          cmocka_unit_test(a_network_recovers_from_huge_drives_within_twenty_time_constants),
          cmocka_unit_test(like_networks_draw_apart_and_the_first_as_if_alone),
          cmocka_unit_test(a_snapshot_keeps_its_networks_in_any_order),
          cmocka_unit_test(networks_that_shared_a_seed_go_on_as_they_were_saved),
          cmocka_unit_test(an_edit_that_puts_a_network_ahead_leaves_the_running_one_alone))
