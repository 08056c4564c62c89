/* op: lif. Turns the names in a node's keys into signals, neurons and edges. */
#include <stdlib.h>

#include "graphs/ops/lif/node.h"
#include "kernels/support/random.h"

static const nt_lif_feed_config *feed_at(const nt_lif_config *config, size_t index) {
    size_t drives = config->drive.count;
    return index < drives ? config->drive.items[index].data
                          : config->stimulate.items[index - drives].data;
}

/* Finds the source of one drive or stimulus, and returns the neurons that it reaches. */
static bool wire_feed(nt_node *node, uint32_t index, nt_lif_members *reached, nt_failure *failure) {
    nt_lif_node *lif = node->data;
    const nt_lif_feed_config *feed = feed_at(node->config, index);
    bool is_drive = index < lif->arguments.drives;
    const nt_neuron_group *group = nt_spiking_group(node, &feed->group, failure);
    const nt_signal *source = NULL;
    if (group)
        source = is_drive ? nt_node_source(node, &feed->from, failure)
                          : nt_node_data(node, &feed->from, 1, failure);
    if (!source || !nt_spiking_check_width(&feed->from, source, group, failure))
        return false;
    lif->sources[index] = source;
    *reached = is_drive ? (nt_lif_members){group->members, group->count}
                        : (nt_lif_members){group->distinct, group->distinct_count};
    if (!is_drive)
        lif->stimulus_fingerprint = nt_spiking_hash_group(lif->stimulus_fingerprint, group);
    return true;
}

static bool wire_feeds(nt_node *node, nt_failure *failure) {
    nt_lif_node *lif = node->data;
    nt_pool *pool = &node->plan->pool;
    uint32_t feeds = lif->arguments.drives + lif->arguments.stimuli;
    nt_lif_members *reached = nt_pool_take(pool, feeds, sizeof *reached);
    lif->sources = nt_pool_take(pool, feeds, sizeof(nt_signal *));
    if (!reached || !lif->sources)
        return nt_fail_memory(failure);
    size_t total = 0;
    for (uint32_t index = 0; index < feeds; ++index) {
        if (!wire_feed(node, index, &reached[index], failure))
            return false;
        total += reached[index].count;
    }
    if (total > NT_MAX_NEURONS)
        return nt_fail_model(failure, &node->place,
                             "the drives and stimuli of '%s' reach more than 2^28 neurons",
                             node->name);
    nt_lif_injection *injection = nt_pool_take(pool, total, sizeof *injection);
    if (!injection)
        return nt_fail_memory(failure);
    lif->network.injections = injection;
    lif->network.injection_count = (uint32_t)total;
    for (uint32_t index = 0; index < feeds; ++index) {
        for (uint32_t k = 0; k < reached[index].count; ++k)
            *injection++ = (nt_lif_injection){reached[index].neurons[k], index,
                                              lif->sources[index]->size == 1 ? 0 : k};
    }
    return true;
}

typedef struct candidate {
    nt_lif_slot slot;
    float weight;
} candidate;

static int by_edge(const void *left, const void *right) {
    uint32_t a = ((const candidate *)left)->slot.edge;
    uint32_t b = ((const candidate *)right)->slot.edge;
    return (a > b) - (a < b);
}

static int heaviest_first(const void *left, const void *right) {
    float a = ((const candidate *)left)->weight;
    float b = ((const candidate *)right)->weight;
    return a == b ? by_edge(left, right) : (a < b) - (a > b);
}

/* Lists the edges that may be plastic into a malloc'd array. */
static bool find_candidates(const nt_connectome *connectome, const nt_neuron_group *pre,
                            const nt_neuron_group *post, candidate **found, size_t *count) {
    bool *in_post = nt_allocate(connectome->neurons, sizeof *in_post);
    if (!in_post)
        return false;
    for (uint32_t k = 0; k < post->count; ++k)
        in_post[post->members[k]] = true;
    size_t capacity = 0;
    bool room = true;
    for (uint32_t k = 0; room && k < pre->distinct_count; ++k) {
        uint32_t source = pre->distinct[k];
        for (uint32_t edge = connectome->row_start[source];
             room && edge < connectome->row_start[source + 1]; ++edge) {
            uint32_t target = connectome->targets[edge];
            if (!in_post[target] || target == source || connectome->weights[edge] <= 0)
                continue;
            room = nt_reserve(found, &capacity, *count + 1, sizeof **found);
            if (room)
                (*found)[(*count)++] =
                    (candidate){{source, target, edge}, connectome->weights[edge]};
        }
    }
    free(in_post);
    return room;
}

static bool keep_heaviest(nt_node *node, candidate *candidates, size_t count,
                          const nt_value *budget) {
    nt_lif_node *lif = node->data;
    if (budget->given && (size_t)budget->integer < count) {
        qsort(candidates, count, sizeof *candidates, heaviest_first);
        count = (size_t)budget->integer;
    }
    qsort(candidates, count, sizeof *candidates, by_edge);
    nt_lif_slot *slots = nt_pool_take(&node->plan->pool, count, sizeof *slots);
    for (size_t i = 0; slots && i < count; ++i) {
        slots[i] = candidates[i].slot;
        lif->slot_fingerprint =
            nt_mix(lif->slot_fingerprint + ((uint64_t)slots[i].source << 32 | slots[i].target));
    }
    lif->network.slots = slots;
    lif->arguments.slots = (uint32_t)count;
    return slots;
}

static bool wire_plasticity(nt_node *node, const nt_value *value, nt_failure *failure) {
    const nt_plasticity_config *config = value->data;
    nt_lif_node *lif = node->data;
    const nt_neuron_group *pre = nt_spiking_group(node, &config->pre, failure);
    const nt_neuron_group *post = pre ? nt_spiking_group(node, &config->post, failure) : NULL;
    lif->reward = post ? nt_node_data(node, &config->reward, 1, failure) : NULL;
    if (!lif->reward)
        return false;
    candidate *candidates = NULL;
    size_t count = 0;
    bool room = find_candidates(node->traits.connectome, pre, post, &candidates, &count) &&
                (!count || keep_heaviest(node, candidates, count, &config->budget));
    free(candidates);
    lif->candidates = count;
    if (!room)
        return nt_fail_memory(failure);
    return count || nt_fail_model(failure, &value->place,
                                  "no excitatory edge leads from group '%s' to group '%s', so "
                                  "nothing would be plastic",
                                  pre->name, post->name);
}

bool nt_lif_wire(nt_node *node, nt_failure *failure) {
    const nt_lif_config *config = node->config;
    const nt_connectome *connectome = config->connectome.data;
    const nt_lif_noise_config *noise = config->noise.data;
    nt_lif_node *lif = node->data;
    lif->arguments = (nt_lif_arguments){.neurons = connectome->neurons,
                                        .kicks = noise ? (uint32_t)noise->kicks.integer : 0,
                                        .drives = (uint32_t)config->drive.count,
                                        .stimuli = (uint32_t)config->stimulate.count};
    lif->network.rows = nt_spiking_rows(connectome);
    if (!nt_spiking_describe(&lif->spiking, node, connectome, &config->rates, &lif->arguments.rates,
                             failure))
        return false;
    nt_spiking_set_fading(node, config->tau.number, &config->rates);
    lif->arguments.tiles = lif->spiking.rated.tiles;
    lif->stimulus_fingerprint = lif->slot_fingerprint = lif->spiking.fingerprint;
    return wire_feeds(node, failure) &&
           (!config->plasticity.given || wire_plasticity(node, &config->plasticity, failure));
}
