/* The keys, ports and wiring that the spiking ops share. */
#include "graphs/ops/spiking/spiking.h"

#include <stdarg.h>
#include <stdio.h>

#include "graphs/plan/reach.h"
#include "graphs/plan/scoring.h"
#include "kernels/support/processor.h"
#include "kernels/support/random.h"

typedef struct rates_config {
    nt_value groups, neurons, alpha;
} rates_config;

static const nt_key rates_keys[] = {
    {NT_KEY(rates_config, groups, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "Groups whose mean rates make the port `rates`."},
    {NT_KEY(rates_config, neurons, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "Groups whose neurons each get a channel of the port `neuron_rates`."},
    {NT_KEY(rates_config, alpha, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_ABOVE_MIN,
     .default_text = "0.04", .max = 1, .help = "The share of each new tick in the running mean."},
};

const nt_key_table nt_rates_keys = {NT_KEY_TABLE(rates_config, rates_keys)};

const nt_neuron_group *nt_spiking_group(const nt_node *node, const nt_value *name,
                                        nt_failure *failure) {
    return nt_connectome_group(node->traits.connectome, name->text, NT_FAILED_MODEL, &name->place,
                               failure);
}

static bool list_ids(nt_node *node, const nt_value *ids, nt_neuron_group *group,
                     nt_failure *failure) {
    uint32_t *members = nt_pool_take(&node->plan->pool, ids->count, sizeof *members);
    if (!members)
        return nt_fail_memory(failure);
    for (size_t k = 0; k < ids->count; ++k) {
        const nt_value *id = &ids->items[k];
        members[k] = nt_connectome_neuron(node->traits.connectome, id->text);
        if (members[k] == NT_NO_NAME)
            return nt_fail_model(failure, &id->place, "there is no neuron with the id '%s'",
                                 id->text);
    }
    *group = (nt_neuron_group){.name = "ids", .members = members, .count = (uint32_t)ids->count};
    return true;
}

bool nt_spiking_choose(nt_node *node, const nt_value *name, const nt_value *ids,
                       nt_neuron_group *group, nt_failure *failure) {
    if (name->given == ids->given)
        return nt_fail_model(failure, &name->place, "give the neurons as one of 'group' and 'ids'");
    if (ids->given)
        return list_ids(node, ids, group, failure);
    const nt_neuron_group *named = nt_spiking_group(node, name, failure);
    if (named)
        *group = *named;
    return named;
}

const uint32_t *nt_spiking_mask(nt_node *node, nt_lif_members members) {
    uint32_t *mask = nt_pool_take(&node->plan->pool,
                                  nt_divide_up(node->traits.connectome->neurons, 32), sizeof *mask);
    for (uint32_t k = 0; mask && k < members.count; ++k)
        mask[members.neurons[k] / 32] |= 1U << members.neurons[k] % 32;
    return mask;
}

bool nt_spiking_check_width(const nt_value *key, const nt_signal *source,
                            const nt_neuron_group *group, nt_failure *failure) {
    return source->size == 1 || source->size == group->count ||
           nt_fail_model(failure, &key->place,
                         "'%s' has %u channels, but group '%s' has %u neurons; a drive needs "
                         "one for each, or just one",
                         source->name, source->size, group->name, group->count);
}

uint64_t nt_spiking_hash_group(uint64_t hash, const nt_neuron_group *group) {
    return nt_hash(hash, group->distinct, group->distinct_count * sizeof *group->distinct);
}

void *nt_spiking_state(nt_node *node, const char *name, nt_element element, size_t count,
                       uint64_t fingerprint, void *binding) {
    return nt_node_tensor(node, (nt_tensor_spec){.name = name,
                                                 .element = element,
                                                 .role = NT_TENSOR_STATE,
                                                 .shape = {count},
                                                 .fingerprint = fingerprint,
                                                 .binding = binding});
}

/* Writes the numbers that a group's members have in one trial, and returns their end. */
static uint32_t *number_in_trial(const nt_node *node, const nt_neuron_group *group, uint32_t trial,
                                 uint32_t *to) {
    for (uint32_t k = 0; k < group->distinct_count; ++k)
        *to++ = trial * node->traits.connectome->neurons + group->distinct[k];
    return to;
}

/* The members of each listed group in each trial, which lie end to end; in `total` their number. */
static nt_lif_members *list_members(nt_spiking *spiking, nt_node *node, const nt_value *names,
                                    size_t *total, nt_failure *failure) {
    const uint32_t trials = node->pass->streams;
    spiking->rate_fingerprint = nt_mix(spiking->rate_fingerprint + names->count);
    *total = 0;
    for (size_t i = 0; i < names->count; ++i) {
        const nt_neuron_group *group = nt_spiking_group(node, &names->items[i], failure);
        if (!group)
            return NULL;
        *total += (size_t)trials * group->distinct_count;
        spiking->rate_fingerprint = nt_spiking_hash_group(spiking->rate_fingerprint, group);
    }
    nt_pool *pool = &node->plan->pool;
    nt_lif_members *members = nt_pool_take(pool, trials * names->count + 1, sizeof *members);
    uint32_t *next = nt_pool_take(pool, *total, sizeof *next);
    if (!members || !next) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    for (size_t i = 0; i < trials * names->count; ++i) {
        const nt_neuron_group *group =
            nt_spiking_group(node, &names->items[i % names->count], failure);
        members[i] = (nt_lif_members){next, group->distinct_count};
        next = number_in_trial(node, group, (uint32_t)(i / names->count), next);
    }
    return members;
}

static bool wire_rates(nt_spiking *spiking, nt_node *node, const nt_value *value,
                       nt_lif_rates *sizes, nt_failure *failure) {
    const rates_config *rates = value->data;
    if (!rates->groups.count && !rates->neurons.count)
        return nt_fail_model(failure, &value->place, "'rates' needs 'groups' or 'neurons'");
    size_t total = 0;
    spiking->rated.groups = list_members(spiking, node, &rates->groups, &total, failure);
    const nt_lif_members *lists =
        spiking->rated.groups ? list_members(spiking, node, &rates->neurons, &total, failure)
                              : NULL;
    if (!lists)
        return false;
    if (total > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &rates->neurons.place,
                             "more than 2^24 neurons are listed for rates");
    spiking->rated.watched = lists->neurons;
    sizes->groups = (uint32_t)rates->groups.count * node->pass->streams;
    sizes->watches = (uint32_t)total;
    return true;
}

bool nt_spiking_warn(nt_node *node, nt_failure *failure, const char *format, ...) {
    char line[2 * sizeof failure->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    nt_plan *plan = node->plan;
    plan->warnings = nt_pool_format(&plan->pool, "%snode '%s': %s\n",
                                    plan->warnings ? plan->warnings : "", node->name, line);
    return plan->warnings || nt_fail_memory(failure);
}

static bool pass_on_warnings(nt_node *node, nt_failure *failure) {
    for (const char *line = node->traits.connectome->warnings; line && *line;) {
        const int length = (int)strcspn(line, "\n");
        if (!nt_spiking_warn(node, failure, "%.*s", length, line))
            return false;
        line += length + 1;
    }
    return true;
}

bool nt_spiking_describe(nt_spiking *spiking, nt_node *node, const nt_connectome *connectome,
                         const nt_value *key, nt_lif_rates *rates, nt_failure *failure) {
    const uint32_t neurons = connectome->neurons;
    const uint32_t trials = node->pass->streams;
    node->traits.connectome = connectome;
    if ((uint64_t)trials * neurons > NT_MAX_NEURONS)
        return nt_fail_model(failure, &node->plan->model->batch_place,
                             "%u trials of the %u neurons of '%s' are more than 2^28 neurons",
                             trials, neurons, node->name);
    if (!pass_on_warnings(node, failure))
        return false;
    spiking->rated.tiles = (uint32_t)nt_divide_up((size_t)trials * neurons, NT_LIF_TILE);
    spiking->fingerprint = spiking->rate_fingerprint =
        nt_hash(0, connectome->ids.text, connectome->ids.start[neurons]);
    if (key->given && !wire_rates(spiking, node, key, rates, failure))
        return false;
    if (rates->groups)
        spiking->group_rates =
            nt_node_output(node, "rates", rates->groups / trials, spiking->rate_fingerprint);
    if (rates->watches)
        spiking->neuron_rates = nt_node_output(node, "neuron_rates", rates->watches / trials,
                                               spiking->rate_fingerprint);
    spiking->spikes = nt_node_port(node, "spikes", NT_ELEMENT_BIT, neurons,
                                   nt_round_up(neurons, NT_LIF_TILE), spiking->fingerprint);
    if (!spiking->spikes)
        return nt_fail_memory(failure);
    spiking->spikes->bytes = (size_t)spiking->rated.tiles * NT_LIF_TILE_WORDS * sizeof(uint32_t);
    return true;
}

bool nt_spiking_describe_voltages(nt_spiking *spiking, nt_node *node, const nt_value *name,
                                  const nt_value *ids, nt_failure *failure) {
    nt_neuron_group group;
    if (!nt_spiking_choose(node, name, ids, &group, failure) ||
        !nt_node_check_values(node, group.count, &name->place, failure))
        return false;
    if (!group.count)
        return nt_fail_model(failure, &ids->place, "'voltages' lists no neurons");
    const size_t bytes = group.count * sizeof *group.members;
    nt_signal *port = nt_node_output(node, "voltages", group.count,
                                     nt_hash(spiking->fingerprint, group.members, bytes));
    const char **names = nt_pool_take(&node->plan->pool, group.count, sizeof *names);
    if (!port || !names)
        return nt_fail_memory(failure);
    for (uint32_t k = 0; k < group.count; ++k)
        names[k] = nt_names_text(&node->traits.connectome->ids, group.members[k]);
    port->names = names;
    spiking->voltages = port;
    spiking->probed = group.members;
    return true;
}

void nt_spiking_declare_trials(nt_node *node, const nt_value *first, nt_lif_trials *trials) {
    trials->first = first->integer;
    nt_tensor *tensor = nt_node_declare(node, (nt_tensor_spec){.name = "past_trials",
                                                               .element = NT_ELEMENT_I64,
                                                               .role = NT_TENSOR_STATE,
                                                               .shape = {1},
                                                               .binding = (void *)&trials->past});
    if (tensor)
        tensor->flags |= NT_TENSOR_OPTIONAL | NT_TENSOR_COUNTS_TRIALS;
}

void nt_spiking_declare_rates(const nt_spiking *spiking, nt_node *node, nt_lif_rates *rates) {
    nt_spiking_state(node, "mean_rates", NT_ELEMENT_F64, (size_t)rates->groups + rates->watches,
                     spiking->rate_fingerprint, &rates->means);
}

nt_lif_smoothing nt_spiking_smoothing(const nt_node *node, const nt_value *key) {
    const rates_config *rates = key->data;
    return (nt_lif_smoothing){rates ? rates->alpha.number : 0,
                              (double)NT_SECOND_NS / (double)node->plan->model->period_ns};
}

void nt_spiking_set_fading(nt_node *node, double neuron_seconds, const nt_value *rates) {
    const nt_lif_smoothing smoothing = nt_spiking_smoothing(node, rates);
    const double rate_seconds =
        rates->given ? 1 / (smoothing.alpha * smoothing.ticks_per_second) : 0;
    node->traits.fading_ticks = nt_fading_ticks(node->plan, neuron_seconds + rate_seconds);
}

/* An input has passed its guard, but a node may overflow. */
static bool may_overflow(const nt_edge *edge) {
    return edge->signal->node && edge->signal->element == NT_ELEMENT_F32;
}

bool nt_spiking_lay_out(const nt_spiking *spiking, nt_node *node, nt_lif_rates *rates) {
    for (const nt_edge *edge = node->edges; edge; edge = edge->next) {
        if (may_overflow(edge))
            nt_tally_declare(node, NT_TALLY_NOT_FINITE,
                             nt_count_parts((size_t)node->pass->streams * edge->signal->size));
    }
    nt_node_pending(node, &rates->means, &rates->pending);
    return nt_lif_lay_out_rates(rates, &spiking->rated, &node->arena);
}

void nt_spiking_emit(const nt_spiking *spiking, const nt_emitter *emitter, nt_lif_rates *rates) {
    rates->groups_out = nt_emit_address(emitter, spiking->group_rates);
    rates->neurons_out = nt_emit_address(emitter, spiking->neuron_rates);
}

void nt_spiking_emit_counts(nt_emitter *emitter) {
    const nt_tally *tally = emitter->plan->tallies;
    for (const nt_edge *edge = emitter->node->edges; edge; edge = edge->next) {
        if (!may_overflow(edge))
            continue;
        while (tally->node != emitter->node)
            tally = tally->next;
        nt_emit_count(emitter, tally, edge->signal,
                      (nt_count_arguments){NT_COUNT_CLIPPED, .limit = INFINITY});
        tally = tally->next;
    }
}

void nt_spiking_emit_sources(const nt_emitter *emitter, const nt_signal *const *sources,
                             size_t count, const float *const **table) {
    const float **addresses = NT_ARENA_ADD(emitter->tables, *table, count);
    for (size_t i = 0; addresses && i < count; ++i)
        addresses[i] = nt_emit_address(emitter, sources[i]);
}
