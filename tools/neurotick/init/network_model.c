/* The model for an edge list: a `lif_exp` network in which some neurons are stimulated. The network
 * is loaded once to see what it holds, and once more to try the whole model. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "runtime/engine/engine.h"
#include "tools/neurotick/init/network_facts.h"
#include "tools/neurotick/init/starter.h"

#define NAME_BYTES 48

/* As Codex and most people call them. */
static const char *const usual_tables[] = {"classification.csv.gz", "classification.csv",
                                           "neurons.csv.gz", "neurons.csv"};

typedef struct draft {
    starter *s;
    const char *edges;
    word_list tables;      /* as the model names them */
    bool tables_are_found; /* beside the edges, and not given */
    const char *misfit;    /* one that was found, but does not go with them; or NULL */
    const char *unlisted;  /* that key, or NULL */
    bool is_worm;
    char classes[MAX_CLASSES][NAME_BYTES]; /* the names of their groups */
    size_t class_count;
} draft;

/* Whether --key gives it, so that the model must not. */
static bool is_given(const draft *d, const char *key) {
    const word_list *keys = &d->s->r->init.keys;
    for (size_t i = 0; i < keys->count; ++i) {
        if (strncmp(keys->items[i], key, strlen(key)) == 0 && keys->items[i][strlen(key)] == ':')
            return true;
    }
    return false;
}

static void write_files(const draft *d) {
    starter *s = d->s;
    const int64_t period_ns = s->r->init.period_ns;
    fprintf(s->to, "version: 1\nperiod: %s\n\nnodes:\n  brain:\n",
            period_ns > 0 ? spell_duration(period_ns).text : "1ms");
    starter_comment(
        s, 4, "Leaky integrate-and-fire neurons, as in the whole-fly model of Shiu et al. (2024).");
    fputs("    op: lif_exp\n    edges: ", s->to);
    put_scalar(s->to, d->edges);
    fputc('\n', s->to);
    if (d->misfit)
        starter_doubt(s, 4, "%s is not used, since it does not fit the edges.", d->misfit);
    if (d->tables_are_found)
        starter_doubt(s, 4, "The table beside the edges fits them, and is used: %s",
                      *d->tables.items);
    if (d->tables.count) {
        fputs("    neurons: ", s->to);
        put_list(s->to, d->tables.items, d->tables.count, 6);
        fputc('\n', s->to);
    }
    if (d->unlisted) {
        starter_doubt(s, 4,
                      "Some cells are in no neuron table, and are added. `unlisted: drop` "
                      "would leave their edges out.");
        fprintf(s->to, "    unlisted: %s\n", d->unlisted);
    }
    if (d->is_worm && !is_given(d, "inhibitory"))
        fputs("    inhibitory: [GABA] # as is usual for C. elegans\n", s->to);
    for (size_t i = 0; i < s->r->init.keys.count; ++i)
        fprintf(s->to, "    %s\n", s->r->init.keys.items[i]);
}

static nt_engine *load(const draft *d) {
    starter_rewind(d->s);
    write_files(d);
    return starter_try(d->s);
}

/* The first of the usual tables that lies beside the edges, or NULL. */
static const char *table_beside(starter *s) {
    const char *slash = strrchr(s->source, '/');
    for (size_t i = 0; i < NT_COUNT(usual_tables); ++i) {
        const char *path =
            nt_pool_format(&s->pool, "%.*s%s", slash ? (int)(slash + 1 - s->source) : 0, s->source,
                           usual_tables[i]);
        if (path && access(path, R_OK) == 0)
            return starter_path(s, path);
    }
    return NULL;
}

static const nt_connectome *network_of(const nt_engine *engine) {
    return engine->instance->nodes->connectome;
}

/* Whether the tables have at least half of the ids in the edges. */
static bool lists_most(const draft *d) {
    nt_engine *ends = load(&(draft){.s = d->s, .edges = d->edges});
    nt_engine *listed =
        load(&(draft){.s = d->s, .edges = d->edges, .tables = d->tables, .unlisted = "drop"});
    const uint32_t count = ends && listed ? network_of(ends)->neurons : 0;
    size_t shared = 0;
    for (uint32_t i = 0; i < count; ++i)
        shared +=
            nt_connectome_neuron(network_of(listed), nt_neuron_id(ends, NULL, i)) != NT_NO_NAME;
    nt_close(ends);
    nt_close(listed);
    return count && 2 * shared >= count;
}

static nt_engine *load_with_tables(draft *d) {
    starter *s = d->s;
    const word_list *given = &s->r->init.neurons;
    d->tables.items = nt_pool_take(&s->pool, given->count + 1, sizeof *d->tables.items);
    if (!d->tables.items) {
        (void)nt_fail_memory(&s->failure);
        return NULL;
    }
    for (; d->tables.count < given->count; ++d->tables.count) {
        d->tables.items[d->tables.count] = starter_path(s, given->items[d->tables.count]);
        if (!d->tables.items[d->tables.count])
            return NULL;
    }
    if (!given->count && !is_given(d, "neurons")) {
        *d->tables.items = table_beside(s);
        d->tables_are_found = *d->tables.items;
        d->tables.count = d->tables_are_found;
    }
    nt_engine *engine = load(d);
    if (engine || !d->tables.count)
        return engine;
    if (d->tables_are_found && !lists_most(d)) {
        d->misfit = *d->tables.items;
        d->tables.count = 0;
        d->tables_are_found = false;
    }
    d->unlisted = d->tables.count && !is_given(d, "unlisted") ? "add" : NULL;
    return load(d);
}

/* With no transmitters, the key `inhibitory` is refused. */
static bool takes_worm_signs(draft d) {
    d.is_worm = true;
    nt_engine *engine = load(&d);
    const bool takes = engine;
    nt_close(engine);
    return takes;
}

static bool write_matches(starter *s, const word_list *asked) {
    fputc('{', s->to);
    for (size_t i = 0; i < asked->count; ++i) {
        const char *equals = strchr(asked->items[i], '=');
        if (!equals)
            return nt_fail(&s->failure, NT_FAILED_ARGUMENT,
                           "--stimulate takes ids or COLUMN=VALUE, and not both");
        const char *column =
            nt_pool_text(&s->pool, asked->items[i], (size_t)(equals - asked->items[i]));
        word_list values = {0};
        if (!column || !starter_split(s, equals + 1, &values))
            return nt_fail_memory(&s->failure);
        fputs(i ? ", " : "", s->to);
        put_scalar(s->to, column);
        fputs(": ", s->to);
        put_list(s->to, values.items, values.count, 8);
    }
    fputs("}\n", s->to);
    return true;
}

static bool write_stimulated(starter *s, const nt_connectome *network) {
    const word_list *asked = &s->r->init.stimulated;
    const char *senders[MAX_SENDERS];
    word_list ids = {senders, asked->count ? 0 : network_strongest_senders(network, &senders)};
    if (!asked->count)
        starter_doubt(s, 6,
                      "The %zu strongest senders are stimulated; to choose, give --stimulate "
                      "ids or COLUMN=VALUE.",
                      ids.count);
    fputs("      stimulated: ", s->to);
    if (asked->count && strchr(*asked->items, '=') &&
        nt_connectome_neuron(network, *asked->items) == NT_NO_NAME)
        return write_matches(s, asked);
    for (size_t i = 0; i < asked->count; ++i) {
        if (!starter_split(s, asked->items[i], &ids))
            return false;
    }
    fputs("{ids: ", s->to);
    put_list(s->to, ids.items, ids.count, 8);
    fputs("}\n", s->to);
    return true;
}

static bool is_taken(const draft *d, const char *name) {
    bool taken = !isalpha((unsigned char)*name) || strcmp(name, "stimulated") == 0 ||
                 strcmp(name, "all") == 0;
    for (size_t i = 0; i < d->class_count; ++i)
        taken |= strcmp(d->classes[i], name) == 0;
    return taken;
}

static const char *name_class(draft *d, const char *value) {
    char *name = d->classes[d->class_count];
    snprintf(name, NAME_BYTES, "%s", value);
    for (char *c = name; *c; ++c)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    for (size_t number = d->class_count + 1; is_taken(d, name); ++number)
        snprintf(name, NAME_BYTES, "class_%zu", number);
    ++d->class_count;
    return name;
}

static void write_classes(draft *d, nt_engine *engine) {
    FILE *to = d->s->to;
    nt_neuron_table *table = nt_neuron_table_read(engine, NULL);
    const nt_column_info *column = table ? network_class_column(table) : NULL;
    for (size_t i = 1; column && i < column->value_count; ++i) {
        fputs("      ", to);
        put_scalar(to, name_class(d, column->values[i]));
        fputs(": {", to);
        put_scalar(to, column->name);
        fputs(": {exactly: ", to);
        put_scalar(to, column->values[i]);
        fputs("}}\n", to);
    }
    nt_neuron_table_free(table);
}

static void write_scale(const draft *d, const nt_connectome *network) {
    const double scale = network_synapse_scale(network);
    if (is_given(d, "synapse_scale"))
        return;
    starter_comment(d->s, 4, "In mV for each unit of weight. With more, activity spreads further.");
    if (scale != PUBLISHED_SCALE)
        fputs("    # It is only a start, fitted to no data: one stimulated neuron brings a target "
              "to\n"
              "    # its threshold through any of the strongest 5 % of edges.\n",
              d->s->to);
    fprintf(d->s->to, "    synapse_scale: %.3g\n", scale);
}

static bool write_whole(draft *d, nt_engine *engine) {
    starter *s = d->s;
    const nt_connectome *network = network_of(engine);
    d->is_worm = network_is_worm(network) && takes_worm_signs(*d);
    starter_rewind(s);
    starter_comment(s, 0, "Stimulates some of the %u neurons of %s, and counts who answers.",
                    network->neurons, s->source);
    starter_comment(
        s, 0, "`neurotick check` shows which columns were read, and the sign of each transmitter.");
    starter_suggest_run(s, (const char *[]){"--free-run", "--ticks", "1000", "--rates", "rates.csv",
                                            "--report", "report.html", NULL});
    write_files(d);
    write_scale(d, network);
    fputs("    groups:\n", s->to);
    if (!write_stimulated(s, network))
        return false;
    fputs("      all: {}\n", s->to);
    write_classes(d, engine);
    fprintf(s->to,
            "    activate: [{group: stimulated, rate: %d}] # Poisson kicks, in Hz\n"
            "    # silence: [GROUP] keeps a group's spikes from reaching anyone.\n"
            "    rates: {groups: [stimulated, all]}\n\n"
            "outputs:\n  rates: {from: brain.rates, columns: [stimulated_hz, all_hz]}\n",
            STIMULUS_HZ);
    return true;
}

bool write_network_model(starter *s) {
    draft d = {.s = s, .edges = starter_path(s, s->source)};
    nt_engine *engine = d.edges ? load_with_tables(&d) : NULL;
    if (!engine && strchr(s->failure.message, '`'))
        nt_failure_append(&s->failure, ". To init, give a key as --key 'KEY: VALUE'");
    const bool written = engine && write_whole(&d, engine);
    nt_close(engine);
    return written && starter_check(s);
}
