/* op: lif_exp. Reads `projections`: their ends, rules, weights and delays, at the model's scale. */
#include "graphs/ops/lif_exp/circuit/node.h"

/* A projection being read. */
typedef struct reading {
    nt_node *node;
    const nt_lif_exp_config *model;
    const nt_projection_config *c;
    nt_circuit_projection *p;
    const nt_neuron_group *from;
    const nt_neuron_group *to;
    nt_failure *failure;
} reading;

static double share_of_neurons(const nt_lif_exp_config *c) {
    return c->scale.given ? c->scale.number : 1;
}

static bool is_scaled(const nt_lif_exp_config *c) {
    return share_of_neurons(c) != 1 || nt_circuit_indegree_scale(c) != 1;
}

/* Settle reads its spikes, so it may in turn depend on this node. */
static const nt_circuit_guest *find_guest(const reading *r) {
    nt_circuit_node *own = r->node->data;
    nt_circuit_shape *shape = &nt_circuit_of(r->node)->shape;
    const nt_value *name = &r->c->network;
    const nt_node *other = nt_plan_find_node(r->node->plan, name->text, strlen(name->text));
    const char *fault = !other                      ? "there is no node of that name"
                        : other == r->node          ? "that is this node; leave the key out"
                        : !other->traits.connectome ? "that node is no spiking network"
                                                    : NULL;
    if (fault) {
        nt_failure_set(r->failure, NT_FAILED_MODEL, &name->place, "'network' is '%.80s', but %s",
                       name->text, fault);
        return NULL;
    }
    nt_circuit_guest *guest = own->guests;
    while (guest->spikes && guest->spikes->node != other)
        ++guest;
    if (guest->spikes)
        return guest;
    const nt_signal *port = other->main_port;
    while (port->element != NT_ELEMENT_BIT)
        port = port->next_port;
    if (port->steps > shape->steps) {
        nt_failure_set(r->failure, NT_FAILED_MODEL, &name->place,
                       "a neuron of '%s' could fire twice in one step of '%s', and a spike would "
                       "be lost; give '%s' a 'step' that is no longer than theirs",
                       other->name, r->node->name, r->node->name);
        return NULL;
    }
    *guest = (nt_circuit_guest){nt_node_read(r->node, port, r->failure), nt_circuit_senders(shape)};
    ++own->guest_count;
    shape->guests += port->size;
    if ((uint64_t)shape->trials * nt_circuit_senders(shape) <= NT_MAX_VALUES)
        return guest->spikes ? guest : NULL;
    nt_failure_set(r->failure, NT_FAILED_MODEL, &name->place,
                   "the coupled networks have more than 2^30 neurons");
    return NULL;
}

/* A silenced neuron's spikes are in its network's port, and yet must reach no target. */
static bool check_unsilenced(const reading *r, nt_node *other) {
    const nt_lif_exp_config *c = other->config;
    if (other->op != r->node->op || !c->silence.count)
        return true;
    const uint32_t *sources = nt_spiking_mask(other, r->p->rule.sources);
    if (!sources)
        return nt_fail_memory(r->failure);
    for (size_t i = 0; i < c->silence.count; ++i) {
        const nt_lif_exp_entry_config *entry = c->silence.items[i].data;
        nt_neuron_group group;
        if (!nt_spiking_choose(other, &entry->group, &entry->ids, &group, r->failure))
            return false;
        for (uint32_t k = 0; k < group.count; ++k) {
            if (nt_lif_fired(sources, group.members[k]))
                return nt_fail_model(
                    r->failure, &r->c->from.place,
                    "'%s' can silence its neuron '%.80s', so that cannot be a "
                    "source for another network",
                    other->name, nt_names_text(&other->traits.connectome->ids, group.members[k]));
        }
    }
    return true;
}

static bool read_ends(reading *r) {
    const nt_circuit_guest *guest = r->c->network.given ? find_guest(r) : NULL;
    if (r->c->network.given && !guest)
        return false;
    r->from = nt_spiking_group(guest ? guest->spikes->node : r->node, &r->c->from, r->failure);
    r->to = r->from ? nt_spiking_group(r->node, &r->c->to, r->failure) : NULL;
    if (!r->to)
        return false;
    nt_projection *rule = &r->p->rule;
    rule->sources = (nt_lif_members){r->from->members, r->from->count};
    rule->targets = (nt_lif_members){r->to->members, r->to->count};
    rule->first_sender = guest ? guest->first_sender : 0;
    rule->autapses = r->c->autapses.integer || guest;
    return !guest || check_unsilenced(r, guest->spikes->node);
}

/* The population that a group is, in a network that can be scaled; or NULL. */
static const nt_population_config *population_of(const reading *r, const nt_neuron_group *group) {
    const size_t index = (size_t)(group - r->node->traits.connectome->groups);
    return index < r->model->populations.count ? r->model->populations.items[index].data : NULL;
}

static bool check_scalable(const reading *r) {
    const nt_projection_config *c = r->c;
    const bool counted = c->probability.given || c->indegree.given || c->outdegree.given ||
                         c->total.given || c->coverage.given;
    if (c->network.given || !counted || !population_of(r, r->from) || !population_of(r, r->to))
        return nt_fail_model(r->failure, &r->p->value->place,
                             "to be scaled, a projection must join two of the node's populations, "
                             "by 'probability', 'indegree', 'outdegree', 'total' or 'coverage'");
    return nt_circuit_indegree_scale(r->model) == 1 ||
           population_of(r, r->from)->full_scale_rate.given ||
           nt_fail_model(r->failure, &c->from.place,
                         "population '%s' needs its 'full_scale_rate', so that a current can make "
                         "up for the inputs that a smaller scale leaves out",
                         r->from->name);
}

static bool set_candidates(const reading *r, nt_connection_rule rule, double candidates,
                           double synapses) {
    if (synapses > NT_MAX_EDGES)
        return nt_fail_model(r->failure, &r->p->value->place,
                             "this makes %.3g synapses, and a network can have at most "
                             "4,000,000,000",
                             synapses);
    r->p->rule.rule = rule;
    r->p->rule.candidates = (uint64_t)candidates;
    r->p->rule.stretch = NT_PROJECTION_STRETCH;
    r->p->indegree = synapses / r->to->count;
    return true;
}

/* Whether one of `drawers` would find only itself among the `choices`. */
static bool leaves_no_choice(const nt_neuron_group *drawers, const nt_neuron_group *choices) {
    for (uint32_t k = 0; choices->distinct_count == 1 && k < drawers->count; ++k) {
        if (drawers->members[k] == choices->members[0])
            return true;
    }
    return false;
}

static bool set_count(const reading *r, nt_connection_rule rule, double count) {
    if (rule > NT_PAIRWISE && !r->p->rule.autapses &&
        (rule == NT_FIXED_OUTDEGREE ? leaves_no_choice(r->from, r->to)
                                    : leaves_no_choice(r->to, r->from)))
        return nt_fail_model(r->failure, &r->c->autapses.place,
                             "without autapses, there must be two neurons or more to draw from");
    return set_candidates(r, rule, count, count);
}

static bool set_chance(const reading *r, double chance) {
    const double pairs = (double)r->from->count * r->to->count;
    if (chance > 1)
        return nt_fail_model(r->failure, &r->c->probability.place,
                             "at this scale the probability would be %.3g", chance);
    if (chance == 1 || 1 - chance == 1)
        return set_count(r, NT_ALL_TO_ALL, chance == 1 ? pairs : 0);
    if (!set_candidates(r, NT_PAIRWISE, pairs, pairs * chance))
        return false;
    r->p->rule.candidates = (uint64_t)r->from->count * r->to->count;
    r->p->rule.stretch = (uint64_t)(NT_PROJECTION_STRETCH / chance);
    r->p->rule.log_miss = nt_exact_log(1 - chance);
    return true;
}

/* `*full` gets the number of synapses at full scale, unrounded. */
static bool read_random_rule(const reading *r, double *full) {
    const nt_projection_config *c = r->c;
    const bool scaled = is_scaled(r->model);
    const double share = share_of_neurons(r->model);
    const double kept = nt_circuit_indegree_scale(r->model);
    const double sources =
        scaled ? (double)population_of(r, r->from)->size.integer : r->from->count;
    const double targets = scaled ? (double)population_of(r, r->to)->size.integer : r->to->count;
    if (c->probability.given) {
        *full = c->probability.number * sources * targets;
        return set_chance(r, c->probability.number * (kept / share));
    }
    if (c->indegree.given) {
        *full = (double)c->indegree.integer * targets;
        return set_count(r, NT_FIXED_INDEGREE,
                         rint(kept * (double)c->indegree.integer) * r->to->count);
    }
    if (c->outdegree.given) {
        *full = (double)c->outdegree.integer * sources;
        return set_count(r, NT_FIXED_OUTDEGREE,
                         rint(kept * (double)c->outdegree.integer) * r->from->count);
    }
    *full = c->total.given ? (double)c->total.integer
                           : log1p(-c->coverage.number) / log1p(-1 / (sources * targets));
    return set_count(r, NT_FIXED_TOTAL, rint(share * kept * *full));
}

static bool read_rule(const reading *r, double *full) {
    const nt_projection_config *c = r->c;
    const int random = c->probability.given + c->indegree.given + c->outdegree.given +
                       c->total.given + c->coverage.given;
    if (random + c->rule.given != 1)
        return nt_fail_model(r->failure, &r->p->value->place,
                             "a projection needs exactly one of 'rule', 'probability', 'indegree', "
                             "'outdegree', 'total' and 'coverage'");
    if (random)
        return read_random_rule(r, full);
    if (c->rule.integer != NT_RULE_ONE_TO_ONE)
        return set_count(r, NT_ALL_TO_ALL,
                         r->p->of_edges ? 0 : (double)r->from->count * r->to->count);
    if (r->from->count != r->to->count)
        return nt_fail_model(r->failure, &c->rule.place,
                             "'%s' has %u neurons and '%s' has %u, so they cannot be joined one to "
                             "one",
                             r->from->name, r->from->count, r->to->name, r->to->count);
    return set_count(r, NT_ONE_TO_ONE, r->from->count);
}

/* A weight that is drawn keeps the sign of its mean. */
static bool read_weight(const reading *r) {
    const nt_value *key = &r->c->weight;
    if (!key->given)
        return nt_fail_model(r->failure, &r->p->value->place, "a projection needs a 'weight'");
    const double mean = ((const nt_distribution_config *)key->data)->mean.number;
    const nt_interval natural = {mean > 0 ? 0 : -HUGE_VAL, mean < 0 ? 0 : HUGE_VAL};
    if (!nt_circuit_read_distribution(key, 1 / sqrt(nt_circuit_indegree_scale(r->model)), natural,
                                      &r->p->rule.weight, r->failure))
        return false;
    const nt_interval reach = nt_distribution_reach(&r->p->rule.weight);
    return fmax(-reach.min, reach.max) <= FLT_MAX ||
           nt_fail_model(r->failure, &key->place, "these weights can be more than an f32 holds");
}

static bool read_delay(const reading *r) {
    const nt_lif_exp_config *model = r->model;
    const nt_value *key = r->c->delay.given ? &r->c->delay : &model->delay;
    const nt_value *fixed = key->data ? &((const nt_distribution_config *)key->data)->mean : key;
    nt_distribution *delay = &r->p->rule.delay;
    *delay = (nt_distribution){.kind = NT_FIXED, .centre = key->number / model->step.number};
    if (key->data && !nt_circuit_read_distribution(key, 1 / model->step.number,
                                                   (nt_interval){0.5, HUGE_VAL}, delay, r->failure))
        return false;
    if (delay->kind == NT_FIXED &&
        !nt_lif_exp_check_steps(model, "delay", fixed->integer, &key->place, NT_CIRCUIT_MAX_DELAY,
                                r->failure))
        return false;
    const nt_interval reach = nt_distribution_reach(delay);
    if (reach.max >= NT_CIRCUIT_MAX_DELAY + 0.5)
        return nt_fail_model(r->failure, &key->place,
                             "these delays can be more than %d steps; give them a lower 'max'",
                             NT_CIRCUIT_MAX_DELAY);
    return !r->c->network.given ||
           nt_whole_delay(reach.min) >= nt_circuit_of(r->node)->shape.steps ||
           nt_fail_model(r->failure, &key->place,
                         "networks exchange spikes between ticks, so a delay from '%s' must be at "
                         "least the period, and this one can be %g ms",
                         r->c->network.text, 1000 * model->step.number * nt_whole_delay(reach.min));
}

static bool check_edges(const reading *r) {
    const nt_projection_config *c = r->c;
    return (c->plasticity.given && !c->weight.given && !c->delay.given && !c->network.given &&
            !c->autapses.given) ||
           nt_fail_model(r->failure, &c->rule.place,
                         "`rule: edges` makes the network's own edges plastic, so it takes 'from', "
                         "'to' and 'plasticity', and no other key");
}

/* Of `full` synapses. It allows for the rounding of their number. A fixed total is spread over the
 * unrounded number of targets, as in the published microcircuit. */
static void find_lost_input(const reading *r, double full) {
    nt_circuit_projection *p = r->p;
    const double targets = (double)population_of(r, r->to)->size.integer;
    const double kept = p->rule.rule == NT_FIXED_TOTAL
                            ? (double)p->rule.candidates / (share_of_neurons(r->model) * targets)
                            : p->indegree;
    const double weight = nt_distribution_mean(&p->rule.weight, false);
    const double full_weight = weight * sqrt(nt_circuit_indegree_scale(r->model));
    p->target_cell = (uint32_t)(r->to - r->node->traits.connectome->groups) + 1;
    p->inhibits = weight < 0;
    p->lost_input = (full / targets * full_weight - kept * weight) *
                    population_of(r, r->from)->full_scale_rate.number;
}

static bool read_projection(reading *r) {
    nt_circuit_projection *p = r->p;
    const nt_plasticity_config *plasticity = r->c->plasticity.data;
    double full = 0;
    p->of_edges = r->c->rule.given && r->c->rule.integer == NT_RULE_EDGES;
    if (!read_ends(r) || (is_scaled(r->model) && !check_scalable(r)) || !read_rule(r, &full))
        return false;
    if (p->of_edges ? !check_edges(r) : !read_weight(r) || !read_delay(r))
        return false;
    if (is_scaled(r->model))
        find_lost_input(r, full);
    return !plasticity || (p->reward = nt_node_data(r->node, &plasticity->reward, 1, r->failure));
}

/* A projection's synapses follow from its ends, and from how many before it have the same. So an
 * edit of another one leaves them as they are. */
static bool seed_projections(nt_node *node) {
    const nt_value *list = &((const nt_lif_exp_config *)node->config)->projections;
    nt_circuit_projection *projections = ((nt_circuit_node *)node->data)->projections;
    nt_names seen = {0};
    bool room = true;
    for (size_t i = 0; room && i < list->count; ++i) {
        const nt_projection_config *c = list->items[i].data;
        uint64_t seed = nt_hash_text(nt_node_seed(node), c->network.given ? c->network.text : "");
        seed = nt_hash_text(nt_hash_text(seed, c->from.text), c->to.text);
        while (nt_names_find(&seen, (const char *)&seed, sizeof seed) != NT_NO_NAME)
            seed = nt_random_at(seed, 0);
        room = nt_names_add(&seen, (const char *)&seed, sizeof seed) != NT_NO_NAME;
        projections[i] = (nt_circuit_projection){.value = &list->items[i], .rule.seed = seed};
    }
    nt_names_release(&seen);
    return room;
}

bool nt_circuit_read_projections(nt_node *node, bool from_guests, nt_failure *failure) {
    const nt_lif_exp_config *model = node->config;
    nt_circuit_node *own = node->data;
    const size_t count = model->projections.count;
    if (!from_guests) {
        own->projections = nt_pool_take(&node->plan->pool, count, sizeof *own->projections);
        own->guests = nt_pool_take(&node->plan->pool, count, sizeof *own->guests);
        if (!own->projections || !own->guests || !seed_projections(node))
            return nt_fail_memory(failure);
    }
    for (nt_circuit_projection *p = own->projections; p < own->projections + count; ++p) {
        reading r = {.node = node, .model = model, .c = p->value->data, .p = p, .failure = failure};
        if (r.c->network.given == from_guests && !read_projection(&r))
            return false;
    }
    return true;
}
