/* Trials of op: lif_exp: in a batch, after a reset, and through checkpoints and edits. */
#include "tests/support/editing.h"

#define DRIVEN 40
#define WATCHED 7
#define MAX_SPIKES 65536

/* Its trials share tiles and words, and each kind of entry has a source. */
static const char *network(size_t neurons, const char *density, size_t batch, size_t trial) {
    return text_of(
        HEAD
        "batch: %zu\ninputs: {hertz: %d, kicks: %d, mute: 1}\ntaps: net.g\nnodes:\n  net:\n"
        "    op: lif_exp\n    trial: %zu\n    reset: -54\n"
        "    generate: {neurons: %zu, %s, groups: {driven: %d, watched: %d, muted: 100}}\n"
        "    groups: {all: {}}\n"
        "    activate: [{group: driven, from: hertz, rate: 20}, {group: watched, train: kicks}]\n"
        "    silence: {group: muted, from: mute}\n    voltages: {ids: [%zu, 0, 500, 0, 44]}\n"
        "    rates: {groups: [all, driven], neurons: [watched, muted]}\n"
        "outputs: {groups: net.rates, neurons: net.neuron_rates, v: net.voltages}\n",
        batch, DRIVEN, WATCHED, trial, neurons, density, DRIVEN, WATCHED, neurons - 1);
}

static const char *busy(size_t batch, size_t trial) {
    return network(1301, "degree: 30, weight: 25", batch, trial);
}

/* Most of its tiles are silent, and some at rest, at any tick. */
static const char *quiet(size_t batch, size_t trial) {
    return network(9001, "degree: 1.2, weight: 150", batch, trial);
}

static const char *(*const models[])(size_t, size_t) = {busy, quiet};

/* Gives each stream the inputs that follow from `first` plus its number. */
static void feed(nt_engine *engine, uint64_t tick, size_t first) {
    float hertz[8 * DRIVEN];
    float kicks[8 * WATCHED];
    float mute[8];
    for (size_t t = 0; t < nt_describe(engine)->batch; ++t) {
        for (size_t k = 0; k < DRIVEN; ++k)
            hertz[t * DRIVEN + k] = 150 * (1 + noise_at(tick, k, first + t));
        for (size_t k = 0; k < WATCHED; ++k)
            kicks[t * WATCHED + k] = floorf(fmaxf(0, 5000 * noise_at(tick, k, first + t) - 4000));
        mute[t] = noise_at(tick / 5, 0, first + t);
    }
    put(engine, "hertz", hertz);
    put(engine, "kicks", kicks);
    put(engine, "mute", mute);
}

static void advance(nt_engine *engine, int ticks, size_t first) {
    while (ticks--) {
        feed(engine, nt_tick(engine), first);
        step(engine, 1);
    }
}

typedef struct spikes {
    uint32_t neurons[MAX_SPIKES];
    uint32_t steps[MAX_SPIKES];
    size_t count;
} spikes;

static void read_times(nt_engine *engine, spikes *s) {
    check(engine, nt_read_spike_times(engine, nt_spikes(engine, NULL), s->neurons, s->steps,
                                      MAX_SPIKES, &s->count));
    assert_true(s->count <= MAX_SPIKES);
}

/* Returns the number of the stream's spikes. */
static size_t assert_stream_is(nt_engine *batch, size_t stream, nt_engine *single) {
    static spikes all;
    static spikes own;
    read_times(batch, &all);
    read_times(single, &own);
    const size_t neurons = nt_port_at(single, nt_spikes(single, NULL))->size;
    size_t found = 0;
    for (size_t i = 0; i < all.count; ++i) {
        if (all.neurons[i] / neurons != stream)
            continue;
        assert_true(found < own.count);
        assert_int_equal(all.neurons[i] % neurons, own.neurons[found]);
        assert_int_equal(all.steps[i], own.steps[found++]);
    }
    assert_int_equal(found, own.count);
    const nt_port_info *info = NULL;
    for (nt_port port = 0; (info = nt_port_at(single, port)); ++port) {
        const size_t bytes = info->size * (info->type == NT_F64 ? 8 : 4);
        if (info->kind == NT_PORT_OUTPUT || info->kind == NT_PORT_TAP)
            assert_memory_equal((const char *)nt_view(batch, port) + stream * bytes,
                                nt_view(single, port), bytes);
    }
    return found;
}

static void assert_state_is(nt_engine *batch, size_t stream, nt_engine *single) {
    static const char *const names[] = {"net.v", "net.g", "net.last_spike"};
    for (size_t i = 0; i < NT_COUNT(names); ++i) {
        const size_t bytes = nt_tensor_find(single, names[i])->bytes;
        assert_memory_equal((char *)tensor(batch, names[i]) + stream * bytes,
                            tensor(single, names[i]), bytes);
    }
}

/* From now on, the batch is like new single runs from the trial `first` on. */
static void assert_runs_as_singles(nt_engine *batch, const char *(*model)(size_t, size_t),
                                   size_t first, int ticks) {
    const size_t trials = nt_describe(batch)->batch;
    nt_engine *singles[8];
    size_t counts[8] = {0};
    for (size_t t = 0; t < trials; ++t)
        singles[t] = open_text(model(1, first + t), &scalar_twin);
    while (ticks--) {
        advance(batch, 1, 0);
        for (size_t t = 0; t < trials; ++t) {
            advance(singles[t], 1, t);
            counts[t] += assert_stream_is(batch, t, singles[t]);
        }
    }
    for (size_t t = 0; t < trials; ++t) {
        assert_true(counts[t] > 100);
        assert_state_is(batch, t, singles[t]);
        nt_close(singles[t]);
    }
}

TEST(each_trial_of_a_batch_equals_its_single_run) {
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(models); ++i) {
            for (size_t batch = 1; batch <= 5; batch += 4) {
                nt_engine *engine = open_text(models[i](batch, 3 * i), way);
                assert_runs_as_singles(engine, models[i], 3 * i, 60);
                nt_close(engine);
            }
        }
    }
}

static bool feed_ahead(nt_engine *engine, uint64_t tick, void *twin) {
    (void)twin;
    feed(engine, tick, 0);
    return true;
}

static bool compare_with_twin(nt_engine *engine, uint64_t tick, void *twin) {
    (void)tick;
    advance(twin, 1, 0);
    assert_int_equal(frame_crc(engine), frame_crc(twin));
    return true;
}

TEST(an_open_loop_gives_the_same) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(quiet(3, 0), way);
        nt_engine *twin = open_text(quiet(3, 0), &scalar_twin);
        check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                       .ticks = 203,
                                                       .before = feed_ahead,
                                                       .after = compare_with_twin,
                                                       .user = twin,
                                                       .pace = NT_PACE_OPEN_LOOP}));
        assert_int_equal(nt_tick(twin), 203);
        assert_same_tensors(engine, twin);
        nt_close(twin);
        nt_close(engine);
    }
}

/* A GPU ships its spikes in several blocks. */
TEST(so_does_a_large_batch) {
    const char *model = network(70001, "degree: 1.2, weight: 150", 8, 0);
    nt_engine *engine = open_text(model, way_at(0));
    nt_engine *twin = open_text(model, &scalar_twin);
    for (int tick = 0; tick < 12; ++tick) {
        advance(engine, 1, 0);
        compare_with_twin(engine, 0, twin);
    }
    nt_close(twin);
    nt_close(engine);
}

TEST(a_reset_goes_on_to_the_next_trials_or_back_to_the_first) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(busy(3, 2), way);
        advance(engine, 20, 0);
        const uint32_t first_noise = tensor_crc(engine, "net.v");
        for (size_t first = 5; first <= 8; first += 3) {
            check(engine, nt_reset(engine, NT_RESET_NEXT_TRIALS));
            assert_runs_as_singles(engine, busy, first, 20);
            assert_int_not_equal(tensor_crc(engine, "net.v"), first_noise);
        }
        check(engine, nt_reset(engine, NT_RESET_STATE));
        advance(engine, 20, 0);
        assert_int_equal(tensor_crc(engine, "net.v"), first_noise);
        nt_close(engine);
    }
}

TEST(such_a_reset_also_gives_a_lif_new_noise) {
    nt_engine *engine = open_text(
        HEAD "nodes: {net: {op: lif, generate: {neurons: 200}, noise: {kicks: 20, amount: 0.3}}}",
        way_at(0));
    static const nt_reset_scope scopes[] = {NT_RESET_ALL, NT_RESET_NEXT_TRIALS, NT_RESET_STATE};
    uint32_t crcs[3];
    for (size_t i = 0; i < NT_COUNT(scopes); ++i) {
        check(engine, nt_reset(engine, scopes[i]));
        step(engine, 10);
        crcs[i] = tensor_crc(engine, "net.v");
    }
    assert_true(crcs[1] != crcs[0] && crcs[2] == crcs[0]);
    nt_close(engine);
}

/* Outputs are left out, since they fade after an edit. */
static void assert_go_on_alike(nt_engine *engine, nt_engine *twin) {
    for (int tick = 0; tick < 10; ++tick) {
        advance(engine, 1, 0);
        advance(twin, 1, 0);
        size_t count = 0;
        assert_int_equal(spike_crc(engine, &count), spike_crc(twin, &count));
    }
    assert_same_tensors(engine, twin);
}

TEST(trials_outlast_a_checkpoint_and_a_rebuild) {
    FOR_EACH_WAY() {
        nt_engine *twin = open_text(quiet(3, 0), &scalar_twin);
        check(twin, nt_reset(twin, NT_RESET_NEXT_TRIALS));
        advance(twin, 21, 0);
        check(twin, nt_save(twin, "trials.safetensors"));
        nt_engine *engine = open_text(quiet(3, 0), way);
        advance(engine, 30, 4);
        check(engine, nt_load(engine, "trials.safetensors"));
        assert_same_tensors(engine, twin);
        assert_go_on_alike(engine, twin);
        command(engine, NT_SET, "nodes.net.groups.spare=[1]");
        assert_int_equal(nt_describe(engine)->generation, 1);
        assert_int_equal(frame_crc(engine), frame_crc(twin));
        assert_go_on_alike(engine, twin);
        nt_close(twin);
        nt_close(engine);
    }
}

#define PLAIN                                                                                      \
    HEAD "batch: 2\nnodes:\n  net: {op: lif_exp, generate: {neurons: 50, groups: {in: 20}}, "      \
         "activate: {group: in, rate: 500}}\n"

TEST(another_batch_starts_afresh) {
    nt_engine *engine = open_text(PLAIN, way_at(0));
    nt_engine *twin = open_text(edited(PLAIN, "batch: 2", "batch: 3"), &scalar_twin);
    step(engine, 10);
    check(engine, nt_save(engine, "two.safetensors"));
    assert_int_equal(nt_load(twin, "two.safetensors"), NT_ERROR_DATA);
    command(engine, NT_SET, "batch=3");
    step(engine, 10);
    step(twin, 10);
    assert_same_tensors(engine, twin);
    nt_close(twin);
    nt_close(engine);
}

TEST(voltages_are_in_millivolts_as_the_tick_ends) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(busy(1, 0), way);
        advance(engine, 30, 0);
        const double *v = tensor(engine, "net.v");
        const float expected[] = {(float)(v[1300] - 52), (float)(v[0] - 52), (float)(v[500] - 52),
                                  (float)(v[0] - 52), (float)(v[44] - 52)};
        assert_true(v[1300] != 0 && v[500] != 0);
        assert_memory_equal(output(engine, "v"), expected, sizeof expected);
        nt_close(engine);
    }
}

TEST(every_trials_bad_rates_are_counted) {
    nt_engine *engine =
        open_text(HEAD "batch: 100\ninputs: {hertz: 200}\nnodes:\n  net: {op: lif_exp, generate: "
                       "{neurons: 200}, groups: {all: {}}, activate: {group: all, from: hertz}}\n",
                  way_at(0));
    float *hertz = scratch(20000, sizeof *hertz);
    hertz[0] = hertz[19999] = -1;
    put(engine, "hertz", hertz);
    step(engine, 1);
    check(engine, nt_finish(engine));
    assert_int_equal(stats_of(engine).clipped_values, 2);
    nt_close(engine);
}

TEST(what_cannot_take_a_batch_is_refused_by_name) {
    assert_refused(PLAIN "  readout: {op: sparse, from: net.spikes, units: 4}\n", way_at(0),
                   NT_ERROR_MODEL, "'readout' cannot read the spikes 'net.spikes' in a batch");
}

TEST_MAIN(cmocka_unit_test(each_trial_of_a_batch_equals_its_single_run),
          cmocka_unit_test(an_open_loop_gives_the_same), cmocka_unit_test(so_does_a_large_batch),
          cmocka_unit_test(a_reset_goes_on_to_the_next_trials_or_back_to_the_first),
          cmocka_unit_test(such_a_reset_also_gives_a_lif_new_noise),
          cmocka_unit_test(trials_outlast_a_checkpoint_and_a_rebuild),
          cmocka_unit_test(another_batch_starts_afresh),
          cmocka_unit_test(voltages_are_in_millivolts_as_the_tick_ends),
          cmocka_unit_test(every_trials_bad_rates_are_counted),
          cmocka_unit_test(what_cannot_take_a_batch_is_refused_by_name))
