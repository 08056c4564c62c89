/* Gives, makes up, finds and compares the names of channels. */
#include "graphs/plan/channel_names.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/model/names.h"
#include "graphs/model/suggest.h"
#include "kernels/support/random.h"

static bool list_distinct(const nt_value *given, const char **names, nt_failure *failure) {
    nt_names seen = {0};
    bool good = true;
    for (uint32_t i = 0; good && i < given->count; ++i) {
        names[i] = given->items[i].text;
        const uint32_t number = nt_names_add(&seen, names[i], strlen(names[i]));
        if (number == NT_NO_NAME)
            good = nt_fail_memory(failure);
        else if (number != i)
            good =
                nt_fail_model(failure, &given->items[i].place, "'%.80s' is named twice", names[i]);
    }
    nt_names_release(&seen);
    return good;
}

bool nt_node_take_given_names(nt_node *node, nt_failure *failure) {
    const nt_value *given = nt_node_given_names(node);
    nt_signal *port = node->main_port;
    if (!given)
        return true;
    if (given->count != port->size)
        return nt_fail_model(failure, &given->place, "node '%s' has %u channels, but %zu names",
                             node->name, port->size, given->count);
    const char **names = nt_pool_take(&node->plan->pool, given->count, sizeof *names);
    port->names = names;
    return names ? list_distinct(given, names, failure) : nt_fail_memory(failure);
}

const char *nt_signal_short_name(const nt_signal *signal) {
    const nt_signal *live = signal->live;
    return live->node && live == live->node->main_port ? live->node->name : live->name;
}

static const char *make_name(nt_pool *pool, nt_source_channel pick, bool with_source) {
    const nt_signal *x = pick.signal;
    const char *source = nt_signal_short_name(x);
    const char *name =
        !x->names     ? x->size == 1 ? source : nt_pool_format(pool, "%s.%u", source, pick.channel)
            : with_source ? nt_pool_format(pool, "%s.%s", source, x->names[pick.channel])
                      : x->names[pick.channel];
    return name && pick.lag ? nt_pool_format(pool, "%s[t-%u]", name, pick.lag) : name;
}

/* Whether channels of two sources have one name. Out of memory, it says that they do. */
static bool share_a_name(const nt_source_channel *picks, uint32_t count) {
    nt_names seen = {0};
    const nt_signal **owners = nt_allocate(count, sizeof(nt_signal *));
    bool shared = !owners;
    for (const nt_source_channel *pick = picks; !shared && pick < picks + count; ++pick) {
        if (!pick->signal->names)
            continue;
        const char *name = pick->signal->names[pick->channel];
        const uint32_t number = nt_names_add(&seen, name, strlen(name));
        shared = number == NT_NO_NAME || (owners[number] && owners[number] != pick->signal);
        if (!shared)
            owners[number] = pick->signal;
    }
    free((void *)owners);
    nt_names_release(&seen);
    return shared;
}

static bool makes_names(const nt_node *node) {
    bool any = false;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next)
        any |= edge->signal->names != NULL;
    return any && node->main_port && node->main_port->size <= NT_MAX_MADE_NAMES &&
           !nt_node_import(node);
}

void nt_node_name_picks(nt_node *node, const nt_source_channel *picks) {
    if (!makes_names(node))
        return;
    nt_signal *port = node->main_port;
    const bool with_source = share_a_name(picks, port->size);
    const char **names = nt_pool_take(&node->plan->pool, port->size, sizeof *names);
    node->arena.exhausted |= !names;
    for (uint32_t i = 0; !node->arena.exhausted && i < port->size; ++i) {
        names[i] = make_name(&node->plan->pool, picks[i], with_source);
        node->arena.exhausted |= !names[i];
    }
    port->names = names;
}

void nt_node_name_as_sources(nt_node *node) {
    if (!makes_names(node))
        return;
    nt_source_channel *picks = nt_allocate(node->main_port->size, sizeof *picks);
    node->arena.exhausted |= !picks;
    if (!picks)
        return;
    size_t count = 0;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next) {
        for (uint32_t i = 0; i < edge->signal->size; ++i)
            picks[count++] = (nt_source_channel){edge->signal, i, 0};
    }
    nt_node_name_picks(node, picks);
    free(picks);
}

bool nt_signal_find_channel(const nt_signal *signal, const nt_value *wanted, uint32_t *channel,
                            nt_failure *failure) {
    const char *source = nt_signal_short_name(signal);
    size_t found = 0;
    for (uint32_t i = 0; signal->names && i < signal->size; ++i) {
        if (strcmp(signal->names[i], wanted->text) == 0 && !found++)
            *channel = i;
    }
    if (found)
        return found == 1 ||
               nt_fail_model(failure, &wanted->place, "'%s' has %zu channels called '%.80s'",
                             source, found, wanted->text);
    if (wanted->integer >= 0 && wanted->integer < signal->size) {
        *channel = (uint32_t)wanted->integer;
        return true;
    }
    nt_suggestion suggestion = {.unknown = wanted->text};
    for (uint32_t i = 0; signal->names && i < signal->size; ++i)
        nt_suggestion_offer(&suggestion, signal->names[i]);
    return nt_fail_suggesting(failure, NT_FAILED_MODEL, &wanted->place, &suggestion,
                              "'%s' has channels 0 to %u, and none is '%.80s'", source,
                              signal->size - 1, wanted->text);
}

bool nt_signals_check_order(const nt_signal *a, const nt_signal *b, const nt_place *place,
                            nt_failure *failure) {
    if (!a->names || !b->names || a->names == b->names || a->size != b->size)
        return true;
    uint32_t first = 0;
    while (first < a->size && strcmp(a->names[first], b->names[first]) == 0)
        ++first;
    uint64_t difference = 0;
    for (uint32_t i = first; i < a->size; ++i)
        difference += nt_mix(nt_hash_text(0, a->names[i])) - nt_mix(nt_hash_text(0, b->names[i]));
    return first == a->size || difference ||
           nt_fail_model(failure, place,
                         "'%s' and '%s' have the same channels in another order: channel %u is "
                         "'%.80s' in one and '%.80s' in the other. Reorder one by name with a "
                         "'gather' node, or give it other 'names'",
                         nt_signal_short_name(a), nt_signal_short_name(b), first, a->names[first],
                         b->names[first]);
}
