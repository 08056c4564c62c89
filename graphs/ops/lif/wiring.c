/* op: lif. Turns the names in a node's keys into signals, neurons and edges. */
#include <stdlib.h>

#include "graphs/ops/lif/node.h"
#include "kernels/support/random.h"

static const nt_neuron_group *find_group(const nt_node *node, const nt_value *name,
                                         nt_failure *failure) {
    return nt_connectome_group(node->connectome, name->text, NT_FAILED_MODEL, &name->place,
                               failure);
}

static uint64_t hash_group(uint64_t hash, const nt_neuron_group *group) {
    return nt_hash(hash, group->distinct, group->distinct_count * sizeof *group->distinct);
}

static const nt_signal *single_source(nt_node *node, const nt_value *source, nt_failure *failure) {
    const nt_signal *signal = nt_node_source(node, source, failure);
    if (!signal || signal->size == 1)
        return signal;
    nt_failure_set(failure, NT_FAILED_MODEL, &source->place,
                   "'%s' has %u channels, and one value is needed here", signal->name,
                   signal->size);
    return NULL;
}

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
    const nt_neuron_group *group = find_group(node, &feed->group, failure);
    const nt_signal *source = NULL;
    if (group)
        source = (is_drive ? nt_node_source : single_source)(node, &feed->from, failure);
    if (!source)
        return false;
    if (source->size != 1 && source->size != group->count) {
        return nt_fail_model(failure, &feed->from.place,
                             "'%s' has %u channels, but group '%s' has %u neurons; a drive needs "
                             "one for each, or just one",
                             source->name, source->size, group->name, group->count);
    }
    lif->sources[index] = source;
    *reached = is_drive ? (nt_lif_members){group->members, group->count}
                        : (nt_lif_members){group->distinct, group->distinct_count};
    if (!is_drive)
        lif->stimulus_meaning = hash_group(lif->stimulus_meaning, group);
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
    if (total > NT_MOST_NEURONS)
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

/* The members of each listed group, and in `total` their number. */
static nt_lif_members *list_members(nt_node *node, const nt_value *names, size_t *total,
                                    nt_failure *failure) {
    nt_lif_node *lif = node->data;
    nt_lif_members *members = nt_pool_take(&node->plan->pool, names->count, sizeof *members);
    if (!members)
        (void)nt_fail_memory(failure);
    lif->rate_meaning = nt_mix(lif->rate_meaning + names->count);
    *total = 0;
    for (size_t i = 0; members && i < names->count; ++i) {
        const nt_neuron_group *group = find_group(node, &names->items[i], failure);
        if (!group)
            return NULL;
        members[i] = (nt_lif_members){group->distinct, group->distinct_count};
        *total += group->distinct_count;
        lif->rate_meaning = hash_group(lif->rate_meaning, group);
    }
    return members;
}

static bool wire_rates(nt_node *node, const nt_value *value, nt_failure *failure) {
    const nt_lif_rates_config *rates = value->data;
    nt_lif_node *lif = node->data;
    if (!rates->groups.count && !rates->neurons.count)
        return nt_fail_model(failure, &value->place, "'rates' needs 'groups' or 'neurons'");
    size_t total = 0;
    lif->network.groups = list_members(node, &rates->groups, &total, failure);
    const nt_lif_members *lists =
        lif->network.groups ? list_members(node, &rates->neurons, &total, failure) : NULL;
    if (!lists)
        return false;
    if (total > NT_MOST_CHANNELS)
        return nt_fail_model(failure, &rates->neurons.place,
                             "more than 2^24 neurons are listed for rates");
    uint32_t *watched = nt_pool_take(&node->plan->pool, total, sizeof *watched);
    if (!watched)
        return nt_fail_memory(failure);
    lif->network.watched = watched;
    for (size_t i = 0; i < rates->neurons.count; watched += lists[i++].count)
        memcpy(watched, lists[i].neurons, lists[i].count * sizeof *watched);
    lif->arguments.groups = (uint32_t)rates->groups.count;
    lif->arguments.watches = (uint32_t)total;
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
        lif->slot_meaning =
            nt_mix(lif->slot_meaning + ((uint64_t)slots[i].source << 32 | slots[i].target));
    }
    lif->network.slots = slots;
    lif->arguments.slots = (uint32_t)count;
    return slots;
}

static bool wire_plasticity(nt_node *node, const nt_value *value, nt_failure *failure) {
    const nt_lif_plasticity_config *config = value->data;
    nt_lif_node *lif = node->data;
    const nt_neuron_group *pre = find_group(node, &config->pre, failure);
    const nt_neuron_group *post = pre ? find_group(node, &config->post, failure) : NULL;
    lif->reward = post ? single_source(node, &config->reward, failure) : NULL;
    if (!lif->reward)
        return false;
    candidate *candidates = NULL;
    size_t count = 0;
    bool room = find_candidates(node->connectome, pre, post, &candidates, &count) &&
                (!count || keep_heaviest(node, candidates, count, &config->budget));
    free(candidates);
    if (!room)
        return nt_fail_memory(failure);
    return count || nt_fail_model(failure, &value->place,
                                  "no excitatory edge leads from group '%s' to group '%s', so "
                                  "nothing would be plastic",
                                  pre->name, post->name);
}

bool nt_lif_wire(nt_node *node, nt_failure *failure) {
    const nt_lif_config *config = node->config;
    const nt_connectome *connectome = node->connectome;
    const nt_lif_noise_config *noise = config->noise.data;
    nt_lif_node *lif = node->data;
    lif->arguments =
        (nt_lif_arguments){.neurons = connectome->neurons,
                           .tiles = (uint32_t)nt_divide_up(connectome->neurons, NT_LIF_TILE),
                           .kicks = noise ? (uint32_t)noise->kicks.integer : 0,
                           .drives = (uint32_t)config->drive.count,
                           .stimuli = (uint32_t)config->stimulate.count};
    lif->network.rows =
        (nt_lif_rows){connectome->row_start, connectome->targets, connectome->weights};
    lif->neuron_meaning =
        nt_hash(0, connectome->ids.text, connectome->ids.start[connectome->neurons]);
    lif->stimulus_meaning = lif->rate_meaning = lif->slot_meaning = lif->neuron_meaning;
    return wire_feeds(node, failure) &&
           (!config->rates.given || wire_rates(node, &config->rates, failure)) &&
           (!config->plasticity.given || wire_plasticity(node, &config->plasticity, failure));
}
