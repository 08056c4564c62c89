/* The worm and the fly against the expected result of every tick. */
#include "runtime/formats/csv.h"
#include "tests/support/harness.h"
#include "tools/neurotick/log/input_log.h"

/* One replay of a GPU's span. */
#define AHEAD 32

typedef struct row {
    size_t spikes;
    uint32_t spike_crc, membrane_crc, gain_crc;
    float rates[2];
} row;

typedef struct contract {
    input_log inputs;
    row rows[5000];
    size_t count;
    bool check_state;
} contract;

static void read_expected(contract *c, const char *name) {
    nt_csv csv;
    nt_failure failure;
    assert_true(nt_csv_open(&csv, text_of(TEST_DATA "/contract/%s.expected.csv", name),
                            (const char *[]){NULL}, (nt_progress){0}, &failure));
    for (; c->count < NT_COUNT(c->rows) && nt_csv_next(&csv, &failure) == NT_ROW_READ; ++c->count) {
        const nt_field *f = csv.fields;
        c->rows[c->count] = (row){strtoul(f[1].text, NULL, 10),
                                  (uint32_t)strtoul(f[2].text, NULL, 16),
                                  (uint32_t)strtoul(f[3].text, NULL, 16),
                                  (uint32_t)strtoul(f[4].text, NULL, 16),
                                  {strtof(f[5].text, NULL), strtof(f[6].text, NULL)}};
    }
    nt_csv_close(&csv);
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    input_log_feed(&((contract *)user)->inputs, engine, tick);
    return true;
}

static void check_state(nt_engine *engine, const contract *c) {
    const row *expected = &c->rows[nt_tick(engine) - 1];
    if (tensor_crc(engine, "brain.v") != expected->membrane_crc ||
        tensor_crc(engine, "brain.gain") != expected->gain_crc)
        fail_msg("%s: voltages or gains differ at tick %d", nt_describe(engine)->device,
                 (int)nt_tick(engine) - 1);
}

static bool check_row(nt_engine *engine, uint64_t tick, void *user) {
    const contract *c = user;
    const row *expected = &c->rows[tick];
    const float *rates = output(engine, "rates");
    size_t spikes = 0;
    if (spike_crc(engine, &spikes) != expected->spike_crc || spikes != expected->spikes ||
        rates[0] != expected->rates[0] || rates[1] != expected->rates[1])
        fail_msg("%s: spikes or rates differ at tick %d", nt_describe(engine)->device, (int)tick);
    if (c->check_state)
        check_state(engine, c);
    return true;
}

/* An open-loop run shows its state only at its end. */
static void run(nt_engine *engine, contract *c, uint64_t ticks, nt_pace pace) {
    c->check_state = pace != NT_PACE_OPEN_LOOP;
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = ticks,
                                                   .before = feed,
                                                   .after = check_row,
                                                   .user = c,
                                                   .pace = pace}));
    check_state(engine, c);
}

/* Every `stride` ticks, runs ahead freely and comes back through a snapshot. */
static void run_with_detours(nt_engine *engine, contract *c, uint64_t stride) {
    while (nt_tick(engine) < c->count) {
        nt_snapshot *snapshot = nt_snapshot_take(engine);
        run(engine, c, nt_min_size(AHEAD, c->count - nt_tick(engine)), NT_PACE_OPEN_LOOP);
        check(engine, nt_snapshot_restore(engine, snapshot));
        nt_snapshot_free(snapshot);
        run(engine, c, stride, NT_PACE_FREE);
    }
}

static void check_contract(const char *name, const char *data, size_t ticks) {
    harness_need_data();
    contract *c = scratch(1, sizeof *c);
    read_expected(c, name);
    assert_int_equal(c->count, ticks);
    FOR_EACH_WAY() {
        nt_options options = *way;
        options.data_directory = data;
        nt_error error;
        nt_failure failure;
        nt_engine *engine = nt_open(text_of(TEST_DATA "/contract/%s.yaml", name), &options, &error);
        if (!engine)
            fail_msg("%s", error.message);
        assert_true(input_log_read(
            &c->inputs, &(log_request){.path = text_of(TEST_DATA "/contract/%s.inputs.csv", name)},
            engine, &failure));
        /* On a GPU a span ends at every row, so that free-running shows each row's state too. */
        run_with_detours(engine, c, testing_cuda() && way == way_at(0) ? 1 : 250);
        for (int i = 0; testing_cuda() && i < 2; ++i) {
            check(engine, nt_reset(engine, NT_RESET_ALL));
            run(engine, c, ticks, i ? NT_PACE_OPEN_LOOP : NT_PACE_REAL_TIME);
        }
        printf("%s: %zu rows match with %s\n", name, ticks, way_name(way));
        input_log_release(&c->inputs);
        nt_close(engine);
    }
}

TEST(worm) {
    check_contract("worm", TEST_DATA "/data/celegans", 5000);
}

TEST(fly) {
    check_contract("fly", TEST_DATA "/data/flywire", 1000);
}

TEST_MAIN(cmocka_unit_test(worm), cmocka_unit_test(fly))
