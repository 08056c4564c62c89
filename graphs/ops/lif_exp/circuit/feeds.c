/* op: lif_exp. What reaches a circuit's neurons from outside: the entries of `activate`, `silence`,
 * `drive` and `poisson`, in that order. */
#include "graphs/ops/lif_exp/circuit/node.h"
#include "graphs/plan/scoring.h"
#include "kernels/support/buckets.h"

static size_t first_poisson(const nt_lif_exp_config *c) {
    return nt_lif_exp_entries(c) + c->drive.count;
}

static const nt_lif_exp_entry_config *entry_at(const nt_lif_exp_config *c, size_t index) {
    if (index < nt_lif_exp_entries(c))
        return nt_lif_exp_entry_at(c, index)->data;
    return index < first_poisson(c) ? c->drive.items[index - nt_lif_exp_entries(c)].data
                                    : c->poisson.items[index - first_poisson(c)].data;
}

static nt_circuit_entry_kind kind_at(const nt_lif_exp_config *c, size_t index) {
    if (index < c->activate.count)
        return entry_at(c, index)->train.given ? NT_CIRCUIT_TRAIN : NT_CIRCUIT_KICKS;
    if (index < nt_lif_exp_entries(c))
        return NT_CIRCUIT_SILENCE;
    return index < first_poisson(c) ? NT_CIRCUIT_DRIVE : NT_CIRCUIT_POISSON;
}

/* An entry of `drive` or `poisson` is for all neurons unless it says which, and then its group has
 * no `members`. */
static bool find_group(nt_node *node, const nt_lif_exp_entry_config *entry, nt_neuron_group *group,
                       nt_failure *failure) {
    *group = (nt_neuron_group){.name = node->name, .count = node->traits.connectome->neurons};
    return (!entry->group.given && !entry->ids.given) ||
           nt_spiking_choose(node, &entry->group, &entry->ids, group, failure);
}

static bool wire_entry(nt_node *node, size_t index, nt_neuron_group *group, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    nt_circuit_node *own = node->data;
    const nt_lif_exp_entry_config *entry = entry_at(c, index);
    const nt_signal **source = &own->sources[index];
    if (!find_group(node, entry, group, failure))
        return false;
    if (entry->train.given && nt_circuit_of(node)->shape.steps > NT_LIF_EXP_MAX_STEPS)
        return nt_fail_model(failure, &entry->train.place,
                             "a 'train' has bits for 24 steps, and a tick here has %u",
                             nt_circuit_of(node)->shape.steps);
    if (index >= first_poisson(c) && !entry->rate.given && !entry->from.given)
        return nt_fail_model(failure, &entry->weight.place, "Poisson input needs 'rate' or 'from'");
    if (index < nt_lif_exp_entries(c)) {
        *source = own->common.sources[index];
    } else if (entry->from.given) {
        *source = nt_node_source(node, &entry->from, failure);
        if (!*source || !nt_spiking_check_width(&entry->from, *source, group, failure))
            return false;
    }
    /* Adding Poisson input leaves the noise of the others as it was. */
    const uint64_t seed =
        index < first_poisson(c)
            ? nt_node_seed(node) + ((uint64_t)index << 32)
            : nt_random_at(nt_hash_text(nt_node_seed(node), "poisson"), index - first_poisson(c));
    own->network.entries[index] = (nt_circuit_entry){
        .kind = kind_at(c, index), .width = *source ? (*source)->size : 0, .seed = seed};
    return true;
}

static bool list_feeds(nt_node *node, const nt_neuron_group *groups, size_t total) {
    nt_circuit_network *network = &((nt_circuit_node *)node->data)->network;
    nt_circuit_arguments *a = nt_circuit_of(node);
    uint32_t *start = NT_ARENA_ADD(&node->arena, a->feed_start, (size_t)a->shape.neurons + 1);
    nt_circuit_feed *feeds = NT_ARENA_ADD(&node->arena, a->feeds, total);
    if (!start || !feeds)
        return false;
    for (int fills = 0; fills < 2; ++fills) {
        for (uint32_t entry = 0; entry < a->entry_count; ++entry) {
            for (uint32_t k = 0; k < groups[entry].count; ++k) {
                const uint32_t at = start[groups[entry].members ? groups[entry].members[k] : k]++;
                if (fills)
                    feeds[at] = (nt_circuit_feed){entry, k};
            }
        }
        if (!fills)
            nt_buckets_open(start, a->shape.neurons);
    }
    nt_buckets_close(start, a->shape.neurons);
    network->feed_start = start;
    network->feeds = feeds;
    return true;
}

bool nt_circuit_wire_feeds(nt_node *node, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    nt_circuit_node *own = node->data;
    nt_pool *pool = &node->plan->pool;
    const size_t entries = first_poisson(c) + c->poisson.count;
    nt_circuit_of(node)->entry_count = (uint32_t)entries;
    nt_neuron_group *groups = nt_pool_take(pool, entries, sizeof *groups);
    own->sources = nt_pool_take(pool, entries, sizeof(nt_signal *));
    own->network.entries = nt_pool_take(pool, entries, sizeof(nt_circuit_entry));
    if (!groups || !own->sources || !own->network.entries)
        return nt_fail_memory(failure);
    if (!nt_lif_exp_wire(node, failure))
        return false;
    size_t total = 0;
    for (size_t index = 0; index < entries; total += groups[index++].count) {
        if (!wire_entry(node, index, &groups[index], failure))
            return false;
    }
    if (total > NT_MAX_VALUES)
        return nt_fail_model(failure, &node->place,
                             "the inputs of '%s' list more than 2^30 neurons", node->name);
    return list_feeds(node, groups, total) || nt_fail_memory(failure);
}

/* With fewer inputs, each is stronger so that the variance stays, and a steady current makes up the
 * mean. */
static void derive_poisson(const nt_node *node, const nt_lif_exp_config *c,
                           const nt_lif_exp_entry_config *given, nt_circuit_entry *entry) {
    const double share = nt_circuit_indegree_scale(c);
    const double sources = given->sources.given ? (double)given->sources.integer : 1;
    const bool steady = c->background.integer == NT_BACKGROUND_DC;
    entry->channel = nt_circuit_of(node)->shape.channels > 1 && given->weight.number < 0;
    entry->weight = given->weight.number / sqrt(share);
    entry->gain = steady ? 0 : share * sources * c->step.number;
    entry->steady_gain = (steady ? 1 : 1 - sqrt(share)) * sources * given->weight.number;
    if (!entry->width)
        nt_poisson_tabulate(&entry->table, entry->offset * entry->gain, NT_POISSON_TABULATED);
}

void nt_circuit_derive_entries(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena) {
    nt_circuit_node *own = node->data;
    nt_circuit_arguments *a = nt_circuit_of(node);
    nt_circuit_entry *entries =
        NT_ARENA_COPY(arena, a->entries, own->network.entries, a->entry_count);
    nt_count_range *ranges = NT_ARENA_ADD(arena, own->ranges, c->poisson.count);
    for (size_t i = 0; entries && ranges && i < a->entry_count; ++i) {
        const nt_lif_exp_entry_config *given = entry_at(c, i);
        nt_circuit_entry *entry = &entries[i];
        entry->offset = entry->kind == NT_CIRCUIT_SILENCE ? !given->from.given : given->rate.number;
        entry->gain = entry->kind == NT_CIRCUIT_DRIVE ? given->gain.number : c->step.number;
        entry->restless = i < c->activate.count && !given->refractory.integer;
        if (entry->kind != NT_CIRCUIT_POISSON)
            continue;
        derive_poisson(node, c, given, entry);
        ranges[i - first_poisson(c)] = (nt_count_range){-entry->offset, HUGE_VAL, false};
    }
}

bool nt_circuit_declare_rate_tallies(nt_node *node) {
    const nt_lif_exp_config *c = node->config;
    nt_circuit_node *own = node->data;
    own->rate_tallies = nt_pool_take(&node->plan->pool, c->poisson.count, sizeof(nt_tally *));
    for (size_t i = 0; own->rate_tallies && i < c->poisson.count; ++i) {
        const nt_signal *source = own->sources[first_poisson(c) + i];
        if (source)
            own->rate_tallies[i] =
                nt_tally_declare(node, NT_TALLY_BAD_RATES,
                                 nt_count_parts((size_t)source->size * node->pass->streams));
    }
    return own->rate_tallies;
}

void nt_circuit_emit_rate_tallies(const nt_node *node, nt_emitter *emitter) {
    const nt_lif_exp_config *c = node->config;
    const nt_circuit_node *own = node->data;
    for (size_t i = 0; i < c->poisson.count; ++i)
        nt_emit_count(emitter, own->rate_tallies[i], own->sources[first_poisson(c) + i],
                      (nt_count_arguments){NT_COUNT_OUTSIDE, .range = own->ranges + i});
}
