/* The command line's options: one table parses them and prints their help. */
#include "tools/neurotick/request.h"

#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/simd.h"
#include "runtime/config/model_file.h"
#include "runtime/formats/number.h"
#include "runtime/system/workers.h"
#include "tools/neurotick/log/input_log.h"

typedef enum option_type {
    FLAG,
    TEXT,
    WORDS,
    COUNT,
    DURATION,
    OVERRIDE,
    ADDRESS
} option_type;

typedef struct option {
    const char *name;
    const char *value; /* as the help shows it */
    option_type type;
    unsigned commands;
    size_t offset;
    const char *help;
    int64_t min;
    int64_t max;
    const char *const *choices;
} option;

#define ALL (FOR_CHECK | FOR_RUN | FOR_BENCH)
#define TICKING (FOR_RUN | FOR_BENCH)
#define READING (FOR_LISTEN | FOR_RECORD | FOR_RELAY)
#define AT(field) offsetof(request, field)

static const char *const file_kinds[] = {"log", "onnx", "edges", NULL};

static const option options[] = {
    {"--as", "KIND", TEXT, FOR_INIT, AT(init.kind),
     "log, onnx or edges, if the file is taken for the wrong one", .choices = file_kinds},
    {"--period", "TIME", DURATION, FOR_INIT, AT(init.period_ns),
     .help = "the model's, such as 10ms or 50Hz (default: a log's own)"},
    {"--target", "COLUMNS", WORDS, FOR_INIT, AT(init.targets),
     .help = "log: what to forecast, with commas between (default: every column)"},
    {"--horizon", "TIME", TEXT, FOR_INIT, AT(init.horizon),
     .help = "log: how far ahead (default 10ticks); 0 estimates it from the rest"},
    {"--from", "COLUMNS", WORDS, FOR_INIT, AT(init.sources),
     .help = "log: what to forecast from (default: every column)"},
    {"--time", "COLUMN", TEXT, FOR_INIT, AT(ticking.time_column),
     .help = "log: its time column, or `none` for a row at each tick"},
    {"--time-unit", "UNIT", TEXT, FOR_INIT, AT(ticking.time_unit),
     "log: that column's: s, ms, us or ns", .choices = time_unit_names},
    {"--state", "IN=OUT", WORDS, FOR_INIT, AT(init.states),
     .help = "onnx: an input that is state, and the output that feeds it"},
    {"--neurons", "FILE", WORDS, FOR_INIT, AT(init.neurons),
     .help = "edges: a neuron table; repeat it for several"},
    {"--stimulate", "WHO", WORDS, FOR_INIT, AT(init.stimulated),
     .help = "edges: ids with commas between, or COLUMN=VALUE of a neuron table"},
    {"--key", "'KEY: VALUE'", WORDS, FOR_INIT, AT(init.keys),
     .help = "edges: a key for the node, as in 'columns: {weight: contacts}'"},
    {"--data", "DIR", TEXT, ALL | FOR_EXPORT, AT(open.data),
     .help = "look for data files here, then beside the model"},
    {"--set", "PATH=VALUE", OVERRIDE, ALL | FOR_EXPORT, 0,
     .help = "override a key, as in nodes.brain.threshold=1.2"},
    {"--backend", "NAME", TEXT, ALL, AT(open.backend), "auto, cpu or cuda",
     .choices = nt_backend_names},
    {"--threads", "N", COUNT, ALL, AT(open.threads), "CPU threads (default 1)", 1, NT_MAX_THREADS,
     NULL},
    {"--simd", "NAME", TEXT, ALL, AT(open.simd), "force scalar, avx2, avx512 or neon",
     .choices = nt_simd_names},
    {"--device", "N", COUNT, ALL, AT(open.device), "which GPU (default 0)", 0, 1023, NULL},
    {"--device-timeout", "TIME", DURATION, ALL, AT(open.device_timeout_ns),
     .help = "how long a GPU may take to answer (default 2s)"},
    {"--launch", "NAME", TEXT, ALL, AT(open.launch), "on_time or armed, for a GPU",
     .choices = nt_launch_names},
    {"--no-graphs", NULL, FLAG, ALL, AT(open.no_graphs), .help = "launch CUDA kernels one by one"},
    {"--ticks", "N", COUNT, FOR_RUN, AT(ticking.ticks),
     "how many (default: to the end of --input, or Ctrl-C)", 0, INT64_MAX, NULL},
    {"--ticks", "N", COUNT, FOR_BENCH, AT(ticking.ticks),
     "how many to time at each pace (default 5000)", 1, 100000000, NULL},
    {"--free-run", NULL, FLAG, FOR_RUN, AT(run.free_run),
     .help = "as fast as possible, dropping nothing"},
    {"--no-learning", NULL, FLAG, TICKING, AT(ticking.no_learning), .help = "switch learning off"},
    {"--input", "IN.csv", TEXT, TICKING, AT(ticking.input), .help = "a log of the inputs"},
    {"--time", "COLUMN", TEXT, TICKING, AT(ticking.time_column),
     .help = "its time column, or `none` for a row at each tick"},
    {"--time-unit", "UNIT", TEXT, TICKING, AT(ticking.time_unit), "that column's: s, ms, us or ns",
     .choices = time_unit_names},
    {"--output", "OUT.csv", TEXT, FOR_RUN, AT(run.output), .help = "record the outputs"},
    {"--spikes", "SPIKES.csv", TEXT, FOR_RUN, AT(run.spikes), .help = "record the spikes"},
    {"--rates", "RATES.csv", TEXT, FOR_RUN, AT(run.rates),
     .help = "write each neuron's firing rate at the end"},
    {"--report", "FILE.html", TEXT, FOR_RUN, AT(run.report),
     .help = "write a page with the run's plots and figures at the end"},
    {"--spikes-from", "NODE", TEXT, FOR_RUN, AT(run.spikes_from),
     .help = "whose spikes, if several nodes have them"},
    {"--load", "FILE", TEXT, FOR_RUN, AT(run.load), .help = "go on from a checkpoint"},
    {"--load", "FILE", TEXT, FOR_EXPORT, AT(exporting.load),
     .help = "the checkpoint whose weights to write"},
    {"--output", "FILE", TEXT, FOR_EXPORT, AT(exporting.output),
     .help = "a file.onnx, or else the safetensors file of integers"},
    {"--node", "NAME", TEXT, FOR_EXPORT, AT(exporting.node),
     .help = "which onnx node, if there are several"},
    {"--save", "FILE", TEXT, FOR_RUN, AT(run.save),
     .help = "save a checkpoint at the end, also after Ctrl-C or SIGTERM"},
    {"--autosave", "TIME", DURATION, FOR_RUN, AT(run.autosave_ns),
     .help = "save to that file this often, too"},
    {"--watch", NULL, FLAG, FOR_RUN, AT(run.watch),
     .help = "reload when the model is saved; `kill -HUP` always does"},
    {"--socket", "PATH", TEXT, FOR_RUN, AT(run.socket),
     .help = "where `neurotick ctl` reaches it (default: a private folder)"},
    {"--no-socket", NULL, FLAG, FOR_RUN, AT(run.no_socket),
     .help = "take no requests from `neurotick ctl`"},
    {"--publish", "URL", ADDRESS, FOR_RUN, 0,
     .help = "stream at ipc://PATH, or with `auto` in a private folder"},
    {"--await-subscribers", "N", COUNT, FOR_RUN, AT(run.subscribers),
     "start once this many are connected", 0, 1024, NULL},
    {"--topic", "PREFIX", TEXT, READING, AT(reading.topic),
     .help = "only the topics that start with this"},
    {"--count", "N", COUNT, FOR_LISTEN | FOR_RECORD, AT(reading.count),
     "end after this many records (default: at Ctrl-C)", 0, INT64_MAX, NULL},
    {"--output", "FILE.mcap", TEXT, FOR_RECORD, AT(reading.output),
     .help = "the recording, which must be a new file"},
    {"--to", "URL", TEXT, FOR_RELAY, AT(reading.to),
     .help = "publish at tcp://HOST:PORT, or send JSON to udp://HOST:PORT"},
    {"--port", "N", COUNT, FOR_VIEW, AT(view.port),
     "where to serve (default: the first free one from 8470)", 0, 65535, NULL},
    {"--bind", "ADDRESS", TEXT, FOR_VIEW, AT(view.bind),
     .help = "the IP address to serve on (default 127.0.0.1)"},
    {"--allow-host", "NAME", TEXT, FOR_VIEW, AT(view.allowed_host),
     .help = "a name that browsers may use, beside localhost and IP addresses"},
    {"--socket", "PATH", TEXT, FOR_CTL, AT(ctl.socket),
     .help = "which run (default: the only one in the private folder)"},
    {"--timeout", "TIME", DURATION, FOR_CTL, AT(ctl.timeout_ns),
     .help = "how long to wait for the answer (default 60s)"},
    {"--cpu", "N", COUNT, TICKING, AT(ticking.cpu), "pin the ticking thread to this core", 0, 65535,
     NULL},
    {"--priority", "N", COUNT, TICKING, AT(ticking.priority), "tick under SCHED_FIFO, at 1 to 99",
     1, 99, NULL},
    {"--lock-memory", NULL, FLAG, TICKING, AT(ticking.lock_memory),
     .help = "keep the process out of swap (mlockall)"},
    {"--spin", "TIME", DURATION, FOR_RUN, AT(ticking.spin_ns),
     .help = "spin this long before each deadline (default 200us)"},
    {"--spin", "TIME", DURATION, FOR_BENCH, AT(ticking.spin_ns),
     .help = "spin this long before each deadline (default: never sleep)"},
    {"--json", NULL, FLAG, TICKING, AT(ticking.json),
     .help = "print the results as JSON on stdout"},
    {"--help", NULL, FLAG, ~0U, AT(help), .help = "show this help"},
};

#define refuse(failure, ...) nt_fail(failure, NT_FAILED_ARGUMENT, __VA_ARGS__)

static bool check_choice(const option *o, const char *value, nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = value};
    for (const char *const *choice = o->choices; *choice; ++choice) {
        if (strcmp(*choice, value) == 0)
            return true;
        nt_suggestion_offer(&suggestion, *choice);
    }
    return nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion, "%s cannot be '%s'",
                              o->name, value);
}

/* In YAML's single quotes, only the quote itself has a meaning. */
static bool store_address(request *r, const char *address, nt_failure *failure) {
    char *text = nt_pool_take(&r->pool, 2 * strlen(address) + 32, 1);
    if (!text)
        return nt_fail_memory(failure);
    r->open.overrides[r->open.override_count++] = text;
    text = stpcpy(text, "stream.address='");
    for (; *address; ++address) {
        if (*address == '\'')
            *text++ = '\'';
        *text++ = *address;
    }
    *text = '\'';
    return true;
}

static bool store_in_list(request *r, word_list *list, const char *word, nt_failure *failure) {
    const char **items = nt_pool_take(&r->pool, list->count + 1, sizeof *items);
    if (!items)
        return nt_fail_memory(failure);
    for (size_t i = 0; i < list->count; ++i)
        items[i] = list->items[i];
    items[list->count++] = word;
    list->items = items;
    return true;
}

static bool store(request *r, const option *o, const char *value, nt_failure *failure) {
    void *field = (char *)r + o->offset;
    int64_t *number = field;
    switch (o->type) {
    case FLAG:
        *(bool *)field = true;
        return true;
    case TEXT:
        *(const char **)field = value;
        return !o->choices || check_choice(o, value, failure);
    case WORDS:
        return store_in_list(r, field, value, failure);
    case COUNT:
        if (!nt_parse_integer(value, number) || *number < o->min)
            return refuse(failure, "%s needs a whole number from %lld up, not '%s'", o->name,
                          (long long)o->min, value);
        return *number <= o->max ||
               refuse(failure, "%s can be at most %lld", o->name, (long long)o->max);
    case DURATION:
        return nt_parse_duration(value, 0, number) ||
               refuse(failure, "%s needs a duration such as 200us or 2s, not '%s'", o->name, value);
    case OVERRIDE:
        r->open.overrides[r->open.override_count++] = value;
        return strchr(value, '=') ||
               refuse(failure, "%s needs PATH=VALUE, not '%s'", o->name, value);
    case ADDRESS:
        return store_address(r, value, failure);
    }
    return false;
}

static const option *find_option(unsigned command, const char *argument, nt_failure *failure) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="),
             strcmp(argument, "-h") == 0 ? "" : argument);
    nt_suggestion suggestion = {.unknown = *name ? name : "--help"};
    for (const option *o = options; o < options + NT_COUNT(options); ++o) {
        if (!(o->commands & command))
            continue;
        if (strcmp(o->name, suggestion.unknown) == 0)
            return o;
        nt_suggestion_offer(&suggestion, o->name);
    }
    (void)refuse(failure, "unknown option '%s'", name);
    if (suggestion.best)
        nt_suggestion_append(&suggestion, failure);
    return NULL;
}

static bool store_word(request *r, unsigned command, const char *word, nt_failure *failure) {
    if (!r->model)
        r->model = word;
    else if (command == FOR_CTL && !r->ctl.argument)
        r->ctl.argument = word;
    else if (!(command & ALL))
        return refuse(failure, "'%s' is one argument too many", word);
    else
        return refuse(failure, "'%s' is one argument too many: the model is '%s'", word, r->model);
    return true;
}

static bool check_together(const request *r, unsigned command, nt_failure *failure) {
    if (r->run.autosave_ns != NOT_GIVEN && (!r->run.save || r->run.autosave_ns <= 0))
        return refuse(failure, "--autosave needs %s",
                      r->run.save ? "a time above 0" : "--save FILE");
    if (r->init.period_ns != NOT_GIVEN && r->init.period_ns <= 0)
        return refuse(failure, "--period needs a time above 0");
    if ((r->ticking.time_column || r->ticking.time_unit) && !r->ticking.input &&
        command != FOR_INIT)
        return refuse(failure, "%s needs --input",
                      r->ticking.time_column ? "--time" : "--time-unit");
    return !(r->run.socket && r->run.no_socket) ||
           refuse(failure, "give --socket or --no-socket, not both");
}

bool request_parse(request *r, unsigned command, int count, char **arguments, nt_failure *failure) {
    r->ticking.ticks = r->ticking.cpu = r->ticking.spin_ns = r->run.autosave_ns = r->view.port =
        r->reading.count = r->run.subscribers = r->init.period_ns = NOT_GIVEN;
    for (int i = 0; i < count; ++i) {
        const char *argument = arguments[i];
        if (argument[0] != '-') {
            if (!store_word(r, command, argument, failure))
                return false;
            continue;
        }
        const option *o = find_option(command, argument, failure);
        if (!o)
            return false;
        const char *joined = strchr(argument, '=');
        if (o->value && !joined && (i + 1 == count || strncmp(arguments[i + 1], "--", 2) == 0))
            return refuse(failure, "%s needs a value: %s", o->name, o->value);
        if (!o->value && joined)
            return refuse(failure, "%s takes no value", o->name);
        if (!store(r, o, joined ? joined + 1 : o->value ? arguments[++i] : "", failure))
            return false;
    }
    return check_together(r, command, failure);
}

void request_print_options(FILE *to, unsigned command) {
    for (const option *o = options; o < options + NT_COUNT(options); ++o) {
        if (o->commands & command)
            fprintf(to, "  %s %-*s %s\n", o->name, 22 - (int)strlen(o->name),
                    o->value ? o->value : "", o->help);
    }
}

nt_options request_engine_options(const request *r) {
    return (nt_options){.size = sizeof(nt_options),
                        .data_directory = r->open.data,
                        .backend = r->open.backend,
                        .simd = r->open.simd,
                        .launch = r->open.launch,
                        .overrides = r->open.overrides,
                        .override_count = r->open.override_count,
                        .threads = (unsigned)r->open.threads,
                        .device = (int)r->open.device,
                        .device_timeout_ns = r->open.device_timeout_ns,
                        .no_graphs = r->open.no_graphs,
                        .no_stream = true};
}

nt_run_options request_run_options(const request *r) {
    return (nt_run_options){.size = sizeof(nt_run_options),
                            .spin_ns = r->ticking.spin_ns == 0 ? 1 : r->ticking.spin_ns,
                            .priority = (int)r->ticking.priority,
                            .pin = r->ticking.cpu != NOT_GIVEN,
                            .cpu = (int)r->ticking.cpu,
                            .lock_memory = r->ticking.lock_memory};
}
