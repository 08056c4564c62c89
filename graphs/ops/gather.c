/* op: gather. Any channels of several signals, in any order. */
#include <stdlib.h>
#include <string.h>

#include "graphs/model/names.h"
#include "graphs/model/suggest.h"
#include "graphs/plan/rollout/rollout.h"
#include "kernels/glue/shuffle.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, channels;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LIST,
     .help = "The signals."},
    {NT_KEY(config, channels, NT_KEY_CHANNEL), .flags = NT_KEY_REQUIRED | NT_KEY_LIST,
     .help = "Which to take: by name, as `source.name`, or counted from 0 through the signals side "
             "by side. They may repeat."},
};

/* A source, and the number of its first channel. */
typedef struct source {
    const nt_signal *signal;
    size_t start;
} source;

typedef struct gather_node {
    source *sources;
    size_t source_channels;
    uint32_t *channels; /* the numbers of those that it takes */
    /* The kernels' tables. */
    const nt_shuffle_pick *picks;
    const nt_shuffle_run *runs;
    const uint32_t *starts;
    const uint32_t *copies;
} gather_node;

static bool connect_sources(nt_node *node, nt_failure *failure) {
    const nt_value *from = &((const config *)node->config)->from;
    gather_node *gather = node->data;
    if (!from->count)
        return nt_fail_model(failure, &from->place, "'from' must list at least one source");
    gather->sources = nt_pool_take(&node->plan->pool, from->count, sizeof *gather->sources);
    if (!gather->sources)
        return nt_fail_memory(failure);
    for (size_t i = 0; i < from->count; ++i) {
        const nt_signal *x = nt_node_source(node, &from->items[i], failure);
        if (!x)
            return false;
        gather->sources[i] = (source){x, gather->source_channels};
        gather->source_channels += x->size;
    }
    return gather->source_channels <= NT_MAX_CHANNELS ||
           nt_fail_model(failure, &from->place,
                         "these come to %zu channels, and at most 2^24 can be gathered from",
                         gather->source_channels);
}

/* What the sources' channels are called, each with and without its source's name. */
typedef struct directory {
    nt_names names;
    uint32_t *channels; /* for each of those: its number, or SEVERAL */
    size_t capacity;
} directory;

#define SEVERAL UINT32_MAX

static bool enter(directory *d, const char *name, size_t channel) {
    const uint32_t next = d->names.count;
    const uint32_t number = name ? nt_names_add(&d->names, name, strlen(name)) : NT_NO_NAME;
    if (number == NT_NO_NAME ||
        !nt_reserve(&d->channels, &d->capacity, d->names.count, sizeof *d->channels))
        return false;
    d->channels[number] = number == next ? (uint32_t)channel : SEVERAL;
    return true;
}

static bool fill_directory(directory *d, const nt_node *node) {
    const gather_node *gather = node->data;
    const size_t count = nt_node_import(node) ? 0 : ((const config *)node->config)->from.count;
    nt_pool pool = {0};
    bool filled = true;
    for (const source *s = gather->sources; s < gather->sources + count; ++s) {
        const char *const *names = s->signal->names;
        const char *owner = nt_signal_short_name(s->signal);
        for (uint32_t i = 0; filled && names && i < s->signal->size; ++i)
            filled = enter(d, names[i], s->start + i) &&
                     enter(d, nt_pool_format(&pool, "%s.%s", owner, names[i]), s->start + i);
    }
    nt_pool_release(&pool);
    return filled;
}

static bool find_channel(nt_node *node, const directory *d, size_t index, nt_failure *failure) {
    const nt_value *item = &((const config *)node->config)->channels.items[index];
    gather_node *gather = node->data;
    const uint32_t number = nt_names_find(&d->names, item->text, strlen(item->text));
    node->traits.picks_by_name &= number != NT_NO_NAME;
    if (d->channels && number != NT_NO_NAME) {
        gather->channels[index] = d->channels[number];
        return d->channels[number] != SEVERAL ||
               nt_fail_model(failure, &item->place,
                             "several channels are called '%.80s'; write SOURCE.%.80s, or a number",
                             item->text, item->text);
    }
    gather->channels[index] = (uint32_t)item->integer;
    if (item->integer >= 0)
        return (uint64_t)item->integer < gather->source_channels ||
               nt_fail_model(failure, &item->place,
                             "there is no channel %lld, since those of 'from' are 0 to %zu",
                             (long long)item->integer, gather->source_channels - 1);
    if (!d->names.count)
        return nt_fail_model(
            failure, &item->place,
            "no channel of 'from' is called '%.80s'; give an input 'columns', or a node 'names'",
            item->text);
    nt_suggestion suggestion = {.unknown = item->text};
    for (uint32_t i = 0; i < d->names.count; ++i)
        nt_suggestion_offer(&suggestion, nt_names_text(&d->names, i));
    return nt_fail_suggesting(failure, NT_FAILED_MODEL, &item->place, &suggestion,
                              "no channel of 'from' is called '%.80s'", item->text);
}

static bool find_channels(nt_node *node, nt_failure *failure) {
    const nt_value *channels = &((const config *)node->config)->channels;
    gather_node *gather = node->data;
    if (!channels->count || channels->count > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &channels->place,
                             "this lists %zu channels, and a port has between 1 and 2^24",
                             channels->count);
    gather->channels = nt_pool_take(&node->plan->pool, channels->count, sizeof *gather->channels);
    directory d = {0};
    bool found = (gather->channels && fill_directory(&d, node)) || nt_fail_memory(failure);
    node->traits.picks_by_name = true;
    for (size_t i = 0; found && i < channels->count; ++i)
        found = find_channel(node, &d, i, failure);
    nt_names_release(&d.names);
    free(d.channels);
    return found;
}

/* Where the port's channel `index` comes from, by bisection. */
static nt_shuffle_pick pick_at(const nt_node *node, size_t index) {
    const config *c = node->config;
    const source *sources = ((const gather_node *)node->data)->sources;
    const size_t channel = ((const gather_node *)node->data)->channels[index];
    size_t low = 0;
    for (size_t high = c->from.count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        if (sources[middle].start <= channel)
            low = middle;
        else
            high = middle;
    }
    return (nt_shuffle_pick){(uint32_t)low, (uint32_t)(channel - sources[low].start)};
}

/* An input's channel that is taken by name is the same one wherever an edit moves its column. */
static uint64_t add_to_fingerprint(uint64_t fingerprint, nt_source_channel pick, bool by_name) {
    const nt_signal *x = pick.signal->live;
    if (by_name && !x->node)
        return nt_hash_text(nt_hash_text(fingerprint, x->name), x->names[pick.channel]);
    return nt_mix(nt_mix(fingerprint + x->fingerprint) + pick.channel);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    gather_node *gather = node->data;
    if (!connect_sources(node, failure) || !find_channels(node, failure))
        return false;
    const uint32_t size = (uint32_t)c->channels.count;
    nt_shuffle_pick *picks = NT_ARENA_ADD(&node->arena, gather->picks, size);
    nt_source_channel *origins = nt_pool_take(&node->plan->pool, size, sizeof *origins);
    if (!picks || !origins)
        return nt_fail_memory(failure);
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < size; ++i) {
        picks[i] = pick_at(node, i);
        origins[i] =
            (nt_source_channel){gather->sources[picks[i].source].signal, picks[i].channel, 0};
        fingerprint = add_to_fingerprint(fingerprint, origins[i], node->traits.picks_by_name);
    }
    nt_node_output(node, "y", size, fingerprint);
    nt_node_name_picks(node, origins);
    node->traits.picks = origins;
    node->cost.tick_ns = 0.5 * size;
    nt_node_summarise(node, "%u of %zu channels", size, gather->source_channels);
    return true;
}

/* Returns false if the pick does not continue the run. */
static bool extend_run(nt_shuffle_run *run, nt_shuffle_pick pick) {
    const int64_t distance = (int64_t)pick.channel - run->first.channel;
    if (pick.source != run->first.source)
        return false;
    if (run->length == 1)
        run->stride = (int32_t)distance;
    if (distance != (int64_t)run->stride * run->length)
        return false;
    ++run->length;
    return true;
}

static bool lay_out_runs(nt_node *node) {
    gather_node *gather = node->data;
    nt_shuffle_run *runs = nt_allocate(node->main_port->size, sizeof *runs);
    if (!runs)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < node->main_port->size; ++i) {
        const nt_shuffle_pick pick = pick_at(node, i);
        if (!count || !extend_run(&runs[count - 1], pick))
            runs[count++] = (nt_shuffle_run){.first = pick, .length = 1};
    }
    NT_ARENA_COPY(&node->arena, gather->runs, runs, count);
    free(runs);
    return true;
}

/* Sorts the port's channels by those that they copy, by counting. */
static bool lay_out_copies(nt_node *node) {
    const nt_value *channels = &((const config *)node->config)->channels;
    gather_node *gather = node->data;
    uint32_t *starts = NT_ARENA_ADD(&node->arena, gather->starts, gather->source_channels + 1);
    uint32_t *copies = NT_ARENA_ADD(&node->arena, gather->copies, channels->count);
    if (!starts || !copies)
        return false;
    for (size_t i = 0; i < channels->count; ++i)
        ++starts[gather->channels[i]];
    for (size_t i = 0; i < gather->source_channels; ++i)
        starts[i + 1] += starts[i];
    for (size_t i = channels->count; i--;)
        copies[--starts[gather->channels[i]]] = (uint32_t)i;
    return true;
}

static bool lay_out(nt_node *node) {
    if (!node->plan->target.cuda && !lay_out_runs(node))
        return false;
    return !nt_node_goes_backward(node) || lay_out_copies(node);
}

/* An input's address depends on the frame, so each step has its own table of sources. */
static void emit_act(const nt_node *node, nt_emitter *emitter) {
    const gather_node *gather = node->data;
    const size_t count = ((const config *)node->config)->from.count;
    nt_shuffle_arguments *a =
        nt_emit(emitter, &nt_shuffle_kernel,
                &(nt_shuffle_arguments){.rows = nt_node_rows(node),
                                        .width = node->main_port->size,
                                        .source_count = (uint32_t)count,
                                        .picks = gather->picks,
                                        .runs = gather->runs,
                                        .y = nt_emit_address(emitter, node->main_port)});
    nt_shuffle_source *table = a ? NT_ARENA_ADD(emitter->tables, a->sources, count) : NULL;
    for (size_t i = 0; table && i < count; ++i) {
        const nt_signal *x = gather->sources[i].signal;
        table[i] = (nt_shuffle_source){nt_emit_address(emitter, x), x->size};
    }
}

static void emit_backward(const nt_node *node, nt_emitter *emitter) {
    const gather_node *gather = node->data;
    const uint32_t *starts = gather->starts;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next) {
        const nt_signal *x = edge->signal;
        if (x->gradient)
            nt_emit(emitter, &nt_shuffle_back_kernel,
                    &(nt_shuffle_back_arguments){.rows = nt_node_rows(node),
                                                 .width = x->size,
                                                 .y_width = node->main_port->size,
                                                 .starts = starts,
                                                 .copies = gather->copies,
                                                 .gradient = node->main_port->gradient,
                                                 .to = {x->gradient, edge->adds}});
        starts += x->size;
    }
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    if (emitter->phase == NT_PHASE_ACT)
        emit_act(node, emitter);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        emit_backward(node, emitter);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const nt_source_channel *picks = node->traits.picks;
    const uint32_t size = node->main_port->size;
    for (uint32_t i = 0; i < size; ++i)
        nt_rollout_source(r, picks[i].signal);
    nt_slots y = {0};
    for (uint32_t i = 0, length = 1; i < size; i += length, length = 1) {
        while (i + length < size && picks[i + length].signal == picks[i].signal &&
               picks[i + length].channel == picks[i].channel + length)
            ++length;
        y = nt_rollout_join(
            r, y, nt_slots_part(nt_rollout_source(r, picks[i].signal), picks[i].channel, length));
    }
    nt_rollout_set_port(r, node->main_port, y);
}

const nt_op nt_gather_op = {
    .name = "gather",
    .help = "Chosen channels of some signals, in any order.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(gather_node),
    .can = NT_OP_LAYER | NT_OP_RELAYS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
