/* op: lif_exp. A circuit's synapses as a whole: how many, their lags and quantum, and their tables.
 */
#include <stdlib.h>

#include "graphs/ops/lif_exp/circuit/node.h"

/* Of the 31 bits, one is left for what rounding and chance add. */
#define SUM_BITS 30

/* What a synapse takes, with what is kept on the host for a plastic one. */
#define PLASTIC_BYTES 80

typedef struct survey {
    double *totals; /* for each neuron, the most that the sizes of its weights can add up to */
    uint32_t least_delay; /* within the network */
    uint32_t longest_delay;
} survey;

nt_connection nt_circuit_edge(const nt_node *node, uint32_t source, uint32_t edge) {
    const nt_lif_exp_config *c = node->config;
    const nt_connectome *connectome = node->traits.connectome;
    const double seconds = connectome->delays ? connectome->delays[edge] / 1000.0 : c->delay.number;
    /* An f32 holds a delay of half a step only roughly, and that rounds up. */
    const double steps = fmin(seconds / c->step.number * (1 + 0x1p-22), NT_CIRCUIT_MAX_DELAY + 1);
    return (nt_connection){source, connectome->targets[edge], (uint32_t)(steps + 0.5),
                           connectome->exact_weights ? connectome->exact_weights[edge]
                                                     : connectome->weights[edge]};
}

static bool is_plastic(const nt_circuit_node *own, uint32_t edge) {
    return own->plastic_edges && own->plastic_edges[edge / 32] >> edge % 32 & 1;
}

static void note_delays(survey *s, uint32_t least, uint32_t longest) {
    s->least_delay = least < s->least_delay ? least : s->least_delay;
    s->longest_delay = longest > s->longest_delay ? longest : s->longest_delay;
}

static bool survey_edges(nt_node *node, survey *s, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    const nt_connectome *connectome = node->traits.connectome;
    nt_circuit_node *own = node->data;
    if (connectome->edges && !connectome->delays &&
        !nt_lif_exp_check_steps(c, "delay", c->delay.integer, &c->delay.place, NT_CIRCUIT_MAX_DELAY,
                                failure))
        return false;
    for (uint32_t source = 0; source < connectome->neurons; ++source) {
        for (uint32_t e = connectome->row_start[source]; e < connectome->row_start[source + 1];
             ++e) {
            const nt_connection edge = nt_circuit_edge(node, source, e);
            if (edge.delay < 1 || edge.delay > NT_CIRCUIT_MAX_DELAY)
                return nt_fail_model(failure, &c->step.place,
                                     "the edge from '%.80s' to '%.80s' has a delay of %g ms, which "
                                     "does not round to 1 to %d steps of %g ms",
                                     nt_names_text(&connectome->ids, source),
                                     nt_names_text(&connectome->ids, edge.target),
                                     connectome->delays[e], NT_CIRCUIT_MAX_DELAY,
                                     1000 * c->step.number);
            note_delays(s, edge.delay, edge.delay);
            own->listed += !is_plastic(own, e);
            s->totals[edge.target] += is_plastic(own, e) ? 0 : fabs(edge.weight);
        }
    }
    return true;
}

/* Chance is allowed eight standard deviations. */
static double greatest_total(const nt_circuit_projection *p) {
    const nt_connection_rule rule = p->rule.rule;
    const bool varies = rule == NT_PAIRWISE || rule > NT_FIXED_INDEGREE;
    const double inputs = varies ? p->indegree + 8 * sqrt(p->indegree) + 8 : p->indegree;
    const nt_interval reach = nt_distribution_reach(&p->rule.weight);
    const double typical = nt_distribution_mean(&p->rule.weight, true);
    return inputs * typical + fmin(inputs, 3) * (fmax(-reach.min, reach.max) - typical);
}

static void survey_projection(const nt_circuit_projection *p, survey *s) {
    const nt_interval reach = nt_distribution_reach(&p->rule.delay);
    note_delays(s, p->rule.first_sender ? UINT32_MAX : nt_whole_delay(reach.min),
                nt_whole_delay(reach.max));
    const double total = p->reward ? 0 : greatest_total(p);
    for (uint32_t k = 0; k < p->rule.targets.count; ++k)
        s->totals[p->rule.targets.neurons[k]] += total;
}

static void survey_plastic(const nt_node *node, const nt_circuit_projection *p, survey *s) {
    const nt_plasticity_config *c = nt_circuit_plasticity(p->value);
    const double gain = fmax(fmax(-c->min_gain.number, c->max_gain.number), 1);
    const nt_connection *list =
        ((const nt_circuit_node *)node->data)->plastic_connections + p->first_plastic;
    for (uint64_t k = 0; k < p->synapses; ++k)
        s->totals[list[k].target] += fabs(list[k].weight) * gain;
}

static uint64_t count_synapses(const nt_projection *rule) {
    if (rule->rule > NT_PAIRWISE || (rule->rule < NT_PAIRWISE && rule->autapses))
        return rule->candidates;
    uint64_t count = 0;
    nt_connection ignored;
    for (uint64_t number = 0; number < nt_projection_walks(rule); ++number) {
        nt_projection_walk walk = nt_projection_start(rule, number);
        while (nt_projection_next(rule, &walk, 0, &ignored))
            ++count;
    }
    return count;
}

/* What is expected is checked first, since counting takes as long as the synapses are many. */
static bool count_projections(nt_node *node, nt_failure *failure) {
    const nt_value *key = &((const nt_lif_exp_config *)node->config)->projections;
    nt_circuit_node *own = node->data;
    double expected = 0;
    double bytes = 0;
    for (const nt_circuit_projection *p = own->projections; p < own->projections + key->count;
         ++p) {
        const double synapses = p->indegree * p->rule.targets.count;
        expected += synapses;
        bytes += synapses * (p->reward ? PLASTIC_BYTES : (double)sizeof(nt_synapse));
    }
    if (expected > NT_MAX_EDGES)
        return nt_fail_model(
            failure, &key->place,
            "these make %.3g synapses, and a network can have at most 4,000,000,000", expected);
    if (bytes > (double)node->plan->max_bytes)
        return nt_fail_at(failure, NT_FAILED_MEMORY, &key->place,
                          "with these %.3g synapses the model" NT_NEEDS_MEMORY, expected,
                          bytes / 1e9, (double)node->plan->max_bytes / 1e9);
    for (nt_circuit_projection *p = own->projections; p < own->projections + key->count; ++p) {
        p->synapses = count_synapses(&p->rule);
        own->generated += p->reward ? 0 : p->synapses;
    }
    return true;
}

static bool size_ring(nt_node *node, const survey *s, nt_failure *failure) {
    nt_circuit_shape *shape = &nt_circuit_of(node)->shape;
    double greatest = 0;
    for (uint32_t i = 0; i < shape->neurons; ++i)
        greatest = fmax(greatest, s->totals[i]);
    int exponent = 0;
    frexp(fmax(greatest, FLT_MIN), &exponent);
    shape->quantum = ldexp(1, exponent - SUM_BITS);
    shape->epoch =
        (uint32_t)nt_min_size((size_t)s->least_delay + shape->extra_lag, NT_CIRCUIT_MAX_EPOCH);
    shape->longest_lag = s->longest_delay + shape->extra_lag;
    shape->slots = shape->longest_lag + shape->epoch;
    return (uint64_t)shape->slots * nt_circuit_slot_words(shape) <= INT32_MAX ||
           nt_fail_model(
               failure, &node->place,
               "the %u neurons of '%s', with delays of up to %u steps, need more than 2^31 "
               "places for input on its way",
               shape->neurons, node->name, s->longest_delay);
}

static bool warn_of_rounding(nt_node *node, nt_failure *failure) {
    const nt_circuit_node *own = node->data;
    const double quantum = nt_circuit_of(node)->shape.quantum;
    for (size_t i = 0; i < ((const nt_lif_exp_config *)node->config)->projections.count; ++i) {
        const nt_circuit_projection *p = &own->projections[i];
        const nt_projection_config *c = p->value->data;
        const double typical = p->of_edges ? 0 : nt_distribution_mean(&p->rule.weight, true);
        if (typical > 0 && typical < 100 * quantum &&
            !nt_spiking_warn(
                node, failure,
                "the weights from '%s' to '%s' are rounded to multiples of %.3g, since "
                "the weights into some neuron add up to over 2^29 times that",
                c->from.text, c->to.text, quantum))
            return false;
    }
    return true;
}

bool nt_circuit_survey_synapses(nt_node *node, nt_failure *failure) {
    const nt_circuit_node *own = node->data;
    if (!count_projections(node, failure) || !nt_circuit_list_plastic(node, failure))
        return false;
    survey s = {nt_allocate(nt_circuit_of(node)->shape.neurons, sizeof *s.totals), UINT32_MAX, 0};
    if (!s.totals)
        return nt_fail_memory(failure);
    for (size_t i = 0; i < ((const nt_lif_exp_config *)node->config)->projections.count; ++i) {
        const nt_circuit_projection *p = &own->projections[i];
        if (p->synapses && !p->of_edges)
            survey_projection(p, &s);
        if (p->synapses && p->reward)
            survey_plastic(node, p, &s);
    }
    const bool sized = survey_edges(node, &s, failure) && size_ring(node, &s, failure);
    free(s.totals);
    return sized && warn_of_rounding(node, failure);
}

static void lay_out_generated(nt_node *node, nt_synapse_table *table) {
    nt_circuit_node *own = node->data;
    nt_arena *arena = &node->arena;
    NT_ARENA_SCRATCH(arena, table->bounds, nt_circuit_bound_count(&nt_circuit_of(node)->shape));
    NT_ARENA_SCRATCH(arena, table->synapses, own->generated);
    for (size_t i = 0; i < ((const nt_lif_exp_config *)node->config)->projections.count; ++i) {
        nt_circuit_projection *p = &own->projections[i];
        if (p->reward || !p->synapses)
            continue;
        p->placed = p->rule;
        NT_ARENA_COPY(arena, p->placed.sources.neurons, p->rule.sources.neurons,
                      p->rule.sources.count);
        NT_ARENA_COPY(arena, p->placed.targets.neurons, p->rule.targets.neurons,
                      p->rule.targets.count);
    }
}

static void lay_out_edges(nt_node *node, nt_synapse_table *table) {
    const nt_circuit_node *own = node->data;
    const nt_connectome *connectome = node->traits.connectome;
    const nt_circuit_shape *shape = &nt_circuit_of(node)->shape;
    const nt_synapse_table first = nt_circuit_add_table(shape, table, own->listed, &node->arena);
    for (int fills = 0; !node->arena.exhausted && fills < 2; ++fills) {
        for (uint32_t source = 0, e = 0; source < connectome->neurons; ++source) {
            for (; e < connectome->row_start[source + 1]; ++e) {
                const nt_connection edge = nt_circuit_edge(node, source, e);
                if (!is_plastic(own, e))
                    nt_circuit_enter(shape, &first, &edge, fills);
            }
        }
        if (!fills)
            nt_circuit_arrange_rows(shape, &first, 0, nt_circuit_senders(shape), 0);
    }
}

bool nt_circuit_lay_out_synapses(nt_node *node) {
    const nt_circuit_node *own = node->data;
    nt_circuit_arguments *a = nt_circuit_of(node);
    if (own->generated)
        lay_out_generated(node, &a->tables[a->table_count++]);
    if (own->listed)
        lay_out_edges(node, &a->tables[a->table_count++]);
    if (own->plastic.count)
        nt_circuit_lay_out_plastic(node, &a->tables[a->table_count++]);
    return !node->arena.exhausted;
}

void nt_circuit_emit_wiring(const nt_node *node, nt_emitter *emitter) {
    const nt_circuit_node *own = node->data;
    const nt_circuit_arguments *a = nt_circuit_of(node);
    nt_circuit_wire_arguments wire = {.shape = a->shape, .table = a->tables[0]};
    for (int fills = 0; own->generated && fills < 2; ++fills) {
        wire.fills = fills;
        for (size_t i = 0; i < ((const nt_lif_exp_config *)node->config)->projections.count; ++i) {
            wire.projection = own->projections[i].placed;
            if (wire.projection.candidates)
                nt_emit(emitter, &nt_circuit_wire_kernel, &wire);
        }
        if (!fills)
            nt_emit(emitter, &nt_circuit_arrange_kernel, &wire);
    }
}
