/* op: lif_exp. What its files share: the records of its keys, and a node's own data. */
#ifndef NT_GRAPHS_OPS_LIF_EXP_NODE_H
#define NT_GRAPHS_OPS_LIF_EXP_NODE_H

#include "graphs/ops/spiking/spiking.h"
#include "kernels/glue/count.h"
#include "kernels/lif_exp/layout.h"

/* An entry of `activate`, or of `silence`, which has the first three keys. */
typedef struct nt_lif_exp_entry_config {
    nt_value group, ids, from, rate, train, refractory;
} nt_lif_exp_entry_config;

typedef struct nt_lif_exp_config {
    nt_value connectome, step, rest, reset, threshold, tau, synapse_tau, refractory, delay,
        synapse_scale, kick, activate, silence, rates;
} nt_lif_exp_config;

typedef struct nt_lif_exp_node {
    nt_lif_exp_arguments arguments;
    nt_lif_exp_network network;
    nt_spiking spiking;
    const nt_signal **sources;    /* each entry's, or NULL */
    const nt_count_range *ranges; /* for each of `activate`: the values that it takes whole */
    const nt_tally **tallies;     /* of the others; NULL for an entry with no source */
} nt_lif_exp_node;

/* Those of `activate` come first. */
static inline size_t nt_lif_exp_entries(const nt_lif_exp_config *c) {
    return c->activate.count + c->silence.count;
}

static inline const nt_value *nt_lif_exp_entry_at(const nt_lif_exp_config *c, size_t index) {
    return index < c->activate.count ? &c->activate.items[index]
                                     : &c->silence.items[index - c->activate.count];
}

/* Resolves the entries into sources and feeds. */
bool nt_lif_exp_wire(nt_node *node, nt_failure *failure);

/* Warns of kicks and weights that the keys ask for, and the arithmetic cannot give. */
bool nt_lif_exp_warn_of_limits(nt_node *node, nt_failure *failure);
bool nt_lif_exp_check_edited_rates(const nt_node *node, const nt_lif_exp_config *c,
                                   nt_failure *failure);

/* These count the values from sources that it cannot take whole. */
void nt_lif_exp_derive_ranges(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena);
bool nt_lif_exp_declare_tallies(nt_node *node);
void nt_lif_exp_emit_tallies(const nt_node *node, nt_emitter *emitter);

bool nt_lif_exp_describe(nt_node *node, nt_failure *failure);
bool nt_lif_exp_derive(const nt_node *node, const void *config, nt_arena *arena,
                       nt_failure *failure);
bool nt_lif_exp_node_lay_out(nt_node *node);
void nt_lif_exp_emit(const nt_node *node, nt_emitter *emitter);

#endif
