/* op: lif_exp. Turns the entries of `activate` and `silence` into sources and feeds. */
#include "graphs/ops/lif_exp/sparse/node.h"
#include "kernels/support/random.h"

static bool wire_entry(nt_node *node, size_t index, nt_neuron_group *group, nt_failure *failure) {
    const nt_lif_exp_entry_config *entry = nt_lif_exp_entry_at(node->config, index)->data;
    if (!nt_spiking_choose(node, &entry->group, &entry->ids, group, failure))
        return false;
    const nt_value *key = entry->train.given ? &entry->train : &entry->from;
    const nt_signal **source = &((nt_lif_exp_node *)node->data)->sources[index];
    return !key->given || ((*source = nt_node_source(node, key, failure)) &&
                           nt_spiking_check_width(key, *source, group, failure));
}

bool nt_lif_exp_wire(nt_node *node, nt_failure *failure) {
    nt_lif_exp_node *own = node->data;
    const nt_lif_exp_config *c = node->config;
    nt_spiking_set_fading(node, c->tau.number + c->synapse_tau.number + c->delay.number, &c->rates);
    nt_pool *pool = &node->plan->pool;
    const size_t entries = nt_lif_exp_entries(node->config);
    nt_neuron_group *groups = nt_pool_take(pool, entries, sizeof *groups);
    own->sources = nt_pool_take(pool, entries, sizeof(nt_signal *));
    if (!groups || !own->sources)
        return nt_fail_memory(failure);
    size_t total = 0;
    for (size_t index = 0; index < entries; total += groups[index++].count) {
        if (!wire_entry(node, index, &groups[index], failure))
            return false;
    }
    if (total > NT_MAX_NEURONS)
        return nt_fail_model(failure, &node->place,
                             "'%s' activates and silences more than 2^28 neurons", node->name);
    nt_lif_exp_feed *feed = nt_pool_take(pool, total, sizeof *feed);
    if (!feed)
        return nt_fail_memory(failure);
    own->network.feeds = feed;
    own->network.feed_count = (uint32_t)total;
    const uint64_t seed = nt_node_seed(node);
    for (uint32_t index = 0; index < entries; ++index) {
        const bool each = own->sources[index] && own->sources[index]->size > 1;
        for (uint32_t k = 0; k < groups[index].count; ++k) {
            const uint32_t neuron = groups[index].members[k];
            *feed++ = (nt_lif_exp_feed){nt_mix(seed + ((uint64_t)index << 32 | neuron)), neuron,
                                        index, each ? k : 0};
        }
    }
    return true;
}
