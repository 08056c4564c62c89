/* op: lif_exp, as a circuit. What its files share. */
#ifndef NT_GRAPHS_OPS_LIF_EXP_CIRCUIT_NODE_H
#define NT_GRAPHS_OPS_LIF_EXP_CIRCUIT_NODE_H

#include "graphs/ops/lif_exp/sparse/node.h"
#include "graphs/ops/spiking/plasticity.h"
#include "kernels/circuit/landed.h"
#include "kernels/circuit/layout.h"
#include "kernels/circuit/plastic.h"

#define NT_CIRCUIT_MAX_DELAY 4096

/* One of `projections`. */
typedef struct nt_circuit_projection {
    const nt_value *value;
    nt_projection rule; /* with its members in the host's memory */
    nt_projection placed;
    bool of_edges;   /* its synapses are those of the connectome */
    double indegree; /* on average */
    uint64_t synapses;
    /* What scaling takes from each target, in weight a second. */
    double lost_input;
    bool inhibits;
    uint32_t target_cell;
    /* If it is plastic: */
    const nt_signal *reward;
    uint32_t first_plastic;
} nt_circuit_projection;

/* A coupled network. */
typedef struct nt_circuit_guest {
    const nt_signal *spikes;
    uint32_t first_sender;
} nt_circuit_guest;

typedef struct nt_circuit_node {
    nt_lif_exp_node common; /* the sparse path's own data, of which a circuit uses a part */
    bool chosen;
    nt_circuit_publish_arguments arguments;
    nt_circuit_network network;
    uint32_t *started;
    const uint32_t *one;
    nt_circuit_intake *intakes; /* or NULL, if input is taken at the step at which it lands */

    const nt_signal **sources;     /* each entry's, or NULL */
    const nt_count_range *ranges;  /* these two for each of `poisson` */
    const nt_tally **rate_tallies; /* or NULL */

    nt_circuit_projection *projections;
    nt_circuit_guest *guests;
    size_t guest_count;
    uint64_t generated; /* the synapses of each of the first two tables */
    uint64_t listed;

    nt_circuit_plastic plastic;
    nt_connection *plastic_connections;
    uint32_t *plastic_edges; /* a bit for each of the connectome's; or NULL */
} nt_circuit_node;

static inline nt_circuit_arguments *nt_circuit_of(const nt_node *node) {
    return &((nt_circuit_node *)node->data)->arguments.circuit;
}

/* ---- node.c ---- */

bool nt_circuit_describe(nt_node *node, nt_failure *failure);
bool nt_circuit_close_loop(nt_node *node, nt_failure *failure);
bool nt_circuit_derive(const nt_node *node, const void *config, nt_arena *arena,
                       nt_failure *failure);
bool nt_circuit_lay_out(nt_node *node);
void nt_circuit_emit(const nt_node *node, nt_emitter *emitter);

/* ---- populations.c ---- */

bool nt_circuit_populate(const void *config, nt_pool *pool, nt_value *sizes, nt_failure *failure);

/* The share of each neuron's inputs that the model keeps. */
static inline double nt_circuit_indegree_scale(const nt_lif_exp_config *c) {
    return c->indegree_scale.given ? c->indegree_scale.number
           : c->scale.given        ? c->scale.number
                                   : 1;
}

/* Gives each neuron its cell: 0 for the node's own keys, and then one for each population. */
bool nt_circuit_assign_cells(nt_node *node, nt_failure *failure);
bool nt_circuit_derive_cells(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena,
                             nt_failure *failure);

/* ---- feeds.c: `activate`, `silence`, `drive` and `poisson` ---- */

bool nt_circuit_wire_feeds(nt_node *node, nt_failure *failure);
void nt_circuit_derive_entries(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena);
bool nt_circuit_declare_rate_tallies(nt_node *node);
void nt_circuit_emit_rate_tallies(const nt_node *node, nt_emitter *emitter);

/* ---- distribution.c ---- */

/* Reads a record of nt_distribution_config, whose numbers are multiplied by `scale`. Where it has
 * no `min` or `max`, draws stay within `natural`. */
typedef struct nt_interval {
    double min;
    double max;
} nt_interval;

bool nt_circuit_read_distribution(const nt_value *key, double scale, nt_interval natural,
                                  nt_distribution *distribution, nt_failure *failure);

/* What it can draw, and the mean of its draws, or of their sizes. */
nt_interval nt_distribution_reach(const nt_distribution *distribution);
double nt_distribution_mean(const nt_distribution *distribution, bool of_sizes);

/* ---- projections.c ---- */

/* Reads those from the node's own neurons, or else those from other networks. */
bool nt_circuit_read_projections(nt_node *node, bool from_guests, nt_failure *failure);

/* ---- synapses.c ---- */

/* Counts all synapses, and finds the lags, the quantum and the ring's size. */
bool nt_circuit_survey_synapses(nt_node *node, nt_failure *failure);

/* One of the connectome's edges, which is in the row of `source`. */
nt_connection nt_circuit_edge(const nt_node *node, uint32_t source, uint32_t edge);

bool nt_circuit_lay_out_synapses(nt_node *node);
void nt_circuit_emit_wiring(const nt_node *node, nt_emitter *emitter);

/* ---- plasticity.c ---- */

static inline const nt_plasticity_config *nt_circuit_plasticity(const nt_value *projection) {
    return ((const nt_projection_config *)projection->data)->plasticity.data;
}

/* Lists the plastic synapses, and declares their tensors. */
bool nt_circuit_list_plastic(nt_node *node, nt_failure *failure);
bool nt_circuit_derive_plasticity(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena,
                                  nt_failure *failure);

/* Makes `table` that of the plastic synapses. */
void nt_circuit_lay_out_plastic(nt_node *node, nt_synapse_table *table);
void nt_circuit_emit_plasticity(const nt_node *node, nt_emitter *emitter);

#endif
