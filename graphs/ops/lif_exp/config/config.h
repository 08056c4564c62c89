/* op: lif_exp. The records of its keys, and what both its paths make of them. */
#ifndef NT_GRAPHS_OPS_LIF_EXP_CONFIG_CONFIG_H
#define NT_GRAPHS_OPS_LIF_EXP_CONFIG_CONFIG_H

#include "graphs/model/keys.h"

/* An entry of `activate`. One of `silence` has the first three keys, and `voltages` two. Those of
 * `drive` and `poisson` have some of them, and some of the last three. */
typedef struct nt_lif_exp_entry_config {
    nt_value group, ids, from, rate, train, refractory, gain, weight, sources;
} nt_lif_exp_entry_config;

typedef struct nt_distribution_config {
    nt_value mean, sd, min, max, distribution;
} nt_distribution_config;

/* The keys that the node has for all its neurons, and a population for its own. */
#define NT_LIF_EXP_NEURON_VALUES                                                                   \
    rest, reset, threshold, tau, synapse_tau, inhibitory_tau, refractory, capacitance, current,    \
        first_voltage

typedef struct nt_population_config {
    nt_value size, full_scale_rate, NT_LIF_EXP_NEURON_VALUES;
} nt_population_config;

enum {
    NT_RULE_ALL_TO_ALL,
    NT_RULE_ONE_TO_ONE,
    NT_RULE_EDGES,
};

typedef struct nt_projection_config {
    nt_value from, to, network, rule, probability, indegree, outdegree, total, coverage, autapses,
        weight, delay, plasticity;
} nt_projection_config;

typedef struct nt_lif_exp_config {
    nt_value connectome, step, NT_LIF_EXP_NEURON_VALUES, delay, synapse_scale, kick, activate,
        silence, rates, voltages, trial, refractory_rule, synapse, populations, projections, drive,
        poisson, background, scale, indegree_scale;
} nt_lif_exp_config;

/* The choices of `refractory_rule`, `synapse` and `background`. */
enum {
    NT_LIKE_BRIAN2,
    NT_LIKE_NEST,
};

enum {
    NT_SYNAPSE_EXPONENTIAL,
    NT_SYNAPSE_DELTA,
};

enum {
    NT_BACKGROUND_POISSON,
    NT_BACKGROUND_DC,
};

/* Those of `activate` come first. */
static inline size_t nt_lif_exp_entries(const nt_lif_exp_config *c) {
    return c->activate.count + c->silence.count;
}

static inline const nt_value *nt_lif_exp_entry_at(const nt_lif_exp_config *c, size_t index) {
    return index < c->activate.count ? &c->activate.items[index]
                                     : &c->silence.items[index - c->activate.count];
}

double nt_lif_exp_synapse_scale(const nt_lif_exp_config *c);

/* What a step adds to v for each unit of g. The three times are in one unit. */
double nt_lif_exp_coupling(double step, double tau, double synapse_tau);

/* Fails unless the key `name`, of `ns`, is a whole number of steps up to `max`. */
bool nt_lif_exp_check_steps(const nt_lif_exp_config *c, const char *name, int64_t ns,
                            const nt_place *place, int max, nt_failure *failure);

bool nt_lif_exp_check_activations(const nt_lif_exp_config *c, nt_failure *failure);

#endif
