/* What the host does for a plugin: loading, its calls, its state, edits, and every way to fail. */
#include <neurotick/plugin.h>
#include <pthread.h>
#include <unistd.h>

#include "tests/support/editing.h"
#include "tests/support/networks.h"

static atomic_int alive;
static atomic_int created;

/* It counts ticks by `step` into an input, and keeps the sum of what it watches. */
typedef struct counter {
    const nt_plugin_host *host;
    const nt_plugin_port *input;
    const nt_plugin_port *watched;
    float step;
    float *state; /* the count, and the sum */
} counter;

static void *create(const nt_plugin_host *host) {
    if (host->count(host, "silent"))
        return NULL;
    counter *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    ++alive;
    ++created;
    self->host = host;
    self->step = (float)host->number(host, "step", "1", -10, 10);
    self->input = host->feed(host, host->text(host, "input", "count"),
                             (size_t)host->number(host, "size", "1", 0, 9), NT_PLUGIN_LEVEL);
    self->watched = host->watch(host, host->text(host, "from", "y"), 0);
    if (host->count(host, "refuse"))
        host->refuse(host, "refuse", "the camera is not plugged in");
    return self;
}

static void activate(void *plugin) {
    counter *self = plugin;
    self->state = self->host->state(self->host, 2 * sizeof(float),
                                    (uint32_t)self->host->number(self->host, "version", "1", 0, 9));
    if (self->state)
        self->state[0] = 100;
    self->host->log(self->host, "ready\nto count");
}

static void before_act(void *plugin, uint64_t tick) {
    (void)tick;
    const counter *self = plugin;
    self->state[0] += self->step;
    self->host->write(self->host, self->input, (float[9]){self->state[0], self->state[1]});
}

static void after_act(void *plugin, uint64_t tick) {
    const counter *self = plugin;
    const void *values = self->host->read(self->host, self->watched);
    self->state[1] += self->watched->type == NT_PLUGIN_BIT
                          ? (float)__builtin_popcount(*(const uint32_t *)values)
                          : *(const float *)values;
    if (tick >= 1000)
        self->host->log(self->host, "late");
    if (tick == 1099)
        self->host->stop(self->host);
}

static void destroy(void *plugin) {
    --alive;
    free(plugin);
}

static const nt_plugin_class counter_class = {NT_PLUGIN_HEAD, "counter",  create,   destroy,
                                              activate,       before_act, after_act};

static const nt_options *with_plugin(const nt_options *way, const nt_plugin_class *plugin) {
    const nt_plugin_class **list = scratch(1, sizeof(nt_plugin_class *));
    nt_options *options = memcpy(scratch(1, sizeof *way), way, sizeof *way);
    *list = plugin;
    options->plugins = list;
    options->plugin_count = 1;
    return options;
}

#define COUNTING(keys)                                                                             \
    HEAD "plugins:\n  it: {use: counter" keys                                                      \
         "}\nnodes: {twice: {op: scale, from: count, by: 2}}\noutputs: {y: twice}\n"

static nt_engine *open_counting(const char *text) {
    return open_text(text, with_plugin(way_at(0), &counter_class));
}

static float next_y(nt_engine *engine) {
    step(engine, 1);
    return *(const float *)nt_view(engine, 1);
}

TEST(it_feeds_this_act_and_sees_its_outputs_at_every_pace) {
    FOR_EACH_WAY() {
        for (nt_pace pace = NT_PACE_REAL_TIME; pace <= NT_PACE_OPEN_LOOP; ++pace) {
            nt_engine *engine = open_text(COUNTING(", size: 2"), with_plugin(way, &counter_class));
            assert_string_equal(nt_fed_by(engine, nt_input(engine, "count")), "it");
            check(engine, nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .ticks = 70,
                                                           .pace = pace}));
            assert_true(output(engine, "y")[0] == 2 * 170 &&
                        output(engine, "y")[1] == 2 * 69 * (101 + 169));
            nt_close(engine);
        }
    }
    assert_int_equal(alive, 0);
}

TEST(it_can_watch_spikes_and_hidden_state) {
    const char *model =
        SMALL_MODEL "plugins:\n  a: {use: counter, input: a, size: 2, from: net.spikes}\n  b: "
                    "{use: counter, input: b, size: 2, from: net.v}\ntaps: [a, b]";
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(model, with_plugin(way, &counter_class));
        float sums[2] = {0};
        for (int tick = 0; tick < 100; ++tick) {
            step(engine, 1);
            assert_true(((const float *)nt_view(engine, nt_tap(engine, "a")))[1] == sums[0]);
            assert_true(((const float *)nt_view(engine, nt_tap(engine, "b")))[1] == sums[1]);
            sums[0] += (float)__builtin_popcount(
                *(const uint32_t *)nt_view(engine, nt_spikes(engine, NULL)));
            sums[1] += *(const float *)nt_view(engine, nt_tap(engine, "net.v"));
        }
        assert_true(sums[0] > 0 && sums[1] != 0);
        nt_close(engine);
    }
}

TEST(its_state_goes_through_checkpoints_and_resets) {
    nt_engine *engine = open_counting(COUNTING(""));
    nt_engine *loaded = open_counting(COUNTING(", step: 2"));
    nt_engine *newer = open_counting(COUNTING(", version: 2"));
    nt_engine *without = open_text(
        edited(COUNTING(""), "plugins:\n  it: {use: counter}", "inputs: {count: 1}"), way_at(0));
    step(engine, 5);
    step(newer, 9);
    check(engine, nt_save(engine, "c"));
    check(loaded, nt_load(loaded, "c"));
    check(newer, nt_load(newer, "c"));
    check(without, nt_load(without, "c"));
    assert_true(next_y(loaded) == 2 * 107 && next_y(newer) == 2 * 101 &&
                next_y(without) == 2 * 105);
    check(engine, nt_reset(engine, NT_RESET_STATE));
    assert_true(next_y(engine) == 2 * 101);
    nt_close(engine);
    nt_close(loaded);
    nt_close(newer);
    nt_close(without);
}

TEST(edits_add_remove_and_reconfigure_plugins_and_keep_the_state_of_those_that_stay) {
    nt_engine *engine = open_counting(COUNTING("") "fade: 0s");
    step(engine, 5);
    created = 0;
    command(engine, NT_SET, "nodes.twice.by=3");
    assert_true(next_y(engine) == 3 * 106 && created == 0);
    assert_contains(command(engine, NT_SET, "plugins.it.step=4"),
                    "applied live keys at tick 6\n  plugins.it.step: null -> 4\n  plugin 'it' was "
                    "made anew, and kept its state\n");
    assert_true(next_y(engine) == 3 * 110 && created == 1 && alive == 1);
    assert_command_fails(engine, NT_SET, "plugins.it.refuse=1", "not plugged in");
    assert_contains(
        command(engine, NT_SET, "plugins.more={use: counter, input: other, from: twice}"),
        "plugin 'more' started fresh");
    assert_true(next_y(engine) == 3 * 114 && alive == 2);
    created = 0;
    assert_contains(command(engine, NT_SET, "plugins.it.size=2"),
                    "plugin 'more' was made anew, and kept its state");
    assert_true(next_y(engine) == 3 * 118 && created == 2 && alive == 2);
    assert_contains(command(engine, NT_UNSET, "plugins.more"), "plugins.more: removed");
    assert_true(next_y(engine) == 3 * 122 && alive == 1 &&
                !nt_plugin_at(engine, 1, &(nt_plugin_stats){0}, sizeof(nt_plugin_stats)));
    command(engine, NT_REVERT, NULL);
    assert_true(next_y(engine) == 3 * 126 && alive == 2);
    assert_contains(command(engine, NT_SET, "plugins.it.version=2"), "plugin 'it' started fresh");
    assert_true(next_y(engine) == 3 * 104);
    nt_close(engine);
}

TEST(each_failure_names_its_place_and_leaves_nothing) {
    static const char *const cases[][2] = {
        {COUNTING(", refuse: 1"), "model.yaml:4:30: plugin 'it': the camera is not plugged in"},
        {COUNTING(", silent: 1"), "model.yaml:4:3: plugin 'it': it could not be created"},
        {COUNTING(", stepp: 1"),
         "model.yaml:4:22: unknown key 'stepp' in plugin 'it' (did you mean 'step'?)"},
        {COUNTING(", step: 11"), "model.yaml:4:28: 'step' must be at most 10, not 11"},
        {COUNTING(", step: [1, 2]"), "model.yaml:4:28: 'step' takes a single value here"},
        {COUNTING(", version: x"), "'version' must be a finite number"},
        {COUNTING(", from: twice.z"),
         "model.yaml:4:28: there is no tensor or port 'twice.z' to tap (did you mean 'twice.y'?)"},
        {COUNTING(", input: twice"),
         "model.yaml:4:29: 'twice' is a node, and only an input can be fed"},
        {COUNTING(", input: a b"), "model.yaml:4:29: 'a b' cannot be a name"},
        {COUNTING(", input: cuont, size: 0") "inputs: {count: 1}",
         "model.yaml:4:29: plugin 'it' needs the input 'cuont', which the model does not have (did "
         "you mean 'count'?)"},
        {COUNTING("") "inputs: {count: 3}",
         "model.yaml:4:3: 'count' has size 3, and plugin 'it' needs size 1"},
        {COUNTING("s"),
         "model.yaml:4:13: there is no plugin 'counters': counters.so is in none of /"},
        {COUNTING("/x.so"), "model.yaml:4:13: there is no plugin at counter/x.so"},
        {COUNTING("}\n  b: {step: 1"), "model.yaml:5:3: plugin 'b' needs the key 'use'"},
        {COUNTING("}\n  b: signal\n#"), "model.yaml:5:6: plugin 'b' must be a mapping of keys"},
        {COUNTING("}\n  b: {use: ./text.so"), "model.yaml:5:12: cannot load the plugin: "},
        {COUNTING("}\n  b: {use: " ODD_PLUGINS "/no_entry.so"),
         "no_entry.so is no neurotick plugin: it does not export 'nt_plugin_entry'"},
        {COUNTING("}\n  b: {use: " ODD_PLUGINS "/other_major.so"),
         "other_major.so is built for plugin ABI 2, and this neurotick has 1"},
    };
    write_file("text.so", "no library");
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        assert_refused(cases[i][0], with_plugin(way_at(0), &counter_class), NT_ERROR_MODEL,
                       cases[i][1]);
        assert_int_equal(alive, 0);
    }
    assert_refused(
        COUNTING(""), with_plugin(way_at(0), &(nt_plugin_class){NT_PLUGIN_HEAD, .id = "bare"}),
        NT_ERROR_ARGUMENT, "plugin 0 of nt_options needs a 'size', an 'id' and a 'create'");
}

#define USING(name)                                                                                \
    HEAD "inputs: {x: 1}\nnodes: {y: {op: scale, from: x}}\nplugins: {it: {use: " name "}}"

static void assert_runs(const char *model, const nt_options *options) {
    nt_engine *engine = open_text(model, options);
    step(engine, 2);
    nt_close(engine);
}

TEST(an_older_table_and_a_newer_one_both_load) {
    assert_runs(USING(ODD_PLUGINS "/older.so"), way_at(0));
    struct {
        nt_plugin_class table;
        void *more;
    } newer = {counter_class, &newer};
    newer.table.abi_minor += 1;
    newer.table.size = sizeof newer;
    assert_runs(COUNTING(""), with_plugin(way_at(0), &newer.table));
}

TEST(the_working_folder_is_searched_only_when_the_host_says_so) {
    assert_int_equal(symlink(ODD_PLUGINS "/older.so", "mine.so"), 0);
    nt_options options = *way_at(0);
    options.plugin_path = "::";
    setenv("NEUROTICK_PLUGIN_PATH", ":.:", 1);
    assert_refused(USING("mine"), &options, NT_ERROR_MODEL, "there is no plugin 'mine'");
    assert_runs(USING("./mine.so"), &options);
    options.plugin_path = "none:.";
    assert_runs(USING("mine"), &options);
    setenv("NEUROTICK_PLUGIN_PATH", "/none:" ODD_PLUGINS, 1);
    assert_runs(USING("older"), way_at(0));
    unsetenv("NEUROTICK_PLUGIN_PATH");
}

TEST(its_log_waits_for_a_listener_and_its_time_is_sampled) {
    nt_engine *engine = open_counting(COUNTING(""));
    check(engine, nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .ticks = 2000,
                                                   .pace = NT_PACE_FREE}));
    nt_plugin_stats stats;
    assert_true(nt_plugin_at(engine, 0, &stats, sizeof stats) &&
                !nt_plugin_at(engine, 1, &stats, sizeof stats));
    assert_string_equal(stats.name, "it");
    assert_true(nt_tick(engine) == 1100 && stats.timed_ticks == 18 &&
                stats.max_ns >= stats.mean_ns && stats.max_ns > 0);
    assert_int_equal(stats.dropped_logs, 101 - 32);
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    nt_close(engine);
    assert_true(heard.count == 32 && heard.kind == NT_NOTICE_PLUGIN);
    assert_string_equal(heard.text, "it: late\n");
}

/* Each word of parcel n is n, and its length varies. */
#define PARCELS 20000
#define WORDS 64

typedef struct reader {
    const nt_plugin_host *host;
    nt_inbox *inbox;
    uint64_t last;
} reader;

static void *create_reader(const nt_plugin_host *host) {
    reader *self = host->allocate(host, 1, sizeof *self);
    if (self)
        *self = (reader){host, host->inbox(host, "post"), 0};
    return self;
}

static void read_parcel(void *plugin, uint64_t tick) {
    (void)tick;
    reader *self = plugin;
    const nt_plugin_parcel *parcel = self->host->latest(self->host, self->inbox);
    if (!parcel)
        return;
    assert_true(parcel->number >= self->last &&
                parcel->bytes == (1 + parcel->number % WORDS) * sizeof(uint64_t));
    for (size_t i = 0; i < parcel->bytes / sizeof(uint64_t); ++i)
        assert_int_equal(((const uint64_t *)parcel->data)[i], parcel->number);
    self->last = parcel->number;
    if (self->last == PARCELS)
        self->host->stop(self->host);
}

static void *send_parcels(void *inbox) {
    for (uint64_t number = 1; number <= PARCELS; ++number) {
        uint64_t words[WORDS];
        for (size_t i = 0; i < WORDS; ++i)
            words[i] = number;
        nt_inbox_put(inbox, words, (1 + number % WORDS) * sizeof *words, NULL);
    }
    return NULL;
}

TEST(a_tick_sees_whole_parcels_and_at_last_the_newest) {
    const nt_plugin_class table = {NT_PLUGIN_HEAD, "reader", create_reader,
                                   .before_act = read_parcel};
    nt_engine *engine = open_text(USING("reader"), with_plugin(way_at(0), &table));
    nt_inbox *inbox = nt_inbox_open(engine, "post", WORDS * sizeof(uint64_t));
    assert_true(inbox && nt_inbox_open(engine, "post", 1) == inbox &&
                !nt_inbox_open(engine, "post", 9999));
    assert_false(nt_inbox_put(inbox, scratch(9999, 1), 9999, NULL));
    pthread_t sender = 0;
    assert_int_equal(pthread_create(&sender, NULL, send_parcels, inbox), 0);
    command(engine, NT_SET, "seed=2");
    check(engine, nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .pace = NT_PACE_FREE}));
    pthread_join(sender, NULL);
    nt_close(engine);
}

typedef struct lone_run {
    const char *seeding;
    uint32_t crc;
} lone_run;

/* It opens, edits and closes too, so that all of that overlaps with the other's. */
static void *run_demo(void *argument) {
    lone_run *run = argument;
    nt_options options = *way_at(0);
    options.overrides = (const char *[]){run->seeding, "plugins.arm.help_from=0s",
                                         "nodes.brain.generate.neurons=2000",
                                         "nodes.brain.generate.groups.inter=1300"};
    options.override_count = 4;
    nt_engine *engine = nt_open(CONFIGS "/demo.yaml", &options, NULL);
    for (int tick = 0; engine && tick < 600 && nt_step(engine) == NT_OK; ++tick) {
        run->crc = run->crc * 31 + frame_crc(engine);
        if (tick == 300)
            command(engine, NT_SET, "nodes.dynamics.budget=5us");
    }
    nt_close(engine);
    return NULL;
}

TEST(two_engines_on_two_threads_give_what_each_gives_alone) {
    lone_run alone[] = {{"seed=1", 0}, {"seed=2", 0}};
    lone_run together[] = {{"seed=1", 0}, {"seed=2", 0}};
    pthread_t threads[2];
    for (int i = 0; i < 2; ++i)
        run_demo(&alone[i]);
    for (int i = 0; i < 2; ++i)
        assert_int_equal(pthread_create(&threads[i], NULL, run_demo, &together[i]), 0);
    for (int i = 0; i < 2; ++i) {
        pthread_join(threads[i], NULL);
        assert_int_equal(together[i].crc, alone[i].crc);
    }
    assert_int_not_equal(alone[0].crc, alone[1].crc);
}

TEST_MAIN(cmocka_unit_test(it_feeds_this_act_and_sees_its_outputs_at_every_pace),
          cmocka_unit_test(it_can_watch_spikes_and_hidden_state),
          cmocka_unit_test(its_state_goes_through_checkpoints_and_resets),
          cmocka_unit_test(
              edits_add_remove_and_reconfigure_plugins_and_keep_the_state_of_those_that_stay),
          cmocka_unit_test(each_failure_names_its_place_and_leaves_nothing),
          cmocka_unit_test(an_older_table_and_a_newer_one_both_load),
          cmocka_unit_test(the_working_folder_is_searched_only_when_the_host_says_so),
          cmocka_unit_test(its_log_waits_for_a_listener_and_its_time_is_sampled),
          cmocka_unit_test(a_tick_sees_whole_parcels_and_at_last_the_newest),
          cmocka_unit_test(two_engines_on_two_threads_give_what_each_gives_alone))
