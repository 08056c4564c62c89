/* op: lif_exp. A circuit's populations: their sizes, their neurons and their constants. */
#include "graphs/ops/lif_exp/circuit/node.h"
#include "kernels/support/processor.h"

#define MAX_REFRACTORY_STEPS (1 << 30)

static const nt_population_config *population_at(const nt_lif_exp_config *c, size_t index) {
    return c->populations.items[index].data;
}

bool nt_circuit_populate(const void *config, nt_pool *pool, nt_value *sizes, nt_failure *failure) {
    const nt_lif_exp_config *c = config;
    nt_value *items = nt_pool_take(pool, c->populations.count, sizeof *items);
    if (!items)
        return nt_fail_memory(failure);
    *sizes = (nt_value){.place = c->populations.place, .items = items};
    for (size_t i = 0; i < c->populations.count; ++i) {
        const nt_value *size = &population_at(c, i)->size;
        items[i] = c->populations.items[i];
        if (size->given != population_at(c, 0)->size.given)
            return nt_fail_model(failure, &items[i].name_place,
                                 "give every population a 'size', or else none, and make each of "
                                 "them one of the 'groups'");
        items[i].integer = llrint((double)size->integer * (c->scale.given ? c->scale.number : 1));
        sizes->count += size->given;
        if (size->given && !items[i].integer)
            return nt_fail_model(failure, &c->scale.place,
                                 "this 'scale' leaves population '%s' no neurons", items[i].name);
    }
    const nt_value *scale = c->scale.given ? &c->scale : &c->indegree_scale;
    return !scale->given || sizes->count ||
           nt_fail_model(failure, &scale->place,
                         "only a network whose 'populations' have sizes can be scaled");
}

bool nt_circuit_assign_cells(nt_node *node, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    const nt_connectome *connectome = node->traits.connectome;
    nt_circuit_arguments *a = nt_circuit_of(node);
    uint32_t *cell_of = NT_ARENA_ADD(&node->arena, a->cell_of, connectome->neurons);
    if (!cell_of)
        return nt_fail_memory(failure);
    ((nt_circuit_node *)node->data)->network.cell_of = cell_of;
    a->cell_count = (uint32_t)c->populations.count + 1;
    a->shape.channels = c->inhibitory_tau.given ? 2 : 1;
    for (uint32_t i = 0; i < c->populations.count; ++i) {
        const nt_value *item = &c->populations.items[i];
        const nt_neuron_group *group = nt_spiking_group(
            node, &(nt_value){.text = item->name, .place = item->name_place}, failure);
        if (!group) {
            nt_failure_append(failure, "; a population is one of the 'groups', or has a 'size'");
            return false;
        }
        for (const uint32_t *own = group->distinct; own < group->distinct + group->distinct_count;
             cell_of[*own++] = i + 1) {
            if (cell_of[*own])
                return nt_fail_model(failure, &item->name_place,
                                     "neuron '%.80s' is in both '%s' and '%s', and can have only "
                                     "one population",
                                     nt_names_text(&connectome->ids, *own),
                                     c->populations.items[cell_of[*own] - 1].name, item->name);
        }
        a->shape.channels = population_at(c, i)->inhibitory_tau.given ? 2 : a->shape.channels;
    }
    return true;
}

/* The population's keys, with the node's in place of those that it lacks. */
static nt_population_config inherit(const nt_lif_exp_config *c, size_t cell) {
    nt_population_config own = cell ? *population_at(c, cell - 1) : (nt_population_config){0};
#define INHERIT(key) own.key = own.key.given ? own.key : c->key
    INHERIT(rest);
    INHERIT(reset);
    INHERIT(threshold);
    INHERIT(tau);
    INHERIT(synapse_tau);
    INHERIT(inhibitory_tau);
    INHERIT(refractory);
    INHERIT(capacitance);
    INHERIT(current);
    INHERIT(first_voltage);
#undef INHERIT
    own.inhibitory_tau = own.inhibitory_tau.given ? own.inhibitory_tau : own.synapse_tau;
    return own;
}

/* A delta synapse is one whose input is gone after a step. Under Brian2's rule it lands after the
 * threshold test, so it has leaked for a step by the next. */
static void derive_channel(const nt_lif_exp_config *c, const nt_population_config *own,
                           double resistance, uint32_t channel, nt_cell *cell) {
    const nt_value *synapse_tau = channel ? &own->inhibitory_tau : &own->synapse_tau;
    if (c->synapse.integer == NT_SYNAPSE_DELTA) {
        cell->coupling[channel] = c->refractory_rule.integer == NT_LIKE_NEST ? 1 : cell->v_decay;
        cell->mean_current[channel] = own->tau.number / resistance;
        return;
    }
    const double step = (double)c->step.integer;
    cell->g_decay[channel] = nt_exact_exp(-step / (double)synapse_tau->integer);
    cell->coupling[channel] = resistance * nt_lif_exp_coupling(step, (double)own->tau.integer,
                                                               (double)synapse_tau->integer);
    cell->mean_current[channel] = synapse_tau->number;
}

static bool derive_cell(const nt_lif_exp_config *c, size_t index, nt_cell *cell,
                        nt_failure *failure) {
    const nt_population_config own = inherit(c, index);
    const double resistance =
        own.capacitance.given ? 1000 * own.tau.number / own.capacitance.number : 1;
    *cell = (nt_cell){.v_decay = nt_exact_exp(-(double)c->step.integer / (double)own.tau.integer),
                      .threshold = own.threshold.number - own.rest.number,
                      .reset = own.reset.number - own.rest.number,
                      .rest = own.rest.number,
                      .weight_unit = nt_lif_exp_synapse_scale(c),
                      .kick = c->kick.number,
                      .current = own.current.number,
                      .refractory_steps = own.refractory.integer / c->step.integer,
                      .first_voltage = {.kind = NT_FIXED, .centre = own.rest.number}};
    cell->current_gain = (1 - cell->v_decay) * resistance;
    for (uint32_t channel = 0; channel < NT_CIRCUIT_CHANNELS; ++channel)
        derive_channel(c, &own, resistance, channel, cell);
    if (own.reset.number >= own.threshold.number)
        return nt_fail_model(failure, own.reset.given ? &own.reset.place : &own.threshold.place,
                             "'threshold' is %g mV, and must be above 'reset', which is %g mV",
                             own.threshold.number, own.reset.number);
    return nt_lif_exp_check_steps(c, "refractory", own.refractory.integer, &own.refractory.place,
                                  MAX_REFRACTORY_STEPS, failure) &&
           (!own.first_voltage.given ||
            nt_circuit_read_distribution(&own.first_voltage, 1, (nt_interval){-HUGE_VAL, HUGE_VAL},
                                         &cell->first_voltage, failure));
}

bool nt_circuit_derive_cells(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena,
                             nt_failure *failure) {
    const nt_circuit_node *own = node->data;
    nt_circuit_arguments *a = nt_circuit_of(node);
    nt_cell *cells = NT_ARENA_ADD(arena, a->cells, a->cell_count);
    if (!cells)
        return true;
    /* The node's own keys need not fit together where every neuron has a population's. */
    const bool all_have_one = c->populations.count && population_at(c, 0)->size.given;
    for (size_t i = all_have_one; i < a->cell_count; ++i) {
        if (!derive_cell(c, i, &cells[i], failure))
            return false;
    }
    for (size_t i = 0; i < c->projections.count; ++i) {
        const nt_circuit_projection *p = &own->projections[i];
        nt_cell *cell = &cells[p->target_cell];
        cell->current += p->lost_input * cell->weight_unit * cell->mean_current[p->inhibits];
    }
    return true;
}
